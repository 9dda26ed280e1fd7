//! Shows that a long check inside `cargo test` is still alive.
//!
//! This is the one place where the library prints. It writes to the handle of standard error, which the test harness
//! does not capture as it does `eprintln!`. Each message is whole lines in one write, and none is ever redrawn, so
//! parallel tests and log files stay readable. The lines come ever more seldom.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use spin_core::{Progress, Statistics};

/// The seconds before the first line, and the most between two.
const FIRST: u64 = 3;
const LONGEST_PAUSE: u64 = 60;

const ADVICE: &str = "\
note: the checker is built without optimisation, which makes it several times slower. Add this to Cargo.toml:
    [profile.dev]
    lto = \"off\"
    [profile.dev.package]
    spin-core = { opt-level = 2, codegen-units = 2, debug = false, debug-assertions = false }
    spin-engine = { opt-level = 2, codegen-units = 1, debug = false, debug-assertions = false }
";

/// The progress of the check that the caller starts, if Cargo is running this program and `SPIN_PROGRESS` is not 0.
#[track_caller]
pub(crate) fn under_cargo() -> Option<Progress> {
    static ADVICE_IS_DUE: AtomicBool = AtomicBool::new(!spin_core::IS_OPTIMISED);
    std::env::var_os("CARGO_MANIFEST_DIR")?;
    if std::env::var_os("SPIN_PROGRESS").is_some_and(|setting| setting == "0") {
        return None;
    }
    let ticker = Ticker { name: spin_core::test_name(), due: FIRST.into(), advice_is_due: &ADVICE_IS_DUE };
    Some(Arc::new(move |now| {
        if let Some(message) = ticker.message(now) {
            // Progress that cannot be shown is no reason to fail a check.
            drop(io::stderr().write_all(message.as_bytes()));
        }
    }))
}

struct Ticker<'a> {
    name: String,
    /// The second of the check in which the next line is due.
    due: AtomicU64,
    advice_is_due: &'a AtomicBool,
}

impl Ticker<'_> {
    fn message(&self, now: &Statistics) -> Option<String> {
        let seconds = now.time.as_secs();
        let next = |due| (due <= seconds).then_some(seconds + seconds.min(LONGEST_PAUSE));
        let due = self.due.fetch_update(Relaxed, Relaxed, next).ok()?;
        // With one thread, the harness has left `test name ... ` open.
        let opening = if due == FIRST { "\n" } else { "" };
        let advice = if self.advice_is_due.swap(false, Relaxed) { ADVICE } else { "" };
        Some(format!("{opening}{}: still checking after {seconds}s: {}\n{advice}", self.name, now.so_far()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The messages of a check that takes five minutes, each with its second.
    fn messages(advice_is_due: &AtomicBool) -> Vec<(u64, String)> {
        let ticker = Ticker { name: "test".to_owned(), due: FIRST.into(), advice_is_due };
        let mut now = Statistics::default();
        let poll = |tenths: u64| {
            now.time = Duration::from_millis(100 * tenths);
            Some((tenths / 10, ticker.message(&now)?))
        };
        (0..3000).filter_map(poll).collect()
    }

    #[test]
    fn lines_come_ever_more_seldom() {
        let seconds: Vec<_> = messages(&false.into()).into_iter().map(|(second, _)| second).collect();
        assert_eq!(seconds, [3, 6, 12, 24, 48, 96, 156, 216, 276]);
    }

    #[test]
    fn the_advice_is_given_once_for_all_checks() {
        let advice_is_due = true.into();
        let all = [messages(&advice_is_due), messages(&advice_is_due)].concat();
        assert_eq!(all.iter().filter(|(_, message)| message.contains("opt-level")).count(), 1);
    }
}
