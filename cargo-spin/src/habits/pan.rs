//! Both ends of the hand-over from `spin -a` to `./pan`.
//!
//! `pan` runs `cargo-spin --pan DIRECTORY FINGERPRINT OPTIONS.. -- MODEL DEFINITIONS.. ARGUMENTS..`. SPIN compiles the model
//! into its verifier, and ours reads it again. So the fingerprint makes sure that it is still the same.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, io};

use spin_dsl::{Error, Verdict};
use spin_lang::{Diagnostics, Disk, Files, Sources};

use super::pan_flags::{PanFlags, Task};
use super::{Target, pan_c};
use crate::source::Source;

/// The first argument that `pan` gives us.
pub(crate) const MARK: &str = "--pan";

/// Writes `pan.c`, if the model has no mistakes.
pub(super) fn generate(target: &Target) -> Result<(), Error> {
    let source = target.source();
    source.load()?.property_names()?;
    let program = env::current_exe().map_err(|cause| Error::Usage(format!("cannot locate `cargo-spin`: {cause}")))?;
    let head = [program.into(), MARK.into(), current_directory()?.into(), fingerprint(&source)?.into()];
    pan_c::write(&[&head[..], &target.options, &["--".into(), target.model.clone()]].concat())
}

/// Does the work of `pan`, which has passed these `words` after the [`MARK`].
pub(crate) fn run(words: Vec<OsString>) -> Result<ExitCode, Error> {
    let mut words = words.into_iter().peekable();
    let (directory, expected) = (words.next(), words.next());
    let options = words.by_ref().take_while(|word| word != "--").collect();
    let (Some(directory), Some(expected), Some(model)) = (directory.map(PathBuf::from), expected, words.next()) else {
        return Err(Error::Usage(format!("`{MARK}` is only for the `pan.c` that `-a` writes")));
    };
    let target = Target { model, options };
    let mut flags = PanFlags::default();
    let here = current_directory()?;
    if here != directory {
        flags.playback.directory = here;
    }
    flags.read(&mut words).map_err(Error::Usage)?;
    if let Some(file) = words.next_if(|_| flags.task == Task::Replay) {
        flags.playback.replay_file(file.into());
        flags.read(&mut words).map_err(Error::Usage)?;
    }
    if let Some(word) = words.next() {
        return Err(Error::Usage(format!("`{}` is no flag of `pan`, whose model is built in", word.display())));
    }
    if env::set_current_dir(&directory).is_err() || !fingerprint(&target.source()).is_ok_and(|it| expected == *it) {
        return Err(Error::Usage(format!(
            "`{}` or a file that it needs has changed or gone since `-a`: generate and compile `pan.c` again",
            directory.join(&target.model).display()
        )));
    }
    // Makefiles count on `pan` to succeed when it finds an error. A search that was cut short must not pass for one that
    // has found none, since it leaves no trail either.
    super::verify(&target, &flags, |search| {
        if search.errors.is_some() { ExitCode::SUCCESS } else { crate::status(Verdict::Incomplete) }
    })
}

fn current_directory() -> Result<PathBuf, Error> {
    env::current_dir().map_err(|cause| Error::Read { path: ".".into(), cause })
}

/// A hash of all the files that the model is read from.
fn fingerprint(source: &Source) -> Result<String, Error> {
    struct Hashing(DefaultHasher);

    impl Files for Hashing {
        fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
            Disk.read(path).inspect(|bytes| bytes.hash(&mut self.0))
        }
    }

    let (mut files, mut sources) = (Hashing(DefaultHasher::new()), Sources::default());
    let root = match source.joined_text()? {
        Some(text) => sources.add("", &text, 1),
        None => {
            let bytes = files.read(&source.model).map_err(|cause| Error::Read { path: source.model.clone(), cause })?;
            sources.add(&source.model.to_string_lossy(), &spin_lang::decode(&bytes), 1)
        }
    };
    spin_lang::parse(&mut sources, root, &source.preprocessor(), &mut files, &mut Diagnostics::default());
    Ok(format!("{:016x}", files.0.finish()))
}
