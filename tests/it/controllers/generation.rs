//! Generated tests, against controllers with planted bugs. `bug` plants one, and 0 is none.

use std::time::Duration;

use spin_dsl::controller::TestSuite;
use spin_dsl::prelude::*;

/// A freezer with a signed sensor, hysteresis, timers that count down, and a rest that no output shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Freezer {
    Off { rest: Duration },
    Cooling { left: Duration },
    Defrosting { left: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Domain)]
struct Cabinet {
    #[domain(-300..=100)]
    decidegrees: i16,
    door_open: bool,
    boost: bool,
}

const TICK: Duration = Duration::from_millis(500);

impl Freezer {
    const NEW: Self = Self::Off { rest: Duration::ZERO };

    /// Returns whether the compressor and the heater are on.
    fn step(&mut self, input: Cabinet, bug: u8) -> (bool, bool) {
        let is = |number| bug == number;
        let (start, stop) = if input.boost { (-230 + i16::from(is(1)), -260) } else { (-160, -200 - i16::from(is(2))) };
        let is_warm = input.decidegrees >= start && !(is(3) && input.decidegrees == 100);
        let is_cold = input.decidegrees <= stop && !(is(4) && input.decidegrees == -300);
        let rest = Self::Off { rest: TICK * (24 + u32::from(is(5)) - u32::from(is(6))) };
        *self = match *self {
            Self::Off { rest: Duration::ZERO } if is_warm && !input.door_open => Self::Cooling { left: TICK * 40 },
            Self::Off { .. } if is(7) && input.boost && input.door_open => Self::NEW,
            Self::Off { rest } => Self::Off { rest: rest.saturating_sub(TICK) },
            Self::Cooling { .. } if is(8) && input.door_open => Self::NEW,
            Self::Cooling { .. } if is_cold || input.door_open => rest,
            Self::Cooling { left } if left <= TICK * u32::from(is(9)) => Self::Defrosting { left: TICK * 15 },
            Self::Cooling { left } => Self::Cooling { left: left - TICK },
            Self::Defrosting { left } if left.is_zero() || input.decidegrees > 50 + i16::from(is(10)) => rest,
            Self::Defrosting { .. } if is(11) && input.door_open => *self,
            Self::Defrosting { left } => Self::Defrosting { left: left - TICK },
        };
        (matches!(self, Self::Cooling { .. }), matches!(self, Self::Defrosting { .. }))
    }
}

fn freezer_tests(threads: usize) -> TestSuite<Cabinet, (bool, bool)> {
    let freezer = Controller::new(Freezer::NEW, Cabinet::all(), |it: &mut Freezer, input| it.step(input, 0));
    freezer.tests().search(|it| it.threads(threads)).generate()
}

#[test]
fn a_freezers_thresholds_and_bugs_are_found() {
    let suite = freezer_tests(1);
    let above = Vec::from_iter(suite.thresholds.iter().map(|it| it.above.to_string()));
    assert_eq!(above, ["-259", "-230", "-199", "-160", "51"]);
    for bug in 0..=11 {
        assert_eq!(suite.run(|| Freezer::NEW, |it, input| it.step(input, bug)).is_ok(), bug == 0, "bug {bug}");
    }
    assert_eq!(suite, freezer_tests(2));
}

/// A safe with events for inputs, numbers for modes, and a code whose progress no output shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Safe {
    matched: u8,
    failures: u8,
    idle: u16,
    open_for: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Domain)]
