//! Threads that last for one job. By default they are borrowed from a pool that all the searches of the process share.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{Builder, Scope, ScopedJoinHandle};

use crate::watchdog;

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// The threads that are leased at the moment.
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// The threads that one job may use, the caller's included.
pub(crate) struct Lease(usize);

impl Lease {
    /// As many as the user has asked for or as are idle, but no more than the job is `worth`.
    pub(crate) fn new(threads: Option<NonZeroUsize>, worth: usize) -> Self {
        let grant = |busy: usize| threads.map_or_else(|| CORES.saturating_sub(busy), NonZeroUsize::get).clamp(1, worth);
        let (Ok(busy) | Err(busy)) = BUSY.fetch_update(Relaxed, Relaxed, |busy| Some(busy + grant(busy)));
        Self(grant(busy))
    }

    pub(crate) fn threads(&self) -> usize {
        self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        BUSY.fetch_sub(self.0, Relaxed);
    }
}

/// Starts a thread of the running check that has the stack for recursing through the levels of a diagram.
pub(crate) fn spawn_deep<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> std::io::Result<ScopedJoinHandle<'s, T>> {
    let watchdog = watchdog::current();
    Builder::new().stack_size(64 << 20).spawn_scoped(scope, || watchdog::under(watchdog, work))
}

/// Gives each of `workers` a thread on which to `work`, the first the calling one. They must draw on one supply of work,
/// since the system may refuse a thread.
pub(crate) fn together<T: Send>(workers: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    let (mut workers, work) = (workers.into_iter(), &work);
    let (own, watchdog) = (workers.next(), &watchdog::current());
    let help = move |worker| watchdog::under(watchdog.clone(), || work(worker));
    crossbeam_utils::thread::scope(|scope| {
        workers.for_each(|worker| drop(scope.builder().spawn(move |_| help(worker))));
        if let Some(own) = own {
            work(own);
        }
    })
    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
