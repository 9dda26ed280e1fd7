//! Stores one state for all that differ only in which of some symmetric processes is which (Ip and Dill, 1996).
//!
//! Every successor has those processes sorted. Any exchange would be sound, so it is only the size of the graph that
//! depends on how well they are sorted. That they *can* be exchanged is never taken on trust: Promela is checked, Rust
//! processes are copies that cannot learn their pids, and a closure that looks at one of them is noticed.

use spin_engine::system::{Batch, Expander, WORD};

use crate::machine::symmetry::Canonicaliser;

/// `inner`, with each of its successors canonicalised.
pub(super) struct Canonical<'m> {
    pub(super) inner: Box<dyn Expander + 'm>,
    pub(super) canonicaliser: Canonicaliser<'m>,
}

impl Canonical<'_> {
    #[inline]
    fn after(&mut self, batch: &mut Batch, expand: impl FnOnce(&mut dyn Expander, &mut Batch)) {
        let first = batch.len();
        expand(&mut *self.inner, batch);
        for index in first..batch.len() {
            let bytes = batch.start(index)..batch.ends[index];
            (self.canonicaliser)(&mut batch.bytes[bytes]);
        }
    }
}

impl Expander for Canonical<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.after(out, |inner, out| inner.initial(out));
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        self.after(out, |inner, out| inner.expand(state, out));
    }

    fn expand_many(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Batch, ends: &mut Vec<usize>) {
        self.after(out, |inner, out| inner.expand_many(states, stride, out, ends));
    }
}
