//! A model in the form that the scheduler runs, whichever front end it came from.
//!
//! A state is the globals, then each live process, then zeros up to a whole word. A process is the number of its location
//! followed by its locals. Locations are numbered from 1 across all proctypes, so the number also gives the size of the
//! process, and 0 ends the list.

pub(crate) mod clock;
pub(crate) mod dead_variables;
pub(crate) mod dependencies;
pub(crate) mod determinism;
pub(crate) mod effect;
pub(crate) mod error;
pub(crate) mod escape;
pub(crate) mod fairness;
pub(crate) mod fault;
pub(crate) mod frame;
pub(crate) mod front_end;
pub(crate) mod graph;
pub(crate) mod patch;
pub(crate) mod scheduler;
mod slots;
pub(crate) mod state;
pub(crate) mod step;
pub(crate) mod symmetry;
pub(crate) mod techniques;
pub(crate) mod values;
pub(crate) mod visibility;
pub(crate) mod waveform;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use spin_lang::Position;
use spin_lang::ir::{ChannelType, LabelId, Marks, Precedence, Turn, Width};

use self::frame::Code;
use self::front_end::FrontEnd;

/// The automata, layout and code of a model.
pub struct Machine {
    pub(crate) globals: Segment,
    pub(crate) proctypes: Vec<Proctype>,
    pub(crate) locations: Vec<ControlLocation>,
    pub(crate) commands: Vec<Command>,
    /// Each label, with each command that its statement can start with. Fairness names options by these.
    pub(crate) labelled: Vec<(Arc<str>, usize)>,
    /// The statements that no text leads to, and that so have no location, each with its proctype.
    pub(crate) disconnected: Vec<(usize, Citation)>,
    /// How the number of a location is stored.
    pub(crate) location_width: Width,
    /// The offset of the global byte that holds the latest mover.
    pub(crate) last: Option<usize>,
    /// The bytes of the globals that no later step reads. They are zeroed, so as not to tell states apart.
    pub(crate) scratch: Vec<std::ops::Range<usize>>,
    /// Whether the first local byte of each process is its priority.
    pub(crate) priorities: bool,
    /// Whether the byte before each channel's buffer has the ends that `xr` and `xs` have reserved.
    pub(crate) reserves: bool,
    /// Whether every channel must be empty in a valid end state.
    pub(crate) ends_empty: bool,
    /// The names in each mtype set, by value from 1.
    pub(crate) mtypes: Vec<Arc<[Arc<str>]>>,
    /// The bytes in transition caches and in the tables of interned values, without what those values own.
    pub(crate) memory: Arc<AtomicUsize>,
    pub(crate) environment: Option<Environment>,
    pub(crate) symmetry: Option<self::symmetry::Symmetry>,
    pub(crate) audit: self::determinism::Audit,
    /// The globals that have a choice of initial values, as indices into their variables.
    pub(crate) chosen: Vec<usize>,
    /// What the closures of properties have read.
    pub(crate) read_set: Arc<self::dependencies::ReadSet>,
    pub(crate) front: Arc<dyn FrontEnd>,
}

/// What happens to a model besides the moves of its processes, as indices into [`Machine::commands`].
#[derive(Default)]
pub(crate) struct Environment {
    /// The passing of time, which is blocked if no timer is running.
    pub(crate) tick: Option<usize>,
    pub(crate) clock: self::clock::Clock,
    /// What outages use.
    pub(crate) outages: self::dependencies::Footprint,
    /// What may befall a pid but never has to. No run has infinitely many.
    pub(crate) fault_transitions: Vec<(usize, usize)>,
}

/// Stands for the clock where a pid is needed. No process has it.
pub(crate) const CLOCK: usize = spin_lang::limits::PROCESSES as usize;

/// Stands for whatever makes a link fail and heal, where a pid is needed.
pub(crate) const NETWORK: usize = CLOCK + 1;

/// The globals, or the locals of one process.
#[derive(Default)]
pub(crate) struct Segment {
    pub(crate) image: Vec<u8>,
    /// Indices into [`Machine::commands`].
    pub(crate) initialisers: Vec<usize>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) channels: Vec<Channel>,
    /// The queues of networks, which start empty. A trace shows the messages, and a state the queues that have some.
    pub(crate) queues: Vec<Variable>,
    /// The offset and the index of each variable that has bytes, in order, once that is needed.
    pub(crate) by_offset: std::sync::OnceLock<Vec<(usize, usize)>>,
}

/// One number that traces show.
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) storage: spin_lang::ir::Storage,
    pub(crate) width: Width,
    pub(crate) format: Format,
}

