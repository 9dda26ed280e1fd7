//! No limit reads as a proof.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{counters, plain};

/// Any two of so many numbers can be exchanged. No order of levels keeps their permutations small.
fn shuffle(numbers: usize) -> Model {
    let swaps = (1..numbers).map(|n| format!(":: d_step {{ t = a[0]; a[0] = a[{n}]; a[{n}] = t; t = 0 }}"));
    let (start, swaps) = (Vec::from_iter((0..numbers).map(|n| n.to_string())).join(", "), String::from_iter(swaps));
    Model::from_promela(&format!("byte t, a[{numbers}] = {{ {start} }}; active proctype p() {{ do {swaps} od }}"))
        .unwrap()
}

#[test]
fn states() {
    let report = plain(&shuffle(30)).max_states(10_000).run();
    assert_eq!(report.reason(), Some(&Reason::StateLimit(10_000)));
    assert!(report.states() > 10_000);
}

#[test]
fn depth() {
    let model = counters(20, "ltl low { [] n[7] + n[11] < 12 }");
    let within = |depth| plain(&model).only(["low"]).max_depth(depth).run();
    assert_eq!(within(11).reason(), Some(&Reason::DepthLimit(11)));
    assert_eq!(within(12).assert_violated("low").len(), 12);
    // Two counters are at most 18 steps from their start.
    plain(&counters(2, "")).max_depth(18).run().assert_holds();
    assert_eq!(plain(&counters(2, "")).max_depth(17).run().reason(), Some(&Reason::DepthLimit(17)));
}

#[test]
fn time() {
    let limit = Duration::from_millis(100);
    assert_eq!(plain(&shuffle(30)).max_time(limit).run().reason(), Some(&Reason::TimeLimit(limit)));
}

#[test]
fn memory() {
    let report = plain(&shuffle(30)).max_memory(2 << 20).run();
    assert_eq!(report.reason(), Some(&Reason::MemoryLimit), "{report}");
    assert!(report.statistics().memory <= 2 << 20);
}

#[test]
fn garbage_is_collected_to_stay_within_the_memory() {
    let model = shuffle(9);
    let free = plain(&model).run();
    // Half of a small limit is kept for the rest of the process.
    let tight = plain(&model).max_memory(free.statistics().memory).run();
    tight.assert_holds();
    assert_eq!([free.states(), tight.states()], [(1..=9).product::<usize>(); 2]);
    assert!(tight.statistics().nodes < free.statistics().nodes, "{tight}\n{free}");
}

#[test]
fn an_interrupt_after_news_of_progress() {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = flag.clone();
    let interrupt = move |statistics: &spin_dsl::Statistics| _ = raised.fetch_or(statistics.states > 0, Relaxed);
    let report = plain(&shuffle(30)).interrupt_on(flag).on_progress(interrupt).run();
    assert_eq!((report.reason(), report.engine()), (Some(&Reason::Interrupted), Engine::Diagram));
}
