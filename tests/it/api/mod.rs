//! The public API, as the design states it.

mod controller;
mod designs;
mod distributed;
mod ltl;
mod natural;
mod observers;
mod proctype;
mod promela;
mod pump;
mod runtime;
mod symbolic;
