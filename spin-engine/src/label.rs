//! What a cycle search knows of a step: its acceptance sets, and the fairness constraints that it enables and serves.
//!
//! A graph has few distinct labels, so an edge holds only a number. Which label gets which number depends on the
//! timing of threads, and nothing may be decided by it.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexSet;

use crate::bits::ones;

/// The index of a label among the [`Labels`] of a search.
pub type LabelId = u32;

/// The label that says nothing.
pub const BLANK: LabelId = 0;

/// Stands in for the label of a step that lies on no violating cycle.
pub const ACYCLIC: LabelId = LabelId::MAX;

/// Something that a fair run must not put off for ever: a process's next move, or one of its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint(u32);

impl Constraint {
    /// A `strong` fairness constraint is owed if it is enabled infinitely often, and any other if it stays enabled.
    #[inline]
    pub fn new(number: usize, strong: bool) -> Self {
        Self((number as u32) << 1 | u32::from(strong))
    }

    pub(crate) fn is_strong(self) -> bool {
        self.0 & 1 == 1
    }

    /// A small number that no other fairness constraint has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub(crate) marks: u64,
    /// The fairness constraints that the step shows to be enabled in its source.
    pub(crate) enabled: Vec<Constraint>,
    /// The fairness constraints that it discharges.
    pub(crate) served: Vec<Constraint>,
}

/// One thing that a label says.
#[derive(Clone, Copy)]
pub enum Clause {
    /// The step is in the acceptance set with this number.
    Mark(u32),
    /// The constraint is enabled in the source of the step, and the step also serves it.
    Enabled(Constraint),
    /// The step serves the constraint.
    Served(Constraint),
}

/// The labels of one search.
pub struct Labels(Mutex<IndexSet<Label>>);

impl Labels {
    pub fn new() -> Self {
        Self(Mutex::new(IndexSet::from([Label::default()])))
    }

    /// All of them so far, by id.
    pub(crate) fn list(&self) -> Vec<Label> {
        self.0.lock().expect("no thread panics with the labels").iter().cloned().collect()
    }

    fn changed(&self, id: LabelId, change: impl FnOnce(&mut Label, &IndexSet<Label>)) -> LabelId {
        let mut labels = self.0.lock().expect("no thread panics with the labels");
        let mut label = labels[id as usize].clone();
        change(&mut label, &labels);
        labels.insert_full(label).0 as LabelId
    }
}

fn insert(constraints: &mut Vec<Constraint>, constraint: Constraint) {
    if let Err(at) = constraints.binary_search(&constraint) {
        constraints.insert(at, constraint);
    }
}

/// One thread's means of making labels. It takes the lock only for what it has not made before.
pub struct Labeller<'a> {
    labels: &'a Labels,
    /// By label and clause, or [`BLANK`] if unknown.
    known: Vec<Vec<LabelId>>,
    /// The results of [`Self::with_enabled_of`].
    adopted: HashMap<(LabelId, LabelId), LabelId>,
}

impl<'a> Labeller<'a> {
    pub fn new(labels: &'a Labels) -> Self {
        Self { labels, known: Vec::new(), adopted: HashMap::new() }
    }

    /// The label that says `clause` besides what `id` says.
    #[inline]
    pub fn with(&mut self, id: LabelId, clause: Clause) -> LabelId {
        let column = match clause {
            Clause::Mark(mark) => 3 * mark as usize,
            Clause::Enabled(constraint) => 3 * constraint.index() + 1,
            Clause::Served(constraint) => 3 * constraint.index() + 2,
        };
        match self.known.get(id as usize).and_then(|row| row.get(column)) {
            None | Some(&BLANK) => self.learn(id, clause, column),
            Some(&known) => known,
        }
    }

    /// The label that also has these `marks`. A step that has none, not even 0, lies on no violating cycle.
    #[inline]
    pub fn with_marks(&mut self, id: LabelId, marks: Option<u64>) -> LabelId {
        let Some(marks) = marks.filter(|_| id != ACYCLIC) else { return ACYCLIC };
        ones(marks).fold(id, |id, mark| self.with(id, Clause::Mark(mark as u32)))
    }

    /// The label that also shows the fairness constraints of `other` to be enabled, without discharging them.
    pub fn with_enabled_of(&mut self, id: LabelId, other: LabelId) -> LabelId {
        let adopt = |label: &mut Label, all: &IndexSet<Label>| {
            all[other as usize].enabled.iter().for_each(|&it| insert(&mut label.enabled, it))
        };
        *self.adopted.entry((id, other)).or_insert_with(|| self.labels.changed(id, adopt))
    }

    #[cold]
    fn learn(&mut self, id: LabelId, clause: Clause, column: usize) -> LabelId {
        self.known.resize(self.known.len().max(id as usize + 1), Vec::new());
        let row = &mut self.known[id as usize];
        row.resize(row.len().max(column + 1), BLANK);
        row[column] = self.labels.changed(id, |Label { marks, enabled, served }, _| match clause {
            Clause::Mark(mark) => *marks |= 1 << mark,
            Clause::Enabled(constraint) => {
                insert(enabled, constraint);
                insert(served, constraint);
            }
            Clause::Served(constraint) => insert(served, constraint),
        });
        row[column]
    }
}
