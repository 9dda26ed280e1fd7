//! The Markdown files of the repository's root and of `docs/`.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub(crate) const ROOT: &str = "../..";

/// Each page's path and text, in the order of their paths.
pub(crate) fn all() -> io::Result<Vec<(PathBuf, String)>> {
    let entries = fs::read_dir(ROOT)?.chain(fs::read_dir(Path::new(ROOT).join("docs"))?);
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    paths.into_iter().map(|path| fs::read_to_string(&path).map(|text| (path, text))).collect()
}
