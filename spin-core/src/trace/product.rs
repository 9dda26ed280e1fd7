//! From the runs of a product to those of the model.

use spin_engine::search::{Lasso, NotRepeatable, Path};
use spin_engine::state_list::StateList;
use spin_engine::system::Finding;

use super::Trace;
use crate::property::culprit::Culprit;
use crate::property::ending::Ending;
use crate::property::product::{Notes, Product, ProductExpander};

impl Product<'_> {
    /// Replays a path to a finding, and tells it in the model's terms.
    pub(crate) fn explain_path(&self, path: &Path, culprit: &Culprit) -> Result<Trace, NotRepeatable> {
        let Some(last) = path.states.last() else { return super::replay::explain(self.scheduler, path, culprit) };
        let mut expander = ProductExpander::new(self, Some(Notes::default()));
        let mut run = expander.run(&path.states)?;
        let (notes, _) = expander.notes(last);
        let ending = match path.finding {
            Finding::BrokenBound(index) => {
                Ending::Undefined(self.bounds.fault(index, &expander.viewer.reader).ok_or(NotRepeatable)?)
            }
            Finding::Error => {
                run.prefix.extend(notes.failure);
                return super::replay::explain_failure(self.scheduler, &run, culprit);
            }
            _ => notes.violation.ok_or(NotRepeatable)?,
        };
        if matches!(ending, Ending::Reached(_)) && !self.property.confirms(&run, &mut expander.viewer) {
            return Err(NotRepeatable);
        }
        super::replay::explain_run(self.scheduler, &run, Some(ending))
    }

    /// Replays the run through `states`, whose `ending` the caller has checked.
    pub(crate) fn explain_states(&self, states: &StateList, ending: Ending) -> Result<Trace, NotRepeatable> {
        super::replay::explain_run(
            self.scheduler,
            &ProductExpander::new(self, Some(Notes::default())).run(states)?,
            Some(ending),
        )
    }

    /// Replays a lasso, and tells it in the model's terms.
    pub(crate) fn explain_lasso(&self, lasso: &Lasso) -> Result<Trace, NotRepeatable> {
        let mut expander = ProductExpander::new(self, Some(Notes::default()));
        let mut run = expander.run(&lasso.prefix)?;
        let mut source = lasso.prefix.last().ok_or(NotRepeatable)?.to_vec();
        for (&label, target) in lasso.labels.iter().zip(lasso.cycle.iter()) {
            run.cycle.push(&expander.run_step(&source, Some(label), &target)?);
            source = target;
        }
        run.tighten();
        if !self.property.confirms(&run, &mut expander.viewer) {
            return Err(NotRepeatable);
        }
        super::replay::explain_run(self.scheduler, &run, None)
    }
}
