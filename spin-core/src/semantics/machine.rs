//! A model in the form that the scheduler runs, whichever front end it came from.
//!
//! A state is the globals, then each live process, then zeros up to a whole word. A process is the number of its place
//! followed by its locals. Places are numbered from 1 across all proctypes, so the number also gives the size of the
//! process, and 0 ends the list.

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use spin_lang::Position;
use spin_lang::ir::{ChannelType, LabelId, Marks, Turn, Width};

use super::Code;
use super::condition::Interval;
use super::rust::{TypeIndex, World};

/// The automata, layout and code of a model.
pub struct Machine {
    pub(super) globals: Segment,
    pub(super) proctypes: Vec<Proctype>,
    pub(super) places: Vec<Place>,
    pub(super) commands: Vec<Command>,
    /// Each label, with each command that its statement can start with. Fairness names options by these.
    pub(super) labelled: Vec<(Arc<str>, usize)>,
    /// The statements that no text leads to, and that so have no place, each with its proctype.
    pub(super) disconnected: Vec<(usize, Citation)>,
    /// How the number of a place is stored.
    pub(super) place_width: Width,
    /// The offset of the global byte that holds the latest mover.
    pub(super) last: Option<usize>,
    /// The bytes of the globals that no later step reads. They are zeroed, so as not to tell states apart.
    pub(super) scratch: Vec<std::ops::Range<usize>>,
    /// Whether the first local byte of each process is its priority.
    pub(super) priorities: bool,
    /// Whether the byte before each channel's buffer has the ends that `xr` and `xs` have reserved.
    pub(super) reserves: bool,
    /// The names in each mtype set, by value from 1.
    pub(super) mtypes: Vec<Arc<[Arc<str>]>>,
    /// The source of a Promela model, for reductions to analyse.
    pub(super) program: Option<Arc<spin_lang::ir::Program>>,
    /// The bytes in memos and in the tables of interned values, without what those values own.
    pub(crate) memory: Arc<AtomicUsize>,
    /// The tables of a Rust model.
    pub(super) world: Arc<OnceLock<World>>,
    pub(super) environment: Option<Environment>,
    pub(super) symmetry: Option<super::reduce::Symmetry>,
    pub(super) audit: super::audit::Audit,
    /// If it is made of modules, they take its steps, and it has no processes.
    pub(super) modules: Option<super::modules::Modules>,
    /// If it only stands for a run that another engine has found, that run.
    pub(super) recording: Option<Arc<crate::Waveform>>,
}

/// What happens to a model besides the moves of its processes, as indices into [`Machine::commands`].
#[derive(Default)]
pub(super) struct Environment {
    /// The passing of one tick, which is blocked if no timer is running.
    pub(super) tick: Option<usize>,
    /// What may befall a pid but never has to. No run has infinitely many.
    pub(super) mishaps: Vec<(usize, usize)>,
}

/// Stands for the clock where a pid is needed. No process has it.
pub(super) const CLOCK: usize = spin_lang::limits::PROCESSES as usize;

/// Likewise stands for whatever makes a link fail and heal.
pub(super) const NETWORK: usize = CLOCK + 1;

/// The globals, or the locals of one process.
#[derive(Default)]
pub(super) struct Segment {
    pub(super) image: Vec<u8>,
    /// Indices into [`Machine::commands`].
    pub(super) initialisers: Vec<usize>,
    pub(super) variables: Vec<Variable>,
    pub(super) channels: Vec<Channel>,
}

/// One number that traces show.
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) storage: spin_lang::ir::Storage,
    pub(super) width: Width,
    pub(super) format: Format,
}

