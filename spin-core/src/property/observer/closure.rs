//! Observers written in Rust, and the ways to put them together.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::memory::{Layout, Memory, Show};
use super::{CompiledObserver, Monitor, ObserverStepper};
use crate::front::rust::value::Value;
use crate::machine::fault::Fault;
use crate::machine::state::State;

/// A state machine that watches a run of `I`s, and after each says yes or no.
///
/// It sees the first value as a call with `before == after`, and then both ends of each step. It must depend on nothing
/// else. A condition on one value, such as `|s: &State| s.int("n") < 5`, converts into an observer with no memory.
/// `!`, `&` and `|` combine the answers of observers, and always step both sides.
#[must_use = "an observer watches nothing until it is given to a model, or made a `monitor`"]
pub struct Observer<I = State>(Arc<Build<I>>);

/// Each check and each monitor builds the observer afresh, with a memory of its own.
type Build<I> = dyn Fn(&mut Layout) -> Step<I> + Send + Sync;
type Step<I> = Box<dyn Fn(&mut Memory<'_>, &I, &I) -> bool + Send + Sync>;

impl Observer {
    /// An observer of a model's states, which remembers a value that starts as `initial`. `step` gets that value and
    /// the states before and after a step.
    pub fn new<S: Value>(initial: S, step: impl Fn(&mut S, &State, &State) -> bool + Send + Sync + 'static) -> Self {
        Self::over(initial, step)
    }

    /// Makes it ready for a search, whose tables are counted in `interned`.
    pub(crate) fn bind(&self, interned: Arc<AtomicUsize>) -> Result<Box<dyn CompiledObserver>, String> {
        let mut layout = Layout { interned: Some(interned), ..Layout::default() };
        let step = (self.0)(&mut layout);
        let Layout { image, shown, refusal, interned_type, .. } = layout;
        refusal.map_or(Ok(Box::new(BuiltObserver { step, image, shown, interned_type })), Err)
    }
}

impl<I: 'static> Observer<I> {
    /// Like [`Observer::new`], for values of any type. Such an observer can watch part of a model, through
    /// [`on`](Self::on), and the same type in production, as a [`monitor`](Self::monitor).
    pub fn over<S: Value>(initial: S, step: impl Fn(&mut S, &I, &I) -> bool + Send + Sync + 'static) -> Self {
        let step = Arc::new(step);
        Self::from_build(move |layout| {
            let (slot, step) = (layout.slot(initial.clone()), step.clone());
            layout.reads_before = true;
            layout.show(&slot);
            Box::new(move |memory, before, after| slot.update(memory, |value| step(value, before, after)))
        })
    }

    /// An observer of other observers. `step` gets what it remembers, and the latest answer of each of `operands`.
    pub fn combine<S: Value>(
        operands: impl IntoIterator<Item = Self>,
        initial: S,
        step: impl Fn(&mut S, &[bool]) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (operands, step) = (Vec::from_iter(operands), Arc::new(step));
        Self::from_build(move |layout| {
            let operands: Vec<_> = operands.iter().map(|operand| (operand.0)(layout)).collect();
            let (slot, step) = (layout.slot(initial.clone()), step.clone());
            Box::new(move |memory, before, after| {
                // A monitor should not allocate, and only a long sequence has more operands than this.
                let (mut few, mut many) = ([false; 32], Vec::new());
                let answers = few.get_mut(..operands.len()).unwrap_or_else(|| {
                    many.resize(operands.len(), false);
                    &mut many
                });
                for (answer, operand) in answers.iter_mut().zip(&operands) {
                    *answer = operand(memory, before, after);
                }
                slot.update(memory, |value| step(value, answers))
            })
        })
    }

    /// Stands for an observer that could not be made. A check that is given it fails with `reason`, as does a monitor.
    #[doc(hidden)]
    pub fn refused(reason: String) -> Self {
        Self::from_build(move |layout| {
            layout.refusal.get_or_insert_with(|| reason.clone());
            Box::new(|_, _, _| false)
        })
    }

    /// The same observer, watching the value that `view` finds in each state of a model.
    pub fn on(self, view: impl Fn(&State) -> I + Send + Sync + 'static) -> Observer {
        let view = Arc::new(view);
        Observer::from_build(move |layout| {
            let (step, view) = ((self.0)(layout), view.clone());
            Box::new(move |memory, before, after| step(memory, &view(before), &view(after)))
        })
    }

    /// A fresh run of it, for ordinary code to step. A panic in it is not caught.
    pub fn monitor(&self) -> Monitor<I> {
        let mut layout = Layout::default();
        let step = (self.0)(&mut layout);
        let Layout { mut values, refusal, reads_before, .. } = layout;
        Monitor::new(reads_before, move |before, after| match &refusal {
            Some(reason) => Err(reason.clone()),
            None => Ok(step(&mut Memory::Live(&mut values), before.unwrap_or(after), after)),
        })
    }

    /// The same observer for a search that has only one value at a time, and whose tables are counted in `interned`.
    pub(crate) fn of_single_values(
        &self,
        interned: Arc<AtomicUsize>,
    ) -> Result<impl spin_monitor::Observe<I> + Send + Sync + use<I>, String> {
        let mut layout = Layout { interned: Some(interned), ..Layout::default() };
        let step = (self.0)(&mut layout);
        let lack = "it reads the previous value, which is not kept: use `watch` or `spin_dsl::monitor`, and remember what matters";
        let refusal = layout.refusal.or_else(|| layout.reads_before.then(|| lack.to_owned()));
        let step = move |image: &mut Vec<u8>, value: &I| step(&mut Memory::Coded(image), value, value);
        refusal.map_or(Ok(spin_monitor::watch(layout.image, step)), Err)
    }

    fn from_build(build: impl Fn(&mut Layout) -> Step<I> + Send + Sync + 'static) -> Self {
        Self(Arc::new(build))
    }
}

