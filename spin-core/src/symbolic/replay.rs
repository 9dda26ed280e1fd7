//! Evaluates a solver's run against the modules, stage by stage, before anyone is shown it.

use num_traits::{ToPrimitive, Zero};
use spin_lang::Span;
use spin_lang::module::{Choice, Command, ComponentId, Expr, Flag, Stage, System, VarId};

use super::encode::{Frame, Scope};
use super::exact::{Number, Stop, World};
use super::model::{Model, Table};
use super::plan::{Claim, DESIGN, Plan, Query};
use super::rules::{Part, Source};
use super::session::Session;
use super::unroll::Unrolling;
use super::{exact, rules};
use crate::machine::fault::Fault;
use crate::report::Reason;

/// How many outcomes are tried to confirm that there is no step.
const MAX_TRIES: usize = 1 << 16;

/// A run that has been confirmed.
#[derive(Clone)]
pub(super) struct Run {
    /// If it ends in a fault, the last is only partly made. Only the variables of [`Self::parts`] have values.
    pub(super) frames: Vec<Frame<Number>>,
    pub(super) parts: Vec<usize>,
    /// Whether its first state is an initial one.
    pub(super) from_start: bool,
    /// How many of the last frames repeat a state that has no step.
    pub(super) repeats: usize,
    /// For each function, the values that the steps needed.
    pub(super) tables: Vec<Table>,
    /// The same tables, with the values that only axioms needed as well.
    pub(super) whole_tables: Vec<Table>,
    /// The fault that it ends in: the part at fault, and where.
    pub(super) fault: Option<(usize, Span, Fault)>,
    /// Whether something that ranges over an infinite type could only be tried on samples.
    pub(super) is_sampled: bool,
    /// If it goes on for ever, the index of the earlier frame that its last one equals.
    pub(super) cycle: Option<usize>,
}

/// The run in the model that `session` has just found for `query`.
pub(super) fn confirm<'a>(
    session: &mut Session<'a>,
    unrolling: &Unrolling<'a>,
    query: &Query<'_>,
) -> Result<Run, Reason> {
    let (plan, parts) = (unrolling.plan, query.parts().collect::<Vec<_>>());
    let mut wanted = vec![false; plan.system.variables.len()];
    parts.iter().flat_map(|&part| plan.parts[part].variables()).for_each(|id| wanted[id.0] = true);
    let mut model = Model::new(session, &unrolling.encoder);
    let frames = unrolling.frames[..=query.depth].iter().map(|frame| model.frame(frame, &wanted));
    let frames = frames.collect::<Result<Vec<_>, _>>()?;
    let run = judge(plan, query, frames, &mut model)?;
    run.ok_or_else(|| session.give_up("gave a run that the modules do not allow"))
}

/// `frames` as a run, or `None` if they are not what `query` asks for.
pub(super) fn judge(
    plan: &Plan,
    query: &Query<'_>,
    frames: Vec<Frame<Number>>,
    world: &mut dyn World,
) -> Result<Option<Run>, Reason> {
    let mut judge = Judge::new(plan, world);
    let verdict = judge.run(query, &frames);
    // The instances of axioms would only crowd the tables.
    let (tables, (part, span)) = (judge.world.tables(), judge.at);
    let (is_confirmed, fault) = match (verdict, judge.axioms(query, &frames[0])) {
        (Err(Stop::Failed(reason)), _) | (_, Err(Stop::Failed(reason))) => return Err(reason),
        (_, Err(Stop::Fault(fault))) if query.claim == Claim::NoFault && query.depth == 0 => {
            (true, Some((DESIGN, judge.at.1, fault)))
        }
        (_, Err(_)) => return Err(Reason::RunTimeError),
        (Err(Stop::Fault(fault)), Ok(kept)) => (kept, Some((part, span, fault))),
        (Ok(is_run), Ok(kept)) => (is_run && kept, None),
        (Err(Stop::Undecided), _) => (false, None),
    };
    let whole_tables = judge.world.tables();
    let (Judge { repeats, is_sampled, .. }, parts, from_start) = (judge, query.parts().collect(), query.from_start);
    match (is_confirmed, is_sampled) {
        (true, _) => {
            Ok(Some(Run { frames, parts, from_start, repeats, tables, whole_tables, fault, is_sampled, cycle: None }))
        }
        (false, true) => Err(Reason::Unconfirmed),
        (false, false) => Ok(None),
    }
}

