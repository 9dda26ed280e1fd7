//! The inputs of a controller: which are neighbours, and which are of one kind.

use hashbrown::HashMap;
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
    /// The lists of inputs that differ only in this field, each in its order.
    pub(super) lines: Vec<Vec<usize>>,
}

impl Inputs {
    pub(super) fn new(front: &Front) -> Self {
        let fields = fields("input", front.inputs.iter().map(|&input| Some(front.code.show_input(input))));
        let lines = Vec::from_iter((0..fields.len()).map(|axis| lines(&fields, axis)));
        let axes = fields.into_iter().zip(lines).filter(|(_, lines)| !lines.is_empty());
        Self { axes: axes.map(|(field, lines)| Axis { field, lines }).collect(), kinds: vec![0; front.inputs.len()] }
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
            for Axis { field, .. } in &self.axes {
                let numbers = members.iter().filter_map(|&input| Some((field.number(input)?, input)));
                let order = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
                for (end, input) in numbers.clone().min_by(order).into_iter().chain(numbers.max_by(order)) {
                    if !chosen.iter().any(|&it| field.number(it) == Some(end)) {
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

fn lines(fields: &[Field], axis: usize) -> Vec<Vec<usize>> {
    let (field, mut lines) = (&fields[axis], IndexMap::<Vec<_>, Vec<_>, hashbrown::DefaultHashBuilder>::default());
    for (input, number) in (0..field.values.len()).filter_map(|input| Some((input, field.number(input)?))) {
        let others = fields.iter().filter(|other| other.name != field.name).map(|other| &other.values[input]);
        lines.entry(others.collect()).or_default().push((number, input));
    }
    let sorted = lines.into_values().map(|mut line| {
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        line.into_iter().map(|(_, input)| input).collect()
    });
    sorted.collect()
}
