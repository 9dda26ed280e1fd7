//! A controller as a [`Machine`]. It has one global, the controller's state, and each column is one of its commands.

use std::any::Any;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use spin_engine::system::Finding;
use spin_lang::ir::{Storage, Width};

use super::cache::Cache;
use super::code::{Code, Typed};
use super::column::{Column, Role};
use super::plan::Label;
use super::snapshot::{Answer, Cell, Snapshot};
use super::sweep::{Outcomes, Sweeper};
use crate::machine::determinism::Sample;
use crate::machine::front_end::FrontEnd;
use crate::machine::scheduler::synchronous::{Sink, Synchronous, SynchronousStepper};
use crate::machine::state::State;
use crate::machine::waveform::Waveform;
use crate::machine::{Command, Format, Machine, Segment, TypeIndex, Variable, frame};

/// About this many cycles take as long as one state of any other model.
const CYCLES_PER_STATE: usize = 16;

pub(super) struct Front {
    pub(super) code: Box<dyn Code>,
    pub(super) columns: Vec<Column>,
    /// The index of each input.
    pub(super) inputs: Vec<u32>,
    pub(super) script: Option<Script>,
    pub(super) overflow: Overflow,
    /// The messages of the properties' panics.
    pub(super) panics: Mutex<IndexSet<String>>,
    pub(super) cache: Cache,
    /// [`Machine::memory`].
    pub(super) memory: Arc<AtomicUsize>,
}

/// Says that the first `len` inputs are to be given one after another. The others stand in for one that the assumptions
/// refuse, so that a script is always a run of the controller.
#[derive(Clone, Copy)]
pub(super) struct Script {
    pub(super) len: u32,
    /// The position that follows the last. If it is `len`, the run stops.
    pub(super) rewind: u32,
}

/// What an overflow in the user's code does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overflow {
    Panics,
    Wraps,
    /// It wraps, and the user has said that it may.
    MayWrap,
}

impl Front {
    pub(super) fn of(state: &State) -> Option<&Self> {
        state.valuation().is_none().then(|| state.machine().front_as())?
    }

    pub(super) fn machine(self: &Arc<Self>) -> Machine {
        let (storage, format) = (Storage::At(Cell::offset(0) as u32), Format::Value(TypeIndex(0)));
        let variables = vec![Variable { name: "state".to_owned(), storage, width: Width::Int, format }];
        let globals = Segment { image: vec![0; Cell::offset(self.columns.len())], variables, ..Segment::default() };
        let cite = |Label { name, position }| Command { code: frame::Code::Skip, position, text: name };
        let commands = self.columns.iter().map(|column| cite(column.label.clone())).collect();
        Machine { globals, commands, memory: self.memory.clone(), ..Machine::new(self.clone()) }
    }

    /// Its code, if that has these types.
    pub(super) fn typed<S, I: 'static, O: 'static>(&self) -> Option<&Typed<S, I, O>> {
        (&*self.code as &dyn Any).downcast_ref()
    }

    pub(super) fn columns_for(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |&column| self.columns[column].role == role)
    }

    pub(super) fn snapshot(&self, state: &[u8]) -> Snapshot {
        Snapshot::read(state, self.columns.len())
    }

    pub(super) fn initial(&self) -> Snapshot {
        // No proposition has been true yet, which is what a test for vacuity goes by.
        let answer = |role| if role == Role::Proposition { Answer::No } else { Answer::Yes };
        let cells = self.columns.iter().map(|it| Cell { code: it.table.initial, answer: answer(it.role) });
        Snapshot { position: 0, decided: 0, cells: cells.collect() }
    }

    /// The cell of a column that has panicked with `message`.
    pub(super) fn panicked(&self, message: String) -> Cell {
        Cell { code: self.panics().insert_full(message).0 as i32, answer: Answer::Panicked }
    }

    /// What the `cell` of a property says, or the message of its panic.
    pub(super) fn answer(&self, cell: Cell) -> Result<bool, String> {
        match cell.answer {
            Answer::Panicked => Err(self.panics()[cell.code as usize].clone()),
            answer => Ok(answer == Answer::Yes),
        }
    }

    fn panics(&self) -> MutexGuard<'_, IndexSet<String>> {
        self.panics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The inputs that `source` is to be tried with.
    fn inputs_in(&self, source: &Snapshot) -> &[u32] {
        match (source.decided, self.script, source.position as usize) {
            (1.., ..) => &[],
            (0, None, _) => &self.inputs,
            (0, Some(script), position) => {
                self.inputs[..script.len as usize].get(position..=position).unwrap_or_default()
            }
        }
    }

    /// The state from which the run goes on, after a cycle from `source` that gives `row`.
    pub(super) fn plain_successor(&self, source: &Snapshot, row: &[Cell]) -> Snapshot {
        let cells = self.columns.iter().zip(row).map(|(Column { role, table, .. }, &cell)| match role {
            Role::Requirement if table.varies && cell.answer != Answer::Yes => Cell::RETIRED,
            Role::Requirement if table.varies => cell,
            Role::Requirement | Role::Goal | Role::Output => Cell::default(),
            Role::State | Role::Assumption | Role::Proposition => cell,
        });
        let next = source.position + 1;
        let position = self.script.map_or(0, |script| if next == script.len { script.rewind } else { next });
        Snapshot { position, decided: 0, cells: cells.collect() }
    }

    /// The successors of `source`, each with an input that leads there. Only the first cycle to decide a property in a
    /// certain way leads to a state that says so.
    pub(super) fn successors(&self, source: &Snapshot, outcomes: &Outcomes) -> Vec<(Snapshot, u32)> {
        let (mut successors, mut decisions) = (Vec::new(), Vec::new());
        for (row, input) in outcomes.rows() {
            let plain = self.plain_successor(source, row);
            for (column, (Column { role, .. }, &Cell { answer, .. })) in self.columns.iter().zip(row).enumerate() {
                let decides = matches!(
                    (role, answer),
                    (Role::Requirement, Answer::No | Answer::Panicked) | (Role::Goal, Answer::Yes | Answer::Panicked)
                );
                if decides && !decisions.contains(&(column, answer)) {
                    decisions.push((column, answer));
                    successors.push((Snapshot { decided: column as u32, cells: row.to_vec(), ..plain }, input));
                }
            }
            successors.push((plain, input));
        }
        successors
    }
}

