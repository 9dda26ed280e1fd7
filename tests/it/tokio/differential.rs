//! Random programs run on real tokio and in the checker. Whatever tokio does must be possible in the model.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

const PROGRAMS: u64 = 60;
const RUNS: u64 = 60;
const TASKS: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Op {
    Send(u8),
    TrySend(u8),
    Receive,
    TryReceive,
    Close,
    Ring,
    RingAll,
    Listen,
    Publish(u8),
    Follow,
    Shout(u8),
    Hear,
    TryAcquire,
    TryLock,
    Sleep,
    /// These run their parts while they hold something.
    Acquire(u8, Vec<Op>),
    Lock(Vec<Op>),
    Read(Vec<Op>),
    Write(Vec<Op>),
    Timeout(Vec<Op>),
    Select(bool, [Vec<Op>; 2]),
    /// A receive whose pattern may not fit, beside some other arm.
    Picky(Vec<Op>),
    Join([Vec<Op>; 2]),
}

fn script(rng: &mut Rng, depth: u8, theme: &[u8]) -> Vec<Op> {
    let op = |rng: &mut Rng| {
        let (value, is_nested) = (rng.u8(1..=2), depth > 0 && rng.u8(..5) < 3);
        let (kind, theme_now, variant) = (rng.u8(..5), theme[rng.usize(..theme.len())], rng.usize(..60));
        let mut part = || if depth == 0 { vec![Op::Sleep] } else { script(rng, depth - 1, theme) };
        let ops = match (is_nested.then_some(kind), theme_now) {
            (Some(0), _) => vec![Op::Timeout(part())],
            (Some(1), _) => vec![Op::Join([part(), part()])],
            (Some(2), 0) => vec![Op::Picky(part())],
            (Some(_), _) => vec![Op::Select(value == 1, [part(), part()])],
            (_, 0) => {
                vec![Op::Send(value), Op::Send(value), Op::TrySend(value), Op::Receive, Op::TryReceive, Op::Close]
            }
            (_, 1) => vec![Op::Ring, Op::RingAll, Op::Listen, Op::Listen],
            (_, 2) => vec![Op::Publish(value), Op::Follow],
            (_, 3) => vec![Op::Shout(value), Op::Hear],
            (_, 4) => vec![Op::TryAcquire, Op::Acquire(value, part()), Op::Acquire(2, part())],
            (_, 5) => vec![Op::TryLock, Op::Lock(part()), Op::Lock(part())],
            _ => vec![Op::Read(part()), Op::Write(part())],
        };
        ops[variant % ops.len()].clone()
    };
    (0..rng.usize(1..=2)).map(|_| op(rng)).collect()
}

