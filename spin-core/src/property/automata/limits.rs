//! What keeps a translation from running away: automata can be exponentially larger than their formulas.
//!
//! Work is counted, never timed, so that a formula gives the same result on every machine.

pub(super) const MAX_PROPOSITIONS: usize = u64::BITS as usize;
pub(super) const MAX_MARKS: usize = u64::BITS as usize;
pub(super) const MAX_DEPTH: u32 = 256;
pub(super) const MAX_STATES: usize = 1 << 14;
pub(super) const MAX_EDGES: usize = 1 << 18;

pub(super) type Result<T> = std::result::Result<T, TooLarge>;

/// The limit that a formula exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TooLarge {
    /// A proposition has an index of 64 or more.
    #[error("the formula has more than {MAX_PROPOSITIONS} distinct propositions; split it into several properties")]
    Propositions,
    /// One component of the automaton needs more than 64 acceptance sets.
    #[error("the formula waits for more than {MAX_MARKS} eventualities at once; split it into several properties")]
    AcceptanceSets,
    /// Operators nest more than 256 deep after rewriting. A chain of `&&`, or of `||`, is one level.
    #[error("the formula nests more than {MAX_DEPTH} operators deep")]
    Nesting,
    /// The automaton has too many states or edges, or takes too much work to build.
    #[error("the formula's automaton is too large to build; split the formula into several properties")]
    Automaton,
}

/// The work that is still allowed, in units of about one comparison of small sets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget(usize);

impl Budget {
    /// For a step that has to succeed.
    pub(super) const REQUIRED: Self = Self(100_000_000);
    /// For a step that there is a way to do without.
    pub(super) const OPTIONAL: Self = Self(20_000_000);
    /// For a step that is seldom of use.
    pub(super) const SPECULATIVE: Self = Self(1_000_000);

    /// The price of a new entry in a table. It is high enough for a budget to bound memory too.
    pub(super) const ENTRY: usize = 32;

    pub(super) fn spend(&mut self, work: usize) -> Result<()> {
        self.0 = self.0.checked_sub(work).ok_or(TooLarge::Automaton)?;
        Ok(())
    }
}
