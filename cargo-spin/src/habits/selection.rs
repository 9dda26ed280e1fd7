//! Which properties SPIN's verifier would check.

use spin_dsl::__private::BUILT_IN;
use spin_dsl::Model;

use crate::console;

/// What the flags of a search say about its properties.
#[derive(Default)]
pub(super) struct Selection {
    pub(super) claim: Option<String>,
    pub(super) no_claim: bool,
    pub(super) no_assertions: bool,
    pub(super) no_end_states: bool,
    pub(super) acceptance: bool,
    /// Whether acceptance cycles are sought even without `-a`, unless `safety` is set.
    pub(super) implies_acceptance: bool,
    pub(super) progress: bool,
    pub(super) safety: bool,
}

impl Selection {
    /// Whether `pan` would look for a cycle of any kind.
    pub(super) fn seeks_cycles(&self) -> bool {
        self.acceptance || self.progress || self.implies_acceptance && !self.safety
    }

    /// What SPIN would check of a model that has `stated` these properties, among them the `formulas` of `-f`: one claim
    /// at most, and then no end states.
    pub(super) fn properties(
        &self,
        model: &Model,
        stated: &[String],
        formulas: &[String],
    ) -> Result<Vec<String>, String> {
        self.check_conflicts()?;
        let states = |name| stated.iter().any(|it| it == name);
        let bare = |name: &String| name.strip_prefix("claim:").unwrap_or(name).to_owned();
        let is_never = |name: &String| model.never_claims().any(|it| it == name);
        // SPIN appends to the model first the claim of `-f`, and then those of `ltl` blocks.
        let claims = stated.iter().filter(|name| !BUILT_IN.contains(&name.as_str())).map(bare);
        let first = claims.min_by_key(|name| (!is_never(name), !formulas.contains(name)));
        let claim = self.claim.clone().or(first.filter(|_| !self.no_claim && !self.progress));
        let is_plain = claim.is_none() && !self.progress;
        // A `never` block takes the `accept` labels of processes for its own. A formula does not, though it does in SPIN.
        let seeks_acceptance = self.seeks_cycles() && !self.progress && !claim.as_ref().is_some_and(is_never);
        let built_in = [
            ("assertions", !self.no_assertions),
            ("end-states", is_plain && !self.no_end_states),
            ("acceptance", seeks_acceptance && states("acceptance")),
            ("progress", self.progress),
            ("trace", states("trace")),
        ];
        let claim = claim.map(|name| format!("claim:{name}"));
        Ok(built_in.into_iter().filter(|it| it.1).map(|(name, _)| name.to_owned()).chain(claim).collect())
    }

    fn check_conflicts(&self) -> Result<(), &'static str> {
        if self.progress && self.claim.is_some() {
            return Err("`-l` rules out `-ltl`");
        } else if self.no_claim && self.claim.is_some() {
            return Err("`-noclaim` rules out `-ltl`");
        }
        if self.safety && self.seeks_cycles() {
            console::warn("`-DSAFETY` is ignored, since `-a` or `-l` asks for cycles");
        }
        if self.progress && self.acceptance {
            console::warn("as in SPIN, `-a` is ignored in a search for non-progress cycles");
        }
        Ok(())
    }
}
