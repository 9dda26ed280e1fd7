//! What `select!` becomes: futures as in tokio, beside guarded commands as in Promela.
//!
//! All conditions and operands are evaluated on entry, since the futures may then borrow what they mention. A guarded
//! command must see the state in which it is taken. It does: a run replays the entry in the state in which it goes live.
//! So each run has at most one guarded arm as its *intent*, evaluates only that, off the log, and is blocked unless its
//! live pick is that arm. A `select!` with a location of its own has an edge for each arm, which is the intent.

use std::future::poll_fn;
use std::task::{Poll, Waker, ready};

use super::arm::ArmKind;
use super::blocking::{self, Budget};
use super::combinator::{self, Combinator, Order, Pollable};
use super::context::{self, Branches, with};
use super::log::{Entry, Origin};
use super::operation::{self, Kind, Nested, Phase};
use super::{Step, fiber, next_statement, provenance, task};

/// What the log says of a `select!`, in an entry that is changed once the wait is over.
#[derive(Clone, Copy)]
enum Progress {
    Open,
    /// A future has won.
    Closed,
    /// A guarded arm has been picked, and its condition held or did not.
    Picked(usize, bool),
}

impl From<Progress> for Entry {
    fn from(progress: Progress) -> Self {
        Self::Choice(match progress {
            Progress::Open => 0,
            Progress::Closed => 1,
            Progress::Picked(arm, holds) => (arm as u32 + 1) << 1 | u32::from(holds),
        })
    }
}

impl From<Entry> for Progress {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::Choice(0) => Self::Open,
            Entry::Choice(1) => Self::Closed,
            Entry::Choice(code) => Self::Picked((code >> 1) as usize - 1, code & 1 != 0),
            Entry::Value(..) => operation::differs(),
        }
    }
}

/// One `select!` that is running.
pub struct Select<'k> {
    kinds: &'k [ArmKind],
    origin: Origin,
    combinator: Combinator,
    /// The index of its entry in the log, unless that needs no change.
    entry: Option<usize>,
    /// The guarded arm that is evaluated, whether that has been done, and whether its condition holds.
    guarded: Option<usize>,
    is_evaluated: bool,
    holds: bool,
    /// While a guarded arm is tried, which is one operation up to the test of its pattern.
    trial: Option<Nested>,
}

/// The kinds of the arms of a `select!`.
pub struct ArmKinds<const N: usize>(pub [ArmKind; N]);

impl<const N: usize> ArmKinds<N> {
    /// Starts the `select!`, which is all of the edge of `step` if there is one.
    #[track_caller]
    pub fn select(&self, step: Option<&Step<'_>>, is_biased: bool) -> Select<'_> {
        Select::new(Some(std::panic::Location::caller()), step, is_biased, &self.0)
    }
}

impl<'k> Select<'k> {
    fn new(origin: Origin, step: Option<&Step<'_>>, is_biased: bool, kinds: &'k [ArmKind]) -> Self {
        let mut combinator = Combinator::new(if is_biased { Order::Biased } else { Order::Any }, 0);
        for (arm, kind) in kinds.iter().enumerate() {
            combinator.guarded |= u64::from(kind.is_guarded()) << arm;
            combinator.fallback |= u64::from(*kind == ArmKind::Else) << arm;
        }
        let is_ranked = is_biased || combinator.fallback != 0 || kinds.contains(&ArmKind::Stuck);
        let is_hosted = with(|it| it.host.is_some());
        if (step.is_none() || is_hosted) && is_ranked && combinator.guarded != 0 {
            operation::refuse(origin, NEEDS_LOCATION);
        }
        let progress = operation::logged(None, || Some(Progress::Open.into())).map_or(Progress::Open, Progress::from);
        let (entry, is_move) = with(|it| {
            let is_open = matches!(progress, Progress::Open) && !matches!(it.phase, Phase::Left(_));
            (is_open.then(|| it.origins.len() - 1), !it.must_crash && !it.must_publish)
        });
        let own = step.map(|step| step.edge.branch);
        combinator.is_cut = own.is_some();
        combinator.intent =
            own.or_else(|| (entry.is_some() && is_move && !fiber::is_probing()).then(|| any_intent(kinds))?);
        let (guarded, holds) = match progress {
            Progress::Picked(arm, holds) => (Some(arm), holds),
            _ => (combinator.intent.filter(|&arm| kinds[arm].is_guarded() && entry.is_some() && is_move), false),
        };
        if let Some(own) = own.filter(|_| is_move) {
            let picked = guarded.filter(|_| entry.is_none());
            let taken = picked.or_else(|| kinds.iter().position(|kind| kind.is_future())).unwrap_or(own);
            with(|it| it.branches = Some(Branches { own, taken }));
            context::frame(|frame| frame.signals.gives_way |= kinds[own].is_future() && !is_hosted);
        }
        Self { kinds, origin, combinator, entry, guarded, is_evaluated: false, holds, trial: None }
    }

    /// Goes around the condition of `arm`, which is evaluated only if this gives `Some`.
    pub fn condition(&self, arm: usize) -> Option<Evaluation> {
        match self.kinds[arm].is_future() {
            true => Some(Evaluation(None)),
            false => (self.guarded == Some(arm)).then(|| self.off_the_log(false)),
        }
    }

