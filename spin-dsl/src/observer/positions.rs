//! Position automata (Glushkov, 1961), which is what a [`Sequence`](super::Sequence) is built as.
//!
//! Each position reads one state, and there are no empty moves. That makes fusion and intersection, which relate the
//! states that two expressions read, as plain as concatenation.

use std::collections::{BTreeSet, HashMap};

/// The most positions, and the most links between them.
const MAX_POSITIONS: usize = 10_000;
const MAX_LINKS: usize = 1_000_000;

/// An automaton would pass its limits.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "the sequence has more than {MAX_POSITIONS} positions or {MAX_LINKS} links between them; \
     `within` and `lasts` can count further"
)]
pub(super) struct TooLarge;

/// The positions that may read the next state.
pub(super) type Threads = BTreeSet<usize>;

/// The default matches nothing.
#[derive(Clone, Default)]
pub(super) struct Automaton {
    positions: Vec<Position>,
    first: Vec<usize>,
    last: BTreeSet<usize>,
    matches_empty: bool,
    links: usize,
}

#[derive(Clone)]
struct Position {
    /// The conditions that the state must all meet.
    guard: BTreeSet<usize>,
    next: Vec<usize>,
}

impl Automaton {
    /// Matches one state that meets condition 0.
    pub(super) fn single() -> Self {
        let positions = vec![Position { guard: [0].into(), next: Vec::new() }];
        Self { positions, first: vec![0], last: [0].into(), ..Self::default() }
    }

    /// The same, with each condition known by another number.
    pub(super) fn renumbered(mut self, offset: usize) -> Self {
        self.positions.iter_mut().for_each(|it| it.guard = it.guard.iter().map(|index| index + offset).collect());
        self
    }

    pub(super) fn or(mut self, other: &Self) -> Result<Self, TooLarge> {
        let (first, last) = self.absorb(other)?;
        self.first.extend(first);
        self.last.extend(last);
        self.matches_empty |= other.matches_empty;
        Ok(self)
    }

    pub(super) fn then(mut self, other: &Self) -> Result<Self, TooLarge> {
        let (first, last) = self.absorb(other)?;
        self.link(self.last.clone(), &first)?;
        if self.matches_empty {
            self.first.extend(first);
        }
        if !other.matches_empty {
            self.last.clear();
        }
        self.last.extend(last);
        self.matches_empty &= other.matches_empty;
        Ok(self)
    }

    /// The state that both read has a position for each way to end the one and to start the other.
    pub(super) fn fuse(mut self, other: &Self) -> Result<Self, TooLarge> {
        let own = self.positions.len();
        let (starts, last) = self.absorb(other)?;
        for end in std::mem::replace(&mut self.last, last) {
            let mut joints = Vec::new();
            for &start in &starts {
                let joint = self.add(&self.positions[end].guard | &self.positions[start].guard)?;
                self.link([joint], &self.positions[start].next.clone())?;
                self.last.extend(self.last.contains(&start).then_some(joint));
                joints.push(joint);
            }
            let sources: Vec<_> = (0..own).filter(|&source| self.positions[source].next.contains(&end)).collect();
            self.link(sources, &joints)?;
            if self.first.contains(&end) {
                self.first.extend(joints);
            }
        }
        self.matches_empty = false;
        Ok(self)
    }

