//! SPIN's own flags, so that course notes and scripts carry over.
//!
//! They are translated into a command of ours. As in SPIN, a flag after `-run` is the verifier's, and may mean something
//! else than before it.

use std::ffi::OsString;
use std::process::ExitCode;

use spin_dsl::__private::{BUILT_IN, escape_control};
use spin_dsl::{Engine, Error, Model, Reason, Report, Verdict};

use crate::{Command, console, verify};

/// The flags after `-run` that are only other spellings of ours.
const SPELLINGS: [(&[&str], &str); 8] = [
    (&["-f"], "--fair"),
    (&["-i", "-I"], "--shorten"),
    (&["-bfs", "-bfspar", "-DBFS"], "--search=bfs"),
    (&["-noreduce", "-DNOREDUCE"], "--no-reduce"),
    (&["-collapse", "-DCOLLAPSE"], "--store=tree"),
    (&["-bitstate", "-bit", "-DBITSTATE"], "--store=bitstate"),
    (&["-hc", "-DHC", "-DHC4"], "--store=hash-compact"),
    (&["-swarm"], "--swarm"),
];

/// The depth limit of `pan`. A greater `-mN` is only there to get that out of the way, and we have none to lift. Setting
/// one would turn off partial order reduction, for just the large models that need it.
const PAN_DEPTH: usize = 10_000;

/// The flags before `-run` that each show one more part of a run.
const PARTS: [(&str, &str); 5] =
    [("-p", "steps"), ("-g", "globals"), ("-l", "locals"), ("-s", "sends"), ("-r", "receives")];

#[derive(Default)]
struct Translation {
    model: Option<OsString>,
    formula: Option<OsString>,
    /// Our options.
    options: Vec<OsString>,
    /// The flags that mean something only to a simulation or a replay.
    run_flags: Vec<String>,
    /// The first flag that follows the model.
    late_flag: Option<String>,
    replays: bool,
    search: Option<Selection>,
}

/// What the flags of a search say about its properties.
#[derive(Default)]
struct Selection {
    claim: Option<String>,
    no_claim: bool,
    no_assertions: bool,
    no_end_states: bool,
    acceptance: bool,
    progress: bool,
    safety: bool,
}

pub(crate) fn run(words: Vec<OsString>) -> Result<ExitCode, Error> {
    let mut translation = Translation::of(words).map_err(Error::Usage)?;
    let selection = translation.search.take();
    match (Command::of(translation.words(selection.is_some()).map_err(Error::Usage)?), selection) {
        (Command::Verify(arguments), Some(selection)) => search(*arguments, &selection),
        (command, _) => command.run(),
    }
}

/// The number in a flag such as `-m500`.
fn number<'a>(flag: &'a str, prefix: &str) -> Option<&'a str> {
    flag.strip_prefix(prefix).filter(|digits| !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()))
}

fn is_definition(flag: &str) -> bool {
    flag.starts_with("-D") && flag != "-D"
}

fn unsupported(flag: &str, place: &str) -> String {
    format!("`{flag}` is not supported{place}; `cargo spin --help` lists the flags that are")
}

impl Translation {
    fn of(words: Vec<OsString>) -> Result<Self, String> {
        let (mut this, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let flag = word.to_string_lossy().into_owned();
            if this.model.is_some() && flag.starts_with('-') {
                this.late_flag.get_or_insert_with(|| flag.clone());
            }
            let mut operand = || words.next().ok_or_else(|| format!("`{flag}` needs a value after it"));
            match (&*flag, &mut this.search) {
                (file, _) if !file.starts_with('-') => {
                    if let Some(first) = this.model.replace(word) {
                        return Err(format!("there can be only one model, not `{}` and `{file}`", first.display()));
                    }
                }
                ("-run" | "-search", search) => _ = search.get_or_insert_default(),
                ("-ltl" | "-N", Some(selection)) => selection.claim = Some(operand()?.to_string_lossy().into_owned()),
                (_, Some(selection)) => match selection.switch(&flag) {
                    Some(switch) => *switch = true,
                    None => this.verifier_flag(&flag)?,
                },
                ("-f", None) => this.formula = Some(operand()?),
                ("-k", None) => {
                    this.replays = true;
                    this.options.extend(["--trail".into(), operand()?]);
                }
                (_, None) => this.simulator_flag(&flag)?,
            }
        }
        match this.late_flag {
            // To obey it could pass a model that SPIN fails, and to ignore it would check what was not asked for.
            Some(flag) if this.search.is_some() => {
                Err(format!("SPIN ignores `{flag}` after the model's name; put the model last"))
            }
            _ => Ok(this),
        }
    }

