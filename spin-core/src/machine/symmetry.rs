//! Processes that can be exchanged, as a front end declares them.

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Machine;
use super::techniques::Obstacle;
use super::visibility::Visibility;

thread_local! {
    /// Whether a value that names a process has been hashed or formatted outside a step, by which a closure can order them.
    pub(crate) static HAS_SHOWN_IDENTITY: Cell<bool> = const { Cell::new(false) };
}

/// The symmetric processes of a machine.
pub(crate) struct Symmetry {
    pub(crate) processes: Box<dyn Exchangeable>,
    /// Whether a closure has looked at one of them.
    pub(crate) is_broken: AtomicBool,
    /// Whether one of them has learnt which it is. That lasts, since the step may be cached from then on.
    pub(crate) is_revealed: AtomicBool,
}

/// Which processes a front end can exchange, and how.
pub(crate) trait Exchangeable: Any + Send + Sync {
    fn exchanges(&self, proctype: usize) -> bool;

    /// Whether an exchange can change what is at the pid of a process of `proctype`.
    fn blurs(&self, proctype: usize) -> bool {
        self.exchanges(proctype)
    }

    /// Why a search cannot use the symmetry, though it does not tell processes apart by their pids.
    fn obstacle(&self, _: &Machine, _: &Visibility) -> Option<Obstacle> {
        None
    }

    /// For each set of processes that are alike but have locations of their own, the locations of each, in the same order.
    fn twins(&self) -> Vec<Twins> {
        Vec::new()
    }

    fn canonicaliser<'m>(&'m self, machine: &'m Machine) -> Canonicaliser<'m>;
}

pub(crate) type Twins = Vec<Vec<usize>>;

/// Exchanges the processes of a state, so that states which differ only by an exchange mostly become equal.
pub(crate) type Canonicaliser<'m> = Box<dyn FnMut(&mut [u8]) + Send + 'm>;

impl Symmetry {
    pub(crate) fn new(processes: impl Exchangeable) -> Self {
        Self { processes: Box::new(processes), is_broken: AtomicBool::new(false), is_revealed: AtomicBool::new(false) }
    }

    /// Whether a closure has looked at one of the processes, or one has learnt which it is.
    pub(crate) fn is_told_apart(&self) -> bool {
        self.is_broken.load(Relaxed) || self.is_revealed.load(Relaxed)
    }

    /// What ranks of a cluster must agree on, since they would otherwise sort states differently.
    pub(crate) fn digest(&self, proctypes: usize) -> u64 {
        spin_engine::hash::digest(&Vec::from_iter((0..proctypes).map(|it| self.processes.exchanges(it))))
    }
}

impl Machine {
    /// Notes that the user's code has asked about a single process of `proctype`.
    pub(crate) fn note_look_at(&self, proctype: usize) {
        if let Some(symmetry) =
            self.symmetry.as_ref().filter(|it| !it.is_broken.load(Relaxed) && it.processes.blurs(proctype))
        {
            symmetry.is_broken.store(true, Relaxed);
        }
    }

    /// Runs a `closure` of the user's, which breaks the symmetry if it sees [an identity](HAS_SHOWN_IDENTITY).
    #[inline]
    pub(crate) fn watch_identities<T>(&self, closure: impl FnOnce() -> T) -> T {
        let Some(symmetry) = &self.symmetry else { return closure() };
        HAS_SHOWN_IDENTITY.set(false);
        let answer = closure();
        if HAS_SHOWN_IDENTITY.get() {
            symmetry.is_broken.store(true, Relaxed);
        }
        answer
    }

    /// Notes that a process of `proctype` has been given a value that names it, which the user's code may keep anywhere.
    pub(crate) fn reveal(&self, proctype: usize) {
        if let Some(symmetry) = self.symmetry.as_ref().filter(|it| it.processes.exchanges(proctype)) {
            symmetry.is_revealed.store(true, Relaxed);
        }
    }

    /// Whether a symmetric process has been looked at since this was last asked, or has ever been revealed.
    pub(crate) fn take_broken_symmetry(&self) -> bool {
        let Some(symmetry) = &self.symmetry else { return false };
        // The swap comes first, so that a look from another thread is either counted or left for the next time.
        symmetry.is_broken.swap(false, Relaxed) || symmetry.is_told_apart()
    }
}
