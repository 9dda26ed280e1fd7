//! Counterexamples as waveforms, as trails and as tests.

use spin_dsl::prelude::*;

use super::timer;

#[derive(Clone, Copy, Debug, PartialEq, Domain)]
enum Key {
    Start(#[domain(1..=2)] u8),
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Domain)]
struct Panel {
    key: Option<Key>,
    door_open: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Oven {
    power: u8,
    timer_ms: u32,
}

/// It heats for 10,450 ms. With a `flaw`, it ignores the door at full power in its last cycle.
fn oven(flaw: bool) -> Controller<Oven, Panel, bool> {
    let mut oven = Controller::new(Oven::default(), Panel::all(), move |oven: &mut Oven, input| {
        let is_deaf = flaw && oven.power == 2 && oven.timer_ms == 10_440;
        *oven = match input.key {
            _ if input.door_open && !is_deaf || oven.timer_ms == 10_450 => Oven::default(),
            Some(Key::Cancel) => Oven::default(),
            Some(Key::Start(power)) if oven.power == 0 => Oven { power, timer_ms: 0 },
            _ if oven.power == 0 => *oven,
            _ => Oven { timer_ms: oven.timer_ms + 10, ..*oven },
        };
        oven.power > 0
    });
    oven.always("the door stops it", |c| !(c.input.door_open && c.output));
    oven
}

#[test]
fn a_waveform_has_a_row_for_each_field_and_folds_what_is_quiet() {
    let report = oven(true).check();
    let trace = report.assert_violated("the door stops it");
    let expected = "\
after 1046 steps the condition is false

cycle            0  1      2
input.key        - *Some   Some
input.key.0      - *Start  Start
input.key.0.0    - *2      2
input.door_open  - *false  false
output           - *true   true
power            0 *2      2
timer_ms         0  0     *10

cycles 3 to 1,044: only `timer_ms` changes

cycle            1045   1046
input.key        Some  *None
input.key.0      Start *-
input.key.0.0    2     *-
input.door_open  false *true
output           true   true
power            2      2
timer_ms        *10440 *10450
";
    assert_eq!(trace.to_string(), expected);
    assert!(format!("{trace:#}").contains("*5000") && !format!("{trace:#}").contains("only"));
    assert_eq!(trace.waveform().unwrap().get("timer_ms", 501).to_string(), "5000");
}

#[test]
fn a_waveform_shows_the_input_that_panics_and_what_a_watch_remembers() {
    let mut meter = Controller::new(0_u8, [200], |total: &mut u8, pulse| *total += pulse);
    meter.watch("pulses", 0_u8, |count, _| {
        *count += 1;
        true
    });
    let text = meter.check().assert_violated("assertions").to_string();
    assert!(text.contains("`step`: panicked at") && text.contains("attempt to add with overflow"), "{text}");
    assert!(text.ends_with("cycle   0  1    2\ninput   - *200  200\nstate   0 *200 *-\npulses  0 *1   *-\n"), "{text}");
}

#[test]
fn a_counterexample_prints_as_a_test_that_fails_until_the_repair() {
    let expected = r#"#[test]
fn keeps_the_door_stops_it() {
    let first = [
        (Panel { key: Some(Key::Start(2)), door_open: false }, 1045),
        (Panel { key: None, door_open: true }, 1),
    ];
    let repeated = [];
    oven(true).along(first, repeated).checker().only(["the door stops it"]).run().assert_holds();
}
"#;
    assert_eq!(oven(true).as_test(oven(true).check().property("the door stops it"), "oven(true)"), expected);

    let first =
        [(Panel { key: Some(Key::Start(2)), door_open: false }, 1045), (Panel { key: None, door_open: true }, 1)];
    assert_eq!(oven(true).along(first, []).check().assert_violated("the door stops it").len(), 1046);
    oven(true).along(first.map(|(input, cycles)| (input, cycles.min(1044))), []).check().assert_holds();
    oven(false).along(first, []).check().assert_holds();
}

#[test]
fn the_test_of_a_lasso_repeats_its_cycle() {
    let mut timer = timer(3);
    timer.leads_to("expires", |c| c.input, |c| c.output);
    let test = timer.as_test(timer.check().property("expires"), "timer");
    assert!(test.split_once("let repeated").unwrap().1.contains("(false, 1)"), "{test}");
    timer.along([(true, 1)], [(true, 1), (false, 1)]).check().assert_violated("expires");
    timer.along([(true, 1)], [(false, 1), (true, 3)]).check().assert_holds();
}

#[test]
fn a_script_is_a_run_of_the_repaired_controller_too() {
    let lamp = |blinks| {
        let mut lamp = Controller::new(false, [()], move |on: &mut bool, ()| {
            *on = blinks && !*on;
            *on
        });
        lamp.ltl("blinks", ltl!(|c| always(implies(!c.output, next(c.output)))));
        lamp.along([((), 2)], []).check().verdict()
    };
    assert_eq!([false, true].map(lamp), [Verdict::Violated, Verdict::Holds]);

    let tank = |top| {
        let mut tank = Controller::new((true, 5_u8), 0..=12_u8, move |(fills, level), reading| {
            *fills = reading < 3 || *fills && reading < top;
            *level = if *fills { *level + 1 } else { *level - 1 };
        });
        tank.assume("the gauge is right", |&(_, level), reading| level == *reading);
        tank.always("no spill", |c| c.after.1 <= 8);
        tank.along((5..=8).map(|reading| (reading, 1)), []).check().verdict()
    };
    assert_eq!([10, 6].map(tank), [Verdict::Violated, Verdict::Holds]);
}

#[test]
fn a_variant_that_never_changes_is_named_and_foreign_types_are_spelt_out() {
    #[derive(Clone, Copy, Debug)]
    enum Gear {
        Low,
    }
    #[derive(Clone, Copy, Debug, Domain)]
    enum Command {
        Up {
            fast: bool,
        },
        Down {
            #[domain(Gear::Low)]
            gear: Gear,
            #[domain(std::time::Duration::from_millis(10))]
            time: std::time::Duration,
        },
    }
    let mut lift = Controller::new((), Command::all(), |(), command| matches!(command, Command::Down { .. }));
    lift.always("never down", |c| !c.output);
    let report = lift.check();
    assert_eq!(report.assert_violated("never down").waveform().unwrap().get("input", 1).to_string(), "Down");
    let test = lift.as_test(report.property("never down"), "lift");
    assert!(test.contains("Down { gear: Gear::Low, time: std::time::Duration::new(0, 10000000) }"), "{test}");
}

#[test]
fn a_trail_replays_until_the_controller_changes() {
    let checked = |top| {
        let mut timer = timer(top);
        timer.watch("brief", 0_u8, |run, c| {
            *run = if c.input { *run + 1 } else { 0 };
            *run < 5
        });
        timer.reachable("released", |c| !c.input);
        timer.leads_to("expires", |c| c.input, |c| c.output);
        timer
    };
    let (timer, report) = (checked(3), checked(3).check());
    for name in ["brief", "released", "expires"] {
        let property = report.property(name);
        let replayed = timer.model().replay(&property.trail().unwrap()).unwrap();
        assert_eq!(timer.inputs(&replayed), timer.inputs(property.trace().unwrap()), "{name}");
    }
    assert!(checked(2).model().replay(&report.property("brief").trail().unwrap()).is_err());
}

#[test]
fn the_counterexample_is_the_same_on_any_number_of_threads() {
    let mut walk = Controller::new((0_u8, 0_u8), 0..20_000, |(x, y), input: u32| {
        (*x, *y) = ((*x + (input % 7_001 / 2_000) as u8) % 16, (*y + (input / 7_000) as u8) % 16);
    });
    walk.always("near", |c| c.after != (5, 5));
    let run = |threads| walk.inputs(walk.checker().only(["near"]).threads(threads).run().assert_violated("near"));
    assert_eq!(run(1).len(), 3);
    assert_eq!([run(2), run(4)], [run(1), run(1)]);
}

#[test]
fn the_html_report_has_the_waveform() {
    let page = tempfile::NamedTempFile::new().unwrap();
    oven(true).check().write_html(page.path()).unwrap();
    assert!(std::fs::read_to_string(page.path()).unwrap().contains("input.door_open"));
}
