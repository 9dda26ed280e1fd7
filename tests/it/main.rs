//! Tests that use spin-dsl as any other crate would.

mod api;
mod state_properties;
