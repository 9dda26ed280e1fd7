//! Single runs of a [`Model`].

use crate::error::or_panic;
use crate::{Error, Model, Simulation, Trace, Trail};

impl Model {
    /// A run to be driven step by step. Its random choices, the initial state among them, follow from `seed`.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! { byte n; active [2] proctype add() { byte seen; seen = n; n = seen + 1 } };
    /// let mut run = model.simulate(0);
    /// for process in ["add[0]", "add[1]", "add[0]", "add[1]"] {
    ///     run.step(process);
    /// }
    /// assert_eq!(run.state().int("n"), 1);
    /// ```
    ///
    /// # Panics
    /// Where [`Self::try_simulate`] gives an error.
    #[track_caller]
    pub fn simulate(&self, seed: u64) -> Simulation {
        or_panic(self.try_simulate(seed))
    }

    /// Like [`Self::simulate`].
    ///
    /// # Errors
    /// If the model was put together wrongly.
    pub fn try_simulate(&self, seed: u64) -> Result<Simulation, Error> {
        Ok(Simulation::new(self.problem()?, seed))
    }

    /// Takes the steps of `trail` again, and checks that they decide its property as they did.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let broken = promela! { byte n; active proctype p() { n = 2; assert(n == 1) } };
    /// let trail = broken.check().property("assertions").trail().unwrap();
    /// assert_eq!(broken.replay(&trail)?.last().int("n"), 2);
    ///
    /// let mended = promela! { byte n; active proctype p() { n = 1; assert(n == 1) } };
    /// assert!(mended.replay(&trail).unwrap_err().to_string().starts_with("step 1 of the trail does not fit"));
    /// # Ok::<(), spin_dsl::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Misfit`] if the model has changed in a way that matters to the trail. Another if the model was put
    /// together wrongly, or lacks the trail's property.
    pub fn replay(&self, trail: &Trail) -> Result<Trace, Error> {
        if trail.is_symbolic() {
            return crate::symbolic::replay(self, trail);
        }
        let only = Vec::from_iter(trail.property().map(str::to_owned));
        Ok(spin_core::replay(&self.problem_of(Some(&only))?, trail).map_err(Error::usage)??)
    }
}
