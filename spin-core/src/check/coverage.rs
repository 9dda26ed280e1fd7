//! Which statements some process has stood in front of.
//!
//! The scheduler marks each location that it meets, between steps or within one. The mark lies in the location itself,
//! beside what the scheduler reads anyway, and is written once. So it costs a test that is always predicted.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexMap;

use crate::machine::scheduler::Scheduler;
use crate::machine::{Citation, Command, Machine};
use crate::report::Unreached;

/// How traces cite the steps that a front end adds, which are no statements of the user's.
const IMPLIED: [&str; 4] = ["", "()", "(nothing)", "(end of scope)"];

impl Scheduler {
    /// The statements that no step so far has come to. That is not known of a controller.
    pub(crate) fn unreached(&self) -> Option<Vec<Unreached>> {
        if let Some(modules) = self.machine.modules() {
            return Some(Unreached::commands(&modules.circuit.system, |id, at| {
                modules.has_fired[id.0][at].load(Relaxed)
            }));
        }
        let machine = Some(&*self.machine).filter(|machine| machine.front.clone().synchronous(false).is_none())?;
        let statements = |reached: bool| {
            let locations = machine.locations.iter().filter(move |location| location.reached.load(Relaxed) == reached);
            locations.flat_map(|location| location.edges.iter().map(|edge| (location.proctype, edge.command)))
        };
        let reached: HashSet<_> = statements(true).map(|(_, command)| machine.identity(command)).collect();
        let missed = statements(false).filter(|&(_, command)| !reached.contains(&machine.identity(command)));
        let missed = missed.map(|(proctype, command)| (proctype, machine.commands[command].citation(), false));
        let disconnected = machine.disconnected.iter().map(|(proctype, citation)| (*proctype, citation.clone(), true));

        let mut by_name: IndexMap<_, _> = machine.proctypes.iter().map(|it| (&it.name, Vec::new())).collect();
        for (proctype, (position, text), is_disconnected) in missed.chain(disconnected) {
            if !IMPLIED.contains(&&*text) && !text.starts_with("unreachable!") {
                let name = &machine.proctypes[proctype].name;
                let mut statement = Unreached { proctype: name.clone(), position, text, is_intended: false };
                statement.is_intended = is_disconnected && statement.is_end();
                by_name[name].push(statement);
            }
        }
        let mut listed = HashSet::new();
        let sorted = by_name.into_values().flat_map(|mut statements| {
            statements.sort_by(|a, b| (&a.position, a.is_end()).cmp(&(&b.position, b.is_end())));
            statements
        });
        Some(sorted.filter(|it| listed.insert((it.proctype.clone(), it.position.clone(), it.text.clone()))).collect())
    }
}

/// What makes two commands the same statement.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// Each expansion of a Promela `inline` counts by itself, since the call is no statement.
    Command(usize),
    /// A Rust function is copied for each process and each call, and is reached if any copy is.
    Written(Citation),
}

impl Machine {
    fn identity(&self, command: usize) -> Identity {
        match self.front.has_opaque_commands() {
            false => Identity::Command(command),
            true => Identity::Written(self.commands[command].citation()),
        }
    }
}

impl Command {
    fn citation(&self) -> Citation {
        (self.position.clone(), self.text.clone())
    }
}
