//! What is read of every cycle, and the loops that read it.
//!
//! A loop is given a batch of cycles, and notes only where its cell changes. So most cycles cost it one comparison, and
//! nothing is hashed or interned for them.

use std::borrow::BorrowMut;
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_monitor::{Cycle, Observe};

use super::images::{Image, Images};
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
    /// Whether the column's type has more than one value.
    pub(super) varies: bool,
    /// Whether waveforms show the column, as they do if its values mean anything to the user.
    pub(super) is_shown: bool,
}

/// The index of a cycle in its batch, and the cell that it and those after it have.
pub(super) type Run = (usize, Cell);

/// Appends the runs of some cycles from one state, given the column's cell in that.
pub(super) type Read<C> = Box<dyn Fn(Cell, &mut [C], &mut Images, &mut Vec<Run>) + Send + Sync>;

/// Makes the table of a column, whose bytes are counted in `memory`.
pub(super) fn table<T: Value>(initial: T, memory: &Arc<AtomicUsize>) -> (Arc<Values<T>>, Table) {
    let (values, varies) = (Arc::new(Values::new(memory.clone())), size_of::<T>() > 0);
    (values.clone(), Table { initial: values.encode(initial), values, varies, is_shown: varies })
}

/// Reads the state that each cycle leaves.
pub(super) fn states<S: Value, I, O>(values: Arc<Values<S>>) -> Read<Cycle<S, I, O>> {
    Box::new(move |_, cycles, images, runs| cut(cycles, runs, |cycle| (&mut cycle.after, true), images, &*values))
}

/// Reads the answer of `observer` to each cycle, and the memory that it is left with.
pub(super) fn answers<C, W>(observer: Arc<W>, values: Arc<Values<W::Memory>>) -> Read<C>
where
    W: Observe<C> + Send + Sync + 'static,
{
    Box::new(move |source, cycles, images, runs| {
        let (observer, before) = (&*observer, values.get(source.code).into_owned());
        let step = |cycle: &mut C| {
            let mut memory = before.clone();
            let says_yes = observer.step(&mut memory, cycle);
            (memory, says_yes)
        };
        cut(cycles, runs, step, images, &*values);
    })
}

/// Reads the output of each cycle. That need not have a hash, so it is known by its text.
pub(super) fn outputs<S, I, O: Clone + PartialEq + Debug>(texts: Arc<Values<Text>>) -> Read<Cycle<S, I, O>> {
    let texts = Texts(texts);
    Box::new(move |_, cycles, images, runs| cut::<_, O, _>(cycles, runs, |it| (&mut it.output, true), images, &texts))
}

/// A value that is known only by how it shows.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Text(String);

impl Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Gives the values of a column their codes.
trait Coder<T> {
    fn code(&self, value: &T) -> i32;

    /// Whether two values can be equal and yet differ.
    fn is_doubtful(&self) -> bool {
        false
    }

    /// Refuses the model if `value` differs from the equal one that has its code.
    fn confirm(&self, _value: &T) {}
}

impl<T: Value> Coder<T> for Values<T> {
    fn code(&self, value: &T) -> i32 {
        self.known_code(value).unwrap_or_else(|| self.encode_ref(value))
    }

    fn is_doubtful(&self) -> bool {
        size_of::<T>() > 0 && self.compares_texts()
    }

    fn confirm(&self, value: &T) {
        self.encode_ref(value);
    }
}

struct Texts(Arc<Values<Text>>);

impl<O: Debug> Coder<O> for Texts {
    fn code(&self, output: &O) -> i32 {
        self.0.encode(Text(format!("{output:?}")))
    }
}

/// Cuts `cycles` into runs that have the same value and answer.
#[inline]
fn cut<'c, C, T: Clone + PartialEq, B: BorrowMut<T>>(
    cycles: &'c mut [C],
    runs: &mut Vec<Run>,
    read: impl Fn(&'c mut C) -> (B, bool),
    images: &mut Images,
    coder: &impl Coder<T>,
) {
    let (mut latest, mut image, mut recent) = (None::<(B, bool)>, None::<Image<'_>>, Vec::new());
    for (index, cycle) in cycles.iter_mut().enumerate() {
        let (mut value, says_yes) = read(cycle);
        if matches!(&latest, Some((known, said_yes)) if *said_yes == says_yes && known.borrow() == value.borrow())
            && image.is_none_or(|image| image.fits(value.borrow_mut()))
        {
            continue;
        }
        let code = recall(&mut recent, value.borrow(), coder);
        image = coder.is_doubtful().then(|| images.admit(value.borrow_mut(), |value| coder.confirm(value)));
        let cell = Cell { code, answer: if says_yes { Answer::Yes } else { Answer::No } };
        runs.extend(runs.last().is_none_or(|&(_, last)| last != cell).then_some((index, cell)));
        latest = Some((value, says_yes));
    }
}

#[cold]
fn recall<T: Clone + PartialEq>(recent: &mut Vec<(T, i32)>, value: &T, coder: &impl Coder<T>) -> i32 {
    if let Some(&(_, code)) = recent.iter().find(|(known, _)| known == value) {
        return code;
    }
    let code = coder.code(value);
    recent.extend((recent.len() < RECENT).then(|| (value.clone(), code)));
    code
}
