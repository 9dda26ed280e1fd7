//! Which values can still affect a verdict.
//!
//! This is a backward liveness analysis of scalars: by location for the locals of a process, and once and for all for the
//! globals. Guards, messages, arguments of `run` and whatever can fault are always relevant. With *slicing*, an assignment
//! makes its operands relevant only if its target is (strong liveness: Giegerich, Möncke and Wilhelm, 1981), so a counter
//! that only feeds itself is not.
//!
//! Two states that agree on everything relevant have the same steps, to states that agree on it again.

use fixedbitset::FixedBitSet;

use super::{CommandId, Expr, LocationId, ProctypeId, Program, Scope, Statement};

/// The most offsets and words to look at, since the analysis can take quadratic time.
const MAX_EFFORT: usize = 1 << 25;

/// What a search looks at, besides which steps there are and which of them fault.
#[derive(Clone, Debug, Default)]
pub struct Interest {
    /// Whether assertions hold.
    pub assertions: bool,
    /// The commands of claims and formulas.
    pub commands: Vec<CommandId>,
    /// Whether a value is irrelevant if it only flows into irrelevant ones.
    pub slice: bool,
}

/// The relevant scalars, each known by its offset.
#[derive(Clone, Debug)]
pub struct Relevance {
    globals: FixedBitSet,
    /// By proctype and location.
    locals: Vec<Vec<FixedBitSet>>,
    /// By proctype, the locals that others read, or the scheduler does, which are relevant everywhere.
    remote: Vec<FixedBitSet>,
}

impl Relevance {
    /// Whether the global at `offset` is relevant.
    pub fn has_global(&self, offset: u32) -> bool {
        self.globals.contains(offset as usize)
    }

    /// Whether the local at `offset` is relevant while its process is at `location`.
    pub fn has_local(&self, proctype: ProctypeId, location: LocationId, offset: u32) -> bool {
        let (proctype, offset) = (proctype.0 as usize, offset as usize);
        self.locals[proctype][location.0 as usize].contains(offset) || self.remote[proctype].contains(offset)
    }
}

impl Program {
    /// What is relevant to `interest`, unless the program is too large to tell.
    pub fn relevance(&self, interest: &Interest) -> Option<Relevance> {
        let sizes = self.proctypes.iter().map(|it| (it.automaton.locations.len(), it.locals.image.len()));
        if sizes.clone().map(|(locations, size)| locations * size.div_ceil(64)).sum::<usize>() > MAX_EFFORT / 16 {
            return None;
        }
        let mut relevance = Relevance {
            globals: FixedBitSet::with_capacity(self.globals.image.len()),
            locals: sizes.clone().map(|(locations, size)| vec![FixedBitSet::with_capacity(size); locations]).collect(),
            remote: sizes.map(|(_, size)| FixedBitSet::with_capacity(size)).collect(),
        };
        if self.priorities {
            relevance.remote.iter_mut().for_each(|locals| locals.insert(0));
        }
        for (proctype, locals) in self.proctypes.iter().zip(&mut relevance.remote) {
            locals.extend(proctype.reservations.iter().map(|&(offset, _)| offset as usize));
        }
        let mut analysis = Analysis { program: self, interest, relevance, grown: true, effort: 0 };
        let initialisers = self.proctypes.iter().flat_map(|proctype| &proctype.locals.initialisers);
        for &command in interest.commands.iter().chain(initialisers) {
            let operands = self.command(command).statements.iter().flat_map(Statement::operands);
            analysis.read(operands, &mut FixedBitSet::new());
        }
        while std::mem::take(&mut analysis.grown) {
            (0..self.proctypes.len()).try_for_each(|proctype| analysis.sweep(proctype))?;
        }
        Some(analysis.relevance)
    }
}

struct Analysis<'a> {
    program: &'a Program,
    interest: &'a Interest,
    relevance: Relevance,
    grown: bool,
    effort: usize,
}

impl Analysis<'_> {
    /// One backward pass over the locations of the proctype at `index`. Gives `None` once [`MAX_EFFORT`] is spent.
    fn sweep(&mut self, index: usize) -> Option<()> {
        let proctype = &self.program.proctypes[index];
        for location in proctype.automaton.postorder() {
            let mut all = self.relevance.locals[index][location].clone();
            let edges = proctype.automaton.locations[location].edges.iter().map(|edge| (edge.command, edge.target));
            for (command, target) in edges.chain(proctype.provided.map(|command| (command, None))) {
                let mut live = self.relevance.remote[index].clone();
                if let Some(target) = target {
                    live.union_with(&self.relevance.locals[index][target.0 as usize]);
                }
                for statement in self.program.command(command).statements.iter().rev() {
                    self.step_back(statement, &mut live);
                }
                all.union_with(&live);
                self.effort += 8 + live.len() / 64;
            }
            self.grown |= all != self.relevance.locals[index][location];
            self.relevance.locals[index][location] = all;
            if self.effort >= MAX_EFFORT {
                return None;
            }
        }
        Some(())
    }

    /// Turns the locals that are `live` after `statement` into those before it.
    fn step_back(&mut self, statement: &Statement, live: &mut FixedBitSet) {
        let mut needs_values = match statement {
            Statement::Assert(_) => self.interest.assertions,
            Statement::Print { .. } | Statement::Evaluate(_) => false,
            Statement::Assign(..) | Statement::Fill { .. } => !self.interest.slice,
            _ => true,
        };
        for (cell, offsets) in statement.targets(|_| None) {
            self.effort += offsets.len();
            let relevant = if cell.scope == Scope::Local { &*live } else { &self.relevance.globals };
            needs_values |= offsets.iter().any(|&offset| relevant.contains(offset as usize));
            if cell.scope == Scope::Local && cell.indices.is_empty() {
                offsets.iter().for_each(|&offset| live.remove(offset as usize));
            }
        }
        match statement {
            _ if needs_values => self.read(statement.operands(), live),
            Statement::Assign(cell, value) => self.read(cell.operands().chain(value.fallible_parts()), live),
            _ => self.read(statement.operands().into_iter().flat_map(Expr::fallible_parts), live),
        }
    }

    /// Makes every scalar that `operands` may read relevant: a local in `live`, and any other everywhere.
    fn read<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr>, live: &mut FixedBitSet) {
        for part in operands.into_iter().flat_map(Expr::parts) {
            let (cell, relevant, is_lasting) = match part {
                Expr::Load(cell) if cell.scope == Scope::Local => (cell, &mut *live, false),
                Expr::Load(cell) => (cell, &mut self.relevance.globals, true),
                Expr::RemoteLoad { proctype, cell, .. } => {
                    (cell, &mut self.relevance.remote[proctype.0 as usize], true)
                }
                _ => continue,
            };
            for offset in cell.offsets(|_| None) {
                self.grown |= is_lasting && !relevant.contains(offset as usize);
                relevant.grow_and_insert(offset as usize);
                self.effort += 1;
            }
        }
    }
}
