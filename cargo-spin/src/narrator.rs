//! Tells a run as it goes, so that one which never ends can be watched.

use std::fmt::Display;
use std::io::{self, Write};

use clap::{Args, ValueEnum};
use spin_dsl::__private::escape_control;
use spin_dsl::{Effect, Line, Step, Trace};

/// Statements longer than this do not widen their column.
const MAX_ALIGNED: usize = 40;

/// Wide enough for most models, since a column that grows later looks ragged.
const FIRST_WIDTHS: [usize; 3] = [12, 0, 24];

/// How a run is shown.
#[derive(Args)]
pub(crate) struct Style {
    /// Show only these parts of the run [default: all]
    #[arg(long, value_name = "PARTS", value_delimiter = ',', num_args = 0..=1, require_equals = true)]
    show: Option<Vec<Part>>,
    /// Show nothing of the first N steps
    #[arg(long, value_name = "N", default_value = "0")]
    skip: usize,
    /// Show the run as a message sequence chart instead
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub(crate) chart: Option<Form>,
    /// Print the run as one JSON object
    #[arg(long, conflicts_with_all = ["show", "skip", "chart"])]
    pub(crate) json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Every statement, and not only those with an effect that is shown
    Steps,
    /// What `printf` prints
    Output,
    /// The messages that are sent
    Sends,
    /// The messages that are received
    Receives,
    /// The global variables that change
    Globals,
    /// The local variables that change
    Locals,
    /// How the run ends, and its final state
    End,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Form {
    /// A drawing for the terminal
    Text,
    /// A Mermaid sequence diagram
    Mermaid,
}

impl Form {
    pub(crate) fn draw(self, trace: &Trace) -> String {
        let drawing = match self {
            Self::Text => trace.chart().to_string(),
            Self::Mermaid => trace.chart().mermaid(),
        };
        drawing.trim_end().to_owned()
    }
}

impl Style {
    pub(crate) fn narrator<'a>(&'a self, out: &'a mut dyn Write) -> Narrator<'a> {
        Narrator { parts: self.show.as_deref(), skip: self.skip, out, widths: FIRST_WIDTHS, is_mid_line: false }
    }
}

pub(crate) struct Narrator<'a> {
    parts: Option<&'a [Part]>,
    skip: usize,
    out: &'a mut dyn Write,
    /// The widths of the columns for the process, the position and the statement. Each grows when it must.
    widths: [usize; 3],
    /// Whether the model's output has left a line open.
    is_mid_line: bool,
}

impl Narrator<'_> {
    /// Widens the columns for steps that are yet to be told.
    pub(crate) fn make_room(&mut self, steps: &[Step]) {
        for Line { process, position, text, .. } in steps.iter().flat_map(|step| &step.lines) {
            let text = Some(text.chars().count()).filter(|&width| width <= MAX_ALIGNED).unwrap_or(0);
            let position = format!("{}:{:3}", position.file, position.line).chars().count();
            let needed = [process.chars().count(), position, text];
            self.widths.iter_mut().zip(needed).for_each(|(width, needed)| *width = needed.max(*width));
        }
    }

    pub(crate) fn step(&mut self, number: usize, step: &Step) -> io::Result<()> {
        if number <= self.skip {
            return Ok(());
        }
        self.make_room(std::slice::from_ref(step));
        let mut number = Some(number);
        for line in &step.lines {
            let effects = line.effects.iter().filter(|effect| part(effect).is_some_and(|part| self.shows(part)));
            let effects: Vec<_> = effects.map(ToString::to_string).collect();
            if self.shows(Part::Steps) || !effects.is_empty() {
                self.row(number.take(), line, &effects)?;
            }
            for effect in &line.effects {
                if let Effect::Printed(text) = effect
                    && self.shows(Part::Output)
                {
                    self.is_mid_line = text.chars().last().map_or(self.is_mid_line, |last| last != '\n');
                    self.out.write_all(escape_control(text).as_bytes())?;
                }
            }
        }
        Ok(())
    }

    /// The steps that could be taken, with all their effects.
    pub(crate) fn offer(&mut self, steps: &[Step]) -> io::Result<()> {
        self.make_room(steps);
        for (number, step) in (1..).zip(steps) {
            for (index, line) in step.lines.iter().enumerate() {
                let effects: Vec<_> = line.effects.iter().map(ToString::to_string).collect();
                self.row((index == 0).then(|| format!("[{number}]")), line, &effects)?;
            }
        }
        Ok(())
    }

    pub(crate) fn end(&mut self, summary: impl Display, state: impl Display) -> io::Result<()> {
        match self.shows(Part::End) {
            true => self.say(format!("\n{summary}\n\nfinal state:\n{state}").trim_end()),
            false => Ok(()),
        }
    }

    /// Writes whole lines of ours.
    pub(crate) fn say(&mut self, text: impl Display) -> io::Result<()> {
        let line_break = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        writeln!(self.out, "{line_break}{}", escape_control(&text.to_string()))
    }

    pub(crate) fn prompt(&mut self, prompt: &str) -> io::Result<()> {
        write!(self.out, "{prompt}").and_then(|()| self.out.flush())
    }

    fn shows(&self, part: Part) -> bool {
        self.parts.is_none_or(|parts| parts.contains(&part))
    }

    fn row(&mut self, number: Option<impl Display>, line: &Line, effects: &[String]) -> io::Result<()> {
        let Line { process, position, text, .. } = line;
        let number = number.map(|it| it.to_string()).unwrap_or_default();
        let (position, effects) = (position.to_string(), effects.join(", "));
        let [a, b, c] = self.widths;
        self.say(format!("{number:>5}  {process:a$}  {position:b$}  {text:c$}  {effects}").trim_end())
    }
}

/// The part of a run that shows `effect` beside its statement.
fn part(effect: &Effect) -> Option<Part> {
    Some(match effect {
        Effect::Printed(_) => return None,
        Effect::Sent(_) | Effect::Lost(_) => Part::Sends,
        Effect::Received(_) => Part::Receives,
        Effect::Changed { pid: None, .. } => Part::Globals,
        Effect::Changed { .. } => Part::Locals,
        _ => Part::Steps,
    })
}
