//! The default check of modules: the explicit engine and the symbolic ones side by side. The first whole answer wins.
//!
//! The side that suits the model starts alone, so that an easy model always gets the same report. The other joins it once
//! it turns out to have much to do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use spin_lang::module::Role;

use crate::front::modules::circuit::combinations;
use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::property::problem::Problem;
use crate::report::{PropertyReport, Reason, Report, Verdict};
use crate::symbolic::{self, Question};

/// The head start of the explicit engine, in steps. A solver's ends at the depth that it has by itself.
const HEAD_START: u64 = 1 << 18;

/// The head start of either side ends after this long.
const LONGEST_HEAD_START: Duration = Duration::from_secs(3);

/// The explicit engine tries every input in every state. With more than a few it does not lead, and with more than many it
/// is the last resort.
const FEW_INPUT_VALUES: usize = 1 << 14;
const MANY_INPUT_VALUES: usize = 1 << 20;

/// The bytes that the explicit engine may take for states that may have no end, unless the check has a `max_memory`.
const ENDLESS_MEMORY: usize = 1 << 30;

/// The first limit on states, where they may have no end.
const FIRST_STATE_LIMIT: usize = 1 << 12;

const POLL: Duration = Duration::from_millis(10);

type Checked = Result<Report, ConfigError>;

type Side<'a> = Box<dyn FnOnce(&Options) -> Checked + Send + 'a>;

/// Checks `problem` and `question`, which are the same model. `again` makes another such problem.
///
/// # Errors
/// As for [`check`](super::check), or if the system is not finite, for [`symbolic::check`].
pub fn race<'a>(
    problem: Problem,
    again: &'a (dyn Fn() -> Option<Problem> + Sync),
    question: Question,
    options: &Options,
) -> Checked {
    let (started, plan) = (Instant::now(), Plan::of(&question));
    let explicit: Side<'a> =
        Box::new(
            move |options| {
                if plan.is_finite { super::check(problem, options) } else { deepen(problem, again, options) }
            },
        );
    let symbolic: Side<'a> = Box::new(|options| symbolic::check(question, options));
    let (explicit, symbolic) = if plan.explicit_leads {
        let (leader, follower) = plan.run(explicit, symbolic, options, started);
        (Some(leader), follower)
    } else {
        let (leader, follower) = plan.run(symbolic, explicit, options, started);
        (follower, Some(leader))
    };
    let mut report = combine(explicit, symbolic, plan)?;
    report.statistics.time = started.elapsed();
    Ok(report)
}

/// What decides which side leads, and when the other joins it.
#[derive(Clone, Copy)]
struct Plan {
    is_finite: bool,
    /// How many combinations of values the inputs have.
    input_values: usize,
    explicit_leads: bool,
}

impl Plan {
    fn of(question: &Question) -> Self {
        let is_finite = question.system.is_finite();
        let inputs = question.system.visible().filter(|(_, it)| it.role == Role::Input);
        let input_values = combinations(inputs.map(|(_, it)| &it.ty));
        Self { is_finite, input_values, explicit_leads: is_finite && input_values <= FEW_INPUT_VALUES }
    }

    /// The options of the leader, which raise `is_large` once it has used up its head start.
    fn leader_options(self, mut options: Options, is_large: Arc<AtomicBool>) -> Options {
        let progress = options.settings.progress.take();
        options.settings.progress = Some(Arc::new(move |now| {
            let is_past =
                if self.explicit_leads { now.transitions > HEAD_START } else { now.depth > symbolic::DEFAULT_DEPTH };
            is_large.fetch_or(is_past, Relaxed);
            if let Some(progress) = &progress {
                progress(now);
            }
        }));
        options
    }

    /// The options of the follower, which starts when so much time has `elapsed`.
    fn follower_options(self, mut options: Options, elapsed: Duration) -> Options {
        let settings = &mut options.settings;
        settings.progress = None;
        settings.max_memory = settings.max_memory.or((!self.is_finite).then_some(ENDLESS_MEMORY));
        settings.max_time = settings.max_time.map(|it| it.saturating_sub(elapsed));
        options
    }

    /// Whether the follower should join a leader that is still running.
    fn is_follower_due(self, is_large: bool, elapsed: Duration) -> bool {
        self.input_values <= MANY_INPUT_VALUES
            && (is_large && (self.explicit_leads || !self.is_finite) || elapsed > LONGEST_HEAD_START)
    }

    /// Whether the `result` of one side stops the other.
    fn ends_race(self, result: &Checked, is_leader: bool) -> bool {
        // The states of a system that is not finite may never run out, so they are not waited for.
        result.as_ref().map_or(is_leader && self.explicit_leads, is_final) || is_leader && !self.is_finite
    }

