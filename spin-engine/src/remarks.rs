//! What there is to say about how a search went, apart from its verdicts.

use crate::partition::Unfit;
use crate::settings::Store;

#[derive(Clone, Copy, Debug, Default)]
pub struct Remarks {
    /// Whether a counterexample comes from a depth-first probe.
    pub probed: bool,
    /// Whether a counterexample comes from a graph in which steps were reordered and merged.
    pub reordered: bool,
    /// Whether one comes from a lossy search, and lies too deep for a shortest one to be found.
    pub wandered: bool,
    /// The store that was asked for, if a search for cycles could not use it.
    pub refused: Option<Store>,
    /// Why decision diagrams could not take a search that they were asked to.
    pub unfit: Option<Unfit>,
    /// Whether the search stopped because its allowance was spent.
    pub gave_way: bool,
    /// The rank of a cluster whose own limit has stopped the search.
    pub halted_by: Option<usize>,
    /// Whether a solver's run could be re-evaluated only on samples of an infinite type.
    pub sampled: bool,
}

impl Remarks {
    /// Adds what a user should know of an `other` search of the same check.
    pub fn merge(&mut self, other: Self) {
        self.merge_about_traces(other);
        self.halted_by = self.halted_by.or(other.halted_by);
        self.unfit = self.unfit.or(other.unfit);
        self.refused = self.refused.or(other.refused);
    }

    /// Adds what a user should know of the counterexamples of an `other` search.
    pub fn merge_about_traces(&mut self, other: Self) {
        self.probed |= other.probed;
        self.reordered |= other.reordered;
        self.wandered |= other.wandered;
        self.sampled |= other.sampled;
    }

    /// The remarks that a report shows, in words.
    pub fn notes(self) -> impl Iterator<Item = String> {
        let probe = "the search had grown large, so it looked depth-first, and a counterexample may not be the shortest; \
            set a depth limit below its length to look for a shorter one";
        let lossy = "a lossy search is depth-first, so a counterexample may not be the shortest";
        let refusal = |store| {
            format!("a search for cycles needs an id for each state, so it used the exact store and not `{store}`")
        };
        let reordering = "a counterexample is from the reduced graph, and may not be the shortest; \
            turn reductions off if you need that";
        let detours = [(self.probed, probe), (self.wandered, lossy), (self.reordered, reordering)];
        let detour = detours.into_iter().find_map(|(was_taken, note)| was_taken.then(|| note.to_owned()));
        let halt = self.halted_by.map(|rank| format!("it was rank {rank} that stopped the search"));
        let sample = "where a run turns on every value of an infinite type, it was re-evaluated only on its own values";
        let unfit =
            self.unfit.map(|why| format!("the explicit engine took the place of decision diagrams, because {why}"));
        detour
            .into_iter()
            .chain(self.refused.map(refusal))
            .chain(unfit)
            .chain(halt)
            .chain(self.sampled.then(|| sample.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::Remarks;

    #[test]
    fn a_merge_keeps_the_note_on_samples() {
        let mut remarks = Remarks::default();
        remarks.merge(Remarks { sampled: true, ..Remarks::default() });
        assert_eq!(remarks.notes().count(), 1);
    }
}
