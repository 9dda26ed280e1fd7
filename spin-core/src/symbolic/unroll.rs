//! Runs of a system as terms, and the conditions under which one refutes a claim.

use easy_smt::SExpr;
use spin_lang::module::{ComponentId, Flag, Role, Stage};

use super::encode::{Encoder, Frame, Scope};
use super::plan::{Claim, DESIGN, Plan, Query};
use super::rules;
use super::session::{Answer, Session};
use super::terms::Partial;

/// What one state has to do with the state before it.
struct Layer {
    /// For each part, whether it makes this state.
    made: Vec<Partial>,
    /// For each part, whether it does so without a fault. This is a plain conjunction of its stages, which can be split.
    succeeds: Vec<SExpr>,
    /// For each observer, whether it says yes here.
    yes: Vec<SExpr>,
    /// Whether the design has no step from here.
    stuck: SExpr,
    /// Whether it has been proved to have a step from every state.
    is_never_stuck: bool,
}

/// Some consecutive states.
pub(super) struct Unrolling<'a> {
    pub(super) plan: &'a Plan,
    pub(super) encoder: Encoder<'a>,
    pub(super) frames: Vec<Frame<SExpr>>,
    /// The first is that of state 0.
    layers: Vec<Layer>,
    /// What stands in for the first layer in a run that starts anywhere.
    anywhere: Layer,
    /// For each part, its axioms.
    axioms: Vec<Partial>,
}

impl<'a> Unrolling<'a> {
    /// A first state about which nothing is known.
    pub(super) fn declare(plan: &'a Plan, session: &mut Session<'a>) -> Self {
        let encoder = Encoder::declare(&plan.system, session);
        let first = declare_frame(&encoder, &[], session);
        let mut unrolling = Self::new(plan, encoder, first);
        // Most designs can step from any state at all. Knowing that keeps quantifiers out of every later query.
        let query = Query::from_anywhere(Claim::NoDeadlock, &[], 0);
        session.set_hurry(true);
        if session.check(&unrolling.refutation(&query, &[])) == Answer::Unsat {
            for layer in [&mut unrolling.layers[0], &mut unrolling.anywhere] {
                (layer.stuck, layer.is_never_stuck) = (session.terms.truth(false), true);
            }
        }
        session.set_hurry(false);
        unrolling
    }

    pub(super) fn new(plan: &'a Plan, encoder: Encoder<'a>, first: Frame<SExpr>) -> Self {
        let (terms, scope) = (encoder.terms, Scope::new(&first, &first));
        let axioms = (0..plan.parts.len()).map(|part| {
            terms.sequence(&plan.axioms(part).map(|axiom| encoder.condition(axiom, &scope)).collect::<Vec<_>>())
        });
        let axioms = axioms.collect();
        let start = layer(plan, &encoder, None, &first, true);
        let anywhere = Layer { stuck: start.stuck, ..layer(plan, &encoder, None, &first, false) };
        Self { plan, encoder, frames: vec![first], layers: vec![start], anywhere, axioms }
    }

    /// Adds unknown states until there is one at `depth`.
    pub(super) fn extend_to(&mut self, depth: usize, session: &mut Session<'_>) {
        while self.frames.len() <= depth {
            self.push(declare_frame(&self.encoder, &self.frames, session));
        }
        session.statistics.depth = self.frames.len() - 1;
    }

    pub(super) fn push(&mut self, frame: Frame<SExpr>) {
        let previous = self.frames.last().zip(self.layers.last());
        self.layers.push(layer(self.plan, &self.encoder, previous, &frame, false));
        self.frames.push(frame);
    }

