//! Reduced and unreduced checks of random models agree.
//!
//! `SEEDS=0..100000 cargo test --release reductions::random` runs more of them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use spin_dsl::Checker;
use spin_dsl::prelude::*;

use super::{focused, loose, scripts};
use crate::support::seeds;

const MAX_STATES: usize = 2_000;

pub(crate) fn is_small(model: &Model) -> bool {
    let mut model = model.clone();
    model.invariant("true", |_| true);
    model.checker().only(["true"]).reduce(false).keep_going(true).max_states(MAX_STATES).run().states() <= MAX_STATES
}

/// How many comparisons were made, and in how many the reduced graph was the smaller.
#[derive(Debug, Default)]
pub(super) struct Score {
    compared: usize,
    smaller: usize,
}

impl Score {
    /// Compares verdicts and coverage.
    pub(super) fn compare(&mut self, checker: Checker<'_>, case: &str) {
        let checker = checker.keep_going(true).threads(1);
        // The auditor runs cached steps again, and so may teach a search what it would not have learnt.
        let audited = checker.clone().audit().run();
        let (plain, reduced) = (checker.clone().audit().reduce(false).run(), checker.run());
        // A search for something else reports a run-time error only if it meets one before it is done.
        let verdicts = |report: &Report| {
            let asked =
                report.properties().iter().filter(|it| it.name() != "assertions" || it.verdict() == Verdict::Holds);
            Vec::from_iter(asked.map(|it| (it.name().to_owned(), it.verdict())))
        };
        assert_eq!(
            (reduced.verdict(), verdicts(&reduced)),
            (plain.verdict(), verdicts(&plain)),
            "{case}\n{reduced}\n{plain}"
        );
        assert_eq!(verdicts(&audited), verdicts(&plain), "{case}");
        if let (Some(reduced), Some(plain)) = (reduced.unreached(), plain.unreached()) {
            assert_eq!(format!("{reduced:?}"), format!("{plain:?}"), "{case}");
        }
        assert_eq!(reduced.warnings(), plain.warnings(), "{case}");
        self.compared += 1;
        self.smaller += usize::from(reduced.states() < plain.states());
    }

    /// Compares the states in which `model` stops, as far as `describe` tells them apart.
    pub(super) fn compare_ends(
        &mut self,
        model: &Model,
        describe: impl Fn(&State) -> String + Send + Sync + 'static,
        case: &str,
    ) {
        let (mut model, seen) = (model.clone(), Arc::new(Mutex::new(BTreeSet::new())));
        let collector = seen.clone();
        model.at_end("ends", move |state| {
            collector.lock().unwrap().insert(describe(state));
            true
        });
        let [reduced, plain] = [true, false].map(|reduce| {
            let _ = model.checker().only(["ends"]).keep_going(true).reduce(reduce).run();
            std::mem::take(&mut *seen.lock().unwrap())
        });
        assert_eq!(reduced, plain, "{case}");
    }

    pub(super) fn assert_telling(&self) {
        assert!(self.smaller * 3 > self.compared, "{self:?}");
    }
}

#[test]
fn loosely_coupled_programs_and_their_formulas() {
    let mut score = Score::default();
    for seed in seeds(150) {
        let text = loose::program(seed);
        let case = format!("seed {seed}\n{text}");
        let model = Model::from_promela(&text).unwrap_or_else(|error| panic!("{case}\n{error}"));
        if !is_small(&model) {
            continue;
        }
        score.compare(model.checker().only(None::<&str>), &case);
        score.compare(model.checker(), &case);
        score.compare(model.checker().only(["end-states"]).search(Search::DepthFirst), &case);
        let fairness = if seed % 2 == 0 { Fairness::Weak } else { Fairness::Strong };
        score.compare(model.checker().only(["f2", "f3", "progress"]).fairness(fairness), &case);
        score.compare_ends(&model, |state| format!("{state:?}"), &case);
    }
    score.assert_telling();
}

#[test]
fn programs_that_meet_within_atomic() {
    compare_programs(focused::meetings);
}

#[test]
fn programs_whose_processes_come_and_go() {
    compare_programs(focused::family);
}

fn compare_programs(program: fn(u64) -> String) {
    let mut score = Score::default();
    for seed in seeds(150) {
        let text = program(seed);
        let case = format!("seed {seed}\n{text}");
        let model = Model::from_promela(&text).unwrap_or_else(|error| panic!("{case}\n{error}"));
        if is_small(&model) {
            score.compare(model.checker(), &case);
            score.compare(model.checker().only(["assertions", "end-states"]), &case);
            score.compare_ends(&model, |state| format!("{state:?}"), &case);
        }
    }
    score.assert_telling();
}

#[test]
fn programs_that_use_the_whole_language() {
    let mut score = Score::default();
    for seed in seeds(150) {
        let text = crate::random::generate::program(seed);
        let (model, case) = (Model::from_promela(&text).unwrap(), format!("seed {seed}\n{text}"));
        if is_small(&model) {
            score.compare(model.checker().only(None::<&str>), &case);
            score.compare(model.checker(), &case);
        }
    }
    score.assert_telling();
}

#[test]
fn rust_models() {
    let mut score = Score::default();
    for seed in seeds(24) {
        let ((model, assuming, describe), case) = (scripts::model(seed), format!("seed {seed}"));
        if is_small(&model) {
            score.compare(model.checker().only(None::<&str>), &case);
            score.compare(model.checker(), &case);
            score.compare(model.checker().only(["assertions", "end-states"]), &case);
            score.compare(model.checker().only(["progress", "response"]).fairness(Fairness::Weak), &case);
            score.compare(model.checker().only(["order", "response"]).fairness(Fairness::Strong), &case);
            score.compare_ends(&model, describe.clone(), &case);
            score.compare(assuming.checker(), &case);
            score.compare(assuming.checker().only(["response"]).fairness(Fairness::Weak), &case);
            score.compare_ends(&assuming, describe, &case);
        }
    }
    score.assert_telling();
}