    pub(super) fn and(self, other: &Self) -> Result<Self, TooLarge> {
        let mut both = Self { matches_empty: self.matches_empty && other.matches_empty, ..Self::default() };
        let (mut pairs, mut numbers) = (Vec::new(), HashMap::new());
        let mut pair_up = |both: &mut Self, pairs: &mut Vec<_>, left: &[usize], right: &[usize]| {
            let mut found = Vec::new();
            for (a, b) in left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b))) {
                let number = *numbers.entry((a, b)).or_insert(pairs.len());
                if number == pairs.len() {
                    pairs.push((a, b));
                    both.add(&self.positions[a].guard | &other.positions[b].guard)?;
                    both.last.extend((self.last.contains(&a) && other.last.contains(&b)).then_some(number));
                }
                found.push(number);
            }
            Ok(found)
        };
        both.first = pair_up(&mut both, &mut pairs, &self.first, &other.first)?;
        let mut done = 0;
        while let Some(&(a, b)) = pairs.get(done) {
            let next = pair_up(&mut both, &mut pairs, &self.positions[a].next, &other.positions[b].next)?;
            both.link([done], &next)?;
            done += 1;
        }
        Ok(both)
    }

    /// From `min` to `max` matches in a row, or any number from `min` on.
    pub(super) fn repeat(mut self, min: usize, max: Option<usize>) -> Result<Self, TooLarge> {
        // Empty matches can make up any number, and add nothing else.
        let min = if std::mem::take(&mut self.matches_empty) { 0 } else { min };
        let copies = max.unwrap_or(min.max(1));
        if copies > MAX_POSITIONS {
            return Err(TooLarge);
        }
        let (mut all, mut ends) = (Self { matches_empty: true, ..Self::default() }, BTreeSet::new());
        for count in 1..=copies {
            if count == copies && max.is_none() {
                self.link(self.last.clone(), &self.first.clone())?;
            }
            all = all.then(&self)?;
            ends.extend(all.last.iter().filter(|_| count >= min));
        }
        Ok(Self { last: ends, matches_empty: min == 0, ..all })
    }

    /// Drops the ways into positions from which no match can be completed, so that a thread ends as soon as it is doomed.
    pub(super) fn trimmed(mut self) -> Self {
        let mut sources = vec![Vec::new(); self.positions.len()];
        for (source, position) in self.positions.iter().enumerate() {
            position.next.iter().for_each(|&target| sources[target].push(source));
        }
        let (mut useful, mut pending) = (self.last.clone(), Vec::from_iter(self.last.clone()));
        while let Some(position) = pending.pop() {
            pending.extend(sources[position].iter().filter(|&&source| useful.insert(source)));
        }
        for targets in self.positions.iter_mut().map(|position| &mut position.next).chain([&mut self.first]) {
            targets.retain(|target| useful.contains(target));
        }
        self
    }

    /// The threads of a match that starts with the next state.
    pub(super) fn start(&self) -> Threads {
        self.first.iter().copied().collect()
    }

    /// Lets `threads` read a state that meets these `conditions`. Gives whether a match ends with it.
    pub(super) fn read(&self, threads: &mut Threads, conditions: &[bool]) -> bool {
        let mut matched = false;
        for thread in std::mem::take(threads) {
            let Position { guard, next } = &self.positions[thread];
            if guard.iter().all(|&condition| conditions[condition]) {
                matched |= self.last.contains(&thread);
                threads.extend(next);
            }
        }
        matched
    }

    /// Copies in the positions of `other`, and gives the new numbers of its first and its last.
    fn absorb(&mut self, other: &Self) -> Result<(Vec<usize>, BTreeSet<usize>), TooLarge> {
        let offset = self.positions.len();
        let shift = |position: &usize| position + offset;
        for Position { guard, next } in &other.positions {
            let copy = self.add(guard.clone())?;
            self.link([copy], &next.iter().map(shift).collect::<Vec<_>>())?;
        }
        Ok((other.first.iter().map(shift).collect(), other.last.iter().map(shift).collect()))
    }

    fn add(&mut self, guard: BTreeSet<usize>) -> Result<usize, TooLarge> {
        self.positions.push(Position { guard, next: Vec::new() });
        if self.positions.len() > MAX_POSITIONS { Err(TooLarge) } else { Ok(self.positions.len() - 1) }
    }

    fn link(&mut self, sources: impl IntoIterator<Item = usize>, targets: &[usize]) -> Result<(), TooLarge> {
        for source in sources {
            self.links += targets.len();
            if self.links > MAX_LINKS {
                return Err(TooLarge);
            }
            self.positions[source].next.extend(targets);
        }
        Ok(())
    }
}
