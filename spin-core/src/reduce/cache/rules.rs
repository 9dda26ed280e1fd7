//! The entries of the transition cache as [`Rules`], by which an engine expands packed states.

use spin_engine::rules::{Rule, Rules, Shape};

use super::TransitionCache;
use super::tracer::Bytes;
use crate::machine::scheduler::Recorder;
use crate::machine::scheduler::groups::MOVED;

impl<R: Recorder> TransitionCache<'_, R> {
    /// Under priorities and timers, whether a group fires depends on the others.
    pub(super) fn has_rules(&self) -> bool {
        let machine = self.machine;
        (spin_engine::IS_OPTIMISED || self.is_audited) && machine.is_cacheable() && !machine.priorities && !machine.has_timers()
    }
}

/// A shape is a layout. Its first group sees where the processes end, and the others are those of the layout.
impl<R: Recorder> Rules for TransitionCache<'_, R> {
    fn shape(&mut self, state: &[u8], spared: usize) -> Option<Shape> {
        self.known.budget.earn(spared);
        let layout = self.find_layout(state).then(|| &self.known.layouts[0]).filter(|it| it.processes > 0)?;
        Some(Shape { id: layout.id, groups: 1 + layout.groups.len() })
    }

    fn rule(&mut self, state: &[u8], group: usize) -> Option<Rule> {
        let layout = &self.known.layouts[0];
        let Some(group) = group.checked_sub(1) else {
            let beyond = layout.len..layout.len + self.machine.location_width as usize;
            let (location, reads) = (layout.groups[layout.processes - 1].location(), Bytes::from_iter([beyond]));
            return Some(Rule { location: location.0, reads: reads.0, ..Rule::default() });
        };
        let (reads, list) = layout.groups[group].entry(state.as_chunks().0)?;
        Some(Rule {
            location: layout.groups[group].location().0,
            reads: reads.0.clone(),
            steps: self.known.changes.steps(list).collect(),
            moves: group < layout.processes && list.firing() & MOVED != 0,
        })
    }
}
