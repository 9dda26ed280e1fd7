//! Columns that are yet to be made. Each check makes its own, since it fills their tables.

use std::fmt::Debug;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_lang::Position;
use spin_monitor::{Cycle, Observe, watch};

use super::code::{Admit, Reader};
use super::column::{self, Column, Role, Table, Text};
use crate::front::rust::value::Value;
use crate::machine::error::ConfigError;
use crate::property::observer::Observer;

#[derive(Clone)]
pub(super) struct Plan<S, I, O> {
    pub(super) label: Label,
    pub(super) role: Role,
    pub(super) recipe: Recipe<S, I, O>,
}

/// What the user has called something, and where.
#[derive(Clone)]
pub(super) struct Label {
    pub(super) name: Arc<str>,
    pub(super) position: Position,
}

/// Makes the table and the reader of a column, given what counts the bytes in its tables.
#[derive(Clone)]
pub struct Recipe<S, I, O>(Arc<Make<S, I, O>>);

type Make<S, I, O> = dyn Fn(&Arc<AtomicUsize>) -> Result<(Table, Reader<S, I, O>), String> + Send + Sync;

/// An observer that a controller can run: one of `spin_dsl::monitor`, or an [`Observer`] of its cycles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no observer of this controller's cycles",
    note = "each operand that is a closure must say what it takes: `|c: &Cycle<{S}, {I}, {O}>| ..`"
)]
pub trait CycleObserver<S, I, O> {
    #[doc(hidden)]
    fn into_recipe(self) -> Recipe<S, I, O>;
}

impl<S, I, O, W: Observe<Cycle<S, I, O>> + Send + Sync + 'static> CycleObserver<S, I, O> for W {
    fn into_recipe(self) -> Recipe<S, I, O> {
        let observer = Arc::new(self);
        Recipe(Arc::new(move |memory| {
            let (values, table) = column::table(observer.initial(), memory);
            Ok((table, Reader { read: column::answers(observer.clone(), values), admit: None }))
        }))
    }
}

impl<S: 'static, I: 'static, O: 'static> CycleObserver<S, I, O> for Observer<Cycle<S, I, O>> {
    fn into_recipe(self) -> Recipe<S, I, O> {
        Recipe(Arc::new(move |memory| {
            let (table, reader) = self.of_single_values(memory.clone())?.into_recipe().0(memory)?;
            Ok((Table { is_shown: false, ..table }, reader))
        }))
    }
}

impl<S: 'static, I: 'static, O: 'static> Recipe<S, I, O> {
    /// `allows` runs twice: before `step`, which might panic on an input that it refuses, and again with the other columns,
    /// to find the memory that it leaves.
    pub(super) fn of_assumption<M: Value>(
        initial: M,
        allows: impl Fn(&mut M, &S, &I) -> bool + Send + Sync + 'static,
    ) -> Self {
        let allows = Arc::new(allows);
        let again = allows.clone();
        let remember = move |memory: &mut M, cycle: &Cycle<S, I, O>| {
            size_of::<M>() == 0 || again(memory, &cycle.before, &cycle.input)
        };
        let observer = Arc::new(watch(initial, remember));
        Self(Arc::new(move |memory| {
            let (values, table) = column::table(observer.initial(), memory);
            let (read, allows) = (column::answers(observer.clone(), values.clone()), allows.clone());
            let admit: Admit<S, I> = Box::new(move |source, state, all, inputs, admitted| {
                let memory = values.get(source.code).into_owned();
                let is_allowed = |input: &&u32| allows(&mut memory.clone(), state, &all[**input as usize]);
                admitted.extend(inputs.iter().filter(is_allowed));
            });
            Ok((table, Reader { read, admit: Some(admit) }))
        }))
    }

    pub(super) fn of_outputs() -> Self
    where
        O: Clone + PartialEq + Debug,
    {
        Self(Arc::new(|memory| {
            let (texts, table) = column::table(Text::default(), memory);
            Ok((Table { is_shown: false, ..table }, Reader { read: column::outputs(texts), admit: None }))
        }))
    }
}

impl<S, I, O> Plan<S, I, O> {
    pub(super) fn make(&self, memory: &Arc<AtomicUsize>) -> Result<(Column, Reader<S, I, O>), ConfigError> {
        let misfit = |cause| ConfigError::Observer { name: self.label.name.to_string(), cause };
        let (table, reader) = self.recipe.0(memory).map_err(misfit)?;
        Ok((Column { label: self.label.clone(), role: self.role, table }, reader))
    }
}

impl Label {
    #[track_caller]
    pub(super) fn here(name: &str) -> Self {
        let caller = Location::caller();
        Self { name: name.into(), position: Position { file: caller.file().into(), line: caller.line() } }
    }
}
