//! The flags of `spin` itself. As in SPIN, those after `-run` are the verifier's, and may mean something else.

use std::ffi::OsString;
use std::path::Path;

use spin_lang::ir::Dialect;
use spin_lang::{Disk, Files};

use super::pan_flags::PanFlags;
use super::playback::Playback;
use super::{formula, is_among, is_flag, operand, unsupported};
use crate::console;

/// The flags that change only SPIN's output, or the optimisations in its verifier.
const DROPPED: &str = "-T -h -v -w -W -X -Y -q# -o1 -o2 -o3 -o4 -o5 -simulate";

const SEARCH: [&str; 2] = ["-run", "-search"];

#[derive(Default)]
pub(super) struct SpinFlags {
    pub(super) model: Option<OsString>,
    /// That of `-f` or `-F`, with the parentheses that give it SPIN's meaning.
    pub(super) formula: Option<String>,
    /// Our options that say how to read the model.
    pub(super) options: Vec<OsString>,
    pub(super) playback: Playback,
    /// What follows `-run`.
    pub(super) verifier: Option<PanFlags>,
    pub(super) slices: bool,
    pub(super) lists: bool,
    pub(super) shows_version: bool,
}

/// Whether `words` ask for a `pan.c`. This does not need them to be free of mistakes.
pub(super) fn generates(words: &[OsString]) -> bool {
    words.iter().any(|word| word == "-a") && !words.iter().any(|word| SEARCH.iter().any(|it| word == it))
}

impl SpinFlags {
    pub(super) fn of(words: Vec<OsString>, generates: bool) -> Result<Self, String> {
        let (mut this, mut words) = (Self::default(), words.into_iter().peekable());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            match &this.model {
                None if !is_flag(&word) => this.model = Some(word),
                Some(first) if !is_flag(&word) => {
                    return Err(format!("there can be only one model, not `{}` and `{text}`", first.display()));
                }
                Some(_) if generates && text != "-a" => {
                    console::warn(format_args!("as in SPIN, `{text}` and all else after the model's name is ignored"));
                    break;
                }
                // To obey it could pass a model that SPIN fails, and to ignore it would check what was not asked for.
                Some(_) if this.verifier.is_some() || SEARCH.contains(&&*text) => {
                    return Err(format!("SPIN ignores `{text}` after the model's name; put the model last"));
                }
                _ if SEARCH.contains(&&*text) => this.verifier.insert(PanFlags::after_run()).read(&mut words)?,
                _ => this.flag(&text, &mut words)?,
            }
        }
        if this.formula.is_some() && this.options.iter().any(|it| it.as_encoded_bytes().starts_with(b"--append=")) {
            return Err("`-N` rules out `-f` and `-F`, since each gives the claim".to_owned());
        }
        this.formula = this.formula.as_deref().map(formula::with_spin_grouping);
        Ok(this)
    }

    fn flag(&mut self, flag: &str, words: &mut impl Iterator<Item = OsString>) -> Result<(), String> {
        match flag {
            "-a" => {}
            "-A" => self.slices = true,
            "-d" | "-C" => self.lists = true,
            "-V" => self.shows_version = true,
            "-m" => self.options.push(format!("-D{}", Dialect::LOSE_MESSAGES).into()),
            "-f" => self.formula = Some(operand(flag, words)?.to_string_lossy().into_owned()),
            "-F" => self.formula = Some(first_line(operand(flag, words)?.as_ref())?),
            "-N" => self.options.push(OsString::from_iter(["--append=".into(), operand(flag, words)?])),
            "-k" => self.playback.replay_file(operand(flag, words)?.into()),
            _ if is_among(flag, DROPPED) || self.playback.take(flag) => {}
            _ if flag.strip_prefix("-P").is_some_and(is_c_preprocessor) => {}
            _ => {
                let passed = flag.strip_prefix("-E").map_or(vec![flag], |rest| rest.split_whitespace().collect());
                let may_pass = flag.starts_with("-E-") || !flag.starts_with("-E") && !flag.starts_with("-I");
                if !(may_pass && passed.into_iter().all(|it| self.preprocessor_flag(it))) {
                    return Err(unsupported(flag, ""));
                }
            }
        }
        Ok(())
    }

    /// Takes a flag of the C preprocessor, if it is one that ours has.
    fn preprocessor_flag(&mut self, flag: &str) -> bool {
        match flag.split_at_checked(2) {
            Some(("-D" | "-I", rest)) if !rest.is_empty() => self.options.push(flag.into()),
            Some(("-U", name)) if !name.is_empty() => self.options.retain(|option| {
                option.to_string_lossy().strip_prefix("-D").and_then(|it| it.split(['=', '(']).next()) != Some(name)
            }),
            _ => return false,
        }
        true
    }
}

/// Whether `command` does no more than the preprocessor that is built in.
fn is_c_preprocessor(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str());
    program.is_some_and(|name| is_among(name, "cpp cc gcc clang cpp-# gcc-# clang-#"))
        && words.all(|word| is_among(word, "-E -x c -xc -std=gnu# -std=c#"))
}

fn first_line(path: &Path) -> Result<String, String> {
    let bytes = Disk.read(path).map_err(|cause| format!("cannot read `{}`: {cause}", path.display()))?;
    Ok(spin_lang::decode(&bytes).lines().next().unwrap_or_default().to_owned())
}
