//! `trace` and `notrace` blocks.
//!
//! A block is checked on a machine of its own, which has the block's location among its globals and moves it on
//! within each send and receive. So the block sees inside `atomic` and `d_step`, and what it made of a rendezvous that
//! nobody accepts is discarded with the rest of that state.

use std::sync::Arc;

use indexmap::IndexSet;
use spin_lang::ir::{self, Pattern, Program, Scalar, Scope, Statement, Width};

use super::evaluator::{Value, value};
use crate::machine::Machine;
use crate::machine::fault::Fault;
use crate::machine::frame::{Code, Event, Frame, Native, Outcome};
use crate::machine::state::Predicate;

/// The location of a block that has met an event for which it had no step.
const LOST: i32 = -1;

impl Machine {
    /// The commands of its program's `trace` or `notrace` block.
    pub(crate) fn trace_commands(&self) -> impl Iterator<Item = ir::CommandId> {
        let locations =
            self.program().into_iter().flat_map(|program| &program.trace).flat_map(|block| &block.automaton.locations);
        locations.flat_map(|location| &location.edges).map(|edge| edge.command)
    }

    /// The machine in which breaking `block` is a fault, and the condition for stopping in a state of it.
    pub(crate) fn with_trace_block(program: &Program, natives: &[Native], block: &ir::TraceBlock) -> (Self, Predicate) {
        let block = Arc::new(Block::new(program, block));
        let mut program = program.clone();
        program.globals.image.extend(0i32.to_le_bytes());
        let mut machine = Self::from_promela(&program, natives);
        for edge in machine.locations.iter_mut().flat_map(|location| &mut location.edges) {
            if let [Statement::Send { .. } | Statement::Receive { .. }, ..] =
                program.commands[edge.command].statements[..]
            {
                let (block, code) = (block.clone(), edge.code.clone());
                edge.code = Code::Closure(Arc::new(move |frame| block.watch(&code, frame)));
            }
        }
        let may_stop = move |state: &crate::machine::state::State| {
            block.negated
                || block.locations[state.load(block.offset, Width::Int) as usize].may_stop
                || state.processes().next().is_none()
        };
        (machine, Arc::new(may_stop))
    }
}

struct Block {
    negated: bool,
    /// Where its location is among the globals.
    offset: usize,
    locations: Vec<ControlLocation>,
}

struct ControlLocation {
    steps: Vec<Step>,
    may_stop: bool,
    is_last: bool,
}

struct Step {
    is_send: bool,
    channel: Value,
    /// `None` matches anything.
    fields: Vec<Option<Value>>,
    target: i32,
}

impl Block {
    fn new(program: &Program, block: &ir::TraceBlock) -> Self {
        let locations =
            (0..block.automaton.locations.len()).map(|start| ControlLocation::new(program, &block.automaton, start));
        Self { negated: block.negated, offset: program.globals.image.len(), locations: locations.collect() }
    }

    /// Runs `code`, and follows what it sends or receives.
    fn watch(&self, code: &Code, frame: &mut Frame) -> Outcome {
        let outer = frame.events.replace(Vec::new());
        let outcome = code.run(frame);
        let events = std::mem::replace(&mut frame.events, outer).unwrap_or_default();
        let before = frame.load(Scope::Global, self.offset, Width::Int);
        let location = events.iter().fold(before, |location, event| match event {
            Event::Sent { channel, fields } => self.follow(location, true, *channel, fields, frame),
            Event::Received { channel, fields, .. } => self.follow(location, false, *channel, fields, frame),
            _ => location,
        });
        frame.store(Scope::Global, self.offset, Scalar::INT, location);
        // An offer counts once it is accepted, so then it is the receiver that fails.
        match self.locations.get(location as usize) {
            None if outcome == Outcome::Done && !self.negated => frame.fail(Fault::Trace),
            Some(location) if outcome == Outcome::Done && self.negated && location.is_last => {
                frame.fail(Fault::NoTrace)
            }
            _ => {}
        }
        if let Some(outer) = &mut frame.events {
            outer.extend(events);
        }
        outcome
    }

    fn follow(&self, location: i32, is_send: bool, channel: i32, fields: &[i32], frame: &mut Frame) -> i32 {
        let names = |step: &Step, frame: &mut Frame| step.is_send == is_send && (step.channel)(frame) == channel;
        let Some(ControlLocation { steps, is_last, .. }) = self.locations.get(location as usize) else { return LOST };
        if *is_last && self.negated || !self.locations.iter().flat_map(|it| &it.steps).any(|step| names(step, frame)) {
            return location;
        }
        let mut target = LOST;
        for step in steps {
            let mut patterns = step.fields.iter().zip(fields);
            if names(step, frame)
                && patterns.all(|(wanted, &field)| wanted.as_ref().is_none_or(|it| it(frame) == field))
            {
                if target != LOST && target != step.target {
                    frame.fail(Fault::AmbiguousTrace);
                }
                target = step.target;
            }
        }
        target
    }
}

impl ControlLocation {
    /// The location `start`, together with those that it reaches by `skip` and jumps.
    fn new(program: &Program, automaton: &ir::Automaton, start: usize) -> Self {
        let mut this = Self { steps: Vec::new(), may_stop: false, is_last: false };
        let (mut reached, mut done) = (IndexSet::from([start]), 0);
        while let Some(location) = reached.get_index(done).map(|&index| &automaton.locations[index]) {
            done += 1;
            this.may_stop |= location.marks.end;
            for edge in &location.edges {
                match (edge.target, program.command(edge.command).statements.first()) {
                    (None, _) => this.is_last = true,
                    (Some(to), Some(Statement::Sent(event))) => this.steps.push(Step::new(true, event, to)),
                    (Some(to), Some(Statement::Receive { receive, .. })) => {
                        this.steps.push(Step::new(false, receive, to))
                    }
                    (Some(to), _) => {
                        reached.insert(to.0 as usize);
                    }
                }
            }
        }
        this
    }
}

impl Step {
    fn new(is_send: bool, event: &ir::Receive, target: ir::LocationId) -> Self {
        let fields = event.fields.iter().map(|field| match field {
            Pattern::Match(wanted) => Some(value(wanted)),
            Pattern::Store(_) | Pattern::Discard => None,
        });
        Self { is_send, channel: value(&event.channel), fields: fields.collect(), target: target.0 as i32 }
    }
}
