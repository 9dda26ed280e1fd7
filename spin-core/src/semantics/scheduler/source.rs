//! A state, with its processes located.

use crate::Machine;
use crate::semantics::frame::padded;
use crate::semantics::machine::{Listeners, NO_PARTNER, Place, Process};

/// A state whose moves are being taken.
pub(super) struct Source<'s, 'm, M> {
    pub(super) bytes: &'s [u8],
    pub(super) len: usize,
    pub(super) processes: &'s [Process<'m>],
    pub(super) listeners: Listeners,
    pub(super) mark: M,
}

impl<'s, 'm, M> Source<'s, 'm, M> {
    #[inline(always)]
    pub(super) fn new(machine: &'m Machine, state: &'s [u8], processes: &'s mut Vec<Process<'m>>, mark: M) -> Self {
        // PERF: where a process lies depends on the place of the one before, and following that chain is slow. The
        // processes nearly always lie where they did in the previous state, so that is checked instead.
        let (header, mut listeners) = (machine.place_width as usize, NO_PARTNER);
        let mut len = machine.globals.image.len();
        let mut unchanged = 0;
        for process in processes.iter_mut() {
            let place = machine.place_at(state, process.locals - header);
            if place.size != process.place.size {
                break;
            }
            place.reach();
            process.place = place;
            (len, listeners, unchanged) = (len + place.size, listeners | place.listens, unchanged + 1);
        }
        processes.truncate(unchanged);
        while let place @ Place { size: 1.., .. } = machine.place_at(state, len) {
            place.reach();
            processes.push(Process { place, locals: len + header });
            (len, listeners) = (len + place.size, listeners | place.listens);
        }
        Self { bytes: &state[..padded(len)], len, processes, listeners, mark }
    }

    pub(super) fn priority(&self, pid: usize) -> u8 {
        self.bytes[self.processes[pid].locals]
    }
}
