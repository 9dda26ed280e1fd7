//! Keeps a check within its time and memory while code runs that cannot be asked to stop, or to say what it allocates.
//!
//! The check runs on a thread of its own, and its caller watches. The caller reads the clock and the process's memory,
//! and raises flags that cost the check a load to look at. Should a step never return, the caller reports without it.
//!
//! A limit first stops the searches. Then comes a short *overtime* in which to replay what they have found.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::cutoff::Cutoff;
use crate::memory;
use crate::memory::Gauge;
use crate::settings::Settings;
use crate::statistics::Statistics;

/// How often the caller looks.
const TICK: Duration = Duration::from_millis(10);

/// The overtime after an interrupt, and the least after any other limit. After a time limit it is a tenth of the limit.
const OVERTIME: Duration = Duration::from_millis(400);

/// How many ticks a call of the user's code may take in a check with no time limit. Ticks are counted, and not seconds,
/// so that a process which was suspended is not taken for one that hangs.
const PATIENCE: u32 = 1_000;

/// As much as a main thread has, since the user's code may have been tried on one.
const STACK: usize = 8 << 20;

thread_local! {
    static CURRENT: RefCell<Option<(Arc<Watchdog>, Arc<Heartbeat>)>> = const { RefCell::new(None) };
    /// The command that the next call of the user's code belongs to.
    static COMMAND: Cell<Option<usize>> = const { Cell::new(None) };
}

/// What the threads of one check share with its caller.
#[derive(Default)]
pub(crate) struct Watchdog {
    started: OnceLock<Instant>,
    max_memory: Option<usize>,
    /// The limit that has been reached.
    stop: OnceLock<Cutoff>,
    is_overdue: AtomicBool,
    /// Why the model cannot be checked faithfully.
    refusal: OnceLock<String>,
    /// How many values the model has interned, and the bytes that these have been measured to take.
    interned: AtomicUsize,
    measured: AtomicUsize,
    heartbeats: Mutex<Vec<Weak<Heartbeat>>>,
    /// The most ticks that a call of the user's code has taken, and then returned.
    slowest: AtomicU32,
    statistics: Mutex<Statistics>,
    /// What the caller is to run. `None` says that the check has ended.
    jobs: Option<Sender<Option<Job>>>,
}

type Job = Box<dyn FnOnce() + Send>;

/// The ticks that a running call of the user's code has taken, and its command.
type Call = (u32, Option<usize>);

/// Which call of the user's code one thread is in.
#[derive(Default)]
struct Heartbeat {
    /// Odd during a call.
    calls: AtomicU64,
    /// One more than the index of its command, or 0 for a property's closure.
    command: AtomicUsize,
    /// What the caller last saw in `calls`, and for how many ticks.
    seen: Mutex<(u64, u32)>,
}

/// Why a check gave no result.
pub enum Unfinished {
    Refused(String),
    /// A call of the user's code has not returned in this long. It is this command, or else a property's closure.
    Hung(Option<usize>, Duration, Box<Statistics>),
    /// It has not ended soon enough after this limit.
    Late(Cutoff, Box<Statistics>),
}

/// Runs `check` on another thread, within the limits of `settings`. If it does not end, that thread is left behind.
pub fn supervise<T: Send + 'static>(
    settings: &Settings,
    check: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Unfinished> {
    let (sender, jobs) = mpsc::channel();
    let watchdog =
        Arc::new(Watchdog { max_memory: settings.max_memory, jobs: Some(sender.clone()), ..Watchdog::default() });
    let shared = watchdog.clone();
    let mut builder = std::thread::Builder::new().stack_size(STACK);
    if let Some(name) = std::thread::current().name() {
        builder = builder.name(name.to_owned());
    }
    let work = move || {
        let result = catch_unwind(AssertUnwindSafe(|| under(Some(shared), check)));
        _ = sender.send(None);
        result
    };
    let worker = builder.spawn(work).expect("a check needs one thread");

    let (mut gauge, mut stopped_at) = (Gauge::new(), None);
    let outcome = loop {
        match jobs.recv_timeout(TICK) {
            Ok(Some(job)) => job(),
            Ok(None) => break worker.join().and_then(|result| result).map(Ok),
            Err(_) => {}
        }
        let longest = watchdog.longest_call();
        watchdog.look(settings, &mut gauge);
        stopped_at = stopped_at.or_else(|| watchdog.stop.get().map(|_| Instant::now()));
        let greedy = watchdog.runaway_allocation(&mut gauge, longest.is_some_and(|(ticks, _)| ticks > 0));
        if let Some(unfinished) = greedy.or_else(|| watchdog.give_up(settings, stopped_at, longest)) {
            break Ok(Err(unfinished));
        }
    };
    match watchdog.refusal.get() {
        Some(refusal) => Err(Unfinished::Refused(refusal.clone())),
        None => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
    }
}

