//! Formulas in negation normal form, shared and rewritten as they are built.
//!
//! The rules are those of Somenzi and Bloem (2000), which rest on syntactic implication, and of Etessami and
//! Holzmann (2000), which rest on pure eventualities. A term is always stored next to its negation, so each rule
//! is written once, for `&&` or for `U`, and its dual comes for free.

use std::collections::HashMap;
use std::ops::{Index, Not};

use indexmap::{IndexMap, IndexSet};
use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

use super::bdd::{Bdd, Bdds, Unions};
use super::limits::{Budget, MAX_DEPTH, Result, TooLarge};
use super::order::variable_order;

/// Conjunctions longer than this are not searched for operands that imply each other.
const MAX_COMPARED_OPERANDS: usize = 16;

/// A term in a [`Terms`]. The lowest bit tells it from its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TermId(u32);

impl TermId {
    pub(super) const TRUE: Self = Self(0);
    pub(super) const FALSE: Self = Self(1);
}

impl Not for TermId {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// `<> a` is `true U a`, and `[] a` is `false V a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// A condition on the first letter.
    Now(Bdd),
    /// Two or more operands, sorted, of which none is a conjunction.
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    Release(TermId, TermId),
}

impl Term {
    fn negated(&self) -> Self {
        match *self {
            Self::Now(letters) => Self::Now(!letters),
            Self::And(ref operands) => Self::Or(negate_all(operands)),
            Self::Or(ref operands) => Self::And(negate_all(operands)),
            Self::Next(a) => Self::Next(!a),
            Self::Until(a, b) => Self::Release(!a, !b),
            Self::Release(a, b) => Self::Until(!a, !b),
        }
    }
}

fn negate_all(terms: &[TermId]) -> Vec<TermId> {
    terms.iter().map(|&term| !term).collect()
}

/// What the syntax of a term shows.
#[derive(Clone, Copy)]
struct Traits {
    depth: u32,
    /// It is equivalent to `<>` of itself.
    eventual: bool,
    /// It has no `U`.
    safety: bool,
}

/// Conjuncts of the same shape merge into one, by conjoining what fills the hole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    /// `X _`
    Next,
    /// `a V _`
    ReleasedBy(TermId),
    /// `_ U b`
    Until(TermId),
    /// `<> [] _`
    Persistent,
}

/// The store of terms.
pub(super) struct Terms {
    pub(super) bdds: Bdds,
    terms: IndexSet<Term>,
    traits: Vec<Traits>,
    implications: HashMap<(TermId, TermId), bool>,
}

impl Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0 as usize]
    }
}

impl Terms {
    /// Rewrites a formula. Returns its term, and the store that holds it.
    pub(super) fn lower(formula: &Formula<usize>, unions: Unions, budget: Budget) -> Result<(Self, TermId)> {
        let bdds = Bdds::new(variable_order(formula)?, unions, budget);
        let mut terms = Self { bdds, terms: IndexSet::new(), traits: Vec::new(), implications: HashMap::new() };
        terms.intern(Term::Now(Bdd::TRUE))?;
        let root = formula.try_fold(|layer| terms.lower_layer(layer))?;
        Ok((terms, root))
    }

    fn lower_layer(&mut self, layer: Layer<'_, usize, TermId>) -> Result<TermId> {
        match layer {
            Layer::Constant(value) => Ok(if value { TermId::TRUE } else { TermId::FALSE }),
            Layer::Proposition(&index) => {
                let letters = self.bdds.proposition(index);
                self.intern(Term::Now(letters))
            }
            Layer::Prefix(Prefix::Not, a) => Ok(!a),
            Layer::Prefix(Prefix::Next, a) => self.next(a),
            Layer::Prefix(Prefix::Always, a) => self.release(TermId::FALSE, a),
            Layer::Prefix(Prefix::Eventually, a) => self.until(TermId::TRUE, a),
            Layer::Infix(Infix::And, a, b) => self.and(&[a, b]),
            Layer::Infix(Infix::Or, a, b) => self.or(&[a, b]),
            Layer::Infix(Infix::Implies, a, b) => self.or(&[!a, b]),
            Layer::Infix(Infix::Iff, a, b) => {
                let cases = [self.and(&[a, b])?, self.and(&[!a, !b])?];
                self.or(&cases)
            }
            Layer::Infix(Infix::Until, a, b) => self.until(a, b),
            Layer::Infix(Infix::Release, a, b) => self.release(a, b),
            Layer::Infix(Infix::WeakUntil, a, b) => {
                let either = self.or(&[a, b])?;
                self.release(b, either)
            }
        }
    }

