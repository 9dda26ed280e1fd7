//! `cargo spin simulate`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use clap::{Args, ValueHint};
use spin_dsl::{Error, Halt, Simulation, Verdict};

use crate::narrator::Style;
use crate::source::Source;
use crate::{console, interactive, json};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin simulate model.pml --seed 7 --max-steps 200
  cargo spin simulate model.pml --show=output,sends,receives
  cargo spin simulate model.pml --chart
  cargo spin simulate model.pml --interactive

A simulation proves nothing. Its exit status is 1 if it meets a failed assertion, a run-time error or a deadlock.";

/// The most steps that a run takes, unless the user says.
pub(crate) const MAX_STEPS: usize = 10_000;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Make the same random choices as an earlier run [default: a new seed, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many steps
    #[arg(long, alias = "steps", value_name = "N", default_value_t = MAX_STEPS)]
    max_steps: usize,
    /// Choose each step yourself, with undo
    #[arg(long, short, conflicts_with = "json")]
    interactive: bool,
    /// Save the run, for `replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    trail: Option<PathBuf>,
    #[command(flatten)]
    style: Style,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { source, max_steps, trail, style, .. } = arguments;
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut simulation = source.load()?.try_simulate(seed)?;
    if arguments.seed.is_none() {
        anstream::eprintln!("note: the seed is {seed}");
    }

    let is_told = !style.json && style.chart.is_none();
    console::stream(|out| {
        let mut narrator = style.narrator(out);
        if arguments.interactive {
            interactive::run(&mut simulation, source, &mut narrator, *max_steps)?;
        } else {
            let interrupt = console::interrupt_flag();
            for number in (1..=*max_steps).take_while(|_| !interrupt.load(Relaxed)) {
                // The latest step is kept for the summary.
                if is_told && trail.is_none() && simulation.halt().is_none() {
                    simulation.forget();
                }
                match simulation.step_at_random() {
                    Some(step) if is_told => narrator.step(number, step)?,
                    Some(_) => {}
                    None => break,
                }
            }
        }
        match style.chart {
            _ if style.json => narrator.say(json::simulation(&simulation, seed)),
            Some(form) => narrator.say(form.draw(&simulation.trace())),
            None => narrator.end(format_args!("{} (seed {seed})", summary(&simulation)), &simulation),
        }
    })?;
    if let Some(note) = trail.as_ref().and_then(|path| source.save(&simulation.trail()?, path)) {
        anstream::eprintln!("note: {note}");
    }
    Ok(crate::status(match simulation.halt() {
        None | Some(Halt::ValidEnd | Halt::EndlessStep) => Verdict::Holds,
        Some(Halt::Deadlock | Halt::Failed(_)) => Verdict::Violated,
        Some(_) => Verdict::Incomplete,
    }))
}

/// Where the run has got to, in one line.
pub(crate) fn summary(simulation: &Simulation) -> String {
    let steps = format!("{} step{}", simulation.depth(), if simulation.depth() == 1 { "" } else { "s" });
    match simulation.halt() {
        None => format!("stopped after {steps}, though the run could go on"),
        Some(Halt::Failed(_)) => format!("after {steps}: {}", simulation.trace().summary()),
        Some(halt) => format!("after {steps} {halt}"),
    }
}
