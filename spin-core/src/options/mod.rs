//! What a check is asked to do.

pub(crate) mod engine;

use std::path::PathBuf;

use spin_engine::settings::Settings;

use self::engine::{Engine, Solver};
use crate::machine::fairness::FairnessSettings;

/// The settings of a check. `spin_dsl::Checker` describes each.
#[derive(Clone, Default)]
#[expect(missing_docs)]
pub struct Options {
    /// The names of the properties to check, or `None` for all.
    pub only: Option<Vec<String>>,
    pub engine: Option<Engine>,
    pub solver: Solver,
    pub query_log: Option<PathBuf>,
    pub fairness: FairnessSettings,
    pub unreduced: bool,
    /// Whether to compare every cached or reduced step with a fresh one, and panic at a difference.
    pub audit: bool,
    pub settings: Settings,
}

impl Options {
    /// Whether they ask for nothing that only the explicit engine does: no kind of search, and no count of states.
    pub fn leave_engine_open(&self) -> bool {
        let Settings { search, store, swarm, max_states, max_depth, .. } = self.settings;
        let counts = self.unreduced || self.only.as_ref().is_some_and(Vec::is_empty);
        (search, store, swarm, max_states, max_depth) == Default::default()
            && !(counts || self.audit || self.settings.has_cluster())
    }
}
