//! The steps of a trace as rows of text.
//!
//! Rust values can be large and Rust statements many. So the rows of a Rust model show only the parts of a value that
//! change, fold runs of private steps and of ticks, and wrap.

use std::collections::HashMap;
use std::fmt::{self, Write};

use spin_lang::count;

use super::colour::{ASIDE, CYCLE, EFFECT, Ink};
use super::difference;
use super::text::cycle_marker;
use crate::machine::clock;
use crate::machine::effect::Effect;
use crate::machine::escape::escape_control;
use crate::machine::step::Line;
use crate::trace::{EXCERPT_HEAD, Trace, numbered};

/// Statements longer than this do not widen their column.
const MAX_ALIGNED: usize = 40;

/// A report indents its rows by 2, and they then fit 120 columns.
const WIDTH: usize = 118;

/// The fewest private steps in a row that are folded.
const MIN_FOLDED: usize = 3;

/// A line, the index of its step, and whether it is the first of that.
type Row<'t> = (usize, bool, &'t Line);

/// The latest value of each variable, by its process and its name.
#[derive(Default)]
struct Values(HashMap<(Option<usize>, String), String>);

impl Trace {
    pub(super) fn write_steps(&self, f: &mut dyn Write, ink: Ink, is_whole: bool) -> fmt::Result {
        let rows: Vec<Row<'_>> = match is_whole {
            true => numbered(self.steps()).collect(),
            false => self.excerpt.iter().map(|(index, is_first, line)| (*index, *is_first, line)).collect(),
        };
        let (omitted, is_rust) =
            (if is_whole { 0 } else { self.omitted }, self.last().machine().front.has_opaque_commands());
        let widest = |width: fn(&Line) -> usize| rows.iter().map(|(.., line)| width(line)).max().unwrap_or(0);
        let number_width = self.len().to_string().len();
        let process_width = widest(|line| line.process.chars().count());
        let position_width = widest(|line| line.position.to_string().chars().count());
        let text_width = widest(|line| Some(line.text.chars().count()).filter(|&it| it <= MAX_ALIGNED).unwrap_or(0));
        let (mut unmarked_cycle, mut values, mut at) = (self.cycle_start(), Values::default(), 0);
        while let Some(&(index, is_first, Line { process, position, text, ticks, .. })) = rows.get(at) {
            let follows_gap = omitted > 0 && at == EXCERPT_HEAD;
            if follows_gap {
                writeln!(f, "... {} left out ...", count(omitted, "line"))?;
            }
            if is_rust && (at == 0 || follows_gap) {
                values = if is_first { self.values_before(index) } else { Values::default() };
            }
            // The start of the cycle may be among the lines that are left out.
            if let Some(start) = unmarked_cycle.take_if(|&mut start| is_first && index >= start) {
                writeln!(f, "{}", ink.paint(CYCLE, &cycle_marker(start + 1)))?;
            }
            let end = if omitted > 0 && at < EXCERPT_HEAD { EXCERPT_HEAD } else { rows.len() };
            let taken = match ticks {
                _ if is_whole => 1,
                0 => foldable(&rows[at..end.min(rows.len() - 1)], unmarked_cycle),
                _ => ticking(&rows[at..end], unmarked_cycle),
            };
            let text = match (taken, ticks) {
                (1, _) => escape_control(text),
                (_, 0) => format!("({taken} private steps)"),
                _ => clock::passing((rows[at + taken - 1].0 + 1 - index) as u64 * u64::from(*ticks)),
            };
            let effects = values.describe(&rows[at..at + taken], is_rust).join(", ");

            let number = if is_first { (index + 1).to_string() } else { String::new() };
            let (head, position) =
                (format!("{number:>number_width$}  {process:process_width$}  "), position.to_string());
            let indent = head.chars().count() + position_width + 2;
            let head = head + &ink.paint(ASIDE, &format!("{position:position_width$}")) + "  ";
            let width = indent + text.chars().count().max(text_width) + 2 + effects.chars().count();
            if !is_rust || width <= WIDTH {
                writeln!(f, "{}", format!("{head}{text:text_width$}  {}", ink.paint(EFFECT, &effects)).trim_end())?;
            } else {
                let indent_after = " ".repeat(indent.min(WIDTH / 2) + 4);
                let statement = wrap(&text, WIDTH.saturating_sub(indent + 4).max(WIDTH / 4));
                writeln!(f, "{head}{}", statement.join(&format!("\n{indent_after}")))?;
                for line in wrap(&effects, WIDTH - indent_after.len()) {
                    writeln!(f, "{indent_after}{}", ink.paint(EFFECT, &line))?;
                }
            }
            at += taken;
        }
        Ok(())
    }

    fn values_before(&self, step: usize) -> Values {
        let Some(state) = self.states_from(step).next() else { return Values::default() };
        let variables = state.machine().globals.variables.iter();
        Values(variables.map(|it| ((None, it.name.clone()), state.show_variable(it, 0))).collect())
    }
}

