//! Records, data, bits, statements, delays, instances and interleaving.

use spin_dsl::module::Value;
use spin_dsl::prelude::*;

use super::{assert_mentions, parsed};
use crate::support::refusal;

const ENGINES: [Engine; 3] = [Engine::Explicit, Engine::Diagram, Engine::Induction];

fn with_good(text: &str) -> Model {
    let mut model = parsed(text);
    model.observe("p", module! { input good: bool; define ok = good; });
    model
}

/// Every engine finds the definition `good` first false after so many steps, or never.
#[track_caller]
fn first_fails(text: &str, steps: Option<usize>) {
    for engine in ENGINES {
        let report = with_good(text).checker().engine(engine).run();
        assert_eq!(report.property("assertions").verdict(), Verdict::Holds, "{engine:?}: {text}\n{report}");
        let found = (report.property("p").verdict(), report.property("p").trace().map(|it| it.len()));
        let verdict = if steps.is_some() { Verdict::Violated } else { Verdict::Holds };
        assert_eq!(found, (verdict, steps), "{engine:?}: {text}\n{report}");
    }
}

#[track_caller]
fn faults_after(text: &str, steps: usize) {
    for engine in ENGINES {
        assert_eq!(parsed(text).checker().engine(engine).run().assert_violated("assertions").len(), steps, "{text}");
    }
}

#[test]
fn bits_are_rusts() {
    type Apply = fn(i8, u8) -> i64;
    let operators: [(&str, Apply); 12] = [
        ("a & b", |a, b| i64::from(a) & i64::from(b)),
        ("a | b", |a, b| i64::from(a) | i64::from(b)),
        ("a ^ -b", |a, b| i64::from(a) ^ -i64::from(b)),
        ("!a + 1000 * !b", |a, b| i64::from(!a) + 1000 * i64::from(!b)),
        ("a >> (b & 7)", |a, b| (a >> (b & 7)).into()),
        ("b >> 3 | 1 << 6", |_, b| (b >> 3 | 1 << 6).into()),
        ("(b << (a & 7)) as u8", |a, b| (b << (a & 7)).into()),
        ("a as u8 + b as i8", |a, b| i64::from(a as u8) + i64::from(b as i8)),
        ("b.wrapping_add(200).wrapping_mul(3)", |_, b| b.wrapping_add(200).wrapping_mul(3).into()),
        ("a.wrapping_sub(100)", |a, _| a.wrapping_sub(100).into()),
        ("(b & 3).wrapping_sub(5)", |_, b| (b & 3).wrapping_sub(5).into()),
        ("(a * 0x100_0000_0000_0000 * 256 + b) as i64", |_, b| b.into()),
    ];
    for (text, apply) in operators {
        let pairs = [-128, -3, 0, 127].into_iter().flat_map(|a| [0, 6, 255].map(|b| (a, b)));
        let rows = Vec::from_iter(pairs.map(|(a, b)| format!("a == {a} && b == {b} && c == {}", apply(a, b))));
        let inputs = "output a: i8 in {-128, -3, 0, 127}; output b: u8 in {0, 6, 255};";
        first_fails(&format!("{inputs} define c = {text}; define good = {};", rows.join(" || ")), None);
    }
}

#[test]
fn only_what_is_asked_to_wraps() {
    let counter =
        |step| format!("output n: u2 = 1; define good = n != 0; transition {{ true => {{ next(n) = {step} }} }}");
    first_fails(&counter("n.wrapping_add(1)"), Some(3));
    faults_after(&counter("n + 1"), 3);
    faults_after(&counter("n << 1"), 2);
    faults_after(&counter("1 >> (n - 2)"), 1);
}

#[test]
fn a_parameter_wraps_at_its_own_width() {
    let macros = "define inc(a: u8) = a.wrapping_add(1); define flip(a: u8) = !a; define low(a: u2) = inc(a) + !a;";
    first_fails(&format!("{macros} input x: u4; define good = inc(x) < 16;"), Some(0));
    first_fails(&format!("{macros} input x: u4; define good = flip(x >> 1) >= 248 && inc(255) == 0;"), None);
    first_fails(&format!("{macros} input x: u4; define good = low(x & 3) == 4;"), None);
    first_fails("define f(a: u8) = !pre(a & 3); input x: u4; define good = f(x) >= 252;", None);
}

