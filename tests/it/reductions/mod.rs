//! Reductions change no verdict, and no trace shows them.

mod cases;
mod exits;
mod focused;
mod loose;
mod meetings;
mod random;
mod rules;
mod scripts;
mod slice;
mod symmetry;
