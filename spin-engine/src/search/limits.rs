//! The limits that depend on the clock or on the user, and so can end a search at any point.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Guide;
use crate::cutoff::Cutoff;
use crate::memory::{Account, Budget};
use crate::settings::Settings;
use crate::statistics::Statistics;
use crate::watchdog;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Is told the number of states and the goals that are reached, and says whether another engine has the answer.
type IsAnswered<'a> = &'a (dyn Fn(usize, &mut dyn Iterator<Item = usize>) -> bool + Sync);

/// The settings of one check, and its clock.
pub struct Limits<'a> {
    pub settings: &'a Settings,
    /// The states after which this search gives way to the others of its check.
    pub(super) allowance: Option<usize>,
    /// Is told the number of states now and then, and says whether this search is to give way already.
    gives_way: Option<&'a (dyn Fn(usize) -> bool + Sync)>,
    rival: Option<IsAnswered<'a>>,
    /// The states of the search beside which this one has a turn, if it does.
    pub beside: usize,
    pub(super) may_probe: bool,
    /// The one run that a replay may follow.
    pub(super) guide: Option<&'a Guide>,
    /// The other ranks that take part in every search.
    pub(super) link: Option<&'a crate::cluster::Transport>,
    budget: Arc<Budget>,
    started: Instant,
    next_progress: Mutex<Duration>,
}

impl<'a> Limits<'a> {
    /// `model_memory` counts the bytes that the model holds outside any search.
    pub fn start(settings: &'a Settings, model_memory: Arc<AtomicUsize>) -> Self {
        let started = Instant::now();
        watchdog::start_clock(started);
        Self {
            settings,
            allowance: None,
            gives_way: None,
            rival: None,
            beside: 0,
            may_probe: true,
            guide: None,
            link: None,
            budget: Budget::new(settings.max_memory, model_memory),
            started,
            next_progress: Mutex::new(PROGRESS_INTERVAL),
        }
    }

    /// Confines every search to one run.
    pub fn along(self, guide: &'a Guide) -> Self {
        Self { guide: Some(guide), ..self }
    }

    /// Shares every search with the ranks on `link`.
    pub fn linked(self, link: &'a crate::cluster::Transport) -> Self {
        Self { link: Some(link), ..self }
    }

    /// The limits of one search, on the same clock.
    pub fn with_allowance(&self, allowance: Option<usize>) -> Self {
        Self {
            allowance,
            gives_way: None,
            rival: None,
            beside: 0,
            budget: self.budget.clone(),
            next_progress: Mutex::new(self.elapsed() + PROGRESS_INTERVAL),
            ..*self
        }
    }

    /// The same limits, for a search that also stops when `gives_way` says so of its number of states.
    pub fn giving_way<'b>(&'b self, gives_way: &'b (dyn Fn(usize) -> bool + Sync)) -> Limits<'b> {
        Limits { gives_way: Some(gives_way), beside: self.beside, ..self.with_allowance(self.allowance) }
    }

    /// The same limits, for a search that has a `rival`.
    pub(super) fn racing<'b>(&'b self, rival: IsAnswered<'b>) -> Limits<'b> {
        let Self { gives_way, beside, .. } = *self;
        Limits { rival: Some(rival), gives_way, beside, ..self.with_allowance(self.allowance) }
    }

    pub(super) fn is_answered(&self, states: usize, mut reached: impl Iterator<Item = usize>) -> bool {
        self.rival.is_some_and(|is_answered| is_answered(states, &mut reached))
    }

    /// Whether the settings leave the choice of the engine open: they ask for no kind of search, and count no states.
    pub fn leave_engine_open(&self) -> bool {
        let Settings { search, store, swarm, max_states, max_depth, .. } = *self.settings;
        (search, store, swarm, max_states, max_depth) == Default::default() && !self.is_confined()
    }

    /// Whether a search follows a trail, or is shared by a cluster.
    pub fn is_confined(&self) -> bool {
        self.guide.is_some() || self.link.is_some()
    }

    /// Whether a search that has so many `states` has had its allowance.
    pub(super) fn is_spent(&self, states: usize) -> bool {
        self.allowance.is_some_and(|allowance| states > allowance)
    }

    /// Whether a search that has so many `states` is to stop for the sake of the rest of its check. Other searches may
    /// run meanwhile.
    pub fn gives_way(&self, states: usize) -> bool {
        self.is_spent(states) || self.gives_way.is_some_and(|gives_way| gives_way(states))
    }

    /// The first `message` that any rank of a cluster has, so that all come to the same verdict. `None` outside one.
    pub fn first_of_all_ranks(&self, message: Option<String>) -> Option<Option<String>> {
        Some(self.link?.gather("message", &message).ok()?.into_iter().flatten().next())
    }

    /// The memory of a new search.
    pub(super) fn account(&self) -> Account {
        Account::new(self.budget.clone())
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether the search may go on.
    pub fn check(&self) -> Result<(), Cutoff> {
        self.check_at(self.elapsed())
    }

    fn check_at(&self, time: Duration) -> Result<(), Cutoff> {
        let lost = || self.link.and_then(|link| link.check().err()).map(|lost| lost.0);
        self.settings.limit_reached(time).or_else(watchdog::stopped).or_else(lost).map_or(Ok(()), Err)
    }

    /// Like [`Self::check`], and reports the progress of the search when that is due.
    pub fn poll(&self, statistics: impl FnOnce() -> Statistics) -> Result<(), Cutoff> {
        let time = self.elapsed();
        self.check_at(time)?;
        if let Ok(mut next) = self.next_progress.try_lock()
            && time >= *next
        {
            *next = time + PROGRESS_INTERVAL;
            let statistics = Statistics { time, ..statistics() };
            watchdog::publish(statistics);
            if let Some(progress) = &self.settings.progress {
                progress(&statistics);
            }
        }
        Ok(())
    }
}
