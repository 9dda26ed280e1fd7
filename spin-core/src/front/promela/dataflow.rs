//! Dead-variable reset: finds the bytes whose values no longer matter, so that they can be cleared and do not tell states
//! apart.

use std::collections::BTreeSet;
use std::ops::Range;

use spin_lang::ir::{self, Expr, LocationId, ProctypeId, Program, Relevance, Scope, Statement, Storage};

use crate::machine::Machine;
use crate::machine::dead_variables::DeadVariables;

pub(super) fn dead_variables(machine: &Machine, program: &Program, relevance: Relevance) -> DeadVariables {
    let mut dead_locals = vec![BTreeSet::new(); machine.locations.len()];
    let (mut written, mut garbled) = (BTreeSet::new(), BTreeSet::new());
    for ((id, proctype), start) in (0..).zip(&program.proctypes).zip(machine.proctypes.iter().map(|it| it.start)) {
        let is_live = |location: u32, offset: u32| relevance.has_local(ProctypeId(id), LocationId(location), offset);
        let locals: Vec<_> = scalars(&proctype.locals).collect();
        dead_locals[start].extend(locals.iter().filter(|it| !is_live(0, it.start)).cloned().flatten());
        for (source, location) in (0..).zip(&proctype.automaton.locations) {
            let live = locals.iter().filter(|it| is_live(source, it.start));
            for edge in &location.edges {
                let statements = &program.command(edge.command).statements;
                let (local, global): (Vec<_>, Vec<_>) = stores(statements).partition(|it| it.0 == Scope::Local);
                written.extend(global.into_iter().map(|(_, bytes)| (bytes.start, bytes.end)));
                if let Some(LocationId(target)) = edge.target {
                    let held = live.clone().cloned().chain(local.into_iter().map(|(_, bytes)| bytes));
                    dead_locals[start + target as usize].extend(held.filter(|it| !is_live(target, it.start)).flatten());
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
    let dead_locals = dead_locals.into_iter().map(|bytes| bytes.into_iter().collect()).collect();
    let locals = Vec::from_iter(program.proctypes.iter().map(|it| Vec::from_iter(scalars(&it.locals))));
    let globals = scratch.clone();
    let reset = Box::new(move |machine: &Machine, state: &mut [u8]| {
        globals.iter().for_each(|bytes| state[bytes.clone()].fill(0));
        for process in Vec::from_iter(machine.processes(state)) {
            let id = process.location.proctype;
            let at = LocationId((machine.location_number(state, process) - machine.proctypes[id].start) as u32);
            let dead = locals[id].iter().filter(|it| !relevance.has_local(ProctypeId(id as u32), at, it.start));
            dead.cloned().flatten().for_each(|byte| state[process.locals + byte as usize] = 0);
        }
    });
    DeadVariables { reset, dead_locals, scratch, garbled }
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
