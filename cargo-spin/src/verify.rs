//! `cargo spin verify`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use indicatif::ProgressBar;
use spin_dsl::{Checker, Engine, Error, Fairness, Model, PropertyReport, Report, Search, Store, Trace, Verdict};

use crate::narrator::Form;
use crate::source::Source;
use crate::{console, json};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cargo spin verify model.pml
  cargo spin verify model.pml --check claim:responds --fair -D N=3
  cargo spin verify model.pml --ltl '[] (critical <= 1)' --html report.html
  cargo spin verify model.pml --search dfs --shorten --max-time 10m

Exit status: 0 holds, 1 violated, 2 bad input, 3 incomplete.";

/// The most statements in a trail that nobody has asked for. Each takes some 250 bytes.
const MAX_UNASKED: usize = 50_000;

/// About the most bytes that a statement of a trace takes while it is written as JSON, a trail, a chart or a page.
const BYTES_PER_STATEMENT: u64 = 8 << 10;

/// The memory that writing a trace may take if there is no `--max-memory`.
const DEFAULT_MEMORY: u64 = 4 << 30;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) source: Source,
    /// Check only this: assertions, end-states, acceptance, progress, trace, claim:NAME, or none to just count states
    #[arg(long, value_name = "WHAT")]
    pub(crate) check: Vec<String>,
    /// Count only the runs that are fair to every process
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "weak")]
    fair: Option<Strength>,
    /// Be fair to a proctype, or to one process such as `P[2]` [default: weak]
    #[arg(long, value_name = "NAME[=HOW]", value_parser = |text: &str| named(text, Strength::Weak))]
    fair_process: Vec<(String, Fairness)>,
    /// Be fair to the option with this label [default: strong]
    #[arg(long, value_name = "LABEL[=HOW]", value_parser = |text: &str| named(text, Strength::Strong))]
    fair_option: Vec<(String, Fairness)>,
    /// Explore the plain state graph
    #[arg(long)]
    no_reduce: bool,
    /// Store one state for all that differ only in which process of this proctype is which
    #[arg(long, value_name = "PROCTYPE")]
    symmetric: Vec<String>,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The order of the safety search
    #[arg(long, default_value = "bfs")]
    search: Order,
    /// Shorten what a depth-first search finds
    #[arg(long)]
    shorten: bool,
    /// Visit states one by one, or handle them as decision diagrams [default: both, and the first answer wins]
    #[arg(long, value_name = "NAME", value_parser = one_of(&[Engine::Explicit, Engine::Diagram], Engine::name))]
    engine: Option<Engine>,
    /// How states are stored. bitstate and hash-compact can find violations, but prove nothing
    #[arg(long, value_name = "KIND", default_value = "auto", value_parser = one_of(&Store::ALL, Store::name))]
    store: Store,
    /// Hunt for violations with N small, varied, lossy searches; this proves nothing [default: 40]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "40")]
    swarm: Option<NonZeroUsize>,
    /// Make a swarm or a lossy store miss other states
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Stop once more than this many states are stored
    #[arg(long, value_name = "N")]
    max_states: Option<usize>,
    /// Look at no run longer than this many steps
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// Stay within this much memory, such as 200M or 8GiB [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::parse_size(size))]
    max_memory: Option<u64>,
    /// Stop after this long, such as 30s or 2h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_time: Option<Duration>,
    /// Decide every property, even after one is violated
    #[arg(long)]
    keep_going: bool,
    /// Save the first counterexample here [default: MODEL.trail.json, but nowhere with --json]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, overrides_with = "no_trail")]
    trail: Option<PathBuf>,
    /// Save no counterexample
    #[arg(long)]
    no_trail: bool,
    /// Write the report as a web page too
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    /// Draw each trace as a message sequence chart too
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    #[arg(conflicts_with = "json")]
    chart: Option<Form>,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
    #[cfg(feature = "cluster")]
    #[command(flatten)]
    membership: crate::cluster::Membership,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    /// Breadth-first, on all cores; counterexamples are shortest unless the report says otherwise
    Bfs,
    /// Depth-first, on one core
    Dfs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Strength {
    /// What stays enabled is taken in the end
    Weak,
    /// What is enabled again and again is taken in the end
    Strong,
}

impl From<Strength> for Fairness {
    fn from(strength: Strength) -> Self {
        match strength {
            Strength::Weak => Self::Weak,
            Strength::Strong => Self::Strong,
        }
    }
}

fn one_of<T: Copy + Send + Sync>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> {
    let named = move |text: String| *all.iter().find(|&&it| name(it) == text).expect("it is one of these");
    PossibleValuesParser::new(all.iter().map(|&it| name(it))).map(named)
}

/// `NAME` or `NAME=HOW`
fn named(text: &str, default: Strength) -> Result<(String, Fairness), &'static str> {
    let (name, strength) = match text.split_once('=') {
        Some((name, how)) => (name, Strength::from_str(how, false).or(Err("fairness is `weak` or `strong`"))?),
        None => (text, default),
    };
    Ok((name.to_owned(), strength.into()))
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let mut model = arguments.source.load()?;
    arguments.symmetric.iter().for_each(|proctype| model.symmetric(proctype));
    Ok(crate::status(check(&model, arguments)?.verdict()))
}

