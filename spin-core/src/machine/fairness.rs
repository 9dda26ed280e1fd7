//! The fairness settings of a check, and the fairness constraints that they put on processes, options and the clock.
//!
//! A process is enabled where it starts a step, so a rendezvous receiver never is, as in SPIN. It is served by any step
//! in which it moves. A marked option is a fairness constraint of each process that has it, enabled and served by any
//! step that runs its first statement.
//!
//! Under a fairness that covers every process, time does not stand still either. The clock's fairness constraint is
//! strong, so that not even a process that keeps meeting due timers can stop it. That would force ticks into the short
//! life of a timer which is set and cancelled again and again, so any step from a state where no timer runs also serves
//! it.

use std::collections::HashSet;

use spin_engine::label::Constraint;
use spin_lang::ir::Turn;

use super::error::ConfigError;
use super::{CLOCK, ControlLocation, Machine};

/// Which infinite runs count, by how long they may keep a process or an option waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    /// All of them.
    #[default]
    None,
    /// What stays enabled is taken in the end.
    Weak,
    /// What is enabled again and again is taken in the end.
    Strong,
}

/// To whom a check is fair, by name. `spin_dsl::Checker` describes each.
#[derive(Clone, Debug, Default)]
pub struct FairnessSettings {
    pub default: Fairness,
    pub processes: Vec<(String, Fairness)>,
    pub options: Vec<(String, Fairness)>,
}

impl FairnessSettings {
    /// Says in terms of labels what they ask for the modules of `system` that take turns. Each of those is a process, and
    /// its name labels all its commands.
    pub fn label_processes(&mut self, system: &spin_lang::module::System) {
        let commands = || system.components.iter().flat_map(|it| it.commands());
        let names = indexmap::IndexSet::<_>::from_iter(commands().filter_map(|it| it.process.as_deref()));
        if names.is_empty() {
            return;
        }
        let labels = Vec::from_iter(commands().filter_map(|it| it.label.as_deref()));
        let options = std::mem::take(&mut self.options).into_iter().flat_map(|(label, how)| {
            let all = names.iter().map(|name| format!("{name}.{label}")).chain([label.clone()]);
            let known = Vec::from_iter(all.filter(|it| labels.contains(&&**it)));
            if known.is_empty() { vec![label] } else { known }.into_iter().map(move |it| (it, how))
        });
        let of = |name: &str| self.processes.iter().rfind(|(it, _)| it == name).map_or(self.default, |&(_, how)| how);
        self.options = names.iter().map(|&name| (name.to_owned(), of(name))).chain(options).collect();
        self.processes.retain(|(name, _)| !names.contains(&**name));
        self.default = Fairness::None;
    }

    /// Each setting of fairness that rules out runs.
    pub(crate) fn in_words(&self) -> Vec<String> {
        let processes = self.processes.iter().map(|(name, how)| (format!("`{name}`"), *how));
        let options = self.options.iter().map(|(label, how)| (format!("the option `{label}`"), *how));
        let all = if self.processes.is_empty() { "every process" } else { "every other process" };
        let clauses = processes.chain([(all.to_owned(), self.default)]).chain(options);
        let clause = |(whom, how)| match how {
            Fairness::None => None,
            Fairness::Weak => Some(format!("weakly fair to {whom}")),
            Fairness::Strong => Some(format!("strongly fair to {whom}")),
        };
        clauses.filter_map(clause).collect()
    }
}

/// The fairness settings of a check, with their names resolved.
#[derive(Default)]
pub(crate) struct FairnessConstraints {
    pub(crate) default: Fairness,
    /// A proctype, perhaps one pid of it, and its setting. The last that applies counts.
    pub(crate) processes: Vec<(usize, Option<usize>, Fairness)>,
    /// For each command, the options that it opens, numbered from 1. Empty if no option is named.
    pub(crate) options: Vec<Vec<(usize, Fairness)>>,
    /// How many fairness constraints a process can have, or 0 if there are none at all.
    per_process: usize,
}

