//! One synchronous step of a circuit, as the scheduler asks for it.

use std::sync::Arc;

use spin_engine::facts::raise;
use spin_engine::system::Finding;
use spin_lang::module::ComponentId;

use super::circuit::{Registers, SitedFault};
use super::{Fold, Folder, Modules};
use crate::machine::fault::Fault;
use crate::machine::scheduler::synchronous::{Sink, Synchronous, SynchronousStepper};

/// The steps of modules, with their inputs folded or not.
pub(super) struct CircuitSteps {
    pub(super) modules: Arc<Modules>,
    pub(super) fold: Option<Fold>,
}

impl Synchronous for CircuitSteps {
    fn stepper(&self) -> SynchronousStepper<'_> {
        let circuit = &self.modules.circuit;
        let mut registers = circuit.registers();
        let mut folder = self.fold.as_ref().map(|fold| Folder::new(fold, circuit));
        Box::new(move |source, sink| self.modules.steps(source, &mut registers, folder.as_mut(), sink))
    }

    fn folded(&self) -> Vec<String> {
        self.fold.as_ref().map(|fold| fold.inputs(&self.modules)).unwrap_or_default()
    }

    fn is_stale(&self) -> bool {
        self.fold.as_ref().is_some_and(|fold| fold.is_stale(&self.modules))
    }
}

impl Modules {
    fn steps(
        &self,
        source: Option<&[u8]>,
        registers: &mut Registers,
        folder: Option<&mut Folder<'_>>,
        sink: &mut dyn Sink,
    ) {
        let circuit = &self.circuit;
        let (wants_moves, is_gradual) = source.map_or((false, false), |_| sink.interest());
        if let Some(source) = source {
            self.unpack(source, registers.current());
        }

        let (mut is_stuck, mut is_deadlock) = (true, None);
        let outlet = &mut |registers: &mut Registers, result: Result<(), SitedFault>| {
            // A fault must not hide a deadlock by coming before the module that blocks: an assumption may rule it out.
            if is_stuck
                && result.is_err()
                && *is_deadlock.get_or_insert_with(|| source.is_some_and(|it| self.is_deadlock(it)))
            {
                return;
            }
            is_stuck = false;
            match result {
                Ok(()) => {
                    for &(ComponentId(id), _) in self.movers.iter().filter(|_| source.is_some()) {
                        if let Some(command) = registers.fired[id] {
                            raise(&self.has_fired[id][command]);
                        }
                    }
                    let state = sink.begin();
                    if !is_gradual {
                        self.pack(registers.next(), |_| true, state);
                    }
                    if wants_moves {
                        self.tell_moves(registers, is_gradual, sink);
                    }
                    sink.arrive();
                }
                Err(SitedFault { fault, span }) => sink.fail(source.map(|_| self.sites[&span]), fault),
            }
        };
        match (folder, source) {
            (Some(folder), _) => folder.run(source.is_none(), registers, outlet),
            (None, None) => circuit.start(registers, outlet),
            (None, Some(_)) => circuit.step(registers, outlet),
        }
        match source {
            Some(_) if is_stuck => sink.note(Finding::InvalidEnd),
            // Every property would hold of a system with no runs.
            None if is_stuck => sink.fail(None, Fault::NoInitialState),
            _ => {}
        }
    }

    /// Tells `sink` the command of each module. If the step `is_gradual`, each also changes its own variables in turn.
    fn tell_moves(&self, registers: &mut Registers, is_gradual: bool, sink: &mut dyn Sink) {
        let system = &*self.circuit.system;
        for &(component, first) in &self.movers {
            if is_gradual {
                self.pack(registers.next(), |cell| system[cell.variable].owner == Some(component), sink.state());
            }
            sink.moved(component.0, first + registers.fired[component.0].expect("every module fires a command"));
        }
        if let Some(command) = self.rest {
            if is_gradual {
                self.pack(registers.next(), |_| true, sink.state());
            }
            sink.moved(system.components.len(), command);
        }
    }
}
