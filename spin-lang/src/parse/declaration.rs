//! Declarations of variables, fields and parameters.

use super::{Parsed, Parser};
use crate::ast::{Initialiser, Name, Type, Variable};
use crate::token::{Gap, Kind};

impl Parser<'_> {
    /// Two names in a row on one line can only be a declaration, even if the first is not known to be a type.
    pub(super) fn at_declaration(&self) -> bool {
        let (first, second) = (self.peek(), self.nth(1));
        match first.kind {
            Kind::Hidden | Kind::Show | Kind::Local | Kind::Unsigned | Kind::Mtype => true,
            Kind::Name => {
                second.kind == Kind::Name && (second.gap < Gap::Wrap || self.typedefs.contains(&first.symbol))
            }
            kind => basic_type(kind).is_some(),
        }
    }

    /// `byte a, b[2] = 1`. A comma before another type is left for the caller.
    pub(super) fn declaration(&mut self) -> Parsed<Vec<Variable>> {
        let hidden = self.eat(Kind::Hidden);
        // These two only advise SPIN's simulator and its reduction.
        while self.eat(Kind::Show) || self.eat(Kind::Local) {}
        let ty = if self.eat(Kind::Unsigned) { None } else { Some(self.type_name()?) };
        let mut variables = vec![self.variable(hidden, ty.as_ref())?];
        while self.eat(Kind::Comma) {
            if self.at_declaration() || self.kind() == Kind::CloseBrace {
                self.at -= 1;
                break;
            }
            variables.push(self.variable(hidden, ty.as_ref())?);
        }
        Ok(variables)
    }

    /// The type is `None` for `unsigned`, where each name has its own width.
    fn variable(&mut self, hidden: bool, ty: Option<&Type>) -> Parsed<Variable> {
        let name = self.name()?;
        let length = self.subscript()?;
        let ty = match (ty, self.eat(Kind::Colon)) {
            (Some(ty), false) => ty.clone(),
            (None, true) => Type::Unsigned { width: Box::new(self.expr()?) },
            (Some(_), true) => return Err(self.error(self.previous().span, "only an `unsigned` can have a width")),
            (None, false) => {
                let help = format!("give its number of bits, as in `unsigned {} : 4`", name.text);
                return Err(self.error_with_help(name.span, "an `unsigned` needs a width", &help));
            }
        };
        if self.kind() == Kind::OpenBracket {
            let help = "declare a `typedef` that holds an array, and an array of those";
            return Err(self.error_with_help(self.peek().span, "an array has only one dimension", help));
        }
        let initialiser = if self.eat(Kind::Assign) { Some(self.initialiser()?) } else { None };
        Ok(Variable { hidden, ty, name, length, initialiser })
    }

    fn initialiser(&mut self) -> Parsed<Initialiser> {
        if let Some(capacity) = self.subscript()? {
            self.expect(Kind::Of)?;
            return Ok(Initialiser::Channel { capacity, fields: self.braced(|this| this.list(Self::type_name))? });
        }
        match self.kind() {
            Kind::OpenBrace => self.braced(|this| this.list(Self::expr)).map(Initialiser::List),
            _ => self.expr().map(Initialiser::Value),
        }
    }

    fn type_name(&mut self) -> Parsed<Type> {
        if self.eat(Kind::Mtype) {
            return Ok(Type::Mtype { subtype: self.mtype_subtype()? });
        }
        if let Some(name) = self.optional_name() {
            return Ok(Type::Record(name));
        }
        let ty = basic_type(self.kind()).ok_or_else(|| self.expected("a type"))?;
        self.bump();
        Ok(ty)
    }

    pub(super) fn mtype_subtype(&mut self) -> Parsed<Option<Name>> {
        if self.eat(Kind::Colon) { self.name().map(Some) } else { Ok(None) }
    }
}

fn basic_type(kind: Kind) -> Option<Type> {
    Some(match kind {
        Kind::Bit => Type::Bit,
        Kind::Bool => Type::Bool,
        Kind::Byte => Type::Byte,
        Kind::Pid => Type::Pid,
        Kind::Short => Type::Short,
        Kind::Int => Type::Int,
        Kind::Chan => Type::Chan,
        _ => return None,
    })
}
