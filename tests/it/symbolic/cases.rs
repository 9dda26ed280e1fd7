//! Small systems whose verdicts, depths and k were worked out independently.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

use super::{assuming, each_state, each_step, induction, needs, parse, proved, require, violated};

const N: &str = "input n: int;";

fn wrapping_counter() -> Model {
    Model::from_modules([module! {
        input tick: bool;
        output n: int = 0;
        transition { true => { next(n) = if !tick { n } else if n == 5 { 0 } else { n + 1 } } }
    }])
}

#[test]
fn properties_of_states() {
    let model = wrapping_counter();
    proved(&model, each_state(N, "n <= 5"), 1);
    violated(&model, each_state(N, "n != 4"), 4);
    violated(&model, each_state(N, "n != 0"), 0);
}

#[test]
fn a_register_reports_late_and_raises_k() {
    let model = wrapping_counter();
    violated(&model, each_step(N, "n != 4"), 5);
    proved(&model, each_step(N, "n <= 5"), 2);
    proved(&model, each_step(N, "next(n) <= 5"), 2);
}

#[test]
fn properties_of_steps() {
    let model = wrapping_counter();
    proved(&model, each_step(N, "next(n) >= n || n == 5"), 1);
    violated(&model, each_step(N, "next(n) >= n"), 6);
}

#[test]
fn a_constraint_on_steps() {
    const XT: &str = "input x, t: int;";
    let free = Model::from_modules([module! {
        output x: nat = 0;
        output t: int = 0;
        transition { true => { next(x) in any; next(t) = t + 1 } }
    }]);
    violated(&free, each_state(XT, "x >= t"), 1);

    let rising = assuming(&free, &[("rises", each_step(XT, "next(x) > x"))], &[]);
    assert_eq!(needs(&proved(&rising, each_state(XT, "x >= t"), 1)), ["rises"]);
    violated(&rising, each_state(XT, "x == t"), 1);

    let history = "input x, t: int; local old: int = -1;";
    let remembers = parse(&format!("{history} define ok = x > old; transition {{ true => {{ next(old) = x }} }}"));
    proved(&assuming(&free, &[("rises", remembers)], &[]), each_state(XT, "x >= t"), 1);

    // The flags that do not latch, or that lag, written into the property itself.
    let flagged = |update| {
        let step = format!("transition {{ true => {{ next(old) = x; next(aok) = {update} }} }}");
        parse(&format!("{history} local aok: bool = true; define ok = aok => x >= t; {step}"))
    };
    violated(&free, flagged("next(x) > x"), 2);
    violated(&free, flagged("aok && x > old"), 1);
}

fn disc(ty: &str, radius: u8) -> Model {
    let point = parse(&format!("output x, y: {ty} = 0; transition {{ true => {{ next(x) in any; next(y) in any }} }}"));
    let inside = each_state(&format!("input x, y: {ty};"), &format!("x * x + y * y <= {radius} * {radius}"));
    assuming(&Model::from_modules([point]), &[("in the disc", inside)], &[])
}

#[test]
fn a_disc_of_integers() {
    let (model, inputs) = (disc("-8..=8", 5), "input x, y: int;");
    proved(&model, each_state(inputs, "x + y <= 7"), 1);
    let trace = violated(&model, each_state(inputs, "x + y <= 6"), 1);
    assert!(matches!((trace.last().int("x"), trace.last().int("y")), (3, 4) | (4, 3)), "{trace}");
}

#[test]
fn a_disc_of_reals() {
    let (model, inputs) = (disc("real", 1), "input x, y: real;");
    proved(&model, each_state(inputs, "x + y <= 3.0 / 2"), 1);
    violated(&model, each_state(inputs, "x + y <= 7.0 / 5"), 1);
}

#[test]
fn a_buffer_that_is_used_with_care() {
    const ALL: &str = "input n: int; input put, get: bool;";
    let buffer = Model::from_modules([module! {
        input put, get: bool;
        output n: int = 0;
        transition { true => { next(n) = n + int(put) - int(get) } }
    }]);
    let care = [("room", each_state(ALL, "put => n < 3")), ("stock", each_state(ALL, "get => n > 0"))];
    let bounded = || each_state(N, "n in 0..=3");
    assert_eq!(needs(&proved(&assuming(&buffer, &care, &[]), bounded(), 1)), ["room", "stock"]);
    violated(&assuming(&buffer, &care, &["room"]), bounded(), 4);
    violated(&assuming(&buffer, &care, &["stock"]), bounded(), 1);
}

const PEAK: &str = "function f(int) -> int; input x, peak, out, u, v: int;";

fn peak_detector() -> Model {
    Model::from_modules([module! {
        function f(int) -> int;
        input x, u, v: int;
        output peak: int = 0;
        output out: int = f(0);
        transition { true => { next(peak) = max(peak, x); next(out) = f(next(peak)) } }
    }])
}

#[test]
fn an_axiom_or_its_instances() {
    let above_start = || each_state(PEAK, "f(peak) >= f(0)");
    violated(&peak_detector(), above_start(), 1);
    let quantified = module! { function f(int) -> int; axiom forall a: int, b: int => a > b => f(a) > f(b); };
    for rises in [each_state(PEAK, "x > peak => f(x) > f(peak)"), quantified] {
        let report = proved(&assuming(&peak_detector(), &[("rises", rises)], &[]), above_start(), 1);
        assert_eq!(needs(&report), ["rises"]);
    }
}

#[test]
fn instances_at_other_points_are_no_axiom() {
    let model = assuming(&peak_detector(), &[("rises", each_state(PEAK, "u > v => f(u) > f(v)"))], &[]);
    violated(&model, each_state(PEAK, "f(peak) >= f(0)"), 1);
}

