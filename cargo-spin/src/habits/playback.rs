//! The flags of a simulation or a replay.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use spin_dsl::__private::BUILT_IN;
use spin_dsl::Error;
use spin_lang::ir::Dialect;

use super::{Target, is_among, number};
use crate::{Command, console, replay, trails};

/// The flags that each show one more part of a run.
const PARTS: [(&str, &str); 5] =
    [("-p", "steps"), ("-g", "globals"), ("-l", "locals"), ("-s", "sends"), ("-r", "receives")];

#[derive(Default)]
pub(super) struct Playback {
    /// The flags that were given, as `spin` spells them.
    flags: Vec<String>,
    file: Option<PathBuf>,
    /// Where `pan` has its trails. The empty path is the current directory.
    pub(super) directory: PathBuf,
}

impl Playback {
    /// Takes a flag of `spin`, if it is for a simulation or a replay.
    pub(super) fn take(&mut self, flag: &str) -> bool {
        let is_taken = is_among(flag, "-t -t# -replay -p -g -l -s -r -c -M -i -b -B -n# -u# -j#");
        if is_taken {
            self.flags.push(flag.to_owned());
        }
        is_taken
    }

    /// Takes a flag of `pan`, if it asks for a replay.
    pub(super) fn take_from_pan(&mut self, flag: &str) -> bool {
        let flags = match flag {
            "-r" | "-g" => "-t -p".to_owned(),
            "-C" => "-t -c".to_owned(),
            "-S" => "-t -B".to_owned(),
            _ => number(flag, "-r").map(|number| format!("-t{number} -p")).unwrap_or_default(),
        };
        flags.split(' ').all(|flag| self.take(flag))
    }

    pub(super) fn replay_file(&mut self, file: PathBuf) {
        self.file = Some(self.directory.join(file));
    }

    /// Warns that a search ignores these flags. That matters most for `-l`, which after `-run` seeks non-progress cycles.
    pub(super) fn warn_of_being_unused(&self) {
        if let Some(flag) = self.flags.iter().find(|flag| number(flag, "-n").is_none()) {
            console::warn(format_args!(
                "as in SPIN, `{flag}` is ignored, since here it is for simulations; \
                 the flags of a search go after `-run` or `./pan`"
            ));
        }
    }

    pub(super) fn run(&self, target: &Target) -> Result<ExitCode, Error> {
        let mut options = self.style();
        let max_steps = self.number("-u");
        if self.file.is_some() || self.has("-t -t# -replay") {
            options.extend(max_steps.map(|steps| format!("--max-steps={steps}")));
            // `spin` has no flag to say that the trail was found with `pan -q`, and no other trail is affected.
            options.push(format!("-D{}", Dialect::END_EMPTY));
            let Command::Replay(arguments) = target.command("replay", options.into_iter().map(OsString::from)) else {
                unreachable!("that is the command")
            };
            // As in SPIN, a replay succeeds whatever the trail shows, so that `make` goes on.
            return self.replay(&arguments).map(|()| ExitCode::SUCCESS);
        }
        // SPIN has no limit, but a chart and a run that can be undone must be kept in memory.
        let max_steps = max_steps.or((!self.has("-c -M -i")).then_some(usize::MAX));
        options.extend(max_steps.map(|steps| format!("--max-steps={steps}")));
        options.extend(self.flags.iter().filter_map(|flag| number(flag, "-n")).map(|seed| format!("--seed={seed}")));
        target.command("simulate", options.into_iter().map(OsString::from)).run()
    }

    fn replay(&self, arguments: &replay::Arguments) -> Result<(), Error> {
        let source = &arguments.source;
        let model = source.load()?;
        let mut trail = match (&self.file, self.number("-t")) {
            (Some(file), _) => trails::load_for_script(file)?,
            (None, Some(number)) => trails::load(self.directory.join(source.pan_trail(Some(number), "trail")))?,
            (None, None) => source.latest_trail(&self.directory)?,
        };
        let stated = model.property_names()?;
        if let Some(claim) =
            trail.property().filter(|name| !BUILT_IN.contains(name) && !stated.iter().any(|it| it == name))
        {
            console::warn(format_args!("the model has no claim `{claim}`, so only the steps are replayed"));
            trail = trail.without_property();
        }
        replay::show(&model, &trail, arguments).map(drop)
    }

    /// Our options for how the run is shown.
    fn style(&self) -> Vec<String> {
        let shown = PARTS.into_iter().filter(|(flag, _)| self.has(flag));
        let unhidden = [("-b", "output"), ("-B", "end")].into_iter().filter(|(flag, _)| !self.has(flag));
        let parts: String = shown.chain(unhidden).map(|(_, part)| format!(",{part}")).collect();
        let mut options = vec![format!("--show{}", parts.replacen(',', "=", 1))];
        let forms = [("-c", "--chart"), ("-M", "--chart=mermaid"), ("-i", "--interactive")];
        options.extend(forms.into_iter().filter(|(flag, _)| self.has(flag)).map(|(_, option)| option.to_owned()));
        options.extend(self.number("-j").map(|steps| format!("--skip={steps}")));
        options
    }

    fn has(&self, list: &str) -> bool {
        self.flags.iter().any(|flag| is_among(flag, list))
    }

    /// The number in the last flag with this `prefix`. To SPIN, 0 is the same as none.
    fn number(&self, prefix: &str) -> Option<usize> {
        self.flags.iter().rev().find_map(|flag| number(flag, prefix)).filter(|&number| number > 0)
    }
}
