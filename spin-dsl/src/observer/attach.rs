//! Giving observers to a [`Model`].

use spin_core::{AnyObserver, Attachment, Role};

use crate::Model;

/// Observers. Each is a condition such as `|s: &State| s.int("n") < 5`, an [`Observer`](crate::Observer), or a module with
/// a boolean `ok` or `alarm`. It sees state 0 and then both ends of every step. A system that has stopped repeats its last
/// state for it. If it panics, or one of its variables leaves its range, that is a violation under its name.
impl Model {
    /// Requires `observer` to say yes in every reachable state.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut model = promela! { byte n; active proctype wheel() { do :: n = (n + 1) % 3 od } };
    /// model.observe("never falls", Observer::new((), |(), before, after| after.int("n") >= before.int("n")));
    /// assert_eq!(model.check().assert_violated("never falls").len(), 3);
    /// ```
    pub fn observe(&mut self, name: impl Into<String>, observer: impl Into<AnyObserver>) {
        self.attach(name.into(), Role::Requirement, observer.into());
    }

    /// Counts a run only for as long as `observer` says yes, and so **misses any violation beyond that**. It applies to
    /// every property, also under [`Checker::only`](crate::Checker::only).
    ///
    /// The state that it objects to is not checked, and a run that it cuts is no deadlock. An earlier violation stands.
    /// Liveness is judged on the runs that keep it for ever. The report says if that leaves nothing to judge.
    ///
    /// A closure must name the type of its argument, which Rust does not infer where other types are accepted too.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut model = promela! { byte n; active proctype climb() { do :: n++; assert(n < 5) od } };
    /// model.assume("low", |s: &State| s.int("n") < 5);
    /// model.check().assert_holds();
    /// ```
    pub fn assume(&mut self, name: impl Into<String>, observer: impl Into<AnyObserver>) {
        self.attach(name.into(), Role::Assumption, observer.into());
    }

    /// Requires some run on which `observer` comes to say yes. [`Report::witness`](crate::Report::witness) has a
    /// shortest one.
    pub fn purpose(&mut self, name: impl Into<String>, observer: impl Into<AnyObserver>) {
        self.attach(name.into(), Role::Purpose, observer.into());
    }

    /// Like [`Self::observe`], and an induction may rely on it once it is proved. It is never taken on trust.
    pub fn lemma(&mut self, name: impl Into<String>, observer: impl Into<AnyObserver>) {
        self.attach(name.into(), Role::Lemma, observer.into());
    }

    fn attach(&mut self, name: String, role: Role, observer: AnyObserver) {
        let attachment = Attachment { name, role, observer };
        if let Some(system) = &mut self.system {
            attachment.lend_parameters(&self.observers, system);
        }
        self.observers.push(attachment);
    }
}
