//! Reductions change no verdict, and no trace shows them.

mod cases;
mod exits;
pub(crate) mod focused;
pub(crate) mod loose;
mod meetings;
pub(crate) mod random;
mod rules;
pub(crate) mod scripts;
mod slice;
mod symmetry;
