//! Regular expressions over conditions, after the sequences of PSL and SVA.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::anything;
use super::positions::{Automaton, Threads, TooLarge};
use crate::{Observer, State};

/// A regular expression that matches stretches of consecutive states.
///
/// Wherever a sequence is asked for, a condition or an [`Observer`] stands for one state that meets it.
/// [`ends`](Self::ends), [`never`](Self::never), [`implies`](Self::implies) and [`implies_next`](Self::implies_next)
/// make an observer of a sequence, which looks for a match from every state on.
///
/// ```
/// # use spin_dsl::prelude::*;
/// use spin_dsl::observer::Sequence;
///
/// let mut model = promela! { byte n; active proctype wheel() { do :: n = (n + 1) % 5 od } };
/// let is = |n| move |s: &State| s.int("n") == n;
/// // In PSL: {n == 0; n == 1} |=> {[*1:2]; n == 4}
/// let climbs = Sequence::of(is(0)).then(is(1)).implies_next(Sequence::any().repeat(1..=2).then(is(4)));
/// model.observe("climbs", climbs);
/// model.check().assert_holds();
/// ```
///
/// With its repetitions written out, a sequence may have 10,000 positions. A check refuses a larger one.
#[must_use = "a sequence watches nothing until it is made an observer: call `never`, `ends` or `implies`"]
pub struct Sequence<I = State> {
    conditions: Vec<Observer<I>>,
    automaton: Result<Automaton, String>,
}

impl<I: 'static> Sequence<I> {
    /// One state that meets `condition`.
    pub fn of(condition: impl Into<Observer<I>>) -> Self {
        Self { conditions: vec![condition.into()], automaton: Ok(Automaton::single()) }
    }

    /// Any one state.
    pub fn any() -> Self {
        Self::of(anything())
    }

    /// Concatenation: `next` starts in the state after this ends. It is `;` in PSL, and `##1` in SVA.
    pub fn then(self, next: impl Into<Self>) -> Self {
        self.join(next.into(), Automaton::then)
    }

    /// Fusion: `next` starts in the state in which this ends, so neither may be empty. It is `:`, or `##0`.
    pub fn fuse(self, next: impl Into<Self>) -> Self {
        self.join(next.into(), Automaton::fuse)
    }

    /// Alternation: either matches. It is `|`, or `or`.
    pub fn or(self, other: impl Into<Self>) -> Self {
        self.join(other.into(), Automaton::or)
    }

    /// Intersection: both match the very same states. It is `&&`, or `intersect`.
    pub fn intersect(self, other: impl Into<Self>) -> Self {
        self.join(other.into(), Automaton::and)
    }

    /// Repetition: so many matches in a row. `..` is `[*]`, `1..` is `[+]`, and `2..=4` is `[*2:4]`.
    pub fn repeat(self, times: impl RangeBounds<usize>) -> Self {
        let min = match times.start_bound() {
            Bound::Included(&min) => min,
            Bound::Excluded(&below) => below.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let max = match times.end_bound() {
            Bound::Included(&max) if max >= min => Some(max),
            Bound::Excluded(&above) if above > min => Some(above - 1),
            Bound::Unbounded => None,
            _ => return Self { automaton: Err("a sequence is repeated by an empty range".to_owned()), ..self },
        };
        Self { automaton: self.automaton.and_then(|it| it.repeat(min, max).map_err(|it| it.to_string())), ..self }
    }

    /// Says yes in each state with which a match ends. As a purpose, it is PSL's `cover`.
    pub fn ends(self) -> Observer<I> {
        let automaton = match self.automaton {
            Ok(automaton) => automaton.trimmed(),
            Err(reason) => return Observer::refused(reason),
        };
        Observer::combine(self.conditions, Threads::new(), move |threads, conditions| {
            threads.extend(automaton.start());
            automaton.read(threads, conditions)
        })
    }

    /// Says no in each state with which a match ends.
    pub fn never(self) -> Observer<I> {
        !self.ends()
    }

    /// Overlapping suffix implication, `|->`: wherever a match of this ends, one of `consequent` starts in that state.
    ///
    /// It says no in the state that rules out the last such match, so a consequent that can always wait never fails.
    /// Only matches of at least one state count, on either side.
    pub fn implies(self, consequent: impl Into<Self>) -> Observer<I> {
        let Self { mut conditions, automaton } = consequent.into();
        let automaton = match automaton {
            Ok(automaton) => automaton.trimmed(),
            Err(reason) => return Observer::refused(reason),
        };
        conditions.push(self.ends());
        // Each attempt needs a match of its own, so their threads are kept apart.
        Observer::combine(conditions, BTreeSet::<Threads>::new(), move |attempts, conditions| {
            attempts.extend((conditions.last() == Some(&true)).then(|| automaton.start()));
            let mut all_well = true;
            for mut threads in std::mem::take(attempts) {
                if !automaton.read(&mut threads, conditions) {
                    all_well &= !threads.is_empty();
                    attempts.extend(Some(threads).filter(|threads| !threads.is_empty()));
                }
            }
            all_well
        })
    }

    /// Non-overlapping suffix implication, `|=>`: like [`implies`](Self::implies), from the state after the match.
    ///
    /// As in PSL, an empty match of this sequence counts here, so that `consequent` must then start in every state.
    pub fn implies_next(self, consequent: impl Into<Self>) -> Observer<I> {
        self.then(Self::any()).implies(consequent)
    }

    fn join(mut self, right: Self, join: fn(Automaton, &Automaton) -> Result<Automaton, TooLarge>) -> Self {
        let offset = self.conditions.len();
        self.conditions.extend(right.conditions);
        let joined = |left| join(left, &right.automaton?.renumbered(offset)).map_err(|it| it.to_string());
        Self { automaton: self.automaton.and_then(joined), ..self }
    }
}

impl<I: 'static> From<Observer<I>> for Sequence<I> {
    fn from(condition: Observer<I>) -> Self {
        Self::of(condition)
    }
}

impl<I: 'static, F: Fn(&I) -> bool + Send + Sync + 'static> From<F> for Sequence<I> {
    fn from(condition: F) -> Self {
        Self::of(condition)
    }
}

impl<I> Clone for Sequence<I> {
    fn clone(&self) -> Self {
        Self { conditions: self.conditions.clone(), automaton: self.automaton.clone() }
    }
}

impl<I> fmt::Debug for Sequence<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence").finish_non_exhaustive()
    }
}
