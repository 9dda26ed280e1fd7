//! A [`Trace`] of a run that some other engine has found. Its states are columns of its [`Waveform`].

use std::sync::Arc;

use spin_lang::module::{System, Value, VarId};

use crate::front::modules::recording::Recording;
use crate::machine::effect::Effect;
use crate::machine::step::{Line, Step};
use crate::machine::waveform::{FunctionTable, Waveform};
use crate::property::ending::Ending;
use crate::trace::Trace;
use crate::trace::script::Script;

/// A run of a [`System`], as plain values.
pub(crate) struct Recorded {
    /// For each state, the value of each variable. A last step that faults leads to a copy of the state before it.
    pub(crate) states: Vec<Vec<Value>>,
    /// For each step and each component, the index of the command that it fires, if it fires one.
    pub(crate) fired: Vec<Vec<Option<usize>>>,
    pub(crate) functions: Vec<FunctionTable>,
    /// The variables that bear on the run. The values of the others mean nothing.
    pub(crate) shown: Vec<VarId>,
}

impl Recorded {
    /// The caller has checked that this is a run of `system`, and that it ends so. If its last step faults, `culprit`
    /// stands for all of that.
    pub(crate) fn into_trace(self, system: &System, ending: Ending, culprit: Option<Line>) -> Trace {
        let steps = self.fired.iter().zip(self.states.windows(2)).map(|(fired, ends)| step(system, fired, ends));
        let mut waveform = Waveform::new(system, &self.states, self.functions);
        waveform.signals.retain(|signal| self.shown.iter().any(|&id| system[id].name == signal.name));
        let (mut steps, waveform) = (Vec::from_iter(steps), Arc::new(waveform));
        steps.last_mut().into_iter().zip(culprit).for_each(|(step, line)| step.lines = vec![line]);
        let states = Recording(waveform.clone()).states(self.states.len());
        Trace::new(Script::of(&states), steps, ending).with_waveform(waveform)
    }
}

fn step(system: &System, fired: &[Option<usize>], ends: &[Vec<Value>]) -> Step {
    let lines = system.components.iter().zip(fired).enumerate().filter_map(|(pid, (component, fired))| {
        let command = component.commands().get((*fired)?).filter(|_| !component.is_observer)?;
        let changed = command.assignments.iter().map(|it| it.target).filter(|id| ends[0][id.0] != ends[1][id.0]);
        let effect = |id: VarId| Effect::Changed {
            pid: None,
            name: system[id].name.to_string(),
            value: ends[1][id.0].to_string(),
        };
        Some(Line {
            is_private: false,
            process: component.name.to_string(),
            pid: Some(pid),
            position: system.sources.position(command.span),
            text: system.quote(command.span),
            effects: changed.map(effect).collect(),
        })
    });
    Step { lines: lines.collect() }
}
