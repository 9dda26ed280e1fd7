//! The motor controller of a hangar door, driven through every way that one trip can go.
//!
//! `cargo run --example hangar_door` proves that the motor never starts against a closed limit switch, and finds a flaw
//! in the design: after a failed start, the controller is deaf to the Stop button.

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

fn main() {
    println!("{}", hangar_door().check());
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
