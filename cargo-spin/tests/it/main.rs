//! Tests that run the command line as a user would.

mod ltl;
mod verify;

use std::process::Command;

/// `cargo-spin` with `arguments`, in the directory of the test models.
fn cargo_spin(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-spin"));
    command.args(arguments.split_whitespace()).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/models"));
    command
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
