//! Which of the steps that fail in a state count, when assumptions may rule some of them out.
//!
//! An assumption judges a step by the state that it leads to. A failed assertion is stepped over, so there is such a
//! state. A step of modules that faults leads to part of one. Any other run-time error leads nowhere, and always counts.

use spin_engine::system::Finding;
use spin_lang::module::Stage;

use crate::front::modules::Modules;
use crate::machine::Machine;
use crate::machine::fault::Fault;
use crate::machine::scheduler::Scheduler;
use crate::machine::scheduler::log::{Expansion, Log, Window};

/// A failure beside a longer step is not known to be ruled out, and so counts.
const MAX_LINES: usize = 100_000;

/// The failure that a trace ends in.
pub(crate) enum Culprit {
    /// The first failure that gives the finding.
    First,
    /// This fault, in this command unless it lies in state 0. Where several steps have it, the `index` in the log of
    /// the last state says which. That is only a hint, since symmetry may have searched the processes in another order.
    At { fault: Fault, command: Option<usize>, index: Option<usize> },
}

/// Whether the assumptions may be kept by the step to a state.
type Counts<'a> = dyn FnMut(&[u8]) -> bool + 'a;

impl Scheduler {
    /// A failure that `counts`, among those that give `finding` in a step from `source` or, with none, in state 0.
    #[cold]
    pub(crate) fn culprit(&self, source: Option<&[u8]>, finding: Finding, counts: &mut Counts<'_>) -> Option<Culprit> {
        match (finding, self.machine.modules(), source) {
            (Finding::Error, Some(modules), _) => module_fault(&self.machine, modules, source, counts),
            (Finding::Assertion, _, Some(source)) => self.assertion(source, counts),
            _ => Some(Culprit::First),
        }
    }

    fn assertion(&self, source: &[u8], counts: &mut Counts<'_>) -> Option<Culprit> {
        let mut expansion = Expansion::new(self);
        expansion.expand(self.trim(source), Window::head(MAX_LINES));
        let Log { moves, arrivals, failures, .. } = expansion.log();
        if arrivals.iter().chain(failures.iter().map(|(mark, _)| mark)).any(|mark| mark.lines() >= MAX_LINES) {
            return Some(Culprit::First);
        }
        let assertions = || (0..).zip(failures).filter(|(_, (_, fault))| fault.is_assertion());

        // A move is cut if all that comes of it is. One that is seen to lead nowhere may have met an error or a state
        // that the run had been in, so it is not known to be. A failed assertion is logged beside the move over it.
        let (mut is_cut, mut is_aside) = (vec![None; moves.len()], vec![false; moves.len()]);
        assertions().filter_map(|(_, (mark, _))| mark.last).for_each(|last| is_aside[last] = true);
        let join = |known: &mut Option<bool>, is_cut: bool| *known = Some(known.unwrap_or(true) && is_cut);
        for (index, last) in arrivals.iter().enumerate().filter_map(|(index, mark)| Some((index, mark.last?))) {
            join(&mut is_cut[last], !counts(expansion.batch.state(index)));
        }
        for index in (0..moves.len()).rev().filter(|&index| !is_aside[index]) {
            let own = is_cut[index] == Some(true);
            if let Some(before) = moves[index].before {
                join(&mut is_cut[before], own);
            }
        }

        let is_ruled_out = |failed: usize| {
            let location = |index: usize| (moves[index].before, moves[index].pid, moves[index].command);
            let mut over = (0..moves.len()).filter(|&it| !is_aside[it] && location(it) == location(failed)).peekable();
            over.peek().is_some() && over.all(|it| is_cut[it] == Some(true))
        };
        match assertions().find(|(_, (mark, _))| !mark.last.is_some_and(&is_ruled_out)) {
            Some((index, (mark, fault))) => {
                Some(Culprit::At { fault: fault.clone(), command: mark.command, index: Some(index) })
            }
            None if assertions().next().is_none() || expansion.batch.findings.contains(&Finding::Abandoned) => {
                Some(Culprit::First)
            }
            None => None,
        }
    }
}

fn module_fault(
    machine: &Machine,
    modules: &Modules,
    source: Option<&[u8]>,
    counts: &mut Counts<'_>,
) -> Option<Culprit> {
    let (circuit, mut registers) = (&modules.circuit, modules.circuit.registers());
    if let Some(source) = source {
        modules.unpack(source, registers.current());
    }
    let (mut culprit, mut has_failed) = (None, false);
    let is_complete = modules.salvage.run(circuit, source.is_none(), &mut registers, &mut |row, first, lost| {
        let Some(sited) = first.filter(|it| it.fault.limit().is_none()) else { return true };
        has_failed = true;
        if counts(&modules.partial_state(machine, row, |id| lost.contains(&Stage::Settle(id)))) {
            let command = source.map(|_| modules.sites[&sited.span].1);
            culprit = Some(Culprit::At { fault: sited.fault.clone(), command, index: None });
        }
        culprit.is_none()
    });
    culprit.or((!is_complete || !has_failed).then_some(Culprit::First))
}

impl Culprit {
    /// Its index among the failures of `log`, which has one that gives `finding`.
    pub(crate) fn find(&self, log: &Log, finding: Finding) -> Option<usize> {
        let first = || log.failures.iter().position(|(_, fault)| fault.finding() == finding);
        let Self::At { fault, command, index } = self else { return first() };
        let fits =
            |&index: &usize| log.failures.get(index).is_some_and(|(mark, it)| it == fault && mark.command == *command);
        index.iter().copied().chain(0..log.failures.len()).find(fits).or_else(first)
    }
}
