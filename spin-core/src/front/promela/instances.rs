//! The dependencies of each process in a state, from the analysis of the instance that it is.

use std::collections::HashMap;
use std::sync::Arc;

use spin_lang::ir::ProctypeId;

use super::analysis::Analysis;
use super::resources::Wait;
use crate::machine::dependencies::{Dependencies, Footprint, Lookup, StaticDependencies};
use crate::machine::{Machine, Process};

/// The most locations whose dependencies one thread keeps.
const CAPACITY: usize = 1 << 16;

struct Instances<'m> {
    machine: &'m Machine,
    analysis: &'m Analysis,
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
    locations: Vec<(Dependencies, Vec<Wait>)>,
}

impl StaticDependencies for Analysis {
    fn lookup<'m>(&'m self, machine: &'m Machine) -> Lookup<'m> {
        let mut instances = Instances { machine, analysis: self, latest: Vec::new(), known: HashMap::new(), size: 0 };
        Box::new(move |state, out| {
            for (pid, process) in machine.processes(state).enumerate() {
                let instance = instances.instance(state, pid, process);
                let (mut dependencies, ref waits) =
                    instance.locations[machine.location_number(state, process) - instance.start];
                for wait in waits.iter().filter(|wait| wait.applies(machine, state)) {
                    dependencies.now |= Footprint::reading(wait.other_end);
                }
                out.push(dependencies);
            }
        })
    }
}

impl Instances<'_> {
    #[inline(always)]
    fn instance(&mut self, state: &[u8], pid: usize, process: Process<'_>) -> &Instance {
        let fits = |it: &Arc<Instance>| {
            it.proctype == process.location.proctype
                && it.locals.iter().all(|&(offset, width, value)| width.load(state, process.locals + offset) == value)
        };
        if !self.latest.get(pid).is_some_and(fits) {
            self.renew(state, pid, process);
        }
        &self.latest[pid]
    }

    #[inline(never)]
    fn renew(&mut self, state: &[u8], pid: usize, process: Process<'_>) {
        let analysis = self.analysis;
        let (proctype, identity) = (process.location.proctype, &analysis.identities[process.location.proctype]);
        let local = |(&offset, &width): (&u32, &spin_lang::ir::Width)| {
            (offset as usize, width, width.load(state, process.locals + offset as usize))
        };
        let locals: Vec<_> = identity.locals.iter().map(local).collect();
        if self.size > CAPACITY {
            (self.known, self.size) = Default::default();
        }
        let key = (proctype, identity.has_pid.then_some(pid), locals.iter().map(|it| it.2).collect());
        let instance = self.known.entry(key).or_insert_with(|| {
            let locations = analysis.instance(ProctypeId(proctype as u32), pid, state, process.locals);
            self.size += locations.len();
            Arc::new(Instance { proctype, locals, start: self.machine.proctype(process).start, locations })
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
