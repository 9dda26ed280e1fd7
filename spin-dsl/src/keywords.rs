//! The macros that are part of the language of [`proctype`](crate::proctype).
//!
//! The attribute finds them by name and replaces them. So these definitions are reached only where that is impossible,
//! and are here for their documentation and their errors.
//!
//! A keyword has no path, or one through this crate, as in `spin_dsl::wait!`. Any other path leads to the user's own
//! macro. A name with no path that means another macro where it is written is refused as ambiguous.

#[doc(hidden)]
#[macro_export]
macro_rules! __outside_proctype {
    ($name:literal) => {
        ::core::compile_error!(::core::concat!(
            "`",
            $name,
            "!` works only in the body of a `#[proctype]`, and there not inside a macro other than std's assert, \
             format and `vec!` macros; write it with no path, or after `spin_dsl::`"
        ))
    };
}

/// Blocks until a condition holds. Testing it is one step.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// fn locker(locked: Shared<bool>) {
///     atomic! {
///         wait!(!*locked);
///         *locked = true;
///     }
/// }
/// ```
#[macro_export]
macro_rules! wait {
    ($($condition:tt)*) => {
        $crate::__outside_proctype!("wait")
    };
}

/// Any one item of an iterable. The checker tries each. With none, the statement blocks.
///
/// There may be up to 65,536 items, and they must come in the same order each time.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// fn dice(sum: Shared<u8>) {
///     *sum = choose!(1..=6) + choose!(1..=6);
/// }
/// ```
#[macro_export]
macro_rules! choose {
    ($($items:tt)*) => {
        $crate::__outside_proctype!("choose")
    };
}

/// Runs statements as one step.
///
/// Statements that do not block run as plain Rust, so borrows and any iterator work in them. If one blocks, other
/// processes run until it can go on, and the rest is then one step again. Sending on a rendezvous channel also ends the
/// step.
///
/// A [`choose!`] may block too, unless its items are an array or a range of literals, so a mutable borrow cannot be kept
/// across its statement.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// fn age(leases: Shared<Vec<u8>>) {
///     atomic! {
///         for remaining in leases.iter_mut() {
///             *remaining = remaining.saturating_sub(1);
///         }
///         leases.retain(|&remaining| remaining > 0);
///     }
/// }
/// ```
#[macro_export]
macro_rules! atomic {
    ($($statements:tt)*) => {
        $crate::__outside_proctype!("atomic")
    };
}

/// Waits until some arm is ready, and takes any that is. The checker tries each.
///
/// | Arm | Ready when |
/// |---|---|
/// | `pattern = operation => body` | The operation can go ahead, and what it gives fits the pattern |
/// | `pattern = operation, if condition => body` | The same, and the condition holds. It sees the pattern's bindings. |
/// | `if condition => body` | The condition holds |
/// | `else => body` | No other arm is ready |
/// | `stuck => body` | Nothing in the whole system can move |
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// async fn server(jobs: Chan<u8>, total: Shared<u8>, closing: Shared<bool>) {
///     loop {
///         select! {
///             size = jobs.recv(), if size <= 3 => *total += size,
///             if *closing => break,
///         }
///     }
/// }
/// ```
///
/// # Beside tokio's `select!`
/// | | tokio | here |
/// |---|---|---|
/// | A message that does not fit the pattern | Is taken and lost, and the arm is disabled | Stays first in the channel |
/// | The condition | Is tested once, on entry | Is tested whenever the arm might be taken |
/// | `else` | Runs once every arm is disabled | Runs when no arm is ready now, so it never waits |
/// | A time-out | `sleep(..)` as an arm | [`timer.expired()`](crate::Timer::expired) as an arm, or `if true`, which can fire at any time |
///
/// With `biased;` before the arms, only the first that is ready is taken. A rendezvous stands outside that order: it
/// holds up no later arm, and a receive does not give way to earlier ones.
///
/// `stuck` is Promela's `timeout`. It is not a time-out: it never fires early, and a real one can. It waits for every
/// running [`Timer`](crate::Timer), and for no crash.
///
/// An operation on a rendezvous channel does not keep `else` from being taken, since the partner might not have got
/// there yet. A condition that uses the bindings is tested just after the operation, and any other just before.
#[macro_export]
macro_rules! select {
    ($($arms:tt)*) => {
        $crate::__private::select! { $crate $($arms)* }
    };
}

/// Starts another process, and gives its [`JoinHandle`](crate::JoinHandle), to await, to abort or to ignore.
///
/// It takes a call of a proctype or an `async move` block. The arguments or what the block captures, and the result,
/// become part of the state, so they must be [`Value`](crate::Value)s.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// async fn answer(reply: Chan<u8>, question: u8) {
///     reply.send(question * 2).await;
/// }
///
/// #[proctype]
/// async fn ask(reply: Chan<u8>) {
///     spawn!(answer(reply, 21));
///     assert_eq!(reply.recv().await, 42);
/// }
/// ```
#[macro_export]
macro_rules! spawn {
    ($($process:tt)*) => {
        $crate::__outside_proctype!("spawn")
    };
}

/// Names the next statement, so that a property can ask whether a process is at it with
/// [`State::at`](crate::State::at).
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// fn user(n: Shared<u8>) {
///     label!(critical);
///     *n += 1;
/// }
///
/// let mut model = Model::new();
/// let n = model.shared("n", 0);
/// let (a, b) = (model.spawn(user(n)), model.spawn(user(n)));
/// model.invariant("exclusion", move |s| !(s.at(a, "critical") && s.at(b, "critical")));
/// model.check().assert_violated("exclusion");
/// ```
#[macro_export]
macro_rules! label {
    ($($name:tt)*) => {
        $crate::__outside_proctype!("label")
    };
}

/// Marks the first wait of the next statement as a valid place to stay for ever, so that waiting there is no deadlock.
///
/// A wait is an `.await` of an operation, a [`select!`], a [`wait!`], or a [`choose!`] that may find no item and is no
/// operand of another wait. The mark covers the first that the process comes to, also in a helper or a branch, and
/// none after it. So in `output.send(input.recv().await).await` it covers the receive, and in a `select!` no arm's
/// body. A loop that starts with its wait, as `while let Some(job) = jobs.recv().await` does, is covered there in every
/// round. For any other wait, put a mark right before it.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// async fn sink(requests: Chan<u8>) {
///     loop {
///         end!();
///         requests.recv().await;
///     }
/// }
/// ```
#[macro_export]
macro_rules! end {
    () => {
        $crate::__outside_proctype!("end")
    };
}

/// Marks the next statement as progress. The property `progress` then requires that no run goes on for ever without
/// some process passing such a mark again and again.
///
/// A mark is passed when the first step of its statement is taken, also within an [`atomic!`]. Unlike at Promela's
/// `progress` label, a process that stays there makes no progress, and nor does one that goes round a loop in that
/// statement. Before a `loop` or `while`, or with no next statement in its block, the mark is a step of its own.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[proctype]
/// async fn consumer(items: Chan<u8>) {
///     loop {
///         items.recv().await;
///         progress!();
///     }
/// }
/// ```
#[macro_export]
macro_rules! progress {
    () => {
        $crate::__outside_proctype!("progress")
    };
}
