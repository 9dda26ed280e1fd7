//! The outlook of every process in a state.

use std::collections::HashMap;
use std::sync::Arc;

use spin_lang::ir::ProctypeId;

use super::Independence;
use super::analysis::Analysis;
use super::footprint::{Footprint, Outlook};
use super::resources::Wait;
use crate::Machine;
use crate::semantics::machine::Process;

/// The most outlooks that one thread keeps.
const CAPACITY: usize = 1 << 16;

/// One thread's means of looking ahead.
pub(super) struct Survey<'m> {
    machine: &'m Machine,
    independence: &'m Independence,
    /// By pid, for the latest state.
    pub(super) outlooks: Vec<Outlook>,
    pub(super) places: Vec<usize>,
    /// The instance that each pid had when it was last looked at.
    latest: Vec<Arc<Instance>>,
    known: HashMap<Key, Arc<Instance>>,
    size: usize,
}

/// A proctype, the pid if it matters, and the values of the locals that do.
type Key = (usize, Option<usize>, Vec<i32>);

struct Instance {
    proctype: usize,
    /// The offset, width and value of each local of its identity.
    locals: Vec<(usize, spin_lang::ir::Width, i32)>,
    start: usize,
    places: Vec<(Outlook, Vec<Wait>)>,
}

impl<'m> Survey<'m> {
    pub(super) fn new(machine: &'m Machine, independence: &'m Independence) -> Self {
        let (outlooks, places, latest, known, size) = Default::default();
        Self { machine, independence, outlooks, places, latest, known, size }
    }

    #[inline]
    pub(super) fn load(&mut self, state: &[u8]) {
        self.outlooks.clear();
        self.places.clear();
        let machine = self.machine;
        for (pid, process) in machine.processes(state).enumerate() {
            let place = machine.place_number(state, process);
            let outlook = match self.independence {
                Independence::Learnt(_, outlooks) => outlooks[place],
                Independence::Analysed(analysis) => {
                    let instance = self.instance(analysis, state, pid, process);
                    let (mut outlook, ref waits) = instance.places[place - instance.start];
                    for wait in waits.iter().filter(|wait| wait.applies(machine, state)) {
                        outlook.now |= Footprint::reading(wait.other_end);
                    }
                    outlook
                }
            };
            self.outlooks.push(outlook);
            self.places.push(place);
        }
    }

    /// A number that some step of every cycle fails to lower, as it would any function of the state.
    pub(super) fn remaining(&self) -> u64 {
        self.outlooks.iter().map(|outlook| u64::from(outlook.remaining)).sum()
    }

    #[inline(always)]
    fn instance(&mut self, analysis: &Analysis, state: &[u8], pid: usize, process: Process<'_>) -> &Instance {
        let fits = |it: &Arc<Instance>| {
            it.proctype == process.place.proctype
                && it.locals.iter().all(|&(offset, width, value)| width.load(state, process.locals + offset) == value)
        };
        if !self.latest.get(pid).is_some_and(fits) {
            self.renew(analysis, state, pid, process);
        }
        &self.latest[pid]
    }

    #[inline(never)]
    fn renew(&mut self, analysis: &Analysis, state: &[u8], pid: usize, process: Process<'_>) {
        let (proctype, identity) = (process.place.proctype, &analysis.identities[process.place.proctype]);
        let local = |(&offset, &width): (&u32, &spin_lang::ir::Width)| {
            (offset as usize, width, width.load(state, process.locals + offset as usize))
        };
        let locals: Vec<_> = identity.locals.iter().map(local).collect();
        if self.size > CAPACITY {
            (self.known, self.size) = Default::default();
        }
        let key = (proctype, identity.has_pid.then_some(pid), locals.iter().map(|it| it.2).collect());
        let instance = self.known.entry(key).or_insert_with(|| {
            let places = analysis.instance(ProctypeId(proctype as u32), pid, state, process.locals);
            self.size += places.len();
            Arc::new(Instance { proctype, locals, start: self.machine.proctype(process).start, places })
        });
        match self.latest.get_mut(pid) {
            Some(latest) => *latest = instance.clone(),
            None => self.latest.push(instance.clone()),
        }
    }
}

impl Wait {
    #[inline]
    fn applies(&self, machine: &Machine, state: &[u8]) -> bool {
        let index = (self.channel as usize).wrapping_sub(1);
        let global = machine.globals.channels.get(index).map(|channel| (channel, channel.offset));
        global.or_else(|| machine.channels(state).nth(index)).is_none_or(|(channel, offset)| {
            channel.ty.length.load(state, offset) as u32 == if self.when_full { channel.ty.capacity } else { 0 }
        })
    }
}
