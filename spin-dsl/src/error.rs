//! Why a model cannot be checked.

use std::fmt;
use std::path::PathBuf;

/// A model could not be read, or a check could not be started.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model's file could not be read.
    #[error("cannot read `{}`: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        #[source]
        cause: std::io::Error,
    },
    /// The model has mistakes.
    #[error("{0}")]
    Model(Diagnostics),
    /// A trail is no run of the model, or no longer shows what it did.
    #[error(transparent)]
    Misfit(#[from] crate::Misfit),
    /// A search could not see every run, so what it has found would not cover the model.
    #[error("the search is incomplete: {0}")]
    Incomplete(crate::Reason),
    /// The model was put together wrongly, or the options do not fit it.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    pub(crate) fn usage(cause: impl fmt::Display) -> Self {
        Self::Usage(cause.to_string())
    }
}

/// The value of `result`, for the methods that panic where their `try_` forms give an error.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// `unwrap` shows this, so it is the message that people should read.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

/// Errors or warnings about a model's text. They print with excerpts of it.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    pub(crate) list: Box<spin_lang::Diagnostics>,
    pub(crate) sources: spin_lang::Sources,
}

impl Diagnostics {
    /// The text, with a terminal's colours.
    pub fn coloured(&self) -> String {
        self.list.render(&self.sources, true)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.list.render(&self.sources, false))
    }
}
