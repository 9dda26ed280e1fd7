//! A machine, and what it is to be checked for.

use std::sync::Arc;

use spin_lang::ir::{Marks, Program};

use crate::{Machine, Native};

/// The names of the properties that need no declaration.
pub const BUILT_IN: [&str; 5] = ["assertions", "end-states", "acceptance", "progress", "trace"];

/// A machine and the properties that its model states.
pub struct Problem {
    pub(crate) machine: Arc<Machine>,
    pub(crate) properties: Vec<Property>,
}

pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    /// No assertion fails, and there is no run-time error.
    Assertions,
    /// Wherever the system stops, every process may.
    EndStates,
    /// A property of whole runs.
    Temporal,
}

/// A check was asked for a property that the model does not have.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the model has no property `{name}`; it has {}", known.join(", "))]
pub struct UnknownProperty {
    name: String,
    known: Vec<String>,
}

impl Problem {
    /// Everything that `program` states. See [`Machine::from_promela`] for `natives`.
    pub fn from_promela(program: &Program, natives: &[Native]) -> Self {
        let mut problem = Self::new(Machine::from_promela(program, natives));
        let marks = || program.proctypes.iter().flat_map(|it| &it.automaton.places).map(|place| place.marks);
        let stated = [
            ("acceptance", marks().any(|Marks { accept, .. }| accept)),
            ("progress", marks().any(|Marks { progress, .. }| progress)),
            ("trace", program.trace.is_some()),
        ];
        for (name, _) in stated.into_iter().filter(|&(_, stated)| stated) {
            problem.properties.push(Property { name: name.to_owned(), kind: Kind::Temporal });
        }
        program.claims.iter().for_each(|claim| problem.add(&claim.name, Kind::Temporal));
        problem
    }

    fn new(machine: Machine) -> Self {
        let built_in = [("assertions", Kind::Assertions), ("end-states", Kind::EndStates)];
        let properties = built_in.map(|(name, kind)| Property { name: name.to_owned(), kind }).into();
        Self { machine: Arc::new(machine), properties }
    }

    /// Adds a property that the user has named. If a built-in one has that name, this becomes `claim:NAME`.
    fn add(&mut self, name: &str, kind: Kind) {
        let name = if BUILT_IN.contains(&name) { format!("claim:{name}") } else { name.to_owned() };
        self.properties.push(Property { name, kind });
    }

    /// The properties that `only` names, or all. A property that the user has named also answers to `claim:NAME`.
    pub(crate) fn select(&self, only: Option<&[String]>) -> Result<Vec<&Property>, UnknownProperty> {
        let Some(only) = only else { return Ok(self.properties.iter().collect()) };
        let answers = |property: &Property, name: &str| {
            property.name == name
                || name.strip_prefix("claim:").is_some_and(|name| property.name == name && !BUILT_IN.contains(&name))
        };
        if let Some(name) = only.iter().find(|name| !self.properties.iter().any(|it| answers(it, name))) {
            let known = self.properties.iter().map(|property| format!("`{}`", property.name)).collect();
            return Err(UnknownProperty { name: name.clone(), known });
        }
        Ok(self.properties.iter().filter(|property| only.iter().any(|name| answers(property, name))).collect())
    }
}
