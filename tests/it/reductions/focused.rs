//! Small random Promela programs for the two rules that reorder steps which do not quite commute.

use fastrand::Rng;

use crate::support::pick;

/// Processes that choose between rendezvous, many of them within `atomic` and behind a statement that may be private.
pub(crate) fn meetings(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut text = "chan c = [0] of { bit }, d = [0] of { bit }, e = [0] of { bit }; byte g, h;\n".to_owned();
    for index in 0..rng.usize(2..=3) {
        let mut choice = || {
            let options = (0..rng.usize(1..=2)).map(|_| {
                let (channel, other) = (pick(rng, &["c", "c", "d", "e"]), pick(rng, &["c", "d"]));
                let prefix = pick(rng, &["x == 0", "x = 1", "y = !y", "true", "true", "g == 0", "g = 1", "timeout"]);
                match rng.usize(..16) {
                    0..4 => format!("atomic {{ {prefix}; {channel}!x }}"),
                    4 => format!("atomic {{ {prefix}; {channel}!1; h = 1 }}"),
                    5 => format!("atomic {{ {}; true; {channel}!0 }}", pick(rng, &["h = 2", "x = 1"])),
                    6 => format!("atomic {{ true; if :: {channel}!0 :: {other}?y fi }}"),
                    7 => format!("{channel}!y"),
                    8 => format!("atomic {{ {channel}?x; {} }}", pick(rng, &["g = 0", "h = 0", "y = 1", "e!1"])),
                    9 => format!("{channel}?0"),
                    10 => pick(rng, &["timeout", "g = 2", "assert(g != 1)", "assert(h != 2 || x)"]).to_owned(),
                    _ => format!("{channel}?x"),
                }
            });
            let options = Vec::from_iter(options).join(" :: ");
            let otherwise = if rng.usize(..12) == 0 { ":: else" } else { "" };
            format!("{} if :: {options} {otherwise} fi", pick(rng, &["", "y = x;", "y = x;"]))
        };
        let (first, second) = (choice(), choice());
        let last = pick(rng, &["skip", "skip", "goto again", "h = x + 2 * y"]);
        text += &format!("active proctype P{index}() {{ bit x, y; again: {first};\n  {second}; {last} }}\n");
    }
    text + "ltl never_both { [] (g != 1 || h != 1) } ltl settles { <> (h > 0) }"
}

/// A founder and its children, which now and then do something that shows when a process has exited.
pub(crate) fn family(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut text = "byte g, h; chan c = [1] of { bit }, own;\n".to_owned();
    let statement = |rng: &mut Rng| match rng.usize(..14) {
        0 => pick(
            rng,
            &[
                "assert(_pid != 2)",
                "h = _nr_pr",
                "assert(_nr_pr != 3)",
                "_nr_pr == 2",
                "atomic { g = 3; _nr_pr == 1; g = 0 }",
                "if :: _nr_pr == 1 :: else -> h = 2 fi",
                "h = A[1]:x",
            ],
        ),
        _ => pick(rng, &["x = 1", "g++", "g > 0", "h = g", "c!1", "c?x", "assert(h != 2)", "timeout", "skip"]),
    };
    for name in ["A", "B"] {
        let provided = if rng.usize(..16) == 0 { "provided (g != 1)" } else { "" };
        let rare = ["xs c;", "chan mine = [1] of { bit }; own = mine;"];
        let declared = rare.get(rng.usize(..24)).unwrap_or(&"");
        let (first, second) = (statement(rng), statement(rng));
        text += &format!("proctype {name}() {provided} {{ byte x; {declared} {first}; {second} }}\n");
    }
    text += pick(rng, &["", "", "", "active proctype elder() { byte x; x = g }\n"]);
    let body = (0..rng.usize(3..=6)).map(|_| match rng.usize(..10) {
        0..5 => pick(rng, &["run A()", "run A()", "run B()", "run B()", "atomic { run A(); run B() }"]),
        5 => pick(rng, &["_nr_pr == 1", "n == _nr_pr"]),
        6 => pick(rng, &["_nr_pr == 1", "n == _nr_pr", "n = _nr_pr", "n = 2", "h = run A()", "own!1"]),
        _ => statement(rng),
    });
    let body = Vec::from_iter(body).join("; ");
    text + &format!("init {{ byte x, n; n = _nr_pr; {body} }}\nltl low {{ [] (h < 3) }} ltl moves {{ <> (h > 0) }}")
}
