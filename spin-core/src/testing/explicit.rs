//! Grows tests by searches of the explicit engine, each of which starts where the last one ended.

use super::{Extender, GOALS_REACHED, TestGoal, TestSuite};
use crate::problem::Kind;
use crate::report::Ending;
use crate::search::{self, Goal, Limits, Path};
use crate::semantics::{self, Reader, Scheduler};
use crate::system::Finding;
use crate::watch::{ARRIVAL, Assumptions, Bounds, Inner, Observed, Observers, Probed, Quest, Seat};
use crate::{Misuse, Options, Problem, Reason, Role, Trace};

/// Tests that reach `goals`, each of which ends where the `purpose` of that name says yes.
///
/// # Errors
/// If `problem` has no such purpose, or a goal, the purpose, an assumption or a bound cannot be evaluated.
pub fn generate_tests(
    problem: &Problem,
    goals: &[TestGoal],
    purpose: Option<&str>,
    options: &Options,
) -> Result<TestSuite, Misuse> {
    let purpose = purpose.map(|name| find_purpose(problem, name)).transpose()?;
    let limits = Limits::start(options, problem.interned.clone());
    Scheduler::with_folding(&problem.machine, options, |scheduler| {
        let (assumptions, bounds) = (Assumptions::new(&problem.assumptions), Bounds::new(&problem.bounds));
        let (scheduler, observers) = (&scheduler, Observers::new(&assumptions));
        let system = &Probed::new(scheduler, &bounds, &[]);
        let model = Observed { system, inner: Inner::Model, observers: &observers, scheduler, bounds: &bounds };
        let mut engine = Explicit { model: &model, goals, purpose, limits: &limits, states: Vec::new(), failure: None };
        let suite = TestSuite::cover(goals, &mut engine);
        engine.failure.map_or(Ok(suite), |failure| Err(Misuse::Design(failure)))
    })
}

fn find_purpose<'a>(problem: &'a Problem, name: &str) -> Result<&'a Seat, Misuse> {
    let purposes = problem.properties.iter().filter_map(|property| match &property.kind {
        Kind::Observer(seat) if seat.role == Role::Purpose => Some(seat),
        _ => None,
    });
    purposes.clone().find(|seat| seat.name == name).ok_or_else(|| Misuse::Unknown {
        what: "purpose",
        name: name.to_owned(),
        known: purposes.map(|seat| seat.name.clone()).collect(),
    })
}

struct Explicit<'a> {
    model: &'a Observed<'a>,
    goals: &'a [TestGoal],
    purpose: Option<&'a Seat>,
    limits: &'a Limits<'a>,
    /// The test so far, as states of a [`Quest`].
    states: Vec<Vec<u8>>,
    /// What could not be evaluated, in words.
    failure: Option<String>,
}

impl Explicit<'_> {
    fn quest<'a>(&'a self, wanted: &[usize]) -> Quest<'a> {
        let goals = wanted.iter().map(|&goal| &self.goals[goal].condition).collect();
        Quest::new(self.model, goals, self.purpose, self.states.last().map(Vec::as_slice))
    }
}

impl Extender for Explicit<'_> {
    fn extend(&mut self, wanted: &[usize]) -> Result<Vec<usize>, Reason> {
        let quest = self.quest(wanted);
        let goal = Goal { findings: vec![ARRIVAL], required: true, violation: false };
        let exploration = search::explore(&quest, &[goal], self.limits);
        if let Some(failure) = quest.failure() {
            self.failure = Some(failure);
            return Err(Reason::RunTimeError);
        }
        let Some(path) = exploration.paths.into_iter().flatten().next() else {
            return exploration.gap.map_or(Ok(Vec::new()), Err);
        };
        let states: Vec<_> = path?.states.iter_from(usize::from(!self.states.is_empty())).collect();

        let (mut reader, mut reached) = (Reader::new(self.model.scheduler), indexmap::IndexSet::new());
        for state in &states {
            reader.load(quest.model_state(state));
            reached
                .extend(wanted.iter().filter(|&&goal| reader.test(&self.goals[goal].condition) == Ok(true)).copied());
        }
        self.states.extend(states);
        if reached.is_empty() { Err(Reason::NotDeterministic) } else { Ok(reached.into_iter().collect()) }
    }

    fn finish(&mut self) -> Result<Trace, Reason> {
        let (states, quest) = (std::mem::take(&mut self.states), self.quest(&[]));
        let states = states.iter().map(|state| quest.strip(state)).collect();
        let ending = Ending::Reached(GOALS_REACHED.to_owned());
        let replayed = self.model.replay(Path { states, finding: Finding::Sought(0) });
        let trace =
            replayed.and_then(|(path, _)| semantics::explain_states(self.model.scheduler, &path.states, ending));
        Ok(trace?)
    }
}
