//! Processes that are copies of one, and so are symmetric by construction.
//!
//! They have equal arguments, the user's code is never told their pids, and properties can only count them.

use std::ops::Range;

use super::Pid;
use crate::machine::ControlLocation;
use crate::machine::dependencies::{Footprint, LABELS, TASKS};
use crate::machine::state::State;

/// Names the processes of one `Model::spawn_symmetric`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub(super) design: u32,
    pub(super) first: usize,
    pub(super) count: usize,
}

impl Group {
    pub(super) fn pids(self) -> Range<usize> {
        self.first..self.first + self.count
    }
}

/// What was added to a machine for a process that starts with the system.
pub(super) struct Birth {
    pub(super) proctype: usize,
    /// Its count of restarts, if it has one.
    pub(super) globals: Range<usize>,
}

impl State {
    /// How many of `group` are at the statement that `label!(label)` marks.
    ///
    /// # Panics
    /// If the model has no such label.
    #[track_caller]
    pub fn count_at(&self, group: Group, label: &str) -> usize {
        let label = self.label(label);
        self.locations(group).filter(|location| location.labels.contains(&label)).count()
    }

    /// How many of `group` have [`finished`](Self::finished).
    #[track_caller]
    pub fn count_finished(&self, group: Group) -> usize {
        self.locations(group).filter(|location| location.is_finished()).count()
    }

    /// How many of `group` have [`crashed`](Self::crashed).
    #[track_caller]
    pub fn count_crashed(&self, group: Group) -> usize {
        self.locations(group).filter(|location| location.crashed).count()
    }

    #[track_caller]
    fn locations(&self, group: Group) -> impl Iterator<Item = &ControlLocation> {
        self.machine().world().check_owner(group.design);
        self.note_look(Footprint::writing(LABELS | TASKS));
        self.processes_among(group.first..group.first + group.count).map(|process| process.location)
    }

    /// Where the process `pid` is.
    pub(super) fn location(&self, pid: Pid) -> Option<&ControlLocation> {
        self.machine().world().check_owner(pid.design);
        self.note_look(Footprint::writing(LABELS | TASKS));
        let location = self.processes_among(pid.index()..pid.index() + 1).next()?.location;
        self.machine().note_look_at(location.proctype);
        Some(location)
    }
}

impl ControlLocation {
    pub(super) fn is_finished(&self) -> bool {
        self.edges.is_empty() && !self.crashed
    }
}
