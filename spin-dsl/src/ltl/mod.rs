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

pub(crate) mod subject;
mod translate;

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;

use spin_core::Proposition;
use spin_core::controller::Condition;
use spin_lang::Text;
use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

pub use self::translate::{Format, translate};
use crate::{Cycle, Diagnostics, State};

/// A formula about a run of `T`s, for [`Model::ltl`](crate::Model::ltl) or [`Controller::ltl`](crate::Controller::ltl).
/// `!`, `&` and `|` are its Boolean connectives.
#[must_use = "a formula is checked only once it is given to `Model::ltl`"]
pub struct Ltl<T = State>(Formula<Atom<T>>);

enum Atom<T> {
    Rust(Condition<T>),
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
        Self::of(text, condition)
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
            Layer::Proposition(Atom::Rust((text, test))) => {
                Ok(Formula::Proposition(Proposition::new(text, test.clone())))
            }
            Layer::Proposition(Atom::Promela { file, first_line, text }) => {
                compile(Text { file, first_line: *first_line, text })
            }
            Layer::Prefix(connective, operand) => Ok(Formula::prefix(connective, operand)),
            Layer::Infix(connective, left, right) => Ok(Formula::infix(connective, left, right)),
        })
    }
}

impl<S, I, O> Ltl<Cycle<S, I, O>> {
    pub(crate) fn conditions(&self) -> Formula<Condition<Cycle<S, I, O>>> {
        self.0.map(|atom| match atom {
            Atom::Rust(condition) => condition.clone(),
            Atom::Promela { .. } => unreachable!("only a formula of states can be in Promela's syntax"),
        })
    }
}

impl<T> Ltl<T> {
    /// Like [`Ltl::proposition`], for any type.
    pub(crate) fn of(text: &str, condition: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        Self(Formula::Proposition(Atom::Rust((text.into(), Arc::new(condition)))))
    }

    fn join(self, connective: Infix, right: Self) -> Self {
        Self(Formula::infix(connective, self.0, right.0))
    }
}

impl<T> Clone for Ltl<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for Atom<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Rust(condition) => Self::Rust(condition.clone()),
            Self::Promela { file, first_line, text } => {
                Self::Promela { file: file.clone(), first_line: *first_line, text: text.clone() }
            }
        }
    }
}

impl<T> fmt::Debug for Ltl<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cite = |(Atom::Rust((text, _)) | Atom::Promela { text, .. }): &Atom<T>| format!("({text})");
        write!(f, "{}", self.0.map(cite))
    }
}

impl<T> Not for Ltl<T> {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<T> BitAnd for Ltl<T> {
    type Output = Self;

    fn bitand(self, right: Self) -> Self {
        self.join(Infix::And, right)
    }
}

impl<T> BitOr for Ltl<T> {
    type Output = Self;

    fn bitor(self, right: Self) -> Self {
        self.join(Infix::Or, right)
    }
}

/// `[] p`: `p` holds now and in every later state.
pub fn always<T>(p: Ltl<T>) -> Ltl<T> {
    Ltl(Formula::prefix(Prefix::Always, p.0))
}

/// `<> p`: `p` holds now or in some later state.
pub fn eventually<T>(p: Ltl<T>) -> Ltl<T> {
    Ltl(Formula::prefix(Prefix::Eventually, p.0))
}

/// `X p`: `p` holds after the next step, whoever takes it.
pub fn next<T>(p: Ltl<T>) -> Ltl<T> {
    Ltl(Formula::prefix(Prefix::Next, p.0))
}

/// `p -> q`
pub fn implies<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    p.join(Infix::Implies, q)
}

/// `p <-> q`
pub fn iff<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    p.join(Infix::Iff, q)
}

/// `p U q`: `q` holds some time, and `p` in every state before.
pub fn until<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    p.join(Infix::Until, q)
}

/// `p W q`: `p` holds until `q` does, or for ever.
pub fn weak_until<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    p.join(Infix::WeakUntil, q)
}

/// `p V q`: `q` holds up to and including the first state in which `p` does, or for ever.
pub fn release<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    p.join(Infix::Release, q)
}

/// `[] (p -> <> q)`: whenever `p` holds, `q` does then or later.
pub fn leads_to<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    always(implies(p, eventually(q)))
}

/// The conjunction of `formulas`, which is true if there are none.
pub fn all<T>(formulas: impl IntoIterator<Item = Ltl<T>>) -> Ltl<T> {
    formulas.into_iter().reduce(BitAnd::bitand).unwrap_or(Ltl(Formula::Constant(true)))
}

/// The disjunction of `formulas`, which is false if there are none.
pub fn any<T>(formulas: impl IntoIterator<Item = Ltl<T>>) -> Ltl<T> {
    formulas.into_iter().reduce(BitOr::bitor).unwrap_or(Ltl(Formula::Constant(false)))
}

/// The invariance pattern, `[] p`.
pub fn invariance<T>(p: Ltl<T>) -> Ltl<T> {
    always(p)
}

/// The response pattern, `[] (p -> <> q)`.
pub fn response<T>(p: Ltl<T>, q: Ltl<T>) -> Ltl<T> {
    leads_to(p, q)
}

/// The precedence pattern, `[] (p -> (q U r))`: from `p` on, `q` lasts until `r` comes.
pub fn precedence<T>(p: Ltl<T>, q: Ltl<T>, r: Ltl<T>) -> Ltl<T> {
    always(implies(p, until(q, r)))
}

/// The objective pattern, `[] (p -> <> (q || r))`: `p` leads to the objective `q`, unless `r` calls it off.
pub fn objective<T>(p: Ltl<T>, q: Ltl<T>, r: Ltl<T>) -> Ltl<T> {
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
///
/// Given straight to [`Controller::ltl`](crate::Controller::ltl), it is a formula over that controller's
/// [cycles](crate::Cycle). Anywhere else, say so with the type of the parameter: `|c: &Cycle<Pump, Sensors, Outputs>|`.
#[macro_export]
macro_rules! ltl {
    ($($formula:tt)*) => {
        $crate::__private::ltl! { $crate $($formula)* }
    };
}
