//! Takes all the steps of a state on one copy of it, and undoes each. That suits a simulation, which goes on from only one.
//!
//! A rendezvous, or a choice within `atomic`, goes on from a copy of its own, after which the whole state counts as written.

use super::Frame;
use crate::machine::patch::Patch;

pub(super) struct Mirror {
    /// The address of the state that the frame has a copy of.
    source: usize,
    successors: Vec<Patch>,
}

impl Frame {
    /// Has the steps from `source` taken on this `copy` of it. A batch then gets the number of its successors, but no bytes.
    pub(crate) fn mirror(&mut self, source: &[u8], copy: Vec<u8>) {
        (self.bytes, self.bases[0]) = (copy, 0);
        self.mirror = Some(Box::new(Mirror { source: source.as_ptr().addr(), successors: Vec::new() }));
        self.log.start_dirtying();
    }

    /// Ends the mirroring, and gives the copy as it was, and the successors.
    pub(crate) fn unmirror(&mut self, source: &[u8]) -> (Vec<u8>, Vec<Patch>) {
        self.reload(source);
        (std::mem::take(&mut self.bytes), self.mirror.take().map(|it| it.successors).unwrap_or_default())
    }

    /// The current state, as its difference from the source.
    pub(crate) fn patch(&self) -> Patch {
        let (state, dirty) = (self.state(), self.log.dirty());
        Patch::new(state, dirty.unwrap_or_else(|| Vec::from_iter(std::iter::once(0..state.len()))).into_iter())
    }

    #[cold]
    pub(super) fn reload(&mut self, state: &[u8]) {
        let is_source = self.mirror.as_ref().is_some_and(|it| it.source == state.as_ptr().addr());
        match self.log.dirty().filter(|_| is_source) {
            Some(dirty) => Patch::new(state, dirty.into_iter()).apply(&mut self.bytes),
            None => state.clone_into(&mut self.bytes),
        }
        debug_assert!(self.bytes == state, "a write is not logged");
        self.log.start_dirtying();
        if !is_source {
            self.log.add_unknown();
        }
    }

    #[cold]
    pub(super) fn note_successor(&mut self, scratch: &[std::ops::Range<usize>]) {
        scratch.iter().for_each(|bytes| self.log.write(bytes.start, bytes.len()));
        let patch = self.patch();
        self.mirror.as_mut().expect("it mirrors").successors.push(patch);
    }
}
