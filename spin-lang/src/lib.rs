//! The languages of spin-dsl: Promela and LTL, from text to checked guarded commands.

#![forbid(unsafe_code)]

pub mod ast;
mod diagnostic;
pub mod ltl;
mod operator;
mod source;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use operator::{BinaryOp, UnaryOp};
pub use source::{FileId, Position, Sources, Span};