impl Sweeper<'_> {
    /// The outcomes of all the inputs of `source`, which must have some. `None` if the check runs out of time.
    fn afresh(&mut self, source: &Snapshot) -> Option<Outcomes> {
        self.sweep(&source.cells, self.front.inputs_in(source), &mut |_, _| {})
    }

    /// Like [`Self::afresh`], from the cache if they are there.
    pub(super) fn outcomes(&mut self, source: &Snapshot) -> Option<Arc<Outcomes>> {
        let front = self.front;
        // The answers of propositions to the previous cycle do not affect the next.
        let mut key = source.clone();
        for column in front.columns_for(Role::Proposition) {
            key.cells[column] = Cell::default();
        }
        front.cache.get(&key).or_else(|| {
            let outcomes = Arc::new(self.afresh(&key)?);
            front.cache.offer(key, &outcomes, &front.memory);
            Some(outcomes)
        })
    }
}

impl FrontEnd for Front {
    fn runs_user_code(&self, _: usize) -> bool {
        true
    }

    fn outside_change(&self) -> Option<String> {
        self.columns.iter().find_map(|it| it.table.values.changed_type()).map(|ty| format!("a `{ty}` in the state"))
    }

    fn samples(&self) -> Vec<Sample<'_>> {
        let samples = self.cache.sample().into_iter().enumerate().map(|(index, (source, outcomes))| {
            let is_repeated = move |_: &mut _| Sweeper::new(self).afresh(&source).is_none_or(|it| it == *outcomes);
            // An audit may not get through them all, and in this order any first few are from all over the search.
            Sample { rank: index.reverse_bits(), command: 0, is_repeated: Box::new(is_repeated) }
        });
        samples.collect()
    }

    fn overflow_wraps(&self) -> bool {
        self.overflow != Overflow::Panics
    }

    fn hides_overflow(&self) -> bool {
        self.overflow == Overflow::Wraps
    }

    fn assumptions(&self) -> Vec<String> {
        self.columns_for(Role::Assumption).map(|column| self.columns[column].label.name.to_string()).collect()
    }

    fn obstacle_to_clusters(&self) -> Option<&'static str> {
        Some("a controller cannot be distributed: its states refer to tables that each machine fills in its own order")
    }

    fn cost(&self) -> usize {
        self.inputs_in(&self.initial()).len().div_ceil(CYCLES_PER_STATE)
    }

    fn waveform(&self, states: &mut dyn Iterator<Item = State>, fails: bool) -> Option<Waveform> {
        Some(self.tabulate(&Vec::from_iter(states.map(|state| self.snapshot(state.bytes()))), fails))
    }

    fn tabulates_whole_runs(&self) -> bool {
        true
    }

    fn synchronous(self: Arc<Self>, _: bool) -> Option<Arc<dyn Synchronous>> {
        Some(self)
    }

    fn mover(&self, _: usize) -> Option<&str> {
        Some("controller")
    }

    fn show(&self, _: TypeIndex, code: i32) -> String {
        self.columns[0].table.values.show(code)
    }

    fn int(&self, _: TypeIndex, code: i32) -> Option<i32> {
        self.columns[0].table.values.int(code)
    }
}

impl Synchronous for Front {
    fn stepper(&self) -> SynchronousStepper<'_> {
        let mut sweeper = Sweeper::new(self);
        Box::new(move |source, sink| sweeper.steps(source, sink))
    }
}

impl Sweeper<'_> {
    fn steps(&mut self, source: Option<&[u8]>, sink: &mut dyn Sink) {
        let front = self.front;
        let Some(source) = source.map(|source| front.snapshot(source)) else {
            front.initial().write(sink.begin());
            return sink.arrive();
        };
        if front.inputs_in(&source).is_empty() {
            return;
        }
        // A replay wants the moves, and must run the user's code again.
        let (wants_moves, _) = sink.interest();
        let outcomes = if wants_moves { self.afresh(&source).map(Arc::new) } else { self.outcomes(&source) };
        let Some(outcomes) = outcomes else { return sink.note(Finding::Abandoned) };
        for (successor, _) in front.successors(&source, &outcomes) {
            successor.write(sink.begin());
            if wants_moves {
                sink.moved(0, 0);
            }
            sink.arrive();
        }
        if let Some(failure) = &outcomes.failure {
            sink.fail(Some((0, failure.column)), failure.fault.clone());
        }
    }
}
