//! Controllers in code.

mod domains;
mod generation;
mod properties;
mod random;
mod refusals;
mod traces;

use spin_dsl::prelude::*;

/// Counts the cycles for which its input has been held, up to `top`, and returns whether it is there.
fn timer(top: u32) -> Controller<u32, bool, bool> {
    Controller::new(0, bool::all(), move |count: &mut u32, is_held| {
        *count = if is_held { top.min(*count + 1) } else { 0 };
        *count == top
    })
}

fn verdicts<const N: usize>(report: &Report, names: [&str; N]) -> [Verdict; N] {
    names.map(|name| report.property(name).verdict())
}
