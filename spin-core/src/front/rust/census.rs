//! Where the Rust values of a state are, so that each can be looked at or replaced.
//!
//! Most stand in a cell. The heap, logs, what a process has parked and the items of a loop are lists of codes instead,
//! whose values are reached through them.

use std::ops::Range;

use spin_lang::ir::Width;

use super::heap::Bucket;
use super::log::{Entry, Log};
use super::resource::Parked;
use super::world::Cell;
use super::{Each, World};
use crate::machine::{Machine, Process, TypeIndex};

/// A code in a state.
#[derive(Clone, Copy)]
pub(super) struct Spot<'c> {
    pub(super) offset: usize,
    pub(super) width: Width,
    ty: TypeIndex,
    shape: Shape<'c>,
}

/// What a code stands for.
#[derive(Clone, Copy)]
enum Shape<'c> {
    Value,
    Heap,
    Parked,
    Log,
    /// The items of a loop that binds these slots.
    Items(&'c [u32]),
}

/// One thing that a [`Spot`] holds.
pub(super) enum Content {
    /// A number that is the same on every run.
    Number(i32),
    Value(TypeIndex, i32),
}

/// The cells of a machine.
pub(super) struct Census {
    proctypes: Vec<LocalCells>,
    parked: TypeIndex,
}

/// The cells of one proctype.
struct LocalCells {
    /// Each slot that has a cell.
    slots: Vec<(u32, Cell)>,
    /// Each loop with its bindings.
    loops: Vec<(Each, Box<[u32]>)>,
    /// The cells that always hold a value.
    others: Vec<(Cell, Shape<'static>)>,
    /// For each fiber, the cell that says where it is, and the slots that are live for each value of that cell.
    fibers: Vec<(Cell, Vec<Vec<u32>>)>,
}

impl LocalCells {
    fn new(machine: &Machine, proctype: usize) -> Self {
        let world = machine.world();
        let locations = machine.locations[1..].iter().filter(|location| location.proctype == proctype);
        let live = locations.flat_map(|location| location.slots.iter().chain(&location.callers_slots));
        let mut slots = Vec::from_iter(live.filter_map(|&slot| Some((slot, world.slots[slot as usize].cell()?))));
        slots.sort_by_key(|(_, cell)| cell.offset);
        slots.dedup_by_key(|(_, cell)| cell.offset);

        let loops = world.loops.iter().filter(|it| it.proctype == proctype).map(|it| (it.each, it.bindings.clone()));
        let logs = world.logs.iter().filter(|it| it.0 == proctype).map(|&(_, cell)| (cell, Shape::Log));
        let results = world.results.iter().filter(|it| it.0 == proctype).map(|&(_, cell)| (cell, Shape::Value));
        let mut others = Vec::from_iter(logs.chain(results));
        let mut fibers = Vec::new();
        for fiber in world.fibers.iter().filter(|it| it.proctype == proctype) {
            let locations = fiber.locations.iter().map(|&location| &machine.locations[location as usize]);
            let live = locations.map(|it| [&it.slots[..], &it.callers_slots].concat());
            others.extend([
                (fiber.position, Shape::Value),
                (fiber.has_spent, Shape::Value),
                (fiber.parked, Shape::Parked),
            ]);
            fibers.push((fiber.position, [Vec::new()].into_iter().chain(live).collect()));
        }
        Self { slots, loops: loops.collect(), others, fibers }
    }
}

/// The bytes of every cell of a `proctype`, or else of the globals.
pub(super) fn cells(machine: &Machine, proctype: Option<usize>) -> Vec<Range<usize>> {
    let bytes = |cell: Cell| cell.offset as usize..cell.offset as usize + cell.width as usize;
    let Some(proctype) = proctype else {
        let World { variables, heap, weak_memory, .. } = machine.world();
        let variables = variables.iter().map(|it| it.cell);
        return variables.chain(heap.buckets.iter().copied()).chain([weak_memory.cell()]).map(bytes).collect();
    };
    let LocalCells { slots, loops, others, .. } = LocalCells::new(machine, proctype);
    let values = slots.iter().map(|it| it.1).chain(others.iter().map(|it| it.0));
    let loops = loops.iter().flat_map(|(each, _)| [each.index, each.items]);
    let parked = 0..Width::Short as usize;
    values.chain(loops).map(bytes).chain(Some(parked)).collect()
}

impl Census {
    pub(super) fn new(machine: &Machine) -> Self {
        let proctypes = (0..machine.proctypes.len()).map(|proctype| LocalCells::new(machine, proctype)).collect();
        Self { proctypes, parked: machine.world().type_index::<Vec<Parked>>() }
    }

    /// Appends the variables, the messages, the heap and the history of `state`.
    pub(super) fn globals(machine: &Machine, state: &[u8], spots: &mut Vec<Spot<'_>>) {
        let world = machine.world();
        spots.extend(world.variables.iter().map(|variable| Spot::new(0, variable.cell, Shape::Value)));
        for (channel, &(_, ty)) in machine.globals.channels.iter().zip(&world.channels) {
            let len = if channel.ty.capacity == 0 { 0 } else { channel.ty.length.load(state, channel.offset) as usize };
            let (width, shape) = (channel.ty.fields[0].1.width, Shape::Value);
            spots.extend((0..len).map(|index| Spot {
                offset: channel.offset + channel.ty.message(index),
                width,
                ty,
                shape,
            }));
        }
        spots.extend(world.heap.buckets.iter().map(|&cell| Spot::new(0, cell, Shape::Heap)));
        spots.push(Spot::new(0, world.weak_memory.cell(), Shape::Value));
    }

