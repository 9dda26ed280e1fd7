//! Tests of the languages, through the crate's public interface.

mod diagnostics;
mod formula;
mod limits;
mod outline;
mod preprocess;
mod support;
mod syntax;
