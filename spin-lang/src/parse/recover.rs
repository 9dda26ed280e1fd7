//! Reports syntax errors and finds the place to go on from, so that one mistake makes one error.

use super::{Parsed, Parser};
use crate::diagnostic::Reported;
use crate::token::{Gap, Kind, Token};
use crate::{Diagnostic, Span, limits};

impl Parser<'_> {
    /// Records an error, unless it would only follow from an earlier one or repeat it for another call of an inline.
    pub(super) fn report(&mut self, span: Span, message: impl Into<String>) -> Option<&mut Diagnostic> {
        if self.halted || self.diagnostics.has_error_at(span) {
            return None;
        }
        self.halted = self.diagnostics.error_count() + 1 >= limits::ERRORS;
        Some(self.diagnostics.error(span, message))
    }

    pub(super) fn error(&mut self, span: Span, message: impl Into<String>) -> Reported {
        self.report(span, message);
        Reported
    }

    pub(super) fn error_with_help(&mut self, span: Span, message: impl Into<String>, help: &str) -> Reported {
        if let Some(error) = self.report(span, message) {
            error.help(help);
        }
        Reported
    }

    pub(super) fn expected(&mut self, what: &str) -> Reported {
        let token = self.peek();
        if token.kind == Kind::Unknown && self.lexicon.text(token).starts_with('"') {
            return self.error(token.span, "this string is not closed on its line");
        }
        let message = format!("expected {what}, found {}", self.lexicon.describe(token));
        match self.hint() {
            Some(help) => self.error_with_help(token.span, message, help),
            None => self.error(token.span, message),
        }
    }

    pub(super) fn expected_name(&mut self) -> Reported {
        let token = self.peek();
        if !token.kind.is_word() || token.gap >= Gap::Wrap {
            return self.expected("a name");
        }
        let message = format!("expected a name, found the keyword {}", self.lexicon.describe(token));
        self.error_with_help(token.span, message, "a keyword cannot be a name; choose another")
    }

    /// Advice for the habits that people bring from other languages.
    fn hint(&self) -> Option<&'static str> {
        Some(match (self.previous().kind, self.lexicon.text(self.peek())) {
            (Kind::Slash, "\\") => "conjunction is written `&&`",
            (_, "\\") if self.nth(1).kind == Kind::Slash => "disjunction is written `||`",
            (Kind::Plus | Kind::Minus | Kind::Star | Kind::Slash | Kind::And | Kind::Or | Kind::Caret, "=") => {
                "there is no compound assignment; write `x = x + 1` in full"
            }
            (_, "=") => "an assignment is a statement of its own; to compare, write `==`",
            (_, "++" | "--") => "`x++` and `x--` are statements, not expressions",
            (_, "?") => "a conditional expression is written `(condition -> then : otherwise)`",
            (_, "#") => "a directive must be the first thing on its line",
            (_, "\u{fffd}" | "\0") => "save the file as UTF-8, or as UTF-16 with a byte-order mark",
            (Kind::If | Kind::Do, _) => "each option starts with `::`, as in `if :: x > 0 -> x-- :: else fi`",
            _ => return None,
        })
    }

    /// Refuses `c_code` and its kin. Recovery then skips the C, whose braces balance.
    pub(super) fn embedded_c(&mut self) -> Reported {
        let keyword = self.peek();
        let message = format!("{} embeds C, which is not supported", self.lexicon.describe(keyword));
        let reported = self.error_with_help(keyword.span, message, "write it in Promela, or in Rust as `rust { .. }`");
        self.bump();
        reported
    }

    /// Takes the `}`, `fi` or `od` that ends what `opener` began, or reports that it is missing and does without.
    pub(super) fn close(&mut self, opener: Token, closer: Kind) -> Span {
        let found = self.peek();
        if self.eat(closer) {
            return found.span;
        }
        let [opening, instead] = [opener, found].map(|token| self.lexicon.describe(token));
        let closing = closer.spelling().expect("a closer is a keyword or punctuation");
        if !std::mem::replace(&mut self.unbalanced, true)
            && let Some(error) = self.report(opener.span, format!("this {opening} has no matching `{closing}`"))
        {
            error.related(found.span, format!("expected `{closing}` before {instead}"));
            error.help(format!("add the missing `{closing}`"));
        }
        found.span
    }

    /// Skips a `}`, `fi`, `od` or `::` that no enclosing statement waits for. Returns whether there was one.
    pub(super) fn skip_stray_closer(&mut self) -> bool {
        let token = self.peek();
        let awaited = |closer| self.closers.contains(&closer);
        let opener = match token.kind {
            Kind::Fi if !awaited(Kind::Fi) => "`if`",
            Kind::Od if !awaited(Kind::Od) => "`do`",
            Kind::CloseBrace if !awaited(Kind::CloseBrace) => "`{`",
            Kind::ColonColon if !awaited(Kind::Fi) && !awaited(Kind::Od) => "`if` or `do`",
            _ => return false,
        };
        if !std::mem::replace(&mut self.unbalanced, true) {
            let message = format!("this {} has no matching {opener}", self.lexicon.describe(token));
            match self.closers.last().and_then(|closer| closer.spelling()) {
                Some(closer @ ("fi" | "od")) => self.error_with_help(token.span, message, &format!("write `{closer}`")),
                _ => self.error(token.span, message),
            };
        }
        self.bump();
        true
    }

    /// Skips the rest of the broken statement or declaration that starts at token `start`.
    pub(super) fn skip_statement(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let (mut closers, mut parentheses) = (Vec::new(), 0_usize);
        loop {
            let Token { kind, gap, .. } = self.peek();
            let may_stop = self.at >= failed_at && self.at > start;
            let starts_statement = closers.is_empty() && parentheses == 0 && kind.is_word();
            match kind {
                Kind::End => return,
                _ if may_stop && gap >= Gap::Wrap && (starts_statement || starts_item(kind)) => return,
                Kind::Semicolon | Kind::ColonColon if may_stop && closers.is_empty() => return,
                Kind::CloseBrace | Kind::Fi | Kind::Od => {
                    let opened_at = closers.iter().rposition(|&closer| closer == kind);
                    if opened_at.is_none() && may_stop {
                        return;
                    }
                    closers.truncate(opened_at.unwrap_or(0));
                }
                // A keyword that was misused as a name opens nothing.
                Kind::If | Kind::Do if self.at > start && self.nth(1).kind != Kind::ColonColon => {}
                Kind::If => closers.push(Kind::Fi),
                Kind::Do => closers.push(Kind::Od),
                Kind::OpenBrace => closers.push(Kind::CloseBrace),
                Kind::OpenParen | Kind::OpenBracket => parentheses += 1,
                Kind::CloseParen | Kind::CloseBracket => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            self.bump();
        }
    }

    /// Skips the rest of the broken item that starts at token `start`.
    pub(super) fn skip_item(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let mut braces = 0_usize;
        loop {
            let token = self.peek();
            let starts_line = token.gap >= Gap::Wrap && self.at >= failed_at && self.at > start;
            match token.kind {
                Kind::End => return,
                kind if starts_line && starts_item(kind) => return,
                kind if starts_line && braces == 0 && (embeds_c(kind) || self.at_declaration()) => return,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace => braces = braces.saturating_sub(1),
                _ => {}
            }
            self.bump();
        }
    }

    /// Passes over a `{ }` block without parsing it.
    pub(super) fn skip_block(&mut self) -> Parsed<()> {
        let opener = self.expect(Kind::OpenBrace)?;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.kind() {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace => depth -= 1,
                kind if kind == Kind::End || starts_item(kind) && self.peek().gap >= Gap::Wrap => {
                    self.close(opener, Kind::CloseBrace);
                    return Err(Reported);
                }
                _ => {}
            }
            self.bump();
        }
        Ok(())
    }
}

/// Whether it is a keyword that can stand only outside all bodies.
pub(super) fn starts_item(kind: Kind) -> bool {
    use Kind::{Active, DProctype, Init, Inline, Ltl, Never, Notrace, Proctype, Trace, Typedef};
    matches!(kind, Active | DProctype | Init | Inline | Ltl | Never | Notrace | Proctype | Trace | Typedef)
}

pub(super) fn embeds_c(kind: Kind) -> bool {
    matches!(kind, Kind::CCode | Kind::CDecl | Kind::CExpr | Kind::CState | Kind::CTrack)
}
