//! What is read of every cycle, and the loops that read it.
//!
//! A loop is given a batch of cycles, and notes only where its cell changes. So most cycles cost it one comparison, and
//! nothing is hashed or interned for them.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_monitor::{Cycle, Observe};

use super::plan::Label;
use super::snapshot::{Answer, Cell};
use crate::front::rust::value::{AnyValues, Value, Values};

/// How many distinct values of a batch are compared with each new one, before a table is asked.
const RECENT: usize = 8;

/// A column, as far as it does not depend on the user's types.
pub(super) struct Column {
    pub(super) label: Label,
    pub(super) role: Role,
    pub(super) table: Table,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The controller's own state.
    State,
    /// The memory of an assumption.
    Assumption,
    /// It must say yes to every cycle.
    Requirement,
    /// It must say yes to some cycle.
    Goal,
    /// Its latest answer stays in the state, for a formula to read.
    Proposition,
    /// The `Debug` text of the output, which tells cycles apart and is no part of a state.
    Output,
}

/// The values that the codes of a column stand for.
pub(super) struct Table {
    pub(super) values: Arc<dyn AnyValues>,
    pub(super) initial: i32,
    /// Whether there is more than one.
    pub(super) varies: bool,
    /// Whether they would mean anything to the user.
    pub(super) is_shown: bool,
    /// Whether their `Eq` is likely to ignore something, so that each must be compared by its text.
    pub(super) is_suspect: bool,
}

/// The index of a cycle in its batch, and the cell that it and those after it have.
pub(super) type Run = (usize, Cell);

/// Appends the runs of some cycles from one state, given the column's cell in that.
pub(super) type Read<C> = Box<dyn Fn(Cell, &[C], &mut Vec<Run>) + Send + Sync>;

/// Makes the table of a column, whose bytes are counted in `memory`.
pub(super) fn table<T: Value>(initial: T, memory: &Arc<AtomicUsize>) -> (Arc<Values<T>>, Table) {
    let (values, varies) = (Arc::new(Values::new(memory.clone())), size_of::<T>() > 0);
    let is_suspect = super::suspicion::hashes_less_than_it_shows(&initial);
    (values.clone(), Table { is_suspect, initial: values.encode(initial), values, varies, is_shown: varies })
}

/// Reads the state that each cycle leaves.
pub(super) fn states<S: Value, I, O>(values: Arc<Values<S>>) -> Read<Cycle<S, I, O>> {
    Box::new(move |_, cycles, runs| {
        cut(cycles, runs, |cycle| (&cycle.after, true), |state, is_early| intern(&values, state, is_early));
    })
}

/// Reads the answer of `observer` to each cycle, and the memory that it is left with.
pub(super) fn answers<C, W>(observer: Arc<W>, values: Arc<Values<W::Memory>>) -> Read<C>
where
    W: Observe<C> + Send + Sync + 'static,
{
    Box::new(move |source, cycles, runs| {
        let (observer, before) = (&*observer, values.get(source.code).into_owned());
        let step = |cycle| {
            let mut memory = before.clone();
            let says_yes = observer.step(&mut memory, cycle);
            (memory, says_yes)
        };
        cut(cycles, runs, step, |memory, is_early| intern(&values, memory, is_early));
    })
}

/// Reads the output of each cycle. That need not have a hash, so it is known by its text.
pub(super) fn outputs<S, I, O: PartialEq + Debug>(texts: Arc<Values<Text>>) -> Read<Cycle<S, I, O>> {
    Box::new(move |_, cycles, runs| {
        cut(cycles, runs, |cycle| (&cycle.output, true), |output, _| texts.encode(Text(format!("{output:?}"))));
    })
}

/// A value that is known only by how it shows.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Text(String);

impl Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Encoding a value also confirms that it shows like the equal one in the table, which takes as long as fifty cycles. So
/// that is done only for the first few values of a batch, and for new ones.
fn intern<T: Value>(values: &Values<T>, value: &T, is_early: bool) -> i32 {
    if is_early { None } else { values.known_code(value) }.unwrap_or_else(|| values.encode(value.clone()))
}

/// Cuts `cycles` into runs that have the same value and answer. `encode` gives the code of a value, and is told whether
/// that is among the first [`RECENT`].
#[inline]
fn cut<'c, C, T: Clone + PartialEq>(
    cycles: &'c [C],
    runs: &mut Vec<Run>,
    read: impl Fn(&'c C) -> (T, bool),
    encode: impl Fn(&T, bool) -> i32,
) {
    let (mut latest, mut recent) = (None, Vec::new());
    for (index, cycle) in cycles.iter().enumerate() {
        let (value, says_yes) = read(cycle);
        if !matches!(&latest, Some((known, said_yes)) if *said_yes == says_yes && *known == value) {
            let answer = if says_yes { Answer::Yes } else { Answer::No };
            runs.push((index, Cell { code: recall(&mut recent, value.clone(), &encode), answer }));
            latest = Some((value, says_yes));
        }
    }
}

#[cold]
fn recall<T: PartialEq>(recent: &mut Vec<(T, i32)>, value: T, encode: &impl Fn(&T, bool) -> i32) -> i32 {
    if let Some(&(_, code)) = recent.iter().find(|(known, _)| *known == value) {
        return code;
    }
    let is_early = recent.len() < RECENT;
    let code = encode(&value, is_early);
    recent.extend(is_early.then_some((value, code)));
    code
}
