//! From the runs of an [`Observed`] system to those of the inner one, with the observers stepped afresh on the way.

use spin_engine::search::{Lasso, NotRepeatable, Path, pace};
use spin_engine::state_list::StateList;
use spin_engine::system::{Batch, Expander, Finding};
use spin_lang::count;

use crate::front::modules::waveform::Signal;
use crate::machine::fault::Fault;
use crate::property::culprit::Culprit;
use crate::property::ending::Ending;
use crate::property::observed::expander::ObservedExpander;
use crate::property::observed::{Observed, run, status};
use crate::property::observer::Role;

/// The most states for which the variables of an observer are kept.
const MAX_SIGNAL: usize = 50_000;

impl Observed<'_> {
    /// The inner system's path, in which the repeating of a last state is no step. If the finding is an observer's, it
    /// comes with the ending that tells of it.
    pub(crate) fn replay(&self, path: Path) -> Result<(Path, Option<Ending>), NotRepeatable> {
        if self.observers.is_empty() {
            return Ok((path, None));
        }
        let size = self.observers.header();
        let (mut expander, mut states, mut repeats) = (ObservedExpander::new(self), StateList::default(), 0);
        for (previous, state) in std::iter::once(None).chain(path.states.iter().map(Some)).zip(path.states.iter()) {
            pace(states.bytes())?;
            let (mut batch, inner) = (Batch::default(), self.trim(&state[size..]));
            match previous {
                Some(previous) => expander.expand(&previous, &mut batch),
                None => expander.initial(&mut batch),
            }
            if !(0..batch.len()).any(|index| batch.state(index) == &state[..size + inner.len()]) {
                return Err(NotRepeatable);
            }
            if expander.repeated() == Some(inner) {
                repeats += 1;
            } else {
                states.push(inner);
                repeats = 0;
            }
        }
        let ending = match path.finding {
            Finding::Settled(attached) | Finding::Faulted(attached) | Finding::BrokenAssumption(attached) => {
                Some(self.ending(&mut expander, attached as usize, &path.states, repeats)?)
            }
            _ => None,
        };
        Ok((Path { states, finding: path.finding }, ending))
    }

    /// Which failure `path` ends in, if it ends in one: some that the assumptions do not rule out.
    pub(crate) fn culprit(&self, path: &Path) -> Culprit {
        if self.observers.is_empty() {
            return Culprit::First;
        }
        let mut expander = ObservedExpander::new(self);
        let source = path.states.last().map(|last| last.split_at(self.observers.header()));
        source.inspect(|(_, state)| expander.before.load(self.model_state(state)));
        expander.culprit(source.map(|(header, _)| header), path.finding).unwrap_or(Culprit::First)
    }

    /// The variables along `path` of the observer that it settles, if it settles one. Repeats are included.
    /// They are rows of a waveform, so only modules have them, and a very long run goes without.
    pub(crate) fn signals(&self, path: &Path) -> Vec<Signal> {
        let Finding::Settled(index) = path.finding else { return Vec::new() };
        if self.scheduler.machine().modules().is_none() || path.states.len() > MAX_SIGNAL {
            return Vec::new();
        }
        let ((attached, at), mut expander) = (self.observers.attached[index as usize], ObservedExpander::new(self));
        let Ok(Ok(last)) = self.last_memory(&mut expander, index as usize, &path.states) else { return Vec::new() };
        let earlier =
            path.states.iter().take(path.states.len() - 1).map(|state| state[at + 1..][..last.len()].to_vec());
        let run = path.states.iter().zip(earlier.chain([last.clone()])).map(|(state, memory)| {
            expander.after.load(self.model_state(&state[self.observers.header()..]));
            (expander.after.state().clone(), memory)
        });
        attached.observer.signals(&run.collect::<Vec<_>>())
    }

    /// The inner system's lasso.
    pub(crate) fn strip_lasso(&self, Lasso { prefix, cycle, labels }: Lasso) -> Lasso {
        let header = self.observers.header();
        Lasso { prefix: prefix.without_header(header), cycle: cycle.without_header(header), labels }
    }

    /// The inner system's state.
    pub(crate) fn strip(&self, mut state: Vec<u8>) -> Vec<u8> {
        state.drain(..self.observers.header());
        state
    }

    /// What an observer makes of the last of `states`, which end in so many `repeats`.
    fn ending(
        &self,
        expander: &mut ObservedExpander<'_>,
        index: usize,
        states: &StateList,
        repeats: usize,
    ) -> Result<Ending, NotRepeatable> {
        let (attached, last) = (self.observers.attached[index].0, states.last().ok_or(NotRepeatable)?);
        let memory = match self.last_memory(expander, index, states)? {
            Ok(memory) => attached.observer.describe(&memory),
            Err(fault) => return Ok(Ending::Undefined(fault)),
        };
        let mut fact =
            if attached.role == Role::Purpose { "the purpose is met" } else { "the observer objects" }.to_owned();
        if repeats > 0 {
            fact += &format!(" once that state has repeated {}", count(repeats, "time"));
        }
        if !memory.is_empty() {
            fact += &format!(" (it remembers {})", memory.join(", "));
        }
        Ok(if repeats > 0 && last[0] == run::GOING { Ending::Stopped(fact) } else { Ending::Reached(fact) })
    }

    /// The memory with which an observer is settled in the last of `states`, which that state no longer has, or else how
    /// it faults there.
    fn last_memory(
        &self,
        expander: &mut ObservedExpander<'_>,
        index: usize,
        states: &StateList,
    ) -> Result<Result<Vec<u8>, Fault>, NotRepeatable> {
        let ((attached, at), size) = (self.observers.attached[index], self.observers.header());
        let last = states.last().ok_or(NotRepeatable)?;
        let source = states.len().checked_sub(2).and_then(|index| states.get(index));
        expander.before.load(self.model_state(&source.as_deref().unwrap_or(last)[size..]));
        expander.after.load(self.model_state(&last[size..]));
        let memory = source.as_ref().map(|source| &source[at + 1..][..attached.observer.size()]);
        let mut found = None;
        expander.followers[index].step(memory, expander.before.state(), expander.after.state(), &mut |answer| {
            if found.is_none() && status::after(attached.role, &answer) == last[at] {
                found = Some(answer.map(|(memory, _)| memory.to_vec()));
            }
        });
        found.ok_or(NotRepeatable)
    }
}
