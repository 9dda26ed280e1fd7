//! Finds orders of the levels, on which the size of a diagram depends more than on anything else.
//!
//! A random walk shows which slots each step touches: its *support*. In a good order the supports span few levels
//! (Siminiceanu and Ciardo, 2006). That cost is annealed, by taking out one slot at a time and putting it back.

use std::ops::Range;

use fastrand::Rng;
use indexmap::IndexSet;

use super::encoding::covered;
use crate::partition::{Group, MAX_SLOTS, Outcome, Partition, Unfit};
use crate::system::{Batch, Expander};
use crate::watchdog;

/// The most steps of the walk, and the most groups that are tried at each.
const STEPS: usize = 2_000;
const TRIES: usize = 8;

/// The most rounds in which each slot is moved once, and about the most operations for them all.
const ROUNDS: usize = 30;
const EFFORT: usize = 700_000;

/// What an order is to keep small: the sum of the spans of the supports.
#[derive(Clone, Copy)]
struct Cost {
    /// So many times the levels at which they end are added, which draws shared slots to the bottom.
    tilt: f32,
    /// Whether the order is then turned over, so that they are on top.
    is_upside_down: bool,
    /// Whether a support counts for less the more slots it has.
    favours_small: bool,
}

/// PERF: the first is the best on average, and each of the others needs a third of its work or less on some model.
const COSTS: [Cost; 4] = [
    Cost { tilt: 0.3, is_upside_down: true, favours_small: true },
    Cost { tilt: 3.0, is_upside_down: true, favours_small: false },
    Cost { tilt: 0.0, is_upside_down: true, favours_small: false },
    Cost { tilt: 0.3, is_upside_down: false, favours_small: true },
];

/// The slots that a sample of the states have, and the supports of some of their steps.
pub(super) struct Sample {
    slots: IndexSet<Range<usize>>,
    supports: IndexSet<Vec<usize>>,
    /// What it has cost.
    pub(super) work: usize,
}

impl Sample {
    pub(super) fn take(
        expander: &mut dyn Expander,
        partition: &mut dyn Partition,
        initial: &Batch,
        max_depth: Option<usize>,
    ) -> Result<Self, Unfit> {
        let mut sample = Self { slots: IndexSet::new(), supports: IndexSet::new(), work: 0 };
        let (mut random, mut batch, mut state) = (Rng::with_seed(0), Batch::default(), Vec::new());
        // The latest step that has shown a new support.
        let mut latest = 0;
        // By layout, the numbers of its slots.
        let mut numbers = Vec::<Vec<usize>>::new();
        let mut depth = 0;
        for step in (0..STEPS).take_while(|_| initial.len() > 0 && !watchdog::is_stopped()) {
            depth = if batch.len() == 0 || Some(depth) == max_depth { 0 } else { depth + 1 };
            let choices = if depth == 0 { initial } else { &batch };
            choices.state(random.usize(..choices.len())).clone_into(&mut state);
            let (layout, known) = (partition.layout_of(&state), sample.supports.len());
            if layout == numbers.len() {
                let slots = partition.layout(layout).slots.iter().cloned();
                numbers.push(slots.map(|slot| sample.slots.insert_full(slot).0).collect());
            }
            if sample.slots.len() > MAX_SLOTS {
                return Err(Unfit::Slots);
            }
            batch.clear();
            expander.expand(&state, &mut batch);
            let target = if batch.len() == 0 { &state } else { batch.state(random.usize(..batch.len())) };
            let groups = likely_movers(partition, layout, (&state, target), &mut random);
            sample.fire(partition, &state, &groups, &numbers[layout]);
            if sample.supports.len() > known {
                latest = step;
            }
            // A step that never ends takes far longer than the work that it counts as.
            if step > latest + 4 * (sample.slots.len() + known) || batch.endless {
                break;
            }
        }
        Ok(sample)
    }

    /// Notes the supports of the steps of the first of `groups` that has any in `state`, which has these `slots`.
    fn fire(&mut self, partition: &mut dyn Partition, state: &[u8], groups: &[usize], slots: &[usize]) {
        for &group in groups {
            let mut outcome = Outcome::default();
            partition.fire(state, group, &mut outcome);
            self.work += 30;
            for (_, written) in outcome.batch.states().zip(&outcome.writes).filter(|(it, _)| it.len() == state.len()) {
                let is_touched =
                    |&slot: &usize| [&outcome.reads, written].iter().any(|it| covered(it, &self.slots[slot]) > 0);
                self.supports.insert(slots.iter().copied().filter(is_touched).collect());
            }
            if outcome.batch.len() > 0 {
                return;
            }
        }
    }

    /// Some good orders of the slots, each from the bottom up.
    pub(super) fn orders(&mut self) -> IndexSet<Vec<Range<usize>>> {
        (0..).zip(COSTS).map(|(seed, cost)| self.order(cost, Rng::with_seed(seed))).collect()
    }

