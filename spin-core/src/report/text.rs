//! Reports and traces as text.

use std::fmt::{self, Display, Formatter, Write};

use spin_lang::count;

use super::colour::{ASIDE, HEADING, Ink, NOTE};
use super::{PropertyReport, Report, Verdict};
use crate::machine::escape::escape_control;
use crate::machine::fairness::Fairness;
use crate::machine::step::Line;
use crate::options::engine::Engine;
use crate::property::ending::{Cycle, Ending, Repetition};
use crate::trace::{ProcessStatus, Status, Trace};

/// Lists of values wrap at about this width.
const WIDTH: usize = 100;

/// How many conditions of an invariant are shown, except with `{:#}`.
const MAX_CONDITIONS: usize = 12;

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
        self.write(f, Ink::Plain)
    }
}

impl Display for PropertyReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, Ink::Plain)
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate();
        self.write(f, Ink::Plain, is_whole)
    }
}

impl Report {
    pub(super) fn write(&self, f: &mut Formatter<'_>, ink: Ink) -> fmt::Result {
        for property in &self.properties {
            property.write(f, ink)?;
            writeln!(f)?;
        }
        if let Some(reason) = &self.gap {
            writeln!(f, "{}", ink.paint(Verdict::Incomplete.style(), &format!("incomplete: {reason}")))?;
        }
        self.write_unreached(f)?;
        for note in self.notes() {
            writeln!(f, "{}", ink.paint(NOTE, &format!("note: {note}")))?;
        }
        for line in self.reduction_lines().into_iter().chain(self.prover.map(|it| format!("engine: {}", it.name()))) {
            writeln!(f, "{}", ink.paint(ASIDE, &line))?;
        }
        f.write_str(&ink.paint(ASIDE, &self.statistics.describe(&self.exact_states())))
    }
}

impl PropertyReport {
    /// The name and the verdict, with all that qualifies it.
    pub(super) fn sentence(&self) -> String {
        let mut text = format!("{}: {}", self.name, self.verdict);
        if !self.bounds.is_empty() {
            text += &format!(" within `{}`", self.bounds.join("` and `"));
        }
        match (self.prover, self.induction.depth) {
            (Some(Engine::Pdr), _) => text += ", by PDR",
            (Some(Engine::Diagram), _) => text += ", by decision diagrams",
            (Some(Engine::Invariants), Some(k)) => text += &format!(", by {k}-induction with generated invariants"),
            (_, Some(k)) => text += &format!(", by {k}-induction"),
            (_, None) => {}
        }
        if let Some(needed @ [_, ..]) = self.needed_assumptions() {
            text += &format!(", given `{}`", needed.join("` and `"));
        }
        if let Some(vacuity) = &self.vacuity {
            text += &format!(", but vacuously: {vacuity}");
        }
        if self.verdict == Verdict::Violated && self.trace.is_none() {
            text += ", because no run reaches it";
        }
        if let Some(reason) = &self.reason {
            text += &format!(", because {reason}");
        }
        text
    }

