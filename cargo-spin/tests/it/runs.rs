//! `simulate` and `replay`, and the files that `verify` writes.

use std::fs;

use insta::assert_snapshot;

use crate::{Folder, Run, cargo_spin, run};

#[test]
fn a_simulation_shows_output_messages_changes_and_the_final_state() {
    let Run { status, stdout, stderr } = run("simulate echo.pml --seed 5");
    assert_eq!((status, &*stderr), (0, ""));
    assert_snapshot!(stdout);
    assert_eq!(run("simulate echo.pml --show=output").stdout, "calling with 4\n");
    assert!(run("simulate echo.pml --chart=mermaid").stdout.starts_with("sequenceDiagram"));
    let json = run("simulate echo.pml --json --seed 5").json();
    assert_eq!([&json["halt"], &json["output"]], ["valid-end", "calling with 4\n"]);
}

#[test]
fn the_printed_seed_repeats_the_run() {
    let first = run("simulate starving.pml --max-steps 60");
    let seed = first.stderr.trim().strip_prefix("note: the seed is ").unwrap();
    assert!(first.stdout.contains(&format!("stopped after 60 steps, though the run could go on (seed {seed})")));
    assert_eq!(run(&format!("simulate starving.pml --max-steps 60 --seed {seed}")).stdout, first.stdout);
}

#[test]
fn a_simulation_that_goes_wrong_has_status_1() {
    for (definition, summary) in
        [("BAD=2", "after 2 steps: counter.pml:16: "), ("STUCK", "after 3 steps nothing can move, but")]
    {
        let Run { status, stdout, .. } = run(&format!("simulate counter.pml -D {definition}"));
        assert!(status == 1 && stdout.contains(summary), "{stdout}");
    }
}

#[test]
fn steps_are_chosen_undone_and_saved_by_hand() {
    let folder = Folder::new();
    let input = "1\n2\nstate\nundo\n7\nundo x\nfly\nu 9\nu\nrun 1\n2\nsave\nquit\n1\n";
    let session = folder.type_into("simulate starving.pml -i --seed 1", input);
    assert_eq!((session.status, &*session.stderr), (0, ""));
    assert_snapshot!(session.stdout);

    let replay = folder.type_into("replay starving.pml --interactive", "undo\nstate\n");
    assert!(
        replay.status == 0 && replay.stdout.contains("> state\n  open = 1, through = false\n"),
        "{}",
        replay.stdout
    );
}

#[test]
fn verify_writes_a_trail_beside_the_model_and_says_how_to_replay_it() {
    let folder = Folder::new();
    fs::write(folder.path("starving.pml.trail"), "SPIN's").unwrap();
    let verify = folder.run("verify starving.pml --ltl <>through -DX=1");
    assert!(verify.stdout.ends_with("cargo spin replay starving.pml '-DX=1' --ltl '<>through'\n"), "{}", verify.stdout);
    assert_eq!(folder.written(), ["starving.pml.trail", "starving.pml.trail.json"]);
    assert_eq!(fs::read_to_string(folder.path("starving.pml.trail")).unwrap(), "SPIN's");

    let replay = folder.run("replay starving.pml --ltl <>through");
    assert_eq!((replay.status, &*replay.stderr), (1, ""));
    assert_snapshot!(replay.stdout);
}

#[test]
fn otherwise_a_trail_is_written_only_when_asked_for() {
    let folder = Folder::new();
    for options in ["", "--trail none.json", "-DSTUCK --json", "-DSTUCK --no-trail"] {
        folder.run(&format!("verify counter.pml {options}"));
    }
    assert_eq!(folder.written(), [""; 0]);

    let report = folder.run("verify counter.pml -DBAD=2 --json --trail saved.json").json();
    assert_eq!((folder.written(), report["trail"].as_str()), (vec!["saved.json".to_owned()], Some("saved.json")));
    let replay = folder.run("replay counter.pml saved.json -DBAD=2 --json").json();
    assert_eq!([&replay["name"], &replay["verdict"]], ["assertions", "violated"]);
    assert_eq!(replay["trace"], report["properties"][0]["trace"]);
}

#[test]
fn a_trail_that_cannot_be_written_is_a_warning() {
    let folder = Folder::new();
    for path in ["absent/run.json", "include", "counter.pml"] {
        let Run { status, stdout, stderr } = folder.run(&format!("verify counter.pml -DSTUCK --trail {path}"));
        assert!(status == 1 && stdout.contains("end-states: violated") && !stdout.contains("wrote"), "{stdout}");
        assert!(stderr.starts_with(&format!("warning: cannot write `{path}`")), "{stderr}");
    }
    assert_eq!(folder.run("verify counter.pml").status, 0);
}

