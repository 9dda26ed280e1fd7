//! Tests that use spin-dsl as any other crate would.

mod api;
mod corpus;
mod random;
mod state_properties;