    /// Runs each side on a thread. The `follower` has no result if the race is over before it is due.
    fn run<'a>(
        self,
        leader: Side<'a>,
        follower: Side<'a>,
        options: &Options,
        started: Instant,
    ) -> (Checked, Option<Checked>) {
        let [stop, is_large] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
        let mut stoppable = options.clone();
        stoppable.settings.interrupt = Some(stop.clone());
        thread::scope(|scope| {
            let (stop, caller) = (&*stop, thread::current());
            let start = |side: Side<'a>, options: Options, is_leader: bool| {
                let caller = caller.clone();
                let work = move || {
                    let result = side(&options);
                    stop.fetch_or(self.ends_race(&result, is_leader), Relaxed);
                    caller.unpark();
                    result
                };
                let builder = thread::Builder::new().stack_size(symbolic::STACK);
                builder.spawn_scoped(scope, work).expect("a check needs threads")
            };
            let wait = |is_due: &dyn Fn() -> bool| {
                while !is_due() && !stop.load(Relaxed) {
                    stop.fetch_or(options.settings.interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed)), Relaxed);
                    thread::park_timeout(POLL);
                }
            };
            let leader = start(leader, self.leader_options(stoppable.clone(), is_large.clone()), true);
            wait(&|| leader.is_finished() || self.is_follower_due(is_large.load(Relaxed), started.elapsed()));
            let later = self.follower_options(stoppable, started.elapsed());
            let follower = (!stop.load(Relaxed)).then(|| start(follower, later, false));
            wait(&|| leader.is_finished() && follower.as_ref().is_none_or(ScopedJoinHandle::is_finished));
            let join =
                |side: ScopedJoinHandle<'_, Checked>| side.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
            (join(leader), follower.map(join))
        })
    }
}

/// One result from those of the sides that ran. A side's refusal counts only if the other cannot stand in for it.
fn combine(explicit: Option<Checked>, symbolic: Option<Checked>, plan: Plan) -> Checked {
    let Plan { is_finite, explicit_leads, .. } = plan;
    match (explicit, symbolic) {
        (Some(Ok(explicit)), Some(Ok(symbolic))) if explicit_leads => Ok(better(explicit, symbolic)),
        (Some(Ok(explicit)), Some(Ok(symbolic))) => Ok(better(symbolic, explicit)),
        (Some(Ok(mut explicit)), Some(Err(cause))) if is_finite => {
            if !is_answer(&explicit) {
                explicit.missing.push(format!("only the explicit engine ran: {cause}"));
            }
            Ok(explicit)
        }
        (Some(explicit @ Err(_)), _) if is_finite => explicit,
        (explicit, symbolic) => symbolic.or(explicit).expect("one side has led"),
    }
}

/// Searches states that may have no end, under a limit that grows, so as to stop soon after the first violation.
fn deepen(mut problem: Problem, again: &dyn Fn() -> Option<Problem>, options: &Options) -> Checked {
    let (mut options, mut states) = (options.clone(), FIRST_STATE_LIMIT);
    loop {
        options.settings.max_states = Some(states);
        let mut report = super::check(problem, &options)?;
        let is_violated = report.verdict() == Verdict::Violated && !options.settings.keep_going;
        let mut is_cut = false;
        for property in report.properties.iter_mut().filter(|it| matches!(it.reason, Some(Reason::StateLimit(_)))) {
            is_cut = true;
            if is_violated {
                property.reason = Some(Reason::OtherViolation);
            }
        }
        match (is_cut && !is_violated).then(again).flatten() {
            Some(next) => (problem, states) = (next, states.saturating_mul(4)),
            None => return Ok(report),
        }
    }
}

/// Whether no other engine could say more.
fn is_answer(report: &Report) -> bool {
    let is_settled =
        |it: &PropertyReport| matches!(it.reason(), None | Some(Reason::RunTimeError | Reason::OtherViolation));
    report.gap.is_none() && report.properties.iter().all(is_settled)
}

/// A counterexample from a depth-first probe is kept only if the others find no shortest one.
fn is_final(report: &Report) -> bool {
    is_answer(report) && !report.remarks.probed
}

/// The report that says more, with whatever only the other has decided.
fn better(leader: Report, follower: Report) -> Report {
    let (mut report, other) =
        if is_final(&follower) && !is_final(&leader) { (follower, leader) } else { (leader, follower) };
    let was_probed = report.remarks.probed;
    for property in other.properties.into_iter().filter(|it| it.verdict != Verdict::Incomplete) {
        let has_trace = property.trace.is_some();
        match report.properties.iter_mut().find(|it| it.name == property.name) {
            Some(known) if known.verdict == Verdict::Incomplete || was_probed && known.trace.is_some() => {
                *known = property
            }
            Some(_) => continue,
            None => report.properties.push(property),
        }
        if has_trace {
            report.remarks.merge_about_traces(other.remarks);
        }
    }
    if !is_answer(&report) {
        let missing = Vec::from_iter(other.missing.into_iter().filter(|it| !report.missing.contains(it)));
        report.missing.extend(missing);
    }
    report
}
