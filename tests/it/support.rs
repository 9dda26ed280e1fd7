//! Helpers that several modules of tests share.

use std::ops::Range;

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::{Definition, Process};

/// The model of a Promela `text` that must be well formed.
#[track_caller]
pub(crate) fn load(text: &str) -> Model {
    match Model::from_promela(text) {
        Ok(model) => model,
        Err(error) => panic!("{text}\n{error}"),
    }
}

/// A Rust model of the variables and processes that `build` adds.
pub(crate) fn model(build: impl FnOnce(&mut Model)) -> Model {
    let mut model = Model::new();
    build(&mut model);
    model
}

/// The model of one process.
pub(crate) fn alone<D: Definition<Output = ()>>(process: Process<D>) -> Model {
    model(|model| _ = model.spawn(process))
}

/// The message with which a check of `model` is refused.
#[track_caller]
pub(crate) fn refusal(model: &Model) -> String {
    model.checker().try_run().expect_err("the model is accepted").to_string()
}

/// The seeds of a random test: the first `count`, unless the variable `SEEDS` has a range such as `0..10000`.
pub(crate) fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..count };
    let (start, end) = range.split_once("..").expect("SEEDS is a range such as 0..10000");
    start.parse().unwrap()..end.parse().unwrap()
}

pub(crate) fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}
