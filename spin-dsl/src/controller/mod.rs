//! Production controllers: a state and a `step` function, checked for every input in every cycle.
//!
//! [`Controller`] is the place to start.

pub(crate) mod domain;
mod generator;
pub(crate) mod literal;
mod regression;

use std::fmt;
use std::iter::repeat_n;
use std::sync::Arc;

use spin_core::controller::Harness;
pub use spin_core::controller::{CycleObserver, Mismatch, Port, Test, TestSuite, Threshold};
pub use spin_macros::Domain;

pub use self::domain::Domain;
pub use self::generator::TestGenerator;
pub use self::literal::Literal;
use crate::ltl::{self, Ltl};
use crate::{Checker, Cycle, Model, Report, Trace, Value};

/// A controller with the state `S`, which in each cycle takes an `I` and returns an `O`, and what must hold of it.
///
/// A check tries every input in every state that the controller can reach. A panic or an overflow in `step` violates
/// `assertions`. `step` and the properties must depend on nothing but their arguments.
///
/// ```
/// # use spin_dsl::prelude::*;
/// let mut heater = Controller::new(false, 0..=1023, |is_on: &mut bool, reading: u16| {
///     *is_on = reading < 400 || *is_on && reading < 600;
///     *is_on
/// });
/// heater.always("never overheats", |c| !c.output || c.input < 600);
/// heater.always("heats only when cold", |c| !c.output || c.input < 400);
///
/// let report = heater.check();
/// assert_eq!(report.property("never overheats").verdict(), Verdict::Holds);
/// assert_eq!(heater.inputs(report.assert_violated("heats only when cold")), [0, 400]);
/// ```
#[derive(Clone)]
#[must_use = "a controller proves nothing until it is checked: call `check`"]
pub struct Controller<S, I, O> {
    harness: Arc<Harness<S, I, O>>,
    /// The model that is checked, which holds the same harness.
    model: Model,
}

impl<S: Value, I: Port, O: Port> Controller<S, I, O> {
    /// The controller that starts as `initial`, and in each cycle is given any one of `inputs`.
    ///
    /// [`Domain::all`] lists every value of a type. A check refuses a list that is empty, or longer than 2^24.
    #[track_caller]
    pub fn new(
        initial: S,
        inputs: impl IntoIterator<Item = I>,
        step: impl Fn(&mut S, I) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::of(Harness::new(initial, inputs, step))
    }

    /// Requires `condition` of every cycle.
    #[track_caller]
    pub fn always(
        &mut self,
        name: impl Into<String>,
        condition: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static,
    ) {
        self.observe(name, condition);
    }

    /// Requires `step` to say yes to every cycle. It is also given a memory, which starts as `initial`.
    ///
    /// The memory is part of the searched state, so keep it small. Once `step` has said no it is not called again, so a
    /// counter need not saturate.
    #[track_caller]
    pub fn watch<M: Value>(
        &mut self,
        name: impl Into<String>,
        initial: M,
        step: impl Fn(&mut M, &Cycle<S, I, O>) -> bool + Send + Sync + 'static,
    ) {
        self.observe(name, crate::monitor::watch(initial, step));
    }

    /// Requires `observer` to say yes to every cycle.
    ///
    /// An observer from [`monitor`](crate::monitor) can also run in firmware. One from [`observer`](crate::observer) can
    /// be a [`Sequence`](crate::observer::Sequence), and is slower. A check refuses one that asks for the previous cycle.
    #[track_caller]
    pub fn observe(&mut self, name: impl Into<String>, observer: impl CycleObserver<S, I, O>) {
        let mut harness = self.draft();
        harness.observe(&name.into(), observer);
        *self = Self::of(harness);
    }

    /// Requires `condition` of some cycle. [`Report::witness`] has a shortest run that ends with one.
    #[track_caller]
    pub fn reachable(
        &mut self,
        name: impl Into<String>,
        condition: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static,
    ) {
        let mut harness = self.draft();
        harness.reachable(&name.into(), condition);
        *self = Self::of(harness);
    }

    /// Requires that whenever `trigger` holds of a cycle, `response` does of that cycle or of a later one.
    #[track_caller]
    pub fn leads_to(
        &mut self,
        name: impl Into<String>,
        trigger: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static,
        response: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static,
    ) {
        self.ltl(name, ltl::leads_to(Ltl::of("the trigger", trigger), Ltl::of("the response", response)));
    }

