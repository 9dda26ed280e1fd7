//! A run of modules that a solver has found. Its values need not fit into bytes, so a state is a column of its waveform.

use std::sync::Arc;

use spin_lang::module::{Type, Value};

use super::view::as_int;
use crate::machine::Machine;
use crate::machine::front_end::FrontEnd;
use crate::machine::state::State;
use crate::machine::waveform::Waveform;

pub(crate) struct Recording(pub(crate) Arc<Waveform>);

impl Machine {
    pub(crate) fn recording(&self) -> Option<&Recording> {
        self.front_as()
    }
}

impl Recording {
    /// Its first `count` states.
    #[cfg(feature = "smt")]
    pub(crate) fn states(self, count: usize) -> Vec<State> {
        let mut machine = Machine::new(Arc::new(self));
        machine.globals.image = vec![0; size_of::<usize>()];
        let machine = Arc::new(machine);
        (0..count).map(|index| State { machine: machine.clone(), bytes: index.to_le_bytes().into() }).collect()
    }

    #[track_caller]
    pub(super) fn locate(&self, state: &State, name: &str) -> (&Value, &Type) {
        self.0.locate(name, usize::from_le_bytes(state.bytes[..].try_into().expect("a recorded state is its index")))
    }
}

impl FrontEnd for Recording {
    fn ordinal(&self, state: &State, name: &str) -> Option<i32> {
        let (value, ty) = self.locate(state, name);
        Some(as_int(state, name, ty.ordinal(value)))
    }

    fn assignments(&self, state: &State) -> Option<Vec<String>> {
        Some(self.0.signals.iter().map(|it| format!("{} = {}", it.name, state.get(&it.name))).collect())
    }
}
