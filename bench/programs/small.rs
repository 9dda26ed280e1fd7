//! What a typical test costs: building a model of 100 states, and checking it with the default options.

use std::time::{Duration, Instant};

use spin_dsl::prelude::*;

const RUNS: usize = 1001;

fn build_and_check() -> Duration {
    let started = Instant::now();
    let report = promela! {
        byte digit[2];
        active [2] proctype wheel() {
            do
            :: d_step { digit[_pid] = (digit[_pid] + 1) % 10; assert(digit[_pid] < 10) }
            od
        }
    }
    .check();
    let elapsed = started.elapsed();
    report.assert_holds();
    assert_eq!(report.states(), 100);
    elapsed
}

fn main() {
    let mut times: Vec<_> = (0..RUNS).map(|_| build_and_check()).collect();
    let first = times[0];
    times.sort();
    println!("| Model | First check | Median of {RUNS} |\n| --- | ---: | ---: |");
    println!("| 100 states | {first:.0?} | {:.0?} |", times[RUNS / 2]);
}
