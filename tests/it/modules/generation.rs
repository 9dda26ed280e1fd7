//! Test generation.

use serde_json::json;
use spin_dsl::Reason;
use spin_dsl::module::{Test, TestSuite};
use spin_dsl::prelude::*;

use super::{assert_mentions, counter, parsed};

fn values(test: &Test, name: &str) -> Vec<i32> {
    test.vectors().map(|vector| vector.int(name)).collect()
}

/// From `Start` it goes left or right for good.
fn fork() -> Model {
    Model::from_modules([module! {
        input left: bool;
        output at: {Start, Left, Right, Nowhere} = Start;
        transition {
            turn: at == Start => { next(at) = if left { Left } else { Right } }
            at == Nowhere => {}
            else => {}
        }
    }
    .named("fork")])
}

#[test]
fn one_test_is_extended_for_as_long_as_it_can_be() {
    let suite = Model::from_modules([counter()]).tests().goal("four", |s| s.int("n") == 4).commands().generate();
    suite.assert_complete();
    let [test] = &suite.tests[..] else { panic!("{suite}") };
    // Five steps count, one wraps and one stays. Each of the three extensions may find `tick` false, and lose a step.
    assert!((7..=10).contains(&test.len()) && test.goals().len() == 4, "{test}");
    let mut n = 0;
    for vector in test.vectors() {
        assert_eq!(vector.int::<u8>("n"), n, "{vector:?}");
        n = (n + u8::from(vector.bool("tick"))) % 6;
    }
}

#[test]
fn another_starts_where_it_must_and_what_is_out_of_reach_is_listed() {
    let suite = fork().tests().generate();
    let mut ends: Vec<_> = suite.tests.iter().map(|test| test.vectors().last().unwrap().variant("at")).collect();
    ends.sort();
    assert_eq!(ends, ["Left", "Right"]);
    assert_eq!(suite.unreachable, ["at == Nowhere", "command 2 of fork, `at == Nowhere`"]);
    assert!(suite.undecided.is_empty() && suite.tests[0].goals().contains(&"fork.turn".to_owned()));
}

#[test]
fn tests_keep_assumptions_and_bounds() {
    let mut assumed = fork();
    assumed.assume("never left", module! { input left: bool; define alarm = left; });
    let mut bounded = fork();
    bounded.bound("not left", |s| !s.is("at", "Left"));
    for model in [assumed, bounded] {
        assert_eq!(model.tests().locations().generate().unreachable, ["at == Left", "at == Nowhere"]);
    }
}

#[test]
fn a_test_goes_on_until_its_purpose_says_yes() {
    let mut model = Model::from_modules([counter()]);
    model.purpose("at rest", module! { input n: int; define ok = n == 0; });
    model.purpose("low", module! { input n: int; local was: bool = true; define ok = was && n < 3; transition { true => { next(was) = ok } } });
    let within = |purpose| {
        model.tests().goal("2", |s| s.int("n") == 2).goal("4", |s| s.int("n") == 4).within(purpose).generate()
    };

    let (rest, low): (TestSuite, TestSuite) = (within("at rest"), within("low"));
    assert_eq!((rest.tests.len(), values(&rest.tests[0], "n")), (1, vec![0, 1, 2, 3, 4, 5, 0]));
    assert_eq!((values(&low.tests[0], "n"), low.unreachable), (vec![0, 1, 2], vec!["4".to_owned()]));
}

#[test]
fn a_limit_or_a_fault_leaves_a_goal_undecided() {
    let model = parsed(
        "output n: 0..=5 = 0; define five = n == 5; define six = n == 6; transition { true => { next(n) = n + 1 } }",
    );
    let limited = model.checker().max_depth(3).tests().goals(["five"]).generate();
    assert_eq!((limited.undecided, limited.unreachable), (vec![("five".to_owned(), Reason::DepthLimit(3))], vec![]));
    let faulty = model.tests().goals(["five", "six"]).generate();
    assert_eq!((faulty.tests[0].len(), faulty.undecided), (5, vec![("six".to_owned(), Reason::RunTimeError)]));
}

#[test]
fn a_goal_sees_every_value_of_a_wide_input() {
    let model = parsed("input v: 0..=99; output high: bool = false; transition { true => { next(high) = v > 70 } }");
    let suite = model.tests().goal("33 after high", |s| s.bool("high") && s.int("v") == 33).generate();
    assert!(matches!(values(&suite.tests[0], "v")[..], [71..=99, 33]));
}

#[test]
fn misuse_is_an_error() {
    let (model, promela) = (fork(), promela! { active proctype idle() { skip } });
    for (generator, message) in [
        (model.tests().goals(["at"]), "no boolean variable `at`"),
        (model.tests().within("tour"), "no purpose `tour`"),
        (model.tests().goal("typo", |s| s.bool("lift")), "`typo` fails to evaluate"),
        (promela.tests(), "not made of modules"),
    ] {
        assert_mentions(&generator.try_generate().expect_err(message).to_string(), message);
    }
}

#[test]
fn json_has_the_inputs_and_outputs_of_each_state() {
    let mut model = parsed(
        "parameter p: 2..=2; input go: bool; output at: {A, B} = A; output log: [0..=2; 2] = [0, 0]; local n: bool = true;
         transition { go => { next(at) = B; next(log[1]) = p } else => {} }",
    );
    model.reachable("there", |s| s.is("at", "B") && !s.bool("go"));
    let test: serde_json::Value = serde_json::from_str(&model.check().test("there").to_json()).unwrap();
    let vectors = json!([
        { "inputs": { "go": true }, "outputs": { "at": "A", "log": [0, 0] } },
        { "inputs": { "go": false }, "outputs": { "at": "B", "log": [0, 2] } },
    ]);
    assert_eq!(test, json!({ "goals": ["there"], "parameters": { "p": 2 }, "functions": {}, "vectors": vectors }));

    let suite: serde_json::Value = serde_json::from_str(&fork().tests().locations().generate().to_json()).unwrap();
    assert_eq!((suite["tests"].as_array().unwrap().len(), &suite["unreachable"]), (2, &json!(["at == Nowhere"])));
}
