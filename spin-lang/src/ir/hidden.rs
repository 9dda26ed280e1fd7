//! Which `hidden` globals can be left out of the state.
//!
//! SPIN leaves them all out, so that where a later step reads one, the verdict depends on the order of the search. Here
//! one is left out only if that cannot change a verdict: either its value never *matters*, as with a counter that is
//! only raised and printed, or no read of it is *exposed*, because the same step has always written it first.

use std::collections::HashSet;
use std::ops::Range;

use super::{Cell, CommandId, Expr, Proctype, Program, Scope, Statement, Storage, Turn};

/// The most edges to follow in search of exposed reads, which could otherwise take quadratic time.
const MAX_EFFORT: usize = 1 << 20;

impl Program {
    /// The bytes of the globals that can be zeroed after every step.
    pub fn scratch(&self) -> Vec<Range<usize>> {
        let hidden = self.globals.variables.iter().filter_map(|variable| match variable.storage {
            Storage::At(start) if variable.hidden => Some(start as usize..(start + variable.ty.size()) as usize),
            _ => None,
        });
        let analysis = Analysis { program: self, hidden: hidden.collect() };
        if analysis.hidden.is_empty() {
            return Vec::new();
        }
        let kept =
            analysis.mattering().into_iter().zip(analysis.exposed()).map(|(matters, exposed)| matters && exposed);
        analysis.hidden.iter().zip(kept).filter(|(_, kept)| !kept).map(|(bytes, _)| bytes.clone()).collect()
    }
}

struct Analysis<'p> {
    program: &'p Program,
    /// The bytes of each hidden variable, in order. A variable is known by its index here.
    hidden: Vec<Range<usize>>,
}

impl Analysis<'_> {
    fn variable(&self, cell: &Cell) -> Option<usize> {
        let offset = cell.offset as usize;
        let index = self.hidden.partition_point(|bytes| bytes.end <= offset);
        (cell.scope == Scope::Global && self.hidden.get(index)?.contains(&offset)).then_some(index)
    }

    /// The hidden cells that `operands` read, each with its variable.
    fn reads<'e>(&self, operands: impl IntoIterator<Item = &'e Expr>) -> impl Iterator<Item = (usize, &'e Cell)> {
        operands.into_iter().flat_map(Expr::parts).filter_map(|part| match part {
            Expr::Load(cell) => Some((self.variable(cell)?, cell)),
            _ => None,
        })
    }

    /// For each variable, whether its value can affect anything but printed text and variables that do not matter.
    fn mattering(&self) -> Vec<bool> {
        let (mut sources, mut pending) = (vec![Vec::new(); self.hidden.len()], Vec::new());
        for statement in self.program.commands.iter().flat_map(|command| &command.statements) {
            let mut operands = statement.operands();
            match statement {
                Statement::Print { .. } => operands = operands.into_iter().flat_map(Expr::fallible_parts).collect(),
                Statement::Assign(cell, value) => {
                    if let Some(target) = self.variable(cell) {
                        sources[target].extend(self.reads([value]).map(|(source, _)| source));
                        operands = cell.operands().chain(value.fallible_parts()).collect();
                    }
                }
                _ => {}
            }
            pending.extend(self.reads(operands).map(|(variable, _)| variable));
        }
        let mut matters = vec![false; self.hidden.len()];
        while let Some(variable) = pending.pop() {
            matters[variable] = true;
            pending.append(&mut sources[variable]);
        }
        matters
    }

    /// For each variable, whether something may read a value that an earlier step has left in it.
    fn exposed(&self) -> Vec<bool> {
        let mut exposed = vec![false; self.hidden.len()];
        let mut is_on_edge = vec![false; self.program.commands.len()];
        let (mut effort, has_rendezvous) = (0, self.program.has_rendezvous());
        for proctype in &self.program.proctypes {
            let flow = Flow::of(self.program, proctype, has_rendezvous);
            let mut seen = HashSet::new();
            for (location, edges) in proctype.automaton.locations.iter().map(|location| &location.edges).enumerate() {
                for edge in edges {
                    is_on_edge[edge.command.0 as usize] = true;
                    let mut written = HashSet::new();
                    for statement in &self.program.command(edge.command).statements {
                        for (variable, cell) in self.reads(statement.operands()) {
                            exposed[variable] = exposed[variable]
                                || !cell.indices.is_empty()
                                || !written.contains(&cell.offset)
                                    && flow.may_be_stale(location, cell.offset, &mut seen, &mut effort);
                        }
                        written.extend(overwritten(statement));
                    }
                }
            }
        }
        // Claims, initialisers and `provided` clauses are no part of the step that wrote the value.
        for (command, _) in self.program.commands.iter().zip(is_on_edge).filter(|(_, is_on_edge)| !is_on_edge) {
            let operands = command.statements.iter().flat_map(Statement::operands);
            for (variable, _) in self.reads(operands) {
                exposed[variable] = true;
            }
        }
        exposed
    }
}

