//! The searches and state stores of spin-dsl. Users depend on `spin-dsl`, not on this crate.
//!
//! Everything here explores a [`system::TransitionSystem`], whose states are strings of bytes. Nothing knows of
//! processes, channels or formulas.

#![expect(missing_docs, reason = "only `spin-core` uses these items, and each that needs a description has one")]
#![expect(clippy::len_without_is_empty, clippy::new_without_default, reason = "`spin-core` would not call them")]

pub mod bits;
#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
pub mod cluster;
pub mod cutoff;
pub mod facts;
mod forest;
pub mod hash;
pub mod label;
mod memory;
pub mod panic;
pub mod partition;
pub mod remarks;
pub mod rules;
pub mod search;
pub mod settings;
pub mod state_list;
pub mod statistics;
mod store;
pub mod system;
pub mod tarjan;
mod threads;
pub mod watchdog;

/// Whether the engines were compiled with optimisation.
pub const IS_OPTIMISED: bool = !cfg!(unoptimised);
