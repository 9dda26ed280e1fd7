//! The assumptions and bounds that a simulation keeps to.

use super::menu::Arrival;
use super::simulation::Halt;
use crate::machine::scheduler::Scheduler;
use crate::machine::state::State;
use crate::property::{Bound, BoundObserver};

/// For each assumption, the memories in which it has said yes throughout the run. One that makes choices may have several.
pub(super) type Memories = Vec<Vec<Vec<u8>>>;

pub(super) struct Restrictions {
    pub(super) bounds: Vec<Bound>,
    pub(super) assumptions: Vec<BoundObserver<'static>>,
}

impl Restrictions {
    pub(super) fn is_empty(&self) -> bool {
        self.bounds.is_empty() && self.assumptions.is_empty()
    }

    /// The memories after the step from `before` to `after`, or after state 0, unless an assumption objects. One that
    /// cannot be evaluated does not object: that is for a check to report.
    pub(super) fn observe(&self, before: Option<(&State, &Memories)>, after: &State) -> Option<Memories> {
        let follow = |(index, assumption): (usize, &BoundObserver<'_>)| {
            let (mut stepper, mut kept, mut has_failed) = (assumption.observer.stepper(), Vec::new(), false);
            let known = before.and_then(|(_, memories)| memories.get(index)).filter(|it| !it.is_empty());
            for memory in known.map_or(vec![None], |all| all.iter().map(|it| Some(&it[..])).collect()) {
                let source = before.filter(|_| memory.is_some()).map_or(after, |(state, _)| state);
                stepper(memory, source, after, &mut |answer| match answer {
                    Ok((memory, true)) if kept.iter().all(|it| it != memory) => kept.push(memory.to_vec()),
                    Ok(_) => {}
                    Err(_) => has_failed = true,
                });
            }
            (has_failed || !kept.is_empty()).then_some(kept)
        };
        self.assumptions.iter().enumerate().map(follow).collect()
    }

    /// Whether a search would count the step that leads to `arrival`.
    pub(super) fn admits(&self, scheduler: &Scheduler, before: Option<(&State, &Memories)>, arrival: &Arrival) -> bool {
        if let (_, Some(Halt::Failed(fault))) = arrival {
            let mut counts = |bytes: &[u8]| self.observe(before, &scheduler.state(bytes)).is_some();
            let source = before.map(|(state, _)| state.bytes());
            return self.assumptions.is_empty() || scheduler.culprit(source, fault.finding(), &mut counts).is_some();
        }
        let is_within = |bound: &Bound| spin_engine::panic::catch(|| (bound.predicate)(&arrival.0)) != Ok(false);
        self.bounds.iter().all(is_within) && self.observe(before, &arrival.0).is_some()
    }
}
