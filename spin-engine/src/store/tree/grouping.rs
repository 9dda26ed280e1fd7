//! Decides which bytes of a state share a leaf, and which leaves a subtree.
//!
//! A tree is small when a step changes only one of its halves. In the order of the state it seldom does, since a process
//! lies far from its channels and its elements of the global arrays. So the store watches which bytes change together,
//! and halves them again and again so as to part as few of those as it can (Fiduccia and Mattheyses, 1982).
//!
//! This is only a guess about size. Any grouping gives the same set of states.

use std::collections::VecDeque;

use crate::hash::scramble;
use crate::system::WORD;

/// How many steps are remembered.
const STEPS: usize = 4096;

/// A step that changes more bytes than this says little about any two of them.
const WIDEST_STEP: usize = 64;

/// With more varying bytes than this, they stay in the order of the state. The work grows as the square.
const MOST_BYTES: usize = 512;

/// The affinity that neighbours have anyway. Two bytes that always change together have 1.
const NEIGHBOURLY: f32 = 0.1;

/// From how many different halvings each is improved.
const ATTEMPTS: u64 = 6;

/// The offsets of the bytes that some recent steps have changed.
#[derive(Default)]
pub(super) struct History(VecDeque<Vec<usize>>);

impl History {
    /// A store is not told the parents of `states`. But neighbours in a batch are mostly siblings, and where one differs
    /// from both of the two beside it, and they agree, its own step did that.
    pub(super) fn watch(&mut self, states: &[[u8; WORD]], width: usize) {
        let states: Vec<_> = states.chunks_exact(width).map(<[_]>::as_flattened).collect();
        for trio in states.windows(3) {
            self.note(|at| trio[0][at] != trio[1][at] && trio[0][at] == trio[2][at], width);
        }
    }

    /// Notes a step by which bytes of a state of this `width` it has changed.
    pub(super) fn note(&mut self, is_changed: impl Fn(usize) -> bool, width: usize) {
        let changed: Vec<_> = (0..width * WORD).filter(|&at| is_changed(at)).take(WIDEST_STEP).collect();
        if (1..WIDEST_STEP).contains(&changed.len()) {
            self.0.truncate(STEPS - 1);
            self.0.push_front(changed);
        }
    }

    /// One of this many `leaves` for each byte, given the `varying` bits of each word. Halves are to have as many
    /// bits, or if there is a `sample` of states, as much entropy there.
    pub(super) fn group(&self, varying: &[u64], sample: &[[u8; WORD]], leaves: usize) -> Vec<usize> {
        let bits = varying.iter().flat_map(|word| word.to_le_bytes()).map(u8::count_ones);
        let (offsets, bits): (Vec<_>, Vec<_>) = bits.enumerate().filter(|&(_, bits)| bits > 0).unzip();
        let weights = offsets.iter().zip(&bits).map(|(&at, &bits)| match sample {
            [] => bits,
            _ => 1 + (4.0 * entropy(sample.chunks(varying.len()).map(|state| state.as_flattened()[at]))) as u32,
        });
        let bits = weights.collect();
        let is_informed = self.0.len() >= STEPS / 16 && offsets.len() <= MOST_BYTES;
        let graph = Graph { affinities: is_informed.then(|| self.affinities(&offsets)), bits };
        let mut groups = vec![Vec::from_iter(0..offsets.len())];
        while groups.len() < leaves {
            let room = if sample.is_empty() { 64 * (leaves / groups.len() / 2) as u32 } else { u32::MAX };
            groups = groups.iter().flat_map(|group| graph.halve(group, room)).collect();
        }
        let mut homes = vec![None; varying.len() * WORD];
        for (leaf, group) in groups.iter().enumerate() {
            group.iter().for_each(|&byte| homes[offsets[byte]] = Some(leaf));
        }
        // A byte that has not varied yet goes with the one before it.
        let mut latest = 0;
        Vec::from_iter(homes.into_iter().map(|home| {
            latest = home.unwrap_or(latest);
            latest
        }))
    }

    /// For each two of the bytes at `offsets`, the cosine between their histories of change.
    fn affinities(&self, offsets: &[usize]) -> Vec<Vec<f32>> {
        let mut together = vec![vec![0f32; offsets.len()]; offsets.len()];
        for step in &self.0 {
            let bytes: Vec<_> = step.iter().filter_map(|offset| offsets.binary_search(offset).ok()).collect();
            bytes.iter().for_each(|&a| bytes.iter().for_each(|&b| together[a][b] += 1.0));
        }
        let affinity = |a: usize, b: usize| {
            let cosine = together[a][b] / (together[a][a] * together[b][b]).max(1.0).sqrt();
            if a == b { 0.0 } else { cosine * cosine + if a.abs_diff(b) == 1 { NEIGHBOURLY } else { 0.0 } }
        };
        (0..offsets.len()).map(|a| (0..offsets.len()).map(|b| affinity(a, b)).collect()).collect()
    }
}

