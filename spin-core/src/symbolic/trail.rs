//! A run that a symbolic engine has found, as a table of exact values. It is replayed by evaluation, with no solver.

use num_traits::ToPrimitive;
use spin_lang::module::{FunctionId, Role, Type, Value};

use super::encode::{Frame, argument_types, cells};
use super::exact::{self, Number, World};
use super::model::Table;
use super::plan::{Claim, Interest, Plan, Query, Question};
use super::replay::{self, Run};
use crate::machine::error::ConfigError;
use crate::machine::escape::printable;
use crate::report::{Reason, Verdict};
use crate::trace::Trace;
use crate::trace::trail::{Misfit, Row, Trail, Values};

fn texts<'a>(scalars: &[Number], types: impl Iterator<Item = &'a Type>) -> Vec<String> {
    scalars.iter().zip(types).map(|(scalar, ty)| exact::show(std::slice::from_ref(scalar), ty).to_string()).collect()
}

fn scalars<'a>(texts: &[String], types: impl Iterator<Item = &'a Type>) -> Option<Vec<Number>> {
    let types = Vec::from_iter(types);
    let scalar = |(text, ty): (&String, &&Type)| match ty {
        Type::Bool => text.parse::<bool>().ok().map(exact::number),
        Type::Enum(_) => ty.ordinal(&Value::from(&**text)).map(exact::number),
        Type::Sort(_) => text.rsplit_once('#')?.1.parse::<u64>().ok().map(exact::number),
        _ => text.parse().ok().filter(|number| exact::is_within(number, ty)),
    };
    (texts.len() == types.len()).then(|| texts.iter().zip(&types).map(scalar).collect())?
}

/// All that it takes to evaluate `run` again. Definitions follow from the rest.
pub(super) fn record(plan: &Plan, run: &Run) -> Values {
    let system = &plan.system;
    let stored =
        run.parts.iter().flat_map(|&it| plan.parts[it].variables()).filter(|&id| system[id].role != Role::Define);
    let row = |frame: &Frame<Number>| Row {
        variables: stored
            .clone()
            .map(|id| (system[id].name.to_string(), texts(&frame.values[id.0], cells(&system[id].ty))))
            .collect(),
        commands: (system.components.iter().zip(&frame.fired))
            .filter_map(|(it, fired)| {
                Some((it.name.to_string(), fired.to_usize().filter(|&at| at < it.commands().len())?))
            })
            .collect(),
    };
    let functions = system.functions.iter().zip(&run.whole_tables).map(|(function, table)| {
        let entries = table
            .iter()
            .map(|(at, result)| [texts(at, argument_types(function)), texts(result, cells(&function.result))]);
        (function.name.to_string(), entries.collect())
    });
    Values { states: run.frames.iter().map(row).collect(), functions: functions.collect(), cycle: run.cycle }
}

/// The run that `trail` records, provided that it still shows what it did.
///
/// # Errors
/// If `question` lacks the trail's property, or within that, if the trail does not fit.
pub fn replay(question: Question, trail: &Trail) -> Result<Result<Trace, Misfit>, ConfigError> {
    let name = trail.property().unwrap_or_default();
    // The fault of an assumption goes by its name.
    let observers = question.system.components.iter().filter(|it| it.is_observer).zip(&question.observers);
    let is_assumption = observers
        .into_iter()
        .any(|(it, (role, _))| &*it.name == name && *role == crate::property::observer::Role::Assumption);
    let goal = if is_assumption { "assertions" } else { name };
    let plan = Plan::new(question, Some(&[goal.to_owned()]))?;
    let claim = plan.goals.iter().find(|it| it.name == goal && it.interest == Interest::Property).map(|it| it.claim);
    let refusal = || Misfit::Verdict(name.to_owned());
    Ok(claim.zip(trail.values.as_ref()).ok_or_else(refusal).and_then(|(claim, values)| {
        let run = evaluate(&plan, claim, values)?.ok_or_else(refusal)?;
        let verdict = if claim.is_purpose() && run.fault.is_none() { Verdict::Holds } else { Verdict::Violated };
        (trail.verdict() == Some(verdict)).then(|| super::trace::tell(&plan, claim, &run)).ok_or_else(refusal)
    }))
}

/// The run of `values`, if it refutes `claim`.
fn evaluate(plan: &Plan, claim: Claim, values: &Values) -> Result<Option<Run>, Misfit> {
    let system = &plan.system;
    let depth = values.states.len().checked_sub(1).ok_or(Misfit::Start("it has no state".to_owned()))?;
    let misfit = |number: usize, detail: String| match number {
        0 => Misfit::Start(printable(&detail)),
        _ => Misfit::Step { number, detail: format!("  {}", printable(&detail)) },
    };
    let mut world = Recorded(Vec::new());
    for function in &system.functions {
        let entries = values.functions.get(&*function.name).into_iter().flatten();
        let entries = entries
            .map(|[at, result]| scalars(at, argument_types(function)).zip(scalars(result, cells(&function.result))));
        world.0.push(
            entries.collect::<Option<_>>().ok_or_else(|| misfit(0, format!("`{}` has other types", function.name)))?,
        );
    }
    let (query, mut frames) = (Query::from_start(claim, &plan.assumptions, depth), Vec::new());
    for (number, Row { variables, commands }) in values.states.iter().enumerate() {
        let fired = system
            .components
            .iter()
            .map(|it| exact::number(*commands.get(&*it.name).unwrap_or(&it.commands().len()) as u64));
        let mut frame =
            Frame { values: system.variables.iter().map(|it| exact::least(&it.ty)).collect(), fired: fired.collect() };
        for id in query.parts().flat_map(|it| plan.parts[it].variables()).filter(|&id| system[id].role != Role::Define)
        {
            let (name, ty) = (&system[id].name, &system[id].ty);
            let value = variables.get(&**name).and_then(|texts| scalars(texts, cells(ty)));
            frame.values[id.0] =
                value.ok_or_else(|| misfit(number, format!("it has no value of `{ty}` for `{name}`")))?;
        }
        replay::define(plan, &mut frame, &mut world);
        frames.push(frame);
    }
    let run = match claim {
        Claim::Satisfies(index) => plan.judge_formula(index, frames.clone(), values.cycle),
        _ => replay::judge(plan, &query, frames.clone(), &mut world),
    };
    if let Ok(Some(run)) = run {
        return Ok(Some(run));
    }
    // Only the last step of a run can be one that faults.
    let mut fits = |depth: usize| {
        let query = Query::from_start(Claim::NoRun, &plan.assumptions, depth);
        matches!(replay::judge(plan, &query, frames[..=depth].to_vec(), &mut world), Ok(Some(_)))
    };
    let steps = Vec::from_iter(0..depth + usize::from(claim != Claim::NoFault));
    match steps.get(steps.partition_point(|&depth| fits(depth))) {
        Some(&number) => Err(misfit(number, "the modules or the assumptions do not allow its values".to_owned())),
        None => Ok(None),
    }
}

/// The values of each function that a trail has.
struct Recorded(Vec<Table>);

impl World for Recorded {
    fn apply(&mut self, function: FunctionId, arguments: Vec<Number>) -> Result<Vec<Number>, Reason> {
        self.0[function.0].get(&arguments).cloned().ok_or(Reason::Unconfirmed)
    }

    fn samples(&self, _: &Type) -> Vec<Number> {
        Vec::new()
    }

    fn tables(&self) -> Vec<Table> {
        self.0.clone()
    }
}
