//! Test generation with a solver.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{each_state, induction, parse};

fn account() -> Model {
    let design = module! {
        input amount: int;
        output balance: int = 0;
        output state: {Open, Rich, Closed, Overdrawn} = Open;
        transition {
            pay: state != Closed && amount != 0 && balance + amount >= 0 => {
                next(balance) = balance + amount;
                next(state) = if next(balance) < 0 { Overdrawn } else if next(balance) > 1000000 { Rich } else { Open }
            }
            close: state == Rich && amount == 0 => { next(state) = Closed }
            else => {}
        }
    };
    Model::from_modules([design.named("account")])
}

#[test]
fn tests_reach_every_goal_that_can_be_reached_and_agree_with_real_code() {
    let suite = induction(&account()).max_depth(4).tests().generate();
    assert_eq!((&suite.unreachable[..], &suite.undecided[..]), (&["state == Overdrawn".to_owned()][..], &[][..]));
    assert_eq!(suite.tests.iter().map(|test| test.goals().len()).sum::<usize>(), 6, "{suite}");

    let mut has_closed = false;
    for test in &suite {
        let (mut balance, mut is_closed) = (0_i128, false);
        for vector in test.vectors() {
            assert_eq!(
                (vector.int::<i128>("balance"), vector.variant("state") == "Closed"),
                (balance, is_closed),
                "{test}"
            );
            has_closed |= is_closed;
            match vector.int::<i128>("amount") {
                0 => is_closed |= balance > 1_000_000,
                amount if !is_closed && balance + amount >= 0 => balance += amount,
                _ => {}
            }
        }
    }
    assert!(has_closed);
}

#[test]
fn tests_keep_the_assumptions_and_end_in_their_purpose() {
    let mut model = account();
    model.assume("modest", each_state("input amount: int;", "abs(amount) <= 400000"));
    model.purpose("empty again", each_state("input balance: int;", "balance == 0"));
    assert_eq!(induction(&model).run().test("empty again").len(), 0);

    let suite = induction(&model).max_depth(6).tests().locations().within("empty again").generate();
    let rich = suite.tests.iter().find(|test| test.goals() == ["state == Rich"]).unwrap();
    assert_eq!(rich.len(), 6, "three payments in, and three out");
    assert!(suite.tests.iter().all(|test| test.vectors().last().unwrap().int::<i128>("balance") == 0));
    assert_eq!(suite.undecided, [("state == Closed".to_owned(), Reason::DepthLimit(6))]);
}

#[test]
fn one_function_serves_a_whole_test() {
    let text = "sort S; function f(S) -> bool; parameter s: S; define yes = f(s); define no = !f(s);";
    let suite = induction(&Model::from_modules([parse(text)])).max_depth(2).tests().goals(["yes", "no"]).generate();
    suite.assert_complete();
    assert_eq!(suite.tests.len(), 2);
}

#[test]
fn a_goal_in_rust_is_refused_by_name() {
    let error = account().tests().goal("this", |_| true).try_generate().unwrap_err().to_string();
    assert!(error.starts_with("`this` cannot be checked with a solver"), "{error}");
    let error = account().tests().within("nothing").try_generate().unwrap_err().to_string();
    assert!(error.contains("no purpose `nothing`"), "{error}");
}
