//! Stores one state for all that differ only in which of some symmetric processes is which (Ip and Dill, 1996).
//!
//! Every successor has those processes sorted. Any exchange would be sound, so it is only the size of the graph that
//! depends on how well they are sorted. That they *can* be exchanged is never taken on trust: Promela is checked, Rust
//! processes are copies that cannot learn their pids, and a closure that looks at one of them is noticed.

mod promela;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_lang::ir::{self, Expr, ProctypeId};

pub(super) use self::promela::{Likeness, Ranks};
use super::Sight;
use crate::semantics::Scheduler;
use crate::semantics::rust::{Copies, Shuffler};
use crate::system::{Batch, Expander, Finding, WORD};
use crate::{Machine, Obstacle};

/// The symmetric processes of a machine.
pub(in crate::semantics) struct Symmetry {
    kind: Kind,
    /// Whether a closure has looked at one of them.
    pub(in crate::semantics) is_broken: AtomicBool,
}

enum Kind {
    Promela(Ranks),
    Rust(Copies),
}

impl Symmetry {
    pub(in crate::semantics) fn of_copies(copies: Copies) -> Self {
        Self { kind: Kind::Rust(copies), is_broken: AtomicBool::new(false) }
    }

    /// Why a search with this `sight` cannot use it.
    pub(super) fn obstacle(&self, machine: &Machine, sight: &Sight) -> Option<Obstacle> {
        let (Kind::Promela(Ranks { symmetry, .. }), Some(program)) = (&self.kind, &machine.program) else {
            return sight.sees_processes;
        };
        let mut parts = sight.commands.iter().flat_map(|&command| program.parts(command));
        let sees_exits = sight.counts_steps || parts.any(|part| matches!(part, Expr::Timeout | Expr::NonProgress));
        sight.sees_processes.or(match () {
            () if sight.sees_values == Some(Obstacle::ClaimAssigns) => sight.sees_values,
            () if !sight.commands.iter().all(|&it| symmetry.is_kept_by(program, it)) => Some(Obstacle::Identity),
            () => (sees_exits && symmetry.moves_exits()).then_some(Obstacle::Exits),
        })
    }

    /// Whether sorting can change what is at the pid of a process of `proctype`.
    fn blurs(&self, proctype: usize) -> bool {
        match &self.kind {
            Kind::Promela(ranks) => ranks.symmetry.blurs(ProctypeId(proctype as u32)),
            Kind::Rust(copies) => copies.include(proctype),
        }
    }

    /// What ranks of a cluster must agree on, since they would otherwise sort states differently.
    #[cfg(feature = "cluster")]
    pub(in crate::semantics) fn digest(&self, proctypes: usize) -> u64 {
        match &self.kind {
            Kind::Promela(ranks) => {
                let ids = (0..proctypes as u32).map(ProctypeId);
                crate::cluster::digest(&Vec::from_iter(ids.map(|id| ranks.symmetry.exchanges(id))))
            }
            Kind::Rust(copies) => crate::cluster::digest(&Vec::from_iter((0..proctypes).map(|it| copies.include(it)))),
        }
    }

    pub(super) fn ranks(&self) -> Option<&Ranks> {
        if let Kind::Promela(ranks) = &self.kind { Some(ranks) } else { None }
    }
}

impl Machine {
    /// Declares the `symmetry` of its program.
    pub(crate) fn set_symmetry(&mut self, symmetry: ir::Symmetry) {
        let kind = Kind::Promela(Ranks::new(self, symmetry));
        self.symmetry = Some(Symmetry { kind, is_broken: AtomicBool::new(false) });
    }

    /// Notes that the user's code has asked about a single process of `proctype`.
    pub(in crate::semantics) fn note_look_at(&self, proctype: usize) {
        if let Some(symmetry) = self.symmetry.as_ref().filter(|it| !it.is_broken.load(Relaxed) && it.blurs(proctype)) {
            symmetry.is_broken.store(true, Relaxed);
        }
    }

    /// Whether that has happened to a symmetric process since this was last asked.
    pub(crate) fn take_broken_symmetry(&self) -> bool {
        self.symmetry.as_ref().is_some_and(|symmetry| symmetry.is_broken.swap(false, Relaxed))
    }
}

/// One thread's means of sorting the symmetric processes of states.
pub(in crate::semantics) struct Sorter<'m> {
    machine: &'m Machine,
    is_broken: &'m AtomicBool,
    method: Method<'m>,
}

enum Method<'m> {
    /// With the proctype and the offset of each symmetric process of the latest state.
    Promela(&'m Ranks, Vec<(usize, usize)>),
    Rust(Box<Shuffler<'m>>),
}

impl<'m> Sorter<'m> {
    /// A sorter, if `scheduler` reduces by symmetry.
    pub(super) fn of(scheduler: &'m Scheduler) -> Option<Self> {
        let machine = &*scheduler.machine;
        let Symmetry { kind, is_broken } = machine.symmetry.as_ref().filter(|_| scheduler.reduction.sorts())?;
        let method = match kind {
            Kind::Promela(ranks) => Method::Promela(ranks, Vec::new()),
            Kind::Rust(copies) => Method::Rust(Box::new(Shuffler::new(machine, copies))),
        };
        Some(Self { machine, is_broken, method })
    }

    pub(super) fn sort(&mut self, state: &mut [u8]) {
        match &mut self.method {
            Method::Promela(ranks, members) => ranks.sort(self.machine, state, members),
            Method::Rust(shuffler) => _ = shuffler.sort(state),
        }
    }

    /// Lets `expand` append states to `batch`, and sorts each of them.
    #[inline]
    fn sorting(&mut self, batch: &mut Batch, expand: impl FnOnce(&mut Batch)) {
        let first = batch.len();
        expand(batch);
        for index in first..batch.len() {
            let bytes = batch.start(index)..batch.ends[index];
            self.sort(&mut batch.bytes[bytes]);
        }
    }

    pub(super) fn shuffler(&mut self) -> Option<&mut Shuffler<'m>> {
        if let Method::Rust(shuffler) = &mut self.method { Some(shuffler) } else { None }
    }

    /// `inner`, with its states sorted if `scheduler` reduces by symmetry.
    pub(in crate::semantics) fn around(
        scheduler: &'m Scheduler,
        inner: Box<dyn Expander + 'm>,
    ) -> Box<dyn Expander + 'm> {
        match Self::of(scheduler) {
            Some(sorter) => Box::new(Sorted { inner, sorter }),
            None => inner,
        }
    }
}

struct Sorted<'m> {
    inner: Box<dyn Expander + 'm>,
    sorter: Sorter<'m>,
}

impl Expander for Sorted<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.sorter.sorting(out, |out| self.inner.initial(out));
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        // Once a closure has broken the symmetry, the search will be thrown away, and had better end.
        if self.sorter.is_broken.load(Relaxed) {
            return out.note(Finding::Abandoned);
        }
        self.sorter.sorting(out, |out| self.inner.expand(state, out));
    }

    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        self.sorter.sorting(out, |out| self.inner.expand_many(states, stride, out, ends));
    }
}
