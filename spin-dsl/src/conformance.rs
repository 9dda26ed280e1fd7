//! Tying a [`Model`] to the real system: logs that are held against it, and scenarios that come from it.

use spin_core::Problem;

use crate::error::or_panic;
use crate::{Checker, Conformance, Error, Events, Model, Value};

impl Model {
    /// Adds a stream of events, to which processes [`emit`](Events::emit) what the real system would log.
    pub fn events<E: Value>(&mut self, name: impl Into<String>) -> Events<E> {
        self.design.events(name.into())
    }

    /// Whether some run of the model starts by emitting `log` to `events`, with any other steps between. It checks no
    /// property of the model.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// #[proctype]
    /// fn door(events: spin_dsl::Events<&'static str>) {
    ///     loop {
    ///         events.emit("open");
    ///         events.emit("shut");
    ///     }
    /// }
    /// let mut model = Model::new();
    /// let events = model.events("door");
    /// model.spawn(door(events));
    /// model.conformance(events, ["open", "shut", "open"]).assert_holds();
    /// assert_eq!(model.conformance(events, ["open", "open"]).assert_mismatch().allowed(), ["shut"]);
    /// ```
    ///
    /// # Panics
    /// Where [`Checker::try_conformance`] gives an error.
    #[track_caller]
    pub fn conformance<E: Value>(&self, events: Events<E>, log: impl IntoIterator<Item = E>) -> Conformance<E> {
        self.checker().conformance(events, log)
    }

    /// Like [`Self::conformance`], for a log from each node and no order between them: whether some run emits some
    /// interleaving of `logs`.
    ///
    /// # Panics
    /// Where [`Checker::try_conformance`] gives an error.
    #[track_caller]
    pub fn conformance_by_node<E: Value>(
        &self,
        events: Events<E>,
        logs: impl IntoIterator<Item = impl IntoIterator<Item = E>>,
    ) -> Conformance<E> {
        self.checker().conformance_by_node(events, logs)
    }

    /// What a few runs emit to `events`. Between them they have every event, and every pair that can follow each other,
    /// within the model's bounds.
    ///
    /// # Panics
    /// Where [`Checker::try_scenarios`] gives an error.
    #[track_caller]
    #[must_use]
    pub fn scenarios<E: Value>(&self, events: Events<E>) -> Vec<Vec<E>> {
        or_panic(self.checker().try_scenarios(events))
    }

    fn problem_recording<E: Value>(&self, events: Events<E>) -> Result<Problem, Error> {
        let mut model = self.clone();
        model.design = self.design.recording(events).map_err(Error::usage)?;
        model.problem()
    }
}

/// Of the options, these heed `max_states`, `max_memory`, `max_time`, `interrupt_on`, `on_progress` and `reduce`.
impl Checker<'_> {
    /// [`Model::conformance`], within the limits of this checker.
    ///
    /// # Panics
    /// Where [`Self::try_conformance`] gives an error.
    #[track_caller]
    pub fn conformance<E: Value>(self, events: Events<E>, log: impl IntoIterator<Item = E>) -> Conformance<E> {
        self.conformance_by_node(events, [log])
    }

    /// [`Model::conformance_by_node`], within the limits of this checker.
    ///
    /// # Panics
    /// Where [`Self::try_conformance`] gives an error.
    #[track_caller]
    pub fn conformance_by_node<E: Value>(
        self,
        events: Events<E>,
        logs: impl IntoIterator<Item = impl IntoIterator<Item = E>>,
    ) -> Conformance<E> {
        or_panic(self.try_conformance(events, logs))
    }

    /// Like [`Self::conformance_by_node`]. A single log is given as `[log]`.
    ///
    /// # Errors
    /// If the model was put together wrongly or has an assumption, or `events` belongs to another model.
    #[track_caller]
    pub fn try_conformance<E: Value>(
        self,
        events: Events<E>,
        logs: impl IntoIterator<Item = impl IntoIterator<Item = E>>,
    ) -> Result<Conformance<E>, Error> {
        let Self { model, options } = self.with_progress();
        let logs = logs.into_iter().map(Vec::from_iter).collect();
        spin_core::conformance(model.problem_recording(events)?, &options, logs).map_err(Error::usage)
    }

    /// [`Model::scenarios`], within the limits of this checker.
    ///
    /// # Errors
    /// [`Error::Incomplete`] if a limit or a run-time error hides some runs. Another if no run emits anything, or where
    /// [`Self::try_conformance`] gives one.
    #[track_caller]
    pub fn try_scenarios<E: Value>(self, events: Events<E>) -> Result<Vec<Vec<E>>, Error> {
        let Self { model, options } = self.with_progress();
        spin_core::scenarios(model.problem_recording(events)?, &options)
            .map_err(Error::usage)?
            .map_err(Error::Incomplete)
    }
}
