//! Decides finite systems with binary decision diagrams, on `oxidd`.
//!
//! It reads the very terms that a solver is given. `encoding` makes them for two states, `order` and `space` give their
//! unknowns bits, `partition` and `graph` turn them into steps between sets, and `safety` and `liveness` search those.

mod bits;
mod encoding;
mod graph;
mod liveness;
mod order;
mod partition;
mod safety;
mod space;

use std::sync::Arc;

use easy_smt::SExpr;
use spin_lang::module::{ComponentId, Expr, ExprKind, Role, Type};

use self::bits::Bdd;
use self::encoding::Encoding;
use self::graph::Roles;
use self::liveness::{FairCommand, Product};
use self::partition::Partition;
use self::safety::Group;
use self::space::{Point, Result, Scalar, Space, Support};
use super::blackboard::Blackboard;
use super::encode::Frame;
use super::exact::Number;
use super::outcome::{Outcome, Proof};
use super::plan::Plan;
use super::race::{ExitGuard, STACK};
use super::rules;
use super::terms::Terms;
use crate::machine::error::ConfigError;
use crate::machine::fairness::Fairness;
use crate::options::Options;
use crate::options::engine::Engine;

/// The bytes that a node takes, with its share of the tables.
const NODE_SIZE: usize = 32;

/// The bytes that diagrams may take, unless the check has a `max_memory`.
const DEFAULT_MEMORY: usize = 1 << 30;

/// Why diagrams cannot take `plan`, if they cannot.
pub(super) fn applies(plan: &Plan) -> std::result::Result<(), String> {
    let system = &plan.system;
    let is_integral = |ty: &Type| ty.is_finite() || ty.cell().is_integer();
    let is_beyond = |expr: &Expr| match &expr.kind {
        ExprKind::Quantified(_, binder, _) => !binder.ty.is_finite(),
        kind => matches!(kind, ExprKind::Apply(..)) || !is_integral(&expr.ty),
    };
    let infinite =
        system.variables.iter().find(|it| !it.ty.is_finite() && (it.role != Role::Define || !is_integral(&it.ty)));
    match (infinite, rules::expressions(system).find_map(|it| it.find(&is_beyond))) {
        (Some(variable), _) => Err(format!("`{}` is `{}`, which is not finite", variable.name, variable.ty)),
        (_, Some(expr)) => Err(format!("`{}` needs a solver", system.quote(expr.span))),
        _ if !system.functions.is_empty() => Err("an uninterpreted function needs a solver".to_owned()),
        _ => Ok(()),
    }
}