impl Watchdog {
    /// Stops the searches if a limit is reached.
    fn look(&self, settings: &Settings, gauge: &mut Gauge) {
        let elapsed = self.started.get().map_or(Duration::ZERO, Instant::elapsed);
        if let Some(reason) = settings.limit_reached(elapsed) {
            self.stop.get_or_init(|| reason);
        }
        if let Some(bytes) = gauge.read(self.interned.load(Relaxed)) {
            self.measured.store(bytes, Relaxed);
            if !memory::may_hold(self.max_memory, bytes) {
                self.stop.get_or_init(|| Cutoff::MemoryLimit);
            }
        }
    }

    /// A call that outgrows the memory gets no overtime, since it would go on allocating in that.
    fn runaway_allocation(&self, gauge: &mut Gauge, in_long_call: bool) -> Option<Unfinished> {
        let (bytes, statistics) = (gauge.read_during_call(in_long_call)?, *lock(&self.statistics));
        (!memory::may_hold(self.max_memory, bytes)).then(|| {
            self.is_overdue.store(true, Relaxed);
            Unfinished::Late(self.stop.get_or_init(|| Cutoff::MemoryLimit).clone(), Box::new(statistics))
        })
    }

    /// Why the caller should stop waiting for the check, if it should. It also ends the overtime.
    fn give_up(&self, settings: &Settings, stopped_at: Option<Instant>, longest: Option<Call>) -> Option<Unfinished> {
        // A call that is no slower than others which have returned is merely slow.
        let hung = |ticks: u32| {
            let (taken, command) = longest.filter(|&(taken, _)| taken >= ticks.max(2 * self.slowest.load(Relaxed)))?;
            Some(Unfinished::Hung(command, TICK * taken, Box::new(*lock(&self.statistics))))
        };
        let Some((reason, since)) = self.stop.get().zip(stopped_at.map(|it| it.elapsed())) else {
            return hung(PATIENCE).filter(|_| settings.max_time.is_none());
        };
        let (overtime, deadline) = match reason {
            Cutoff::Interrupted => (OVERTIME, 2 * OVERTIME),
            Cutoff::TimeLimit(limit) => (OVERTIME.max(*limit / 10), 5 * OVERTIME + *limit / 5),
            _ => (5 * OVERTIME, Duration::MAX),
        };
        if since < overtime {
            return None;
        }
        self.is_overdue.store(true, Relaxed);
        // The other ranks of a cluster must hear why this one stops.
        let is_late = since >= deadline && !settings.has_cluster();
        hung(if since >= deadline { OVERTIME.div_duration_f32(TICK) as u32 / 2 } else { PATIENCE / 5 })
            .or_else(|| is_late.then(|| Unfinished::Late(reason.clone(), Box::new(*lock(&self.statistics)))))
    }

    /// Counts a tick. Gives the running call of the user's code that has taken the most.
    fn longest_call(&self) -> Option<Call> {
        let mut heartbeats = lock(&self.heartbeats);
        heartbeats.retain(|heartbeat| heartbeat.strong_count() > 0);
        let calls = heartbeats.iter().filter_map(Weak::upgrade).filter_map(|heartbeat| {
            let (calls, mut seen) = (heartbeat.calls.load(Relaxed), lock(&heartbeat.seen));
            if calls != seen.0 && seen.0 % 2 == 1 {
                self.slowest.fetch_max(seen.1, Relaxed);
            }
            *seen = (calls, if calls == seen.0 { seen.1 + 1 } else { 0 });
            (calls % 2 == 1).then(|| (seen.1, heartbeat.command.load(Relaxed).checked_sub(1)))
        });
        calls.max()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn with<T>(look: impl FnOnce(&Watchdog) -> T) -> Option<T> {
    CURRENT.with_borrow(|current| current.as_ref().map(|(watchdog, _)| look(watchdog)))
}

/// The watchdog of the calling thread, for the threads that it starts to work [`under`].
pub(crate) fn current() -> Option<Arc<Watchdog>> {
    CURRENT.with_borrow(|current| current.as_ref().map(|(watchdog, _)| watchdog.clone()))
}

/// Whether the calling thread is working for a check.
pub fn is_watching() -> bool {
    CURRENT.with_borrow(Option::is_some)
}

/// Runs `work` as a thread of the check that has this `watchdog`.
pub(crate) fn under<T>(watchdog: Option<Arc<Watchdog>>, work: impl FnOnce() -> T) -> T {
    let heartbeat = Arc::new(Heartbeat::default());
    if let Some(watchdog) = &watchdog {
        lock(&watchdog.heartbeats).push(Arc::downgrade(&heartbeat));
    }
    let outer = CURRENT.replace(watchdog.map(|watchdog| (watchdog, heartbeat)));
    let result = work();
    drop(CURRENT.replace(outer));
    result
}

/// Runs `job` on the thread that started the check, which watches nothing meanwhile. `None` if there is no such other.
pub fn on_caller<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, result) = mpsc::sync_channel(1);
    current()?.jobs.as_ref()?.send(Some(Box::new(move || _ = sender.send(job())))).ok()?;
    result.recv().ok()
}

