//! `cargo spin slice`

use std::process::ExitCode;

use clap::Args;
use spin_dsl::Error;

use crate::source::Source;
use crate::{console, json};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin slice model.pml
  cargo spin slice model.pml --check end-states -D N=3
  cargo spin slice model.pml --check none --ltl '[] (critical <= 1)' --json";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) source: Source,
    /// Keep only what this needs: assertions, end-states, acceptance, progress, trace, claim:NAME, or none
    #[arg(long, value_name = "WHAT")]
    check: Vec<String>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let model = arguments.source.load()?;
    let slice = arguments.source.select(model.checker(), &arguments.check).slice()?;
    let printed = if arguments.json { console::print(json::slice(&slice)) } else { console::print(slice) };
    printed.map(|()| ExitCode::SUCCESS)
}
