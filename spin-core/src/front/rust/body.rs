//! What the generated code of a `#[proctype]` describes its function to.
//!
//! The function numbers its own nodes and the tags of its locals from 0. Node 0 is its entry. Each node is described
//! once: as a location with edges, or as something that happens on the way to another node.

use std::any::TypeId;
use std::marker::PhantomData;

use spin_lang::Position;
use spin_lang::ir::{LabelId, Marks, Scope};

use super::assembly::Assembly;
use super::blocking::Kind;
use super::local::{Mode, Slot, Storage};
use super::outline::Branch;
use super::route::{Node, Passage};
use super::step::Instance;
use super::world::Cell;
use super::{Definition, Each, Flow, Local, Shared, Site, Spawner, Step, Stored, Value, resource, route, task};

/// How a trace cites a step: its line and its text.
pub type Citation = (u32, &'static str);

/// When an edge is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    /// Always. It never accepts a rendezvous.
    Statement,
    /// Always, and also when a rendezvous is on offer.
    Operation,
    /// When nothing in the system can move.
    Stuck,
    /// When no earlier edge of its location is executable.
    Else,
}

/// What a location is like, apart from its edges. A helper's places inherit all but the marks from its call.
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
    pub(super) inherited: Setting,
    /// The slot for its result, if anybody wants that, and the node that returning leads to.
    pub(super) result: Option<u32>,
    pub(super) exit: u32,
    pub(super) file: &'static str,
    /// The latest location and what it is like.
    pub(super) location: (u32, Setting),
    /// Whether the step after the operation being described belongs to it.
    pub(super) glued: bool,
    /// Whether the `.await` being described calls a helper.
    pub(super) is_call: bool,
    /// The node that the `.await` being described leads to.
    pub(super) started: Option<u32>,
    pub(super) shared_constants: Vec<(u32, &'static str)>,
}

