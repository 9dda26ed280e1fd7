//! Runs a model checker as a whole process, and reads its answer.

use std::fmt;
use std::io::read_to_string;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use wait4::Wait4;

/// A command line, and how to read what it prints.
#[derive(Clone)]
pub(crate) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    /// Where it runs. pan leaves its trails there.
    directory: PathBuf,
    read: Reader,
    /// What runs at the same time, and counts towards its cost.
    companions: Vec<Program>,
}

type Reader = fn(&str, ExitStatus) -> Result<Answer>;

/// The result of a search that no limit has cut short.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer {
    pub(crate) holds: bool,
    pub(crate) states: u64,
    /// The bytes that the ranks of a cluster sent each other.
    pub(crate) sent: u64,
}

/// The wall time and the peak resident memory of a process.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) seconds: f64,
    pub(crate) mebibytes: f64,
}

impl Program {
    pub(crate) fn new(path: PathBuf, read: Reader) -> Self {
        let directory = path.parent().map(PathBuf::from).unwrap_or_default();
        Self { path, arguments: Vec::new(), directory, read, companions: Vec::new() }
    }

    pub(crate) fn within(self, directory: PathBuf) -> Self {
        Self { directory, ..self }
    }

    pub(crate) fn reading(self, read: Reader) -> Self {
        Self { read, ..self }
    }

    pub(crate) fn beside(self, companions: impl IntoIterator<Item = Self>) -> Self {
        Self { companions: companions.into_iter().collect(), ..self }
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl ToString>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.to_string()));
        self
    }

    pub(crate) fn measure(&self) -> Result<(Answer, Cost)> {
        let (output, status, cost) = self.run()?;
        Ok(((self.read)(&output, status).with_context(|| format!("`{self}` printed:\n{output}"))?, cost))
    }

    pub(crate) fn output(&self) -> Result<String> {
        let (output, status, _) = self.run()?;
        ensure!(status.success(), "`{self}` ended with {status}:\n{output}");
        Ok(output)
    }

    /// The time is that of the slowest, and the memory that of all together.
    fn run(&self) -> Result<(String, ExitStatus, Cost)> {
        std::thread::scope(|scope| {
            let companions: Vec<_> = self.companions.iter().map(|it| scope.spawn(|| it.run_alone())).collect();
            let (output, status, mut cost) = self.run_alone()?;
            for companion in companions {
                let (.., other) = companion.join().expect("running a program does not panic")?;
                cost = Cost { seconds: cost.seconds.max(other.seconds), mebibytes: cost.mebibytes + other.mebibytes };
            }
            Ok((output, status, cost))
        })
    }

    fn run_alone(&self) -> Result<(String, ExitStatus, Cost)> {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(&self.directory);
        let started = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run `{self}`"))?;
        let output = read_to_string(child.stdout.take().expect("it is piped"));
        let ended = child.wait4()?;
        let seconds = started.elapsed().as_secs_f64();
        Ok((output?, ended.status, Cost { seconds, mebibytes: ended.rusage.maxrss as f64 / f64::from(1 << 20) }))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.companions.iter().try_for_each(|companion| write!(f, "{companion} & "))?;
        write!(f, "{} {}", self.path.display(), self.arguments.join(" "))
    }
}

/// Reads a program that answers as `cargo spin verify --json` does.
pub(crate) fn read_json(output: &str, status: ExitStatus) -> Result<Answer> {
    let holds = match status.code() {
        Some(0) => true,
        Some(1) => false,
        _ => bail!("it ended with {status}"),
    };
    let report: serde_json::Value = serde_json::from_str(output)?;
    let states = report["states"].as_u64().context("it gave no count of states")?;
    Ok(Answer { holds, states, sent: report["sent_bytes"].as_u64().unwrap_or(0) })
}
