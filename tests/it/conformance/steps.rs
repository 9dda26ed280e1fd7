//! Each `emit` counts once, wherever it stands in a step, and only if the step is taken.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;
use spin_dsl::{Definition, Events, Process, Termination};

use super::{allowed_after, emitted};

fn alone<D: Definition<Output: Termination>>(process: impl Fn(Events<u8>) -> Process<D>) -> (Model, Events<u8>) {
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(process(events));
    (model, events)
}

#[proctype]
fn say(event: u8, events: Events<u8>) {
    events.emit(event);
}

#[test]
fn nothing_comes_between_the_events_of_an_atomic_block() {
    #[proctype]
    fn burst(events: Events<u8>) {
        atomic! { events.emit(1); events.emit(2); events.emit(3); }
    }
    let (mut model, events) = alone(burst);
    model.spawn(say(0, events));
    assert_eq!(allowed_after(&model, events, &[], 9), [0, 1]);
    assert_eq!(allowed_after(&model, events, &[1, 2], 0), [3]);
    assert_eq!(allowed_after(&model, events, &[1, 2, 3], 9), [0]);
    model.conformance(events, [0, 1]).assert_holds();
    let mut scenarios = model.scenarios(events);
    scenarios.sort();
    assert_eq!(scenarios, [[0, 1, 2, 3], [1, 2, 3, 0]]);
}

#[test]
fn ways_through_an_atomic_block_that_differ_only_in_their_events_are_all_kept() {
    #[proctype]
    fn bits(events: Events<u8>) {
        atomic! {
            for _ in 0..3 {
                let bit = choose!([0, 1]);
                events.emit(bit);
            }
        }
    }
    let (model, events) = alone(bits);
    for number in 0..8 {
        model.conformance(events, [number & 1, number >> 1 & 1, number >> 2]).assert_holds();
    }
    assert_eq!(allowed_after(&model, events, &[1, 0, 1], 0), [0; 0]);
}

#[test]
fn a_plain_function_that_is_run_again_at_each_step_emits_each_event_once() {
    fn count(events: Events<u8>) {
        (1..=4).for_each(|event| events.emit(event));
    }
    #[proctype]
    fn call(events: Events<u8>) {
        count(events);
    }
    let (mut model, events) = alone(call);
    model.spawn(say(0, events));
    assert_eq!(allowed_after(&model, events, &[1, 2], 2), [0, 3]);
    assert_eq!(allowed_after(&model, events, &[1, 2, 0, 3, 4], 4), [0; 0]);
    let result = model.conformance(events, [1, 0, 2, 3, 1]);
    assert_eq!(emitted(result.assert_mismatch().trace()), ["1", "0", "2", "3"]);
}

#[test]
fn a_drop_emits_when_it_happens() {
    struct Farewell(Events<u8>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.emit(3);
        }
    }
    async fn visit(lock: Mutex<u8>, events: Events<u8>) {
        let _farewell = Farewell(events);
        events.emit(1);
        let mut guard = lock.lock().await;
        *guard += 2;
        events.emit(*guard);
    }
    #[proctype]
    async fn call(lock: Mutex<u8>, events: Events<u8>) {
        visit(lock, events).await;
    }
    let mut model = Model::new();
    let (lock, events) = (model.mutex("lock", 0), model.events("log"));
    model.spawn(call(lock, events));
    assert_eq!(model.scenarios(events), [[1, 2, 3]]);
}

#[test]
fn a_send_that_nobody_takes_emits_nothing_after_it() {
    #[proctype]
    async fn offer(wire: Chan<u8>, events: Events<u8>) {
        atomic! { wire.send(2).await; events.emit(1); }
    }
    #[proctype]
    async fn take(wire: Chan<u8>, events: Events<u8>) {
        events.emit(0);
        let message = wire.recv().await;
        events.emit(message);
    }
    let mut model = Model::new();
    let (wire, events) = (model.chan("wire", 0), model.events("log"));
    model.spawn(offer(wire, events));
    model.spawn(take(wire, events));
    assert_eq!(allowed_after(&model, events, &[], 1), [0]);
    assert_eq!(allowed_after(&model, events, &[0], 0), [1, 2]);
}

#[test]
fn the_events_of_another_stream_are_hidden() {
    let (mut model, events) = alone(|events| say(1, events));
    let other = model.events("other");
    model.spawn(say(2, other));
    assert_eq!((model.scenarios(events), model.scenarios(other)), (vec![vec![1]], vec![vec![2]]));
}

#[proctype]
fn increment(n: Shared<u8>, events: Events<u8>) {
    let seen = *n;
    events.emit(seen);
    *n = seen + 1;
}

#[test]
fn a_check_shows_events_in_its_trace_whatever_it_reduces() {
    let mut model = Model::new();
    let (n, events) = (model.shared("n", 0), model.events("log"));
    model.spawn_symmetric(2, increment(n, events));
    model.at_end("both count", move |s| s[n] == 2);
    for reduce in [false, true] {
        let report = model.checker().audit().reduce(reduce).run();
        assert_eq!(emitted(report.assert_violated("both count")), ["0", "0"]);
        let trail = report.property("both count").trail().unwrap();
        assert_eq!(emitted(&model.replay(&trail).unwrap()), ["0", "0"]);
    }
    assert_eq!(allowed_after(&model, events, &[0], 2), [0, 1]);
}

#[test]
fn an_event_is_no_part_of_the_state_of_a_check() {
    #[proctype]
    fn chatter(events: Events<u8>) {
        loop {
            events.emit(choose!(0..100));
        }
    }
    let report = alone(chatter).0.checker().audit().reduce(false).run();
    report.assert_holds();
    assert_eq!(report.states(), 1);
}
