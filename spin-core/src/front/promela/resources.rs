//! The footprints of Promela commands.
//!
//! A buffered channel is two resources, so that its one sender and its one receiver are independent without any `xs` or
//! `xr`: a send writes the *tail* and a receive the *head*. A send looks at the head only while the channel is full, and
//! a receive at the tail only while it is empty. That holds as long as being blocked just means waiting. Beside an
//! `else`, or in the middle of an `atomic` run, it changes the step, and the operation *inspects* the whole channel. So
//! does every send if a full channel loses messages.

use std::collections::HashSet;

use indexmap::IndexSet;
use spin_lang::ir::{CommandId, Expr, LabelId, Marks, ProctypeId, Program, Scope, Statement};

use crate::machine::dependencies::{Footprint, Resources};

/// How many channels that processes declare are told apart.
const LOCAL_CHANNELS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Resource {
    /// The scalar at this offset.
    Global(u32),
    Head(usize),
    Tail(usize),
    /// Who is ready to receive in a rendezvous. Getting ready reads it, and a send that inspects writes it.
    Listeners(usize),
    /// How many processes there are. `run` and `_nr_pr` write it, and ending reads it.
    Processes,
    /// What `run` writes instead, if nothing can tell when processes exit.
    Births,
    /// The next four are read by the steps that change them, and written by whatever looks.
    Population(ProctypeId),
    Locals(ProctypeId),
    Label(LabelId),
    Marks,
}

/// The resources of a program, numbered.
pub(super) struct Catalogue {
    resources: IndexSet<Resource>,
    /// Whether each channel may be a rendezvous. The last few stand for the channels of processes.
    is_rendezvous: Vec<bool>,
    global_channels: usize,
    loses_messages: bool,
    /// The globals that some command stores in.
    pub(super) assigned: HashSet<u32>,
    /// The listeners that a send may depend on.
    pub(super) inspected: Resources,
    /// Which marks the property sees.
    pub(super) marks: Option<fn(Marks) -> bool>,
}

/// The values of the expressions that are the same whenever a command runs.
pub(super) type Constants<'a> = &'a dyn Fn(&Expr) -> Option<i32>;

/// Under which condition a send or receive also depends on the other end of its channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) channel: i32,
    /// Whether that is when the channel is full, rather than empty.
    pub(super) when_full: bool,
    pub(super) other_end: Resources,
}

impl Catalogue {
    /// `commands` are all that will run. `is_kept` says which globals are not cleared after each step.
    pub(super) fn new(
        program: &Program,
        commands: &[CommandId],
        marks: Option<fn(Marks) -> bool>,
        is_kept: impl Fn(u32) -> bool,
    ) -> Self {
        let statements = || commands.iter().flat_map(|&command| &program.command(command).statements);
        let targets = statements().flat_map(|it| it.targets(|_| None)).filter(|(cell, _)| cell.scope == Scope::Global);
        let assigned: IndexSet<_> = targets.flat_map(|(_, offsets)| offsets).collect();

        let mut is_rendezvous: Vec<_> = program.globals.channels.iter().map(|it| it.ty.capacity == 0).collect();
        let mut local = program.proctypes.iter().flat_map(|proctype| &proctype.locals.channels).peekable();
        if local.peek().is_some() {
            is_rendezvous.extend([local.any(|channel| channel.ty.capacity == 0); LOCAL_CHANNELS]);
        }

        let mut resources = IndexSet::from([Resource::Processes, Resource::Births]);
        resources.extend(marks.map(|_| Resource::Marks));
        resources.extend(
            statements().flat_map(Statement::operands).flat_map(Expr::parts).flat_map(|it| watched(program, it)),
        );
        for (channel, &is_rendezvous) in is_rendezvous.iter().enumerate() {
            resources.extend([Resource::Head(channel), Resource::Tail(channel)]);
            resources.extend(is_rendezvous.then_some(Resource::Listeners(channel)));
        }
        resources.extend(assigned.iter().filter(|&&offset| is_kept(offset)).map(|&offset| Resource::Global(offset)));
        let (global_channels, assigned) = (program.globals.channels.len(), assigned.into_iter().collect());
        let loses_messages = program.dialect.loses_messages;
        Self { resources, is_rendezvous, global_channels, loses_messages, assigned, inspected: Resources::MAX, marks }
    }

    /// The bits of `resources`. One that nothing can conflict over has none.
    pub(super) fn bits(&self, resources: impl IntoIterator<Item = Resource>) -> Resources {
        let indices = resources.into_iter().filter_map(|resource| self.resources.get_index_of(&resource));
        indices.fold(0, |bits, index| bits | 1 << (index % Resources::BITS as usize))
    }