enum Event {
    Tick,
    Digit(#[domain(0..=9)] u8),
    Battery(#[domain(0..=255)] u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Display {
    Locked,
    Open,
    Bars(u8),
}

impl Safe {
    fn step(&mut self, event: Event, bug: u8) -> Display {
        let is = |number| bug == number;
        match event {
            Event::Battery(level) => {
                return Display::Bars((level.saturating_sub(u8::from(is(1) && level == 140))) / 20);
            }
            Event::Tick if self.open_for > 0 => self.open_for -= 1,
            Event::Digit(_) if self.open_for > 0 => self.open_for += u16::from(is(2)),
            Event::Tick if self.matched == 0 && self.failures < 3 => {}
            Event::Tick
                if self.idle == if self.failures == 3 { 60 - u16::from(is(3)) } else { 12 + u16::from(is(4)) } =>
            {
                *self = Self { failures: if is(5) { 0 } else { self.failures % 3 }, ..Self::default() };
            }
            Event::Tick => self.idle += 1,
            Event::Digit(_) if self.failures == 3 => self.idle *= u16::from(!is(6)),
            Event::Digit(digit)
                if digit == [4, 0, 7][usize::from(self.matched)] || is(7) && (self.matched, digit) == (2, 8) =>
            {
                (self.matched, self.idle) = (self.matched + 1, if is(8) { self.idle } else { 0 });
                if self.matched == 3 {
                    *self = Self { open_for: 20, failures: if is(9) { self.failures } else { 0 }, ..Self::default() };
                }
            }
            Event::Digit(_) => {
                *self = Self { failures: self.failures + u8::from(!is(10) || self.matched != 1), ..Self::default() }
            }
        }
        if self.open_for > 0 { Display::Open } else { Display::Locked }
    }
}

fn safe_tests() -> TestSuite<Event, Display> {
    Controller::new(Safe::default(), Event::all(), |it: &mut Safe, event| it.step(event, 0)).tests().generate()
}

#[test]
fn a_safes_bugs_are_found() {
    let suite = safe_tests();
    for bug in 0..=10 {
        assert_eq!(suite.run(Safe::default, |it, event| it.step(event, bug)).is_ok(), bug == 0, "bug {bug}");
    }
}

#[test]
fn counters_side_by_side_do_not_multiply_the_tests() {
    let debounced = |last_delay| {
        move |(counts, levels): &mut ([u8; 3], [bool; 3]), inputs: [bool; 3]| {
            for (at, delay) in [7, 7, last_delay].into_iter().enumerate() {
                counts[at] = if inputs[at] == levels[at] { 0 } else { (counts[at] + 1) % delay };
                levels[at] ^= inputs[at] != levels[at] && counts[at] == 0;
            }
            *levels
        }
    };
    let suite = Controller::new(Default::default(), <[bool; 3]>::all(), debounced(7)).tests().generate();
    // To confirm each transition by itself would take a wait or more for each.
    let (transitions, wait) = (14 * 14 * 14 * 8, 7);
    assert!(suite.cycles() < transitions * wait, "{suite}");
    assert_eq!([6, 7, 8].map(|delay| suite.run(Default::default, debounced(delay)).is_ok()), [false, true, false]);
}

#[test]
fn tests_keep_the_assumptions_and_reach_the_ends_of_what_those_allow() {
    let mut valve = Controller::new((), 0..=1000, |(), level: u16| 1000 / level > 9);
    valve.assume("in range", |(), level| (20..=900).contains(level));
    let suite = valve.tests().generate();
    let levels = std::collections::BTreeSet::from_iter(suite.tests.iter().flat_map(|it| &it.cycles).map(|it| it.0));
    assert_eq!(Vec::from_iter(levels), [20, 100, 101, 900]);
}

#[test]
fn a_mismatch_says_where_and_why() {
    let suite = Controller::new((), 0..=99, |(), level: u8| level >= 50).tests().generate();
    let mismatch = suite.run(|| (), |(), level| level > 50).unwrap_err();
    assert_eq!(suite.tests[mismatch.test - 1].cycles[mismatch.cycle - 1], (50, true));
    assert!(mismatch.to_string().contains("input:    50\n  expected: true\n  actual:   false\n  goal:"), "{mismatch}");
}

#[test]
fn json_and_csv_drive_an_implementation() {
    let suite = freezer_tests(1);
    let json: serde_json::Value = serde_json::from_str(&suite.to_json()).unwrap();
    let mut from_json = Vec::new();
    for (test, number) in json["tests"].as_array().unwrap().iter().zip(1..) {
        let mut freezer = Freezer::NEW;
        for (vector, cycle) in test["vectors"].as_array().unwrap().iter().zip(1..) {
            let [door_open, boost] = ["door_open", "boost"].map(|name| vector["inputs"][name].as_bool().unwrap());
            let decidegrees = vector["inputs"]["decidegrees"].as_i64().unwrap() as i16;
            let (cools, heats) = freezer.step(Cabinet { decidegrees, door_open, boost }, 0);
            assert_eq!(vector["outputs"], serde_json::json!({ "0": cools, "1": heats }));
            from_json.push(format!("{number},{cycle},{decidegrees},{door_open},{boost},{cools},{heats}"));
        }
    }
    assert_eq!(from_json.len(), suite.cycles());
    let csv = suite.to_csv();
    assert_eq!(csv.lines().next(), Some("test,cycle,input.decidegrees,input.door_open,input.boost,output.0,output.1"));
    assert_eq!(Vec::from_iter(csv.lines().skip(1)), from_json);
}

#[test]
fn text_survives_csv() {
    let suite = Controller::new((), ["a, \"b\"\n"], |(), text| text.len()).tests().generate();
    let csv = suite.to_csv();
    let row = csv::Reader::from_reader(csv.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!(Vec::from_iter(&row), ["1", "1", r#""a, \"b\"\n""#, "7"]);
}
