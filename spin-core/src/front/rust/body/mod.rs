//! What the generated code of a `#[proctype]` describes its function to.
//!
//! The function numbers its own nodes and the tags of its locals from 0. Node 0 is its entry. Each node is described
//! once: as a location with edges, or as something that happens on the way to another node.

mod calls;
mod passages;

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use spin_lang::Position;
use spin_lang::ir::{LabelId, Marks, Scope};

use super::assembly::Assembly;
use super::blocking::AwaitKind;
use super::call::Site;
use super::crash::Function;
use super::each::Loop;
use super::edge::{Edge, Instance, StepCode};
use super::local::{Mode, Slot, Storage};
use super::log::Log;
use super::outline::Branch;
use super::route::Node;
use super::world::Cell;
use super::{Each, Flow, Local, Shared, Step, Value, World, resource};

/// What the tags of a helper's locals count from, beyond those of its caller.
const TAGS_PER_CALL: u32 = 1 << 24;

/// How a trace cites a step: its line and its text.
pub type Citation = (u32, &'static str);

/// When an edge is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    /// Always. It never accepts a rendezvous.
    Statement,
    /// Always, and also when a rendezvous is on offer.
    Await,
    /// An arm of `select!` with nothing to await: a condition, or `stuck`.
    Condition,
    /// An arm with an operation or a future, which is tried when a rendezvous is on offer too.
    Operation,
    /// When no earlier edge of its location is executable.
    Else,
}

/// What a location is like, apart from its edges. A helper's locations inherit all but the marks from its call.
#[derive(Clone, Default)]
pub(super) struct Setting {
    pub(super) atomic: bool,
    pub(super) marks: Marks,
    pub(super) labels: Vec<LabelId>,
    /// The slots that are live.
    pub(super) slots: Vec<u32>,
    /// The slots that are live in the functions that have called this one.
    pub(super) callers_slots: Vec<u32>,
}

