//! Properties of whole runs.

mod claims;
mod corners;
mod fairness;
mod formulas;
mod reference;
mod search;

use spin_dsl::prelude::*;

fn model(text: &str) -> Model {
    Model::from_promela(text).unwrap()
}
