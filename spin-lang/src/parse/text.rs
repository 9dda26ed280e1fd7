//! The text that a trace shows for a statement.

use super::{Parsed, Parser};
use crate::limits::Budget;
use crate::token::{Gap, Origin, Token};

impl Parser<'_> {
    /// The tokens from `start` to the cursor on one line, without comments.
    ///
    /// A macro is shown as it was invoked, unless that would hide an inline's argument or take in other statements.
    pub(super) fn text_from(&mut self, start: usize) -> Parsed<String> {
        let tokens = &self.tokens[start..self.at];
        let splits_expansion = |at: usize| at > 0 && same_expansion(&self.tokens[at - 1], &self.tokens[at]);
        let as_invoked = !splits_expansion(start)
            && !splits_expansion(self.at)
            && tokens.iter().all(|token| token.origin != Origin::InlineArgument);

        let mut text = String::new();
        let mut next = start;
        while next < self.at {
            let token = self.tokens[next];
            next += 1;
            if token.gap > Gap::None && !text.is_empty() {
                text.push(' ');
            }
            if as_invoked && token.origin == Origin::Macro {
                // An expansion can end in the name of a macro whose arguments follow, and that span is the longer.
                let run = self.tokens[next..self.at].iter().take_while(|other| same_expansion(&token, other));
                let (span, length) =
                    run.fold((token.span, 0), |(span, length), other| (span.to(other.span), length + 1));
                next += length;
                let invocation = self.sources.slice(span);
                self.spend(Budget::cost_of_text(invocation.len()), span)?;
                text.push_str(&invocation.split_whitespace().collect::<Vec<_>>().join(" "));
            } else {
                let spelling = self.lexicon.text(token);
                self.spend(Budget::cost_of_text(spelling.len()), token.span)?;
                text.push_str(spelling);
            }
        }
        Ok(text)
    }
}

fn same_expansion(a: &Token, b: &Token) -> bool {
    let is_expanded = |token: &Token| token.origin != Origin::Source;
    is_expanded(a) && is_expanded(b) && (a.span.file, a.span.start) == (b.span.file, b.span.start)
}