#[test]
fn a_function_is_the_same_for_a_whole_run() {
    proved(&peak_detector(), each_state(PEAK, "out == f(peak)"), 1);
}

#[test]
fn an_autopilot_known_only_by_its_constraints() {
    for number in ["real", "int"] {
        let inputs = &format!("input mode: {{Descend, Climb, Path}}; input fpa, pitch: {number};");
        let all = &format!("{inputs} input alt: {number};");
        let aircraft =
            parse(&format!("{inputs} output alt: {number} = 3000; transition {{ true => {{ next(alt) in any }} }}"));
        let aircraft = Model::from_modules([aircraft]);
        let constraints = [
            ("G1", "mode == Descend => pitch <= 0"),
            ("G2", "mode == Climb => pitch >= 0"),
            ("G3", "mode == Path && fpa <= 0 => pitch <= 0"),
            ("G4", "mode == Path && fpa >= 0 => pitch >= 0"),
            ("G5", "pitch > 0 => next(alt) >= alt"),
            ("G6", "pitch < 0 => next(alt) <= alt"),
            ("G7", "pitch == 0 => next(alt) == alt"),
        ];
        let constraints = constraints.map(|(name, relation)| (name, each_step(all, relation)));
        let descends = parse(&format!(
            "{all} local top: {number} = 3000; define ok = alt <= top;
             transition {{ mode != Descend => {{ next(top) = next(alt) }} }}"
        ));

        let constrained = assuming(&aircraft, &constraints, &[]);
        assert_eq!(needs(&proved(&constrained, descends.clone(), 1)), ["G1", "G6", "G7"]);
        violated(&aircraft, descends.clone(), 1);
        for omitted in ["G1", "G6", "G7"] {
            violated(&assuming(&aircraft, &constraints, &[omitted]), descends.clone(), 1);
        }
        proved(&assuming(&aircraft, &constraints, &["G2", "G3", "G4", "G5"]), descends, 1);
        violated(&constrained, each_step(all, "pitch > 0 => next(alt) > alt"), 1);
    }
}

#[test]
fn a_rotation_needs_three_steps_of_induction() {
    let mut model = Model::from_modules([module! {
        output a, b, c: int = 0;
        transition { true => { next(a) = b; next(b) = c; next(c) = a } }
    }]);
    model.observe("p", each_state("input a: int;", "a == 0"));
    for k in [1, 2] {
        assert_eq!(induction(&model).max_depth(k).run().reason(), Some(&Reason::NotInductive(k)));
    }
    assert_eq!(induction(&model).max_depth(3).run().property("p").induction_depth(), Some(3));
}

#[test]
fn a_lemma_helps_only_if_it_is_proved() {
    const XY: &str = "input x, y: int;";
    let sums = |lemma: Option<&str>| {
        let mut model = Model::from_modules([module! {
            output x, y: int = 0;
            transition { true => { next(x) = x + y; next(y) = y + 1 } }
        }]);
        if let Some(lemma) = lemma {
            model.lemma("lemma", each_state(XY, lemma));
        }
        model
    };
    let mut alone = sums(None);
    alone.observe("p", each_state(XY, "x >= 0"));
    assert_eq!(induction(&alone).max_depth(21).run().reason(), Some(&Reason::NotInductive(21)));

    let report = proved(&sums(Some("y >= 0")), each_state(XY, "x >= 0"), 1);
    assert_eq!(report.property("lemma").induction_depth(), Some(1));

    let report = require(&sums(Some("y == 0")), each_state(XY, "x == 0"));
    assert_eq!((report.assert_violated("lemma").len(), report.assert_violated("p").len()), (1, 2));
}

fn counting(assumptions: [&str; 2]) -> Model {
    let counter = module! { input u: int; output n: int = 0; transition { true => { next(n) = n + 1 } } };
    assuming(&Model::from_modules([counter]), &assumptions.map(|it| (it, each_state("input n, u: int;", it))), &[])
}

#[test]
fn contradictory_assumptions_prove_anything_and_say_so() {
    let report = require(&counting(["u > 0", "u < 0"]), each_state("", "false"));
    let property = report.property("p");
    assert_eq!(
        (property.verdict(), property.induction_depth(), property.is_vacuous()),
        (Verdict::Holds, Some(1), true)
    );
    assert_eq!(report.warnings(), ["no initial state keeps the assumptions"]);
    assert_eq!(needs(&report), ["u > 0", "u < 0"]);
}

#[test]
fn assumptions_that_end_every_run() {
    let model = counting(["n < u", "u < 4"]);
    let report = proved(&model, each_state(N, "n != 5"), 1);
    assert_eq!(report.warnings(), ["no run keeps the assumptions for more than 2 steps"]);
    violated(&model, each_state(N, "n != 2"), 2);
}

#[test]
fn bounded_liveness() {
    let server = Model::from_modules([module! {
        input req, stall: bool;
        output left: 0..=3 = 0;
        define ack = left == 1 && !stall;
        transition { true => { next(left) = if left == 0 { if req { 3 } else { 0 } } else if stall { left } else { left - 1 } } }
    }]);
    let within = |limit: u8| {
        module! {
            input req, ack: bool;
            local age: nat = 0;
            define ok = age <= #limit;
            transition { true => { next(age) = if ack { 0 } else if age > 0 || req { age + 1 } else { 0 } } }
        }
    };
    let brief = assuming(&server, &[("brief stalls", each_step("input stall: bool;", "!(stall && next(stall))"))], &[]);
    assert_eq!(needs(&proved(&brief, within(6), 7)), ["brief stalls"]);
    violated(&brief, within(5), 6);
    violated(&server, within(6), 7);
}
