//! One run of a model, taken a step at a time.

use std::fmt::{self, Display, Formatter};

use super::Trace;
use super::menu::{Arrival, Entry, Menu};
use super::restrictions::{Memories, Restrictions};
use super::trail::{Misfit, Trail};
use crate::machine::effect::Effect;
use crate::machine::fault::Fault;
use crate::machine::patch::Patch;
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::property::ending::Ending;
use crate::property::problem::Problem;

const HAS_STATE: &str = "a simulation has a state";

/// One run of a model, which goes on by chosen steps, by random ones or along a [`Trail`], and can be wound back.
///
/// It has exactly the steps that a search has. It stops at a failed assertion, and looks at no other property.
/// It keeps to the model's assumptions and bounds.
/// It prints as its current state.
#[must_use = "a simulation does nothing until it is told to step"]
pub struct Simulation {
    scheduler: Scheduler,
    starts: Vec<Arrival>,
    steps: Vec<Step>,
    /// For each step, what gives back the state before it, if that differs.
    undoings: Vec<Option<Patch>>,
    /// How many steps came before the first state.
    forgotten: usize,
    /// The current state and its steps, of which it has none if the run cannot go on whatever they are.
    menu: Option<Menu>,
    failure: Option<Halt>,
    random: fastrand::Rng,
    restrictions: Restrictions,
    /// What the assumptions remember in the first state and after each of `steps`.
    memories: Vec<Memories>,
    /// For each entry of the menu, whether the restrictions admit it. It is empty if there are none.
    admitted: Vec<bool>,
}

/// Why a [`Simulation`] has stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum Halt {
    #[error("nothing can move, and every process has finished or may stay where it is")]
    ValidEnd,
    #[error("nothing can move, but not every process may stop")]
    Deadlock,
    #[error("{0}")]
    Failed(Fault),
    #[error("an `atomic` block runs for ever")]
    EndlessStep,
    #[error("an `atomic` or `d_step` block runs for too long to be followed")]
    StepTooLong,
    #[error("the run cannot go on without breaking an assumption or leaving a bound")]
    Cut,
}

impl Simulation {
    /// A simulation whose random choices follow from `seed`. The initial state is the first of them.
    #[doc(hidden)]
    pub fn new(problem: Problem, seed: u64) -> Self {
        let (scheduler, random) = (Scheduler::new(problem.machine.clone()), fastrand::Rng::with_seed(seed));
        let restrictions = Restrictions { bounds: problem.bounds, assumptions: problem.assumptions };
        let mut starts = scheduler.starts();
        let cut = starts.first().map(|(state, _)| (state.clone(), Some(Halt::Cut)));
        starts.retain(|start| restrictions.admits(&scheduler, None, start));
        if starts.is_empty() {
            starts.extend(cut);
        }
        let mut this = Self {
            scheduler,
            starts,
            steps: Vec::new(),
            undoings: Vec::new(),
            forgotten: 0,
            menu: None,
            failure: None,
            random,
            restrictions,
            memories: Vec::new(),
            admitted: Vec::new(),
        };
        let start = this.pick(this.starts.len());
        this.restart(start);
        this
    }

    /// The states that a run can start in. Most models have one.
    pub fn starts(&self) -> impl ExactSizeIterator<Item = &State> {
        self.starts.iter().map(|(state, _)| state)
    }

    /// Begins again, in the state with this index among [`Self::starts`].
    ///
    /// # Panics
    /// If there is no such state.
    #[track_caller]
    pub fn restart(&mut self, index: usize) {
        let (state, halt) = self.starts[index].clone();
        self.scheduler.stride = 1;
        (self.steps, self.undoings, self.forgotten) = Default::default();
        self.memories = vec![self.restrictions.observe(None, &state).unwrap_or_default()];
        self.arrive([state.clone(), state], halt);
    }

    /// The steps that can be taken now, by pid, each with the effects that it would have.
    pub fn enabled(&self) -> Vec<Step> {
        self.choices().map(|(menu, entry)| menu.step(entry)).collect()
    }

