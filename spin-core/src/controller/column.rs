//! What is read of every cycle, and the loops that read it.
//!
//! A loop is given a batch of cycles, and notes only where its cell changes. So most cycles cost it one comparison, and
//! nothing is hashed or interned for them.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_lang::Position;
use spin_monitor::{Cycle, Observe};

use super::snapshot::{Answer, Cell};
use crate::front::rust::value::{AnyValues, Value, Values};

/// How many distinct values of a batch are compared with each new one, before a table is asked.
const RECENT: usize = 8;

/// A column, as far as it does not depend on the user's types.
pub(super) struct Column {
    pub(super) name: Arc<str>,
    pub(super) position: Position,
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
}

/// The index of a cycle in its batch, and the cell that it and those after it have.
pub(super) type Run = (usize, Cell);

/// Appends the runs of some cycles from one state, given the column's cell in that.
pub(super) type Read<C> = Box<dyn Fn(Cell, &[C], &mut Vec<Run>) + Send + Sync>;

/// Makes the table of a column, whose bytes are counted in `memory`.
pub(super) fn table<T: Value>(initial: T, memory: &Arc<AtomicUsize>) -> (Arc<Values<T>>, Table) {
    let (values, varies) = (Arc::new(Values::new(memory.clone())), size_of::<T>() > 0);
    (values.clone(), Table { initial: values.encode(initial), values, varies, is_shown: varies })
}

/// Reads the state that each cycle leaves.
pub(super) fn states<S: Value, I, O>(values: Arc<Values<S>>) -> Read<Cycle<S, I, O>> {
    Box::new(move |_, cycles, out| {
        let mut runs = Runs::new(out, interning(&values));
        for cycle in cycles {
            runs.push(&cycle.after, true);
        }
    })
}

/// Reads the answer of `observer` to each cycle, and the memory that it is left with.
pub(super) fn answers<C, W>(observer: Arc<W>, values: Arc<Values<W::Memory>>) -> Read<C>
where
    W: Observe<C> + Send + Sync + 'static,
{
    Box::new(move |source, cycles, out| {
        let (observer, before) = (&*observer, values.get(source.code).into_owned());
        let mut runs = Runs::new(out, interning(&values));
        for cycle in cycles {
            let mut memory = before.clone();
            let says_yes = observer.step(&mut memory, cycle);
            runs.push(&memory, says_yes);
        }
    })
}

/// Reads the output of each cycle. That need not have a hash, so it is known by its text.
pub(super) fn outputs<S, I, O: Clone + PartialEq + Debug>(texts: Arc<Values<Text>>) -> Read<Cycle<S, I, O>> {
    Box::new(move |_, cycles, out| {
        let mut runs = Runs::new(out, |output: &O, _| texts.encode(Text(format!("{output:?}"))));
        for cycle in cycles {
            runs.push(&cycle.output, true);
        }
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
fn interning<T: Value>(values: &Values<T>) -> impl Fn(&T, bool) -> i32 {
    |value, is_early| if is_early { None } else { values.find(value) }.unwrap_or_else(|| values.encode(value.clone()))
}

/// Cuts the values of a batch into runs.
struct Runs<'a, T, E> {
    out: &'a mut Vec<Run>,
    /// Gives the code of a value, and is told whether that is among the first [`RECENT`].
    encode: E,
    count: usize,
    latest: Option<(T, bool)>,
    recent: Vec<(T, i32)>,
}

impl<'a, T: Clone + PartialEq, E: Fn(&T, bool) -> i32> Runs<'a, T, E> {
    fn new(out: &'a mut Vec<Run>, encode: E) -> Self {
        Self { out, encode, count: 0, latest: None, recent: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, value: &T, says_yes: bool) {
        match &self.latest {
            Some((latest, said_yes)) if *said_yes == says_yes && latest == value => {}
            _ => self.start(value.clone(), says_yes),
        }
        self.count += 1;
    }

    #[inline(never)]
    fn start(&mut self, value: T, says_yes: bool) {
        let known = self.recent.iter().find(|(recent, _)| *recent == value).map(|&(_, code)| code);
        let code = known.unwrap_or_else(|| {
            let is_early = self.recent.len() < RECENT;
            let code = (self.encode)(&value, is_early);
            self.recent.extend(is_early.then(|| (value.clone(), code)));
            code
        });
        self.out.push((self.count, Cell { code, answer: if says_yes { Answer::Yes } else { Answer::No } }));
        self.latest = Some((value, says_yes));
    }
}
