//! Runs the inputs of one state, a batch at a time, and keeps the distinct outcomes.

use std::hash::BuildHasher;
use std::mem;

use hashbrown::{DefaultHashBuilder, HashTable};
use spin_engine::{hash, watchdog};

use super::code::Runner;
use super::column::{Role, Run};
use super::front_end::Front;
use super::snapshot::{Answer, Cell};
use crate::machine::fault::Fault;

/// The most cycles in a batch, which then fits the fastest cache.
const BATCH: usize = 512;

/// A batch has one cycle for this many that have been run, so that limits are heeded soon though `step` is slow.
const GROWTH: usize = 64;

/// A panic takes as long as hundreds of cycles. After this many of `step` in one state its other inputs are left out,
/// which is safe since nothing is proved once a step has failed.
const MAX_PANICS: usize = 256;

/// What the inputs of one state lead to.
#[derive(Default, PartialEq)]
pub(super) struct Outcomes {
    /// The distinct rows of cells, end to end.
    cells: Vec<Cell>,
    /// For each row, the first input that gives it.
    inputs: Vec<u32>,
    /// The first cycle that fails.
    pub(super) failure: Option<Failure>,
    /// A hash of which inputs give which row.
    pub(super) partition: u64,
}

#[derive(PartialEq)]
pub(super) struct Failure {
    pub(super) input: Option<u32>,
    pub(super) column: usize,
    pub(super) fault: Fault,
}

impl Outcomes {
    /// Each row, with the first input that gives it.
    pub(super) fn rows(&self) -> impl Iterator<Item = (&[Cell], u32)> {
        let width = self.cells.len().checked_div(self.inputs.len()).unwrap_or(1);
        self.cells.chunks_exact(width).zip(self.inputs.iter().copied())
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.cells[..]) + size_of_val(&self.inputs[..])
    }
}

/// Is told of some inputs that give the row with this index.
pub(super) type Listener<'a> = dyn FnMut(&[u32], usize) + 'a;

/// One thread's means of sweeping.
pub(super) struct Sweeper<'f> {
    pub(super) front: &'f Front,
    runner: Box<dyn Runner + 'f>,
    /// For each column, its runs in the batch, in reverse order.
    runs: Vec<Vec<Run>>,
    row: Vec<Cell>,
    /// The indices of the rows that the running sweep has found.
    known: HashTable<usize>,
    hasher: DefaultHashBuilder,
    /// How many cycles it has run.
    cycles: usize,
}

/// A sweep in progress.
struct Sweep<'a, 'l> {
    /// The cells of the state. That of a column which has panicked is replaced by what is to stand for its next panic.
    source: Vec<Cell>,
    panics: usize,
    outcomes: Outcomes,
    latest_row: Option<usize>,
    listener: &'a mut Listener<'l>,
}

impl<'f> Sweeper<'f> {
    pub(super) fn new(front: &'f Front) -> Self {
        let width = front.columns.len();
        Self {
            front,
            runner: front.code.runner(),
            runs: vec![Vec::new(); width],
            row: vec![Cell::default(); width],
            known: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            cycles: 0,
        }
    }

    /// The outcomes of `inputs` in the state with the cells `source`. There are none if the check runs out of time.
    pub(super) fn sweep(&mut self, source: &[Cell], inputs: &[u32], listener: &mut Listener<'_>) -> Option<Outcomes> {
        let admitted = self.admit(source, inputs).or_else(|failure| match self.front.script {
            Some(script) if failure.fault == Fault::NoInput => {
                Ok(self.admit(source, &self.front.inputs[script.len as usize..])?.map(|all| all[..1].to_vec()))
            }
            _ => Err(failure),
        });
        let admitted = match admitted {
            Ok(admitted) => admitted,
            Err(failure) => return Some(Outcomes { failure: Some(failure), ..Outcomes::default() }),
        };
        let mut inputs = admitted.as_deref().unwrap_or(inputs);
        let outcomes = Outcomes::default();
        let mut sweep = Sweep { source: source.to_vec(), panics: 0, outcomes, latest_row: None, listener };
        self.known.clear();
        while let Some(batch @ [_, ..]) = inputs.split_off(..(self.cycles / GROWTH).clamp(1, BATCH).min(inputs.len())) {
            self.cycles += batch.len();
            if watchdog::is_overdue() {
                return None;
            }
            self.batch(&mut sweep, batch);
        }
        Some(sweep.outcomes)
    }

