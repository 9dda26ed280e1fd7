//! Which variables take the most values. When a search hits a limit, those are usually why.

use std::collections::{BTreeMap, HashSet};

use spin_lang::ir::Storage;

use crate::machine::scheduler::Scheduler;

/// How many are named.
const SHOWN: usize = 4;

impl Scheduler {
    /// The variables and channels with the most distinct values in `sample`, and how many each has there.
    pub(crate) fn spread<'s>(&self, sample: impl Iterator<Item = &'s [u8]>) -> Vec<(String, usize)> {
        let machine = &*self.machine;
        let mut values = BTreeMap::<_, HashSet<&[u8]>>::new();
        for state in sample {
            let processes = machine.processes(state).enumerate();
            for process in std::iter::once(None).chain(processes.map(Some)) {
                let (owner, segment, base, live) = match process {
                    None => (None, &machine.globals, 0, None),
                    Some((pid, it)) => {
                        let proctype = machine.proctype(it);
                        (
                            Some((pid, &*proctype.name)),
                            &proctype.locals,
                            it.locals,
                            machine.front.live_locals(it.location),
                        )
                    }
                };
                let variables = segment.variables.iter().chain(&segment.queues).filter_map(|it| match it.storage {
                    Storage::At(offset) => Some((&*it.name, offset as usize..offset as usize + it.width as usize)),
                    Storage::Constant(_) => None,
                });
                let channels =
                    segment.channels.iter().map(|it| (&*it.name, it.offset..it.offset + it.ty.size() as usize));
                let locals = live.into_iter().flatten().map(|it| (it.name, it.offset..it.offset + it.width as usize));
                for (name, bytes) in variables.chain(channels).chain(locals) {
                    values.entry((owner, name)).or_default().insert(&state[base..][bytes]);
                }
            }
        }

        let mut counts: Vec<_> = values.into_iter().map(|(key, values)| (key, values.len())).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let name = |(owner, name): (Option<(usize, &str)>, &str)| {
            owner.map_or(name.to_owned(), |(pid, proctype)| format!("{proctype}[{pid}]:{name}"))
        };
        counts.into_iter().take(SHOWN).filter(|&(_, count)| count > 1).map(|(key, count)| (name(key), count)).collect()
    }
}
