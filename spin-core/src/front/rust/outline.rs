//! The shape and the text of a Rust model's functions, for pictures and reports.
//!
//! A step picks its own exit as it runs, so the machine has no targets on its edges. They are noted here instead.

use std::collections::HashMap;
use std::panic::Location;

use indexmap::IndexSet;
use spin_lang::ir::Marks;

use super::World;
use super::call::CallSite;
use super::route::Node;
use crate::machine::Machine;
use crate::machine::graph::{DotBuilder, Graph};

/// A node that a step can lead to, and the case in which it does, unless there is only one.
pub(super) type Branch = (u32, &'static str);

#[derive(Default)]
pub(super) struct Outline {
    /// Each function's file, first line and text.
    pub(super) texts: IndexSet<(&'static str, u32, &'static str)>,
    /// Where each `#[proctype]` is written, which Rust gives as the place of every call that the macro generates.
    pub(super) attributes: IndexSet<&'static Location<'static>>,
    /// The node at which each proctype starts.
    pub(super) entries: HashMap<usize, u32>,
    /// The branches of each command.
    pub(super) branches: HashMap<usize, Vec<Branch>>,
    /// The calls of each command that has any.
    pub(super) calls: HashMap<usize, Vec<u32>>,
}

impl Outline {
    /// Notes where `command` leads. Pictures show its `calls` one after another, and then its `exits`.
    pub(super) fn add(
        &mut self,
        command: usize,
        exits: Vec<Branch>,
        calls: Vec<u32>,
        sites: &[CallSite],
        nodes: &mut Vec<Node>,
        location: u32,
    ) {
        if !calls.is_empty() {
            nodes.push(Node::Stop(location));
            let last = if let [(only, _)] = exits[..] { only } else { nodes.len() as u32 - 1 };
            let nexts = calls.iter().skip(1).map(|&call| sites[call as usize].entry).chain([last]);
            for (&call, after) in calls.iter().zip(nexts) {
                if let Node::Pass(_, next) = &mut nodes[sites[call as usize].exit as usize] {
                    *next = after;
                }
            }
            self.calls.insert(command, calls);
        }
        self.branches.insert(command, exits);
    }

    /// Whether `caller` is in the text of a proctype.
    pub(super) fn has_text_at(&self, caller: &'static Location<'static>) -> bool {
        let lines = |first: u32, text: &str| first..first + text.lines().count() as u32;
        self.attributes.contains(caller)
            || self
                .texts
                .iter()
                .any(|&(file, first, text)| file == caller.file() && lines(first, text).contains(&caller.line()))
    }
}

impl Machine {
    /// The automaton of each `#[proctype]`, with the helpers that it awaits drawn in place.
    pub(super) fn function_graphs(&self, world: &World) -> Vec<Graph> {
        // Each process that starts with the system has a copy of its function.
        let graphs: IndexSet<_> = (0..self.proctypes.len()).map(|proctype| self.draw(world, proctype)).collect();
        graphs.into_iter().collect()
    }

    /// The source and the target of each branch that a picture would show.
    pub(super) fn likely_steps(&self, world: &World) -> Vec<(usize, usize)> {
        let edges = self.locations.iter().enumerate().flat_map(|(at, it)| it.edges.iter().map(move |edge| (at, edge)));
        let steps = edges.flat_map(|(source, edge)| {
            let branches = drawn_branches(world, edge.command).into_iter().flatten();
            branches.map(move |(node, _)| (source, destination(world, node) as usize))
        });
        steps.collect()
    }

    fn draw(&self, world: &World, proctype: usize) -> Graph {
        let mut dot = DotBuilder::new(&self.proctypes[proctype].name);
        let mut locations = IndexSet::from([destination(world, world.outline.entries[&proctype])]);
        dot.start(0);
        let mut from = 0;
        while let Some(&number) = locations.get_index(from) {
            let location = &self.locations[number as usize];
            let marks = Marks { end: location.marks.end || world.end_locations.is_split(number), ..location.marks };
            let edges: Vec<_> = (location.edges.iter())
                .filter_map(|edge| Some((&self.commands[edge.command], drawn_branches(world, edge.command)?)))
                .collect();
            let labels = location.labels.iter().map(|label| world.labels[label.0 as usize].to_owned());
            dot.location(from, edges.first().map(|(command, _)| command.position.line), labels, marks);
            for (command, branches) in edges {
                for (node, case) in branches {
                    let (to, _) = locations.insert_full(destination(world, node));
                    let case = (!case.is_empty()).then(|| format!("[{case}]"));
                    dot.edge((from, to), &Vec::from_iter([command.text.to_string()].into_iter().chain(case)), &[]);
                }
            }
            from += 1;
        }
        dot.finish()
    }
}

fn drawn_branches(world: &World, command: usize) -> Option<Vec<Branch>> {
    let exits = world.outline.branches.get(&command)?;
    let call = world.outline.calls.get(&command).map(|calls| (world.calls[calls[0] as usize].entry, ""));
    Some(call.into_iter().chain(exits.iter().copied().filter(|_| call.is_none() || exits.len() > 1)).collect())
}

/// The location that `node` leads to. The stop at the end of a scope that has something to release is passed over.
fn destination(world: &World, mut node: u32) -> u32 {
    loop {
        match world.nodes[node as usize] {
            Node::Stop(location) => return location,
            Node::Pass(_, next) => node = next,
        }
    }
}
