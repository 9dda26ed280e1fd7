//! What a failing test says.
//!
//! Two environment variables give more of it, so that nobody has to edit a test to see why it fails.

use std::fmt::Display;
use std::panic::Location;
use std::path::Path;

use super::Report;
use super::colour::{Ink, Inked};
use crate::trace::{EXCERPT, Trace};

const WHOLE_TRACE_HINT: &str = "note: steps are folded or left out above: run with `SPIN_TRACE=full` to print them all";

const PAGE_HINT: &str = match cfg!(feature = "html") {
    true => "note: for the HTML report, run with `SPIN_HTML=target/spin`",
    false => "note: for the HTML report, run `SPIN_HTML=target/spin cargo test --features spin-dsl/html`",
};

impl Report {
    /// Fails a test with `headline` and the whole report, in colour if that is going to a terminal.
    #[track_caller]
    pub(super) fn fail(&self, headline: impl Display) -> ! {
        let is_abridged = self.properties.iter().filter_map(|it| it.shown_trace()).any(Trace::is_abridged);
        let page = match std::env::var_os("SPIN_HTML").filter(|directory| !directory.is_empty()) {
            Some(directory) => Some(self.leave_page(Path::new(&directory), &test_name())),
            None => is_abridged.then(|| PAGE_HINT.to_owned()),
        };
        let text = failure_text(Inked(self, Ink::of_panics()), is_abridged);
        panic!("{headline}\n\n{text}{}", page.map(|note| format!("\n{note}")).unwrap_or_default())
    }

    /// Writes the page of `test` into `directory`, and gives a note on where it is, or on why there is none.
    #[cfg(feature = "html")]
    fn leave_page(&self, directory: &Path, test: &str) -> String {
        let words = test.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty());
        let path = directory.join(Vec::from_iter(words).join("-") + ".html");
        // Cargo runs a test in the directory of its package, which need not be the user's.
        let path = std::path::absolute(&path).unwrap_or(path);
        match std::fs::create_dir_all(directory).and_then(|()| self.write_html(&path)) {
            Ok(()) => format!("note: the HTML report is in {}", path.display()),
            Err(error) => format!("note: cannot write the HTML report to {}: {error}", path.display()),
        }
    }

    #[cfg(not(feature = "html"))]
    fn leave_page(&self, _directory: &Path, _test: &str) -> String {
        "note: `SPIN_HTML` needs the feature `html`: add `--features spin-dsl/html` to the command".to_owned()
    }
}

/// `result` as a failing test prints it: whole if that is asked for, and else with how to ask if it `is_abridged`.
pub(super) fn failure_text(result: impl Display, is_abridged: bool) -> String {
    if std::env::var_os("SPIN_TRACE").is_some_and(|setting| setting == "full") {
        format!("{result:#}")
    } else if is_abridged {
        format!("{result}\n{WHOLE_TRACE_HINT}")
    } else {
        result.to_string()
    }
}

/// The name of the running test, after which the harness names its thread. Outside a test, the caller's position.
#[track_caller]
pub fn test_name() -> String {
    match std::thread::current().name() {
        None | Some("main") => Location::caller().to_string(),
        Some(test) => test.to_owned(),
    }
}

impl Trace {
    /// Whether it prints more with `{:#}`. A long one always does, and may be too large to try.
    pub(super) fn is_abridged(&self) -> bool {
        self.len().max(self.line_count()) > EXCERPT || self.to_string() != format!("{self:#}")
    }
}
