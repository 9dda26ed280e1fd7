//! Swarm verification (Holzmann, Joshi and Groce, 2008): many small bitstate searches, each unlike the others.
//!
//! One search that cannot finish sees only the corner of the graph where it began. These differ in the order of
//! successors, the depth that they go to, the size of their arrays and the states that they lose. They share nothing,
//! so they use every core.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::depth_first::Plan;
use super::{Exploration, Goal, Limits, depth_first};
use crate::cutoff::Cutoff;
use crate::memory::{Account, OutOfMemory};
use crate::settings::Store;
use crate::store::{Lossy, SKETCH};
use crate::system::TransitionSystem;
use crate::threads::Lease;
use crate::{hash, threads};

/// The searches take these in turn. The two lengths have no common factor, so every pair comes up.
const ARRAY_BYTES: [usize; 5] = [128 << 10, 256 << 10, 512 << 10, 1 << 20, 2 << 20];
const DEPTHS: [Option<usize>; 4] = [None, Some(100), Some(10_000), Some(1_000)];

pub(super) fn explore(system: &dyn TransitionSystem, goals: &[Goal], limits: &Limits<'_>) -> Exploration {
    let (account, settings) = (limits.account(), limits.settings);
    let swarm = Swarm { system, goals, limits, account: &account, halt: AtomicBool::new(false) };
    let (results, next) = (Mutex::new(Results::new(goals)), AtomicUsize::new(0));
    let lease = Lease::new(settings.threads, settings.swarm);
    threads::together(0..lease.threads(), |_| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < settings.swarm && !swarm.halt.load(Relaxed)) {
            let result = swarm.search(number);
            let mut results = results.lock().expect("no thread panics with the results");
            let (mut part, sketch) = result.unwrap_or_else(|OutOfMemory| (Exploration::not_started(goals), Vec::new()));
            // Why the swarm ends is known by now, and this search may only have been told to stop.
            part.gap.take_if(|_| swarm.halt.load(Relaxed));
            results.add(part, sketch);
            if results.is_enough(goals, settings.keep_going) {
                swarm.halt.store(true, Relaxed);
            }
        }
    });
    let mut whole = results.into_inner().expect("no thread panics with the results").finish();
    whole.statistics.memory = account.peak();
    whole
}

struct Swarm<'a> {
    system: &'a dyn TransitionSystem,
    goals: &'a [Goal],
    limits: &'a Limits<'a>,
    account: &'a Account,
    halt: AtomicBool,
}

impl Swarm<'_> {
    /// What the search with this `number` finds, and the sketch of its states.
    fn search(&self, number: usize) -> Result<(Exploration, Vec<u64>), OutOfMemory> {
        let seed = hash::scramble(number as u64, self.limits.settings.seed);
        let store = Lossy::bits(ARRAY_BYTES[number % ARRAY_BYTES.len()], seed, self.account)?;
        let plan = Plan { shuffle: Some(seed), horizon: DEPTHS[number % DEPTHS.len()], halt: Some(&self.halt) };
        let exploration =
            depth_first::explore_by_plan(self.system, self.goals, self.limits, plan, &store, self.account);
        Ok((exploration, store.into_sketch()))
    }
}

/// What the searches have found so far.
struct Results {
    whole: Exploration,
    /// The least fingerprints of all their states, each with the number of searches that saw it.
    sketch: BTreeMap<u64, usize>,
    /// The fewest states that any one thinks it has missed, if it ran to its end.
    least_missed: Option<usize>,
    searches: usize,
}

impl Results {
    fn new(goals: &[Goal]) -> Self {
        let whole = Exploration { gap: None, ..Exploration::not_started(goals) };
        Self { whole, sketch: BTreeMap::new(), least_missed: None, searches: 0 }
    }

    fn add(&mut self, part: Exploration, sketch: Vec<u64>) {
        let Exploration { paths, remarks, gap, statistics, .. } = &mut self.whole;
        for (best, found) in paths.iter_mut().zip(part.paths) {
            let paths = [best.take(), found].into_iter().flatten();
            *best = paths.min_by_key(|path| path.as_ref().map_or(usize::MAX, |path| path.states.len()));
        }
        match part.gap {
            Some(Cutoff::Lossy { missed, .. }) => {
                self.least_missed = Some(self.least_missed.map_or(missed, |least| least.min(missed)));
            }
            other => *gap = gap.take().or(other),
        }
        remarks.gave_way |= part.remarks.gave_way;
        statistics.transitions += part.statistics.transitions;
        statistics.states = statistics.states.max(part.statistics.states);
        statistics.depth = statistics.depth.max(part.statistics.depth);
        statistics.state_size = statistics.state_size.max(part.statistics.state_size);
        self.searches += 1;
        sketch.into_iter().for_each(|fingerprint| *self.sketch.entry(fingerprint).or_default() += 1);
        while self.sketch.len() > SKETCH {
            self.sketch.pop_last();
        }
    }

    /// Whether more searches would be in vain: a limit is reached, one has seen everything, or the goals are met.
    fn is_enough(&self, goals: &[Goal], keep_going: bool) -> bool {
        use Cutoff::{DepthLimit, RunTimeError, StepTooLong};
        let goals = || goals.iter().zip(&self.whole.paths).map(|(goal, path)| (goal, path.is_some()));
        !matches!(self.whole.gap, None | Some(DepthLimit(_) | RunTimeError | StepTooLong))
            || self.least_missed == Some(0)
            || goals().any(|(goal, reached)| reached && goal.violation && !keep_going)
            || goals().any(|(_, reached)| reached) && goals().all(|(goal, reached)| reached || !goal.required)
    }

    /// The sketch is a fair sample of the states that were seen. Its density gives their number. If many were seen only
    /// once and few twice, many were never seen (Chao, 1984).
    fn finish(self) -> Exploration {
        let Self { mut whole, sketch, least_missed, searches } = self;
        let greatest = sketch.keys().next_back().filter(|_| sketch.len() == SKETCH);
        let scale = greatest.map_or(1.0, |&greatest| u64::MAX as f64 / greatest as f64);
        let seen = |times| sketch.values().filter(|&&count| count == times).count() as f64;
        let (stored, missed) = match least_missed {
            Some(missed) if missed == 0 || searches == 1 => (whole.statistics.states, missed),
            _ => {
                let unseen = seen(1) * (seen(1) - 1.0) / (2.0 * (seen(2) + 1.0));
                (whole.statistics.states.max((sketch.len() as f64 * scale) as usize), (unseen * scale) as usize)
            }
        };
        whole.statistics.states = stored;
        whole.statistics.store = Store::Bitstate;
        whole.gap.get_or_insert(Cutoff::Lossy { stored, missed });
        whole
    }
}
