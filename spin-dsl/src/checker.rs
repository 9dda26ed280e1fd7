//! The options of a check.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use spin_core::Options;

use crate::error::or_panic;
use crate::{Engine, Error, Fairness, Model, Report, Search, Solver, Statistics, Store};

/// A check of one model, with options. It comes from [`Model::checker`].
///
/// No option can turn a violation into a proof: a search that a limit cuts short is
/// [`Incomplete`](crate::Verdict::Incomplete).
///
/// ```
/// # use spin_dsl::prelude::*;
/// let endless = promela! { int n; active proctype count() { do :: n++; assert(n != 0) od } };
/// assert_eq!(endless.checker().max_states(1000).run().verdict(), Verdict::Incomplete);
/// ```
#[derive(Clone)]
#[must_use = "a checker does nothing until `run` is called"]
pub struct Checker<'m> {
    pub(crate) model: &'m Model,
    pub(crate) options: Options,
}

impl<'m> Checker<'m> {
    pub(crate) fn new(model: &'m Model) -> Self {
        Self { model, options: Options::default() }
    }

    /// Checks only these properties, and says nothing of the others. With none, it explores and counts, and
    /// [`Report::assert_holds`] fails.
    ///
    /// Unless `assertions` is among them a failing Promela assertion is stepped over, but a run-time error is reported.
    pub fn only(mut self, properties: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.only = Some(properties.into_iter().map(Into::into).collect());
        self
    }

    /// Counts only the infinite runs that are this fair to every process. By default all runs count.
    ///
    /// As in SPIN, a process that waits to receive in a rendezvous is not enabled, and a process may always prefer one
    /// of its options to another.
    pub fn fairness(mut self, fairness: Fairness) -> Self {
        self.options.fairness.default = fairness;
        self
    }

    /// Overrides [`Self::fairness`] for all processes of a proctype, such as `"worker"`, or for one, `"worker[2]"`.
    pub fn process_fairness(mut self, process: impl Into<String>, fairness: Fairness) -> Self {
        self.options.fairness.processes.push((process.into(), fairness));
        self
    }

    /// Counts only the runs that are this fair to the option with that label, in each process that has it.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! {
    ///     chan wire = [0] of { bit };
    ///     bool arrived;
    ///     active proctype sender() { do :: wire!1 od }
    ///     active proctype link() { do :: wire?_ -> if :: deliver: arrived = true :: skip fi od }
    ///     ltl arrives { <> arrived }
    /// };
    /// model.checker().fairness(Fairness::Strong).run().assert_violated("arrives");
    /// model.checker().option_fairness("deliver", Fairness::Strong).run().assert_holds();
    /// ```
    pub fn option_fairness(mut self, label: impl Into<String>, fairness: Fairness) -> Self {
        self.options.fairness.options.push((label.into(), fairness));
        self
    }

