//! Random finite models of modules.

use fastrand::Rng;
use spin_dsl::ltl::{Ltl, always, eventually, leads_to, next, until};
use spin_dsl::prelude::*;

use super::parse;

const INPUTS: &str = "input i: 0..=1; input x: -2..=2; input y: 0..=2; input b: bool; input a: [0..=1; 2];";

/// Writes expressions over some variables.
struct Writer {
    rng: Rng,
    numbers: Vec<&'static str>,
    flags: Vec<&'static str>,
    /// Whether a division, an index or an assignment is ever left to fault.
    is_reckless: bool,
    /// Whether it also uses bits, records, delays, branches and loops.
    is_rich: bool,
}

impl Writer {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        self.rng.choice(options).unwrap()
    }

    fn dares(&mut self) -> bool {
        self.is_reckless && self.rng.u8(..4) == 0
    }

    fn number(&mut self, depth: u8) -> String {
        if depth == 0 {
            let variable = self.pick(&self.numbers.clone()).to_owned();
            return if self.rng.u8(..4) == 0 { format!("({})", self.rng.i8(-3..=3)) } else { variable };
        }
        let (a, b) = (self.number(depth - 1), self.number(0));
        match self.rng.u8(..if self.is_rich { 18 } else { 10 }) {
            10 | 11 => format!("({a} {} {b})", self.pick(&["&", "|", "^"])),
            12 => format!("({a} {} {})", self.pick(&["<<", ">>"]), self.pick(&["1", "i", "y"])),
            13 => format!("({a} as {}).wrapping_{}({b})", self.pick(&["u2", "i2"]), self.pick(&["add", "sub", "mul"])),
            14 => format!("(match {a} {{ 0 => {b}, -9..0 | 2 => 1, _ => {{ let t = {b}; t - 1 }} }})"),
            15 => format!("(sum k: 0..2 => a[k] * {b})"),
            16 if self.numbers.contains(&"r.n") => format!("({b} -> pre({}))", self.pick(&["y", "i"])),
            17 if self.numbers.contains(&"r.n") => format!("(match r.slot {{ Empty => {b}, Full(v) => v }})"),
            0..3 => format!("({a} {} {b})", self.pick(&["+", "-", "+", "*"])),
            3 | 4 if self.dares() => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&self.numbers.clone())),
            3 => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&["2", "-2", "3", "-3"])),
            4 => format!("(if y != 1 {{ {a} {} (y - 1) }} else {{ {b} }})", self.pick(&["/", "%"])),
            5 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            6 => format!("{}({a})", self.pick(&["abs", "-"])),
            7 => format!("a[{}]", self.within(0, 1)),
            8 => format!("(if {} {{ {a} }} else {{ {b} }})", self.condition(depth - 1)),
            _ => a,
        }
    }

    fn within(&mut self, min: i8, max: i8) -> String {
        let number = self.number(1);
        if self.dares() { format!("({number} + i)") } else { format!("max({min}, min({max}, {number}))") }
    }

    fn condition(&mut self, depth: u8) -> String {
        match self.rng.u8(..if depth == 0 { 5 } else { 10 }) {
            0 => format!("{}{}", self.pick(&["", "!"]), self.pick(&self.flags.clone())),
            1..5 => format!("({} {} {})", self.number(depth), self.pick(&["<", "<=", "==", "!=", ">"]), self.number(0)),
            5 => format!("({} k: 0..=1 => a[k] != {})", self.pick(&["forall", "exists"]), self.number(0)),
            _ => format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||", "=>"]), self.condition(0)),
        }
    }

    fn choice(&mut self, min: i8, max: i8) -> String {
        match self.rng.u8(..12) {
            0 => format!("in {{{}, {}}}", self.within(min, max), self.within(min, max)),
            1 => format!("in {}..={}", self.within(min, max), self.within(min, max)),
            2 => format!("in {{ v | v {} {} }}", self.pick(&["<", "!=", ">="]), self.number(1)),
            _ => format!("= {}", self.within(min, max)),
        }
    }

    fn transition(&mut self, assignments: impl Fn(&mut Self) -> String) -> String {
        let mut guards: Vec<_> = (0..self.rng.u8(1..3)).map(|_| self.condition(1)).collect();
        guards.extend((self.rng.u8(..5) > 0).then(|| "else".to_owned()));
        let command = |(at, guard)| format!("c{at}: {guard} => {{ {} }}", assignments(self));
        let commands: Vec<_> = guards.iter().enumerate().map(command).collect();
        format!("transition {{ {} }}", commands.join("\n"))
    }

    fn statement(&mut self) -> String {
        let (condition, value) = (self.condition(0), self.within(0, 1));
        match self.rng.u8(..3) {
            0 => format!(
                "if {condition} {{ next(r.slot) = Full({value}) }} else {{ next(r) = R {{ n: 1, slot: Empty }} }}"
            ),
            1 => format!(
                "match r.slot {{ Empty => next(r.n) = {value}, Full(v) => next(r) = R {{ n: v, slot: Empty }} }}"
            ),
            _ => format!("for k: 0..2 {{ if {condition} {{ next(a[k]) = a[1 - k] }} }}"),
        }
    }

    /// An observer that says yes more often than not.
    fn observer(&mut self) -> String {
        (self.numbers, self.flags) = (vec!["i", "x", "y", "x", "y", "m"], vec!["b"]);
        let ok = format!("{} || {}", self.condition(1), self.pick(&["m != 2", "x != -2", "y != 2", "a[1] == 0"]));
        self.numbers.extend(["next(x)", "next(y)"]);
        let transition = self.transition(|it| format!("next(m) {}", it.choice(0, 2)));
        format!("{INPUTS} local m: 0..=2 = 0; define ok = {ok}; {transition}")
    }
}

