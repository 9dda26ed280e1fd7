//! What a safety search looks for, and when it has seen enough.

use super::{Limits, Stop};
use crate::cutoff::Cutoff;
use crate::system::{Finding, Limit};

/// How many more states the undecided properties get after the first violation.
pub const GRACE: usize = 1_000_000;

/// Any of these findings decides one property.
#[derive(Clone)]
pub struct Goal {
    pub findings: Vec<Finding>,
    /// Whether the search goes on for its sake once the others are reached.
    pub required: bool,
    /// Whether reaching it is a violation, rather than a witness.
    pub violation: bool,
}

impl Goal {
    pub fn violation(findings: &[Finding], required: bool) -> Self {
        Self { findings: findings.to_vec(), required, violation: true }
    }
}

/// Which goals are reached, and where.
pub(super) struct GoalTally<'a, T> {
    pub(super) goals: &'a [Goal],
    pub(super) reached: Vec<Option<T>>,
    /// The number of states at which the search gives up because of a violation.
    deadline: Option<usize>,
    /// The number at which it gives up because stale stores pile up: the rest may be vast, and can no longer be proved.
    pile_up: Option<usize>,
    /// Why some successors were never seen.
    gap: Option<Cutoff>,
}

impl<'a, T> GoalTally<'a, T> {
    pub(super) fn new(goals: &'a [Goal]) -> Self {
        Self { goals, reached: goals.iter().map(|_| None).collect(), deadline: None, pile_up: None, gap: None }
    }

    /// Records `findings`, which are equally deep and were found with `states` stored.
    pub(super) fn record(&mut self, findings: &[Finding], states: usize, mut place: impl FnMut(Finding) -> T) {
        if findings
            .iter()
            .any(|finding| matches!(finding, Finding::Error | Finding::BrokenBound(_) | Finding::BrokenAssumption(_)))
        {
            self.leave_gap(Cutoff::RunTimeError);
        } else if findings.contains(&Finding::Abandoned) {
            self.leave_gap(Cutoff::StepTooLong);
        }
        for finding in findings {
            if let &Finding::Limit(limit) = finding {
                self.leave_gap(Cutoff::Limit(limit));
                self.pile_up = self.pile_up.or((limit == Limit::StaleStores).then_some(states + GRACE));
            }
        }
        for (index, goal) in self.goals.iter().enumerate() {
            if let Some(&finding) = goal.findings.iter().find(|finding| findings.contains(finding)) {
                self.reach(index, states, || place(finding));
            }
        }
    }

    /// Records that a goal is reached with `states` stored, unless it already was.
    pub(super) fn reach(&mut self, goal: usize, states: usize, place: impl FnOnce() -> T) {
        self.reached[goal].get_or_insert_with(place);
        if self.goals[goal].violation {
            self.deadline.get_or_insert(states + GRACE);
        }
    }

    /// Whether some property could yet be violated, and the search is not about to give up because another is.
    pub(super) fn awaits_violation(&self, limits: &Limits<'_>) -> bool {
        (self.deadline.is_none() || limits.settings.keep_going)
            && self.goals.iter().zip(&self.reached).any(|(goal, at)| goal.required && goal.violation && at.is_none())
    }

    pub(super) fn leave_gap(&mut self, reason: Cutoff) {
        self.gap.get_or_insert(reason);
    }

    /// Whether a search that has stored `states` and has more to expand should stop.
    pub(super) fn check(&self, states: usize, limits: &Limits<'_>) -> Result<(), Stop> {
        self.check_effort(states, states, limits)
    }

    /// Like [`Self::check`], for a search that has run as long as an explicit one takes for `effort` states. Such a search
    /// must pass its effort to [`Self::record`] as well, in place of its states.
    pub(super) fn check_effort(&self, states: usize, effort: usize, limits: &Limits<'_>) -> Result<(), Stop> {
        let reached = (0..self.goals.len()).filter(|&goal| self.reached[goal].is_some());
        let decided = || self.goals.iter().zip(&self.reached).all(|(goal, at)| at.is_some() || !goal.required);
        match (self.deadline, limits.settings.max_states) {
            (_, Some(limit)) if states > limit => Err(Cutoff::StateLimit(limit).into()),
            (Some(deadline), _) if effort > deadline && !limits.settings.keep_going => Err(Stop::Found),
            _ if self.reached.iter().any(Option::is_some) && decided() => Err(Stop::Found),
            _ if self.pile_up.is_some_and(|it| effort > it) && !limits.settings.keep_going => {
                Err(Cutoff::Limit(Limit::StaleStores).into())
            }
            _ if limits.gives_way(effort) || limits.is_answered(states, reached) => Err(Stop::Spent),
            _ => Ok(()),
        }
    }

    /// Why the goals that were not reached are undecided, given how the search ended.
    pub(super) fn gap(&self, end: Result<(), Stop>) -> Option<Cutoff> {
        end.err().map(Stop::reason).or(self.gap.clone())
    }
}
