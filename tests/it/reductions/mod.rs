//! Reductions change no verdict, and no trace shows them.

mod cases;
mod loose;
mod random;
mod scripts;
mod slice;
mod symmetry;
