//! Synchronous observers, assumptions, purposes and monitors.

mod assumptions;
mod cases;
mod closures;
mod faults;
mod modules;
mod names;
mod patterns;
mod sequences;

use spin_dsl::Checker;
use spin_dsl::prelude::*;

/// `n` counts from 0 to `last` and starts again, one step at a time.
fn wheel(last: u8) -> Model {
    let text = format!("byte n; active proctype wheel() {{ do :: n = (n + 1) % {} od }}", last + 1);
    Model::from_promela(&text).unwrap()
}

fn n_is(condition: impl Fn(i32) -> bool + Send + Sync + 'static) -> Observer {
    Observer::from(move |s: &State| condition(s.int("n")))
}

/// Says no to the state after so many steps.
fn fewer_steps_than(limit: u8) -> Observer {
    Observer::new(0u8, move |seen, _, _| {
        *seen = (limit + 1).min(*seen + 1);
        *seen <= limit
    })
}

fn refusal(checker: Checker<'_>) -> String {
    checker.try_run().map(|report| report.to_string()).unwrap_err().to_string()
}

/// The index of the first of `values` that `observer` says no to.
fn first_failure<I: Clone + 'static>(observer: &Observer<I>, values: &[I]) -> Option<usize> {
    let mut monitor = observer.monitor();
    values.iter().find_map(|value| monitor.step(value).err()).map(|failure| failure.step as usize)
}

/// What `observer` says to each of `values`.
fn answers<I: Clone + 'static>(observer: Observer<I>, values: &[I]) -> Vec<bool> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let recorder = Observer::combine([observer], (), move |(), answers| sender.send(answers[0]).is_ok());
    assert_eq!(first_failure(&recorder, values), None);
    receiver.try_iter().collect()
}
