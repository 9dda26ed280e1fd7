//! A confirmed run, in the user's terms.

use std::sync::Arc;

use num_traits::ToPrimitive;
use spin_lang::module::{Flag, Function, System, Type, Value};
use spin_lang::{Span, count};

use super::exact::{self, Number};
use super::model::Table;
use super::plan::{Claim, DESIGN, Plan};
use super::replay::Run;
use crate::machine::effect::Effect;
use crate::machine::fault::Fault;
use crate::machine::state::{State, Valuation};
use crate::machine::step::{Line, Step};
use crate::machine::waveform::{FunctionTable, Waveform};
use crate::property::ending::{Cycle, Ending, Repetition};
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
    let shown = run.parts.iter().flat_map(|&part| plan.parts[part].variables());
    let shown = shown.filter(|id| !is_noise(*id) && !plan.hidden.contains(id));
    let states = Vec::from_iter(frames.iter().map(|frame| values(system, &frame.values)));
    let mut steps =
        Vec::from_iter(frames[1..].iter().zip(states.windows(2)).map(|(it, ends)| step(system, &it.fired, ends)));
    // One line stands for all of a step that faults.
    if let (Some(last), Some((DESIGN, span, _))) = (steps.last_mut(), &run.fault) {
        last.lines = vec![line(system, None, *span, Vec::new())];
    }
    let functions = system.functions.iter().zip(&run.tables).map(|(it, table)| function_table(it, table));
    let (mut waveform, shown) = (Waveform::new(system, &states, functions.collect()), Vec::from_iter(shown));
    waveform.signals.retain(|signal| shown.iter().any(|&id| system[id].name == signal.name));
    let mut trace = trace(waveform, steps, ending(claim, run));
    trace.values = run.from_start.then(|| Arc::new(super::trail::record(plan, run)));
    trace
}

/// The trace of a system that has no state 0. It shows no values.
pub(super) fn without_start() -> Trace {
    trace(
        Waveform { signals: Vec::new(), functions: Vec::new(), states: 1, has_cycles: false },
        Vec::new(),
        Ending::Fault(Fault::NoInitialState),
    )
}

fn trace(waveform: Waveform, steps: Vec<Step>, ending: Ending) -> Trace {
    let waveform = Arc::new(waveform);
    let states = (0..waveform.states).map(|index| State::of_solver(Column(waveform.clone(), index)));
    Trace::new(states.collect(), steps, ending).with_waveform(waveform)
}

/// The state with this index in a waveform.
struct Column(Arc<Waveform>, usize);

impl Valuation for Column {
    fn names(&self) -> Vec<&str> {
        self.0.signals.iter().map(|signal| &*signal.name).collect()
    }

    fn locate(&self, name: &str) -> (&Value, &Type) {
        self.0.locate(name, self.1)
    }
}

/// The step between two `ends`, in which each component has `fired` the command with that index, if it has one.
fn step(system: &System, fired: &[Number], ends: &[Vec<Value>]) -> Step {
    let lines = system.components.iter().zip(fired).enumerate().filter_map(|(pid, (component, fired))| {
        let command = component.commands().get(fired.to_usize()?).filter(|_| !component.is_observer)?;
        let changed = command.assignments.iter().map(|it| it.target).filter(|id| ends[0][id.0] != ends[1][id.0]);
        let changes = changed.map(|id| (system[id].name.to_string(), ends[1][id.0].to_string()));
        let effects = changes.map(|(name, value)| Effect::Changed { pid: None, name, value });
        Some(line(system, Some(pid), command.span, effects.collect()))
    });
    Step { lines: lines.collect() }
}

fn line(system: &System, pid: Option<usize>, span: Span, effects: Vec<Effect>) -> Line {
    let process = pid.map_or("system", |pid| &system.components[pid].name).to_owned();
    Line {
        process,
        pid,
        position: system.sources.position(span),
        text: system.quote(span),
        effects,
        is_private: false,
        ticks: 0,
    }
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
    if let Some(start) = run.cycle {
        let repetition = if run.repeats > 0 { Repetition::LastState } else { Repetition::Steps };
        let start = if run.repeats > 0 { run.frames.len() - 1 - run.repeats } else { start };
        return Ending::Cycle(Cycle { start, repetition, starved: Vec::new() });
    }
    let fact = match (&run.fault, claim) {
        (Some((DESIGN, _, fault)), _) if run.from_start => return Ending::Fault(fault.clone()),
        (Some((_, _, fault)), _) if run.from_start => return Ending::Undefined(fault.clone()),
        (Some((_, _, fault)), _) => fault.to_string(),
        (None, Claim::NoDeadlock) => "modules must always step".to_owned(),
        (None, Claim::NoRun) => GOALS_REACHED.to_owned(),
        (None, Claim::Satisfies(_)) => "the formula is false, whatever happens next".to_owned(),
        (None, _) if claim.is_purpose() => "the purpose is met".to_owned(),
        (None, _) => "the observer objects".to_owned(),
    };
    let repeats = (run.repeats > 0).then(|| format!(" once that state has repeated {}", count(run.repeats, "time")));
    let doubt = if run.from_start { "" } else { "; but the run starts in a state that may be unreachable" };
    let fact = format!("{fact}{}{doubt}", repeats.unwrap_or_default());
    if run.repeats > 0 || claim == Claim::NoDeadlock { Ending::Stopped(fact) } else { Ending::Reached(fact) }
}
