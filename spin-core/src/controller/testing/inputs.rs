//! The inputs of a controller: which are neighbours, and which are of one kind.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::graph::Transition;
use crate::controller::fields::{Field, fields};
use crate::controller::front_end::Front;

pub(super) struct Inputs {
    /// The fields that are numbers.
    pub(super) axes: Vec<Axis>,
    /// The kind of each input. Two are of one kind if no state has been seen to tell them apart.
    kinds: Vec<usize>,
}

pub(super) struct Axis {
    pub(super) field: Field,
    /// For each input that has it, how many lesser numbers there are in this field.
    pub(super) ranks: Vec<Option<usize>>,
    /// The lists of inputs that differ only in this field, each in its order.
    pub(super) lines: Vec<Vec<usize>>,
}

impl Inputs {
    pub(super) fn new(front: &Front) -> Self {
        let fields = fields("input", front.inputs.iter().map(|&input| Some(front.code.show_input(input))));
        let axes = fields.iter().map(|field| Axis::new(field, &fields)).filter(|axis| !axis.lines.is_empty());
        Self { axes: axes.collect(), kinds: vec![0; front.inputs.len()] }
    }

    /// Splits the kinds by the `transitions` that the inputs have in one state.
    pub(super) fn refine(&mut self, transitions: &[Option<Transition>]) {
        let (mut kinds, mut latest) = (HashMap::new(), None);
        for (kind, transition) in self.kinds.iter_mut().zip(transitions) {
            let (key, count) = ((*kind, transition.map(|it| it.kind)), kinds.len());
            *kind = match latest {
                Some((known, kind)) if known == key => kind,
                _ => latest.insert((key, *kinds.entry(key).or_insert(count))).1,
            };
        }
    }

    /// The first and the last input of each kind, and those that it takes to reach the least and the greatest value that
    /// each number has in that kind. They are in order.
    pub(super) fn typical(&self) -> Vec<u32> {
        let mut members = IndexMap::<_, Vec<usize>>::new();
        self.kinds.iter().enumerate().for_each(|(input, kind)| members.entry(kind).or_default().push(input));
        let mut typical = Vec::new();
        for members in members.values() {
            let mut chosen = vec![members[0], members[members.len() - 1]];
            for Axis { ranks, .. } in &self.axes {
                let ranked = members.iter().filter_map(|&input| Some((ranks[input]?, input)));
                for (end, input) in ranked.clone().min().into_iter().chain(ranked.max()) {
                    if !chosen.iter().any(|&it| ranks[it] == Some(end)) {
                        chosen.push(input);
                    }
                }
            }
            typical.extend(chosen.into_iter().map(|input| input as u32));
        }
        typical.sort_unstable();
        typical.dedup();
        typical
    }
}

impl Axis {
    /// That of one `field` of `all`.
    fn new(field: &Field, all: &[Field]) -> Self {
        let count = field.values.len();
        let mut sorted = Vec::from_iter((0..count).filter_map(|input| Some((field.number(input)?, input))));
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut ranks, mut lines) = (vec![None; count], IndexMap::<Vec<_>, Vec<_>, DefaultHashBuilder>::default());
        for (rank, equals) in sorted.chunk_by(|a, b| a.0 == b.0).enumerate() {
            for &(_, input) in equals {
                let others = all.iter().filter(|other| other.name != field.name).map(|other| &other.values[input]);
                lines.entry(others.collect()).or_default().push(input);
                ranks[input] = Some(rank);
            }
        }
        Self { field: field.clone(), ranks, lines: lines.into_values().collect() }
    }
}
