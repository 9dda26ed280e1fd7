//! The names by which the history knows things, and lists that are sorted by them.

/// An atomic, a cell, or something that a view can be released to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front::rust) struct Key {
    /// A [`Kind`].
    pub(super) kind: u8,
    pub(super) number: u32,
    /// 0 for the thing itself. Its messages count from 1.
    pub(super) part: usize,
}

/// What the number of a [`Key`] is.
#[derive(Clone, Copy)]
pub(in crate::front::rust) enum Kind {
    Variable,
    Heap,
    Chan,
    /// A pid, for the end of its process.
    End,
    /// A pid, for its token of `park`.
    Token,
}

impl Key {
    pub(in crate::front::rust) fn new(kind: Kind, number: u32) -> Self {
        Self { kind: kind as u8, number, part: 0 }
    }

    pub(super) fn message(self, position: usize) -> Self {
        Self { part: position + 1, ..self }
    }

    /// The thing that it is, or is a message of.
    pub(super) fn whole(self) -> Self {
        Self { part: 0, ..self }
    }

    /// Its position, if it is a message in this `channel`.
    pub(super) fn position_in(self, channel: Self) -> Option<usize> {
        self.part.checked_sub(1).filter(|_| self.whole() == channel)
    }
}

/// The index of `key` in a sorted `list`, to which it is added if it is `missing`.
pub(super) fn index_of<T>(list: &mut Vec<(Key, T)>, key: Key, missing: impl FnOnce() -> T) -> usize {
    list.binary_search_by_key(&key, |it| it.0).unwrap_or_else(|index| {
        list.insert(index, (key, missing()));
        index
    })
}

pub(super) fn entry<T>(list: &mut Vec<(Key, T)>, key: Key, missing: impl FnOnce() -> T) -> &mut T {
    let index = index_of(list, key, missing);
    &mut list[index].1
}
