//! Replays a path against the model, and tells it as a [`Trace`].
//!
//! The path is only a list of states. Each must turn up among the successors of the one before, as the scheduler
//! computes them afresh, or no trace is made.

mod culprit;
mod menu;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

pub(crate) use self::culprit::Culprit;
pub(crate) use self::menu::{Arrival, Entry, Menu};
use super::effects::effects;
use super::frame::Event;
use super::machine::CLOCK;
use super::reduce::{Aim, restore, restore_states};
use super::scheduler::{Recorder, Stepper};
use super::{Code, Fault, Frame, Hop, Run, Scheduler, State};
use crate::Fairness;
use crate::report::{Cycle, Ending, Line, ProcessStatus, Repetition, Status, Step, Trace};
use crate::search::{NotRepeatable, Path};
use crate::system::{Batch, Expander, Finding};

/// Every move of one expansion, as a tree.
#[derive(Default)]
struct Log {
    moves: Vec<Move>,
    /// The last move on the way to each successor.
    arrivals: Vec<Option<usize>>,
    failures: Vec<(Option<usize>, Fault)>,
    last_is_endless: bool,
}

struct Move {
    before: Option<usize>,
    pid: usize,
    command: usize,
    events: Vec<Event>,
    after: State,
    /// Whether it befell the process, which therefore is owed no such move.
    is_mishap: bool,
}

impl Recorder for Log {
    type Mark = Option<usize>;

    fn moved(&mut self, before: Option<usize>, command: usize, frame: &mut Frame) -> Option<usize> {
        let events = frame.events.replace(Vec::new()).unwrap_or_default();
        let after = State { machine: frame.machine.clone(), bytes: frame.state().to_vec() };
        self.moves.push(Move { before, pid: frame.pid, command, events, after, is_mishap: false });
        Some(self.moves.len() - 1)
    }

    fn ticked(&mut self, command: usize, frame: &mut Frame) -> Option<usize> {
        self.moved(None, command, frame)
    }

    fn struck(&mut self, command: usize, frame: &mut Frame) -> Option<usize> {
        self.moved(None, command, frame).inspect(|&index| self.moves[index].is_mishap = true)
    }

    fn arrived(&mut self, moves: Option<usize>) {
        self.arrivals.push(moves);
    }

    fn never_ends(&mut self) {
        self.last_is_endless = true;
    }

    fn failed(&mut self, moves: Option<usize>, fault: Fault) {
        self.failures.push((moves, fault));
    }
}

impl Log {
    /// The moves up to `last`, in order.
    fn moves_to(&self, last: Option<usize>) -> Vec<&Move> {
        let indices = std::iter::successors(last, |&index| self.moves[index].before);
        let mut moves: Vec<_> = indices.map(|index| &self.moves[index]).collect();
        moves.reverse();
        moves
    }
}

pub(crate) fn explain(scheduler: &Scheduler, path: &Path, culprit: &Culprit) -> Result<Trace, NotRepeatable> {
    let mut replay = Replay::new(scheduler);
    let aim = if path.finding.is_in_step() { Aim::Step(path.finding) } else { Aim::Whole };
    replay.follow(&restore_states(scheduler, &path.states, aim)?)?;
    let ending = match path.finding {
        Finding::Assertion | Finding::Error | Finding::Event => replay.fail(path.finding, culprit)?,
        finding if !replay.batch.findings.contains(&finding) => return Err(NotRepeatable),
        _ if scheduler.machine.modules().is_some() => Ending::Stopped("modules must always step".to_owned()),
        _ => Ending::Stopped("not every process may stop".to_owned()),
    };
    Ok(replay.finish(ending))
}

/// The run through `states`, whose `ending` the caller has checked.
pub(crate) fn explain_states(
    scheduler: &Scheduler,
    states: &[Vec<u8>],
    ending: Ending,
) -> Result<Trace, NotRepeatable> {
    let mut replay = Replay::new(scheduler);
    let aim = if matches!(ending, Ending::Reached(_)) { Aim::Sequence } else { Aim::Whole };
    replay.follow(&restore_states(scheduler, states, aim)?)?;
    Ok(replay.finish(ending))
}

/// A finite `run` with its `ending`, or an infinite one with none.
pub(crate) fn explain_run(scheduler: &Scheduler, run: &Run, ending: Option<Ending>) -> Result<Trace, NotRepeatable> {
    let run = &*restore(scheduler, run, if ending.is_some() { Aim::Sequence } else { Aim::Whole })?;
    let mut replay = Replay::after_prefix(scheduler, run)?;
    let ending = ending.map_or_else(|| replay.go_round(&run.cycle).map(Ending::Cycle), Ok)?;
    Ok(replay.finish(ending))
}

