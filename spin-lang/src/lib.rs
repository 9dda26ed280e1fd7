//! The languages of spin-dsl: Promela and LTL, from text to checked guarded commands.

#![forbid(unsafe_code)]

pub mod ast;
mod diagnostic;
mod files;
mod lexer;
pub mod limits;
pub mod ltl;
mod operator;
mod parse;
mod preprocess;
mod render;
mod source;
mod token;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use files::{Disk, Files, decode};
pub use operator::{BinaryOp, UnaryOp};
pub use parse::{parse, parse_formula};
pub use preprocess::{Macros, Preprocessor};
pub use source::{FileId, Position, Sources, Span};
