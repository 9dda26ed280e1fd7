//! Checks that the user's code is a function of the state, by running a sample of its steps again.
//!
//! A search runs a step or an invariant once for each state, and with its caches less often still. If that also reads a
//! `static`, a clock or the order of a `HashSet`, the search sees one of its results, and would prove too much.
//! Some are run on the thread that started the check as well, since a test may have set a thread-local there.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use spin_engine::watchdog;

use super::Machine;
use super::dead_variables::DeadLocals;
use super::frame::choices::Choices;
use super::frame::{Code, Frame, Outcome};
use super::state::{Predicate, State};

/// The earliest so many runs of each command are sampled. One that blocks counts as a quarter.
const EARLIEST: usize = 32;

/// After those, one run in this many is sampled in each thread. It replaces an older sample if there are too many.
const INTERVAL: usize = 251;
pub(crate) const MAX_SAMPLES: usize = 2 * EARLIEST;

/// The closures of all properties together get this many samples, half of them the earliest.
const MAX_ANSWERS: usize = 512;

/// Past this many bytes in all, only the first run of each command is sampled.
const MAX_BYTES: usize = 4 << 20;

/// An audit goes round the samples until it has spent this long, and this fraction of the time of the searches.
/// Its reserve is as much again, and the calling thread gets a quarter, so the manual gives 2.25 times these figures.
const ALLOWANCE: Duration = Duration::from_micros(if spin_engine::IS_OPTIMISED { 400 } else { 10_000 });
const FRACTION: u32 = 64;

/// An audit also ends once each sample has run this often, and all together this often. A step that tosses a coin then
/// passes once in 2^32 audits.
const MAX_ROUNDS: usize = 32;
const MIN_RUNS: usize = 512;

/// How the user's code has turned out to read more than the state.
pub(crate) enum Nondeterminism {
    /// The statement at this position, with this text, has given two results.
    Step(spin_lang::Position, String),
    /// This has changed, though no state has it.
    Outside(String),
}

/// Something that the user's code has done, and can be made to do again.
pub(crate) struct Sample<'a> {
    /// How many other samples of its command come before it.
    pub(crate) rank: usize,
    pub(crate) command: usize,
    pub(crate) is_repeated: Box<dyn Fn(&mut Frame) -> bool + 'a>,
}

/// The samples of one machine.
#[derive(Default)]
pub(crate) struct Audit {
    commands: Vec<Arc<Audited>>,
    /// What the closures of properties have said of some states, and how many answers have been offered.
    answers: Mutex<Vec<(Predicate, Vec<u8>, bool)>>,
    offered: AtomicUsize,
}

/// A command that runs the user's code.
struct Audited {
    index: usize,
    code: Code,
    /// Counts in quarters, and stops at [`EARLIEST`].
    runs: AtomicUsize,
    samples: Mutex<Vec<(Input, Output)>>,
    /// The bytes in the samples of all commands.
    bytes: Arc<AtomicUsize>,
}

/// All that a command is given.
struct Input {
    state: Vec<u8>,
    len: usize,
    pid: usize,
    locals: usize,
    timeout: bool,
    offer: (i32, Vec<i32>),
    choices: Choices,
    dead_locals: DeadLocals,
}

/// All that a search takes from a run of a command.
#[derive(PartialEq)]
struct Output {
    outcome: Outcome,
    assertion_failed: bool,
    has_error: bool,
    choices: Choices,
    /// The successor and the message on offer, if there are any.
    state: Vec<u8>,
    message: Vec<i32>,
}

impl Machine {
    /// Has the commands that run the user's code sampled, and named should they hang. Returns whether there are any.
    pub(crate) fn watch_user_code(&mut self) -> bool {
        let (front, bytes) = (&self.front, Arc::default());
        for edge in self.locations.iter_mut().flat_map(|it| &mut it.edges).filter(|it| front.runs_user_code(it.command))
        {
            let (runs, samples) = Default::default();
            let (index, code, bytes) = (edge.command, edge.code.clone(), Arc::clone(&bytes));
            let audited = Arc::new(Audited { index, code, runs, samples, bytes });
            self.audit.commands.push(audited.clone());
            edge.code = Code::Closure(Arc::new(move |frame| audited.run(frame)));
        }
        front.has_opaque_commands() || (0..self.commands.len()).any(|command| front.runs_user_code(command))
    }

