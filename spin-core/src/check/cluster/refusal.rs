//! What cannot be distributed, told before any rank is waited for.

use spin_engine::settings::Search;

use crate::machine::error::ConfigError;
use crate::options::Options;
use crate::property::problem::{Kind, Problem, Property};
use crate::property::{Negation, PropertyAutomaton};

pub(super) fn examine(problem: &Problem, options: &Options) -> Result<(), ConfigError> {
    let selected = problem.select(options.only.as_deref())?;
    let refusal = of_options(options).or_else(|| of_cycles(&selected)).or_else(|| of_values(problem, &selected));
    let refusal = problem.machine.front.obstacle_to_clusters().map(str::to_owned).or(refusal);
    refusal.map_or(Ok(()), |message| Err(ConfigError::Cluster(message)))
}

fn of_options(options: &Options) -> Option<String> {
    let asked = match options.settings.search {
        Search::DepthFirst => "a depth-first search".to_owned(),
        _ if options.settings.swarm > 0 => "a swarm".to_owned(),
        _ if options.settings.store.is_lossy() => format!("the lossy `{}` store", options.settings.store),
        Search::BreadthFirst => return None,
    };
    Some(format!("{asked} cannot be distributed: a cluster searches breadth-first, and keeps every state"))
}

fn of_cycles(selected: &[&Property]) -> Option<String> {
    let needs_cycles = |property: &&&Property| match &property.kind {
        Kind::Acceptance | Kind::Progress => true,
        Kind::Never(claim) => claim.marks() != 0,
        // One that is too large is refused by the check itself.
        Kind::Ltl(formula) => Negation::of(formula).is_ok_and(|negation| negation.marks() != 0),
        Kind::Assertions
        | Kind::EndStates
        | Kind::TimeLocks
        | Kind::Invariant(..)
        | Kind::Reachable(_)
        | Kind::Observer(_)
        | Kind::Trace(..) => false,
    };
    let names: Vec<_> = selected.iter().filter(needs_cycles).map(|property| &*property.name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "a search for cycles cannot be distributed, and is needed for `{}`: name the other properties to check, \
             and check the rest on one machine",
            names.join("`, `")
        )
    })
}

fn of_values(problem: &Problem, selected: &[&Property]) -> Option<String> {
    let observers =
        selected.iter().filter_map(|it| if let Kind::Observer(attached) = &it.kind { Some(attached) } else { None });
    let remembered = observers.chain(&problem.assumptions).find_map(|attached| {
        Some(format!("the observer `{}` remembers a `{}`", attached.name, attached.observer.interned_type()?))
    });
    problem.machine.interned_part().or(remembered).map(of_interned)
}

pub(super) fn of_interned(culprit: String) -> String {
    format!(
        "interned Rust values cannot be distributed, and {culprit}; only `bool` and integers of up to 32 bits mean \
         the same on every rank"
    )
}
