//! Systems and observers that are all modules, with depths and counts that two solvers agree on.

use spin_dsl::prelude::*;

/// The depth at which `observer` is violated, or `None` if it holds for a real reason.
#[track_caller]
fn depth(model: &Model, observer: Module) -> Option<usize> {
    let mut model = model.clone();
    model.observe("goal", observer);
    let report = model.checker().only(["goal"]).run();
    let goal = report.property("goal");
    assert!(goal.verdict() != Verdict::Incomplete && !goal.is_vacuous(), "{report}");
    goal.trace().map(|trace| trace.len())
}

fn assuming(model: &Model, assumptions: &[&Module]) -> Model {
    let mut model = model.clone();
    assumptions.iter().enumerate().for_each(|(index, &it)| model.assume(format!("assumption {index}"), it.clone()));
    model
}

#[test]
fn properties_of_states_and_of_steps() {
    let counter = Model::from_modules([module! {
        input tick: bool;
        output n: 0..=5 = 0;
        transition { true => { next(n) = if !tick { n } else if n == 5 { 0 } else { n + 1 } } }
    }]);
    assert_eq!(depth(&counter, module! { input n: int; define ok = n <= 5; }), None);
    assert_eq!(depth(&counter, module! { input n: int; define alarm = n == 4; }), Some(4));
    assert_eq!(depth(&counter, module! { input n: int; define ok = n != 0; }), Some(0));

    let late = module! { input n: int; output ok: bool = true; transition { true => { next(ok) = n != 4 } } };
    assert_eq!(depth(&counter, late), Some(5));
    let rises = |wraps: bool| {
        module! {
            input n: int;
            output ok: bool = true;
            transition { true => { next(ok) = next(n) >= n || #wraps && n == 5 } }
        }
    };
    assert_eq!([depth(&counter, rises(true)), depth(&counter, rises(false))], [None, Some(6)]);
}

#[test]
fn a_constraint_on_steps_and_its_history_variable() {
    let free = Model::from_modules([module! {
        output x: 0..=6 = 0;
        output t: 0..=7 = 0;
        transition { true => { next(x) in 0..=6; next(t) = min(t + 1, 7) } }
    }]);
    let constraint =
        module! { input x: nat; output ok: bool = true; transition { true => { next(ok) = next(x) > x } } };
    let history =
        module! { input x: nat; local old: int = -1; define ok = x > old; transition { true => { next(old) = x } } };
    let ahead = || module! { input x: int; input t: int; define ok = x >= t; };
    assert_eq!(depth(&free, ahead()), Some(1));
    for assumption in [constraint, history] {
        let model = assuming(&free, &[&assumption]);
        assert_eq!(depth(&model, ahead()), None);
        assert_eq!(depth(&model, module! { input x: int; input t: int; define ok = x == t; }), Some(1));
    }
}

#[test]
fn a_relation_carves_a_disc_out_of_the_plane() {
    let mut model = Model::from_modules([module! {
        output x: -8..=8 = 0;
        output y: -8..=8 = 0;
        transition { true => { next(x) in -8..=8; next(y) in -8..=8 } }
    }]);
    model.assume("disc", module! { input x: int; input y: int; define ok = x * x + y * y <= 25; });
    let sum_is_at_most = |limit: i32| module! { input x: int; input y: int; define ok = x + y <= #limit; };
    model.observe("at most 7", sum_is_at_most(7));
    model.observe("at most 6", sum_is_at_most(6));
    let report = model.check();
    assert_eq!((report.states(), report.property("at most 7").verdict()), (81, Verdict::Holds));
    let trace = report.assert_violated("at most 6");
    assert!(matches!((trace.len(), trace.last().int("x"), trace.last().int("y")), (1, 3, 4) | (1, 4, 3)));
}

#[test]
fn a_buffer_needs_both_its_assumptions() {
    let buffer = Model::from_modules([module! {
        input put: bool;
        input get: bool;
        output n: -1..=4 = 0;
        transition { true => { next(n) = n + (if put { 1 } else { 0 }) - (if get { 1 } else { 0 }) } }
    }]);
    let has_room = module! { input put: bool; input n: int; define ok = !put || n < 3; };
    let has_item = module! { input get: bool; input n: int; define ok = !get || n > 0; };
    let depths = [&[&has_room, &has_item][..], &[&has_item], &[&has_room]]
        .map(|kept| depth(&assuming(&buffer, kept), module! { input n: int; define ok = 0 <= n && n <= 3; }));
    assert_eq!(depths, [None, Some(4), Some(1)]);
    assuming(&buffer, &[&has_room, &has_item]).check().assert_holds();
}

#[test]
fn contradictory_and_short_lived_assumptions() {
    let counter = Model::from_modules([module! {
        input u: -9..=9;
        output n: 0..=9 = 0;
        transition { true => { next(n) = n + 1 } }
    }]);
    let above = module! { input u: int; input n: int; define ok = n < u; };
    let below = |limit: i32| module! { input u: int; define ok = u < #limit; };

    let mut empty = assuming(&counter, &[&above, &below(0)]);
    empty.observe("false", module! { define ok = false; });
    assert!(empty.check().property("false").is_vacuous());

    let brief = assuming(&counter, &[&above, &below(4)]);
    assert_eq!(brief.check().warnings(), ["no run keeps the assumptions for more than 2 steps"]);
    assert_eq!(depth(&brief, module! { input n: int; define ok = n != 5; }), None);
    assert_eq!(depth(&brief, module! { input n: int; define ok = n != 2; }), Some(2));
}

#[test]
fn a_server_answers_within_six_steps() {
    let server = Model::from_modules([module! {
        input req: bool;
        input stall: bool;
        output left: 0..=3 = 0;
        define ack = left == 1 && !stall;
        transition {
            left == 0 => { next(left) = if req { 3 } else { 0 } }
            left > 0 && !stall => { next(left) = left - 1 }
            else => {}
        }
    }]);
    let stalls_once = module! {
        input stall: bool;
        output alarm: bool = false;
        transition { stall && next(stall) => { next(alarm) = true } }
    };
    let within = |limit: u8| {
        module! {
            input req: bool;
            input ack: bool;
            local age: nat = 0;
            define ok = age <= #limit;
            transition { true => { next(age) = if !ack && (age > 0 || req) { age + 1 } else { 0 } } }
        }
    };
    let mut fair = assuming(&server, &[&stalls_once]);
    assert_eq!([depth(&fair, within(6)), depth(&fair, within(5)), depth(&server, within(6))], [None, Some(6), Some(7)]);

    let answers = || ltl!([] (req -> <> ack));
    fair.ltl("answers", answers());
    fair.check().assert_holds();
    let mut unfair = server.clone();
    unfair.ltl("answers", answers());
    assert!(unfair.check().assert_violated("answers").cycle_start().is_some());
}
