//! Formulas of linear temporal logic.

/// A formula over propositions of type `P`. It speaks of an infinite run, from its first state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula<P> {
    /// `true` or `false`.
    Constant(bool),
    /// The proposition holds in the first state.
    Proposition(P),
    /// A connective applied to one formula.
    Prefix(Prefix, Box<Formula<P>>),
    /// A connective applied to two.
    Infix(Infix, Box<Formula<P>>, Box<Formula<P>>),
}

/// A connective with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prefix {
    /// `!`
    Not,
    /// `X`
    Next,
    /// `[]`
    Always,
    /// `<>`
    Eventually,
}

/// A connective with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Infix {
    /// `&&`
    And,
    /// `||`
    Or,
    /// `->`
    Implies,
    /// `<->`
    Iff,
    /// `U`
    Until,
    /// `W`
    WeakUntil,
    /// `V`
    Release,
}
