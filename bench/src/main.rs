//! Measures spin-dsl against SPIN, stateright and loom. `docs/benchmarks.md` gives the method.
//!
//! Each mode builds a [`Table`] of programs, and only then is anything timed.

#![forbid(unsafe_code)]

mod build;
mod cluster;
mod defaults;
mod pan;
mod program;
mod protocols;
mod table;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Parser, Subcommand, ValueEnum};

use crate::build::Profile;
use crate::pan::Search;
use crate::program::Program;
use crate::table::{Agreement, Table};

/// Measures spin-dsl against SPIN, stateright and loom, and prints a Markdown table
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    mode: Mode,
    /// Take the median of this many runs
    #[arg(long, global = true, default_value = "3")]
    runs: NonZeroUsize,
    /// Build the programs and print their command lines, but time nothing
    #[arg(long, global = true)]
    build_only: bool,
}

#[derive(Subcommand)]
enum Mode {
    /// Explore the whole state graph of each Promela file
    Safety {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
        /// What to run
        #[arg(long, value_delimiter = ',', default_value = "spin,native,evaluator,native2,default")]
        columns: Vec<Column>,
    },
    /// Explore each Promela file with the explicit engine and with the default, on one thread and on two
    Engines {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
    },
    /// Check the one `ltl` block of each Promela file, without and with weak fairness
    Liveness {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
        /// What to run: spin, evaluator or both
        #[arg(long, value_delimiter = ',', default_value = "spin,evaluator")]
        columns: Vec<Column>,
    },
    /// Explore each Promela file with each lossless store, and give the time and the bytes for a state
    Stores {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
        /// Which stores
        #[arg(long, value_delimiter = ',', default_value = "exact,auto,tree,automaton")]
        columns: Vec<String>,
    },
    /// The same for one model of about 1, 10 and 100 million states
    Scaling {
        /// Which stores
        #[arg(long, value_delimiter = ',', default_value = "exact,auto")]
        columns: Vec<String>,
    },
    /// Check that model at 577 million states, with the default store on all cores
    Huge,
    /// Explore the whole state graph of each Promela file on one thread, and on one-thread ranks over loopback
    Cluster {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
        /// How many ranks to start
        #[arg(long, default_value = "2")]
        ranks: NonZeroUsize,
    },
    /// Search each Promela file without and with reductions
    Reductions {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
    },
    /// Count the states that SPIN and spin-dsl store by default, for the larger models in folders of the corpus
    Savings {
        #[arg(required = true, value_parser = existing)]
        folders: Vec<PathBuf>,
    },
    /// Time `spin -run` and `cargo spin verify`, each with its defaults but for the explicit engine
    Verdict {
        #[arg(required = true, value_parser = existing)]
        models: Vec<PathBuf>,
    },
    /// Build and check a model of 100 states, many times in one process
    Small,
    /// Prove the safety properties of a pump controller for 32,768 inputs, against a loop written by hand
    Controller,
    /// Check four lock-free structures under weak memory, against loom
    Memory,
    /// Prove Paxos and the ABD register linearizable, against stateright's examples
    Protocols,
    /// Explore Peterson's filter lock in debug builds, against stateright
    Debug {
        /// BEEM's peterson.4 in Promela
        #[arg(value_parser = existing)]
        model: PathBuf,
    },
    /// Compare release builds of Rust programs, which may use spin-dsl and stateright, and print {"states": N}
    Rust {
        #[arg(required = true, value_parser = existing)]
        programs: Vec<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Column {
    /// SPIN's verifier
    Spin,
    /// `include_promela!` on one thread
    Native,
    /// `cargo spin verify` on one thread
    Evaluator,
    /// `include_promela!` on two threads
    Native2,
    /// `cargo spin verify` on one thread, with the default engine where the others have the explicit one
    Default,
    /// The same with decision diagrams alone
    Diagram,
}

impl Column {
    fn title(&self) -> &'static str {
        match self {
            Self::Spin => "SPIN",
            Self::Native => "Native",
            Self::Evaluator => "Evaluator",
            Self::Native2 => "Native, two threads",
            Self::Default => "Default engine",
            Self::Diagram => "Diagrams",
        }
    }
}

fn main() -> Result<()> {
    let Arguments { mode, runs, build_only } = Arguments::parse();
    let table = match mode {
        Mode::Safety { models, columns } => safety(&models, &columns)?,
        Mode::Engines { models } => engines(&models)?,
        Mode::Liveness { models, columns } => liveness(&models, &columns)?,
        Mode::Stores { models, columns } => stores(models.iter().map(|it| Ok((name(it), verify(it)?))), &columns)?,
        Mode::Scaling { columns } => stores([6, 10, 16].into_iter().map(rounds), &columns)?,
        Mode::Huge => huge()?,
        Mode::Cluster { models, ranks } => cluster::table(&models, ranks.get())?,
        Mode::Reductions { models } => defaults::reductions(&models)?,
        Mode::Savings { folders } => return defaults::savings(&folders, build_only),
        Mode::Verdict { models } => defaults::verdict(&models)?,
        Mode::Controller => controller()?,
        Mode::Memory => memory()?,
        Mode::Protocols => protocols::table()?,
        Mode::Debug { model } => debug(model)?,
        Mode::Rust { programs } => rust(&programs)?,
        Mode::Small => {
            let program = build::program(&build::root().join("bench/programs/small.rs"), Profile::Release)?;
            println!("{}", if build_only { program.to_string() } else { program.output()?.trim_end().to_owned() });
            return Ok(());
        }
    };
    if build_only {
        table.programs().for_each(|program| println!("{program}"));
    } else {
        print!("{}", table.measure(runs)?);
    }
    Ok(())
}

fn safety(models: &[PathBuf], columns: &[Column]) -> Result<Table> {
    let native = || build::native(models, Profile::Release);
    let mut table = Table::new(Agreement::States, columns.iter().map(Column::title));
    for (index, model) in models.iter().enumerate() {
        let programs = columns.iter().map(|column| match column {
            Column::Spin => pan::build(model, Search::Safety),
            Column::Native => Ok(native()?.args([index, 1])),
            Column::Native2 => Ok(native()?.args([index, 2])),
            Column::Evaluator => Ok(verify(model)?.args(["--check", "none"])),
            Column::Default => Ok(verify_by(None, model)?.args(["--check", "none"])),
            Column::Diagram => Ok(verify_by(Some("diagram"), model)?.args(["--check", "none"])),
        });
        table.push(name(model), programs.collect::<Result<_>>()?);
    }
    Ok(table)
}

fn engines(models: &[PathBuf]) -> Result<Table> {
    let titles = ["Explicit", "Default", "Explicit, two threads", "Default, two threads"];
    let mut table = Table::new(Agreement::States, titles);
    for model in models {
        let settings = ["1", "2"].into_iter().flat_map(|threads| [(Some("explicit"), threads), (None, threads)]);
        let programs = settings
            .map(|(engine, threads)| Ok(verify_by(engine, model)?.args(["--check", "none", "--threads", threads])));
        table.push(name(model), programs.collect::<Result<_>>()?);
    }
    Ok(table)
}

fn liveness(models: &[PathBuf], columns: &[Column]) -> Result<Table> {
    // Each tool makes its own automaton of the formula, so their products differ in size.
    let mut table = Table::new(Agreement::Verdict, columns.iter().map(Column::title));
    for model in models {
        let claim = format!("claim:{}", pan::claim(model)?);
        for (search, fair) in [(Search::Cycles, None), (Search::FairCycles, Some("--fair"))] {
            let programs = columns.iter().map(|column| match column {
                Column::Spin => pan::build(model, search),
                Column::Evaluator => Ok(verify(model)?.args(["--check", &claim]).args(fair)),
                _ => bail!("liveness has only the columns spin and evaluator"),
            });
            table.push(name(model) + fair.map_or("", |_| ", fair"), programs.collect::<Result<_>>()?);
        }
    }
    Ok(table)
}

fn stores(rows: impl Iterator<Item = Result<(String, Program)>>, stores: &[String]) -> Result<Table> {
    let mut table = Table::new(Agreement::States, stores).per_state();
    for row in rows {
        let (name, program) = row?;
        let programs = stores.iter().map(|store| program.clone().args(["--check", "none", "--store", store]));
        table.push(name, programs.collect());
    }
    Ok(table)
}

fn huge() -> Result<Table> {
    let mut table = Table::new(Agreement::States, ["All cores"]).per_state();
    let (name, program) = rounds(22)?;
    table.push(name, vec![program.args(["--threads".to_owned(), std::thread::available_parallelism()?.to_string()])]);
    Ok(table)
}

/// A model of `112 * k^5` states.
fn rounds(k: u32) -> Result<(String, Program)> {
    let program = verify(&build::root().join("bench/models/scaling/rounds.pml"))?;
    Ok((format!("rounds, K = {k}"), program.args([format!("-DK={k}")])))
}

fn controller() -> Result<Table> {
    let program = build::program(&build::root().join("bench/programs/pump.rs"), Profile::Release)?;
    let mut table = Table::new(Agreement::States, ["By hand", "Controller", "Controller, two threads"]);
    table.push("pump".to_owned(), ["loop", "1", "2"].map(|how| program.clone().args([how])).into());
    Ok(table)
}

/// Each structure has the fewest rounds for which loom takes over a second.
fn memory() -> Result<Table> {
    let build = |file| build::program(&build::root().join("bench/programs/structures").join(file), Profile::Release);
    let programs = [build("with_loom.rs")?, build("with_spin_dsl.rs")?];
    let mut table = Table::new(Agreement::Verdict, ["loom", "spin-dsl"]);
    for (name, rounds) in [("stack", "3"), ("ring", "8"), ("seqlock", "4"), ("deque", "4")] {
        table.push(format!("{name}, {rounds} rounds"), programs.clone().map(|it| it.args([name, rounds])).into());
    }
    Ok(table)
}

fn debug(model: PathBuf) -> Result<Table> {
    let (models, rival) = ([model], build::root().join("bench/programs/peterson_stateright.rs"));
    let mut table = Table::new(Agreement::States, ["stateright", Column::Native.title()]);
    for (title, profile) in [("plain debug", Profile::Debug), ("optimised checker", Profile::Mixed)] {
        let programs = vec![build::program(&rival, profile)?, build::native(&models, profile)?.args([0, 1])];
        table.push(format!("{}, {title}", name(&models[0])), programs);
    }
    Ok(table)
}

fn rust(sources: &[PathBuf]) -> Result<Table> {
    let mut table = Table::new(Agreement::States, sources.iter().map(|source| name(source)));
    let programs = sources.iter().map(|source| build::program(source, Profile::Release));
    table.push("release".to_owned(), programs.collect::<Result<_>>()?);
    Ok(table)
}

fn verify(model: &Path) -> Result<Program> {
    verify_by(Some("explicit"), model)
}

/// A search of the whole graph on one thread, by that `engine` or else the default.
fn verify_by(engine: Option<&str>, model: &Path) -> Result<Program> {
    let program = build::cargo_spin()?.args(["verify", "--json", "--no-reduce", "--threads", "1"]);
    Ok(program.args(engine.map(|name| format!("--engine={name}"))).args([model.display()]))
}

fn existing(path: &str) -> Result<PathBuf> {
    Path::new(path).canonicalize().context("there is no such file")
}

fn name(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
