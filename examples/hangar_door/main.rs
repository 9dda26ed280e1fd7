//! The production code of a hangar door, checked for each of 18,432 inputs in every cycle.
//!
//! In the first release Stop resets everything, so an impatient operator can restart a motor that has just stalled.
//! `cargo run --example hangar_door` finds that, proves the repair, and makes tests that tell the two apart.
//! `firmware.rs` runs two of the rules beside the door, with no `std`.

mod door;
mod rules;

use door::{Door, Mode, Relays, Sensors};
use spin_dsl::prelude::*;

type Release = fn(&mut Door, Sensors) -> Relays;

fn hangar(release: Release) -> Controller<Door, Sensors, Relays> {
    let mut door = Controller::new(Door::default(), Sensors::all(), release);
    door.always("stop stops", |c| !c.input.stop || c.output.motor.is_none());
    door.always("never strains at an end", |c| c.output.motor.is_none() || c.output.motor != c.input.end);
    door.observe("never stalls", rules::never_stalls());
    door.observe("cools", rules::cools());
    door.leads_to("an alarm ends", |c| c.output.alarm, |c| !c.output.alarm);
    door.reachable("runs", |c| matches!(c.after.mode, Mode::Running(_)));
    door
}

fn main() {
    let first = hangar(Door::step_first_release);
    let report = first.checker().only(["cools"]).run();
    println!("The first release:\n\n{report}\n");
    println!("{}", first.as_test(report.property("cools"), "hangar(Door::step_first_release)"));

    let repaired = hangar(Door::step);
    println!("The repair:\n\n{}\n", repaired.check());

    let suite = repaired.tests().generate();
    println!("Its tests: {suite}\n");
    if let Err(mismatch) = suite.run(Door::default, Door::step_first_release) {
        println!("On the first release, {mismatch}");
    }
}

#[cfg(test)]
mod tests {
    use spin_monitor::Monitor;

    use super::door::{AT_SPEED, CYCLE_MS, SPIN_UP_MS, Way};
    use super::*;

    #[test]
    fn the_first_release_restarts_too_soon_in_the_checker_and_under_the_monitor() {
        let first = hangar(Door::step_first_release);
        let inputs = first.inputs(first.checker().only(["cools"]).run().assert_violated("cools"));
        // A start, the time to stall, Stop, and another start.
        assert_eq!(inputs.len() as u32, 1 + SPIN_UP_MS / CYCLE_MS + 2);

        let failure = |release: Release| {
            let (mut door, mut monitor) = (Door::default(), Monitor::new(rules::cools()));
            inputs.iter().find_map(|&input| monitor.step(&Cycle::run(&mut door, input, release)).err())
        };
        assert_eq!(failure(Door::step_first_release).unwrap().step as usize, inputs.len() - 1);
        assert_eq!(failure(Door::step), None);
    }

    #[test]
    fn the_repair_keeps_every_rule() {
        hangar(Door::step).check().assert_holds();
    }

    #[test]
    fn its_tests_tell_the_releases_apart() {
        let suite = hangar(Door::step).tests().generate();
        suite.run(Door::default, Door::step).unwrap();
        assert!(suite.run(Door::default, Door::step_first_release).is_err());
        assert!(suite.to_string().ends_with(&format!("input.speed: {} | {AT_SPEED}", AT_SPEED - 1)), "{suite}");
    }

    /// The door's height runs from 0 to this.
    const TOP: u8 = 3;

    fn end_at(height: u8) -> Option<Way> {
        match height {
            0 => Some(Way::Down),
            TOP => Some(Way::Up),
            _ => None,
        }
    }

    fn moved(height: u8, motor: Option<Way>) -> u8 {
        match motor {
            Some(Way::Up) => height + 1,
            Some(Way::Down) => height - 1,
            None => height,
        }
    }

    #[test]
    fn with_a_plant_that_closes_the_loop_the_door_stays_in_its_frame() {
        let inputs = Sensors::all().filter(|it| [0, AT_SPEED].contains(&it.speed));
        let mut hangar = Controller::new((Door::default(), 0), inputs, |(door, height), input| {
            let output = door.step(input);
            *height = moved(*height, output.motor.filter(|_| input.speed > 0));
            output
        });
        hangar.always("in its frame", |c| c.after.1 <= TOP);
        assert_ne!(hangar.checker().only(["in its frame"]).run().verdict(), Verdict::Holds);
        hangar.assume("the switches work", |&(_, height), input| input.end == end_at(height));
        hangar.check().assert_holds();
    }

    #[proctype]
    fn control(door: Shared<Door>, height: Shared<u8>, motor: Shared<Option<Way>>) {
        loop {
            let (button, stop, end) = (choose!([None, Some(Way::Up), Some(Way::Down)]), false, end_at(*height));
            let output = door.step(Sensors { button, stop, end, speed: AT_SPEED });
            *motor = output.motor;
        }
    }

    #[proctype]
    fn gear(height: Shared<u8>, motor: Shared<Option<Way>>) {
        loop {
            atomic! {
                wait!(motor.is_some());
                *height = moved(*height, *motor);
            }
        }
    }

    /// A door that moves at its own pace can pass a switch between two cycles.
    #[test]
    fn the_same_code_runs_among_processes() {
        let mut model = Model::new();
        let (door, height) = (model.shared("door", Door::default()), model.shared("height", 0));
        let motor = model.shared("motor", None);
        model.spawn(control(door, height, motor));
        model.spawn(gear(height, motor));
        model.invariant("in its frame", move |s| s[height] <= TOP);
        let report = model.checker().only(["in its frame"]).run();
        assert_eq!(report.assert_violated("in its frame").last()[height], TOP + 1);
    }
}
