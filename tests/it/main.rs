//! Tests that use spin-dsl as any other crate would.

mod api;
mod bugs;
mod charts;
mod corpus;
mod coverage;
mod designs;
mod diagnostics;
mod files;
mod graphs;
mod html;
mod language;
mod limits;
mod liveness;
mod macros;
mod modules;
mod observers;
mod proctype;
mod random;
mod safety;
mod simulation;
mod state_properties;
mod sync;
mod terminal;
mod traces;
mod trails;
mod ui;
