//! A production controller with a `step` function, checked for every input in every cycle.

use spin_dsl::prelude::*;

use super::pump::*;

fn harness(bug: u8, dt: u32, inputs: impl IntoIterator<Item = Sensors>) -> Controller<Pump, Sensors, Outputs> {
    let mut pump = Controller::new(Pump { bug, ..Pump::default() }, inputs, move |pump, input| pump.step(input, dt));
    pump.always("stop stops", |c| !(c.input.stop && c.output.motor));
    pump.always("door", |c| !c.output.motor || c.after.door_closed);
    pump.watch("occlusion", 0, move |ms, c| {
        *ms = if c.before.runs() && c.output.motor && c.input.pressure >= HIGH { *ms + dt } else { 0 };
        *ms < OCCLUSION_MS
    });
    pump.watch("rests", 0_u32, move |left, c| {
        *left = if c.output.alarm && c.before.runs() { LOCKOUT_MS } else { left.saturating_sub(dt) };
        !c.output.motor || *left == 0
    });
    pump.leads_to("priming ends", |p| p.mode == Mode::Priming, |p| p.mode != Mode::Priming);
    pump.reachable("infuses", |c| c.after.mode == Mode::Infusing);
    pump
}

#[test]
fn every_input_is_tried() {
    assert_eq!(Sensors::all().count(), 8 * 4096);
    harness(0, 100, Sensors::all()).check().assert_holds();
}

#[test]
fn planted_bugs_are_found() {
    for (bug, property) in [(1, "rests"), (3, "occlusion"), (4, "priming ends"), (5, "occlusion")] {
        harness(bug, 100, Sensors::all()).checker().only([property]).run().assert_violated(property);
    }
    let edges = Sensors::all().filter(|input| [0, HIGH].contains(&input.pressure));
    harness(2, 10, edges).checker().only(["rests"]).run().assert_violated("rests");
}

#[test]
fn a_counterexample_is_a_list_of_inputs() {
    let pump = harness(5, 100, Sensors::all());
    let report = pump.checker().only(["occlusion"]).run();
    let inputs = pump.inputs(report.assert_violated("occlusion"));
    // Three cycles to see the door closed, the last of which starts the motor, and five at full scale.
    assert_eq!(inputs.len(), 8);
    assert!(inputs[3..].iter().any(|input| input.pressure == 4095));
}

/// The tests come from the right pump, and compare outputs only.
#[test]
fn generated_tests_catch_every_planted_bug() {
    let suite = harness(0, 100, Sensors::all()).tests().generate();
    assert!(suite.cycles() < 200_000);
    for bug in 0..=5 {
        let outcome = suite.run(|| Pump { bug, ..Pump::default() }, |pump, input| pump.step(input, 100));
        assert_eq!(outcome.is_ok(), bug == 0, "bug {bug}");
    }
}