    /// The conditions for a run on which the claim is true in every state but the last. `proved` claims are true in all.
    pub(super) fn refutation(&self, query: &Query<'_>, proved: &[Claim]) -> Vec<SExpr> {
        let (terms, &Query { claim, assumptions, followed, depth, from_start }) = (self.encoder.terms, query);
        let layer = |at| if at == 0 && !from_start { &self.anywhere } else { &self.layers[at] };
        let known =
            |at| self.counts(layer(at), assumptions).chain(proved.iter().map(move |&it| self.upholds(layer(at), it)));
        let mut conditions: Vec<_> = self.premises(assumptions).collect();
        conditions.extend((0..depth).flat_map(|at| known(at).chain([self.upholds(layer(at), claim)])));

        conditions.extend((0..=depth).map(|at| terms.all(followed.iter().map(|&it| layer(at).succeeds[it]))));

        let last = layer(depth);
        match claim {
            Claim::NoFault => {
                let axioms = self.in_force(assumptions).filter(|_| depth == 0).map(|it| it.faults);
                let of_assumption = terms.any(assumptions.iter().map(|&part| last.made[part].faults));
                let Partial { holds, faults } = last.made[DESIGN];
                // No fault counts in a step that some assumption objects to.
                let lets_pass =
                    |part: usize| terms.any([last.made[part].faults, self.upholds(last, Claim::Says(part, true))]);
                let after_fault = assumptions.iter().map(|&part| {
                    let inputs = self.inputs(part, depth, from_start);
                    Partial { holds: terms.all([inputs.holds, lets_pass(part)]), ..inputs }.either(terms)
                });
                let of_design = terms.all(after_fault.chain([faults]));
                let of_assumption =
                    terms.all(assumptions.iter().map(|&it| lets_pass(it)).chain([holds, of_assumption]));
                conditions.push(terms.any(axioms.chain([of_design, of_assumption])));
            }
            Claim::NoRun | Claim::Satisfies(_) => conditions.extend(known(depth)),
            Claim::NoDeadlock => conditions.extend(known(depth).chain([last.stuck])),
            Claim::Says(part, yes) => {
                let Partial { holds, faults } = last.made[part];
                let objects = terms.any([faults, terms.all([holds, self.says(last, part, !yes)])]);
                conditions.extend(known(depth).chain([objects]));
            }
        }
        conditions
    }

    /// The conditions for the states before the last to differ from each other, in what bears on the query. Those of a
    /// shortest counterexample do.
    pub(super) fn no_repeats(&self, query: &Query<'_>) -> Vec<SExpr> {
        let (terms, system) = (self.encoder.terms, &self.plan.system);
        let variables = query.parts().flat_map(|part| self.plan.parts[part].variables());
        let variables: Vec<_> = variables.filter(|&id| system[id].role != Role::Define).collect();
        let state =
            |at: usize| variables.iter().flat_map(|id| self.frames[at].values[id.0].clone()).collect::<Vec<_>>();
        let differs = |at| terms.all((0..at).map(|earlier| terms.not(terms.equal(&state(earlier), &state(at)))));
        (0..query.depth).map(differs).collect()
    }

    /// The condition for the state at `depth` to be the one before it again, so that the run can go on for ever.
    pub(super) fn rests(&self, depth: usize) -> SExpr {
        self.encoder.terms.equal(&self.frames[depth - 1].values.concat(), &self.frames[depth].values.concat())
    }

    /// Whether the observer that is `part` says yes at `depth`.
    pub(super) fn says_yes(&self, part: usize, depth: usize) -> SExpr {
        self.layers[depth].yes[part]
    }

    /// Whether the design has no step from the state at `depth`.
    #[cfg(feature = "bdd")]
    pub(super) fn is_stuck(&self, depth: usize) -> SExpr {
        self.layers[depth].stuck
    }

    /// Whether `part` faults in making the state at `depth`.
    pub(super) fn faults(&self, part: usize, depth: usize) -> SExpr {
        self.layers[depth].made[part].faults
    }

    /// Whether the inputs of an observer have values in the state at `depth`, should the design fault in making that.
    fn inputs(&self, part: usize, depth: usize, from_start: bool) -> Partial {
        let (Plan { system, parts, .. }, is_step) = (self.plan, depth > 0);
        let inputs = parts[part].observer.map_or(&[][..], |observer| &system[observer].inputs);
        let is_input = |stage| matches!(stage, Stage::Settle(id) if inputs.contains(&id));
        let stages = rules::cone(system, parts[DESIGN].stages(is_step, from_start), is_step, is_input);
        self.encoder.salvage(&stages, depth.checked_sub(1).map(|at| &self.frames[at]), &self.frames[depth])
    }

    fn in_force(&self, assumptions: &[usize]) -> impl Iterator<Item = Partial> {
        [DESIGN].iter().chain(assumptions).map(|&part| self.axioms[part])
    }

    /// An axiom that faults rules nothing out, so that the fault can be found.
    fn premises(&self, assumptions: &[usize]) -> impl Iterator<Item = SExpr> {
        self.in_force(assumptions).map(|axioms| axioms.either(self.encoder.terms))
    }

    fn counts(&self, layer: &Layer, assumptions: &[usize]) -> impl Iterator<Item = SExpr> {
        let kept = assumptions.iter().map(|&part| self.upholds(layer, Claim::Says(part, true)));
        kept.chain([layer.succeeds[DESIGN]])
    }

