//! Tests that use spin-dsl as any other crate would.

mod api;
mod corpus;
mod macros;
mod random;
mod safety;
mod state_properties;
mod traces;
mod ui;
