//! Grows tests by searches of the explicit engine, each of which starts where the last one ended.

use std::sync::Mutex;

use spin_engine::search::{self, Goal, Limits};
use spin_engine::system::Finding;

use super::reduced;
use crate::machine::error::ConfigError;
use crate::machine::scheduler::Scheduler;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;
use crate::options::Options;
use crate::property::ending::Ending;
use crate::property::observer::{CompiledObserver, Role};
use crate::property::problem::{Kind, Problem};
use crate::property::reader::Reader;
use crate::property::run::Run;
use crate::property::{Assumptions, BoundObserver, Product, TestPurpose};
use crate::reduce::Reduced;
use crate::report::testing::{Extender, GOALS_REACHED, TestGoal, TestSuite};
use crate::report::{Reason, Report};
use crate::trace::Trace;
use crate::trace::replay::{End, replay};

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
    let mut outcome = None;
    let visibility = Visibility::unlimited(Obstacle::Observer);
    _ = reduced::search(
        options,
        &plain,
        &Assumptions::new(&problem.assumptions),
        visibility,
        &limits,
        &mut |model, limits| {
            let mut engine =
                Explicit { problem, model, goals, purpose, limits, so_far: None, failure: Mutex::default() };
            outcome = Some((TestSuite::cover(goals, &mut engine), engine.failure));
            Report::default()
        },
    );
    let (suite, failure) = outcome.expect("there is a search");
    let failure = failure.into_inner().expect("no thread panics with the failure");
    failure.map_or(Ok(suite), |failure| Err(ConfigError::Design(failure)))
}

fn find_purpose<'a>(problem: &'a Problem, name: &str) -> Result<(&'a str, &'a dyn CompiledObserver), ConfigError> {
    let purposes = problem.properties.iter().filter_map(|property| match &property.kind {
        Kind::Observer(attached) if attached.role == Role::Purpose => Some((&*attached.name, &*attached.observer)),
        _ => None,
    });
    purposes.clone().find(|it| it.0 == name).ok_or_else(|| ConfigError::Unknown {
        what: "purpose",
        name: name.to_owned(),
        known: purposes.map(|it| it.0.to_owned()).collect(),
    })
}

struct Explicit<'a> {
    problem: &'a Problem,
    model: &'a Reduced,
    goals: &'a [TestGoal],
    purpose: Option<(&'a str, &'a dyn CompiledObserver)>,
    limits: &'a Limits<'a>,
    /// The test so far, and the state of the product from which it goes on.
    so_far: Option<(Run, Vec<u8>)>,
    failure: Mutex<Option<String>>,
}

impl Extender for Explicit<'_> {
    fn extend(&mut self, wanted: &[usize]) -> Result<Vec<usize>, Reason> {
        let Self { problem, model, purpose, ref failure, .. } = *self;
        let goals = Vec::from_iter(wanted.iter().map(|&goal| &self.goals[goal].condition));
        let observer = Box::new(TestPurpose { scheduler: model, goals, purpose, failure });
        let observer = BoundObserver { name: String::new(), role: Role::Purpose, observer };
        let assumptions = Assumptions::new(&problem.assumptions);
        let mut product = Product::new(model, &problem.bounds, &assumptions, None);
        product.root = self.so_far.as_ref().map(|(_, root)| root.clone());
        let goal = Goal {
            findings: vec![Finding::Settled(product.add_observer(&observer))],
            required: true,
            violation: false,
        };
        let exploration = search::explore(&product, None, &[goal], self.limits);
        if failure.lock().is_ok_and(|it| it.is_some()) {
            return Err(Reason::RunTimeError);
        }
        let Some(path) = exploration.paths.into_iter().flatten().next() else {
            return exploration.gap.map_or(Ok(Vec::new()), |gap| Err(gap.into()));
        };
        let (states, mut reader, mut reached) = (path?.states, Reader::new(model), indexmap::IndexSet::new());
        for state in states.iter_from(self.so_far.is_some().into()) {
            reader.load(product.model_state(&state));
            reached
                .extend(wanted.iter().filter(|&&goal| reader.test(&self.goals[goal].condition) == Ok(true)).copied());
        }
        let (mut run, root) = product.run_to_resume(&states, TestPurpose::renew)?;
        if let Some((earlier, _)) = self.so_far.take() {
            let later = std::mem::replace(&mut run, earlier);
            run.prefix.extend(later.prefix.iter());
        }
        self.so_far = Some((run, root));
        if reached.is_empty() { Err(Reason::NotDeterministic) } else { Ok(reached.into_iter().collect()) }
    }

    fn finish(&mut self) -> Result<Trace, Reason> {
        let (run, _) = self.so_far.take().expect("a test is extended before it is finished");
        Ok(replay(self.model, Some(&run), End::Known(Ending::Reached(GOALS_REACHED.to_owned())))?)
    }
}