/// Checks `model`, and prints and saves what it finds.
pub(crate) fn check(model: &Model, arguments: &Arguments) -> Result<Report, Error> {
    // The line draws itself only on a terminal.
    let line = ProgressBar::new_spinner();
    let shown = line.clone();
    let checker =
        arguments.configure(model.checker()).interrupt_on(console::interrupt_flag()).on_progress(move |now| {
            shown.set_message(now.so_far());
            shown.tick();
        });
    #[cfg(feature = "cluster")]
    let checker = arguments.membership.configure(checker)?;
    let report = checker.try_run();
    line.finish_and_clear();

    let report = report?;
    #[cfg(feature = "cluster")]
    if let Some(aside) = arguments.membership.aside(&report) {
        anstream::eprintln!("{aside}");
        return Ok(report);
    }
    arguments.publish(&report)?;
    Ok(report)
}

impl Arguments {
    /// Saves the first counterexample, if that is wanted. Gives what there is to say of it, and its path.
    fn save_trail(&self, report: &Report) -> Option<(String, PathBuf)> {
        let path =
            self.trail.clone().or_else(|| (!self.json && !self.no_trail).then(|| self.source.default_trail()))?;
        let mut violated = report.properties().iter().filter(|property| property.verdict() == Verdict::Violated);
        let (property, trace) = violated.find_map(|property| Some((property, property.trace()?)))?;
        let statements = trace.line_count();
        if self.trail.is_none() && statements > MAX_UNASKED {
            anstream::eprintln!(
                "warning: no trail was written, since it would have {statements} statements: \
                 `--trail FILE` writes it anyway, and `--shorten` may make it shorter"
            );
            return None;
        }
        Some((self.save_counterexample(property, &path)?, path))
    }

    /// Saves the counterexample of `property`, and gives what there is to say of that.
    pub(crate) fn save_counterexample(&self, property: &PropertyReport, path: &Path) -> Option<String> {
        if !self.can_spell_out(property.trace()?, "trail") {
            return None;
        }
        self.source.save(&property.trail()?, path)
    }

    /// The most statements in a trace that can be written in full.
    fn max_statements(&self) -> usize {
        (self.max_memory.unwrap_or(DEFAULT_MEMORY) / BYTES_PER_STATEMENT).try_into().unwrap_or(usize::MAX)
    }

    /// Whether there is the memory to write `trace` as this `form`. If not, it says so.
    fn can_spell_out(&self, trace: &Trace, form: &str) -> bool {
        let fits = trace.line_count() <= self.max_statements();
        if !fits {
            let (statements, needed) = (trace.line_count(), trace.line_count() as u64 * BYTES_PER_STATEMENT);
            anstream::eprintln!(
                "warning: no {form} was written, since its {statements} statements need `--max-memory {}MiB`",
                needed.div_ceil(1 << 20)
            );
        }
        fits
    }

    fn publish(&self, report: &Report) -> Result<(), Error> {
        let saved = self.save_trail(report);
        console::stream(|out| {
            if self.json {
                let trail = saved.as_ref().map(|(_, path)| &**path);
                return writeln!(out, "{}", json::report(report, trail, self.max_statements()));
            }
            writeln!(out, "{}", report.coloured())?;
            for property in report.properties() {
                if let Some((form, trace)) = self.chart.zip(property.trace())
                    && self.can_spell_out(trace, "chart")
                {
                    writeln!(out, "\n{}:\n{}", property.name(), form.draw(trace))?;
                }
            }
            saved.iter().try_for_each(|(note, _)| writeln!(out, "{note}"))
        })?;
        let mut traces = report.properties().iter().filter_map(PropertyReport::trace);
        if let Some(path) = &self.html
            && traces.all(|trace| self.can_spell_out(trace, "page"))
        {
            self.source.write_beside(path, || report.write_html(path)).map_err(Error::Usage)?;
        }
        Ok(())
    }

    fn configure<'m>(&self, checker: Checker<'m>) -> Checker<'m> {
        fn set<'m, T>(
            checker: Checker<'m>,
            value: Option<T>,
            option: fn(Checker<'m>, T) -> Checker<'m>,
        ) -> Checker<'m> {
            match value {
                Some(value) => option(checker, value),
                None => checker,
            }
        }
        let search = match self.search {
            Order::Bfs => Search::BreadthFirst,
            Order::Dfs => Search::DepthFirst,
        };
        let checker = checker
            .search(search)
            .store(self.store)
            .seed(self.seed)
            .reduce(!self.no_reduce)
            .keep_going(self.keep_going)
            .shorten(self.shorten);
        let checker = set(checker, self.engine, Checker::engine);
        let checker = set(checker, self.fair.map(Fairness::from), Checker::fairness);
        let checker = self.fair_process.iter().fold(checker, |it, (name, how)| it.process_fairness(name, *how));
        let checker = self.fair_option.iter().fold(checker, |it, (label, how)| it.option_fairness(label, *how));
        let checker = self.source.select(checker, &self.check);
        let checker = set(checker, self.threads.map(NonZeroUsize::get), Checker::threads);
        let checker = set(checker, self.swarm.map(NonZeroUsize::get), Checker::swarm);
        let checker = set(checker, self.max_states, Checker::max_states);
        let checker = set(checker, self.max_depth, Checker::max_depth);
        let checker = set(checker, self.max_memory.map(|it| it.try_into().unwrap_or(usize::MAX)), Checker::max_memory);
        set(checker, self.max_time, Checker::max_time)
    }
}
