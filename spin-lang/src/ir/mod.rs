//! A checked Promela model: automata whose edges carry guarded commands over a flat state.
//!
//! Names are resolved to offsets, records are flattened and constants are folded. Lowering is deterministic, so a
//! macro can generate code for [`Program::commands`] and pair it, by index, with the same text lowered at run time.

mod automaton;
mod code;
mod data;
mod dialect;
mod hidden;
mod relevance;
mod slice;
mod symmetry;
mod walk;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

pub use self::automaton::{Automaton, ControlLocation, Edge, LocationId, Marks, Precedence, Turn};
pub use self::code::{Capture, Captured, Cell, Command, Expr, Index, Pattern, ProcessQuery, Receive, Scope, Statement};
pub(crate) use self::data::Initialiser;
pub use self::data::{Channel, ChannelType, Field, Kind, Leaf, Record, Scalar, Storage, Type, Variable, Width};
pub use self::dialect::Dialect;
pub use self::relevance::{Interest, Relevance};
pub use self::slice::{Datum, IdleStatement, Narrowing, Slice};
pub use self::symmetry::Symmetry;
pub use crate::ast::{ChannelEnd, ChannelQuery};
use crate::ltl::Formula;
use crate::{Macros, Sources, Span};

/// An index into [`Program::commands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(pub u32);

/// An index into [`Program::proctypes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProctypeId(pub u32);

/// An index into [`Program::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

/// A whole model.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The texts that spans point into.
    pub sources: Sources,
    /// The macros in force at the end of the model, which formulas added later may use.
    pub(crate) macros: Macros,
    /// The rules that it runs by.
    pub dialect: Dialect,
    /// The global variables and channels.
    pub globals: Segment,
    /// The proctypes, `init` among them, in text order.
    pub proctypes: Vec<Proctype>,
    /// The `never` and `ltl` blocks, in text order.
    pub claims: Vec<Claim>,
    /// The `trace` or `notrace` block.
    pub trace: Option<TraceBlock>,
    /// All executable code.
    pub commands: Vec<Command>,
    /// The names in each mtype set, by value from 1. The plain `mtype` is the set with the empty name.
    pub mtypes: IndexMap<Arc<str>, IndexSet<Arc<str>>>,
    /// Every label of every proctype.
    pub labels: IndexSet<(ProctypeId, Arc<str>)>,
    /// Each label, with each command that its statement can start with.
    pub labelled: Vec<(LabelId, CommandId)>,
    /// The offset of the global byte that holds `_last`, if the model mentions it.
    pub last: Option<u32>,
    /// Whether priorities are used. If so, a process's priority is the first byte of its locals.
    pub priorities: bool,
    /// Whether `xr` or `xs` is used. If so, the byte before each channel's buffer has the ends that were reserved.
    pub reserves: bool,
    /// Where the `rust { .. }` expressions are.
    pub rust_blocks: Vec<Span>,
}

/// A run of bytes in the state: the globals, or the locals of one process.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    /// The variables, parameters first.
    pub variables: Vec<Variable>,
    /// The channels that are created with the segment, in order.
    pub channels: Vec<Channel>,
    /// The bytes that it starts with.
    pub image: Vec<u8>,
    /// The initialisers that are not constant. They run in order once the image and any parameters are in place.
    pub initialisers: Vec<CommandId>,
}

/// A kind of process.
#[derive(Clone, Debug)]
pub struct Proctype {
    /// Its name.
    pub name: Arc<str>,
    /// Where it is named.
    pub span: Span,
    /// How many start with the system.
    pub active: u32,
    /// How many of the locals are parameters.
    pub parameters: usize,
    /// The locals of each process.
    pub locals: Segment,
    /// The condition under which a process may move at all.
    pub provided: Option<CommandId>,
    /// Whether two executable options are a fault, as in a `D_proctype`.
    pub deterministic: bool,
    /// For each channel in an `xr` or `xs`, the offset of the local byte that holds its number, and the end.
    pub reservations: Vec<(u32, ChannelEnd)>,
    /// The body.
    pub automaton: Automaton,
    /// The labels of jumps that take no step, so that no process is ever at them.
    pub(crate) jump_labels: Vec<LabelId>,
}

/// A property of runs.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its name, which for an unnamed block is `never_0`, `ltl_0` and so on.
    pub name: Arc<str>,
    /// What it says.
    pub kind: ClaimKind,
}

/// The two ways to write a [`Claim`].
#[derive(Clone, Debug)]
pub enum ClaimKind {
    /// An automaton that accepts the bad runs.
    Never(Automaton),
    /// A formula that every run must satisfy. A proposition is true where its command is executable.
    Ltl(Formula<CommandId>),
}

/// An automaton over sends and receives.
#[derive(Clone, Debug)]
pub struct TraceBlock {
    /// Whether it is a `notrace`.
    pub negated: bool,
    /// The body.
    pub automaton: Automaton,
}

impl Program {
    /// The command with that id.
    pub fn command(&self, id: CommandId) -> &Command {
        &self.commands[id.0 as usize]
    }

    /// The proctype with that id.
    pub fn proctype(&self, id: ProctypeId) -> &Proctype {
        &self.proctypes[id.0 as usize]
    }

    /// The type of the channel that `channel` denotes, if that is the same one in every state.
    pub fn constant_channel(&self, channel: &Expr) -> Option<&ChannelType> {
        let index = usize::try_from(channel.constant()?).ok()?.checked_sub(1)?;
        Some(&self.globals.channels.get(index)?.ty)
    }

    /// Every channel that is declared, in the globals or in a proctype.
    pub fn channels(&self) -> impl Iterator<Item = &Channel> {
        let segments = self.proctypes.iter().map(|proctype| &proctype.locals).chain([&self.globals]);
        segments.flat_map(|segment| &segment.channels)
    }

    /// Whether any channel of the model has capacity 0.
    pub fn has_rendezvous(&self) -> bool {
        self.channels().any(|channel| channel.ty.capacity == 0)
    }

    pub(crate) fn add_command(&mut self, command: Command) -> CommandId {
        self.commands.push(command);
        CommandId(self.commands.len() as u32 - 1)
    }
}