/// How a number is shown.
#[derive(Clone)]
pub(crate) enum Format {
    Number,
    /// As a number of 64 bits, of which the variable's width covers only the low half.
    Wide,
    Bool,
    /// By the name with that index from 1.
    Names(Arc<[Arc<str>]>),
    /// By the variant with that index from 0.
    Variants(Arc<spin_lang::module::Enumeration>),
    Channel,
    /// As the Rust value that it stands for.
    Value(TypeIndex),
}

pub(crate) struct Channel {
    pub(crate) name: String,
    pub(crate) offset: usize,
    pub(crate) ty: Arc<ChannelType>,
    pub(crate) formats: Vec<Format>,
}

pub(crate) struct Proctype {
    pub(crate) name: Arc<str>,
    /// How many start with the system.
    pub(crate) active: u32,
    pub(crate) start: usize,
    /// The union of [`ControlLocation::listens`].
    pub(crate) listens: Listeners,
    pub(crate) locals: Segment,
    /// The offset and type of each leaf of each parameter.
    pub(crate) parameters: Vec<(usize, spin_lang::ir::Scalar)>,
    /// The offset of the number of each channel that it reserves, and which end.
    pub(crate) reservations: Vec<(u32, spin_lang::ir::ChannelEnd)>,
}

/// A guard and effect, and how traces cite them.
pub(crate) struct Command {
    pub(crate) code: Code,
    pub(crate) position: Position,
    pub(crate) text: Arc<str>,
}

/// Where a statement is written, and its text.
pub(crate) type Citation = (Position, Arc<str>);

/// Channels that some process is ready to receive from in a rendezvous, as a filter with no false negatives.
/// Bit 0 is no channel: it is what an edge needs if it needs no partner.
pub(crate) type Listeners = u64;

pub(crate) const NO_PARTNER: Listeners = 1;
pub(crate) const ANY_CHANNEL: Listeners = !NO_PARTNER;

#[inline]
pub(crate) fn listener(channel: i32) -> Listeners {
    2 << (channel as u32 % 63)
}

#[derive(Default)]
pub(crate) struct ControlLocation {
    pub(crate) edges: Box<[Edge]>,
    pub(crate) proctype: usize,
    /// The size of a process that is here.
    pub(crate) size: usize,
    /// The union of [`Edge::needs`].
    pub(crate) needs: Listeners,
    /// The union of [`Edge::listens`].
    pub(crate) listens: Listeners,
    /// The command that must be executable for the process to move at all.
    pub(crate) provided: Option<usize>,
    /// Whether two executable edges are a fault.
    pub(crate) deterministic: bool,
    /// Whether a process that holds the turn here has at most one move, and needs nobody else for it.
    pub(crate) forced: bool,
    pub(crate) marks: Marks,
    pub(crate) labels: Vec<LabelId>,
    /// The locals of a Rust process that are live here.
    pub(crate) slots: Vec<u32>,
    /// In a helper, the locals that its callers hold meanwhile.
    pub(crate) callers_slots: Box<[u32]>,
    /// Whether a Rust process that is here has crashed.
    pub(crate) crashed: bool,
    /// Whether the scheduler has met a process here.
    pub(crate) reached: AtomicBool,
}

#[derive(Clone)]
pub(crate) struct Edge {
    pub(crate) code: Code,
    pub(crate) exit: Exit,
    /// It is worth trying only if one of these bits is among the listeners.
    pub(crate) needs: Listeners,
    /// The channels on which it may accept a rendezvous.
    pub(crate) listens: Listeners,
    pub(crate) precedence: Precedence,
    pub(crate) in_d_step: bool,
    /// Whether its code has a free hand, as Rust's has: it may make choices, may leave the state changed when it blocks,
    /// and picks its own exit.
    pub(crate) free: bool,
    /// An index into [`Machine::commands`].
    pub(crate) command: usize,
}

/// Where an edge leads.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    /// 0 if the edge's code moves or removes the process itself.
    pub(crate) location: u32,
    pub(crate) turn: Turn,
}

/// A live process in some state.
#[derive(Clone, Copy)]
pub(crate) struct Process<'m> {
    pub(crate) location: &'m ControlLocation,
    /// The offset of its locals in the state.
    pub(crate) locals: usize,
}

impl Machine {
    /// A machine with no variables and no processes.
    pub(crate) fn new(front: Arc<dyn FrontEnd>) -> Self {
        Self {
            globals: Segment::default(),
            proctypes: Vec::new(),
            locations: vec![ControlLocation::default()],
            commands: Vec::new(),
            labelled: Vec::new(),
            disconnected: Vec::new(),
            location_width: Width::Byte,
            last: None,
            scratch: Vec::new(),
            priorities: false,
            reserves: false,
            ends_empty: false,
            mtypes: Vec::new(),
            memory: Arc::default(),
            environment: None,
            symmetry: None,
            audit: Default::default(),
            chosen: Vec::new(),
            read_set: Arc::default(),
            front,
        }
    }