/// Starts the engine on a thread that nobody waits for, since one operation on diagrams cannot be interrupted. It ends
/// after the operation in which the race does.
pub(super) fn start(board: Arc<Blackboard>, options: &Options) -> std::result::Result<(), ConfigError> {
    applies(&board.plan)
        .map_err(|why| ConfigError::Design(format!("decision diagrams cannot check this model: {why}")))?;
    let (fair, options) = (fair_commands(&board.plan, options)?, options.clone());
    let work = move || {
        let _guard = ExitGuard(&board, Engine::Diagram);
        if let Err(reason) = decide(&board, &options, &fair) {
            for claim in board.open_claims() {
                board.post(claim, Engine::Diagram, Outcome::Open(reason.clone(), None));
            }
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(work);
    thread.map(drop).map_err(|cause| ConfigError::Design(format!("cannot start a thread: {cause}")))
}

/// Every module moves in every step, so only the fairness of options rules out any run.
fn fair_commands(plan: &Plan, options: &Options) -> std::result::Result<Vec<FairCommand>, ConfigError> {
    if let Some((name, _)) = options.fairness.processes.first() {
        return Err(ConfigError::Unknown { what: "process", name: name.clone(), known: Vec::new() });
    }
    let modules = plan.system.components.iter().enumerate().filter(|(_, it)| !it.is_observer);
    let labelled = Vec::from_iter(modules.flat_map(|(owner, module)| {
        module
            .commands()
            .iter()
            .enumerate()
            .flat_map(move |(at, it)| it.labels().map(move |label| (&**label, ComponentId(owner), at)))
    }));
    let mut fair = Vec::new();
    for (label, fairness) in &options.fairness.options {
        if labelled.iter().all(|it| it.0 != label) {
            let known =
                indexmap::IndexSet::<_>::from_iter(labelled.iter().map(|it| it.0.to_owned())).into_iter().collect();
            return Err(ConfigError::Unknown { what: "label", name: label.clone(), known });
        }
        let named = labelled.iter().filter(|it| it.0 == label && *fairness != Fairness::None);
        let named = Vec::from_iter(named);
        fair.extend(
            named.chunk_by(|a, b| a.1 == b.1).map(|all| (all[0].1, all.iter().map(|it| it.2).collect(), *fairness)),
        );
    }
    Ok(fair)
}

/// What the searches of one check share.
struct Search<'a> {
    board: &'a Blackboard,
    options: &'a Options,
    encoding: &'a Encoding<'a>,
    space: &'a Space<'a>,
    roles: &'a Roles,
}

fn decide(board: &Blackboard, options: &Options, fair: &[FairCommand]) -> Result<()> {
    let terms = Terms::shared();
    let mut encoding = Encoding::new(&board.plan, &terms);
    let groups = Group::all(&encoding);
    let products = Vec::from_iter((0..board.plan.liveness.len()).map(|index| Product::new(&mut encoding, index)));
    let conditions =
        Vec::from_iter(groups.iter().flat_map(Group::conditions).chain(products.iter().flat_map(Product::conditions)));
    let known = std::collections::HashSet::<_>::from_iter(encoding.scalars.iter().flat_map(Scalar::symbols));
    let bound = terms.unknowns().into_iter().filter(|(symbol, _)| !known.contains(symbol));
    encoding.scalars.extend(bound.map(|(symbol, ty)| Scalar {
        symbol,
        next: None,
        element: None,
        bounds: ty.bounds().unwrap_or_default(),
    }));

    let nodes = options.settings.max_memory.unwrap_or(DEFAULT_MEMORY) / NODE_SIZE;
    let space =
        Space::new(&terms, board, &encoding.scalars, &order::bits(&terms, &encoding.scalars, &conditions), nodes)?;
    let (mut roles, frames) = (Roles::default(), &encoding.unrolling.frames);
    for &Scalar { symbol, next, .. } in &encoding.scalars {
        roles.next.extend(next.iter().flat_map(|&it| Support::clone(&space.support(it))));
        let role = match next {
            Some(_) => &mut roles.current,
            None if frames[1].fired.contains(&symbol) => &mut roles.choices,
            None if known.contains(&symbol) => &mut roles.fixed,
            None => continue,
        };
        role.extend(&*space.support(symbol));
    }

    let search = Search { board, options, encoding: &encoding, space: &space, roles: &roles };
    groups.iter().try_for_each(|group| search.decide_group(group))?;
    products.iter().try_for_each(|product| search.decide_formula(product, fair))
}

fn proof() -> Outcome {
    Outcome::Proved(Proof::default())
}

impl Search<'_> {
    /// The states that meet `conditions`.
    fn set(&self, conditions: &[SExpr]) -> Result<Bdd> {
        Partition::new(self.space, conditions)?
            .schedule(self.space, &Support::new())?
            .apply(self.space, &self.space.one)
    }

    /// The state at `first`, and the one after each of `steps`.
    fn frames(&self, first: &Point, steps: &[Point]) -> Vec<Frame<Number>> {
        let points = std::iter::once((first, 0)).chain(steps.iter().map(|step| (step, 1)));
        points.map(|(point, depth)| self.encoding.frame(self.space, point, depth)).collect()
    }

    fn publish(&self, depth: usize) {
        let (nodes, statistics) = (self.space.peak_nodes(), &mut self.board.state().diagrams);
        statistics.nodes = nodes;
        statistics.memory = nodes * NODE_SIZE;
        statistics.depth = statistics.depth.max(depth);
        statistics.state_size = (self.roles.current.len() + self.roles.fixed.len()).div_ceil(8);
    }
}
