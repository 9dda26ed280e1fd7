//! The front ends. Each builds a [`Machine`](crate::machine::Machine), and implements its `FrontEnd`.

pub(crate) mod modules;
pub(crate) mod promela;
pub mod rust;
