//! A `for` loop that takes several steps. Its items are collected on entry, and the state keeps them and an index.
//!
//! An item is kept as the codes of the bindings in the loop's pattern, so the item's own type may be any.

use super::local::Mode;
use super::step::MAX_ITEMS;
use super::world::{Cell, World};
use super::{Local, Step, context};

/// The progress of one loop.
#[derive(Clone, Copy)]
pub struct Each {
    /// The number of items, and then the codes of each.
    pub(super) items: Cell,
    pub(super) index: Cell,
    /// Its index among the world's loops.
    pub(super) number: u32,
}

pub(super) struct Loop {
    pub(super) proctype: usize,
    /// The index of the function that it is in.
    pub(super) function: u32,
    pub(super) each: Each,
    /// The slots that its pattern binds.
    pub(super) bindings: Box<[u32]>,
    /// What the items that it does not get to are parked under.
    pub(super) tag: u32,
}

impl Step<'_> {
    /// What stands for `value` as a binding of an item.
    pub fn code<T: 'static, M: Mode<T>>(&self, local: Local<T, M>, value: M::Loaded<'_>) -> i32 {
        let cell = self.world.slots[local.slot as usize].cell();
        context::quietly(|| cell.map_or(0, |cell| self.world.values(cell.ty).encode(M::stored(value))))
    }

    /// Enters a loop over `items`.
    #[track_caller]
    pub fn collect<const N: usize>(&self, each: Each, items: impl Iterator<Item = [i32; N]>) {
        let mut codes = vec![0];
        context::with(|it| it.is_collecting = true);
        for item in items {
            assert!(
                (codes[0] as usize) < MAX_ITEMS,
                "a `for` loop that takes steps can have at most {MAX_ITEMS} items"
            );
            codes[0] += 1;
            codes.extend(item);
        }
        context::with(|it| it.is_collecting = false);
        context::frame(|frame| each.items.write(frame, self.world.values(each.items.ty).encode(codes)));
    }

    /// Binds the next item to the locals of the loop's pattern, if there is one.
    pub fn advance(&self, each: Each) -> bool {
        let slots = &self.world.loops[each.number as usize].bindings;
        context::with(|it| it.is_loop_header = true);
        context::frame(|frame| {
            let codes: &Vec<i32> = self.world.values(each.items.ty).reference(each.items.read(frame));
            let index = each.index.read(frame);
            if index == codes[0] {
                return false;
            }
            each.index.write(frame, index + 1);
            let item = &codes[1 + index as usize * slots.len()..];
            slots.iter().zip(item).for_each(|(&slot, &code)| self.put(frame, slot, code, true));
            true
        })
    }
}

impl Each {
    /// Parks the items that the loop did not get to, and clears its cells.
    pub(super) fn park(self, world: &World) {
        let Loop { bindings: slots, tag, .. } = &world.loops[self.number as usize];
        let (codes, index): (&Vec<i32>, _) = context::frame(|frame| {
            let progress = (world.values(self.items.ty).reference(self.items.read(frame)), self.index.read(frame));
            self.items.write(frame, 0);
            self.index.write(frame, 0);
            progress
        });
        for (&slot, &code) in slots.iter().cycle().zip(&codes[1 + index as usize * slots.len()..]) {
            if let super::local::Storage::Cell { cell, owned: true } = world.slots[slot as usize].storage {
                super::route::parking(*tag, || world.any_values(cell.ty).release(code));
            }
        }
    }
}
