//! `cargo spin ltl`

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use spin_dsl::{Error, ltl};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin ltl '!([] (p -> <> q))'
  cargo spin ltl 'p U q' --format dot | dot -Tsvg > until.svg";

#[derive(Args)]
pub(crate) struct Arguments {
    /// A formula in Promela's syntax. It is not negated
    formula: String,
    /// How to write the automaton
    #[arg(long, default_value = "never")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A Promela never claim
    Never,
    /// The Hanoi Omega-Automata format
    Hoa,
    /// Graphviz
    Dot,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let format = match arguments.format {
        Format::Never => ltl::Format::Never,
        Format::Hoa => ltl::Format::Hoa,
        Format::Dot => ltl::Format::Dot,
    };
    crate::console::print(ltl::translate(&arguments.formula, format)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
