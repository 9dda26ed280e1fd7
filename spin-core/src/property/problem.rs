//! A machine, and what it is to be checked for.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use spin_engine::system::{Batch, Expander};
use spin_lang::Sources;
use spin_lang::ir::{ClaimKind, Program, Symmetry};
use spin_lang::ltl::Formula;

use super::observer::{Attachment, Names, Role};
use super::reader::{Proposition, Reader};
use super::{Bound, BoundObserver, Never, Scope};
use crate::machine::Machine;
use crate::machine::determinism::Nondeterminism;
use crate::machine::error::ConfigError;
use crate::machine::frame::Native;
use crate::machine::scheduler::{Scheduler, Stepper};
use crate::machine::state::{Predicate, State};

/// The names of the properties that need no declaration.
pub const BUILT_IN: [&str; 6] = ["assertions", "end-states", "time-locks", "acceptance", "progress", "trace"];

/// A machine and the properties that its model states.
pub struct Problem {
    pub(crate) machine: Arc<Machine>,
    pub(crate) properties: Vec<Property>,
    pub(crate) bounds: Vec<Bound>,
    /// The model's text, for reports.
    pub(crate) sources: Sources,
    pub(crate) assumptions: Vec<BoundObserver<'static>>,
    /// [`Machine::memory`]: the Rust values that states refer to, and the transition caches.
    pub(crate) interned: Arc<AtomicUsize>,
    /// Whether some property, bound or assumption was added in Rust, and so may be a closure.
    has_additions: bool,
}

pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Whether it is checked without being asked for.
    stated: bool,
    /// Whether the `trace` block has labels that speak of it, which no search looks at.
    pub(crate) in_trace_block: bool,
    /// The machine whose states a formula reads, if the problem's own do not have its propositions.
    pub(crate) machine: Option<Arc<Machine>>,
}

impl Property {
    fn new(name: String, kind: Kind) -> Self {
        Self { name, kind, stated: true, in_trace_block: false, machine: None }
    }
}

pub(crate) enum Kind {
    /// No assertion fails, and there is no run-time error.
    Assertions,
    /// Wherever the system stops, every process may.
    EndStates,
    /// From every state, time can pass again.
    TimeLocks,
    Invariant(Predicate, Scope),
    Reachable(Predicate),
    /// A requirement, a lemma or a purpose.
    Observer(BoundObserver<'static>),
    Acceptance,
    Progress,
    /// A `trace` or `notrace` block, as a machine that follows it and the condition for stopping.
    Trace(Arc<Machine>, Predicate),
    Never(Never),
    Ltl(Formula<Proposition>),
}

/// Something that can be added to a [`Problem`] under a name. `spin_dsl::Model` describes each.
#[derive(Clone)]
#[expect(missing_docs)]
pub enum Requirement {
    Invariant(Predicate),
    Reachable(Predicate),
    AtEnd(Predicate),
    Bound(Predicate),
    Ltl(Formula<Proposition>),
}

/// Whether `name` picks the property called `property`. One that the user has named also answers to `claim:NAME`.
pub(crate) fn answers_to(property: &str, name: &str) -> bool {
    property == name || name.strip_prefix("claim:").is_some_and(|name| property == name && !BUILT_IN.contains(&name))
}

impl Problem {
    /// `machine`, with the built-in properties.
    pub fn new(machine: Machine) -> Self {
        let built_in = [
            ("assertions", Kind::Assertions, true),
            ("end-states", Kind::EndStates, true),
            ("acceptance", Kind::Acceptance, machine.has_location(|marks| marks.accept)),
            ("progress", Kind::Progress, machine.has_location(|marks| marks.progress)),
        ];
        let timed = machine.has_timers().then_some(("time-locks", Kind::TimeLocks, true));
        let properties = built_in.into_iter().chain(timed);
        let properties = properties
            .map(|(name, kind, stated)| Property { stated, ..Property::new(name.to_owned(), kind) })
            .collect();
        let interned = machine.memory.clone();
        Self {
            sources: machine.front.sources(),
            machine: Arc::new(machine),
            properties,
            bounds: Vec::new(),
            assumptions: Vec::new(),
            interned,
            has_additions: false,
        }
    }

    /// Everything that `program` states. See [`Machine::from_promela`] for `natives`.
    pub fn from_promela(program: &Program, natives: &[Native]) -> Self {
        let mut problem = Self::new(Machine::from_promela(program, natives));
        if let Some(block) = &program.trace {
            let (machine, may_stop) = Machine::with_trace_block(program, natives, block);
            problem.declare("trace".to_owned(), Kind::Trace(Arc::new(machine), may_stop));
            for property in &mut problem.properties {
                property.in_trace_block = block.automaton.locations.iter().any(|location| match property.kind {
                    Kind::Acceptance => location.marks.accept,
                    Kind::Progress => location.marks.progress,
                    _ => false,
                });
                property.stated |= property.in_trace_block;
            }
        }
        for claim in &program.claims {
            let kind = match &claim.kind {
                ClaimKind::Never(automaton) => Kind::Never(Never::new(automaton, program, &problem.machine)),
                ClaimKind::Ltl(formula) => Kind::Ltl(formula.map(|&it| Proposition::from_promela(program, it))),
            };
            let prefix = if BUILT_IN.contains(&&*claim.name) { "claim:" } else { "" };
            problem.declare(format!("{prefix}{}", claim.name), kind);
        }
        problem
    }