/// The interpreter, with the names that are in scope. Only the first task receives from the queue.
macro_rules! interpreter {
    () => {
        struct Task<'a> {
            shared: &'a Objects,
            queue: Option<RefCell<mpsc::Receiver<u8>>>,
            level: RefCell<watch::Receiver<u8>>,
            news: RefCell<broadcast::Receiver<u8>>,
            log: &'a dyn Fn(u8),
        }

        impl Task<'_> {
            async fn run(&self, script: &[Op]) {
                for op in script {
                    (self.log)(Box::pin(self.perform(op)).await);
                }
            }

            /// An end that two arms want at once is used only by the first.
            #[allow(clippy::await_holding_refcell_ref, unused_mut)]
            async fn perform(&self, op: &Op) -> u8 {
                let Objects { sender, bell, level, news, permits, mutex, rwlock } = self.shared;
                let mut queue = || self.queue.as_ref().and_then(|it| it.try_borrow_mut().ok());
                match op {
                    Op::Send(value) => sender.send(*value).await.is_ok().into(),
                    Op::TrySend(value) => sender.try_send(*value).is_ok().into(),
                    Op::Receive => match queue() {
                        Some(mut queue) => queue.recv().await.unwrap_or(0),
                        None => 9,
                    },
                    Op::TryReceive => queue().map_or(9, |mut queue| queue.try_recv().unwrap_or(0)),
                    Op::Close => queue().map_or(9, |mut queue| (queue.close(), 0).1),
                    Op::Ring => (bell.notify_one(), 0).1,
                    Op::RingAll => (bell.notify_waiters(), 0).1,
                    Op::Listen => (bell.notified().await, 0).1,
                    Op::Publish(value) => level.send_replace(*value),
                    Op::Follow => match self.level.try_borrow_mut() {
                        Ok(mut level) => (level.changed().await.unwrap(), *level.borrow_and_update()).1,
                        Err(_) => 9,
                    },
                    Op::Shout(value) => news.send(*value).is_ok().into(),
                    Op::Hear => match self.news.try_borrow_mut() {
                        Ok(mut news) => news.recv().await.unwrap_or(7),
                        Err(_) => 9,
                    },
                    Op::TryAcquire => permits.try_acquire().is_ok().into(),
                    Op::TryLock => mutex.try_lock().into_iter().count() as u8,
                    Op::Sleep => (sleep(patience()).await, 0).1,
                    Op::Acquire(count, part) => {
                        (permits.acquire_many((*count).into()).await, self.run(part).await, 0).2
                    }
                    Op::Lock(part) => (mutex.lock().await, self.run(part).await, 0).2,
                    Op::Read(part) => (rwlock.read().await, self.run(part).await, 0).2,
                    Op::Write(part) => (rwlock.write().await, self.run(part).await, 0).2,
                    Op::Timeout(part) => timeout(patience(), self.run(part)).await.is_ok().into(),
                    Op::Select(true, [a, b]) => select! { biased; () = self.run(a) => 3, () = self.run(b) => 4 },
                    Op::Select(false, [a, b]) => select! { () = self.run(a) => 3, () = self.run(b) => 4 },
                    Op::Picky(part) => match queue() {
                        Some(mut queue) => select! { Some(1) = queue.recv() => 5, () = self.run(part) => 6 },
                        None => 9,
                    },
                    Op::Join([a, b]) => (join!(self.run(a), self.run(b)), 0).1,
                }
            }
        }
    };
}

type Program = [Vec<Op>; TASKS];

/// What each task has logged when nothing can move. The last entry of one that has ended is 8.
type Outcome = [Vec<u8>; TASKS];

mod real {
    use std::cell::RefCell;
    use std::rc::Rc;

    use tokio::sync::{Mutex, Notify, RwLock, Semaphore, broadcast, mpsc, watch};
    use tokio::time::{sleep, timeout};
    use tokio::{join, select};

    use super::{Duration, Op, Outcome, Program};

    struct Objects {
        sender: mpsc::Sender<u8>,
        bell: Notify,
        level: watch::Sender<u8>,
        news: broadcast::Sender<u8>,
        permits: Semaphore,
        mutex: Mutex<()>,
        rwlock: RwLock<()>,
    }

    interpreter!();

    fn patience() -> Duration {
        Duration::from_millis(fastrand::u64(..4))
    }

    /// With the clock paused, the last sleep ends once nothing else can move.
    pub(super) fn run(program: &Program, seed: u64) -> Outcome {
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let ((sender, queue), level, news) = (mpsc::channel(1), watch::channel(0).0, broadcast::channel(1).0);
            let (bell, permits, mutex, rwlock) = (Notify::new(), Semaphore::new(2), Mutex::new(()), RwLock::new(()));
            let (shared, mut queue) =
                (Rc::new(Objects { sender, bell, level, news, permits, mutex, rwlock }), Some(queue));
            let logs = program.clone().map(|script| {
                let (shared, log, queue) =
                    (shared.clone(), Rc::new(RefCell::new(Vec::new())), queue.take().map(RefCell::new));
                let (level, news, own) = (shared.level.subscribe().into(), shared.news.subscribe().into(), log.clone());
                tokio::task::spawn_local(async move {
                    let task =
                        Task { shared: &shared, queue, level, news, log: &|result| own.borrow_mut().push(result) };
                    for op in script.chunks(1) {
                        sleep(Duration::from_millis(fastrand::u64(..3))).await;
                        task.run(op).await;
                    }
                    own.borrow_mut().push(8);
                });
                log
            });
            sleep(Duration::from_secs(100)).await;
            logs.map(|log| log.take())
        })
    }
}

mod modelled {
    use std::cell::RefCell;
    use std::collections::BTreeSet;

