//! Go-back-N over links that lose frames. It needs more sequence numbers than its window has frames.

use spin_dsl::prelude::*;

macro_rules! go_back_n {
    ($numbers:literal) => {
        promela! {
            #define FRAMES 4
            #define WINDOW 2
            chan data = [2] of { byte, byte };
            chan acks = [2] of { byte };
            byte delivered;

            active proctype sender() {
                byte base, sent, ack;
                do
                :: sent < FRAMES && sent - base < WINDOW ->
                    if :: data!sent % $numbers, sent :: skip fi;
                    sent++
                :: acks?ack ->
                    ack = (ack + $numbers - base % $numbers) % $numbers;
                    if :: ack <= sent - base -> base = base + ack :: else fi
                :: timeout && base < sent -> sent = base
                :: base == FRAMES -> break
                od
            }

            active proctype receiver() {
                byte number, payload;
            end:
                do
                :: data?number, payload ->
                    if
                    :: number == delivered % $numbers -> assert(payload == delivered); delivered++
                    :: else
                    fi;
                    if :: acks!delivered % $numbers :: skip fi
                od
            }

            ltl completes { <> (delivered == FRAMES) }
        }
    };
}

#[test]
fn with_as_many_numbers_as_frames_an_old_frame_passes_for_a_new_one() {
    go_back_n!(2).checker().only(["assertions"]).run().assert_violated("assertions");
}

#[test]
fn one_more_number_repairs_it() {
    go_back_n!(3).checker().only(["assertions", "end-states"]).run().assert_holds();
}

#[test]
fn a_link_that_loses_everything_delivers_nothing() {
    go_back_n!(3).check().assert_violated("completes");
}
