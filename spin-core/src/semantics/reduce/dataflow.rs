//! Forgets the values that no longer matter, so that they do not tell states apart.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use spin_lang::ir::{self, Expr, PlaceId, ProctypeId, Program, Relevance, Scope, Statement, Storage};

use crate::Machine;

/// For each place, the bytes of the locals to clear on arriving there. It is empty if there are none anywhere.
pub(in crate::semantics) type Dying = Arc<[Box<[u32]>]>;

/// What a scheduler clears.
pub(in crate::semantics) struct Forgetting {
    pub(super) relevance: Relevance,
    pub(in crate::semantics) dying: Dying,
    /// The bytes of the globals to clear after each step, the machine's own scratch among them.
    pub(in crate::semantics) scratch: Vec<Range<usize>>,
    /// The commands that compute with forgotten values. If they overflow, that means nothing.
    pub(in crate::semantics) garbled: BTreeSet<usize>,
}

impl Forgetting {
    pub(super) fn new(machine: &Machine, program: &Program, relevance: Relevance) -> Self {
        let mut dying = vec![BTreeSet::new(); machine.places.len()];
        let (mut written, mut garbled) = (BTreeSet::new(), BTreeSet::new());
        for ((id, proctype), start) in (0..).zip(&program.proctypes).zip(machine.proctypes.iter().map(|it| it.start)) {
            let is_live = |place: u32, offset: u32| relevance.has_local(ProctypeId(id), PlaceId(place), offset);
            let locals: Vec<_> = scalars(&proctype.locals).collect();
            dying[start].extend(locals.iter().filter(|it| !is_live(0, it.start)).cloned().flatten());
            for (source, place) in (0..).zip(&proctype.automaton.places) {
                let live = locals.iter().filter(|it| is_live(source, it.start));
                for edge in &place.edges {
                    let statements = &program.command(edge.command).statements;
                    let (local, global): (Vec<_>, Vec<_>) = stores(statements).partition(|it| it.0 == Scope::Local);
                    written.extend(global.into_iter().map(|(_, bytes)| (bytes.start, bytes.end)));
                    if let Some(PlaceId(target)) = edge.target {
                        let held = live.clone().cloned().chain(local.into_iter().map(|(_, bytes)| bytes));
                        dying[start + target as usize].extend(held.filter(|it| !is_live(target, it.start)).flatten());
                    }
                    let is_known = |scope, offset| match scope {
                        Scope::Local => is_live(source, offset),
                        Scope::Global => relevance.has_global(offset),
                    };
                    if computes_with_unknown(statements, is_known) {
                        garbled.insert(edge.command.0 as usize);
                    }
                }
            }
        }
        let unread = written.into_iter().filter(|&(start, _)| !relevance.has_global(start));
        let scratch = joined(unread.map(|(start, end)| start as usize..end as usize).chain(machine.scratch.clone()));
        let dying = dying.into_iter().map(|bytes| bytes.into_iter().collect()).collect();
        Self { relevance, dying, scratch, garbled }
    }

    /// Clears all that is irrelevant in `state`, which may come from a scheduler that forgets nothing.
    pub(super) fn apply(&self, machine: &Machine, program: &Program, state: &mut [u8]) {
        self.scratch.iter().for_each(|bytes| state[bytes.clone()].fill(0));
        for process in machine.processes(state).collect::<Vec<_>>() {
            let id = ProctypeId(process.place.proctype as u32);
            let place = PlaceId((machine.place_number(state, process) - machine.proctype(process).start) as u32);
            let dead =
                scalars(&program.proctype(id).locals).filter(|it| !self.relevance.has_local(id, place, it.start));
            dead.flatten().for_each(|byte| state[process.locals + byte as usize] = 0);
        }
    }
}

/// The bytes of each scalar among the variables of `segment`.
fn scalars(segment: &ir::Segment) -> impl Iterator<Item = Range<u32>> {
    segment.variables.iter().flat_map(|variable| {
        let Storage::At(base) = variable.storage else { return Vec::new() };
        let bytes = |leaf: ir::Leaf| base + leaf.offset..base + leaf.offset + leaf.scalar.width as u32;
        variable.ty.leaves().into_iter().map(bytes).collect()
    })
}

/// The scalars that `statements` may store in.
fn stores(statements: &[Statement]) -> impl Iterator<Item = (Scope, Range<u32>)> {
    statements.iter().flat_map(|statement| statement.targets(|_| None)).flat_map(|(cell, offsets)| {
        offsets.into_iter().map(|offset| (cell.scope, offset..offset + cell.scalar.width as u32))
    })
}

/// Whether `statements` store something that they compute from a value which is not known.
fn computes_with_unknown(statements: &[Statement], is_known: impl Fn(Scope, u32) -> bool) -> bool {
    let stored = statements.iter().filter(|it| matches!(it, Statement::Assign(..) | Statement::Fill { .. }));
    stored.flat_map(Statement::operands).flat_map(Expr::parts).any(|part| match part {
        Expr::Load(cell) => !cell.offsets(|_| None).into_iter().all(|offset| is_known(cell.scope, offset)),
        _ => matches!(part, Expr::RemoteLoad { .. }),
    })
}

/// The same bytes, in as few ranges as possible.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}
