//! Lossless stores agree on everything. Lossy ones find real violations, and never prove.

use spin_dsl::prelude::*;
use spin_dsl::{Checker, Reason};

use crate::support::load;

const COMPRESSED: [Store; 3] = [Store::Auto, Store::Tree, Store::Automaton];

/// The counts, and each property's verdict and counterexample.
pub(crate) fn findings(report: &Report) -> (usize, u64, Vec<(Verdict, Option<String>)>) {
    let properties = report.properties().iter().map(|it| (it.verdict(), it.trace().map(ToString::to_string)));
    (report.states(), report.statistics().transitions, properties.collect())
}

/// Runs `checker` under every store.
#[track_caller]
pub(crate) fn compare(checker: &Checker<'_>, context: &str) {
    // Only an audited search has rules in a debug build, and so works on packed states.
    let checker = &checker.clone().audit();
    let exact = checker.clone().store(Store::Exact).run();
    for store in COMPRESSED {
        assert_eq!(findings(&checker.clone().store(store).run()), findings(&exact), "{store}: {context}");
    }
    for lossy in lossy(checker).map(Checker::run) {
        for property in lossy.properties().iter().filter(|it| it.verdict() != Verdict::Incomplete) {
            // The exact search may have stopped before it met an error that nobody asked about.
            let known = exact.properties().iter().find(|it| it.name() == property.name());
            let verdict = known.map_or(Verdict::Incomplete, |it| it.verdict());
            assert!([property.verdict(), Verdict::Incomplete].contains(&verdict), "{context}\n{lossy}");
            let used_exact = lossy.notes().iter().any(|note| note.contains("used the exact store"));
            assert!(property.trace().is_some() || used_exact, "{context}\n{lossy}");
        }
        // No model here is large enough for a state to be missed.
        assert_eq!(lossy.verdict() == Verdict::Violated, exact.verdict() == Verdict::Violated, "{context}\n{lossy}");
    }
}

fn lossy<'m>(checker: &Checker<'m>) -> [Checker<'m>; 3] {
    [checker.clone().store(Store::Bitstate), checker.clone().store(Store::HashCompact), checker.clone().swarm(4)]
}

/// `side ^ counters` states, with `more` beside them.
fn counters(counters: usize, side: usize, more: &str) -> Model {
    load(&format!(
        "byte n[{counters}];
         active [{counters}] proctype count() {{ do :: n[_pid] = (n[_pid] + 1) % {side} od }}
         {more}"
    ))
}

/// Each step fills a row of the table, so new bits keep coming, and the states are long.
const ROWS: &str = "
    typedef Row { int cell[12] }; Row row[4];
    proctype fill(byte own) {
        do
        :: d_step { row[own].cell[0] < 11; row[own].cell[0]++; row[own].cell[row[own].cell[0]] = -7919 * (own + 3) }
        :: row[own].cell[0] == 11 -> break
        od
    }
    init { run fill(0); run fill(1); run fill(2); run fill(3); _nr_pr == 1; assert(false) }";

#[test]
fn long_states_of_varying_length_are_compressed_unasked_and_nothing_changes() {
    let model = load(ROWS);
    let checker = model.checker().reduce(false).keep_going(true);
    let exact = checker.clone().store(Store::Exact).threads(1).run();
    // Four starts, eleven cells and a way out and an exit for each process, the wait, and the assertion.
    assert_eq!(exact.assert_violated("assertions").len(), 4 + 4 * 13 + 2);
    for (store, used) in COMPRESSED.into_iter().zip([Store::Tree, Store::Tree, Store::Automaton]) {
        let report = checker.clone().store(store).threads(3).run();
        assert_eq!((report.statistics().store, findings(&report)), (used, findings(&exact)));
        assert!(report.to_string().contains(&format!("in the {used} store")));
    }
}

