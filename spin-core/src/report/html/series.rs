//! Keeps only the changes to what a trace shows, so that a page grows with its steps and not with steps times variables.

use std::hash::Hash;

use indexmap::IndexMap;

/// Each value with the state in which it is taken on. `None` stands for what does not exist then.
pub(super) type Series<Value> = Vec<(usize, Option<Value>)>;

/// The series of everything that has had a value.
#[derive(Default)]
pub(super) struct Recording<Key, Value> {
    pub(super) entries: IndexMap<Key, Series<Value>>,
    states: usize,
}

impl<Key: Hash + Eq, Value: PartialEq> Recording<Key, Value> {
    /// Adds the next state, as all that has a value in it.
    pub(super) fn push(&mut self, values: Vec<(Key, Value)>) {
        let mut now: Vec<_> = self.entries.iter().map(|_| None).collect();
        for (key, value) in values {
            let entry = self.entries.entry(key);
            let index = entry.index();
            entry.or_default();
            now.resize_with(self.entries.len(), || None);
            now[index] = Some(value);
        }
        for (series, value) in self.entries.values_mut().zip(now) {
            if series.last().is_none_or(|(_, latest)| *latest != value) {
                series.push((self.states, value));
            }
        }
        self.states += 1;
    }
}
