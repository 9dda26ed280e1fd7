//! Taking input values for one must change no verdict and no depth.

use fastrand::Rng;
use spin_dsl::prelude::*;

use super::{assert_mentions, parsed};

const THRESHOLD: &str = "input v: 0..=99; output high: bool = false; transition { true => { next(high) = v > 70 } }";

#[test]
fn values_that_make_no_difference_count_as_one_unless_reductions_are_off() {
    let (folded, plain) = (parsed(THRESHOLD).check(), parsed(THRESHOLD).checker().reduce(false).run());
    assert_eq!((folded.states(), plain.states()), (2 * 2, 2 * 100));
    assert_mentions(&folded.to_string(), "values of `v` that make no difference");
}

#[test]
fn whatever_looks_at_an_input_sees_every_value() {
    let ways: [fn(&mut Model); 8] = [
        |model| model.invariant("not 33", |s| !s.bool("high") || s.clone().get("v") != 33.into()),
        |model| {
            model.invariant("not 33", |s| {
                !s.bool("high") || std::thread::scope(|scope| scope.spawn(|| s.int("v") != 33).join().unwrap())
            });
        },
        |model| {
            model.expose("speed", |s| s.int("v"));
            model.ltl("not 33", ltl!([] (high -> speed != 33)));
        },
        |model| model.invariant("not 33", |s| !s.bool("high") || s.int("v") != 33),
        |model| model.invariant("not 33", |s| !format!("{s:?}").contains("high = true, v = 33")),
        |model| model.ltl("not 33", ltl!([] (high -> v != 33))),
        |model| model.observe("not 33", module! { input v: int; input high: bool; define alarm = high && v == 33; }),
        |model| model.observe("not 33", Observer::new((), |(), _, s| !s.bool("high") || s.int("v") != 33)),
    ];
    for require in ways {
        let mut model = parsed(THRESHOLD);
        require(&mut model);
        assert_eq!(model.check().assert_violated("not 33").len(), 1);
    }
}

/// A number from 0 to 3, which now and then faults.
fn number(rng: &mut Rng, names: &[&str]) -> String {
    let [a, b] = [(); 2].map(|()| rng.choice(names).unwrap());
    match rng.u8(..12) {
        0 => format!("min(3, abs({a} / ({b} - {})))", rng.u8(..60)),
        1..4 => format!("({a} + {b}) % 4"),
        4..8 => format!("(if {a} > {} {{ {b} % 4 }} else {{ {} }})", rng.u8(..34), rng.u8(..4)),
        _ => format!("{a} / {} % 4", rng.u8(1..20)),
    }
}

fn random_module(rng: &mut Rng, own: &str, other: &str, next: &[&str]) -> Module {
    let names = [&[own, own, other, "v", "w", "dx", "dy"], next].concat();
    let names: Vec<_> = names.into_iter().filter(|name| *name == own || rng.u8(..4) > 0).collect();
    let mut commands = String::new();
    for _ in 0..rng.u8(1..4) {
        let [guard, first, second] = [(); 3].map(|()| number(rng, &names));
        let value = if rng.bool() { format!("= {first}") } else { format!("in {first}..={second}") };
        commands += &format!("{guard} != {} => {{ next({own}) {value} }} ", rng.u8(..4));
    }
    let (start, definition) = (if rng.u8(..4) == 0 { "w" } else { "0" }, number(rng, &[own, other, "v", "w"]));
    let text = format!(
        "input v: 0..=33; input w: 0..=1; input {other}, d{other}: int; output {own}: 0..=3 = {start};
         define d{own} = {definition}; transition {{ {commands} {} }}",
        if rng.bool() { "else => {}" } else { "" }
    );
    Module::parse(&text).unwrap()
}

#[test]
fn random_systems_have_the_same_verdicts_and_depths() {
    let (mut smaller, mut violated) = (0, 0);
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let early = *rng.choice(&[&[][..], &[], &["next(w)"]]).unwrap();
        let modules = [random_module(rng, "x", "y", early), random_module(rng, "y", "x", &["next(x)"])];
        let mut model = Model::from_modules(modules);
        for name in ["x", "y", "w", "dx"].into_iter().filter(|_| rng.bool()).collect::<Vec<_>>() {
            let (value, y) = (rng.i32(0..4), rng.i32(0..4));
            model.invariant(name, move |s| s.int("y") != y || s.int(name) != value);
        }
        let checker = || model.checker().engine(Engine::Explicit).keep_going(true);
        let [folded, plain] = [true, false].map(|reduce| checker().reduce(reduce).run());
        let answers = |report: &Report| {
            let answers = report.properties().iter().map(|it| (it.verdict(), it.trace().map(|trace| trace.len())));
            answers.collect::<Vec<_>>()
        };
        assert_eq!(answers(&folded), answers(&plain), "seed {seed}");
        smaller += usize::from(folded.states() < plain.states());
        violated += usize::from(plain.verdict() == Verdict::Violated);
    }
    assert!(smaller > 15 && (5..30).contains(&violated), "{smaller} were folded, and {violated} violated");
}

/// The steps of a trace this long are told only on demand, by their indices among the folded successors.
#[test]
fn the_steps_of_a_long_trace_lead_through_its_states() {
    let mut model = parsed(
        "input v: 0..=99; output n: 0..=300 = 0;
        transition { v > 90 && n < 300 => { next(n) = n + 1 } else => { next(n) = 0 } }",
    );
    model.invariant("low", |s| s.int("n") < 300);
    let report = model.check();
    let trace = report.assert_violated("low");
    let effects = trace.steps().iter().flat_map(|step| &step.lines).flat_map(|line| &line.effects);
    let speeds = effects.filter_map(|effect| match effect {
        spin_dsl::Effect::Changed { name, value, .. } if name == "v" => value.parse::<i32>().ok(),
        _ => None,
    });
    let values: Vec<_> = trace.states().map(|state| state.int("v")).collect();
    let changes = values.windows(2).filter(|pair| pair[0] != pair[1]).map(|pair| pair[1]);
    assert_eq!((trace.len(), Vec::from_iter(speeds)), (300, Vec::from_iter(changes)));
}