/// In bits.
fn entropy(values: impl ExactSizeIterator<Item = u8>) -> f32 {
    let (total, mut counts) = (values.len() as f32, [0u32; 256]);
    values.for_each(|value| counts[usize::from(value)] += 1);
    counts
        .iter()
        .filter(|&&count| count > 0)
        .map(|&count| count as f32 / total)
        .map(|share| -share * share.log2())
        .sum()
}

/// The varying bytes, numbered in order.
struct Graph {
    bits: Vec<u32>,
    affinities: Option<Vec<Vec<f32>>>,
}

impl Graph {
    /// Two halves of `group` with nearly as many bits, and if it can be, no more than `room` in either.
    fn halve(&self, group: &[usize], room: u32) -> [Vec<usize>; 2] {
        let total: u32 = group.iter().map(|&byte| self.bits[byte]).sum();
        let cut_in_order = |attempt| {
            let (mut order, mut sides, mut before) = (Vec::from_iter(0..group.len()), vec![false; group.len()], 0);
            if attempt > 0 {
                order.sort_by_key(|&index| scramble(index as u64 / 4, attempt));
            }
            for index in order {
                sides[index] = 2 * before + self.bits[group[index]] > total;
                before += self.bits[group[index]];
            }
            sides
        };
        let sides = match &self.affinities {
            None => cut_in_order(0),
            Some(affinities) => {
                let limit = room.min(total * 9 / 16).max(total / 2 + 4);
                let halving = Halving { group, bits: &self.bits, affinities, limit };
                let attempts = (0..ATTEMPTS).map(|attempt| halving.improved(cut_in_order(attempt)));
                attempts.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are several").1
            }
        };
        [false, true].map(|side| group.iter().zip(&sides).filter(|it| *it.1 == side).map(|it| *it.0).collect())
    }
}

struct Halving<'a> {
    group: &'a [usize],
    bits: &'a [u32],
    affinities: &'a [Vec<f32>],
    /// The most bits on either side.
    limit: u32,
}

impl Halving<'_> {
    /// A halving no worse than `sides`, after the affinity that it cuts.
    fn improved(&self, mut sides: Vec<bool>) -> (f32, Vec<bool>) {
        while self.pass(&mut sides) {}
        let pairs = (0..sides.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        (pairs.map(|(a, b)| self.pull(&sides, a, b).max(0.0)).sum(), sides)
    }

    /// Moves each byte once, the best first even if it loses, and keeps the moves up to where most was gained. Returns
    /// whether anything was.
    fn pass(&self, sides: &mut [bool]) -> bool {
        let (all, bits) = (0..sides.len(), |index: usize| self.bits[self.group[index]]);
        let mut gains: Vec<f32> = all.clone().map(|a| all.clone().map(|b| self.pull(sides, a, b)).sum()).collect();
        let mut loads: [u32; 2] = [false, true].map(|side| all.clone().filter(|&it| sides[it] == side).map(bits).sum());
        let (mut unmoved, mut moved, mut gained, mut best) = (Vec::from_iter(all), Vec::new(), 0.0, (0.01, 0));
        loop {
            let movable = unmoved.iter().enumerate().filter(|&(_, &it)| loads[usize::from(!sides[it])] <= self.limit);
            let Some((at, _)) = movable.max_by(|a, b| gains[*a.1].total_cmp(&gains[*b.1])) else { break };
            let index = unmoved.swap_remove(at);
            loads[usize::from(sides[index])] -= bits(index);
            sides[index] = !sides[index];
            loads[usize::from(sides[index])] += bits(index);
            unmoved.iter().for_each(|&other| gains[other] += 2.0 * self.pull(sides, index, other));
            moved.push(index);
            gained += gains[index];
            if gained > best.0 && loads[0].max(loads[1]) <= self.limit {
                best = (gained, moved.len());
            }
        }
        moved[best.1..].iter().for_each(|&index| sides[index] = !sides[index]);
        best.1 > 0
    }

    /// How strongly each of two bytes draws the other away from its side.
    fn pull(&self, sides: &[bool], a: usize, b: usize) -> f32 {
        let affinity = self.affinities[self.group[a]][self.group[b]];
        if sides[a] == sides[b] { -affinity } else { affinity }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_joins_its_element_of_an_array() {
        // An array of four words, and then four processes of one word. Each changes its own two.
        let step = |process: usize| [process, 4 + process].map(|word| word * WORD..(word + 1) * WORD);
        let history = History((0..STEPS).map(|count| step(count % 4).into_iter().flatten().collect()).collect());
        let homes = history.group(&[0x0707_0707_0707_0707; 8], &[], 4);
        let leaves = [0, 1, 2, 3].map(|process| homes[process * WORD]);
        assert!((0..4).all(|leaf| leaves.contains(&leaf)));
        assert!((0..4).all(|process| step(process).into_iter().flatten().all(|byte| homes[byte] == leaves[process])));
    }
}
