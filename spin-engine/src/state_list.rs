//! The states of a path, each stored as the bytes in which it differs from the one before.
//!
//! A counterexample can have millions of steps, and a step changes few bytes, so this takes a few bytes for each.

/// Every so many states one is stored whole, so that any can be found without reading all before it.
const BLOCK: usize = 64;

/// Bytes are compared this many at a time.
const STRIDE: usize = 32;

/// A list of states that only grows.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub struct StateList {
    /// For each state its length, then for each byte that differs the distance from the last such and the new value,
    /// and then a 0. Lengths and distances are LEB128.
    deltas: Vec<u8>,
    /// Where each block starts in `deltas`.
    blocks: Vec<usize>,
    last: Vec<u8>,
    len: usize,
}

impl StateList {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Its size in memory.
    pub fn bytes(&self) -> usize {
        self.deltas.len()
    }

    pub fn push(&mut self, state: &[u8]) {
        if self.len.is_multiple_of(BLOCK) {
            self.blocks.push(self.deltas.len());
            self.last.clear();
        }
        write_number(&mut self.deltas, state.len());
        self.last.resize(state.len(), 0);
        let (strides, mut next) = (self.last.chunks(STRIDE).zip(state.chunks(STRIDE)), 0);
        for (stride, (old, new)) in strides.enumerate().filter(|(_, (old, new))| old != new) {
            for (at, (_, &byte)) in (stride * STRIDE + 1..).zip(old.iter().zip(new)).filter(|(_, it)| it.0 != it.1) {
                write_number(&mut self.deltas, at - std::mem::replace(&mut next, at));
                self.deltas.push(byte);
            }
        }
        self.deltas.push(0);
        self.last.copy_from_slice(state);
        self.len += 1;
    }

    pub fn get(&self, index: usize) -> Option<Vec<u8>> {
        self.iter_from(index).next()
    }

    pub fn last(&self) -> Option<&[u8]> {
        (self.len > 0).then_some(&self.last)
    }

    pub fn iter(&self) -> impl Iterator<Item = Vec<u8>> {
        self.iter_from(0)
    }

    /// The states from the one with index `first` on.
    pub fn iter_from(&self, first: usize) -> impl Iterator<Item = Vec<u8>> {
        let mut deltas = self.blocks.get(first / BLOCK).map_or(&[][..], |&start| &self.deltas[start..]);
        let mut state = Vec::new();
        (first - first % BLOCK..self.len).filter_map(move |index| {
            if index.is_multiple_of(BLOCK) {
                state.clear();
            }
            state.resize(read_number(&mut deltas), 0);
            let mut next = 0;
            while let distance @ 1.. = read_number(&mut deltas) {
                next += distance;
                state[next - 1] = read_byte(&mut deltas);
            }
            (index >= first).then(|| state.clone())
        })
    }

    /// Each state with the one after it.
    pub fn pairs(&self) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
        self.iter().zip(self.iter_from(1))
    }
}

impl<S: AsRef<[u8]>> Extend<S> for StateList {
    fn extend<I: IntoIterator<Item = S>>(&mut self, states: I) {
        states.into_iter().for_each(|state| self.push(state.as_ref()));
    }
}

impl<S: AsRef<[u8]>> FromIterator<S> for StateList {
    fn from_iter<I: IntoIterator<Item = S>>(states: I) -> Self {
        let mut list = Self::default();
        list.extend(states);
        list
    }
}

fn write_number(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> usize {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = read_byte(bytes);
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number;
        }
        shift += 7;
    }
}

fn read_byte(bytes: &mut &[u8]) -> u8 {
    *bytes.split_off_first().expect("every state is written whole")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_of_any_length_come_back_from_any_index() {
        let (mut random, mut state) = (fastrand::Rng::with_seed(1), Vec::new());
        let states = Vec::from_iter((0..500).map(|_| {
            if random.u8(..8) == 0 {
                state.resize(random.usize(..400), 0);
            }
            for _ in 0..random.usize(..4).min(state.len()) {
                let at = random.usize(..state.len());
                state[at] = random.u8(..);
            }
            state.clone()
        }));
        let list = StateList::from_iter(&states);
        assert_eq!(list.last(), states.last().map(Vec::as_slice));
        for first in [0, 1, BLOCK - 1, BLOCK, 499, 500, 600] {
            assert_eq!(Vec::from_iter(list.iter_from(first)), states[first.min(500)..]);
        }
    }
}
