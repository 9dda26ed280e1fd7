//! `cargo spin graph`

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use spin_dsl::{Error, Graph};

use crate::console;
use crate::source::Source;

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin graph model.pml --name worker | dot -Tsvg > worker.svg
  cargo spin graph model.pml --of states -D N=2";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// What to draw
    #[arg(long, value_name = "WHAT", default_value = "proctypes")]
    of: Subject,
    /// Draw only the proctype or claim of this name
    #[arg(long)]
    name: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// The automaton of each proctype
    Proctypes,
    /// The automaton of each claim
    Claims,
    /// Every state and step of a small model
    States,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let model = arguments.source.load()?;
    let (what, graphs) = match arguments.of {
        Subject::Proctypes => ("proctype", model.proctype_graphs()?),
        Subject::Claims => ("claim", model.claim_graphs()?),
        Subject::States => ("state graph", vec![model.state_graph()?]),
    };
    let is_wanted = |graph: &&Graph| arguments.name.as_ref().is_none_or(|name| graph.name() == name);
    let wanted: String = graphs.iter().filter(is_wanted).map(ToString::to_string).collect();
    if wanted.is_empty() {
        let known = Vec::from_iter(graphs.iter().map(Graph::name)).join("`, `");
        return Err(Error::Usage(match &arguments.name {
            Some(name) if !graphs.is_empty() => format!("the model has no {what} `{name}`; it has `{known}`"),
            _ => format!("the model has no {what}"),
        }));
    }
    console::print(wanted.trim_end()).map(|()| ExitCode::SUCCESS)
}
