//! Builds the Rust programs that are measured.
//!
//! Each gets a package outside the workspace, so that spin-dsl is a dependency and is compiled as it is for a user.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::program::{Program, read_json};

/// What a program may use besides spin-dsl. All but the first two are for stateright's examples.
const CRATES: [(&str, &str); 7] = [
    ("loom", r#""0.7""#),
    ("stateright", r#""0.31""#),
    ("env_logger", r#""0.11""#),
    ("num_cpus", r#""1""#),
    ("pico-args", r#""0.5""#),
    ("serde", r#"{ version = "1", features = ["derive"] }"#),
    ("serde_json", r#""1""#),
];

#[derive(Clone, Copy)]
pub(crate) enum Profile {
    Release,
    Debug,
    /// A debug build with an optimised checker, as the README recommends.
    Mixed,
}

/// The release build of the command line.
pub(crate) fn cargo_spin() -> Result<Program> {
    cargo_build(Command::new("cargo").args(["build", "--release", "-p", "cargo-spin"]).current_dir(root()))
}

/// One program with native code for all of `models`. Its arguments are the index of a model and a number of threads.
pub(crate) fn native(models: &[PathBuf], profile: Profile) -> Result<Program> {
    let mut list = String::new();
    for model in models {
        writeln!(list, "        || spin_dsl::include_promela!({model:?}),")?;
    }
    let source = scratch("native")?.join("native.rs");
    update(&source, &include_str!("native.rs.in").replace("MODELS\n", &list))?;
    program(&source, profile)
}

/// The program whose `main` is in `source`.
pub(crate) fn program(source: &Path, profile: Profile) -> Result<Program> {
    let name = crate::name(source);
    let (package, spin_dsl) = (scratch(&name)?, root().join("spin-dsl"));
    let text = fs::read_to_string(source)?;
    let mut dependencies = String::new();
    if text.contains("spin_dsl::") {
        writeln!(dependencies, "spin-dsl.path = {spin_dsl:?}")?;
    }
    for (name, version) in CRATES.iter().filter(|(name, _)| text.contains(&(name.replace('-', "_") + "::"))) {
        writeln!(dependencies, "{name} = {version}")?;
    }
    let manifest = format!(include_str!("Cargo.toml.in"), name = name, source = source, dependencies = dependencies);
    update(&package.join("Cargo.toml"), &manifest)?;
    fs::copy(root().join("Cargo.lock"), package.join("Cargo.lock"))?;

    let profile = match profile {
        Profile::Release => "release",
        Profile::Debug => "dev",
        Profile::Mixed => "mixed",
    };
    let mut cargo = Command::new("cargo");
    cargo_build(
        cargo.args(["build", "--profile", profile, "--target-dir"]).arg(scratch("target")?).current_dir(package),
    )
}

fn cargo_build(cargo: &mut Command) -> Result<Program> {
    let messages = run(cargo.args(["--quiet", "--message-format=json-render-diagnostics"]))?;
    let executable = messages.lines().rev().find_map(|line| {
        serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str().map(PathBuf::from)
    });
    Ok(Program::new(executable.context("Cargo built no program")?, read_json))
}

/// Runs a build tool, and returns what it printed.
pub(crate) fn run(tool: &mut Command) -> Result<String> {
    let output = tool.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {tool:?}"))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    // SPIN's complaints are on standard output. Cargo's are not, and its JSON would bury them.
    let complaints = Vec::from_iter(printed.lines().filter(|line| !line.starts_with('{'))).join("\n");
    ensure!(output.status.success(), "{tool:?} ended with {}\n{complaints}", output.status);
    Ok(printed)
}

/// Leaves a file alone if it would not change, so that Cargo does not rebuild.
pub(crate) fn update(path: &Path, text: &str) -> Result<()> {
    if !fs::read_to_string(path).is_ok_and(|old| old == text) {
        fs::write(path, text)?;
    }
    Ok(())
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

/// A directory for generated files.
pub(crate) fn scratch(name: &str) -> Result<PathBuf> {
    let directory = root().join("target/bench").join(name);
    fs::create_dir_all(&directory)?;
    Ok(directory)
}
