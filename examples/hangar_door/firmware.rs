//! The door and its monitor as firmware, with no `std` and no allocator. `.ci/firmware` builds it.

#![no_std]

#[expect(dead_code, reason = "only the drivers of a board would make `Sensors`")]
mod door;
mod rules;

use door::{Door, Relays, Sensors};
use spin_monitor::{Cycle, Monitor, and};

/// Runs the door until it breaks a rule, and then cuts the motor. `sense` waits for the next cycle.
fn control(sense: fn() -> Sensors, drive: fn(Relays)) {
    let (mut door, mut monitor) = (Door::default(), Monitor::new(and(rules::never_stalls(), rules::cools())));
    loop {
        let cycle = Cycle::run(&mut door, sense(), Door::step);
        if monitor.step(&cycle).is_err() {
            return drive(Relays { motor: None, alarm: true });
        }
        drive(cycle.output);
    }
}

/// Where a board's start-up code would jump.
#[used]
static ENTRY: fn(fn() -> Sensors, fn(Relays)) = control;

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
