//! Writes random programs of locks, guards and channel ends for `differential.rs`, each as a proctype and as plain Rust.
//!
//! `SPIN_PROGRAMS` says how many, and `SPIN_FIRST_SEED` where their seeds start.

use std::env;
use std::fmt::Write;

/// How many locks, ends and marks a program may use. Each place in its text has its own, so nothing ever blocks.
const RESOURCES: usize = 64;

fn main() {
    let number = |name: &str, default: u64| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var(name).map_or(default, |it| it.parse().expect("a number"))
    };
    let first = number("SPIN_FIRST_SEED", 0);
    let seeds = first..first + number("SPIN_PROGRAMS", 100);
    let mut text = String::new();
    for (module, attribute) in [("checked", "#[proctype]"), ("plain", "")] {
        writeln!(text, "mod {module}_programs {{ use super::{module}::*;").unwrap();
        seeds.clone().for_each(|seed| text += &program(seed, attribute));
        text += "}\n";
    }
    let cases = seeds.map(|it| {
        format!(
            "({it}, |model, w| _ = model.spawn(checked_programs::p{it}(w)), |w| Box::pin(plain_programs::p{it}(w))),"
        )
    });
    writeln!(text, "const RESOURCES: usize = {RESOURCES}; const CASES: &[Case] = &[{}];", cases.collect::<String>())
        .unwrap();
    std::fs::write(env::var("OUT_DIR").unwrap() + "/programs.rs", text).unwrap();
}

fn program(seed: u64, attribute: &str) -> String {
    let mut it = Generator {
        rng: fastrand::Rng::with_seed(seed),
        seed,
        used: 0,
        names: 0,
        locals: Vec::new(),
        loops: 0,
        is_helper: true,
        may_call: false,
    };
    it.locals = vec![
        Local { name: "g".into(), is_guard: true, loops: 0 },
        Local { name: "e".into(), is_guard: false, loops: 0 },
    ];
    let helper = format!("{} Some({})", it.statements(1), it.number(0));
    (it.is_helper, it.may_call, it.locals) = (false, true, Vec::new());
    format!(
        "{attribute} async fn h{seed}(w: World, mut g: Guard, mut e: End) -> Option<u8> {{ {helper} }}\n\
         {attribute} pub(super) async fn p{seed}(w: World) {{ {} }}\n",
        it.statements(2)
    )
}

struct Local {
    name: String,
    is_guard: bool,
    /// How many loops are around its declaration.
    loops: usize,
}

struct Generator {
    rng: fastrand::Rng,
    seed: u64,
    used: usize,
    names: usize,
    /// Those that are in scope and surely not moved.
    locals: Vec<Local>,
    loops: usize,
    is_helper: bool,
    may_call: bool,
}

impl Generator {
    fn fresh(&mut self) -> usize {
        self.used += 1;
        (self.used - 1) % RESOURCES
    }

    fn is_spent(&self) -> bool {
        self.used > RESOURCES / 2
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn declare(&mut self, is_guard: bool) -> String {
        let name = self.name();
        self.locals.push(Local { name: name.clone(), is_guard, loops: self.loops });
        format!("mut {name}")
    }

    /// The index of a local of this kind that may be moved or assigned.
    fn own(&mut self, is_guard: bool) -> Option<usize> {
        let fits = |&index: &usize| self.locals[index].is_guard == is_guard && self.locals[index].loops == self.loops;
        let candidates: Vec<_> = (0..self.locals.len()).filter(fits).collect();
        self.rng.choice(candidates)
    }

    /// A new guard or channel end.
    fn create(&mut self, is_guard: bool) -> String {
        let index = self.fresh();
        let new = match (is_guard, self.rng.bool()) {
            (true, true) => format!("w.lock({index}).await"),
            (true, false) => format!("w.try_lock({index})"),
            (false, _) => format!("w.end({index})"),
        };
        if self.rng.u8(..6) == 0 { format!("pass(w, {}, {new}).await", self.fresh()) } else { new }
    }

    /// The same, or one that is moved out of a local.
    fn value(&mut self, is_guard: bool) -> String {
        match self.own(is_guard).filter(|_| self.rng.u8(..3) == 0) {
            Some(index) => self.locals.remove(index).name,
            None => self.create(is_guard),
        }
    }

    fn any(&mut self) -> String {
        let is_guard = self.rng.bool();
        self.value(is_guard)
    }

    fn temporary(&mut self) -> String {
        let is_guard = self.rng.bool();
        self.create(is_guard)
    }

    /// An `Option<u8>` that leaves a temporary behind.
    fn option(&mut self) -> String {
        format!("option(&{}, {})", self.temporary(), self.rng.bool())
    }

    /// An expression that is 0.
    fn number(&mut self, depth: usize) -> String {
        match self.rng.u8(..if depth == 0 || self.is_spent() { 4 } else { 11 }) {
            0 => format!("*{}", self.create(true)),
            1 => format!("look(&{})", self.temporary()),
            2 => format!("eat(w, {}, {})", self.fresh(), self.any()),
            3 if self.may_call && self.rng.bool() => {
                format!("h{}(w, {}, {}).await.unwrap_or(0)", { self.seed }, self.value(true), self.value(false))
            }
            3 if self.is_helper => format!("{}?", self.option()),
            3 => format!("w.mark({})", self.fresh()),
            4 => format!("u8::max({}, {})", self.number(depth - 1), self.number(depth - 1)),
            5 | 6 => self.scoped(|it| format!("{{ {} ({}) }}", it.statements(depth - 1), it.number(depth - 1))),
            7 => format!("match {} {{ Some(n) => {}, None => {} }}", self.option(), self.number(0), self.number(0)),
            // An exit while a temporary, or an operand that has been evaluated, is alive.
            8 => format!("second(&{}, {})", self.temporary(), self.number_or_exit()),
            9 => format!("second({}, {})", self.temporary(), self.number_or_exit()),
            _ => format!("if ({}) == 0 {{ {} }} else {{ 0 }}", self.number(0), self.number(depth - 1)),
        }
    }

    fn number_or_exit(&mut self) -> String {
        format!("if ({}) == {} {{ {} }} else {{ 0 }}", self.number(0), self.rng.u8(..2), self.exit())
    }

    /// A call that may be left when one operand has been evaluated and another has a temporary.
    fn unit_or_exit(&mut self) -> String {
        format!("both({}, second(&{}, {}))", self.temporary(), self.temporary(), self.number_or_exit())
    }

    fn scoped(&mut self, generate: impl FnOnce(&mut Self) -> String) -> String {
        let names = self.names;
        let text = generate(self);
        self.locals.retain(|it| it.name[1..].parse().map_or(true, |number: usize| number <= names));
        text
    }

    fn block(&mut self, depth: usize) -> String {
        self.scoped(|it| {
            let statements = it.statements(depth - 1);
            match it.rng.u8(..7) {
                0 => format!("{{ {statements} ignore(&{}) }}", it.temporary()),
                3 if !it.is_spent() => format!("{{ {statements} {} }}", it.unit_or_exit()),
                2 if !it.is_spent() => {
                    format!("{{ {statements} ignore(&second(&{}, {})) }}", it.temporary(), it.number_or_exit())
                }
                1 => format!("{{ {statements} if let Some(n) = {} {{ w.mark({}); }} }}", it.option(), it.fresh()),
                _ => format!("{{ {statements} }}"),
            }
        })
    }

    fn round(&mut self, generate: impl FnOnce(&mut Self) -> String) -> String {
        self.loops += 1;
        let text = self.scoped(generate);
        self.loops -= 1;
        text
    }

    fn exit(&mut self) -> &'static str {
        match self.rng.u8(..if self.loops > 0 { 3 } else { 1 }) {
            0 if self.is_helper => "return None",
            0 => "return",
            1 => "break",
            _ => "continue",
        }
    }

