//! What the inputs of a module, and the names in a formula, bind to.

use spin_dsl::Fault;
use spin_dsl::prelude::*;

use super::{refusal, wheel};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Light {
    Red,
    Green,
    Amber,
}

#[proctype]
fn cycle(light: Shared<Light>, laps: Shared<usize>, offset: Shared<i8>, lit: Shared<bool>) {
    loop {
        atomic! {
            *light = Light::Green;
            *offset = -3;
            *lit = true;
        }
        *light = Light::Amber;
        atomic! {
            *light = Light::Red;
            *laps = 2.min(*laps + 1);
        }
    }
}

fn traffic_light() -> (Model, Shared<Light>) {
    let mut model = Model::new();
    let (light, laps) = (model.shared("light", Light::Red), model.shared("laps", 0));
    let (offset, lit) = (model.shared("offset", 0), model.shared("lit", false));
    model.spawn(cycle(light, laps, offset, lit));
    (model, light)
}

#[test]
fn promela_globals_of_every_kind() {
    let mut model = promela! {
        mtype = { Off, On, Ping };
        typedef Pair { byte x, y };
        Pair ignored;
        chan c = [1] of { bit };
        bit b; bool done; short s; unsigned u : 2; byte table[2]; int fixed = 7; mtype mode = Off;
        active proctype sets() { b = 1; s = -300; u = 3; table[1] = 200; ignored.y = 1; mode = On; done = true }
    };
    let all_set = module! {
        input b: bool;
        input done: 0..=1;
        input s: int;
        input u: 0..=3;
        input table: [nat; 2];
        input fixed: int;
        input mode: {On, Off};
        define ok = b && done == 1 && s == -300 && u == 3 && table[0] == 0 && table[1] == 200 && fixed == 7 && mode == On;
    };
    model.purpose("all set", all_set);
    assert_eq!(model.check().witness("all set").len(), 7);
}

#[test]
fn an_mtype_may_have_more_names_than_an_input_until_it_takes_one() {
    let mut model =
        promela! { mtype = { Off, On, Ping }; mtype mode = Off; active proctype p() { mode = On; mode = Ping } };
    model.observe("knows the mode", module! { input mode: {Off, On}; define ok = true; });
    let report = model.check();
    let trace = report.assert_violated("knows the mode");
    assert_eq!(
        trace.summary(),
        "after 2 steps the property fails to evaluate: `mode` would be Ping, which is outside `{Off, On}`"
    );
}

#[test]
fn shared_primitives_and_exposed_views() {
    let (mut model, light) = traffic_light();
    model.expose("lamps", move |s| [s[light] == Light::Red, s[light] == Light::Amber]);
    model.expose_enum("light", [Light::Red, Light::Green, Light::Amber], move |s| s[light]);
    let second_amber = module! {
        input laps: nat;
        input offset: -128..=127;
        input lit: bool;
        input lamps: [bool; 2];
        input light: {Dark, Amber, Green, Red};
        define ok = laps == 1 && offset == -3 && lit && lamps[1] && light == Amber;
    };
    model.purpose("second amber", second_amber);
    model.ltl("comes round", ltl!([] (light == Green -> <> lamps[0])));
    model.ltl("settles", ltl!(<> [] (laps == 2 && lit && offset < 0)));
    model.ltl("one lap", ltl!([](laps < 2)));
    let report = model.check();
    assert_eq!([report.witness("second amber").len(), report.assert_violated("one lap").len()], [5, 6]);
    assert_eq!(["comes round", "settles"].map(|name| report.property(name).verdict()), [Verdict::Holds; 2]);
}

#[test]
fn any_kind_of_model_can_expose_a_view() {
    let counter = module! { output n: 0..=3 = 0; transition { true => { next(n) = (n + 1) % 4 } } };
    for mut model in [wheel(3), Model::from_modules([counter])] {
        model.expose("square", |s| s.int("n").pow(2));
        model.observe("by a module", module! { input n: int; input square: int; define ok = square - n < 6; });
        model.ltl("by a formula", ltl!([](square - n < 6)));
        let report = model.check();
        assert_eq!(["by a module", "by a formula"].map(|name| report.assert_violated(name).len()), [3, 3]);
    }
}

