//! Linearizability, by the set of all ways in which the operations so far can have taken effect.
//!
//! A pending operation takes effect only when a response needs it to, as in Lowe's just-in-time linearization (2017).

use std::fmt;

use hashbrown::HashSet;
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

    /// All that one or more of the pending operations that are not postponed can make of some `configurations`.
    fn descendants(
        &self,
        configurations: &[Configuration<S, R>],
        is_postponed: &dyn Fn(&Call) -> bool,
    ) -> HashSet<Configuration<S, R>> {
        let begun = Vec::from_iter(self.pending.iter().enumerate().filter(|(_, (call, _))| !is_postponed(call)));
        let (mut open, mut found) = (configurations.to_vec(), HashSet::new());
        while let Some((value, results)) = open.pop() {
            for &(index, (_, operation)) in begun.iter().filter(|(index, _)| results[*index].is_none()) {
                let ((value, result), mut results) = (self.specification.apply(&value, operation), results.clone());
                results[index] = Some(result);
                let next = (value, results);
                if !found.contains(&next) {
                    open.push(next.clone());
                    found.insert(next);
                }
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
        let (index, mut possible) = (self.index(call), std::mem::take(&mut self.possible));
        possible.extend(self.descendants(&possible, is_postponed));
        possible.retain_mut(|(_, results)| results.remove(index).as_ref() == Some(result));
        self.pending.remove(index);
        let implied = self.descendants(&possible, is_postponed);
        self.possible = possible.into_iter().filter(|it| !implied.contains(it)).collect();
        self.possible.sort_by_cached_key(digest);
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
