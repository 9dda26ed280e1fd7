//! What generated code calls. None of it is public API.

use std::io;
use std::path::Path;

pub use spin_core::rust::{
    ActiveOperand, Arguments, Arm, ArmKind, ArmKinds, ArmSite, Atomic, Await, AwaitFuture, Body, Call, Definition,
    EditionProbe, Inspection, Loan, Local, Operand, PassiveOperand, Polls, PollsOther, Probe, ProbeBorrowed,
    ProbeOpaque, ProbeOwned, ProbeShown, Process, SharedParameter, Test, UseSite, choose, choose_among, first,
    may_write, next_call, next_statement, or_unwind, picked, print, unseen_statements,
};
pub use spin_core::{Frame, Native, Outcome};
pub use spin_lang::ir::{ChannelEnd, ChannelQuery, Kind, LabelId, ProcessQuery, ProctypeId, Scalar, Scope, Width};
pub use spin_lang::{BinaryOp, Text, UnaryOp};
use spin_lang::{Files, Preprocessor};
pub use spin_macros::{include_promela, ltl, module, promela, select};

pub use crate::Model;
pub use crate::controller::domain::{Listing, Many, One, arrays, combinations, options, values};
pub use crate::controller::literal::{DebugLiteral, OwnLiteral, Spelled};
use crate::error::or_panic;
pub use crate::join::{Join, TryJoin};
pub use crate::ltl::subject::{KnownSubject, Subject};
pub use crate::ltl::{self as connectives};
use crate::module::Value;

/// The keywords of `#[proctype]`, and nothing else that a name in a user's function could clash with.
pub mod keywords {
    pub use crate::{atomic, choose, end, label, progress, select, spawn, wait};
}

/// A Promela model that was checked and compiled by a macro.
pub struct Embedded<'a> {
    pub text: Text<'a>,
    pub definitions: &'a [(&'a str, &'a str)],
    pub files: &'a [(&'a str, &'a [u8])],
    pub commands: &'a [Native],
}

impl Embedded<'_> {
    #[track_caller]
    pub fn into_model(mut self) -> Model {
        let definitions = self.definitions.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let (text, commands) = (self.text, self.commands);
        or_panic(Model::compile(
            text,
            &Preprocessor { definitions, include_dirs: Vec::new() },
            &mut self,
            Some(commands),
        ))
    }
}

impl Files for Embedded<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, bytes)| bytes.to_vec()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// A formula in Promela's syntax.
pub fn formula(text: Text<'_>) -> connectives::Ltl {
    connectives::Ltl::from_text(text)
}

/// A module that a macro has checked, with the values of its splices.
pub fn build_module(text: Text<'_>, values: &[Value]) -> crate::Module {
    crate::Module::build(text, values)
}

#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be spliced into a module",
    note = "a module can use a `bool`, or an integer of up to 64 bits"
)]
pub trait Splice {
    fn splice(self) -> Value;
}

macro_rules! splice {
    ($($ty:ty)*) => {$(
        impl Splice for $ty {
            fn splice(self) -> Value {
                self.into()
            }
        }
    )*};
}
splice!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// A `pin!` whose result can be stored. The closure keeps the macro in use.
pub fn pin<F>(future: F, _: impl FnOnce()) -> std::pin::Pin<Box<F>> {
    Box::pin(future)
}

/// Stands in for a model or formula that has compile errors.
pub fn refused<T>() -> T {
    unreachable!("this is emitted only beside `compile_error!`")
}

/// The command with no statements.
pub fn skip(_: &mut Frame) -> Outcome {
    Outcome::Done
}

/// Runs a `rust { .. }` expression.
pub fn embedded<T: Embeddable>(frame: &mut Frame, code: impl FnOnce() -> T) -> i32 {
    frame.embedded(|| code().into_promela())
}

#[diagnostic::on_unimplemented(
    message = "a `rust {{ .. }}` expression cannot have the type `{Self}`",
    note = "Promela can use a `bool`, `()`, or an integer"
)]
pub trait Embeddable {
    fn into_promela(self) -> i32;
}

impl Embeddable for () {
    fn into_promela(self) -> i32 {
        1
    }
}

macro_rules! embeddable {
    ($($ty:ty)*) => {$(
        impl Embeddable for $ty {
            fn into_promela(self) -> i32 {
                fit(self)
            }
        }
    )*};
}
embeddable!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

fn fit<T: TryInto<i32> + Copy + std::fmt::Display>(value: T) -> i32 {
    value.try_into().unwrap_or_else(|_| panic!("{value} does not fit Promela's `int`"))
}

/// For `cargo spin`.
pub use spin_core::{BUILT_IN, escape_control};