    /// Whether the syntax alone shows that `term` is a safety property.
    pub(super) fn is_syntactically_safe(&self, term: TermId) -> bool {
        self.traits(term).safety
    }

    /// The operands of a conjunction, or else the term itself. `true` has none.
    pub(super) fn conjuncts(&self, term: TermId) -> Vec<TermId> {
        match &self[term] {
            Term::And(operands) => operands.clone(),
            Term::Now(Bdd::TRUE) => Vec::new(),
            _ => vec![term],
        }
    }

    fn next(&mut self, a: TermId) -> Result<TermId> {
        let ignores_prefixes = self.traits(a).eventual && self.traits(!a).eventual;
        if ignores_prefixes { Ok(a) } else { self.intern(Term::Next(a)) }
    }

    fn release(&mut self, a: TermId, b: TermId) -> Result<TermId> {
        Ok(!self.until(!a, !b)?)
    }

    fn until(&mut self, a: TermId, b: TermId) -> Result<TermId> {
        if self.traits(b).eventual || self.implies(a, b)? {
            return Ok(b);
        }
        if a != TermId::TRUE && self.implies(!b, a)? {
            return self.until(TermId::TRUE, b);
        }
        match (&self[a], &self[b]) {
            (&Term::Next(a), &Term::Next(b)) => self.until(a, b).and_then(|inner| self.next(inner)),
            (Term::Now(Bdd::TRUE), &Term::Next(b)) => self.until(a, b).and_then(|inner| self.next(inner)),
            (_, &Term::Until(c, _)) if a == c => Ok(b),
            (Term::Now(Bdd::TRUE), &Term::Until(_, d)) => self.until(a, d),
            (&Term::Until(_, d), _) if d == b => Ok(a),
            _ => self.intern(Term::Until(a, b)),
        }
    }

    fn or(&mut self, operands: &[TermId]) -> Result<TermId> {
        Ok(!self.and(&negate_all(operands))?)
    }

    fn and(&mut self, operands: &[TermId]) -> Result<TermId> {
        let mut excluded = Vec::new();
        let mut shapes: IndexMap<Shape, Vec<(TermId, TermId)>> = IndexMap::new();
        let mut merged = Vec::new();
        for operand in self.flatten(operands)? {
            if let Term::Now(condition) = self[operand] {
                self.bdds.unite(&mut excluded, !condition)?;
            } else if let Some((shape, hole)) = self.shape(operand) {
                shapes.entry(shape).or_default().push((operand, hole));
            } else {
                merged.push(operand);
            }
        }
        for letters in excluded {
            merged.push(self.intern(Term::Now(!letters))?);
        }
        for (shape, members) in shapes {
            let (whole, holes): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            merged.push(if let [only] = whole[..] { only } else { self.merge(shape, &holes)? });
        }

        let mut operands = self.flatten(&merged)?;
        if operands.iter().any(|&a| a == TermId::FALSE || operands.binary_search(&!a).is_ok()) {
            return Ok(TermId::FALSE);
        }
        if operands.len() <= MAX_COMPARED_OPERANDS {
            self.absorb(&mut operands)?;
        }
        match operands[..] {
            [] => Ok(TermId::TRUE),
            [only] => Ok(only),
            _ => self.intern(Term::And(operands)),
        }
    }

    /// The conjuncts of all the operands, sorted and distinct.
    fn flatten(&mut self, operands: &[TermId]) -> Result<Vec<TermId>> {
        let mut conjuncts: Vec<_> = operands.iter().flat_map(|&operand| self.conjuncts(operand)).collect();
        self.bdds.budget.spend(Budget::ENTRY + 4 * conjuncts.len())?;
        conjuncts.sort();
        conjuncts.dedup();
        Ok(conjuncts)
    }

    fn shape(&self, term: TermId) -> Option<(Shape, TermId)> {
        match self[term] {
            Term::Next(a) => Some((Shape::Next, a)),
            Term::Release(a, b) => Some((Shape::ReleasedBy(a), b)),
            Term::Until(a, b) => match (a, &self[b]) {
                (TermId::TRUE, &Term::Release(TermId::FALSE, c)) => Some((Shape::Persistent, c)),
                _ => Some((Shape::Until(b), a)),
            },
            Term::Now(_) | Term::And(_) | Term::Or(_) => None,
        }
    }

    fn merge(&mut self, shape: Shape, holes: &[TermId]) -> Result<TermId> {
        let all = self.and(holes)?;
        match shape {
            Shape::Next => self.next(all),
            Shape::ReleasedBy(a) => self.release(a, all),
            Shape::Until(b) => self.until(all, b),
            Shape::Persistent => self.release(TermId::FALSE, all).and_then(|always| self.until(TermId::TRUE, always)),
        }
    }

