//! Properties of whole runs.

mod claims;
mod corners;
mod fairness;
mod formulas;
mod reference;
mod search;
