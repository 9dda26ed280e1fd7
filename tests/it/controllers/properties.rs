//! What each kind of property means.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use spin_dsl::Verdict::{Holds, Incomplete, Violated};
use spin_dsl::observer::Sequence;
use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason, monitor};

use super::{timer, verdicts};

type TimerCycle = Cycle<u32, bool, bool>;

#[test]
fn inputs_and_outputs_are_no_part_of_a_state() {
    let mut adder = Controller::new((), <([bool; 5], [bool; 5])>::all(), |(), (a, b)| [a, b]);
    adder.always("echoes", |c| c.output == [c.input.0, c.input.1]);
    let report = adder.check();
    report.assert_holds();
    assert_eq!(report.states(), 1);
}

#[test]
fn a_violated_watch_hides_nothing_from_the_others_and_need_not_saturate() {
    let mut timer = timer(20);
    timer.watch("young", 0_u8, |age, _| {
        *age += 1;
        *age < 3
    });
    timer.always("low", |c| c.after < 15);
    timer.always("bounded", |c| c.after <= 20);
    timer.reachable("expires", |c| c.output);
    timer.reachable("overshoots", |c| c.after > 20);
    let report = timer.check();
    assert_eq!(report.assert_violated("young").len(), 3);
    assert_eq!(report.assert_violated("low").len(), 15);
    assert_eq!(timer.inputs(report.witness("expires")), [true; 20]);
    assert_eq!(verdicts(&report, ["assertions", "bounded", "overshoots"]), [Holds, Holds, Violated]);
}

#[test]
fn a_property_that_is_not_selected_is_not_run() {
    let mut timer = timer(3);
    timer.watch("endless", 0_u64, |count, _| {
        *count += 1;
        true
    });
    timer.always("bounded", |c| c.after <= 3);
    timer.leads_to("released", |c| !c.input, |c| !c.output);
    assert_eq!(timer.checker().only(["bounded"]).max_states(100).run().states(), 4);
    let report = timer.checker().max_states(100).run();
    assert_eq!(verdicts(&report, ["endless", "released"]), [Incomplete, Holds]);
}

#[test]
fn a_panic_in_a_property_violates_that_alone() {
    let mut echo = Controller::new((), 0..1000, |(), input: u32| input);
    echo.always("divides", |c| 1000 / c.input.abs_diff(700) > 0);
    echo.reachable("finds", |c| 1000 / c.input.abs_diff(800) > 0);
    echo.always("later", |c| c.output < 900);
    echo.ltl("guarded", ltl!(|c| always(implies(c.input > 0, 1000 / c.input > 0))));
    echo.ltl("unguarded", ltl!(|c| always(1000 / c.input > 0)));
    let report = echo.check();
    for (name, input) in [("divides", 700), ("finds", 800), ("unguarded", 0)] {
        let trace = report.assert_violated(name);
        assert_eq!(echo.inputs(trace), [input], "{name}");
        let message = trace.fault().unwrap().to_string();
        assert!(message.starts_with(&format!("panicked at {}", file!())), "{message}");
        assert!(message.ends_with(": attempt to divide by zero") && message.matches("panicked").count() == 1);
    }
    assert_eq!(echo.inputs(report.assert_violated("later")), [900]);
    assert_eq!(verdicts(&report, ["assertions", "guarded"]), [Holds, Holds]);
}

#[test]
fn an_overflow_is_a_violation_whatever_is_selected() {
    let mut meter = Controller::new(0_u8, [0, 100], |total: &mut u8, pulse| *total += pulse);
    meter.always("whole", |c| c.after % 100 == 0);
    meter.leads_to("trivial", |_| true, |_| true);
    for name in ["whole", "trivial"] {
        let report = meter.checker().only([name]).run();
        let trace = report.assert_violated("assertions");
        assert_eq!(meter.inputs(trace), [100; 3]);
        assert_eq!(meter.cycles(trace).last().unwrap().after, 200);
        assert_eq!(report.property(name).reason(), Some(&Reason::RunTimeError));
    }
}

#[test]
fn a_formula_starts_with_the_first_cycle_and_sees_the_initial_state() {
    let mut boot = Controller::new(0_u8, bool::all(), |stage: &mut u8, is_well| {
        *stage = if *stage == 0 { 2 - u8::from(is_well) } else { *stage };
        *stage == 1
    });
    boot.leads_to("boots", |c| **c == 0, |c| **c == 1);
    boot.ltl("boots if well", ltl!(|c| implies(c.input, always(c.output))));
    boot.ltl("first", ltl!(|c| c.before == 0 && next(always(c.before != 0))));
    boot.ltl("any input", ltl!(|c| eventually(c.input)));
    let report = boot.check();
    assert_eq!(verdicts(&report, ["boots", "boots if well", "first", "any input"]), [Violated, Holds, Holds, Violated]);
    assert!(!boot.inputs(report.assert_violated("any input")).contains(&true));
}

