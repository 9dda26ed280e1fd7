//! Formulas of linear temporal logic.

use std::fmt;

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

impl<P> Formula<P> {
    /// Applies a connective to one formula.
    pub fn prefix(connective: Prefix, operand: Self) -> Self {
        Self::Prefix(connective, Box::new(operand))
    }

    /// Applies a connective to two formulas.
    pub fn infix(connective: Infix, left: Self, right: Self) -> Self {
        Self::Infix(connective, Box::new(left), Box::new(right))
    }

    /// The same formula over other propositions, which are visited from left to right.
    pub fn map<Q>(&self, mut rename: impl FnMut(&P) -> Q) -> Formula<Q> {
        let Ok(formula) = self.try_map(|proposition| Ok::<_, std::convert::Infallible>(rename(proposition)));
        formula
    }

    /// Like [`map`](Self::map), for a renaming that can fail.
    ///
    /// # Errors
    ///
    /// The first error from `rename`.
    pub fn try_map<Q, E>(&self, mut rename: impl FnMut(&P) -> Result<Q, E>) -> Result<Formula<Q>, E> {
        self.try_fold(|layer| match layer {
            Layer::Constant(value) => Ok(Formula::Constant(value)),
            Layer::Proposition(proposition) => rename(proposition).map(Formula::Proposition),
            Layer::Prefix(connective, operand) => Ok(Formula::prefix(connective, operand)),
            Layer::Infix(connective, left, right) => Ok(Formula::infix(connective, left, right)),
        })
    }

    /// Computes a value for each subformula from those of its operands, from left to right.
    /// It does not recurse, since a conjunction over a collection nests as deep as the collection is long.
    pub fn fold<T>(&self, mut combine: impl FnMut(Layer<'_, P, T>) -> T) -> T {
        let Ok(value) = self.try_fold(|layer| Ok::<_, std::convert::Infallible>(combine(layer)));
        value
    }

    /// Like [`fold`](Self::fold), for a computation that can fail.
    ///
    /// # Errors
    ///
    /// The first error from `combine`.
    pub fn try_fold<T, E>(&self, mut combine: impl FnMut(Layer<'_, P, T>) -> Result<T, E>) -> Result<T, E> {
        let mut parents_first = Vec::new();
        let mut pending = vec![self];
        while let Some(formula) = pending.pop() {
            parents_first.push(formula);
            match formula {
                Self::Constant(_) | Self::Proposition(_) => {}
                Self::Prefix(_, operand) => pending.push(operand),
                Self::Infix(_, left, right) => pending.extend([&**left, &**right]),
            }
        }

        let mut values = Vec::new();
        for formula in parents_first.into_iter().rev() {
            let mut operand = || values.pop().expect("operands come before their connective");
            let layer = match formula {
                Self::Constant(value) => Layer::Constant(*value),
                Self::Proposition(proposition) => Layer::Proposition(proposition),
                Self::Prefix(connective, _) => Layer::Prefix(*connective, operand()),
                Self::Infix(connective, ..) => {
                    let right = operand();
                    Layer::Infix(*connective, operand(), right)
                }
            };
            values.push(combine(layer)?);
        }
        Ok(values.pop().expect("the whole formula comes last"))
    }
}

impl<P> std::ops::Not for Formula<P> {
    type Output = Self;

    fn not(self) -> Self {
        Self::prefix(Prefix::Not, self)
    }
}

/// Promela's syntax, with parentheses around every operand that has two operands itself.
/// Propositions are printed as they are.
impl<P: fmt::Display> fmt::Display for Formula<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.fold(|layer| match layer {
            Layer::Constant(value) => value.to_string(),
            Layer::Proposition(proposition) => proposition.to_string(),
            // Promela reads `!!` as one token, the sorted send.
            Layer::<_, String>::Prefix(Prefix::Not, operand) if !operand.starts_with('!') => format!("!{operand}"),
            Layer::Prefix(connective, operand) => format!("{} {operand}", connective.symbol()),
            Layer::Infix(connective, left, right) => format!("({left} {} {right})", connective.symbol()),
        });
        f.write_str(if matches!(self, Self::Infix(..)) { &text[1..text.len() - 1] } else { &text })
    }
}

/// The top of a formula, with each operand replaced by what [`Formula::fold`] computed for it.
#[derive(Debug)]
pub enum Layer<'a, P, T> {
    /// `true` or `false`.
    Constant(bool),
    /// A proposition.
    Proposition(&'a P),
    /// A connective and the value of its operand.
    Prefix(Prefix, T),
    /// A connective and the values of its operands.
    Infix(Infix, T, T),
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

impl Prefix {
    /// How Promela spells it.
    fn symbol(self) -> &'static str {
        match self {
            Self::Not => "!",
            Self::Next => "X",
            Self::Always => "[]",
            Self::Eventually => "<>",
        }
    }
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

impl Infix {
    /// How Promela spells it.
    fn symbol(self) -> &'static str {
        match self {
            Self::And => "&&",
            Self::Or => "||",
            Self::Implies => "->",
            Self::Iff => "<->",
            Self::Until => "U",
            Self::WeakUntil => "W",
            Self::Release => "V",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_and_prints_from_left_to_right() {
        let [p, q, r] = ["p", "q", "r"].map(Formula::Proposition);
        let response = Formula::infix(Infix::Implies, !!p, Formula::prefix(Prefix::Eventually, q));
        let formula = Formula::infix(Infix::Until, Formula::prefix(Prefix::Always, response), r);
        assert_eq!(formula.to_string(), "[] (! !p -> <> q) U r");

        let mut indices = 0..;
        assert_eq!(formula.map(|_| indices.next().unwrap()).to_string(), "[] (! !0 -> <> 1) U 2");
    }
}
