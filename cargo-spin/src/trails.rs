//! Which file a trail is in. `verify` names it `MODEL.trail.json`, and a search with SPIN's flags names it as `pan` does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use spin_dsl::{Error, Trail};

use crate::source::Source;

impl Source {
    /// Where `verify` saves its trail unless the user says. It never replaces one of SPIN's.
    pub(crate) fn default_trail(&self) -> PathBuf {
        extended(&self.model, ".trail.json")
    }

    /// What `pan` calls a trail. It writes that in the current directory, wherever the model is.
    pub(crate) fn pan_trail(&self, number: Option<usize>, suffix: &str) -> PathBuf {
        let number = number.map(|it| it.to_string()).unwrap_or_default();
        extended(self.model.file_name().unwrap_or_default().as_ref(), &format!("{number}.{suffix}"))
    }

    /// The newest trail of ours that `verify` has left, or `pan` in `directory` or beside the model.
    pub(crate) fn latest_trail(&self, directory: &Path) -> Result<Trail, Error> {
        let paths =
            [self.default_trail(), extended(&self.model, ".trail"), directory.join(self.pan_trail(None, "trail"))];
        let dated = paths.into_iter().filter_map(|path| Some((path.metadata().ok()?.modified().ok(), path)));
        let mut newest_first = BTreeSet::from_iter(dated).into_iter().rev().map(|(_, path)| load(path));
        let newest = newest_first.next().unwrap_or_else(|| load(self.default_trail()));
        // A file that does not load may be SPIN's own, which is passed over.
        newest.or_else(|error| newest_first.find(Result::is_ok).unwrap_or(Err(error)))
    }
}

/// The trail that a script means by `file`: that file if it is one of ours, or else `FILE.json` if `verify` has left it.
pub(crate) fn load_for_script(file: &Path) -> Result<Trail, Error> {
    let longer = extended(file, ".json");
    load(file.to_owned()).or_else(|error| if longer.exists() { load(longer) } else { Err(error) })
}

pub(crate) fn load(path: PathBuf) -> Result<Trail, Error> {
    Trail::load(&path).map_err(|cause| Error::Read { path, cause })
}

fn extended(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
