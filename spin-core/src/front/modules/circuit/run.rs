//! Runs a program once for each combination of its choices, by backtracking. What comes before a choice is done once.

use std::sync::Arc;

use spin_lang::Span;
use spin_lang::module::ComponentId;

use super::code::Code;
use super::{Circuit, MAX_CHOICES, Op, Rule, Target};
use crate::machine::fault::Fault;

/// Two states, and what a step from one to the other works with.
#[derive(Default)]
pub(crate) struct Registers {
    pub(super) cells: Vec<i64>,
    width: usize,
    /// For each component, the index of the command that it fires, unless it keeps its values.
    pub(crate) fired: Vec<Option<usize>>,
    pub(super) fault: Option<Fault>,
    /// The commands whose guards hold, for each choice among them that is still open.
    enabled: Vec<usize>,
}

/// A fault, and the guard, assignment, variable or axiom that it lies in.
pub(crate) struct SitedFault {
    pub(crate) fault: Fault,
    pub(crate) span: Span,
}

/// Is given the registers each time that their next state is complete, or an attempt at one has failed. It may run
/// another program on them, to fill in more of that state.
pub(crate) type Outlet<'a> = dyn FnMut(&mut Registers, Result<(), SitedFault>) + 'a;

impl Registers {
    pub(super) fn new(width: usize, size: usize, components: usize) -> Self {
        Self { cells: vec![0; size], width, fired: vec![None; components], ..Self::default() }
    }

    /// The state that a step starts from.
    pub(crate) fn current(&mut self) -> &mut [i64] {
        &mut self.cells[..self.width]
    }

    /// The state that it leads to.
    pub(crate) fn next(&mut self) -> &mut [i64] {
        &mut self.cells[self.width..2 * self.width]
    }

    #[cold]
    pub(super) fn fail(&mut self, fault: Fault) -> i64 {
        self.fault.get_or_insert(fault);
        0
    }
}

impl Circuit {
    /// Gives `outlet` each result of a part of this circuit.
    pub(crate) fn run(&self, program: &[Arc<Op>], registers: &mut Registers, outlet: &mut Outlet<'_>) {
        Run { circuit: self, registers, outlet, results: 0, tries: 0 }.all(program);
    }
}

struct Run<'a, 'o> {
    circuit: &'a Circuit,
    registers: &'a mut Registers,
    outlet: &'a mut Outlet<'o>,
    results: usize,
    tries: usize,
}

/// Says that the attempt in hand goes no further: it has failed, or has been followed to its ends already.
struct Done;

impl Run<'_, '_> {
    fn all(&mut self, mut program: &[Arc<Op>]) {
        while let [op, rest @ ..] = program {
            let outcome = match &**op {
                Op::Fire { component, guards, never_blocks } => self.fire(*component, guards, *never_blocks, rest),
                Op::Settle { target, by, rules } => self.settle(target, *by, rules, rest),
                Op::Axiom(code, span) => {
                    self.value(code, *span).and_then(|it| if it == 0 { Err(Done) } else { Ok(()) })
                }
            };
            if outcome.is_err() {
                return;
            }
            program = rest;
        }
        self.give(Ok(()));
    }

    fn fire(
        &mut self,
        component: ComponentId,
        guards: &[(Option<Code>, Span)],
        never_blocks: bool,
        rest: &[Arc<Op>],
    ) -> Result<(), Done> {
        let (first, results) = (self.registers.enabled.len(), self.results);
        for (index, (guard, span)) in guards.iter().enumerate() {
            let holds = match guard {
                Some(guard) => self.value(guard, *span).inspect_err(|_| self.registers.enabled.truncate(first))? != 0,
                None => self.registers.enabled.len() == first,
            };
            if holds {
                self.registers.enabled.push(index);
            }
        }
        for at in first..self.registers.enabled.len() {
            self.registers.fired[component.0] = Some(self.registers.enabled[at]);
            self.all(rest);
        }
        self.registers.enabled.truncate(first);
        self.registers.fired[component.0] = None;
        if never_blocks && self.results == results { Ok(()) } else { Err(Done) }
    }

