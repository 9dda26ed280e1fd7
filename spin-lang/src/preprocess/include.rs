//! Finds and reads the file that an `#include` names.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Directive, Reader};
use crate::diagnostic::Reported;
use crate::limits::{self, Budget};
use crate::token::{Kind, Token};
use crate::{FileId, Span, files};

/// The number of tokens that looking for a file counts as, so that even empty files cannot be included without end.
const LOOKUP_COST: usize = 64;

impl Reader<'_> {
    pub(super) fn include(&mut self, directive: &Directive<'_>) -> Result<(), Reported> {
        let (name, span) = self.included_name(directive)?;
        if self.include_depth == limits::INCLUDE_DEPTH {
            let message = format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH);
            let help = "if a file includes itself, guard it with `#ifndef`";
            return Err(self.diagnostics.error(span, message).help(help).into());
        }
        let file = self.find(&name, span)?;
        let cost = LOOKUP_COST + Budget::cost_of_text(self.sources.text(file).len());
        self.budget.spend(cost, span, self.diagnostics)?;
        if !self.read_once.contains(&file) {
            self.include_depth += 1;
            self.read(file)?;
            self.include_depth -= 1;
        }
        Ok(())
    }

    fn included_name(&mut self, directive: &Directive<'_>) -> Result<(String, Span), Reported> {
        let mut operands = directive.operands.to_vec();
        if operands.first().is_some_and(|first| first.kind.is_word()) {
            operands = self.expander().expand(operands)?;
        }
        match operands[..] {
            [string @ Token { kind: Kind::String, span, .. }, ..] => {
                Ok((self.macros.lexicon.text(string).trim_matches('"').to_owned(), span))
            }
            [first @ Token { kind: Kind::Lt, .. }, ref name @ .., last @ Token { kind: Kind::Gt, .. }] => {
                let bytes = name.iter().map(|&token| self.macros.lexicon.text(token).len()).sum();
                self.budget.spend(bytes, first.span, self.diagnostics)?;
                Ok((self.macros.lexicon.join(name), first.span.to(last.span)))
            }
            _ => {
                Err(self.diagnostics.error(directive.span, "expected a file's name in quotes after `#include`").into())
            }
        }
    }

    fn find(&mut self, name: &str, span: Span) -> Result<FileId, Reported> {
        let including = self.sources.name(span.file).clone();
        let beside = Path::new(&*including).parent().unwrap_or(Path::new(""));
        let directories = std::iter::once(beside).chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        let mut tried = Vec::new();
        for path in directories.map(|directory| directory.join(name)) {
            match self.load(&path) {
                Ok(file) => return Ok(file),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    tried.push(format!("`{}`", path.display()));
                }
                Err(error) => {
                    return Err(self
                        .diagnostics
                        .error(span, format!("cannot read `{}`: {error}", path.display()))
                        .into());
                }
            }
        }
        let help = format!("looked for {}; name its directory with `-I` if it is elsewhere", tried.join(", "));
        Err(self.diagnostics.error(span, format!("cannot find the included file `{name}`")).help(help).into())
    }

    fn load(&mut self, path: &Path) -> io::Result<FileId> {
        if let Some(&file) = self.loaded.get(path) {
            return Ok(file);
        }
        let bytes = self.files.read(path)?;
        files::check_size(&bytes)?;
        let file = self.sources.add(&path.to_string_lossy(), &files::decode(&bytes), 1);
        self.loaded.insert(path.to_owned(), file);
        Ok(file)
    }
}
