//! Reads a log from a file with one JSON value on each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

/// A log could not be read.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum BadLog {
    /// Its file could not be read.
    #[error("cannot read `{}`: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        #[source]
        cause: io::Error,
    },
    /// A line of it is no event.
    #[error("{}:{line}: this line is no event: {cause}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// The number of the line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
}

/// `unwrap` shows this, so it is the message that people should read.
impl std::fmt::Debug for BadLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// The events in a file of JSON Lines, in UTF-8. Blank lines and a byte-order mark are skipped.
///
/// # Errors
/// If the file cannot be read, or a line is not one `E`.
pub fn read_json_lines<E: DeserializeOwned>(path: impl AsRef<Path>) -> Result<Vec<E>, BadLog> {
    let path = path.as_ref();
    let unreadable = |cause| BadLog::Read { path: path.to_owned(), cause };
    let mut events = Vec::new();
    for (bytes, line) in BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n').zip(1..) {
        let bad = |cause| BadLog::Line { path: path.to_owned(), line, cause };
        let text = String::from_utf8(bytes.map_err(unreadable)?).map_err(|_| bad("it is not UTF-8".to_owned()))?;
        // Files that have been joined have a mark on later lines too.
        let text = text.trim_start_matches('\u{feff}').trim_end();
        if !text.is_empty() {
            // To the parser every line is the first.
            let describe = |error: serde_json::Error| error.to_string().replace(" at line 1 column ", " at column ");
            events.push(serde_json::from_str(text).map_err(describe).map_err(bad)?);
        }
    }
    Ok(events)
}