    fn order(&mut self, cost: Cost, mut random: Rng) -> Vec<Range<usize>> {
        let (mut annealer, count) = (Annealer::new(self, cost), self.slots.len());
        let sizes = || self.supports.iter().map(Vec::len);
        let operations = 1 + 3 * count + sizes().map(|size| size * size).sum::<usize>() / count.max(1);
        let moves = (ROUNDS * count).min(EFFORT / operations);
        // With few moves there is no time to cool, so the order of the declarations is not given up.
        let heat = 2.0 * (sizes().sum::<usize>() * moves) as f32 / (ROUNDS * count * count) as f32;
        for done in 0..moves {
            annealer.reinsert(&mut random, heat * (1.0 - 1.25 * done as f32 / moves as f32).max(0.01));
        }
        let mut order = Vec::from_iter(annealer.order.iter().map(|&slot| self.slots[slot].clone()));
        if cost.is_upside_down {
            order.reverse();
        }
        self.work += moves * operations / 24;
        order
    }
}

/// A few of the groups without a condition. They are among those that a `step` has moved to another location, if any.
fn likely_movers(partition: &dyn Partition, layout: usize, step: (&[u8], &[u8]), random: &mut Rng) -> Vec<usize> {
    let layout = partition.layout(layout);
    let has_moved = |group: &Group| {
        group.location.is_none_or(|it| step.0.get(layout.slots[it].clone()) != step.1.get(layout.slots[it].clone()))
    };
    let free = || (0..).zip(&layout.groups).filter(|(_, group)| group.condition.is_trivial());
    let is_any = !free().any(|(_, group)| group.location.is_some() && has_moved(group));
    let mut groups = Vec::from_iter(free().filter(|(_, group)| is_any || has_moved(group)).map(|(index, _)| index));
    random.shuffle(&mut groups);
    groups.truncate(TRIES);
    groups
}

struct Annealer<'s> {
    order: Vec<usize>,
    /// What the top of a support costs for each level, where its bottom gains 1.
    top: f32,
    /// By slot: its place in the order, its supports with their weights, and how the cost changes as another slot passes
    /// it on the way up.
    places: Vec<usize>,
    supports: Vec<Vec<(&'s [usize], f32)>>,
    steps: Vec<f32>,
    /// By place, how much steeper the cost gets there.
    bends: Vec<f32>,
    ends: Vec<(usize, usize)>,
}

impl<'s> Annealer<'s> {
    fn new(sample: &'s Sample, cost: Cost) -> Self {
        let (count, top) = (sample.slots.len(), 1.0 + cost.tilt);
        let (mut supports, mut steps) = (vec![Vec::new(); count], vec![0.0; count]);
        for support in sample.supports.iter().filter(|it| it.len() > 1) {
            let weight = if cost.favours_small { 3.0 / support.len() as f32 } else { 1.0 };
            support.iter().for_each(|&slot| supports[slot].push((&support[..], weight)));
            steps[*support.iter().min().expect("it is not empty")] += weight;
            steps[*support.iter().max().expect("it is not empty")] -= top * weight;
        }
        let order = Vec::from_iter(0..count);
        Self { places: order.clone(), order, top, supports, steps, bends: Vec::new(), ends: Vec::new() }
    }

    /// Moves some slot to the place where the cost is least, give or take the `temperature`.
    fn reinsert(&mut self, random: &mut Rng, temperature: f32) {
        let Self { order, top, places, supports, steps, bends, ends } = self;
        let old = random.usize(..order.len());
        let slot = order.remove(old);
        (old..order.len()).for_each(|place| places[order[place]] = place);
        // The lowest and the highest of the others in each of its supports.
        ends.clear();
        ends.extend(supports[slot].iter().map(|(support, _)| {
            let others = support.iter().filter(|&&it| it != slot).map(|&it| places[it]);
            others.fold((usize::MAX, 0), |(low, high), place| (low.min(place), high.max(place)))
        }));
        let count_ends = |steps: &mut [f32], place: usize, sign: f32| {
            for (&(low, high), &(_, weight)) in ends.iter().zip(&supports[slot]) {
                steps[if place <= low { slot } else { order[low] }] += sign * weight;
                steps[if place > high { slot } else { order[high] }] -= sign * *top * weight;
            }
        };
        count_ends(steps, old, -1.0);

        bends.clear();
        bends.resize(order.len() + 1, 0.0);
        for (&(low, high), &(_, weight)) in ends.iter().zip(&supports[slot]) {
            bends[0] -= weight;
            bends[low] += weight;
            bends[high + 1] += *top * weight;
        }
        let (mut best, mut cost, mut slope) = ((temperature * random.f32(), 0), 0.0, 0.0);
        for (place, &other) in order.iter().enumerate() {
            slope += bends[place];
            cost += slope + steps[other];
            if cost < best.0 {
                let noisy = cost + temperature * random.f32();
                best = if noisy < best.0 { (noisy, place + 1) } else { best };
            }
        }

        count_ends(steps, best.1, 1.0);
        order.insert(best.1, slot);
        (best.1..order.len()).for_each(|place| places[order[place]] = place);
    }
}