/// Works out the definitions of `frame` from its other variables. One that faults has a stand-in.
pub(super) fn define(plan: &Plan, frame: &mut Frame<Number>, world: &mut dyn World) {
    for (id, expr) in plan.definitions() {
        let value = exact::evaluate(expr, &Scope::new(frame, frame), world).ok();
        frame.values[id.0] = value.unwrap_or_else(|| exact::least(&plan.system[id].ty));
    }
}

/// Evaluates the stages of a plan with exact numbers.
pub(super) struct Judge<'j> {
    plan: &'j Plan,
    system: &'j System,
    world: &'j mut dyn World,
    /// The part and the text that were evaluated last.
    at: (usize, Span),
    repeats: usize,
    tries: usize,
    is_sampled: bool,
}

type Before<'a> = Option<&'a Frame<Number>>;

impl Judge<'_> {
    /// Whether `frames` are what `query` asks for. A fault is passed on only if it is one that was asked for.
    fn run(&mut self, query: &Query<'_>, frames: &[Frame<Number>]) -> Result<bool, Stop> {
        for (depth, after) in frames.iter().enumerate() {
            let (before, is_last) = (depth.checked_sub(1).map(|it| &frames[it]), depth == query.depth);
            for part in query.parts() {
                let sought =
                    if let Claim::Says(watched, yes) = query.claim { (watched == part).then_some(yes) } else { None };
                let seeks_fault = is_last && query.claim == Claim::NoFault;
                self.at.0 = part;
                match self.makes(&self.plan.parts[part], before, after, query.from_start, seeks_fault) {
                    Err(Stop::Fault(_)) if !(seeks_fault || is_last && sought.is_some()) => return Ok(false),
                    // The fault may be that of a later assumption.
                    Ok(_) if seeks_fault && part != DESIGN => {}
                    Ok(true) if query.followed.contains(&part) => {}
                    Ok(true) if says_yes(self.plan.flags[part], after) == sought.is_none_or(|yes| yes != is_last) => {}
                    other => return other.map(|_| false),
                }
            }
        }
        match query.claim {
            Claim::NoFault => Ok(false),
            Claim::NoDeadlock => self.is_stuck(&self.plan.parts[DESIGN], frames.last(), &frames[query.depth]),
            Claim::Says(..) | Claim::NoRun | Claim::Satisfies(_) => Ok(true),
        }
    }

    pub(super) fn axioms(&mut self, query: &Query<'_>, first: &Frame<Number>) -> Result<bool, Stop> {
        let plan = self.plan;
        for axiom in [DESIGN].iter().chain(query.assumptions).flat_map(|&part| plan.axioms(part)) {
            let holds = self.holds(axiom, &Scope::new(first, first));
            if !self.unless_undecided(holds)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn makes(
        &mut self,
        part: &Part,
        before: Before<'_>,
        after: &Frame<Number>,
        from_start: bool,
        seeks_fault: bool,
    ) -> Result<bool, Stop> {
        let is_same = |last: &Frame<Number>| part.variables().all(|id| last.values[id.0] == after.values[id.0]);
        let follows = match self.follows_rules(part, before, after, from_start) {
            // A state that is repeated was made by no step, so it means nothing if one would fault.
            Err(Stop::Fault(_)) if part.observer.is_none() && !seeks_fault => false,
            other => other?,
        };
        Ok(match (part.observer, before) {
            _ if follows => true,
            (None, Some(last)) if is_same(last) && self.is_stuck(part, before, last)? => {
                self.repeats += 1;
                true
            }
            (Some(_), None) if from_start && self.is_stuck(part, None, after)? => {
                return Err(Stop::Fault(Fault::NoInitialState));
            }
            _ => false,
        })
    }

    fn follows_rules(
        &mut self,
        part: &Part,
        before: Before<'_>,
        after: &Frame<Number>,
        from_start: bool,
    ) -> Result<bool, Stop> {
        for &stage in part.stages(before.is_some(), from_start) {
            let allows = match stage {
                Stage::Fire(id) if part.observer.is_some() && self.command(id, after).is_none() => {
                    self.is_stuck(part, before, after)
                }
                _ => self.allows(stage, before, after),
            };
            if !self.unless_undecided(allows)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes the solver's word for what samples could not refute.
    fn unless_undecided(&mut self, result: Result<bool, Stop>) -> Result<bool, Stop> {
        let is_undecided = matches!(result, Err(Stop::Undecided));
        self.is_sampled |= is_undecided;
        if is_undecided { Ok(true) } else { result }
    }

    fn is_stuck(&mut self, part: &Part, before: Before<'_>, after: &Frame<Number>) -> Result<bool, Stop> {
        self.tries = 0;
        let can_pass =
            self.can_pass(&rules::obstacles(self.system, part, before.is_some()), &[], before, &mut after.clone());
        self.unless_undecided(can_pass.map(|can| !can))
    }

    /// Whether some outcomes of `stages` get through all that do not fault, and need none that is `lost` to a fault.
    fn can_pass(
        &mut self,
        stages: &[Stage],
        lost: &[Stage],
        before: Before<'_>,
        after: &mut Frame<Number>,
    ) -> Result<bool, Stop> {
        let Some((&stage, rest)) = stages.split_first() else { return Ok(true) };
        let also_lost = [lost, &[stage]].concat();
        if rules::needs(self.system, stage, before.is_some()).iter().any(|need| lost.contains(need)) {
            return self.can_pass(rest, &also_lost, before, after);
        }
        let (outcomes, mut is_complete) = match self.outcomes(stage, before, after) {
            Err(Stop::Fault(_)) => return self.can_pass(rest, &also_lost, before, after),
            other => other?,
        };
        for outcome in outcomes {
            self.tries += 1;
            if self.tries > MAX_TRIES {
                return Err(Stop::Undecided);
            }
            after.set(stage, outcome);
            let passes = match self.allows(stage, before, after) {
                Ok(true) => self.can_pass(rest, lost, before, after),
                Err(Stop::Fault(_)) => self.can_pass(rest, &also_lost, before, after),
                other => other,
            };
            match passes {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(Stop::Undecided) => is_complete = false,
                Err(stop) => return Err(stop),
            }
        }
        if is_complete { Ok(false) } else { Err(Stop::Undecided) }
    }

    /// What `stage` might come to, and whether that leaves out nothing that it can.
    fn outcomes(
        &mut self,
        stage: Stage,
        before: Before<'_>,
        after: &Frame<Number>,
    ) -> Result<(Vec<Vec<Number>>, bool), Stop> {
        let id = match stage {
            Stage::Settle(id) => id,
            Stage::Fire(id) => {
                return Ok((
                    (0..self.system[id].commands().len() as u64).map(|it| vec![exact::number(it)]).collect(),
                    true,
                ));
            }
        };
        let ty = &self.system[id].ty;
        match self.source(id, before, after) {
            Source::Value(kept) => return Ok((vec![kept.to_vec()], true)),
            Source::Choice(choice @ (Choice::Exactly(_) | Choice::OneOf(_)), scope, _) => {
                return Ok((self.operands(choice, &scope)?, true));
            }
            // If it has anything, it has its lower end.
            Source::Choice(choice @ Choice::Between(..), scope, _) if !ty.is_finite() => {
                let ends = self.operands(choice, &scope)?;
                let is_complete = ends[0] >= ends[1];
                return Ok((ends, is_complete));
            }
            _ => {}
        }
        let all = exact::values(ty, MAX_TRIES);
        let is_complete = all.is_some();
        let scalars = all.unwrap_or_else(|| self.world.samples(ty.cell()));
        Ok((scalars.into_iter().map(|scalar| vec![scalar; ty.cells()]).collect(), is_complete))
    }

    /// Whether `stage` can come to what `after` has.
    pub(super) fn allows(&mut self, stage: Stage, before: Before<'_>, after: &Frame<Number>) -> Result<bool, Stop> {
        let id = match stage {
            Stage::Fire(id) => return self.may_fire(id, &Scope::new(before.unwrap_or(after), after), after),
            Stage::Settle(id) => id,
        };
        let value = &after.values[id.0];
        let (choice, scope, span) = match self.source(id, before, after) {
            Source::Anything => return Ok(true),
            Source::Value(kept) => return Ok(kept == value),
            Source::Choice(Choice::Such(predicate), scope, _) => return self.holds(predicate, &scope),
            Source::Choice(choice, scope, span) => (choice, scope, span),
        };
        self.at.1 = span;
        let (offered, variable) = (self.operands(choice, &scope)?, &self.system[id]);
        let is_interval = matches!(choice, Choice::Between(..));
        if is_interval && offered[0] > offered[1] {
            return Ok(false);
        }
        if let Some(stray) =
            offered.iter().find(|value| !value.iter().all(|it| exact::is_within(it, variable.ty.cell())))
        {
            return Err(Stop::Fault(Fault::out_of_range(variable, &exact::show(stray, &variable.ty))));
        }
        Ok(if is_interval { (&offered[0]..=&offered[1]).contains(&value) } else { offered.contains(value) })
    }

    fn may_fire(&mut self, id: ComponentId, scope: &Scope<'_, Number>, after: &Frame<Number>) -> Result<bool, Stop> {
        let guards = self.system[id].commands().iter().filter_map(|command| command.guard.as_ref());
        let guards = guards.map(|guard| match self.holds(guard, scope) {
            Err(Stop::Undecided) => Ok(None),
            other => other.map(Some),
        });
        let guards = guards.collect::<Result<Vec<_>, _>>()?;
        let Some((index, _)) = self.command(id, after) else { return Ok(false) };
        match guards.get(index) {
            Some(own) => own.ok_or(Stop::Undecided),
            None if guards.contains(&Some(true)) => Ok(false),
            None => (!guards.contains(&None)).then_some(true).ok_or(Stop::Undecided),
        }
    }

    fn holds(&mut self, condition: &Expr, scope: &Scope<'_, Number>) -> Result<bool, Stop> {
        self.at.1 = condition.span;
        exact::holds(condition, scope, self.world)
    }

    pub(super) fn operands(&mut self, choice: &Choice, scope: &Scope<'_, Number>) -> Result<Vec<Vec<Number>>, Stop> {
        choice.operands().into_iter().map(|operand| exact::evaluate(operand, scope, self.world)).collect()
    }
}

impl<'j> Judge<'j> {
    pub(super) fn new(plan: &'j Plan, world: &'j mut dyn World) -> Self {
        Self {
            plan,
            system: &plan.system,
            world,
            at: (DESIGN, Span::default()),
            repeats: 0,
            tries: 0,
            is_sampled: false,
        }
    }

    fn command(&self, id: ComponentId, after: &Frame<Number>) -> Option<(usize, &'j Command)> {
        let index = after.fired[id.0].to_usize()?;
        Some((index, self.system[id].commands().get(index)?))
    }

    pub(super) fn source<'f>(&self, id: VarId, before: Before<'f>, after: &'f Frame<Number>) -> Source<'f, Number>
    where
        'j: 'f,
    {
        let index = |fired: &Number| Some(fired.to_usize().unwrap_or(usize::MAX));
        Source::of(self.system, id, (before, after), index).expect("every command is known")
    }
}

pub(super) fn says_yes(flag: Flag, frame: &Frame<Number>) -> bool {
    match flag {
        Flag::Ok(id) => !frame.values[id.0][0].is_zero(),
        Flag::Alarm(id) => frame.values[id.0][0].is_zero(),
        Flag::Axioms => true,
    }
}