/// A finite `run`, and a step from its last state that ends in a run-time error.
pub(crate) fn explain_failure(scheduler: &Scheduler, run: &Run, culprit: &Culprit) -> Result<Trace, NotRepeatable> {
    let mut replay = Replay::after_prefix(scheduler, &*restore(scheduler, run, Aim::Whole)?)?;
    let ending = replay.fail(Finding::Error, culprit)?;
    Ok(replay.finish(ending))
}

struct Replay<'m> {
    stepper: Stepper<'m, Log>,
    /// The successors of the last state.
    batch: Batch,
    states: Vec<State>,
    steps: Vec<Step>,
}

impl<'m> Replay<'m> {
    fn new(scheduler: &'m Scheduler) -> Self {
        let (mut stepper, mut batch) = (Stepper::new(scheduler, Log::default()), Batch::default());
        stepper.initial(&mut batch);
        Self { stepper, batch, states: Vec::new(), steps: Vec::new() }
    }

    fn follow(&mut self, states: &[Vec<u8>]) -> Result<(), NotRepeatable> {
        let machine = Arc::clone(&self.stepper.frame.machine);
        for state in states {
            let bytes = &state[..super::frame::padded(machine.len(state))];
            let index = (0..self.batch.len()).find(|&index| self.batch.state(index) == bytes).ok_or(NotRepeatable)?;
            if let Some(before) = self.states.last() {
                let log = &self.stepper.recorder;
                self.steps.push(step(before, &log.moves_to(log.arrivals[index])));
            }
            self.states.push(State { machine: machine.clone(), bytes: bytes.to_vec() });
            self.expand_last();
        }
        Ok(())
    }

    fn after_prefix(scheduler: &'m Scheduler, run: &Run) -> Result<Self, NotRepeatable> {
        let mut replay = Self::new(scheduler);
        replay.follow(std::slice::from_ref(&run.initial))?;
        run.prefix.iter().try_for_each(|hop| replay.hop(hop).map(drop))?;
        Ok(replay)
    }

    /// Takes the step of `hop`. Gives the pids that could have started a step instead, and those that move.
    fn hop(&mut self, hop: &Hop) -> Result<[BTreeSet<usize>; 2], NotRepeatable> {
        let last = self.states.last_mut().expect("there is a state");
        if last.bytes != hop.read {
            return Err(NotRepeatable);
        }
        if let Some(edited) = &hop.edited {
            last.bytes.clone_from(edited);
            self.expand_last();
        }
        let (log, before) = (&self.stepper.recorder, self.states.last().expect("there is a state"));
        let Some(index) = hop.step else { return Ok(Default::default()) };
        if index >= self.batch.len() || self.batch.state(index) != hop.target {
            return Err(NotRepeatable);
        }
        let moves = log.moves_to(log.arrivals[index]);
        if moves.is_empty() {
            return Ok(Default::default());
        }
        let firsts = log.arrivals.iter().filter_map(|&last| log.moves_to(last).first().copied());
        let starters = firsts.filter(|first| !first.is_mishap).map(|first| first.pid);
        let pids = [starters.collect(), moves.iter().map(|it| it.pid).collect()];
        self.steps.push(step(before, &moves));
        self.states.push(State { bytes: hop.target.clone(), ..before.clone() });
        self.expand_last();
        Ok(pids)
    }

    /// Takes the steps of `cycle` once, and finds out whom it starves.
    fn go_round(&mut self, cycle: &[Hop]) -> Result<Cycle, NotRepeatable> {
        let start = self.steps.len();
        let (mut chances, mut movers) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
        for hop in cycle {
            let [enabled, moved] = self.hop(hop)?;
            enabled.into_iter().for_each(|pid| *chances.entry(pid).or_default() += 1);
            movers.extend(moved);
        }
        let last = self.states.last().filter(|last| cycle.first().is_some_and(|hop| hop.read == last.bytes));
        let last = last.ok_or(NotRepeatable)?;
        let starved = chances.into_iter().filter(|(pid, _)| !movers.contains(pid)).map(|(pid, chances)| {
            (last.process_name(pid), if chances == cycle.len() { Fairness::Weak } else { Fairness::Strong })
        });
        let (start, repetition) = match self.stepper.recorder.last_is_endless {
            _ if start < self.steps.len() => (start, Repetition::Steps),
            true => (start.saturating_sub(1), Repetition::EndlessStep),
            false => (start, Repetition::LastState),
        };
        Ok(Cycle { start, repetition, starved: starved.collect() })
    }