    fn upholds(&self, layer: &Layer, claim: Claim) -> SExpr {
        let terms = self.encoder.terms;
        match claim {
            // None of these has anything to say of a state that counts.
            Claim::NoFault | Claim::NoRun | Claim::Satisfies(_) => terms.truth(true),
            Claim::NoDeadlock => terms.not(layer.stuck),
            Claim::Says(part, yes) => terms.all([layer.succeeds[part], self.says(layer, part, yes)]),
        }
    }

    fn says(&self, layer: &Layer, part: usize, yes: bool) -> SExpr {
        if yes { layer.yes[part] } else { self.encoder.terms.not(layer.yes[part]) }
    }
}

/// The state after `earlier`, with a symbol for each scalar. All that is asserted of it is that it lies in its types.
fn declare_frame(encoder: &Encoder<'_>, earlier: &[Frame<SExpr>], session: &mut Session<'_>) -> Frame<SExpr> {
    let (terms, system, depth) = (encoder.terms, encoder.system, earlier.len());
    let values = system.variables.iter().enumerate().map(|(index, variable)| {
        let (name, ty) = (&variable.name, variable.ty.cell());
        if variable.role == Role::Parameter && depth > 0 {
            return earlier[0].values[index].clone();
        }
        let scalar = |cell| {
            let label = if variable.ty == *ty { format!("{name}@{depth}") } else { format!("{name}[{cell}]@{depth}") };
            let symbol = session.declare(terms.fresh(&label), encoder.sort(ty));
            session.assert(terms.within(symbol, ty));
            symbol
        };
        (0..variable.ty.cells()).map(scalar).collect()
    });
    let values = values.collect();
    let fired = system.components.iter().enumerate().map(|(index, component)| {
        if depth == 0 || !system.step_order.contains(&Stage::Fire(ComponentId(index))) {
            return terms.integer(component.commands().len() as i64);
        }
        session.declare(terms.fresh(&format!("command of {}@{depth}", component.name)), terms.int_sort())
    });
    Frame { values, fired: fired.collect() }
}

fn layer(
    plan: &Plan,
    encoder: &Encoder<'_>,
    previous: Option<(&Frame<SExpr>, &Layer)>,
    after: &Frame<SExpr>,
    from_start: bool,
) -> Layer {
    let (terms, never) = (encoder.terms, encoder.terms.truth(false));
    let before = previous.map(|(frame, _)| frame);
    let made = plan.parts.iter().map(|part| {
        let (stages, stuck) = (part.stages(before.is_some(), from_start), || encoder.stuck(part, before, after));
        let made = |stuck| {
            let stages = Vec::from_iter(stages.iter().map(|&stage| encoder.stage(stage, before, after, stuck)));
            (terms.sequence(&stages), terms.all(stages.into_iter().map(|stage| terms.succeeds(stage))))
        };
        match (part.observer, previous) {
            (Some(_), Some(_)) => made(stuck()),
            // An observer that cannot start would otherwise hide the run.
            (Some(_), None) if from_start => {
                let (made, succeeds) = made(never);
                (Partial { faults: terms.any([made.faults, stuck()]), ..made }, succeeds)
            }
            // A design that has stopped repeats its last state, and has no step to fault in.
            (None, Some((last, layer))) => {
                let (made, succeeds) = made(never);
                let same = part.variables().map(|id| terms.equal(&last.values[id.0], &after.values[id.0]));
                let repeats = terms.all(same.chain([layer.stuck]));
                let (holds, faults) =
                    (terms.any([made.holds, repeats]), terms.all([made.faults, terms.not(layer.stuck)]));
                (Partial { holds, faults }, terms.any([succeeds, repeats]))
            }
            (_, None) => made(never),
        }
    });
    let yes = plan.flags.iter().map(|flag| match *flag {
        Flag::Ok(id) => after.values[id.0][0],
        Flag::Alarm(id) => terms.not(after.values[id.0][0]),
        Flag::Axioms => terms.truth(true),
    });
    let is_never_stuck = previous.is_some_and(|(_, layer)| layer.is_never_stuck);
    let stuck = if is_never_stuck { never } else { encoder.stuck(&plan.parts[DESIGN], Some(after), after) };
    let (made, succeeds) = made.unzip();
    Layer { made, succeeds, yes: yes.collect(), stuck, is_never_stuck }
}
