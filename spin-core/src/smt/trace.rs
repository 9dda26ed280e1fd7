//! A confirmed run, in the user's terms.

use num_traits::ToPrimitive;
use spin_lang::count;
use spin_lang::module::{Flag, Function, System, Value};

use super::encode::Frame;
use super::exact;
use super::exact::Number;
use super::model::Table;
use super::plan::{Claim, DESIGN, Plan};
use super::recording::Recorded;
use super::replay::Run;
use crate::machine::fault::Fault;
use crate::machine::step::Line;
use crate::machine::waveform::FunctionTable;
use crate::property::ending::Ending;
use crate::report::testing::GOALS_REACHED;
use crate::trace::Trace;

/// The trace of a run that refutes `claim`.
pub(super) fn tell(plan: &Plan, claim: Claim, run: &Run) -> Trace {
    let system = &plan.system;
    // The repeating of a last state is no step.
    let mut frames = run.frames[..run.frames.len() - run.repeats].to_vec();
    // What a part was making when it faulted means nothing.
    if let (Some((part, ..)), [.., before, after]) = (&run.fault, &mut frames[..]) {
        let parts = if *part == DESIGN { &run.parts[..] } else { std::slice::from_ref(part) };
        for id in parts.iter().flat_map(|&part| plan.parts[part].variables()) {
            after.values[id.0].clone_from(&before.values[id.0]);
        }
    }
    // That the assumptions are kept goes without saying.
    let is_noise = |id| plan.assumptions.iter().any(|&it| [Flag::Ok(id), Flag::Alarm(id)].contains(&plan.flags[it]));
    let shown = run.parts.iter().flat_map(|&part| plan.parts[part].variables()).filter(|&id| !is_noise(id));
    let recorded = Recorded {
        states: frames.iter().map(|frame| values(system, &frame.values)).collect(),
        fired: frames[1..].iter().map(|Frame { fired, .. }| fired.iter().map(Number::to_usize).collect()).collect(),
        functions: system.functions.iter().zip(&run.tables).map(|(it, table)| function_table(it, table)).collect(),
        shown: shown.collect(),
    };
    let culprit = run.fault.as_ref().filter(|(part, ..)| *part == DESIGN).map(|&(_, span, _)| {
        let (position, text) = (system.sources.position(span), system.quote(span));
        Line { process: "system".to_owned(), pid: None, position, text, effects: Vec::new(), is_private: false }
    });
    recorded.into_trace(system, ending(claim, run), culprit)
}

/// The trace of a system that has no state 0. It shows no values.
pub(super) fn without_start(system: &System) -> Trace {
    let states = vec![values(system, &vec![Vec::new(); system.variables.len()])];
    let recorded = Recorded { states, fired: Vec::new(), functions: Vec::new(), shown: Vec::new() };
    recorded.into_trace(system, Ending::Fault(Fault::NoInitialState), None)
}

/// The values of the variables. One that was not read gets a stand-in.
fn values(system: &System, scalars: &[Vec<Number>]) -> Vec<Value> {
    let values = system.variables.iter().zip(scalars);
    values.map(|(it, value)| if value.is_empty() { Value::Bool(false) } else { exact::show(value, &it.ty) }).collect()
}

fn function_table(function: &Function, table: &Table) -> FunctionTable {
    let entries = table.iter().map(|(arguments, result)| {
        let mut rest = &arguments[..];
        let arguments =
            function.parameters.iter().filter_map(|ty| Some(exact::show(rest.split_off(..ty.cells())?, ty)));
        (arguments.collect(), exact::show(result, &function.result))
    });
    FunctionTable { name: function.name.clone(), entries: entries.collect() }
}

fn ending(claim: Claim, run: &Run) -> Ending {
    let fact = match (&run.fault, claim) {
        (Some((DESIGN, _, fault)), _) if run.from_start => return Ending::Fault(fault.clone()),
        (Some((_, _, fault)), _) if run.from_start => return Ending::Undefined(fault.clone()),
        (Some((_, _, fault)), _) => fault.to_string(),
        (None, Claim::NoDeadlock) => "modules must always step".to_owned(),
        (None, Claim::NoRun) => GOALS_REACHED.to_owned(),
        (None, _) if claim.is_purpose() => "the purpose is met".to_owned(),
        (None, _) => "the observer objects".to_owned(),
    };
    let repeats = (run.repeats > 0).then(|| format!(" once that state has repeated {}", count(run.repeats, "time")));
    let doubt = if run.from_start { "" } else { "; but the run starts in a state that may be unreachable" };
    let fact = format!("{fact}{}{doubt}", repeats.unwrap_or_default());
    if run.repeats > 0 || claim == Claim::NoDeadlock { Ending::Stopped(fact) } else { Ending::Reached(fact) }
}
