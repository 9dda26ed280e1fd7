//! A controller, with what is assumed and required of it.

use std::fmt::Debug;
use std::sync::Arc;

use spin_lang::ltl::Formula;
use spin_monitor::Cycle;

use super::code::{Step, stepping};
use super::column::Role;
use super::front_end::{Overflow, Script};
use super::plan::{CycleObserver, Label, Plan, Recipe};
use crate::front::rust::value::Value;

/// The most inputs that a controller can be given.
pub const MAX_INPUTS: usize = 1 << 24;

/// A type that a controller can take or return. Every type with these standard traits is one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the input or the output of a controller",
    note = "derive `Clone` and `Debug` for it"
)]
pub trait Port: Clone + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Debug + Send + Sync + 'static> Port for T {}

/// The text of a proposition, and its test.
pub type Condition<T> = (Arc<str>, Arc<dyn Fn(&T) -> bool + Send + Sync>);

/// A controller and its properties. `spin_dsl::Controller` describes each method.
#[derive(Clone)]
pub struct Harness<S, I, O> {
    pub(super) initial: S,
    pub(super) inputs: Arc<[I]>,
    pub(super) script: Option<Script>,
    pub(super) step: Step<S, I, O>,
    /// How reports cite `step`.
    pub(super) label: Label,
    pub(super) overflow: Overflow,
    pub(super) assumptions: Vec<Plan<S, I, O>>,
    pub(super) properties: Vec<Property<S, I, O>>,
}

#[derive(Clone)]
pub(super) enum Property<S, I, O> {
    /// A requirement or a goal.
    Safety(Plan<S, I, O>),
    Formula(Label, Formula<Condition<Cycle<S, I, O>>>),
}

#[expect(missing_docs)]
impl<S: Value, I: Port, O: Port> Harness<S, I, O> {
    #[track_caller]
    pub fn new(
        initial: S,
        inputs: impl IntoIterator<Item = I>,
        step: impl Fn(&mut S, I) -> O + Send + Sync + 'static,
    ) -> Self {
        // This function is generic, so it is compiled in the user's crate, and `Add::add` checks if that crate does.
        let increment = || std::ops::Add::add(std::hint::black_box(u8::MAX), 1);
        Self {
            initial,
            inputs: inputs.into_iter().take(MAX_INPUTS + 1).collect(),
            script: None,
            step: stepping(step),
            label: Label::here("step"),
            overflow: if spin_engine::panic::catch(increment).is_ok() { Overflow::Wraps } else { Overflow::Panics },
            assumptions: Vec::new(),
            properties: Vec::new(),
        }
    }

    pub fn allow_wrapping(&mut self) {
        if self.overflow == Overflow::Wraps {
            self.overflow = Overflow::MayWrap;
        }
    }

    pub fn along(&mut self, first: impl Iterator<Item = I>, repeated: impl Iterator<Item = I>) {
        let mut inputs = Vec::from_iter(first.take(MAX_INPUTS + 1));
        let rewind = inputs.len() as u32;
        inputs.extend(repeated.take(MAX_INPUTS + 1));
        let earlier = self.script.replace(Script { len: inputs.len() as u32, rewind });
        inputs.extend_from_slice(&self.inputs[earlier.map_or(0, |it| it.len as usize)..]);
        self.inputs = inputs.into();
    }

    #[track_caller]
    pub fn assume<M: Value>(
        &mut self,
        name: &str,
        initial: M,
        allows: impl Fn(&mut M, &S, &I) -> bool + Send + Sync + 'static,
    ) {
        let recipe = Recipe::of_assumption(initial, allows);
        self.assumptions.push(Plan { label: Label::here(name), role: Role::Assumption, recipe });
    }

    #[track_caller]
    pub fn observe(&mut self, name: &str, observer: impl CycleObserver<S, I, O>) {
        let plan = Plan { label: Label::here(name), role: Role::Requirement, recipe: observer.into_recipe() };
        self.properties.push(Property::Safety(plan));
    }

    #[track_caller]
    pub fn reachable(&mut self, name: &str, condition: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static) {
        let plan = Plan { label: Label::here(name), role: Role::Goal, recipe: condition.into_recipe() };
        self.properties.push(Property::Safety(plan));
    }

    #[track_caller]
    pub fn ltl(&mut self, name: &str, formula: Formula<Condition<Cycle<S, I, O>>>) {
        self.properties.push(Property::Formula(Label::here(name), formula));
    }
}

impl<S, I, O> Property<S, I, O> {
    pub(super) fn name(&self) -> &str {
        let (Self::Safety(Plan { label, .. }) | Self::Formula(label, _)) = self;
        &label.name
    }
}
