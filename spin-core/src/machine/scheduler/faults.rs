//! Notices a step that the faults of a channel decide, so that it can be refused.
//!
//! A step that needs a fault could hide a deadlock, since a fault never has to happen. A step that a fault blocks would
//! hide that fault, since a run that blocks leaves no successor.

use crate::machine::frame::choices::Choices;

pub(super) const FAULT_DECIDES: &str = "a fault of a channel decides whether this step can go ahead, or the order of a \
    hash table does: use that in one step, and test the result in the next";

/// Follows the runs of one edge, which walk its tree of choices depth-first.
#[derive(Default)]
pub(super) struct FaultAudit {
    /// The choices among faults on the way to the latest run.
    open: Vec<FaultChoice>,
    passes_without_fault: bool,
    passes_with_fault: bool,
    /// Whether some choice has a fault that blocks every run below it, beside an alternative that does not.
    hides_fault: bool,
}

#[derive(Default)]
struct FaultChoice {
    /// How many choices come before it.
    depth: usize,
    /// Whether the current alternative is a fault, as all but the first are, and whether a run below it has passed.
    is_fault: bool,
    has_passed: bool,
    /// The same of the earlier alternatives: whether one has passed, and whether a fault has not.
    some_passed: bool,
    some_fault_blocked: bool,
}

impl FaultAudit {
    /// Takes in the run that has just ended, and sets `choices` up for the next. Returns whether there is one.
    #[inline]
    pub(super) fn advance(&mut self, choices: &mut Choices, has_passed: bool) -> bool {
        *if choices.is_faulty() { &mut self.passes_with_fault } else { &mut self.passes_without_fault } |= has_passed;
        if choices.fault_choices().is_empty() {
            return choices.advance();
        }
        let opened = choices.fault_choices().iter().skip(self.open.len());
        self.open.extend(opened.map(|&depth| FaultChoice { depth, ..FaultChoice::default() }));
        self.open.iter_mut().for_each(|choice| choice.has_passed |= has_passed);

        let has_next = choices.advance();
        while let Some(mut choice) = self.open.pop_if(|choice| choice.depth >= choices.depth()) {
            choice.end_alternative();
            self.hides_fault |= choice.some_passed && choice.some_fault_blocked;
        }
        if let Some(choice) = self.open.last_mut().filter(|choice| choice.depth + 1 == choices.depth()) {
            choice.end_alternative();
        }
        has_next
    }

    pub(super) fn depends_on_fault(&self) -> bool {
        self.hides_fault || self.passes_with_fault && !self.passes_without_fault
    }
}

impl FaultChoice {
    fn end_alternative(&mut self) {
        self.some_passed |= self.has_passed;
        self.some_fault_blocked |= self.is_fault && !self.has_passed;
        (self.is_fault, self.has_passed) = (true, false);
    }
}