#[test]
fn a_view_that_fails_violates_what_reads_it() {
    let (mut model, light) = traffic_light();
    model.expose_enum("light", [Light::Red, Light::Green], move |s| s[light]);
    model.observe("by a module", module! { input light: {Red, Green}; define ok = true; });
    model.ltl("by a formula", ltl!([](light == Red || light == Green)));
    model.ltl("divides", ltl!([](6 / (offset + 3) > 0)));
    let report = model.check();
    for trace in ["by a module", "by a formula"].map(|name| report.assert_violated(name)) {
        assert!(
            trace.len() == 2 && trace.summary().ends_with("Amber is not among the exposed [Red, Green]"),
            "{trace}"
        );
    }
    assert_eq!(report.assert_violated("divides").fault(), Some(&Fault::DivisionByZero));
}

#[test]
fn a_name_that_does_not_fit_is_refused() {
    let cases = [
        (module! { input lap: nat; define ok = true; }, "did you mean `laps`?"),
        (module! { input light: bool; define ok = true; }, "input `light` matches nothing in the model"),
        (module! { input offset: nat; define ok = true; }, "`offset` is `nat` here, but `-128..=127` in the model"),
        (module! { input lit: int; define ok = true; }, "`lit` is `int` here, but `bool` in the model"),
        (module! { input colour: {Red, Green}; define ok = true; }, "but `{Red, Green, Amber}` in the model"),
        (module! { input twin: int; define ok = true; }, "2 things in the model are called `twin`"),
    ];
    for (observer, message) in cases {
        let (mut model, light) = traffic_light();
        model.expose_enum("colour", [Light::Red, Light::Green, Light::Amber], move |s| s[light]);
        (0..2).for_each(|value| model.expose("twin", move |_| value));
        model.observe("misfit", observer);
        let error = refusal(model.checker());
        assert!(error.contains(message), "{error}");
    }

    let (mut model, _) = traffic_light();
    model.ltl("misspelt", ltl!([](lapz < 2)));
    assert!(refusal(model.checker()).contains("did you mean `laps`?"));
}

#[test]
fn a_closure_over_states_can_monitor_live_values() {
    let (model, light) = traffic_light();
    let skips_amber = move |before: &State, after: &State| (before[light], after[light]) == (Light::Green, Light::Red);
    let mut monitor = Observer::new((), move |(), before, after| !skips_amber(before, after)).monitor();
    let mut live = model.live_state().unwrap();
    let passed = [Light::Green, Light::Amber, Light::Red, Light::Green, Light::Red].map(|colour| {
        live.set(light, colour);
        monitor.step(&live).is_ok()
    });
    assert_eq!(passed, [true, true, true, true, false]);

    let mut live = wheel(3).live_state().unwrap();
    live.set_int("n", 200);
    assert_eq!(live.int("n"), 200);
}

#[test]
fn a_formula_can_name_what_promela_reserves() {
    let mut model = Model::from_modules([module! {
        output timeout: {init, run} = init;
        define empty = timeout == init;
        define full = !empty;
        transition { true => { next(timeout) = run } }
    }]);
    model.ltl("fills", ltl!(empty && X [] (full && timeout == run)));
    model.ltl("stays empty", ltl!([] empty));
    let report = model.check();
    assert_eq!(report.property("fills").verdict(), Verdict::Holds);
    assert_eq!(report.assert_violated("stays empty").len(), 1);

    let mut model = wheel(2);
    model.expose("len", |s| s.int("n") + 1);
    model.ltl("three", ltl!([] <> (len == 3)));
    model.check().assert_holds();
}

#[test]
fn a_formula_over_an_exposed_name_is_refused_beside_a_real() {
    let mut model = Model::from_modules([module! { input x: real; }]);
    model.expose("d", |_| true);
    model.ltl("always d", ltl!([] d));
    let error = refusal(model.checker());
    assert!(error.contains("exposed name needs the explicit engine, but `x` is `real`"), "{error}");
}

#[test]
fn true_is_a_bool_however_it_is_laid_out() {
    for text in ["[] (ok == (\ntrue))", "[] (ok == (\ttrue))", "[] (ok != (/* no */ false))", "[] (one == (/* t */ 1))"]
    {
        let mut model = wheel(2);
        model.expose("ok", |_| true);
        model.expose("one", |_| 1_u8);
        model.ltl("so", spin_dsl::ltl::Ltl::from_promela(text));
        assert_eq!(model.check().property("so").verdict(), Verdict::Holds, "{text}");
    }
}