#[test]
fn a_trail_that_is_missing_foreign_or_stale_is_bad_input() {
    let folder = Folder::new();
    folder.run("verify counter.pml -DSTUCK");
    fs::write(folder.path("spin.trail"), "-4:-4:-4\n1:0:0\n").unwrap();
    let cases = [
        ("echo.pml", "cannot read `echo.pml.trail.json`"),
        ("counter.pml spin.trail", "SPIN's own trails cannot be replayed"),
        ("echo.pml --trail counter.pml.trail.json", "step 1 of the trail does not fit"),
        ("counter.pml", "no longer decides `end-states`"),
    ];
    for (arguments, message) in cases {
        let Run { status, stdout, stderr } = folder.run(&format!("replay {arguments}"));
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{arguments}: {stderr}");
    }
}

#[test]
fn unreached_statements_are_in_the_text_and_in_the_json() {
    assert!(run("verify echo.pml").stdout.contains("unreached in listener:\n  echo.pml:17  (the end)\n"));
    let expected = serde_json::json!([{"proctype": "listener", "file": "echo.pml", "line": 17, "text": "}"}]);
    assert_eq!(run("verify echo.pml --json").json()["unreached"], expected);
    assert!(run("verify echo.pml --json --max-depth 1").json()["unreached"].is_null());
}

#[test]
fn pages_charts_and_graphs_are_made_on_request() {
    let folder = Folder::new();
    let verify = folder.run("verify counter.pml -DBAD=1 --no-trail --html report.html --chart=mermaid");
    assert!(verify.status == 1 && verify.stdout.contains("assertions:\nsequenceDiagram"), "{}", verify.stdout);
    assert!(fs::read_to_string(folder.path("report.html")).unwrap().contains("counter.pml"));
    assert_eq!(folder.run("verify counter.pml --html counter.pml").status, 2);

    assert_eq!(run("graph echo.pml").stdout.matches("digraph").count(), 2);
    assert!(run("graph claims.pml --of claims --name grows").stdout.starts_with("digraph \"grows\""));
    assert!(run("graph counter.pml --of states").stdout.contains("n = 3"));
    assert!(run("graph echo.pml --name nobody").stderr.contains("it has `caller`, `listener`"));
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    for command in ["", "verify", "simulate", "replay", "graph", "ltl"] {
        assert!(run(&format!("{command} --help")).stdout.contains(&format!("Examples:\n  cargo spin {command}")));
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&format!("completions {shell}")).stdout.contains("max-steps"));
    }
    assert!(run("verfy counter.pml").stderr.contains("'verify'"));
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let folder = Folder::new();
    folder.run("verify counter.pml -DSTUCK");
    let cases = [
        ("-p -n1 endless.pml", 0),
        ("simulate starving.pml -i --seed 1", 0),
        ("replay counter.pml -DSTUCK", 1),
        ("-DSTUCK -run counter.pml", 1),
        ("graph counter.pml", 0),
        ("-f <>p", 0),
        ("completions bash", 0),
        ("--help", 0),
    ];
    for (arguments, status) in cases {
        let closed = std::io::pipe().unwrap().1;
        let run = Run::from(cargo_spin(arguments).current_dir(&folder.0).stdout(closed).output().unwrap());
        assert_eq!((run.status, &*run.stderr), (status, ""), "{arguments}");
    }
}

#[test]
fn a_very_long_trail_is_written_only_when_asked_for() {
    let folder = Folder::new();
    let Run { status, stderr, .. } = folder.run("verify counter.pml -DTOP=50001 -DSTUCK");
    assert!(status == 1 && stderr.contains("no trail was written, since it would have 50001 statements"), "{stderr}");
    assert_eq!(folder.written(), [""; 0]);
}

#[test]
fn a_model_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let print = "printf(\"\x1b[2J%c[2J\\n\", 27)";
    fs::write(
        folder.path("loud.pml"),
        format!("bit b; init {{ {print}; if :: b -> {print} :: else fi; assert(b); {print} }}"),
    )
    .unwrap();
    for command in ["verify --keep-going", "verify --check none", "replay", "simulate", "simulate --json", "graph"] {
        let mut command = cargo_spin(&format!("{command} loud.pml"));
        let Run { stdout, .. } = command.current_dir(&folder.0).env("CLICOLOR_FORCE", "1").output().unwrap().into();
        assert!(stdout.contains("[2J") && !stdout.contains("\x1b[2J"), "{stdout:?}");
    }
}

#[test]
fn every_form_of_a_report_says_what_its_verdicts_rest_on() {
    let folder = Folder::new();
    let verify = "verify starving.pml --ltl <>through --ltl []((open==2)-><>through) -DN=2 --fair=strong";
    let fair = "an infinite run counts only if it is strongly fair to every process";
    assert!(folder.run(&format!("{verify} --html page.html")).stdout.contains(fair));
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    for remark in [fair, "#define N 2", "no partial order, because fairness", "but vacuously"] {
        assert!(page.contains(remark), "{remark}");
    }
    let json = folder.run(&format!("{verify} --json")).json();
    assert_eq!(json["notes"][0], fair);
    assert!(json["properties"].as_array().unwrap().last().unwrap()["vacuity"].is_string(), "{json}");
    assert!(!run("verify counter.pml --fair").stdout.contains("fair to"));
}
