//! Puts the functions of a Rust model together into a [`Machine`].

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use spin_lang::Position;
use spin_lang::ir::{Kind, Marks, ProctypeId, Scalar, Scope, Turn};

use super::body::Setting;
use super::edge::{self, Instance, Purpose, StepCode};
use super::log::Log;
use super::resource::Parked;
use super::route::{Node, Passage};
use super::world::Cell;
use super::{Arm, Body, Step, World, task};
use crate::machine::error::ConfigError;
use crate::machine::frame::{Code, Frame, Outcome};
use crate::machine::{
    ANY_CHANNEL, Citation, Command, ControlLocation, Edge, Environment, Exit, Machine, NO_PARTNER, Proctype, Segment,
};

#[derive(Default)]
pub(super) struct Assembly {
    pub(super) world: World,
    /// Where the steps will find the world, once it is complete.
    sealed: Arc<OnceLock<World>>,
    pub(super) globals: Segment,
    pub(super) proctypes: Vec<Proctype>,
    pub(super) locations: Vec<ControlLocation>,
    /// The locations at which a process waits. The call of a helper is none.
    pub(super) waits: HashSet<u32>,
    /// The processes whose crashes are limited, and for each that is added, the cell that says whether it has ever crashed.
    pub(super) limited: HashSet<usize>,
    pub(super) crash_records: Vec<(usize, Cell)>,
    /// The proctypes that have had a `loop` or a `while` so far.
    pub(super) looping: HashSet<usize>,
    pub(super) environment: Option<Environment>,
    pub(super) disconnected: Vec<(usize, Citation)>,
    commands: Vec<Command>,
    /// Whether some process seems to create locks or channels.
    pub(super) expects_objects: bool,
    pub(super) spawnable: HashMap<TypeId, ProctypeId>,
    /// The log of the calls at some depth, by their proctype and the offset of what they park, which tells their fiber.
    pub(super) logs: HashMap<(usize, u32, u32), Cell>,
    /// The helpers being added, outermost first.
    pub(super) calls: Vec<TypeId>,
    config_error: Option<ConfigError>,
}

/// How to add a proctype.
pub(super) struct Recipe<'a> {
    pub(super) name: &'a str,
    pub(super) is_spawned: bool,
    pub(super) can_crash: bool,
    /// Declares its result, and then its parameters.
    pub(super) declare: &'a dyn Fn(&mut Body<'_>),
    pub(super) build: &'a dyn Fn(&mut Body<'_>),
    /// Deals with the slot of its result.
    pub(super) finish: fn(&Step<'_>, u32),
}

impl Assembly {
    pub(super) fn new(designs: Vec<u32>) -> Self {
        let world = World::new(designs);
        world.values_of().encode(Vec::<Parked>::new());
        world.values_of().encode(Log::default());
        Self { world, locations: vec![ControlLocation::default()], ..Self::default() }
    }

    pub(super) fn refuse(&mut self, message: String) {
        self.config_error.get_or_insert(ConfigError::Design(message));
    }

    /// The first of this many new nodes.
    pub(super) fn reserve(&mut self, nodes: u32) -> u32 {
        let first = self.world.nodes.len() as u32;
        self.world.nodes.resize((first + nodes) as usize, Node::Stop(0));
        first
    }

    pub(super) fn add_node(&mut self, node: Node) -> u32 {
        self.world.nodes.push(node);
        self.world.nodes.len() as u32 - 1
    }

    /// The node of a location at which a process of `proctype` stays for good.
    pub(super) fn add_final_location(&mut self, proctype: usize, has_crashed: bool) -> (u32, u32) {
        let setting = Setting { marks: Marks { end: true, ..Marks::default() }, ..Setting::default() };
        let location = self.add_location(proctype, &setting);
        self.locations[location as usize].crashed = has_crashed;
        (location, self.add_node(Node::Stop(location)))
    }

    /// A cell for what is parked. Every process has one and few ever use it, so it is narrower than its type asks for.
    pub(super) fn allocate_parked(&self, locals: &mut Vec<u8>) -> Cell {
        Cell { ty: self.world.type_index::<Vec<Parked>>(), ..self.world.allocate::<i16>(Scope::Local, locals) }
    }