/// One function, being added to one process.
pub struct Body<'a> {
    pub(super) assembly: &'a mut Assembly,
    pub(super) proctype: usize,
    pub(super) instance: Instance,
    pub(super) parameters: Vec<u32>,
    /// What the locations of a helper take over from its call.
    inherited: Setting,
    /// The slots of the parameters that are `&mut`.
    lent: Vec<u32>,
    pub(super) result: u32,
    /// The nodes that returning leads to, and being cancelled, if it can be.
    exits: (u32, Option<u32>),
    pub(super) file: &'static str,
    pub(super) last_line: u32,
    /// The latest location and what it is like.
    location: (u32, Setting),
    /// The calls of the edge being described, and whether it awaits anything else.
    calls: Vec<u32>,
    awaits_operation: bool,
    /// The variable and the name of each `Shared` parameter that is a constant, to refuse two that alias.
    shared_constants: Vec<(u32, &'static str)>,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        assembly: &'a mut Assembly,
        proctype: usize,
        instance: Instance,
        exits: (u32, Option<u32>),
    ) -> Self {
        Self {
            assembly,
            proctype,
            instance,
            parameters: Vec::new(),
            inherited: Setting::default(),
            lent: Vec::new(),
            result: World::UNIT,
            exits,
            file: "",
            last_line: 0,
            location: (0, Setting::default()),
            calls: Vec::new(),
            awaits_operation: false,
            shared_constants: Vec::new(),
        }
    }

    /// Has `build` describe the function, whose parameters have been declared.
    pub(super) fn describe(&mut self, build: &dyn Fn(&mut Body<'_>)) {
        // Calls at the same depth never overlap, so they share a log.
        let key = (self.proctype, self.instance.parked.offset, self.instance.tags / TAGS_PER_CALL);
        self.instance.log = self.assembly.logs.get(&key).copied().unwrap_or_else(|| self.allocate::<Log>());
        let is_new = self.assembly.logs.insert(key, self.instance.log).is_none();
        let world = &mut self.assembly.world;
        world.logs.extend(is_new.then_some((self.proctype, self.instance.log)));
        let first = self.parameters.first().copied().unwrap_or(world.slots.len() as u32);
        self.instance.index = world.functions.len() as u32;
        world.functions.push(Function { slots: first..world.slots.len() as u32, ending: 0, last_release: None });
        build(self);
        if let Some(cancelled) = self.exits.1 {
            let setting = Setting {
                callers_slots: self.inherited.callers_slots.clone(),
                slots: self.lent.clone(),
                ..Setting::default()
            };
            let (node, location) = self.add_release(setting, self.instance.tags, self.last_line, cancelled);
            let function = &mut self.assembly.world.functions[self.instance.index as usize];
            (function.ending, function.last_release) = (node, Some(location));
        }
    }

    /// Starts the description. `increment` is compiled with the function, and shows whether overflow panics there.
    #[track_caller]
    pub fn begin(&mut self, file: &'static str, last_line: u32, nodes: u32, increment: fn(u8) -> u8) {
        self.assembly.world.outline.attributes.insert(std::panic::Location::caller());
        (self.file, self.last_line, self.instance.nodes) = (file, last_line, self.assembly.reserve(nodes));
        self.assembly.world.wraps |= spin_engine::panic::catch(|| increment(std::hint::black_box(u8::MAX))).is_ok();
    }

    /// Says that the function seems to create locks or channels.
    pub fn expect_objects(&mut self) {
        self.assembly.expects_objects = true;
    }

    /// Says that the function seems to abort processes.
    pub fn expect_aborts(&mut self) {
        self.assembly.world.expects_aborts = true;
    }

    /// The function's text, which starts at `line`.
    pub fn text(&mut self, line: u32, text: &'static str) {
        self.assembly.world.outline.texts.insert((self.file, line, text));
    }

    pub(super) fn allocate<T: Value>(&mut self) -> Cell {
        self.assembly.world.allocate::<T>(Scope::Local, &mut self.assembly.proctypes[self.proctype].locals.image)
    }

    fn add_slot(&mut self, name: Option<&'static str>, storage: Storage, tag: u32) -> u32 {
        self.assembly.world.slots.push(Slot { name, storage, tag: Some(self.instance.tags + tag) });
        self.assembly.world.slots.len() as u32 - 1
    }

    pub(super) fn add_parameter(&mut self, storage: Storage) {
        let slot = self.add_slot(None, storage, 0);
        self.parameters.push(slot);
    }

    fn storage<T: Value, M: Mode<T>>(&mut self) -> Storage {
        match TypeId::of::<T>() == TypeId::of::<()>() && M::OWNED {
            true => Storage::constant(()),
            false => Storage::Cell { cell: self.allocate::<T>(), owned: M::OWNED },
        }
    }

    pub(super) fn declare_result<T: Value>(&mut self) {
        let storage = self.storage::<T, super::Owned>();
        self.result = self.add_slot(None, storage, 0);
    }

    /// A local, or with no name, a temporary. All of them come before the first edge.
    pub fn local<T: Value, M: Mode<T>>(&mut self, name: Option<&'static str>, tag: u32) -> Local<T, M> {
        let storage = self.storage::<T, M>();
        let slot = self.add_slot(name, storage, tag);
        self.assembly.world.functions[self.instance.index as usize].slots.end = slot + 1;
        Local::new(slot)
    }

    /// A parameter that is never assigned.
    pub fn parameter<T>(&mut self, index: usize, name: &'static str, tag: u32) -> Local<T> {
        let slot = &mut self.assembly.world.slots[self.parameters[index] as usize];
        (slot.name, slot.tag) = (Some(name), Some(self.instance.tags + tag));
        Local::new(self.parameters[index])
    }

    /// A `&T` parameter.
    pub fn borrowed_parameter<T: Clone + 'static>(&mut self, index: usize, name: &'static str) -> Local<T> {
        let (parameter, is_call) = (self.parameter(index, name, 0), self.instance.tags > 0);
        // A new process has no lender, as in Rust. One that starts with the system has a copy, which nothing counts.
        let is_refused = !is_call && self.constant(parameter).is_none_or(|it| resource::holds_any(&it));
        if is_refused {
            let process = self.assembly.proctypes[self.proctype].name.clone();
            self.assembly
                .refuse(format!("`{process}` cannot borrow `{name}` when it starts as a process: pass that by value"));
        }
        parameter
    }

    /// A `&mut T` parameter.
    pub fn lent_parameter<T>(&mut self, index: usize, name: &'static str) -> Local<T> {
        let parameter = self.parameter(index, name, 0);
        self.assembly.world.slots[parameter.slot as usize].tag = None;
        self.lent.push(parameter.slot);
        parameter
    }

    /// A `mut` parameter, which is in the state even if it starts as a constant.
    pub fn mutable_parameter<T: Value>(&mut self, index: usize, name: &'static str, tag: u32) -> Local<T> {
        let parameter = self.parameter(index, name, tag);
        if let Some(value) = self.constant(parameter) {
            let cell = self.allocate::<T>();
            let Assembly { world, proctypes, .. } = &mut *self.assembly;
            let image = &mut proctypes[self.proctype].locals.image;
            cell.width.store(image, cell.offset as usize, world.values(cell.ty).encode(value));
            world.slots[parameter.slot as usize].storage = Storage::Cell { cell, owned: true };
        }
        parameter
    }

    /// A `Shared` parameter.
    pub fn shared_parameter<T: Value>(&mut self, index: usize, name: &'static str) -> Local<Shared<T>> {
        let parameter = self.parameter::<Shared<T>>(index, name, 0);
        if let Some(Shared { index, .. }) = self.constant(parameter) {
            if let Some((_, other)) = self.shared_constants.iter().find(|(known, _)| *known == index) {
                let process = self.assembly.proctypes[self.proctype].name.clone();
                self.assembly.refuse(format!(
                    "`{process}` is given one `Shared` as both `{other}` and `{name}`, which would be two `&mut` to one value"
                ));
            }
            self.shared_constants.push((index, name));
        }
        parameter
    }

    fn constant<T: Clone + 'static>(&self, local: Local<T>) -> Option<T> {
        match &self.assembly.world.slots[local.slot as usize].storage {
            Storage::Constant { value, .. } => value.downcast_ref().cloned(),
            Storage::Cell { .. } => None,
        }
    }

    /// Where the function puts what it returns.
    pub fn result<T>(&mut self) -> Local<T> {
        Local::new(self.result)
    }

    /// The progress of a `for` loop with these `bindings`, whose iterator has this `tag`.
    pub fn each(&mut self, bindings: &[u32], tag: u32) -> Each {
        let number = self.assembly.world.loops.len() as u32;
        let each = Each { items: self.allocate::<Vec<i32>>(), index: self.allocate::<i32>(), number };
        let (proctype, function, tag) = (self.proctype, self.instance.index, self.instance.tags + tag);
        self.assembly.world.loops.push(Loop { proctype, function, each, bindings: bindings.into(), tag });
        each
    }

    /// Goes before the first location of a loop that may go round any number of times.
    pub fn enter_loop(&mut self) {
        self.assembly.looping.insert(self.proctype);
    }

    /// A location. The edges that follow are its own. If it `waits`, an `end!()` covers nothing after it.
    pub fn location(
        &mut self,
        node: u32,
        atomic: bool,
        waits: bool,
        progress: bool,
        labels: &[&'static str],
        slots: &[u32],
    ) {
        let mut setting = self.inherited.clone();
        setting.atomic |= atomic;
        setting.marks = Marks { progress, ..Marks::default() };
        setting.labels.extend(labels.iter().map(|it| LabelId(self.assembly.world.labels.insert_full(it).0 as u32)));
        setting.slots.extend(slots);
        self.location = (self.assembly.add_location(self.proctype, &setting), setting);
        self.assembly.waits.extend(waits.then_some(self.location.0));
        self.set(node, Node::Stop(self.location.0));
    }

    /// An edge of the latest location, whose code takes the slots `loaded` out of the state.
    pub fn edge(
        &mut self,
        arm: Arm,
        citation: Citation,
        loaded: &[u32],
        code: impl Fn(&Step<'_>) -> Flow + Send + Sync + 'static,
    ) {
        self.boxed_edge(arm, citation, loaded, Arc::new(code));
    }

    /// Another edge with the code of the latest, for the next arm of its `select!`.
    pub fn arm(&mut self, arm: Arm, citation: Citation) {
        let (world, edges) = (&self.assembly.world, &self.assembly.locations[self.location.0 as usize].edges);
        let first = &world.edges[world.commands[&edges[0].command] as usize];
        let (loaded, code) = (first.loaded.clone(), first.code.clone());
        self.boxed_edge(arm, citation, &loaded, code);
    }

    fn boxed_edge(&mut self, arm: Arm, (line, text): Citation, loaded: &[u32], code: Arc<StepCode>) {
        let location = self.location.0;
        let edge = Edge {
            code,
            arm,
            instance: self.instance,
            location,
            position: (self.file, line),
            is_atomic: self.location.1.atomic,
            branch: self.assembly.locations[location as usize].edges.len(),
            is_wait: self.assembly.waits.contains(&location),
            is_after_loop: self.assembly.looping.contains(&self.proctype),
            loaded: loaded.into(),
        };
        let world = &mut self.assembly.world;
        for &call in &self.calls {
            world.calls[call as usize].caller = world.edges.len() as u32;
        }
        self.assembly.add_edge(edge, text);
    }

    /// A statement that follows a jump or an endless loop, and so has no location.
    pub fn disconnected(&mut self, (line, text): Citation) {
        self.assembly.disconnected.push((self.proctype, (Position { file: self.file.into(), line }, text.into())));
    }

    /// Where the latest edge can lead.
    pub fn branches(&mut self, branches: &[Branch]) {
        let exits: Vec<_> = branches.iter().map(|&(node, case)| (self.instance.nodes + node, case)).collect();
        let (location, world) = (self.location.0, &mut self.assembly.world);
        let command = self.assembly.locations[location as usize].edges.last().expect("there is an edge").command;
        let calls = std::mem::take(&mut self.calls);
        if !std::mem::take(&mut self.awaits_operation) && !calls.is_empty() {
            self.assembly.waits.remove(&location);
        }
        world.outline.add(command, exits, calls, &world.calls, &mut world.nodes, location);
    }

    /// Makes each edge of the latest location give way to those before it.
    pub fn bias(&mut self) {
        for edge in self.assembly.locations[self.location.0 as usize].edges.iter_mut() {
            edge.precedence.yields_from = Some(0);
        }
    }

    /// An `.await` in the next edge, which may be in an `atomic!`.
    pub fn site<K: AwaitKind>(&mut self, is_atomic: bool) -> Site<K> {
        Site { call: K::prepare(self, is_atomic), kind: PhantomData }
    }

    pub(super) fn add_wait(&mut self) {
        self.awaits_operation = true;
    }
}
