//! Reports and traces as text.

use std::fmt::{self, Display, Formatter, Write};

use spin_lang::count;

use super::{Cycle, Ending, Line, ProcessStatus, PropertyReport, Repetition, Report, Status, Trace, Verdict};
use crate::Fairness;

/// A longer trace is shown as its start and its end.
const MAX_LINES: usize = 200;

/// Statements longer than this do not widen their column.
const MAX_ALIGNED: usize = 40;

/// Lists of values wrap at about this width.
const WIDTH: usize = 100;

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Incomplete => "incomplete",
            Self::Violated => "violated",
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for property in &self.properties {
            property.fmt(f)?;
            writeln!(f)?;
        }
        if let Some(reason) = &self.gap {
            writeln!(f, "incomplete: {reason}")?;
        }
        self.write_unreached(f)?;
        for note in self.notes() {
            writeln!(f, "note: {note}")?;
        }
        write!(f, "{}", self.statistics)
    }
}

impl Display for PropertyReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.verdict)?;
        if !self.bounds.is_empty() {
            write!(f, " within `{}`", self.bounds.join("` and `"))?;
        }
        if let Some(vacuity) = &self.vacuity {
            write!(f, ", but vacuously: {vacuity}")?;
        }
        if self.verdict == Verdict::Violated && self.trace.is_none() {
            write!(f, ", because no run reaches it")?;
        }
        if let Some(reason) = &self.reason {
            write!(f, ", because {reason}")?;
        }
        if let Some(trace) = &self.trace {
            let text = if f.alternate() { format!("{trace:#}") } else { trace.to_string() };
            for line in text.lines() {
                write!(f, "\n{}{line}", if line.is_empty() { "" } else { "  " })?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        if !self.chosen.is_empty() {
            writeln!(f, "\nstarting with:")?;
            write_list(f, "  ", &self.chosen)?;
        }
        if !self.is_empty() {
            writeln!(f)?;
            self.write_steps(f)?;
        }
        writeln!(f, "\nfinal state:")?;
        write_list(f, "  ", &self.globals)?;
        self.processes.iter().try_for_each(|process| process.fmt(f))?;
        for (index, (process, fairness)) in self.starved().iter().enumerate() {
            let (when, kind, option) = match fairness {
                Fairness::Strong => ("again and again", "strong", "--fair=strong"),
                _ => ("throughout the cycle", "weak", "--fair"),
            };
            writeln!(
                f,
                "{}{process} starves: it could move {when}, but never does",
                if index == 0 { "\n" } else { "" }
            )?;
            writeln!(f, "  {kind} fairness rules this out: `{option}`, or `.fairness(Fairness::{fairness:?})`")?;
        }
        Ok(())
    }
}

impl Trace {
    /// What the trace shows, in one line.
    pub fn summary(&self) -> String {
        let steps = count(self.len(), "step");
        match (&self.ending, self.steps.last().and_then(|step| step.lines.last())) {
            (Ending::Fault(fault), Some(Line { position, text, .. })) => format!("{position}: `{text}`: {fault}"),
            (Ending::Fault(fault), None) => format!("in an initialiser: {fault}"),
            (Ending::Stopped(fact), _) => format!("after {steps} nothing can move, but {fact}"),
            (Ending::Reached(fact), _) => format!("after {steps} {fact}"),
            (&Ending::Cycle(Cycle { start, repetition, .. }), _) => {
                let (prefix, cycle) = (count(start, "step"), count(self.len() - start, "step"));
                match repetition {
                    Repetition::Steps => format!("after {prefix} a cycle of {cycle} repeats for ever"),
                    Repetition::LastState => format!("after {prefix} nothing can move, and the state stays for ever"),
                    Repetition::EndlessStep => format!("after {prefix} an `atomic` block runs for ever"),
                }
            }
            (Ending::Undefined(fault), _) => format!("after {steps} the property fails to evaluate: {fault}"),
        }
    }

    fn write_steps(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let numbered = self.steps.iter().zip(1..).flat_map(|(step, number)| {
            step.lines.iter().enumerate().map(move |(index, line)| ((index == 0).then_some(number), line))
        });
        let mut rows: Vec<(Option<usize>, &Line)> = numbered.collect();
        let (head, omitted) = (MAX_LINES / 4, if f.alternate() { 0 } else { rows.len().saturating_sub(MAX_LINES) });
        if omitted > 0 {
            rows.drain(head..head + omitted);
        }

        let widest = |width: fn(&Line) -> usize| rows.iter().map(|(_, line)| width(line)).max().unwrap_or(0);
        let number_width = self.len().to_string().len();
        let process_width = widest(|line| line.process.chars().count());
        let position_width = widest(|line| line.position.to_string().chars().count());
        let text_width = widest(|line| Some(line.text.chars().count()).filter(|&it| it <= MAX_ALIGNED).unwrap_or(0));
        let mut unmarked_cycle = self.cycle_start();
        for (index, (number, Line { process, position, text, effects, .. })) in rows.iter().enumerate() {
            if omitted > 0 && index == head {
                writeln!(f, "... {} left out ...", count(omitted, "line"))?;
            }
            // The start of the cycle may be among the lines that are left out.
            if let Some(start) = unmarked_cycle.take_if(|&mut start| number.is_some_and(|number| number > start)) {
                writeln!(f, "-- the cycle: from step {} on, this repeats for ever --", start + 1)?;
            }
            let (number, position) = (number.map(|it| it.to_string()).unwrap_or_default(), position.to_string());
            let mut row = format!("{number:>number_width$}  {process:process_width$}  {position:position_width$}  ");
            let effects: Vec<_> = effects.iter().map(ToString::to_string).collect();
            write!(row, "{text:text_width$}  {}", effects.join(", "))?;
            writeln!(f, "{}", row.trim_end())?;
        }
        Ok(())
    }
}

impl Display for ProcessStatus {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { name, status, position, options, locals } = self;
        let (verb, link) = match status {
            Status::Finished => ("has finished", None),
            Status::Crashed => ("has crashed", None),
            Status::Idle => ("rests", Some(", waiting for")),
            Status::Blocked => ("waits", Some(" for")),
            Status::Next => ("is", Some(", before")),
        };
        write!(f, "  {name} {verb}")?;
        if let (Some(link), Some(position)) = (link, position) {
            write!(f, " at {position}")?;
            for (index, option) in options.iter().enumerate() {
                write!(f, "{} {option}", if index == 0 { link } else { " or" })?;
            }
        }
        writeln!(f)?;
        write_list(f, "    ", locals)
    }
}

fn write_list(f: &mut Formatter<'_>, indent: &str, items: &[String]) -> fmt::Result {
    let mut line = String::new();
    for item in items {
        if !line.is_empty() && line.len() + item.len() > WIDTH {
            writeln!(f, "{indent}{},", std::mem::take(&mut line))?;
        }
        line.extend([if line.is_empty() { "" } else { ", " }, item]);
    }
    if line.is_empty() { Ok(()) } else { writeln!(f, "{indent}{line}") }
}

/// `text` on one line, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}
