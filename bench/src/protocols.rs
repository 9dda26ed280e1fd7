//! Paxos and the ABD register, against the examples that come with stateright.

use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};

use crate::build::{self, Profile};
use crate::program::{Answer, Program};
use crate::table::{Agreement, Table};

/// Each protocol has three servers, and the fewest clients for which stateright takes over a second.
pub(crate) fn table() -> Result<Table> {
    let ours = build::program(&build::root().join("bench/programs/protocols.rs"), Profile::Release)?;
    let mut table = Table::new(Agreement::Verdict, ["stateright", "spin-dsl"]);
    for (name, example, clients) in [("paxos", "paxos", "3"), ("abd", "linearizable-register", "2")] {
        let programs = vec![rival(example)?.args(["check", clients]), ours.clone().args([name, clients])];
        table.push(format!("{name}, {clients} clients"), programs);
    }
    Ok(table)
}

fn rival(example: &str) -> Result<Program> {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--format-version", "1", "--all-features"]).current_dir(build::root());
    let metadata: serde_json::Value = serde_json::from_str(&build::run(&mut cargo)?)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == "stateright");
    let manifest = package.and_then(|it| it["manifest_path"].as_str()).context("Cargo does not know stateright")?;

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--example", example, "--manifest-path", manifest]);
    Ok(Program::new(build::executable(cargo.arg("--target-dir").arg(build::scratch("target")?))?, read))
}

fn read(output: &str, status: ExitStatus) -> Result<Answer> {
    ensure!(status.success(), "it ended with {status}");
    let summary = output.lines().find(|line| line.starts_with("Done.")).context("it did not finish")?;
    let states = summary.split(", ").find_map(|part| part.strip_prefix("unique=")).context("it gave no count")?;
    Ok(Answer { holds: !output.contains("counterexample"), states: states.parse()?, sent: 0 })
}
