//! The door's two rules about time. The checker proves this code, and the firmware runs it.

use spin_monitor::{Cycle, Observe, lasts, rose, within};

use crate::door::{AT_SPEED, CYCLE_MS, Door, LOCK_OUT_MS, Relays, SPIN_UP_MS, Sensors};

pub(crate) type DoorCycle = Cycle<Door, Sensors, Relays>;

/// A motor that is on is soon at speed, or off again.
pub(crate) fn never_stalls() -> impl Observe<DoorCycle> {
    within(SPIN_UP_MS / CYCLE_MS, |c: &DoorCycle| !is_off(c), |c: &DoorCycle| is_off(c) || c.input.speed >= AT_SPEED)
}

/// After an alarm the motor cools.
pub(crate) fn cools() -> impl Observe<DoorCycle> {
    lasts(LOCK_OUT_MS / CYCLE_MS, rose(|c: &DoorCycle| c.output.alarm), is_off)
}

fn is_off(c: &DoorCycle) -> bool {
    c.output.motor.is_none()
}
