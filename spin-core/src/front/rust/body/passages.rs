//! Adds what a process passes through between two locations.

use super::{Arm, Body, Setting};
use crate::front::rust::route::{Node, Passage};
use crate::front::rust::{Each, Step, resource};

impl Body<'_> {
    pub(super) fn set(&mut self, node: u32, to: Node) {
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
        self.set(node, Node::Pass(Passage::Nothing, self.exits.0));
    }

    /// The end of an `atomic!`.
    pub fn leave_atomic(&mut self, node: u32, next: u32) {
        self.pass(node, if self.inherited.atomic { Passage::Nothing } else { Passage::LeaveAtomic }, next);
    }

    /// The start of a statement that `end!()` marks.
    pub fn enter_end(&mut self, node: u32, next: u32) {
        self.pass(node, Passage::End(true), next);
    }

    /// A way out of a statement that `end!()` marks.
    pub fn leave_end(&mut self, node: u32, next: u32) {
        self.pass(node, Passage::End(false), next);
    }

    /// The death of the locals in some `slots`.
    pub fn retire(&mut self, node: u32, slots: &[u32], next: u32) {
        self.pass(node, Passage::Retire(slots.into()), next);
    }

    /// The way out of a `for` loop.
    pub fn leave_loop(&mut self, node: u32, each: Each, next: u32) {
        self.pass(node, Passage::LeaveLoop(each), next);
    }

    /// The end, at `line`, of the scope of the tags from `floor` up. The `slots` are live there.
    pub fn end_scope(&mut self, node: u32, atomic: bool, floor: u32, slots: &[u32], line: u32, next: u32) {
        let (slots, callers_slots) = (slots.to_vec(), self.inherited.callers_slots.clone());
        let setting = Setting { atomic: atomic || self.inherited.atomic, slots, callers_slots, ..Setting::default() };
        let (release, _) = self.add_release(setting, self.instance.tags + floor, line, self.instance.nodes + next);
        self.set(node, Node::Pass(Passage::Nothing, release));
    }

    /// A node that leads to `next` once all that is parked from `floor` up has been released, one by one, and the
    /// location at which that is done.
    pub(in crate::front::rust) fn add_release(
        &mut self,
        setting: Setting,
        floor: u32,
        line: u32,
        next: u32,
    ) -> (u32, u32) {
        self.location = (self.assembly.add_location(self.proctype, &setting), setting);
        let node = self.assembly.add_node(Node::Pass(Passage::EndScope(floor, self.location.0), next));
        let release = move |step: &Step<'_>| resource::release_next(step.world, floor..).map(|()| node);
        self.edge(Arm::Statement, (line, "(end of scope)"), &[], release);
        (node, self.location.0)
    }
}
