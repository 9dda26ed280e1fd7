//! Which locations an `end!()` covers.
//!
//! A process is covered from the start of the marked statement, through any helpers, until it has passed a wait or left
//! the statement. A forward analysis finds how each location can be reached. One that can be reached both covered and not
//! is split in two, so that being at a valid end stays a property of the location alone.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::assembly::Assembly;
use super::context;
use super::route::{Node, Passage};
use crate::machine::ControlLocation;

/// What a step needs to know to arrive at the right copy of a location.
#[derive(Default)]
pub(super) struct EndLocations {
    /// The covered copy of each location that is split.
    copies: HashMap<u32, u32>,
    /// The covered locations that are no waits, so that a process is still covered after them.
    before_wait: HashSet<u32>,
}

impl EndLocations {
    /// The copy of `location` at which the running step ends. `in_end` is what the last mark on its way has said.
    #[inline]
    pub(super) fn arrive(&self, location: u32, in_end: Option<bool>) -> u32 {
        let Some(&copy) = self.copies.get(&location) else { return location };
        let stays_covered = || self.before_wait.contains(&context::frame(|frame| frame.location() as u32));
        if in_end.unwrap_or_else(stays_covered) { copy } else { location }
    }

    /// Whether `location` is covered on some of the ways to it, but not on all.
    pub(super) fn is_split(&self, location: u32) -> bool {
        self.copies.contains_key(&location)
    }
}

impl Assembly {
    /// Marks the valid ends of the proctype that has just been added, which starts at the node `entry`. The copies
    /// then follow its other locations, as the transition cache needs.
    pub(super) fn mark_end_locations(&mut self, entry: u32) {
        let arrivals = self.arrivals(entry);
        for &(location, _) in arrivals.iter().filter(|(_, is_covered)| *is_covered) {
            let covered = if arrivals.contains(&(location, false)) { self.split(location) } else { location };
            self.locations[covered as usize].marks.end = true;
            self.world.end_locations.before_wait.extend((!self.waits.contains(&location)).then_some(covered));
        }
    }

    /// Each location that has a step, with whether a process can get there covered, and whether it can uncovered.
    fn arrivals(&self, entry: u32) -> BTreeSet<(u32, bool)> {
        let nodes = &self.world.nodes;
        let starts = (entry..)
            .zip(&nodes[entry as usize..])
            .filter(|(_, node)| matches!(node, Node::Pass(Passage::End(true), _)));
        let leading: HashSet<_> = starts.filter_map(|(start, _)| self.straight_to_wait(start)).flatten().collect();

        let mut pending = vec![(entry, false)];
        let (mut visited, mut arrivals) = (HashSet::new(), BTreeSet::new());
        while let Some((node, is_covered)) = pending.pop() {
            if !visited.insert((node, is_covered)) {
                continue;
            }
            match nodes[node as usize] {
                Node::Pass(Passage::End(enters), next) => pending.push((next, enters)),
                Node::Pass(ref passage, next) => {
                    if let &Passage::EndScope(_, location) = passage {
                        arrivals.insert((location, is_covered));
                    }
                    pending.push((next, is_covered));
                }
                Node::Stop(location) => {
                    let is_covered = is_covered || leading.contains(&location);
                    let stays_covered = is_covered && !self.waits.contains(&location);
                    arrivals.extend(self.exits_of(location).next().map(|_| (location, is_covered)));
                    pending.extend(self.exits_of(location).map(|next| (next, stays_covered)));
                }
            }
        }
        arrivals
    }

    /// The locations from `node` up to the first wait, if there is no branch before that. They are covered however they
    /// are reached, so that a marked loop which starts with its wait may stay there in every round.
    fn straight_to_wait(&self, mut node: u32) -> Option<Vec<u32>> {
        let mut locations = Vec::new();
        loop {
            node = match self.world.nodes[node as usize] {
                Node::Pass(Passage::End(false), _) => return None,
                Node::Pass(_, next) => next,
                Node::Stop(location) if locations.contains(&location) => return None,
                Node::Stop(location) => {
                    locations.push(location);
                    if self.waits.contains(&location) {
                        return Some(locations);
                    }
                    let mut exits = self.exits_of(location);
                    exits.next().filter(|_| exits.next().is_none())?
                }
            };
        }
    }

    /// The nodes that the steps from `location` lead to.
    fn exits_of(&self, location: u32) -> impl Iterator<Item = u32> {
        let edges = self.locations[location as usize].edges.iter();
        edges.flat_map(|edge| &self.world.outline.branches[&edge.command]).map(|&(node, _)| node)
    }

    /// Adds the covered copy of `location`, and returns its number.
    fn split(&mut self, location: u32) -> u32 {
        let (original, copy) = (&self.locations[location as usize], self.locations.len() as u32);
        self.locations.push(ControlLocation {
            edges: original.edges.clone(),
            labels: original.labels.clone(),
            slots: original.slots.clone(),
            callers_slots: original.callers_slots.clone(),
            reached: false.into(),
            ..*original
        });
        self.world.end_locations.copies.insert(location, copy);
        copy
    }
}
