//! Charts drawn with box characters.

use std::fmt::{self, Display, Formatter};

use super::{Arrow, Chart, Row, Shape};
use crate::machine::escape::printable;
use crate::report::text::cycle_marker;

/// Labels widen the gap after their lane up to this. One that is longer still goes to the right of its row.
const MAX_GAP: usize = 44;

/// What an arrow needs besides its label: both ends, and a dash and a space on each side.
const ARROW: usize = 7;

impl Display for Chart {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut canvas = Canvas::new(self);
        let margin = self.steps.to_string().len();
        let mut heading = Vec::new();
        self.order().into_iter().for_each(|(lane, name)| write_at(&mut heading, canvas.columns[lane], name));
        writeln!(f, "{:margin$}  {}", "", String::from_iter(heading))?;

        let (prefix, cycle) = self.split_at_cycle();
        for (rows, first_repeated) in [(prefix, None), (cycle, self.cycle)] {
            if let Some(step) = first_repeated {
                writeln!(f, "{}", cycle_marker(step))?;
            }
            let mut latest = 0;
            for row in rows {
                let is_first = std::mem::replace(&mut latest, row.step) != row.step;
                let number = if is_first { row.step.to_string() } else { String::new() };
                writeln!(f, "{number:>margin$}  {}", canvas.draw(row).trim_end())?;
            }
        }
        match &self.caption {
            Some(caption) => writeln!(f, "{}", printable(caption)),
            None => Ok(()),
        }
    }
}

/// Where each lane is, and whether its process is alive at the row being drawn.
struct Canvas {
    columns: Vec<usize>,
    alive: Vec<bool>,
    /// The column after the last lane.
    width: usize,
}

impl Canvas {
    fn new(chart: &Chart) -> Self {
        let (order, count) = (chart.order(), chart.lanes.len());
        let mut ranks = vec![0; count];
        order.iter().enumerate().for_each(|(rank, &(lane, _))| ranks[lane] = rank);

        let mut gaps: Vec<_> = chart.lanes.keys().map(|name| width(name) + 2).collect();
        let mut alive = vec![true; count];
        // Going backwards leaves each lane as its first row has it.
        for Row { lane, shape, label, .. } in chart.rows.iter().rev() {
            let (left, needed) = match *shape {
                Shape::Arrow(_, from) => {
                    alive[from] = true;
                    (std::cmp::min_by_key(*lane, from, |&it| ranks[it]), width(label) + ARROW)
                }
                _ => (*lane, width(label) + 3),
            };
            gaps[left] = gaps[left].max(if needed <= MAX_GAP { needed } else { 0 });
            alive[*lane] = !matches!(shape, Shape::Arrow(Arrow::Start, _));
        }

        let (mut columns, mut next) = (vec![0; count], 0);
        for (lane, _) in order {
            columns[lane] = next;
            next += gaps[lane];
        }
        Self { width: columns.iter().max().map_or(0, |last| last + 2), columns, alive }
    }

    fn draw(&mut self, Row { lane, shape, label, .. }: &Row) -> String {
        let (mut cells, here) = (vec![' '; self.width], self.columns[*lane]);
        self.alive[*lane] = true;
        let lifelines = self.columns.iter().zip(&self.alive).filter(|(_, alive)| **alive);
        lifelines.for_each(|(&column, _)| cells[column] = '│');
        self.alive[*lane] = *shape != Shape::End;

        // The columns that the label may take without hiding anything.
        let room = if let Shape::Arrow(arrow, from) = *shape {
            let (from, dash) = (self.columns[from], if arrow == Arrow::Rendezvous { '─' } else { '╌' });
            let (left, right) = (from.min(here), from.max(here));
            cells[left + 1..right].fill(dash);
            if from < here {
                (cells[from], cells[here - 1]) = ('├', '▶')
            } else {
                (cells[from], cells[here + 1]) = ('┤', '◀')
            }
            cells[here] = if arrow == Arrow::Start { '┬' } else { '│' };
            left + 3..right.saturating_sub(2)
        } else {
            cells[here] = match shape {
                Shape::Buffer => '●',
                Shape::Loss | Shape::Failure => '✗',
                Shape::End => '┴',
                _ => '┼',
            };
            here + 1..self.columns.iter().copied().filter(|&column| column > here).min().map_or(usize::MAX, |it| it + 1)
        };
        let start = if width(label) + 2 <= room.len() { room.start } else { self.width };
        let padding = if matches!(shape, Shape::Arrow(..)) { " " } else { "" };
        write_at(&mut cells, start, &format!(" {label}{padding}"));
        String::from_iter(cells)
    }
}

fn width(text: &str) -> usize {
    printable(text).chars().count()
}

fn write_at(cells: &mut Vec<char>, column: usize, text: &str) {
    let text: Vec<_> = printable(text).chars().collect();
    cells.resize(cells.len().max(column + text.len()), ' ');
    cells[column..column + text.len()].copy_from_slice(&text);
}
