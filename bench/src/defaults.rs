//! Comparisons in which the tools use their reductions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::program::Program;
use crate::table::{Agreement, Table};
use crate::{build, name, pan};

/// Models with no more states than this are left out of [`savings`].
const SMALL: u64 = 1_000;

/// The time that reductions save or cost.
pub(crate) fn reductions(models: &[PathBuf]) -> Result<Table> {
    let mut table = Table::new(Agreement::Verdict, ["Plain", "Reduced"]);
    for model in models {
        let reduced = whole_search(model)?;
        table.push(name(model), vec![reduced.clone().args(["--no-reduce"]), reduced]);
    }
    Ok(table)
}

/// The time from a file to a verdict, compilers included. The tools check different things by default, and SPIN stops at
/// the first error, so the verdicts may differ.
pub(crate) fn verdict(models: &[PathBuf]) -> Result<Table> {
    let mut table = Table::new(Agreement::Nothing, ["spin -run", "cargo spin verify"]);
    for model in models {
        let ours = build::cargo_spin()?.args(["verify", "--json", "--engine=explicit"]).args([model.display()]);
        table.push(name(model), vec![pan::spin_run(model)?, ours]);
    }
    Ok(table)
}

/// Prints the states that each tool stores by default, for the models that the `expected.tsv` of these `folders` count.
pub(crate) fn savings(folders: &[PathBuf], build_only: bool) -> Result<()> {
    if !build_only {
        println!("| Model | Plain | SPIN | spin-dsl | Ratio |\n| --- | ---: | ---: | ---: | ---: |");
    }
    let mut ratios = Vec::new();
    for folder in folders {
        let table = fs::read_to_string(folder.join("expected.tsv")).context("a folder needs an expected.tsv")?;
        for row in table.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
            let [file, "--check none --no-reduce", _, plain] = row[..] else { continue };
            if plain.parse::<u64>().is_ok_and(|plain| plain > SMALL) {
                let model = folder.join(file);
                let (theirs, ours) = (pan::reduced(&model)?, whole_search(&model)?);
                if build_only {
                    println!("{theirs}\n{ours}");
                    continue;
                }
                let (theirs, ours) = (theirs.measure()?.0.states, ours.measure()?.0.states);
                let ratio = ours as f64 / theirs as f64;
                println!("| {}/{file} | {plain} | {theirs} | {ours} | {ratio:.3} |", name(folder));
                ratios.push(ratio);
            }
        }
    }
    if build_only {
        return Ok(());
    }
    let count = |test: fn(&f64) -> bool| ratios.iter().copied().filter(test).count();
    let (all, tenth, more) = (ratios.len(), count(|&it| it <= 0.1), count(|&it| it > 1.0));
    let mean = crate::table::geometric_mean(ratios);
    println!("\n{all} models: a geometric mean of {mean:.3}, {tenth} at a tenth or less, {more} with more than SPIN");
    Ok(())
}

/// A search of all of `model` that keeps what its assertions depend on. If one fails, that would end it early, so it
/// checks nothing instead.
fn whole_search(model: &Path) -> Result<Program> {
    let verify = build::cargo_spin()?
        .args(["verify", "--json", "--threads", "1", "--keep-going", "--engine=explicit"])
        .args([model.display()]);
    let asserting = verify.clone().args(["--check", "assertions"]);
    Ok(if asserting.measure()?.0.holds { asserting } else { verify.args(["--check", "none"]) })
}
