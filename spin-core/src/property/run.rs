//! A run as a property automaton of the model saw it, in the model's own states.

use spin_engine::state_list::StateList;

/// What happens between two states that a property automaton reads.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RunStep {
    /// The state that the property automaton reads.
    pub(crate) read: Vec<u8>,
    /// The state that the model goes on from, if a claim has assigned something.
    pub(crate) edited: Option<Vec<u8>>,
    /// The index of the model's step, or `None` if the state just repeats.
    pub(crate) step: Option<u32>,
    pub(crate) target: Vec<u8>,
}

impl RunStep {
    pub(crate) fn between(source: &[u8], step: usize, target: &[u8]) -> Self {
        Self { read: source.to_vec(), edited: None, step: Some(step as u32), target: target.to_vec() }
    }
}

/// A list of [`RunStep`]s, at a few bytes for each.
#[derive(Clone, Default)]
pub(crate) struct RunSteps {
    /// Three for each: what is read, what the model goes on from, and the target.
    states: StateList,
    /// One more than the index of each step, or 0 for none.
    steps: Vec<u32>,
}

impl RunSteps {
    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Its size in memory.
    pub(crate) fn bytes(&self) -> usize {
        self.states.bytes() + size_of_val(&self.steps[..])
    }

    pub(crate) fn push(&mut self, RunStep { read, edited, step, target }: &RunStep) {
        self.states.extend([read, edited.as_ref().unwrap_or(read), target]);
        self.steps.push(step.map_or(0, |index| index + 1));
    }

    pub(crate) fn get(&self, index: usize) -> Option<RunStep> {
        self.iter_from(index).next()
    }

    /// The target of the last.
    pub(crate) fn end(&self) -> Option<&[u8]> {
        self.states.last()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = RunStep> {
        self.iter_from(0)
    }

    /// From the last to the first.
    pub(crate) fn backwards(&self) -> impl Iterator<Item = RunStep> {
        (0..self.len()).rev().filter_map(|index| self.get(index))
    }

    fn iter_from(&self, first: usize) -> impl Iterator<Item = RunStep> {
        let mut states = self.states.iter_from(3 * first);
        self.steps[first.min(self.len())..].iter().map_while(move |step| {
            let (read, source, target) = (states.next()?, states.next()?, states.next()?);
            Some(RunStep { edited: (source != read).then_some(source), read, step: step.checked_sub(1), target })
        })
    }
}

impl Extend<RunStep> for RunSteps {
    fn extend<I: IntoIterator<Item = RunStep>>(&mut self, run_steps: I) {
        run_steps.into_iter().for_each(|run_step| self.push(&run_step));
    }
}

impl FromIterator<RunStep> for RunSteps {
    fn from_iter<I: IntoIterator<Item = RunStep>>(run_steps: I) -> Self {
        let mut list = Self::default();
        list.extend(run_steps);
        list
    }
}

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) initial: Vec<u8>,
    pub(crate) prefix: RunSteps,
    /// Empty if the run is finite.
    pub(crate) cycle: RunSteps,
}

impl Run {
    /// Writes the same infinite run with fewer steps. An automaton may need several laps of the model's cycle to enter
    /// or to complete its own.
    pub(crate) fn tighten(&mut self) {
        let Self { prefix, cycle, .. } = self;
        if cycle.is_empty() {
            return;
        }
        let repeats = |&period: &usize| {
            cycle.len().is_multiple_of(period) && cycle.iter_from(period).zip(cycle.iter()).all(|(a, b)| a == b)
        };
        let period = (1..cycle.len()).find(repeats).unwrap_or(cycle.len());
        let laps_backwards = std::iter::repeat_with(|| cycle.backwards()).flatten();
        let shared = prefix.backwards().zip(laps_backwards).take_while(|(a, b)| a == b).count();
        *prefix = prefix.iter().take(prefix.len() - shared).collect();
        *cycle = cycle.iter_from(period - shared % period).chain(cycle.iter()).take(period).collect();
    }
}
