//! `cargo spin`: the command line of spin-dsl. Results go to standard output, and all else to standard error.

#![forbid(unsafe_code)]

mod json;
mod ltl;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use spin_dsl::Error;

const BAD_INPUT: u8 = 2;

/// A SPIN-class model checker
#[derive(Parser)]
#[command(name = "cargo-spin", bin_name = "cargo spin", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check everything that a Promela model states
    #[command(args_override_self = true, after_help = "Exit status: 0 holds, 1 violated, 2 bad input, 3 incomplete.")]
    Verify(Box<verify::Arguments>),
    /// Print the Büchi automaton of a formula
    #[command(args_override_self = true)]
    Ltl(ltl::Arguments),
}

fn main() -> ExitCode {
    // Cargo passes the name of its subcommand as the first argument.
    let arguments = std::env::args_os().enumerate().filter(|(index, argument)| *index != 1 || argument != "spin");
    let result = match Arguments::parse_from(arguments.map(|(_, argument)| argument)).command {
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Ltl(arguments) => ltl::run(&arguments),
    };
    result.unwrap_or_else(|error| {
        match error {
            Error::Model(diagnostics) => anstream::eprintln!("{}", diagnostics.coloured()),
            error => anstream::eprintln!("error: {error}"),
        }
        ExitCode::from(BAD_INPUT)
    })
}

/// Prints a result. A reader that has gone away has no use for it, and that is no error.
fn print(result: impl std::fmt::Display) -> Result<(), Error> {
    match writeln!(io::stdout().lock(), "{result}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Usage(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
