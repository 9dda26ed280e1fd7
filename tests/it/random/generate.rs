//! Small random Promela programs, the same for the same seed.
//!
//! They steer clear of the constructs that SPIN gets wrong (see `docs/promela.md`), so that it can judge them all.

use fastrand::Rng;

const LABELS: usize = 2;

const SHORTHAND: &[&str] = &[
    "bump(a)",
    "j = next(b)",
    "select (j : 0 .. 2)",
    "select (i : 0 .. b)",
    "for (i in v) { v[i] = j }",
    "w!r; for (r in w) { a = r.x }; w?r",
];

pub(crate) fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let priorities = rng.usize(..4) == 0;
    Generator { rng, priorities, may_watch: false, labels: 0, names: 0 }.program()
}

struct Generator {
    rng: Rng,
    /// A model can have priorities or a rendezvous channel, but not both.
    priorities: bool,
    /// Whether the current body may refer to the first process.
    may_watch: bool,
    /// How many labels the current body has.
    labels: usize,
    /// How many names have been made up.
    names: usize,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: usize,
    in_loop: bool,
    in_atomic: bool,
    in_d_step: bool,
    /// Whether it opens an option of a choice that has an `else`.
    beside_else: bool,
    in_unless: bool,
    /// Whether it opens a block or an option within `unless`.
    opens_unless: bool,
    may_run: bool,
}

