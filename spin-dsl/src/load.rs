//! Reading Promela at run time.

use std::path::{Path, PathBuf};

use spin_lang::{Disk, Files, Preprocessor, Text};

use crate::{Error, Model};

/// Reads Promela with definitions and include directories. It comes from [`Model::loader`].
#[derive(Clone, Debug, Default)]
#[must_use = "a loader does nothing until `load` or `parse` is called"]
pub struct Loader {
    preprocessor: Preprocessor,
}

impl Loader {
    /// Defines a macro, as `-D name=value` does.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.preprocessor.definitions.push((name.into(), value.to_string()));
        self
    }

    /// Adds a directory to look for includes in, as `-I` does.
    pub fn include_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.preprocessor.include_dirs.push(directory.into());
        self
    }

    /// The model in a file.
    ///
    /// # Errors
    /// If the file cannot be read, or the model has mistakes.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model, Error> {
        let path = path.as_ref();
        let bytes = Disk.read(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
        self.compile(&path.to_string_lossy(), &spin_lang::decode(&bytes))
    }

    /// The model that `text` spells out. Its includes are relative to the current directory.
    ///
    /// # Errors
    /// If the model has mistakes.
    pub fn parse(&self, text: &str) -> Result<Model, Error> {
        self.compile("<model>", text)
    }

    fn compile(&self, file: &str, text: &str) -> Result<Model, Error> {
        Model::compile(Text { file, first_line: 1, text }, &self.preprocessor, &mut Disk, None)
    }
}
