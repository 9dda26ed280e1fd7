//! What is wrong with a model, as data. It is rendered at the edge: as a source excerpt, or as a compile error.

use crate::Span;

/// Whether a diagnostic stops the model from being checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The model is refused.
    Error,
    /// The model is accepted, but may not mean what its author thinks.
    Warning,
}

/// One mistake or doubt.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub fn related(&mut self, span: Span, label: impl Into<String>) -> &mut Self {
        self.related.push((span, label.into()));
        self
    }
}

/// The diagnostics of one model, in the order found.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
}

impl Diagnostics {
    /// Records an error.
    pub fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Severity::Error, span, message.into())
    }

    /// Records a warning.
    pub fn warning(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Severity::Warning, span, message.into())
    }

    /// Whether the model is refused.
    pub fn has_errors(&self) -> bool {
        self.list.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The diagnostics.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.list.iter()
    }

    fn push(&mut self, severity: Severity, span: Span, message: String) -> &mut Diagnostic {
        self.list.push(Diagnostic { severity, message, span, related: Vec::new(), help: None });
        self.list.last_mut().expect("a diagnostic was just pushed")
    }
}