    fn settle(
        &mut self,
        target: &Target,
        by: Option<ComponentId>,
        rules: &[Option<(Rule, Span)>],
        rest: &[Arc<Op>],
    ) -> Result<(), Done> {
        let index = if let Some(owner) = by { self.registers.fired[owner.0] } else { Some(0) };
        let Some(&Some((ref rule, span))) = index.and_then(|index| rules.get(index)) else {
            let Registers { cells, width, .. } = self.registers;
            cells.copy_within(target.cells.start - *width..target.cells.end - *width, target.cells.start);
            return Ok(());
        };
        match rule {
            Rule::Exactly(code) => return self.value(code, span).and_then(|value| self.store(target, value, span)),
            Rule::OneOf(codes) => {
                for code in codes {
                    self.count_try(span)?;
                    if self.value(code, span).and_then(|value| self.store(target, value, span)).is_ok() {
                        self.all(rest);
                    }
                }
            }
            Rule::Between(low, high) => self.between(target, [low, high], span, rest)?,
            Rule::Such(test) => self.such(target, test.as_ref(), span, rest)?,
        }
        Err(Done)
    }

    fn between(&mut self, target: &Target, ends: [&Code; 2], span: Span, rest: &[Arc<Op>]) -> Result<(), Done> {
        let (low, high) = (self.value(ends[0], span)?, self.value(ends[1], span)?);
        if low <= high {
            // One fault is enough to tell of all the values that do not fit.
            _ = self.store(target, low, span).and_then(|()| self.store(target, high, span));
        }
        for value in low.max(target.min)..=high.min(target.max) {
            self.count_try(span)?;
            self.registers.cells[target.cells.start] = value;
            self.all(rest);
        }
        Ok(())
    }

    fn such(&mut self, target: &Target, test: Option<&Code>, span: Span, rest: &[Arc<Op>]) -> Result<(), Done> {
        self.registers.cells[target.cells.clone()].fill(target.min);
        loop {
            self.count_try(span)?;
            if test.is_none_or(|test| self.value(test, span).is_ok_and(|holds| holds != 0)) {
                self.all(rest);
            }
            let cells = &mut self.registers.cells[target.cells.clone()];
            let Some(at) = cells.iter().rposition(|&cell| cell < target.max) else { return Ok(()) };
            cells[at] += 1;
            cells[at + 1..].fill(target.min);
        }
    }

    /// Puts what some code has given into `target`.
    fn store(&mut self, target: &Target, value: i64, span: Span) -> Result<(), Done> {
        let (cells, fits) = (&mut self.registers.cells, |value: &i64| target.min <= *value && *value <= target.max);
        if target.is_array {
            cells.copy_within(value as usize..value as usize + target.cells.len(), target.cells.start);
            if cells[target.cells.clone()].iter().all(fits) {
                return Ok(());
            }
        } else {
            cells[target.cells.start] = value;
            if fits(&value) {
                return Ok(());
            }
        }
        let variable = &self.circuit.system[target.id];
        let fault = Fault::out_of_range(variable, &variable.ty.assemble(&cells[target.cells.clone()]));
        Err(self.fail(fault, span))
    }

    #[inline]
    fn value(&mut self, code: &Code, span: Span) -> Result<i64, Done> {
        let value = code(self.registers);
        if self.registers.fault.is_none() {
            return Ok(value);
        }
        let fault = self.registers.fault.take().expect("it was just there");
        Err(self.fail(fault, span))
    }

    fn count_try(&mut self, span: Span) -> Result<(), Done> {
        self.tries += 1;
        match self.tries.checked_sub(2 * MAX_CHOICES) {
            None => Ok(()),
            Some(0) => Err(self.fail(Fault::TooManyChoices, span)),
            Some(_) => Err(Done),
        }
    }

    #[cold]
    fn fail(&mut self, fault: Fault, span: Span) -> Done {
        self.give(Err(SitedFault { fault, span }));
        Done
    }

    fn give(&mut self, result: Result<(), SitedFault>) {
        self.results += 1;
        (self.outlet)(self.registers, result);
    }
}