    /// Adds a proctype. Returns the copy of its function.
    pub(super) fn add_proctype(&mut self, recipe: Recipe<'_>) -> Instance {
        let Recipe { name, is_spawned, can_crash, declare, build, finish } = recipe;
        let (id, mut locals) = (self.proctypes.len(), Segment::default());
        let parked = self.allocate_parked(&mut locals.image);
        if is_spawned {
            assert_eq!(locals.image.len(), task::FLAGS, "the flags of a spawned process follow what it has parked");
            locals.image.extend([0; 2]);
        }
        let (start, finished) = self.add_final_location(id, false);
        let cancelled = match is_spawned {
            true => Some(self.add_node(Node::Pass(Passage::Finish(task::finish_aborted, World::UNIT), finished))),
            false => can_crash.then(|| self.add_final_location(id, true).1),
        };
        self.proctypes.push(Proctype {
            name: name.into(),
            active: (!is_spawned).into(),
            start: start as usize,
            listens: 0,
            locals,
            parameters: Vec::new(),
            reservations: Vec::new(),
        });

        let exit = self.reserve(1);
        let instance = Instance { index: 0, nodes: 0, tags: 0, parked, log: parked, is_spawned, can_crash };
        let mut body = Body::new(self, id, instance, (exit, cancelled));
        declare(&mut body);
        let cells = body.parameters.iter().filter_map(|&slot| body.assembly.world.slots[slot as usize].cell());
        let parameters = cells.map(|cell| (cell.offset as usize, scalar(cell.width))).collect();
        body.describe(build);
        // A result that nobody takes is dropped like a local.
        let has_result = body.assembly.world.slots[body.result as usize].cell().is_some();
        let last =
            if has_result { body.add_release(Setting::default(), 0, body.last_line, finished).0 } else { finished };
        body.assembly.world.nodes[exit as usize] = Node::Pass(Passage::Finish(finish, body.result), last);

        // The way to the first location is a route like any other, since a parameter can be dead on arrival.
        let (instance, file) = (body.instance, body.file.into());
        let code = self.add_start(instance, Arc::new(|step| step.to(0)));
        self.commands.push(Command { code, position: Position { file, line: 0 }, text: "".into() });
        self.world.outline.entries.insert(id, instance.nodes);
        self.proctypes[id].parameters = parameters;
        self.proctypes[id].locals.initialisers.push(self.commands.len() - 1);
        self.mark_end_locations(instance.nodes);
        for index in 0..self.world.fibers.len() {
            if self.world.fibers[index].proctype == id {
                let first_copy = self.locations.len() as u32;
                self.mark_end_locations(self.world.fibers[index].call.entry);
                self.world.fibers[index].locations.extend(first_copy..self.locations.len() as u32);
            }
        }
        instance
    }

    pub(super) fn add_location(&mut self, proctype: usize, setting: &Setting) -> u32 {
        let Setting { marks, labels, slots, callers_slots, .. } = setting.clone();
        let callers_slots = callers_slots.into();
        self.locations.push(ControlLocation {
            proctype,
            marks,
            labels,
            slots,
            callers_slots,
            ..ControlLocation::default()
        });
        self.locations.len() as u32 - 1
    }

    /// A command that runs `code` to bring a process to its first location.
    pub(super) fn add_start(&mut self, instance: Instance, code: Arc<StepCode>) -> Code {
        let (arm, position, loaded) = (Arm::Statement, ("", 0), Box::default());
        let edge = edge::Edge {
            code,
            arm,
            instance,
            location: 0,
            position,
            is_atomic: false,
            branch: 0,
            is_wait: false,
            is_after_loop: false,
            loaded,
        };
        self.add_command(edge, Purpose::Start)
    }

    fn add_command(&mut self, edge: edge::Edge, purpose: Purpose) -> Code {
        let index = self.world.edges.len();
        self.world.edges.push(edge);
        self.in_world(move |frame, world| edge::run(world, frame, &world.edges[index], purpose))
    }