    use spin_dsl::prelude::*;
    use spin_dsl::sync::{Mutex, Notify, RwLock, Semaphore, broadcast, mpsc, watch};
    use spin_dsl::time::{sleep, timeout};

    use super::{Duration, Op, Outcome, Program};

    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Objects {
        sender: mpsc::Sender<u8>,
        bell: Notify,
        level: watch::Sender<u8>,
        news: broadcast::Sender<u8>,
        permits: Semaphore,
        mutex: Mutex<()>,
        rwlock: RwLock<()>,
    }

    interpreter!();

    fn patience() -> Duration {
        Duration::ZERO
    }

    type Ends = (Option<mpsc::Receiver<u8>>, watch::Receiver<u8>, broadcast::Receiver<u8>);

    async fn interpret(script: &[Op], shared: &Objects, (queue, level, news): Ends, log: Shared<Vec<u8>>) {
        let (queue, log) = (queue.map(RefCell::new), |result| log.update(|log| log.push(result)));
        Task { shared, queue, level: level.into(), news: news.into(), log: &log }.run(script).await;
        log(8);
    }

    #[proctype]
    async fn task(script: Vec<Op>, shared: Objects, ends: Ends, log: Shared<Vec<u8>>) {
        interpret(&script, &shared, ends, log).await;
    }

    /// The real tasks share their senders with one that outlives them.
    #[proctype]
    fn keeper(_shared: Objects) {
        wait!(false);
    }

    /// All that can come of `program`, unless it has too many states.
    pub(super) fn outcomes(program: &Program, reduce: bool) -> Option<BTreeSet<Outcome>> {
        let mut model = Model::new();
        let ((sender, queue), (level, seen)) = (model.mpsc("queue", 1), model.watch("level", 0));
        let ((news, heard), bell, permits) =
            (model.broadcast("news", 1), model.notify("bell"), model.semaphore("permits", 2));
        let (mutex, rwlock) = (model.mutex("mutex", ()), model.rwlock("rwlock", ()));
        let (shared, mut queue) = (Objects { sender, bell, level, news, permits, mutex, rwlock }, Some(queue));
        let logs = std::array::from_fn(|index| {
            let log = model.shared(format!("log{index}"), Vec::new());
            model.spawn(task(program[index].clone(), shared.clone(), (queue.take(), seen.clone(), heard.clone()), log));
            log
        });
        model.spawn(keeper(shared));
        let outcomes = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
        let seen = outcomes.clone();
        model.at_end("noted", move |s| {
            seen.lock().unwrap().insert(logs.map(|log| s[log].clone()));
            true
        });
        let report = model.checker().only(["assertions", "noted"]).reduce(reduce).max_states(4000).threads(1).run();
        assert_ne!(report.verdict(), Verdict::Violated, "{report}");
        (report.verdict() == Verdict::Holds).then(|| outcomes.lock().unwrap().clone())
    }
}

#[test]
fn every_outcome_on_tokio_is_one_of_the_model() {
    let (mut checked, mut seen, mut possible) = (0, 0, 0);
    for seed in 0..PROGRAMS {
        let mut rng = Rng::with_seed(seed);
        let theme = [(seed % 7) as u8, (seed % 7) as u8, rng.u8(..7)];
        let program = [2, 1].map(|depth| script(&mut rng, depth - (seed % 3 == 0) as u8, &theme));
        let Some(modelled) = modelled::outcomes(&program, true) else { continue };
        let real: BTreeSet<_> = (0..RUNS).map(|run| real::run(&program, run)).collect();
        assert_eq!(real.difference(&modelled).next(), None, "seed {seed}: {program:?} has only {modelled:?}");
        if let Some(unreduced) = modelled::outcomes(&program, false) {
            assert_eq!(modelled, unreduced, "seed {seed}: {program:?}");
        }
        (checked, seen, possible) = (checked + 1, seen + real.len(), possible + modelled.len());
    }
    println!("{checked} programs: tokio showed {seen} of the {possible} outcomes in the model");
    assert!(checked > PROGRAMS * 2 / 3 && seen > checked as usize * 2, "{checked} programs, {seen} outcomes");
}
