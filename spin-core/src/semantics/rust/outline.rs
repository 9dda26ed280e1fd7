//! The shape and the text of a Rust model's functions, for pictures and reports.
//!
//! A step picks its own exit as it runs, so the machine has no targets on its edges. They are noted here instead.

use std::collections::HashMap;

use indexmap::IndexSet;
use spin_lang::Sources;
use spin_lang::ir::Marks;

use super::World;
use super::route::Node;
use crate::graph::Sketch;
use crate::{Graph, Machine};

/// A node that a step can lead to, and the case in which it does, unless there is only one.
pub(super) type Branch = (u32, &'static str);

#[derive(Default)]
pub(super) struct Outline {
    /// Each function's file, first line and text.
    pub(super) texts: IndexSet<(&'static str, u32, &'static str)>,
    /// The node at which each proctype starts.
    pub(super) entries: HashMap<usize, u32>,
    /// The branches of each command.
    pub(super) branches: HashMap<usize, Vec<Branch>>,
}

impl Machine {
    /// The text of each `#[proctype]`.
    pub(crate) fn function_texts(&self) -> Sources {
        let mut sources = Sources::default();
        for (file, line, text) in self.world.get().into_iter().flat_map(|world| &world.outline.texts) {
            sources.add(file, text, *line);
        }
        sources
    }

    /// The automaton of each `#[proctype]`, with the helpers that it awaits drawn in place.
    pub(crate) fn function_graphs(&self) -> Vec<Graph> {
        let Some(world) = self.world.get() else { return Vec::new() };
        // Each process that starts with the system has a copy of its function.
        let graphs: IndexSet<_> = (0..self.proctypes.len()).map(|proctype| self.draw(world, proctype)).collect();
        graphs.into_iter().collect()
    }

    fn draw(&self, world: &World, proctype: usize) -> Graph {
        let mut sketch = Sketch::new(&self.proctypes[proctype].name);
        let mut places = IndexSet::from([destination(world, world.outline.entries[&proctype])]);
        sketch.start(0);
        let mut from = 0;
        while let Some(&number) = places.get_index(from) {
            let place = &self.places[number as usize];
            let marks = Marks { end: place.marks.end || world.end_places.is_split(number), ..place.marks };
            let edges: Vec<_> = (place.edges.iter())
                .filter_map(|edge| Some((&self.commands[edge.command], world.outline.branches.get(&edge.command)?)))
                .collect();
            let labels = place.labels.iter().map(|label| world.labels[label.0 as usize].to_owned());
            sketch.place(from, edges.first().map(|(command, _)| command.position.line), labels, marks);
            for (command, branches) in edges {
                for &(node, case) in branches {
                    let (to, _) = places.insert_full(destination(world, node));
                    let case = (!case.is_empty()).then(|| format!("[{case}]"));
                    sketch.edge((from, to), &Vec::from_iter([command.text.to_string()].into_iter().chain(case)), &[]);
                }
            }
            from += 1;
        }
        sketch.finish()
    }
}

/// The place that `node` leads to. The stop at the end of a scope that has something to release is passed over.
fn destination(world: &World, mut node: u32) -> u32 {
    loop {
        match world.nodes[node as usize] {
            Node::Stop(place) => return place,
            Node::Pass(_, next) => node = next,
        }
    }
}
