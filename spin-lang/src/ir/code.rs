//! Guards and effects.

use std::sync::Arc;

use super::{ChannelEnd, ChannelQuery, Kind, LabelId, ProctypeId, Scalar};
use crate::{BinaryOp, Span, UnaryOp};

/// Statements that run as one. Only the first can block.
#[derive(Clone, Debug)]
pub struct Command {
    /// None at all for `skip`, `else` and jumps.
    pub statements: Vec<Statement>,
    /// Where it is written.
    pub span: Span,
    /// What a trace shows for it. Empty for the steps that the text only implies, such as leaving an `if`.
    pub text: Arc<str>,
}

/// One basic statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Statement {
    /// Blocks while the value is 0.
    Guard(Expr),
    /// Computes a value and ignores it.
    Evaluate(Expr),
    /// Stores a value.
    Assign(Cell, Expr),
    /// Stores one value in `count` adjacent cells.
    Fill { first: Cell, count: u32, value: Expr },
    /// Appends a message, or if `sorted` inserts it before the first larger one.
    Send { channel: Expr, sorted: bool, fields: Vec<Expr> },
    /// Takes a message, and removes it unless told to `keep` it.
    Receive { receive: Receive, keep: bool },
    /// In a `trace` block, matches a send as [`Statement::Receive`] matches a receive.
    Sent(Receive),
    /// Reports a failure if the value is 0, and carries on.
    Assert(Expr),
    /// Prints, in traces only. The arguments are always evaluated, since they can fault.
    Print { format: Arc<str>, arguments: Vec<(Kind, Expr)> },
    /// Changes a process's priority.
    SetPriority { pid: Expr, priority: Expr },
    /// Reserves one end of a channel for the process being created, and keeps its number in the local byte at `offset`.
    Reserve { channel: Expr, end: ChannelEnd, offset: u32 },
}

impl Statement {
    /// Whether there can be a state in which it is not executable.
    pub(crate) fn can_block(&self) -> bool {
        matches!(self, Self::Guard(_) | Self::Send { .. } | Self::Receive { .. } | Self::Sent(_))
    }
}

/// Which message a receive or poll looks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Receive {
    /// The channel.
    pub channel: Expr,
    /// Whether the message may be behind others.
    pub random: bool,
    /// One pattern for each field. A poll, or a receive that keeps its message, may have fewer.
    pub fields: Vec<Pattern>,
}

/// What a receive does with one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Requires this value.
    Match(Expr),
    /// Stores it.
    Store(Cell),
    /// Ignores it.
    Discard,
}

/// Which segment of the state an offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The globals.
    Global,
    /// The locals of the process that is moving.
    Local,
}

/// One scalar in the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The segment.
    pub scope: Scope,
    /// The offset in it when all of `indices` are 0.
    pub offset: u32,
    /// The array indices that are not known to be constant and in range.
    pub indices: Vec<Index>,
    /// What it holds.
    pub scalar: Scalar,
}

/// An array index, which is checked against `length` and then multiplied by `stride`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    /// The index.
    pub value: Expr,
    /// The number of elements.
    pub length: u32,
    /// The size of an element.
    pub stride: u32,
}

/// What can be asked about a pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProcessQuery {
    /// `enabled`
    Enabled,
    /// `pc_value`
    ControlLocation,
    /// `get_priority`
    Priority,
}

/// A variable that a `rust { .. }` expression names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Capture {
    /// The name.
    pub name: Arc<str>,
    /// Its value.
    pub value: Captured,
}

/// The value of a [`Capture`], in the shape that Rust code sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Captured {
    /// A number of this type.
    Scalar(Scalar, Expr),
    /// An array.
    Array(Vec<Captured>),
    /// A struct with these fields.
    Record(Vec<Capture>),
}

/// A 32-bit value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Expr {
    /// A number.
    Constant(i32),
    /// What a cell holds.
    Load(Cell),
    /// An operator with one operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator with two.
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// The second if the first is not 0, or else the third.
    Conditional(Box<[Expr; 3]>),
    /// A fact about a channel's length.
    Channel(ChannelQuery, Box<Expr>),
    /// Whether the receive is executable.
    Poll(Box<Receive>),
    /// The number of the channel with this index among the moving process's own.
    OwnChannel(u32),
    /// Starts a process and yields its pid. There is an argument for each leaf of each parameter.
    Run { proctype: ProctypeId, arguments: Vec<Expr>, priority: Option<Box<Expr>> },
    /// `_pid`
    Pid,
    /// `_nr_pr`
    ProcessCount,
    /// `timeout`
    Timeout,
    /// `np_`
    NonProgress,
    /// A fact about the process with this pid.
    Process(ProcessQuery, Box<Expr>),
    /// The lowest live pid of a proctype, or -1.
    FirstPid(ProctypeId),
    /// Whether the process `pid` is at `label`.
    RemoteLabel { pid: Box<Expr>, label: LabelId },
    /// The value at the offset of `cell` among the locals of the process `pid`, or 0 if that is no live `proctype`.
    RemoteLoad { proctype: ProctypeId, pid: Box<Expr>, cell: Cell },
    /// The Rust code at `span`, which only the macros can compile.
    Rust { span: Span, captures: Vec<Capture> },
}

impl Expr {
    /// The value, if it is a constant.
    pub fn constant(&self) -> Option<i32> {
        match *self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Whether evaluating it certainly changes nothing and cannot fault.
    pub fn is_harmless(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Pid => true,
            Self::Load(cell) => cell.indices.is_empty(),
            Self::Unary(_, operand) => operand.is_harmless(),
            Self::Binary(op, operands) => {
                let shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
                let worst = operands[1].constant().unwrap_or(if shift { 32 } else { 0 });
                op.apply(0, worst).is_some() && operands.iter().all(Self::is_harmless)
            }
            _ => false,
        }
    }

    /// Whether it and `other` are certainly never both true, as with `i < n` and `i >= n`.
    pub fn excludes(&self, other: &Self) -> bool {
        use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let (
            Self::Binary(a @ (Eq | Ne | Lt | Le | Gt | Ge), left),
            Self::Binary(b @ (Eq | Ne | Lt | Le | Gt | Ge), right),
        ) = (self, other)
        else {
            return false;
        };
        left == right && (-1..=1).all(|order| a.apply(order, 0) == Some(0) || b.apply(order, 0) == Some(0))
    }

    pub(crate) fn unary(op: UnaryOp, operand: Self) -> Self {
        match operand {
            Self::Constant(value) => Self::Constant(op.apply(value)),
            _ => Self::Unary(op, Box::new(operand)),
        }
    }

    pub(crate) fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let folded = match (op, left.constant(), right.constant()) {
            (BinaryOp::And, Some(0), _) => Some(0),
            (BinaryOp::Or, Some(left), _) if left != 0 => Some(1),
            (_, Some(left), Some(right)) => op.apply(left, right),
            _ => None,
        };
        folded.map_or_else(|| Self::Binary(op, Box::new([left, right])), Self::Constant)
    }

    pub(crate) fn conditional(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition {
            Self::Constant(0) => otherwise,
            Self::Constant(_) => then,
            _ => Self::Conditional(Box::new([condition, then, otherwise])),
        }
    }
}
