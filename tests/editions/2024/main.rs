//! Values are dropped as in edition 2024.

#[path = "../differential.rs"]
mod differential;