#[test]
fn a_cycle_is_found_through_states_from_before_and_after_they_were_compressed() {
    // The one cycle that avoids the goal takes each counter round in turn, so it passes the first level and the middle.
    let model = load(
        "byte n[3], unused[200];
         active [3] proctype count() { do :: d_step { n[_pid] = (n[_pid] + 1) % 30; unused[0] = unused[n[0]] } od }
         ltl rests { <> [] (n[0] + n[1] + n[2] != 0) || <> [] (n[0] + n[1] + n[2] != 80) }",
    );
    let checker = model.checker().reduce(false).only(["rests"]).audit();
    let (exact, moved) = (checker.clone().store(Store::Exact).run(), checker.run());
    let trace = moved.assert_violated("rests");
    assert_eq!((moved.statistics().store, (trace.len() - trace.cycle_start().unwrap()) % 30), (Store::Tree, 0));
    assert_eq!(findings(&moved), findings(&exact));
}

#[test]
fn packed_states_follow_new_bits_new_processes_and_new_layouts_on_any_threads() {
    // `late` gets its bits only once the rules that read it are known, and the helpers come and go.
    let model = load(
        "byte n[3], rounds; int late;
         proctype helper() { late = (late * 129 + 1) % 70000 }
         active [3] proctype count() { do :: d_step { late != 130; n[_pid] = (n[_pid] + 1) % 9 } :: late == 130 od }
         active proctype boss() { do :: atomic { n[0] == 8 && rounds < 4 && _nr_pr < 6; rounds++; run helper() } od }",
    );
    let checker = model.checker().reduce(false).audit().keep_going(true);
    let exact = checker.clone().store(Store::Exact).run();
    for threads in [1, 3] {
        assert_eq!(findings(&checker.clone().store(Store::Tree).threads(threads).run()), findings(&exact));
    }
}

#[test]
fn a_small_search_keeps_whole_states() {
    assert_eq!(counters(2, 10, "").check().statistics().store, Store::Exact);
}

#[test]
fn compression_finishes_where_whole_states_do_not_fit() {
    let model = counters(4, 12, "byte unused[1000]; active proctype reader() { end: unused[n[0]] }");
    let checker = model.checker().reduce(false).max_memory(24 << 20);
    assert_eq!(checker.clone().store(Store::Exact).run().reason(), Some(&Reason::MemoryLimit));
    for store in COMPRESSED {
        let report = checker.clone().store(store).run();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 12usize.pow(4)), "{report}");
    }
}

#[test]
fn short_states_are_compressed_when_memory_is_getting_short() {
    let model = load(include_str!("../../bench/models/scaling/rounds.pml").replace("K 6", "K 5").as_str());
    let checker = model.checker().reduce(false).max_memory(17 << 20);
    assert_eq!(checker.clone().store(Store::Exact).run().reason(), Some(&Reason::MemoryLimit));
    let report = checker.run();
    assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 112 * 5usize.pow(5)), "{report}");
}

#[test]
fn every_store_stops_at_the_memory_limit() {
    let endless = load("int x = 1; active proctype mix() { do :: x = x * 69069 + 1 :: x = x * 40503 + 7 od }");
    for store in [Store::Tree, Store::Automaton, Store::HashCompact] {
        let report = endless.checker().only(None::<&str>).reduce(false).store(store).max_memory(1 << 20).run();
        assert_eq!(report.reason(), Some(&Reason::MemoryLimit), "{report}");
        assert!(report.statistics().memory <= 1 << 20);
    }
}

#[test]
fn a_cycle_search_says_that_it_used_the_exact_store() {
    let model = counters(2, 3, "ltl stays { <> [] (n[0] == 0) }");
    let checker = model.checker().only(["stays"]);
    assert_eq!(checker.clone().run().notes(), [""; 0]);
    assert_eq!(checker.clone().store(Store::Tree).run().notes(), [""; 0]);
    for store in [Store::Automaton, Store::Bitstate] {
        let report = checker.clone().store(store).run();
        assert!(report.assert_violated("stays").cycle_start().is_some());
        assert!(report.notes()[0].contains(&format!("used the exact store and not `{store}`")), "{report}");
    }
}

