//! Takes the steps of a run again in the plain model, and tells them as a [`Trace`].
//!
//! Each state must turn up among the successors of the one before, as the scheduler computes them afresh, or no trace is
//! made. That scheduler forgets nothing, so the trace has true values where a search has reset them.

use std::any::Any;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use spin_engine::search::{NotRepeatable, pace};
use spin_engine::system::{Batch, Expander, Finding};

use super::restore::{Aim, restore};
use super::script::{Script, window_after};
use super::{EXCERPT, ProcessStatus, Status, Trace};
use crate::front::promela::symmetry::Ranks;
use crate::machine::fairness::Fairness;
use crate::machine::fault::Fault;
use crate::machine::scheduler::log::{Expansion, Log, Mark, Window};
use crate::machine::scheduler::{Scheduler, Stepper};
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::machine::values::equations;
use crate::property::culprit::Culprit;
use crate::property::ending::{Cycle, Ending, Repetition};
use crate::property::run::{Run, RunStep, RunSteps};
use crate::reduce::Reduced;

/// The most laps in which a cycle must close. A dead value is a function of the relevant ones after one lap, but a sliced
/// one may take any number.
const MAX_LAPS: usize = 3;

/// What a run is to end in.
pub(crate) enum End {
    /// A step from its last state that gives this finding.
    Failure(Finding, Culprit),
    Deadlock,
    /// A time-lock, with its description.
    TimeLock(String),
    Cycle,
    /// An ending that the caller has checked.
    Known(Ending),
}

/// The trace of a `run` of `model`. One that fails before its first state has none.
pub(crate) fn replay(model: &Reduced, run: Option<&Run>, end: End) -> Result<Trace, NotRepeatable> {
    let aim = match end {
        End::Failure(finding, _) => Aim::Step(finding),
        End::Known(Ending::Reached(_)) => Aim::Sequence,
        _ => Aim::Whole,
    };
    let mut run = run.map(|run| restore(model, run, aim)).transpose()?;
    if let Some(run) = run.as_mut().filter(|run| model.is_reduced() && !run.cycle.is_empty()) {
        *run = Cow::Owned(close(model, run)?);
    }
    let mut replay = Replay::new(model, run.as_deref())?;
    if let Some(run) = &run {
        run.prefix.iter().try_for_each(|step| replay.step(step, &mut |_, _| {}).map(drop))?;
    }
    let all_may_stop = |state: &[u8]| model.machine.processes(state).all(|process| process.location.marks.end);
    let ending = match end {
        End::Failure(finding, culprit) => replay.fail(finding, &culprit)?,
        End::Cycle => Ending::Cycle(replay.go_round(&run.ok_or(NotRepeatable)?.cycle)?),
        End::Known(ending) => ending,
        End::TimeLock(description) => Ending::Reached(description),
        End::Deadlock if !replay.expansion.batch.findings.contains(&Finding::InvalidEnd) => return Err(NotRepeatable),
        End::Deadlock if model.machine.modules().is_some() => Ending::Stopped("modules must always step".to_owned()),
        End::Deadlock if model.machine.has_stray_message(replay.last()) && all_may_stop(replay.last()) => {
            Ending::Stopped("a channel is not empty".to_owned())
        }
        End::Deadlock => Ending::Stopped("not every process may stop".to_owned()),
    };
    replay.finish(ending)
}

/// A `run` whose cycle leads back to its start in the plain model too, after as many laps as that takes.
fn close(model: &Reduced, run: &Run) -> Result<Run, NotRepeatable> {
    let mut replay = Replay::new(model, Some(run))?;
    let initial = replay.last().to_vec();
    let mut follow =
        |steps: &RunSteps| steps.iter().map(|it| replay.step(it, &mut |_, _| {})).collect::<Result<RunSteps, _>>();
    let mut prefix = follow(&run.prefix)?;
    for _ in 0..MAX_LAPS {
        let cycle = follow(&run.cycle)?;
        if cycle.end() == Some(prefix.end().unwrap_or(&initial)) {
            let mut run = Run { initial, prefix, cycle };
            run.tighten();
            return Ok(run);
        }
        prefix.extend(cycle.iter());
    }
    Err(NotRepeatable)
}

struct Replay<'m> {
    model: &'m Reduced,
    /// If Promela processes were sorted, how. Then neither their order counts, nor which have exited.
    ranks: Option<&'m Ranks>,
    /// The expansion of the last state, or before there is one, of the initial states.
    expansion: Expansion<'m>,
    /// All but the last state, which a claim may yet edit.
    script: Script,
    last: Option<State>,
    /// The steps that are told already, up to the first [`EXCERPT`] lines, and how many lines there are in all.
    told: Vec<Step>,
    lines: usize,
}

