//! Automata for formulas of linear temporal logic.
//!
//! A *letter*, or valuation, is a `u64` whose bit `i` says whether proposition `i` holds in a state.
//! [`Automaton`] accepts the infinite words that satisfy a formula, [`Monitor`] finds the shortest bad prefix
//! of a safety formula, and [`holds_on_lasso`] evaluates a formula directly, sharing no code with either.
//!
//! A formula is rewritten (`term`), expanded into a graph (`tableau`), and reduced (`components`, `simulation`).
//! Guards are decision diagrams (`bdd`) until the end. `docs/ltl-translation.md` has the argument and the limits.

mod automaton;
mod bdd;
mod components;
mod degeneralize;
mod graph;
mod lasso;
mod limits;
mod monitor;
mod order;
mod print;
mod simulation;
mod tableau;
mod term;
#[cfg(test)]
mod tests;

pub use automaton::{Automaton, Cube, Edge};
pub use lasso::holds_on_lasso;
pub use limits::TooLarge;
pub use monitor::Monitor;
