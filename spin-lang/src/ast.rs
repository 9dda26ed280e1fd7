//! Promela as it was written, after the preprocessor has run and inline calls have been pasted in.
//! Nothing here is resolved or checked: a name may be undeclared and a count may not be constant.

#![expect(missing_docs, reason = "a node that mirrors one piece of syntax is described by its name")]

use std::sync::Arc;

use crate::ltl::Formula;
use crate::{BinaryOp, Span, UnaryOp};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Item {
    Variables(Vec<Variable>),
    Mtype {
        subtype: Option<Name>,
        names: Vec<Name>,
    },
    Typedef {
        name: Name,
        fields: Vec<Variable>,
    },
    Proctype(Box<Proctype>),
    Never {
        name: Option<Name>,
        body: Block,
    },
    /// `trace`, or `notrace` if negated.
    Trace {
        negated: bool,
        body: Block,
    },
    /// Each proposition is a largest subexpression with no temporal connective, `->` or `<->` in it.
    Ltl {
        name: Option<Name>,
        formula: Formula<Expr>,
        span: Span,
    },
}

/// One declared name: `byte a, b` is two of these.
#[derive(Clone, Debug)]
pub struct Variable {
    pub hidden: bool,
    pub ty: Type,
    pub name: Name,
    pub length: Option<Expr>,
    pub initialiser: Option<Initialiser>,
}

#[derive(Clone, Debug)]
pub enum Type {
    Bit,
    Bool,
    Byte,
    Pid,
    Short,
    Int,
    Unsigned { width: Box<Expr> },
    Mtype { subtype: Option<Name> },
    Chan,
    Record(Name),
}

#[derive(Clone, Debug)]
pub enum Initialiser {
    Value(Expr),
    List(Vec<Expr>),
    Channel { capacity: Expr, fields: Vec<Type> },
}

/// A `proctype`, a `D_proctype`, or `init`, which is one active process of that name.
#[derive(Clone, Debug)]
pub struct Proctype {
    pub name: Name,
    /// How many start with the system. A bare `active` is the constant 1.
    pub active: Option<Expr>,
    pub deterministic: bool,
    pub parameters: Vec<Variable>,
    pub priority: Option<Expr>,
    pub provided: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub labels: Vec<Name>,
    pub kind: StatementKind,
    /// Without the labels. For a statement that contains others, just its opening token.
    pub span: Span,
    /// What a trace shows for it, on one line. For a statement that contains others, just its opening token.
    pub text: Arc<str>,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Declare(Vec<Variable>),
    /// `xr` or `xs`.
    Exclusive(ChannelEnd, Vec<Path>),
    /// An expression, `skip` (the constant 1) and `run` included.
    Condition(Expr),
    /// Also `x++`, `x--`, and `return e` in an inline called as `x = f()`.
    Assign(Path, Expr),
    Send {
        channel: Path,
        sorted: bool,
        fields: Vec<Expr>,
    },
    Receive {
        receive: Receive,
        keep: bool,
    },
    Assert(Expr),
    /// `printf` with its escapes decoded. `printm(e)` has the format `%e`.
    Print {
        format: String,
        arguments: Vec<Expr>,
    },
    SetPriority {
        pid: Expr,
        priority: Expr,
    },
    Else,
    Goto(Name),
    Break,
    /// What a label with nothing after it labels.
    Empty,
    If(Vec<Vec<Statement>>),
    Do(Vec<Vec<Statement>>),
    For {
        variable: Path,
        domain: Domain,
        body: Block,
    },
    Select {
        variable: Path,
        low: Expr,
        high: Expr,
    },
    Atomic(Block),
    DStep(Block),
    Block(Block),
    /// An inline's body, with the arguments pasted in.
    Inline(Block),
    Unless {
        main: Box<Statement>,
        escape: Box<Statement>,
    },
}

#[derive(Clone, Debug)]
pub enum Domain {
    Range(Expr, Expr),
    /// The indices of an array or the messages in a channel.
    In(Path),
}

/// The part that `c?m`, `c?<m>` and `c?[m]` share.
#[derive(Clone, Debug)]
pub struct Receive {
    pub channel: Path,
    /// `??`
    pub random: bool,
    pub fields: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    /// A variable, `_`, or an mtype constant, which the parser cannot tell from a variable.
    Path(Path),
    /// A literal or `eval(e)`.
    Value(Expr),
}

/// `a[i].b.c[j]`. The predefined names `_`, `_pid`, `_nr_pr`, `_last` and `_priority` are paths too.
#[derive(Clone, Debug)]
pub struct Path {
    /// Never empty.
    pub segments: Vec<Segment>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub name: Name,
    pub index: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A number, a character, `true`, `false` or `skip`.
    Constant(i32),
    Path(Path),
    Unary(UnaryOp, Expr),
    Binary(BinaryOp, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Channel(ChannelQuery, Path),
    Poll(Receive),
    Run {
        proctype: Name,
        arguments: Vec<Expr>,
        priority: Option<Expr>,
    },
    Timeout,
    /// `np_`
    NonProgress,
    Enabled(Expr),
    PcValue(Expr),
    GetPriority(Expr),
    /// `P[pid]@label`
    RemoteLabel {
        proctype: Name,
        pid: Option<Expr>,
        label: Name,
    },
    /// `P[pid]:variable`
    RemoteVariable {
        proctype: Name,
        pid: Option<Expr>,
        variable: Path,
    },
    /// `rust { .. }`. The span covers the keyword and both braces; this lists the identifiers inside.
    Rust(Vec<Name>),
}

/// `len`, `empty`, `nempty`, `full` or `nfull`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelQuery {
    Len,
    Empty,
    NotEmpty,
    Full,
    NotFull,
}

/// The side of a channel that `xs` or `xr` reserves for one process. Each is a bit, so that a byte holds a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelEnd {
    /// `xs`
    Send = 1,
    /// `xr`
    Receive = 2,
}

impl ChannelEnd {
    /// The keyword that reserves it.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Send => "xs",
            Self::Receive => "xr",
        }
    }
}
