//! Small random Promela programs whose processes share little, so that there is much to reduce and to get wrong.

use fastrand::Rng;

/// A program with four claims.
pub(crate) fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    // Each program keeps to a few kinds of statement, or nearly all would depend on everything.
    let kinds = (0..rng.usize(2..6)).map(|_| rng.usize(..KINDS)).collect();
    Generator { rng, kinds, variables: Vec::new(), channels: Vec::new(), labels: 0, is_child: false }.program()
}

const KINDS: usize = 17;

struct Generator {
    rng: Rng,
    kinds: Vec<usize>,
    /// What the current process uses.
    variables: Vec<&'static str>,
    channels: Vec<&'static str>,
    labels: usize,
    is_child: bool,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn program(&mut self) -> String {
        let [c, d] = [(); 2].map(|()| self.rng.usize(..3));
        let mut text = format!(
            "byte a, b, g, v[4]; chan c = [{c}] of {{ byte }}; chan d = [{d}] of {{ byte }}; chan e[2] = [1] of {{ byte }};\n"
        );
        self.is_child = true;
        text += &format!("proctype Child(byte k; chan m) {{ byte x, y; {} }}\n", self.body(false));
        self.is_child = false;
        for index in 0..self.rng.usize(2..=3) {
            let provided = if self.rng.usize(..20) == 0 { " provided (g != 1)" } else { "" };
            let own = self.pick(&["c", "d", "e[_pid & 1]", "[1] of { byte }"]);
            let body = self.body(true);
            text +=
                &format!("active proctype P{index}(){provided} {{ byte x, y, k = _pid; chan m = {own};\n  {body} }}\n");
        }
        for index in 0..4 {
            text += &format!("ltl f{index} {{ {} }}\n", self.formula(index));
        }
        text
    }

    fn body(&mut self, is_labelled: bool) -> String {
        self.variables = vec!["x", "y"];
        let global = [(); 2].map(|()| self.pick(&["a", "b", "g", "v[_pid & 3]", "v[k & 3]", "v[x]", "v[0]", "x", "x"]));
        self.variables.extend(global);
        self.channels = [(); 2].map(|()| self.pick(&["c", "c", "d", "m", "e[k & 1]", "e[x & 1]"])).into();
        let (before, after) = (self.sequence(0), self.sequence(0));
        let label = if is_labelled { "here: " } else { "" };
        match self.rng.usize(..4) {
            0 => format!("{before}; {label}do :: {after} od"),
            1 => format!("end: do :: {before}; {label}{after} :: {} od", self.sequence(1)),
            _ => format!("{before}; {label}{after}"),
        }
    }

    fn sequence(&mut self, depth: usize) -> String {
        let statements: Vec<_> = (0..self.rng.usize(1..=2)).map(|_| self.statement(depth)).collect();
        statements.join(";\n  ")
    }

    fn statement(&mut self, depth: usize) -> String {
        let kind =
            if self.rng.usize(..4) == 0 { self.rng.usize(..3) } else { self.kinds[self.rng.usize(..self.kinds.len())] };
        let channel = self.channels[self.rng.usize(..2)];
        match kind {
            1 => format!("y = y; if :: {} -> x = 1 :: else -> skip fi", self.condition()),
            2 => format!("assert({} || {})", self.condition(), self.condition()),
            3 => self.condition(),
            4 | 5 => self.transfer(),
            6 if depth < 2 => format!("atomic {{ {}; {} }}", self.statement(depth + 1), self.transfer()),
            7 if depth < 2 => format!("if :: x = 0; {} :: {} fi", self.statement(depth + 1), self.transfer()),
            8 => format!("y = y; if :: {} :: else -> y = 2 fi", self.transfer()),
            9 => format!("y = y; if :: len({channel}) == 1 -> x = 2 :: else fi"),
            10 if !self.is_child && depth == 0 => {
                let pid = self.pick(&["", "y = "]);
                format!(
                    "y = y; if :: atomic {{ x < 2 && _nr_pr < 5 -> x++; {pid}run Child(x, {channel}); y = y & 3 }} :: else fi"
                )
            }
            11 if depth < 2 => format!("atomic {{ {}; {} }}", self.transfer(), self.sequence(depth + 1)),
            12 => self
                .pick(&["timeout", "y = (_nr_pr > 2)", "y = _pid & 3", "x = 2 / (y + a)", "printf(\"%d\", v[a + b])"])
                .into(),
            13 if !self.is_child => format!("y = {}", self.pick(&["P0[0]@here", "(P0[0]:x == 1)", "P0@here"])),
            14 if depth == 0 => format!("{{ x = 0; {} }} unless {{ {} }}", self.assignment(), self.transfer()),
            16 => format!("atomic {{ a = 1; {}; a = 0 }}", self.transfer()),
            15 => {
                self.labels += 1;
                let number = self.labels;
                format!("x = x; {}{number}: {}", self.pick(&["progress", "accept", "end"]), self.assignment())
            }
            _ => self.assignment(),
        }
    }

    fn transfer(&mut self) -> String {
        let channel = self.channels[self.rng.usize(..2)];
        match self.pick(&["!", "!", "!", "!!", "?", "?", "?", "?=", "??"]) {
            "?" => format!("{channel}?{}", self.variable()),
            "?=" => format!("{channel}?eval({})", self.operand()),
            "??" => format!("{channel}??1"),
            send => format!("{channel}{send}{}", self.operand()),
        }
    }

    fn assignment(&mut self) -> String {
        format!("{} = ({} + {}) % 3", self.variable(), self.operand(), self.operand())
    }

    fn condition(&mut self) -> String {
        format!("{} {} {}", self.variable(), self.pick(&["==", "!=", "<="]), self.operand())
    }

    fn operand(&mut self) -> &'static str {
        if self.rng.bool() { self.pick(&["0", "1", "1", "2"]) } else { self.variable() }
    }

    fn variable(&mut self) -> &'static str {
        self.variables[self.rng.usize(..self.variables.len())]
    }

    fn formula(&mut self, depth: usize) -> String {
        let atoms = [
            "(a == 0)",
            "(b != 1)",
            "(g < 2)",
            "(v[1] == 0)",
            "(len(c) == 0)",
            "(P0@here)",
            "(P1[1]:x == 0)",
            "(_nr_pr > 1)",
        ];
        let (p, q) = (self.pick(&atoms), if depth < 3 { self.pick(&atoms).to_owned() } else { self.formula(0) });
        let shapes = [
            "[] P",
            "<> !P",
            "[] (P || Q)",
            "[] <> P",
            "<> [] P",
            "P U (Q)",
            "[] (!P -> <> (Q))",
            "<> (!P && (Q))",
            "[] (P -> X (Q))",
        ];
        self.pick(&shapes).replace('P', "%p").replace('Q', "%q").replace("%p", p).replace("%q", &q)
    }
}
