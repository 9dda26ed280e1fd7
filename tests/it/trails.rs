//! Saving runs, replaying them and shortening them.

use insta::assert_snapshot;
use spin_dsl::prelude::*;
use spin_dsl::{Error, Halt, Misfit, NotATrail, Observer, Trail};

use crate::support::load;

/// Every trace of `report` comes back the same from its JSON.
#[track_caller]
pub(crate) fn assert_replays(model: &Model, report: &Report) {
    for property in report.properties() {
        let Some(trace) = property.trace() else { continue };
        let trail = Trail::from_json(&property.trail().unwrap().to_json()).unwrap();
        assert_eq!((trail.property(), trail.verdict()), (Some(property.name()), Some(property.verdict())));
        let replayed = model.replay(&trail).unwrap_or_else(|error| panic!("{error}\n\n{property}"));
        assert_eq!(format!("{replayed:#}"), format!("{trace:#}"));
    }
}

/// The same, where all that `violated` names has a counterexample.
#[track_caller]
fn check(model: &Model, violated: &[&str]) {
    let report = model.checker().keep_going(true).fairness(Fairness::Weak).run();
    violated.iter().for_each(|name| _ = report.assert_violated(name));
    assert_replays(model, &report);
}

fn misfit(model: &Model, trail: &Trail) -> Misfit {
    match model.replay(trail) {
        Err(Error::Misfit(misfit)) => misfit,
        other => panic!("{other:?}"),
    }
}

const RELAY: &str = "mtype = { Ping };
chan line = [0] of { mtype, byte };
byte seen;
active proctype sender() {
  if :: skip -> line!Ping, 0 :: skip -> line!Ping, 2 fi
}
active proctype receiver() {
  line?Ping, seen;
  do :: seen = 5 - seen od
}
ltl settles { <> [] (seen != 3) }";

/// This file must be read for ever. Never write it again.
const VERSION_1: &str = "it/fixtures/relay.v1.trail.json";

#[test]
fn a_file_of_version_1_replays() {
    let trace = load(RELAY).replay(&Trail::load(VERSION_1).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(trace.states().map(|state| state.int("seen"))), [0, 0, 2, 3, 2]);
    assert_eq!(trace.cycle_start(), Some(2));
    assert_snapshot!(trace);
}

#[test]
fn an_edit_that_leaves_the_steps_alone_does_not_matter() {
    let edited = format!("/* Moved down. */\nint unused;\n{}", RELAY.replace("5 - seen", "5-seen :: unused++"));
    let trace = load(&edited).replay(&Trail::load(VERSION_1).unwrap()).unwrap();
    assert_eq!(trace.steps()[0].lines[0].position.line, 7);
}

