//! Confines a search to one run of the model. Whatever watches the model keeps all its choices.
//!
//! Every wrapper of a model puts its own part of a state in front of the model's. So the run can be told by the ends of
//! states alone. A word in front of all that says where on the run a state is, counting from 1.

use super::Exploration;
use crate::facts::Facts;
use crate::label::ACYCLIC;
use crate::system::{Batch, Expander, TransitionSystem, WORD};

/// The run that a search is confined to.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    /// The run in which the model always takes its first step, so that a breadth-first search gets deep at once. In a finite
    /// model it soon repeats a state. Every other step leads to one state off the run, so that fairness sees it enabled.
    First,
    /// The run of a trail, so that every kind of property is replayed by the very code that checks it. Only a finding in
    /// the last state counts, or else the cycle.
    Along(&'a Guide),
}

/// A run of the model.
pub struct Guide {
    /// Its states, each with what may follow it without a step. There is at least one.
    pub path: Vec<(Vec<u8>, Repeats)>,
    /// If it is infinite, the index of the state that the last one is the same as. That may be the last itself.
    pub cycle: Option<usize>,
}

/// Which successors of a state stand for its repeating.
#[derive(Clone, Copy)]
pub enum Repeats {
    /// The model can move.
    Nothing,
    /// The model has stopped, but a fault transition could change its state.
    Itself,
    /// The model has no steps, so any change is a claim's.
    Anything,
}

/// What `search` finds in `system`, on the `route` if there is one.
pub(super) fn confine(
    route: Option<Route<'_>>,
    system: &dyn TransitionSystem,
    search: impl FnOnce(&dyn TransitionSystem) -> Exploration,
) -> Exploration {
    let Some(route) = route else { return search(system) };
    let mut found = search(&Confined { route, system });
    let paths = found.paths.iter_mut().flatten().flatten().map(|path| &mut path.states);
    let lassos = found.lasso.iter_mut().flatten().flat_map(|lasso| [&mut lasso.prefix, &mut lasso.cycle]);
    paths.chain(lassos).for_each(|states| *states = states.iter().map(|it| it[WORD..].to_vec()).collect());
    found.sample.iter_mut().for_each(|state| drop(state.drain(..WORD)));
    found
}

struct Confined<'a> {
    route: Route<'a>,
    system: &'a dyn TransitionSystem,
}

impl TransitionSystem for Confined<'_> {
    fn header(&self) -> usize {
        WORD + self.system.header()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        self.system.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let Self { route, system } = *self;
        Box::new(ConfinedExpander { route, header: system.header(), inner: system.expander(), steps: Batch::default() })
    }
}

struct ConfinedExpander<'a> {
    route: Route<'a>,
    /// The bytes in front of the model's state, in those of `inner`.
    header: usize,
    inner: Box<dyn Expander + 'a>,
    steps: Batch,
}

impl Expander for ConfinedExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.inner.initial(&mut self.steps);
        self.select(None, out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let (word, state) = state.split_first_chunk::<WORD>().expect("a state starts with its place on the run");
        if let Some(at) = (u64::from_le_bytes(*word) as usize).checked_sub(1) {
            self.inner.expand(state, &mut self.steps);
            self.select(Some(at), out);
        }
    }
}

impl ConfinedExpander<'_> {
    /// Hands on those of its steps that keep to the route. They start at the state with the index `from`, or at none.
    fn select(&mut self, from: Option<usize>, out: &mut Batch) {
        let steps = &self.steps;
        let models = || steps.states().map(|state| state.get(self.header..).unwrap_or_default()).enumerate();
        let mut push = |index: usize, to: Option<usize>, is_cyclic: bool| {
            out.bytes.extend(to.map_or(0, |to| to as u64 + 1).to_le_bytes());
            out.push(to.map_or(&[], |_| steps.state(index)));
            out.labels.extend(steps.labels.get(index).map(|&label| if is_cyclic { label } else { ACYCLIC }));
        };
        let findings_matter = match self.route {
            Route::First => {
                let first = models().map(|(_, model)| model).find(|model| !model.is_empty());
                models().for_each(|(index, model)| push(index, (Some(model) == first).then_some(0), true));
                true
            }
            Route::Along(Guide { path, cycle }) => {
                let after = |at: usize| cycle.filter(|_| at + 2 == path.len()).unwrap_or(at + 1);
                let next = from.map_or(Some(0), |at| (at + 1 < path.len()).then(|| after(at)));
                for (index, model) in models() {
                    if next.is_some_and(|next| model == path[next].0) {
                        push(index, next, from.and(*cycle).is_some());
                    }
                    let stays = |at: usize| match path[at].1 {
                        Repeats::Nothing => false,
                        Repeats::Itself => model == path[at].0,
                        Repeats::Anything => true,
                    };
                    if from.is_some_and(stays) {
                        push(index, from, next.is_none() && cycle.is_some());
                    }
                }
                next.is_none() && cycle.is_none()
            }
        };
        if findings_matter {
            steps.findings.iter().for_each(|&finding| out.note(finding));
        }
        self.steps.clear();
    }
}
