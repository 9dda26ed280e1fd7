//! Which file a trail is in. `verify` names it `MODEL.trail.json`, and a search with SPIN's flags names it as `pan` does.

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
    pub(crate) fn latest_trail(&self, directory: &Path) -> PathBuf {
        let paths =
            [self.default_trail(), extended(&self.model, ".trail"), directory.join(self.pan_trail(None, "trail"))];
        let dated =
            paths.into_iter().filter_map(|path| Some((is_ours(&path), path.metadata().ok()?.modified().ok(), path)));
        dated.max().map_or_else(|| self.default_trail(), |(.., path)| path)
    }
}

/// The trail that a script means by `file`: that, unless only `verify` has left one of ours under its longer name.
pub(crate) fn named(file: &Path) -> PathBuf {
    let longer = extended(file, ".json");
    if longer.exists() && !is_ours(file) { longer } else { file.to_owned() }
}

pub(crate) fn load(path: PathBuf) -> Result<Trail, Error> {
    Trail::load(&path).map_err(|cause| Error::Read { path, cause })
}

fn is_ours(path: &Path) -> bool {
    Trail::load(path).is_ok()
}

fn extended(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
