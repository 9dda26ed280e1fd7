//! Reductions change no verdict, and no trace shows them.

mod cases;
mod loose;
mod random;
mod rules;
mod scripts;
mod slice;
mod symmetry;