/// Runs `work` outside any check.
///
/// # Errors
/// With the message of a [`refuse`] within it, whose panic it must catch.
pub fn catch_refusal<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let watchdog = Arc::new(Watchdog::default());
    let result = under(Some(watchdog.clone()), work);
    watchdog.refusal.get().cloned().map_or(Ok(result), Err)
}

/// Says when the time of the check began to run.
pub(crate) fn start_clock(now: Instant) {
    with(|watchdog| watchdog.started.set(now));
}

/// Marks the start or the end of a call of the user's code.
#[inline]
pub(crate) fn beat() {
    // The user's values may be dropped as a thread ends.
    _ = CURRENT.try_with(|current| {
        if let Some((_, heartbeat)) = &*current.borrow() {
            heartbeat.command.store(COMMAND.get().map_or(0, |command| command + 1), Relaxed);
            heartbeat.calls.store(heartbeat.calls.load(Relaxed) + 1, Relaxed);
        }
    });
}

/// Runs `code`, which is that of `command`.
#[inline]
pub fn in_command<T>(command: usize, code: impl FnOnce() -> T) -> T {
    let outer = COMMAND.replace(Some(command));
    let result = code();
    COMMAND.set(outer);
    result
}

/// Stops the searches, since they have met something that they cannot finish.
#[cold]
pub fn stop(cutoff: Cutoff) {
    with(|watchdog| _ = watchdog.stop.get_or_init(|| cutoff));
}

/// The limit that has stopped the searches, if one has.
pub fn stopped() -> Option<Cutoff> {
    with(|watchdog| watchdog.stop.get().cloned()).flatten()
}

#[inline]
pub fn is_stopped() -> bool {
    with(|watchdog| watchdog.stop.get().is_some()) == Some(true)
}

/// Whether the overtime is spent too.
#[inline]
pub fn is_overdue() -> bool {
    with(|watchdog| watchdog.is_overdue.load(Relaxed)) == Some(true)
}

/// Whether there is room for a buffer of so many `bytes` that no account pays for. If not, the searches stop.
#[inline]
pub fn has_room_for(bytes: usize) -> bool {
    // It may be copied as it grows, and there may be one for each of a few phases or threads.
    let check = |watchdog: &Watchdog| {
        let fits = memory::may_take(watchdog.max_memory, bytes.saturating_mul(3));
        if !fits {
            watchdog.stop.get_or_init(|| Cutoff::MemoryLimit);
        }
        fits
    };
    bytes < 1 << 20 || with(check) != Some(false)
}

/// Notes that a value has been interned, whose size only the process's memory can tell.
pub fn count_interned() {
    with(|watchdog| watchdog.interned.fetch_add(1, Relaxed));
    memory::count_interned();
}

/// The bytes that interned values have been measured to take.
#[inline]
pub(crate) fn measured() -> usize {
    with(|watchdog| watchdog.measured.load(Relaxed)).unwrap_or(0)
}

/// Says what is reported should the check not end.
pub(crate) fn publish(statistics: Statistics) {
    with(|watchdog| *lock(&watchdog.statistics) = statistics);
}

/// Ends the running check with an error and no verdict, because the model cannot be checked faithfully.
///
/// # Panics
/// Always, so that the code which has found this out goes no further.
#[cold]
#[track_caller]
pub fn refuse(message: String) -> ! {
    with(|watchdog| {
        watchdog.refusal.get_or_init(|| message.clone());
        watchdog.stop.get_or_init(|| Cutoff::RunTimeError);
    });
    panic!("{message}")
}