#[test]
fn a_call_has_the_width_of_its_parameters() {
    let start = "input x, y: u4; input xs: [u4; 1]; define both(a: u8, b: u8) = a & b; define head(a: [u8; 1]) = a[0];
        define again(a: u4) = both(a, a); define z = both(x, y);";
    for good in [
        "!both(x, y) == 255 - (x & y) && !(x & y) == 15 - (x & y)",
        "both(x, y).wrapping_add(16) == (x & y) + 16 && !both(1, 3) == 254",
        "!z == 255 - z && !(z | x) == 255 - x && !again(x) == 255 - x && !head(xs) == 255 - xs[0]",
        "{ let t = both(x, y); !t == 255 - t }",
        "!pre(x & x) < 16 && !pre(both(x, x)) >= 240",
    ] {
        let start = if good.contains("xs") { start.into() } else { start.replace("input xs: [u4; 1];", "") };
        first_fails(&format!("{start} define good = {good};"), None);
    }
    for text in
        ["define f(a: int) = a; define z = !f(x[0]);", "define f(a: [u8; 1]) = a; define z = f(x)[0].wrapping_add(1);"]
    {
        assert_mentions(&Module::parse(&format!("input x: [u4; 1]; {text}")).unwrap_err().to_string(), "(x as u8)");
    }
}

#[test]
fn a_field_keeps_its_range_where_no_type_is_written() {
    let start = "struct P { x: u2 } struct Q { ps: [P; 1] } enum S { E, F(u2) } input d: u2;";
    for value in ["P { x: d + 1 }", "P { x: 4 }", "F(d + 1)", "[F(d - 1), E]", "Q { ps: [P { x: d + 1 }] }"] {
        faults_after(&format!("{start} define p = {value};"), 0);
    }
    faults_after(&format!("{start} define p = pre(P {{ x: d + 1 }});"), 1);
    first_fails(&format!("{start} define p = if d < 3 {{ F(d + 1) }} else {{ E }}; define good = p != F(0);"), None);
}

fn stepping(body: &str) -> String {
    format!(
        "struct P {{ x: u2, y: u2 }} output p: P = P {{ x: 0, y: 0 }}; output a: [u2; 2] = [0; 2]; input d: u2;
        define good = a[0] < 2; transition {{ true => {{ {body} }} }}"
    )
}

#[test]
fn an_overwritten_value_still_faults() {
    for body in [
        "next(a[0]) = 1 / d; next(a[0]) = 1",
        "for i: 0..2 { next(a[0]) = if i == 0 { 1 / d } else { 1 } }",
        "next(a) = [1 / d, 0]; next(a[0]) = 1",
        "next(a) = [1 / d, 0]; next(a[d & 1]) = 1",
        "next(p.x) = 1 / d; next(p.x) = 1",
        "if d < 2 { next(a[0]) = 1 / d } if d == 0 { next(a[0]) = 1 }",
        "if a[d] == 0 { next(p.x) = 1 } next(p.x) = 2",
    ] {
        faults_after(&stepping(body), 1);
    }
    first_fails(&stepping("if d > 0 { next(a[0]) = 3 / d } for i: 0..2 { next(a[0]) = i }"), None);
}

#[test]
fn a_condition_with_nothing_under_it_still_faults() {
    for body in [
        "if a[d] == 1 { }",
        "if d == 0 { next(a[0]) = 1 } else if a[d] == 1 { }",
        "for i: 0..2 { if a[d] == 1 { if i == 2 { next(a[0]) = 1 } } }",
        "match d { 0 => next(a[0]) = 1, _ if a[d] == 1 => {} _ => {} }",
        "match a[d] { _ => {} }",
        "next(a[0]) = match a[d] { _ => 1 }",
    ] {
        faults_after(&stepping(body), 1);
    }
    first_fails(
        &stepping("if d < 2 { if a[d] == 1 { } } if d >= 2 { } else if next(a[d]) == 1 { } next(a[0]) = 1"),
        None,
    );
}

#[test]
fn a_shift_rounds_down_where_it_meets_a_real() {
    with_good("define good = 0.5 + (3 >> 1) == 1.5 && 0.5 + (-3 >> 1) == -1.5;").check().assert_holds();
}

#[test]
fn nothing_faults_on_a_record_outside_its_set() {
    let reader = "struct P { x: u2, y: u2 } define good = 6 / p.x > 1;";
    first_fails(&format!("{reader} output p: P in {{ v | v.x + v.y == 5 }};"), None);
    let step = "transition { true => { next(p) in { v | v.x > next(least) } } }";
    first_fails(&format!("{reader} input least: u1; output p: P = P {{ x: 1, y: 0 }}; {step}"), None);
}

#[test]
fn a_formula_does_not_compare_only_the_variants() {
    let mut model = parsed("enum Slot { Empty, Full(u2) } output a: Slot = Full(1); output b: Slot = Full(2);");
    model.ltl("full", ltl!([](a == Full)));
    model.check().assert_holds();
    model.ltl("same", ltl!([](a == b)));
    assert_mentions(&refusal(&model), "define same = a == b;");
}

