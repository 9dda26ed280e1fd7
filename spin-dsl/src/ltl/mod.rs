//! Formulas of linear temporal logic. [`ltl!`](crate::ltl!) writes them, and the functions here combine them.
//!
//! A formula speaks of an infinite run, from its first state. A run that stops repeats its last state for ever.
//!
//! ```
//! # use spin_dsl::prelude::*;
//! use spin_dsl::ltl::{all, response};
//!
//! let mut model = promela! { byte n; active proctype wheel() { do :: n = (n + 1) % 3 od } };
//! model.ltl("turns", all((0..3).map(|i| response(ltl!(n == 0), ltl!(|s| s.int("n") == i)))));
//! model.check().assert_holds();
//! ```

mod translate;

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;

use spin_core::Proposition;
use spin_lang::Text;
use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

pub use self::translate::{Format, translate};
use crate::{Diagnostics, State};

/// A formula, for [`Model::ltl`](crate::Model::ltl). `!`, `&` and `|` are its Boolean connectives.
#[derive(Clone)]
#[must_use = "a formula is checked only once it is given to `Model::ltl`"]
pub struct Ltl(Formula<Atom>);

#[derive(Clone)]
enum Atom {
    Rust(Proposition),
    /// A whole formula, whose names mean nothing until it meets a model.
    Promela {
        file: Arc<str>,
        first_line: u32,
        text: Arc<str>,
    },
}

impl Ltl {
    /// A formula in Promela's syntax. Any mistake in it is reported by the check of the model that it is given to.
    pub fn from_promela(text: &str) -> Self {
        Self::from_text(Text { file: "<formula>", first_line: 1, text })
    }

    /// The formula that holds if `condition` does in the first state. Reports cite it as `text`.
    pub fn proposition(text: &str, condition: impl Fn(&State) -> bool + Send + Sync + 'static) -> Self {
        Self(Formula::Proposition(Atom::Rust(Proposition::new(text, Arc::new(condition)))))
    }

    pub(crate) fn from_text(Text { file, first_line, text }: Text<'_>) -> Self {
        Self(Formula::Proposition(Atom::Promela { file: file.into(), first_line, text: text.into() }))
    }

    /// The formula, with each part in Promela's syntax replaced by what `compile` makes of it.
    pub(crate) fn bind(
        &self,
        mut compile: impl FnMut(Text<'_>) -> Result<Formula<Proposition>, Diagnostics>,
    ) -> Result<Formula<Proposition>, Diagnostics> {
        self.0.try_fold(|layer| match layer {
            Layer::Constant(value) => Ok(Formula::Constant(value)),
            Layer::Proposition(Atom::Rust(proposition)) => Ok(Formula::Proposition(proposition.clone())),
            Layer::Proposition(Atom::Promela { file, first_line, text }) => {
                compile(Text { file, first_line: *first_line, text })
            }
            Layer::Prefix(connective, operand) => Ok(Formula::prefix(connective, operand)),
            Layer::Infix(connective, left, right) => Ok(Formula::infix(connective, left, right)),
        })
    }

    fn join(self, connective: Infix, right: Self) -> Self {
        Self(Formula::infix(connective, self.0, right.0))
    }
}

impl fmt::Debug for Ltl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cite = |atom: &Atom| match atom {
            Atom::Rust(proposition) => format!("({proposition})"),
            Atom::Promela { text, .. } => format!("({text})"),
        };
        write!(f, "{}", self.0.map(cite))
    }
}

impl Not for Ltl {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl BitAnd for Ltl {
    type Output = Self;

    fn bitand(self, right: Self) -> Self {
        self.join(Infix::And, right)
    }
}

impl BitOr for Ltl {
    type Output = Self;