    /// Appends what `process` holds. A dead local is 0, which would be the code of whichever value came first.
    pub(super) fn locals<'c>(
        &'c self,
        state: &[u8],
        Process { location, locals }: Process<'_>,
        spots: &mut Vec<Spot<'c>>,
    ) {
        let load = |cell: Cell| cell.width.load(state, locals + cell.offset as usize);
        let is_set = |cell| load(cell) != 0;
        let LocalCells { slots, loops, others, fibers } = &self.proctypes[location.proctype];
        let is_in_fiber = |slot| fibers.iter().any(|(position, live)| live[load(*position) as usize].contains(slot));
        spots.push(Spot { offset: locals, width: Width::Short, ty: self.parked, shape: Shape::Parked });
        spots.extend(others.iter().map(|&(cell, shape)| Spot::new(locals, cell, shape)));
        for (slot, cell) in slots {
            if is_set(*cell)
                || location.slots.contains(slot)
                || location.callers_slots.contains(slot)
                || is_in_fiber(slot)
            {
                spots.push(Spot::new(locals, *cell, Shape::Value));
            }
        }
        for (each, bindings) in loops.iter().filter(|(each, _)| is_set(each.index)) {
            spots.push(Spot::new(locals, each.index, Shape::Value));
            spots.push(Spot::new(locals, each.items, Shape::Items(bindings)));
        }
    }
}

impl<'c> Spot<'c> {
    fn new(base: usize, Cell { offset, width, ty, .. }: Cell, shape: Shape<'c>) -> Self {
        Self { offset: base + offset as usize, width, ty, shape }
    }

    /// Shows `look` all that it holds in `state`.
    pub(super) fn visit(self, world: &World, state: &[u8], look: &mut dyn FnMut(Content)) {
        let code = self.width.load(state, self.offset);
        match self.shape {
            Shape::Value => look(Content::Value(self.ty, code)),
            Shape::Heap => {
                for entry in world.values::<Bucket>(self.ty).reference(code).iter().flatten() {
                    look(Content::Value(entry.ty, entry.code));
                }
            }
            Shape::Log => {
                let log = world.values::<Log>(self.ty).reference(code);
                look(Content::Number(log.rests_at as i32));
                look(Content::Number(log.cancelled_at.unwrap_or(0) as i32));
                log.entries.iter().for_each(|entry| match *entry {
                    Entry::Choice(index) => look(Content::Number(index as i32)),
                    Entry::Value(ty, code) => look(Content::Value(ty, code)),
                });
            }
            Shape::Parked => {
                for parked in world.values::<Vec<Parked>>(self.ty).reference(code) {
                    look(Content::Number(parked.tag as i32));
                    look(Content::Value(parked.ty, parked.code));
                }
            }
            Shape::Items(bindings) => {
                let codes = world.values::<Vec<i32>>(self.ty).reference(code);
                look(Content::Number(codes[0]));
                let items = types(world, bindings).zip(&codes[1..]);
                items.filter_map(|(ty, &code)| Some(Content::Value(ty?, code))).for_each(look);
            }
        }
    }

    /// Gives each value that it holds in `state` the code that `change` makes of its own.
    pub(super) fn rewrite(self, world: &World, state: &mut [u8], change: &mut dyn FnMut(TypeIndex, i32) -> i32) {
        fn edit<T: super::Value>(world: &World, ty: TypeIndex, code: i32, edit: impl FnOnce(&mut T)) -> i32 {
            let mut list = world.values::<T>(ty).reference(code).clone();
            edit(&mut list);
            world.values(ty).encode(list)
        }
        let code = self.width.load(state, self.offset);
        let changed = match self.shape {
            Shape::Value => change(self.ty, code),
            Shape::Heap => edit(world, self.ty, code, |heap: &mut Bucket| {
                heap.iter_mut().flatten().for_each(|entry| entry.code = change(entry.ty, entry.code));
            }),
            Shape::Log => edit(world, self.ty, code, |log: &mut Log| {
                for entry in &mut log.entries {
                    if let Entry::Value(ty, code) = entry {
                        *code = change(*ty, *code);
                    }
                }
            }),
            Shape::Parked => edit(world, self.ty, code, |list: &mut Vec<Parked>| {
                list.iter_mut().for_each(|parked| parked.code = change(parked.ty, parked.code));
            }),
            Shape::Items(bindings) => edit(world, self.ty, code, |codes: &mut Vec<i32>| {
                for (ty, code) in types(world, bindings).zip(&mut codes[1..]) {
                    *code = ty.map_or(*code, |ty| change(ty, *code));
                }
            }),
        };
        assert!(!matches!(self.shape, Shape::Parked) || i16::try_from(changed).is_ok(), "too much is parked");
        self.width.store(state, self.offset, changed);
    }
}

/// The type of each code among the items of a loop with these `bindings`, if it has one.
fn types(world: &World, bindings: &[u32]) -> impl Iterator<Item = Option<TypeIndex>> {
    bindings.iter().cycle().map(|&slot| world.slots[slot as usize].cell().map(|cell| cell.ty))
}
