//! Solvers that fail. Each is a line of shell.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use spin_dsl::prelude::*;
use spin_dsl::{Reason, Solver};
use sysinfo::{ProcessStatus, ProcessesToUpdate, System};

use super::each_state;

fn counter() -> Model {
    let mut model = Model::from_modules([module! { output n: int = 0; transition { true => { next(n) = n + 1 } } }]);
    model.observe("p", each_state("input n: int;", "n >= 0"));
    model
}

fn shell(script: &str) -> Solver {
    Solver::command("sh").args(["-c", script, "mock"])
}

/// A solver that runs `action` at each query.
fn on_query(action: &str) -> Solver {
    shell(&format!("while read -r line; do case $line in '(check-sat'*) {action};; esac; done"))
}

#[track_caller]
fn reason(solver: Solver) -> Reason {
    let report = counter().checker().solver(solver).run();
    assert_eq!((report.verdict(), report.property("p").verdict()), (Verdict::Incomplete, Verdict::Incomplete));
    report.property("p").reason().unwrap().clone()
}

#[track_caller]
fn fails_with(solver: Solver, expected: &str) {
    let reason = reason(solver);
    assert!(matches!(&reason, Reason::SolverFailed(text) if text.contains(expected)), "{reason}");
}

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("solver-{}-{name}", std::process::id()))
}

#[test]
fn a_missing_solver_comes_with_advice() {
    let error = counter().checker().solver(Solver::z3().at("no-such-solver")).try_run().unwrap_err().to_string();
    assert!(error.contains("`no-such-solver` was not found") && error.contains("apt install z3"), "{error}");
    let error = counter().checker().solver(Solver::command("/")).try_run().unwrap_err().to_string();
    assert!(error.starts_with("cannot run the solver `/`"), "{error}");
}

#[test]
fn unknown_is_no_proof() {
    assert_eq!(reason(on_query("echo unknown")), Reason::SolverUnknown);
}

#[test]
fn a_step_proves_nothing_if_its_base_is_unknown() {
    let second_is_unsat = on_query("n=$((n + 1)); [ $n = 2 ] && echo unsat || echo unknown");
    assert_eq!(reason(second_is_unsat), Reason::SolverUnknown);
}

#[test]
fn a_solver_that_dies_is_quoted() {
    fails_with(on_query("echo 'out of memory' >&2; exit 3"), "out of memory");
    fails_with(shell("exit 0"), "ended without an answer");
    fails_with(on_query("printf unsat; exit 0"), "ended without an answer");
}

#[test]
fn nonsense_is_quoted_and_ends_the_dialogue() {
    fails_with(on_query("echo banana; echo unsat"), "answered `banana`");
    fails_with(on_query("echo '(error \"line 1\")'; echo unsat"), "answered `(error \"line 1\")`");
    fails_with(on_query("echo ')'"), "a `)` that closes nothing");
    fails_with(on_query("printf '\\377\\033[2J\\n'"), "\\u{1b}[2J");
    fails_with(on_query("yes '('"), "nests too deep");
    fails_with(on_query("echo sat; echo '(1 2 3)'"), "answered `(1 2 3)`");
}

#[test]
fn a_counterexample_that_is_none_is_not_shown() {
    // It says that `n` starts at -1. There are two variables and two components.
    let liar = on_query("echo sat; echo '((n (- 1)) (ok false) (a 1) (b 0))'");
    fails_with(liar, "gave a run that the modules do not allow");
}

/// A solver that never reads or answers, behind a wrapper. Both leave their ids in `file`.
fn hanging(file: &std::path::Path) -> Solver {
    _ = std::fs::remove_file(file);
    shell("sleep 600 & echo $$ $! >>\"$1\"; wait").args([file])
}

/// Runs a check that is stopped once its solver is up, and makes sure that nothing of that is left.
#[test]
fn an_interrupt_ends_a_hanging_solver_and_its_children() {
    let (file, flag) = (scratch("interrupt"), Arc::new(AtomicBool::new(false)));
    let solver = hanging(&file);
    let ids = || std::fs::read_to_string(&file).ok().filter(|ids| ids.ends_with('\n'));
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| ids().is_some_and(|ids| ids.split_whitespace().all(is_running)));
            flag.store(true, Ordering::Relaxed);
        });
        counter().checker().solver(solver).interrupt_on(flag.clone()).run()
    });
    assert_eq!(report.property("p").reason(), Some(&Reason::Interrupted));
    ids().unwrap().split_whitespace().for_each(|id| wait_until(|| !is_running(id)));
}

fn wait_until(condition: impl Fn() -> bool) {
    let is_met = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    });
    assert!(is_met, "it did not happen within a minute");
}

