//! Stepping a monitor allocates nothing.

use spin_dsl::module::Value;
use spin_dsl::prelude::*;
use spin_dsl::{Inputs, monitor, observer};

/// How often `step` allocates for the readings 0 to 9 over and over, in 1,000 steps after the first `warm_up`.
fn allocations(warm_up: u32, mut step: impl FnMut(u32) -> bool) -> u64 {
    let mut run = |steps: std::ops::Range<u32>| steps.for_each(|index| assert!(step(index % 10), "step {index}"));
    run(0..warm_up);
    allocation_counter::measure(|| run(warm_up..warm_up + 1_000)).count_total
}

#[test]
fn the_counter_counts() {
    assert_eq!(allocations(0, |reading| *std::hint::black_box(Box::new(reading)) < 10), 1_000);
}

#[test]
fn a_firmware_monitor_never_allocates() {
    let counts =
        monitor::watch(9, |last: &mut u32, &reading: &u32| (std::mem::replace(last, reading) + 1) % 10 == reading);
    let comes_round = monitor::within(9, monitor::rose(|&it: &u32| it > 0), |&it: &u32| it == 0);
    let mut monitor = monitor::Monitor::new(monitor::and(counts, comes_round));
    assert_eq!(allocations(0, |reading| monitor.step(&reading).is_ok()), 0);
}

#[test]
fn a_boxed_monitor_allocates_only_when_it_is_made() {
    let mut monitor = observer::within(9, observer::rose(|&it: &u32| it > 0), |&it: &u32| it == 0).monitor();
    assert_eq!(allocations(0, |reading| monitor.step(&reading).is_ok()), 0);
}

#[test]
fn a_modules_monitor_allocates_only_in_its_first_steps() {
    let mut monitor = module! {
        input n: 0..=9;
        input parity: {Even, Odd};
        local slack: 1..=3;
        local waited: 0..=20 = 0;
        define ok = waited < 9 + slack && (parity == Odd) == (n % 2 == 1);
        transition { true => { next(waited) = if next(n) == 0 { 0 } else { waited + 1 }; next(slack) in 1..=3 } }
    }
    .monitor();
    let (mut inputs, parities) = (Inputs::new(), ["Even", "Odd"].map(Value::from));
    let step = |reading| {
        inputs.set("n", reading);
        inputs.set("parity", parities[reading as usize % 2].clone());
        monitor.step(&inputs).is_ok()
    };
    assert_eq!(allocations(2, step), 0);
}
