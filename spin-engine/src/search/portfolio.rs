//! Runs decision diagrams beside an explicit search that is no longer small, and takes the first answer.
//!
//! Which is first goes by work and not by the clock. At some of its levels the explicit search grants the diagrams a share of
//! work that depends only on the states that each has found. With a second core it goes on meanwhile, but hears the outcome
//! of each grant before it makes the next or ends. So the answer is the same on every run, and for any number of threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

use super::diagram::DiagramSearch;
use super::{Exploration, Goal, Limits};
use crate::cutoff::Cutoff;
use crate::system::TransitionSystem;
use crate::threads::{self, CORES};

/// The states at which an explicit search is no longer small.
const SMALL: usize = 100_000;

/// The diagrams get this share of the time that the explicit search needs for the states that they have found. It has at
/// least that many, so it is slowed by no more. PERF: their work is rated a fifth too high, so that comes to two fifths.
const SHARE: f64 = 0.46;

/// Even if they find none, they get this share of its time, and that of so many states to choose an order.
const LEAST: f64 = 0.17;
const START: f64 = 100_000.0;

/// However far ahead they are, they get no more than this many times its time.
const MOST: f64 = 8.0;

/// The same model as that of an explicit search, for decision diagrams.
pub struct Rival<'a> {
    pub system: &'a dyn TransitionSystem,
    /// Whether the explicit search leaves states out, so that it may end sooner than the diagrams' count says.
    pub is_reduced: bool,
    /// How many ordinary states take as long as one of its own.
    pub cost: usize,
    /// If the two searches must not run at once, this runs each slice of the diagrams.
    pub aside: Option<Aside<'a>>,
}

type Aside<'a> = &'a (dyn Fn(&mut dyn FnMut()) + Sync);

/// Where the explicit search has got to.
struct Grant {
    states: usize,
    /// The goals that it has reached.
    reached: Vec<usize>,
    /// Whether its levels have narrowed, so that it is likely to end soon.
    is_waning: bool,
    /// Whether it has run out of memory, so that the diagrams are the last hope.
    is_last: bool,
}

/// The explicit search's end of the line to the diagrams. They hang up when they give up.
#[derive(Default)]
struct Line {
    ends: Option<(Sender<Grant>, Receiver<Option<Exploration>>)>,
    /// The states at the latest grant, and whether its outcome is still to be heard.
    states: usize,
    is_waiting: bool,
    answer: Option<Exploration>,
    /// The states up to the latest level, and in the widest.
    seen: usize,
    widest: usize,
}

/// Like [`super::explore`], with decision diagrams beside it. If the result has a `count`, it is of the rival's system.
pub fn race(system: &dyn TransitionSystem, rival: &Rival<'_>, goals: &[Goal], limits: &Limits<'_>) -> Exploration {
    std::thread::scope(|scope| {
        let line = Mutex::new(Line::default());
        let is_answered = |states: usize, reached: &mut dyn Iterator<Item = usize>| {
            let line = &mut *line.lock().expect(NO_PANIC);
            let width = states.saturating_sub(std::mem::replace(&mut line.seen, states));
            line.widest = line.widest.max(width);
            if states * rival.cost >= SMALL && states > line.states + line.states / 4 && !line.is_answered() {
                line.ends.get_or_insert_with(|| rival.start(scope, goals, limits));
                line.grant(Grant {
                    states,
                    reached: reached.collect(),
                    is_waning: 4 * width < 3 * line.widest,
                    is_last: false,
                });
                if rival.aside.is_some() || limits.settings.threads.map_or(*CORES, NonZeroUsize::get) == 1 {
                    line.is_answered();
                }
            }
            line.answer.is_some()
        };
        let explicit = super::explore(system, None, goals, &limits.racing(&is_answered));
        let mut line = line.into_inner().expect(NO_PANIC);
        if !line.is_answered() && explicit.gap == Some(Cutoff::MemoryLimit) {
            let reached = (0..goals.len()).filter(|&goal| explicit.paths[goal].is_some()).collect();
            line.grant(Grant { states: line.states, reached, is_waning: false, is_last: true });
            line.is_answered();
        }
        line.answer.unwrap_or(explicit)
    })
}

const NO_PANIC: &str = "no thread panics with the line";

impl Line {
    fn grant(&mut self, grant: Grant) {
        // A wide level counts for less as the search goes on, or one early burst would shut the diagrams out for good.
        (self.states, self.widest) = (grant.states, self.widest - self.widest / 16);
        self.is_waiting = self.ends.as_ref().is_some_and(|(grants, _)| grants.send(grant).is_ok());
    }

    /// Waits for the outcome of the latest grant.
    fn is_answered(&mut self) -> bool {
        if let Some((_, answers)) = self.ends.as_ref().filter(|_| std::mem::take(&mut self.is_waiting)) {
            self.answer = answers.recv().ok().flatten();
        }
        self.answer.is_some()
    }
}

impl Rival<'_> {
    fn start<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        goals: &'s [Goal],
        limits: &'s Limits<'_>,
    ) -> (Sender<Grant>, Receiver<Option<Exploration>>) {
        let ((grants, granted), (answer, answers)) = (channel(), channel());
        // If the system refuses the thread, the line is dead.
        drop(threads::spawn_deep(scope, move || self.serve(goals, &limits.with_allowance(None), &granted, &answer)));
        (grants, answers)
    }

    /// Works off the `grants` until it gives up, which a limit or a model that it cannot take makes it do.
    fn serve(
        &self,
        goals: &[Goal],
        limits: &Limits<'_>,
        grants: &Receiver<Grant>,
        answers: &Sender<Option<Exploration>>,
    ) {
        let (account, mut search) = (limits.account(), None);
        for grant in grants {
            let mut outcome = None;
            let mut work = || {
                let search = search.get_or_insert_with(|| DiagramSearch::new(self.system, goals, limits, &account));
                outcome = search.as_mut().ok().and_then(|search| self.work_off(&grant, search));
            };
            match self.aside {
                Some(aside) => aside(&mut work),
                None => work(),
            }
            let is_ahead = matches!(&search, Some(Ok(search)) if search.states() > grant.states as f64);
            match outcome {
                // Its memory is of more use to the explicit search.
                Some(None) if !is_ahead && !account.has_room(2 * account.peak()) => return,
                Some(answer) => _ = answers.send(answer),
                None => return,
            }
        }
    }

    /// Advances `search` by as much as `grant` allows. Gives its answer if it has one, and `None` if it gives up.
    fn work_off(&self, grant: &Grant, search: &mut DiagramSearch<'_>) -> Option<Option<Exploration>> {
        grant.reached.iter().for_each(|&goal| search.sight(goal));
        loop {
            let (explicit, found) = (grant.states as f64, search.states());
            let most = match (grant.is_last, self.is_reduced) {
                (true, _) => MOST * MOST,
                _ if grant.is_waning && found < 2.0 * explicit => return Some(None),
                (false, true) => SHARE,
                (false, false) => MOST,
            };
            let share = (SHARE * found).min(most * explicit).max(LEAST * explicit + START / self.cost as f64);
            if search.next_effort() as f64 > share * self.cost as f64 {
                return Some(None);
            }
            if let Some(answer) = search.advance(found > explicit).ok()? {
                let is_cut = answer.gap.as_ref().is_some_and(Cutoff::is_external);
                return (!is_cut).then_some(Some(answer));
            }
        }
    }
}