impl<I: 'static, F: Fn(&I) -> bool + Send + Sync + 'static> From<F> for Observer<I> {
    fn from(condition: F) -> Self {
        let condition = Arc::new(condition);
        Self::from_build(move |_| {
            let condition = condition.clone();
            Box::new(move |_, _, after| condition(after))
        })
    }
}

impl<I: 'static> Not for Observer<I> {
    type Output = Self;

    fn not(self) -> Self {
        Self::combine([self], (), |(), answers| !answers[0])
    }
}

impl<I: 'static, R: Into<Self>> BitAnd<R> for Observer<I> {
    type Output = Self;

    fn bitand(self, right: R) -> Self {
        Self::combine([self, right.into()], (), |(), answers| !answers.contains(&false))
    }
}

impl<I: 'static, R: Into<Self>> BitOr<R> for Observer<I> {
    type Output = Self;

    fn bitor(self, right: R) -> Self {
        Self::combine([self, right.into()], (), |(), answers| answers.contains(&true))
    }
}

impl<I> Clone for Observer<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I> fmt::Debug for Observer<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observer").finish_non_exhaustive()
    }
}

/// An observer, built for a search.
struct BuiltObserver {
    step: Step<State>,
    image: Vec<u8>,
    shown: Vec<Show>,
    interned_type: Option<&'static str>,
}

impl CompiledObserver for BuiltObserver {
    fn interned_type(&self) -> Option<&'static str> {
        self.interned_type
    }

    fn size(&self) -> usize {
        self.image.len()
    }

    fn stepper(&self) -> ObserverStepper<'_> {
        let mut next = self.image.clone();
        Box::new(move |memory, before, after, emit| {
            next.copy_from_slice(memory.unwrap_or(&self.image));
            let answer = spin_engine::panic::catch(|| (self.step)(&mut Memory::Coded(&mut next), before, after));
            emit(answer.map(|yes| (&*next, yes)).map_err(Fault::Panic));
        })
    }

    fn describe(&self, memory: &[u8]) -> Vec<String> {
        self.shown.iter().map(|show| show(memory)).collect()
    }
}