    /// Takes the value of the condition of `arm`.
    pub fn enable(&mut self, arm: usize, condition: bool) {
        let kind = self.kinds[arm];
        if kind.is_future() && condition {
            self.combinator.add(arm, kind == ArmKind::Passive);
        } else if self.guarded == Some(arm) && self.entry.is_some() {
            let is_stuck = || {
                context::frame(|frame| {
                    provenance::add(frame.timeout.into());
                    frame.timeout
                })
            };
            // A process that is cancelled here has built no operand, which might have had a copy of a local.
            let is_given_up = || task::is_aborted() && context::choose(2) == 1;
            self.holds = condition && (kind != ArmKind::Stuck || is_stuck()) && !(self.is_await() && is_given_up());
        }
    }

    /// Goes around the operand of `arm`, which is evaluated only if this gives `Some`.
    pub fn operand(&self, arm: usize) -> Option<Evaluation> {
        match self.kinds[arm].is_future() {
            true => Some(Evaluation(None)),
            false => (self.guarded == Some(arm) && self.holds).then(|| self.off_the_log(true)),
        }
    }

    fn off_the_log(&self, is_operand: bool) -> Evaluation {
        // An arm that has been picked has had its effects on the state. It is evaluated for those on the locals.
        let is_repeated = self.entry.is_none() && with(|it| it.phase == Phase::Replaying);
        if is_repeated {
            context::run_ahead();
        }
        next_statement();
        let (has_acted, has_chosen) = with(|it| {
            it.is_in_operands = is_operand;
            (it.has_acted, it.has_chosen)
        });
        Evaluation(Some(OffTheLog {
            has_acted,
            has_chosen,
            is_repeated,
            _unlogged: Nested::new(|it| &mut it.unlogged),
        }))
    }

    /// Waits until one of `arms` has an output, and gives its index.
    pub fn next(&mut self, arms: &mut [&mut dyn Pollable]) -> impl Future<Output = usize> {
        if !std::mem::replace(&mut self.is_evaluated, true) && self.guarded.is_some() && self.entry.is_some() {
            with(|it| it.intents += 1);
        }
        poll_fn(|_| match ready!(self.combinator.poll_next(arms)) {
            Some(arm) if self.kinds[arm].is_guarded() => self.try_guarded(arm, arms[arm]).map(|()| arm),
            Some(arm) => Poll::Ready(arm),
            None => panic!("all branches are disabled and there is no else branch"),
        })
    }

    fn try_guarded(&mut self, index: usize, arm: &mut dyn Pollable) -> Poll<()> {
        with(|it| it.intents -= u32::from(self.entry.is_some()));
        self.settle(Progress::Picked(index, self.holds));
        if !operation::begin(Kind::Await, self.origin) {
            return blocking::leave();
        }
        let is_cancelled = self.is_await() && task::is_cancelled(Budget::Spent);
        if is_cancelled == self.holds {
            with(|it| it.block());
        }
        if is_cancelled || !self.holds {
            return blocking::leave();
        }
        self.trial = Some(Nested::joined());
        combinator::poll_within(arm, true, Waker::noop())
    }

    /// Takes whether the output `fits` the pattern of its arm, and gives whether the wait is over.
    pub fn accepts(&mut self, fits: bool) -> bool {
        if self.trial.take().is_some() && !fits {
            with(|it| it.block());
        } else if fits {
            self.settle(Progress::Closed);
            self.combinator.finish();
        } else {
            with(|it| it.has_waited &= it.combinators > 0);
        }
        fits
    }

    /// Whether a process that has been aborted can end here.
    fn is_await(&self) -> bool {
        self.kinds.iter().any(|&kind| kind == ArmKind::Operation || kind.is_future())
    }

    fn settle(&mut self, progress: Progress) {
        if let Some(index) = self.entry.take() {
            with(|it| it.log.entries[index] = progress.into());
        }
    }
}

const NEEDS_LOCATION: &str = "`biased`, `else` and `stuck` can stand beside a guarded command only in the body of a \
    `#[proctype]`, that is not itself an arm, where no borrow or future is kept across the `select!`";

/// Any one of the guarded arms, or none.
fn any_intent(kinds: &[ArmKind]) -> Option<usize> {
    let guarded = || (0..kinds.len()).filter(|&arm| kinds[arm].is_guarded());
    let count = guarded().count();
    guarded().nth(context::choose(count + 1))
}

/// A part of an arm is being evaluated.
pub struct Evaluation(#[expect(dead_code, reason = "it is there to be dropped")] Option<OffTheLog>);

struct OffTheLog {
    has_acted: bool,
    has_chosen: bool,
    is_repeated: bool,
    _unlogged: Nested,
}

impl Drop for OffTheLog {
    fn drop(&mut self) {
        with(|it| (it.has_acted, it.has_chosen, it.is_in_operands) = (self.has_acted, self.has_chosen, false));
        next_statement();
        if self.is_repeated {
            context::come_back();
        }
    }
}
