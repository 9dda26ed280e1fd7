//! Confines a search to one run of the model, which is how a trail is shown to decide its property.
//!
//! Every wrapper of a model puts its own part of a state in front of the model's. So the run can be told by the ends of
//! states alone, and every kind of property is replayed by the very code that checks it. A word in front of all that
//! counts the steps taken.

use super::Exploration;
use crate::facts::Facts;
use crate::label::ACYCLIC;
use crate::system::{Batch, Expander, TransitionSystem, WORD};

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

/// What `search` finds in `system`. If there is a `guide`, only a finding in its last state counts, or else its cycle.
pub(super) fn confine(
    guide: Option<&Guide>,
    system: &dyn TransitionSystem,
    search: impl FnOnce(&dyn TransitionSystem) -> Exploration,
) -> Exploration {
    let Some(guide) = guide else { return search(system) };
    let mut exploration = search(&Guided { guide, system, header: system.header() });
    exploration.strip(WORD);
    exploration
}

impl Guide {
    /// The index of the state after this one.
    fn next(&self, at: usize) -> Option<usize> {
        let last = self.path.len() - 1;
        (at < last).then(|| self.cycle.filter(|_| at + 1 == last).unwrap_or(at + 1))
    }
}

#[derive(Clone, Copy)]
struct Guided<'a> {
    guide: &'a Guide,
    system: &'a dyn TransitionSystem,
    /// The bytes in front of the model's state.
    header: usize,
}

impl TransitionSystem for Guided<'_> {
    fn header(&self) -> usize {
        WORD + self.header
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        self.system.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(GuidedExpander { guided: *self, inner: self.system.expander() })
    }
}

struct GuidedExpander<'a> {
    guided: Guided<'a>,
    inner: Box<dyn Expander + 'a>,
}

impl GuidedExpander<'_> {
    fn is_on_path(&self, state: &[u8], index: usize) -> bool {
        state.get(self.guided.header..) == Some(&self.guided.guide.path[index].0)
    }
}

fn push(out: &mut Batch, on_path: usize, steps: &Batch, index: usize, is_cyclic: bool) {
    out.bytes.extend_from_slice(&(on_path as u64).to_le_bytes());
    out.push(steps.state(index));
    out.labels.extend(steps.labels.get(index).map(|&label| if is_cyclic { label } else { ACYCLIC }));
}

impl Expander for GuidedExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        let mut starts = Batch::default();
        self.inner.initial(&mut starts);
        for index in (0..starts.len()).filter(|&index| self.is_on_path(starts.state(index), 0)) {
            push(out, 0, &starts, index, false);
        }
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        let (word, state) = state.split_first_chunk::<WORD>().expect("a state starts with its index on the path");
        let (guide, at, mut steps) = (self.guided.guide, u64::from_le_bytes(*word) as usize, Batch::default());
        self.inner.expand(state, &mut steps);
        let next = guide.next(at);
        if next.is_none() && guide.cycle.is_none() {
            steps.findings.iter().for_each(|&finding| out.note(finding));
        }
        for index in 0..steps.len() {
            let target = steps.state(index);
            if let Some(next) = next.filter(|&next| self.is_on_path(target, next)) {
                push(out, next, &steps, index, guide.cycle.is_some());
            }
            let stays = match guide.path[at].1 {
                Repeats::Nothing => false,
                Repeats::Itself => self.is_on_path(target, at),
                Repeats::Anything => true,
            };
            if stays {
                push(out, at, &steps, index, next.is_none() && guide.cycle.is_some());
            }
        }
    }
}
