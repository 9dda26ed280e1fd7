//! Builds SPIN's verifier, pan, and sizes its stack and hash table to the model so that it runs at its best.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, bail, ensure};

use crate::build;
use crate::program::{Answer, Program};

/// What pan is to look for, with its reductions off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    /// Nothing: it explores and counts.
    Safety,
    Cycles,
    FairCycles,
}

pub(crate) fn build(model: &Path, search: Search) -> Result<Program> {
    let directory = generate(model)?;
    let pan = match search {
        Search::Safety => compile(&directory, &["-DSAFETY", "-DNOFAIR", "-DNOCLAIM"])?,
        Search::Cycles => compile(&directory, &["-DNOFAIR"])?,
        // This allows 14 processes. The default allows 6.
        Search::FairCycles => compile(&directory, &["-DNFAIR=4"])?,
    };
    let program = Program::new(pan.clone(), read).args(match search {
        Search::Safety => ["-E", "-A", "-n"].as_slice(),
        Search::Cycles => &["-a", "-n"],
        Search::FairCycles => &["-a", "-f", "-n"],
    });

    let saved = pan.with_extension("flags");
    let listed = listed_sizes(model).filter(|_| search == Search::Safety);
    let sizes = listed.or_else(|| fs::read_to_string(&saved).ok()).map_or_else(|| trial(&program, &saved), Ok)?;
    Ok(program.args(sizes.split_whitespace()))
}

/// pan with SPIN's default reductions, to count its states. It is not optimised, since it is not timed.
pub(crate) fn reduced(model: &Path) -> Result<Program> {
    let directory = build::scratch("pan/reduced")?;
    build::run(Command::new("spin").arg("-a").arg(model).current_dir(&directory))?;
    let flags = ["-w", "-DSAFETY", "-DNOCLAIM", "-DVECTORSZ=4096", "pan.c", "-o", "pan"];
    build::run(Command::new("gcc").args(flags).current_dir(&directory))?;
    Ok(Program::new(directory.join("pan"), read).args(["-E", "-A", "-n", "-m2000000"]))
}

/// `spin -run` on a copy of `model`, since it writes beside it, with the depth that is listed for it.
pub(crate) fn spin_run(model: &Path) -> Result<Program> {
    let directory = build::scratch("pan/run")?;
    let file = model.file_name().context("a model is a file")?;
    // It may include its neighbours.
    for neighbour in fs::read_dir(model.with_file_name(""))? {
        let neighbour = neighbour?;
        if neighbour.file_type()?.is_file() {
            fs::write(directory.join(neighbour.file_name()), fs::read(neighbour.path())?)?;
        }
    }
    let sizes = listed_sizes(model).unwrap_or_default();
    let depth = sizes.split_whitespace().filter(|flag| flag.starts_with("-m"));
    let spin = Program::new("spin".into(), |output, _| answer(output)).within(directory);
    Ok(spin.args(["-run"]).args(depth).args([file.display()]))
}

/// The name of the model's one `ltl` block.
pub(crate) fn claim(model: &Path) -> Result<String> {
    let translated = fs::read_to_string(generate(model)?.join("spin.log"))?;
    let names = translated.lines().filter_map(|line| Some(line.strip_prefix("ltl ")?.split_once(':')?.0));
    match names.collect::<Vec<_>>()[..] {
        [name] => Ok(name.to_owned()),
        _ => bail!("{} must have exactly one `ltl` block", model.display()),
    }
}

/// Writes pan's source, with the optimisations that change the state graph off.
fn generate(model: &Path) -> Result<PathBuf> {
    let directory = build::scratch(&format!("pan/{}", crate::name(model)))?;
    let log = build::run(Command::new("spin").args(["-o1", "-o2", "-o3", "-a"]).arg(model).current_dir(&directory))?;
    fs::write(directory.join("spin.log"), log)?;
    Ok(directory)
}

/// The program is named for all that it is made of, so one that exists is up to date.
fn compile(directory: &Path, defines: &[&str]) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    defines.hash(&mut hasher);
    for source in ["pan.b", "pan.c", "pan.h", "pan.m", "pan.t"] {
        fs::read(directory.join(source))?.hash(&mut hasher);
    }
    let pan = directory.join(format!("pan-{:016x}", hasher.finish()));
    if !pan.exists() {
        let mut gcc = Command::new("gcc");
        build::run(
            gcc.args(["-O2", "-w", "-DNOREDUCE", "pan.c", "-o"]).arg(&pan).args(defines).current_dir(directory),
        )?;
    }
    Ok(pan)
}

fn listed_sizes(model: &Path) -> Option<String> {
    let (table, name) = (fs::read_to_string(model.with_file_name("pan-flags.tsv")).ok()?, model.file_name()?);
    let mut rows = table.lines().filter_map(|line| line.split_once('\t'));
    rows.find(|&(file, _)| file == name).map(|(_, sizes)| sizes.to_owned())
}

/// Finds a stack just deeper than the search goes, and a table with two to four slots a state.
fn trial(pan: &Program, save_as: &Path) -> Result<String> {
    let output = pan.clone().args(["-m30000000", "-w24"]).output()?;
    let states = answer(&output).with_context(|| format!("`{pan}` printed:\n{output}"))?.states;
    let depth = number_before(&output, ", errors:")?;
    let sizes = format!("-m{} -w{}", (depth + depth / 20).max(10_000), (4 * states).max(1 << 10).ilog2());
    fs::write(save_as, &sizes)?;
    Ok(sizes)
}

fn read(output: &str, status: ExitStatus) -> Result<Answer> {
    ensure!(status.success(), "it ended with {status}");
    answer(output)
}

fn answer(output: &str) -> Result<Answer> {
    // pan reports `errors: 0` and exits with 0 even after it has met a limit.
    let limits = ["too small", "out of memory", "MEMLIM", "VECTORSZ", "too many", "aborting"];
    ensure!(!limits.iter().any(|limit| output.contains(limit)), "its search was cut short");
    Ok(Answer { holds: output.contains(", errors: 0"), states: number_before(output, " states, stored")?, sent: 0 })
}

fn number_before(output: &str, marker: &str) -> Result<u64> {
    let word = output.split_once(marker).and_then(|(before, _)| before.split_whitespace().next_back());
    // Large counts are printed with an exponent.
    Ok(word.with_context(|| format!("pan did not print `{marker}`"))?.parse::<f64>()? as u64)
}
