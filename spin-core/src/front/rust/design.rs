//! The variables, channels and processes of a Rust model, as its user has listed them.

use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{Arc, PoisonError, Weak};

use spin_lang::ir::{ChannelType, Scope, Storage};
use spin_lang::limits;

use super::assembly::{Assembly, Recipe, scalar};
use super::events::Events;
use super::faults::{Conduit, LinkState};
use super::group::Birth;
use super::invocation::Describe;
use super::lineage::Lineage;
use super::memory::{self, Memory, MemoryBound};
use super::network::{MAX_NODES, Network, PeerNetwork, Queues, Wiring, queue_name};
use super::process::{Arguments, Termination};
use super::timer::Countdown;
use super::value::Values;
use super::{
    Chan, Copies, Definition, Faults, Group, Handle, Link, Object, Owner, Pid, Process, Shared, Timer, Value, context,
    resource, world,
};
use crate::machine::effect::Effect;
use crate::machine::error::ConfigError;
use crate::machine::frame::{Code, Outcome};
use crate::machine::symmetry::Symmetry;
use crate::machine::{Channel, Format, Machine, Variable};

type Part = Arc<dyn Fn(&mut Assembly) + Send + Sync>;

/// How traces show a variable.
#[derive(Clone, Copy)]
enum Listing {
    Variable,
    /// As they do a channel.
    Queue,
    Hidden,
}

/// A Rust model. Each check assembles it afresh, so interned values last only as long as its report.
#[derive(Clone, Default)]
pub struct Design {
    lineage: Lineage,
    variables: Vec<Part>,
    channels: Vec<Part>,
    processes: Vec<Part>,
    groups: Vec<Group>,
    networks: Vec<Wiring>,
    /// The index of the variable of each history.
    histories: Vec<(u32, Describe)>,
    keeps_pauses: bool,
    crash_limits: Vec<(usize, Vec<Pid>)>,
    /// The name of each stream of events.
    streams: Vec<String>,
    timers: Vec<Timer>,
    /// Each channel end that the model has given out, as the index of its variable and the count of its clones.
    ends: Vec<(u32, Weak<()>)>,
    /// The links that may fail by themselves, and where each was added.
    links: Vec<(Link, &'static Location<'static>)>,
    /// Where the first timer was added.
    clock: Option<&'static Location<'static>>,
    memory_bounds: memory::Bounds,
}

