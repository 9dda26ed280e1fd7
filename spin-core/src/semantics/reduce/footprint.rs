//! What steps read and write, as sets of resources.
//!
//! Two steps commute if neither writes what the other touches. Resources share 128 bits, and two that get the same bit
//! only look more dependent than they are.
//!
//! "Write" means no more than "conflicts with every other use". So where many steps change something in ways that
//! commute, as processes do by ending, it is they that read, and whoever looks at the result that writes.

use std::ops::{BitOr, BitOrAssign};

/// A set of resources.
pub(in crate::semantics) type Resources = u128;

/// The resources that some steps use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::semantics) struct Footprint {
    /// This includes the writes.
    pub(super) touches: Resources,
    pub(super) writes: Resources,
}

impl Footprint {
    pub(in crate::semantics) const EVERYTHING: Self = Self::writing(Resources::MAX);

    pub(in crate::semantics) const fn reading(resources: Resources) -> Self {
        Self { touches: resources, writes: 0 }
    }

    pub(in crate::semantics) const fn writing(resources: Resources) -> Self {
        Self { touches: resources, writes: resources }
    }

    #[inline(always)]
    pub(super) fn conflicts(self, other: Self) -> bool {
        (self.writes & other.touches) | (self.touches & other.writes) != 0
    }

    #[inline(always)]
    pub(super) fn within(self, other: Self) -> Self {
        Self { touches: self.touches & other.touches, writes: self.writes & other.writes }
    }

    #[inline(always)]
    pub(super) fn without(self, other: Self) -> Self {
        Self { touches: self.touches & !other.touches, writes: self.writes & !other.writes }
    }
}

impl BitOr for Footprint {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self { touches: self.touches | other.touches, writes: self.writes | other.writes }
    }
}

impl BitOrAssign for Footprint {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl std::iter::Sum for Footprint {
    fn sum<I: Iterator<Item = Self>>(footprints: I) -> Self {
        footprints.fold(Self::default(), Self::bitor)
    }
}

/// What a process at some place can do.
#[derive(Clone, Copy, Default)]
pub(super) struct Outlook {
    /// The steps that it can take part in from here, and what decides which they are.
    pub(super) now: Footprint,
    /// What can give it a step, if it has none.
    pub(super) wake: Footprint,
    /// Every step from here on, its own and those of the processes that it may start.
    pub(super) future: Footprint,
    /// Whether a step from here may change what the property sees.
    pub(super) is_visible: bool,
    /// Whether it may accept a rendezvous, and so move in another's step.
    pub(super) listens: bool,
    /// Whether it may as well be left where it is: it has no edges, or it only has to end.
    pub(super) is_done: bool,
    /// A number that falls with every step but those that close a loop.
    pub(super) remaining: u32,
}
