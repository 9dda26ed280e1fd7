//! A state as its difference from another, so that working with it costs no more in a long state than in a short one.

use std::ops::Range;

pub(crate) struct Patch {
    /// The length of the state that it gives.
    len: usize,
    ranges: Vec<Range<usize>>,
    /// Their bytes, end to end.
    bytes: Vec<u8>,
}

impl Patch {
    /// What gives `state`, from one that differs from it only in these `ranges` and by lacking zeros at its end.
    pub(crate) fn new(state: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let ranges = Vec::from_iter(ranges.map(|it| it.start.min(state.len())..it.end.min(state.len())));
        let mut bytes = Vec::new();
        ranges.iter().for_each(|range| bytes.extend_from_slice(&state[range.clone()]));
        Self { len: state.len(), ranges, bytes }
    }

    pub(crate) fn apply(&self, state: &mut Vec<u8>) {
        state.resize(self.len, 0);
        self.parts().for_each(|(at, bytes)| state[at..at + bytes.len()].copy_from_slice(bytes));
    }

    /// What gives `state` back once this is applied to it.
    pub(crate) fn undoing(&self, state: &[u8]) -> Self {
        Self::new(state, self.ranges.iter().cloned().chain(std::iter::once(self.len..state.len().max(self.len))))
    }

    /// The offsets at which it would change a byte that `state` has. One may come several times.
    pub(crate) fn changes<'a>(&'a self, state: &'a [u8]) -> impl Iterator<Item = usize> {
        const STRIDE: usize = 64;
        self.parts().flat_map(move |(at, new)| {
            let strides = new.chunks(STRIDE).zip(state.get(at..).unwrap_or_default().chunks(STRIDE));
            let strides = (at..).step_by(STRIDE).zip(strides).filter(|(_, (new, old))| new != old);
            strides.flat_map(|(at, (new, old))| {
                (at..).zip(new.iter().zip(old)).filter(|it| it.1.0 != it.1.1).map(|it| it.0)
            })
        })
    }

    fn parts(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut rest = &self.bytes[..];
        self.ranges
            .iter()
            .map(move |range| (range.start, rest.split_off(..range.len()).expect("it has the bytes of each")))
    }
}
