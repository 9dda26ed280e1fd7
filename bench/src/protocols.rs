//! Paxos and the ABD register, against the examples that come with stateright.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};

use crate::build::{self, Profile};
use crate::program::{Answer, Program};
use crate::table::{Agreement, Table};

pub(crate) fn table() -> Result<Table> {
    let ours = build::program(&build::root().join("bench/programs/protocols.rs"), Profile::Release)?;
    let mut table = Table::new(Agreement::Verdict, ["stateright", "spin-dsl"]);
    // For each number of servers, the fewest clients with which stateright takes over a second.
    for (name, servers, clients) in [("paxos", "3", "3"), ("abd", "2", "4"), ("abd", "3", "2")] {
        let example = if name == "abd" { "linearizable-register" } else { name };
        let programs =
            vec![rival(example, servers)?.args(["check", clients]), ours.clone().args([name, servers, clients])];
        table.push(format!("{name}, {servers} servers, {clients} clients"), programs);
    }
    Ok(table)
}

/// One of stateright's examples, whose command line does not take the number of `servers`.
fn rival(example: &str, servers: &str) -> Result<Program> {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--format-version", "1", "--all-features"]).current_dir(build::root());
    let metadata: serde_json::Value = serde_json::from_str(&build::run(&mut cargo)?)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == "stateright");
    let manifest = package.and_then(|it| it["manifest_path"].as_str()).context("Cargo does not know stateright")?;

    let text = fs::read_to_string(Path::new(manifest).with_file_name(format!("examples/{example}.rs")))?;
    let source = build::scratch("stateright")?.join(format!("stateright_{example}_{servers}.rs"));
    build::update(&source, &text.replace("server_count: 3", &format!("server_count: {servers}")))?;
    Ok(build::program(&source, Profile::Release)?.reading(read))
}

fn read(output: &str, status: ExitStatus) -> Result<Answer> {
    ensure!(status.success(), "it ended with {status}");
    let summary = output.lines().find(|line| line.starts_with("Done.")).context("it did not finish")?;
    let states = summary.split(", ").find_map(|part| part.strip_prefix("unique=")).context("it gave no count")?;
    Ok(Answer { holds: !output.contains("counterexample"), states: states.parse()?, sent: 0 })
}