    /// Drops the conjuncts that another implies. Leaves only `false` if two contradict each other.
    fn absorb(&mut self, conjuncts: &mut Vec<TermId>) -> Result<()> {
        for candidate in conjuncts.clone() {
            let others: Vec<_> = conjuncts.iter().copied().filter(|&other| other != candidate).collect();
            if self.any(&others, |terms, other| terms.implies(other, !candidate))? {
                *conjuncts = vec![TermId::FALSE];
                break;
            }
            if self.any(&others, |terms, other| terms.implies(other, candidate))? {
                *conjuncts = others;
            }
        }
        Ok(())
    }

    /// Whether the syntax shows that `f` implies `g`. A `false` means nothing.
    fn implies(&mut self, f: TermId, g: TermId) -> Result<bool> {
        if f == g || f == TermId::FALSE || g == TermId::TRUE {
            return Ok(true);
        }
        self.bdds.budget.spend(8)?;
        if let Some(&known) = self.implications.get(&(f, g)) {
            return Ok(known);
        }
        self.bdds.budget.spend(Budget::ENTRY)?;
        let implied = self.implies_by_operands(f, g)? || self.follows(f, g)? || self.follows(!g, !f)?;
        self.implications.insert((f, g), implied);
        Ok(implied)
    }

    /// The rules for two terms with the same connective, all of which are monotone.
    fn implies_by_operands(&mut self, f: TermId, g: TermId) -> Result<bool> {
        match (&self[f], &self[g]) {
            (&Term::Now(a), &Term::Now(b)) => self.bdds.implies(a, b),
            (&Term::Next(a), &Term::Next(b)) => self.implies(a, b),
            (&Term::Until(a, b), &Term::Until(c, d)) | (&Term::Release(a, b), &Term::Release(c, d)) => {
                Ok(self.implies(a, c)? && self.implies(b, d)?)
            }
            _ => Ok(false),
        }
    }

    /// The rules that take `g` apart. Those that take `f` apart are their contrapositives.
    fn follows(&mut self, f: TermId, g: TermId) -> Result<bool> {
        match self[g].clone() {
            Term::And(operands) => Ok(!self.any(&operands, |terms, operand| Ok(!terms.implies(f, operand)?))?),
            Term::Or(operands) => self.any(&operands, |terms, operand| terms.implies(f, operand)),
            Term::Until(_, b) => self.implies(f, b),
            Term::Release(a, b) => Ok(self.implies(f, b)? && (self.traits(!f).eventual || self.implies(f, a)?)),
            Term::Next(a) => Ok(self.traits(!f).eventual && self.implies(f, a)?),
            Term::Now(_) => Ok(false),
        }
    }

    fn any(&mut self, terms: &[TermId], test: impl Fn(&mut Self, TermId) -> Result<bool>) -> Result<bool> {
        for &term in terms {
            if test(self, term)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn intern(&mut self, term: Term) -> Result<TermId> {
        if let Some(index) = self.terms.get_index_of(&term) {
            return Ok(TermId(index as u32));
        }
        let id = TermId(self.terms.len() as u32);
        let negation = term.negated();
        let traits = [self.derive_traits(&term), self.derive_traits(&negation)];
        if traits[0].depth > MAX_DEPTH {
            return Err(TooLarge::Nesting);
        }
        self.traits.extend(traits);
        self.terms.extend([term, negation]);
        Ok(id)
    }

    fn traits(&self, term: TermId) -> Traits {
        self.traits[term.0 as usize]
    }

    fn derive_traits(&self, term: &Term) -> Traits {
        let inherited = |operands: &[TermId]| Traits {
            depth: 1 + operands.iter().map(|&a| self.traits(a).depth).max().unwrap_or(0),
            eventual: operands.iter().all(|&a| self.traits(a).eventual),
            safety: operands.iter().all(|&a| self.traits(a).safety),
        };
        match *term {
            Term::Now(letters) => {
                Traits { depth: 0, eventual: matches!(letters, Bdd::TRUE | Bdd::FALSE), safety: true }
            }
            Term::And(ref operands) | Term::Or(ref operands) => inherited(operands),
            Term::Next(a) => inherited(&[a]),
            Term::Until(a, b) => Traits { eventual: a == TermId::TRUE, safety: false, ..inherited(&[a, b]) },
            Term::Release(a, b) => inherited(&[a, b]),
        }
    }
}