    /// The channels that one with this `number` may be. If there is no such channel, any use of it just faults.
    fn channels(&self, number: Option<i32>) -> std::ops::Range<usize> {
        let (all, global) = (self.is_rendezvous.len(), self.global_channels);
        let index = match number.map(|number| usize::try_from(number.wrapping_sub(1))) {
            None => return 0..all,
            Some(Ok(index)) if index < global => index,
            Some(Ok(index)) if global < all => global + (index - global) % LOCAL_CHANNELS,
            Some(_) => return 0..0,
        };
        index..index + 1
    }

    fn both_ends(&self, channels: std::ops::Range<usize>) -> Resources {
        self.bits(channels.flat_map(|channel| [Resource::Head(channel), Resource::Tail(channel)]))
    }

    /// Creating or destroying the channels of a process.
    pub(super) fn local_channels(&self) -> Footprint {
        Footprint::writing(self.both_ends(self.global_channels..self.is_rendezvous.len()))
    }

    /// Whether `channel` may be a rendezvous, and if so, the resources for who listens on it.
    pub(super) fn listeners(&self, channel: &Expr, constants: Constants<'_>) -> Resources {
        self.bits(self.channels(constants(channel)).map(Resource::Listeners))
    }

    /// What `statement` touches, apart from the processes that it starts and the channel that it sends on or takes from.
    pub(super) fn data(&self, program: &Program, statement: &Statement, constants: Constants<'_>) -> Footprint {
        let globals = |offsets: Vec<u32>| self.bits(offsets.into_iter().map(Resource::Global));
        let channel = |channel: &Expr| Footprint::reading(self.both_ends(self.channels(constants(channel))));
        let reads = statement.operands().into_iter().flat_map(Expr::parts).map(|part| match part {
            Expr::Load(cell) if cell.scope == Scope::Global => Footprint::reading(globals(cell.offsets(constants))),
            Expr::Channel(_, it) => channel(it),
            Expr::Poll(poll) => channel(&poll.channel),
            _ => Footprint::writing(self.bits(watched(program, part))),
        });
        let targets = statement.targets(constants).into_iter().filter(|(cell, _)| cell.scope == Scope::Global);
        // Whether a use of a channel breaks a reservation depends on which of the two comes first.
        let reserved = match statement {
            Statement::Reserve { channel, .. } => self.both_ends(self.channels(constants(channel))),
            _ => 0,
        };
        reads.chain(targets.map(|(_, offsets)| Footprint::writing(globals(offsets)))).sum::<Footprint>()
            | Footprint::writing(reserved)
    }

    /// What a send or receive does to its channel.
    pub(super) fn transfer(
        &self,
        statement: &Statement,
        inspects: bool,
        constants: Constants<'_>,
    ) -> (Footprint, Option<Wait>) {
        let (channel, sends, is_plain) = match statement {
            Statement::Send { channel, sorted, .. } => (channel, true, !sorted),
            Statement::Receive { receive, .. } => (&receive.channel, false, !receive.random),
            _ => return Default::default(),
        };
        let (number, listeners) = (constants(channel), self.listeners(channel, constants));
        let channels = self.channels(number);
        let (head, tail) = (self.bits(channels.clone().map(Resource::Head)), self.bits(channels.map(Resource::Tail)));
        let (own_end, other_end) = if sends { (tail, head) } else { (head, tail) };
        let only_waits = !(inspects || sends && self.loses_messages);
        match number {
            _ if listeners != 0 || !is_plain => {
                (Footprint::writing(head | tail | if sends && inspects { listeners & self.inspected } else { 0 }), None)
            }
            Some(channel) if only_waits => {
                (Footprint::writing(own_end), Some(Wait { channel, when_full: sends, other_end }))
            }
            _ => (Footprint::writing(own_end) | Footprint::reading(other_end), None),
        }
    }
}

/// What an expression looks at among the processes.
fn watched(program: &Program, expr: &Expr) -> Vec<Resource> {
    match *expr {
        Expr::ProcessCount => vec![Resource::Processes],
        Expr::FirstPid(proctype) => vec![Resource::Population(proctype)],
        Expr::RemoteLoad { proctype, .. } => vec![Resource::Population(proctype), Resource::Locals(proctype)],
        Expr::RemoteLabel { label, .. } => {
            vec![Resource::Population(program.labels[label.0 as usize].0), Resource::Label(label)]
        }
        _ => Vec::new(),
    }
}
