//! `cargo spin verify`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use spin_dsl::ltl::Ltl;
use spin_dsl::{Checker, Error, Fairness, Model, Search, Store, Verdict};

/// The status that a shell gives a process which Ctrl-C has killed.
const KILLED: i32 = 130;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Promela file
    model: PathBuf,
    /// Check only this: assertions, end-states, acceptance, progress, trace, claim:NAME, or none to just count states
    #[arg(long, value_name = "WHAT")]
    check: Vec<String>,
    /// Check this formula too. Its text is its name
    #[arg(long, value_name = "FORMULA")]
    ltl: Vec<String>,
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
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The order of the safety search
    #[arg(long, default_value = "bfs")]
    search: Order,
    /// How states are stored
    #[arg(long, value_name = "KIND", default_value = "auto", value_parser = stores())]
    store: Store,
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
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    definitions: Vec<String>,
    /// Look for includes here too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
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

fn stores() -> impl TypedValueParser<Value = Store> {
    let named = |name: String| Store::ALL.into_iter().find(|store| store.name() == name).expect("it is one of these");
    PossibleValuesParser::new(Store::ALL.map(Store::name)).map(named)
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
    let mut model = arguments.load()?;
    arguments.ltl.iter().for_each(|formula| model.ltl(formula, Ltl::from_promela(formula)));
    if let Some(warnings) = model.warnings() {
        anstream::eprintln!("{}", warnings.coloured());
    }

    // The line draws itself only on a terminal.
    let line = ProgressBar::new_spinner();
    let shown = line.clone();
    let checker = arguments.configure(model.checker()).interrupt_on(interrupt_flag()).on_progress(move |now| {
        shown.set_message(now.so_far());
        shown.tick();
    });
    let report = checker.try_run();
    line.finish_and_clear();

    let report = report?;
    if arguments.json { crate::print(crate::json::report(&report)) } else { crate::print(&report) }?;
    Ok(ExitCode::from(match report.verdict() {
        Verdict::Holds => 0,
        Verdict::Violated => 1,
        Verdict::Incomplete => 3,
    }))
}

/// The first Ctrl-C asks for a partial report, and the second does not wait for it.
fn interrupt_flag() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let set = flag.clone();
    let handler = move || {
        if set.swap(true, Relaxed) {
            std::process::exit(KILLED);
        }
    };
    // Without a handler Ctrl-C still ends the run, only with no report.
    drop(ctrlc::set_handler(handler));
    flag
}

impl Arguments {
    fn load(&self) -> Result<Model, Error> {
        let definitions =
            self.definitions.iter().map(|definition| definition.split_once('=').unwrap_or((definition, "1")));
        let loader = definitions.fold(Model::loader(), |loader, (name, value)| loader.define(name, value));
        self.include_dirs.iter().fold(loader, |loader, directory| loader.include_dir(directory)).load(&self.model)
    }

    fn configure<'m>(&self, checker: Checker<'m>) -> Checker<'m> {
        fn set<'m, T>(
            checker: Checker<'m>,
            value: Option<T>,
            option: fn(Checker<'m>, T) -> Checker<'m>,
        ) -> Checker<'m> {
            value.into_iter().fold(checker, option)
        }
        let search = match self.search {
            Order::Bfs => Search::BreadthFirst,
            Order::Dfs => Search::DepthFirst,
        };
        let only = (!self.check.is_empty()).then(|| self.check.iter().filter(|what| *what != "none").chain(&self.ltl));
        let checker = checker.search(search).store(self.store).reduce(!self.no_reduce).keep_going(self.keep_going);
        let checker = set(checker, self.fair.map(Fairness::from), Checker::fairness);
        let checker = self.fair_process.iter().fold(checker, |it, (name, how)| it.process_fairness(name, *how));
        let checker = self.fair_option.iter().fold(checker, |it, (label, how)| it.option_fairness(label, *how));
        let checker = set(checker, only, Checker::only);
        let checker = set(checker, self.threads.map(NonZeroUsize::get), Checker::threads);
        let checker = set(checker, self.max_states, Checker::max_states);
        let checker = set(checker, self.max_depth, Checker::max_depth);
        let checker = set(checker, self.max_memory.map(|it| it.try_into().unwrap_or(usize::MAX)), Checker::max_memory);
        set(checker, self.max_time, Checker::max_time)
    }
}
