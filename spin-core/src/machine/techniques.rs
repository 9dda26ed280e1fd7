//! The reductions, and what can keep a search from using one.

use std::fmt;

/// A way to search fewer states and still get the same verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Technique {
    /// Of the orders in which independent steps can happen, only one is searched, and local steps are merged.
    PartialOrder,
    /// Values that are never read again are reset.
    Dataflow,
    /// Values that nothing checked depends on are reset.
    Slicing,
    /// States that differ only in which symmetric process is which are stored as one. It applies to the models that
    /// declare such processes.
    Symmetry,
    /// Time passes by the greatest common divisor of the timers' settings at once. It applies if that is more than 1.
    TimeLeaps,
}

/// Why a [`Technique`] was not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum Obstacle {
    #[error("a closure may read anything")]
    Closure,
    #[error("a bound may read anything")]
    Bound,
    #[error("an observer sees every step")]
    Observer,
    #[error("a `trace` block sees every message")]
    TraceBlock,
    #[error("a hand-written claim may count steps")]
    Claim,
    #[error("the claim assigns variables")]
    ClaimAssigns,
    #[error("`next` counts steps")]
    Next,
    #[error("fairness depends on the order of steps")]
    Fairness,
    #[error("`progress!()` is a property of steps")]
    Progress,
    #[error("the depth limit counts steps")]
    DepthLimit,
    #[error("priorities make every step depend on every other")]
    Priorities,
    #[error("`_last`, `enabled`, `pc_value`, `np_` and a property's `timeout` depend on every step")]
    Introspection,
    #[error("an observer, `next`, a fair option or the depth limit counts ticks")]
    Ticks,
    #[error("fairness depends on when a timer is due that two processes use")]
    SharedTimer,
    #[error("a property reads the ticks that a timer has left")]
    TimerRead,
    #[error("a step can tell which of two timers is due first")]
    TimerRace,
    #[error("there is only one process")]
    OneProcess,
    #[error("it would cost more than it saves")]
    Cost,
    #[error("the model is too large to analyse")]
    Size,
    #[error("a cycle was found that does not repeat the sliced values")]
    OpenCycle,
    #[error("the property needs a search for cycles")]
    Liveness,
    #[error("the property tells the processes apart")]
    Identity,
    #[error("the property can see the steps by which the processes exit")]
    Exits,
    #[error("an observer may compare the peers in two states")]
    Peers,
    #[error("decision diagrams take all states in bulk")]
    Diagrams,
}

/// The techniques that apply to a kind of model, and what became of each in one search.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reductions(pub(crate) std::collections::BTreeMap<Technique, Option<Obstacle>>);

impl Reductions {
    pub(crate) fn set(&mut self, technique: Technique, obstacle: Option<Obstacle>) {
        self.0.insert(technique, obstacle);
    }

    /// Each technique, with why it was off if it was. There are none if the check was told not to reduce.
    pub fn iter(&self) -> impl Iterator<Item = (Technique, Option<Obstacle>)> {
        self.0.iter().map(|(&technique, &obstacle)| (technique, obstacle))
    }

    /// Whether `technique` was on.
    pub fn used(&self, technique: Technique) -> bool {
        self.0.get(&technique) == Some(&None)
    }

    /// Why `technique` was off, if it applies and was.
    pub fn obstacle(&self, technique: Technique) -> Option<Obstacle> {
        *self.0.get(&technique)?
    }
}

impl fmt::Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PartialOrder => "partial order",
            Self::Dataflow => "dataflow",
            Self::Slicing => "slicing",
            Self::Symmetry => "symmetry",
            Self::TimeLeaps => "leaps in time",
        })
    }
}

impl fmt::Display for Reductions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_by_key(|(_, obstacle)| obstacle.is_some());
        let clauses = entries.chunk_by(|a, b| a.1 == b.1).map(|alike| {
            let names: Vec<_> = alike.iter().map(|(technique, _)| technique.to_string()).collect();
            match alike[0].1 {
                None => names.join(", "),
                Some(obstacle) => format!("no {}, because {obstacle}", names.join(" or ")),
            }
        });
        f.write_str(&clauses.collect::<Vec<_>>().join("; "))
    }
}
