//! `max_time`, `max_memory` and an interrupt end a check, whatever its steps do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{assert_peak_below, in_own_process};
use crate::support::model;

const BRIEF: Duration = Duration::from_millis(200);

fn hang() -> u8 {
    loop {
        std::thread::park();
    }
}

#[proctype]
fn allocate(used: Shared<u8>) {
    *used += 1;
    *used += if *used == 2 { hang() } else { 0 };
}

fn allocators() -> Model {
    model(|model| {
        let used = model.shared("used", 0);
        (0..2).for_each(|_| _ = model.spawn(allocate(used)));
    })
}

#[track_caller]
fn assert_hangs_in(report: &Report, code: &str) {
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert!(
        matches!(report.reason(), Some(Reason::NeverReturns { culprit, .. }) if culprit.contains(code)),
        "{report}"
    );
}

#[test]
fn a_step_that_never_returns_is_named() {
    assert_hangs_in(&allocators().checker().max_time(BRIEF).run(), "hang()");
    assert_hangs_in(&allocators().check(), "limits.rs:");
}

#[test]
fn so_is_a_closure_and_an_interrupt_ends_the_wait() {
    let (mut model, flag) = (promela! { active proctype p() { skip } }, Arc::new(AtomicBool::new(false)));
    let raised = flag.clone();
    model.invariant("stuck", move |_| {
        raised.store(true, Relaxed);
        hang() == 0
    });
    assert_hangs_in(&model.checker().interrupt_on(flag).run(), "the closure of a property");
}

#[proctype]
fn dawdle(n: Shared<u32>) {
    loop {
        *n += (std::thread::sleep(Duration::from_millis(900)), 1).1;
    }
}

#[test]
fn a_step_that_is_only_slow_is_not() {
    let model = model(|model| {
        let n = model.shared("n", 0);
        model.spawn(dawdle(n));
    });
    assert_eq!(model.checker().max_time(BRIEF).run().reason(), Some(&Reason::TimeLimit(BRIEF)));
}

/// Takes 400 MiB within a second or so, and keeps them.
fn hoard() -> u8 {
    let _pages = Vec::from_iter((0..400).map(|_| (std::thread::sleep(Duration::from_millis(2)), vec![1u8; 1 << 20])));
    hang()
}

#[proctype]
fn greedy() {
    hoard();
}

#[test]
fn a_step_that_allocates_without_end_meets_the_memory_limit() {
    in_own_process(|| {
        let report = model(|model| _ = model.spawn(greedy())).checker().max_memory(50 << 20).run();
        assert_eq!(report.reason(), Some(&Reason::MemoryLimit));
        assert_peak_below(300);
    });
}

/// Has 250^4 choices.
#[proctype]
fn wide(n: Shared<u8>) {
    *n = (choose!(0..250u32) + choose!(0..250u32) + choose!(0..250u32) + choose!(0..250u32)) as u8;
}

#[test]
fn a_step_with_billions_of_choices_meets_either_limit() {
    let model = model(|model| {
        let n = model.shared("n", 0);
        model.spawn(wide(n));
    });
    assert_eq!(model.checker().max_time(BRIEF).run().reason(), Some(&Reason::TimeLimit(BRIEF)));
    assert_eq!(model.checker().max_memory(8 << 20).run().reason(), Some(&Reason::MemoryLimit));
}

#[test]
fn long_steps_of_promela_meet_the_time_limit() {
    let model = promela! { int i, n; active [9] proctype p() { d_step { i = 0; do :: i < 40000000 -> i++ :: else -> break od; n++ } } };
    assert_eq!(model.checker().max_time(BRIEF).run().reason(), Some(&Reason::TimeLimit(BRIEF)));
}

#[proctype]
fn count(n: Shared<u32>, own: Shared<u32>) {
    loop {
        *own += 1;
        *n += u32::from(own.is_multiple_of(1000));
    }
}

#[test]
fn a_report_at_a_limit_keeps_what_was_found() {
    let mut model = Model::new();
    let n = model.shared("n", 0);
    for name in ["a", "b"] {
        let own = model.shared(name, 0);
        model.spawn(count(n, own));
    }
    model.invariant("early", move |s| s[n] == 0);
    let flag = Arc::new(AtomicBool::new(false));
    let raised = flag.clone();
    let checker = model.checker().keep_going(true).interrupt_on(flag).max_states(20_000_000);
    let report = checker.on_progress(move |now| raised.store(now.depth > 2_100 && now.transitions > 0, Relaxed)).run();
    assert_eq!(report.assert_violated("early").last()[n], 1);
    assert_eq!(report.reason(), Some(&Reason::Interrupted));
    assert!(report.states() > 2_000);
}

#[proctype]
fn append(log: Shared<BTreeMap<String, Vec<String>>>) {
    loop {
        log.entry(choose!(0..5u8).to_string()).or_default().push(choose!(0..2u8).to_string());
    }
}

/// `Hash` may leave out what it likes.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Page {
    version: u32,
    bytes: Vec<u8>,
}

impl std::hash::Hash for Page {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.version.hash(state);
    }
}

#[proctype]
fn edit(page: Shared<Page>) {
    loop {
        page.version += 1;
    }
}

#[test]
fn interned_values_are_measured() {
    in_own_process(|| {
        let strings = model(|model| {
            let log = model.shared("log", BTreeMap::new());
            model.spawn(append(log));
        });
        let pages = model(|model| {
            let page = model.shared("page", Page { version: 0, bytes: vec![1; 4096] });
            model.spawn(edit(page));
        });
        // Memory is read at intervals, so a busy machine overshoots. Unmeasured, these would take many times the limit.
        for (model, peak) in [(strings, 200), (pages, 320)] {
            assert_eq!(model.checker().max_memory(80 << 20).run().reason(), Some(&Reason::MemoryLimit));
            assert_peak_below(peak);
        }
    });
}
