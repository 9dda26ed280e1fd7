//! Both engines agree on random models. `SEEDS=0..100000 cargo test --release diagrams::random` runs more of them.

use spin_dsl::prelude::*;

use super::compare;
use crate::reductions::random::is_small;
use crate::reductions::{focused, loose, scripts};
use crate::support::seeds;

#[test]
fn programs_that_use_the_whole_language() {
    let claims = "ltl steps { [] (a == 1 -> X (a < 3)) } ltl waits { (a < 2) W timeout }";
    compare_programs(|seed| format!("{} {claims}", crate::random::generate::program(seed)));
}

#[test]
fn loosely_coupled_programs() {
    compare_programs(loose::program);
}

#[test]
fn programs_that_meet_within_atomic() {
    compare_programs(focused::meetings);
}

#[test]
fn programs_whose_processes_come_and_go() {
    compare_programs(focused::family);
}

fn compare_programs(program: impl Fn(u64) -> String) {
    compare_models(seeds(60).map(|seed| {
        let text = program(seed);
        (Model::from_promela(&text).unwrap(), format!("seed {seed}\n{text}"))
    }));
}

#[test]
fn rust_models() {
    compare_models(seeds(20).map(|seed| (scripts::model(seed).0, format!("seed {seed}"))));
}

fn compare_models(models: impl Iterator<Item = (Model, String)>) {
    let (mut compared, mut applied) = (0, 0);
    for (model, case) in models.filter(|(model, _)| is_small(model)) {
        compare(&model.checker().only(None::<&str>), &case);
        applied += usize::from(compare(&model.checker(), &case));
        compared += 1;
    }
    assert!(applied * 2 > compared, "diagrams took {applied} of {compared} models");
}
