//! Two rules for the hangar door, written once as observers: first model checked, and then run as monitors.
//!
//! - Stop stops the motor at once.
//! - After an error there is no restart for ten ticks.
//!
//! The first release breaks the one, and its hasty repair breaks the other.

mod controller;

use controller::{Controller, Event};
use spin_dsl::observer::implies;
use spin_dsl::prelude::*;
use spin_dsl::{Failure, Inputs};

const STOPS: &str = "stop stops the motor at once";
const RESTS: &str = "no restart for ten ticks";

type Firmware = fn(&mut Controller, Event);
type Signal = fn(&Controller) -> bool;

/// An observer of the production type itself.
fn stops_at_once() -> Observer<Controller> {
    implies(|it: &Controller| it.latest() == Some(Event::Stop), |it: &Controller| !it.motor_is_on())
}

/// An observer as a module. It counts for itself, and so does not trust the controller's timer.
fn rests_after_an_error() -> Module {
    module! {
        input tick: bool;
        input error: bool;
        input motor: bool;
        local rest: 0..=10 = 0;
        define ok = !(motor && rest > 0);
        transition {
            !error && next(error) => { next(rest) = 10 }
            (error || !next(error)) && next(tick) => { next(rest) = max(rest - 1, 0) }
        }
    }
}

/// What that module sees of the controller.
const SIGNALS: [(&str, Signal); 3] = [
    ("tick", |it| it.latest() == Some(Event::Tick)),
    ("error", Controller::shows_error),
    ("motor", Controller::motor_is_on),
];

#[proctype]
fn world(firmware: Firmware, controller: Shared<Controller>) {
    loop {
        firmware(&mut controller, choose!([Event::Start, Event::Stop, Event::AtSpeed, Event::Tick]));
    }
}

/// Holds `firmware` to the rules on every sequence of events.
fn check(firmware: Firmware) -> Report {
    let mut model = Model::new();
    let controller = model.shared("controller", Controller::new());
    model.spawn(world(firmware, controller));
    for (name, signal) in SIGNALS {
        model.expose(name, move |s| signal(&s[controller]));
    }
    model.observe(STOPS, stops_at_once().on(move |s| s[controller].clone()));
    model.observe(RESTS, rests_after_an_error());
    model.check()
}

/// Holds it to the same rules on one sequence, as the door itself could. No model is involved.
fn run(firmware: Firmware, events: impl IntoIterator<Item = Event>) -> Result<(), (&'static str, Failure)> {
    let (mut stops, mut rests) = (stops_at_once().monitor(), rests_after_an_error().monitor());
    let mut watch = |controller: &Controller| {
        let inputs = SIGNALS.iter().fold(Inputs::new(), |inputs, (name, signal)| inputs.with(name, signal(controller)));
        stops.step(controller).map_err(|failure| (STOPS, failure))?;
        rests.step(&inputs).map_err(|failure| (RESTS, failure))
    };
    let mut controller = Controller::new();
    watch(&controller)?;
    events.into_iter().try_for_each(|event| {
        firmware(&mut controller, event);
        watch(&controller)
    })
}

/// The motor fails to start. After so many `seconds` the operator presses Stop, and tries again.
fn failed_start(seconds: usize) -> Vec<Event> {
    [&[Event::Start][..], &vec![Event::Tick; 5 + seconds], &[Event::Stop, Event::Start]].concat()
}

fn main() {
    let releases: [Firmware; 3] = [Controller::on_unless_busy, Controller::on_with_reset, Controller::on];
    for (number, firmware) in (1..).zip(releases) {
        println!("Release {number}:\n{}", check(firmware));
        match run(firmware, failed_start(9).into_iter().chain([Event::Stop])) {
            Ok(()) => println!("An impatient operator sets off no monitor.\n"),
            Err((rule, failure)) => println!("An impatient operator sets off `{rule}`: {failure}.\n"),
        }
    }
}

#[test]
fn the_first_release_misses_a_stop_in_the_model_and_in_the_field() {
    assert_eq!(check(Controller::on_unless_busy).assert_violated(STOPS).len(), 2);
    let (rule, failure) = run(Controller::on_unless_busy, [Event::Start, Event::Stop]).unwrap_err();
    assert_eq!((rule, failure.step), (STOPS, 2));
}

#[test]
fn the_second_release_restarts_too_soon() {
    assert_eq!(check(Controller::on_with_reset).assert_violated(RESTS).len(), failed_start(0).len());
    let (rule, failure) = run(Controller::on_with_reset, failed_start(9)).unwrap_err();
    assert_eq!((rule, failure.step as usize), (RESTS, failed_start(9).len()));
    assert_eq!(run(Controller::on_with_reset, failed_start(10)), Ok(()));
}

#[test]
fn the_third_release_keeps_both_rules() {
    check(Controller::on).assert_holds();
    assert_eq!(run(Controller::on, failed_start(9)), Ok(()));
}