    fn simulator_flag(&mut self, flag: &str) -> Result<(), String> {
        let is_counted = number(flag, "-n").or(number(flag, "-u")).is_some();
        match flag {
            "-t" | "-replay" => self.replays = true,
            "-p" | "-g" | "-l" | "-s" | "-r" | "-c" | "-i" | "-b" | "-B" => self.run_flags.push(flag.to_owned()),
            _ if is_counted => self.run_flags.push(flag.to_owned()),
            // Output is never indented, the seed is always printed, and `-noreduce` turns every optimisation off.
            "-T" | "-h" | "-o1" | "-o2" | "-o3" => {}
            "-a" => return Err("`-a` is not supported, since there is no `pan` to compile: use `-run`".to_owned()),
            _ if flag.starts_with("-E-I") && flag.len() > 4 => self.options.push(flag[2..].into()),
            _ if is_definition(flag) => self.options.push(flag.into()),
            _ => return Err(unsupported(flag, "")),
        }
        Ok(())
    }

    /// `-wN` is accepted and dropped, since every store sizes itself.
    fn verifier_flag(&mut self, flag: &str) -> Result<(), String> {
        if let Some((_, option)) = SPELLINGS.iter().find(|(flags, _)| flags.contains(&flag)) {
            self.options.push(option.into());
        } else if let Some(depth) = number(flag, "-m") {
            self.options.retain(|option| !option.to_string_lossy().starts_with("--max-depth="));
            let lowers = depth.parse().is_ok_and(|depth: usize| depth <= PAN_DEPTH);
            self.options.extend(lowers.then(|| format!("--max-depth={depth}").into()));
        } else if number(flag, "-DMA=").is_some() {
            self.options.push("--store=automaton".into());
        } else if let Some(mebibytes) = number(flag, "-DMEMLIM=") {
            self.options.push(format!("--max-memory={mebibytes}MiB").into());
        } else if is_definition(flag) {
            anstream::eprintln!(
                "warning: `{}` is ignored, since after `-run` it is for the C compiler; \
                 to define a macro of the model, put it before `-run`",
                escape_control(flag)
            );
        } else if number(flag, "-w").is_none() {
            return Err(unsupported(flag, " after `-run`"));
        }
        Ok(())
    }

    /// Our command line.
    fn words(self, searches: bool) -> Result<Vec<OsString>, String> {
        let Self { model, formula, mut options, run_flags, replays, .. } = self;
        let (command, operand) = match (model, formula) {
            (None, Some(formula)) if !searches && !replays && options.is_empty() && run_flags.is_empty() => {
                ("ltl", formula)
            }
            (_, Some(_)) => return Err("`-f FORMULA` prints a never claim, and takes nothing else".to_owned()),
            (None, None) => return Err("no model is named".to_owned()),
            (Some(model), None) if searches => {
                match run_flags.first().map(String::as_str).or(replays.then_some("-t")) {
                    Some(flag) => {
                        return Err(format!(
                            "`{flag}` before `-run` is for simulations; put a search's flags after it"
                        ));
                    }
                    None => ("verify", model),
                }
            }
            (Some(model), None) => {
                options.extend(run_options(&run_flags, replays)?.into_iter().map(OsString::from));
                (if replays { "replay" } else { "simulate" }, model)
            }
        };
        Ok([vec![command.into()], options, vec!["--".into(), operand]].concat())
    }
}

fn run_options(flags: &[String], replays: bool) -> Result<Vec<String>, String> {
    let has = |flag| flags.iter().any(|it| it == flag);
    let shown = PARTS.into_iter().filter(|(flag, _)| has(*flag));
    let unhidden = [("-b", "output"), ("-B", "end")].into_iter().filter(|(flag, _)| !has(*flag));
    let parts: String = shown.chain(unhidden).map(|(_, part)| format!(",{part}")).collect();
    let mut options = vec![format!("--show{}", parts.replacen(',', "=", 1))];
    options
        .extend([("-c", "--chart"), ("-i", "--interactive")].into_iter().filter(|it| has(it.0)).map(|it| it.1.into()));
    // SPIN has no limit, but a chart and a run that can be undone must be kept in memory.
    options.extend((!replays && !has("-c") && !has("-i")).then(|| format!("--max-steps={}", usize::MAX)));
    for flag in flags {
        let seed = number(flag, "-n").map(|seed| format!("--seed={seed}"));
        match seed.or(number(flag, "-u").map(|steps| format!("--max-steps={steps}"))) {
            Some(_) if replays => return Err(format!("`{flag}` is not supported with `-t`")),
            option => options.extend(option),
        }
    }
    Ok(options)
}

