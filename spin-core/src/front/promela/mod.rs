//! From a checked Promela program to a [`Machine`].

mod analysis;
mod condition;
mod dataflow;
mod evaluator;
mod exits;
mod front_end;
pub(crate) mod graph;
mod instances;
mod resources;
pub(crate) mod symmetry;
mod trace_block;

use std::sync::Arc;

use spin_lang::ir::{self, CommandId, Expr, Kind, Program, Statement, Storage};

use crate::machine::effect::Effect;
use crate::machine::frame::{Code, Frame, Native, Outcome};
use crate::machine::{
    ANY_CHANNEL, Channel, Command, ControlLocation, Edge, Exit, Format, Listeners, Machine, NO_PARTNER, Proctype,
    Segment, Variable, listener,
};

impl Machine {
    /// The machine of `program`. Its first commands run as `natives`, and the evaluator compiles the rest.
    pub fn from_promela(program: &Program, natives: &[Native]) -> Self {
        let commands = program.commands.iter().enumerate().map(|(index, command)| {
            let code = match natives.get(index) {
                Some(&native) if !command.statements.is_empty() => Code::Native(native),
                _ => evaluator::compile(command),
            };
            let loses = program.dialect.loses_messages && matches!(command.statements[..], [Statement::Send { .. }]);
            Command {
                code: if loses { losing(code) } else { code },
                position: program.sources.position(command.span),
                text: command.text.clone(),
            }
        });
        let labelled =
            program.labelled.iter().map(|(label, it)| (program.labels[label.0 as usize].1.clone(), it.0 as usize));
        let location_count = program.proctypes.iter().map(|proctype| proctype.automaton.locations.len()).sum();
        let mut machine = Self {
            commands: commands.collect(),
            labelled: labelled.collect(),
            location_width: Self::location_width(location_count),
            last: program.last.map(|offset| offset as usize),
            scratch: program.scratch(),
            priorities: program.priorities,
            reserves: program.reserves,
            ends_empty: program.dialect.ends_empty,
            mtypes: program.mtypes.values().map(|names| names.iter().cloned().collect()).collect(),
            ..Self::new(Arc::new(front_end::Promela(Arc::new(program.clone()))))
        };
        machine.globals = machine.segment(&program.globals);
        let translation = Translation { program, has_rendezvous: program.has_rendezvous() };
        program.proctypes.iter().for_each(|proctype| translation.add_proctype(&mut machine, proctype));
        machine
    }

    pub(crate) fn format(&self, kind: Kind) -> Format {
        match kind {
            Kind::Number => Format::Number,
            Kind::Bool => Format::Bool,
            Kind::Mtype(set) => Format::Names(self.mtypes[usize::from(set)].clone()),
            Kind::Channel => Format::Channel,
        }
    }

    fn segment(&self, segment: &ir::Segment) -> Segment {
        let leaves = |variable: &ir::Variable| {
            let (name, storage) = (variable.name.clone(), variable.storage);
            variable.ty.leaves().into_iter().map(move |leaf| Variable {
                name: format!("{name}{}", leaf.path),
                storage: if let Storage::At(offset) = storage { Storage::At(offset + leaf.offset) } else { storage },
                width: leaf.scalar.width,
                format: self.format(leaf.scalar.kind),
            })
        };
        let channel = |channel: &ir::Channel| Channel {
            name: channel.name.clone(),
            offset: channel.offset as usize,
            ty: Arc::clone(&channel.ty),
            formats: channel.ty.fields.iter().map(|(_, scalar)| self.format(scalar.kind)).collect(),
        };
        Segment {
            image: segment.image.clone(),
            initialisers: segment.initialisers.iter().map(|command| command.0 as usize).collect(),
            variables: segment.variables.iter().flat_map(leaves).collect(),
            channels: segment.channels.iter().map(channel).collect(),
            ..Segment::default()
        }
    }
}

/// The `send` that does nothing where it would block. As in SPIN, the fields of a lost message are not evaluated.
fn losing(send: Code) -> Code {
    Code::Closure(Arc::new(move |frame| match send.run(frame) {
        Outcome::Blocked => {
            if frame.is_recording() {
                frame.record(Effect::Noted("the channel is full, so the message is lost".to_owned()));
            }
            Outcome::Done
        }
        outcome => outcome,
    }))
}

struct Translation<'a> {
    program: &'a Program,
    has_rendezvous: bool,
}