    fn write(&self, f: &mut Formatter<'_>, ink: Ink) -> fmt::Result {
        f.write_str(&ink.paint(self.verdict.style(), &self.sentence()))?;
        let invariant = self.invariant().unwrap_or_default();
        let shown = if f.alternate() { invariant.len() } else { invariant.len().min(MAX_CONDITIONS) };
        invariant[..shown].iter().try_for_each(|it| write!(f, "\n  invariant: {}", escape_control(it)))?;
        if shown < invariant.len() {
            write!(f, "\n  and {} more", invariant.len() - shown)?;
        }
        if let Some(trace) = self.shown_trace() {
            let mut text = String::from(if self.trace.is_none() { "counterexample to induction: " } else { "" });
            trace.write(&mut text, ink, f.alternate())?;
            for line in text.lines() {
                write!(f, "\n{}{line}", if line.is_empty() { "" } else { "  " })?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Trace {
    fn write(&self, f: &mut dyn Write, ink: Ink, is_whole: bool) -> fmt::Result {
        writeln!(f, "{}", ink.paint(HEADING, &self.summary()))?;
        if let Some((waveform, skipped)) = self.shown_waveform(is_whole) {
            writeln!(f)?;
            return waveform.write(f, self.failure().is_some(), skipped, is_whole);
        }
        if !self.chosen.is_empty() {
            writeln!(f, "\n{}", ink.paint(HEADING, "starting with:"))?;
            write_list(f, "  ", &self.chosen)?;
        }
        if !self.is_empty() {
            writeln!(f)?;
            self.write_steps(f, ink, is_whole)?;
        }
        if let Some(timeline) = self.violated_history() {
            writeln!(f, "\n{}", ink.paint(HEADING, &format!("operations on `{}`:", timeline.history)))?;
            timeline.write(f)?;
        }
        writeln!(f, "\n{}", ink.paint(HEADING, "final state:"))?;
        write!(f, "{}", self.final_state())?;
        for (index, [fact, remedy]) in self.starvation().enumerate() {
            writeln!(f, "{}{}\n  {remedy}", if index == 0 { "\n" } else { "" }, ink.paint(NOTE, &fact))?;
        }
        Ok(())
    }

    /// For each process that starves, that it does and what would rule that out.
    pub(super) fn starvation(&self) -> impl Iterator<Item = [String; 2]> {
        self.starved().iter().map(|(process, fairness)| {
            let (when, kind, option) = match fairness {
                Fairness::Strong => ("again and again", "strong", "--fair=strong"),
                _ => ("throughout the cycle", "weak", "--fair"),
            };
            [
                format!("{process} starves: it could move {when}, but never does"),
                format!("{kind} fairness rules this out: `{option}`, or `.fairness(Fairness::{fairness:?})`"),
            ]
        })
    }

    /// What the trace shows, in one line.
    pub fn summary(&self) -> String {
        let steps = count(self.len(), "step");
        match (&self.ending, self.last_line()) {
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

    /// The last values, and where each process is left.
    pub fn final_state(&self) -> impl Display {
        struct FinalState<'a>(&'a Trace);
        impl Display for FinalState<'_> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_list(f, "  ", &self.0.globals)?;
                self.0.processes.iter().try_for_each(|process| process.fmt(f))
            }
        }
        FinalState(self)
    }
}

impl Display for ProcessStatus {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {}", escape_control(&self.sentence()))?;
        write_list(f, "    ", &self.locals)
    }
}

impl ProcessStatus {
    /// Where the process is, and what it does there.
    pub(super) fn sentence(&self) -> String {
        let Self { name, status, position, options, .. } = self;
        let (verb, link) = match status {
            Status::Finished => ("has finished", None),
            Status::Crashed => ("has crashed", None),
            Status::Idle => ("rests", Some(", waiting for")),
            Status::Blocked => ("waits", Some(" for")),
            Status::Next => ("is", Some(", before")),
        };
        let mut text = format!("{name} {verb}");
        if let (Some(link), Some(position)) = (link, position) {
            text += &format!(" at {position}");
            for (index, option) in options.iter().enumerate() {
                text += &format!("{} {option}", if index == 0 { link } else { " or" });
            }
        }
        text
    }
}

/// The line in front of `step`, which is the first that repeats.
pub(super) fn cycle_marker(step: usize) -> String {
    format!("-- the cycle: from step {step} on, this repeats for ever --")
}

fn write_list(f: &mut dyn Write, indent: &str, items: &[String]) -> fmt::Result {
    let mut line = String::new();
    for item in items {
        if !line.is_empty() && line.len() + item.len() > WIDTH {
            write_wrapped(f, indent, &(std::mem::take(&mut line) + ","))?;
        }
        line.extend([if line.is_empty() { "" } else { ", " }, &escape_control(item)]);
    }
    if line.is_empty() { Ok(()) } else { write_wrapped(f, indent, &line) }
}

fn write_wrapped(f: &mut dyn Write, indent: &str, text: &str) -> fmt::Result {
    for (index, line) in super::rows::wrap(text, WIDTH + 8).iter().enumerate() {
        writeln!(f, "{indent}{}{line}", if index == 0 { "" } else { "    " })?;
    }
    Ok(())
}
