//! `xr` and `xs`, by which a process reserves one end of a channel. A use by any other is a failed assertion.
//!
//! A channel has a flag for each end that was ever reserved, and a process has the numbers of the channels that it has
//! reserved. No pid is stored, so these bytes split no states by the order in which processes started, and a symmetry
//! can exchange their owners. As in SPIN, a reservation outlives its process, and a statement that blocks is a use too.

use spin_lang::ir::{ChannelEnd, Scope, Width};

use super::Frame;
use super::channel::Queue;
use crate::machine::Process;
use crate::machine::fault::Fault;

impl Frame {
    /// Reserves an end of `channel` for the process being created, which keeps its number at `offset` in its locals.
    pub fn reserve(&mut self, end: ChannelEnd, offset: usize, channel: i32) {
        let exists = (1..=self.machine.channels(self.state()).count()).contains(&(channel as usize));
        let Some(queue) = exists.then(|| self.locate(channel)).flatten() else {
            return self.break_reservation(Fault::NothingToReserve(end.keyword()));
        };
        let has_rival = (self.machine.processes(self.state()).enumerate())
            .any(|(pid, process)| pid != self.pid && self.has_reserved(process, channel, end));
        if has_rival {
            self.trespass(queue, end);
        }
        self.set(self.bases[Scope::Local as usize] + offset, Width::Byte, channel);
        self.set(queue.at - 1, Width::Byte, self.reserved_ends(queue) | end as i32);
    }

    /// Reports it if the moving process has reserved none of these `ends`, and another has reserved one.
    ///
    /// A test such as `len` uses both. `pan` lets neither owner make it, but SPIN's own examples do.
    #[inline(always)]
    pub(crate) fn use_ends(&mut self, queue: Queue, ends: &[ChannelEnd]) {
        if self.machine.reserves {
            self.check_ends(queue, ends);
        }
    }

    #[inline(never)]
    fn check_ends(&mut self, queue: Queue, ends: &[ChannelEnd]) {
        // A property or the initialiser of a global is no process, and may look at any channel.
        if self.locals() == 0 {
            return;
        }
        let mover = Process { location: &self.machine.locations[self.location()], locals: self.locals() };
        if ends.iter().any(|&end| self.has_reserved(mover, queue.number, end)) {
            return;
        }
        let reserved = self.reserved_ends(queue);
        if let Some(&end) = ends.iter().find(|&&end| reserved & end as i32 != 0) {
            self.trespass(queue, end);
        }
    }

    fn reserved_ends(&self, queue: Queue) -> i32 {
        self.get(queue.at - 1, Width::Byte)
    }

    fn has_reserved(&self, process: Process<'_>, channel: i32, end: ChannelEnd) -> bool {
        let number = |offset: u32| self.get(self.bases[0] + process.locals + offset as usize, Width::Byte);
        self.machine.proctype(process).reservations.iter().any(|&(offset, it)| it == end && number(offset) == channel)
    }

    #[cold]
    fn trespass(&mut self, queue: Queue, end: ChannelEnd) {
        let (channel, _) = self.machine.channels(self.state()).nth(queue.number as usize - 1).expect("it is live");
        self.break_reservation(Fault::Reserved { keyword: end.keyword(), channel: channel.name.as_str().into() });
    }

    fn break_reservation(&mut self, fault: Fault) {
        if self.news.error.is_none() {
            self.report().broken_reservation.get_or_insert(fault);
        }
    }
}
