//! Types as they are written, constants, and which values fit where.

use std::sync::Arc;

use super::bits::fixed_width;
use super::{Checked, Checker, Meaning};
use crate::module::syntax::{self, Item, Name, TypeKind};
use crate::module::{Binary, Enumeration, Expr, ExprKind, Field, Rational, Record, Type, Unary, Value};
use crate::{Span, limits};

impl Checker<'_> {
    pub(super) fn ty(&mut self, syntax: &syntax::Type) -> Checked<Type> {
        let span = syntax.span;
        self.nested(span, |this| match &*syntax.kind {
            TypeKind::Range(syntax::Range { low, high, is_inclusive }) => {
                let (min, end) = (this.constant(low)?, this.constant(high)?);
                this.range(min, i128::from(end) - i128::from(!is_inclusive), span)
            }
            TypeKind::Enum(name, variants) => this.enumeration(name.as_ref(), variants, span),
            TypeKind::Record(name, fields) => this.record_type(name, fields),
            TypeKind::Sort(name) => Ok(Type::Sort(name.text.clone())),
            TypeKind::Array { element, index } => {
                let (element, index) = (this.ty(element)?, this.index_type(index)?);
                this.array_type(index, element, span)
            }
            TypeKind::Expr(expr) => this.named_type(expr)?.ok_or_else(|| {
                let help = "a type is `bool`, `int`, `nat`, `real`, a range, an enumeration, an array or a sort";
                this.diagnostics.error(span, "expected a type, found a value").help(help).into()
            }),
        })
    }

    /// The type that `expr` names, if it names one.
    pub(super) fn named_type(&mut self, expr: &syntax::Expr) -> Checked<Option<Type>> {
        let syntax::ExprKind::Name(name) = &*expr.kind else { return Ok(None) };
        Ok(Some(match &*name.text {
            "bool" => Type::Bool,
            "int" => Type::Int,
            "nat" => Type::Nat,
            "real" => Type::Real,
            text if !self.names.contains_key(text) && fixed_width(text).is_some() => return Ok(fixed_width(text)),
            _ if self.bound.iter().any(|(bound, _)| *bound == name.text) => return Ok(None),
            _ => return Ok(if let Meaning::Type(ty) = self.resolve(name)? { Some(ty) } else { None }),
        }))
    }

    /// What follows the `;` in an array: a length, or the type of its indices.
    pub(super) fn index_type(&mut self, syntax: &syntax::Type) -> Checked<Type> {
        if let TypeKind::Expr(expr) = &*syntax.kind
            && self.named_type(expr)?.is_none()
        {
            let length = self.constant(expr)?;
            return self.range(0, i128::from(length) - 1, syntax.span);
        }
        let index = self.ty(syntax)?;
        if index.bounds().is_none() {
            let error = self.diagnostics.error(syntax.span, format!("an array cannot be indexed by `{index}`"));
            return Err(error.help("give a length, a range, an enumeration or `bool`").into());
        }
        Ok(index)
    }

    pub(super) fn array_type(&mut self, index: Type, element: Type, span: Span) -> Checked<Type> {
        let ty = Type::Array { index: Box::new(index), element: Box::new(element.clone()) };
        if ty.cells() <= limits::ARRAY_CELLS {
            return Ok(ty);
        }
        self.size_error(span, format!("an array can hold at most {} values", limits::ARRAY_CELLS))?;
        Ok(Type::Array { index: Box::new(Type::Range { min: 0, max: 0 }), element: Box::new(element) })
    }

    fn range(&mut self, min: i64, max: i128, span: Span) -> Checked<Type> {
        if max < min.into() {
            self.size_error(span, format!("the range `{min}..={max}` is empty"))?;
        }
        Ok(Type::Range { min, max: max.max(min.into()) as i64 })
    }

    fn enumeration(
        &mut self,
        name: Option<&Name>,
        variants: &[(Name, Vec<syntax::Type>)],
        span: Span,
    ) -> Checked<Type> {
        let mut seen = std::collections::HashSet::new();
        if let Some(Name { text, span }) =
            variants.iter().map(|(name, _)| name).find(|variant| !seen.insert(&variant.text))
        {
            return Err(self.diagnostics.error(*span, format!("the variant `{text}` is listed twice")).into());
        }
        if variants.is_empty() {
            return Err(self.diagnostics.error(span, "an enumeration needs a variant").into());
        }
        let names = variants.iter().map(|(it, _)| it.text.clone()).collect();
        let mut ty = Type::Enum(Arc::new(Enumeration { name: name.map(|it| it.text.clone()), variants: names }));
        if let Some(name) = name.filter(|_| variants.iter().any(|(_, carried)| !carried.is_empty())) {
            ty = self.data_type(name, ty, variants)?;
        }
        self.add_variants(&ty);
        Ok(ty)
    }

    /// Learns the variants of the enumerations that `item` spells out.
    pub(super) fn gather_variants(&mut self, item: &Item) {
        let mut pending = match item {
            Item::Variable { ty, .. } | Item::Type { ty, .. } | Item::Define { ty: Some(ty), .. } => vec![ty],
            Item::Function { parameters, result, .. } => parameters.iter().chain([result]).collect(),
            _ => Vec::new(),
        };
        while let Some(ty) = pending.pop() {
            match &*ty.kind {
                // An enumeration with data is resolved by its name, which refuses one that contains itself.
                TypeKind::Enum(Some(name), variants) if variants.iter().any(|it| !it.1.is_empty()) => {
                    _ = self.resolve(name)
                }
                TypeKind::Enum(..) => _ = self.ty(ty),
                TypeKind::Record(_, fields) => pending.extend(fields.iter().map(|(_, ty)| ty)),
                TypeKind::Array { element, index } => pending.extend([element, index]),
                _ => {}
            }
        }
    }

    pub(super) fn add_variants(&mut self, ty: &Type) {
        let Some(Type::Enum(enumeration)) = ty.tag() else { return };
        if self.variants.get(&enumeration.variants[0]).is_none_or(|known| !known.contains(ty)) {
            enumeration.variants.iter().for_each(|it| self.variants.entry(it.clone()).or_default().push(ty.clone()));
        }
    }

    pub(super) fn constant(&mut self, syntax: &syntax::Expr) -> Checked<i64> {
        let expr = self.typed(syntax, &Type::Int)?;
        self.require_constant(&expr)?;
        match expr.ty {
            Type::Range { min, max } if min == max => Ok(min),
            _ => self.size_error(expr.span, "this constant has no value that fits 64 bits".to_owned()).map(|()| 1),
        }
    }

    pub(super) fn require_constant(&mut self, expr: &Expr) -> Checked<()> {
        expr.find(&is_variable).map_or(Ok(()), |it| Err(self.diagnostics.error(it.span, "expected a constant").into()))
    }

    /// Checks an expression that stands where a value of `ty` is needed. Its bounds are checked only in a run.
    pub(super) fn typed(&mut self, syntax: &syntax::Expr, ty: &Type) -> Checked<Expr> {
        let expr = self.expr(syntax, Some(ty))?;
        if *ty == Type::Real && expr.ty.is_integer() {
            return self.as_real(expr);
        }
        self.union(ty, &expr.ty, expr.span).map(|_| expr)
    }

    /// Makes `values` fit one type, and returns that.
    pub(super) fn unify(&mut self, values: &mut Vec<Expr>) -> Checked<Type> {
        if values.iter().any(|value| value.ty == Type::Real) {
            let real = |value: Expr| if value.ty.is_integer() { self.as_real(value) } else { Ok(value) };
            *values = values.drain(..).map(real).collect::<Checked<_>>()?;
        }
        values.iter().try_fold(values[0].ty.clone(), |ty, value| self.union(&ty, &value.ty, value.span))
    }

    /// The least type that includes both, if they are of one kind.
    pub(super) fn union(&mut self, expected: &Type, found: &Type, span: Span) -> Checked<Type> {
        let describe = |ty: &Type| if ty.is_integer() { "an integer".to_owned() } else { format!("`{ty}`") };
        let message = || format!("expected {}, found {}", describe(expected), describe(found));
        match (expected, found) {
            _ if expected == found => Ok(expected.clone()),
            (Type::Range { min, max }, Type::Range { min: low, max: high }) => {
                Ok(Type::Range { min: *min.min(low), max: *max.max(high) })
            }
            _ if expected.is_integer() && found.is_integer() => Ok(Type::Int),
            (Type::Array { index, element }, Type::Array { index: other, element: inner })
                if index == other || index.is_integer() && other.is_integer() =>
            {
                if index != other {
                    self.size_error(span, message())?;
                }
                Ok(Type::Array { index: index.clone(), element: Box::new(self.union(element, inner, span)?) })
            }
            (Type::Record(record), Type::Record(other)) if record.name == other.name => {
                let pairs = record.fields.iter().zip(&other.fields);
                let fields = pairs.map(|(a, b)| Ok(Field { ty: self.union(&a.ty, &b.ty, span)?, ..a.clone() }));
                Ok(Type::Record(Arc::new(Record {
                    name: record.name.clone(),
                    fields: fields.collect::<Checked<_>>()?,
                })))
            }
            _ => {
                let error = self.diagnostics.error(span, message());
                if expected.is_integer() && *found == Type::Bool {
                    error.help("`int(..)` makes 1 of `true` and 0 of `false`");
                }
                Err(error.into())
            }
        }
    }

    /// An integer `expr` that meets a real. A quotient of constants is then exact, so `3/2` is one and a half.
    fn as_real(&mut self, Expr { kind, ty, span }: Expr) -> Checked<Expr> {
        let mut real = |operand: Box<Expr>| self.as_real(*operand).map(Box::new);
        let kind = match kind {
            ExprKind::Constant(Value::Int(value)) => {
                ExprKind::Constant(Value::Real(Rational::new(value, 1).expect("a literal fits 64 bits")))
            }
            ExprKind::Binary(Binary::Divide, a, b) if a.find(&is_variable).or(b.find(&is_variable)).is_some() => {
                let error = self.diagnostics.error(span, "this quotient of integers meets a real, and may be rounded");
                return Err(error
                    .help("write `real(a) / b` for the exact quotient, or `real(a / b)` to round it")
                    .into());
            }
            ExprKind::Binary(operator, a, b) if operator != Binary::Remainder && operator.on_bits(0, 0).is_none() => {
                ExprKind::Binary(operator, real(a)?, real(b)?)
            }
            ExprKind::Unary(operator, a) if operator != Unary::Wrap => ExprKind::Unary(operator, real(a)?),
            ExprKind::If(condition, a, b) => ExprKind::If(condition, real(a)?, real(b)?),
            kind => ExprKind::Unary(Unary::ToReal, Box::new(Expr { kind, ty, span })),
        };
        Ok(Expr { kind, ty: Type::Real, span })
    }
}

fn is_variable(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Variable(..) | ExprKind::Bound(_) | ExprKind::Apply(..))
}
