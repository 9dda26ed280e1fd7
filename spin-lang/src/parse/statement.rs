//! Sequences, labels, and the statements that contain others.

use super::recover::starts_item;
use super::{Context, Parsed, Parser};
use crate::ast::{Block, Domain, Name, Statement, StatementKind};
use crate::token::{Gap, Kind, Token};

impl Parser<'_> {
    /// `{ .. }`. With nothing between the braces, it holds one empty statement.
    pub(super) fn block(&mut self) -> Parsed<Block> {
        let opener = self.expect(Kind::OpenBrace)?;
        let mut statements = self.within(Context::Statement, |this| this.sequence(Kind::CloseBrace));
        let end = self.close(opener, Kind::CloseBrace);
        if statements.is_empty() {
            statements.push(empty(opener));
        }
        Ok(Block { statements, end })
    }

    /// Reads up to something that this or an enclosing statement waits for. It is inside one that ends with `closer`.
    fn sequence(&mut self, closer: Kind) -> Vec<Statement> {
        self.closers.push(closer);
        let mut statements = Vec::new();
        loop {
            if self.eat(Kind::Semicolon) || self.eat(Kind::Arrow) || self.skip_stray_closer() {
                continue;
            }
            if self.at_sequence_end() {
                break;
            }
            let start = self.at;
            if self.step(&mut statements).is_err() {
                self.skip_statement(start);
            }
        }
        self.closers.pop();
        statements
    }

    fn at_sequence_end(&self) -> bool {
        let Token { kind, gap, .. } = self.peek();
        matches!(kind, Kind::CloseBrace | Kind::Fi | Kind::Od | Kind::ColonColon | Kind::End)
            || starts_item(kind) && gap >= Gap::Wrap
    }

    fn at_statement_end(&self) -> bool {
        matches!(self.kind(), Kind::Semicolon | Kind::Arrow) || self.at_sequence_end()
    }

    /// Adds a statement with its labels and escapes, and checks that it ends where it should.
    fn step(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        // The names of an `mtype` are global wherever they are declared.
        if self.kind() == Kind::Mtype && self.at_mtype_names() {
            return self.mtype_names().map(|item| self.items.push(item));
        }
        let statement = self.chain(|this| this.nested(Self::statement).and_then(|main| this.escapes(main)))?;
        let is_closed = matches!(statement.kind, StatementKind::Inline(_))
            || matches!(self.previous().kind, Kind::CloseBrace | Kind::Rust | Kind::Else | Kind::Fi | Kind::Od);
        statements.push(statement);
        if is_closed || self.at_statement_end() || self.peek().gap >= Gap::Wrap {
            Ok(())
        } else {
            Err(self.expected("`;` or `->`"))
        }
    }

    /// The labels of `main` move to the whole, which starts at the same place.
    fn escapes(&mut self, mut main: Statement) -> Parsed<Statement> {
        while self.kind() == Kind::Unless {
            let keyword = self.bump();
            let escape = Box::new(self.nested(Self::statement)?);
            self.sink(1)?;
            let labels = std::mem::take(&mut main.labels);
            main =
                Statement { labels, ..self.compound(keyword, StatementKind::Unless { main: Box::new(main), escape }) };
        }
        Ok(main)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let labels = self.labels();
        let first = self.peek();
        let rule: fn(&mut Self) -> Parsed<StatementKind> = match first.kind {
            _ if !labels.is_empty() && self.at_statement_end() => {
                return Ok(Statement { labels, ..empty(self.previous()) });
            }
            Kind::If => |this| this.options(Kind::Fi).map(StatementKind::If),
            Kind::Do => |this| this.options(Kind::Od).map(StatementKind::Do),
            Kind::For => Self::for_loop,
            Kind::Atomic => |this| this.block_after_keyword().map(StatementKind::Atomic),
            Kind::DStep => |this| this.block_after_keyword().map(StatementKind::DStep),
            Kind::OpenBrace => |this| this.block().map(StatementKind::Block),
            _ if self.at_inline_call() => |this| this.inline_call(None),
            _ => return self.simple_statement(labels),
        };
        rule(self).map(|kind| Statement { labels, ..self.compound(first, kind) })
    }

    /// A statement that contains others is cited by one token.
    pub(super) fn compound(&self, token: Token, kind: StatementKind) -> Statement {
        let text = if token.kind.is_word() { self.lexicon.name(token).text } else { self.lexicon.text(token).into() };
        Statement { labels: Vec::new(), kind, span: token.span, text }
    }

    /// As in SPIN, `P:x` is a remote reference if `P` has been declared as a proctype.
    fn labels(&mut self) -> Vec<Name> {
        let mut labels = Vec::new();
        while self.kind() == Kind::Name && self.nth(1).kind == Kind::Colon {
            let after = self.nth(2);
            if after.kind == Kind::Name && after.gap < Gap::Wrap && self.proctypes.contains(&self.peek().symbol) {
                break;
            }
            labels.push(self.lexicon.name(self.bump()));
            self.bump();
        }
        labels
    }

    fn block_after_keyword(&mut self) -> Parsed<Block> {
        self.bump();
        self.block()
    }

    fn options(&mut self, closer: Kind) -> Parsed<Vec<Vec<Statement>>> {
        let opener = self.bump();
        while self.eat(Kind::Semicolon) {}
        if self.kind() != Kind::ColonColon {
            return Err(self.expected("`::`"));
        }
        let mut options = Vec::new();
        while self.kind() == Kind::ColonColon {
            let marker = self.bump();
            let start = self.at;
            let option = self.sequence(closer);
            if self.tokens[start..self.at].iter().all(|token| matches!(token.kind, Kind::Semicolon | Kind::Arrow)) {
                self.error_with_help(marker.span, "this option is empty", "write `skip` to do nothing");
            }
            options.push(option);
        }
        self.close(opener, closer);
        Ok(options)
    }

    fn for_loop(&mut self) -> Parsed<StatementKind> {
        self.bump();
        let (variable, domain) = self.parenthesised(|this| Ok((this.path()?, this.domain()?)))?;
        Ok(StatementKind::For { variable, domain, body: self.block()? })
    }

    fn domain(&mut self) -> Parsed<Domain> {
        if self.kind() == Kind::Colon {
            self.range().map(|(low, high)| Domain::Range(low, high))
        } else if self.lexicon.text(self.peek()) == "in" {
            self.bump();
            self.path().map(Domain::In)
        } else {
            let help = "a loop is written `for (i : 1 .. n) { .. }` or `for (i in array) { .. }`";
            Err(self.error_with_help(self.peek().span, "expected `:` or `in` after the loop's variable", help))
        }
    }
}

fn empty(after: Token) -> Statement {
    Statement { labels: Vec::new(), kind: StatementKind::Empty, span: after.span, text: "skip".into() }
}