    fn bitor(self, right: Self) -> Self {
        self.join(Infix::Or, right)
    }
}

/// `[] p`: `p` holds now and in every later state.
pub fn always(p: Ltl) -> Ltl {
    Ltl(Formula::prefix(Prefix::Always, p.0))
}

/// `<> p`: `p` holds now or in some later state.
pub fn eventually(p: Ltl) -> Ltl {
    Ltl(Formula::prefix(Prefix::Eventually, p.0))
}

/// `X p`: `p` holds after the next step, whoever takes it.
pub fn next(p: Ltl) -> Ltl {
    Ltl(Formula::prefix(Prefix::Next, p.0))
}

/// `p -> q`
pub fn implies(p: Ltl, q: Ltl) -> Ltl {
    p.join(Infix::Implies, q)
}

/// `p <-> q`
pub fn iff(p: Ltl, q: Ltl) -> Ltl {
    p.join(Infix::Iff, q)
}

/// `p U q`: `q` holds some time, and `p` in every state before.
pub fn until(p: Ltl, q: Ltl) -> Ltl {
    p.join(Infix::Until, q)
}

/// `p W q`: `p` holds until `q` does, or for ever.
pub fn weak_until(p: Ltl, q: Ltl) -> Ltl {
    p.join(Infix::WeakUntil, q)
}

/// `p V q`: `q` holds up to and including the first state in which `p` does, or for ever.
pub fn release(p: Ltl, q: Ltl) -> Ltl {
    p.join(Infix::Release, q)
}

/// `[] (p -> <> q)`: whenever `p` holds, `q` does then or later.
pub fn leads_to(p: Ltl, q: Ltl) -> Ltl {
    always(implies(p, eventually(q)))
}

/// The conjunction of `formulas`, which is true if there are none.
pub fn all(formulas: impl IntoIterator<Item = Ltl>) -> Ltl {
    formulas.into_iter().reduce(BitAnd::bitand).unwrap_or(Ltl(Formula::Constant(true)))
}

/// The disjunction of `formulas`, which is false if there are none.
pub fn any(formulas: impl IntoIterator<Item = Ltl>) -> Ltl {
    formulas.into_iter().reduce(BitOr::bitor).unwrap_or(Ltl(Formula::Constant(false)))
}

/// The invariance pattern, `[] p`.
pub fn invariance(p: Ltl) -> Ltl {
    always(p)
}

/// The response pattern, `[] (p -> <> q)`.
pub fn response(p: Ltl, q: Ltl) -> Ltl {
    leads_to(p, q)
}

/// The precedence pattern, `[] (p -> (q U r))`: from `p` on, `q` lasts until `r` comes.
pub fn precedence(p: Ltl, q: Ltl, r: Ltl) -> Ltl {
    always(implies(p, until(q, r)))
}

/// The objective pattern, `[] (p -> <> (q || r))`: `p` leads to the objective `q`, unless `r` calls it off.
pub fn objective(p: Ltl, q: Ltl, r: Ltl) -> Ltl {
    leads_to(p, q | r)
}

/// A formula of linear temporal logic, an [`Ltl`](crate::ltl::Ltl), in Promela's syntax or in Rust's.
///
/// # Promela's syntax
/// The names are those of the model that the formula is given to, with any that it [exposes](crate::Model::expose). Bad
/// syntax is a compile error, and an unknown name is reported by the check, with the nearest match.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let mut model = promela! { bool stop, idle; active proctype motor() { stop = true; idle = true } };
/// model.ltl("stops", ltl!([] (stop -> <> idle)));
/// model.check().assert_holds();
/// ```
///
/// # Rust's syntax
/// The body of what looks like a closure over a [`State`](crate::State). Its connectives are `!`, `&&`, `||` and calls
/// of the functions of the [`ltl`](mod@crate::ltl) module, which need no import. `all` and `any` take a collection and
/// a closure. Each largest part with no such call in it is a proposition: a `move` closure, which gets its own clone
/// of each variable that it names.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let mut model = promela! { byte n; active proctype wheel() { do :: n = (n + 1) % 3 od } };
/// model.ltl("turns", ltl!(|s| all(0..3, |i| always(eventually(s.int("n") == i)))));
/// model.check().assert_holds();
/// ```
#[macro_export]
macro_rules! ltl {
    ($($formula:tt)*) => {
        $crate::__private::ltl! { $crate $($formula)* }
    };
}
