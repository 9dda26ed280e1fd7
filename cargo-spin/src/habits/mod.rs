//! SPIN's own flags, so that course notes, scripts and Makefiles carry over.
//!
//! They are translated into a command of ours. A flag that changes only SPIN's output or tuning is dropped. One that
//! changes the meaning is implemented or refused, and never dropped.

mod definitions;
mod formula;
pub(crate) mod pan;
mod pan_c;
mod pan_flags;
mod playback;
mod search;
mod selection;
mod spin_flags;

use std::ffi::OsString;
use std::process::ExitCode;

use spin_dsl::Error;

use self::pan_flags::{PanFlags, Task};
use self::spin_flags::SpinFlags;
use crate::source::Source;
use crate::{Command, console};

pub(crate) fn run(words: Vec<OsString>) -> Result<ExitCode, Error> {
    let generates = spin_flags::generates(&words);
    if generates {
        // This comes first, so that no mistake leaves the `pan.c` of another model for a script to compile.
        pan_c::remove()?;
    }
    let SpinFlags { model, formula, mut options, playback, verifier, slices, lists, shows_version } =
        SpinFlags::of(words, generates).map_err(Error::Usage)?;
    if shows_version {
        return version();
    }
    let Some(model) = model else {
        let formula = formula.filter(|_| verifier.is_none()).ok_or(Error::Usage("no model is named".to_owned()))?;
        return Command::of(["ltl".into(), "--".into(), formula.into()]).run();
    };
    // The claim that SPIN makes of the formula matches the runs that satisfy it.
    options.extend(formula.map(|formula| format!("--ltl=!({formula})").into()));
    let target = Target { model, options };
    if generates || verifier.is_some() {
        playback.warn_of_being_unused();
    }
    match verifier {
        Some(flags) => verify(&target, &flags, |search| crate::status(search.verdict)),
        None if generates => pan::generate(&target).map(|()| ExitCode::SUCCESS),
        None if slices => target.command("slice", []).run(),
        None if lists => {
            target.source().load().map(drop)?;
            console::warn("the model has no mistakes, but SPIN's tables of symbols and channels are not available");
            Ok(ExitCode::SUCCESS)
        }
        None => playback.run(&target),
    }
}

/// Does what `pan` does with these `flags`.
fn verify(target: &Target, flags: &PanFlags, status: fn(search::Outcome) -> ExitCode) -> Result<ExitCode, Error> {
    match flags.task {
        Task::Search => search::run(target, flags).map(status),
        Task::Replay => flags.playback.run(target),
        Task::Graph => target.command("graph", []).run(),
        Task::Version => version(),
    }
}

fn version() -> Result<ExitCode, Error> {
    Command::of(["--version".into()]).run()
}

/// A model, and our options that say how to read it. Each option is one word.
struct Target {
    model: OsString,
    options: Vec<OsString>,
}

impl Target {
    fn command(&self, name: &str, options: impl IntoIterator<Item = OsString>) -> Command {
        let own = self.options.iter().cloned().chain(["--".into(), self.model.clone()]);
        Command::of([name.into()].into_iter().chain(options).chain(own))
    }

    fn source(&self) -> Source {
        let Command::Slice(arguments) = self.command("slice", []) else { unreachable!("that is the command") };
        arguments.source
    }
}

/// The number in a flag such as `-m500`. One that is too large counts as the largest.
fn number(flag: &str, prefix: &str) -> Option<usize> {
    let digits = flag.strip_prefix(prefix).filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()))?;
    Some(digits.parse().unwrap_or(usize::MAX))
}

/// Whether `flag` is among the words of `list`, in which `-m#` stands for `-m` with any number.
fn is_among(flag: &str, list: &str) -> bool {
    list.split(' ').any(|word| word.strip_suffix('#').map_or(word == flag, |prefix| number(flag, prefix).is_some()))
}

/// The word after `flag`.
fn operand(flag: &str, words: &mut impl Iterator<Item = OsString>) -> Result<OsString, String> {
    words.next().ok_or_else(|| format!("`{flag}` needs a value after it"))
}

fn is_flag(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

fn unsupported(flag: &str, place: &str) -> String {
    format!("`{flag}` is not supported{place}; docs/command-line.md lists the flags that are")
}