impl Translation<'_> {
    fn add_proctype(&self, machine: &mut Machine, proctype: &ir::Proctype) {
        let start = machine.locations.len();
        let locals = machine.segment(&proctype.locals);
        let parameters = proctype.locals.variables[..proctype.parameters].iter().flat_map(|parameter| {
            let Storage::At(offset) = parameter.storage else { unreachable!("only globals are constant") };
            parameter.ty.leaves().into_iter().map(move |leaf| ((offset + leaf.offset) as usize, leaf.scalar))
        });

        for location in &proctype.automaton.locations {
            let edges: Box<[_]> = location.edges.iter().map(|edge| self.edge(machine, edge, start)).collect();
            let unchecked = proctype.provided.is_none() && !proctype.deterministic && !machine.priorities;
            machine.locations.push(ControlLocation {
                proctype: machine.proctypes.len(),
                size: machine.location_width as usize + locals.image.len(),
                needs: edges.iter().fold(0, |all, edge| all | edge.needs),
                listens: edges.iter().fold(0, |all, edge| all | edge.listens),
                provided: proctype.provided.map(|command| command.0 as usize),
                deterministic: proctype.deterministic,
                forced: unchecked && self.is_forced(location),
                marks: location.marks,
                labels: location.labels.clone(),
                edges,
                ..ControlLocation::default()
            });
        }
        for (span, text) in &proctype.automaton.disconnected {
            machine.disconnected.push((machine.proctypes.len(), (self.program.sources.position(*span), text.clone())));
        }
        let (name, active) = (proctype.name.clone(), proctype.active);
        let listens = machine.locations[start..].iter().fold(0, |all, location| all | location.listens);
        machine.proctypes.push(Proctype {
            name,
            active,
            start,
            listens,
            locals,
            parameters: parameters.collect(),
            reservations: proctype.reservations.clone(),
        });
    }

    fn edge(&self, machine: &Machine, edge: &ir::Edge, start: usize) -> Edge {
        let command = edge.command.0 as usize;
        let (needs, listens) = match self.first(edge.command) {
            // A send that nobody could accept need not be tried, unless trying it could be a fault.
            Some(Statement::Send { channel, fields, .. })
                if self.is_rendezvous(channel) && !edge.in_d_step && self.is_harmless(channel, fields) =>
            {
                (self.rendezvous(channel), 0)
            }
            Some(Statement::Receive { receive, keep: false }) => {
                let only_accepts = self.is_rendezvous(&receive.channel) && !self.program.reserves;
                (if only_accepts { 0 } else { NO_PARTNER }, self.rendezvous(&receive.channel))
            }
            _ => (NO_PARTNER, 0),
        };
        Edge {
            code: if edge.target.is_some() {
                machine.commands[command].code.clone()
            } else {
                Code::Native(Frame::exit)
            },
            exit: Exit { location: edge.target.map_or(0, |target| start as u32 + target.0), turn: edge.turn },
            needs,
            listens,
            precedence: edge.precedence,
            in_d_step: edge.in_d_step,
            free: false,
            command,
        }
    }

    fn first(&self, command: CommandId) -> Option<&Statement> {
        self.program.command(command).statements.first()
    }

    fn is_rendezvous(&self, channel: &Expr) -> bool {
        self.program.constant_channel(channel).is_some_and(|ty| ty.capacity == 0)
    }

    /// Whether offering `fields` on a constant `channel` cannot be a fault.
    fn is_harmless(&self, channel: &Expr, fields: &[Expr]) -> bool {
        let fits = self.program.constant_channel(channel).is_some_and(|ty| ty.fields.len() == fields.len());
        fits && !self.program.reserves && fields.iter().all(Expr::is_harmless)
    }

    /// The rendezvous channels that `channel` may denote.
    fn rendezvous(&self, channel: &Expr) -> Listeners {
        match channel.constant() {
            Some(number) if self.is_rendezvous(channel) => listener(number),
            None if self.has_rendezvous => ANY_CHANNEL,
            _ => 0,
        }
    }

    /// Whether at most one edge of `location` can be taken in any state, and none may offer a rendezvous.
    fn is_forced(&self, location: &ir::ControlLocation) -> bool {
        let may_offer = |edge: &ir::Edge| match self.first(edge.command) {
            Some(Statement::Send { channel, .. }) => self.rendezvous(channel) != 0,
            _ => false,
        };
        let yields = |edge: &ir::Edge| edge.precedence.yields_from == Some(0) || edge.precedence.after_escape;
        let exclusive = match &location.edges[..] {
            [first, second] if !yields(second) => match (self.first(first.command), self.first(second.command)) {
                (Some(Statement::Guard(first)), Some(Statement::Guard(second))) => first.excludes(second),
                _ => false,
            },
            edges => edges.iter().skip(1).all(yields),
        };
        exclusive && !location.edges.iter().any(may_offer)
    }
}
