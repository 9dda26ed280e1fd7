//! Panics in the user's code, which are findings of a check and so must not be printed as they happen.

use std::cell::Cell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::watchdog;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Whether the innermost [`catch`] is being reached by [`unwind`].
    static IS_UNWINDING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `code`, and turns a panic in it into its message and location.
///
/// Whatever the code was changing is discarded by the caller, which is why it need not be unwind safe.
#[inline]
pub fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    let outer = begin();
    let beat = || {
        if !outer {
            watchdog::beat();
        }
    };
    beat();
    let was_unwinding = IS_UNWINDING.replace(false);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    IS_UNWINDING.set(was_unwinding);
    beat();
    CATCHING.set(outer);
    result.map_err(|payload| describe(&*payload))
}

/// Leaves the user's code for the innermost [`catch`]. A `Drop` that panics on the way aborts the process, and is named.
#[cold]
pub fn unwind() -> ! {
    IS_UNWINDING.set(true);
    panic::resume_unwind(Box::new(()))
}

/// What [`catch`] has made of a panic.
struct Caught(String);

/// Panics so that a [`catch`] gives the `message` that an earlier one gave.
pub fn rethrow(message: String) -> ! {
    panic::resume_unwind(Box::new(Caught(message)))
}

/// Whether the calling thread is within a [`catch`].
pub fn is_in_user_code() -> bool {
    CATCHING.get()
}

/// Keeps the panics of the calling thread from being printed, for a thread whose failure is told in another way.
#[cfg(feature = "cluster")]
pub(crate) fn silence_thread() {
    begin();
}

/// Silences the panics of the calling thread. Returns whether they were silent already.
#[inline]
fn begin() -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                return previous(info);
            }
            LOCATION.set(info.location().map(|at| format!(" at {}:{}", at.file(), at.line())));
            // A test's captured output would be lost in the abort.
            if IS_UNWINDING.replace(false) {
                let advice = "The checker may stop a step by unwinding, as a panic would. Have that `Drop` test \
                    `std::thread::panicking()`, since a second panic aborts the process.";
                _ = writeln!(std::io::stderr(), "error: a `Drop` {}\n{advice}", describe(info.payload()));
            }
        }));
    });
    CATCHING.replace(true)
}

#[cold]
fn describe(payload: &(dyn std::any::Any + Send)) -> String {
    if let Some(Caught(message)) = payload.downcast_ref() {
        return message.clone();
    }
    let message = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    format!("panicked{}: {}", LOCATION.take().unwrap_or_default(), message.unwrap_or("(no message)"))
}