    /// Requires `formula` of every endless sequence of cycles. It is an [`ltl!`](crate::ltl!) in Rust's syntax.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut lamp = Controller::new(false, bool::all(), |is_on, push| {
    ///     *is_on ^= push;
    ///     *is_on
    /// });
    /// lamp.ltl("lights", ltl!(|c| implies(always(eventually(c.input)), always(eventually(c.output)))));
    /// lamp.check().assert_holds();
    /// ```
    #[track_caller]
    pub fn ltl(&mut self, name: impl Into<String>, formula: Ltl<Cycle<S, I, O>>) {
        let mut harness = self.draft();
        harness.ltl(&name.into(), formula.conditions());
        *self = Self::of(harness);
    }

    /// Gives a state only the inputs that `allows` says yes to, and so **misses any violation that needs another**. It
    /// applies to every property, and to the tests.
    ///
    /// A state that is left with no input violates `assertions`, and nothing is then proved.
    #[track_caller]
    pub fn assume(&mut self, name: impl Into<String>, allows: impl Fn(&S, &I) -> bool + Send + Sync + 'static) {
        self.assume_with(name, (), move |(), state, input| allows(state, input));
    }

    /// Like [`Self::assume`], with a memory that starts as `initial`. It keeps what `allows` makes of it for the input
    /// that is taken.
    #[track_caller]
    pub fn assume_with<M: Value>(
        &mut self,
        name: impl Into<String>,
        initial: M,
        allows: impl Fn(&mut M, &S, &I) -> bool + Send + Sync + 'static,
    ) {
        let mut harness = self.draft();
        harness.assume(&name.into(), initial, allows);
        *self = Self::of(harness);
    }

    /// Lets `assertions` hold in a build with no overflow checks, where it **misses every overflow**. Otherwise it is
    /// incomplete there.
    pub fn allow_wrapping(&mut self) {
        let mut harness = self.draft();
        harness.allow_wrapping();
        *self = Self::of(harness);
    }

    /// The same controller and properties, with just one run: the inputs of `first`, and then those of `repeated` for
    /// ever. Each is held for so many cycles. If nothing is repeated, the run stops, but for a formula its last input is held.
    ///
    /// Where the assumptions refuse an input, as a plant does after a repair, the first that they allow takes its place.
    pub fn along(
        &self,
        first: impl IntoIterator<Item = (I, usize)>,
        repeated: impl IntoIterator<Item = (I, usize)>,
    ) -> Self {
        let (mut harness, hold) = (self.draft(), |(input, cycles)| repeat_n(input, cycles));
        harness.along(first.into_iter().flat_map(hold), repeated.into_iter().flat_map(hold));
        Self::of(harness)
    }

    /// Checks `assertions` and every property, with the default options.
    ///
    /// # Panics
    /// If the controller was put together wrongly.
    #[track_caller]
    pub fn check(&self) -> Report {
        self.model.check()
    }

    /// A check with options.
    pub fn checker(&self) -> Checker<'_> {
        self.model.checker()
    }

    /// The controller as a model, to [replay](Model::replay) a trail or [simulate](Model::simulate). A step is a cycle.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The input of each cycle of `trace`, that of a cycle which panics included.
    ///
    /// # Panics
    /// If it is not the trace of a controller with these types.
    #[track_caller]
    pub fn inputs(&self, trace: &Trace) -> Vec<I> {
        Harness::<S, I, O>::inputs(trace)
    }

    /// The cycles of `trace`, but for one that fails.
    ///
    /// # Panics
    /// If it is not the trace of a controller with these types.
    #[track_caller]
    pub fn cycles(&self, trace: &Trace) -> Vec<Cycle<S, I, O>> {
        Harness::cycles(trace)
    }

    fn of(harness: Harness<S, I, O>) -> Self {
        let harness = Arc::new(harness);
        let mut model = Model::default();
        model.controller = Some(harness.clone());
        Self { harness, model }
    }

    fn draft(&self) -> Harness<S, I, O> {
        Harness::clone(&self.harness)
    }
}

impl<S, I, O> fmt::Debug for Controller<S, I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Controller").finish_non_exhaustive()
    }
}
