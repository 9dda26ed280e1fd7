//! SMT-LIB terms, with truth values folded away, so that what plainly cannot happen needs no query.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;

use easy_smt::{Context, ContextBuilder, SExpr};
use indexmap::IndexMap;
use num_rational::BigRational;
use spin_lang::module::Type;

/// Builds terms. Equal terms are one [`SExpr`].
pub(super) struct Terms {
    context: Context,
    symbols: Cell<usize>,
    /// The type of each symbol from [`Self::unknown`].
    unknowns: RefCell<IndexMap<SExpr, Type>>,
    /// Whether the terms are never printed, so that one costs nothing more for being mentioned again.
    pub(super) is_shared: bool,
}

/// A condition that is evaluated, and so may fault instead. Where it faults, `holds` means nothing.
#[derive(Clone, Copy)]
pub(super) struct Partial {
    pub(super) holds: SExpr,
    pub(super) faults: SExpr,
}

impl Partial {
    /// Whether it holds or faults.
    pub(super) fn either(self, terms: &Terms) -> SExpr {
        terms.any([self.holds, self.faults])
    }
}

impl Terms {
    /// The operators that SMT-LIB lacks. Its `div` and `mod` leave a remainder that is never negative, and ours are
    /// Rust's. As functions, they mention each operand once however deeply they nest.
    pub(super) const PRELUDE: &str = "\
        (define-fun int-quotient ((a Int) (b Int)) Int (ite (>= a 0) (div a b) (- (div (- a) b))))\n\
        (define-fun int-remainder ((a Int) (b Int)) Int (ite (>= a 0) (mod a b) (- (mod (- a) b))))\n\
        (define-fun int-abs ((a Int)) Int (ite (>= a 0) a (- a)))\n\
        (define-fun int-min ((a Int) (b Int)) Int (ite (<= a b) a b))\n\
        (define-fun int-max ((a Int) (b Int)) Int (ite (<= a b) b a))\n\
        (define-fun real-abs ((a Real)) Real (ite (>= a 0.0) a (- a)))\n\
        (define-fun real-min ((a Real) (b Real)) Real (ite (<= a b) a b))\n\
        (define-fun real-max ((a Real) (b Real)) Real (ite (<= a b) b a))\n";

    pub(super) fn new() -> Self {
        let context = ContextBuilder::new().build().expect("a context with no solver does no input or output");
        Self { context, symbols: Cell::new(0), unknowns: RefCell::default(), is_shared: false }
    }

    /// Terms that have no `let`, for decision diagrams.
    #[cfg(feature = "bdd")]
    pub(super) fn shared() -> Self {
        Self { is_shared: true, ..Self::new() }
    }

    /// A fresh symbol for a scalar of type `ty`.
    pub(super) fn unknown(&self, label: &str, ty: &Type) -> SExpr {
        let symbol = self.fresh(label);
        self.unknowns.borrow_mut().insert(symbol, ty.clone());
        symbol
    }

    #[cfg(feature = "bdd")]
    pub(super) fn unknowns(&self) -> IndexMap<SExpr, Type> {
        self.unknowns.borrow().clone()
    }

    /// Whether an atom is a truth value, or an unknown that stands for one.
    #[cfg(feature = "bdd")]
    pub(super) fn is_truth_valued(&self, atom: SExpr) -> bool {
        self.as_truth(atom).is_some() || self.unknowns.borrow().get(&atom) == Some(&Type::Bool)
    }

    /// What `body` makes of `value`, which is printed once for each result however often that mentions it.
    pub(super) fn naming(&self, name: &str, value: SExpr, body: impl FnOnce(SExpr) -> Vec<SExpr>) -> Vec<SExpr> {
        if self.is_shared || self.get_list(value).is_none() || self.get_i64(value).is_some() {
            return body(value);
        }
        let name = self.atom(name);
        body(name).into_iter().map(|it| self.call("let", [self.pairs([(name, value)]), it])).collect()
    }