impl Selection {
    /// What `flag` turns on, if it is one of these.
    fn switch(&mut self, flag: &str) -> Option<&mut bool> {
        Some(match flag {
            "-a" => &mut self.acceptance,
            "-l" | "-DNP" => &mut self.progress,
            "-A" => &mut self.no_assertions,
            "-E" => &mut self.no_end_states,
            "-noclaim" | "-DNOCLAIM" => &mut self.no_claim,
            "-safety" | "-DSAFETY" => &mut self.safety,
            _ => return None,
        })
    }

    /// What SPIN would check of a model that has `stated` these properties: one claim at most, and then no end states.
    fn properties(&self, model: &Model, stated: &[String]) -> Result<Vec<String>, &'static str> {
        if self.safety && (self.acceptance || self.progress) {
            return Err("`-safety` rules out `-a` and `-l`");
        } else if self.progress && (self.acceptance || self.claim.is_some()) {
            return Err("`-l` rules out `-a` and `-ltl`");
        } else if self.no_claim && self.claim.is_some() {
            return Err("`-noclaim` rules out `-ltl`");
        }
        let states = |name| stated.iter().any(|it| it == name);
        let bare = |name: &String| name.strip_prefix("claim:").unwrap_or(name).to_owned();
        let is_never = |name: &String| model.never_claims().any(|it| it == name);
        // SPIN appends the claims of `ltl` blocks to the model, so any `never` block comes before them.
        let claims = stated.iter().filter(|name| !BUILT_IN.contains(&name.as_str())).map(bare);
        let first = claims.min_by_key(|name| !is_never(name)).filter(|_| !self.no_claim && !self.progress);
        let claim = self.claim.clone().or(first);
        let is_plain = claim.is_none() && !self.progress;
        // A `never` block takes the `accept` labels of processes for its own. A formula does not, though it does in SPIN.
        let seeks_acceptance = !self.safety && !self.progress && !claim.as_ref().is_some_and(is_never);
        let built_in = [
            ("assertions", !self.no_assertions),
            ("end-states", is_plain && !self.no_end_states),
            ("acceptance", seeks_acceptance && states("acceptance")),
            ("progress", self.progress),
            ("trace", states("trace")),
        ];
        let claim = claim.map(|name| format!("claim:{name}"));
        Ok(built_in.into_iter().filter(|it| it.1).map(|(name, _)| name.to_owned()).chain(claim).collect())
    }
}

fn search(mut arguments: verify::Arguments, selection: &Selection) -> Result<ExitCode, Error> {
    let model = arguments.source.load()?;
    let stated = model.property_names()?;
    arguments.check = selection.properties(&model, &stated).map_err(|conflict| Error::Usage(conflict.to_owned()))?;
    arguments.check.push("none".to_owned());
    let report = verify::check(&model, &arguments)?;

    let is_skipped = |name: &&String| report.properties().iter().all(|property| property.name() != *name);
    let skipped: Vec<_> = stated.iter().filter(is_skipped).map(String::as_str).collect();
    if !skipped.is_empty() {
        console::print(format_args!(
            "not checked, as in SPIN: {}; `cargo spin verify` checks them all",
            skipped.join(", ")
        ))?;
    }
    console::print(totals(&report))?;
    Ok(crate::status(report.verdict()))
}

/// The lines of `pan` that scripts look for. It stops at its first error, so it counts at most one.
fn totals(report: &Report) -> String {
    let statistics = report.statistics();
    let errors = match (report.verdict(), report.reason()) {
        (Verdict::Violated, _) => "1",
        (Verdict::Holds, _) | (_, Some(Reason::Lossy { .. })) => "0",
        // Our steps and our memory are not those of `pan`, which may find an error within the same limit.
        (Verdict::Incomplete, _) => "unknown",
    };
    let warning = match report.reason() {
        Some(Reason::DepthLimit(_)) => "error: max search depth too small\nWarning: Search not completed\n",
        Some(_) => "Warning: Search not completed\n",
        None => "",
    };
    let (size, depth, states) = (statistics.state_size, statistics.depth, report.exact_states());
    let transitions = match report.engine() {
        Engine::Explicit => format!("\n{:9} transitions", statistics.transitions),
        _ => String::new(),
    };
    format!(
        "\n{warning}State-vector {size} byte, depth reached {depth}, errors: {errors}\n\
         {states:>9} states, stored{transitions}"
    )
}
