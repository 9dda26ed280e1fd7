//! What a search can tell of a model, which decides the reductions that are sound for it.

use spin_lang::ir::{CommandId, Marks};

use super::Machine;
use super::clock::TimeVisibility;
use super::techniques::Obstacle;

/// What a search looks at, besides where the system stops and which steps fault.
#[derive(Clone, Default)]
pub(crate) struct Visibility {
    pub(crate) assertions: bool,
    /// The commands of its claim or formula.
    pub(crate) commands: Vec<CommandId>,
    /// The locations that it tells from the others.
    pub(crate) marks: Option<fn(Marks) -> bool>,
    /// Why it can tell the order of independent steps, if it can.
    pub(crate) sees_order: Option<Obstacle>,
    /// Why it may read any value, if it may.
    pub(crate) sees_values: Option<Obstacle>,
    /// Why it must follow each process, however alike they are, if it must.
    pub(crate) sees_processes: Option<Obstacle>,
    /// Whether it can see a step that changes nothing else that it sees.
    pub(crate) counts_steps: bool,
    /// Whether it can compare a value in one state with a value in another.
    pub(crate) has_memory: bool,
    /// Whether an assumption may rule out a step that it sees.
    pub(crate) cuts_runs: bool,
    /// What it can tell of time, if it counts no steps.
    pub(crate) time: TimeVisibility,
}

impl Visibility {
    /// It sees everything, for this reason.
    pub(crate) fn unlimited(obstacle: Obstacle) -> Self {
        let counts_steps = obstacle == Obstacle::Observer;
        let (sees_order, sees_values) = (Some(obstacle), Some(obstacle));
        Self { sees_order, sees_values, counts_steps, has_memory: counts_steps, ..Self::default() }
    }

    /// What an observer of `machine` sees. It reads a Rust model only through closures, and is taken for one until it is
    /// seen to count steps.
    pub(crate) fn of_observer(machine: &Machine) -> Self {
        let order = if machine.front.has_opaque_commands() { Obstacle::Closure } else { Obstacle::Observer };
        Self { sees_order: Some(order), ..Self::unlimited(Obstacle::Observer) }
    }

    /// What two properties see together.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.commands.extend(other.commands);
        Self {
            assertions: self.assertions || other.assertions,
            commands: self.commands,
            marks: match (self.marks, other.marks) {
                (Some(_), Some(_)) => unreachable!("each property of runs has a search of its own"),
                (own, other) => own.or(other),
            },
            // What a closure reads may be learnt, so any other obstacle goes first.
            sees_order: self.sees_order.into_iter().chain(other.sees_order).min_by_key(|&it| it == Obstacle::Closure),
            sees_values: self.sees_values.or(other.sees_values),
            sees_processes: self.sees_processes.or(other.sees_processes),
            counts_steps: self.counts_steps || other.counts_steps,
            has_memory: self.has_memory || other.has_memory,
            cuts_runs: self.cuts_runs || other.cuts_runs,
            time: self.time.max(other.time),
        }
    }
}
