//! The places at which the response to a number in the input jumps.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::goals::Goal;
use super::graph::{Graph, Transition};
use super::inputs::Axis;
use super::{Threshold, spread};

/// Jumps by their axis and the kinds of transition on both sides, and then by the rank of the number below.
#[derive(Default)]
pub(super) struct Jumps(IndexMap<[usize; 3], BTreeMap<usize, Jump>>);

#[derive(Clone, Copy)]
struct Jump {
    state: usize,
    below: Transition,
    above: Transition,
}

impl Jumps {
    /// Looks along `axes` in a `state` whose inputs have these `transitions`. Where every value has a response of its own,
    /// only a change in its kind is a jump.
    pub(super) fn find(&mut self, axes: &[Axis], state: usize, transitions: &[Option<Transition>]) {
        for (index, axis) in axes.iter().enumerate() {
            for line in &axis.lines {
                let line = Vec::from_iter(line.iter().filter_map(|&input| transitions[input]));
                let runs = Vec::from_iter(line.chunk_by(|a, b| (a.target, a.output) == (b.target, b.output)));
                for (lower, upper) in runs.iter().zip(runs.iter().skip(1)) {
                    let (below, above) = (lower[lower.len() - 1], upper[0]);
                    if below.kind != above.kind || lower.len() > 1 || upper.len() > 1 {
                        let rank = axis.ranks[below.input as usize].expect("it is on a line");
                        let alike = self.0.entry([index, below.kind, above.kind]).or_default();
                        alike.entry(rank).or_insert(Jump { state, below, above });
                    }
                }
            }
        }
    }

    /// Adds a goal for each side of each jump, whose rival is the other side.
    pub(super) fn cover(self, graph: &Graph<'_>, axes: &[Axis], goals: &mut Vec<Goal>) -> Vec<Threshold> {
        let mut thresholds = BTreeMap::new();
        for ([axis, ..], alike) in self.0 {
            let field = &axes[axis].field;
            let value = |side: Transition| field.values[side.input as usize].clone().expect("it is on a line");
            for (rank, Jump { state, below, above }) in spread(&Vec::from_iter(alike)) {
                for (own, other) in [(below, above), (above, below)] {
                    let name = format!("{} = {}, at a threshold, in {}", field.name, value(own), graph.describe(state));
                    goals.push(Goal::new(name, state, vec![own], vec![other.target]));
                }
                let threshold = Threshold { field: field.name.clone(), below: value(below), above: value(above) };
                thresholds.insert((axis, rank), threshold);
            }
        }
        thresholds.into_values().collect()
    }
}
