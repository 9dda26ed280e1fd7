//! Ticks, crashes, tasks and the faults of channels are hidden steps like any other.

use spin_dsl::Events;
use spin_dsl::prelude::*;

use super::{allowed_after, emitted};

#[test]
fn timers_decide_the_order_of_events() {
    #[proctype]
    async fn race(timers: [Timer; 2], ticks: [u32; 2], events: Events<u8>) {
        atomic! { timers[0].set(ticks[0]); timers[1].set(ticks[1]); }
        select! {
            _ = timers[0].expired() => events.emit(0),
            _ = timers[1].expired() => events.emit(1),
        }
    }
    for (ticks, winners) in [([3, 5], &[0][..]), ([5, 3], &[1]), ([4, 4], &[0, 1])] {
        let mut model = Model::new();
        let (timers, events) = ([model.timer("a"), model.timer("b")], model.events("log"));
        model.spawn(race(timers, ticks, events));
        assert_eq!(allowed_after(&model, events, &[], 9), winners);
        let result = model.conformance(events, [winners[0], 9]);
        assert_eq!(emitted(result.assert_mismatch().trace()), [winners[0].to_string()]);
    }
}

#[test]
fn time_leaps_only_as_far_as_every_timer_allows() {
    #[proctype]
    async fn beat(event: u8, timer: Timer, period: u32, events: Events<u8>) {
        timer.set(period);
        loop {
            atomic! { timer.expired().await; timer.set(period); events.emit(event); }
        }
    }
    #[proctype]
    async fn late(timer: Timer, ticks: u32, events: Events<u8>) {
        atomic! { events.emit(1); timer.set(ticks); }
        atomic! { timer.expired().await; events.emit(2); }
    }
    let beats_within = |ticks| {
        let mut model = Model::new();
        let (a, b, events) = (model.timer("a"), model.timer("b"), model.events("log"));
        model.spawn(beat(0, a, 200_000, events));
        model.spawn(late(b, ticks, events));
        let log = |beats| [vec![0, 1], vec![0; beats], vec![2]].concat();
        [0, 1, 2, 3].map(|beats| model.checker().max_states(5_000).conformance(events, log(beats)).verdict())
    };
    use Verdict::{Holds, Violated};
    // A window of one and a half periods has one beat in it, or two.
    assert_eq!(beats_within(300_000), [Violated, Holds, Holds, Violated]);
    assert_eq!(beats_within(100_000), [Holds, Holds, Violated, Violated]);
}

#[test]
fn a_finer_timer_that_is_set_later_shortens_the_leaps_before_it() {
    #[proctype]
    async fn alarm(timer: Timer, events: Events<&'static str>) {
        atomic! { timer.set(40); events.emit("armed"); }
        atomic! { timer.expired().await; events.emit("alarm"); }
    }
    #[proctype]
    async fn work(timer: Timer, events: Events<&'static str>) {
        events.emit("ready");
        atomic! { timer.set(10); events.emit("start"); }
        atomic! { timer.expired().await; timer.set(20); events.emit("half"); }
        atomic! { timer.expired().await; events.emit("done"); }
    }
    let mut model = Model::new();
    let (a, b, events) = (model.timer("a"), model.timer("b"), model.events("log"));
    model.spawn(alarm(a, events));
    model.spawn(work(b, events));
    // The work must start 10 to 30 ticks after the alarm is armed, where a leap of 40 never stops.
    model.conformance(events, ["armed", "ready", "start", "half", "alarm", "done"]).assert_holds();
}

#[test]
fn a_log_may_start_over_as_often_as_the_process_may_restart() {
    #[proctype]
    fn boot(events: Events<u8>) {
        events.emit(1);
        events.emit(2);
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(boot(events).restarts(2));
    model.conformance(events, [1, 1, 1, 2]).assert_holds();
    assert_eq!(allowed_after(&model, events, &[1, 1], 9), [1, 2]);
    assert_eq!(allowed_after(&model, events, &[1, 1, 1], 1), [2]);
    let text = model.conformance(events, [1, 1, 1, 1]).to_string();
    assert_eq!(text.matches("(crashes)").count(), 2, "{text}");
}

#[test]
fn a_channel_explains_only_the_faults_that_it_has() {
    #[proctype]
    async fn send(wire: Chan<u8>) {
        for message in 1..=3 {
            wire.send(message).await;
        }
    }
    #[proctype]
    async fn receive(wire: Chan<u8>, events: Events<u8>) {
        loop {
            events.emit(wire.recv().await);
        }
    }
    let logs: [&[u8]; 5] = [&[1, 2, 3], &[1, 3], &[3], &[1, 1, 2], &[2, 1, 3]];
    for (faults, expected) in [
        (Faults::new().lose(), [true, true, true, false, false]),
        (Faults::new().lose().budget(1), [true, true, false, false, false]),
        (Faults::new().duplicate(), [true, false, false, true, false]),
        (Faults::new().reorder(), [true, true, true, false, true]),
    ] {
        let mut model = Model::new();
        let (wire, events) = (model.faulty_chan("wire", 3, faults), model.events("log"));
        model.spawn(send(wire));
        model.spawn(receive(wire, events));
        let verdicts = logs.map(|log| model.conformance(events, log.to_vec()).verdict());
        assert_eq!(verdicts, expected.map(|it| if it { Verdict::Holds } else { Verdict::Violated }), "{faults:?}");
    }
}

#[test]
fn tasks_and_the_arms_of_a_join_emit_in_any_order() {
    async fn say(event: u8, events: Events<u8>) {
        events.emit(event);
    }
    #[proctype]
    async fn parent(events: Events<u8>) {
        let child = spawn!(async move { events.emit(1) });
        join!(say(2, events), say(3, events));
        child.await.unwrap();
        events.emit(4);
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(parent(events));
    model.conformance(events, [2, 1, 3, 4]).assert_holds();
    assert_eq!(allowed_after(&model, events, &[2, 3], 4), [1]);
    assert_eq!(allowed_after(&model, events, &[1, 2, 3], 2), [4]);
}

#[test]
fn an_infinite_model_is_explored_only_along_the_log() {
    #[proctype]
    fn count(events: Events<u64>) {
        let mut n = 0;
        loop {
            n += choose!([1, 2]);
            events.emit(n);
        }
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(count(events));
    let log = Vec::from_iter((1..3_000).filter(|n| n % 3 != 0));
    let result = model.conformance(events, log.clone());
    result.assert_holds();
    assert!(result.states() < 10 * log.len(), "{result}");
    assert_eq!(allowed_after(&model, events, &log, 3_002), [3_000, 3_001]);
}

#[test]
fn a_hidden_choice_stays_open_until_the_log_settles_it() {
    #[proctype]
    fn keep_secret(events: Events<u8>) {
        let secret = choose!([1, 2]);
        loop {
            events.emit(choose!([0, secret]));
        }
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(keep_secret(events));
    let mut log = vec![0; 300];
    assert_eq!(allowed_after(&model, events, &log, 3), [0, 1, 2]);
    log.extend([2, 0]);
    assert_eq!(allowed_after(&model, events, &log, 1), [0, 2]);
}
