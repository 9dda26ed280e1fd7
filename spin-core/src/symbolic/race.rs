//! Runs the symbolic engines of a check side by side, each on a thread and with a solver of its own.

use std::sync::Arc;
use std::thread;

use spin_engine::search::Limits;

use super::assumptions::Lifetime;
use super::blackboard::Blackboard;
use super::outcome::Outcome;
use super::plan::Plan;
use super::prover::{DEFAULT_DEPTH, Prover};
use super::terms::Terms;
use super::{invariants, pdr, verdicts};
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::options::engine::{Engine, MISSING_FEATURES, SolverKind};
use crate::report::Report;

/// Terms nest as deep as the expressions of a model, and diagrams as deep as it has bits.
pub(crate) const STACK: usize = 256 << 20;

/// The engines that `options` ask for, or all that apply. The one whose failure says most is first.
fn engines(plan: &Plan, options: &Options) -> Vec<Engine> {
    if let Some(engine) = options.engine {
        return vec![engine];
    }
    let mut engines = vec![Engine::Induction];
    // With a `max_depth`, the user wants the counterexample to induction at that depth.
    if options.settings.max_depth.is_none() {
        engines.extend([Engine::Bounded, Engine::Invariants]);
        engines.extend((options.solver.kind == SolverKind::Z3 && pdr::applies(plan).is_ok()).then_some(Engine::Pdr));
    }
    #[cfg(feature = "bdd")]
    if super::bdd::applies(plan).is_ok() {
        engines.insert(0, Engine::Diagram);
    }
    engines
}

pub(super) fn check(plan: Plan, options: &Options) -> Result<Report, ConfigError> {
    let (limits, terms, plan) = (Limits::start(&options.settings, Arc::default()), Terms::new(), Arc::new(plan));
    let engines = engines(&plan, options);
    let has_diagrams = engines[0] == Engine::Diagram;
    if !has_diagrams {
        plan.refuse_liveness()?;
    }
    if options.engine == Some(Engine::Pdr) {
        pdr::applies(&plan).and(pdr::is_offered_by(&options.solver)).map_err(ConfigError::Design)?;
    }
    let board = Arc::new(Blackboard::new(plan.clone(), options, &engines));
    if options.engine.is_none() {
        let lacks_pdr = options.solver.kind != SolverKind::Z3 && pdr::applies(&plan).is_ok();
        let pdr = lacks_pdr.then_some("PDR was not tried: it needs `Solver::z3()`");
        let missing = MISSING_FEATURES.filter(|_| plan.system.is_finite()).into_iter().chain(pdr);
        board.state().missing.extend(missing.map(str::to_owned));
    }
    #[cfg(feature = "bdd")]
    if has_diagrams {
        super::bdd::start(board.clone(), options)?;
    }

    // The first engine that needs a solver runs on this thread. Its solver also answers the queries for the report.
    let asking = &engines[usize::from(has_diagrams)..];
    let mut prover = match asking.first().map(|&it| Prover::start(&plan, &terms, options, &limits, it, Some(&board))) {
        Some(Err(error)) if !has_diagrams => return Err(error),
        Some(Err(error)) => {
            board.state().missing.push(format!("the solver's engines were not tried: {error}"));
            asking.iter().for_each(|&it| board.leave(it));
            None
        }
        other => other.and_then(Result::ok),
    };
    thread::scope(|scope| {
        for &engine in asking.iter().skip(1).filter(|_| prover.is_some()) {
            let (plan, limits, board) = (&*plan, &limits, &*board);
            let work = move || {
                let (terms, _guard) = (Terms::new(), ExitGuard(board, engine));
                if board.await_head_start()
                    && limits.check().is_ok()
                    && let Ok(mut prover) = Prover::start(plan, &terms, options, limits, engine, Some(board))
                {
                    run(&mut prover, board);
                    board.state().queries += prover.session.statistics.queries;
                }
            };
            if thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).is_err() {
                board.leave(engine);
            }
        }
        if let Some(prover) = &mut prover {
            let _guard = ExitGuard(&board, prover.engine);
            run(prover, &board);
        }
        while board.end().is_none() && !board.is_deserted() {
            match limits.poll(|| board.state().diagrams) {
                Ok(()) => board.pause(),
                Err(cutoff) => board.stop(cutoff.into()),
            }
        }
    });
    if let Err(cutoff) = limits.check() {
        board.stop(cutoff.into());
    }
    let outcomes = board.outcomes(&engines);
    Ok(verdicts::of_race(&board, prover.as_mut(), options, &limits, outcomes))
}

/// Tells the board when an engine ends, however it does.
pub(super) struct ExitGuard<'a>(pub(super) &'a Blackboard, pub(super) Engine);

impl Drop for ExitGuard<'_> {
    fn drop(&mut self) {
        self.0.leave(self.1);
        if self.1 == Engine::Induction {
            self.0.end_head_start();
        }
    }
}

fn run(prover: &mut Prover<'_>, board: &Blackboard) {
    // Should the check run out of time, what has been proved by then can be reported only if this is known.
    if matches!(prover.engine, Engine::Pdr | Engine::Invariants) && board.state().lifetime.is_none() {
        let lifetime = prover.lifetime(&[]);
        prover.session.set_hurry(false);
        if !matches!(lifetime, Lifetime::Unknown) && board.end().is_none() && prover.session.end().is_none() {
            board.state().lifetime = Some(lifetime);
        }
    }
    match prover.engine {
        Engine::Pdr => pdr::decide(prover, board),
        Engine::Invariants => invariants::decide(prover, board),
        engine => {
            let options = prover.session.options;
            if options.engine.is_none() && options.settings.max_depth.is_none() {
                prover.max_depth = usize::MAX;
            }
            let outcomes = prover.decide_goals(&[]);
            prover.max_depth = options.settings.max_depth.unwrap_or(DEFAULT_DEPTH);
            for (goal, outcome) in board.plan.goals.iter().zip(outcomes) {
                if matches!(outcome, Outcome::Open(..)) && goal.claim.is_of_states() {
                    board.post(goal.claim, engine, outcome);
                }
            }
        }
    }
}
