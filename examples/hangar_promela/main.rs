//! The motor controller of a hangar door in Promela, driven through every way that one trip can go.
//!
//! `cargo run --example hangar_promela` proves that the motor never starts against a closed limit switch, and finds a
//! flaw in the design: after a failed start, the controller is deaf to the Stop button. It then tries two temporal
//! properties that fail, one for that flaw and one for a flaw of its own, and the repair of each.

use spin_dsl::prelude::*;

/// The controller, and in `init` the world around it. The world waits for `timeout`, so it acts only once the
/// controller has settled.
fn hangar_door() -> Model {
    promela! {
        mtype = { Idle, Starting, Running, Failed, Holding };
        mtype = { Raise, Lower, Stop };
        mtype = { HitTop, HitBottom, AtSpeed, TooSlow, LockoutOver };

        chan panel = [0] of { mtype };
        chan sensor = [0] of { mtype };

        mtype mode = Idle;
        bool at_top, at_bottom;
        bool stop_pressed;
        byte holds; // How often Holding has been entered.

        active proctype controller() {
            do
            :: mode == Idle ->
               end_idle:
               if
               :: panel?Raise ->
                  !at_top;
                  mode = Starting
               :: panel?Lower ->
                  !at_bottom;
                  mode = Starting
               fi
            :: mode == Starting ->
               assert(!at_top && !at_bottom);
               if
               :: panel?Stop -> mode = Idle
               :: sensor?HitTop -> mode = Holding
               :: sensor?HitBottom -> mode = Holding
               :: sensor?AtSpeed -> mode = Running
               :: sensor?TooSlow -> mode = Failed
               fi
            :: mode == Running ->
               if
               :: panel?Stop -> mode = Idle
               :: sensor?HitTop -> mode = Holding
               :: sensor?HitBottom -> mode = Holding
               fi
            :: mode == Failed -> // Deaf to the panel until the lockout is over.
               sensor?LockoutOver;
               mode = Holding
            :: mode == Holding ->
               holds++;
               panel?Stop;
               mode = Idle
            od
        }

        inline press_stop() {
            timeout;
            stop_pressed = true;
            panel!Stop
        }

        inline reach_limit() {
            if
            :: rising -> at_top = true; sensor!HitTop
            :: !rising -> at_bottom = true; sensor!HitBottom
            fi
        }

        init {
            bool rising;
            if
            :: panel!Raise -> rising = true
            :: panel!Lower
            fi;
            timeout;
            if
            :: skip
            :: reach_limit()
            :: sensor!AtSpeed ->
               timeout;
               if
               :: skip
               :: reach_limit()
               fi
            :: sensor!TooSlow ->
               if
               :: skip // Stop comes during the lockout and is never taken.
               :: sensor!LockoutOver
               fi
            fi;
            press_stop()
        }
    }
}

/// The door, with what its designer hoped of it.
fn with_requirements() -> Model {
    let mut door = hangar_door();

    // This is the flaw again: the run ends in Failed with Stop on offer. The repair admits as much.
    door.ltl("stop leads to idle", ltl!([] (stop_pressed -> <> (mode == Idle))));
    door.ltl("stop leads to idle unless failed", ltl!([] (stop_pressed && mode != Failed -> <> (mode == Idle))));

    // Here the formula is at fault. `at_top` stays true once the door has held and gone back to Idle, and asks for
    // another hold. The repair speaks of a fact that lasts as long.
    door.ltl("top leads to hold", ltl!([] (at_top -> <> (mode == Holding))));
    door.ltl("top leads to a counted hold", ltl!([] (at_top -> <> (holds > 0))));

    // The repair still needs its `<>`, since the switch closes before the controller hears of it.
    door.ltl("top implies a counted hold", ltl!([] (at_top -> holds > 0)));
    door
}

fn main() {
    println!("{}", with_requirements().check());
}

#[test]
fn the_motor_never_starts_against_a_limit_switch() {
    hangar_door().checker().only(["assertions"]).run().assert_holds();
}

#[test]
fn stop_is_ignored_after_a_failed_start() {
    let report = hangar_door().check();
    let stuck = report.assert_violated("end-states");
    assert_eq!(stuck.last().int("stop_pressed"), 1);
    assert!(stuck.to_string().contains("mode = Failed"));
}

#[test]
fn spin_counts_the_same_states() {
    assert_eq!(hangar_door().checker().reduce(false).keep_going(true).run().states(), 122);
}

#[test]
fn stop_leads_to_idle_except_in_failed() {
    let report = with_requirements().check();
    let stuck = report.assert_violated("stop leads to idle");
    assert_eq!(stuck.cycle_start(), Some(stuck.len()));
    assert!(format!("{:?}", stuck.last()).contains("mode = Failed"));
    assert_eq!(report.property("stop leads to idle unless failed").verdict(), Verdict::Holds);
}

#[test]
fn the_top_switch_outlasts_the_hold_that_it_causes() {
    let report = with_requirements().check();
    let trip = report.assert_violated("top leads to hold");
    assert_eq!(trip.cycle_start(), Some(trip.len()));
    assert_eq!((trip.last().int("at_top"), trip.last().int("holds")), (1, 1));
    assert!(format!("{:?}", trip.last()).contains("mode = Idle"));
    assert_eq!(report.property("top leads to a counted hold").verdict(), Verdict::Holds);
    report.assert_violated("top implies a counted hold");
}
