//! The runs by which a test can go on: those that pass through a goal, and end where its purpose says yes.
//!
//! A state is a header and then a state of a [`Product`]. The header says whether a goal has been passed and
//! what the purpose says, and has the purpose's memory. Unlike a purpose in a check, this one is stepped for ever.

use std::sync::Mutex;

use spin_engine::facts::Facts;
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem, WORD};

use super::observer::Follower;
use super::reader::{Proposition, Reader};
use super::{BoundObserver, Product};
use crate::machine::fault::Fault;

/// What a state gives if the test can end there.
pub(crate) const ARRIVAL: Finding = Finding::Sought(0);

/// Offsets in a header.
const PASSED: usize = 0;
const SAYS_YES: usize = 1;
const MEMORY: usize = 2;

pub(crate) struct TestPurpose<'a> {
    model: &'a Product<'a>,
    goals: Vec<&'a Proposition>,
    purpose: Option<&'a BoundObserver>,
    /// The state, of an earlier test purpose, that it starts in. With none, it starts where the model does.
    root: Option<&'a [u8]>,
    /// The end of the purpose's memory.
    size: usize,
    /// The least message about something that could not be evaluated.
    failure: Mutex<Option<String>>,
}

impl<'a> TestPurpose<'a> {
    pub(crate) fn new(
        model: &'a Product<'a>,
        goals: Vec<&'a Proposition>,
        purpose: Option<&'a BoundObserver>,
        root: Option<&'a [u8]>,
    ) -> Self {
        let size = MEMORY + purpose.map_or(0, |purpose| purpose.observer.size());
        Self { model, goals, purpose, root, size, failure: Mutex::default() }
    }

    /// The state of the observed model.
    pub(crate) fn strip<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        &state[self.size.next_multiple_of(WORD)..]
    }

    /// The state of the model itself.
    pub(crate) fn model_state<'s>(&self, state: &'s [u8]) -> &'s [u8] {
        &self.strip(state)[self.model.header()..]
    }

    /// What could not be evaluated, if anything. No search of it then counts.
    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.lock().expect("no thread panics with the failure").clone()
    }

    #[cold]
    fn fail(&self, name: &dyn std::fmt::Display, fault: &Fault) {
        let mut failure = self.failure.lock().expect("no thread panics with the failure");
        *failure = failure.take().into_iter().chain([format!("`{name}` fails to evaluate: {fault}")]).min();
    }
}

impl TransitionSystem for TestPurpose<'_> {
    fn header(&self) -> usize {
        self.size.next_multiple_of(WORD) + self.model.header()
    }

    fn facts(&self, _: &mut Facts<'_>) {
        unreachable!("tests are generated on one machine");
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        let [before, after] = [(); 2].map(|()| Reader::new(self.model.model));
        let follower = self.purpose.map(|purpose| purpose.observer.follower());
        Box::new(TestPurposeExpander {
            test_purpose: self,
            model: self.model.expander(),
            steps: Batch::default(),
            follower,
            before,
            after,
        })
    }
}

struct TestPurposeExpander<'a> {
    test_purpose: &'a TestPurpose<'a>,
    model: Box<dyn Expander + 'a>,
    steps: Batch,
    follower: Option<Box<dyn Follower + 'a>>,
    before: Reader<'a>,
    after: Reader<'a>,
}

impl Expander for TestPurposeExpander<'_> {
    fn initial(&mut self, out: &mut Batch) {
        if let Some(root) = self.test_purpose.root {
            let start = out.bytes.len();
            out.push(root);
            out.bytes[start + PASSED] = 0;
        } else {
            self.steps.clear();
            self.model.initial(&mut self.steps);
            self.follow_steps(None, out);
        }
    }

    fn expand(&mut self, state: &[u8], out: &mut Batch) {
        self.before.load(self.test_purpose.model_state(state));
        if !self.test_purpose.model.bounds.admit(&self.before, out) {
            return;
        }
        self.steps.clear();
        self.model.expand(self.test_purpose.strip(state), &mut self.steps);
        let is_assumed = !self.steps.findings.iter().any(|finding| matches!(finding, Finding::BrokenAssumption(_)));
        if state[PASSED] == 1 && state[SAYS_YES] == 1 && is_assumed {
            out.note(ARRIVAL);
        }
        self.follow_steps(Some(state), out);
    }
}

impl TestPurposeExpander<'_> {
    fn follow_steps(&mut self, source: Option<&[u8]>, out: &mut Batch) {
        let Self { test_purpose, steps, follower, before, after, .. } = self;
        steps.findings.iter().for_each(|&finding| out.note(finding));
        for target in (0..steps.len()).map(|index| steps.state(index)) {
            after.load(&target[test_purpose.model.header()..]);
            let mut holds =
                |goal: &&Proposition| after.test(goal).inspect_err(|it| test_purpose.fail(goal, it)) == Ok(true);
            let passed = source.is_some_and(|source| source[PASSED] == 1) || test_purpose.goals.iter().any(&mut holds);
            let mut emit = |memory: &[u8], yes: bool| {
                out.bytes.extend([passed, yes].map(u8::from).iter().chain(memory));
                out.bytes.resize(out.bytes.len().next_multiple_of(WORD), 0);
                out.push(target);
            };
            let (Some(follower), Some(purpose)) = (&mut *follower, test_purpose.purpose) else {
                emit(&[], true);
                continue;
            };
            let (memory, start) =
                (source.map(|it| &it[MEMORY..test_purpose.size]), if source.is_some() { &*before } else { &*after });
            follower.step(memory, start.state(), after.state(), &mut |answer| match answer {
                Ok((memory, yes)) => emit(memory, yes),
                Err(fault) => test_purpose.fail(&purpose.name, &fault),
            });
        }
    }
}
