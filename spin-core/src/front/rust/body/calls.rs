//! Adds a copy of each `#[proctype]` that a function awaits or polls.

use std::any::TypeId;
use std::sync::Arc;

use super::{Body, Setting, TAGS_PER_CALL};
use crate::front::rust::call::CallSite;
use crate::front::rust::context::with;
use crate::front::rust::edge::Instance;
use crate::front::rust::fiber::Fiber;
use crate::front::rust::route::{Node, Passage};
use crate::front::rust::world::Cell;
use crate::front::rust::{Definition, Step, Stored, Value};
use crate::machine::ControlLocation;

/// A `#[proctype]` that another calls.
struct Helper {
    id: TypeId,
    name: &'static str,
    /// Declares its result, and then its parameters.
    declare: fn(&mut Body<'_>),
    build: fn(&mut Body<'_>),
}

impl Helper {
    fn of<D: Definition<Arguments: Stored, Output: Value>>() -> Self {
        let declare = |body: &mut Body<'_>| {
            body.declare_result::<D::Output>();
            D::Arguments::declare_cells(body);
        };
        Self { id: TypeId::of::<D>(), name: D::NAME, declare, build: D::build }
    }
}

impl Body<'_> {
    /// Adds a copy of the helper `D`. Returns the index of the call.
    pub(in crate::front::rust) fn inline<D: Definition<Arguments: Stored, Output: Value>>(
        &mut self,
        is_atomic: bool,
    ) -> u32 {
        let exits = (self.assembly.reserve(1), self.exits.1.map(|_| self.assembly.reserve(1)));
        let Some((site, _)) = self.add_helper(&Helper::of::<D>(), is_atomic, self.instance.parked, exits) else {
            return 0;
        };
        let world = &mut self.assembly.world;
        let call = world.calls.len() as u32;
        world.calls.push(site);
        for (node, is_cancelled) in [(exits.0, false)].into_iter().chain(exits.1.zip(Some(true))) {
            world.nodes[node as usize] = Node::Pass(Passage::Return { call, is_cancelled }, node);
        }
        self.calls.push(call);
        call
    }

    /// Adds a copy of `D` that is polled. Returns the index of the fiber.
    pub(in crate::front::rust) fn add_fiber<D: Definition<Arguments: Stored, Output: Value>>(
        &mut self,
        is_atomic: bool,
    ) -> u32 {
        self.add_polled(&Helper::of::<D>(), is_atomic)
    }

    fn add_polled(&mut self, helper: &Helper, is_atomic: bool) -> u32 {
        let (proctype, entry) = (self.proctype, self.assembly.reserve(1));
        let [(first, returned), (_, cancelled)] = [(); 2].map(|()| self.assembly.add_final_location(proctype, false));
        let mut locals = std::mem::take(&mut self.assembly.proctypes[proctype].locals.image);
        let parked = self.assembly.allocate_parked(&mut locals);
        self.assembly.proctypes[proctype].locals.image = locals;
        let Some((call, instance)) = self.add_helper(helper, is_atomic, parked, (returned, Some(cancelled))) else {
            return 0;
        };
        let (position, has_spent, assembly) = (self.allocate::<u16>(), self.allocate::<bool>(), &mut *self.assembly);
        let locations =
            (first..assembly.locations.len() as u32).filter(|&it| assembly.locations[it as usize].proctype == proctype);
        let locations: Vec<_> = locations.collect();
        let mut own = locations.iter().map(|&it| &assembly.locations[it as usize]);
        let is_marked = |it: &ControlLocation| it.marks.progress || it.labels.len() > self.location.1.labels.len();
        if self.location.1.marks.progress || own.any(is_marked) {
            let message =
                "is polled as a future, so it can have no `label!` or `progress!`, and its statement no `progress!`";
            assembly.refuse(format!("`{}` {message}: spawn it, or mark another statement", helper.name));
        }
        // An `end!()` that covers the caller covers the fiber too, up to its first wait.
        assembly.world.nodes[entry as usize] = Node::Pass(Passage::End(true), call.entry);
        let call = CallSite { entry, ..call };
        let (index, start) = (assembly.world.fibers.len(), assembly.world.edges.len() as u32);
        let enter = move |step: &Step<'_>| {
            let arguments = with(|it| it.host.as_mut().map(|host| std::mem::take(&mut host.arguments)))?;
            Some(step.world.fibers[index].call.enter(step, arguments))
        };
        assembly.add_start(instance, Arc::new(enter));
        assembly.world.fibers.push(Fiber { proctype, call, start, locations, position, parked, has_spent });
        index as u32
    }

    /// Adds a copy of `helper`, which leaves by these `exits`, unless it is recursive.
    fn add_helper(
        &mut self,
        helper: &Helper,
        is_atomic: bool,
        parked: Cell,
        exits: (u32, Option<u32>),
    ) -> Option<(CallSite, Instance)> {
        if self.assembly.calls.contains(&helper.id) {
            self.assembly.refuse(format!("`{}` awaits itself, so its stack has no bound: use a loop", helper.name));
            return None;
        }
        self.assembly.calls.push(helper.id);
        let instance = Instance { tags: self.instance.tags + TAGS_PER_CALL, parked, ..self.instance };
        let mut callee = Body::new(self.assembly, self.proctype, instance, exits);
        callee.inherited = Setting { atomic: is_atomic || self.location.1.atomic, ..self.location.1.clone() };
        // The caller's locals are shown only where it stands.
        callee.inherited.callers_slots.append(&mut callee.inherited.slots);
        (helper.declare)(&mut callee);
        callee.describe(&helper.build);
        let Body { instance, inherited, parameters, lent, result, .. } = callee;
        self.assembly.calls.pop();
        let (callee, is_atomic, entry, exit) = (instance.index, inherited.atomic, instance.nodes, exits.0);
        Some((CallSite { callee, caller: 0, is_atomic, entry, exit, parameters, lent, result }, instance))
    }
}
