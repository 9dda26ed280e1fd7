//! A run as a watcher of the model saw it, in the model's own states.

/// What happens between two states that a watcher reads.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Hop {
    /// The state that the watcher reads.
    pub(crate) read: Vec<u8>,
    /// The state that the model goes on from, if a claim has assigned something.
    pub(crate) edited: Option<Vec<u8>>,
    /// The index of the model's step, or `None` if the state just repeats.
    pub(crate) step: Option<usize>,
    pub(crate) target: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) initial: Vec<u8>,
    pub(crate) prefix: Vec<Hop>,
    /// Empty if the run is finite.
    pub(crate) cycle: Vec<Hop>,
}

impl Run {
    /// Writes the same infinite run with fewer hops. An automaton may need several laps of the model's cycle to enter
    /// or to complete its own.
    pub(crate) fn tighten(&mut self) {
        let Self { prefix, cycle, .. } = self;
        let repeats =
            |&period: &usize| cycle.len().is_multiple_of(period) && cycle[period..] == cycle[..cycle.len() - period];
        cycle.truncate((1..cycle.len()).find(repeats).unwrap_or(cycle.len()));
        let shared = prefix.iter().rev().zip(cycle.iter().rev().cycle()).take_while(|(a, b)| a == b).count();
        prefix.truncate(prefix.len() - shared);
        let turn = shared.checked_rem(cycle.len()).unwrap_or(0);
        cycle.rotate_right(turn);
    }
}