    /// A command and its position, for a message.
    pub(crate) fn cite(&self, command: usize) -> String {
        let command = &self.commands[command];
        format!("`{}` at {}", command.text, command.position)
    }

    /// Why searches that have taken this long prove nothing, if the user's code turns out to read more than the state.
    pub(crate) fn audit(self: &Arc<Self>, searched: Duration) -> Option<Nondeterminism> {
        let (allowance, machine) = (ALLOWANCE + searched / FRACTION, self.clone());
        let on_caller = move || machine.differing_step(allowance / 4, false).or_else(|| machine.differing_answer());
        // Only this thread is watched, so it goes first in case a step hangs when it is run again.
        self.differing_step(allowance, true)
            .or_else(|| self.front.outside_change().map(Nondeterminism::Outside))
            .or_else(|| watchdog::on_caller(on_caller).flatten())
    }

    fn differing_answer(self: &Arc<Self>) -> Option<Nondeterminism> {
        let answers = std::mem::take(&mut *lock(&self.audit.answers));
        let differs = |(predicate, bytes, answer): (Predicate, _, _)| {
            spin_engine::panic::catch(|| predicate(&State::new(self, bytes))) != Ok(answer)
        };
        answers.into_iter().any(differs).then(|| Nondeterminism::Outside("what a property's closure reads".to_owned()))
    }

    /// Runs the samples again, once each unless it `repeats`, and blames the first that gives another result.
    fn differing_step(self: &Arc<Self>, allowance: Duration, repeats: bool) -> Option<Nondeterminism> {
        let locked = Vec::from_iter(self.audit.commands.iter().map(|audited| (audited, lock(&audited.samples))));
        let of_commands = locked.iter().flat_map(|(audited, own)| {
            own.iter().enumerate().map(|(rank, (input, output))| {
                let is_repeated = |frame: &mut Frame| {
                    input.load(frame);
                    *output == Output::of(frame.run_audited(audited), frame)
                };
                Sample { rank, command: audited.index, is_repeated: Box::new(is_repeated) }
            })
        });
        let samples = of_commands.chain(self.front.samples()).collect();
        let command = &self.commands[first_to_differ(samples, &mut Frame::new(self.clone()), allowance, repeats)?];
        Some(Nondeterminism::Step(command.position.clone(), command.text.to_string()))
    }
}

/// Goes round the `samples` by rank, and gives the command of the first that is not repeated.
///
/// The earliest sample of each command always runs once. Beyond that, all samples share one `allowance`. When that or
/// their rounds are used up, the earliest ones go on alone, on a *reserve* of the same size. So a command that has run only
/// once gets its rounds too, however many samples the others have.
fn first_to_differ(
    mut samples: Vec<Sample<'_>>,
    frame: &mut Frame,
    allowance: Duration,
    repeats: bool,
) -> Option<usize> {
    samples.sort_by_key(|sample| sample.rank);
    let mut shared_runs = if repeats { (samples.len() * MAX_ROUNDS).max(MIN_RUNS) } else { samples.len() };
    let (mut shared_spent, mut reserve_spent) = (Duration::ZERO, Duration::ZERO);
    let slow = allowance / 16;
    // For each sample, the least time that it has taken, and how often it has run on the reserve.
    let mut histories = vec![(None::<Duration>, 0); samples.len()];
    let (mut clock, mut has_run) = (Instant::now(), true);
    while std::mem::take(&mut has_run) {
        for (sample, (least, reserve_runs)) in samples.iter().zip(&mut histories) {
            let is_earliest = sample.rank == 0;
            let may_use_reserve = repeats && is_earliest && least.is_some_and(|least| least < slow);
            let spent = if shared_runs > 0 && (shared_spent <= allowance || is_earliest && least.is_none()) {
                shared_runs -= 1;
                &mut shared_spent
            } else if may_use_reserve && *reserve_runs < MAX_ROUNDS && reserve_spent <= allowance {
                *reserve_runs += 1;
                &mut reserve_spent
            } else {
                continue;
            };
            if !(sample.is_repeated)(frame) {
                return Some(sample.command);
            }
            let before = std::mem::replace(&mut clock, Instant::now());
            let taken = clock - before;
            // A run counts for the least time that its sample has taken, so a busy machine audits as much as an idle one.
            *spent += taken.min(least.unwrap_or(slow));
            *least = Some(least.map_or(taken, |least| least.min(taken)));
            has_run = true;
        }
    }
    None
}

