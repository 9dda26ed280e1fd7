//! The arguments that say which model is meant, and the files that belong with it.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use spin_dsl::ltl::Ltl;
use spin_dsl::{Checker, Error, Model, Trail};
use spin_lang::Preprocessor;

#[derive(Args)]
pub(crate) struct Source {
    /// The Promela file
    #[arg(value_hint = ValueHint::FilePath)]
    pub(crate) model: PathBuf,
    /// Read this file after the model, such as one with a never claim
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    append: Option<PathBuf>,
    /// Add this formula to the model's. Its text is its name
    #[arg(long, value_name = "FORMULA")]
    pub(crate) ltl: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    definitions: Vec<String>,
    /// Look for includes here too
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
}

impl Source {
    /// The model, once any warnings about it are shown.
    pub(crate) fn load(&self) -> Result<Model, Error> {
        let Preprocessor { definitions, include_dirs } = self.preprocessor();
        let loader = definitions.into_iter().fold(Model::loader(), |loader, (name, value)| loader.define(name, value));
        let loader = include_dirs.into_iter().fold(loader, |loader, directory| loader.include_dir(directory));
        let mut model = match self.joined_text()? {
            None => loader.load(&self.model)?,
            Some(text) => loader.parse(&text)?,
        };
        self.ltl.iter().for_each(|formula| model.ltl(formula, Ltl::from_promela(formula)));
        if let Some(warnings) = model.warnings() {
            anstream::eprintln!("{}", warnings.coloured());
        }
        Ok(model)
    }

    pub(crate) fn preprocessor(&self) -> Preprocessor {
        let definitions = self.definitions.iter().map(|it| it.split_once('=').unwrap_or((it, "1")));
        let definitions = definitions.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Preprocessor { definitions, include_dirs: self.include_dirs.clone() }
    }

    /// If a file is appended to the model, a text that includes the two, which is also how SPIN joins them.
    pub(crate) fn joined_text(&self) -> Result<Option<String>, Error> {
        let include = |path: &PathBuf| match path.to_str().filter(|name| !name.contains(['"', '\n'])) {
            Some(name) => Ok(format!("#include \"{name}\"\n")),
            None => Err(Error::Usage(format!("the name `{}` cannot stand in an `#include`", path.display()))),
        };
        self.append.as_ref().map(|appended| [&self.model, appended].into_iter().map(include).collect()).transpose()
    }

    /// `checker`, for only what `--check` names and the added formulas, if it names anything.
    pub(crate) fn select<'m>(&self, checker: Checker<'m>, check: &[String]) -> Checker<'m> {
        if check.is_empty() { checker } else { checker.only(check.iter().filter(|it| *it != "none").chain(&self.ltl)) }
    }

    /// Writes a file with `write`, unless that is the model itself.
    pub(crate) fn write_beside(&self, path: &Path, write: impl FnOnce() -> std::io::Result<()>) -> Result<(), String> {
        let is_model = path.canonicalize().is_ok_and(|path| self.model.canonicalize().is_ok_and(|it| it == path));
        let written = if is_model { Err(std::io::Error::other("it is the model")) } else { write() };
        written.map_err(|cause| format!("cannot write `{}`: {cause}", path.display()))
    }

    /// Saves `trail`, and says how to replay it. A failure is only a warning, since the result stands without it.
    pub(crate) fn save(&self, trail: &Trail, path: &Path) -> Option<String> {
        let saved = self.write_beside(path, || trail.save(path));
        saved.inspect_err(|error| anstream::eprintln!("warning: {error}")).ok()?;

        let text = |path: &Path| path.display().to_string();
        let mut words = vec![text(&self.model)];
        words.extend((path != self.default_trail()).then(|| text(path)));
        words.extend(self.definitions.iter().map(|definition| format!("-D{definition}")));
        words.extend(self.include_dirs.iter().map(|directory| format!("-I{}", directory.display())));
        words.extend(self.append.iter().flat_map(|file| ["--append".to_owned(), text(file)]));
        words.extend(self.ltl.iter().flat_map(|formula| ["--ltl".to_owned(), formula.clone()]));
        let arguments = shlex::try_join(words.iter().map(String::as_str)).expect("no argument has a null byte");
        let of = trail.property().map(|name| format!(" of `{name}`")).unwrap_or_default();
        Some(format!("wrote the trail{of} to {}\n  to go through it: cargo spin replay {arguments}", path.display()))
    }
}