    /// Those of `inputs` that the assumptions allow, if there are assumptions. At least one is left.
    fn admit(&self, source: &[Cell], inputs: &[u32]) -> Result<Option<Vec<u32>>, Failure> {
        let mut admitted = None::<Vec<u32>>;
        for column in self.front.columns_for(Role::Assumption) {
            let (offered, mut kept) = (admitted.as_deref().unwrap_or(inputs), Vec::new());
            let mut admit = |inputs: &[u32]| call(column, || self.runner.admit(column, source, inputs, &mut kept));
            for batch in offered.chunks(BATCH) {
                admit(batch).map_err(|message| {
                    let input = batch.iter().copied().find(|&input| admit(&[input]).is_err());
                    Failure { input, column, fault: Fault::Panic(message) }
                })?;
            }
            if kept.is_empty() {
                return Err(Failure { input: None, column, fault: Fault::NoInput });
            }
            admitted = Some(kept);
        }
        Ok(admitted)
    }

    /// Runs the cycles of `inputs` and records their rows. If anything panics, they are run again one by one.
    fn batch(&mut self, sweep: &mut Sweep<'_, '_>, inputs: &[u32]) {
        if sweep.panics >= MAX_PANICS {
            return;
        }
        match (self.read(sweep, inputs), inputs) {
            (Ok(()), _) => self.merge(sweep, inputs),
            (Err((column, message)), &[input]) => {
                sweep.panics += 1;
                sweep.outcomes.failure.get_or_insert(Failure {
                    input: Some(input),
                    column,
                    fault: Fault::Panic(message),
                });
            }
            (Err(_), _) => inputs.chunks(1).for_each(|input| self.batch(sweep, input)),
        }
    }

    /// Fills in the runs of each column, or gives the column that panics. The panic of a property in a single cycle is an
    /// answer like any other.
    fn read(&mut self, sweep: &mut Sweep<'_, '_>, inputs: &[u32]) -> Result<(), (usize, String)> {
        let Self { front, runner, runs, .. } = self;
        call(0, || runner.step(sweep.source[0], inputs)).map_err(|message| (0, message))?;
        for (column, (runs, source)) in runs.iter_mut().zip(&mut sweep.source).enumerate() {
            runs.clear();
            if source.answer == Answer::Retired {
                runs.push((0, Cell::RETIRED));
            } else if let Err(message) = call(column, || runner.read(column, *source, runs)) {
                let role = front.columns[column].role;
                if inputs.len() > 1 || matches!(role, Role::State | Role::Assumption | Role::Output) {
                    return Err((column, message));
                }
                // One message is enough, and each other would be a state.
                let panicked = if source.answer == Answer::Panicked { *source } else { front.panicked(message) };
                *runs = vec![(0, panicked)];
                // A connective may guard the panic of a proposition. Any other property is now violated.
                *source = if role == Role::Proposition { panicked } else { Cell::RETIRED };
            }
            runs.reverse();
        }
        Ok(())
    }

    /// Makes rows of the runs of the columns.
    fn merge(&mut self, sweep: &mut Sweep<'_, '_>, inputs: &[u32]) {
        let mut start = 0;
        while start < inputs.len() {
            let mut end = inputs.len();
            for (runs, cell) in self.runs.iter_mut().zip(&mut self.row) {
                if let Some((_, next)) = runs.pop_if(|&mut (first, _)| first == start) {
                    *cell = next;
                }
                end = runs.last().map_or(end, |&(first, _)| end.min(first));
            }
            self.record(sweep, &inputs[mem::replace(&mut start, end)..end]);
        }
    }

    /// Notes that `inputs` give the current row.
    fn record(&mut self, sweep: &mut Sweep<'_, '_>, inputs: &[u32]) {
        let (Self { row, known, hasher, .. }, outcomes) = (self, &mut sweep.outcomes);
        let (count, at) = (outcomes.inputs.len(), |&index: &usize| &outcomes.cells[index * row.len()..][..row.len()]);
        let entry =
            known.entry(hasher.hash_one(&row[..]), |index| at(index) == row, |index| hasher.hash_one(at(index)));
        let index = *entry.or_insert(count).get();
        if index == count {
            outcomes.cells.extend_from_slice(row);
            outcomes.inputs.push(inputs[0]);
        }
        if sweep.latest_row.replace(index) != Some(index) {
            outcomes.partition = hash::scramble(outcomes.partition, u64::from(inputs[0]) << 32 | index as u64);
        }
        (sweep.listener)(inputs, index);
    }
}

/// Runs the user's `code` of `column`, so that the watchdog can name that should it hang.
fn call(column: usize, code: impl FnOnce()) -> Result<(), String> {
    watchdog::in_command(column, || spin_engine::panic::catch(code))
}
