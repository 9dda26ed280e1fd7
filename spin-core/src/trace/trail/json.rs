//! Trails as JSON.
//!
//! A version only ever gains fields that older readers may ignore. Any other change takes a new version, and files of
//! every earlier one must still be read.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{End, Trail};

const FORMAT: &str = "spin-dsl-trail";
const VERSION: u64 = 1;

/// Why a text is not a trail.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum NotATrail {
    #[error("it is not a trail of spin-dsl (SPIN's own trails cannot be replayed: verify the model to get one)")]
    Foreign,
    #[error("it has version {0} of the trail format, and this release reads only version {VERSION}")]
    Version(u64),
    #[error("the trail is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("the trail is damaged: its cycle starts after its last step")]
    Cycle,
}

/// What is read first, since the rest may mean something else in another version.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize)]
struct File<'a> {
    format: &'a str,
    version: u64,
    #[serde(flatten)]
    trail: &'a Trail,
}

impl Trail {
    /// The trail as versioned JSON.
    pub fn to_json(&self) -> String {
        let file = File { format: FORMAT, version: VERSION, trail: self };
        serde_json::to_string_pretty(&file).expect("a trail has only strings and numbers") + "\n"
    }

    /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
    ///
    /// # Errors
    /// If it is no trail, is damaged, or has a later version of the format.
    pub fn from_json(text: &str) -> Result<Self, NotATrail> {
        if !text.trim_start().starts_with('{') {
            return Err(NotATrail::Foreign);
        }
        let Header { format, version } = serde_json::from_str(text)?;
        let trail: Self = match version.filter(|_| format.as_deref() == Some(FORMAT)) {
            None => return Err(NotATrail::Foreign),
            Some(VERSION) => serde_json::from_str(text)?,
            Some(version) => return Err(NotATrail::Version(version)),
        };
        if matches!(trail.ending, End::Cycle(start) if start > trail.len()) { Err(NotATrail::Cycle) } else { Ok(trail) }
    }

    /// Reads a file that [`Self::save`] wrote.
    ///
    /// # Errors
    /// If it cannot be read, or with a [`NotATrail`] inside, if it is no trail.
    pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        require_file(path)?;
        Self::from_json(&spin_lang::decode(&std::fs::read(path)?))
            .map_err(|it| io::Error::new(io::ErrorKind::InvalidData, it))
    }

    /// Writes the trail to a file, atomically: whatever happens, that has either all of it or what it had before.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        require_file(path)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        // The error would name the temporary file, which the user has never heard of.
        let mut file = builder.tempfile_in(path.parent().unwrap_or(path)).map_err(|error| error.kind())?;
        file.write_all(self.to_json().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}

/// A device could be read for ever, and renaming onto one would replace it.
fn require_file(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => Ok(()),
    }
}
