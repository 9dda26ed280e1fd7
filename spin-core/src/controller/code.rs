//! The user's code, behind an interface that has none of the user's types. Inputs are known by their indices.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;

use spin_monitor::Cycle;

use super::Port;
use super::column::{Read, Run};
use super::images::Images;
use super::snapshot::Cell;
use crate::front::rust::value::{Value, Values};

/// Any method that runs the user's code may panic.
pub(super) trait Code: Any + Send + Sync {
    fn runner(&self) -> Box<dyn Runner + '_>;

    fn show_input(&self, input: u32) -> String;

    fn show_output(&self, state: Cell, input: u32) -> String;
}

/// One thread's batch of cycles.
pub(super) trait Runner: Send {
    /// Appends those of `inputs` that the assumption in `column` allows in the state with the cells `source`.
    fn admit(&self, column: usize, source: &[Cell], inputs: &[u32], admitted: &mut Vec<u32>);

    /// Makes the batch the cycles of `inputs` from `state`.
    fn step(&mut self, state: Cell, inputs: &[u32]);

    /// Appends the runs of `column` in the batch, given its cell in the state.
    fn read(&mut self, column: usize, source: Cell, runs: &mut Vec<Run>);
}

/// Given a state, all the inputs and the indices of at least one, makes the last argument the cycles of those. Any cycles
/// that it already holds must be from the same state, and are overwritten.
pub(super) type Step<S, I, O> = Arc<dyn Fn(&S, &[I], &[u32], &mut Vec<Cycle<S, I, O>>) + Send + Sync>;

/// Given the cell of an assumption, a state, all the inputs and the indices of some, appends the indices that it allows.
pub(super) type Admit<S, I> = Box<dyn Fn(Cell, &S, &[I], &[u32], &mut Vec<u32>) + Send + Sync>;

/// Wraps `step` in a loop, into which it can be inlined.
///
/// PERF: `step` works on the state where that lies in the batch. Copying a state whose fields have just been written
/// stalls the processor, which took half the time of the pump's benchmark.
pub(super) fn stepping<S: Clone, I: Clone, O: Clone>(
    step: impl Fn(&mut S, I) -> O + Send + Sync + 'static,
) -> Step<S, I, O> {
    Arc::new(move |state, all, inputs, cycles| {
        // New cycles are zeroed, since stray bytes in their padding would give equal states different images.
        if cycles.capacity() < inputs.len() {
            cycles.clear();
            cycles.reserve(inputs.len());
            cycles.spare_capacity_mut().fill_with(MaybeUninit::zeroed);
        }
        let done = usize::from(cycles.is_empty());
        if cycles.is_empty() {
            cycles.push(Cycle::run(&mut state.clone(), all[inputs[0] as usize].clone(), &step));
        }
        cycles.resize(inputs.len(), cycles[0].clone());
        for (cycle, &index) in cycles[done..].iter_mut().zip(&inputs[done..]) {
            let input = &all[index as usize];
            cycle.input.clone_from(input);
            cycle.after.clone_from(state);
            cycle.output = step(&mut cycle.after, input.clone());
        }
    })
}

pub(super) struct Typed<S: 'static, I, O> {
    pub(super) states: Arc<Values<S>>,
    pub(super) inputs: Arc<[I]>,
    pub(super) step: Step<S, I, O>,
    /// One for each column.
    pub(super) readers: Vec<Reader<S, I, O>>,
}

pub(super) struct Reader<S, I, O> {
    pub(super) read: Read<Cycle<S, I, O>>,
    /// Only an assumption has this.
    pub(super) admit: Option<Admit<S, I>>,
}

impl<S: Value, I: Port, O: Port> Typed<S, I, O> {
    pub(super) fn cycle(&self, state: Cell, input: u32) -> Cycle<S, I, O> {
        let mut cycles = Vec::with_capacity(1);
        (self.step)(&self.states.get(state.code), &self.inputs, &[input], &mut cycles);
        cycles.pop().expect("each input has a cycle")
    }
}

impl<S: Value, I: Port, O: Port> Code for Typed<S, I, O> {
    fn runner(&self) -> Box<dyn Runner + '_> {
        let images = self.readers.iter().map(|_| Images::default()).collect();
        Box::new(Batch { code: self, state: Cell::default(), cycles: Vec::new(), images })
    }

    fn show_input(&self, input: u32) -> String {
        format!("{:?}", self.inputs[input as usize])
    }

    fn show_output(&self, state: Cell, input: u32) -> String {
        format!("{:?}", self.cycle(state, input).output)
    }
}

struct Batch<'c, S: 'static, I, O> {
    code: &'c Typed<S, I, O>,
    /// The state that the cycles begin in.
    state: Cell,
    cycles: Vec<Cycle<S, I, O>>,
    /// For each column.
    images: Vec<Images>,
}

impl<S: Value, I: Port, O: Port> Runner for Batch<'_, S, I, O> {
    fn admit(&self, column: usize, source: &[Cell], inputs: &[u32], admitted: &mut Vec<u32>) {
        let Typed { states, inputs: all, readers, .. } = self.code;
        let admit = readers[column].admit.as_ref().expect("the column is an assumption");
        admit(source[column], &states.get(source[0].code), all, inputs, admitted);
    }

    fn step(&mut self, state: Cell, inputs: &[u32]) {
        if std::mem::replace(&mut self.state, state) != state {
            self.cycles.clear();
        }
        (self.code.step)(&self.code.states.get(state.code), &self.code.inputs, inputs, &mut self.cycles);
    }

    fn read(&mut self, column: usize, source: Cell, runs: &mut Vec<Run>) {
        (self.code.readers[column].read)(source, &mut self.cycles, &mut self.images[column], runs);
    }
}
