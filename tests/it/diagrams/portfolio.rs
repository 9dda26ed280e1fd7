//! By default both engines run, and the first answer wins.

use spin_dsl::prelude::*;

use super::counters;

#[test]
fn a_small_search_is_explicit_and_a_regular_large_one_is_not() {
    for (processes, engine, states) in [(3, Engine::Explicit, 1_000), (12, Engine::Diagram, 1_000_000_000_000)] {
        let report = counters(processes, "").checker().reduce(false).run();
        report.assert_holds();
        assert_eq!((report.engine(), report.states()), (engine, states));
    }
}

#[test]
fn the_answer_is_the_same_for_any_number_of_threads_and_from_diagrams_alone() {
    let model = counters(12, "ltl apart { [] !(n[1] == 9 && n[5] == 9 && n[11] == 9) }");
    let checker = model.checker().reduce(false).only(["apart"]);
    let checkers = [checker.clone().threads(1), checker.clone().threads(3), checker.engine(Engine::Diagram)];
    let [one, three, alone] = checkers.map(|checker| {
        let report = checker.run();
        assert_eq!((report.engine(), report.assert_violated("apart").len()), (Engine::Diagram, 27));
        (report.assert_violated("apart").to_string(), report.states())
    });
    assert_eq!(one, three);
    assert_eq!(one.0, alone.0);
}

#[test]
fn diagrams_decide_what_a_violation_would_leave_open() {
    let model = counters(12, "ltl low { [] n[4] < 2 } ltl digit { [] n[4] < 10 }");
    let report = model.checker().reduce(false).run();
    assert_eq!(report.assert_violated("low").len(), 2);
    assert_eq!((report.property("digit").verdict(), report.engine()), (Verdict::Holds, Engine::Diagram), "{report}");
}

#[test]
fn a_limit_on_states_keeps_the_search_explicit() {
    let report = counters(12, "").checker().reduce(false).max_states(150_000).run();
    assert_eq!((report.verdict(), report.engine()), (Verdict::Incomplete, Engine::Explicit));
}
