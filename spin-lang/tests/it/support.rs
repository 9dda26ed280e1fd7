//! Parses models held in memory.

use std::io;
use std::path::Path;

use spin_lang::ast::{Item, Model, Statement};
use spin_lang::{Diagnostics, Files, Macros, Preprocessor, Sources};

use crate::outline::Outline;

/// Files as pairs of path and text.
struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Files for Memory<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let (_, text) = self.0.iter().find(|(name, _)| Path::new(name) == path).ok_or(io::ErrorKind::NotFound)?;
        Ok(text.as_bytes().to_vec())
    }
}

pub(crate) struct Parsed {
    pub(crate) model: Model,
    pub(crate) macros: Macros,
    pub(crate) sources: Sources,
    pub(crate) diagnostics: Diagnostics,
}

pub(crate) fn parse(text: &str) -> Parsed {
    parse_files(&[("model.pml", text)], &Preprocessor::default())
}

/// The first file is the root.
pub(crate) fn parse_files(files: &[(&str, &str)], preprocessor: &Preprocessor) -> Parsed {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let root = sources.add(files[0].0, files[0].1, 1);
    let (model, macros) = spin_lang::parse(&mut sources, root, preprocessor, &mut Memory(files), &mut diagnostics);
    Parsed { model, macros, sources, diagnostics }
}

impl Parsed {
    pub(crate) fn render(&self) -> String {
        self.diagnostics.render(&self.sources, false)
    }

    pub(crate) fn messages(&self) -> Vec<&str> {
        self.diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect()
    }

    #[track_caller]
    pub(crate) fn items(&self) -> &[Item] {
        assert!(!self.diagnostics.has_errors(), "{}", self.render());
        &self.model.items
    }

    /// The body of the last item, which must be a process.
    #[track_caller]
    pub(crate) fn statements(&self) -> &[Statement] {
        let Some(Item::Proctype(last)) = self.items().last() else { panic!("the last item is not a process") };
        &last.body.statements
    }
}

/// Checks the outline of the last process's body.
#[track_caller]
pub(crate) fn check(model: &str, expected: &str) {
    assert_eq!(parse(model).statements().outline(), expected);
}

#[track_caller]
pub(crate) fn check_body(body: &str, expected: &str) {
    check(&format!("init {{ {body} }}"), expected);
}

/// Checks that there is just one diagnostic, and that its message contains `expected`.
#[track_caller]
pub(crate) fn check_error(model: &str, expected: &str) {
    let parsed = parse(model);
    assert!(parsed.diagnostics.has_errors());
    assert!(matches!(parsed.messages()[..], [only] if only.contains(expected)), "{}", parsed.render());
}