    /// Takes the step with this index among [`Self::enabled`].
    ///
    /// # Panics
    /// If there is no such step.
    #[track_caller]
    pub fn take(&mut self, index: usize) -> &Step {
        let Some(entry) = self.choices().nth(index).map(|(_, entry)| entry.clone()) else {
            panic!("there is no enabled step with the index {index}\n\n{self}");
        };
        let source = (!self.restrictions.assumptions.is_empty()).then(|| self.state().clone());
        let (step, states, halt, undoing) = self.menu.take().expect(HAS_STATE).take(&entry);
        let before = source.as_ref().zip(self.memories.last()).filter(|_| halt.is_none());
        self.memories.push(before.and_then(|it| self.restrictions.observe(Some(it), &states[0])).unwrap_or_default());
        self.arrive(states, halt);
        self.undoings.push(undoing);
        self.steps.push(step);
        &self.steps[self.steps.len() - 1]
    }

    /// Takes the first enabled step that is `wanted`, if one is.
    pub fn take_where(&mut self, mut wanted: impl FnMut(&Step) -> bool) -> Option<&Step> {
        let index = self.choices().position(|(menu, entry)| wanted(&menu.step(entry)))?;
        Some(self.take(index))
    }

    /// Takes the first enabled step that this process starts. It is named as in traces, `worker[1]`, or by its proctype.
    ///
    /// # Panics
    /// If it has none.
    #[track_caller]
    pub fn step(&mut self, process: &str) -> &Step {
        let is_named =
            |name: &str| name.strip_prefix(process).is_some_and(|pid| pid.is_empty() || pid.starts_with('['));
        let starts = |step: &Step| step.lines.first().is_some_and(|line| is_named(&line.process));
        match self.enabled().iter().position(starts) {
            Some(index) => self.take(index),
            None => panic!("`{process}` has no enabled step\n\n{self}"),
        }
    }

    /// Takes a random step, unless the run stops here.
    ///
    /// It picks a process and then one of its steps, so that a process with many options gets no more turns. Faults
    /// count as one process. Where only they are left, stopping is as likely as going on.
    pub fn step_at_random(&mut self) -> Option<&Step> {
        let starters: Vec<_> = self.choices().map(|(menu, entry)| menu.starter(entry)).collect();
        let mut distinct = starters.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let starter = *distinct.get(self.pick(distinct.len() + usize::from(self.halt().is_some())))?;
        let own: Vec<_> = (0..starters.len()).filter(|&index| starters[index] == starter).collect();
        let index = own[self.pick(own.len())];
        Some(self.take(index))
    }

    /// Takes random steps until the run stops, but at most `limit`. Gives why it has stopped, if it has.
    pub fn run(&mut self, limit: usize) -> Option<Halt> {
        for _ in 0..limit {
            if self.step_at_random().is_none() {
                break;
            }
        }
        self.halt()
    }

    /// Begins again, and takes the steps of `trail`. It does not ask what they show.
    ///
    /// If several ticks pass in one step of the trail, they also do in later steps, until [`Self::restart`].
    ///
    /// # Errors
    /// If one does not fit the model. The simulation is then as it was.
    pub fn follow(&mut self, trail: &Trail) -> Result<(), Misfit> {
        let mut path = trail.follow(&self.scheduler.clone().leaping(trail.stride()), Ok)?;
        self.scheduler.stride = trail.stride();
        let last = path.states.pop().expect("a path has a state");
        let whole = |state: &State| Some(Patch::new(state.bytes(), std::iter::once(0..usize::MAX)));
        (self.undoings, self.steps, self.forgotten) = (path.states.iter().map(whole).collect(), path.steps, 0);
        // A trail may have been made under other assumptions.
        let (mut before, mut is_cut) = (None, false);
        self.memories.clear();
        for state in path.states.iter().chain([&last]) {
            let memories =
                (!is_cut).then(|| self.restrictions.observe(before.zip(self.memories.last()), state)).flatten();
            (before, is_cut) = (Some(state), memories.is_none());
            self.memories.push(memories.unwrap_or_default());
        }
        self.arrive([last.clone(), last], path.halt.or(is_cut.then_some(Halt::Cut)));
        Ok(())
    }