/// How a number is shown.
#[derive(Clone)]
pub(super) enum Format {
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

pub(super) struct Channel {
    pub(super) name: String,
    pub(super) offset: usize,
    pub(super) ty: Arc<ChannelType>,
    pub(super) formats: Vec<Format>,
}

pub(super) struct Proctype {
    pub(super) name: Arc<str>,
    /// How many start with the system.
    pub(super) active: u32,
    pub(super) start: usize,
    /// The union of [`Place::listens`].
    pub(super) listens: Listeners,
    pub(super) locals: Segment,
    /// The offset and type of each leaf of each parameter.
    pub(super) parameters: Vec<(usize, spin_lang::ir::Scalar)>,
}

/// A guard and effect, and how traces cite them.
pub(super) struct Command {
    pub(super) code: Code,
    pub(super) position: Position,
    pub(super) text: Arc<str>,
}

/// Where a statement is written, and its text.
pub(super) type Citation = (Position, Arc<str>);

/// Channels that some process is ready to receive from in a rendezvous, as a filter with no false negatives.
/// Bit 0 is no channel: it is what an edge needs if it needs no partner.
pub(super) type Listeners = u64;

pub(super) const NO_PARTNER: Listeners = 1;
pub(super) const ANY_CHANNEL: Listeners = !NO_PARTNER;

#[inline]
pub(super) fn listener(channel: i32) -> Listeners {
    2 << (channel as u32 % 63)
}

#[derive(Default)]
pub(super) struct Place {
    pub(super) edges: Box<[Edge]>,
    pub(super) proctype: usize,
    /// The size of a process that is here.
    pub(super) size: usize,
    /// The union of [`Edge::needs`].
    pub(super) needs: Listeners,
    /// The union of [`Edge::listens`].
    pub(super) listens: Listeners,
    /// The command that must be executable for the process to move at all.
    pub(super) provided: Option<usize>,
    /// Whether two executable edges are a fault.
    pub(super) deterministic: bool,
    /// Whether a process that holds the turn here has at most one move, and needs nobody else for it.
    pub(super) forced: bool,
    pub(super) marks: Marks,
    pub(super) labels: Vec<LabelId>,
    /// The locals of a Rust process that are live here.
    pub(super) slots: Vec<u32>,
    /// In a helper, the locals that its callers hold meanwhile.
    pub(super) callers_slots: Box<[u32]>,
    /// Whether a Rust process that is told to abort does so here.
    pub(super) awaits: bool,
    /// Whether a Rust process that is here has crashed.
    pub(super) crashed: bool,
    /// Whether the scheduler has met a process here.
    pub(super) reached: AtomicBool,
}

#[derive(Clone)]
pub(super) struct Edge {
    pub(super) code: Code,
    pub(super) exit: Exit,
    /// It is worth trying only if one of these bits is among the listeners.
    pub(super) needs: Listeners,
    pub(super) screen: Screen,
    /// The channels on which it may accept a rendezvous.
    pub(super) listens: Listeners,
    /// It is disabled if an edge from this index up to itself is executable.
    pub(super) yields_from: u32,
    /// It and all after it are disabled if any edge before it is executable.
    pub(super) after_escape: bool,
    pub(super) in_d_step: bool,
    /// Whether its code has a free hand, as Rust's has: it may make choices, may leave the state changed when it blocks,
    /// and picks its own exit.
    pub(super) free: bool,
    /// An index into [`Machine::commands`].
    pub(super) command: usize,
}

/// A test of one byte that an edge's guard implies. Most blocked edges fail it, and their code is never called.
#[derive(Clone, Copy)]
pub(super) struct Screen {
    pub(super) offset: u32,
    /// All ones if the offset counts from the process's locals, and 0 if from the globals.
    pub(super) local: u32,
    pub(super) values: Interval,
}

impl Screen {
    pub(super) const OPEN: Self = Self { offset: 0, local: 0, values: Interval::between(i32::MIN, i32::MAX) };

    #[inline(always)]
    pub(super) fn admits(&self, state: &[u8], locals: usize) -> bool {
        self.values.contains(state[(self.offset + (locals as u32 & self.local)) as usize].into())
    }
}

/// Where an edge leads.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    /// 0 if the edge's code moves or removes the process itself.
    pub(super) place: u32,
    pub(super) turn: Turn,
}

