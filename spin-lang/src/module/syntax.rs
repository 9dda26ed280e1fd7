//! A module as it was written. Nothing here is resolved or checked.

use super::{Binary, Quantifier, Role, Unary, Value};
use crate::Span;
pub(super) use crate::ast::Name;

pub(super) enum Item {
    /// An input, output, local or parameter.
    Variable {
        role: Role,
        name: Name,
        ty: Type,
        value: Option<Choice>,
    },
    Define {
        name: Name,
        ty: Option<Type>,
        value: Expr,
    },
    /// A `define` with parameters, which is expanded at each call.
    Macro {
        name: Name,
        parameters: Vec<(Name, Type)>,
        body: Expr,
    },
    Const {
        name: Name,
        value: Expr,
    },
    Function {
        name: Name,
        parameters: Vec<Type>,
        result: Type,
    },
    /// `type`, `enum`, `struct` or `sort`.
    Type {
        name: Name,
        ty: Type,
    },
    Axiom(Expr),
    Transition {
        commands: Vec<Command>,
        span: Span,
    },
}

impl Item {
    pub(super) fn name(&self) -> Option<&Name> {
        match self {
            Self::Variable { name, .. }
            | Self::Define { name, .. }
            | Self::Macro { name, .. }
            | Self::Const { name, .. }
            | Self::Function { name, .. }
            | Self::Type { name, .. } => Some(name),
            Self::Axiom(_) | Self::Transition { .. } => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Type {
    pub(super) kind: Box<TypeKind>,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum TypeKind {
    Range(Range),
    /// Each variant has the types of what it carries.
    Enum(Option<Name>, Vec<(Name, Vec<Type>)>),
    Record(Name, Vec<(Name, Type)>),
    Sort(Name),
    Array {
        element: Type,
        index: Type,
    },
    /// The name of a type or, as the index of an array, its length.
    Expr(Expr),
}

#[derive(Clone)]
pub(super) struct Range {
    pub(super) low: Expr,
    pub(super) high: Expr,
    pub(super) is_inclusive: bool,
}

pub(super) struct Command {
    pub(super) label: Option<Name>,
    pub(super) guard: Option<Expr>,
    pub(super) body: Vec<Statement>,
    pub(super) span: Span,
}

pub(super) enum Statement {
    Assign(Assignment),
    Let(Name, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Match(Expr, Vec<Arm<Vec<Statement>>>),
    For(Name, Type, Vec<Statement>),
}

#[derive(Clone)]
pub(super) struct Arm<T> {
    pub(super) patterns: Vec<Pattern>,
    pub(super) guard: Option<Expr>,
    pub(super) body: T,
}

#[derive(Clone)]
pub(super) enum Pattern {
    Anything,
    /// A constant, or a variant by its bare name.
    Value(Expr),
    Range(Range),
    /// With a name for each value that it carries.
    Variant(Name, Vec<Name>),
}

#[derive(Clone, Copy)]
pub(super) enum Shift {
    Left,
    Right,
}

pub(super) struct Assignment {
    /// `next(x)`, with any indices and fields.
    pub(super) place: Expr,
    pub(super) value: Choice,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum Choice {
    Exactly(Expr),
    OneOf(Vec<Expr>),
    Between(Range),
    Such(Name, Expr),
    /// `any`, or the name of a type.
    All(Name),
}

#[derive(Clone)]
pub(super) struct Expr {
    pub(super) kind: Box<ExprKind>,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum ExprKind {
    Literal(Value),
    /// The Rust value with this index.
    Splice(usize),
    Name(Name),
    /// `Mode::Climb`, or `Message::Data(1)`
    Variant(Name, Name, Vec<Expr>),
    Next(Name),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    /// `x in set`
    Member(Expr, Choice),
    If(Expr, Expr, Expr),
    Array(Vec<Expr>),
    Repeat(Expr, Type),
    Index(Expr, Expr),
    Call(Name, Vec<Expr>),
    Quantified(Quantifier, Name, Type, Expr),
    /// `sum i: T => e`
    Sum(Name, Type, Expr),
    /// `[for i: T => e]`
    Comprehension(Name, Type, Expr),
    Record(Name, Vec<(Name, Expr)>),
    Field(Expr, Name),
    Method(Expr, Name, Vec<Expr>),
    Cast(Expr, Type),
    Shift(Shift, Expr, Expr),
    Let(Name, Expr, Expr),
    Match(Expr, Vec<Arm<Expr>>),
    /// `first -> later`
    Arrow(Expr, Expr),
}

impl Expr {
    pub(super) fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind: Box::new(kind), span }
    }

    pub(super) fn binary(operator: Binary, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        Self::new(ExprKind::Binary(operator, left, right), span)
    }
}
