//! Which locations an `end!()` covers.
//!
//! A process is covered from the start of the marked statement, through any helpers, until it has passed a wait or left
//! the statement. A forward analysis finds how each location can be reached. One that can be reached both covered and not
//! is split in two, so that being at a valid end stays a property of the location alone.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Arm;
use super::assembly::Assembly;
use super::route::{Node, Passage};
use crate::machine::ControlLocation;

/// What a step needs to know to arrive at the right copy of a location.
#[derive(Default)]
pub(super) struct EndLocations {
    /// The covered copy of each location that is split.
    copies: HashMap<u32, u32>,
    /// For each location that is always covered, the copy at which a process rests once it has passed a wait there.
    after_wait: HashMap<u32, u32>,
}

impl EndLocations {
    /// The copy of `location` at which the running step ends.
    #[inline]
    pub(super) fn arrive(&self, location: u32, is_covered: bool) -> u32 {
        if is_covered { self.copies.get(&location).copied().unwrap_or(location) } else { location }
    }

    /// The same for a step that ends in the middle of the edge of `location`.
    pub(super) fn rest(&self, location: u32, is_covered: bool) -> u32 {
        let copies = if is_covered { &self.copies } else { &self.after_wait };
        copies.get(&location).copied().unwrap_or(location)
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
            let mut covered = location;
            if arrivals.contains(&(location, false)) {
                covered = self.copy(location);
                self.world.end_locations.copies.insert(location, covered);
            } else if self.may_rest_after_wait(location) {
                let uncovered = self.copy(location);
                self.world.end_locations.after_wait.insert(location, uncovered);
            }
            self.locations[covered as usize].marks.end = true;
        }
    }

    fn edges_of(&self, location: u32) -> impl Iterator<Item = (usize, Arm)> {
        let commands = self.locations[location as usize].edges.iter().map(|edge| edge.command);
        commands.map(|command| (command, self.world.edges[self.world.commands[&command] as usize].arm))
    }

    fn may_rest_after_wait(&self, location: u32) -> bool {
        self.edges_of(location).any(|(_, arm)| match arm {
            Arm::Await | Arm::Operation => true,
            _ => arm == Arm::Statement && self.waits.contains(&location),
        })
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
                Node::Pass(Passage::Return { call, .. }, _) => {
                    let caller = self.world.edges[self.world.calls[call as usize].caller as usize].location;
                    pending.extend(self.onward(caller, is_covered));
                }
                Node::Pass(ref passage, next) => {
                    if let &Passage::EndScope(_, location) = passage {
                        arrivals.insert((location, is_covered));
                    }
                    pending.push((next, is_covered));
                }
                Node::Stop(location) => {
                    let is_covered = is_covered || leading.contains(&location);
                    arrivals.extend(self.edges_of(location).next().map(|_| (location, is_covered)));
                    pending.extend(self.onward(location, is_covered));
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
                Node::Pass(Passage::End(false) | Passage::Return { .. }, _) => return None,
                Node::Pass(_, next) => next,
                Node::Stop(location) if locations.contains(&location) => return None,
                Node::Stop(location) => {
                    locations.push(location);
                    if self.waits.contains(&location) {
                        return Some(locations);
                    }
                    let mut exits = self.exits_of(location);
                    self.entries_of(location).next().or_else(|| exits.next().filter(|_| exits.next().is_none()))?
                }
            };
        }
    }

    /// The nodes that the steps from `location` lead to.
    fn exits_of(&self, location: u32) -> impl Iterator<Item = u32> {
        let edges = self.locations[location as usize].edges.iter();
        edges.filter_map(|edge| self.world.outline.branches.get(&edge.command)).flatten().map(|&(node, _)| node)
    }

    /// The first nodes of the helpers that are called at `location`.
    fn entries_of(&self, location: u32) -> impl Iterator<Item = u32> {
        let calls = self.edges_of(location).filter_map(|(command, _)| self.world.outline.calls.get(&command));
        calls.flatten().map(|&call| self.world.calls[call as usize].entry)
    }

    /// Where a process can go from `location`, and whether it may then be covered and may be not.
    fn onward(&self, location: u32, is_covered: bool) -> Vec<(u32, bool)> {
        let stays_covered = is_covered && !self.waits.contains(&location);
        let entries = self.entries_of(location).flat_map(|next| [(next, is_covered), (next, stays_covered)]);
        // A macro may hide a wait.
        let may_wait = self.entries_of(location).next().is_none() && self.may_rest_after_wait(location);
        let exits =
            self.exits_of(location).flat_map(|next| [(next, stays_covered), (next, stays_covered && !may_wait)]);
        entries.chain(exits).collect()
    }

    /// Adds a copy of `location`, and returns its number.
    fn copy(&mut self, location: u32) -> u32 {
        let (original, copy) = (&self.locations[location as usize], self.locations.len() as u32);
        self.locations.push(ControlLocation {
            edges: original.edges.clone(),
            labels: original.labels.clone(),
            slots: original.slots.clone(),
            callers_slots: original.callers_slots.clone(),
            reached: false.into(),
            ..*original
        });
        copy
    }
}
