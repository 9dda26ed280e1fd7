//! Puts the functions of a Rust model together into a [`Machine`].

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use spin_lang::Position;
use spin_lang::ir::{Kind, Marks, ProctypeId, Scalar, Scope, Turn};

use super::body::Setting;
use super::resource::Parked;
use super::route::{Node, Passage};
use super::step::{Instance, StepCode};
use super::world::Cell;
use super::{Arm, Body, Definition, Step, Stored, World, task};
use crate::machine::error::ConfigError;
use crate::machine::frame::{Code, Frame, Outcome};
use crate::machine::screen::Screen;
use crate::machine::{
    ANY_CHANNEL, Citation, Command, ControlLocation, Edge, Environment, Exit, Machine, NO_PARTNER, Proctype, Segment,
};

pub(super) struct Assembly {
    pub(super) world: World,
    /// Where the steps will find the world, once it is complete.
    sealed: Arc<OnceLock<World>>,
    pub(super) globals: Segment,
    pub(super) proctypes: Vec<Proctype>,
    /// For each proctype, the node at which it has finished.
    pub(super) exits: Vec<u32>,
    pub(super) locations: Vec<ControlLocation>,
    /// The locations at which a process waits. The call of a helper is none.
    pub(super) waits: HashSet<u32>,
    pub(super) environment: Option<Environment>,
    pub(super) disconnected: Vec<(usize, Citation)>,
    commands: Vec<Command>,
    tags: u32,
    spawnable: HashMap<TypeId, ProctypeId>,
    /// The helpers being added, outermost first.
    pub(super) calls: Vec<TypeId>,
    config_error: Option<ConfigError>,
}

impl Assembly {
    pub(super) fn new(designs: Vec<u32>) -> Self {
        let world = World::new(designs);
        world.values_of().encode(Vec::<Parked>::new());
        let (sealed, globals, proctypes, commands, spawnable, calls, exits, environment) = Default::default();
        let locations = vec![ControlLocation::default()];
        Self {
            world,
            sealed,
            globals,
            proctypes,
            exits,
            locations,
            waits: HashSet::new(),
            environment,
            commands,
            disconnected: Vec::new(),
            tags: 0,
            spawnable,
            calls,
            config_error: None,
        }
    }

    pub(super) fn refuse(&mut self, message: String) {
        self.config_error.get_or_insert(ConfigError::Design(message));
    }

    /// The first of this many new nodes, and of this many new tags.
    pub(super) fn reserve(&mut self, nodes: u32, tags: u32) -> (u32, u32) {
        let first = (self.world.nodes.len() as u32, self.tags);
        self.world.nodes.resize((first.0 + nodes) as usize, Node::Stop(0));
        self.tags += tags;
        first
    }

    pub(super) fn body(&mut self, proctype: usize, parked: Cell, exit: u32) -> Body<'_> {
        let (parameters, inherited, result, file, location, glued, shared_constants, is_call, started) =
            Default::default();
        let instance = Instance { nodes: 0, tags: 0, parked };
        Body {
            assembly: self,
            proctype,
            instance,
            parameters,
            inherited,
            result,
            exit,
            file,
            location,
            glued,
            shared_constants,
            is_call,
            started,
        }
    }

    /// The proctype that `spawn!` starts for `D`.
    pub(super) fn spawnable<D: Definition<Arguments: Stored>>(&mut self) -> ProctypeId {
        if let Some(&known) = self.spawnable.get(&TypeId::of::<D>()) {
            return known;
        }
        let id = ProctypeId(self.proctypes.len() as u32);
        self.spawnable.insert(TypeId::of::<D>(), id);
        let calls = std::mem::take(&mut self.calls);
        self.add_proctype(D::NAME, 0, &D::Arguments::declare_cells, D::build);
        self.calls = calls;
        id
    }

    /// Adds a proctype, of which this many processes are `active` from the start. Returns the copy of its function.
    pub(super) fn add_proctype(
        &mut self,
        name: &str,
        active: u32,
        declare_parameters: &dyn Fn(&mut Body<'_>),
        build: fn(&mut Body<'_>),
    ) -> Instance {
        let (id, mut locals) = (self.proctypes.len(), Segment::default());
        // Each process numbers its own tags, so that copies of one can take over what the others have parked.
        let outer_tags = std::mem::take(&mut self.tags);
        // Every process has this cell and few ever use it, so it is narrower than its type asks for.
        let parked = Cell {
            ty: self.world.type_index::<Vec<Parked>>(),
            ..self.world.allocate::<i16>(Scope::Local, &mut locals.image)
        };
        if active == 0 {
            assert_eq!(locals.image.len(), task::FLAGS, "the flags of a spawned process follow what it has parked");
            locals.image.extend([0; 2]);
        }
        let finished =
            self.add_location(id, &Setting { marks: Marks { end: true, ..Marks::default() }, ..Setting::default() });
        let (exit, _) = self.reserve(1, 0);
        self.world.nodes[exit as usize] = Node::Stop(finished);
        self.exits.push(exit);
        let start = finished as usize;
        self.proctypes.push(Proctype {
            name: name.into(),
            active,
            start,
            listens: 0,
            locals,
            parameters: Vec::new(),
            reservations: Vec::new(),
        });

        let mut body = self.body(id, parked, exit);
        declare_parameters(&mut body);
        let cells = body.parameters.iter().filter_map(|&slot| body.assembly.world.slots[slot as usize].cell());
        let parameters = cells.map(|cell| (cell.offset as usize, scalar(cell.width))).collect();
        build(&mut body);

        // The way to the first location is a route like any other, since a parameter can be dead on arrival.
        let (instance, file) = (body.instance, body.file.into());
        let code = self.add_command(instance, false, Arm::Statement, Box::new(|step| step.to(0)));
        self.commands.push(Command { code, position: Position { file, line: 0 }, text: "".into() });
        self.world.outline.entries.insert(id, instance.nodes);
        self.proctypes[id].parameters = parameters;
        self.proctypes[id].locals.initialisers.push(self.commands.len() - 1);
        self.mark_end_locations(instance.nodes);
        self.tags = outer_tags;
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

    pub(super) fn add_command(&self, instance: Instance, atomic: bool, arm: Arm, code: Box<StepCode>) -> Code {
        self.in_world(move |frame, world| {
            if arm == Arm::Stuck && !frame.timeout {
                return Outcome::Blocked;
            }
            Step { world, instance, rounds: 0.into() }.run(frame, atomic, &*code)
        })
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

    pub(super) fn add_edge(&mut self, location: u32, arm: Arm, code: Code, position: Position, text: &str) {
        let has_rendezvous = self.globals.channels.iter().any(|channel| channel.ty.capacity == 0);
        let edge = Edge {
            code: code.clone(),
            exit: Exit { location: 0, turn: Turn::Yield },
            needs: NO_PARTNER,
            screen: Screen::OPEN,
            listens: if arm == Arm::Operation && has_rendezvous { ANY_CHANNEL } else { 0 },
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
