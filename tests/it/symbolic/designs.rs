//! A self-checking pair and a pipeline, in every variant whose answer was worked out independently.

use spin_dsl::prelude::*;
use spin_dsl::{Reason, Trace};

use super::{assuming, each_state, induction, needs, parse, proved, require, violated};

/// The declarations of a control law and of what it maps from and to.
const OPAQUE: &str = "type In = int; type Out = int; function f(In) -> Out;";
const SORTED: &str = "sort In; sort Out; function f(In) -> Out;";
const SUCCESSOR: &str = "type In = int; type Out = int; define f(x: int) = x + 1;";

struct Pair {
    model: Model,
    inputs: String,
}

impl Pair {
    /// `mismatch` is what the checker sees. `cx` and `mx` are what the controllers say that they were given.
    fn new(law: &str, mismatch: &str) -> Self {
        let design = parse(&format!(
            "{law} input d: In;
             output c, m: In = d; output ce, me, fault: bool = false;
             output co: Out = f(c); output mo: Out = f(m); output cx, mx: In = d;
             define ideal = f(d); define safe = co; define mismatch = {mismatch};
             transition {{ true => {{
                 next(c) in any; next(m) in any; next(ce) in any; next(me) in any;
                 next(co) in {{ v | (v == f(next(c))) != next(ce) }};
                 next(mo) in {{ v | (v == f(next(m))) != next(me) }};
                 next(cx) in {{ v | next(ce) || v == next(c) }};
                 next(mx) in {{ v | next(me) || v == next(m) }};
                 next(fault) = fault || next(mismatch)
             }} }}"
        ));
        let inputs = format!("{law} input d, c, m: In; input co, mo, safe, ideal: Out; input ce, me, fault: bool;");
        Self { model: Model::from_modules([design]), inputs }
    }

    fn without(&self, omitted: &[&str]) -> Model {
        let assumptions = [
            ("D1", "ce && me => co != mo"),
            ("D2", "c != m && !ce && !me => co != mo"),
            ("D3", "c != m && (ce || me) => co != mo"),
            ("D4", "c == m => c == d"),
        ];
        assuming(&self.model, &assumptions.map(|(name, it)| (name, each_state(&self.inputs, it))), omitted)
    }

    fn requirement(&self) -> Module {
        each_state(&self.inputs, "!fault => safe == ideal")
    }

    #[track_caller]
    fn violated_without(&self, omitted: &str) -> Trace {
        violated(&self.without(&[omitted]), self.requirement(), 1)
    }
}

#[test]
fn the_pair_needs_all_four_assumptions() {
    for law in [OPAQUE, SORTED] {
        let pair = Pair::new(law, "co != mo");
        let mut model = pair.without(&[]);
        model.purpose("a fault is flagged", each_state(&pair.inputs, "fault"));
        let report = proved(&model, pair.requirement(), 1);
        assert_eq!(needs(&report), ["D1", "D2", "D3", "D4"]);
        assert_eq!(report.witness("a fault is flagged").len(), 1);
    }
}

#[test]
fn each_missing_assumption_has_its_own_counterexample() {
    for (law, omitted) in [OPAQUE, SORTED].into_iter().flat_map(|law| ["D1", "D2", "D3", "D4"].map(|it| (law, it))) {
        let trace = Pair::new(law, "co != mo").violated_without(omitted);
        let (last, table) = (trace.last(), &trace.waveform().unwrap().functions[0].entries);
        let ([c, m, d], [ce, me]) = (["c", "m", "d"].map(|it| last.get(it)), ["ce", "me"].map(|it| last.bool(it)));
        let f = |at: &spin_dsl::module::Value| &table.iter().find(|(arguments, _)| arguments[0] == *at).unwrap().1;
        let has_shape = match omitted {
            "D1" => ce && me && c == m && m == d,
            "D2" => !ce && !me && c != m && c != d && m != d && f(&c) == f(&m) && f(&c) != f(&d),
            "D3" => c != m && ce != me && *(if ce { &m } else { &c }) != d,
            _ => !ce && !me && c == m && c != d && f(&c) != f(&d),
        };
        assert!(has_shape && last.get("co") == last.get("mo"), "without {omitted}: {trace}");
    }
}

#[test]
fn a_concrete_law_hides_one_assumption() {
    let pair = Pair::new(SUCCESSOR, "co != mo");
    proved(&pair.without(&["D2"]), pair.requirement(), 1);
    ["D1", "D3", "D4"].iter().for_each(|omitted| _ = pair.violated_without(omitted));
}

