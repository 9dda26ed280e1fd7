//! Decision diagrams find what the explicit search does, alone and beside it.

mod cases;
mod limits;
mod portfolio;
mod random;

use spin_dsl::Checker;
use spin_dsl::prelude::*;

/// So many processes, each of which counts round ten values by itself. There are 10 to that power states.
fn counters(processes: usize, more: &str) -> Model {
    let counter = format!("active [{processes}] proctype count() {{ do :: n[_pid] = (n[_pid] + 1) % 10 od }}");
    Model::from_promela(&format!("byte n[{processes}]; {counter} {more}")).unwrap()
}

fn plain(model: &Model) -> Checker<'_> {
    model.checker().reduce(false).engine(Engine::Diagram)
}

/// Compares verdicts, coverage and the lengths of traces, and without reductions the counts. Returns whether diagrams applied.
pub(crate) fn compare(checker: &Checker<'_>, case: &str) -> bool {
    let checker = checker.clone().keep_going(true).threads(1);
    let explicit = checker.clone().reduce(false).engine(Engine::Explicit).run();
    let [plain, reduced] = [false, true].map(|reduce| checker.clone().reduce(reduce).engine(Engine::Diagram).run());
    // A search for something else reports a run-time error only if it meets one before it is done.
    let is_asked =
        |name: &str| [&explicit, &plain, &reduced].iter().all(|it| it.properties().iter().any(|it| it.name() == name));
    let findings = |report: &Report, with_lengths: bool| {
        let asked = report.properties().iter().filter(|it| is_asked(it.name()));
        let length = |trace: &spin_dsl::Trace| (with_lengths && trace.cycle_start().is_none()).then(|| trace.len());
        Vec::from_iter(asked.map(|it| (it.name().to_owned(), it.verdict(), it.is_vacuous(), it.trace().map(length))))
    };
    assert_eq!(findings(&plain, true), findings(&explicit, true), "{case}\n{plain}\n{explicit}");
    assert_eq!(findings(&reduced, false), findings(&explicit, false), "{case}\n{reduced}\n{explicit}");
    for report in [&plain, &reduced] {
        assert_eq!(report.verdict(), explicit.verdict(), "{case}\n{report}\n{explicit}");
        if let Some((own, other)) = report.unreached().zip(explicit.unreached()) {
            assert_eq!(format!("{own:?}"), format!("{other:?}"), "{case}");
        }
    }
    if explicit.properties().iter().all(|it| it.trace().is_none()) {
        assert_eq!(plain.states(), explicit.states(), "{case}");
    }
    plain.engine() == Engine::Diagram
}

#[test]
fn the_count_is_exact_past_two_to_the_64() {
    let report = plain(&counters(30, "")).run();
    report.assert_holds();
    assert_eq!((report.exact_states(), report.states()), (format!("1{}", "0".repeat(30)), usize::MAX));
    assert!(report.to_string().contains(&format!("\n{} states; ", report.exact_states())), "{report}");
}

#[test]
fn a_violation_among_that_many_has_a_shortest_trace() {
    let model = counters(30, "ltl apart { [] !(n[3] == 9 && n[17] == 8 && n[29] == 7) }");
    let report = plain(&model).only(["apart"]).run();
    assert_eq!((report.engine(), report.assert_violated("apart").len()), (Engine::Diagram, 9 + 8 + 7));
    crate::trails::assert_replays(&model, &report);
}

#[test]
fn a_search_that_diagrams_cannot_take_goes_to_the_explicit_engine_and_says_why() {
    let cases = [
        ("bit b; active proctype p() { do :: b = !b od } ltl live { [] <> b }", "live", "a search for cycles"),
        ("active proctype p() priority 2 { skip } active proctype q() { skip }", "assertions", "priorities"),
        (
            "byte a[5000]; active proctype p() { a[1] = 1; assert(a[a[1]] == 1) }",
            "assertions",
            "more than 4096 variables",
        ),
        (
            "int n; active proctype p() { atomic { select (n : 0 .. 70000) }; assert(n >= 0) }",
            "assertions",
            "more than 65535 values",
        ),
    ];
    for (text, property, why) in cases {
        let report = plain(&Model::from_promela(text).unwrap()).only([property]).run();
        report.assert_holds();
        assert_eq!(report.engine(), Engine::Explicit, "{text}");
        assert!(report.notes().iter().any(|note| note.contains(why)), "{text}\n{report}");
    }
}

#[test]
fn a_step_that_fails_an_assertion_keeps_what_it_has_written() {
    // The two steps to the end, and the exit.
    let model =
        Model::from_promela("byte a, b; active proctype p() { d_step { a = 1; assert(b); b = 2 }; a == 1 }").unwrap();
    let report = plain(&model).keep_going(true).run();
    assert_eq!((report.property("end-states").verdict(), report.states()), (Verdict::Holds, 4), "{report}");
}
