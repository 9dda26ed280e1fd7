//! The part of a system in which the model always takes its first step. Whatever watches it keeps all its choices.
//!
//! That is one run, so a breadth-first search of it gets deep at once. In a finite model it soon repeats a state, and
//! costs next to nothing. A word in front of each state tells whether it is on that run: every other step leads to one
//! state that is not, so that fairness still sees it enabled.

use crate::facts::Facts;
use crate::system::{Batch, Expander, TransitionSystem, WORD};

const ON_RUN: [u8; WORD] = [1; WORD];

pub(super) struct FirstRun<'a>(pub(super) &'a dyn TransitionSystem);

impl TransitionSystem for FirstRun<'_> {
    fn facts(&self, facts: &mut Facts<'_>) {
        self.0.facts(facts);
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(FirstSteps { inner: self.0.expander(), header: self.0.header(), steps: Batch::default() })
    }
}

struct FirstSteps<'a> {
    inner: Box<dyn Expander + 'a>,
    header: usize,
    steps: Batch,
}

impl Expander for FirstSteps<'_> {
    fn initial(&mut self, out: &mut Batch) {
        self.inner.initial(&mut self.steps);
        self.thin(out);
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        if let Some(state) = state.strip_prefix(&ON_RUN) {
            self.inner.expand(state, &mut self.steps);
            self.thin(out);
        }
    }
}

impl FirstSteps<'_> {
    fn thin(&mut self, out: &mut Batch) {
        let models = || self.steps.states().map(|state| state.get(self.header..).unwrap_or_default());
        let first = models().find(|model| !model.is_empty());
        for (state, model) in self.steps.states().zip(models()) {
            if Some(model) == first {
                out.bytes.extend(ON_RUN);
                out.push(state);
            } else {
                out.push(&[0; WORD]);
            }
        }
        out.labels.extend(&self.steps.labels);
        self.steps.findings.iter().for_each(|&finding| out.note(finding));
        self.steps.clear();
    }
}
