//! The entries of the transition cache as [`Rules`], by which an engine expands packed states.

use spin_engine::label::BLANK;
use spin_engine::rules::{Rule, Rules, Shape, Step};
use spin_engine::system::Batch;

use super::TransitionCache;
use super::tracer::{Bytes, Entry};
use crate::machine::frame::padded;
use crate::machine::scheduler::Recorder;
use crate::machine::scheduler::groups::MOVED;

impl<R: Recorder> TransitionCache<'_, R> {
    /// Under priorities and timers, whether a group fires depends on the others.
    pub(super) fn has_rules(&self) -> bool {
        let machine = self.machine;
        (spin_engine::IS_OPTIMISED || self.is_audited)
            && machine.is_cacheable()
            && !machine.priorities
            && !machine.has_timers()
    }
}

/// A shape is a layout.
impl<R: Recorder> Rules for TransitionCache<'_, R> {
    fn shape(&mut self, state: &[u8]) -> Option<Shape> {
        let layout = self.find_layout(state).then(|| &self.known.layouts[0]);
        let layout = layout.filter(|it| it.processes > 0 && !it.groups.iter().any(|group| group.is_futile))?;
        let beyond = layout.len..layout.len + self.machine.location_width as usize;
        let (set, clear) = (layout.groups[layout.processes - 1].location().0, Bytes::from_iter([beyond]).0);
        Some(Shape { id: layout.id, groups: layout.groups.len(), set, clear })
    }

    fn rule(&mut self, state: &[u8], group: usize) -> Option<Rule> {
        let layout = &self.known.layouts[0];
        let (words, cache) = (state[..padded(layout.len)].as_chunks().0, &layout.groups[group]);
        let (location, is_process) = (cache.location().0, group < layout.processes);
        let (reads, steps, firing) = match cache.entry(words) {
            Some((reads, list)) => (reads.0.clone(), self.known.changes.steps(list).collect(), list.firing()),
            None => {
                let mut out = Batch::default();
                let (firing, entry) = self.stepper.trace_group(words.as_flattened(), group, &mut out);
                let Entry { reads, writes } = entry?;
                let step = |(index, writes): (usize, &Bytes)| Step {
                    writes: writes.values(out.state(index)).collect(),
                    label: if R::HAS_LABELS { out.labels[index] } else { BLANK },
                };
                (reads.0, writes.iter().enumerate().map(step).collect(), firing)
            }
        };
        Some(Rule { location, reads, steps, moves: is_process && firing & MOVED != 0 })
    }
}