#[test]
fn records_are_assigned_whole_or_by_field() {
    let text = "struct Point { x: 0..=3, y: bool } struct Line { ends: [Point; 2], mode: {A, B} }
        input i: 0..=1; output line: Line = Line { mode: A, ends: [Point { x: 0, y: false }; 2] };
        define good = line.ends[1] != Point { x: 2, y: true };
        transition {
            line.ends[i].x < 3 => { next(line.ends[i].x) = line.ends[i].x + 1; next(line.mode) = B }
            true => { next(line.ends[1]) = Point { x: line.ends[0].x, y: true } }
        }";
    first_fails(text, Some(3));
    let mut model = parsed(text);
    model.ltl("q", ltl!([](line.ends[0].x < 2)));
    assert_eq!(model.check().assert_violated("q").last().int("line.ends.x[0]"), 2);
    faults_after(
        "struct P { x: 0..=1 } output p: P = P { x: 0 }; transition { true => { next(p) = P { x: p.x + 1 } } }",
        2,
    );
}

#[test]
fn a_record_is_chosen_as_a_whole() {
    let start = |set| parsed(&format!("struct P {{ x: 0..=2, y: 0..=2 }} output p: P in {set};")).check().states();
    assert_eq!(["any", "{ v | v.x < v.y }", "{P { x: 0, y: 1 }, P { x: 1, y: 0 }}"].map(start), [9, 3, 2]);
}

#[test]
fn what_a_variant_carries_counts_only_in_that_variant() {
    let text = "enum Slot { Empty, One(0..=2), Two(0..=2, bool) }
        output s: Slot = Empty; define good = s != Two(2, true);
        transition { true => { match s {
            Empty => next(s) = One(0),
            One(n) if n < 2 => next(s) = Slot::One(n + 1),
            One(n) => { next(s) = Two(n, true) }
            Two(_, _) => next(s) = Empty,
        } } }";
    first_fails(text, Some(4));
    assert_eq!(parsed(text).check().states(), 5);
    let free = "enum Slot { Empty, One(0..=2) } input s: Slot;";
    first_fails(&format!("{free} define good = (s == Empty) == match s {{ Empty => true, One(_) => false }};"), None);
}

#[test]
fn branches_assign_only_where_they_are_taken() {
    let text = "output n: 0..=9 = 0; output a: [0..=9; 3] = [0; 3]; define good = a != [2, 1, 7];
        transition { true => {
            let last = n == 3;
            if last { next(n) = 0 } else if n < 3 { next(n) = n + 1 }
            if n < 3 { next(a[n]) = match n { 0 => 2, 1 | 5 => 1, _ => { let m = n * 3; m + 1 } } }
        } }";
    first_fails(text, Some(3));
    let sets = |body| {
        parsed(&format!("output n: 0..=9 = 0; transition {{ true => {{ if n == 0 {{ {body} }} }} }}")).check().states()
    };
    assert_eq!(["next(n) in {4, 5}", "next(n) in 2..=4", "next(n) in { v | v > 5 }"].map(sets), [3, 4, 5]);
}

#[test]
fn loops_and_sums_range_over_a_type() {
    let text = "const N = 5; output r: [bool; N] = [for i: 0..N => i == 0];
        define good = (sum i: 0..N => int(r[i])) == 1 && (sum i: 0..0 => 7) == 0 && !r[N - 1];
        transition { true => { for i in 0..N { if i == 0 { next(r[i]) = r[N - 1] } else { next(r[i]) = r[i - 1] } } } }";
    first_fails(text, Some(4));
}

#[test]
fn pre_and_arrow_are_lustres() {
    first_fails("define n: 0..=7 = 0 -> min(pre(n) + 1, 7); define good = n < 3;", Some(3));
    first_fails("input x: bool; define rose = false -> x && !pre x; define good = true -> !(rose && pre(rose));", None);
    // With no arrow, or too few, the value before the first is any.
    first_fails("output x: bool = false; define good = !pre(x);", Some(0));
    first_fails("output x: bool = false; define good = true -> !pre(pre(x));", Some(1));
    first_fails("output x: bool = false; define good = true -> { let was = pre(x); !pre(was) };", Some(1));
    first_fails("output x: bool = false; define good = true -> !pre(false -> pre(x));", None);
    first_fails("output x: bool = false; define good = pre(x) == pre(x);", None);
}

#[test]
fn an_observer_that_cannot_fire_still_keeps_time() {
    let mut model = Model::from_modules([super::counter()]);
    let observer = module! { input n: 0..=5; define ok = true -> pre(n) != 2; transition { false => {} } };
    model.observe("p", observer);
    for engine in ENGINES {
        assert_eq!(model.checker().engine(engine).run().assert_violated("p").len(), 3);
    }
}

