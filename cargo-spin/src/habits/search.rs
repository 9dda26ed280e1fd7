//! A search in the place of SPIN's verifier, with the trails and the lines of output that scripts look for.

use std::ffi::OsString;
use std::path::PathBuf;

use spin_dsl::{Engine, Error, Model, PropertyReport, Reason, Report, Verdict};

use super::Target;
use super::pan_flags::PanFlags;
use crate::{Command, console, verify};

pub(super) struct Outcome {
    pub(super) verdict: Verdict,
    /// What `pan` would count, unless the search was cut short before it found any.
    pub(super) errors: Option<usize>,
}

pub(super) fn run(target: &Target, flags: &PanFlags) -> Result<Outcome, Error> {
    let max_errors = flags.max_errors.map_or(1, |count| if count == 0 { usize::MAX } else { count });
    let options = (flags.options.iter().cloned())
        .chain(flags.depth.map(|depth| format!("--max-depth={depth}")))
        .chain((max_errors > 1).then(|| "--keep-going".to_owned()))
        .chain(["--no-trail".to_owned()]);
    let Command::Verify(mut arguments) = target.command("verify", options.map(OsString::from)) else {
        unreachable!("that is the command")
    };
    let model = arguments.source.load()?;
    let stated = model.property_names()?;
    let mut check = flags.selection.properties(&model, &stated, &arguments.source.ltl).map_err(Error::Usage)?;
    // An added formula would be checked whatever else is.
    arguments.source.ltl.retain(|formula| check.contains(&format!("claim:{formula}")));
    check.push("none".to_owned());
    arguments.check = check;
    let report = verify::check(&model, &arguments)?;

    let is_skipped = |name: &&String| report.properties().iter().all(|property| property.name() != *name);
    let skipped: Vec<_> = stated.iter().filter(is_skipped).map(String::as_str).collect();
    if !skipped.is_empty() {
        console::print(format_args!(
            "not checked, as in SPIN: {}; `cargo spin verify` checks them all",
            skipped.join(", ")
        ))?;
    }
    let violated = report.properties().iter().filter(|property| property.verdict() == Verdict::Violated);
    let violated: Vec<_> = violated.take(max_errors).collect();
    for (number, property) in (1..).zip(&violated) {
        console::print(format_args!("pan:{number}: {}", error_name(&model, property)))?;
        if is_cycle(property) && !flags.selection.seeks_cycles() {
            console::warn("a claim is always checked in full, though `pan` would find this cycle only with `-a`");
        }
        if let Some(path) = trail_path(target, flags, number)
            && let Some(note) = arguments.save_counterexample(property, &path)
        {
            console::print(format_args!("pan: wrote {}\n{note}", path.display()))?;
        }
    }
    let errors = match (report.verdict(), report.reason()) {
        (Verdict::Violated | Verdict::Holds, _) | (_, Some(Reason::Lossy { .. })) => Some(violated.len()),
        // Our steps and our memory are not those of `pan`, which may find an error within the same limit.
        (Verdict::Incomplete, _) => None,
    };
    console::print(totals(&report, errors))?;
    Ok(Outcome { verdict: report.verdict(), errors })
}

/// Where the trail of the error with this `number` goes, if anywhere.
fn trail_path(target: &Target, flags: &PanFlags, number: usize) -> Option<PathBuf> {
    let suffix = flags.suffix.as_deref().unwrap_or("trail");
    let name = target.source().pan_trail(flags.numbers_trails.then_some(number), suffix);
    let path = flags.playback.directory.join(name);
    if flags.keeps_trails && path.exists() {
        console::warn(format_args!("no trail was written, since `-x` keeps `{}`", path.display()));
        return None;
    }
    (number == 1 || flags.numbers_trails).then_some(path)
}

fn is_cycle(property: &PropertyReport) -> bool {
    property.trace().is_some_and(|trace| trace.cycle_start().is_some())
}

/// What `pan` calls a violation of `property`.
fn error_name(model: &Model, property: &PropertyReport) -> &'static str {
    match property.name() {
        "end-states" => "invalid end state",
        "progress" => "non-progress cycle",
        "trace" => "event_trace error",
        _ if is_cycle(property) => "acceptance cycle",
        name if model.never_claims().any(|it| it == name) && !fails_assertion(property) => "end state in claim reached",
        _ => "assertion violated",
    }
}

/// The never claims that `spin -f` prints fail an assertion instead of reaching their end.
fn fails_assertion(property: &PropertyReport) -> bool {
    property.trace().is_some_and(|trace| trace.summary().contains("assert"))
}

fn totals(report: &Report, errors: Option<usize>) -> String {
    let statistics = report.statistics();
    let errors = errors.map_or("unknown".to_owned(), |count| count.to_string());
    let warning = match report.reason() {
        Some(Reason::DepthLimit(_)) => "error: max search depth too small\nWarning: Search not completed\n",
        Some(_) => "Warning: Search not completed\n",
        None => "",
    };
    let (size, depth, states) = (statistics.state_size, statistics.depth, report.exact_states());
    let transitions = match report.engine() {
        Engine::Explicit => format!("\n{:9} transitions", statistics.transitions),
        _ => String::new(),
    };
    format!(
        "\n{warning}State-vector {size} byte, depth reached {depth}, errors: {errors}\n\
         {states:>9} states, stored{transitions}"
    )
}