#[test]
fn the_order_of_steps_that_look_alike_does_not_matter() {
    let swapped = RELAY.replace("Ping, 0 :: skip -> line!Ping, 2", "Ping, 2 :: skip -> line!Ping, 0");
    let text = std::fs::read_to_string(VERSION_1).unwrap();
    let far = text.replace(r#""choice": 0"#, &format!(r#""choice": {}"#, usize::MAX));
    for (source, text) in [(&*swapped, text), (RELAY, far)] {
        let trace = load(source).replay(&Trail::from_json(&text).unwrap()).unwrap();
        assert_eq!(Vec::from_iter(trace.states().map(|state| state.int("seen"))), [0, 0, 2, 3, 2]);
    }

    // Only the verdict tells the last step from its twin.
    let choice = |[a, b]: [&str; 2]| load(&format!("bit n; init {{ if :: skip; {a} :: skip; {b} fi }}"));
    let trail = choice(["n", "end: n"]).check().property("end-states").trail().unwrap();
    assert_eq!(choice(["end: n", "n"]).replay(&trail).unwrap().len(), 1);
}

#[test]
fn a_trail_with_countless_ways_to_take_it_is_refused_quickly() {
    let text = "bit a, b; byte n; init { do :: skip; n++ :: skip; n++ :: n == 40 -> a = 1; assert(b) od }";
    let trail = load(text).check().property("assertions").trail().unwrap();
    let misfit = misfit(&load(&text.replace("a = 1", "b = 1")), &trail);
    assert!(matches!(misfit, Misfit::Step { number: 82, .. }), "{misfit}");
}

#[test]
fn a_d_step_may_be_laid_out_anew() {
    let text = "byte n; init { d_step { n == 0 -> n++; n++ }; assert(n < 2) }";
    let [joined, split] = [text.to_owned(), text.replace(" n++", "\nn++")].map(|text| load(&text));
    for (old, new, lines) in [(&joined, &split, 3), (&split, &joined, 1)] {
        let trail = old.check().property("assertions").trail().unwrap();
        assert_eq!(new.replay(&trail).unwrap().steps()[0].lines.len(), lines);
        assert!(matches!(misfit(&load(&text.replace("n++ }", "n-- }")), &trail), Misfit::Step { number: 1, .. }));
    }
}

#[test]
fn a_failing_initialiser_shows_nothing_but_itself() {
    let model = load("active proctype p() { byte n = 1 / _pid; n++ }");
    let text = model.check().property("assertions").trail().unwrap().to_json();
    for (old, new) in [(r#""witness": false"#, r#""witness": true"#), ("assertions", "end-states")] {
        assert!(matches!(misfit(&model, &Trail::from_json(&text.replace(old, new)).unwrap()), Misfit::Verdict(_)));
    }
}

#[test]
fn a_changed_model_is_refused_at_the_first_step_that_does_not_fit() {
    let trail = Trail::load(VERSION_1).unwrap();
    let edits = [
        (":: skip -> line!Ping, 2", "", 2),
        ("Ping, 2", "Ping, 1", 2),
        ("line?Ping, seen", "false", 2),
        ("5 - seen", "6 - seen", 3),
        ("seen = 5 - seen", "seen = 5 - seen; seen++", 4),
    ];
    let messages = edits.map(|(old, new, step)| {
        let misfit = misfit(&load(&RELAY.replace(old, new)), &trail);
        assert!(matches!(misfit, Misfit::Step { number, .. } if number == step), "{misfit}");
        misfit.to_string()
    });
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn steps_that_fit_must_still_show_the_violation() {
    let trail = Trail::load(VERSION_1).unwrap();
    assert_eq!(misfit(&load(&RELAY.replace("!= 3", "!= 5")), &trail), Misfit::Verdict("settles".to_owned()));
    let unrolled = RELAY.replace("do :: seen = 5 - seen od", "seen = 5 - seen; seen = 5 - seen");
    assert_eq!(misfit(&load(&unrolled), &trail), Misfit::OpenCycle);
    let error = load(&RELAY.replace("settles", "rests")).replay(&trail).unwrap_err();
    assert!(error.to_string().contains("no property `settles`"), "{error}");

    let stuck = "byte n; active proctype p() { n++; n == 0 }";
    let trail = load(stuck).check().property("end-states").trail().unwrap();
    assert_eq!(misfit(&load(&stuck.replace("n == 0", "end: n == 0")), &trail), Misfit::Verdict("end-states".into()));

    let failing = "byte n, top = 1; active proctype p() { n++; assert(n < top) }";
    let trail = load(failing).check().property("assertions").trail().unwrap();
    assert!(matches!(misfit(&load(&failing.replace("= 1", "= 2")), &trail), Misfit::Step { number: 2, .. }));
}

#[test]
fn odd_endings_replay() {
    let cases = [
        ("active proctype p() { byte n = 1 / _pid; n++ }", "assertions"),
        ("byte n; active proctype p() { assert(false); n++; false }", "end-states"),
        ("byte n; active proctype p() { n++; atomic { do :: n++ od } } ltl f { <> (n == 0 && X false) }", "f"),
        ("byte n; active proctype p() { n++; atomic { do :: n++ od } } ltl f { <> (n == 9) }", "f"),
        ("byte n; active [2] proctype p() { do :: skip od } ltl f { <> (n == 1) }", "f"),
        ("byte n; active proctype p() { n++ } ltl f { X X X (n == 0) }", "f"),
        (
            "byte n, m; active proctype p() { n == 1; m = n; n == 5; m = 9 } never { do :: m != 9 -> n++ :: m == 9 -> break od }",
            "never_0",
        ),
        ("bit n; active proctype p() { do :: n -> n = 0 :: else od } never { accept: do :: n = 1 od }", "never_0"),
    ];
    for (text, violated) in cases {
        check(&load(text), &[violated]);
    }
}

#[proctype]
fn worker(total: Shared<u8>, done: Chan<u8>) {
    let amount = choose!(1..=2);
    *total += amount;
    done.send(amount).await;
}

#[test]
fn every_kind_of_property_of_a_rust_model_replays() {
    let mut model = Model::new();
    let (total, done) = (model.shared_any("total", [0, 10]), model.faulty_chan("done", 1, Faults::new().lose()));
    model.spawn(worker(total, done).restarts(1));
    model.spawn(worker(total, done));
    model.invariant("small", move |s| s[total] < 16);
    model.at_end("even", move |s| s[total] % 2 == 0);
    model.reachable("thirteen", move |s| s[total] == 13);
    model.ltl("grows", ltl!(|s| eventually(s[total] > 1)));
    model.observe("gentle", Observer::new((), move |(), before, after| after[total] < before[total] + 2));
    check(&model, &["end-states", "small", "even", "grows", "gentle"]);
}

fn counter() -> Module {
    module! {
        input speed: 0..=100;
        output n: 0..=3 = 0;
        transition {
            speed > 60 => { next(n) = n + 1 }
            else => {}
        }
    }
}

#[test]
fn modules_are_simulated_and_replayed() {
    let mut model = Model::from_modules([counter()]);
    model.observe("skips two", module! { input n: int; define ok = n != 2; });
    model.purpose("reaches three", module! { input n: int; define ok = n == 3; });
    model.ltl("moves", ltl!(|s| eventually(s.int("n") > 0)));
    check(&model, &["assertions", "skips two", "moves"]);

    let mut run = model.simulate(0);
    assert_eq!((run.starts().len(), run.enabled().len()), (101, 101));
    run.restart(61);
    run.take(7);
    assert_eq!(["n", "speed"].map(|name| run.state().int(name)), [1, 7]);
    assert!(matches!(run.run(1000), Some(Halt::Failed(_))));
    assert_eq!(model.replay(&run.trail().unwrap()).unwrap().to_string(), run.trace().to_string());
}

#[test]
fn a_simulation_leaves_a_trail_that_another_can_follow() {
    let model = include_promela!("models/lectures/ring_election.pml");
    let mut run = model.simulate(7);
    run.run(40);
    let trail = run.trail().unwrap();
    assert_eq!((trail.len(), trail.property()), (40, None));
    assert_eq!(model.replay(&trail).unwrap().to_string(), run.trace().to_string());

    let mut other = model.simulate(8);
    other.follow(&trail).unwrap();
    other.undo();
    run.undo();
    assert_eq!(other.to_string(), run.to_string());
}

#[test]
fn what_is_no_trail_is_refused_with_its_cause() {
    let text = std::fs::read_to_string(VERSION_1).unwrap();
    let error = |text: &str| Trail::from_json(text).unwrap_err();
    for foreign in ["", "-2:2:-2\n1:0:4\n", "[]", r#"{"verdict": "holds"}"#] {
        assert!(matches!(error(foreign), NotATrail::Foreign), "{foreign}");
    }
    assert!(matches!(error(r#"{"format": "spin-dsl-trail", "version": 2, "steps": 0}"#), NotATrail::Version(2)));
    assert!(matches!(error(&text[..text.len() / 2]), NotATrail::Damaged(_)));
    assert!(matches!(error(&text.replace(r#""cycle": 2"#, r#""cycle": 5"#)), NotATrail::Cycle));
    assert_eq!(Trail::from_json(&text.replacen('{', r#"{"later": 1,"#, 1)).unwrap(), Trail::from_json(&text).unwrap());
}

#[test]
fn saving_replaces_a_file_and_leaves_nothing_else() {
    let (directory, trail) = (tempfile::tempdir().unwrap(), Trail::load(VERSION_1).unwrap());
    let path = directory.path().join("run.json");
    std::fs::write(&path, "old").unwrap();
    trail.save(&path).unwrap();
    assert_eq!(Trail::load(&path).unwrap(), trail);
    assert!(trail.save(directory.path()).is_err() && trail.save(directory.path().join("absent/run.json")).is_err());
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_depth_first_trace_can_be_shortened() {
    // The shortest way is three steps of `up`, and depth-first search first runs `idle` round its counter.
    let model = promela! {
        byte a, n;
        active proctype idle() { do :: a = (a + 1) % 50 od }
        active proctype up() { do :: d_step { n++; assert(n < 3) } od }
    };
    let checker = model.checker().only(["assertions"]).reduce(false).search(Search::DepthFirst);
    assert!(checker.clone().run().assert_violated("assertions").len() > 50);
    let report = checker.shorten(true).run();
    assert_eq!(report.assert_violated("assertions").len(), 3);
    assert_replays(&model, &report);
}
