//! What a check concludes of a property.

/// The answer for one property, or for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Proved, by a search that saw everything that matters.
    Holds,
    /// Neither proved nor refuted.
    Incomplete,
    /// Refuted.
    Violated,
}