    fn expand_last(&mut self) {
        self.batch.clear();
        self.stepper.recorder = Log::default();
        self.stepper.frame.rust.waits.clear();
        self.stepper.frame.events = Some(Vec::new());
        self.stepper.expand(&self.states.last().expect("there is a state").bytes, &mut self.batch);
    }

    /// Adds a step that fails in this way.
    fn fail(&mut self, finding: Finding, culprit: &Culprit) -> Result<Ending, NotRepeatable> {
        let (log, machine) = (&self.stepper.recorder, &self.stepper.frame.machine);
        let (last, fault) = log.failures[culprit.find(log, finding).ok_or(NotRepeatable)?].clone();
        let moves = log.moves_to(last);
        let Some(before) = self.states.last().filter(|_| !moves.is_empty()) else {
            self.states.push(State { machine: machine.clone(), bytes: machine.globals.image.clone() });
            return Ok(Ending::Fault(fault));
        };

        let (step, after) = failed_step(before, &moves, &fault);
        self.steps.push(step);
        self.states.push(after);
        Ok(Ending::Fault(fault))
    }

    fn finish(self, ending: Ending) -> Trace {
        let last = self.states.last().expect("a trace has a state");
        let (machine, stopped) = (
            &*last.machine,
            matches!(ending, Ending::Stopped(_) | Ending::Cycle(Cycle { repetition: Repetition::LastState, .. })),
        );
        let processes = machine.processes(&last.bytes).enumerate().map(|(pid, process)| {
            let commands = process.place.edges.iter().map(|edge| &machine.commands[edge.command]);
            let status = match &process.place.edges[..] {
                [] if process.place.crashed => Status::Crashed,
                [] => Status::Finished,
                [edge] if edge.exit.place == 0 && !edge.free => Status::Finished,
                _ if !stopped => Status::Next,
                _ if process.place.marks.end => Status::Idle,
                _ => Status::Blocked,
            };
            let quoted = commands.clone().filter(|it| !it.text.is_empty()).map(|it| format!("`{}`", it.text));
            // Operations that can say what they wait for are tried again under `timeout`.
            let waits = self.stepper.frame.rust.waits.iter().filter(|(waiter, _)| stopped && *waiter == pid);
            let waits: IndexSet<_> = waits.map(|(_, wait)| wait.clone()).collect();
            ProcessStatus {
                name: last.process_name(pid),
                status,
                position: commands.clone().next().map(|command| command.position.clone()),
                options: if waits.len() == process.place.edges.len() {
                    waits.into_iter().collect()
                } else {
                    quoted.collect()
                },
                locals: last.locals(process),
            }
        });
        let (globals, processes) = (last.contents(&machine.globals, 0), processes.collect());
        let chosen = self.states[0].chosen();
        let waveform = machine.modules().map(|modules| Arc::new(modules.waveform(&self.states)));
        Trace { waveform, chosen, states: self.states, steps: self.steps, ending, globals, processes }
    }
}

/// The step whose last move ends in `fault`, and the state that it leaves.
fn failed_step(before: &State, moves: &[&Move], fault: &Fault) -> (Step, State) {
    let (mut step, mut completed) = (step(before, moves), moves.iter());
    // What a command wrote around a run-time error is nonsense.
    if *fault != Fault::Assertion {
        step.lines.last_mut().into_iter().for_each(|line| line.effects.clear());
        completed.next_back();
    }
    (step, completed.next_back().map_or(before, |it| &it.after).clone())
}

fn step<'a>(mut before: &'a State, moves: &[&'a Move]) -> Step {
    let mut lines = Vec::new();
    for it in moves {
        let command = &before.machine.commands[it.command];
        let is_implied = command.text.is_empty() && matches!(command.code, Code::Skip);
        if !is_implied || moves.len() == 1 {
            lines.push(Line {
                process: before.process_name(it.pid),
                pid: (it.pid < CLOCK).then_some(it.pid),
                position: command.position.clone(),
                text: command.text.clone(),
                effects: effects(before, &it.events, &it.after),
            });
        }
        before = &it.after;
    }
    Step { lines }
}
