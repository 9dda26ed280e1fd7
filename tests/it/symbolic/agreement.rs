//! All engines agree on random finite modules. The explicit one shares only the checked text with the others.

use std::collections::BTreeSet;

use fastrand::Rng;
use spin_dsl::prelude::*;
use spin_dsl::{PropertyReport, Reason};

use super::random::{random_formula, random_model};
use super::solver;
use crate::support::seeds;

const DEPTH: usize = 5;

/// A lasso need not be a shortest one. The repeats of a state that has no step count toward the length of a run.
fn summary(property: &PropertyReport) -> (Verdict, Option<usize>) {
    let length = |trace: &spin_dsl::Trace| {
        let repeats = trace
            .summary()
            .split_once("has repeated ")
            .map(|(_, rest)| rest.split(' ').next().unwrap().parse().unwrap());
        trace.len() + repeats.unwrap_or(0)
    };
    (property.verdict(), property.trace().filter(|trace| trace.cycle_start().is_none()).map(length))
}

fn explicit(model: &Model) -> spin_dsl::Checker<'_> {
    model.checker().engine(Engine::Explicit).keep_going(true).max_states(100_000)
}

#[track_caller]
fn replays(model: &Model, property: &PropertyReport, context: &str) {
    if let Some(trace) = property.trace().filter(|it| it.fault() != Some(&spin_dsl::Fault::NoInitialState)) {
        let trail = spin_dsl::Trail::from_json(&property.trail().expect(context).to_json()).unwrap();
        assert_eq!(model.replay(&trail).expect(context).to_string(), trace.to_string(), "{context}");
    }
}

/// Compares `engine` with the explicit one, and makes sure that it has both proved and refuted each kind of property.
fn agrees(engine: Engine, count: u64) {
    let mut seen = BTreeSet::new();
    for seed in seeds(count) {
        let (model, text) = random_model(seed);
        let checker = model.checker().engine(engine).solver(solver()).keep_going(true);
        let (explicit, symbolic) =
            (explicit(&model).run(), if engine == Engine::Diagram { checker } else { checker.max_depth(DEPTH) }.run());
        let context = format!("seed {seed}\n{text}\n\nexplicit: {explicit}\n\n{engine:?}: {symbolic}");
        let is_faulty =
            |name| explicit.properties().iter().any(|it| it.name() == name && it.verdict() == Verdict::Violated);
        let has_faults = is_faulty("assertions") || is_faulty("assumption");

        for found in symbolic.properties() {
            let expected = explicit.properties().iter().find(|it| it.name() == found.name()).expect(&context);
            let (verdict, depth) = summary(expected);
            match found.reason() {
                // The trace of an observer's fault does not tell its repeats.
                None if is_faulty("end-states")
                    && [found, expected].iter().any(|it| it.trace().is_some_and(|it| it.fault().is_some()))
                    && found.name() != "assertions" =>
                {
                    assert_eq!(found.verdict(), verdict, "{}: {context}", found.name());
                }
                None => assert_eq!(summary(found), (verdict, depth), "{}: {context}", found.name()),
                Some(Reason::NotInductive(_) | Reason::NoInvariant(_)) => {
                    assert!(depth.is_none_or(|it| it > DEPTH), "{context}");
                }
                Some(Reason::DepthLimit(_)) => assert!(depth.is_some_and(|it| it > DEPTH) || has_faults, "{context}"),
                Some(Reason::RunTimeError) => assert!(has_faults, "{context}"),
                Some(Reason::FaultsNotExcluded) => assert_eq!(depth, None, "{context}"),
                // Spacer gives up on some operators on bits.
                Some(Reason::SolverUnknown) if engine == Engine::Pdr && seed % 2 == 1 => {}
                Some(_) => panic!("{context}"),
            }
            replays(&model, found, &context);
            seen.insert((found.name().to_owned(), found.verdict()));
        }
        if let Some((found, expected)) = symbolic.unreached().zip(explicit.unreached()) {
            assert_eq!(found, expected, "{context}");
        }
        assert_eq!(symbolic.engine(), engine, "{context}");
        assert!(symbolic.verdict() != Verdict::Holds || explicit.verdict() == Verdict::Holds, "{context}");
    }
    for name in ["assertions", "end-states", "p", "purpose"] {
        for verdict in [Verdict::Holds, Verdict::Violated] {
            assert!(seen.contains(&(name.to_owned(), verdict)), "`{name}` is never {verdict}: {seen:?}");
        }
    }
}

#[test]
fn induction_agrees_on_verdicts_and_depths() {
    agrees(Engine::Induction, 30);
}

#[test]
fn generated_invariants_agree_on_verdicts_and_depths() {
    agrees(Engine::Invariants, 14);
}

#[test]
fn pdr_agrees_on_verdicts_and_depths() {
    if std::env::var_os("SPIN_TEST_SOLVER").is_none() {
        agrees(Engine::Pdr, 14);
    }
}

#[test]
fn diagrams_agree_on_verdicts_and_depths() {
    agrees(Engine::Diagram, 40);
}

#[test]
fn diagrams_agree_on_formulas_under_fairness() {
    let mut seen = BTreeSet::new();
    for seed in seeds(45).filter(|seed| !seed.is_multiple_of(3)) {
        let ((mut model, text), mut rng) = (random_model(seed), Rng::with_seed(seed));
        let (names, never_stops) =
            (["f", "g", "h"], explicit(&model).only(["end-states"]).run().verdict() == Verdict::Holds);
        let formulas = names.map(|_| random_formula(&mut rng, 2));
        names.iter().zip(&formulas).for_each(|(&name, formula)| model.ltl(name, formula.clone()));
        let labels = ["c0", "c1"]
            .into_iter()
            .filter(|label| text.lines().take_while(|it| !it.starts_with("p:")).any(|it| it.contains(label)));
        let fairness = Vec::from_iter(
            labels.map(|it| (it, rng.choice([Fairness::None, Fairness::Weak, Fairness::Strong]).unwrap())),
        );
        let [explicit, diagram] = [explicit(&model), model.checker().engine(Engine::Diagram)].map(|checker| {
            let checker = checker.fairness([Fairness::Weak, Fairness::Strong][seed as usize / 4 % 2]);
            fairness
                .iter()
                .fold(checker, |checker, &(label, how)| checker.option_fairness(label, how))
                .only(names)
                .run()
        });
        let context =
            format!("seed {seed}\n{text}\n{formulas:?}\n{fairness:?}\n\nexplicit: {explicit}\n\ndiagram: {diagram}");
        for [expected, found] in names.map(|name| [explicit.property(name), diagram.property(name)]) {
            assert_eq!(found.verdict(), expected.verdict(), "{}: {context}", found.name());
            // The trace of a formula does not tell its repeats.
            let depths = summary(found).1.zip(summary(expected).1).filter(|_| never_stops);
            assert!(depths.is_none_or(|(found, expected)| found == expected), "{}: {context}", found.name());
            // The explicit engine sees that no run is left only if its search meets an assumption's objection.
            let lacks_runs = found.vacuity().is_some_and(|it| it.contains("for ever"));
            assert!(expected.is_vacuous() || !found.is_vacuous() || lacks_runs, "{}: {context}", found.name());
            assert!(found.is_vacuous() || !expected.vacuity().is_some_and(|it| it.contains("for ever")), "{context}");
            replays(&model, found, &context);
            seen.insert((found.verdict(), found.trace().map(|it| it.cycle_start().is_some())));
        }
    }
    assert_eq!(seen.len(), 3, "there are no proofs, no finite counterexamples, or no lassos: {seen:?}");
}
