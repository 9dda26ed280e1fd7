//! The semantics and the search engines of spin-dsl.

pub mod automata;