impl Generator {
    fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn sometimes(&mut self, n: usize, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.one_in(n) { text(self) } else { String::new() }
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn program(&mut self) -> String {
        let (capacity, start) = (usize::from(self.priorities), self.rng.u8(..3));
        let mut text = format!(
            "mtype = {{ ping, pong }};\ntypedef Pair {{ byte x; bit y = 1 }};\n\
             byte a, b = {start}, v[2]; bit f; short s; unsigned u : 2; Pair r;\n\
             chan q = [2] of {{ mtype, byte }};\nchan z = [{capacity}] of {{ mtype, byte }};\n\
             chan w = [2] of {{ Pair }};\ninline next(n) {{ f = 0; return (n + 1) % 3 }}\n\
             inline bump(n) {{ n = (n + 1) % 3; f = !f }}\n"
        );
        text += &format!("proctype Worker(byte j; chan c) {{\n  byte i;\n  {}\n}}\n", self.body(2, false));
        for index in 0..self.rng.usize(1..=3) {
            let copies = self.sometimes(8, |_| " [2]".into());
            let priority = self.priority();
            let provided = self.sometimes(8, |it| format!(" provided ({} != 2)", it.pick(&["a", "b", "v[0]"])));
            let (channel, body) = (self.pick(&["q", "z", "[1] of { mtype, byte }"]), self.body(4, true));
            self.may_watch |= index == 0 && body.contains("L0:");
            text += &format!("active{copies} proctype P{index}(){priority}{provided} {{\n");
            text += &format!("  byte i, j; chan c = {channel};\n  {body}\n}}\n");
        }
        text
    }

    fn priority(&mut self) -> String {
        if self.priorities { format!(" priority {}", self.rng.u8(1..=2)) } else { String::new() }
    }

    fn body(&mut self, most: usize, may_run: bool) -> String {
        self.labels = 0;
        let mut body = self.sequence(most, Context { may_run, ..Context::default() });
        for label in self.labels..LABELS {
            if body.contains(&format!("goto L{label}")) {
                body += &format!(";\n  L{label}: i = 0");
            }
        }
        body
    }

    fn sequence(&mut self, most: usize, context: Context) -> String {
        let first = self.statement(Context { opens_unless: context.in_unless, ..context });
        first + &self.rest(most - 1, context)
    }

    /// Up to `most` statements that follow another, each with its separator, and perhaps a jump.
    fn rest(&mut self, most: usize, context: Context) -> String {
        let context = Context { beside_else: false, opens_unless: false, ..context };
        let mut text = String::new();
        for _ in 0..self.rng.usize(..=most) {
            let statement = self.statement(context);
            // A label makes a block of an `unless`, and at the entry of a block SPIN misorders nested escapes.
            let is_nested = context.in_unless && statement.contains("unless");
            let unlabelled = context.in_d_step || statement.starts_with("d_step") || is_nested;
            let label = if unlabelled { String::new() } else { self.label() };
            text += &format!(";\n{}{label}{statement}", "  ".repeat(context.depth + 1));
        }
        if context.in_loop && self.one_in(3) {
            text += "; break";
        } else if context.depth > 0 && !context.in_d_step && self.one_in(10) {
            text += &format!("; goto L{}", self.rng.usize(..LABELS));
        }
        text
    }

    fn label(&mut self) -> String {
        if self.labels < LABELS && self.one_in(5) {
            self.labels += 1;
            return format!("L{}: ", self.labels - 1);
        }
        self.sometimes(8, |it| it.fresh("end") + ": ")
    }

    fn statement(&mut self, context: Context) -> String {
        let inner = Context { depth: context.depth + 1, ..context };
        let later = Context { beside_else: false, opens_unless: false, ..inner };
        if context.depth >= 3 || self.rng.usize(..5) < 2 + context.depth {
            return if context.in_d_step { self.action() } else { self.basic(context) };
        }
        match self.rng.usize(..12) {
            0 | 1 => format!("if {} fi", self.options(inner)),
            2 => format!("{{ {} }}", self.sequence(2, inner)),
            3 => format!("for (i : 0 .. 1) {{ {} = {} }}", self.pick(&["a", "j", "v[i]"]), self.value()),
            4 if context.in_d_step => "j = 0; do :: j < a -> j++ :: else -> break od".into(),
            _ if context.in_d_step => self.action(),
            // Most loops in `atomic` would never end.
            4..=6 if !context.in_atomic => format!("do {} od", self.options(Context { in_loop: true, ..inner })),
            4 => format!("do :: j < 2 -> j++ :: j > 0{}; break od", self.sometimes(2, |it| it.send_after())),
            7 | 8 => format!("atomic {{ {} }}", self.sequence(3, Context { in_atomic: true, ..inner })),
            9 => {
                let first = match self.rng.usize(..4) {
                    0 => self.receive(),
                    1 => self.condition(),
                    2 => format!("if :: {} -> a = 1 :: {} -> a = 2 fi", self.condition(), self.condition()),
                    _ => self.assignment(),
                };
                format!("d_step {{ {first}{} }}", self.rest(2, Context { in_d_step: true, in_loop: false, ..later }))
            }
            10 if !context.opens_unless => {
                let main = self.sequence(3, Context { in_unless: true, ..inner });
                let guard = match self.rng.usize(..4) {
                    0 => self.receive(),
                    1 => self.send(),
                    _ => self.condition(),
                };
                format!("{{ {main} }} unless {{ {guard}{} }}", self.rest(1, later))
            }
            _ => self.pick(SHORTHAND).into(),
        }
    }

    fn options(&mut self, context: Context) -> String {
        // A `d_step` must not block, and one place cannot have two `else` options.
        let has_else = context.in_d_step || !context.beside_else && self.one_in(3);
        let count = self.rng.usize(1..=3);
        let mut options: Vec<_> = (0..count)
            .map(|index| match context.in_d_step {
                true => self.condition() + &self.rest(1, context),
                false if !context.in_unless && self.one_in(15) => format!("goto L{}", self.rng.usize(..LABELS)),
                false if self.one_in(12) => {
                    format!("{}: {}{}", self.fresh("end"), self.basic(Context::default()), self.rest(2, context))
                }
                false => {
                    let beside_else = context.beside_else || has_else || index > 0;
                    self.sequence(3, Context { beside_else, ..context })
                }
            })
            .collect();
        if has_else {
            let wrapped = !context.in_d_step && self.one_in(4);
            let guard = if wrapped { self.pick(&["d_step { else; j = 1 }", "atomic { else; j = 1 }"]) } else { "else" };
            let option = guard.to_owned() + &self.rest(1, context);
            options.insert(self.rng.usize(..=count), option);
        }
        options.iter().map(|option| format!("\n{}:: {option}", "  ".repeat(context.depth))).collect()
    }

    fn basic(&mut self, context: Context) -> String {
        match self.rng.usize(..20) {
            0..=2 => self.condition(),
            3..=6 => self.send(),
            7..=9 => self.receive(),
            10 => "timeout".into(),
            11 if context.may_run => {
                let (value, channel, priority) = (self.value(), self.pick(&["q", "z", "c"]), self.priority());
                format!(
                    "atomic {{ _nr_pr < 4 -> {}run Worker({value}, {channel}){priority} }}",
                    self.pick(&["", "j = "])
                )
            }
            12 if self.priorities => format!("set_priority(_pid, {})", self.rng.u8(1..=3)),
            13 => format!("i = 0; byte {} = {}", self.fresh("late"), self.value()),
            14 if context.in_loop && !context.opens_unless => "break".into(),
            _ => self.action(),
        }
    }

    /// A statement that cannot block.
    fn action(&mut self) -> String {
        match self.rng.usize(..12) {
            0 => format!("assert({} || {})", self.condition(), self.condition()),
            1 => format!("printf(\"%d\\n\", {})", self.value()),
            2 => "skip".into(),
            3 => self.pick(&["u++", "u--", "f = a", "s = -b"]).into(),
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> String {
        format!("{} = {}", self.variable(), self.value())
    }

    fn send(&mut self) -> String {
        let operation = self.pick(&["q!", "q!!", "z!", "z!", "c!"]);
        format!("{operation}{},{}", self.pick(&["ping", "pong"]), self.value())
    }

    fn send_after(&mut self) -> String {
        format!("; {}", self.send())
    }

    fn receive(&mut self) -> String {
        let field = if self.one_in(2) { self.variable() } else { self.pick(&["_", "_", "1", "eval(a)"]) };
        let fields = format!("{},{field}", self.pick(&["ping", "pong", "_", "_"]));
        match self.pick(&["q?", "q??", "z?", "z?", "c?", "copy"]) {
            "copy" => format!("q?<{fields}>"),
            operation => format!("{operation}{fields}"),
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.usize(..10) {
            0 => self.pick(&["nempty(q)", "empty(q)", "nfull(q)", "q?[ping,_]", "q??[pong,1]", "_nr_pr > 1"]).into(),
            2 if self.may_watch => self.pick(&["P0[0]@L0", "!(P0@L0)", "(P0[0]:j == 1)"]).into(),
            1 => format!("({} {} {})", self.operand(), self.pick(&["&&", "||"]), self.operand()),
            _ => format!("{} {} {}", self.operand(), self.pick(&["==", "!=", "!=", "<", "<=", ">="]), self.operand()),
        }
    }

    /// An expression from 0 to 3, or not much more.
    fn value(&mut self) -> String {
        match self.rng.usize(..6) {
            0 | 1 => {
                let operator = self.pick(&["+", "+", "-", "*", "^", "|", "<<", ">>"]);
                format!("(({} {operator} {}) & 3)", self.operand(), self.operand())
            }
            2 => format!("({} -> {} : {})", self.operand(), self.operand(), self.operand()),
            _ => self.operand().into(),
        }
    }

    fn operand(&mut self) -> &'static str {
        match self.rng.usize(..40) {
            0 => "_last",
            1..=4 => self.pick(&["_pid", "len(q)", "f", "u", "r.y", "(s < 0)"]),
            5..=20 => self.pick(&["0", "1", "2"]),
            _ => self.variable(),
        }
    }

    fn variable(&mut self) -> &'static str {
        self.pick(&["a", "a", "b", "i", "j", "v[0]", "v[a & 1]", "r.x"])
    }
}
