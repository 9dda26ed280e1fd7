//! The C preprocessor, as `gcc -E` runs it for SPIN. This file follows the directives.
//!
//! Text is set aside as it is read, and expanded only when the macro table is about to change. So an `#if` may stand
//! among a macro's arguments. A model with an error here is not parsed, since what is missing would cause more.

mod condition;
mod expand;
mod include;
mod macros;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use self::expand::Expander;
pub use self::macros::Macros;
use crate::diagnostic::Reported;
use crate::lexer::Lexer;
use crate::limits::{self, Budget};
use crate::token::{Gap, Kind, Token};
use crate::{Diagnostics, FileId, Files, Sources, Span, files};

/// What the command line tells the preprocessor.
#[derive(Clone, Debug, Default)]
pub struct Preprocessor {
    /// `-D NAME=VALUE`, as name and value. The name may be followed by parameters in parentheses.
    pub definitions: Vec<(String, String)>,
    /// `-I`: where to look for an included file that is not beside the file that includes it.
    pub include_dirs: Vec<PathBuf>,
}

/// One run of the preprocessor.
pub(crate) struct Reader<'a> {
    sources: &'a mut Sources,
    options: &'a Preprocessor,
    files: &'a mut dyn Files,
    macros: &'a mut Macros,
    budget: &'a mut Budget,
    diagnostics: &'a mut Diagnostics,
    loaded: HashMap<PathBuf, FileId>,
    /// The files that say `#pragma once`.
    read_once: HashSet<FileId>,
    include_depth: usize,
    /// For each symbol, whether the macro of that name is being expanded.
    expanding: Vec<bool>,
    unexpanded: Vec<Token>,
    output: Vec<Token>,
}

struct Directive<'a> {
    name: &'a str,
    /// The `#` and the name.
    span: Span,
    operands: &'a [Token],
}

