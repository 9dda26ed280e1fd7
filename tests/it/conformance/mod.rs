//! Logs that are held against a model, and scenarios that come from it.

mod designs;
mod json_lines;
mod limits;
mod random;
mod steps;

use std::collections::HashSet;

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;
use spin_dsl::{Effect, Events, Trace, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
enum Event {
    Enter(u8),
    Leave(u8),
}
use Event::*;

#[proctype]
async fn visitor(id: u8, room: Mutex<()>, events: Events<Event>) {
    loop {
        let _inside = room.lock().await;
        events.emit(Enter(id));
        events.emit(Leave(id));
    }
}

fn room() -> (Model, Events<Event>) {
    let mut model = Model::new();
    let (room, events) = (model.mutex("room", ()), model.events("door"));
    model.spawn(visitor(0, room, events));
    model.spawn(visitor(1, room, events));
    (model, events)
}

#[test]
fn a_log_is_held_against_the_model() {
    let (model, events) = room();
    model.conformance(events, [Enter(0), Leave(0), Enter(1)]).assert_holds();
    let refused = model.conformance(events, [Enter(0), Leave(0), Enter(1), Enter(0)]);
    let mismatch = refused.assert_mismatch();
    assert_eq!((mismatch.index(), mismatch.allowed()), (3, &[Leave(1)][..]));
}

#[test]
fn scenarios_cover_every_pair_of_events_that_can_follow_each_other() {
    let (model, events) = room();
    let scenarios = model.scenarios(events);
    let pairs: HashSet<_> = scenarios.iter().flat_map(|run| run.windows(2)).collect();
    assert_eq!(pairs.len(), 6);
    for run in scenarios.iter() {
        model.conformance(events, run.iter().copied()).assert_holds();
    }
}

/// What a trace says that its run emits.
fn emitted(trace: &Trace) -> Vec<String> {
    let effects = trace.steps().iter().flat_map(|step| &step.lines).flat_map(|line| &line.effects);
    effects.filter_map(|it| if let Effect::Emitted { event, .. } = it { Some(event.clone()) } else { None }).collect()
}

/// The events that can follow `prefix`, in order. `never` is one that cannot.
#[track_caller]
fn allowed_after<E: Value + Ord>(model: &Model, events: Events<E>, prefix: &[E], never: E) -> Vec<E> {
    let result = model.conformance(events, prefix.iter().cloned().chain([never]));
    assert_eq!(result.assert_mismatch().index(), prefix.len(), "{result}");
    let mut allowed = result.assert_mismatch().allowed().to_vec();
    allowed.sort();
    allowed
}

#[test]
fn a_mismatch_reads_as_the_index_the_alternatives_and_a_run() {
    let (model, events) = room();
    let result = model.conformance(events, [Enter(0), Leave(0), Enter(1), Enter(0), Leave(0)]);
    assert_eq!(emitted(result.assert_mismatch().trace()), ["Enter(0)", "Leave(0)", "Enter(1)"]);
    let text = result.to_string();
    for part in ["at index 3 of the log, `Enter(0)`", "allows `Leave(1)` there", "emits Enter(1) to door"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
#[should_panic = "no run of the model emits the event at index 0"]
fn a_mismatch_fails_the_test() {
    let (model, events) = room();
    model.conformance(events, [Leave(0)]).assert_holds();
}

#[test]
#[should_panic = "the log is empty"]
fn an_empty_log_proves_nothing() {
    let (model, events) = room();
    model.conformance(events, []).assert_holds();
}

fn visits(count: usize) -> impl Iterator<Item = Event> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| random.u8(..2)).flat_map(|id| [Enter(id), Leave(id)])
}

#[test]
fn a_million_events_are_followed() {
    let (model, events) = room();
    model.conformance(events, visits(500_000)).assert_holds();
}

#[test]
fn a_late_mismatch_has_the_whole_run_up_to_it() {
    let (model, events) = room();
    let result = model.conformance(events, visits(1_000).chain([Enter(1), Leave(0)]));
    let mismatch = result.assert_mismatch();
    assert_eq!((mismatch.index(), mismatch.allowed()), (2_001, &[Leave(1)][..]));
    let matched = visits(1_000).chain([Enter(1)]).map(|event| format!("{event:?}"));
    assert_eq!(emitted(mismatch.trace()), Vec::from_iter(matched));
    assert!(result.to_string().lines().count() < 250);
}

#[test]
fn the_logs_of_nodes_may_interleave_in_any_way_that_the_model_has() {
    let (model, events) = room();
    let of = |id, count| Vec::from_iter([Enter(id), Leave(id)].into_iter().cycle().take(count));
    model.conformance_by_node(events, [of(0, 20_001), of(1, 5_000), vec![]]).assert_holds();

    // Both logs end in the room, so whichever enters last finds it taken.
    let result = model.conformance_by_node(events, [of(0, 41), of(1, 61)]);
    let mismatch = result.assert_mismatch();
    assert_eq!(mismatch.index(), 101);
    let waiter = u8::from(mismatch.positions() == [41, 60]);
    assert_eq!((mismatch.refused(), mismatch.allowed()), (&[Enter(waiter)][..], &[Leave(1 - waiter)][..]));
    assert!(result.to_string().contains("no order of the logs matches beyond 101 events"), "{result}");
}

#[test]
fn one_scenario_is_enough_where_every_state_can_come_again() {
    let (model, events) = room();
    assert_eq!(model.scenarios(events).len(), 1);
}
