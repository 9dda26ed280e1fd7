//! Replays a path against the model, and tells it as a [`Trace`].
//!
//! The path is only a list of states. Each must turn up among the successors of the one before, as the scheduler
//! computes them afresh, or no trace is made.

use std::sync::Arc;

use super::frame::Event;
use super::scheduler::{Recorder, Stepper};
use super::{Code, Fault, Frame, Scheduler, State};
use crate::report::{Ending, Line, ProcessStatus, Status, Step, Trace};
use crate::search::{NotRepeatable, Path};
use crate::system::{Batch, Expander, Finding};

/// Every move of one expansion, as a tree.
#[derive(Default)]
struct Log {
    moves: Vec<Move>,
    /// The last move on the way to each successor.
    arrivals: Vec<Option<usize>>,
    failures: Vec<(Option<usize>, Fault)>,
}

struct Move {
    before: Option<usize>,
    pid: usize,
    command: usize,
    events: Vec<Event>,
    after: State,
}

impl Recorder for Log {
    type Mark = Option<usize>;

    fn moved(&mut self, before: Option<usize>, command: usize, frame: &mut Frame) -> Option<usize> {
        let events = frame.events.replace(Vec::new()).unwrap_or_default();
        let after = State { machine: frame.machine.clone(), bytes: frame.state().to_vec() };
        self.moves.push(Move { before, pid: frame.pid, command, events, after });
        Some(self.moves.len() - 1)
    }

    fn arrived(&mut self, moves: Option<usize>) {
        self.arrivals.push(moves);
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

pub(crate) fn explain(scheduler: &Scheduler, path: &Path) -> Result<Trace, NotRepeatable> {
    let mut replay = Replay::new(scheduler);
    replay.follow(&path.states)?;
    let ending = match path.finding {
        Finding::Assertion | Finding::Error => replay.fail(path.finding)?,
        finding if !replay.batch.findings.contains(&finding) => return Err(NotRepeatable),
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
    replay.follow(states)?;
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

    fn expand_last(&mut self) {
        self.batch.clear();
        self.stepper.recorder = Log::default();
        self.stepper.frame.events = Some(Vec::new());
        self.stepper.expand(&self.states.last().expect("there is a state").bytes, &mut self.batch);
    }

    /// Adds the first step that fails in this way.
    fn fail(&mut self, finding: Finding) -> Result<Ending, NotRepeatable> {
        let (log, machine) = (&self.stepper.recorder, &self.stepper.frame.machine);
        let mut failures = log.failures.iter();
        let (last, fault) = failures.find(|(_, fault)| fault.finding() == finding).ok_or(NotRepeatable)?.clone();
        let moves = log.moves_to(last);
        let (Some(before), Some((failed, earlier))) = (self.states.last(), moves.split_last()) else {
            self.states.push(State { machine: machine.clone(), bytes: machine.globals.image.clone() });
            return Ok(Ending::Fault(fault));
        };

        let mut step = step(before, &moves);
        // What a command wrote around a run-time error is nonsense.
        let after = if fault == Fault::Assertion {
            failed.after.clone()
        } else {
            step.lines.last_mut().into_iter().for_each(|line| line.effects.clear());
            earlier.last().map_or(before, |it| &it.after).clone()
        };
        self.steps.push(step);
        self.states.push(after);
        Ok(Ending::Fault(fault))
    }

    fn finish(self, ending: Ending) -> Trace {
        let last = self.states.last().expect("a trace has a state");
        let (machine, stopped) = (&*last.machine, matches!(ending, Ending::Stopped(_)));
        let processes = machine.processes(&last.bytes).enumerate().map(|(pid, process)| {
            let commands = process.place.edges.iter().map(|edge| &machine.commands[edge.command]);
            let status = match &process.place.edges[..] {
                [edge] if edge.exit.place == 0 => Status::Finished,
                _ if !stopped => Status::Next,
                _ if process.place.marks.end => Status::Idle,
                _ => Status::Blocked,
            };
            ProcessStatus {
                name: last.process_name(pid),
                status,
                position: commands.clone().next().map(|command| command.position.clone()),
                options: commands.filter(|it| !it.text.is_empty()).map(|it| format!("`{}`", it.text)).collect(),
                locals: last.contents(&machine.proctype(process).locals, process.locals),
            }
        });
        let (globals, processes) = (last.contents(&machine.globals, 0), processes.collect());
        Trace { states: self.states, steps: self.steps, ending, globals, processes }
    }
}

fn step<'a>(mut before: &'a State, moves: &[&'a Move]) -> Step {
    let mut lines = Vec::new();
    for it in moves {
        let command = &before.machine.commands[it.command];
        let is_implied = command.text.is_empty() && matches!(command.code, Code::Skip);
        if !is_implied || moves.len() == 1 {
            lines.push(Line {
                process: before.process_name(it.pid),
                position: command.position.clone(),
                text: command.text.clone(),
                effects: effects(before, it),
            });
        }
        before = &it.after;
    }
    Step { lines }
}

/// The messages, output and changes of one move.
fn effects(before: &State, it: &Move) -> Vec<String> {
    let after = &it.after;
    let message = |verb, preposition, channel: &i32, fields: &[i32]| {
        let channel = after.channel(*channel)?;
        Some(format!("{verb} {} {preposition} {}", after.show_message(channel, fields.iter().copied()), channel.name))
    };
    let mut effects: Vec<_> = (it.events.iter())
        .filter_map(|event| match event {
            Event::Sent { channel, fields } => message("sends", "to", channel, fields),
            Event::Received { channel, fields } => message("receives", "from", channel, fields),
            Event::Printed(text) => Some(format!("prints {:?}", text.trim_end())),
        })
        .collect();

    let old_count = before.segments().count();
    for (pid, segment, base) in after.segments() {
        match pid {
            Some(pid) if pid + 1 >= old_count => effects.push(format!("starts {}", after.process_name(pid))),
            _ => effects.extend(segment.variables.iter().filter_map(|variable| {
                let value = after.value(variable, base);
                let changed = value != before.value(variable, base);
                changed.then(|| format!("{} = {}", variable.name, after.show(&variable.format, value)))
            })),
        }
    }
    if after.segments().count() < old_count {
        effects.push("ends".to_owned());
    }
    effects
}