    /// Code that is given the complete world.
    pub(super) fn in_world(&self, code: impl Fn(&mut Frame, &World) -> Outcome + Send + Sync + 'static) -> Code {
        let sealed = self.sealed.clone();
        Code::Closure(Arc::new(move |frame| code(frame, sealed.get().expect("the machine is complete"))))
    }

    /// Adds a command that is on no edge, and that the call at `caller` asked for. Returns its index.
    pub(super) fn cite(&mut self, code: Code, caller: &Location<'_>, text: &str) -> usize {
        let position = Position { file: caller.file().into(), line: caller.line() };
        self.commands.push(Command { code, position, text: text.into() });
        self.commands.len() - 1
    }

    /// Adds code that runs as the initial state is created.
    pub(super) fn add_initialiser(&mut self, code: Code) {
        self.globals.initialisers.push(self.commands.len());
        self.commands.push(Command { code, position: Position { file: "".into(), line: 0 }, text: "".into() });
    }

    pub(super) fn add_edge(&mut self, edge: edge::Edge, text: &str) {
        let edge::Edge { location, arm, position: (file, line), .. } = edge;
        self.world.commands.insert(self.commands.len(), self.world.edges.len() as u32);
        let (code, position) = (self.add_command(edge, Purpose::Move), Position { file: file.into(), line });
        let has_rendezvous = self.globals.channels.iter().any(|channel| channel.ty.capacity == 0);
        let edge = Edge {
            code: code.clone(),
            exit: Exit { location: 0, turn: Turn::Yield },
            needs: NO_PARTNER,
            listens: if matches!(arm, Arm::Await | Arm::Operation) && has_rendezvous { ANY_CHANNEL } else { 0 },
            precedence: spin_lang::ir::Precedence { yields_from: (arm == Arm::Else).then_some(0), after_escape: false },
            in_d_step: false,
            free: true,
            command: self.commands.len(),
        };
        self.commands.push(Command { code, position, text: text.into() });
        let location = &mut self.locations[location as usize];
        (location.needs, location.listens) = (NO_PARTNER, location.listens | edge.listens);
        self.proctypes[location.proctype].listens |= edge.listens;
        location.edges = std::mem::take(&mut location.edges).into_iter().chain([edge]).collect();
    }

    pub(super) fn finish(mut self) -> Result<Machine, ConfigError> {
        self.refuse_impossible_faults();
        if let Some(config_error) = self.config_error {
            return Err(config_error);
        }
        let location_width = Machine::location_width(self.locations.len() - 1);
        for location in &mut self.locations[1..] {
            location.size = location_width as usize + self.proctypes[location.proctype].locals.image.len();
        }
        skip_jumps(&mut self.world.nodes);
        let options = self
            .locations
            .iter()
            .flat_map(|location| location.labels.iter().map(move |label| (label, &location.edges)));
        let options = options.flat_map(|(label, edges)| edges.iter().map(move |edge| (label.0 as usize, edge.command)));
        let labelled = options.map(|(label, command)| (self.world.labels[label].into(), command)).collect();
        let chosen = std::mem::take(&mut self.world.chosen);
        let memory = self.sealed.get_or_init(|| self.world).memory.clone();
        let Self { globals, proctypes, locations, commands, sealed, environment, disconnected, .. } = self;
        Ok(Machine {
            labelled,
            disconnected,
            globals,
            proctypes,
            locations,
            commands,
            location_width,
            memory,
            chosen,
            environment,
            ..Machine::new(sealed)
        })
    }
}

/// The type of a cell that holds codes.
pub(super) fn scalar(width: spin_lang::ir::Width) -> Scalar {
    Scalar { width, mask: -1, kind: Kind::Number }
}

/// Replaces each plain jump with what it leads to. The macro puts a step into any loop that has none.
fn skip_jumps(nodes: &mut [Node]) {
    for index in 0..nodes.len() {
        while let Node::Pass(Passage::Nothing, next) = nodes[index] {
            nodes[index] = nodes[next as usize].clone();
        }
    }
}
