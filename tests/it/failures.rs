//! What a test that fails says, and what the environment gets out of it.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use spin_dsl::Events;
use spin_dsl::prelude::*;

/// What the harness prints for one of the ignored tests below, with only these `settings` of ours.
fn output_of(test: &str, settings: &[(&str, &OsStr)]) -> String {
    let mut harness = Command::new(std::env::current_exe().unwrap());
    harness.args(["--ignored", "--exact", &format!("failures::{test}"), "--show-output"]);
    harness.env_remove("SPIN_TRACE").env_remove("SPIN_HTML").envs(settings.iter().copied());
    String::from_utf8(harness.output().unwrap().stdout).unwrap()
}

/// It takes two steps for each lap, one to leave the loop, and one to assert that there were none.
fn counter(laps: usize) -> Model {
    let text = format!("short n; init {{ do :: n < {laps} -> n++ :: else -> break od; assert(n == 0) }}");
    Model::from_promela(&text).unwrap()
}

#[test]
#[ignore = "other tests run it"]
fn passes() {
    counter(0).check().assert_holds();
    counter(500).check().assert_violated("assertions");
}

#[test]
#[ignore = "other tests run it, and it fails"]
fn short() {
    counter(1).check().assert_holds();
}

#[test]
#[ignore = "other tests run it, and it fails"]
fn long() {
    counter(500).check().assert_holds();
}

#[test]
#[ignore = "other tests run it, and it fails"]
fn quiet() {
    let mut timer = Controller::new(0_u8, [()], |count: &mut u8, ()| *count = (*count + 1) % 50);
    timer.always("short", |c| c.after < 40);
    timer.check().assert_holds();
}

#[test]
#[ignore = "other tests run it, and it fails"]
fn mismatch() {
    #[proctype]
    fn count(events: Events<u16>) {
        for n in 0..500 {
            events.emit(n);
        }
    }
    let mut model = Model::new();
    let events = model.events("log");
    model.spawn(count(events));
    model.conformance(events, 0..=500).assert_holds();
}

#[test]
fn an_abridged_trace_shows_its_end_and_says_how_to_get_the_rest() {
    let cases = [("long", "n = 250\n", "n = 500\n"), ("quiet", "*20", "*40"), ("mismatch", "emits 250 ", "emits 499 ")];
    for (test, middle, end) in cases {
        let abridged = output_of(test, &[]);
        assert!(abridged.contains(end) && !abridged.contains(middle), "{abridged}");
        assert!(abridged.contains("run with `SPIN_TRACE=full`"), "{abridged}");
        // A check of a log has no page.
        assert_eq!(abridged.contains("run with `SPIN_HTML=target/spin`"), test != "mismatch", "{abridged}");

        let whole = output_of(test, &[("SPIN_TRACE", "full".as_ref())]);
        assert!(whole.contains(end) && whole.contains(middle) && !whole.contains("SPIN_TRACE"), "{whole}");
    }
}

#[test]
fn a_trace_that_is_all_there_gives_no_advice() {
    let output = output_of("short", &[]);
    assert!(output.contains("assertions: violated") && !output.contains("SPIN_"), "{output}");
}

#[test]
fn only_a_failure_leaves_a_page() {
    let scratch = tempfile::tempdir().unwrap();
    let directory = scratch.path().join("not/yet/there");
    let settings = [("SPIN_HTML", directory.as_os_str()), ("SPIN_TRACE", "full".as_ref())];
    let output = output_of("passes", &settings);
    assert!(output.contains("ok. 1 passed") && !output.contains("stdout ----"), "{output}");
    assert!(!directory.exists());

    let (output, page) = (output_of("short", &settings), directory.join("failures-short.html"));
    assert!(output.contains(&format!("the HTML report is in {}\n", page.display())), "{output}");
    assert!(fs::read_to_string(page).unwrap().contains("assert(n == 0)"));
}

#[test]
fn a_page_that_cannot_be_written_does_not_hide_the_violation() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = output_of("short", &[("SPIN_HTML", file.path().as_os_str())]);
    assert!(output.contains("assertions: violated") && output.contains("cannot write the HTML report"), "{output}");
}
