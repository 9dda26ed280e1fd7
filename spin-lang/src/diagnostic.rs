//! What is wrong with a model, as data. It is rendered at the edge: as a source excerpt, or as a compile error.

use std::collections::HashSet;

use crate::{Span, count};

/// Whether a diagnostic stops the model from being checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The model is refused.
    Error,
    /// The model is accepted, but may not mean what its author thinks.
    Warning,
}

/// One mistake or doubt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// Whether the model is refused.
    pub severity: Severity,
    /// What is wrong, in lowercase and in the user's terms.
    pub message: String,
    /// The offending text.
    pub span: Span,
    /// Other places that explain it.
    pub related: Vec<(Span, String)>,
    /// A suggested fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Suggests a fix.
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Points at another place.
    pub(crate) fn related(&mut self, span: Span, label: impl Into<String>) -> &mut Self {
        self.related.push((span, label.into()));
        self
    }
}

/// Says that a pass gave up, and that the reason is among the diagnostics.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reported;

impl From<&mut Diagnostic> for Reported {
    fn from(_: &mut Diagnostic) -> Self {
        Self
    }
}

/// The diagnostics of one model, in the order found.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    /// Where errors have been recorded.
    faulty: HashSet<Span>,
    errors: usize,
}

impl Diagnostics {
    /// Records an error.
    pub fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.errors += 1;
        self.faulty.insert(span);
        self.push(Severity::Error, span, message.into())
    }

    /// Records a warning.
    pub(crate) fn warning(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Severity::Warning, span, message.into())
    }

    /// Whether the model is refused.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// The diagnostics. One that recurs, as it does for each call of a faulty inline, is given once.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        let mut seen = HashSet::new();
        self.list.iter().filter(move |&diagnostic| seen.insert((diagnostic.span, &diagnostic.message)))
    }

    /// How many errors have been recorded, repeats included.
    pub(crate) fn error_count(&self) -> usize {
        self.errors
    }

    pub(crate) fn has_error_at(&self, span: Span) -> bool {
        self.faulty.contains(&span)
    }

    pub(crate) fn wrong_argument_count(
        &mut self,
        call: Span,
        callee: &str,
        takes: usize,
        has: usize,
    ) -> &mut Diagnostic {
        self.error(call, format!("{callee} takes {}, but this call has {has}", count(takes, "argument")))
    }

    fn push(&mut self, severity: Severity, span: Span, message: String) -> &mut Diagnostic {
        self.list.push(Diagnostic { severity, message, span, related: Vec::new(), help: None });
        self.list.last_mut().expect("a diagnostic was just pushed")
    }
}
