//! Every row of `models/*/expected.tsv`, through both `include_promela!` and the evaluator.
//!
//! A row is a file, the arguments of `cargo spin verify`, SPIN's verdict, and perhaps SPIN's number of states.

use std::collections::BTreeSet;
use std::fs;

use spin_dsl::Checker;
use spin_dsl::prelude::*;

use crate::stores::{self, findings};

type Compiled = (&'static str, fn() -> Model);

const COMPILED: &[Compiled] = include!(concat!(env!("OUT_DIR"), "/compiled.rs"));

#[test]
fn semantics() {
    check_folder("models/semantics");
}

#[test]
fn lectures() {
    check_folder("models/lectures");
}

#[test]
fn reports() {
    check_folder("models/reports");
}

/// `assertions` has the verdict of a `pan` with its reduction on, since only that looks at `xr` and `xs`.
#[test]
fn reservations() {
    check_folder("models/reservations");
}

fn check_folder(folder: &str) {
    let table = fs::read_to_string(format!("{folder}/expected.tsv")).unwrap();
    let mut unlisted: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name()).collect();
    for row in table.lines() {
        let [file, arguments, verdict, states] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        unlisted.remove(std::ffi::OsStr::new(file));
        check_row(&format!("{folder}/{file}"), arguments, verdict, states.parse().ok());
    }
    // SPIN's answer to a `bug-` probe is wrong, so `bugs.rs` has the right one.
    unlisted.retain(|file| file != "expected.tsv" && !file.to_string_lossy().starts_with("bug-"));
    assert!(unlisted.is_empty(), "these have no row: {unlisted:?}");
}

fn check_row(path: &str, arguments: &str, verdict: &str, states: Option<usize>) {
    let expected = match verdict {
        "holds" => Verdict::Holds,
        "violated" => Verdict::Violated,
        "rejected" => return assert!(Model::load(path).unwrap_err().to_string().contains(path)),
        _ => panic!("{path}: `{verdict}` is no verdict"),
    };
    let (_, compiled) = COMPILED.iter().find(|(name, _)| *name == path).unwrap();
    let models = [compiled(), Model::load(path).unwrap()];
    let [native, loaded] = models.each_ref().map(|model| checker(model, arguments).run());
    assert_eq!(loaded.verdict(), expected, "{path} {arguments}\n{loaded}");
    assert_eq!(loaded.states(), states.unwrap_or(loaded.states()), "{path} {arguments}");
    assert_eq!(findings(&native), findings(&loaded), "{path} {arguments}");
    let longest = loaded.properties().iter().filter_map(|it| it.trace()).map(|trace| trace.len()).max();
    if loaded.states().max(longest.unwrap_or(0)) < 2000 {
        stores::compare(&checker(&models[0], arguments), &format!("{path} {arguments}"));
        crate::diagrams::compare(&checker(&models[0], arguments), &format!("{path} {arguments}"));
    }
    for model in &models {
        crate::trails::assert_replays(model, &loaded);
    }
}

fn checker<'m>(model: &'m Model, arguments: &str) -> Checker<'m> {
    let (mut checker, mut words) = (model.checker().audit(), arguments.split_whitespace());
    while let Some(option) = words.next() {
        checker = match option {
            "--check" => checker.only(words.next().filter(|&what| what != "none")),
            "--fair" => checker.fairness(Fairness::Weak),
            "--no-reduce" => checker.reduce(false),
            _ => panic!("`{option}` is not an option"),
        };
    }
    checker
}
