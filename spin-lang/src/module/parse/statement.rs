//! The statements of a command, and the patterns of a `match`.

use super::lexer::{Kind, Token};
use super::{Parsed, Parser};
use crate::module::syntax::{Arm, Assignment, Expr, ExprKind, Name, Pattern, Statement};

impl Parser<'_> {
    /// `{ statement; .. }`
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            let statement = self.nested(Self::statement)?;
            let needs_end = matches!(statement, Statement::Assign(_) | Statement::Let(..));
            if !self.eat(";") && needs_end && self.peek().text != "}" {
                return Err(self.expected("`;`"));
            }
            statements.push(statement);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let Token { kind, text, span } = self.peek();
        if self.eat("if") {
            let (condition, then) = (self.expr()?, self.block()?);
            let otherwise = match self.eat("else") {
                true if self.peek().text == "if" => vec![self.nested(Self::statement)?],
                true => self.block()?,
                false => Vec::new(),
            };
            Ok(Statement::If(condition, then, otherwise))
        } else if self.eat_keyword("let") {
            self.binding().map(|(name, value)| Statement::Let(name, value))
        } else if self.eat_keyword("for") {
            let (name, ty) = self.binder()?;
            Ok(Statement::For(name, ty, self.block()?))
        } else if self.eat_keyword("match") {
            let body =
                |this: &mut Self| if this.peek().text == "{" { this.block() } else { Ok(vec![this.statement()?]) };
            Ok(Statement::Match(self.expr()?, self.arms(body)?))
        } else if text == "next" {
            self.assignment().map(Statement::Assign)
        } else if kind == Kind::Word {
            let help = match text {
                "while" | "loop" => {
                    "a step has no loops but `for i: 0..N { .. }`; take a step for each round".to_owned()
                }
                "forall" => "to assign each element, write `for i: 0..N { next(a[i]) = .. }`".to_owned(),
                "assert" => "state it as `define ok = ..;` in an observer".to_owned(),
                _ => format!("write `next({text})`"),
            };
            Err(self.diagnostics.error(span, "a command can assign only next values").help(help).into())
        } else {
            Err(self.expected("`next` or `}`"))
        }
    }

    fn assignment(&mut self) -> Parsed<Assignment> {
        let (start, place) = (self.peek().span, self.postfixed()?);
        let mut inner = &place;
        while let ExprKind::Index(whole, _) | ExprKind::Field(whole, _) = &*inner.kind {
            inner = whole;
        }
        if !matches!(*inner.kind, ExprKind::Next(_)) {
            return Err(self
                .diagnostics
                .error(place.span, "only a variable, an element or a field can be assigned")
                .into());
        }
        Ok(Assignment { place, value: self.choice()?, span: self.span_from(start) })
    }

    /// What follows a `let`.
    pub(super) fn binding(&mut self) -> Parsed<(Name, Expr)> {
        let name = self.name()?;
        if &*name.text == "mut" && self.peek().kind == Kind::Word || self.peek().text == ":" {
            let error = self.diagnostics.error(name.span, "a `let` only names a value, so it has no `mut` and no type");
            return Err(error.help("write `let x = ..;`, and another `let x` for a new value").into());
        }
        Ok((name, self.after("=", Self::expr)?))
    }

    /// `{ pattern => body, .. }`
    pub(super) fn arms<T>(&mut self, body: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<Arm<T>>> {
        self.expect("{")?;
        let mut arms = Vec::new();
        while !self.eat("}") {
            let mut patterns = vec![self.pattern()?];
            while self.eat("|") {
                patterns.push(self.pattern()?);
            }
            let guard = self.eat("if").then(|| self.disjunction()).transpose()?;
            self.expect("=>")?;
            arms.push(Arm { patterns, guard, body: self.nested(&body)? });
            if !self.eat(",") && self.tokens[self.at - 1].text != "}" && self.peek().text != "}" {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(arms)
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        if self.eat("_") {
            return Ok(Pattern::Anything);
        }
        let first = self.arithmetic()?;
        if self.peek().text.starts_with("..") {
            let is_inclusive = self.bump().text == "..=";
            return Ok(Pattern::Range(super::Range { low: first, high: self.arithmetic()?, is_inclusive }));
        }
        let (ExprKind::Call(variant, arguments) | ExprKind::Variant(_, variant, arguments)) = &*first.kind else {
            return Ok(Pattern::Value(first));
        };
        let names = arguments.iter().map(|argument| match &*argument.kind {
            ExprKind::Name(name) => Ok(name.clone()),
            _ => {
                let error = self.diagnostics.error(argument.span, "a pattern can only name what a variant carries");
                Err(error.help("test it in a guard, as in `Data(n) if n == 0`").into())
            }
        });
        Ok(Pattern::Variant(variant.clone(), names.collect::<Parsed<_>>()?))
    }
}