impl FairnessConstraints {
    pub(crate) fn new(machine: &Machine, settings: &FairnessSettings) -> Result<Self, ConfigError> {
        let mut constraints = Self { default: settings.default, ..Self::default() };
        for (name, fairness) in &settings.processes {
            let split = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
            let split = split.and_then(|(proctype, pid)| Some((proctype, Some(pid.parse().ok()?))));
            let (proctype, pid) = split.unwrap_or((name, None));
            let proctypes = find("process", proctype, machine.proctypes.iter().map(|it| &*it.name).zip(0..))?;
            if pid.is_some_and(|pid| !proctypes.iter().any(|&index| machine.may_have_process(index, pid))) {
                let named = |(pid, index): (usize, usize)| format!("{}[{pid}]", machine.proctypes[index].name);
                let known = machine.initial_proctypes().enumerate().map(named).collect();
                return Err(ConfigError::Unknown { what: "process", name: name.clone(), known });
            }
            constraints.processes.extend(proctypes.into_iter().map(|index| (index, pid, *fairness)));
        }
        for (number, (label, fairness)) in (1..).zip(&settings.options) {
            let behind_choice = machine.commands_behind_choices();
            constraints.options.resize(machine.commands.len(), Vec::new());
            for command in find("label", label, machine.labelled.iter().map(|(name, command)| (&**name, *command)))? {
                if behind_choice.contains(&command) {
                    return Err(ConfigError::OptionBehindChoice(label.clone()));
                }
                constraints.options[command].push((number, *fairness));
            }
        }
        if constraints.default != Fairness::None || !constraints.processes.is_empty() || !constraints.options.is_empty()
        {
            constraints.per_process = 1 + settings.options.len();
        }
        Ok(constraints)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.per_process == 0
    }

    pub(crate) fn of_process(&self, pid: usize, proctype: usize) -> Fairness {
        let mut settings = self.processes.iter().rev();
        let setting = settings.find(|&&(named, only, _)| named == proctype && only.is_none_or(|only| only == pid));
        setting.map_or(self.default, |&(.., fairness)| fairness)
    }

    pub(crate) fn of_clock(&self) -> Option<Constraint> {
        self.constraint(CLOCK, 0, Fairness::Strong).filter(|_| self.default != Fairness::None)
    }

    #[inline]
    pub(crate) fn constraint(&self, pid: usize, number: usize, fairness: Fairness) -> Option<Constraint> {
        (fairness != Fairness::None)
            .then(|| Constraint::new(pid * self.per_process + number, fairness == Fairness::Strong))
    }
}

impl Machine {
    /// The proctype of each process of the initial state, by pid.
    fn initial_proctypes(&self) -> impl Iterator<Item = usize> {
        self.proctypes.iter().enumerate().flat_map(|(index, it)| std::iter::repeat_n(index, it.active as usize))
    }

    /// Whether a process of `proctype` may ever have `pid`. One that a step starts may get any.
    fn may_have_process(&self, proctype: usize, pid: usize) -> bool {
        let is_started = self.proctypes[proctype].active == 0 || self.front.may_start_another(proctype);
        self.initial_proctypes().nth(pid) == Some(proctype) || is_started && pid < spin_lang::limits::PROCESSES as usize
    }

    /// The commands that a step can reach after it has already made a choice. A run may avoid one by never making that
    /// choice, so it is not enabled just because some step of the state runs it.
    fn commands_behind_choices(&self) -> HashSet<usize> {
        let held = |location: &ControlLocation| {
            location
                .edges
                .iter()
                .filter(|it| it.exit.turn != Turn::Yield)
                .map(|it| it.exit.location)
                .collect::<Vec<_>>()
        };
        let mut pending: Vec<_> =
            self.locations.iter().filter(|it| it.edges.len() > 1 && !it.forced).flat_map(held).collect();
        let mut locations = HashSet::new();
        while let Some(location) = pending.pop() {
            if locations.insert(location) {
                pending.extend(held(&self.locations[location as usize]));
            }
        }
        locations
            .into_iter()
            .flat_map(|location| &self.locations[location as usize].edges)
            .map(|edge| edge.command)
            .collect()
    }
}

/// Everything that is called `name`, which must be something.
fn find<'a>(
    what: &'static str,
    name: &str,
    named: impl Iterator<Item = (&'a str, usize)> + Clone,
) -> Result<Vec<usize>, ConfigError> {
    let found: Vec<_> = named.clone().filter(|&(it, _)| it == name).map(|(_, index)| index).collect();
    if found.is_empty() {
        let known: indexmap::IndexSet<_> = named.map(|(name, _)| name.to_owned()).collect();
        return Err(ConfigError::Unknown { what, name: name.to_owned(), known: known.into_iter().collect() });
    }
    Ok(found)
}
