//! Takes the steps of a run again in the plain model, and tells them as a [`Trace`].
//!
//! Each state must turn up among the successors of the one before, as the scheduler computes them afresh, or no trace is
//! made.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use spin_engine::search::{NotRepeatable, pace};
use spin_engine::system::Finding;

use super::restore::{Aim, restore};
use super::script::Script;
use super::{EXCERPT, ProcessStatus, Status, Trace};
use crate::machine::fairness::Fairness;
use crate::machine::scheduler::Scheduler;
use crate::machine::scheduler::log::{Expansion, Log, Mark, Window};
use crate::machine::state::State;
use crate::machine::step::Step;
use crate::property::culprit::Culprit;
use crate::property::ending::{Cycle, Ending, Repetition};
use crate::property::run::{Run, RunStep, RunSteps};
use crate::reduce::Reduced;

/// What a run is to end in.
pub(crate) enum End {
    /// A step from its last state that gives this finding.
    Failure(Finding, Culprit),
    Deadlock,
    Cycle,
    /// An ending that the caller has checked.
    Known(Ending),
}

/// The trace of a `run` of `model`. One that fails before its first state has none.
pub(crate) fn replay(model: &Reduced, run: Option<&Run>, end: End) -> Result<Trace, NotRepeatable> {
    let aim = match end {
        End::Failure(finding, _) => Aim::Step(finding),
        End::Known(Ending::Reached(_)) => Aim::Sequence,
        _ => Aim::Whole,
    };
    let (run, mut replay) = (run.map(|run| restore(model, run, aim)).transpose()?, Replay::new(model));
    if let Some(run) = &run {
        replay.take(replay.find(0, &run.initial)?)?;
        run.prefix.iter().try_for_each(|step| replay.step(step, &mut |_, _| {}))?;
    }
    let ending = match end {
        End::Failure(finding, culprit) => replay.fail(finding, &culprit)?,
        End::Cycle => Ending::Cycle(replay.go_round(&run.ok_or(NotRepeatable)?.cycle)?),
        End::Known(ending) => ending,
        End::Deadlock if !replay.expansion.batch.findings.contains(&Finding::InvalidEnd) => return Err(NotRepeatable),
        End::Deadlock if model.machine.modules().is_some() => Ending::Stopped("modules must always step".to_owned()),
        End::Deadlock => Ending::Stopped("not every process may stop".to_owned()),
    };
    replay.finish(ending)
}

struct Replay<'m> {
    scheduler: &'m Scheduler,
    /// That of the last state, or before there is one, of the initial states.
    expansion: Expansion<'m>,
    /// All but the last state, which a claim may yet edit.
    script: Script,
    last: Option<State>,
    /// The steps that are told already, up to the first [`EXCERPT`] lines, and how many lines there are in all.
    told: Vec<Step>,
    lines: usize,
}

impl<'m> Replay<'m> {
    fn new(scheduler: &'m Scheduler) -> Self {
        let (states, steps, last, told) = Default::default();
        let script = Script { scheduler: scheduler.clone(), states, steps, fails: false };
        Self { scheduler, expansion: Expansion::initial(scheduler), script, last, told, lines: 0 }
    }

    /// The index of a step to `target`. It is `hint` if that fits, since under fairness it matters which is taken.
    fn find(&self, hint: usize, target: &[u8]) -> Result<usize, NotRepeatable> {
        let batch = &self.expansion.batch;
        let fits = |&index: &usize| index < batch.len() && batch.state(index) == target;
        std::iter::once(hint).chain(0..batch.len()).find(fits).ok_or(NotRepeatable)
    }

    /// Takes the step of `run_step`, if it has one. `before` is first shown the log of its source, and its way in that.
    fn step(&mut self, run_step: RunStep, before: &mut dyn FnMut(&Log, Mark)) -> Result<(), NotRepeatable> {
        let last = self.last.as_mut().filter(|last| last.bytes == run_step.read).ok_or(NotRepeatable)?;
        if let Some(edited) = run_step.edited {
            last.bytes = edited;
            self.expand_last();
        }
        let Some(hint) = run_step.step else { return Ok(()) };
        let index = self.find(hint as usize, &run_step.target)?;
        let mark = self.expansion.log().arrivals[index];
        if mark.last.is_none() {
            return Ok(());
        }
        before(self.expansion.log(), mark);
        self.take(index)
    }

    /// Goes to the successor with this `index`.
    fn take(&mut self, index: usize) -> Result<(), NotRepeatable> {
        pace(self.script.states.bytes())?;
        if let Some(source) = self.last.take() {
            self.add_step(&source, index, self.expansion.log().arrivals[index], None);
        }
        let bytes = self.expansion.batch.state(index).to_vec();
        self.last = Some(State { machine: self.scheduler.machine.clone(), bytes });
        self.expand_last();
        Ok(())
    }

    fn add_step(&mut self, source: &State, index: usize, mark: Mark, fault: Option<&crate::machine::fault::Fault>) {
        if !self.window().is_empty() {
            self.told.push(Step { lines: self.expansion.log().lines(source, mark, fault) });
        }
        self.lines += mark.lines();
        self.script.states.push(&source.bytes);
        self.script.steps.push(index as u32);
    }

    /// The lines of the next step that would be told.
    fn window(&self) -> Window {
        Window::head((EXCERPT + 1).saturating_sub(self.lines))
    }

