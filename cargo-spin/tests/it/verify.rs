//! `cargo spin verify`

use serde_json::json;

use crate::{Run, cargo_spin, run};

#[test]
fn the_exit_status_is_the_verdict() {
    for (options, status, verdict) in
        [("", 0, "holds"), ("-D BAD=2", 1, "violated"), ("--max-depth 2", 3, "incomplete")]
    {
        let text = run(&format!("verify counter.pml {options}"));
        assert_eq!((text.status, &*text.stderr), (status, ""));
        assert!(text.stdout.starts_with(&format!("assertions: {verdict}")), "{}", text.stdout);

        let json = run(&format!("verify counter.pml --json {options}"));
        assert_eq!((json.status, &json.json()["verdict"]), (status, &json!(verdict)));
    }
}

#[test]
fn bad_input_has_status_2_and_a_message_on_standard_error() {
    let cases = [
        ("missing.pml", "cannot read `missing.pml`"),
        ("include", "cannot read `include`"),
        ("misspelt.pml --json", "misspelt.pml:2:8"),
        ("includes.pml", "five.h"),
        ("counter.pml --check asertions", "assertions"),
        ("counter.pml --check claim:absent", "absent"),
        ("counter.pml --threads 0", "--threads"),
        ("counter.pml --max-memory lots", "--max-memory"),
        ("counter.pml --max-time 5", "--max-time"),
        ("", "<MODEL>"),
    ];
    for (arguments, message) in cases {
        let Run { status, stdout, stderr } = run(&format!("verify {arguments}"));
        assert_eq!((status, &*stdout), (2, ""), "{arguments}");
        assert!(stderr.contains(message), "{arguments}: {stderr}");
    }
}

#[test]
fn json_has_the_counts_and_the_trace() {
    let report = run("verify counter.pml --json --no-reduce -D BAD=1").json();
    assert_eq!([&report["states"], &report["transitions"], &report["depth"]], [4, 3, 3]);
    let [assertions, end_states] = [0, 1].map(|index| &report["properties"][index]);
    assert_eq!([&assertions["name"], &assertions["verdict"]], ["assertions", "violated"]);
    assert_eq!([&end_states["name"], &end_states["verdict"]], ["end-states", "holds"]);
    let line = &assertions["trace"]["steps"][0][0];
    assert_eq!([&line["process"], &line["file"]], ["count[0]", "counter.pml"]);
    assert_eq!([&line["line"], &line["effects"]], [&json!(16), &json!(["n = 1"])]);
    assert!(line["text"].as_str().unwrap().contains("n++"));
}

#[test]
fn check_restricts_the_run_and_accumulates() {
    let names = |options: &str| {
        let report = run(&format!("verify counter.pml --json -DBAD=1 -DSTUCK {options}")).json();
        Vec::from_iter(report["properties"].as_array().unwrap().iter().map(|property| property["name"].clone()))
    };
    assert_eq!(names("--check end-states"), ["end-states"]);
    assert_eq!(names("--check end-states --check assertions"), ["assertions", "end-states"]);
    assert_eq!(run("verify counter.pml -DBAD=1 -DSTUCK --check none").status, 0);
}

#[test]
fn a_repeated_option_overrides_the_earlier_one() {
    assert_eq!(run("verify counter.pml --max-depth 1 --max-depth 3 --search bfs --search dfs --json --json").status, 0);
    assert_eq!(run("verify counter.pml --max-depth 3 --max-depth 1").status, 3);
}

#[test]
fn definitions_and_include_directories_reach_the_model() {
    assert_eq!(run("verify counter.pml --json --no-reduce -D TOP=9").json()["states"], 10);
    assert_eq!(run("verify counter.pml --json --no-reduce -D TOP").json()["states"], 2);
    assert_eq!(run("verify includes.pml --json --no-reduce -I nowhere -I include").json()["states"], 6);
}

#[test]
fn cargo_passes_the_name_of_the_subcommand_first() {
    assert_eq!(run("spin verify counter.pml -DSTUCK").status, 1);
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_status() {
    let closed = || std::io::pipe().unwrap().1;
    let violated = Run::from(cargo_spin("verify counter.pml -DSTUCK").stdout(closed()).output().unwrap());
    assert_eq!((violated.status, &*violated.stderr), (1, ""));
    assert_eq!(cargo_spin("verify misspelt.pml").stderr(closed()).status().unwrap().code(), Some(2));
}

#[test]
fn each_limit_names_itself() {
    let limits =
        [("--max-states 100", "100 states"), ("--max-depth 7", "depth limit of 7"), ("--max-time 1ms", "time limit")];
    for (limit, reason) in limits {
        let Run { status, stdout, .. } = run(&format!("verify endless.pml {limit}"));
        assert_eq!(status, 3);
        assert!(stdout.contains(reason), "{stdout}");
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use wait4::Wait4;

    use crate::{Run, cargo_spin};

    #[test]
    fn an_endless_model_stays_within_its_memory() {
        // The limit is the check's, and an unoptimised program takes much besides.
        let idle =
            cargo_spin("verify endless.pml --max-states 1").stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
        for search in ["bfs", "dfs"] {
            let mut command = cargo_spin(&format!("verify endless.pml --max-memory 48M --threads 2 --search {search}"));
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            let report = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
            let ended = child.wait4().unwrap();
            assert_eq!(ended.status.code(), Some(3));
            assert!(report.contains("memory limit"), "{report}");
            let taken = ended.rusage.maxrss - idle.rusage.maxrss;
            assert!(taken < 48_000_000, "{search} took {taken} bytes");
        }
    }

    #[test]
    fn ctrl_c_gives_a_partial_report() {
        let mut child = cargo_spin("verify endless.pml --json --max-time 1m").stdout(Stdio::piped()).spawn().unwrap();
        while !catches_interrupts(child.id()) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        kill(Pid::from_raw(child.id().try_into().unwrap()), Signal::SIGINT).unwrap();
        let run = Run::from(child.wait_with_output().unwrap());
        assert_eq!(run.status, 3);
        assert_eq!(run.json()["reason"], "the search was interrupted");
    }

    fn catches_interrupts(pid: u32) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() >> (Signal::SIGINT as u32 - 1) & 1 == 1
    }
}

#[test]
fn a_proctype_can_be_declared_symmetric() {
    // Each guest is in front of one of three statements, and the depth limit keeps their steps in order.
    let states =
        |options| run(&format!("verify tally.pml -D N=4 --max-depth 99 --json {options}")).json()["states"].clone();
    assert_eq!([states(""), states("--symmetric guest")], [json!(81), json!(15)]);

    let unknown = run("verify tally.pml --symmetric host");
    assert!(unknown.status == 2 && unknown.stderr.contains("no proctype `host`; it has `guest`"), "{}", unknown.stderr);
}