    /// Adds a property or a bound.
    ///
    /// # Errors
    /// If its name is taken.
    pub fn add(&mut self, name: &str, requirement: Requirement) -> Result<(), ConfigError> {
        let name = self.make_room_for(name)?;
        match requirement {
            Requirement::Invariant(predicate) => self.declare(name, Kind::Invariant(predicate, Scope::Everywhere)),
            Requirement::AtEnd(predicate) => self.declare(name, Kind::Invariant(predicate, Scope::Ends)),
            Requirement::Reachable(predicate) => self.declare(name, Kind::Reachable(predicate)),
            Requirement::Ltl(formula) => self.declare(name, Kind::Ltl(formula)),
            Requirement::Bound(predicate) => self.bounds.push(Bound { name, predicate }),
        }
        Ok(())
    }

    /// Adds the observers of a model that has these `names`.
    ///
    /// # Errors
    /// If the name of one is taken, or it does not fit the model.
    pub fn attach(&mut self, observers: &[Attachment], names: &Names) -> Result<(), ConfigError> {
        for (index, attachment) in observers.iter().enumerate() {
            let (name, role) = (self.make_room_for(&attachment.name)?, attachment.role);
            let observer = attachment.bind(&observers[..index], names, &self.interned);
            let observer = observer.map_err(|cause| ConfigError::Observer { name: name.clone(), cause })?;
            match role {
                Role::Assumption => self.assumptions.push(BoundObserver { name, role, observer }),
                _ => self.declare(name.clone(), Kind::Observer(BoundObserver { name, role, observer })),
            }
        }
        Ok(())
    }

    /// Lets searches use `symmetry`, which must be that of the problem's program, and have had no errors.
    pub fn set_symmetry(&mut self, symmetry: &Symmetry) {
        self.machines().for_each(|machine| machine.set_symmetry(symmetry.clone()));
    }

    /// The first of the machine's initial states, if it has any.
    pub fn first_state(&self) -> Option<State> {
        let (scheduler, mut initial) = (Scheduler::new(self.machine.clone()), Batch::default());
        Stepper::new(&scheduler, ()).initial(&mut initial);
        let mut reader = Reader::new(&scheduler);
        reader.load((initial.len() > 0).then(|| initial.state(0))?);
        Some(reader.state().clone())
    }

    /// Prepares for [`Self::audit`]. Returns whether a check may run any of the user's code.
    pub(crate) fn watch_user_code(&mut self) -> bool {
        self.machines().fold(false, |any, machine| machine.watch_user_code() | any) || self.has_additions
    }

    /// Why searches that have taken this long prove nothing, if the user's code turns out to read more than the state.
    pub(crate) fn audit(&self, searched: Duration) -> Option<Nondeterminism> {
        let traced = self.properties.iter().filter_map(|property| match &property.kind {
            Kind::Trace(machine, _) => Some(machine),
            _ => property.machine.as_ref(),
        });
        traced.chain([&self.machine]).find_map(|machine| machine.audit(searched))
    }

    /// Prepares for something of the user's under `name`, which must be free.
    fn make_room_for(&mut self, name: &str) -> Result<String, ConfigError> {
        self.properties.retain(|property| property.stated || property.name != name);
        let others = self.bounds.iter().map(|it| &it.name).chain(self.assumptions.iter().map(|it| &it.name));
        if self.properties.iter().map(|it| &it.name).chain(others).any(|known| known == name) {
            return Err(ConfigError::Duplicate(name.to_owned()));
        }
        // A closure may read any variable, so none can be dropped from the state as scratch.
        self.machines().for_each(Machine::keep_scratch);
        self.has_additions = true;
        Ok(name.to_owned())
    }

    fn machines(&mut self) -> impl Iterator<Item = &mut Machine> {
        let traced = self.properties.iter_mut().filter_map(|property| match &mut property.kind {
            Kind::Trace(machine, _) => Some(machine),
            _ => property.machine.as_mut(),
        });
        traced.chain([&mut self.machine]).map(|it| Arc::get_mut(it).expect("only a check shares a machine"))
    }

    fn declare(&mut self, name: String, kind: Kind) {
        self.properties.push(Property::new(name, kind));
    }

    /// The names of the properties that are checked without being asked for.
    pub fn names(&self) -> Vec<String> {
        self.properties.iter().filter(|it| it.stated).map(|it| it.name.clone()).collect()
    }

    /// The properties that `only` names, or all that are stated.
    pub(crate) fn select(&self, only: Option<&[String]>) -> Result<Vec<&Property>, ConfigError> {
        let Some(only) = only else { return Ok(self.properties.iter().filter(|it| it.stated).collect()) };
        let answers = |property: &Property, name: &str| answers_to(&property.name, name);
        if let Some(name) = only.iter().find(|name| !self.properties.iter().any(|it| answers(it, name))) {
            let known = self.properties.iter().map(|property| property.name.clone()).collect();
            return Err(ConfigError::Unknown { what: "property", name: name.clone(), known });
        }
        Ok(self.properties.iter().filter(|property| only.iter().any(|name| answers(property, name))).collect())
    }
}