impl<'m> Replay<'m> {
    /// At the start of `run`, or with none, before any state.
    fn new(model: &'m Reduced, run: Option<&Run>) -> Result<Self, NotRepeatable> {
        let ranks = model.symmetry().and_then(|it| (it as &dyn Any).downcast_ref());
        let (expansion, script) = (Expansion::initial(model), Script::new(model));
        let mut replay = Self { model, ranks, expansion, script, last: None, told: Vec::new(), lines: 0 };
        if let Some(run) = run {
            replay.take(replay.find(0, &run.initial)?)?;
        }
        Ok(replay)
    }

    fn last(&self) -> &[u8] {
        self.last.as_ref().expect("there is a state").bytes()
    }

    /// Whether the search would take two states for one.
    fn are_alike(&self, a: &[u8], b: &[u8]) -> bool {
        let likeness = |state: &[u8]| {
            let (machine, mut state) = (self.model.machine(), state.to_vec());
            if let Some(dead) = &self.model.reduction.dead {
                (dead.reset)(machine, &mut state);
            }
            self.ranks.map(|ranks| ranks.likeness(machine, &state)).ok_or(state)
        };
        a == b || self.model.is_reduced() && likeness(a) == likeness(b)
    }

    /// The index of a step to a state like `target`. It is `hint` if that fits, since under fairness it matters which.
    fn find(&self, hint: usize, target: &[u8]) -> Result<usize, NotRepeatable> {
        let batch = &self.expansion.batch;
        let last = batch.len().checked_sub(1).ok_or(NotRepeatable)?;
        let fits = |&index: &usize| self.are_alike(batch.state(index), target);
        std::iter::once(hint.min(last)).chain(0..=last).find(fits).ok_or(NotRepeatable)
    }

    /// Takes a step like `wanted`, if that has one, and gives it. `before` is first shown the log of its source, and its way
    /// in that.
    fn step(&mut self, wanted: RunStep, before: &mut dyn FnMut(&Log, Mark)) -> Result<RunStep, NotRepeatable> {
        let read = self.last().to_vec();
        if read != wanted.read && !self.model.is_reduced() {
            return Err(NotRepeatable);
        }
        if let Some(edited) = &wanted.edited {
            self.go_to(self.model.state(edited));
        }
        let hint = wanted.step.filter(|_| !self.is_exit(&wanted.read, &wanted.target));
        let index = hint.map(|hint| self.find(hint as usize, &wanted.target)).transpose()?;
        if let Some(index) = index.filter(|&index| self.expansion.log().arrivals[index].last.is_some()) {
            before(self.expansion.log(), self.expansion.log().arrivals[index]);
            self.take(index)?;
        }
        while let Some(exit) = self.exit_to_keep_up(&wanted.target) {
            self.take(exit)?;
        }
        Ok(RunStep { read, step: index.map(|index| index as u32), target: self.last().to_vec(), ..wanted })
    }

    fn population(&self, state: &[u8]) -> usize {
        self.model.machine.processes(state).count()
    }

    /// Whether a step only removes a process that the true run may have lost already, or may have to keep for now.
    fn is_exit(&self, source: &[u8], target: &[u8]) -> bool {
        self.ranks.is_some() && self.population(target) < self.population(source) && self.are_alike(source, target)
    }

    /// The step by which the youngest process exits, if it can, and must in order to keep up with `sorted`: that has fewer
    /// processes, or has no step but on a `timeout`.
    fn exit_to_keep_up(&self, sorted: &[u8]) -> Option<usize> {
        self.ranks.filter(|ranks| ranks.symmetry.moves_exits())?;
        let exit = self.expansion.batch.states().position(|it| self.is_exit(self.last(), it))?;
        let mut steps = Batch::default();
        Stepper::new(self.model, ()).expand(sorted, &mut steps);
        let is_stuck = steps.times_out || steps.len() == 0 && !steps.has_broken_step();
        (is_stuck || self.population(self.last()) > self.population(sorted)).then_some(exit)
    }

    /// Goes to the successor with this `index`.
    fn take(&mut self, index: usize) -> Result<(), NotRepeatable> {
        pace(self.script.states.bytes())?;
        if let Some(source) = self.last.take() {
            self.add_step(&source, index, self.expansion.log().arrivals[index], None);
        }
        self.go_to(self.model.state(self.expansion.batch.state(index)));
        Ok(())
    }

    fn add_step(&mut self, source: &State, index: usize, mark: Mark, fault: Option<&Fault>) {
        if !window_after(self.lines).is_empty() {
            self.told.push(Step { lines: self.expansion.log().lines(source, mark, fault) });
        }
        self.lines += mark.lines();
        self.script.states.push(source.bytes());
        self.script.add_step(index, mark);
    }

    fn go_to(&mut self, state: State) {
        self.expansion.expand(state.bytes(), window_after(self.lines));
        self.last = Some(state);
    }

