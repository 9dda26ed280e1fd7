//! What must never read as a proof, and limits that must hold.

mod by_name;
mod deep;
mod equality;
mod limits;
mod long_traces;
mod nothing_judged;
mod outside_state;
mod use_sites;

use spin_dsl::prelude::*;

/// Checks that `model` is refused with a message that has all the `parts`.
#[track_caller]
fn assert_refused(model: &Model, parts: &[&str]) {
    let error = match model.checker().try_run() {
        Ok(report) => panic!("the model is not refused:\n{report}"),
        Err(error) => error.to_string(),
    };
    assert!(parts.iter().all(|part| error.contains(part)) && !error.contains("panicked"), "{error}");
}

/// Runs the calling test again in a process of its own, where it runs `test`. That is for a test which measures the
/// process's memory, or leaves a thread spinning.
fn in_own_process(test: impl FnOnce()) {
    if std::env::var_os("SPIN_TEST_ALONE").is_some() {
        return test();
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command.args([std::thread::current().name().unwrap(), "--exact"]).env("SPIN_TEST_ALONE", "1").output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

/// Checks that the process has never held more than so many mebibytes, where the system tells.
#[track_caller]
fn assert_peak_below(mebibytes: usize) {
    if let Ok(status) = std::fs::read_to_string("/proc/self/status") {
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        assert!(line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() < mebibytes << 10, "{line}");
    }
}
