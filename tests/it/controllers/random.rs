//! Random controllers, against a search by brute force.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use spin_dsl::prelude::*;

/// A controller and its properties as tables. Inputs come in bands, so that neighbours often agree.
struct Tables {
    band_of: Vec<usize>,
    /// By state and band.
    cycles: Vec<Vec<Entry>>,
    /// The watch objects once it has seen this many marked cycles in a row.
    limit: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    target: usize,
    is_allowed: bool,
    panics: bool,
    is_bad: bool,
    is_goal: bool,
    is_marked: bool,
    triggers: bool,
    responds: bool,
}

impl Tables {
    fn new(rng: &mut fastrand::Rng) -> Self {
        let (states, bands, mut band) = (rng.usize(1..8), rng.usize(1..5), 0);
        let (inputs, stickiness) = (*rng.choice(&[1, 4, 30, 600]).unwrap(), *rng.choice(&[1, 3, 200]).unwrap());
        let band_of = (0..inputs).map(|_| {
            band = if rng.u8(..stickiness) == 0 { rng.usize(..bands) } else { band };
            band
        });
        let band_of = band_of.collect();
        let mut entry = || Entry {
            target: rng.usize(..states),
            is_allowed: rng.u8(..12) > 0,
            panics: rng.u8(..60) == 0,
            is_bad: rng.u8(..12) == 0,
            is_goal: rng.u8(..8) == 0,
            is_marked: rng.u8(..3) == 0,
            triggers: rng.u8(..3) == 0,
            responds: rng.bool(),
        };
        let cycles = (0..states).map(|_| (0..bands).map(|_| entry()).collect()).collect();
        Self { band_of, cycles, limit: rng.u8(1..4) }
    }

    fn entry(&self, state: usize, input: usize) -> Entry {
        self.cycles[state][self.band_of[input]]
    }

    fn controller(self: &Arc<Self>) -> Controller<usize, usize, Entry> {
        let (own, assumed, limit) = (self.clone(), self.clone(), self.limit);
        let mut controller = Controller::new(0, 0..self.band_of.len(), move |state: &mut usize, input| {
            let entry = own.entry(*state, input);
            assert!(!entry.panics);
            *state = entry.target;
            entry
        });
        controller.assume("allowed", move |&state, &input| assumed.entry(state, input).is_allowed);
        controller.always("always", |c| !c.output.is_bad);
        controller.reachable("reachable", |c| c.output.is_goal);
        controller.watch("watch", 0, move |run, c| {
            *run = if c.output.is_marked { *run + 1 } else { 0 };
            *run < limit
        });
        controller.leads_to("leads to", |c| c.output.triggers, |c| c.output.responds);
        controller
    }

    fn allowed(&self, state: usize) -> impl Iterator<Item = Entry> {
        (0..self.band_of.len()).map(move |input| self.entry(state, input)).filter(|it| it.is_allowed)
    }

    /// The fewest cycles before each state, with the marked cycles in a row that lead to it.
    fn depths(&self) -> HashMap<(usize, u8), usize> {
        let (mut depths, mut queue) = (HashMap::from([((0, 0), 0)]), VecDeque::from([(0, 0)]));
        while let Some((state, run)) = queue.pop_front() {
            for entry in self.allowed(state).filter(|it| !it.panics) {
                let next = (entry.target, if entry.is_marked { self.limit.min(run + 1) } else { 0 });
                if !depths.contains_key(&next) {
                    depths.insert(next, depths[&(state, run)] + 1);
                    queue.push_back(next);
                }
            }
        }
        depths
    }

    /// The states from which the response can be put off for ever.
    fn stubborn(&self) -> HashSet<usize> {
        let mut states = HashSet::from_iter(0..self.cycles.len());
        while let Some(&lost) =
            states.iter().find(|&&it| !self.allowed(it).any(|it| !it.responds && states.contains(&it.target)))
        {
            states.remove(&lost);
        }
        states
    }
}

#[test]
fn verdicts_and_lengths_are_those_of_brute_force() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..200 {
        let tables = Arc::new(Tables::new(&mut fastrand::Rng::with_seed(seed)));
        let (controller, depths, stubborn) = (tables.controller(), tables.depths(), tables.stubborn());
        let shortest = |is_sought: &dyn Fn(Entry, u8) -> bool| {
            let sources =
                depths.iter().filter(|&(&(state, run), _)| tables.allowed(state).any(|it| is_sought(it, run)));
            sources.map(|(_, depth)| depth + 1).min()
        };
        let stuck =
            depths.iter().filter(|(node, _)| tables.allowed(node.0).next().is_none()).map(|(_, depth)| depth + 1);
        let failure = stuck.chain(shortest(&|it, _| it.panics)).min();

        let report = controller.checker().threads(1 + seed as usize % 2).run();
        assert_eq!(report.property("assertions").trace().map(|it| it.len()), failure, "seed {seed}\n{report}");
        let expected = [
            ("always", shortest(&|it, _| !it.panics && it.is_bad)),
            ("reachable", shortest(&|it, _| !it.panics && it.is_goal)),
            ("watch", shortest(&|it, run| !it.panics && it.is_marked && run + 1 == tables.limit)),
            ("leads to", shortest(&|it, _| it.triggers && !it.responds && stubborn.contains(&it.target))),
        ];
        for (name, length) in expected {
            let (property, alone) = (report.property(name), controller.checker().only([name]).run());
            outcomes.insert((name, property.verdict()));
            if failure.is_some() {
                assert!(property.trace().is_some() || property.verdict() == Verdict::Incomplete, "seed {seed}: {name}");
            } else {
                let verdict =
                    if length.is_some() == (name == "reachable") { Verdict::Holds } else { Verdict::Violated };
                assert_eq!([property.verdict(), alone.verdict()], [verdict; 2], "seed {seed}: {name}\n{report}");
                let found = property.trace().map(|it| it.len());
                assert!(name == "leads to" || found == length, "seed {seed}: {name}\n{report}");
            }
            if let Some(trace) = property.trace() {
                let mut state = 0;
                let run = controller.inputs(trace).into_iter().map(|input| {
                    let entry = tables.entry(state, input);
                    assert!(entry.is_allowed && !entry.panics, "seed {seed}: {name}");
                    state = entry.target;
                    entry
                });
                assert!(
                    shows(name, &Vec::from_iter(run), trace.cycle_start(), tables.limit),
                    "seed {seed}: {name}\n{trace}"
                );
            }
        }
    }
    assert_eq!(outcomes.len(), 4 * 3, "each property gets each verdict");
}

/// Whether `run`, which may repeat from some cycle on, decides the property `name`.
fn shows(name: &str, run: &[Entry], repeats_from: Option<usize>, limit: u8) -> bool {
    match (name, run.last().unwrap()) {
        ("always", last) => last.is_bad,
        ("reachable", last) => last.is_goal,
        ("watch", _) => run.iter().rev().take_while(|it| it.is_marked).count() == usize::from(limit),
        _ => {
            let unanswered = Vec::from_iter(run.iter().rev().take_while(|it| !it.responds));
            unanswered.len() >= run.len() - repeats_from.unwrap() && unanswered.iter().any(|it| it.triggers)
        }
    }
}
