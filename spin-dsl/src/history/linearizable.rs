//! Linearizability, by the set of all ways in which the operations so far can have taken effect.

use std::collections::HashSet;
use std::fmt;

use spin_core::rust::{Owner, digest, is_renaming};

use super::{ANSWERED, Call, Judge, Specification};
use crate::Value;

/// A value, and the result of each pending operation that has taken effect on the way to it.
type Configuration<S, R> = (S, Vec<Option<R>>);

/// Both lists are in the order of their digests, so that equal sets are equal.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Configurations<S, Op, R> {
    pending: Vec<(Call, Op)>,
    /// Any pending operation that has not taken effect in one leads to another.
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

    /// Adds all that pending operations can make of the possible configurations.
    fn close(&mut self) {
        let (mut open, mut possible) = (std::mem::take(&mut self.possible), HashSet::new());
        while let Some(configuration) = open.pop() {
            if possible.contains(&configuration) {
                continue;
            }
            let (value, results) = &configuration;
            for (index, (_, operation)) in self.pending.iter().enumerate().filter(|(it, _)| results[*it].is_none()) {
                let ((value, result), mut results) = (self.specification.apply(value, operation), results.clone());
                results[index] = Some(result);
                open.push((value, results));
            }
            possible.insert(configuration);
        }
        self.possible.extend(possible);
        self.possible.sort_by_cached_key(digest);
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
        self.close();
        call
    }

    fn operation(&self, call: &Call) -> &Op {
        &self.pending[self.index(call)].1
    }

    fn respond(&mut self, call: &Call, result: &R, is_postponed: &dyn Fn(&Call) -> bool) {
        let index = self.index(call);
        self.pending.remove(index);
        self.possible.retain_mut(|(_, results)| {
            results.remove(index).as_ref() == Some(result)
                && self.pending.iter().zip(&*results).all(|((call, _), result)| result.is_none() || !is_postponed(call))
        });
        self.close();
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
