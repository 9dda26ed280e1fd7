//! `cargo spin`: the command line of spin-dsl. Results go to standard output, and all else to standard error.

#![forbid(unsafe_code)]

#[cfg(feature = "cluster")]
mod cluster;
mod console;
mod graph;
mod habits;
mod interactive;
mod json;
mod ltl;
mod narrator;
mod replay;
mod simulate;
mod slice;
mod source;
mod trails;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use spin_dsl::__private::escape_control;
use spin_dsl::{Error, Verdict};

const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  cargo spin verify model.pml              Check everything that the model states
  cargo spin replay model.pml              Go through the counterexample that verify has saved
  cargo spin simulate model.pml --seed 7   Take one random run

SPIN's flags work too:
  cargo spin model.pml                     Simulate, with -p -g -l -s -r -c -i -m -nN -uN -jN -DX=Y
  cargo spin -t -p model.pml               Replay
  cargo spin -run -ltl NAME model.pml      Verify, with -a -l -f -E -A -q -e -cN -mN -noreduce -safety
                                           -noclaim -collapse -bitstate -hc -swarm
  cargo spin -a model.pml                  Write a pan.c, to compile and run as SPIN's
  cargo spin -f '[] (p -> <> q)'           Print a never claim

Exit status: 0 holds, 1 violated, 2 bad input, 3 incomplete.";

/// A SPIN-class model checker
#[derive(Parser)]
#[command(name = "cargo-spin", bin_name = "cargo spin", version, after_help = EXAMPLES, args_override_self = true)]
enum Command {
    /// Check everything that a Promela model states
    #[command(after_help = verify::EXAMPLES)]
    Verify(Box<verify::Arguments>),
    /// Take one run of a model, at random or by hand
    #[command(after_help = simulate::EXAMPLES)]
    Simulate(simulate::Arguments),
    /// Go through a saved run, and check that it still shows what it did
    #[command(after_help = replay::EXAMPLES)]
    Replay(replay::Arguments),
    /// List what the checked properties do not depend on, and the types that could be narrower
    #[command(after_help = slice::EXAMPLES)]
    Slice(slice::Arguments),
    /// Draw a model for Graphviz
    #[command(after_help = graph::EXAMPLES)]
    Graph(graph::Arguments),
    /// Print the Büchi automaton of a formula
    #[command(after_help = ltl::EXAMPLES)]
    Ltl(ltl::Arguments),
    /// Print a script that completes the arguments of `cargo-spin`
    #[command(after_help = "Example:\n  source <(cargo spin completions bash)")]
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    // Cargo passes the name of its subcommand as the first argument.
    let mut words = std::env::args_os().skip(1).peekable();
    words.next_if_eq("spin");
    let is_pan = words.next_if_eq(habits::pan::MARK).is_some();
    let result = match words.collect::<Vec<_>>() {
        words if is_pan => habits::pan::run(words),
        words if is_spin_usage(&words) => habits::run(words),
        words => Command::of(words).run(),
    };
    result.unwrap_or_else(|error| {
        match error {
            Error::Model(diagnostics) => anstream::eprintln!("{}", diagnostics.coloured()),
            error => anstream::eprintln!("error: {}", escape_control(&error.to_string())),
        }
        ExitCode::from(BAD_INPUT)
    })
}

/// Whether `words` start with a short flag or a file, as SPIN's do. Any other word is a command, if perhaps a misspelt one.
fn is_spin_usage(words: &[OsString]) -> bool {
    let Some(first) = words.first() else { return false };
    match &*first.to_string_lossy() {
        "-h" | "-V" if words.len() == 1 => false,
        word if word == "help" || word.starts_with("--") || Command::has_subcommand(word) => false,
        word => word.starts_with('-') || word.contains(['.', '/']) || std::path::Path::new(first).is_file(),
    }
}

impl Command {
    fn of(words: impl IntoIterator<Item = OsString>) -> Self {
        Self::parse_from(["cargo-spin".into()].into_iter().chain(words))
    }

    fn run(self) -> Result<ExitCode, Error> {
        match self {
            Self::Verify(arguments) => verify::run(&arguments),
            Self::Simulate(arguments) => simulate::run(&arguments),
            Self::Replay(arguments) => replay::run(&arguments),
            Self::Slice(arguments) => slice::run(&arguments),
            Self::Graph(arguments) => graph::run(&arguments),
            Self::Ltl(arguments) => ltl::run(&arguments),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "cargo-spin", &mut script);
                console::print(String::from_utf8_lossy(&script).trim_end()).map(|()| ExitCode::SUCCESS)
            }
        }
    }
}

fn status(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Holds => 0,
        Verdict::Violated => 1,
        Verdict::Incomplete => 3,
    })
}