#[test]
fn formulas_over_cycles_combine_once_they_name_their_type() {
    let is_held = ltl!(|c: &TimerCycle| eventually(always(c.input)));
    let mut timer = timer(5);
    timer.ltl("expires", !is_held | ltl!(|c: &TimerCycle| eventually(c.output)));
    timer.ltl("counts", ltl!(|c| all(0..5, |n| always(implies(c.before == n && c.input, c.after == n + 1)))));
    timer.leads_to("idle", |c| c.after > 5, |_| false);
    let report = timer.check();
    report.assert_holds();
    assert_eq!(report.property("idle").vacuity(), Some("`the trigger` is never true"));
    assert!(!report.property("counts").is_vacuous());
}

#[test]
fn both_kinds_of_ready_made_observer_give_the_same_verdicts() {
    let (starts, ends) = (|c: &TimerCycle| c.after == 1, |c: &TimerCycle| c.output || !c.input);
    let mut timer = timer(6);
    for steps in [4, 5] {
        timer.observe(format!("plain {steps}"), monitor::within(steps, starts, ends));
        timer.observe(format!("boxed {steps}"), spin_dsl::observer::within(steps, starts, ends));
        let waits = Sequence::of(|c: &TimerCycle| c.input).repeat(..=steps as usize);
        timer.observe(format!("sequence {steps}"), Sequence::of(starts).implies(waits.then(ends)));
    }
    timer.observe("steady", monitor::unchanged(|c: &TimerCycle| c.output));
    let report = timer.check();
    for kind in ["plain", "boxed", "sequence"] {
        assert_eq!(timer.inputs(report.assert_violated(&format!("{kind} 4"))), [true; 5]);
        assert_eq!(report.property(&format!("{kind} 5")).verdict(), Holds);
    }
    assert_eq!(report.assert_violated("steady").len(), 6);
}

#[test]
fn an_assumption_keeps_an_input_from_step() {
    let mut divider = Controller::new((), 0..10, |(), divisor: u32| 100 / divisor);
    divider.check().assert_violated("assertions");
    divider.assume("a divisor", |(), &divisor| divisor != 0);
    divider.assume("a whole quotient", |(), divisor| 100 % divisor == 0);
    divider.always("at least 20", |c| c.output >= 20);
    let report = divider.check();
    report.assert_holds();
    assert_eq!(report.assumptions(), ["a divisor", "a whole quotient"]);
}

#[test]
fn an_assumption_can_remember() {
    let mut alarm = Controller::new((), 0..=100, |(), level: u8| level >= 95);
    alarm.assume_with("moves slowly", 0_u8, |last, (), &level| std::mem::replace(last, level).abs_diff(level) <= 10);
    alarm.always("silent", |c| !c.output);
    let inputs = alarm.inputs(alarm.check().assert_violated("silent"));
    assert_eq!(inputs.len(), 10);
    assert!(inputs[0] <= 10 && inputs.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 10), "{inputs:?}");
}

#[test]
fn a_state_with_no_input_proves_nothing() {
    let mut timer = timer(5);
    timer.assume("too strong", |&count, _| count < 2);
    timer.always("never expires", |c| !c.output);
    timer.ltl("never expires, as a formula", ltl!(|c| always(!c.output)));
    for name in ["never expires", "never expires, as a formula"] {
        let report = timer.checker().only([name]).run();
        assert_eq!(report.property(name).verdict(), Incomplete);
        let trace = report.assert_violated("assertions");
        assert_eq!((trace.fault(), timer.inputs(trace)), (Some(&Fault::NoInput), vec![true; 2]));
        assert!(trace.summary().contains("`too strong`"), "{trace}");
    }
}

/// Each state of the second level waits until two threads have been seen, so with one the check would hang.
#[test]
fn a_few_costly_states_get_a_second_thread() {
    let threads = Arc::new(Mutex::new(HashSet::new()));
    let seen = threads.clone();
    let fan = Controller::new(0_u8, 0..40_000, move |state: &mut u8, input: u32| {
        if *state > 0 && input == 0 {
            seen.lock().unwrap().insert(std::thread::current().id());
            while seen.lock().unwrap().len() < 2 {
                std::thread::yield_now();
            }
        }
        *state = 1 + (input / 10_000) as u8;
    });
    fan.checker().threads(2).run().assert_holds();
    assert!(threads.lock().unwrap().len() >= 2);
}