    /// The operator and the operands of `term`, unless it is an atom or a list of binders.
    pub(super) fn split(&self, term: SExpr) -> Option<(&str, &[SExpr])> {
        let (&head, operands) = self.get_list(term)?.split_first()?;
        Some((self.get_atom(head)?, operands))
    }

    /// A symbol that no other is equal to. Its number sees to that: `label` is for people who read the queries, and
    /// loses every character that could mean something to a solver.
    pub(super) fn fresh(&self, label: &str) -> SExpr {
        let is_harmless = |c: char| c.is_ascii_alphanumeric() || " .@[]-".contains(c);
        let label: String = label.chars().map(|c| if is_harmless(c) { c } else { '_' }).collect();
        self.atom(format!("|{}:{label}|", self.symbols.replace(self.symbols.get() + 1)))
    }

    /// `(head operands..)`
    pub(super) fn call(&self, head: &str, operands: impl IntoIterator<Item = SExpr>) -> SExpr {
        self.list(std::iter::once(self.atom(head)).chain(operands).collect())
    }

    /// A function of `arguments`, of which there may be none.
    pub(super) fn apply(&self, function: SExpr, arguments: &[SExpr]) -> SExpr {
        if arguments.is_empty() { function } else { self.list([&[function], arguments].concat()) }
    }

    /// `((a b) ..)`, as binders have them.
    pub(super) fn pairs(&self, pairs: impl IntoIterator<Item = (SExpr, SExpr)>) -> SExpr {
        self.list(pairs.into_iter().map(|(a, b)| self.list(vec![a, b])).collect())
    }

    pub(super) fn truth(&self, value: bool) -> SExpr {
        if value { self.true_() } else { self.false_() }
    }

    fn as_truth(&self, term: SExpr) -> Option<bool> {
        [true, false].into_iter().find(|&value| term == self.truth(value))
    }

    pub(super) fn integer(&self, value: i64) -> SExpr {
        self.constant(&Type::Int, &BigRational::from_integer(value.into()))
    }

    /// The scalar of type `ty` that the exact evaluator holds as `value`.
    pub(super) fn constant(&self, ty: &Type, value: &BigRational) -> SExpr {
        let (numerator, denominator) = (value.numer().magnitude(), value.denom());
        let magnitude = match ty {
            Type::Bool => return self.truth(*value != BigRational::default()),
            Type::Real if value.is_integer() => self.atom(format!("{numerator}.0")),
            Type::Real => self.rdiv(self.atom(format!("{numerator}.0")), self.atom(format!("{denominator}.0"))),
            _ => self.atom(numerator.to_string()),
        };
        if *value < BigRational::default() { self.negate(magnitude) } else { magnitude }
    }

    /// The same for each scalar of a value of `ty`.
    pub(super) fn constants(&self, ty: &Type, value: &[BigRational]) -> Vec<SExpr> {
        value.iter().map(|scalar| self.constant(ty.cell(), scalar)).collect()
    }

    pub(super) fn not(&self, term: SExpr) -> SExpr {
        self.as_truth(term).map_or_else(|| self.context.not(term), |value| self.truth(!value))
    }

    pub(super) fn all(&self, terms: impl IntoIterator<Item = SExpr>) -> SExpr {
        self.junction("and", true, terms.into_iter().collect())
    }

    pub(super) fn any(&self, terms: impl IntoIterator<Item = SExpr>) -> SExpr {
        self.junction("or", false, terms.into_iter().collect())
    }

    fn junction(&self, operator: &str, unit: bool, mut terms: Vec<SExpr>) -> SExpr {
        terms.retain(|&term| term != self.truth(unit));
        match terms[..] {
            [] => self.truth(unit),
            [only] => only,
            _ if terms.contains(&self.truth(!unit)) => self.truth(!unit),
            _ => self.call(operator, terms),
        }
    }