#[test]
fn a_single_fault_leaves_two_assumptions() {
    let pair = Pair::new(OPAQUE, "co != mo");
    let single = [("single", each_state(&pair.inputs, "int(ce) + int(me) + int(c != d || m != d) <= 1"))];
    let without = |omitted: &[&str]| assuming(&pair.without(&[&["D1", "D3"], omitted].concat()), &single, &[]);
    assert_eq!(needs(&proved(&without(&[]), pair.requirement(), 1)), ["D2", "D4", "single"]);
    ["D2", "D4"].iter().for_each(|omitted| _ = violated(&without(&[omitted]), pair.requirement(), 1));
}

#[test]
fn better_checkers_need_fewer_assumptions() {
    for (mismatch, needed) in [("co != mo || cx != mx", &["D1", "D3", "D4"][..]), ("co != mo || c != m", &["D1", "D4"])]
    {
        let pair = Pair::new(OPAQUE, mismatch);
        assert_eq!(needs(&proved(&pair.without(&[]), pair.requirement(), 1)), needed);
        needed.iter().for_each(|omitted| _ = pair.violated_without(omitted));
    }
}

const ALU: &str = "function alu(int, int, int) -> int;";
const ADDER: &str = "define alu(op: int, a: int, b: int) = a + b;";
const SEEN: &str = "input ev, wv, agree: bool; input wval, ex, q1, q2: int;";
const P: &str = "(wv => wval == q2)";

#[derive(PartialEq)]
enum Bug {
    None,
    Swap,
    NoSecondBypass,
}

fn pipeline(alu: &str, bug: Bug) -> Model {
    let (swaps, bypasses) = (bug == Bug::Swap, bug != Bug::NoSecondBypass);
    Model::from_modules([parse(&format!(
        "{alu} input go: bool; input op: int; input ra, rb, rd: 0..=3;
         output R: [int; 4]; output S: [int; 4] = R;
         output ev, wv: bool = false; output ed, wd: 0..=3; output eop, ea, eb, wval, q1, q2: int;
         define ex = alu(eop, ea, eb);
         define read(r: 0..=3) = if ev && ed == r {{ ex }} else if {bypasses} && wv && wd == r {{ wval }} else {{ R[r] }};
         define swap = {swaps} && ev && ed == rb;
         define agree = forall r: 0..=3 => read(r) == S[r];
         transition {{ true => {{
             next(ev) = go; next(eop) = op; next(ed) = rd;
             next(ea) = if swap {{ read(rb) }} else {{ read(ra) }};
             next(eb) = if swap {{ read(ra) }} else {{ read(rb) }};
             next(wv) = ev; next(wd) = ed; next(wval) = ex;
             next(R[wd]) = if wv {{ wval }} else {{ R[wd] }};
             next(q1) = alu(op, S[ra], S[rb]); next(q2) = q1;
             next(S[rd]) = if go {{ next(q1) }} else {{ S[rd] }}
         }} }}"
    ))])
}

#[test]
fn the_pipeline_is_not_inductive_by_itself() {
    let mut model = pipeline(ALU, Bug::None);
    model.observe("p", each_state(SEEN, P));
    let report = induction(&model).max_depth(7).run();
    assert_eq!(report.reason(), Some(&Reason::NotInductive(7)));
}

#[test]
fn a_lemma_about_the_registers_proves_it() {
    let mut model = pipeline(ALU, Bug::None);
    proved(&model, each_state(SEEN, &format!("{P} && agree")), 2);
    proved(&model, each_state(SEEN, &format!("{P} && agree && (ev => ex == q1)")), 1);
    model.lemma("L", each_state(SEEN, "agree"));
    assert_eq!(proved(&model, each_state(SEEN, P), 2).property("L").induction_depth(), Some(1));
}

#[test]
fn an_adder_hides_swapped_operands() {
    let mut model = pipeline(ALU, Bug::Swap);
    model.lemma("L", each_state(SEEN, "agree"));
    let report = require(&model, each_state(SEEN, P));
    let (trace, lemma) = (report.assert_violated("p"), report.assert_violated("L"));
    assert_eq!((trace.len(), lemma.len()), (3, 2));
    assert_eq!(trace.waveform().unwrap().get("rb", 1), trace.waveform().unwrap().get("rd", 0));

    proved(&pipeline(ADDER, Bug::Swap), each_state(SEEN, &format!("{P} && agree")), 2);
}

#[test]
fn a_missing_bypass_shows_with_either_alu() {
    [ALU, ADDER].iter().for_each(|alu| _ = violated(&pipeline(alu, Bug::NoSecondBypass), each_state(SEEN, P), 4));
}
