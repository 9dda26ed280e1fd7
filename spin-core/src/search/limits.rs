//! The limits that depend on the clock or on the user, and so can end a search at any point.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::{Options, Reason, Statistics};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// The options of one check, and its clock.
pub(crate) struct Limits<'a> {
    pub(crate) options: &'a Options,
    /// The states after which this search gives way to the others of its check.
    pub(super) allowance: Option<usize>,
    started: Instant,
    next_progress: Mutex<Duration>,
}

impl<'a> Limits<'a> {
    pub(crate) fn start(options: &'a Options) -> Self {
        Self { options, allowance: None, started: Instant::now(), next_progress: Mutex::new(PROGRESS_INTERVAL) }
    }

    /// The limits of one search, on the same clock.
    pub(crate) fn with_allowance(&self, allowance: Option<usize>) -> Self {
        Self { allowance, next_progress: Mutex::new(self.elapsed() + PROGRESS_INTERVAL), ..*self }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether the search may go on. Reports its progress when that is due.
    pub(super) fn poll(&self, statistics: impl FnOnce() -> Statistics) -> Result<(), Reason> {
        let Options { interrupt, max_time, progress, .. } = self.options;
        if interrupt.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            return Err(Reason::Interrupted);
        }
        if let Some(limit) = max_time.filter(|&limit| self.elapsed() > limit) {
            return Err(Reason::TimeLimit(limit));
        }
        if let Some(progress) = progress
            && let Ok(mut next) = self.next_progress.try_lock()
            && self.elapsed() >= *next
        {
            *next = self.elapsed() + PROGRESS_INTERVAL;
            progress(&Statistics { time: self.elapsed(), ..statistics() });
        }
        Ok(())
    }
}
