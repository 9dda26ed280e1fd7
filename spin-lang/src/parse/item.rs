//! What stands at the top level of a model.

use super::recover::{embeds_c, starts_item};
use super::{Context, Parsed, Parser};
use crate::ast::{Expr, ExprKind, Item, Model, Proctype, Variable};
use crate::diagnostic::Reported;
use crate::token::Kind;

impl Parser<'_> {
    pub(super) fn model(mut self) -> Model {
        while self.kind() != Kind::End {
            let start = self.at;
            if !self.eat(Kind::Semicolon) && !self.skip_stray_closer() {
                match self.item() {
                    Ok(item) => self.items.extend(item),
                    Err(Reported) => self.skip_item(start),
                }
            }
        }
        Model { items: self.items }
    }

    /// An inline's definition leaves no item.
    fn item(&mut self) -> Parsed<Option<Item>> {
        self.statement_start = usize::MAX;
        if starts_item(self.kind()) {
            self.unbalanced = false;
        }
        Ok(Some(match self.kind() {
            Kind::Inline => return self.inline_definition().map(|()| None),
            Kind::Active | Kind::Proctype | Kind::DProctype => Item::Proctype(Box::new(self.proctype()?)),
            Kind::Init => Item::Proctype(Box::new(self.init()?)),
            Kind::Never => {
                self.bump();
                Item::Never { name: self.optional_name(), body: self.block()? }
            }
            Kind::Trace | Kind::Notrace => {
                Item::Trace { negated: self.bump().kind == Kind::Notrace, body: self.block()? }
            }
            Kind::Ltl => self.ltl()?,
            Kind::Typedef => self.typedef()?,
            Kind::Mtype if self.at_mtype_names() => self.mtype_names()?,
            kind if embeds_c(kind) => return Err(self.embedded_c()),
            _ if self.at_declaration() => Item::Variables(self.declaration()?),
            _ if self.unbalanced => return Err(Reported),
            _ => return Err(self.expected("a declaration, `proctype`, `init`, `inline`, `never` or `ltl`")),
        }))
    }

    fn proctype(&mut self) -> Parsed<Proctype> {
        let one = Expr::new(ExprKind::Constant(1), self.peek().span);
        let active = if self.eat(Kind::Active) { Some(self.subscript()?.unwrap_or(one)) } else { None };
        let deterministic = self.eat(Kind::DProctype);
        if !deterministic {
            self.expect(Kind::Proctype)?;
        }
        let name = self.name()?;
        self.proctypes.insert(self.previous().symbol);
        let parameters = self.parenthesised(Self::parameters)?;
        let priority = self.priority()?;
        let provided = if self.eat(Kind::Provided) { Some(self.parenthesised(Self::expr)?) } else { None };
        Ok(Proctype { name, active, deterministic, parameters, priority, provided, body: self.block()? })
    }

    fn parameters(&mut self) -> Parsed<Vec<Variable>> {
        let mut parameters = Vec::new();
        while self.kind() != Kind::CloseParen {
            parameters.extend(self.declaration()?);
            if !self.eat(Kind::Semicolon) && !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(parameters)
    }

    fn init(&mut self) -> Parsed<Proctype> {
        let name = self.lexicon.name(self.bump());
        Ok(Proctype {
            active: Some(Expr::new(ExprKind::Constant(1), name.span)),
            name,
            deterministic: false,
            parameters: Vec::new(),
            priority: self.priority()?,
            provided: None,
            body: self.block()?,
        })
    }

    pub(super) fn priority(&mut self) -> Parsed<Option<Expr>> {
        if self.eat(Kind::Priority) { self.nested(Self::unary).map(Some) } else { Ok(None) }
    }

    fn ltl(&mut self) -> Parsed<Item> {
        let keyword = self.bump();
        let name = self.optional_name();
        let formula = self.braced(Self::formula)?;
        Ok(Item::Ltl { name, formula, span: self.span_from(keyword.span) })
    }

    fn typedef(&mut self) -> Parsed<Item> {
        self.bump();
        let name = self.name()?;
        self.typedefs.insert(self.previous().symbol);
        let fields = self.braced(|this| this.within(Context::Statement, Self::fields))?;
        Ok(Item::Typedef { name, fields })
    }

    fn fields(&mut self) -> Parsed<Vec<Variable>> {
        let mut fields = Vec::new();
        loop {
            while self.eat(Kind::Semicolon) || self.eat(Kind::Comma) {}
            if self.kind() == Kind::CloseBrace && !fields.is_empty() {
                return Ok(fields);
            }
            fields.extend(self.declaration()?);
        }
    }

    /// Tells `mtype = {`, `mtype {` and `mtype:name = {` from a variable's declaration.
    pub(super) fn at_mtype_names(&self) -> bool {
        let after_type = if self.nth(1).kind == Kind::Colon { 3 } else { 1 };
        matches!(self.nth(after_type).kind, Kind::Assign | Kind::OpenBrace)
    }

    pub(super) fn mtype_names(&mut self) -> Parsed<Item> {
        self.bump();
        let subtype = self.mtype_subtype()?;
        self.eat(Kind::Assign);
        self.expect(Kind::OpenBrace)?;
        // SPIN lets the commas be left out or doubled.
        let mut names = vec![self.name()?];
        while !self.eat(Kind::CloseBrace) {
            if !self.eat(Kind::Comma) {
                names.push(self.name()?);
            }
        }
        Ok(Item::Mtype { subtype, names })
    }
}
