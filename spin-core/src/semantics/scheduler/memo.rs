//! Remembers the steps of Rust processes, as LTSmin caches its transitions (Blom, van de Pol and Weber, 2010).
//!
//! A Rust step costs far more than a Promela one, and depends on little of the state: the process itself and the shared
//! variables that it touches. Those bytes are the *footprint* of its place. A step is deterministic, so two states that
//! agree on the footprint have steps that agree on it too, and that change nothing else.
//!
//! A footprint is learnt by watching the steps run. When one touches something new it grows, and what was remembered
//! under the old one is forgotten. Only cells are watched, so a place that uses a channel is never remembered, and nor is
//! anything in a model where processes, the clock or mishaps reach into another process.

use hashbrown::HashTable;

use super::{Recorder, Source, Stepper};
use crate::hash::{MIX, fold};
use crate::semantics::Machine;
use crate::semantics::machine::Process;
use crate::system::WORD;

/// The most words that one thread remembers.
const CAPACITY: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Memo<'m> {
    /// By the number of the place.
    places: Vec<Remembered>,
    used: usize,
    key: Vec<u64>,
    processes: Vec<Process<'m>>,
}

#[derive(Default)]
struct Remembered {
    /// The words that the footprint lies in, and its bits in each.
    footprint: Vec<(usize, u64)>,
    /// Whether its steps have been seen to depend on more than cells.
    opaque: bool,
    /// Where in `pool` a source's footprint starts, and how many successors' footprints follow it.
    entries: HashTable<(usize, usize)>,
    pool: Vec<u64>,
}

impl Memo<'_> {
    /// A memo, if `machine` is a Rust model whose processes can affect each other only through globals.
    pub(super) fn of(machine: &Machine) -> Option<Box<Self>> {
        let is_static = machine.proctypes.iter().all(|proctype| proctype.active == 1);
        (machine.world.get().is_some() && machine.environment.is_none() && is_static).then(|| {
            let places = machine.places.iter().map(|_| Remembered::default()).collect();
            Box::new(Self { places, ..Self::default() })
        })
    }
}

#[inline]
fn hash(key: &[u64]) -> u64 {
    key.iter().fold(0, |hash, word| fold(hash ^ word, MIX))
}

impl Remembered {
    #[inline]
    fn project<'a>(&'a self, state: &'a [u8]) -> impl Iterator<Item = u64> {
        let (words, _) = state.as_chunks::<WORD>();
        self.footprint.iter().map(|&(word, bits)| u64::from_le_bytes(words[word]) & bits)
    }

    fn cover(&mut self, byte: usize) {
        let (word, bits) = (byte / WORD, 0xff << (byte % WORD * 8));
        match self.footprint.iter_mut().find(|(known, _)| *known == word) {
            Some((_, known)) if *known & bits != 0 => return,
            Some((_, known)) => *known |= bits,
            None => self.footprint.push((word, bits)),
        }
        self.entries.clear();
        self.pool.clear();
    }
}

impl<'m, R: Recorder> Stepper<'m, R> {
    /// Takes the steps of every process, each to its end. Returns whether there were any.
    #[inline(never)]
    pub(super) fn remembered_moves(&mut self, memo: &mut Memo<'m>, source: &Source<'_, 'm, R::Mark>) -> bool {
        (0..source.processes.len()).fold(false, |any, pid| self.remembered_steps(memo, source, pid) | any)
    }

    #[inline]
    pub(super) fn remembered_steps(
        &mut self,
        memo: &mut Memo<'m>,
        source: &Source<'_, 'm, R::Mark>,
        pid: usize,
    ) -> bool {
        let place = self.machine.place_number(source.bytes, source.processes[pid]);
        self.recall(memo, place, source).unwrap_or_else(|| self.learn(memo, place, source, pid))
    }

    #[inline]
    fn recall(&mut self, memo: &mut Memo<'m>, place: usize, source: &Source<'_, 'm, R::Mark>) -> Option<bool> {
        let Memo { places, key, .. } = memo;
        let place = places.get(place).filter(|place| !place.entries.is_empty())?;
        key.clear();
        key.extend(place.project(source.bytes));
        let is_key = |&(start, _): &(usize, usize)| place.pool[start..].iter().zip(&*key).all(|(a, b)| a == b);
        let &(start, successors) = place.entries.find(hash(key), is_key)?;

        for changed in place.pool[start..].chunks_exact(key.len()).skip(1).take(successors) {
            self.frame.load_state(source.bytes, source.len);
            let (words, _) = self.frame.bytes[self.frame.bases[0]..].as_chunks_mut::<WORD>();
            for (&(word, bits), value) in place.footprint.iter().zip(changed) {
                words[word] = (u64::from_le_bytes(words[word]) & !bits | value).to_le_bytes();
            }
            self.emit(source.mark);
        }
        Some(successors > 0)
    }

    fn learn(&mut self, memo: &mut Memo<'m>, place: usize, source: &Source<'_, 'm, R::Mark>, pid: usize) -> bool {
        let Memo { places, used, processes, .. } = memo;
        let (place, first, start) = (&mut places[place], self.out.len(), self.frame.bases[0]);
        self.frame.touched.start(!place.opaque && *used < CAPACITY);
        let moved = self.whole_steps(source, pid, processes);
        let Some(touched) = self.frame.touched.finish() else { return moved };
        place.opaque = touched.opaque;
        if place.opaque || !self.out.findings.is_empty() || self.endless.is_some() {
            return moved;
        }

        let process = source.processes[pid];
        let own = process.locals - self.machine.place_width as usize;
        (own..own + process.place.size).chain(touched.bytes).for_each(|byte| place.cover(byte));
        let successors = self.frame.bytes[start..self.frame.bases[0]].chunks_exact(source.bytes.len());
        let words: Vec<_> =
            [source.bytes].into_iter().chain(successors).flat_map(|state| place.project(state)).collect();
        let Remembered { footprint, entries, pool, .. } = place;
        let entry = (pool.len(), self.out.len() - first);
        pool.extend(&words);
        *used += words.len() + 2;
        let rehash = |&(start, _): &(usize, usize)| hash(&pool[start..start + footprint.len()]);
        entries.insert_unique(rehash(&entry), entry, rehash);
        moved
    }
}
