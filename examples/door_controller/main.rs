//! A hangar door, with its real controller in the model unchanged.
//!
//! The first release forgets that the door is closed once the motor starts. Press Up and then Stop before the door has
//! moved, and Down drives it into the floor: the switch never opened, so it will not close again. The fix believes only
//! the switch.

mod controller;

use controller::{Controller, Direction, Event};
use spin_dsl::prelude::*;

/// The door's height runs from 0 to this.
const TOP: u8 = 3;

const BUTTONS: [Event; 3] = [Event::Move(Direction::Up), Event::Move(Direction::Down), Event::Stop];

type Firmware = fn(&mut Controller, Event);

#[proctype]
fn operator(firmware: Firmware, controller: Shared<Controller>) {
    loop {
        firmware(&mut controller, choose!(BUTTONS));
    }
}

/// The switches interrupt the controller, so it hears of them within the step.
#[proctype]
fn door(firmware: Firmware, controller: Shared<Controller>, height: Shared<u8>) {
    loop {
        atomic! {
            wait!(controller.motor().is_some());
            let was_at = end_at(*height);
            *height = if controller.motor() == Some(Direction::Up) { *height + 1 } else { *height - 1 };
            match (was_at, end_at(*height)) {
                (_, Some(end)) => firmware(&mut controller, Event::Reached(end)),
                (Some(_), None) => firmware(&mut controller, Event::Left),
                (None, None) => {}
            }
        }
    }
}

fn end_at(height: u8) -> Option<Direction> {
    match height {
        0 => Some(Direction::Down),
        TOP => Some(Direction::Up),
        _ => None,
    }
}

fn hangar(firmware: Firmware) -> Model {
    let mut model = Model::new();
    let (controller, height) = (model.shared("controller", Controller::closed()), model.shared("height", 0));
    model.spawn(operator(firmware, controller));
    model.spawn(door(firmware, controller, height));

    let strains = move |s: &spin_dsl::State| s[controller].motor().is_some_and(|way| end_at(s[height]) == Some(way));
    model.invariant("the motor never strains against an end", move |s| !strains(s));
    model.reachable("the door opens", move |s| s[height] == TOP);
    model
}

fn main() {
    let first = hangar(Controller::on_optimistically);
    println!("The first release:\n{}\n", first.checker().only(["the motor never strains against an end"]).run());
    println!("The fix:\n{}", hangar(Controller::on).check());
}

#[test]
fn a_quick_stop_makes_the_first_release_forget_the_floor() {
    let property = "the motor never strains against an end";
    let report = hangar(Controller::on_optimistically).checker().only([property]).run();
    assert_eq!(report.assert_violated(property).len(), ["up", "stop", "down"].len());
}

#[test]
fn believing_only_the_switch_is_safe() {
    hangar(Controller::on).check().assert_holds();
}
