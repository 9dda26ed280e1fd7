//! The hangar door's motor controller, with its timers. A tick is a second.
//!
//! - It is an error unless the motor is at speed within 5 s.
//! - After an error the motor must not start for 10 s.
//! - Stop acts at once, but does not cut that lock-out short.
//!
//! The `hangar_promela` example finds a controller that is deaf to Stop during the lock-out. The obvious repair, to let
//! Stop reset everything, breaks the second rule.

use spin_dsl::prelude::*;

const SPIN_UP: u32 = 5;
const LOCK_OUT: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Mode {
    Idle,
    Starting,
    Running,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Event {
    Start,
    Stop,
    AtSpeed,
}

/// The controller's own timers, and two that it never reads, by which the rules are judged.
#[derive(Clone, Copy)]
struct Timers {
    spin_up: Timer,
    lock_out: Timer,
    /// Runs out when a start has taken too long.
    overdue: Timer,
    /// Runs for as long as the motor must rest.
    cooling: Timer,
}

/// It reacts in no time, which is what `atomic!` says.
#[proctype]
async fn controller(events: Chan<Event>, mode: Shared<Mode>, timers: Timers, stop_resets_all: bool) {
    let mut locked_out = false;
    loop {
        atomic! {
            select! {
                event = events.recv() => match (event, *mode) {
                    (Event::Start, Mode::Idle) if !locked_out => {
                        *mode = Mode::Starting;
                        timers.spin_up.set(SPIN_UP);
                        timers.overdue.set(SPIN_UP + 1);
                    }
                    (Event::AtSpeed, Mode::Starting) => {
                        *mode = Mode::Running;
                        timers.spin_up.cancel();
                    }
                    (Event::Stop, _) => {
                        *mode = Mode::Idle;
                        timers.spin_up.cancel();
                        if stop_resets_all {
                            locked_out = false;
                            timers.lock_out.cancel();
                        }
                    }
                    _ => {}
                },
                () = timers.spin_up.expired() => {
                    *mode = Mode::Error;
                    locked_out = true;
                    timers.lock_out.set(LOCK_OUT);
                    timers.cooling.set(LOCK_OUT);
                }
                () = timers.lock_out.expired() => locked_out = false,
            }
        }
    }
}

#[proctype]
async fn operator(events: Chan<Event>, mode: Shared<Mode>) {
    loop {
        let button = choose!([Event::Start, Event::Stop]);
        events.send(button).await;
        assert!(button != Event::Stop || *mode == Mode::Idle, "Stop acts at once");
    }
}

/// It may report speed at any time, or never.
#[proctype]
async fn tachometer(events: Chan<Event>) {
    loop {
        events.send(Event::AtSpeed).await;
    }
}

fn hangar_door(stop_resets_all: bool) -> Model {
    let mut model = Model::new();
    let (events, mode) = (model.chan("events", 0), model.shared("mode", Mode::Idle));
    let timers = Timers {
        spin_up: model.timer("spin_up"),
        lock_out: model.timer("lock_out"),
        overdue: model.timer("overdue"),
        cooling: model.timer("cooling"),
    };
    model.spawn(controller(events, mode, timers, stop_resets_all));
    model.spawn(operator(events, mode));
    model.spawn(tachometer(events));

    let is_on = |mode| matches!(mode, Mode::Starting | Mode::Running);
    model.invariant("at speed in time", move |s| s[mode] != Mode::Starting || s[timers.overdue] > Some(0));
    model.invariant("rests after an error", move |s| !is_on(s[mode]) || s[timers.cooling] <= Some(0));
    model.reachable("runs after an error", move |s| s[mode] == Mode::Running && s[timers.cooling] == Some(0));
    model
}

fn main() {
    println!("If Stop resets everything:\n{}", hangar_door(true).check());
    println!("If Stop leaves the lock-out alone:\n{}", hangar_door(false).check());
}

#[test]
fn a_stop_that_resets_everything_cuts_the_lock_out_short() {
    let trace = format!("{:#}", hangar_door(true).check().assert_violated("rests after an error"));
    assert_eq!(trace.matches("(a tick passes)").count(), SPIN_UP as usize, "{trace}");
}

#[test]
fn a_stop_that_leaves_the_lock_out_alone_keeps_every_rule() {
    hangar_door(false).check().assert_holds();
}
