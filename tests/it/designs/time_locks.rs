//! Models in which time can never pass again, and their twins in which it can.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

#[proctype]
async fn poller(interval: Timer, period: u32, armed: Shared<bool>) {
    atomic! {
        *armed = true;
        interval.set(period);
    }
    loop {
        atomic! {
            interval.expired().await;
            interval.set(period);
        }
    }
}

#[proctype]
async fn watchdog(deadline: Timer, armed: Shared<bool>) {
    wait!(*armed);
    deadline.set(1);
    deadline.expired().await;
    panic!("the deadline has passed");
}

/// A model with the timer `timer`, and the processes that `build` adds.
fn timed(build: impl FnOnce(&mut Model, Timer)) -> Model {
    let mut model = Model::new();
    let timer = model.timer("timer");
    build(&mut model, timer);
    model
}

/// The number of steps to the time-lock of `model`, and what the trace says of it. The trace must replay.
fn time_lock(model: &Model) -> (usize, String) {
    let report = model.checker().audit().run();
    let trace = report.assert_violated("time-locks");
    assert_eq!(model.replay(&report.property("time-locks").trail().unwrap()).unwrap().summary(), trace.summary());
    (trace.len(), trace.summary())
}

#[test]
fn a_loop_on_a_timer_of_no_ticks_stops_the_clock() {
    let build = |period| {
        timed(|model, interval| {
            let (deadline, armed) = (model.timer("deadline"), model.shared("armed", false));
            model.spawn(poller(interval, period, armed));
            model.spawn(watchdog(deadline, armed));
        })
    };
    let (steps, summary) = time_lock(&build(0));
    assert_eq!(steps, 1);
    assert!(summary.contains("time can never pass again") && summary.ends_with("`timer`"), "{summary}");
    build(1).checker().audit().run().assert_violated("assertions");
}

#[test]
fn processes_can_stop_the_clock_between_them() {
    #[proctype]
    async fn player(own: Timer, other: Timer, delay: u32, serves: bool) {
        if serves {
            other.set(0);
        }
        loop {
            atomic! {
                own.expired().await;
                other.set(delay);
            }
        }
    }
    let build = |delay| {
        timed(|model, ping| {
            let pong = model.timer("pong");
            model.spawn(player(ping, pong, 0, true));
            model.spawn(player(pong, ping, delay, false));
        })
    };
    time_lock(&build(0));
    build(1).checker().audit().run().assert_holds();
}

#[test]
fn an_arm_that_always_outranks_a_due_timer_stops_the_clock() {
    #[proctype]
    async fn busy(timer: Timer, timer_first: bool) {
        timer.set(2);
        loop {
            select! {
                biased;
                () = timer.expired(), if timer_first => {}
                if true => {}
                () = timer.expired() => {}
            }
        }
    }
    // The timer is set, and two ticks pass in one leap.
    assert_eq!(time_lock(&timed(|model, timer| _ = model.spawn(busy(timer, false)))).0, 2);
    timed(|model, timer| _ = model.spawn(busy(timer, true))).checker().audit().run().assert_holds();
}

#[test]
fn an_atomic_block_that_never_ends_stops_the_clock() {
    #[proctype]
    async fn spin(timer: Timer, period: u32) {
        atomic! {
            loop {
                timer.set(period);
                timer.expired().await;
            }
        }
    }
    let (steps, summary) = time_lock(&timed(|model, timer| _ = model.spawn(spin(timer, 0))));
    assert_eq!(steps, 0);
    assert!(summary.contains("an `atomic` block can run for ever"), "{summary}");
    timed(|model, timer| _ = model.spawn(spin(timer, 1))).checker().audit().run().assert_holds();
}

/// Goes round in no time while `count`, which goes up by `stride`, is below `limit`.
#[proctype]
async fn retry(timer: Timer, count: Shared<u32>, stride: u32, limit: u32) {
    timer.set(0);
    loop {
        atomic! {
            timer.expired().await;
            *count += stride;
            if *count >= limit {
                break;
            }
            timer.set(0);
        }
    }
}

#[test]
fn any_number_of_steps_in_no_time_is_fine_if_time_can_pass_after_them() {
    let model = timed(|model, timer| {
        let count = model.shared("count", 0);
        model.spawn(retry(timer, count, 1, 5_000));
    });
    model.checker().audit().run().assert_holds();
}

#[test]
fn another_process_can_be_the_way_out() {
    #[proctype]
    async fn stop(timer: Timer, delay: u32, count: Shared<u32>) {
        timer.set(delay);
        timer.expired().await;
        *count = 1;
    }
    let build = |delay| {
        timed(|model, timer| {
            let (other, count) = (model.timer("other"), model.shared("count", 0));
            model.spawn(retry(timer, count, 0, 1));
            model.spawn(stop(other, delay, count));
        })
    };
    build(0).checker().audit().run().assert_holds();
    // It would wait for a tick that never comes.
    time_lock(&build(1));
}

#[test]
fn a_crash_is_no_way_out() {
    let model = timed(|model, timer| {
        let armed = model.shared("armed", false);
        model.spawn(poller(timer, 0, armed).crashes());
    });
    assert_eq!(time_lock(&model).0, 1);
}

#[test]
fn a_fault_is_no_way_out() {
    #[proctype]
    async fn echo(timer: Timer, wire: Chan<u8>) {
        timer.set(0);
        loop {
            atomic! {
                timer.expired().await;
                wire.try_send(1).unwrap();
                timer.set(if wire.try_recv().is_some() { 0 } else { 1 });
            }
        }
    }
    let model = timed(|model, timer| {
        let wire = model.faulty_chan("wire", 1, Faults::new().lose());
        model.spawn(echo(timer, wire));
    });
    assert_eq!(time_lock(&model).0, 1);
}

#[test]
fn a_bound_that_cuts_a_run_in_no_time_proves_nothing() {
    let model = timed(|model, timer| {
        let count = model.shared("count", 0);
        model.spawn(retry(timer, count, 1, u32::MAX));
        model.bound("few", move |s| s[count] < 3);
    });
    let report = model.checker().audit().only(["time-locks"]).run();
    assert_eq!((report.verdict(), report.reason()), (Verdict::Incomplete, Some(&Reason::TimeStandsStill)));
}

#[test]
fn only_a_model_with_a_timer_has_the_property() {
    #[proctype]
    fn nothing() {}
    let mut model = Model::new();
    model.spawn(nothing());
    let has_it = |model: &Model| model.checker().audit().run().properties().iter().any(|it| it.name() == "time-locks");
    assert!(!has_it(&model));
    model.timer("timer");
    assert!(has_it(&model));
}
