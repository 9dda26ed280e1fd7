//! The rules of a product are those of its model, behind the header. Queries and an automaton watch the states.

use spin_engine::bits::{LANES, ones};
use spin_engine::rules::{Rule, Rules, Shape, Watched};
use spin_engine::system::{TransitionSystem, WORD};

use super::expander::ProductExpander;
use super::{GOING, LOCATION};
use crate::property::reader::Prospect;

impl ProductExpander<'_> {
    /// Observers and bounds look at every step, and the labels of progress depend on the other steps of a state.
    pub(super) fn has_rules(&mut self) -> bool {
        let product = self.product;
        product.observers.is_empty()
            && product.bounds.is_empty()
            && product.automaton.is_none_or(|(automaton, _)| !automaton.excludes_progress())
            && self.steps.expander().rules().is_some()
    }
}

impl Rules for ProductExpander<'_> {
    fn shape(&mut self, state: &[u8]) -> Option<Shape> {
        let header = self.product.header();
        let mut shape = self.steps.expander().rules()?.shape(&state[header..])?;
        shape.set.iter_mut().chain(&mut shape.clear).for_each(|(word, _)| *word += (header / WORD) as u32);
        Some(shape)
    }

    fn rule(&mut self, state: &[u8], group: usize) -> Option<Rule> {
        let header = self.product.header();
        let mut rule = self.steps.expander().rules()?.rule(&state[header..], group)?;
        let read = rule.location.iter_mut().chain(&mut rule.reads).map(|it| &mut it.0);
        let written = rule.steps.iter_mut().flat_map(|step| &mut step.writes).map(|it| &mut it.0);
        read.chain(written).for_each(|word| *word += (header / WORD) as u32);
        Some(rule)
    }

    fn is_watched(&self) -> bool {
        self.product.automaton.is_some() || self.product.queries.iter().any(|query| !query.is_about_ends())
    }

    fn watch(&mut self, states: &[[u8; WORD]], stride: usize, out: &mut Watched) {
        self.reader.set_prospect(Prospect::Moves);
        let Some((automaton, _)) = self.product.automaton else {
            for (first, states) in (0..).step_by(LANES).zip(states.chunks(LANES * stride)) {
                let all = u64::MAX >> (LANES - states.len() / stride);
                for lane in ones(all & !self.look_up_answers(states, stride)) {
                    self.reader.load(states[lane * stride..][..stride].as_flattened());
                    if !self.ask(lane, false).is_empty() {
                        out.doubtful.push(first + lane);
                    }
                }
            }
            return;
        };
        for (index, state) in states.chunks_exact(stride).enumerate() {
            let (mut header, moves) = (state[0], &mut self.moves);
            let location = u32::from_le_bytes(header[LOCATION].try_into().expect("a location has four bytes"));
            moves.clear();
            self.reader.load(state[1..].as_flattened());
            if header[0] == GOING
                && automaton.read(location, &mut self.reader, moves).is_ok()
                && moves.iter().all(|it| it.edited.is_none())
            {
                out.moves.extend(moves.iter().map(|it| {
                    header[LOCATION].copy_from_slice(&it.target.to_le_bytes());
                    (u64::from_le_bytes(header), it.marks)
                }));
            } else {
                out.doubtful.push(index);
            }
            out.ends.push(out.moves.len());
        }
    }
}
