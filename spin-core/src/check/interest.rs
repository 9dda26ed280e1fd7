//! What all the searches of a check would look at, for those who analyse a model without searching it.

use spin_lang::ir::Interest;

use crate::machine::error::ConfigError;
use crate::machine::visibility::Visibility;
use crate::options::Options;
use crate::property::PropertyAutomaton;
use crate::property::problem::{Kind, Problem};

impl Problem {
    /// What the properties that `options` select read of a Promela model.
    ///
    /// # Errors
    /// If the options name something that it does not have, or Rust code may read anything.
    pub fn interest(&self, options: &Options) -> Result<Interest, ConfigError> {
        let opaque =
            |name: &str| ConfigError::Design(format!("`{name}` is written in Rust, so it may read any variable"));
        let mut conditions = self.bounds.iter().map(|it| &it.name).chain(self.assumptions.iter().map(|it| &it.name));
        if let Some(name) = conditions.next() {
            return Err(opaque(name));
        }

        let mut interest = Interest { slice: true, ..Interest::default() };
        for property in self.select(options.only.as_deref())? {
            match &property.kind {
                Kind::Assertions => interest.assertions = true,
                Kind::EndStates | Kind::TimeLocks | Kind::Acceptance | Kind::Progress => {}
                Kind::Trace(machine, _) => interest.commands.extend(machine.trace_commands()),
                Kind::Never(claim) => interest.commands.extend(claim.visibility().commands),
                Kind::Ltl(formula) => {
                    let mut visibility = Visibility::default();
                    formula
                        .map(|proposition| visibility = std::mem::take(&mut visibility).and(proposition.visibility()));
                    if visibility.sees_values.is_some() {
                        return Err(opaque(&property.name));
                    }
                    interest.commands.extend(visibility.commands);
                }
                Kind::Invariant(..) | Kind::Reachable(_) | Kind::Observer(_) => return Err(opaque(&property.name)),
            }
        }
        Ok(interest)
    }
}
