//! The operations of a history on a time line. The text draws one if an operation cannot be placed.

use std::fmt::{self, Write};

use crate::machine::effect::Effect;
use crate::trace::{Trace, numbered};

/// Only so many of the last operations are drawn.
const MAX_OPERATIONS: usize = 16;

/// The columns for each invocation and each response.
const STRIDE: usize = 3;

pub(super) struct Timeline<'t> {
    pub(super) history: &'t str,
    /// In the order of their invocations.
    pub(super) operations: Vec<Operation<'t>>,
    /// The index of the step in which each invocation or response happens. Time is counted in these events.
    pub(super) events: Vec<usize>,
    /// The index of the operation that cannot be placed. Its response is the last event.
    pub(super) culprit: Option<usize>,
}

pub(super) struct Operation<'t> {
    pub(super) process: &'t str,
    call: usize,
    pub(super) text: String,
    /// When it was invoked, and when it responded.
    pub(super) start: usize,
    pub(super) end: Option<usize>,
}

impl Trace {
    /// The time line of the first history to be violated. Only if there is one are all the steps spelt out.
    pub(super) fn violated_history(&self) -> Option<Timeline<'_>> {
        self.excerpt().flat_map(|(_, line)| &line.effects).find_map(|effect| match effect {
            Effect::Responded { history, fits: false, .. } => Some(Timeline::new(self, history)),
            _ => None,
        })
    }
}

impl<'t> Timeline<'t> {
    /// The operations on the history of this `name`, up to the first that cannot be placed.
    pub(super) fn new(trace: &'t Trace, name: &'t str) -> Self {
        let (mut operations, mut events, mut culprit) = (Vec::<Operation<'_>>::new(), Vec::new(), None);
        let lines = numbered(trace.steps());
        let effects = lines.flat_map(|(step, _, line)| line.effects.iter().map(move |it| (step, &*line.process, it)));
        for (step, process, effect) in effects {
            let now = events.len();
            match effect {
                Effect::Invoked { history, caller, call, operation } if history == name => {
                    let process = caller.as_deref().unwrap_or(process);
                    operations.push(Operation { process, call: *call, text: operation.clone(), start: now, end: None });
                }
                Effect::Responded { history, call, result, fits } if history == name => {
                    let is_open = |it: &Operation<'_>| it.call == *call && it.end.is_none();
                    let Some(index) = operations.iter().rposition(is_open) else { continue };
                    let it = &mut operations[index];
                    (it.text, it.end) = (format!("{} → {result}", it.text), Some(now));
                    culprit = (!fits).then_some(index);
                }
                _ => continue,
            }
            events.push(step);
            if culprit.is_some() {
                break;
            }
        }
        Self { history: name, operations, events, culprit }
    }

    pub(super) fn write(&self, f: &mut dyn Write) -> fmt::Result {
        let skipped = self.operations.len().saturating_sub(MAX_OPERATIONS).min(self.culprit.unwrap_or(usize::MAX));
        let shown = &self.operations[skipped..];
        let width = |part: fn(&Operation<'_>) -> usize| shown.iter().map(part).max().unwrap_or(0);
        let (processes, texts) = (width(|it| it.process.chars().count()), width(|it| it.text.chars().count()));
        for (index, Operation { process, text, start, end, .. }) in (skipped..).zip(shown) {
            let length = end.unwrap_or(self.events.len() - 1) - start;
            let (before, span) = ((start - shown[0].start) * STRIDE, "─".repeat(length * STRIDE - 1));
            let tail = match end {
                Some(_) if self.culprit == Some(index) => "┤ ✗ cannot be placed",
                Some(_) => "┤",
                None => "╌ pending",
            };
            writeln!(f, "  {process:processes$}  {text:texts$}  {:before$}├{span}{tail}", "")?;
        }
        Ok(())
    }
}
