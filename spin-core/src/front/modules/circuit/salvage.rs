//! Goes on with a step after a fault, to learn as much of the next state as still has a meaning.
//!
//! A stage is *lost* if it faults, if it needs a lost stage, or if it blocks once the step has faulted. The others come
//! to what they always would, so what is lost does not depend on the order of the stages.

use std::slice;
use std::sync::Arc;

use spin_lang::module::{Stage, Time};

use super::{Circuit, MAX_CHOICES, Op, Registers, SitedFault};
use crate::machine::fault::Fault;

/// For each operation of a circuit's start and of its step, the stages that it needs.
pub(crate) struct Salvage {
    start: Vec<Vec<Stage>>,
    step: Vec<Vec<Stage>>,
}

/// Is given each next state, with the first fault on the way to it and the stages that are lost. Returns whether to go on.
pub(crate) type Finder<'a> = dyn FnMut(&[i64], Option<&SitedFault>, &[Stage]) -> bool + 'a;

impl Salvage {
    pub(crate) fn new(circuit: &Circuit) -> Self {
        let system = &circuit.system;
        let at_start = |op: &Arc<Op>| {
            let value = if let Some(Stage::Settle(id)) = op.stage() { system[id].value.as_ref() } else { None };
            let operands = value.into_iter().flat_map(|value| value.operands());
            operands.flat_map(|operand| operand.reads(Time::Current)).map(Stage::Settle).collect()
        };
        let in_step = |op: &Arc<Op>| op.stage().map(|stage| system.needs(stage)).unwrap_or_default();
        Self { start: circuit.start.iter().map(at_start).collect(), step: circuit.step.iter().map(in_step).collect() }
    }

    /// Shows `finder` every outcome of the start, or of a step from the current state of the registers. Returns whether
    /// it has seen them all.
    pub(crate) fn run(
        &self,
        circuit: &Circuit,
        is_start: bool,
        registers: &mut Registers,
        finder: &mut Finder<'_>,
    ) -> bool {
        let (program, needs) = if is_start { (&circuit.start, &self.start) } else { (&circuit.step, &self.step) };
        Run::new(circuit, program, needs, finder).all(registers)
    }

    /// Whether every step from the current state of the registers is blocked, at a stage that needs none that faults.
    pub(crate) fn is_deadlock(&self, circuit: &Circuit, registers: &mut Registers) -> bool {
        let finder: &mut Finder<'_> = &mut |_, _, _| false;
        Run { loses_blocked: false, ..Run::new(circuit, &circuit.step, &self.step, finder) }.all(registers)
    }
}

struct Run<'a, 'f> {
    circuit: &'a Circuit,
    program: &'a [Arc<Op>],
    needs: &'a [Vec<Stage>],
    finder: &'a mut Finder<'f>,
    lost: Vec<Stage>,
    /// Whether a stage that blocks after a fault is lost, or ends the attempt.
    loses_blocked: bool,
    /// How many outcomes have been tried besides the first of each operation.
    tries: usize,
    goes_on: bool,
}

impl<'a, 'f> Run<'a, 'f> {
    fn new(circuit: &'a Circuit, program: &'a [Arc<Op>], needs: &'a [Vec<Stage>], finder: &'a mut Finder<'f>) -> Self {
        Self { circuit, program, needs, finder, lost: Vec::new(), loses_blocked: true, tries: 0, goes_on: true }
    }

    fn all(&mut self, registers: &mut Registers) -> bool {
        self.resume(0, registers, None);
        self.goes_on
    }

    fn resume(&mut self, at: usize, registers: &mut Registers, first: Option<&SitedFault>) {
        self.goes_on &= self.tries <= 2 * MAX_CHOICES;
        if !self.goes_on {
            return;
        }
        let (circuit, program) = (self.circuit, self.program);
        let Some(op) = program.get(at) else {
            self.goes_on = (self.finder)(registers.next(), first, &self.lost);
            return;
        };
        let (mut has_outcome, can_run) = (false, !self.needs[at].iter().any(|need| self.lost.contains(need)));
        if can_run {
            circuit.run(slice::from_ref(op), registers, &mut |registers, result| {
                self.tries += usize::from(std::mem::replace(&mut has_outcome, true));
                match result {
                    Ok(()) => self.resume(at + 1, registers, first),
                    Err(SitedFault { fault: Fault::TooManyChoices, .. }) => self.goes_on = false,
                    Err(sited) => self.lose(at, registers, first.unwrap_or(&sited)),
                }
            });
        }
        if let Some(first) = first.filter(|_| !has_outcome && (self.loses_blocked || !can_run)) {
            self.lose(at, registers, first);
        }
    }

    fn lose(&mut self, at: usize, registers: &mut Registers, first: &SitedFault) {
        let known = self.lost.len();
        self.lost.extend(self.program[at].stage());
        self.resume(at + 1, registers, Some(first));
        self.lost.truncate(known);
    }
}
