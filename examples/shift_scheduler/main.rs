//! A gearbox's shift scheduler, and tests that are generated from its model to drive the real one.
//!
//! The scheduler wants the next gear once the speed passes a threshold. It waits to see that this lasts, and then asks
//! for the shift until the gearbox has made it. A *tester* says which runs make good tests: the gearbox should move in
//! every step, but never skip a gear.

mod scheduler;

use scheduler::{Bug, Scheduler};
use spin_dsl::module::{Test, TestSuite};
use spin_dsl::prelude::*;

/// The steps for which a shift must be wanted, after the first, before it is asked for.
const DWELL: u8 = 3;

fn scheduler() -> Module {
    module! {
        input gear: 1..=4;
        input speed: 0..=100;
        output phase: {In, Wait, Shift} = In;
        output from, to: 1..=4 = 1;
        local waited: 0..=#DWELL = 0;

        define up = from < 4 && speed > 20 * from;
        define down = from > 1 && speed <= 20 * from - 25;
        define wanted = if to > from { up } else { down };

        transition {
            want_up: phase == In && up => { next(phase) = Wait; next(to) = from + 1 }
            want_down: phase == In && down => { next(phase) = Wait; next(to) = from - 1 }
            dwell: phase == Wait && wanted && waited < #DWELL => { next(waited) = waited + 1 }
            ask: phase == Wait && wanted && waited == #DWELL => { next(phase) = Shift; next(waited) = 0 }
            forget: phase == Wait && !wanted => { next(phase) = In; next(to) = from; next(waited) = 0 }
            arrive: phase == Shift && gear == to => { next(phase) = In; next(from) = to }
            abandon: phase == Shift && gear != to && !wanted => { next(phase) = In; next(to) = from }
            stay: else => {}
        }
    }
    .named("scheduler")
}

/// Says yes while the gearbox behaves. With `tour`, the scheduler must also have been in all 16 of its states.
fn tester(tour: bool) -> Module {
    module! {
        input gear, from, to: 1..=4;
        input phase: {In, Wait, Shift};
        local moving: bool = true;
        local smooth: bool = gear == 1;
        local seen: [bool; 16] = [false; 16];

        define state = if phase == In { from - 1 } else { 4 * min(from, to) + 2 * int(to < from) + int(phase == Shift) };
        define done = forall s in 0..16 => seen[s] || s == state;
        define ok = moving && smooth && (#tour => done);

        transition {
            true => {
                next(moving) = moving && next(gear) != gear;
                next(smooth) = smooth && abs(next(gear) - gear) <= 1;
                next(seen[state]) = #tour;
            }
        }
    }
}

/// The shortest test that visits every state.
fn tour() -> Test {
    let mut model = Model::from_modules([scheduler()]);
    model.purpose("tour", tester(true));
    model.checker().only(["tour"]).run().test("tour")
}

/// Tests that fire every command.
fn suite() -> TestSuite {
    let mut model = Model::from_modules([scheduler()]);
    model.purpose("the gearbox behaves", tester(false));
    model.tests().commands().within("the gearbox behaves").generate()
}

/// Drives the real scheduler, and says where it first departs from the model.
fn run(test: &Test, bug: Option<Bug>) -> Result<(), String> {
    let mut real = Scheduler::new(bug);
    for vector in test.vectors() {
        let expected = (vector.int("from"), (vector.variant("phase") == "Shift").then(|| vector.int("to")));
        if (real.gear(), real.request()) != expected {
            return Err(format!("{vector:?}, but the scheduler is {real:?}"));
        }
        real.tick(vector.int("gear"), vector.int("speed"));
    }
    Ok(())
}

fn main() {
    let (tour, suite) = (tour(), suite());
    println!("The shortest tour has {} steps:\n\n{tour}\nFor the commands, {suite}", tour.len());
    for bug in [None, Some(Bug::KeepsAbandonedGear)] {
        let outcome = suite.tests.iter().chain([&tour]).try_for_each(|test| run(test, bug));
        println!("\nWith the bug {bug:?}: {}", outcome.err().as_deref().unwrap_or("every test passes"));
    }
}

#[test]
fn the_shortest_tour_has_37_steps_and_the_real_scheduler_follows_it() {
    let tour = tour();
    assert_eq!(tour.len(), 37);
    assert_eq!(run(&tour, None), Ok(()));
}

#[test]
fn the_suite_catches_the_planted_bug() {
    let suite = suite();
    suite.assert_complete();
    let outcome = |bug| suite.tests.iter().try_for_each(|test| run(test, bug));
    assert_eq!(outcome(None), Ok(()));
    assert!(outcome(Some(Bug::KeepsAbandonedGear)).is_err());
}
