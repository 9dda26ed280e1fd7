//! From the paths of a [`Product`] to traces. Its steps are taken again, and each property is asked again.

use spin_engine::label::LabelId;
use spin_engine::search::{Lasso, NotRepeatable, Path, pace};
use spin_engine::state_list::StateList;
use spin_engine::system::{Batch, Expander, Finding, TransitionSystem};
use spin_lang::count;

use super::Trace;
use super::replay::{End, replay};
use crate::machine::fault::Fault;
use crate::machine::waveform::Signal;
use crate::property::Product;
use crate::property::culprit::Culprit;
use crate::property::ending::Ending;
use crate::property::observer::Role;
use crate::property::product::GOING;
use crate::property::product::expander::{Notes, ProductExpander};
use crate::property::product::observers::{WATCHING, status};
use crate::property::run::{Run, RunStep, RunSteps};
use crate::property::time_lock::describe_time_lock;

/// The most states for which the variables of an observer are kept.
const MAX_SIGNAL: usize = 50_000;

impl Product<'_> {
    /// The trace of a path to a finding.
    pub(crate) fn explain_path(&self, path: &Path) -> Result<Trace, NotRepeatable> {
        let mut expander = ProductExpander::new(self);
        let Some(last) = path.states.last() else {
            let culprit = expander.steppers.culprit(None, path.finding).unwrap_or(Culprit::First);
            return replay(self.model, None, End::Failure(path.finding, culprit));
        };
        let mut run = self.run(&mut expander, &path.states)?;
        let notes = self.automaton.map(|_| notes(&mut expander, last).0).unwrap_or_default();
        let (reader, mut signals) = (&mut expander.reader, Vec::new());
        reader.load(self.model_state(last));
        let end = match path.finding {
            finding if finding.is_in_step() => {
                run.prefix.extend(notes.failure);
                let source = Some((&last[..self.header()], reader.state()));
                End::Failure(finding, expander.steppers.culprit(source, finding).unwrap_or(Culprit::First))
            }
            Finding::BrokenBound(at) => {
                End::Known(Ending::Undefined(self.bounds.fault(at, reader).ok_or(NotRepeatable)?))
            }
            Finding::TimeLock => End::TimeLock(describe_time_lock(self.model, reader.state()).ok_or(NotRepeatable)?),
            Finding::Sought(at) | Finding::Undefined(at) => End::Known(match self.automaton {
                None => *self.queries[at as usize].ask(reader, &mut Vec::new()).ok_or(NotRepeatable)?,
                Some((automaton, _)) => (notes.violation)
                    .filter(|it| !matches!(it, Ending::Reached(_)) || automaton.confirms(&run, &mut expander))
                    .ok_or(NotRepeatable)?,
            }),
            Finding::Settled(at) | Finding::Faulted(at) | Finding::BrokenAssumption(at) => {
                let memory = self.last_memory(&mut expander, at as usize, &path.states)?;
                signals = memory.as_ref().map(|it| self.signals(at as usize, &path.states, it)).unwrap_or_default();
                Self::end_at_answer(&mut expander, &path.states, &mut run);
                let repeats = run.prefix.backwards().take_while(|it| it.step.is_none()).count();
                End::Known(memory.map_or_else(Ending::Undefined, |it| self.settlement(at as usize, &it, repeats, last)))
            }
            _ => End::Deadlock,
        };
        Ok(replay(self.model, Some(&run), end)?.with_signals(signals))
    }

    /// Takes from the `run` through `states` the steps that were merged behind the one in which an observer has answered.
    fn end_at_answer(expander: &mut ProductExpander<'_>, states: &StateList, run: &mut Run) {
        let last = run.prefix.backwards().next().filter(|it| it.step.is_some());
        let ends = states.len().checked_sub(2).and_then(|index| states.get(index)).zip(states.last());
        if let Some((last, (source, target))) = last.zip(ends)
            && let Some(target) = expander.steppers.earliest_like(&source, target)
        {
            run.prefix = run.prefix.iter().take(run.prefix.len() - 1).chain([RunStep { target, ..last }]).collect();
        }
    }

    /// The run through `states`, whose last settles the last observer. With it comes that state as it would be if the observer
    /// were still watching, with its memory changed by `renew`.
    pub(crate) fn run_to_resume(
        &self,
        states: &StateList,
        renew: fn(&mut [u8]),
    ) -> Result<(Run, Vec<u8>), NotRepeatable> {
        let (mut expander, index) = (ProductExpander::new(self), self.observers.len() - 1);
        let mut memory = self.last_memory(&mut expander, index, states)?.or(Err(NotRepeatable))?;
        let (mut last, at) = (states.last().ok_or(NotRepeatable)?.to_vec(), self.observers[index].1);
        renew(&mut memory);
        last.splice(at..=at + memory.len(), [WATCHING].into_iter().chain(memory));
        Ok((self.run(&mut expander, states)?, last))
    }

    pub(crate) fn explain_lasso(&self, lasso: &Lasso) -> Result<Trace, NotRepeatable> {
        let mut expander = ProductExpander::new(self);
        let mut run = self.run(&mut expander, &lasso.prefix)?;
        let mut source = lasso.prefix.last().ok_or(NotRepeatable)?.to_vec();
        for (&label, target) in lasso.labels.iter().zip(lasso.cycle.iter()) {
            run.cycle.push(&self.step(&mut expander, &source, Some(label), &target)?);
            source = target;
        }
        run.tighten();
        if !self.automaton.is_some_and(|(automaton, _)| automaton.confirms(&run, &mut expander)) {
            return Err(NotRepeatable);
        }
        replay(self.model, Some(&run), End::Cycle)
    }

    fn run(&self, expander: &mut ProductExpander<'_>, states: &StateList) -> Result<Run, NotRepeatable> {
        let steps = states.pairs().map(|(source, target)| self.step(expander, &source, None, &target));
        let initial = self.model_state(&states.get(0).ok_or(NotRepeatable)?).to_vec();
        Ok(Run { initial, prefix: steps.collect::<Result<_, _>>()?, cycle: RunSteps::default() })
    }

    /// The first step from `source` to `target`, with that label if one is given.
    fn step(
        &self,
        expander: &mut ProductExpander<'_>,
        source: &[u8],
        label: Option<LabelId>,
        target: &[u8],
    ) -> Result<RunStep, NotRepeatable> {
        pace(0)?;
        // With no header there is nothing to take again but the model's step, which the replay will.
        if self.header() == 0 {
            return Ok(RunStep::between(self.model_state(source), 0, self.model_state(target)));
        }
        let (mut notes, batch) = notes(expander, source);
        let target = &target[..self.header() + self.model_state(target).len()];
        let fits = |&index: &usize| batch.state(index) == target && label.is_none_or(|it| it == batch.labels[index]);
        Ok(notes.steps.swap_remove((0..batch.len()).find(fits).ok_or(NotRepeatable)?))
    }

    /// The variables along `states` of an observer that is left with the memory `last`. Repeats are included. They are
    /// rows of a waveform, so only modules have them, and a very long run goes without.
    fn signals(&self, index: usize, states: &StateList, last: &[u8]) -> Vec<Signal> {
        if self.model.machine.modules().is_none() || states.len() > MAX_SIGNAL {
            return Vec::new();
        }
        let (attached, at) = self.observers[index];
        let earlier = states.iter().take(states.len() - 1).map(|state| state[at + 1..][..last.len()].to_vec());
        let model = states.iter().map(|state| self.model.state(self.model_state(&state)));
        attached.observer.signals(&model.zip(earlier.chain([last.to_vec()])).collect::<Vec<_>>())
    }

    /// How a run ends whose `last` state settles an observer with this `memory`, after so many `repeats`.
    fn settlement(&self, index: usize, memory: &[u8], repeats: usize, last: &[u8]) -> Ending {
        let attached = self.observers[index].0;
        let memory = attached.observer.describe(memory);
        let mut fact =
            if attached.role == Role::Purpose { "the purpose is met" } else { "the observer objects" }.to_owned();
        if repeats > 0 {
            fact += &format!(" once that state has repeated {}", count(repeats, "time"));
        }
        if !memory.is_empty() {
            fact += &format!(" (it remembers {})", memory.join(", "));
        }
        if repeats > 0 && last[0] == GOING { Ending::Stopped(fact) } else { Ending::Reached(fact) }
    }

    /// The memory with which an observer is settled in the last of `states`, which that state no longer has, or else how
    /// it faults there.
    fn last_memory(
        &self,
        expander: &mut ProductExpander<'_>,
        index: usize,
        states: &StateList,
    ) -> Result<Result<Vec<u8>, Fault>, NotRepeatable> {
        let ((attached, at), last) = (self.observers[index], states.last().ok_or(NotRepeatable)?);
        let source = states.len().checked_sub(2).and_then(|index| states.get(index));
        let [before, after] =
            [source.as_deref().unwrap_or(last), last].map(|it| self.model.state(self.model_state(it)));
        let (memory, mut found) = (source.as_ref().map(|source| &source[at + 1..][..attached.observer.size()]), None);
        expander.steppers.each[index](memory, &before, &after, &mut |answer| {
            if found.is_none() && status(attached.role, &answer) == last[at] {
                found = Some(answer.map(|(memory, _)| memory.to_vec()));
            }
        });
        found.ok_or(NotRepeatable)
    }
}

fn notes(expander: &mut ProductExpander<'_>, state: &[u8]) -> (Notes, Batch) {
    let mut batch = Batch::default();
    expander.notes = Some(Notes::default());
    expander.expand(state, &mut batch);
    (expander.notes.take().unwrap_or_default(), batch)
}
