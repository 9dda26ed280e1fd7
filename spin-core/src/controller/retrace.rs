//! Finds the inputs of a run again, from its states.

use spin_monitor::Cycle;

use super::code::Typed;
use super::front_end::Front;
use super::harness::{Harness, Port};
use super::snapshot::{Cell, Snapshot};
use super::sweep::{Outcomes, Sweeper};
use crate::front::rust::value::Value;
use crate::machine::fault::Fault;
use crate::trace::Trace;

/// The controller's state in a cycle, and the index of its input.
type Start = (Cell, u32);

impl Front {
    /// An input for each cycle of the run through `states`, whose last step `fails` or not. An input is held for as long
    /// as it will do, so that few of them change. A cycle has none if the assumptions leave none.
    pub(super) fn inputs_along(&self, states: &[Snapshot], fails: bool) -> Vec<Option<u32>> {
        let (mut sweeper, mut inputs) = (Sweeper::new(self), Vec::<Option<u32>>::new());
        let reached = &states[..states.len() - usize::from(fails)];
        for (source, target) in reached.iter().zip(&reached[1..]) {
            let find = |outcomes: &Outcomes| {
                self.successors(source, outcomes).into_iter().find_map(|(it, input)| (it == *target).then_some(input))
            };
            let held = inputs.last().copied().flatten().filter(|_| self.script.is_none());
            let held = held.and_then(|input| find(&sweeper.sweep(&source.cells, &[input], &mut |_, _| {})?));
            inputs.push(held.or_else(|| find(&*sweeper.outcomes(source)?)));
        }
        if fails {
            inputs.push(sweeper.outcomes(&reached[reached.len() - 1]).and_then(|it| it.failure.as_ref()?.input));
        }
        inputs
    }
}

#[expect(missing_docs)]
impl<S: Value, I: Port, O: Port> Harness<S, I, O> {
    #[track_caller]
    pub fn inputs(trace: &Trace) -> Vec<I> {
        let (code, cycles) = Self::retrace(trace);
        cycles.into_iter().map(|(_, input)| code.inputs[input as usize].clone()).collect()
    }

    #[track_caller]
    pub fn cycles(trace: &Trace) -> Vec<Cycle<S, I, O>> {
        let (code, cycles) = Self::retrace(trace);
        let completed = trace.len() - usize::from(trace.failure().is_some());
        cycles.into_iter().take(completed).map(|(state, input)| code.cycle(state, input)).collect()
    }

    /// The code that has made `trace`, and the start of each of its cycles that has an input.
    #[track_caller]
    fn retrace(trace: &Trace) -> (&Typed<S, I, O>, Vec<Start>) {
        let typed = Front::of(trace.last()).and_then(|front| Some((front, front.typed()?)));
        let (front, code) = typed.expect("the trace is not of a controller with these types");
        let states = Vec::from_iter(trace.states_from(0).map(|state| front.snapshot(state.bytes())));
        let inputs = front.inputs_along(&states, trace.failure().is_some());
        let cycles = Vec::from_iter(states.iter().zip(inputs).map_while(|(it, input)| Some((it.cells[0], input?))));
        let expected = trace.len() - usize::from(trace.fault() == Some(&Fault::NoInput));
        assert!(cycles.len() == expected, "`step` is not deterministic: the trace can no longer be followed");
        (code, cycles)
    }
}
