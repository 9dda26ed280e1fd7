//! What a Promela model could do without. See [`Model::slice`].

pub use spin_lang::ir::{Datum, IdleStatement, Narrowing, Slice};

use crate::{Checker, Error, Model};

impl Model {
    /// The variables and statements on which nothing that [`Self::check`] checks depends, and the types that are wider
    /// than their values. It comes from the text alone, with no search.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! {
    ///     int turn, rounds;
    ///     active proctype clock() { do :: turn = (turn + 1) % 12; rounds++; assert(turn < 12) od }
    /// };
    /// let slice = model.slice()?;
    /// assert_eq!(slice.variables[0].name, "rounds");
    /// assert_eq!((slice.narrowings[0].narrower, &slice.narrowings[0].range), ("byte", &(0..=11)));
    /// # Ok::<(), spin_dsl::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Checker::slice`].
    pub fn slice(&self) -> Result<Slice, Error> {
        self.checker().slice()
    }
}

impl Checker<'_> {
    /// [`Model::slice`], for the properties that this would check.
    ///
    /// # Errors
    /// If the model is not Promela or is too large to analyse, if Rust code among its properties may read anything, or
    /// where [`Self::try_run`] gives an error.
    pub fn slice(self) -> Result<Slice, Error> {
        let (program, problem) = (&self.model.program, self.model.problem()?);
        if program.proctypes.is_empty() {
            return Err(Error::usage("only a Promela model can be sliced"));
        }
        let interest = problem.interest(&self.options).map_err(Error::usage)?;
        program.slice(&interest).ok_or_else(|| Error::usage(crate::Obstacle::Size))
    }
}
