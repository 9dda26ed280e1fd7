//! What a cycle search knows of a step: which acceptance sets it is in, and whom it does justice to.
//!
//! A graph has few distinct labels, so an edge holds only a number. Which label gets which number depends on the
//! timing of threads, and nothing may be decided by it.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexSet;

use crate::bits::ones;

/// Stands for a [`Label`] in some [`Labels`].
pub(crate) type LabelId = u32;

/// The label that says nothing.
pub(crate) const BLANK: LabelId = 0;

/// Stands in for the label of a step that lies on no violating cycle.
pub(crate) const ACYCLIC: LabelId = LabelId::MAX;

/// Something that a fair run must not put off for ever: a process's next move, or one of its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Duty(u32);

impl Duty {
    /// A `strong` duty is owed if it is enabled infinitely often, and any other if it stays enabled.
    #[inline]
    pub(crate) fn new(number: usize, strong: bool) -> Self {
        Self((number as u32) << 1 | u32::from(strong))
    }

    pub(crate) fn is_strong(self) -> bool {
        self.0 & 1 == 1
    }

    /// A small number that no other duty has.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub(crate) marks: u64,
    /// The duties that the step shows to be enabled in its source.
    pub(crate) enabled: Vec<Duty>,
    /// The duties that it discharges.
    pub(crate) served: Vec<Duty>,
}

/// One thing that a label says.
#[derive(Clone, Copy)]
pub(crate) enum Clause {
    Mark(u32),
    Enabled(Duty),
    Served(Duty),
}

/// The labels of one search.
pub(crate) struct Labels(Mutex<IndexSet<Label>>);

impl Labels {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(IndexSet::from([Label::default()])))
    }

    /// All of them so far, by id.
    pub(crate) fn list(&self) -> Vec<Label> {
        self.0.lock().expect("no thread panics with the labels").iter().cloned().collect()
    }

    fn extend(&self, id: LabelId, clause: Clause) -> LabelId {
        let mut labels = self.0.lock().expect("no thread panics with the labels");
        let mut label = labels[id as usize].clone();
        match clause {
            Clause::Mark(mark) => label.marks |= 1 << mark,
            Clause::Enabled(duty) => {
                [&mut label.enabled, &mut label.served].into_iter().for_each(|it| insert(it, duty))
            }
            Clause::Served(duty) => insert(&mut label.served, duty),
        }
        labels.insert_full(label).0 as LabelId
    }

    fn adopt_enabled(&self, id: LabelId, other: LabelId) -> LabelId {
        let mut labels = self.0.lock().expect("no thread panics with the labels");
        let mut label = labels[id as usize].clone();
        labels[other as usize].enabled.iter().for_each(|&duty| insert(&mut label.enabled, duty));
        labels.insert_full(label).0 as LabelId
    }
}

fn insert(duties: &mut Vec<Duty>, duty: Duty) {
    if let Err(at) = duties.binary_search(&duty) {
        duties.insert(at, duty);
    }
}

/// One thread's means of making labels. It takes the lock only for what it has not made before.
pub(crate) struct Labeller<'a> {
    labels: &'a Labels,
    /// By label and clause, or [`BLANK`] if unknown.
    known: Vec<Vec<LabelId>>,
    /// The results of [`Self::with_enabled_of`].
    adopted: HashMap<(LabelId, LabelId), LabelId>,
}

impl<'a> Labeller<'a> {
    pub(crate) fn new(labels: &'a Labels) -> Self {
        Self { labels, known: Vec::new(), adopted: HashMap::new() }
    }

    /// The label that says `clause` besides what `id` says.
    #[inline]
    pub(crate) fn with(&mut self, id: LabelId, clause: Clause) -> LabelId {
        let column = match clause {
            Clause::Mark(mark) => 3 * mark as usize,
            Clause::Enabled(duty) => 3 * duty.index() + 1,
            Clause::Served(duty) => 3 * duty.index() + 2,
        };
        match self.known.get(id as usize).and_then(|row| row.get(column)) {
            None | Some(&BLANK) => self.learn(id, clause, column),
            Some(&known) => known,
        }
    }

    #[inline]
    pub(crate) fn with_marks(&mut self, id: LabelId, marks: u64) -> LabelId {
        ones(marks).fold(id, |id, mark| self.with(id, Clause::Mark(mark as u32)))
    }

    /// The label that also shows the duties of `other` to be enabled, without discharging them.
    pub(crate) fn with_enabled_of(&mut self, id: LabelId, other: LabelId) -> LabelId {
        *self.adopted.entry((id, other)).or_insert_with(|| self.labels.adopt_enabled(id, other))
    }

    #[cold]
    fn learn(&mut self, id: LabelId, clause: Clause, column: usize) -> LabelId {
        self.known.resize(self.known.len().max(id as usize + 1), Vec::new());
        let row = &mut self.known[id as usize];
        row.resize(row.len().max(column + 1), BLANK);
        row[column] = self.labels.extend(id, clause);
        row[column]
    }
}