    pub(super) fn implies(&self, premise: SExpr, conclusion: SExpr) -> SExpr {
        self.any([self.not(premise), conclusion])
    }

    pub(super) fn ite(&self, condition: SExpr, then: SExpr, otherwise: SExpr) -> SExpr {
        match self.as_truth(condition) {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            None => self.context.ite(condition, then, otherwise),
        }
    }

    /// Whether two values, each a list of scalars, are the same.
    pub(super) fn equal(&self, left: &[SExpr], right: &[SExpr]) -> SExpr {
        self.all(left.iter().zip(right).map(|(&a, &b)| match (self.get_i64(a), self.get_i64(b)) {
            _ if a == b => self.truth(true),
            (Some(a), Some(b)) => self.truth(a == b),
            _ => self.eq(a, b),
        }))
    }

    pub(super) fn at_most(&self, left: SExpr, right: SExpr) -> SExpr {
        let known = self.get_i64(left).zip(self.get_i64(right));
        known.map_or_else(|| self.lte(left, right), |(left, right)| self.truth(left <= right))
    }

    /// Whether a scalar of the right sort lies in `ty`.
    pub(super) fn within(&self, term: SExpr, ty: &Type) -> SExpr {
        match (ty, ty.bounds()) {
            (Type::Nat, _) => self.at_most(self.integer(0), term),
            (Type::Bool, _) | (_, None) => self.truth(true),
            (_, Some((min, max))) => {
                self.all([self.at_most(self.integer(min), term), self.at_most(term, self.integer(max))])
            }
        }
    }

    /// Whether `body` is true for some values of `variables`, each a symbol and its sort.
    pub(super) fn exists(&self, variables: &[(SExpr, SExpr)], body: SExpr) -> SExpr {
        if variables.is_empty() || self.as_truth(body).is_some() {
            return body;
        }
        self.call("exists", [self.pairs(variables.iter().copied()), body])
    }

    /// `term` with some symbols replaced. `known` has those, and remembers what has been done.
    pub(super) fn substitute(&self, term: SExpr, known: &mut HashMap<SExpr, SExpr>) -> SExpr {
        if let Some(&result) = known.get(&term) {
            return result;
        }
        let Some(items) = self.get_list(term) else { return term };
        let result = self.list(items.iter().map(|&it| self.substitute(it, known)).collect());
        known.insert(term, result);
        result
    }

    /// The conditions that `term` is the conjunction of.
    pub(super) fn conjuncts(&self, term: SExpr) -> Vec<SExpr> {
        match self.split(term) {
            Some(("and", operands)) => operands.iter().flat_map(|&it| self.conjuncts(it)).collect(),
            _ => Vec::from_iter((term != self.truth(true)).then_some(term)),
        }
    }

    /// A condition that cannot fault.
    pub(super) fn total(&self, holds: SExpr) -> Partial {
        Partial { holds, faults: self.truth(false) }
    }

    /// `a && b && ..`: each is evaluated only if those before it hold. Halving keeps the term shallow.
    pub(super) fn sequence(&self, parts: &[Partial]) -> Partial {
        match parts {
            [] => self.total(self.truth(true)),
            [only] => *only,
            _ => {
                let (first, rest) = parts.split_at(parts.len() / 2);
                let (first, rest) = (self.sequence(first), self.sequence(rest));
                let faults = self.any([first.faults, self.all([first.holds, rest.faults])]);
                Partial { holds: self.all([first.holds, rest.holds]), faults }
            }
        }
    }

    pub(super) fn negation(&self, part: Partial) -> Partial {
        Partial { holds: self.not(part.holds), ..part }
    }

    /// Whether `part` holds, and does not fault.
    pub(super) fn succeeds(&self, part: Partial) -> SExpr {
        self.all([part.holds, self.not(part.faults)])
    }
}

impl Deref for Terms {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