impl Body<'_> {
    /// Comes first. `increment` is compiled with the function, and shows whether overflow panics there.
    pub fn begin(&mut self, file: &'static str, nodes: u32, tags: u32, increment: fn(u8) -> u8) {
        self.file = file;
        (self.instance.nodes, self.instance.tags) = self.assembly.reserve(nodes, tags);
        self.assembly.world.wraps |= spin_engine::panic::catch(|| increment(std::hint::black_box(u8::MAX))).is_ok();
    }

    /// The function's text, which starts at `line`.
    pub fn text(&mut self, line: u32, text: &'static str) {
        self.assembly.world.outline.texts.insert((self.file, line, text));
    }

    pub(super) fn allocate<T: Value>(&mut self) -> Cell {
        self.assembly.world.allocate::<T>(Scope::Local, &mut self.assembly.proctypes[self.proctype].locals.image)
    }

    fn add_slot(&mut self, name: Option<&'static str>, storage: Storage) -> u32 {
        self.assembly.world.slots.push(Slot { name, storage });
        self.assembly.world.slots.len() as u32 - 1
    }

    pub(super) fn add_parameter(&mut self, storage: Storage) {
        let slot = self.add_slot(None, storage);
        self.parameters.push(slot);
    }

    /// A local, or with no name, a temporary.
    pub fn local<T: Value, M: Mode<T>>(&mut self, name: Option<&'static str>) -> Local<T, M> {
        let storage = if TypeId::of::<T>() == TypeId::of::<()>() && M::OWNED {
            Storage::constant(())
        } else {
            Storage::Cell { cell: self.allocate::<T>(), owned: M::OWNED }
        };
        Local::new(self.add_slot(name, storage))
    }

    /// A parameter that is never assigned.
    pub fn parameter<T>(&mut self, index: usize, name: &'static str) -> Local<T> {
        let slot = self.parameters[index];
        self.assembly.world.slots[slot as usize].name = Some(name);
        Local::new(slot)
    }

    /// A `mut` parameter, which is in the state even if it starts as a constant.
    pub fn mutable_parameter<T: Value>(&mut self, index: usize, name: &'static str) -> Local<T> {
        let parameter = self.parameter(index, name);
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
        let parameter = self.parameter::<Shared<T>>(index, name);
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
        Local::new(self.result.unwrap_or_else(|| self.add_slot(None, Storage::constant(()))))
    }

    /// The progress of a `for` loop.
    pub fn each(&mut self) -> Each {
        Each { items: self.allocate::<Vec<i32>>(), index: self.allocate::<i32>() }
    }

    /// A `spawn!`.
    pub fn spawner<D: Definition<Arguments: Stored, Output = ()>>(&mut self) -> Spawner<D> {
        Spawner { proctype: self.assembly.spawnable::<D>(), definition: PhantomData }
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

    /// An edge of the latest location.
    pub fn edge(&mut self, arm: Arm, citation: Citation, code: impl Fn(&Step<'_>) -> Flow + Send + Sync + 'static) {
        self.boxed_edge(arm, citation, Box::new(code));
    }

    fn boxed_edge(&mut self, arm: Arm, (line, text): Citation, mut code: Box<super::step::StepCode>) {
        let is_call = std::mem::take(&mut self.is_call);
        self.assembly.locations[self.location.0 as usize].awaits |= arm == Arm::Operation && !is_call;
        if self.assembly.proctypes[self.proctype].active == 0 {
            let (exit, inner) = (self.assembly.exits[self.proctype], code);
            code = Box::new(move |step| task::unless_aborted(step, exit, &*inner));
        }
        let command = self.assembly.add_command(self.instance, self.location.1.atomic, arm, code);
        self.assembly.add_edge(self.location.0, arm, command, Position { file: self.file.into(), line }, text);
    }

    /// A statement that follows a jump or an endless loop, and so has no location.
    pub fn disconnected(&mut self, (line, text): Citation) {
        self.assembly.disconnected.push((self.proctype, (Position { file: self.file.into(), line }, text.into())));
    }

    /// Where the latest edge can lead.
    pub fn branches(&mut self, branches: &[Branch]) {
        let branches = match self.started.take() {
            Some(started) => vec![(started, "")],
            None => branches.iter().map(|&(node, case)| (self.instance.nodes + node, case)).collect(),
        };
        let edge = self.assembly.locations[self.location.0 as usize].edges.last().expect("there is an edge");
        self.assembly.world.outline.branches.insert(edge.command, branches);
    }

    /// Makes each edge of the latest location give way to those before it.
    pub fn bias(&mut self) {
        self.assembly.locations[self.location.0 as usize]
            .edges
            .iter_mut()
            .for_each(|edge| edge.precedence.yields_from = Some(0));
    }

    /// The `.await` of the latest location. Once `result` is set the function goes on at `done`, in the same step if
    /// `glued`. Meanwhile it holds the slots `kept`.
    pub fn site<K: Kind>(&mut self, result: u32, done: u32, glued: bool, kept: &[u32]) -> Site<K> {
        self.location.1.slots = kept.to_vec();
        self.glued = glued;
        let (started, parameters) = K::prepare(self, result, self.instance.nodes + done);
        self.started = Some(started);
        Site { started, parameters, kind: PhantomData }
    }

    pub(super) fn after_operation(&mut self, done: u32) -> u32 {
        if !self.glued {
            return done;
        }
        let (node, _) = self.assembly.reserve(1, 0);
        self.assembly.world.nodes[node as usize] = Node::Pass(Passage::Turn(true), done);
        node
    }

    /// Adds a copy of the helper `D`. Returns its entry and the slot of its first parameter.
    pub(super) fn inline<D: Definition<Arguments: Stored>>(&mut self, result: u32, done: u32) -> (u32, u32) {
        if self.assembly.calls.contains(&TypeId::of::<D>()) {
            self.assembly.refuse(format!("`{}` awaits itself, so its stack has no bound: use a loop", D::NAME));
            return (done, 0);
        }
        self.assembly.calls.push(TypeId::of::<D>());
        let first_parameter = self.assembly.world.slots.len() as u32;
        let mut callee = self.assembly.body(self.proctype, self.instance.parked, done);
        (callee.inherited, callee.result) = (self.location.1.clone(), Some(result));
        // The caller's locals are shown only where it stands.
        callee.inherited.callers_slots.append(&mut callee.inherited.slots);
        D::Arguments::declare_cells(&mut callee);
        D::build(&mut callee);
        let entry = callee.instance.nodes;
        self.assembly.calls.pop();
        self.assembly.waits.remove(&self.location.0);
        self.is_call = true;
        (entry, first_parameter)
    }

    fn set(&mut self, node: u32, to: Node) {
        self.assembly.world.nodes[(self.instance.nodes + node) as usize] = to;
    }

    fn pass(&mut self, node: u32, passage: Passage, next: u32) {
        self.set(node, Node::Pass(passage, self.instance.nodes + next));
    }

    /// A jump.
    pub fn jump(&mut self, node: u32, next: u32) {
        self.pass(node, Passage::Nothing, next);
    }

    /// The end of the function.
    pub fn finish(&mut self, node: u32) {
        self.set(node, Node::Pass(Passage::Nothing, self.exit));
    }

    /// The end of an `atomic!`.
    pub fn leave_atomic(&mut self, node: u32, next: u32) {
        self.pass(node, if self.inherited.atomic { Passage::Nothing } else { Passage::Turn(false) }, next);
    }

    /// The start of a statement that `end!()` marks.
    pub fn enter_end(&mut self, node: u32, next: u32) {
        self.pass(node, Passage::End(true), next);
    }

    /// A way out of that statement.
    pub fn leave_end(&mut self, node: u32, next: u32) {
        self.pass(node, Passage::End(false), next);
    }

    /// The death of some locals, each given as its slot and its tag.
    pub fn retire(&mut self, node: u32, locals: &[(u32, u32)], next: u32) {
        let locals = locals.iter().map(|&(slot, tag)| (slot, self.instance.tags + tag));
        self.pass(node, Passage::Retire(locals.collect()), next);
    }

    /// The way out of a `for` loop whose pattern binds `slots`.
    pub fn leave_loop(&mut self, node: u32, each: Each, slots: &[u32], tag: u32, next: u32) {
        self.assembly.world.loops.push((self.proctype, each, slots.into()));
        self.pass(node, Passage::LeaveLoop(each, slots.into(), self.instance.tags + tag), next);
    }

    /// The end of the scope of `tags`, in the order in which they are dropped. The `slots` are live there.
    pub fn end_scope(&mut self, node: u32, atomic: bool, tags: &[u32], slots: &[u32], citation: Citation, next: u32) {
        let tags: Box<[_]> = tags.iter().map(|tag| self.instance.tags + tag).collect();
        let (slots, callers_slots) = (slots.to_vec(), self.inherited.callers_slots.clone());
        let setting = Setting { atomic: atomic || self.inherited.atomic, slots, callers_slots, ..Setting::default() };
        self.location = (self.assembly.add_location(self.proctype, &setting), setting);
        self.pass(node, Passage::EndScope(tags.clone(), self.location.0), next);
        self.edge(Arm::Statement, citation, move |step| {
            resource::release_parked(step.world, route::due(step.world, &tags)?);
            step.to(node)
        });
    }
}
