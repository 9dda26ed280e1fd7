//! `-a`, and the `pan` that a C compiler makes of its `pan.c`.

use std::fs;
use std::process::Command;

use crate::{Folder, Run, cargo_spin};

impl Folder {
    fn compile(&self, definitions: &str) {
        let mut compiler = Command::new("cc");
        compiler.args("-std=c99 -Wall -Wextra -pedantic -Werror -o pan pan.c".split(' '));
        let run = Run::from(compiler.args(definitions.split_whitespace()).current_dir(&self.0).output().unwrap());
        assert_eq!(run.status, 0, "{}", run.stderr);
    }

    fn build(&self, arguments: &str, definitions: &str) {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{}", run.stderr);
        self.compile(definitions);
    }

    fn pan_in(&self, directory: &str, arguments: &str) -> Run {
        let mut pan = Command::new(self.path("pan"));
        pan.args(arguments.split_whitespace()).current_dir(self.path(directory)).output().unwrap().into()
    }

    fn pan(&self, arguments: &str) -> Run {
        self.pan_in("", arguments)
    }
}

/// The errors are those that SPIN's own `pan` reports, and it too exits with 0.
#[test]
fn pan_obeys_the_flags_of_all_three_commands() {
    let cases = [
        ("-a counter.pml", "-DSAFETY -DVECTORSZ=4096 -DMEMLIM=256", "-m10000 -n", None),
        ("-a -DBAD=2 counter.pml", "", "", Some("assertion violated")),
        ("-a counter.pml -DBAD=2", "-DBAD=2", "", None),
        ("-a claims.pml", "-DNOCLAIM", "", Some("invalid end state")),
        ("-a claims.pml", "-DNOCLAIM", "-E", None),
        ("-a claims.pml", "", "-a -N grows", Some("acceptance cycle")),
        ("-a -DLOOP claims.pml", "-DNOCLAIM", "", None),
        ("-a -DLOOP claims.pml", "-DNOCLAIM", "-a", Some("acceptance cycle")),
        ("-a -DLOOP claims.pml", "-DNP", "-l", Some("non-progress cycle")),
        ("-a -N two.never counter.pml", "", "", Some("end state in claim reached")),
        ("-a -F two.ltl counter.pml", "", "-a", Some("assertion violated")),
        ("-m -a lossy.pml", "", "-E", Some("assertion violated")),
        ("-a leftover.pml", "", "-q", Some("invalid end state")),
        ("-a reserved.pml", "-DXUSAFE", "", None),
    ];
    let folder = Folder::new();
    for (spin, definitions, arguments, error) in cases {
        folder.build(spin, definitions);
        let Run { status, stdout, stderr } = folder.pan(arguments);
        let found = stdout.lines().find_map(|line| line.strip_prefix("pan:1: "));
        assert_eq!((status, found), (0, error), "{spin}; {definitions}; {arguments}\n{stdout}{stderr}");
        assert_eq!(stdout.contains(", errors: 0\n"), error.is_none(), "{stdout}");
    }
}

#[test]
fn a_search_that_is_cut_short_fails_and_so_does_one_that_cannot_be_made() {
    let folder = Folder::new();
    folder.build("-a counter.pml", "-DSAFETY");
    let arguments = ["-a -m10000", "-m2", "-J", "counter.pml"];
    assert_eq!(arguments.map(|it| folder.pan(it).status), [0, 3, 2, 2]);
    folder.compile("-DNOSTUTTER");
    assert!(folder.pan("").stderr.contains("`-DNOSTUTTER` is not supported"));
}

#[test]
fn the_trail_is_where_pan_would_leave_it_and_replays_without_the_claim() {
    let folder = Folder::new();
    folder.build("-a -N two.never counter.pml", "");
    assert!(folder.pan("").stdout.contains("pan: wrote counter.pml.trail\n"));
    assert_eq!(folder.written(), ["counter.pml.trail", "pan", "pan.c"]);
    for run in [folder.run("-t -p counter.pml"), folder.run("-k counter.pml.trail counter.pml"), folder.pan("-r")] {
        assert!(run.status == 0 && run.stdout.contains("final state:\n  n = 2\n"), "{}{}", run.stdout, run.stderr);
    }

    assert_eq!(folder.pan_in("include", "-tother").status, 0);
    assert!(folder.path("include/counter.pml.other").exists());
    assert!(folder.pan_in("include", "-r counter.pml.other -v").stdout.contains("never_0: violated"));
}

#[test]
fn pan_refuses_a_model_that_has_changed() {
    let folder = Folder::new();
    fs::write(folder.path("outer.pml"), "#include \"counter.pml\"").unwrap();
    folder.build("-a -N two.never outer.pml", "");
    for file in ["outer.pml", "counter.pml", "two.never"].map(|it| folder.path(it)) {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(&file, format!("{text}\nbit more;")).unwrap();
        let Run { status, stdout, stderr } = folder.pan("");
        assert!(status == 2 && stdout.is_empty() && stderr.contains("has changed or gone since `-a`"), "{stderr}");
        fs::write(&file, text).unwrap();
        assert_eq!(folder.pan("").status, 0);
    }
}

#[test]
fn any_name_and_any_definition_reach_the_search_as_they_are() {
    let (folder, name) = (Folder::new(), "a \"b\" \\n??= $(touch x) `y`;é7 %s\n@WORDS@\n.pml");
    fs::write(folder.path(name), "init { printf(TEXT); assert(false) }").unwrap();
    let mut generate = cargo_spin("-a");
    assert!(generate.args([r#"-DTEXT="??! $HOME\n""#, name]).current_dir(&folder.0).status().unwrap().success());
    folder.compile("");
    assert!(folder.pan("").stdout.contains("errors: 1"));
    assert_eq!(folder.written(), [name, &format!("{name}.trail"), "pan", "pan.c"]);
    assert_eq!(folder.pan("-S").stdout, "??! $HOME\n");
}

#[test]
fn only_a_generated_pan_c_is_replaced() {
    let folder = Folder::new();
    for (text, status) in [("/*** Generated by Spin Version 6.5.2 ***/", 0), ("int main() {}", 2), ("", 2)] {
        fs::write(folder.path("pan.c"), text).unwrap();
        assert_eq!(folder.run("-a counter.pml").status, status, "{text}");
        assert_eq!(fs::read_to_string(folder.path("pan.c")).unwrap() == text, status == 2, "{text}");
    }
}

#[test]
fn a_mistake_leaves_no_pan_c_of_an_earlier_model() {
    let folder = Folder::new();
    for arguments in ["-a misspelt.pml", "-a -J counter.pml"] {
        assert_eq!([folder.run("-a counter.pml").status, folder.run(arguments).status], [0, 2]);
        assert!(folder.written().is_empty(), "{arguments}");
    }
}