/// A live process in some state.
#[derive(Clone, Copy)]
pub(super) struct Process<'m> {
    pub(super) place: &'m Place,
    /// The offset of its locals in the state.
    pub(super) locals: usize,
}

impl Machine {
    /// A machine with no variables and no processes.
    pub(super) fn empty() -> Self {
        Self {
            globals: Segment::default(),
            proctypes: Vec::new(),
            places: vec![Place::default()],
            commands: Vec::new(),
            labelled: Vec::new(),
            disconnected: Vec::new(),
            place_width: Width::Byte,
            last: None,
            scratch: Vec::new(),
            priorities: false,
            reserves: false,
            mtypes: Vec::new(),
            memory: Arc::default(),
            world: Arc::default(),
            program: None,
            environment: None,
            symmetry: None,
            audit: Default::default(),
            modules: None,
            recording: None,
        }
    }

    /// The place of the process that starts at the offset `at`. If none does, it is place 0, whose size is 0.
    #[inline(always)]
    pub(super) fn place_at(&self, state: &[u8], at: usize) -> &Place {
        let number = if at + self.place_width as usize <= state.len() { self.place_width.load(state, at) } else { 0 };
        &self.places[number as usize]
    }

    #[inline(always)]
    pub(super) fn place_number(&self, state: &[u8], process: Process<'_>) -> usize {
        self.place_width.load(state, process.locals - self.place_width as usize) as usize
    }

    /// The live processes of `state`, by pid.
    #[inline]
    pub(super) fn processes<'m>(&'m self, state: &[u8]) -> impl Iterator<Item = Process<'m>> {
        let (mut at, header) = (self.globals.image.len(), self.place_width as usize);
        std::iter::from_fn(move || {
            let process = Process { place: self.place_at(state, at), locals: at + header };
            at += process.place.size;
            (process.place.size != 0).then_some(process)
        })
    }

    /// Whether some of its Rust was compiled without overflow checks.
    pub(crate) fn overflow_wraps(&self) -> bool {
        self.world.get().is_some_and(|world| world.wraps)
    }

    /// A digest of its layout and its statements, wherever their files are.
    #[cfg(feature = "cluster")]
    pub(crate) fn digest(&self) -> u64 {
        let proctypes: Vec<_> = self.proctypes.iter().map(|it| (&it.name, it.active, &it.locals.image)).collect();
        let commands: Vec<_> = self.commands.iter().map(|it| &it.text).collect();
        // A module's text does not have the values that were spliced into it.
        let modules =
            self.modules().map(|it| format!("{:?}", (&it.circuit.system.variables, &it.circuit.system.components)));
        let symmetry = self.symmetry.as_ref().map(|symmetry| symmetry.digest(self.proctypes.len()));
        crate::cluster::digest(&(&self.globals.image, proctypes, self.places.len(), commands, modules, symmetry))
    }

    /// Stops zeroing the globals that no step reads, since something else may.
    pub(crate) fn keep_scratch(&mut self) {
        self.scratch.clear();
    }

    pub(super) fn world(&self) -> &World {
        self.world.get().unwrap_or_else(|| super::rust::refuse_foreign_handle())
    }

    /// The length of `state` without its padding.
    pub(super) fn len(&self, state: &[u8]) -> usize {
        self.globals.image.len() + self.processes(state).map(|process| process.place.size).sum::<usize>()
    }

    pub(super) fn proctype(&self, process: Process<'_>) -> &Proctype {
        &self.proctypes[process.place.proctype]
    }

    /// The live channels of `state` in the order of their numbers, each with the offset of its buffer.
    pub(super) fn channels<'m>(&'m self, state: &[u8]) -> impl Iterator<Item = (&'m Channel, usize)> {
        let locals = self.processes(state).map(|process| (&self.proctype(process).locals, process.locals));
        std::iter::once((&self.globals, 0))
            .chain(locals)
            .flat_map(|(segment, base)| segment.channels.iter().map(move |channel| (channel, base + channel.offset)))
    }
}
