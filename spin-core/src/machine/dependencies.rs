//! What steps read and write, as sets of resources.
//!
//! Two steps commute if neither writes what the other touches. Resources share 128 bits, and two that get the same bit
//! only look more dependent than they are.
//!
//! "Write" means no more than "conflicts with every other use". So where many steps change something in ways that
//! commute, as processes do by ending, it is they that read, and whoever looks at the result that writes.

use std::ops::{BitOr, BitOrAssign};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Machine;

/// A set of resources.
pub(crate) type Resources = u128;

/// The resources that some steps use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    /// This includes the writes.
    pub(crate) touches: Resources,
    pub(crate) writes: Resources,
}

impl Footprint {
    pub(crate) const EVERYTHING: Self = Self::writing(Resources::MAX);

    pub(crate) const fn reading(resources: Resources) -> Self {
        Self { touches: resources, writes: 0 }
    }

    pub(crate) const fn writing(resources: Resources) -> Self {
        Self { touches: resources, writes: resources }
    }

    #[inline(always)]
    pub(crate) fn conflicts(self, other: Self) -> bool {
        (self.writes & other.touches) | (self.touches & other.writes) != 0
    }

    #[inline(always)]
    pub(crate) fn includes(self, other: Self) -> bool {
        self | other == self
    }

    /// Without the ends of channels at which messages leave.
    pub(crate) fn without_receives(self) -> Self {
        self.without(Self::writing(SENDS << CHANNELS))
    }

    pub(crate) fn sends(self) -> bool {
        self.touches & SENDS != 0
    }

    /// With each receive made to conflict with the sends on its channel, as it does if being blocked changes the step.
    #[inline]
    pub(crate) fn minding_sends(self) -> Self {
        self | Self::writing(self.writes >> CHANNELS & SENDS)
    }

    #[inline(always)]
    pub(crate) fn within(self, other: Self) -> Self {
        Self { touches: self.touches & other.touches, writes: self.writes & other.writes }
    }

    #[inline(always)]
    pub(crate) fn without(self, other: Self) -> Self {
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

/// What a process at some location can do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dependencies {
    /// The steps that it can take part in from here, and what decides which they are.
    pub(crate) now: Footprint,
    /// What can give it a step, if it has none.
    pub(crate) wake: Footprint,
    /// Every step from here on, its own and those of the processes that it may start.
    pub(crate) future: Footprint,
    /// Whether a step from here may change what the property sees.
    pub(crate) is_visible: bool,
    /// Whether what it does here may depend on the clock or the network, or change what those do.
    pub(crate) is_exposed: bool,
    /// Whether a step to or from here may be reordered although it does not commute, since the result differs in nothing
    /// that shows. Only the auditor asks.
    pub(crate) is_loose: bool,
    /// Whether it may accept a rendezvous, and so move in another's step.
    pub(crate) listens: bool,
    /// Whether it may as well be left where it is: it has no edges, or it only has to end.
    pub(crate) is_done: bool,
    /// A number that falls with every step but those that close a loop.
    pub(crate) remaining: u32,
    /// Whether each of its steps is known to close a loop.
    pub(crate) only_loops: bool,
}

impl Dependencies {
    /// Whether its steps must keep their place among the others, whatever those are.
    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.is_visible || self.is_exposed
    }
}

/// The dependencies of steps, as a front end has worked them out from the text of a model.
pub(crate) trait StaticDependencies: Send + Sync {
    fn lookup<'m>(&'m self, machine: &'m Machine) -> Lookup<'m>;
}

/// One thread's means of appending the dependencies of each process of a state.
pub(crate) type Lookup<'m> = Box<dyn FnMut(&[u8], &mut Vec<Dependencies>) + Send + 'm>;

/// Every step reads it, so that whatever writes it depends on them all.
pub(crate) const ANYTHING: Resources = 1 << 127;

/// Which spawned processes there are, have ended and can be joined. Ending reads it, and all else writes it.
pub(crate) const TASKS: Resources = 1 << 126;

/// Which spawned processes have been aborted. Each of their steps reads it.
pub(crate) const ABORTS: Resources = 1 << 125;

/// Which labels the processes are at. A step that changes that reads it, and a closure that asks writes it.
pub(crate) const LABELS: Resources = 1 << 124;

/// Marks a step that waits on a timer, which reads it. Nothing writes it.
pub(crate) const TIMER_WAIT: Resources = 1 << 123;

/// Marks a step that starts a process, which reads it. Nothing writes it.
pub(crate) const SPAWNING: Resources = 1 << 122;

/// All timers. Some rules disregard them, so no variable may share this bit.
pub(crate) const TIMERS: Resources = 1 << 121;

/// How many resources there are for globals, and for each end of the channels. The first is a prime, because most offsets
/// are multiples of four.
const CELLS: usize = 89;
const CHANNELS: u32 = 16;
const SENDS: Resources = ((1 << CHANNELS) - 1) << CELLS;

/// The resource of the global at `offset`.
#[inline]
pub(crate) fn cell(offset: usize) -> Resources {
    1 << (offset % CELLS)
}

/// The resource of the end of a Rust channel at which messages enter.
#[inline]
pub(crate) fn sending(number: i32) -> Resources {
    1 << (CELLS as u32 + number.cast_unsigned() % CHANNELS)
}

/// The resource of the end of a Rust channel at which messages leave.
#[inline]
pub(crate) fn receiving(number: i32) -> Resources {
    sending(number) << CHANNELS
}

/// The resources of both ends of a Rust channel.
#[inline]
pub(crate) fn channel(number: i32) -> Resources {
    sending(number) | receiving(number)
}

/// What closures have looked at, in the states of one model.
#[derive(Default)]
pub(crate) struct ReadSet([AtomicU64; 4]);

impl ReadSet {
    #[inline]
    pub(crate) fn add(&self, Footprint { touches, writes }: Footprint) {
        for (word, bits) in self.0.iter().zip([touches, touches >> 64, writes, writes >> 64]) {
            if bits as u64 & !word.load(Relaxed) != 0 {
                word.fetch_or(bits as u64, Relaxed);
            }
        }
    }

    pub(crate) fn set(&self, footprint: Footprint) {
        self.0.iter().for_each(|word| word.store(0, Relaxed));
        self.add(footprint);
    }

    pub(crate) fn get(&self) -> Footprint {
        let [a, b, c, d] = self.0.each_ref().map(|word| Resources::from(word.load(Relaxed)));
        Footprint { touches: a | b << 64, writes: c | d << 64 }
    }
}
