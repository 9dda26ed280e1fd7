//! What can go wrong within a step.

use spin_engine::system::{Finding, Limit};
use spin_lang::count;
use spin_lang::module::{Value, Variable};

/// A failed assertion, a run-time error, or a [limit of the checker](crate::report::Reason::Limit) that a step has met.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum Fault {
    #[error("the assertion fails")]
    Assertion,
    #[error("another process has reserved `{channel}` with `{keyword}`")]
    Reserved { keyword: &'static str, channel: Box<str> },
    #[error("an `{0}` names a channel that is not initialised when its process starts")]
    NothingToReserve(&'static str),
    #[error("the index {index} is out of range for an array of {length}")]
    Index { index: i32, length: u32 },
    #[error("division by zero")]
    DivisionByZero,
    #[error("a shift by {0} is out of range for a 32-bit value")]
    Shift(i32),
    #[error("the channel is not initialised, or its process has ended")]
    NoChannel,
    #[error("the channel carries {}, but this operation has {found}", count(*expected, "field"))]
    FieldCount { expected: usize, found: usize },
    #[error("a rendezvous channel holds no message to poll or copy")]
    RendezvousPoll,
    #[error("a `d_step` cannot send on a rendezvous channel")]
    RendezvousInDStep,
    #[error("the `d_step` blocks here")]
    DStepBlocks,
    #[error("the `d_step` never ends")]
    DStepLoops,
    #[error("a `D_proctype` has two executable options")]
    NotDeterministic,
    #[error("there would be more than 255 processes")]
    TooManyProcesses,
    #[error("there would be more than 255 channels")]
    TooManyChannels,
    #[error("the state would take more than {} bytes", spin_lang::limits::STATE_SIZE)]
    StateTooLarge,
    #[error("a priority must be from 1 to 255, not {0}")]
    Priority(i32),
    #[error("`enabled` depends on itself")]
    CircularEnabled,
    #[error("the `trace` block has no step for this")]
    Trace,
    #[error("this completes the `notrace` block")]
    NoTrace,
    #[error("the `trace` or `notrace` block has two steps for this, and must be deterministic")]
    AmbiguousTrace,
    #[error("the index {index} is outside `{min}..={max}`")]
    Subscript { index: i128, min: i64, max: i64 },
    #[error("`{name}` would be {value}, which is outside `{ty}`")]
    OutOfRange { name: Box<str>, value: Box<str>, ty: Box<str> },
    #[error("an integer outgrows the 64 bits that the explicit engine stores, or the 128 that it computes with")]
    Overflow,
    #[error("one step has more choices than the explicit engine will try")]
    TooManyChoices,
    #[error("a statement performs too many operations to be followed: put `#[proctype]` on the function with the loop")]
    TooManyOperations,
    #[error(
        "old stores to an atomic pile up, since a process that lags could still use any of them: call \
         `bound_stale_stores` to say how many to keep"
    )]
    TooManyStaleStores,
    #[error(
        "`compare_exchange_weak` can fail spuriously again and again in a loop that is not a proctype's: put \
         `#[proctype]` on the function, or call `bound_spurious_failures`"
    )]
    TooManySpuriousFailures,
    #[error(
        "there are over 127 stores to atomics and accesses to cells that some process does not know of: make the model \
         smaller, or lower `bound_stale_stores`"
    )]
    TooManyUnseenAccesses,
    #[error("data race on `{cell}`: {earlier} does not happen before {later}")]
    DataRace { cell: Box<str>, earlier: Box<str>, later: Box<str> },
    #[error("no state satisfies the initial values and the axioms, so the system has no runs")]
    NoInitialState,
    #[error("the assumptions leave no input for this cycle")]
    NoInput,
    #[error("{0}")]
    Panic(String),
}

impl Fault {
    pub(crate) fn out_of_range(variable: &Variable, value: &Value) -> Self {
        let (name, value, ty) = ((*variable.name).into(), value.to_string().into(), variable.ty.to_string().into());
        Self::OutOfRange { name, value, ty }
    }

    /// Whether it is a broken promise of the model's own, after which the step goes on.
    pub(crate) fn is_assertion(&self) -> bool {
        matches!(self, Self::Assertion | Self::Reserved { .. } | Self::NothingToReserve(_))
    }

    /// The limit of the checker that it stands for, if it is no mistake of the model's.
    pub(crate) fn limit(&self) -> Option<Limit> {
        [Limit::StateSize, Limit::Integer, Limit::Choices, Limit::Operations]
            .into_iter()
            .chain([Limit::StaleStores, Limit::SpuriousFailures, Limit::UnseenAccesses])
            .find(|&limit| Self::from(limit) == *self)
    }

    pub(crate) fn finding(&self) -> Finding {
        match self {
            _ if self.is_assertion() => Finding::Assertion,
            Self::Trace | Self::NoTrace => Finding::Event,
            _ => self.limit().map_or(Finding::Error, Finding::Limit),
        }
    }
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::StateSize => Self::StateTooLarge,
            Limit::Integer => Self::Overflow,
            Limit::Choices => Self::TooManyChoices,
            Limit::Operations => Self::TooManyOperations,
            Limit::StaleStores => Self::TooManyStaleStores,
            Limit::SpuriousFailures => Self::TooManySpuriousFailures,
            Limit::UnseenAccesses => Self::TooManyUnseenAccesses,
        }
    }
}
