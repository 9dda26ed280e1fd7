//! The arguments that say which model is meant, and the files that belong with it.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use spin_dsl::ltl::Ltl;
use spin_dsl::{Checker, Error, Model, Trail};

#[derive(Args)]
pub(crate) struct Source {
    /// The Promela file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Add this formula to the model's. Its text is its name
    #[arg(long, value_name = "FORMULA")]
    ltl: Vec<String>,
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
        let definitions =
            self.definitions.iter().map(|definition| definition.split_once('=').unwrap_or((definition, "1")));
        let loader = definitions.fold(Model::loader(), |loader, (name, value)| loader.define(name, value));
        let loader = self.include_dirs.iter().fold(loader, |loader, directory| loader.include_dir(directory));
        let mut model = loader.load(&self.model)?;
        self.ltl.iter().for_each(|formula| model.ltl(formula, Ltl::from_promela(formula)));
        if let Some(warnings) = model.warnings() {
            anstream::eprintln!("{}", warnings.coloured());
        }
        Ok(model)
    }

    /// `checker`, for only what `--check` names and the added formulas, if it names anything.
    pub(crate) fn select<'m>(&self, checker: Checker<'m>, check: &[String]) -> Checker<'m> {
        if check.is_empty() { checker } else { checker.only(check.iter().filter(|it| *it != "none").chain(&self.ltl)) }
    }

    /// Where its trail is unless the user says. SPIN's own end in `.trail`.
    pub(crate) fn default_trail(&self) -> PathBuf {
        let mut path = self.model.clone().into_os_string();
        path.push(".trail.json");
        path.into()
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
        words.extend(self.ltl.iter().flat_map(|formula| ["--ltl".to_owned(), formula.clone()]));
        let arguments = shlex::try_join(words.iter().map(String::as_str)).expect("no argument has a null byte");
        let of = trail.property().map(|name| format!(" of `{name}`")).unwrap_or_default();
        Some(format!("wrote the trail{of} to {}\n  to go through it: cargo spin replay {arguments}", path.display()))
    }
}
