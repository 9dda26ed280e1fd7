//! Holds the operations on a concurrent object against a sequential specification.

mod linearizable;
mod sequential;

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use spin_core::rust::{self, Owner, record, resource};

use self::linearizable::Configurations;
use self::sequential::Programs;
use crate::{Effect, Model, Shared, Value};

impl Model {
    /// Adds the property `name`: the operations that are reported to the [`History`] are linearizable. Each must seem to
    /// take effect at one moment between its invocation and its response, as `specification` would on a value that starts
    /// as `initial`.
    ///
    /// Only the possible outcomes so far are kept, and not the operations, so clients may run for ever.
    ///
    /// ```
    /// # use spin_dsl::{History, prelude::*};
    /// #[proctype]
    /// fn take_ticket(counter: Shared<u8>, history: History<(), u8>) {
    ///     let call = history.invoke(());
    ///     let ticket = *counter;
    ///     *counter = ticket + 1;
    ///     call.respond(ticket);
    /// }
    ///
    /// let mut model = Model::new();
    /// let counter = model.shared("counter", 0);
    /// let history = model.linearizable("tickets", 0, |next, ()| std::mem::replace(next, *next + 1));
    /// model.spawn(take_ticket(counter, history));
    /// model.spawn(take_ticket(counter, history));
    /// model.check().assert_violated("tickets");
    /// ```
    pub fn linearizable<S: Value, Op: Value, R: Value>(
        &mut self,
        name: impl Into<String>,
        initial: S,
        specification: impl Fn(&mut S, &Op) -> R + Send + Sync + 'static,
    ) -> History<Op, R> {
        self.history(name.into(), Configurations::new(initial, Specification(Arc::new(specification))))
    }

    /// Like [`Self::linearizable`], but an operation need only take effect after the earlier ones of its own process.
    ///
    /// A later operation can be placed before all that there have been. So all are kept, and the clients must end.
    pub fn sequentially_consistent<S: Value, Op: Value, R: Value>(
        &mut self,
        name: impl Into<String>,
        initial: S,
        specification: impl Fn(&mut S, &Op) -> R + Send + Sync + 'static,
    ) -> History<Op, R> {
        self.history(name.into(), Programs::new(initial, Specification(Arc::new(specification))))
    }

    /// Gives each client of a history a state in which it pauses before an operation. A model in which a property reads
    /// the messages of a network needs this, and is refused without it. Others are checked sooner without it.
    pub fn keep_pauses(&mut self) {
        self.design.keep_pauses();
    }

    fn history<Op: Value, R: Value>(&mut self, name: String, judge: impl Judge<Op, R>) -> History<Op, R> {
        let variable = self.shared(name.clone(), Judgement(Some(Box::new(judge))));
        self.invariant(name, move |state| state[variable].0.is_some());
        let history = History(variable);
        self.design.history(variable, move |process, number| history.describe(&Call(process, number)));
        history
    }
}

/// A handle by which processes report their operations on one object. It comes from [`Model::linearizable`] or
/// [`Model::sequentially_consistent`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct History<Op, R>(Shared<Judgement<Op, R>>);

impl<Op: Clone, R: Clone> Copy for History<Op, R> {}

impl<Op, R> fmt::Debug for History<Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<Op: Value, R: Value> History<Op, R> {
    /// Says that the process begins `operation`. Call it just before the operation's first step.
    #[track_caller]
    pub fn invoke(self, op: Op) -> Invocation<Op, R> {
        let process = Owner::current();
        let number = rust::invoke(self.0, || self.change(|judge| judge.invoke(&process, &op)).map_or(0, |call| call.1));
        Invocation { history: self, call: Call(process, number) }
    }

    /// What a trace says of a pending `call` as it begins, unless the history has been violated.
    fn describe(self, call: &Call) -> Option<Effect> {
        let (judgement, history) = (resource::lend(self.0), format!("{self:?}"));
        let caller = (call.0 != Owner::current()).then(|| format!("{:?}", call.0));
        let operation = resource::quietly(move || Some(format!("{:?}", judgement.0?.operation(call))))?;
        Some(Effect::Invoked { caller, history, call: call.id(), operation })
    }

    /// Runs `change` quietly on its judge, unless it has been violated. That is so once the judge is not satisfied.
    fn change<T>(self, change: impl FnOnce(&mut dyn Judge<Op, R>) -> T) -> Option<T> {
        let mut judgement = resource::lend(self.0);
        let result = resource::quietly(|| judgement.0.as_deref_mut().map(change));
        judgement.0.take_if(|judge| !judge.is_satisfied());
        resource::give_back(self.0, &judgement);
        result
    }
}

