//! The steps of a trace as rows of text.
//!
//! Rust values can be large and Rust statements many. So the rows of a Rust model show only the parts of a value that
//! change, fold runs of private steps and of ticks, and wrap.

use std::fmt::{self, Write};

use spin_lang::count;

use super::colour::{ASIDE, CYCLE, EFFECT, Ink};
use super::effects::Describer;
use super::fold::{Fold, Row};
use super::text::cycle_marker;
use crate::machine::escape::escape_control;
use crate::machine::step::Line;
use crate::trace::{EXCERPT_HEAD, Trace, numbered};

/// Statements longer than this do not widen their column.
const MAX_ALIGNED: usize = 40;

/// A report indents its rows by 2, and they then fit 120 columns.
const WIDTH: usize = 118;

impl Trace {
    pub(super) fn write_steps(&self, f: &mut dyn Write, ink: Ink, is_whole: bool) -> fmt::Result {
        let rows: Vec<Row<'_>> = match is_whole {
            true => numbered(self.steps()).collect(),
            false => self.excerpt.iter().map(|(index, is_first, line)| (*index, *is_first, line)).collect(),
        };
        let omitted = if is_whole { 0 } else { self.omitted };
        let widest = |width: fn(&Line) -> usize| rows.iter().map(|(.., line)| width(line)).max().unwrap_or(0);
        let number_width = self.len().to_string().len();
        let process_width = widest(|line| line.process.chars().count());
        let position_width = widest(|line| line.position.to_string().chars().count());
        let text_width = widest(|line| Some(line.text.chars().count()).filter(|&it| it <= MAX_ALIGNED).unwrap_or(0));
        let (mut unmarked_cycle, mut describer, mut at) = (self.cycle_start(), None, 0);
        while let Some(&(index, is_first, Line { process, position, text, .. })) = rows.get(at) {
            if omitted > 0 && at == EXCERPT_HEAD {
                describer = None;
                writeln!(f, "... {} left out ...", count(omitted, "line"))?;
            }
            // The start of the cycle may be among the lines that are left out.
            if let Some(start) = unmarked_cycle.take_if(|&mut start| is_first && index >= start) {
                writeln!(f, "{}", ink.paint(CYCLE, &cycle_marker(start + 1)))?;
            }
            let end = if omitted > 0 && at < EXCERPT_HEAD { EXCERPT_HEAD } else { rows.len() };
            let fold = if is_whole { None } else { Fold::find(&rows, at..end, self.cycle_start()) };
            let (taken, text) = fold.map_or_else(|| (1, escape_control(text)), |fold| (fold.rows, fold.label));
            let describer = describer.get_or_insert_with(|| Describer::new(self, &rows[at]));
            let effects = describer.describe(&rows[at..at + taken]).into_iter().map(|(_, text)| text);
            let effects = Vec::from_iter(effects).join(", ");

            let number = if is_first { (index + 1).to_string() } else { String::new() };
            let head = format!("{number:>number_width$}  {process:process_width$}  ");
            let position = position.to_string();
            let indent = head.chars().count() + position_width + 2;
            let head = head + &ink.paint(ASIDE, &format!("{position:position_width$}")) + "  ";
            let width = indent + text.chars().count().max(text_width) + 2 + effects.chars().count();
            if !self.is_rust() || width <= WIDTH {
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