#[test]
fn instances_are_read_by_their_prefixes() {
    let counters =
        ["left", "right"].map(|name| super::counter().instance(name).rename("tick", &format!("{name}_tick")));
    let judge = module! { input left.n, right.n: 0..=5; define gap = left.n - right.n; };
    let mut model = Model::from_modules(counters.into_iter().chain([judge]));
    model.ltl("close", ltl!([](gap < 3)));
    assert_eq!(model.check().assert_violated("close").last().get("left.n"), Value::Int(3));
}

/// Two processes that take a lock in one step if it is `atomic`, and else in two.
fn lockers(atomic: bool) -> Model {
    let process = module! {
        output locked: bool = false;
        output at: {Idle, Seen, Inside} = Idle;
        transition {
            look: at == Idle && !locked => { if #atomic { next(at) = Inside; next(locked) = true } else { next(at) = Seen } }
            at == Seen => { next(at) = Inside; next(locked) = true }
            at == Inside => { next(at) = Idle; next(locked) = false }
        }
    };
    let instance =
        |name: &str| process.clone().instance(name).rename(&format!("{name}.locked"), "locked").interleaved();
    let mut model = Model::from_modules([instance("a"), instance("b")]);
    model.ltl("exclusive", ltl!([] !(a.at == Inside && b.at == Inside)));
    model
}

#[test]
fn interleaved_modules_take_turns() {
    for engine in ENGINES {
        assert_eq!(lockers(false).checker().engine(engine).run().assert_violated("exclusive").len(), 4);
        lockers(true).checker().engine(engine).run().assert_holds();
    }
    let mut model = lockers(true);
    model.ltl("served", ltl!([] <> (a.at == Inside)));
    for engine in [Engine::Explicit, Engine::Diagram] {
        let checker = || model.checker().engine(engine);
        checker().fairness(Fairness::Weak).run().assert_violated("served");
        checker().process_fairness("b", Fairness::Strong).run().assert_violated("served");
        checker().fairness(Fairness::Strong).run().assert_holds();
        checker().option_fairness("look", Fairness::Strong).run().assert_holds();
    }
}

#[test]
fn modules_that_share_an_output_agree_on_it() {
    let pair = |second| {
        Model::from_modules(["output n: 0..=3 = 0;", second].map(|it| Module::parse(it).unwrap().interleaved()))
    };
    assert_mentions(&refusal(&pair("output n: 0..=3 = 1;")), "another initial value");
    assert_mentions(&refusal(&pair("output n: 0..=4;")), "one type");
}

#[test]
fn mistakes_say_what_would_work() {
    let command = |body| format!("output n: 0..=3 = 0; input b: bool; transition {{ true => {{ {body} }} }}");
    for (text, expected) in [
        ("input x: u64;".to_owned(), "`u63`"),
        ("input x: (bool, bool);".to_owned(), "declare a `struct`"),
        ("enum E { A { x: bool } }".to_owned(), "`A(T, U)`"),
        ("enum E { A(E) }".to_owned(), "in terms of itself"),
        ("struct P { x: bool } input p: P; define y = p.z;".to_owned(), "which has `x`"),
        ("struct P { x: bool, y: bool } define p = P { x: true };".to_owned(), "also needs the field `y`"),
        ("struct P { x: bool } input p: P; input p.x: bool;".to_owned(), "declared twice"),
        ("enum E { A, B(bool) } input e: E; define y = match e { A => 1 };".to_owned(), "leaves out `B`"),
        ("input n: 0..=9; define y = match n { 0..5 => 1, 6..=9 => 2 };".to_owned(), "leaves out `5`"),
        ("input n: 0..=9; define y = n.wrapping_add(1);".to_owned(), "(x as u8)"),
        ("input n: int; define y = n & 1;".to_owned(), "(x as u32)"),
        ("define n = 0 -> pre(n) + 1;".to_owned(), "give it a type"),
        ("input a: [bool; 2]; define y = forall i: 0..2 => pre(a[i]);".to_owned(), "pre(a)[i]"),
        ("define a = [i for i in 0..2];".to_owned(), "[for i: 0..N => element]"),
        ("define s = sum i: 0..999999999 => i;".to_owned(), "grows to more than"),
        (command("while b { }"), "`for i: 0..N"),
        (command("if b { next(n) = 1 } next(n) = 2"), "assigns `n` twice"),
        (command("if b { next(n) in any } else { next(n) = n + 1 }"), "a command of its own"),
    ] {
        assert_mentions(&Module::parse(&text).expect_err(&text).to_string(), expected);
    }
}
