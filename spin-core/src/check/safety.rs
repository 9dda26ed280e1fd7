//! The one search that decides every property of single states and steps.

use spin_engine::search::{Goal, Limits};
use spin_engine::system::Finding;

use super::{Context, Selected, reduced, verdicts};
use crate::machine::scheduler::Scheduler;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::property::observer::Role;
use crate::property::problem::{Kind, Property};
use crate::property::time_lock::TimeLocks;
use crate::property::{Negation, Product, PropertyAutomaton, Scope, StateQuery};
use crate::reduce::Reduced;
use crate::report::Report;

pub(super) fn check(
    context: &Context<'_>,
    plain: &Scheduler,
    selected: &[Selected<'_>],
    limits: &Limits<'_>,
) -> Report {
    let visibilities = selected.iter().map(|(property, negation)| match property.kind {
        Kind::Ltl(_) => negation.map(Negation::visibility).unwrap_or_default(),
        Kind::Assertions => Visibility { assertions: true, ..Visibility::default() },
        Kind::EndStates | Kind::TimeLocks => Visibility::default(),
        // Reordering keeps every state in which the system stops.
        Kind::Invariant(_, Scope::Ends) => Visibility { sees_values: Some(Obstacle::Closure), ..Visibility::default() },
        Kind::Trace(..) => Visibility::unlimited(Obstacle::TraceBlock),
        Kind::Observer(_) => Visibility::of_observer(&plain.machine),
        _ => Visibility::unlimited(Obstacle::Closure),
    });
    let visibility = context.visibility(visibilities.fold(Visibility::default(), Visibility::and));
    reduced::search(context.options, plain, &context.assumptions, visibility, limits, &mut |scheduler, limits| {
        search(context, scheduler, selected, limits)
    })
}

fn search(context: &Context<'_>, scheduler: &Reduced, selected: &[Selected<'_>], limits: &Limits<'_>) -> Report {
    let (mut product, mut goals) = (Product::new(scheduler, context.bounds, &context.assumptions, None), Vec::new());
    // A run-time error is reported whether or not it was asked for.
    if !selected.iter().any(|(property, _)| matches!(property.kind, Kind::Assertions)) {
        goals.push(("assertions", Goal::violation(&[Finding::Error], false)));
    }
    for &(Property { name, kind, .. }, negation) in selected {
        let queries = &mut product.queries;
        let (sought, undefined) = (Finding::Sought(queries.len() as u32), Finding::Undefined(queries.len() as u32));
        match kind {
            Kind::Assertions => goals.push((name, Goal::violation(&[Finding::Assertion, Finding::Error], true))),
            Kind::EndStates => goals.push((name, Goal::violation(&[Finding::InvalidEnd], true))),
            Kind::TimeLocks => {
                product.time_locks = Some(TimeLocks::default());
                goals.push((name, Goal::violation(&[Finding::TimeLock], true)));
            }
            Kind::Ltl(_) => {
                queries.extend(negation.map(StateQuery::Formula));
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            &Kind::Invariant(ref predicate, scope) => {
                queries.push(StateQuery::Value { predicate, sought: false, scope, meaning: "the condition is false" });
                goals.push((name, Goal::violation(&[sought, undefined], true)));
            }
            Kind::Reachable(predicate) => {
                queries.push(StateQuery::Value {
                    predicate,
                    sought: true,
                    scope: Scope::Everywhere,
                    meaning: "the condition is true",
                });
                goals.push((name, Goal::violation(&[undefined], false)));
                goals.push((name, Goal { findings: vec![sought], required: true, violation: false }));
            }
            Kind::Observer(attached) => {
                let index = product.add_observer(attached);
                let (settled, faulted) = (Finding::Settled(index), Finding::Faulted(index));
                if attached.role == Role::Purpose {
                    goals.push((name, Goal::violation(&[faulted], false)));
                    goals.push((name, Goal { findings: vec![settled], required: true, violation: false }));
                } else {
                    goals.push((name, Goal::violation(&[settled, faulted], true)));
                }
            }
            Kind::Trace(_, may_stop) => {
                let meaning = "the `trace` block is not at an end";
                queries.push(StateQuery::Value { predicate: may_stop, sought: false, scope: Scope::Ends, meaning });
                goals.push((name, Goal::violation(&[Finding::Event, sought], true)));
            }
            Kind::Acceptance | Kind::Progress | Kind::Never(_) => unreachable!("these need an automaton"),
        }
    }
    goals.extend(product.side_goals());

    verdicts::decide(context.options.engine, &product, goals, limits)
}
