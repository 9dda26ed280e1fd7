//! A plan as terms over two states, whose unknowns are few enough to be the variables of diagrams.
//!
//! A definition is no unknown: its expression stands wherever it is read.

use std::collections::HashMap;

use easy_smt::SExpr;
use spin_lang::module::{ComponentId, Role, Stage, Type, VarId};

use super::space::{Point, Scalar, Space};
use crate::symbolic::encode::{Encoder, Frame, Scope};
use crate::symbolic::exact::{self, Closed, Number};
use crate::symbolic::plan::{Plan, Query};
use crate::symbolic::terms::Terms;
use crate::symbolic::unroll::Unrolling;
use crate::symbolic::{replay, rules};

pub(super) struct Encoding<'a> {
    pub(super) unrolling: Unrolling<'a>,
    pub(super) scalars: Vec<Scalar>,
}

impl<'a> Encoding<'a> {
    pub(super) fn new(plan: &'a Plan, terms: &'a Terms) -> Self {
        let (system, mut scalars) = (&plan.system, Vec::new());
        let encoder = Encoder { system, terms, sorts: HashMap::new(), functions: Vec::new() };
        let idle = Vec::from_iter(system.components.iter().map(|it| terms.integer(it.commands().len() as i64)));
        let mut frames =
            [(); 2].map(|()| Frame { values: vec![Vec::new(); system.variables.len()], fired: idle.clone() });
        for (index, variable) in system.variables.iter().enumerate().filter(|(_, it)| it.role != Role::Define) {
            let cells = variable.ty.cells();
            for at in 0..cells {
                let scalar = Scalar::new(terms, variable.ty.cell(), variable.role != Role::Parameter);
                frames[0].values[index].push(scalar.symbol);
                frames[1].values[index].push(scalar.next.unwrap_or(scalar.symbol));
                scalars.push(Scalar { element: (cells > 1).then_some((cells, at)), ..scalar });
            }
        }
        for (index, component) in system.components.iter().enumerate() {
            let commands = component.commands();
            // A lone command that is always enabled leaves nothing to choose.
            if commands.len() == 1 && !rules::may_block(system, Stage::Fire(ComponentId(index)), true) {
                frames[1].fired[index] = terms.integer(0);
            } else if component.transition.is_some() {
                let scalar = Scalar::new(terms, &Type::Range { min: 0, max: commands.len() as i64 }, false);
                frames[1].fired[index] = scalar.symbol;
                scalars.push(scalar);
            }
        }
        for frame in &mut frames {
            for (id, expr) in plan.definitions() {
                frame.values[id.0] = encoder.expr(expr, &Scope::new(frame, frame)).value;
            }
        }
        let [first, second] = frames;
        let mut unrolling = Unrolling::new(plan, encoder, first);
        unrolling.push(second);
        Self { unrolling, scalars }
    }

    /// The conditions of `query`, which has one step at most. Its last state is also held to its types.
    pub(super) fn conditions(&self, query: &Query<'_>) -> Vec<SExpr> {
        let Unrolling { plan, frames, encoder, .. } = &self.unrolling;
        let stored = self.stored(query).flat_map(|id| frames[query.depth].values[id.0].iter().map(move |&it| (it, id)));
        let typed = stored.map(|(symbol, id)| encoder.terms.within(symbol, plan.system[id].ty.cell()));
        typed.chain(self.unrolling.refutation(query, &[])).collect()
    }

    /// Whether `component` fires the command at `position` in the step.
    pub(super) fn fires(&self, component: ComponentId, position: usize) -> SExpr {
        let terms = self.unrolling.encoder.terms;
        terms.equal(&[self.unrolling.frames[1].fired[component.0]], &[terms.integer(position as i64)])
    }

    /// The variables of the parts of `query` that are no definitions.
    pub(super) fn stored(&self, query: &Query<'_>) -> impl Iterator<Item = VarId> {
        let plan = self.unrolling.plan;
        query.parts().flat_map(|part| plan.parts[part].variables()).filter(|&id| plan.system[id].role != Role::Define)
    }

    /// The state that `point` has at `depth`, which is 0 or 1.
    pub(super) fn frame(&self, space: &Space<'_>, point: &Point, depth: usize) -> Frame<Number> {
        let (plan, symbols) = (self.unrolling.plan, &self.unrolling.frames[depth]);
        let read = |terms: &[SExpr]| Vec::from_iter(terms.iter().map(|&it| exact::number(space.value(it, point))));
        let mut frame =
            Frame { values: symbols.values.iter().map(|it| read(it)).collect(), fired: read(&symbols.fired) };
        replay::define(plan, &mut frame, &mut Closed);
        frame
    }
}

impl Scalar {
    /// A new unknown of a finite type. If it `changes`, each state has its own.
    pub(super) fn new(terms: &Terms, ty: &Type, changes: bool) -> Self {
        let bounds = ty.bounds().expect("diagrams take only finite types");
        Self { symbol: terms.unknown("", ty), next: changes.then(|| terms.unknown("", ty)), bounds, element: None }
    }
}
