//! The runs by which a test can go on: those that pass through a goal, and end where its purpose says yes.

use std::sync::Mutex;

use super::observer::{CompiledObserver, ObserverStepper};
use super::reader::{Proposition, Reader};
use crate::machine::fault::Fault;
use crate::machine::scheduler::Scheduler;

/// An observer that says yes where a test can end. It remembers whether a goal has been passed, and then what the user's
/// purpose does. Unlike a purpose in a check, that one is stepped for ever.
pub(crate) struct TestPurpose<'a> {
    pub(crate) scheduler: &'a Scheduler,
    pub(crate) goals: Vec<&'a Proposition>,
    pub(crate) purpose: Option<(&'a str, &'a dyn CompiledObserver)>,
    /// The least message about something that could not be evaluated. If there is one, no search counts.
    pub(crate) failure: &'a Mutex<Option<String>>,
}

impl TestPurpose<'_> {
    /// Makes a `memory` forget that a goal has been passed, so that the test can go on to other goals.
    pub(crate) fn renew(memory: &mut [u8]) {
        memory[0] = 0;
    }

    #[cold]
    fn fail(&self, name: &dyn std::fmt::Display, fault: &Fault) {
        let mut failure = self.failure.lock().expect("no thread panics with the failure");
        *failure = failure.take().into_iter().chain([format!("`{name}` fails to evaluate: {fault}")]).min();
    }
}

impl CompiledObserver for TestPurpose<'_> {
    fn size(&self) -> usize {
        1 + self.purpose.map_or(0, |(_, purpose)| purpose.size())
    }

    fn stepper(&self) -> ObserverStepper<'_> {
        let (mut reader, mut next) = (Reader::new(self.scheduler), vec![0; self.size()]);
        let mut purpose = self.purpose.map(|(name, purpose)| (name, purpose.stepper()));
        Box::new(move |memory, before, after, emit| {
            reader.load(after.bytes());
            let holds = |goal: &&Proposition| reader.test(goal).inspect_err(|it| self.fail(goal, it)) == Ok(true);
            let has_passed = memory.is_some_and(|memory| memory[0] == 1) || self.goals.iter().any(holds);
            next[0] = has_passed.into();
            let Some((name, stepper)) = &mut purpose else { return emit(Ok((&next, has_passed))) };
            stepper(memory.map(|memory| &memory[1..]), before, after, &mut |answer| match answer {
                Ok((memory, yes)) => {
                    next[1..].copy_from_slice(memory);
                    emit(Ok((&next, has_passed && yes)));
                }
                Err(fault) => self.fail(name, &fault),
            });
        })
    }

    fn describe(&self, _: &[u8]) -> Vec<String> {
        Vec::new()
    }
}
