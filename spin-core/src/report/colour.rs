//! The colours of a text report.
//!
//! A colour never starts or ends within a sentence, so `#[should_panic(expected = ..)]` matches on a terminal too.

use std::fmt::{self, Display, Formatter};
use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};

use super::{Report, Verdict};
use crate::machine::escape::escape_control;

pub(super) const HEADING: Style = Style::new().bold();
pub(super) const ASIDE: Style = Style::new().dimmed();
pub(super) const NOTE: Style = AnsiColor::Yellow.on_default();
pub(super) const EFFECT: Style = AnsiColor::Cyan.on_default();
pub(super) const CYCLE: Style = AnsiColor::Magenta.on_default();

impl Verdict {
    pub(super) fn style(self) -> Style {
        let colour = match self {
            Self::Holds => AnsiColor::Green,
            Self::Incomplete => AnsiColor::Yellow,
            Self::Violated => AnsiColor::Red,
        };
        colour.on_default().bold()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ink {
    Plain,
    Coloured,
}

impl Ink {
    pub(super) fn paint(self, style: Style, text: &str) -> String {
        let text = escape_control(text);
        if self == Self::Plain || text.is_empty() { text } else { format!("{style}{text}{style:#}") }
    }

    /// The harness shows a panic on either stream, so both must be a terminal.
    pub(super) fn of_panics() -> Self {
        let is_terminal = io::stdout().is_terminal() && io::stderr().is_terminal();
        let is_wanted = anstyle_query::term_supports_ansi_color() && !anstyle_query::no_color();
        if is_terminal && is_wanted { Self::Coloured } else { Self::Plain }
    }
}

pub(super) struct Inked<'a>(pub(super) &'a Report, pub(super) Ink);

impl Display for Inked<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.write(f, self.1)
    }
}

impl Report {
    /// The text, with a terminal's colours.
    pub fn coloured(&self) -> impl Display {
        Inked(self, Ink::Coloured)
    }
}