    /// Takes the steps of `cycle` once, and finds out whom it starves.
    fn go_round(&mut self, cycle: &RunSteps) -> Result<Cycle, NotRepeatable> {
        let (start, first) = (self.script.steps.len(), self.last().to_vec());
        let (mut chances, mut movers) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
        for run_step in cycle.iter() {
            self.step(run_step, &mut |log, mark| {
                let firsts = log.arrivals.iter().filter_map(|&mark| log.moves_back_from(mark).last());
                let enabled: BTreeSet<_> =
                    firsts.filter(|first| !first.is_fault_transition).map(|first| first.pid).collect();
                enabled.into_iter().for_each(|pid| *chances.entry(pid).or_default() += 1);
                movers.extend(log.moves_back_from(mark).map(|it| it.pid));
            })?;
        }
        let last = self.last.as_ref().filter(|last| !cycle.is_empty() && last.bytes() == first).ok_or(NotRepeatable)?;
        let starved = chances.into_iter().filter(|(pid, _)| !movers.contains(pid)).map(|(pid, chances)| {
            (last.process_name(pid), if chances == cycle.len() { Fairness::Weak } else { Fairness::Strong })
        });
        let (start, repetition) = match self.expansion.log().last_is_endless {
            _ if start < self.script.steps.len() => (start, Repetition::Steps),
            true => (start.saturating_sub(1), Repetition::EndlessStep),
            false => (start, Repetition::LastState),
        };
        Ok(Cycle { start, repetition, starved: starved.collect() })
    }

    /// Adds a step that fails in this way.
    fn fail(&mut self, finding: Finding, culprit: &Culprit) -> Result<Ending, NotRepeatable> {
        let index = culprit.find(self.expansion.log(), finding).ok_or(NotRepeatable)?;
        let (mark, fault) = self.expansion.log().failures[index].clone();
        let Some(source) = self.last.take_if(|_| mark.last.is_some()) else {
            self.last.get_or_insert(self.model.state(&self.model.machine.globals.image));
            return Ok(Ending::Fault(fault));
        };
        self.add_step(&source, index, mark, Some(&fault));
        self.script.fails = true;

        let same = |log: &Log| log.failures.get(index).filter(|it| it.1 == fault).map(|it| it.0);
        if self.lines > EXCERPT {
            self.expansion.expand_tail(source.bytes(), 1, same).ok_or(NotRepeatable)?;
        }
        let log = self.expansion.log();
        self.last = Some(source.patched(log.patch_at_fault(same(log).ok_or(NotRepeatable)?, &fault)));
        Ok(Ending::Fault(fault))
    }

    fn finish(mut self, ending: Ending) -> Result<Trace, NotRepeatable> {
        self.script.states.push(self.last.expect("a trace has a state").bytes());
        Ok(self.model.with_final_state(self.script.into_trace(self.told, self.lines, ending).ok_or(NotRepeatable)?))
    }
}

impl Scheduler {
    /// Fills in what `trace` says of its first and its last state.
    pub(crate) fn with_final_state(&self, mut trace: Trace) -> Trace {
        let (machine, last, mut expansion) = (&*self.machine, trace.last().clone(), Expansion::new(self));
        let stopped =
            matches!(trace.ending, Ending::Stopped(_) | Ending::Cycle(Cycle { repetition: Repetition::LastState, .. }));
        if stopped {
            // Operations that can say what they wait for are tried again under `timeout`.
            expansion.expand(last.bytes(), Window::head(1));
        }
        let processes = last.processes().enumerate().map(|(pid, process)| {
            let commands = process.location.edges.iter().map(|edge| &machine.commands[edge.command]);
            let status = match &process.location.edges[..] {
                [] if process.location.crashed => Status::Crashed,
                [] => Status::Finished,
                [edge] if edge.exit.location == 0 && !edge.free => Status::Finished,
                _ if !stopped => Status::Next,
                _ if process.location.marks.end => Status::Idle,
                _ => Status::Blocked,
            };
            let quoted = commands.filter(|it| !it.text.is_empty()).map(|it| format!("`{}`", it.text));
            let waits = expansion.stepper.frame.signals.waits.iter().filter(|(waiter, _)| *waiter == pid);
            let waits: IndexSet<_> = waits.map(|(_, wait)| wait.clone()).collect();
            ProcessStatus {
                name: last.process_name(pid),
                status,
                position: last.position(process).cloned(),
                options: if waits.len() >= process.location.edges.len() {
                    waits.into_iter().collect()
                } else {
                    quoted.collect()
                },
                locals: equations(last.local_values(process)),
            }
        });
        (trace.globals, trace.processes) = (equations(last.global_values()), processes.collect());
        trace.chosen = Vec::from_iter(trace.states_from(0).take(1).flat_map(|first| first.chosen()));
        trace
    }
}
