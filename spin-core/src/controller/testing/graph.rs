//! The state graph of a controller, with its states and transitions sorted into kinds.
//!
//! A numeric field that takes many values is a *quantity*: a timer, a counter or a reading. States are of one kind if they
//! differ only in quantities, and so are outputs. Transitions are of one kind if their sources, targets and outputs are,
//! and each quantity rises, falls or stays in both.

use std::cmp::Ordering;
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use crate::controller::fields::{Field, fields, state_fields};
use crate::controller::front_end::Front;
use crate::controller::snapshot::Snapshot;
use crate::controller::sweep::{Outcomes, Sweeper};

/// A field with no more values than this is taken for a mode, even if they are numbers.
const FEW: usize = 8;

/// While there are more kinds than this, as a few short counters side by side would make, the numeric mode with the most
/// values is taken for a quantity too.
const MAX_KINDS: usize = 32;

const HAS_TIME: &str = "no limit applies outside a check";

pub(super) struct Graph<'f> {
    sweeper: Sweeper<'f>,
    /// In breadth-first order, which is the same on every run.
    pub(super) states: IndexSet<Snapshot, DefaultHashBuilder>,
    pub(super) nodes: Vec<Node>,
    state_kinds: Kinds,
    /// The first state that has each list of [`Node::fields`].
    by_fields: HashMap<Rc<[usize]>, usize>,
    /// The code of each output.
    outputs: IndexSet<i32, DefaultHashBuilder>,
    output_kinds: Kinds,
    transition_kinds: IndexSet<([usize; 3], Vec<Option<Ordering>>), DefaultHashBuilder>,
    /// The inputs that stand for all the others.
    pub(super) typical: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) depth: usize,
    /// One for each distinct target and output.
    pub(super) transitions: Vec<Transition>,
    /// See [`Outcomes::partition`].
    pub(super) partition: u64,
    /// For each field of the controller, a number that stands for its value.
    fields: Rc<[usize]>,
    typical: Option<Rc<[Option<Transition>]>>,
}

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub(super) input: u32,
    pub(super) target: usize,
    pub(super) output: usize,
    pub(super) kind: usize,
}

/// Some values, sorted into kinds.
struct Kinds {
    modes: Vec<Field>,
    quantities: Vec<Field>,
    /// The kind of each value.
    of: Vec<usize>,
}

impl Kinds {
    /// Sorts `count` values that have these `fields`.
    fn new(mut modes: Vec<Field>, count: usize) -> Self {
        let variety = |field: &Field| {
            HashSet::<_>::from_iter((0..count).filter_map(|index| field.number(index)).map(f64::to_bits)).len()
        };
        let mut quantities = Vec::from_iter(modes.extract_if(.., |field| variety(field) > FEW));
        loop {
            let mut kinds = IndexSet::<Vec<_>, DefaultHashBuilder>::default();
            let kind = |index| kinds.insert_full(modes.iter().map(|it| &it.values[index]).collect()).0;
            let (of, are_too_many) = ((0..count).map(kind).collect(), kinds.len() > MAX_KINDS);
            let numbers = modes.iter().map(variety).zip(0..).filter(|&(variety, _)| are_too_many && variety > 2);
            match numbers.max() {
                Some((_, widest)) => quantities.push(modes.remove(widest)),
                None => return Self { modes, quantities, of },
            }
        }
    }
}

