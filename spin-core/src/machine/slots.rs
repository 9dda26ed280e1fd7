//! Cuts a state into *slots*: the runs of bytes that each hold one value.

use std::ops::Range;

use spin_engine::system::WORD;
use spin_lang::ir::Storage;

use super::{Machine, Segment};

impl Machine {
    /// The slots of `state` in order, but for those within its `scratch` bytes. There is at least one.
    pub(crate) fn slots(&self, state: &[u8], scratch: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut cells = Vec::from_iter(self.globals.cells().chain(self.front.cells(self, None)));
        for process in self.processes(state) {
            let (own, locals) = (self.front.cells(self, Some(process.location.proctype)), process.locals);
            cells.push(locals - self.location_width as usize..locals);
            cells.extend(self.proctype(process).locals.cells().chain(own).map(|it| locals + it.start..locals + it.end));
        }
        let len = self.len(state);
        // By offset, the end of the longest cell that starts there. Any other byte is a slot by itself.
        let mut ends = Vec::from_iter(1..=len);
        cells.into_iter().filter(|it| it.end <= len).for_each(|it| ends[it.start] = ends[it.start].max(it.end));
        let slot = |start: usize| Some(start..(*ends.get(start)?).min(start + WORD));
        let is_kept = |slot: &Range<usize>| !scratch.iter().any(|it| it.start <= slot.start && slot.end <= it.end);
        let mut slots = Vec::from_iter(std::iter::successors(slot(0), |last| slot(last.end)).filter(is_kept));
        if slots.is_empty() {
            slots.push(0..1);
        }
        slots
    }
}

impl Segment {
    /// The bytes of each variable, and of the length and each field of each channel.
    fn cells(&self) -> impl Iterator<Item = Range<usize>> {
        let variables = self.variables.iter().filter_map(|variable| match variable.storage {
            Storage::At(offset) => Some((offset as usize, variable.width)),
            Storage::Constant(_) => None,
        });
        let channels = self.channels.iter().filter(|it| it.ty.capacity > 0).flat_map(|channel| {
            let (ty, offset) = (&*channel.ty, channel.offset);
            let messages = (0..ty.capacity as usize).map(move |index| offset + ty.message(index));
            let fields =
                messages.flat_map(|at| ty.fields.iter().map(move |field| (at + field.0 as usize, field.1.width)));
            fields.chain([(offset, ty.length)])
        });
        variables.chain(channels).map(|(offset, width)| offset..offset + width as usize)
    }
}
