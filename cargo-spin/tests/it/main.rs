//! Tests that run the command line as a user would.

#[cfg(feature = "cluster")]
mod cluster;
mod habits;
mod ltl;
#[cfg(unix)]
mod pan;
mod runs;
mod slice;
mod verify;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/models");

/// `cargo-spin` with `arguments`, among copies of the test models, since it may write beside them.
fn cargo_spin(arguments: &str) -> Command {
    static COPIES: LazyLock<PathBuf> = LazyLock::new(|| {
        let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("models");
        copy(Path::new(MODELS), &copies);
        copies
    });
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-spin"));
    command.args(arguments.split_whitespace()).current_dir(&*COPIES);
    command
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}

/// Copies of the test models that no other test writes beside.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        copy(Path::new(MODELS), directory.path());
        Self(directory)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn run(&self, arguments: &str) -> Run {
        self.type_into(arguments, "")
    }

    fn type_into(&self, arguments: &str, input: &str) -> Run {
        let mut command = cargo_spin(arguments);
        command.current_dir(&self.0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// The files that have been added.
    fn written(&self) -> Vec<String> {
        let names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| !Path::new(MODELS).join(name).exists()).collect();
        names.sort();
        names
    }
}

/// What a finished run left behind.
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect("standard output is one JSON value")
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().expect("no signal kills it"), stdout, stderr }
    }
}

fn run(arguments: &str) -> Run {
    cargo_spin(arguments).output().unwrap().into()
}
