//! Draws the operations of a history on a time line, if one of them cannot be placed.

use std::fmt::{self, Write};

use crate::machine::effect::Effect;
use crate::machine::step::Line;

/// Only so many of the last operations are drawn.
const MAX_OPERATIONS: usize = 16;

/// The columns for each invocation and each response.
const STRIDE: usize = 3;

pub(super) struct Timeline<'t> {
    pub(super) history: &'t str,
    operations: Vec<Operation<'t>>,
}

struct Operation<'t> {
    process: &'t str,
    call: usize,
    text: String,
    /// When it was invoked and when it responded, in events. The last is the one that cannot be placed.
    start: usize,
    end: Option<usize>,
}

impl<'t> Timeline<'t> {
    /// That of the first history to be violated in `lines`.
    pub(super) fn new(lines: impl Iterator<Item = &'t Line> + Clone) -> Option<Self> {
        let effects = lines.flat_map(|line| line.effects.iter().map(move |effect| (&*line.process, effect)));
        let violated = effects.clone().find_map(|(_, effect)| match effect {
            Effect::Responded { history, fits: false, .. } => Some(history),
            _ => None,
        })?;
        let (mut operations, mut time) = (Vec::<Operation<'_>>::new(), 0);
        for (process, effect) in effects {
            match effect {
                Effect::Invoked { history, call, operation } if history == violated => {
                    operations.push(Operation {
                        process,
                        call: *call,
                        text: operation.clone(),
                        start: time,
                        end: None,
                    });
                }
                Effect::Responded { history, call, result, fits } if history == violated => {
                    if let Some(it) = operations.iter_mut().rfind(|it| it.call == *call && it.end.is_none()) {
                        (it.text, it.end) = (format!("{} → {result}", it.text), Some(time));
                    }
                    if !fits {
                        break;
                    }
                }
                _ => continue,
            }
            time += 1;
        }
        let culprit = operations.iter().position(|it| it.end == Some(time))?;
        operations.drain(..operations.len().saturating_sub(MAX_OPERATIONS).min(culprit));
        Some(Self { history: violated, operations })
    }

    pub(super) fn write(&self, f: &mut dyn Write) -> fmt::Result {
        let width = |part: fn(&Operation<'_>) -> usize| self.operations.iter().map(part).max().unwrap_or(0);
        let (processes, texts) = (width(|it| it.process.chars().count()), width(|it| it.text.chars().count()));
        let (first, last) = (self.operations[0].start, width(|it| it.end.unwrap_or(0)));
        for Operation { process, text, start, end, .. } in &self.operations {
            let (before, span) = ((start - first) * STRIDE, "─".repeat((end.unwrap_or(last) - start) * STRIDE - 1));
            let tail = match *end {
                Some(end) if end == last => "┤ ✗ cannot be placed",
                Some(_) => "┤",
                None => "╌ pending",
            };
            writeln!(f, "  {process:processes$}  {text:texts$}  {:before$}├{span}{tail}", "")?;
        }
        Ok(())
    }
}
