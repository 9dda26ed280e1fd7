//! Grows tests by searches of the explicit engine, each of which starts where the last one ended.

use spin_engine::search;
use spin_engine::search::{Goal, Limits};

use crate::machine::error::ConfigError;
use crate::machine::scheduler::Scheduler;
use crate::options::Options;
use crate::property::ending::Ending;
use crate::property::observer::Role;
use crate::property::problem::{Kind, Problem};
use crate::property::reader::Reader;
use crate::property::{ARRIVAL, Assumptions, BoundObserver, Product, TestPurpose};
use crate::reduce::{Reduced, Reduction};
use crate::report::Reason;
use crate::report::testing::{Extender, GOALS_REACHED, TestGoal, TestSuite};
use crate::trace::Trace;

/// Tests that reach `goals`, each of which ends where the `purpose` of that name says yes.
///
/// # Errors
/// If `problem` has no such purpose, or a goal, the purpose, an assumption or a bound cannot be evaluated.
pub fn generate_tests(
    problem: &Problem,
    goals: &[TestGoal],
    purpose: Option<&str>,
    options: &Options,
) -> Result<TestSuite, ConfigError> {
    let purpose = purpose.map(|name| find_purpose(problem, name)).transpose()?;
    let limits = Limits::start(&options.settings, problem.interned.clone());
    let plain = Scheduler::new(problem.machine.clone());
    loop {
        let scheduler =
            Reduced::new(&if options.unreduced { plain.clone() } else { plain.folding() }, Reduction::default());
        let assumptions = Assumptions::new(&problem.assumptions);
        let model = Product::new(&scheduler, &problem.bounds, &assumptions, None);
        let mut engine = Explicit { model: &model, goals, purpose, limits: &limits, states: Vec::new(), failure: None };
        let suite = TestSuite::cover(goals, &mut engine);
        if !scheduler.hides_too_much() {
            return engine.failure.map_or(Ok(suite), |failure| Err(ConfigError::Design(failure)));
        }
    }
}

fn find_purpose<'a>(problem: &'a Problem, name: &str) -> Result<&'a BoundObserver, ConfigError> {
    let purposes = problem.properties.iter().filter_map(|property| match &property.kind {
        Kind::Observer(attached) if attached.role == Role::Purpose => Some(attached),
        _ => None,
    });
    purposes.clone().find(|attached| attached.name == name).ok_or_else(|| ConfigError::Unknown {
        what: "purpose",
        name: name.to_owned(),
        known: purposes.map(|attached| attached.name.clone()).collect(),
    })
}

struct Explicit<'a> {
    model: &'a Product<'a>,
    goals: &'a [TestGoal],
    purpose: Option<&'a BoundObserver>,
    limits: &'a Limits<'a>,
    /// The test so far, as states of a [`TestPurpose`].
    states: Vec<Vec<u8>>,
    /// What could not be evaluated, in words.
    failure: Option<String>,
}

impl Explicit<'_> {
    fn test_purpose<'a>(&'a self, wanted: &[usize]) -> TestPurpose<'a> {
        let goals = wanted.iter().map(|&goal| &self.goals[goal].condition).collect();
        TestPurpose::new(self.model, goals, self.purpose, self.states.last().map(Vec::as_slice))
    }
}

impl Extender for Explicit<'_> {
    fn extend(&mut self, wanted: &[usize]) -> Result<Vec<usize>, Reason> {
        let test_purpose = self.test_purpose(wanted);
        let goal = Goal { findings: vec![ARRIVAL], required: true, violation: false };
        let exploration = search::explore(&test_purpose, &[goal], self.limits);
        if let Some(failure) = test_purpose.failure() {
            self.failure = Some(failure);
            return Err(Reason::RunTimeError);
        }
        let Some(path) = exploration.paths.into_iter().flatten().next() else {
            return exploration.gap.map_or(Ok(Vec::new()), |gap| Err(gap.into()));
        };
        let states: Vec<_> = path?.states.iter_from(usize::from(!self.states.is_empty())).collect();

        let (mut reader, mut reached) = (Reader::new(self.model.model), indexmap::IndexSet::new());
        for state in &states {
            reader.load(test_purpose.model_state(state));
            reached
                .extend(wanted.iter().filter(|&&goal| reader.test(&self.goals[goal].condition) == Ok(true)).copied());
        }
        self.states.extend(states);
        if reached.is_empty() { Err(Reason::NotDeterministic) } else { Ok(reached.into_iter().collect()) }
    }

    fn finish(&mut self) -> Result<Trace, Reason> {
        let (states, test_purpose) = (std::mem::take(&mut self.states), self.test_purpose(&[]));
        let states = states.iter().map(|state| test_purpose.strip(state)).collect();
        Ok(self.model.explain_states(&states, Ending::Reached(GOALS_REACHED.to_owned()))?)
    }
}
