//! Typed expressions.

use super::{FunctionId, Type, Value, VarId};
use crate::Span;

/// An expression whose operands are known to fit.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// A type that holds its value, if it does not fault and every variable lies in its own type. For an integer this
    /// is a range wherever one can be worked out.
    pub ty: Type,
    /// Its text.
    pub span: Span,
}

/// What an expression computes. Integers and reals never meet: the checker puts in [`Unary::ToReal`].
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal `bool`, integer, real or variant.
    Constant(Value),
    /// `x` or `next(x)`.
    Variable(VarId, Time),
    /// The variable of the enclosing quantifier whose [`Binder`] has this id.
    Bound(usize),
    /// An operator with one operand.
    Unary(Unary, Box<Expr>),
    /// An operator with two operands, which have the same type but for the bounds of integers.
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `if condition { then } else { otherwise }`
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `[a, b, c]` or `[a; 3]`: every element, in the order of the indices of [`Expr::ty`].
    Array(Vec<Expr>),
    /// `array[index]`
    Index(Box<Expr>, Box<Expr>),
    /// An array, an index and a value: the same array but for that element.
    Update(Box<Expr>, Box<Expr>, Box<Expr>),
    /// An uninterpreted function, applied.
    Apply(FunctionId, Vec<Expr>),
    /// `forall i: T => body` or `exists i: T => body`. Only a solver can take a type that is not finite.
    Quantified(Quantifier, Binder, Box<Expr>),
}

/// Which end of a step a variable is read at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Time {
    /// `x`
    Current,
    /// `next(x)`
    Next,
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// `!a`
    Not,
    /// `-a`
    Negate,
    /// `abs(a)`
    Abs,
    /// `real(a)`, of an integer.
    ToReal,
    /// `a as u8`: an integer, [wrapped](Type::wrap) into the type of this expression.
    Wrap,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// `a && b`
    And,
    /// `a || b`
    Or,
    /// `a => b`
    Implies,
    /// `a == b`, on any type.
    Equal,
    /// `a != b`, on any type.
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`: exact between reals, and rounded toward zero between integers. Zero for `b` is a fault.
    Divide,
    /// `a % b`, between integers: `a - a / b * b`. Zero for `b` is a fault.
    Remainder,
    /// `min(a, b)`
    Min,
    /// `max(a, b)`
    Max,
    /// `a & b`, between integers of a finite type, in two's complement.
    BitAnd,
    /// `a | b`, likewise.
    BitOr,
    /// `a ^ b`, likewise.
    BitXor,
}

impl Binary {
    /// Its result, if it is an operator on bits.
    pub fn on_bits(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::BitAnd => Some(a & b),
            Self::BitOr => Some(a | b),
            Self::BitXor => Some(a ^ b),
            _ => None,
        }
    }
}

/// `forall` or `exists`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// For every value.
    Forall,
    /// For some value.
    Exists,
}

/// The variable of a quantifier.
#[derive(Clone, Debug)]
pub struct Binder {
    /// What [`ExprKind::Bound`] calls it. No quantifier lies inside another with the same id.
    pub id: usize,
    /// What it ranges over. This is never an array.
    pub ty: Type,
}

impl Expr {
    /// Its direct operands, from left to right.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Constant(_) | ExprKind::Variable(..) | ExprKind::Bound(_) => Vec::new(),
            ExprKind::Unary(_, a) | ExprKind::Quantified(_, _, a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) => vec![a, b],
            ExprKind::If(a, b, c) | ExprKind::Update(a, b, c) => vec![a, b, c],
            ExprKind::Array(all) | ExprKind::Apply(_, all) => all.iter().collect(),
        }
    }

    pub(super) fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Constant(_) | ExprKind::Variable(..) | ExprKind::Bound(_) => Vec::new(),
            ExprKind::Unary(_, a) | ExprKind::Quantified(_, _, a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) => vec![a, b],
            ExprKind::If(a, b, c) | ExprKind::Update(a, b, c) => vec![a, b, c],
            ExprKind::Array(all) | ExprKind::Apply(_, all) => all.iter_mut().collect(),
        }
    }

    /// Whether it is `other` again, wherever that was written.
    pub fn is_same(&self, other: &Expr) -> bool {
        let is_alike = match (&self.kind, &other.kind) {
            (ExprKind::Constant(a), ExprKind::Constant(b)) => a == b,
            (ExprKind::Variable(a, at), ExprKind::Variable(b, time)) => (a, at) == (b, time),
            (ExprKind::Bound(a), ExprKind::Bound(b)) => a == b,
            (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) => a == b,
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
            (ExprKind::Apply(a, _), ExprKind::Apply(b, _)) => a == b,
            (ExprKind::Quantified(a, x, _), ExprKind::Quantified(b, y, _)) => (a, x.id, &x.ty) == (b, y.id, &y.ty),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        let (own, others) = (self.operands(), other.operands());
        is_alike
            && self.ty == other.ty
            && own.len() == others.len()
            && own.iter().zip(others).all(|(a, b)| a.is_same(b))
    }

    /// The first expression in it that is `wanted`, which may be itself.
    pub fn find(&self, wanted: &impl Fn(&Expr) -> bool) -> Option<&Expr> {
        if wanted(self) { Some(self) } else { self.operands().into_iter().find_map(|operand| operand.find(wanted)) }
    }

    /// Calls `visit` on it and on every expression inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    /// The variables that it reads at `time`, with repeats.
    pub fn reads(&self, time: Time) -> Vec<VarId> {
        let mut read = Vec::new();
        self.walk(&mut |expr| match expr.kind {
            ExprKind::Variable(variable, at) if at == time => read.push(variable),
            _ => {}
        });
        read
    }
}
