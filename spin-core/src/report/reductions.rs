//! Which reductions a search used, and why it did not use the others.

use indexmap::IndexMap;

use super::{PropertyReport, Report};

impl Report {
    /// A line for the search that is counted, and one for each other outcome.
    pub(super) fn reduction_lines(&self) -> Vec<String> {
        let mut others = IndexMap::<_, Vec<_>>::new();
        for PropertyReport { name, reductions, .. } in &self.properties {
            if *reductions != self.reductions && !reductions.0.is_empty() {
                others.entry(reductions.to_string()).or_default().push(&**name);
            }
        }
        let own = (!self.reductions.0.is_empty()).then(|| format!("reductions: {}", self.reductions));
        let others = others.iter().map(|(text, names)| format!("reductions for `{}`: {text}", names.join("`, `")));
        own.into_iter().chain(others).collect()
    }
}
