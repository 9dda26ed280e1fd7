//! What a check shows to somebody who is watching `cargo test`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use spin_dsl::prelude::*;

#[test]
#[ignore = "`a_long_check_shows_progress` runs it, and stops it"]
fn an_endless_check() {
    let mut model = promela! { int n; init { do :: n++ od } };
    model.invariant("slow", |_| {
        std::thread::sleep(Duration::from_millis(1));
        true
    });
    assert_eq!(model.checker().max_time(Duration::from_secs(60)).run().verdict(), Verdict::Incomplete);
}

#[test]
fn a_long_check_shows_progress() {
    let mut harness = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "terminal::an_endless_check"])
        .env("CARGO_MANIFEST_DIR", env!("CARGO_MANIFEST_DIR"))
        .env_remove("SPIN_PROGRESS")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(harness.stderr.take().unwrap()).lines().map(Result::unwrap).find(|line| !line.is_empty());
    harness.kill().unwrap();
    harness.wait().unwrap();
    let line = line.expect("the harness has captured it");
    assert!(
        line.starts_with("terminal::an_endless_check: still checking after ") && line.contains(" states, "),
        "{line}"
    );
}

#[test]
fn colour_adds_nothing_but_colour() {
    let report = promela! { byte n; init { n++; assert(n == 2) } }.check();
    let coloured = report.coloured().to_string();
    assert!(coloured.starts_with("\x1b[1m\x1b[31massertions: violated\x1b[0m\n"), "{coloured:?}");
    let stripped: String = coloured.split('\x1b').skip(1).map(|piece| piece.split_once('m').unwrap().1).collect();
    assert_eq!(stripped, report.to_string());
}
