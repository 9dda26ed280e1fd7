//! The stack of a depth-first search.
//!
//! It cannot lean on the store, which may be lossy. A step changes few words, so it keeps one whole state, and for each
//! entry only how it differs from its parent. The same difference leads there and back.

use crate::state_list::StateList;
use crate::system::{WORD, xor};

/// The path to the current state, with the successors along it that are still to be entered.
#[derive(Default)]
pub(super) struct Stack {
    /// The current state, padded to the longest so far.
    state: Vec<[u8; WORD]>,
    entries: Vec<Entry>,
    /// The changes of each entry in turn.
    changes: Vec<Change>,
    /// The number of entries on the path.
    len: usize,
}

struct Entry {
    changes: u32,
    on_path: bool,
}

struct Change {
    word: u32,
    flips: [u8; WORD],
}

impl Stack {
    /// The number of states on the path.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Its size in memory. A vector that grows may exist twice.
    pub(super) fn bytes(&self) -> usize {
        2 * (size_of_val(&self.entries[..]) + size_of_val(&self.changes[..]))
    }

    /// Adds a successor of the current state, or an initial state if there is none. The last added is entered first.
    pub(super) fn push(&mut self, successor: &[u8]) {
        let (words, before) = (successor.as_chunks().0, self.changes.len());
        if self.state.len() < words.len() {
            self.state.resize(words.len(), [0; WORD]);
        }
        for (word, &old) in self.state.iter().enumerate() {
            let new = words.get(word).copied().unwrap_or_default();
            if new != old {
                self.changes.push(Change { word: word as u32, flips: xor(old, new) });
            }
        }
        self.entries.push(Entry { changes: (self.changes.len() - before) as u32, on_path: false });
    }

    /// Backs up as far as it must, and moves to the next state.
    pub(super) fn enter_next(&mut self) -> Option<&[u8]> {
        loop {
            let entry = self.entries.last_mut()?;
            let start = self.changes.len() - entry.changes as usize;
            apply(&self.changes[start..], &mut self.state);
            if !std::mem::replace(&mut entry.on_path, true) {
                self.len += 1;
                return Some(self.state.as_flattened());
            }
            self.len -= 1;
            self.entries.pop();
            self.changes.truncate(start);
        }
    }

    /// The states from an initial one to the current one.
    pub(super) fn path(&self) -> StateList {
        let (mut path, mut rest) = (StateList::default(), &self.changes[..]);
        let mut state = vec![[0; WORD]; self.state.len()];
        for entry in &self.entries {
            let changes = rest.split_off(..entry.changes as usize).expect("every entry has its changes");
            if entry.on_path {
                apply(changes, &mut state);
                path.push(state.as_flattened());
            }
        }
        path
    }
}

fn apply(changes: &[Change], state: &mut [[u8; WORD]]) {
    for &Change { word, flips } in changes {
        state[word as usize] = xor(state[word as usize], flips);
    }
}