impl<'f> Graph<'f> {
    /// The graph of `front`, whose last column is the output, and none of whose cycles fails.
    pub(super) fn new(front: &'f Front) -> Self {
        let (mut sweeper, mut states) = (Sweeper::new(front), IndexSet::from_iter([front.initial()]));
        let (mut nodes, mut outputs, mut swept) = (vec![Node::default()], IndexSet::default(), Vec::new());
        while let Some(source) = states.get_index(swept.len()).cloned() {
            let outcomes = sweeper.outcomes(&source).expect(HAS_TIME);
            for (row, _) in outcomes.rows() {
                outputs.insert(row[row.len() - 1].code);
                if states.insert(front.plain_successor(&source, row)) {
                    nodes.push(Node { depth: nodes[swept.len()].depth + 1, ..Node::default() });
                }
            }
            swept.push(outcomes);
        }

        let own = &front.columns[0].table.values;
        let own = state_fields(states.iter().map(|it| own.show(it.cells[0].code)));
        let (mut values, mut by_fields) = (IndexSet::<_, DefaultHashBuilder>::default(), HashMap::new());
        for (state, node) in nodes.iter_mut().enumerate() {
            node.fields = own.iter().map(|field| values.insert_full(&field.values[state]).0).collect();
            by_fields.entry(node.fields.clone()).or_insert(state);
        }
        drop(values);
        let state_kinds = Kinds::new(own, states.len());
        let texts = outputs.iter().map(|&code| Some(front.columns[front.columns.len() - 1].table.values.show(code)));
        let output_kinds = Kinds::new(fields("output", texts), outputs.len());
        let (transition_kinds, typical) = Default::default();
        let mut graph =
            Self { sweeper, states, nodes, state_kinds, by_fields, outputs, output_kinds, transition_kinds, typical };
        for (state, outcomes) in swept.iter().enumerate() {
            graph.nodes[state].transitions = graph.of_rows(state, outcomes).into_iter().flatten().collect();
            graph.nodes[state].partition = outcomes.partition;
        }
        graph
    }

    pub(super) fn front(&self) -> &'f Front {
        self.sweeper.front
    }

    pub(super) fn kind(&self, state: usize) -> usize {
        self.state_kinds.of[state]
    }

    /// The states that are `target` but for one field, which has the value that it has in `other`.
    pub(super) fn slips(&self, target: usize, other: usize) -> impl Iterator<Item = usize> {
        let (own, others) = (&self.nodes[target].fields, &self.nodes[other].fields);
        (0..own.len()).filter(|&field| own[field] != others[field]).filter_map(|field| {
            let mut fields = own.to_vec();
            fields[field] = others[field];
            self.by_fields.get(&fields[..]).copied()
        })
    }

    /// The transition of each of `inputs`, which are in order, unless the assumptions rule it out.
    pub(super) fn transitions(&mut self, state: usize, inputs: &[u32]) -> Vec<Option<Transition>> {
        let (mut rows, mut next) = (vec![None; inputs.len()], 0);
        let outcomes = self.sweeper.sweep(&self.states[state].cells, inputs, &mut |run, row| {
            for &input in run {
                while inputs[next] != input {
                    next += 1;
                }
                rows[next] = Some(row);
            }
        });
        let transitions = self.of_rows(state, &outcomes.expect(HAS_TIME));
        rows.iter().zip(inputs).map(|(&row, &input)| Some(Transition { input, ..transitions[row?]? })).collect()
    }

    /// The [transitions](Self::transitions) of the [typical](Self::typical) inputs.
    pub(super) fn typical_transitions(&mut self, state: usize) -> Rc<[Option<Transition>]> {
        if let Some(known) = &self.nodes[state].typical {
            return known.clone();
        }
        let transitions = self.transitions(state, &self.typical.clone());
        self.nodes[state].typical.insert(transitions.into()).clone()
    }

    /// The transition of each row of `outcomes`, unless its target or its output is not in the graph.
    fn of_rows(&mut self, source: usize, outcomes: &Outcomes) -> Vec<Option<Transition>> {
        let transitions = outcomes.rows().map(|(row, input)| {
            let target = self.states.get_index_of(&self.front().plain_successor(&self.states[source], row))?;
            let output = self.outputs.get_index_of(&row[row.len() - 1].code)?;
            let trends = self.state_kinds.quantities.iter().map(|it| trend(it, source, target)).collect();
            let ends = [self.kind(source), self.kind(target), self.output_kinds.of[output]];
            Some(Transition { input, target, output, kind: self.transition_kinds.insert_full((ends, trends)).0 })
        });
        transitions.collect()
    }

    /// The kind of `state`, as in `{mode = Idle, armed = true}`.
    pub(super) fn describe(&self, state: usize) -> String {
        let modes = self.state_kinds.modes.iter().filter(|it| it.values.iter().any(|value| *value != it.values[0]));
        let modes = modes.filter_map(|it| Some(format!("{} = {}", it.name, it.values[state].as_ref()?)));
        format!("{{{}}}", Vec::from_iter(modes).join(", "))
    }
}

fn trend(quantity: &Field, source: usize, target: usize) -> Option<Ordering> {
    Some(quantity.number(target)?.total_cmp(&quantity.number(source)?))
}