fn is_running(id: &str) -> bool {
    let (id, mut system) = (id.parse().unwrap(), System::new());
    system.refresh_processes(ProcessesToUpdate::Some(&[id]), true);
    system.process(id).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

#[test]
fn time_limits_end_a_hanging_solver() {
    let (limit, silent) = (Duration::from_millis(50), || shell("exec sleep 600"));
    assert_eq!(reason(silent().timeout(limit)), Reason::SolverTimeout(limit));
    let report = counter().checker().solver(silent()).max_time(limit).run();
    assert_eq!(report.property("p").reason(), Some(&Reason::TimeLimit(limit)));
}

#[test]
fn a_solver_that_takes_too_long_is_replaced() {
    let (file, mut model) = (scratch("replaced"), counter());
    _ = std::fs::remove_file(&file);
    model.observe("q", each_state("input n: int;", "n != 2"));
    let second_time = shell("[ -e \"$1\" ] && exec z3 -in; : >\"$1\"; exec sleep 600").args([&file]);
    let report = model.checker().engine(Engine::Induction).solver(second_time.timeout(Duration::from_secs(3))).run();
    assert!(matches!(report.property("p").reason(), Some(Reason::SolverTimeout(_))), "{report}");
    assert_eq!(report.assert_violated("q").len(), 2);
}

#[test]
fn saved_queries_can_be_run_again_and_names_stay_text() {
    let (file, hostile) = (scratch("queries.smt2"), "a|) (assert false) (|\\\n\"; é");
    let design = module! { function and(int) -> int; output n: int = 0; transition { true => { next(n) = n + 1 } } };
    let mut model = Model::from_modules([design.rename("n", hostile).named(hostile)]);
    model.observe(format!("{hostile}!"), each_state("input n: int;", "n != 2").rename("n", hostile));
    let report = model.checker().save_queries(&file).run();
    assert_eq!(report.assert_violated(&format!("{hostile}!")).last().int(hostile), 2);

    let is_answer = |line: &&str| ["sat", "unsat"].contains(line);
    let saved = std::fs::read_to_string(&file).unwrap();
    let noted: Vec<_> = saved.lines().filter_map(|line| line.strip_prefix("; ")).filter(is_answer).collect();
    let output = String::from_utf8(std::process::Command::new("z3").arg(&file).output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().filter(is_answer).collect::<Vec<_>>(), noted);
    assert!(noted.len() > 3 && !output.contains("error"), "{output}");

    let error = model.checker().save_queries(file.join("inside")).try_run().unwrap_err().to_string();
    assert!(error.starts_with("cannot write"), "{error}");
}

/// `x` is natural only because `y` is, which plain induction cannot see.
fn two_counters() -> Model {
    let design = module! { output x, y: int = 0; transition { true => { next(x) = x + y; next(y) = y + 1 } } };
    let mut model = Model::from_modules([design]);
    model.observe("p", each_state("input x: int;", "x >= 0"));
    model
}

/// z3, except that `action` takes the place of Spacer.
fn with_spacer(action: &str) -> Solver {
    let script = format!(
        "read -r first; [ \"$first\" = '(set-logic HORN)' ] || {{ {{ echo \"$first\"; cat; }} | z3 -in; exit; }}
         while read -r line; do case $line in '(check-sat'*) {action};; esac; done"
    );
    shell(&script)
}

#[test]
fn nothing_that_spacer_says_is_believed() {
    let invariant = |body: &str| format!("echo sat; echo '((define-fun reach ((a Int) (b Int)) Bool {body}))'");
    let check =
        |action: &str| two_counters().checker().engine(Engine::Pdr).max_depth(5).solver(with_spacer(action)).run();
    assert_eq!(check(&invariant("(>= b 0)")).property("p").invariant().unwrap(), ["y >= 0"]);
    for (action, expected) in [
        // These are false at the start, not inductive, and too weak.
        (invariant("(>= b 1)"), "an invariant that does not prove"),
        (invariant("(= b 0)"), "an invariant that does not prove"),
        (invariant("true"), "an invariant that does not prove"),
        (invariant("(assert false)"), "answered `((define-fun"),
        (invariant("(>= c 0)"), "answered `((define-fun"),
        (invariant("(+ b 1)"), "answered `(error"),
        (invariant("(not a b a)"), "answered `(error"),
        ("echo unsat".to_owned(), "depth limit of 5"),
        ("echo unknown".to_owned(), "`unknown`"),
        ("echo banana".to_owned(), "answered `banana`"),
        ("exit 1".to_owned(), "ended without an answer"),
    ] {
        let report = check(&action);
        let reason = report.property("p").reason().map(Reason::to_string).unwrap_or_default();
        assert!(reason.contains(expected), "{action}: {report}");
    }
}

#[test]
fn no_engine_decides_anything_with_a_broken_solver() {
    for engine in [Engine::Bounded, Engine::Induction, Engine::Invariants, Engine::Pdr] {
        for action in ["exit 1", "echo banana", "echo unknown", "echo sat; echo '()'", "exec sleep 600"] {
            let solver = on_query(action).timeout(Duration::from_millis(100));
            let report = two_counters().checker().engine(engine).solver(solver).run();
            assert_eq!(report.property("p").verdict(), Verdict::Incomplete, "{engine:?}, {action}: {report}");
        }
    }
}

#[test]
fn solvers_that_hang_are_ended_when_another_engine_answers() {
    let file = scratch("outrun");
    let mut model = Model::from_modules([module! { input a, b: 0..=65535; output n: 0..=65535 = 0; }]);
    model.observe("p", each_state("input n: int;", "n == 0"));
    let report = model.checker().solver(hanging(&file)).run();
    assert_eq!((report.verdict(), report.engine()), (Verdict::Holds, Engine::Diagram));
    let ids = std::fs::read_to_string(&file).unwrap_or_default();
    ids.split_whitespace().for_each(|id| wait_until(|| !is_running(id)));
}

#[test]
fn a_hanging_spacer_is_ended_with_its_children() {
    let file = scratch("spacer");
    _ = std::fs::remove_file(&file);
    let solver = with_spacer("sleep 600 & echo $$ $! >>\"$1\"; wait").args([&file]).timeout(Duration::from_secs(1));
    let report = two_counters().checker().engine(Engine::Pdr).solver(solver).run();
    assert!(matches!(report.property("p").reason(), Some(Reason::SolverTimeout(_))), "{report}");
    std::fs::read_to_string(&file).unwrap().split_whitespace().for_each(|id| wait_until(|| !is_running(id)));
}
