//! No property waits for ever behind another, or behind levels that no machine could finish.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

#[test]
fn a_small_violation_is_found_beside_an_endless_search() {
    let model = promela! {
        int level, ticks;
        active proctype pump() { do :: level < 20000 -> level++ od }
        active proctype clock() { do :: ticks++; assert(ticks % 2 < 2) od }
        ltl dry { [] (level < 20000) }
    };
    for keep_going in [false, true] {
        let report = model.checker().keep_going(keep_going).max_states(300_000).run();
        assert_eq!(report.assert_violated("dry").last().int("level"), 20_000);
        assert_eq!(report.property("assertions").reason(), Some(&Reason::StateLimit(300_000)));
    }
}

/// Its levels double in width, and its states are so long that a depth-first probe starts after a few thousand.
fn job(formula: &str) -> Model {
    let text = "
        int turns, noise; hidden byte padding[8000]; bool finished;
        active proctype job() {
            do
            :: turns < 2000 -> turns++; padding[turns % 2] = padding[1];
                if :: noise = noise * 3 % 100003 :: noise = (noise * 5 + 1) % 100003 fi;
                assert(noise < 100003 + padding[0])
            :: else -> break
            od;
            finished = true
        }";
    Model::from_promela(&format!("{text} ltl endless {{ {formula} }}")).unwrap()
}

#[test]
fn a_deep_violation_that_the_first_run_meets_is_found() {
    for (formula, fairness) in [("[] !finished", Fairness::None), ("[] <> !finished", Fairness::Weak)] {
        let report = job(formula).checker().only(["endless"]).fairness(fairness).reduce(false).max_states(50_000).run();
        assert_eq!(report.assert_violated("endless").last().int("turns"), 2000);
    }
}

/// Its first run goes nowhere, and a depth-first search stores 250,000 states on its way to the violation.
#[test]
fn so_is_one_that_a_depth_first_search_meets() {
    let model = promela! {
        int n; byte a, b, c;
        active proctype p() {
            do
            :: skip
            :: n < 50000 -> if :: a++ :: b++ :: c++ fi; n++
            :: n >= 50000 -> break
            od;
            assert(a + b + c < 0)
        }
    };
    let report = model.checker().only(["assertions"]).keep_going(true).max_states(2_500_000).run();
    assert_eq!(report.assert_violated("assertions").last().int("n"), 50_000);
}