impl Design {
    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.channels.is_empty() && self.processes.is_empty()
    }

    /// Adds a variable that starts as any of `initial`.
    pub fn shared<T: Value>(&mut self, name: String, initial: Vec<T>) -> Shared<T> {
        self.variable(name, initial, if size_of::<T>() > 0 { Listing::Variable } else { Listing::Hidden })
    }

    fn variable<T: Value>(&mut self, name: String, initial: Vec<T>, listing: Listing) -> Shared<T> {
        self.variables.push(Arc::new(move |assembly| {
            let cell = assembly.world.allocate::<T>(Scope::Global, &mut assembly.globals.image);
            let values = assembly.world.values(cell.ty);
            let codes: Vec<_> = initial.iter().map(|value| values.encode(assembly.adopt(value))).collect();
            match codes[..] {
                [] => assembly.refuse(format!("`{name}` has no initial value, so the model would have no state")),
                [code] => cell.width.store(&mut assembly.globals.image, cell.offset as usize, code),
                [first, ..] => {
                    cell.width.store(&mut assembly.globals.image, cell.offset as usize, first);
                    assembly.add_initialiser(Code::Closure(Arc::new(move |frame| {
                        let index = frame.choosing().choose(codes.len());
                        cell.write(frame, codes[index]);
                        Outcome::Done
                    })));
                }
            }
            if std::mem::needs_drop::<T>() {
                assembly.count_resources(move |world| {
                    let value = world.values::<T>(cell.ty).reference(context::frame(|frame| cell.read(frame)));
                    resource::assert_unshared(value);
                    value.clone()
                });
            }
            let (storage, format) = (Storage::At(cell.offset), Format::Value(cell.ty));
            let variable = Variable { name: name.clone(), storage, width: cell.width, format };
            match listing {
                Listing::Variable => {
                    assembly.world.chosen.extend((initial.len() > 1).then_some(assembly.globals.variables.len()));
                    assembly.globals.variables.push(variable);
                }
                Listing::Queue => assembly.globals.queues.push(variable),
                Listing::Hidden => {}
            }
            assembly.world.variables.push(world::Variable { name: name.clone(), cell });
        }));
        Shared { design: self.lineage.id(), index: self.variables.len() as u32 - 1, ty: PhantomData }
    }

    /// A handle with a `claim` on the object in `variable`. It counts once it is in the initial state.
    pub fn claim<O: Object>(&mut self, variable: Shared<O>, claim: O::Claim) -> Handle<O> {
        let clones = Arc::new(());
        self.ends.push((variable.index, Arc::downgrade(&clones)));
        Handle::of_builder(variable, claim, clones)
    }

    /// Leaves out the steps that need more than so many of something.
    pub fn bound_memory(&mut self, bound: MemoryBound, most: usize) {
        self.memory_bounds[bound as usize] = Some(most);
    }

    /// Adds a stream of events.
    pub fn events<T: Value>(&mut self, name: String) -> Events<T> {
        self.streams.push(name);
        Events { design: self.lineage.id(), index: self.streams.len() as u32 - 1, ty: PhantomData }
    }

    /// The same model, in which each step records what it emits to `events`. Nothing may be added to it.
    ///
    /// # Errors
    /// If that stream belongs to another model.
    pub fn recording<T: Value>(&self, events: Events<T>) -> Result<Self, ConfigError> {
        if !self.lineage.ids().contains(&events.design) {
            return Err(ConfigError::Design("the stream of events belongs to another model".to_owned()));
        }
        let mut design = self.clone();
        design.variables.push(Arc::new(move |assembly| assembly.record_stream::<T>(events.index)));
        Ok(design)
    }

    /// Adds a timer.
    #[track_caller]
    pub fn timer(&mut self, name: String) -> Timer {
        let timer = Timer(self.shared(name, vec![Countdown(None)]), self.timers.len() as u32);
        self.clock.get_or_insert(Location::caller());
        self.timers.push(timer);
        timer
    }

    /// Adds a link that may fail by itself this many times.
    #[track_caller]
    pub fn link(&mut self, name: String, outages: u8) -> Link {
        let link = Link(self.shared(name, vec![LinkState::new(outages)]));
        self.links.extend((outages > 0).then_some((link, Location::caller())));
        link
    }

    fn conduit(&mut self, name: &str, faults: Faults) -> Conduit {
        Conduit { faults, budget: faults.budget.map(|it| self.shared(format!("{name}.faults_left"), vec![it])) }
    }

    /// Adds a network of `size` nodes.
    #[track_caller]
    pub fn network<M: Value>(&mut self, name: String, size: usize, faults: Faults) -> Network<M> {
        assert!((1..=MAX_NODES).contains(&size), "a network needs 1 to {MAX_NODES} nodes, and `{name}` has {size}");
        let names = || (0..size * size).map(|pair| queue_name(&name, &(pair % size), &(pair / size)));
        let queues: Vec<_> = names().map(|name| self.variable(name, vec![Vec::new()], Listing::Queue)).collect();
        let flags: Vec<_> = names().map(|name| self.variable(name, vec![false], Listing::Hidden)).collect();
        let names = (0..size).map(|id| format!("{name}[{id}]"));
        let requests: Vec<_> = names.map(|name| self.variable(name, vec![None], Listing::Hidden)).collect();
        let index = self.wire(name, faults, true);
        Network { first_queue: queues[0], first_flag: flags[0], first_requests: requests[0], index, size }
    }

    /// Makes `variable` a history. For a trace, `describe` tells of a pending call, from its process and its number.
    pub fn history<J>(
        &mut self,
        variable: Shared<J>,
        describe: impl Fn(Owner, usize) -> Option<Effect> + Send + Sync + 'static,
    ) {
        self.histories.push((variable.index, Arc::new(describe)));
    }

    /// Has every invocation start a step, so that none is postponed.
    pub fn keep_pauses(&mut self) {
        self.keeps_pauses = true;
    }

    /// Adds a network of symmetric nodes.
    pub fn peer_network<M: Value>(&mut self, name: String, faults: Faults) -> PeerNetwork<M> {
        let index = self.wire(name.clone(), faults, false);
        let empty = Queues::new(self.networks[index].conduit.forgets_order());
        PeerNetwork { queues: self.variable(name, vec![empty], Listing::Queue), index }
    }

    /// Makes the processes of `group` the members of `network`.
    #[track_caller]
    pub fn admit<M: Value>(&mut self, network: PeerNetwork<M>, group: Group) {
        assert!(self.lineage.ids().contains(&network.queues.design), "this network is another model's");
        let Wiring { name, members, .. } = &mut self.networks[network.index];
        assert!(group.count > 0, "`{name}` needs a member");
        assert!(members.replace(group).is_none(), "`{name}` has its members already");
    }

    fn wire(&mut self, name: String, faults: Faults, is_numbered: bool) -> usize {
        let conduit = self.conduit(&name, faults);
        self.networks.push(Wiring { name, conduit, bridges: Vec::new(), is_numbered, members: None });
        self.networks.len() - 1
    }

    /// Has all messages between `side` and the other nodes of `network` run over `link`.
    #[track_caller]
    pub fn bridge<M: Value>(&mut self, network: Network<M>, link: Link, side: Vec<usize>) {
        let designs = self.lineage.ids();
        assert!(designs.contains(&network.first_queue.design), "this network is another model's");
        let inside = network.nodes().filter(|node| side.contains(&node.id())).count();
        let is_proper = inside > 0 && inside < network.size && side.iter().all(|&id| id < network.size);
        assert!(is_proper, "one side of a bridge must be some of the {} nodes, and {side:?} is not", network.size);
        self.networks[network.index].bridges.push((link, side));
    }

    /// Lets at most this many of `group` crash.
    pub fn limit_crashes_in(&mut self, most: usize, group: Group) {
        self.limit_crashes(most, group.pids().map(|index| Pid::new(group.design, index)).collect());
    }

    /// Lets at most this many of `processes` crash.
    pub fn limit_crashes(&mut self, most: usize, processes: Vec<Pid>) {
        self.crash_limits.push((most, processes));
    }

    /// Adds a channel.
    pub fn chan<T: Value>(&mut self, name: String, capacity: usize, faults: Option<Faults>) -> Chan<T> {
        let conduit = self.conduit(&name, faults.unwrap_or_default());
        self.channels.push(Arc::new(move |assembly| {
            if faults.is_some() && capacity == 0 {
                assembly.refuse(format!("the faulty channel `{name}` needs a buffer: give it a capacity of 1 or more"));
            }
            let closed = assembly.world.allocate::<bool>(Scope::Global, &mut assembly.globals.image);
            assembly.world.closed.push(closed);
            assembly.world.conduits.push(conduit);
            let ty = ChannelType::new(u32::try_from(capacity).unwrap_or(u32::MAX), [scalar(Values::<T>::WIDTH)]);
            let (offset, values) = (assembly.globals.image.len(), assembly.world.type_index::<T>());
            if offset + ty.size() as usize > limits::SEGMENT_SIZE as usize {
                let limit = limits::SEGMENT_SIZE;
                assembly.refuse(format!("with `{name}` the buffers take more than {limit} bytes of every state"));
            } else {
                assembly.globals.image.resize(offset + ty.size() as usize, 0);
            }
            let formats = vec![Format::Value(values)];
            assembly.globals.channels.push(Channel { name: name.clone(), offset, ty: Arc::new(ty), formats });
            assembly.world.channels.push((name.clone(), values));
        }));
        Chan { design: self.lineage.id(), index: self.channels.len() as u32 - 1, ty: PhantomData }
    }

    /// Adds a process that starts with the system.
    pub fn spawn<D: Definition<Output: Termination>>(&mut self, process: Process<D>) -> Pid {
        let (Process { arguments, crashes }, pid) = (process, self.processes.len());
        self.processes.push(Arc::new(move |assembly| {
            assembly.world.processes.push(D::NAME);
            let arguments = assembly.adopt(&arguments);
            let inspected = arguments.clone();
            assembly.inspect(D::NAME, Arc::new(move |inspection| D::inspect(&inspected, inspection)));
            if std::mem::needs_drop::<D::Arguments>() {
                if resource::is_shared(&arguments, &|| D::inspect(&arguments, &mut Default::default())) {
                    assembly.refuse(format!("in the arguments of `{}`, {}", D::NAME, resource::IN_ARC));
                }
                let arguments = arguments.clone();
                assembly.count_resources(move |_| arguments.clone());
            }
            let proctype = assembly.proctypes.len();
            let instance = assembly.add_proctype(Recipe {
                name: D::NAME,
                is_spawned: false,
                can_crash: crashes.is_some(),
                declare: &|body| {
                    body.declare_result::<D::Output>();
                    arguments.clone().declare_constants(body);
                },
                build: &D::build,
                finish: judge::<D::Output>,
            });
            if let Some(crashes) = &crashes {
                assembly.add_crashes((pid, proctype, instance), crashes, arguments.clone());
            }
        }));
        Pid::new(self.lineage.id(), pid)
    }

    /// Adds `count` copies of a process, which start with the system.
    pub fn spawn_symmetric<D: Definition<Output: Termination>>(&mut self, count: usize, process: &Process<D>) -> Group {
        let (first, limit) = (self.processes.len(), limits::PROCESSES);
        if count > limit as usize {
            let refusal = format!("a model can have {limit} processes, and this one spawns {count} of `{}`", D::NAME);
            self.processes.push(Arc::new(move |assembly| assembly.refuse(refusal.clone())));
            return Group { design: self.lineage.id(), first, count: 0 };
        }
        (0..count).for_each(|_| _ = self.spawn(process.clone()));
        let group = Group { design: self.lineage.id(), first, count };
        self.groups.extend((count > 1).then_some(group));
        group
    }

    /// The machine of the model.
    ///
    /// # Errors
    /// If its parts do not fit together.
    pub fn machine(&self) -> Result<Machine, ConfigError> {
        // It clones, compares and shows the user's values, and may find that those cannot be checked.
        spin_engine::watchdog::catch_refusal(|| spin_engine::panic::catch(|| self.assemble()))
            .map_err(ConfigError::Design)?
            .map_err(|panic| ConfigError::Design(format!("building the model {panic}")))?
    }

    fn assemble(&self) -> Result<Machine, ConfigError> {
        let mut assembly = Assembly::new(self.lineage.ids());
        assembly.world.streams.names.clone_from(&self.streams);
        if !(1..=limits::PROCESSES as usize).contains(&self.processes.len()) {
            let (count, limit) = (self.processes.len(), limits::PROCESSES);
            return Err(ConfigError::Design(format!(
                "a model needs 1 to {limit} processes, and this one spawns {count}"
            )));
        }
        self.variables.iter().chain(&self.channels).for_each(|part| part(&mut assembly));
        assembly.world.networks.clone_from(&self.networks);
        assembly.world.histories.variables.clone_from(&self.histories);
        // A postponed call is kept under its pid, which symmetry would have to rename.
        let is_numbered = !self.networks.is_empty() && !assembly.world.has_peers() && self.groups.is_empty();
        if is_numbered && !self.histories.is_empty() && !self.keeps_pauses {
            assembly.allow_postponing(self.processes.len());
        }
        assembly.limited = self.crash_limits.iter().flat_map(|(_, pids)| pids).map(|pid| pid.index()).collect();
        let add_process = |part: &Part| {
            let (proctype, start) = (assembly.proctypes.len(), assembly.globals.image.len());
            part(&mut assembly);
            Birth { proctype, globals: start..assembly.globals.image.len() }
        };
        let births: Vec<_> = self.processes.iter().map(add_process).collect();
        self.account_for_ends(&mut assembly);
        assembly.limit_crashes(&self.crash_limits);
        assembly.world.heap =
            super::heap::Heap::new(&assembly.world, &mut assembly.globals.image, assembly.expects_objects);
        assembly.world.weak_memory = Memory::new(&assembly.world, &mut assembly.globals.image, self.memory_bounds);
        if let Some(caller) = self.clock {
            assembly.add_clock(&self.timers, caller);
        }
        self.links.iter().for_each(|&(link, caller)| assembly.add_outages(link, caller));
        let mut machine = assembly.finish()?;
        if !self.groups.is_empty() {
            machine.symmetry = Some(Symmetry::new(Copies::new(&machine, &self.groups, &births)));
        }
        Ok(machine)
    }

    /// An end that was not seen in any argument or variable may be in an `Arc` in one that cannot be looked into. It would
    /// keep its channel open, and the checker would take that to be closed.
    fn account_for_ends(&self, assembly: &mut Assembly) {
        let adopted = std::mem::take(assembly.world.adopted.get_mut().unwrap_or_else(PoisonError::into_inner));
        let is_astray =
            |clones: &Weak<()>| clones.strong_count() > adopted.get(&clones.as_ptr().addr()).copied().unwrap_or(0);
        if let Some(((variable, _), (proctype, argument))) =
            self.ends.iter().find(|it| is_astray(&it.1)).zip(assembly.world.opaque)
        {
            let channel = &assembly.world.variables[*variable as usize].name;
            assembly.refuse(format!(
                "no process is seen to hold one of the ends of `{channel}`, and it may be in an `Arc` in the argument \
                 `{argument}` of `{proctype}`, which cannot be looked into: derive `Debug` for that, or `drop` the ends \
                 that no process is given"
            ));
        }
    }
}

/// Fails the step if the result in `slot` is an error, since nobody else can see that.
fn judge<T: Termination>(step: &super::Step<'_>, slot: u32) {
    let slot = &step.world.slots[slot as usize];
    let Some(cell) = slot.cell() else { return };
    let result = step.world.values::<T>(cell.ty).get(context::frame(|frame| cell.read(frame)));
    if result.is_failure() {
        let fault = crate::machine::fault::Fault::Panic(format!("the process returns `{result:?}`"));
        context::frame(|frame| frame.fail(fault));
    }
    slot.park(step.world);
}