/// An `#if` whose `#endif` has not been reached.
struct Conditional {
    opening: Span,
    branch: Branch,
    seen_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// No condition has held so far.
    Awaited,
    /// An earlier branch was taken, or the whole conditional is in a skipped region.
    Passed,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        sources: &'a mut Sources,
        options: &'a Preprocessor,
        files: &'a mut dyn Files,
        macros: &'a mut Macros,
        budget: &'a mut Budget,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        Self {
            sources,
            options,
            files,
            macros,
            budget,
            diagnostics,
            loaded: HashMap::new(),
            read_once: HashSet::new(),
            include_depth: 0,
            expanding: Vec::new(),
            unexpanded: Vec::new(),
            output: Vec::new(),
        }
    }

    /// The tokens of `root`, closed by [`Kind::End`].
    pub(crate) fn run(mut self, root: FileId) -> Result<Vec<Token>, Reported> {
        let errors_before = self.diagnostics.error_count();
        let start = Span { file: root, start: 0, end: 0 };
        if self.sources.text(root).len() > limits::FILE_SIZE {
            return Err(self.diagnostics.error(start, files::too_large()).into());
        }
        for (name, value) in &self.options.definitions {
            let line = format!("#define {name} {value}").replace('\n', " ");
            let file = self.sources.add("<command line>", &line, 1);
            self.read(file)?;
        }
        self.read(root)?;
        self.flush()?;
        if self.diagnostics.error_count() > errors_before {
            return Err(Reported);
        }
        let last = self.output.last().map_or(start, |token| token.span);
        self.output.push(Token::end(Span { start: last.end, ..last }));
        Ok(self.output)
    }

    /// Reads `file` and follows its directives. It fails only for an error after which there is no sense in going on.
    fn read(&mut self, file: FileId) -> Result<(), Reported> {
        let text = self.sources.text(file).clone();
        let mut lexer = Lexer::new(&text, file);
        let mut open = Vec::new();
        let mut line = Vec::new();
        while let Some(token) = lexer.next(&mut self.macros.lexicon) {
            self.budget.spend(1, token.span, self.diagnostics)?;
            if token.kind == Kind::Hash && token.gap == Gap::Line {
                line.clear();
                while let Some(token) = lexer.next_in_line(&mut self.macros.lexicon) {
                    self.budget.spend(1, token.span, self.diagnostics)?;
                    line.push(token);
                }
                // A lone `#` does nothing, and `# 12 "file"` is another spelling of `#line`.
                let Some((&word, operands)) = line.split_first().filter(|(word, _)| word.kind != Kind::Number) else {
                    continue;
                };
                let name = self.macros.lexicon.text(word).to_owned();
                self.directive(&Directive { name: &name, span: token.span.to(word.span), operands }, &mut open)?;
                lexer.reads_rust = !is_skipping(&open);
                if self.diagnostics.error_count() >= limits::ERRORS {
                    return Err(Reported);
                }
            } else if !is_skipping(&open) {
                self.unexpanded.push(token);
            }
        }
        if let Some((opening, what)) = lexer.unclosed {
            return Err(self.diagnostics.error(opening, format!("this {what} is never closed")).into());
        }
        match open.last() {
            Some(last) => Err(self.diagnostics.error(last.opening, "this conditional has no `#endif`").into()),
            None => Ok(()),
        }
    }

    fn directive(&mut self, directive: &Directive<'_>, open: &mut Vec<Conditional>) -> Result<(), Reported> {
        let &Directive { name, span, operands } = directive;
        match name {
            "if" | "ifdef" | "ifndef" => {
                let branch = if is_skipping(open) { Branch::Passed } else { self.choose(directive)? };
                open.push(Conditional { opening: span, branch, seen_else: false });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.continue_conditional(directive, open)?,
            _ if is_skipping(open) => {}
            "define" | "undef" => {
                self.flush()?;
                match self.macro_name(directive) {
                    Some(word) if name == "define" => self.macros.define(word, &operands[1..], self.diagnostics),
                    Some(word) => self.macros.undefine(word),
                    None => {}
                }
            }
            "include" => self.include(directive)?,
            "error" => _ = self.diagnostics.error(span, format!("#error {}", self.macros.lexicon.join(operands))),
            "warning" => _ = self.diagnostics.warning(span, format!("#warning {}", self.macros.lexicon.join(operands))),
            "pragma" if self.macros.lexicon.join(operands) == "once" => _ = self.read_once.insert(span.file),
            "pragma" | "line" | "ident" => {}
            _ => {
                self.diagnostics
                    .error(span, format!("`#{name:.40}` is not a preprocessor directive"))
                    .help("a comment starts with `//` or `/*`");
            }
        }
        Ok(())
    }

    fn continue_conditional(&mut self, directive: &Directive<'_>, open: &mut Vec<Conditional>) -> Result<(), Reported> {
        let &Directive { name, span, .. } = directive;
        match open.last_mut() {
            None => _ = self.diagnostics.error(span, format!("this `#{name}` has no `#if`")),
            Some(_) if name == "endif" => _ = open.pop(),
            Some(conditional) if conditional.seen_else => {
                self.diagnostics
                    .error(span, format!("this `#{name}` comes after the `#else`"))
                    .related(conditional.opening, "of this conditional");
            }
            Some(conditional) => {
                conditional.seen_else = name == "else";
                conditional.branch = match conditional.branch {
                    Branch::Awaited => self.choose(directive)?,
                    Branch::Taken | Branch::Passed => Branch::Passed,
                };
            }
        }
        Ok(())
    }

    fn choose(&mut self, directive: &Directive<'_>) -> Result<Branch, Reported> {
        let holds = match directive.name {
            "else" => Some(true),
            "ifdef" | "elifdef" => self.macro_name(directive).map(|word| self.macros.is_defined(word)),
            "ifndef" | "elifndef" => self.macro_name(directive).map(|word| !self.macros.is_defined(word)),
            _ => {
                let tokens = self.expander().expand_condition(directive.operands)?;
                condition::holds(&tokens, directive.span, self.macros, self.diagnostics).ok()
            }
        };
        Ok(match holds {
            Some(true) => Branch::Taken,
            Some(false) => Branch::Awaited,
            None => Branch::Passed,
        })
    }

    fn macro_name(&mut self, directive: &Directive<'_>) -> Option<Token> {
        let word = directive.operands.first().copied().filter(|token| token.kind.is_word());
        if word.is_none() {
            self.diagnostics.error(directive.span, format!("expected a macro's name after `#{}`", directive.name));
        }
        word
    }

    fn flush(&mut self) -> Result<(), Reported> {
        let tokens = std::mem::take(&mut self.unexpanded);
        let expanded = self.expander().expand(tokens)?;
        if self.output.is_empty() {
            self.output = expanded;
        } else {
            self.output.extend(expanded);
        }
        Ok(())
    }

    fn expander(&mut self) -> Expander<'_> {
        Expander::new(self.sources, self.macros, &mut self.expanding, self.budget, self.diagnostics)
    }
}

fn is_skipping(open: &[Conditional]) -> bool {
    open.last().is_some_and(|conditional| conditional.branch != Branch::Taken)
}