    /// Takes back the latest step, and gives it.
    pub fn undo(&mut self) -> Option<Step> {
        let step = self.steps.pop()?;
        let undoing = self.undoings.pop().flatten();
        self.memories.pop();
        let state = self.state().patched(undoing.as_ref());
        self.arrive([state.clone(), state], None);
        Some(step)
    }

    /// Drops the steps so far, so that a long run takes no memory. They can then be neither undone nor listed.
    pub fn forget(&mut self) {
        self.forgotten += self.steps.len();
        self.memories.drain(..self.steps.len());
        self.undoings.clear();
        self.steps.clear();
    }

    /// Why the run has stopped, if it has. After a deadlock or a valid end, a fault transition such as a crash may be
    /// enabled.
    pub fn halt(&self) -> Option<Halt> {
        let is_cut = !self.admitted.is_empty() && self.choices().next().is_none();
        self.failure.clone().or_else(|| self.menu.as_ref()?.halt()).or(is_cut.then_some(Halt::Cut))
    }

    /// The current state.
    pub fn state(&self) -> &State {
        self.menu.as_ref().expect(HAS_STATE).source()
    }

    /// How many steps have led to the current state.
    pub fn depth(&self) -> usize {
        self.forgotten + self.steps.len()
    }

    /// The steps so far.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// All that they have printed.
    pub fn output(&self) -> String {
        let effects = self.steps.iter().flat_map(|step| &step.lines).flat_map(|line| &line.effects);
        effects.filter_map(|effect| if let Effect::Printed(text) = effect { Some(&**text) } else { None }).collect()
    }

    /// The run so far.
    pub fn trace(&self) -> Trace {
        let mut states = vec![self.state().clone()];
        self.undoings.iter().rev().for_each(|it| states.push(states[states.len() - 1].patched(it.as_ref())));
        states.reverse();
        self.scheduler.trace(&states, self.steps.clone(), ending(self.halt()))
    }

    /// The run so far, in a form that can be saved. There is none after [`Self::forget`].
    pub fn trail(&self) -> Option<Trail> {
        (self.forgotten == 0).then(|| Trail::of(&self.trace(), self.scheduler.stride))?
    }

    fn choices(&self) -> impl Iterator<Item = (&Menu, &Entry)> {
        let entries = self.menu.iter().flat_map(|menu| menu.entries().iter().map(move |entry| (menu, entry)));
        let admitted = entries.enumerate().filter(|(index, _)| self.admitted.get(*index) != Some(&false));
        admitted.map(|(_, it)| it).filter(|(_, entry)| !entry.steps_over_failure())
    }

    /// Goes on from the state of which these are two `copies`, unless a `failure` keeps it from that.
    fn arrive(&mut self, copies: [State; 2], failure: Option<Halt>) {
        let menu = if failure.is_some() { Menu::closed(copies) } else { self.scheduler.menu_from(copies, usize::MAX) };
        let before = self.memories.last().map(|memories| (menu.source(), memories));
        let entries = if self.restrictions.is_empty() { &[] } else { menu.entries() };
        self.admitted =
            entries.iter().map(|it| self.restrictions.admits(&self.scheduler, before, &menu.arrival(it))).collect();
        self.menu = Some(menu);
        self.failure = failure;
    }

    /// A random index, which does not depend on the width of `usize`.
    fn pick(&mut self, count: usize) -> usize {
        self.random.u64(..count.max(1) as u64) as usize
    }
}

/// How a trace tells that a run has halted in this way.
pub(crate) fn ending(halt: Option<Halt>) -> Ending {
    match halt {
        Some(Halt::Failed(fault)) => Ending::Fault(fault),
        Some(Halt::Deadlock) => Ending::Stopped("not every process may stop".to_owned()),
        Some(Halt::ValidEnd) => Ending::Stopped("that is a valid end".to_owned()),
        Some(halt) => Ending::Reached(halt.to_string()),
        None => Ending::Reached("the run can go on".to_owned()),
    }
}

impl Display for Simulation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.scheduler.trace(std::slice::from_ref(self.state()), Vec::new(), ending(self.halt())).final_state().fmt(f)
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation").field("depth", &self.depth()).field("state", self.state()).finish_non_exhaustive()
    }
}
