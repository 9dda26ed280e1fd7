//! The limits that depend on the clock or on the user, and so can end a search at any point.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Guide;
use crate::memory::Account;
use crate::{Options, Reason, Statistics};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// The options of one check, and its clock.
pub(crate) struct Limits<'a> {
    pub(crate) options: &'a Options,
    /// The states after which this search gives way to the others of its check.
    pub(super) allowance: Option<usize>,
    /// The one run that a replay may follow.
    pub(super) guide: Option<&'a Guide>,
    /// The other ranks that take part in every search.
    #[cfg(feature = "cluster")]
    pub(super) link: Option<&'a crate::cluster::Link>,
    /// Whether each of them runs the whole of this search by itself.
    #[cfg(feature = "cluster")]
    pub(super) is_replica: bool,
    /// The bytes that the model holds outside any search.
    model_memory: Arc<AtomicUsize>,
    started: Instant,
    next_progress: Mutex<Duration>,
}

impl<'a> Limits<'a> {
    pub(crate) fn start(options: &'a Options, model_memory: Arc<AtomicUsize>) -> Self {
        Self {
            options,
            allowance: None,
            guide: None,
            #[cfg(feature = "cluster")]
            link: None,
            #[cfg(feature = "cluster")]
            is_replica: false,
            model_memory,
            started: Instant::now(),
            next_progress: Mutex::new(PROGRESS_INTERVAL),
        }
    }

    /// Confines every search to one run.
    pub(crate) fn along(self, guide: &'a Guide) -> Self {
        Self { guide: Some(guide), ..self }
    }

    /// Shares every search with the ranks on `link`.
    #[cfg(feature = "cluster")]
    pub(crate) fn linked(self, link: &'a crate::cluster::Link) -> Self {
        Self { link: Some(link), ..self }
    }

    #[cfg(feature = "cluster")]
    pub(super) fn for_replica(&self) -> Self {
        Self { is_replica: true, ..self.with_allowance(self.allowance) }
    }

    /// The limits of one search, on the same clock.
    pub(crate) fn with_allowance(&self, allowance: Option<usize>) -> Self {
        Self {
            allowance,
            model_memory: self.model_memory.clone(),
            next_progress: Mutex::new(self.elapsed() + PROGRESS_INTERVAL),
            ..*self
        }
    }

    /// The memory of a new search.
    pub(super) fn account(&self) -> Account {
        Account::new(self.options.max_memory, self.model_memory.clone())
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether the search may go on.
    pub(crate) fn check(&self) -> Result<(), Reason> {
        let Options { interrupt, max_time, .. } = self.options;
        if interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            return Err(Reason::Interrupted);
        }
        #[cfg(feature = "cluster")]
        self.link.map_or(Ok(()), |link| link.check().map_err(|lost| lost.0))?;
        max_time.filter(|&limit| self.elapsed() > limit).map_or(Ok(()), |limit| Err(Reason::TimeLimit(limit)))
    }

    /// Like [`Self::check`], and reports the progress of the search when that is due.
    pub(crate) fn poll(&self, statistics: impl FnOnce() -> Statistics) -> Result<(), Reason> {
        self.check()?;
        if let Some(progress) = &self.options.progress
            && let Ok(mut next) = self.next_progress.try_lock()
            && self.elapsed() >= *next
        {
            *next = self.elapsed() + PROGRESS_INTERVAL;
            progress(&Statistics { time: self.elapsed(), ..statistics() });
        }
        Ok(())
    }
}