#[test]
fn a_lossy_search_that_sees_every_state_still_decides_only_what_it_can_show() {
    let mut model = counters(2, 10, "ltl small { [] (n[0] < 10) } byte zero");
    model.reachable("never", |state| state.int("zero") == 1);
    model.reachable("at once", |state| state.int("zero") == 0);
    for report in lossy(&model.checker().reduce(false)).map(Checker::run) {
        assert_eq!(report.states(), 100);
        assert!(report.witness("at once").is_empty());
        for name in ["assertions", "end-states", "small", "never"] {
            let property = report.property(name);
            assert_eq!(property.verdict(), Verdict::Incomplete, "{report}");
            assert_eq!(property.reason().and_then(Reason::estimated_coverage), Some(1.0), "{report}");
        }
    }
}

#[test]
fn a_lossy_search_shows_a_shortest_counterexample_that_is_near() {
    let model = counters(3, 20, "active proctype judge() { end: n[0] == 2 && n[2] == 3 -> assert(false) }");
    let checker = model.checker().reduce(false);
    for report in lossy(&checker).map(Checker::run) {
        assert_eq!((report.assert_violated("assertions").len(), report.notes().len()), (2 + 3 + 2, 0));
    }
}

#[test]
fn bitstate_sees_far_more_than_fits_and_admits_that_it_has_missed_some() {
    // Each byte is chosen once, so the graph is shallow. Every tuple comes up, and every start of one.
    let choices: String = (1..=40).map(|value| format!(":: d_step {{ at < 3; n[at] = {value}; at++ }} ")).collect();
    let model = load(&format!("byte n[3], at; active proctype choose() {{ end: do {choices} od }}"));
    let all = 1 + 40 + 40 * 40 + 40 * 40 * 40;
    let checker = model.checker().reduce(false).max_memory(300 << 10);
    assert_eq!(checker.clone().store(Store::HashCompact).run().reason(), Some(&Reason::MemoryLimit));

    let [first, again, other] = [0, 0, 1].map(|seed| checker.clone().store(Store::Bitstate).seed(seed).run());
    assert!(first.states() == again.states() && first.states() != other.states());
    let (actual, estimate) = (first.states() as f64 / f64::from(all), first.reason().unwrap().estimated_coverage());
    assert!((0.9..1.0).contains(&actual) && (estimate.unwrap() - actual).abs() < 0.03, "{first}");
}

#[test]
fn a_swarm_finds_what_lies_off_the_endless_path_that_one_search_follows() {
    let model = load(
        "int n; active proctype stray() { do :: n++ :: n < 40 -> break od; do :: n++ :: n == 45 -> assert(false) od }",
    );
    let checker = model.checker().only(["assertions"]).reduce(false);
    assert_eq!(checker.clone().store(Store::Bitstate).max_states(20_000).run().verdict(), Verdict::Incomplete);
    // The test, 45 increments, the other test, and the assertion.
    assert_eq!(checker.swarm(8).threads(2).run().assert_violated("assertions").len(), 48);
}

#[test]
fn threads_that_share_out_the_components_find_the_same_cycle() {
    // Each value of `n` is a component of two states. Only where the last counter has stopped is one accepting.
    let model = load(
        "byte n[3]; bit blink;
         active [3] proctype count() { end: do :: d_step { n[_pid] < 33; n[_pid]++ } od }
         active proctype lamp() { do :: blink = !blink od }
         ltl rests { <> [] (!blink || n[2] < 33) }",
    );
    let [one, three] = [1, 3].map(|threads| model.checker().reduce(false).only(["rests"]).threads(threads).run());
    let trace = three.assert_violated("rests");
    assert_eq!(trace.len() - trace.cycle_start().unwrap(), 2);
    assert_eq!(findings(&three), findings(&one));
    let fair = model.checker().reduce(false).only(["rests"]).fairness(Fairness::Weak).threads(3).run();
    assert!(fair.assert_violated("rests").len() > 3 * 33);
}