/// How a process can come to each of its locations.
pub(super) struct Flow {
    /// Whether a step can start at the location.
    pub(super) starts: Vec<bool>,
    /// The locations that lead to it within a step, and by which command.
    arrivals: Vec<Vec<(usize, CommandId)>>,
    /// The commands of the process, each with the offsets of the globals that it is certain to write.
    writes: HashSet<(CommandId, u32)>,
}

impl Flow {
    pub(super) fn of(program: &Program, proctype: &Proctype, has_rendezvous: bool) -> Self {
        let locations = &proctype.automaton.locations;
        let statements = |command| &program.command(command).statements;
        let blocks = |command| statements(command).first().is_some_and(Statement::can_block);
        let may_be_held_back = program.priorities || proctype.provided.is_some();
        // By location, whether a process inside `atomic` can block there, and so lose its turn.
        let may_lose_turn: Vec<_> = locations
            .iter()
            .map(|location| may_be_held_back || location.edges.iter().all(|it| blocks(it.command)))
            .collect();

        let mut flow = Self {
            starts: (0..locations.len()).map(|location| location == 0).collect(),
            arrivals: vec![Vec::new(); locations.len()],
            writes: HashSet::new(),
        };
        for (source, location) in locations.iter().enumerate() {
            for edge in &location.edges {
                let Some(target) = edge.target.map(|target| target.0 as usize) else { continue };
                let may_offer = has_rendezvous && matches!(statements(edge.command)[..], [Statement::Send { .. }]);
                flow.starts[target] |= match edge.turn {
                    Turn::Yield => true,
                    Turn::Atomic => may_lose_turn[target] || may_offer,
                    Turn::DStep => false,
                };
                flow.arrivals[target].push((source, edge.command));
                let written = statements(edge.command).iter().flat_map(overwritten);
                flow.writes.extend(written.map(|offset| (edge.command, offset)));
            }
        }
        flow
    }

    /// Whether a step can get to `location` without having written the global at `offset`. It looks at no pair that is in
    /// `seen`, and once the `effort` is too great it says yes, which is always safe.
    fn may_be_stale(&self, location: usize, offset: u32, seen: &mut HashSet<(usize, u32)>, effort: &mut usize) -> bool {
        let mut pending = vec![location];
        while let Some(location) = pending.pop() {
            if self.starts[location] || *effort > MAX_EFFORT {
                return true;
            }
            if seen.insert((location, offset)) {
                *effort += self.arrivals[location].len();
                let open =
                    self.arrivals[location].iter().filter(|(_, command)| !self.writes.contains(&(*command, offset)));
                pending.extend(open.map(|(source, _)| source));
            }
        }
        false
    }
}

/// The offsets of the globals that `statement` is certain to write.
fn overwritten(statement: &Statement) -> Vec<u32> {
    let targets = statement.targets(|_| None).into_iter();
    targets.filter(|(cell, _)| cell.scope == Scope::Global && cell.indices.is_empty()).flat_map(|it| it.1).collect()
}