impl Audit {
    /// Samples some of the answers that closures give. `asked` counts those of the calling thread.
    #[inline]
    pub(crate) fn note_answer(&self, asked: usize, predicate: &Predicate, state: &[u8], answer: bool) {
        const HALF: usize = MAX_ANSWERS / 2;
        if self.offered.load(Relaxed) < HALF || asked.is_multiple_of(INTERVAL) {
            let (earlier, mut answers) = (self.offered.fetch_add(1, Relaxed), lock(&self.answers));
            if answers.len() == MAX_ANSWERS {
                answers[HALF + earlier % HALF] = (predicate.clone(), state.to_vec(), answer);
            } else if answers.len() * state.len() < MAX_BYTES {
                answers.push((predicate.clone(), state.to_vec(), answer));
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Frame {
    #[inline]
    fn run_audited(&mut self, audited: &Audited) -> Outcome {
        watchdog::in_command(audited.index, || audited.code.run(self))
    }
}

impl Audited {
    #[inline]
    fn run(&self, frame: &mut Frame) -> Outcome {
        frame.audited_runs += 1;
        if self.runs.load(Relaxed) < 4 * EARLIEST || frame.audited_runs.is_multiple_of(INTERVAL) {
            return self.sample(frame);
        }
        frame.run_audited(self)
    }

    #[cold]
    fn sample(&self, frame: &mut Frame) -> Outcome {
        let input = Input::of(frame);
        let outcome = frame.run_audited(self);
        let (output, is_blocked) = (Output::of(outcome, frame), outcome == Outcome::Blocked);
        let earlier = self.runs.fetch_add(if is_blocked { 1 } else { 4 }, Relaxed);
        let mut samples = lock(&self.samples);
        if samples.len() == MAX_SAMPLES {
            samples[EARLIEST + earlier / 4 % (MAX_SAMPLES - EARLIEST)] = (input, output);
        } else if !is_blocked || !(4..4 * EARLIEST).contains(&earlier) {
            let is_cheap = self.bytes.fetch_add(2 * input.state.len(), Relaxed) < MAX_BYTES;
            if is_cheap || earlier == 0 {
                samples.push((input, output));
            }
        }
        outcome
    }
}

impl Input {
    fn of(frame: &Frame) -> Self {
        let &Frame { len, pid, timeout, .. } = frame;
        let (offer, choices, dead_locals) = (frame.offer.clone(), frame.choices.clone(), frame.dead_locals.clone());
        Self { state: frame.state().to_vec(), len, pid, locals: frame.locals(), timeout, offer, choices, dead_locals }
    }

    fn load(&self, frame: &mut Frame) {
        frame.load_state(&self.state, self.len);
        frame.enter(self.pid, self.locals);
        frame.timeout = self.timeout;
        frame.choices = self.choices.clone();
        frame.dead_locals = self.dead_locals.clone();
        frame.offer.clone_from(&self.offer);
        drop(frame.take_news());
    }
}

impl Output {
    fn of(outcome: Outcome, frame: &Frame) -> Self {
        let (assertion_failed, has_error) = (frame.news.assertion_failed, frame.news.error.is_some());
        let state = if outcome == Outcome::Blocked || has_error { Vec::new() } else { frame.state().to_vec() };
        let message = if outcome == Outcome::Offered { frame.outgoing.1.clone() } else { Vec::new() };
        Self { outcome, assertion_failed, has_error, choices: frame.choices.clone(), state, message }
    }
}
