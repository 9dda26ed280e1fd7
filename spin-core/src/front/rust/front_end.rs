//! What the rest of the checker learns of a Rust model from its tables.

use std::ops::Range;
use std::sync::OnceLock;

use spin_engine::facts::Facts;
use spin_lang::Sources;

use super::{World, census, refuse_foreign_handle};
use crate::machine::front_end::{FrontEnd, Local};
use crate::machine::graph::Graph;
use crate::machine::{ControlLocation, Machine, TypeIndex};

impl Machine {
    #[inline]
    pub(super) fn try_world(&self) -> Option<&World> {
        self.front_as::<OnceLock<World>>()?.get()
    }

    #[inline]
    pub(super) fn world(&self) -> &World {
        self.try_world().unwrap_or_else(|| refuse_foreign_handle())
    }
}

/// The commands are made before the tables are complete, so they share this cell.
impl FrontEnd for OnceLock<World> {
    fn has_opaque_commands(&self) -> bool {
        true
    }

    fn outside_change(&self) -> Option<String> {
        self.get()?.outside_change()
    }

    fn idle_fault(&self) -> Option<String> {
        self.get()?.idle_link()
    }

    fn bounds_met(&self) -> Vec<String> {
        self.wait().weak_memory.bounds_met()
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        facts.flags(&self.wait().weak_memory.met);
    }

    fn overflow_wraps(&self) -> bool {
        self.wait().wraps
    }

    fn sources(&self) -> Sources {
        let mut sources = Sources::default();
        for (file, line, text) in &self.wait().outline.texts {
            sources.add(file, text, *line);
        }
        sources
    }

    fn flow(&self, machine: &Machine) -> Vec<(usize, usize)> {
        machine.likely_steps(self.wait())
    }

    fn graphs(&self, machine: &Machine) -> Vec<Graph> {
        machine.function_graphs(self.wait())
    }

    fn show(&self, ty: TypeIndex, code: i32) -> String {
        self.wait().show(ty, code)
    }

    fn int(&self, ty: TypeIndex, code: i32) -> Option<i32> {
        self.get()?.any_values(ty).int(code)
    }

    fn cells(&self, machine: &Machine, proctype: Option<usize>) -> Vec<Range<usize>> {
        census::cells(machine, proctype)
    }

    fn live_locals(&self, location: &ControlLocation) -> Option<Vec<Local<'_>>> {
        let locals = location.slots.iter().map(|&slot| &self.wait().slots[slot as usize]).filter_map(|slot| {
            let (name, cell) = (slot.name?, slot.cell()?);
            Some(Local { name, offset: cell.offset as usize, width: cell.width, ty: cell.ty })
        });
        Some(locals.collect())
    }
}
