//! Pictures of a model.

use crate::{Error, Graph, Model};

/// Pictures, for Graphviz.
impl Model {
    /// The automaton of each proctype: a node for each place where a process can be, and an edge for each statement.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let model = promela! { bool on; active proctype lamp() { do :: on = !on od } };
    /// let graphs = model.proctype_graphs()?;
    /// assert!(graphs[0].to_string().starts_with("digraph \"lamp\""));
    /// # Ok::<(), spin_dsl::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model was put together wrongly.
    pub fn proctype_graphs(&self) -> Result<Vec<Graph>, Error> {
        Ok([spin_core::proctype_graphs(&self.program), self.problem()?.function_graphs()].concat())
    }

    /// The automaton of each `never` claim and `trace` block. For each formula, it is the automaton that accepts the
    /// runs which violate it.
    ///
    /// # Errors
    /// If the model was put together wrongly, or a formula is too large.
    pub fn claim_graphs(&self) -> Result<Vec<Graph>, Error> {
        let formulas = self.problem()?.formula_graphs().map_err(Error::usage)?;
        Ok([spin_core::claim_graphs(&self.program), formulas].concat())
    }

    /// Every state, with its values, and every step. It takes no notice of properties, bounds or assumptions.
    ///
    /// # Errors
    /// If the model was put together wrongly, or has more than [`Graph::MAX_STATES`] states or [`Graph::MAX_STEPS`]
    /// steps.
    pub fn state_graph(&self) -> Result<Graph, Error> {
        self.problem()?.state_graph().map_err(Error::usage)
    }
}
