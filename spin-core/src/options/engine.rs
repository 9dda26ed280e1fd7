//! Which engine checks a model, and which solver the symbolic ones ask.

use std::ffi::OsString;
use std::time::Duration;

/// The engines for modules that this build lacks, and how to get them.
pub const MISSING_FEATURES: Option<&str> = match (cfg!(feature = "smt"), cfg!(feature = "bdd")) {
    (_, true) => None,
    (true, false) => Some("decision diagrams were not tried: enable the feature `bdd` of spin-dsl"),
    (false, false) => Some(
        "decision diagrams and the solver's engines were not tried: enable the features `bdd` and `smt` of spin-dsl, and \
         install z3",
    ),
};

/// How a model is checked.
///
/// By default [`Self::Explicit`] starts, every other engine that applies joins it once the search is large, and the first
/// answer wins. The engines that ask a [`Solver`] need the cargo feature `smt`, and take only modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Visits every reachable state.
    Explicit,
    /// Handles states in bulk, as decision diagrams. A search that it cannot take goes to [`Self::Explicit`], and the
    /// report says why. For modules it needs the cargo feature `bdd`.
    Diagram,
    /// Asks a solver for a shortest counterexample or witness. It proves nothing: the rest is `Incomplete`.
    Bounded,
    /// Looks for the same runs as [`Self::Bounded`], and tries k-induction at each depth.
    Induction,
    /// Generates invariants from templates, and strengthens k-induction with those that it can prove.
    Invariants,
    /// Property-directed reachability, which finds an invariant for each property. It needs z3.
    Pdr,
}

impl Engine {
    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Explicit => "explicit",
            Self::Diagram => "diagram",
            Self::Bounded => "bounded",
            Self::Induction => "induction",
            Self::Invariants => "invariants",
            Self::Pdr => "pdr",
        }
    }
}

/// An SMT solver: a program that reads SMT-LIB on its standard input. The default is [`Self::z3`].
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "smt"), expect(dead_code, reason = "only the symbolic engines run it"))]
pub struct Solver {
    pub(crate) kind: SolverKind,
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SolverKind {
    Z3,
    Cvc5,
    Other,
}

impl Solver {
    /// The `z3` on the path, from version 4.8 on.
    pub fn z3() -> Self {
        Self { kind: SolverKind::Z3, ..Self::command("z3").args(["-smt2", "-in"]) }
    }

    /// The `cvc5` on the path, from version 1.0 on.
    pub fn cvc5() -> Self {
        Self { kind: SolverKind::Cvc5, ..Self::command("cvc5").args(["--quiet", "--lang=smt2", "--incremental"]) }
    }

    /// Any other solver that knows the logic `ALL` and `check-sat-assuming`. It gets no arguments but [`Self::args`].
    pub fn command(program: impl Into<OsString>) -> Self {
        Self {
            kind: SolverKind::Other,
            program: program.into(),
            arguments: Vec::new(),
            timeout: Duration::from_secs(60),
        }
    }

    /// The same solver, run from this file.
    #[must_use]
    pub fn at(self, program: impl Into<OsString>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// Adds arguments. No shell sees them.
    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// How long one query may take before it counts as answered with "unknown". The default is a minute.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

impl Default for Solver {
    fn default() -> Self {
        Self::z3()
    }
}
