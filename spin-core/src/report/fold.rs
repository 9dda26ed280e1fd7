//! The runs of steps that are shown as one: the private steps of a process, and ticks.

use std::ops::Range;

use crate::machine::clock;
use crate::machine::effect::Effect;
use crate::machine::step::Line;

/// The fewest private steps in a row that are folded.
const MIN_FOLDED: usize = 3;

/// The index of a step, whether this line is the first of that, and the line.
pub(super) type Row<'t> = (usize, bool, &'t Line);

/// Several rows, each of which is a whole step.
pub(super) struct Fold {
    pub(super) rows: usize,
    pub(super) label: String,
}

impl Fold {
    /// The fold that the part `within` of a trace's `rows` starts with. It does not cross the start of the `cycle`.
    pub(super) fn find(rows: &[Row<'_>], within: Range<usize>, cycle: Option<usize>) -> Option<Self> {
        let (first, _, leader) = rows[within.start];
        let cycle = cycle.filter(|&start| first < start);
        let candidates = within.take_while(|&at| cycle.is_none_or(|start| rows[at].0 < start));
        if leader.ticks > 0 {
            let (before, last) = candidates.take_while(|&at| rows[at].2.ticks > 0).enumerate().skip(1).last()?;
            // The rows of a long trace may have only the ends of a run of ticks.
            let steps = (rows[last].0 + 1 - first) as u64;
            return Some(Self { rows: before + 1, label: clock::passing(steps * u64::from(leader.ticks)) });
        }
        let is_local = |effect: &Effect| matches!(effect, Effect::Changed { pid: Some(_), .. });
        let is_private = |&at: &usize| {
            let (_, is_first, line) = rows[at];
            // The last row has no next, and is never folded: it may be the one that fails.
            let is_alone = is_first && rows.get(at + 1).is_some_and(|next| next.1);
            is_alone && line.process == leader.process && line.is_private && line.effects.iter().all(is_local)
        };
        let count = candidates.take_while(is_private).count();
        (count >= MIN_FOLDED).then(|| Self { rows: count, label: format!("({count} private steps)") })
    }
}