    fn expand_last(&mut self) {
        self.expansion.expand(&self.last.as_ref().expect("there is a state").bytes, self.window());
    }

    /// Takes the steps of `cycle` once, and finds out whom it starves.
    fn go_round(&mut self, cycle: &RunSteps) -> Result<Cycle, NotRepeatable> {
        let start = self.script.steps.len();
        let (mut chances, mut movers) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
        for run_step in cycle.iter() {
            self.step(run_step, &mut |log, mark| {
                let firsts = log.arrivals.iter().filter_map(|&mark| log.moves_back_from(mark).last());
                let enabled: BTreeSet<_> =
                    firsts.filter(|first| !first.is_fault_transition).map(|first| first.pid).collect();
                enabled.into_iter().for_each(|pid| *chances.entry(pid).or_default() += 1);
                movers.extend(log.moves_back_from(mark).map(|it| it.pid));
            })?;
        }
        let last = self.last.as_ref().filter(|last| cycle.get(0).is_some_and(|run_step| run_step.read == last.bytes));
        let last = last.ok_or(NotRepeatable)?;
        let starved = chances.into_iter().filter(|(pid, _)| !movers.contains(pid)).map(|(pid, chances)| {
            (last.process_name(pid), if chances == cycle.len() { Fairness::Weak } else { Fairness::Strong })
        });
        let (start, repetition) = match self.expansion.log().last_is_endless {
            _ if start < self.script.steps.len() => (start, Repetition::Steps),
            true => (start.saturating_sub(1), Repetition::EndlessStep),
            false => (start, Repetition::LastState),
        };
        Ok(Cycle { start, repetition, starved: starved.collect() })
    }

    /// Adds a step that fails in this way.
    fn fail(&mut self, finding: Finding, culprit: &Culprit) -> Result<Ending, NotRepeatable> {
        let index = culprit.find(self.expansion.log(), finding).ok_or(NotRepeatable)?;
        let (mark, fault) = self.expansion.log().failures[index].clone();
        let machine = self.scheduler.machine.clone();
        let Some(source) = self.last.take_if(|_| mark.last.is_some()) else {
            self.last.get_or_insert(State { bytes: machine.globals.image.clone(), machine });
            return Ok(Ending::Fault(fault));
        };
        self.add_step(&source, index, mark, Some(&fault));
        self.script.fails = true;

        let same = |log: &Log| log.failures.get(index).filter(|it| it.1 == fault).map(|it| it.0);
        if self.lines > EXCERPT {
            self.expansion.expand_tail(&source.bytes, 1, same).ok_or(NotRepeatable)?;
        }
        let log = self.expansion.log();
        self.last = Some(log.state_at_fault(&source, same(log).ok_or(NotRepeatable)?, &fault));
        Ok(Ending::Fault(fault))
    }

    fn finish(mut self, ending: Ending) -> Result<Trace, NotRepeatable> {
        self.script.states.push(&self.last.expect("a trace has a state").bytes);
        let trace = match self.lines {
            ..=EXCERPT => Trace::new(self.script, self.told, ending),
            lines => {
                let tail = self.script.tail(&mut self.expansion, EXCERPT).ok_or(NotRepeatable)?;
                Trace::abridged(self.script, &self.told, tail, lines, ending)
            }
        };
        Ok(self.scheduler.with_final_state(trace))
    }
}

impl Scheduler {
    /// Fills in what `trace` says of its first and its last state.
    pub(crate) fn with_final_state(&self, mut trace: Trace) -> Trace {
        let (machine, last, mut expansion) = (&*self.machine, trace.last().clone(), Expansion::new(self));
        let stopped =
            matches!(trace.ending, Ending::Stopped(_) | Ending::Cycle(Cycle { repetition: Repetition::LastState, .. }));
        if stopped {
            // Operations that can say what they wait for are tried again under `timeout`.
            expansion.expand(&last.bytes, Window::head(1));
        }
        let processes = machine.processes(&last.bytes).enumerate().map(|(pid, process)| {
            let commands = process.location.edges.iter().map(|edge| &machine.commands[edge.command]);
            let status = match &process.location.edges[..] {
                [] if process.location.crashed => Status::Crashed,
                [] => Status::Finished,
                [edge] if edge.exit.location == 0 && !edge.free => Status::Finished,
                _ if !stopped => Status::Next,
                _ if process.location.marks.end => Status::Idle,
                _ => Status::Blocked,
            };
            let quoted = commands.clone().filter(|it| !it.text.is_empty()).map(|it| format!("`{}`", it.text));
            let waits = expansion.stepper.frame.signals.waits.iter().filter(|(waiter, _)| *waiter == pid);
            let waits: IndexSet<_> = waits.map(|(_, wait)| wait.clone()).collect();
            ProcessStatus {
                name: last.process_name(pid),
                status,
                position: commands.clone().next().map(|command| command.position.clone()),
                options: if waits.len() == process.location.edges.len() {
                    waits.into_iter().collect()
                } else {
                    quoted.collect()
                },
                locals: last.locals(process),
            }
        });
        (trace.globals, trace.processes) = (last.contents(&machine.globals, 0), processes.collect());
        trace.chosen = Vec::from_iter(trace.script.states_from(0).take(1).flat_map(|first| first.chosen()));
        trace
    }
}
