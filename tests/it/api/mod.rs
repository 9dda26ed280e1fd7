//! The public API, as the design states it.

mod ltl;
mod proctype;
mod promela;