/// An operation that has begun. If this is dropped, as by a crash or a time-out, the operation may still take effect, at
/// any later time or never.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use = "the operation stays pending unless it is given its response"]
pub struct Invocation<Op, R> {
    history: History<Op, R>,
    call: Call,
}

impl<Op, R> fmt::Debug for Invocation<Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call on {:?}", self.history)
    }
}

impl<Op: Value, R: Value> Invocation<Op, R> {
    /// Says that the operation has ended with `result`. Call it just after the operation's last step.
    #[track_caller]
    pub fn respond(self, result: R) {
        let Self { history, call } = self;
        rust::respond(history.0, |postponed| {
            let is_postponed =
                |call: &Call| postponed.iter().any(|(process, number)| (process, *number) == (&call.0, call.1));
            let fits = history.change(|judge| {
                judge.respond(&call, &result, &is_postponed);
                judge.is_satisfied()
            });
            record(|| Effect::Responded {
                history: format!("{history:?}"),
                call: call.id(),
                result: format!("{result:?}"),
                fits: fits != Some(false),
            });
        });
    }
}

/// Names a pending operation: its process, and the least number that no other of those has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Call(Owner, usize);

impl Call {
    fn new(process: &Owner, is_taken: impl Fn(&Self) -> bool) -> Self {
        (0..).map(|number| Self(process.clone(), number)).find(|call| !is_taken(call)).expect("numbers have no end")
    }

    fn id(&self) -> usize {
        rust::digest(self) as usize
    }
}

const ANSWERED: &str = "an operation is given a response twice";

/// What is kept of a history.
trait Judge<Op, R>: Dynamic<Op, R> {
    fn invoke(&mut self, process: &Owner, operation: &Op) -> Call;

    /// What the pending `call` was invoked with.
    fn operation(&self, call: &Call) -> &Op;

    /// Ends `call`. One that `is_postponed` counts as invoked only after that.
    fn respond(&mut self, call: &Call, result: &R, is_postponed: &dyn Fn(&Call) -> bool);

    fn is_satisfied(&self) -> bool;
}

/// The traits of a [`Value`], for a [`Judge`] whose type is hidden.
trait Dynamic<Op, R>: Any + fmt::Debug + Send + Sync {
    fn boxed(&self) -> Box<dyn Judge<Op, R>>;

    fn equals(&self, other: &dyn Any) -> bool;

    fn feed(&self, state: &mut dyn Hasher);
}

impl<Op, R, J: Judge<Op, R> + Value> Dynamic<Op, R> for J {
    fn boxed(&self) -> Box<dyn Judge<Op, R>> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn feed(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}

/// The judge of a history, or `None` once that is violated.
struct Judgement<Op, R>(Option<Box<dyn Judge<Op, R>>>);

impl<Op: Value, R: Value> Clone for Judgement<Op, R> {
    fn clone(&self) -> Self {
        Self(self.0.as_deref().map(Dynamic::boxed))
    }
}

impl<Op: Value, R: Value> Eq for Judgement<Op, R> {}

impl<Op: Value, R: Value> PartialEq for Judgement<Op, R> {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.as_deref(), other.0.as_deref()) {
            (Some(own), Some(other)) => own.equals(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

impl<Op: Value, R: Value> Hash for Judgement<Op, R> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Some(judge) = &self.0 {
            judge.feed(state);
        }
    }
}

impl<Op, R> fmt::Debug for Judgement<Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(judge) => judge.fmt(f),
            None => f.write_str("violated"),
        }
    }
}

type Transition<S, Op, R> = dyn Fn(&mut S, &Op) -> R + Send + Sync;

/// What an operation does when it runs alone. One history has one, so all count as equal.
#[derive(Clone)]
struct Specification<S, Op, R>(Arc<Transition<S, Op, R>>);

impl<S: Clone, Op, R> Specification<S, Op, R> {
    /// The value after `operation`, and its result.
    fn apply(&self, value: &S, operation: &Op) -> (S, R) {
        let mut value = value.clone();
        let result = self.0(&mut value, operation);
        (value, result)
    }
}

impl<S, Op, R> Eq for Specification<S, Op, R> {}

impl<S, Op, R> PartialEq for Specification<S, Op, R> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<S, Op, R> Hash for Specification<S, Op, R> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