    fn statements(&mut self, depth: usize) -> String {
        let count = self.rng.usize(1..=2 + depth / 2);
        (0..count).map(|_| if self.is_spent() { String::new() } else { self.statement(depth) + " " }).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let (kind, other) = (self.rng.bool(), self.rng.bool());
        match self.rng.u8(..if depth == 0 { 12 } else { 24 }) {
            0 | 1 => format!("let {1} = {0};", self.value(kind), self.declare(kind)),
            2 => format!(
                "let ({2}, {3}) = ({0}, {1});",
                self.value(kind),
                self.value(other),
                self.declare(kind),
                self.declare(other)
            ),
            3 => format!("let ({2}, _) = ({0}, {1});", self.value(kind), self.any(), self.declare(kind)),
            4 => format!("let {} = &{};", self.name(), self.temporary()),
            5 => match self.own(kind) {
                Some(index) => format!("{} = {};", self.locals[index].name.clone(), self.create(kind)),
                None => format!("let _ = {};", self.temporary()),
            },
            6 => format!("drop({});", self.any()),
            7 => match self.rng.choice(&self.locals).map(|it| it.name.clone()) {
                Some(name) => format!("look(&{name});"),
                None => format!("w.mark({});", self.fresh()),
            },
            8 | 9 => format!("let {} = {};", self.name(), self.number(depth.min(1) + depth / 2)),
            10 => format!("let Some(n) = {} else {{ w.mark({}); {} }};", self.option(), self.fresh(), self.exit()),
            11 => format!("if ({}) == {} {{ {}; }}", self.number(0), self.rng.u8(..3), self.exit()),
            12 | 13 => format!("if let Some(n) = {} {} else {};", self.option(), self.block(depth), self.block(depth)),
            14 => format!("match ({}) {{ 0 => {} _ => {{}} }};", self.number(0), self.block(depth)),
            15 => {
                let (a, b) = (self.value(kind), self.any());
                self.scoped(|it| format!("match ({a}, {b}) {{ ({}, _) => {} }};", it.declare(kind), it.block(depth)))
            }
            16 => self.round(|it| format!("for _ in 0..2 {}", it.block(depth))),
            17 => {
                let (a, b) = (self.value(kind), self.value(kind));
                self.round(|it| format!("for {} in vec![{a}, {b}] {}", it.declare(kind), it.block(depth)))
            }
            // With a `while` in it this loop would be cut, and refused for the parts that it does not bind.
            18 => {
                let items = [(); 2].map(|()| format!("({}, {})", self.value(kind), self.value(other))).join(", ");
                self.round(|it| format!("for ({}, _) in [{items}] {}", it.declare(kind), it.block(1)))
            }
            19 => {
                let (rounds, head) = (self.name(), self.temporary());
                let body = self.round(|it| it.block(depth));
                format!(
                    "let mut {rounds} = 0; while let Some(n) = option(&{head}, {rounds} < 2) {{ {rounds} += 1; {body} }}"
                )
            }
            20 => {
                let (pair, first, second) = (self.name(), self.value(kind), self.any());
                format!("let {pair} = ({first}, {second}); drop({pair}.0); w.mark({}); look(&{pair}.1);", self.fresh())
            }
            21 => format!("match w.mark({}) {{ 0 => {}, _ => {{}} }};", self.fresh(), self.unit_or_exit()),
            22 => {
                let (operand, temporary, exit) = (self.temporary(), self.temporary(), self.number_or_exit());
                format!("if is_zero({operand}, second(&{temporary}, {exit})) {};", self.block(depth))
            }
            _ => self.block(depth) + ";",
        }
    }
}