    /// The narrowest way to store the numbers of this many locations.
    pub(crate) fn location_width(locations: usize) -> Width {
        match locations {
            0..=0xff => Width::Byte,
            0x100..=0x7fff => Width::Short,
            _ => Width::Int,
        }
    }

    /// Whether some location has these marks.
    pub(crate) fn has_location(&self, marked: impl Fn(Marks) -> bool) -> bool {
        self.locations.iter().any(|location| marked(location.marks))
    }

    pub(crate) fn environment_groups(&self) -> impl Iterator<Item = (usize, usize)> {
        self.environment.iter().flat_map(Environment::groups)
    }

    pub(crate) fn has_timers(&self) -> bool {
        self.environment.as_ref().is_some_and(|environment| environment.tick.is_some())
    }

    /// The location of the process that starts at the offset `at`. If none does, it is location 0, whose size is 0.
    #[inline(always)]
    pub(crate) fn location_at(&self, state: &[u8], at: usize) -> &ControlLocation {
        let number =
            if at + self.location_width as usize <= state.len() { self.location_width.load(state, at) } else { 0 };
        &self.locations[number as usize]
    }

    #[inline(always)]
    pub(crate) fn location_number(&self, state: &[u8], process: Process<'_>) -> usize {
        self.location_width.load(state, process.locals - self.location_width as usize) as usize
    }

    /// The live processes of `state`, by pid.
    #[inline]
    pub(crate) fn processes<'m>(&'m self, state: &[u8]) -> impl Iterator<Item = Process<'m>> {
        let (mut at, header) = (self.globals.image.len(), self.location_width as usize);
        std::iter::from_fn(move || {
            let process = Process { location: self.location_at(state, at), locals: at + header };
            at += process.location.size;
            (process.location.size != 0).then_some(process)
        })
    }

    /// A digest of its layout and its statements, wherever their files are.
    pub(crate) fn digest(&self) -> u64 {
        let proctypes: Vec<_> = self.proctypes.iter().map(|it| (&it.name, it.active, &it.locals.image)).collect();
        let commands: Vec<_> = self.commands.iter().map(|it| &it.text).collect();
        let front = self.front.digest();
        let symmetry = self.symmetry.as_ref().map(|symmetry| symmetry.digest(self.proctypes.len()));
        spin_engine::hash::digest(&(&self.globals.image, proctypes, self.locations.len(), commands, front, symmetry))
    }

    /// Stops zeroing the globals that no step reads, since something else may.
    pub(crate) fn keep_scratch(&mut self) {
        self.scratch.clear();
    }

    /// The length of `state` without its padding.
    pub(crate) fn len(&self, state: &[u8]) -> usize {
        self.globals.image.len() + self.processes(state).map(|process| process.location.size).sum::<usize>()
    }

    pub(crate) fn proctype(&self, process: Process<'_>) -> &Proctype {
        &self.proctypes[process.location.proctype]
    }

    /// The live channels of `state` in the order of their numbers, each with the offset of its buffer.
    pub(crate) fn channels<'m>(&'m self, state: &[u8]) -> impl Iterator<Item = (&'m Channel, usize)> {
        let locals = self.processes(state).map(|process| (&self.proctype(process).locals, process.locals));
        std::iter::once((&self.globals, 0))
            .chain(locals)
            .flat_map(|(segment, base)| segment.channels.iter().map(move |channel| (channel, base + channel.offset)))
    }

    /// The offset and width of the length of each channel that must be empty if `state` is to be a valid end.
    pub(crate) fn lengths_due_zero(&self, state: &[u8]) -> impl Iterator<Item = (usize, Width)> {
        let channels = self.ends_empty.then(|| self.channels(state)).into_iter().flatten();
        channels.filter(|(channel, _)| channel.ty.capacity > 0).map(|(channel, at)| (at, channel.ty.length))
    }

    /// Whether `state` has a message that no valid end may have.
    pub(crate) fn has_stray_message(&self, state: &[u8]) -> bool {
        self.lengths_due_zero(state).any(|(at, width)| width.load(state, at) != 0)
    }
}

/// Names the front end's table of the values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TypeIndex(pub(crate) u32);

impl ControlLocation {
    #[inline(always)]
    pub(crate) fn reach(&self) {
        spin_engine::facts::raise(&self.reached);
    }
}