/// Two modules, some observers, and the text of them all.
pub(super) fn random_model(seed: u64) -> (Model, String) {
    let (numbers, flags) = (vec!["i", "x", "x", "y", "next(i)"], vec!["b"]);
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        numbers,
        flags,
        is_reckless: seed.is_multiple_of(3),
        is_rich: seed % 2 == 1,
    };
    let takes_turns = seed % 4 == 3;
    let first = writer.transition(|it| format!("next(x) {}; next(b) = {}", it.choice(-2, 2), it.condition(0)));
    if !takes_turns {
        writer.numbers.push("next(x)");
        writer.flags.push("next(b)");
    }
    writer.numbers.extend(writer.is_rich.then_some("r.n"));
    let mut second = writer.transition(|it| {
        let plain = format!("next(y) {}; next(a[{}]) = {}", it.choice(0, 2), it.within(0, 1), it.within(0, 1));
        if it.is_rich { format!("{plain}; {}", it.statement()) } else { plain }
    });
    if writer.is_rich {
        second +=
            " enum Slot { Empty, Full(0..=1) } struct R { n: 0..=1, slot: Slot } local r: R = R { n: 0, slot: Empty };";
    }
    let shared = "input i: 0..=1;";
    let modules = [
        format!("{shared} input y: 0..=2; input a: [0..=1; 2]; output x: -2..=2 = 0; output b: bool = false; {first}"),
        format!(
            "{shared} input x: -2..=2; input b: bool; output y: 0..=2 in 0..=i; output a: [0..=1; 2] = [0, 0]; {second}"
        ),
    ];
    let (mut model, mut text) = (
        Model::from_modules(modules.iter().map(|it| if takes_turns { parse(it).interleaved() } else { parse(it) })),
        modules.join("\n\n"),
    );
    for name in ["p", "lemma", "purpose", "assumption"].into_iter().take(writer.rng.usize(3..=4)) {
        let observer = writer.observer();
        text += &format!("\n\n{name}: {observer}");
        match name {
            "p" => model.observe(name, parse(&observer)),
            "lemma" => model.lemma(name, parse(&observer)),
            "purpose" => model.purpose(name, parse(&observer.replace("define ok", "define alarm"))),
            _ => model.assume(name, parse(&observer)),
        }
    }
    // Only an assumption with few inputs still has them all when a step faults.
    if writer.is_reckless {
        let name = writer.pick(&["i", "i", "x", "y"]);
        let narrow = format!("input {name}: int; define ok = {name} != {};", writer.pick(&["1", "1", "0"]));
        text += &format!("\n\nnarrow: {narrow}");
        model.assume("narrow", parse(&narrow));
    }
    (model, text)
}

/// A formula over the variables of any [`random_model`].
pub(super) fn random_formula(rng: &mut Rng, depth: u8) -> Ltl {
    if depth == 0 {
        let all = [ltl!(b), ltl!(i == 1), ltl!(x > 0), ltl!(x == y), ltl!(y == 0), ltl!(a[0] == 1), ltl!(x != 0)];
        return rng.choice(all).unwrap();
    }
    let (shallow, choice) = (rng.u8(..depth), rng.u8(..10));
    let (a, b) = (random_formula(rng, depth - 1), random_formula(rng, shallow));
    match choice {
        0 => !a,
        1 => always(a),
        2 => eventually(a),
        3 => next(a),
        4 => always(eventually(a)),
        5 => eventually(always(a)),
        6 => until(a, b),
        7 => leads_to(a, b),
        8 => a & b,
        _ => a | b,
    }
}
