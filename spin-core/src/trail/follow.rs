//! Takes the steps of a trail in a model, which may have changed since.

use super::{End, Record, Start, Statement, Trail, alike};
use crate::report::printable;
use crate::search::Repeats;
use crate::semantics::{Hop, Menu, Scheduler};
use crate::{Halt, State, Step};

/// The most steps and statements that a [`Misfit`] quotes.
const QUOTED: usize = 4;

/// Why a trail is not a run of a model, or no longer shows what it did.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misfit {
    /// The model has no such initial state.
    #[error("the trail does not fit the model: {0}")]
    Start(String),
    /// The first step that the model cannot take.
    #[error("step {number} of the trail does not fit the model\n{detail}")]
    Step {
        /// Counted from 1.
        number: usize,
        /// What the trail has there, and what the model could do.
        detail: String,
    },
    /// The cycle does not come back to its start.
    #[error("every step of the trail fits the model, but its cycle no longer leads back to where it starts")]
    OpenCycle,
    /// The run does not decide the property of this name as it did.
    #[error("every step of the trail fits the model, but it no longer decides `{}` as it did", printable(.0))]
    Verdict(String),
}

/// The steps of a trail, as a model has taken them.
pub(crate) struct Course {
    /// One more than there are steps, each as a claim has left it.
    pub(crate) states: Vec<State>,
    pub(crate) steps: Vec<Step>,
    /// What keeps the run from going on in its last state, whatever steps that has.
    pub(crate) halt: Option<Halt>,
    /// The steps that do not fail.
    pub(crate) hops: Vec<Hop>,
    /// The initial state and the target of each hop, with what may follow it without a step.
    pub(crate) stations: Vec<(Vec<u8>, Repeats)>,
}

impl Trail {
    pub(crate) fn follow(&self, scheduler: &Scheduler) -> Result<Course, Misfit> {
        let (Start { values, choice }, fails) = (&self.start, self.ending.fails_at(0, self.len()));
        let start = scheduler.starts().into_iter().filter(|it| Start::admits(values, fails, it)).nth(*choice);
        let (mut state, halt) = start.ok_or_else(|| self.start.misfit(fails))?;
        let (states, steps, hops, stations) = Default::default();
        let mut course = Course { states, steps, halt, hops, stations };

        for (number, record) in (1..).zip(&self.steps) {
            let misfit = |detail| Misfit::Step { number, detail };
            let (mut source, fails) = (state.clone(), self.ending.fails_at(number, self.len()));
            for (name, value) in &record.claim {
                let unknown = || misfit(format!("  its claim assigns `{}`, which is no variable", printable(name)));
                source.edit(name, *value).ok_or_else(unknown)?;
            }
            let menu = scheduler.menu(&source);
            let entry = alike(&menu, &record.statements, fails).nth(record.choice);
            let entry = entry.ok_or_else(|| misfit(record.contrast(&menu, fails)))?;
            let repeats = if record.claim.is_empty() { repeats(&menu) } else { repeats(&scheduler.menu(&state)) };

            course.stations.push((state.bytes().to_vec(), repeats));
            course.hops.extend(menu.hop(&state, entry));
            course.steps.push(menu.step(entry));
            course.states.push(source);
            (state, course.halt) = menu.arrival(entry);
        }
        match course.halt {
            Some(Halt::Failed(_)) => {}
            Some(_) => course.stations.push((state.bytes().to_vec(), Repeats::Anything)),
            None => course.stations.push((state.bytes().to_vec(), repeats(&scheduler.menu(&state)))),
        }
        if let End::Cycle(start) = self.ending
            && course.stations.get(start).is_none_or(|(first, _)| first != state.bytes())
        {
            return Err(Misfit::OpenCycle);
        }
        course.states.push(state);
        Ok(course)
    }
}

fn repeats(menu: &Menu) -> Repeats {
    match menu.halt() {
        None => Repeats::Nothing,
        Some(_) if menu.entries().is_empty() => Repeats::Anything,
        Some(_) => Repeats::Itself,
    }
}

impl Start {
    fn misfit(&self, fails: bool) -> Misfit {
        Misfit::Start(match &self.values[..] {
            _ if fails => "no initialiser fails any more".to_owned(),
            [] => "the model no longer starts as it did".to_owned(),
            values => format!("the model cannot start with {}", printable(&values.join(", "))),
        })
    }
}

impl Record {
    /// Sets this beside the steps that its process has instead.
    fn contrast(&self, menu: &Menu, fails: bool) -> String {
        let process = self.statements.first().map_or("", |first| &first.process);
        let entries = menu.entries().iter().filter(|entry| !menu.steps_over_failure(entry));
        let steps = entries.map(|entry| (Statement::all_in(&menu.step(entry)), entry.fault().is_some()));
        let own = steps.filter(|(statements, _)| statements.first().is_some_and(|first| first.process == process));
        let others: Vec<_> = own.take(QUOTED).map(|(statements, fails)| self.quote(&statements, fails)).collect();
        let model = match others.is_empty() {
            true => format!("no step of {}", printable(process)),
            false => others.join("\n             or: "),
        };
        let (own, choice) = (self.quote(&self.statements, fails), self.choice.saturating_add(1));
        let choice = if choice > 1 { format!(", as option {choice} of those that look alike") } else { String::new() };
        format!("  the trail has: {own}{choice}\n  the model has: {model}")
    }

    /// A long step is quoted from about where it departs from this one.
    fn quote(&self, statements: &[Statement], fails: bool) -> String {
        let pairs = statements.iter().zip(&self.statements);
        let same = pairs.take_while(|(a, b)| (&a.text, &a.values) == (&b.text, &b.values)).count();
        let skipped = same.min(statements.len().saturating_sub(QUOTED));
        let quoted = statements[skipped..].iter().take(QUOTED).map(|Statement { process, line, text, values }| {
            let values = if values.is_empty() { String::new() } else { format!(" ({})", values.join(", ")) };
            format!("{process} at line {line}: `{text}`{values}")
        });
        let gap = |is_cut: bool| is_cut.then(|| "...".to_owned());
        let parts = gap(skipped > 0).into_iter().chain(quoted).chain(gap(skipped + QUOTED < statements.len()));
        printable(&parts.collect::<Vec<_>>().join("; ")) + if fails { ", which fails" } else { "" }
    }
}
