//! Compares random programs with SPIN, which must be installed:
//!
//! ```text
//! SEEDS=0..2000 cargo test -p spin-tests agrees_with_spin -- --ignored --nocapture
//! ```
//!
//! Nearly all the time goes to the C compiler. `CC=tcc` is several times faster than the default.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spin_dsl::prelude::*;

use super::{explore, generate};
use crate::support::{load, seeds};

const MAX_STATES: usize = 30_000;

#[derive(Debug, PartialEq)]
struct Answer {
    assertion_fails: bool,
    deadlocks: bool,
    states: usize,
}

#[test]
#[ignore = "needs SPIN and a C compiler"]
fn agrees_with_spin() {
    let (mut agreed, mut different) = (0, Vec::new());
    for seed in seeds(100) {
        let text = generate::program(seed);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}"));
        match ours(&text).and_then(|ours| Ok((ours, spin(&text, &folder)?))) {
            Ok((ours, spin)) if ours == spin => {
                agreed += 1;
                fs::remove_dir_all(folder).unwrap();
            }
            Ok((ours, spin)) => {
                println!("{}: we find {ours:?}, and SPIN {spin:?}", folder.display());
                different.push(seed);
            }
            Err(reason) => println!("seed {seed} is left out: {reason}"),
        }
    }
    println!("{agreed} agree, {} differ", different.len());
    assert!(agreed > 0 && different.is_empty(), "these seeds differ: {different:?}");
}

fn ours(text: &str) -> Result<Answer, String> {
    let model = load(text);
    let states = explore(&model.checker().max_states(MAX_STATES)).states();
    if states > MAX_STATES {
        return Err("it has too many states".into());
    }
    let report = model.checker().keep_going(true).run();
    let violates = |name| report.property(name).verdict() == Verdict::Violated;
    Ok(Answer { assertion_fails: violates("assertions"), deadlocks: violates("end-states"), states })
}

fn spin(text: &str, folder: &Path) -> Result<Answer, String> {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("model.pml"), text).unwrap();
    let run = |program: &Path, arguments: &str| {
        let output = Command::new(program).args(arguments.split(' ')).current_dir(folder).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(said) } else { Err(format!("SPIN says {:?}", said.lines().next())) }
    };
    // SPIN's status is also 1 where it complains and carries on.
    let complaint = run("spin".as_ref(), "-o1 -o2 -o3 -a model.pml").err();
    let compiler = env::var("CC").unwrap_or_else(|_| "cc".into());
    run(compiler.as_ref(), "-O0 -w -DNOREDUCE -DSAFETY -o pan pan.c").map_err(|error| complaint.unwrap_or(error))?;

    let search = |flags| {
        // An endless `atomic` loop with a choice in it keeps pan busy for ever.
        let said = run("timeout".as_ref(), &format!("3 ./pan -n -w16 -m100000 {flags}"))?;
        let states = said.lines().find_map(|line| line.trim().strip_suffix(" states, stored")?.parse().ok());
        let states = states.filter(|_| !said.contains("too small")).ok_or("SPIN does not finish")?;
        Ok::<_, String>((!said.contains("errors: 0"), states))
    };
    Ok(Answer { states: search("-A -E")?.1, assertion_fails: search("-E")?.0, deadlocks: search("-A")?.0 })
}
