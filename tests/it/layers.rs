//! The modules of `spin-core` import one way only.

use std::fs;
use std::path::Path;

/// Each may import those before it.
const LAYERS: [&str; 10] =
    ["machine", "front", "reduce", "property", "trace", "options", "report", "symbolic", "check", "controller"];

/// What is wrong with the `code` of the module at `path`.
fn offences(path: &[&str], code: &str) -> Vec<String> {
    let rank = |layer: &str| LAYERS.iter().position(|&it| it == layer);
    let mut offences = Vec::new();
    for line in code.lines().map(|line| line.split("//").next().unwrap()) {
        let starts = ["crate::", "super::"].into_iter().flat_map(|root| line.match_indices(root));
        for (at, _) in starts.filter(|&(at, _)| !line[..at].ends_with("::")) {
            let written = line[at..].split(|it: char| !it.is_alphanumeric() && !"_:".contains(it)).next().unwrap();
            let mut target = path.to_vec();
            for segment in written.split("::") {
                match segment {
                    "crate" => target.clear(),
                    "super" => _ = target.pop(),
                    name => target.push(name),
                }
            }
            let is_downward = rank(target[0]).is_some() && rank(target[0]) <= rank(path[0]);
            let is_sideways = path[0] == "front" && target[0] == "front" && path.get(1) != target.get(1);
            offences.extend((!is_downward || is_sideways).then(|| format!("{} uses {written}", path.join("::"))));
        }
    }
    offences
}

fn offences_in(file: &Path, parent: &[&str]) -> Vec<String> {
    let name = file.file_stem().unwrap().to_str().unwrap();
    let path = Vec::from_iter(parent.iter().copied().chain((name != "mod").then_some(name)));
    if file.is_dir() {
        return fs::read_dir(file).unwrap().flat_map(|entry| offences_in(&entry.unwrap().path(), &path)).collect();
    }
    let code = fs::read_to_string(file).unwrap();
    // Within unit tests, `super` is the file itself.
    offences(&path, &code.replace("use super::*;", ""))
}

#[test]
fn no_layer_imports_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../spin-core/src");
    let entries = fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path());
    let offences: Vec<_> = entries.filter(|it| !it.ends_with("lib.rs")).flat_map(|it| offences_in(&it, &[])).collect();
    assert!(offences.is_empty(), "{offences:#?}");
}

#[test]
fn each_way_to_import_upward_is_noticed() {
    let count = |code| offences(&["front", "rust", "step"], code).len();
    assert_eq!(count("use crate::machine::Machine; use super::World;"), 0);
    for code in ["use crate::check::x;", "crate::Report", "use crate::{A, B};", "super::super::promela::f()"] {
        assert_eq!(count(code), 1, "{code}");
    }
}
