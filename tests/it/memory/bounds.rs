//! What has no end is incomplete, until it is bounded and says so.

use spin_dsl::prelude::*;
use spin_dsl::sync::RaceCell;
use spin_dsl::sync::atomic::Ordering::*;
use spin_dsl::sync::atomic::{AtomicBool, AtomicU8};

use super::lag;

#[track_caller]
fn assert_incomplete(model: &Model, advice: &str) {
    let report = model.check();
    assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
    assert!(report.reason().unwrap().to_string().contains(advice), "{report}");
}

#[proctype]
fn blink(light: AtomicBool) {
    loop {
        light.fetch_not(Relaxed);
    }
}

#[proctype]
fn look(light: AtomicBool) {
    loop {
        light.load(Relaxed);
    }
}

#[test]
fn stores_that_pile_up_need_a_bound() {
    let mut model = Model::new();
    let light = model.atomic("light", false);
    model.spawn(blink(light.clone()));
    model.spawn(look(light));
    assert_incomplete(&model, "`bound_stale_stores`");
    model.bound_stale_stores(3);
    let report = model.check();
    report.assert_holds();
    assert!(report.to_string().contains("assertions: holds within `3 stale stores`"), "{report}");
}

#[test]
fn so_they_do_for_diagrams_and_for_cycles() {
    let mut model = Model::new();
    let light = model.atomic("light", false);
    model.spawn(blink(light.clone()));
    model.spawn(look(light.clone()));
    model.ltl("blinks", ltl!(|s| always(eventually(s[&light]))));
    let checks = |model: &Model| {
        let diagrams = model.checker().only(["assertions"]).engine(Engine::Diagram);
        [diagrams.run(), model.checker().only(["blinks"]).fairness(Fairness::Weak).run()]
    };
    checks(&model).iter().for_each(|report| assert_eq!(report.verdict(), Verdict::Incomplete, "{report}"));
    model.bound_stale_stores(1);
    for report in checks(&model) {
        report.assert_holds();
        assert_eq!(report.properties()[0].bounds(), ["1 stale store"]);
    }
}

#[test]
fn those_that_nobody_could_use_need_none() {
    let mut model = Model::new();
    let light = model.atomic("light", false);
    model.spawn(blink(light.clone()));
    model.spawn(blink(light));
    let report = model.check();
    report.assert_holds();
    assert!(report.property("assertions").bounds().is_empty());
}

#[proctype]
fn count_up(n: AtomicU8, done: AtomicBool) {
    for value in 1..=3 {
        n.store(value, Relaxed);
    }
    done.store(true, Relaxed);
}

#[proctype]
fn expect_progress(n: AtomicU8, done: AtomicBool) {
    assert!(!done.load(Relaxed) || n.load(Relaxed) > 0);
}

#[test]
fn a_bound_hides_exactly_what_needs_an_older_store() {
    for (most, verdict) in
        [(0, Verdict::Holds), (2, Verdict::Holds), (3, Verdict::Violated), (usize::MAX, Verdict::Violated)]
    {
        let mut model = Model::new();
        let (n, done) = (model.atomic("n", 0), model.atomic("done", false));
        model.spawn(count_up(n.clone(), done.clone()));
        model.spawn(expect_progress(n, done));
        model.bound_stale_stores(most);
        let report = model.check();
        assert_eq!(report.verdict(), verdict, "{report}");
        assert_eq!(report.property("assertions").bounds().is_empty(), verdict == Verdict::Violated);
    }
}

fn attempts(flag: &AtomicBool) -> usize {
    (1..).find(|_| flag.compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok()).unwrap()
}

#[proctype]
fn retry(patience: usize) {
    assert!(attempts(&AtomicBool::new(false)) <= patience);
}

#[test]
fn spurious_failures_in_a_plain_loop_need_a_bound() {
    let mut model = model!(retry(5));
    assert_incomplete(&model, "`bound_spurious_failures`");
    model.bound_spurious_failures(4);
    let report = model.check();
    report.assert_holds();
    assert_eq!(report.property("assertions").bounds(), ["4 spurious failures"]);
    model.bound_spurious_failures(5);
    model.check().assert_violated("assertions");
}

#[proctype]
fn retry_at_once(flag: AtomicBool) {
    atomic! { attempts(&flag); }
}

#[test]
fn they_do_within_one_step_too() {
    let mut model = Model::new();
    let flag = model.atomic("flag", false);
    model.spawn(retry_at_once(flag));
    assert_incomplete(&model, "`bound_spurious_failures`");
}

#[proctype]
fn fill(cells: Vec<RaceCell<u8>>) {
    for index in 0..cells.len() {
        cells[index].set(1);
    }
}

#[test]
fn too_many_unseen_accesses_are_a_limit_and_no_violation() {
    let model = |count| {
        let mut model = Model::new();
        let cells = Vec::from_iter((0..count).map(|it| model.race_cell(format!("cell{it}"), 0)));
        model.spawn(fill(cells));
        model.spawn(lag());
        model
    };
    model(127).check().assert_holds();
    assert_incomplete(&model(128), "over 127");
}
