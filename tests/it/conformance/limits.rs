//! Whatever hides some runs gives `Incomplete` or an error, and never a mismatch or a short list of scenarios.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use spin_dsl::prelude::*;
use spin_dsl::{Error, Events, Reason};

use super::Event::*;
use super::room;

/// It counts for ever in silence, and may tell the count.
fn counter() -> (Model, Shared<u64>, Events<u64>) {
    #[proctype]
    fn count(n: Shared<u64>, events: Events<u64>) {
        loop {
            *n += 1;
            if choose!([false, true]) {
                events.emit(*n);
            }
        }
    }
    let mut model = Model::new();
    let (n, events) = (model.shared("n", 0), model.events("log"));
    model.spawn(count(n, events));
    (model, n, events)
}

#[test]
fn endless_hidden_steps_meet_a_limit() {
    let (model, _, events) = counter();
    for (checker, reason) in [
        (model.checker().max_states(500), Reason::StateLimit(500)),
        (model.checker().max_memory(1 << 20), Reason::MemoryLimit),
        (model.checker().interrupt_on(Arc::new(AtomicBool::new(true))), Reason::Interrupted),
    ] {
        let result = checker.clone().conformance(events, [0]);
        assert_eq!((result.verdict(), result.reason()), (Verdict::Incomplete, Some(&reason)));
        assert!(matches!(checker.try_scenarios(events), Err(Error::Incomplete(it)) if it == reason));
    }
}

#[test]
#[should_panic = "conformance is incomplete"]
fn an_incomplete_check_fails_the_test() {
    let (model, _, events) = counter();
    model.checker().max_states(10).conformance(events, [100]).assert_holds();
}

#[test]
fn a_bound_allows_a_match_and_scenarios_but_no_mismatch() {
    let (mut model, n, events) = counter();
    model.bound("small", move |s| s[n] <= 3);
    model.conformance(events, [1, 3]).assert_holds();
    assert_eq!(model.conformance(events, [1, 4]).reason(), Some(&Reason::Bound("small".to_owned())));
    let runs = model.scenarios(events);
    let pairs = std::collections::BTreeSet::from_iter(runs.iter().flat_map(|run| run.windows(2)));
    assert_eq!(Vec::from_iter(pairs), [[1, 2], [1, 3], [2, 3]]);
}

#[test]
fn the_orders_of_several_logs_count_as_states() {
    let (model, events) = room();
    let logs = [0, 1].map(|id| Vec::from_iter([Enter(id), Leave(id)].into_iter().cycle().take(201)));
    let result = model.checker().max_states(1_000).conformance_by_node(events, logs);
    assert_eq!(result.reason(), Some(&Reason::StateLimit(1_000)));
}

#[test]
fn a_step_that_fails_might_have_explained_the_log() {
    #[proctype]
    fn fragile(events: Events<u8>) {
        events.emit(0);
        let n = choose!([1, 2]);
        assert!(n == 1, "too large");
        events.emit(n);
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(fragile(events));
    model.conformance(events, [0, 1]).assert_holds();
    let result = model.conformance(events, [0, 2]);
    let reason = result.reason().unwrap().to_string();
    assert!(reason.contains("limits.rs") && reason.contains("too large"), "{reason}");
    assert!(matches!(model.checker().try_scenarios(events), Err(Error::Incomplete(_))));
}

#[test]
fn a_step_that_never_ends_gives_no_mismatch() {
    #[proctype]
    fn endless(is_silent: bool, events: Events<u8>) {
        atomic! {
            events.emit(0);
            loop {
                if !is_silent {
                    events.emit(1);
                }
            }
        }
    }
    for is_silent in [false, true] {
        let mut model = Model::new();
        let events = model.events("log");
        model.spawn(endless(is_silent, events));
        assert_eq!(model.conformance(events, [0]).reason(), Some(&Reason::StepTooLong));
    }
}

#[test]
fn an_event_that_depends_on_more_than_the_state_proves_nothing() {
    fn next() -> u8 {
        static CALLS: AtomicU8 = AtomicU8::new(0);
        CALLS.fetch_add(1, Relaxed)
    }
    #[proctype]
    fn fickle(events: Events<u8>) {
        events.emit(next());
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(fickle(events));
    let result = model.conformance(events, [0]);
    assert_eq!(result.verdict(), Verdict::Incomplete, "{result}");
}

#[test]
fn what_cannot_be_checked_is_refused_by_name() {
    let (mut model, events) = room();
    let refusal =
        |model: &Model, events| model.checker().try_conformance(events, [[Enter(0)]]).unwrap_err().to_string();
    assert!(refusal(&model, room().1).contains("belongs to another model"));

    let silent = model.events::<u8>("silent");
    assert!(model.checker().try_scenarios(silent).unwrap_err().to_string().contains("no run of the model emits"));

    model.assume("calm", module! { define ok = true; });
    assert!(refusal(&model, events).contains("the assumption `calm`"));
}
