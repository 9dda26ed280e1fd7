//! `cargo spin replay`

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueHint};
use spin_dsl::{Error, Trace, Trail, Verdict};

use crate::narrator::{Narrator, Style};
use crate::simulate::MAX_STEPS;
use crate::source::Source;
use crate::{console, interactive, json};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin replay model.pml
  cargo spin replay model.pml saved.json -D N=3 --chart=mermaid
  cargo spin replay model.pml --interactive

Give the same -D, -I and --ltl as when the trail was made.
Exit status: 1 if the trail shows its violation, 0 if it claims none, 2 if it does not fit the model.";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The trail [default: MODEL.trail.json]
    #[arg(value_name = "TRAIL", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Another way to name the trail
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "file")]
    trail: Option<PathBuf>,
    /// Then take over at its end, with undo
    #[arg(long, short, conflicts_with = "json")]
    interactive: bool,
    #[command(flatten)]
    style: Style,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { source, style, .. } = arguments;
    let model = source.load()?;
    let path = arguments.file.clone().or(arguments.trail.clone()).unwrap_or_else(|| source.default_trail());
    let trail = Trail::load(&path).map_err(|cause| Error::Read { path, cause })?;
    let trace = model.replay(&trail)?;
    let mut simulation = arguments.interactive.then(|| model.try_simulate(0)).transpose()?;
    simulation.iter_mut().try_for_each(|simulation| simulation.follow(&trail))?;

    console::stream(|out| {
        let mut narrator = style.narrator(out);
        match style.chart {
            _ if style.json => narrator.say(json::replay(&trail, &trace)),
            Some(form) => narrator.say(form.draw(&trace)),
            None => tell(&mut narrator, &trail, &trace),
        }?;
        simulation.iter_mut().try_for_each(|simulation| interactive::run(simulation, source, &mut narrator, MAX_STEPS))
    })?;
    let failure = trace.fault().map(|_| Verdict::Violated);
    Ok(crate::status(trail.verdict().or(failure).unwrap_or(Verdict::Holds)))
}

fn tell(narrator: &mut Narrator<'_>, trail: &Trail, trace: &Trace) -> io::Result<()> {
    narrator.make_room(trace.steps());
    for (index, step) in trace.steps().iter().enumerate() {
        if trace.cycle_start() == Some(index) {
            narrator.say(format_args!("-- the cycle: from step {} on, this repeats for ever --", index + 1))?;
        }
        narrator.step(index + 1, step)?;
    }
    let verdict = trail.property().zip(trail.verdict()).map(|(name, verdict)| format!("{name}: {verdict}\n"));
    narrator.end(verdict.unwrap_or_default() + &trace.summary(), trace.final_state())
}
