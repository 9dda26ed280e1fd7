//! Which bytes of the globals some steps read or write, for the scheduler's memo.

use std::cell::RefCell;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Touched {
    /// `None` unless somebody is watching.
    seen: Option<RefCell<Seen>>,
}

#[derive(Default)]
pub(super) struct Seen {
    pub(super) bytes: Vec<usize>,
    /// Whether they have also reached the state in a way that is not listed.
    pub(super) opaque: bool,
}

impl Touched {
    pub(super) fn start(&mut self, watch: bool) {
        self.seen = watch.then(RefCell::default);
    }

    pub(super) fn finish(&mut self) -> Option<Seen> {
        self.seen.take().map(RefCell::into_inner)
    }

    #[inline]
    pub(super) fn add(&self, bytes: Range<usize>) {
        if let Some(seen) = &self.seen {
            seen.borrow_mut().bytes.extend(bytes);
        }
    }

    #[inline(always)]
    pub(super) fn add_unknown(&mut self) {
        if let Some(seen) = &mut self.seen {
            seen.get_mut().opaque = true;
        }
    }
}
