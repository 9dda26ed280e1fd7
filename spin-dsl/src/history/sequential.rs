//! Sequential consistency, by a search for an interleaving of what each process has done.

use std::collections::HashSet;
use std::fmt;

use spin_core::rust::{Owner, digest};

use super::{ANSWERED, Call, Judge, Specification};
use crate::Value;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Programs<S, Op, R> {
    initial: S,
    /// Those of one process stand together, in the order of their invocations.
    operations: Vec<Operation<Op, R>>,
    is_satisfied: bool,
    specification: Specification<S, Op, R>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Operation<Op, R> {
    call: Call,
    operation: Op,
    result: Option<R>,
    /// The numbers of the calls of its process that had responded when it was invoked.
    follows: Vec<usize>,
}

impl<S: Value, Op: Value, R: Value> Programs<S, Op, R> {
    pub(super) fn new(initial: S, specification: Specification<S, Op, R>) -> Self {
        Self { initial, operations: Vec::new(), is_satisfied: true, specification }
    }

    /// Whether all that have responded can be put in an order, with any of the others that is not postponed.
    fn has_order(&self, is_postponed: &dyn Fn(&Call) -> bool) -> bool {
        let (mut open, mut seen) = (vec![(self.initial.clone(), vec![false; self.operations.len()])], HashSet::new());
        while let Some((value, placed)) = open.pop() {
            let unplaced = || self.operations.iter().enumerate().filter(|(index, _)| !placed[*index]);
            if unplaced().all(|(_, it)| it.result.is_none()) {
                return true;
            }
            for (index, Operation { call, operation, result, follows }) in unplaced() {
                if is_postponed(call) || unplaced().any(|(_, it)| it.call.0 == call.0 && follows.contains(&it.call.1)) {
                    continue;
                }
                let ((value, expected), mut placed) = (self.specification.apply(&value, operation), placed.clone());
                placed[index] = true;
                if result.as_ref().is_none_or(|it| *it == expected) && seen.insert((value.clone(), placed.clone())) {
                    open.push((value, placed));
                }
            }
        }
        false
    }
}

/// Symmetry renames processes in a clone, which must then be sorted again.
impl<S: Value, Op: Value, R: Value> Clone for Programs<S, Op, R> {
    fn clone(&self) -> Self {
        let mut operations = self.operations.clone();
        operations.sort_by_key(|it| digest(&it.call.0));
        Self { initial: self.initial.clone(), operations, specification: self.specification.clone(), ..*self }
    }
}

impl<S: Value, Op: Value, R: Value> Judge<Op, R> for Programs<S, Op, R> {
    fn invoke(&mut self, process: &Owner, operation: &Op) -> Call {
        let call = Call::new(process, |call| self.operations.iter().any(|it| it.call == *call));
        let done = self.operations.iter().filter(|it| it.call.0 == *process && it.result.is_some());
        let follows = done.map(|it| it.call.1).collect();
        let index = self.operations.partition_point(|it| digest(&it.call.0) <= digest(process));
        self.operations
            .insert(index, Operation { call: call.clone(), operation: operation.clone(), result: None, follows });
        call
    }

    fn operation(&self, call: &Call) -> &Op {
        &self.operations.iter().find(|it| it.call == *call).expect("no operation is forgotten").operation
    }

    fn respond(&mut self, call: &Call, result: &R, is_postponed: &dyn Fn(&Call) -> bool) {
        let pending = self.operations.iter_mut().find(|it| it.call == *call && it.result.is_none());
        pending.expect(ANSWERED).result = Some(result.clone());
        self.is_satisfied = self.has_order(is_postponed);
    }

    fn is_satisfied(&self) -> bool {
        self.is_satisfied
    }
}

impl<S, Op, R> fmt::Debug for Programs<S, Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} operations", self.operations.len())
    }
}
