//! Faults, deadlock, formulas, the choice of engine, and what is refused.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Observer, Reason};

use super::{each_state, induction, parse, proved, require, violated};

const N: &str = "input n: int;";

fn system(text: &str) -> Model {
    Model::from_modules([parse(text)])
}

fn counter(ty: &str) -> Model {
    system(&format!("output n: {ty} = 0; transition {{ true => {{ next(n) = n + 1 }} }}"))
}

#[test]
fn only_what_is_not_finite_goes_to_the_solver_by_default() {
    for (text, is_symbolic) in [
        ("output n: 0..=3;", false),
        ("parameter n: bool;", false),
        ("output n: int;", true),
        ("input n: nat;", true),
        ("output n: [real; 2];", true),
        ("sort S; input s: S;", true),
        ("function f(bool) -> bool; output n: bool = f(true);", true),
    ] {
        let mut model = system(text);
        model.observe("p", module! { local count: int = 0; define ok = count == 0; });
        let report = model.checker().max_states(1000).run();
        report.assert_holds();
        assert_eq!(report.property("p").induction_depth().is_some(), is_symbolic, "{text}");
    }
    assert!(system("input x: real;").checker().engine(Engine::Explicit).try_run().is_err());
}

#[test]
fn division_and_remainder_are_rusts() {
    let model = system("input a, b: int;");
    for (a, b) in [(7, 2), (-7, 2), (7, -2), (-7, -2), (-6, 3)] {
        let claim = format!("a == {a} && b == {b} => a / b == {} && a % b == {}", a / b, a % b);
        proved(&model, each_state("input a, b: int;", &claim), 1);
        violated(&model, each_state("input a, b: int;", &format!("b == 0 || !({claim}) || a != {a} || b != {b}")), 0);
    }
}

#[test]
fn minus_zero_is_zero() {
    let model = system(N);
    violated(&model, each_state(N, "forall k: 0..=2 => -k != 0"), 0);
    proved(&model, each_state(N, "exists k: 0..=2 => [-k, 1] == [k, 1]"), 1);
    let trace = violated(&model, each_state(N, "forall k: 0..=2 => 6 / -k != n || true"), 0);
    assert_eq!(trace.fault(), Some(&Fault::DivisionByZero));
}

#[test]
fn a_fault_is_found_where_it_is_evaluated() {
    for (expression, depth, fault) in [
        ("6 / (n - 2)", 2, Fault::DivisionByZero),
        ("1.0 / real(n - 1) > 0", 1, Fault::DivisionByZero),
        ("n == 1 || 6 % (n * n - 4 * n + 3) == 0", 3, Fault::DivisionByZero),
        ("[1, 2, 3][n]", 3, Fault::Subscript { index: 3, min: 0, max: 2 }),
    ] {
        let model = system(&format!(
            "output n: int = 0; define d = {expression}; transition {{ true => {{ next(n) = n + 1 }} }}"
        ));
        let report = induction(&model).run();
        let trace = report.assert_violated("assertions");
        assert_eq!((trace.len(), trace.fault()), (depth, Some(&fault)), "{expression}");
    }
}

#[test]
fn a_run_cut_short_by_a_range_proves_nothing() {
    let mut model = counter("0..=3");
    model.observe("p", each_state(N, "n <= 3"));
    for report in [induction(&model).run(), induction(&model).only(["p"]).run()] {
        assert!(report.assert_violated("assertions").summary().contains("`n` would be 4, which is outside `0..=3`"));
        assert_eq!(report.property("p").reason(), Some(&Reason::RunTimeError));
    }
    let mut late = counter("0..=1000");
    late.observe("p", each_state(N, "n <= 1000"));
    assert_eq!(induction(&late).max_depth(5).run().property("p").reason(), Some(&Reason::FaultsNotExcluded));
}

#[test]
fn a_range_check_can_rest_on_a_lemma() {
    let mut model =
        system("output x: nat = 0; output y: int = 0; transition { true => { next(x) = x + y; next(y) = y + 1 } }");
    assert_eq!(induction(&model).max_depth(4).run().reason(), Some(&Reason::NotInductive(4)));
    model.lemma("y is natural", each_state("input y: int;", "y >= 0"));
    induction(&model).only(["assertions"]).run().assert_holds();
}

#[test]
fn an_observers_fault_is_its_own() {
    let mut model = counter("int");
    model.observe(
        "narrow",
        module! { input n: int; local m: 0..=1 = 0; define ok = true; transition { true => { next(m) = n } } },
    );
    let report = require(&model, each_state(N, "n != 6"));
    assert_eq!((report.assert_violated("narrow").len(), report.assert_violated("p").len()), (3, 6));
    assert_eq!(report.property("assertions").verdict(), Verdict::Holds);

    model.assume("divides", each_state(N, "6 / (1 - n) > 0"));
    assert_eq!(
        require(&model, each_state(N, "n < 6")).assert_violated("divides").fault(),
        Some(&Fault::DivisionByZero)
    );
}

