//! The languages of spin-dsl: Promela, LTL and synchronous modules, from text to a checked IR.

#![forbid(unsafe_code)]

pub mod ast;
mod compile;
mod diagnostic;
mod files;
pub mod ir;
mod lexer;
pub mod limits;
mod lower;
pub mod ltl;
pub mod module;
mod operator;
mod parse;
mod preprocess;
mod render;
mod source;
mod token;
mod wording;

pub use compile::{Text, compile, compile_formula};
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use files::{Disk, Files, decode};
pub use operator::{BinaryOp, UnaryOp};
pub use parse::{parse, parse_formula, parse_formula_over_names};
pub use preprocess::{Macros, Preprocessor};
pub use source::{FileId, Position, Sources, Span};
pub use wording::{count, nearest};
