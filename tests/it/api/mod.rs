//! The public API, as the design states it.

mod designs;
mod ltl;
mod proctype;
mod promela;
