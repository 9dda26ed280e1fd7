//! Compares cached steps with fresh ones, and writes with the access log, after LTSmin's `--pins-check`. For tests.
//!
//! A read that is missing from the log shows as a cached step that differs.

use std::ops::Range;

use spin_engine::system::{Batch, Expander, WORD};

use super::TransitionCache;
use super::tracer::Bytes;
use crate::machine::scheduler::Recorder;
use crate::machine::scheduler::groups::Action;

impl<R: Recorder> TransitionCache<'_, R> {
    /// Checks the `steps` in `out` against those of `pids` in `state`, or else against all its steps.
    #[cold]
    pub(super) fn audit(
        &mut self,
        state: &[u8],
        pids: Option<Range<usize>>,
        out: &Batch,
        steps: Range<usize>,
        is_latest: bool,
    ) {
        let mut fresh = Batch { wants_timeouts: out.wants_timeouts, ..Batch::default() };
        let runs = self.stepper.runs.take();
        match pids.clone() {
            Some(pids) => pids.for_each(|pid| _ = self.stepper.act_on(state, Action::Fire(pid), &mut fresh)),
            None => self.stepper.expand(state, &mut fresh),
        }
        self.stepper.runs = runs;
        let flags = |it: &Batch| (it.rests, it.endless, it.times_out && it.wants_timeouts, it.may_lock_time);
        assert!(
            fresh.states().eq(steps.clone().map(|index| out.state(index))),
            "audit: cached steps differ in {state:?}"
        );
        assert!(!R::HAS_LABELS || fresh.labels == out.labels[steps], "audit: cached labels differ in {state:?}");
        let agrees = match is_latest {
            true => {
                fresh.findings.iter().all(|it| out.findings.contains(it))
                    && (pids.is_some() || flags(&fresh) == flags(out))
            }
            false => !fresh.is_eventful(),
        };
        assert!(agrees, "audit: cached steps lack something that happens in {state:?}");
    }
}

impl Bytes {
    /// Checks that these are all the bytes in which `target` differs from `source`.
    #[cold]
    pub(super) fn audit_writes(&self, source: &[[u8; WORD]], target: &[u8]) {
        let logged = |word: u32| self.0.iter().find(|it| it.0 == word).map_or(0, |it| it.1);
        let mut words = (0..).zip(source.iter().chain(std::iter::repeat(&[0; WORD])).zip(target.as_chunks().0));
        let is_logged =
            words.all(|(word, (&a, &b))| (u64::from_le_bytes(a) ^ u64::from_le_bytes(b)) & !logged(word) == 0);
        assert!(is_logged && size_of_val(source) <= target.len(), "audit: a write is not logged in {source:?}");
    }
}