#[test]
fn a_witness_does_not_hide_a_fault_that_is_as_near() {
    let mut model = system(N);
    model.purpose("either", each_state(N, "n != 17 || 1 / (n - 17) > 0"));
    assert_eq!(induction(&model).run().assert_violated("either").fault(), Some(&Fault::DivisionByZero));
}

#[test]
fn a_fault_past_a_witness_does_not_count_in_any_engine() {
    let mut model = system("output n: 0..=3 = 0; input far: bool; transition { true => { next(n) = min(n + 1, 3) } }");
    model.purpose("one", each_state("input n: int; input far: bool;", "n == 1 && !far || 1 / (3 - n) > 1"));
    for engine in [Engine::Explicit, Engine::Induction] {
        let report = induction(&model).engine(engine).run();
        assert_eq!((report.verdict(), report.witness("one").len()), (Verdict::Holds, 1), "{report}");
    }
}

#[test]
fn a_fault_that_is_ruled_out_hides_no_deadlock() {
    let divides = "input d: 0..=2; output q: 0..=9 = 0; transition { 9 / next(d) > 0 => { next(q) = 9 / next(d) } }";
    let stops = "input d: 0..=2; output n: 0..=2 = 0; transition { n < 2 && next(d) < 3 => { next(n) = n + 1 } }";
    let ages = "local age: 0..=5 = 0; define ok = age < 5; transition { true => { next(age) = age + 1 } }";
    for (modules, engine) in [[divides, stops], [stops, divides]]
        .into_iter()
        .flat_map(|modules| [Engine::Explicit, Engine::Induction].map(|engine| (modules, engine)))
    {
        let mut model = Model::from_modules(modules.map(parse));
        model.assume("a divisor", each_state("input d: int;", "d != 0"));
        model.observe("young", parse(ages));
        let report = induction(&model).engine(engine).run();
        assert_eq!(report.property("assertions").verdict(), Verdict::Holds, "{report}");
        assert_eq!((report.assert_violated("end-states").len(), report.assert_violated("young").len()), (2, 2));
    }
}

#[test]
fn a_step_that_faults_is_a_deadlock_only_if_it_is_blocked_anyway() {
    let overflows = "output n: 0..=1 = 1; transition { true => { next(n) = n + 1 } }";
    for (guard, deadlocks) in [("next(n) < 0", false), ("next(m) < 0", true)] {
        let waits = format!("input n, m: 0..=1; transition {{ {guard} => {{}} }}");
        let model = Model::from_modules([overflows, &waits].map(parse));
        for engine in [Engine::Explicit, Engine::Induction] {
            let report = induction(&model).engine(engine).run();
            let violated = ["assertions", "end-states"].map(|it| report.property(it).verdict() == Verdict::Violated);
            assert_eq!(violated, [!deadlocks, deadlocks], "{guard}\n{report}");
        }
    }
}

#[test]
fn an_observer_that_cannot_start_hides_nothing() {
    let mut model = counter("int");
    model.lemma("empty", module! { input n: int; local m: int in { v | v < n && v > n }; define ok = true; });
    let report = require(&model, each_state(N, "n != 2"));
    assert_eq!(report.assert_violated("p").len(), 2);
    assert_eq!(report.assert_violated("empty").fault(), Some(&Fault::NoInitialState));
}

#[test]
fn a_system_with_no_initial_state_is_an_error() {
    let report = require(&system("output n: nat in { v | v < 0 };"), each_state(N, "false"));
    assert_eq!(report.assert_violated("assertions").fault(), Some(&Fault::NoInitialState));
    assert_eq!(report.property("p").verdict(), Verdict::Incomplete);
}

#[test]
fn deadlock_is_decided_for_every_next_input() {
    for (commands, depth) in [
        ("n < 3 => { next(n) = n + 1 }", Some(3)),
        ("n < 3 => { next(n) = n + 1 } n >= 3 => { next(n) = 0 }", None),
        ("next(i) > n => { next(n) = next(i) }", None),
        ("next(i) > n && next(i) < 3 => { next(n) = next(i) }", Some(1)),
        ("true => { next(n) in (n + 1)..=2 }", Some(1)),
        ("true => { next(n) in { v | v > n } }", None),
        ("n == 0 => { next(n) in { v | v < n && v > n } } else => {}", Some(0)),
    ] {
        let report = induction(&system(&format!("input i: int; output n: int = 0; transition {{ {commands} }}"))).run();
        let found = report.property("end-states");
        let verdict = if depth.is_some() { Verdict::Violated } else { Verdict::Holds };
        assert_eq!((found.verdict(), found.trace().map(|it| it.len())), (verdict, depth), "{commands}\n{report}");
    }
}