    /// The engine. By default the checker chooses, as [`Engine`] describes.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.options.engine = Some(engine);
        self
    }

    /// The solver that the engines for modules ask. The default is the `z3` on the path.
    pub fn solver(mut self, solver: Solver) -> Self {
        self.options.solver = solver;
        self
    }

    /// Writes all that is said to the solver to a file that it can run, with its answers as comments.
    pub fn save_queries(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.query_log = Some(path.into());
        self
    }

    /// The order of the safety search. The default is breadth-first.
    pub fn search(mut self, search: Search) -> Self {
        self.options.settings.search = search;
        self
    }

    /// How states are kept. The default is lossless, and compresses them when that pays.
    ///
    /// A [lossy](Store::is_lossy) store can miss violations. It searches depth-first on one core, and where it finds none
    /// the verdict is `Incomplete`, with an estimate of the coverage.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! { byte n; active proctype count() { do :: n++ od } };
    /// model.checker().store(Store::Tree).run().assert_holds();
    /// assert_eq!(model.checker().store(Store::Bitstate).run().verdict(), Verdict::Incomplete);
    /// ```
    pub fn store(mut self, store: Store) -> Self {
        self.options.settings.store = store;
        self
    }

    /// Whether to shorten the traces that a depth-first search finds, by searching breadth-first around them.
    ///
    /// That takes some 32 MiB. The result is a shortest trace if they cover the model, and otherwise need not be.
    pub fn shorten(mut self, shorten: bool) -> Self {
        self.options.settings.shorten = shorten;
        self
    }

    /// Whether to use the reductions that are sound for each property, as is the default. They change no verdict.
    /// With `false`, symmetry and the folding of modules' inputs are off too, and [`Report::states`] counts the plain
    /// state graph.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! { active [4] proctype count() { byte n; n++; n++; assert(n == 2) } };
    /// assert!(model.check().states() < 10);
    /// assert!(model.checker().reduce(false).run().states() > 256);
    /// ```
    pub fn reduce(mut self, reduce: bool) -> Self {
        self.options.unreduced = !reduce;
        self
    }

    /// For the checker's own tests: compares every cached or reduced step with a fresh one, and panics at a difference.
    #[doc(hidden)]
    pub fn audit(mut self) -> Self {
        self.options.audit = true;
        self
    }

    /// Hunts for violations with this many small, lossy searches across the cores, each unlike the others. It can miss
    /// some, and where it finds none the verdict is `Incomplete`. The default, 0, is one ordinary search.
    ///
    /// It overrides [`Self::store`], and what it finds depends on the timing of threads.
    pub fn swarm(mut self, searches: usize) -> Self {
        self.options.settings.swarm = searches;
        self
    }

    /// Makes a swarm or a lossy store miss other states. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.settings.seed = seed;
        self
    }

    /// The most threads to use. The default, and 0, share the machine's cores with the other checks of this process.
    /// Results do not depend on it, except those of a [swarm](Self::swarm). With more than one, decision diagrams now and
    /// then run beside them on one of their own.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.settings.threads = NonZeroUsize::new(threads);
        self
    }

    /// Whether to decide every property, however long that takes. By default, once one is violated the others get about
    /// a million more states.
    ///
    /// Either way, a search that has passed about two million states now and then looks depth-first for a deep
    /// violation, whose trace may not be the shortest. Nor may one from a [reduced](Self::reduce) search. The report says
    /// when either applies.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.options.settings.keep_going = keep_going;
        self
    }

    /// Stops once more than this many states are stored. A breadth-first search first finishes its level.
    pub fn max_states(mut self, states: usize) -> Self {
        self.options.settings.max_states = Some(states);
        self
    }

    /// Looks at no run longer than this many steps. With a solver it also bounds k, and rules out PDR unless that is
    /// chosen.
    pub fn max_depth(mut self, steps: usize) -> Self {
        self.options.settings.max_depth = Some(steps);
        self
    }

    /// Stays within this many bytes. By default a check takes what the machine and the process's cgroups have free.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.options.settings.max_memory = Some(bytes);
        self
    }

    /// Stops searching after this long, even within a step. A step that never returns is named in the report, and its
    /// thread is left running. With no limit, that happens after ten seconds.
    pub fn max_time(mut self, time: Duration) -> Self {
        self.options.settings.max_time = Some(time);
        self
    }

    /// Stops, with a report of what is known so far, once `flag` is set.
    pub fn interrupt_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.options.settings.interrupt = Some(flag);
        self
    }

    /// Calls `progress` a few times a second during a long search.
    ///
    /// By default a long check under Cargo writes a line to standard error now and then, unless `SPIN_PROGRESS=0`.
    pub fn on_progress(mut self, progress: impl Fn(&Statistics) + Send + Sync + 'static) -> Self {
        self.options.settings.progress = Some(Arc::new(progress));
        self
    }

    /// Shares the check with the other ranks of `cluster`, each of which keeps a part of the states. They all make this
    /// same call on the same model, and get the same verdicts and traces. Threads, memory and time are for each to choose.
    ///
    /// It is an error to ask for a depth-first or lossy search, for a property that needs a search for cycles, or for a
    /// model whose states hold any Rust value but `bool` and integers of up to 32 bits. If a rank is lost or never shows
    /// up, the check is incomplete.
    ///
    /// ```no_run
    /// # use spin_dsl::{Cluster, prelude::*};
    /// let model = promela! { byte n; active [9] proctype add() { n++; assert(n <= 9) } };
    /// let rank = std::env::var("SLURM_PROCID")?.parse()?;
    /// model.checker().cluster(Cluster::from_file("hosts.txt", rank)?).run().assert_holds();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "cluster")]
    pub fn cluster(mut self, cluster: crate::Cluster) -> Self {
        self.options.settings.cluster = Some(cluster);
        self
    }

    /// Runs the check.
    ///
    /// # Panics
    /// Where [`Self::try_run`] gives an error.
    #[track_caller]
    pub fn run(self) -> Report {
        or_panic(self.try_run())
    }

    /// Runs the check.
    ///
    /// # Errors
    /// If the model was put together wrongly, or an option names something that it does not have.
    #[track_caller]
    pub fn try_run(mut self) -> Result<Report, Error> {
        self = self.with_progress();
        if let Some(system) = &self.model.system {
            self.options.fairness.label_processes(system);
        }
        if self.uses_solver() {
            return crate::symbolic::check(self.model, &self.options);
        }
        let problem = self.model.problem_of(self.options.only.as_deref());
        if self.model.system().is_ok() && self.options.engine != Some(Engine::Explicit) {
            return crate::symbolic::check_finite(self.model, problem, &self.options);
        }
        spin_core::check(problem?, &self.options).map_err(Error::usage)
    }

    /// Reports its progress in the default way, unless it was given another.
    #[track_caller]
    pub(crate) fn with_progress(mut self) -> Self {
        if self.options.settings.progress.is_none() {
            self.options.settings.progress = crate::progress::under_cargo();
        }
        self
    }

    pub(crate) fn uses_solver(&self) -> bool {
        let is_infinite = || self.model.system.as_ref().is_some_and(|system| !system.is_finite());
        self.options.engine.map_or_else(is_infinite, |engine| !matches!(engine, Engine::Explicit | Engine::Diagram))
    }
}
