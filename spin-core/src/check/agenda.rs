//! The order in which the searches of one check run, so that none waits for ever behind another.
//!
//! One search at a time runs to its end. Each time that it has grown eightfold, every search after it has a *turn*: it
//! starts afresh, with an allowance of states, and its result is kept if that was enough. Turns go by counts and not by
//! the clock, so a report is the same on every run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use spin_engine::search::{GRACE, Limits};

use super::Violations;
use crate::machine::Machine;
use crate::report::{Reason, Report, Verdict};

/// A search, which may be run more than once.
pub(super) type Search<'a> = Box<dyn Fn(&Limits<'_>) -> Report + Sync + 'a>;

/// The size of the running search at the first turn, and its growth between two.
const FIRST_TURN: usize = 4_000;
const GROWTH: usize = 8;

/// A turn gets as many states as the running search has. Past this many it gets a fraction, since it may be in vain.
const GENEROUS: usize = 100_000;
const FRACTION: usize = 16;

struct Agenda<'a> {
    searches: &'a [Search<'a>],
    machine: &'a Machine,
    limits: &'a Limits<'a>,
    found: &'a Violations,
    /// What each search has found so far, and whether that is its last word.
    reports: Mutex<Vec<(Report, bool)>>,
    next_turn: AtomicUsize,
    /// The size at which the running search gives up, because some property is violated.
    deadline: AtomicUsize,
}

/// The report of each of `searches`.
pub(super) fn run(searches: &[Search<'_>], machine: &Machine, limits: &Limits<'_>, found: &Violations) -> Vec<Report> {
    let reports = Mutex::new(vec![Default::default(); searches.len()]);
    let agenda =
        Agenda { searches, machine, limits, found, reports, next_turn: FIRST_TURN.into(), deadline: usize::MAX.into() };
    for (index, search) in searches.iter().enumerate().filter(|&(index, _)| agenda.is_open(index)) {
        let report = search(&limits.giving_way(&|states| agenda.gives_way(index, states)));
        agenda.record(index, report, 0);
        if agenda.deadline.load(Relaxed) < usize::MAX {
            agenda.deadline.store(GRACE, Relaxed);
        }
    }
    agenda.reports.into_inner().expect(NO_PANIC).into_iter().map(|(report, _)| report).collect()
}

const NO_PANIC: &str = "no thread panics with the reports";

impl Agenda<'_> {
    fn is_open(&self, index: usize) -> bool {
        !self.reports.lock().expect(NO_PANIC)[index].1
    }

    /// Gives the others their turns if those are due, and tells whether the search `running` should stop.
    fn gives_way(&self, running: usize, states: usize) -> bool {
        // In a swarm several threads ask, and one of them takes the turns.
        let due = self.next_turn.load(Relaxed);
        if states >= due && self.next_turn.compare_exchange(due, usize::MAX, Relaxed, Relaxed).is_ok() {
            let mut limits = self.limits.with_allowance(Some(states.min(GENEROUS + states / FRACTION)));
            limits.beside = states;
            for index in (running + 1..self.searches.len()).filter(|&index| self.is_open(index)) {
                self.record(index, self.machine.beside_search(|| self.searches[index](&limits)), states);
            }
            let later = std::iter::successors(Some(due), |turn| turn.checked_mul(GROWTH)).find(|&turn| turn > states);
            self.next_turn.store(later.unwrap_or(usize::MAX), Relaxed);
        }
        states > self.deadline.load(Relaxed)
    }

    /// Takes in a `report` that was made when the running search had so many `states`.
    fn record(&self, index: usize, report: Report, states: usize) {
        if report.verdict() == Verdict::Violated {
            let violations = report.properties.iter().filter(|property| property.verdict == Verdict::Violated);
            self.found.lock().expect(NO_PANIC).extend(violations.cloned());
            if !self.limits.settings.keep_going {
                self.deadline.fetch_min(states + GRACE, Relaxed);
            }
        }
        // A turn has only the memory that the running search leaves.
        let is_final = !report.remarks.gave_way && report.reason() != Some(&Reason::MemoryLimit);
        let slot = &mut self.reports.lock().expect(NO_PANIC)[index];
        *slot = (report.or_earlier(std::mem::take(&mut slot.0)), is_final);
    }
}