/// How many of `rows` are shown as one. A fold does not reach into the `cycle`.
fn foldable(rows: &[Row<'_>], cycle: Option<usize>) -> usize {
    let is_local = |effect: &Effect| matches!(effect, Effect::Changed { pid: Some(_), .. });
    let is_private = |&(at, &(index, is_first, line)): &(usize, &Row<'_>)| {
        let is_alone = is_first && rows.get(at + 1).is_none_or(|next| next.1);
        let is_own = line.process == rows[0].2.process && cycle.is_none_or(|start| index < start);
        is_alone && is_own && line.is_private && line.effects.iter().all(is_local)
    };
    Some(rows.iter().enumerate().take_while(is_private).count()).filter(|&it| it >= MIN_FOLDED).unwrap_or(1)
}

/// How many of `rows` are ticks, short of the `cycle`.
fn ticking(rows: &[Row<'_>], cycle: Option<usize>) -> usize {
    rows.iter().take_while(|(index, _, line)| line.ticks > 0 && cycle.is_none_or(|start| *index < start)).count()
}

impl Values {
    /// The effects of `rows`, with only the last change of each variable if there are several.
    fn describe(&mut self, rows: &[Row<'_>], shows_parts: bool) -> Vec<String> {
        let effects: Vec<_> = rows.iter().flat_map(|(.., line)| &line.effects).collect();
        let mut texts = Vec::new();
        for (index, effect) in effects.iter().enumerate() {
            let Effect::Changed { pid, name, value } = effect else {
                // `let n = choose!(..)` tells its pick once.
                let text = effect.to_string();
                let is_told = |it: &&Effect| matches!(it, Effect::Changed { value, .. } if text.strip_prefix("picks ") == Some(value));
                texts.extend((!effects.iter().any(is_told)).then_some(text));
                continue;
            };
            let is_same = |later: &&Effect| matches!(later, Effect::Changed { name: other, .. } if other == name);
            if rows.len() == 1 || !effects[index + 1..].iter().any(is_same) {
                let old = self.0.insert((*pid, name.clone()), value.clone()).filter(|_| shows_parts);
                if pid.is_none() && rows.iter().any(|(.., line)| line.tells_of(name)) {
                    continue;
                }
                let parts = old.and_then(|old| difference::describe(name, &old, value));
                texts.extend(parts.unwrap_or_else(|| vec![effect.to_string()]));
            }
        }
        texts
    }
}

/// `text` in lines of at most `width` characters, broken at spaces where it has any.
pub(super) fn wrap(mut text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some((limit, _)) = text.char_indices().nth(width) {
        let after_comma = text[..limit].rfind(", ").map(|at| at + 1).filter(|&at| at > limit / 2);
        let end = after_comma.or(text[..limit].rfind(' ')).filter(|&at| at > 0).unwrap_or(limit);
        lines.push(text[..end].to_owned());
        text = text[end..].trim_start();
    }
    lines.extend((!text.is_empty()).then(|| text.to_owned()));
    lines
}
