//! A state, with its processes located.

use crate::machine::frame::padded;
use crate::machine::{ControlLocation, Listeners, Machine, NO_PARTNER, Process};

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
        // PERF: where a process lies depends on the location of the one before, and following that chain is slow. The
        // processes nearly always lie where they did in the previous state, so that is checked instead.
        let (header, mut listeners) = (machine.location_width as usize, NO_PARTNER);
        let mut len = machine.globals.image.len();
        let mut unchanged = 0;
        for process in processes.iter_mut() {
            let location = machine.location_at(state, process.locals - header);
            if location.size != process.location.size {
                break;
            }
            location.reach();
            process.location = location;
            (len, listeners, unchanged) = (len + location.size, listeners | location.listens, unchanged + 1);
        }
        processes.truncate(unchanged);
        while let location @ ControlLocation { size: 1.., .. } = machine.location_at(state, len) {
            location.reach();
            processes.push(Process { location, locals: len + header });
            (len, listeners) = (len + location.size, listeners | location.listens);
        }
        Self { bytes: &state[..padded(len)], len, processes, listeners, mark }
    }

    pub(super) fn priority(&self, pid: usize) -> u8 {
        self.bytes[self.processes[pid].locals]
    }
}
