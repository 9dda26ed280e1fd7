//! Models in plain Rust.

mod accesses;
mod agreement;
mod fidelity;
mod guards;
mod hygiene;
mod lifetimes;
mod marks;
mod methods;
mod plain;
mod processes;
mod steps;
mod syntax;
mod traces;
mod writes;

use std::collections::BTreeSet;

use spin_dsl::prelude::*;
use spin_dsl::{Definition, Process, Value};

/// Every value that a variable can be left with, in a model that `build` fills and that has no failing assertion.
fn outcomes<T: Value + Ord>(initial: T, build: impl FnOnce(&mut Model, Shared<T>)) -> Vec<T> {
    let mut model = Model::new();
    let out = model.shared("out", initial);
    build(&mut model, out);
    let seen = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let sink = seen.clone();
    model.at_end("collect", move |s| {
        sink.lock().unwrap().insert(s[out].clone());
        true
    });
    model.check().assert_holds();
    seen.lock().unwrap().iter().cloned().collect()
}

/// The same for one process.
fn results<T: Value + Ord + Default, D: Definition<Output = ()>>(process: fn(Shared<T>) -> Process<D>) -> Vec<T> {
    outcomes(T::default(), |model, out| _ = model.spawn(process(out)))
}

/// The message of the panic that a model's check finds.
fn panic_in(model: &Model) -> String {
    model.check().assert_violated("assertions").fault().expect("the trace ends in a fault").to_string()
}
