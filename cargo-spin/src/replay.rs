//! `cargo spin replay`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueHint};
use spin_dsl::{Error, Model, Simulation, Trace, Trail, Verdict};

use crate::narrator::{Narrator, Style};
use crate::simulate::MAX_STEPS;
use crate::source::Source;
use crate::{console, interactive, json, simulate, trails};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin replay model.pml
  cargo spin replay model.pml saved.json -D N=3 --chart=mermaid
  cargo spin replay model.pml --interactive

Give the same -D, -I, --append and --ltl as when the trail was made.
Exit status: 1 if the trail shows its violation, 0 if it claims none, 2 if it does not fit the model.";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) source: Source,
    /// The trail [default: the newer of MODEL.trail.json and MODEL.trail]
    #[arg(value_name = "TRAIL", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Another way to name the trail
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "file")]
    trail: Option<PathBuf>,
    /// Stop after this many steps
    #[arg(long, value_name = "N", conflicts_with = "json")]
    max_steps: Option<usize>,
    /// Then take over at its end, with undo
    #[arg(long, short, conflicts_with = "json")]
    interactive: bool,
    #[command(flatten)]
    style: Style,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { source, file, trail, .. } = arguments;
    let model = source.load()?;
    let trail = match file.as_ref().or(trail.as_ref()) {
        Some(path) => trails::load(path.clone())?,
        None => source.latest_trail(Path::new(""))?,
    };
    show(&model, &trail, arguments).map(crate::status)
}

/// Replays `trail`, and gives what it shows.
pub(crate) fn show(model: &Model, trail: &Trail, arguments: &Arguments) -> Result<Verdict, Error> {
    let Arguments { source, style, interactive, max_steps, .. } = arguments;
    let trace = model.replay(trail)?;
    let cut = max_steps.filter(|&steps| steps < trace.len());
    let mut simulation = (*interactive || cut.is_some()).then(|| follow(model, trail, cut)).transpose()?;

    console::stream(|out| {
        let mut narrator = style.narrator(out);
        match (style.chart, cut.and(simulation.as_ref())) {
            _ if style.json => narrator.say(json::replay(trail, &trace)),
            (Some(form), None) => narrator.say(form.draw(&trace)),
            (Some(form), Some(start)) => narrator.say(form.draw(&start.trace())),
            (None, None) => tell(&mut narrator, trail, &trace),
            (None, Some(start)) => {
                tell_steps(&mut narrator, &trace, start.depth())?;
                narrator.end(simulate::summary(start), start)
            }
        }?;
        match &mut simulation {
            Some(simulation) if *interactive => interactive::run(simulation, source, &mut narrator, MAX_STEPS),
            _ => Ok(()),
        }
    })?;
    let failure = trace.fault().map(|_| Verdict::Violated);
    Ok(trail.verdict().or(failure).unwrap_or(Verdict::Holds))
}

/// A simulation that has taken the steps of `trail`, or only those before a `cut`.
fn follow(model: &Model, trail: &Trail, cut: Option<usize>) -> Result<Simulation, Error> {
    let mut simulation = model.try_simulate(0)?;
    simulation.follow(trail)?;
    while cut.is_some_and(|steps| simulation.depth() > steps) && simulation.undo().is_some() {}
    Ok(simulation)
}

fn tell(narrator: &mut Narrator<'_>, trail: &Trail, trace: &Trace) -> io::Result<()> {
    tell_steps(narrator, trace, trace.len())?;
    let verdict = trail.property().zip(trail.verdict()).map(|(name, verdict)| format!("{name}: {verdict}\n"));
    narrator.end(verdict.unwrap_or_default() + &trace.summary(), trace.final_state())
}

fn tell_steps(narrator: &mut Narrator<'_>, trace: &Trace, count: usize) -> io::Result<()> {
    narrator.make_room(trace.steps());
    for (index, step) in trace.steps().iter().enumerate().take(count) {
        if trace.cycle_start() == Some(index) {
            narrator.say(format_args!("-- the cycle: from step {} on, this repeats for ever --", index + 1))?;
        }
        narrator.step(index + 1, step)?;
    }
    Ok(())
}
