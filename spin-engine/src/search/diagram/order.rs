//! Finds orders of the levels, on which the size of a diagram depends more than on anything else.
//!
//! A random walk shows which slots each step touches: its *support*. In a good order the supports span few levels, and end
//! low (Siminiceanu and Ciardo, 2006). That cost is annealed, by taking out one slot at a time and putting it back.

use std::ops::Range;

use fastrand::Rng;
use indexmap::IndexSet;

use super::encoding::covered;
use crate::partition::{MAX_SLOTS, Outcome, Partition, Unfit};
use crate::system::{Batch, Expander};
use crate::watchdog;

/// The most steps of the walk, and the most of them in a row that show nothing new.
const STEPS: usize = 3_000;
const PATIENCE: usize = 500;

/// The most rounds in which each slot is moved once, and about the most operations for them all.
const ROUNDS: usize = 30;
const EFFORT: usize = 3_000_000;

/// The slots that a sample of the states have, and the supports of some of their steps.
pub(super) struct Sample {
    slots: IndexSet<Range<usize>>,
    supports: IndexSet<Vec<usize>>,
    /// What it has cost.
    pub(super) work: usize,
}

impl Sample {
    pub(super) fn take(expander: &mut dyn Expander, partition: &mut dyn Partition, initial: &Batch) -> Result<Self, Unfit> {
        let mut sample = Self { slots: IndexSet::new(), supports: IndexSet::new(), work: 0 };
        let (mut random, mut batch, mut state, mut latest) = (Rng::with_seed(0), Batch::default(), Vec::new(), 0);
        for step in (0..STEPS).take_while(|_| initial.len() > 0 && !watchdog::is_stopped()) {
            let choices = if batch.len() == 0 { initial } else { &batch };
            choices.state(random.usize(..choices.len())).clone_into(&mut state);
            let known = sample.supports.len();
            sample.fire(partition, &state, &mut random)?;
            latest = if sample.supports.len() > known { step } else { latest };
            if step > latest + PATIENCE.min(8 * sample.slots.len() + 4 * known) {
                break;
            }
            batch.clear();
            expander.expand(&state, &mut batch);
        }
        Ok(sample)
    }

    /// Notes the supports of the steps of one of the groups that can move in `state`.
    fn fire(&mut self, partition: &mut dyn Partition, state: &[u8], random: &mut Rng) -> Result<(), Unfit> {
        let number = partition.layout_of(state);
        let layout = partition.layout(number);
        let mut groups = Vec::from_iter((0..layout.groups.len()).filter(|&it| layout.groups[it].condition.is_trivial()));
        let slots = Vec::from_iter(layout.slots.iter().map(|slot| self.slots.insert_full(slot.clone()).0));
        if self.slots.len() > MAX_SLOTS {
            return Err(Unfit::Slots);
        }
        random.shuffle(&mut groups);
        for group in groups.into_iter().take(24) {
            let mut outcome = Outcome::default();
            partition.fire(state, group, &mut outcome);
            self.work += 20;
            let is_local = |target: &[u8]| target.len() == state.len();
            let steps = outcome.batch.states().zip(&outcome.writes).filter(|(target, _)| is_local(target));
            for (_, written) in steps {
                let is_touched = |&&slot: &&usize| [&outcome.reads, written].iter().any(|it| covered(it, &self.slots[slot]) > 0);
                self.supports.insert(slots.iter().filter(is_touched).copied().collect());
            }
            if outcome.batch.len() > 0 {
                break;
            }
        }
        Ok(())
    }

    /// The slots from the bottom up, in an order that keeps low the sum of the spans and of so much `lift` times the tops.
    pub(super) fn order(&mut self, lift: f32, seed: u64) -> Vec<Range<usize>> {
        let pins = self.supports.iter().map(Vec::len).sum::<usize>();
        let (count, mut random) = (self.slots.len(), Rng::with_seed(seed));
        let mut order = Vec::from_iter(0..count);
        let moves = (ROUNDS * count).min(EFFORT / (pins + 4 * count + 1));
        let heat = 0.5 * (pins as f32 / count as f32) * (moves as f32 / (ROUNDS * count) as f32);
        let (mut places, mut slopes) = (vec![0; count], Vec::new());
        for done in 0..moves {
            let slot = order.remove(random.usize(..count));
            order.iter().enumerate().for_each(|(place, &slot)| places[slot] = place);
            self.slopes(slot, &places, lift, &mut slopes);
            let temperature = heat * (1.0 - 1.25 * done as f32 / moves as f32).max(0.01);
            let costs = slopes.iter().scan((0.0, 0.0), |(cost, trend), &(once, onwards)| {
                let here = *cost + temperature * 4.0 * random.f32();
                *trend += onwards;
                *cost += *trend + once;
                Some(here)
            });
            let (best, _) = costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a place");
            order.insert(best, slot);
        }
        self.work += moves * (pins + 4 * count) / 24;
        order.into_iter().map(|slot| self.slots[slot].clone()).collect()
    }

    /// How the cost changes as `slot` passes each of the others, which are at these `places`: by some amount there, and by
    /// another there and at all later ones.
    fn slopes(&self, slot: usize, places: &[usize], lift: f32, slopes: &mut Vec<(f32, f32)>) {
        slopes.clear();
        slopes.resize(places.len(), (0.0, 0.0));
        for support in &self.supports {
            let others = support.iter().filter(|&&it| it != slot).map(|&it| places[it]);
            let (low, high, count) = others.fold((usize::MAX, 0, 0), |all, it| (all.0.min(it), all.1.max(it), all.2 + 1));
            if count == 0 {
                slopes[0].1 += lift * support.len() as f32;
            } else if count < support.len() {
                slopes[0].1 -= 1.0;
                slopes[low].1 += 1.0;
                slopes[high + 1].1 += 1.0 + lift;
            } else {
                slopes[low].0 += 1.0;
                slopes[high].0 -= 1.0 + lift;
            }
        }
    }
}