#[test]
fn an_else_needs_no_query_and_a_cut_run_is_no_deadlock() {
    let mut model = system("output n: int = 0; transition { n < 3 => { next(n) = n + 1 } else => {} }");
    let report = induction(&model).run();
    report.assert_holds();
    assert_eq!(report.statistics().queries, 1, "only the one that finds an initial state");
    model.assume("low", each_state(N, "n < 2"));
    induction(&model).run().assert_holds();
}

#[test]
fn a_stopped_system_repeats_its_last_state_for_observers() {
    let model = system("output n: int = 0; transition { n < 2 => { next(n) = n + 1 } }");
    let ages = module! { local age: int = 0; define ok = age < 5; transition { true => { next(age) = age + 1 } } };
    assert!(violated(&model, ages, 2).summary().contains("repeated 3 times"));
}

#[test]
fn a_function_stays_within_its_result_type_and_can_take_arrays() {
    const F: &str = "function f([int; 2], bool) -> [1..=2; 2]; input a, b: [int; 2];";
    let model = system(F);
    proved(&model, each_state(F, "f(a, true)[0] + f(b, false)[1] in 2..=4 && (a == b => f(a, true) == f(b, true))"), 1);
    violated(&model, each_state(F, "f(a, true) != [2, 1] || f(a, false) != [1, 2]"), 0);
}

#[test]
fn a_sort_can_be_finite() {
    let model = system("sort S; parameter only: S; axiom forall s: S => s == only; input t: S; output n: int = 0;");
    proved(&model, each_state("sort S; parameter only: S; input t: S;", "t == only"), 1);
    violated(&model, each_state(N, "n != 0"), 0);
}

#[test]
fn a_loop_of_unreachable_states_does_not_stop_a_finite_proof() {
    let model =
        system("input go: bool; output n: 0..=2 = 0; transition { n == 1 && go => { next(n) = 2 } else => {} }");
    require(&model, each_state(N, "n != 2")).assert_holds();
}

#[test]
fn the_bounded_engine_finds_shortest_runs_and_proves_nothing() {
    let mut model = system("input stride: 1..=3; output n: int = 0; transition { true => { next(n) = n + stride } }");
    model.observe("natural", each_state(N, "n >= 0"));
    model.observe("small", each_state(N, "n < 7"));
    model.purpose("ten", each_state(N, "n == 10"));
    model.purpose("negative", each_state(N, "n < 0"));
    let report = induction(&model).engine(Engine::Bounded).max_depth(6).run();
    assert_eq!((report.assert_violated("small").len(), report.witness("ten").len()), (3, 4));
    for name in ["natural", "negative"] {
        assert_eq!(report.property(name).reason(), Some(&Reason::DepthLimit(6)));
    }
    let report = induction(&model).run();
    assert_eq!(
        (report.property("negative").verdict(), report.property("negative").trace().is_none()),
        (Verdict::Violated, true)
    );
}

#[test]
fn invariants_can_be_formulas() {
    let mut model = counter("int");
    model.ltl("natural", ltl!([] (n >= 0) && !<> (n == -1)));
    model.ltl("small", ltl!([] (n > 1 -> n < 4)));
    model.ltl("idle", ltl!([] (n < 0 -> n == 7)));
    let report = induction(&model).run();
    assert_eq!(report.assert_violated("small").len(), 4);
    let [natural, idle] = ["natural", "idle"].map(|name| report.property(name));
    assert_eq!((natural.induction_depth(), natural.is_vacuous()), (Some(1), false));
    assert!(idle.to_string().contains("vacuously: `n < 0` is never true"), "{report}");
}

#[test]
fn what_a_solver_cannot_see_is_refused_by_name() {
    let additions: [fn(&mut Model); 10] = [
        |it| {
            it.expose("m", |_| 1);
            it.observe("this", each_state("input m: int;", "m == 1"));
        },
        |it| it.invariant("this", |_| true),
        |it| it.reachable("this", |_| true),
        |it| it.at_end("this", |_| true),
        |it| it.bound("this", |_| true),
        |it| it.observe("this", Observer::new((), |(), _, _| true)),
        |it| it.assume("this", Observer::new((), |(), _, _| true)),
        |it| it.ltl("this", ltl!(<> (n == 3))),
        |it| it.ltl("this", spin_dsl::ltl::always(spin_dsl::ltl::Ltl::proposition("q", |_| true))),
        |it| it.lemma("this", parse("parameter p: int; axiom p > 0; define ok = p > 0;")),
    ];
    for add in additions {
        let mut model = counter("int");
        add(&mut model);
        let error = model.checker().try_run().unwrap_err().to_string();
        assert!(error.starts_with("`this` cannot"), "{error}");
    }
    let error = induction(&promela! { active proctype worker() { skip } }).try_run().unwrap_err().to_string();
    assert!(error.contains("`worker`"), "{error}");
    let error = induction(&counter("int")).only(["nothing"]).try_run().unwrap_err().to_string();
    assert!(error.contains("no property `nothing`"), "{error}");
}
