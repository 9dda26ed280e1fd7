//! Linearizability, by the set of all ways in which the operations so far can have taken effect.
//!
//! A pending operation takes effect only when a response needs it to, as in Lowe's just-in-time linearization (2017).

use std::fmt;

use hashbrown::hash_set::{Entry, HashSet};
use spin_core::rust::{Owner, digest, is_renaming};

use super::{ANSWERED, Call, Judge, Specification};
use crate::Value;

/// A value, and the result of each pending operation that has taken effect on the way to it.
type Configuration<S, R> = (S, Vec<Option<R>>);

/// Both lists are in the order of their digests, so that equal sets are equal.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Configurations<S, Op, R> {
    pending: Vec<(Call, Op)>,
    /// All that pending operations can make of these is possible too. None of them can be made of another.
    possible: Vec<Configuration<S, R>>,
    specification: Specification<S, Op, R>,
}

impl<S: Value, Op: Value, R: Value> Configurations<S, Op, R> {
    pub(super) fn new(initial: S, specification: Specification<S, Op, R>) -> Self {
        Self { pending: Vec::new(), possible: vec![(initial, Vec::new())], specification }
    }

    fn index(&self, call: &Call) -> usize {
        self.pending.iter().position(|(it, _)| it == call).expect(ANSWERED)
    }

    /// What the pending operation at `index` makes of a configuration.
    fn apply(&self, (value, results): &Configuration<S, R>, index: usize) -> Configuration<S, R> {
        let ((value, result), mut results) = (self.specification.apply(value, &self.pending[index].1), results.clone());
        results[index] = Some(result);
        (value, results)
    }

    /// All that one or more of the pending operations that `may_apply` can make of some `configurations`.
    fn descendants<'c>(
        &self,
        configurations: impl Iterator<Item = &'c Configuration<S, R>>,
        may_apply: impl Fn(&Call) -> bool,
    ) -> HashSet<Configuration<S, R>> {
        let indices = Vec::from_iter((0..self.pending.len()).filter(|&index| may_apply(&self.pending[index].0)));
        let children = |parent: &Configuration<S, R>, out: &mut Vec<_>| {
            out.extend(indices.iter().filter(|&&it| parent.1[it].is_none()).map(|&it| self.apply(parent, it)));
        };
        let (mut open, mut found) = (Vec::new(), HashSet::new());
        configurations.for_each(|parent| children(parent, &mut open));
        while let Some(configuration) = open.pop() {
            if let Entry::Vacant(entry) = found.entry(configuration) {
                children(entry.get(), &mut open);
                entry.insert();
            }
        }
        found
    }
}

/// Symmetry renames processes in a clone, which must then be sorted again.
impl<S: Value, Op: Value, R: Value> Clone for Configurations<S, Op, R> {
    fn clone(&self) -> Self {
        let (mut pending, mut possible) = (self.pending.clone(), self.possible.clone());
        if is_renaming() {
            let keys: Vec<_> = pending.iter().map(|(call, _)| digest(call)).collect();
            for (_, results) in &mut possible {
                let mut keyed: Vec<_> = keys.iter().zip(results.drain(..)).collect();
                keyed.sort_by_key(|&(key, _)| key);
                results.extend(keyed.into_iter().map(|(_, result)| result));
            }
            pending.sort_by_cached_key(|(call, _)| digest(call));
            possible.sort_by_cached_key(digest);
        }
        Self { pending, possible, specification: self.specification.clone() }
    }
}

impl<S: Value, Op: Value, R: Value> Judge<Op, R> for Configurations<S, Op, R> {
    fn invoke(&mut self, process: &Owner, operation: &Op) -> Call {
        let call = Call::new(process, |call| self.pending.iter().any(|(it, _)| it == call));
        let index = self.pending.partition_point(|(it, _)| digest(it) < digest(&call));
        self.pending.insert(index, (call.clone(), operation.clone()));
        self.possible.iter_mut().for_each(|(_, results)| results.insert(index, None));
        self.possible.sort_by_cached_key(digest);
        call
    }

    fn operation(&self, call: &Call) -> &Op {
        &self.pending[self.index(call)].1
    }

    fn respond(&mut self, call: &Call, result: &R, is_postponed: &dyn Fn(&Call) -> bool) {
        let index = self.index(call);
        let (mut possible, waiting): (Vec<_>, Vec<_>) = self.possible.drain(..).partition(|it| it.1[index].is_some());
        // It need only take effect last, since whatever could follow it still can.
        let later = self.descendants(waiting.iter(), |other| other != call && !is_postponed(other));
        possible.extend(waiting.iter().chain(&later).map(|it| self.apply(it, index)));
        possible.retain_mut(|(_, results)| results.remove(index).as_ref() == Some(result));
        self.pending.remove(index);
        if possible.len() > 1 {
            let mut known = self.descendants(possible.iter(), |other| !is_postponed(other));
            possible.retain(|it| !known.contains(it) && known.insert(it.clone()));
            possible.sort_by_cached_key(digest);
        }
        self.possible = possible;
    }

    fn is_satisfied(&self) -> bool {
        !self.possible.is_empty()
    }
}

impl<S: Value, Op, R> fmt::Debug for Configurations<S, Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut values: Vec<_> = self.possible.iter().map(|(value, _)| format!("{value:?}")).collect();
        values.sort();
        values.dedup();
        f.write_str(&values.join(" or "))
    }
}
