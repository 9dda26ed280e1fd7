//! Values are dropped as in edition 2021.

#[path = "../differential.rs"]
mod differential;
mod drops;
