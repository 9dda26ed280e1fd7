//! Expressions. A *hint* is the type that the context would like: it settles what a variant, an array or a splice is.

use super::operator::integer;
use super::record::ordinal;
use super::{Checked, Checker, Meaning};
use crate::diagnostic::Reported;
use crate::module::parse::balanced;
use crate::module::syntax::{self, ExprKind as Syntax, Name};
use crate::module::{Binary, Binder, Expr, ExprKind, Quantifier, Time, Type, Unary, Value, VarId};
use crate::{Span, limits};

impl Checker<'_> {
    pub(super) fn expr(&mut self, syntax: &syntax::Expr, hint: Option<&Type>) -> Checked<Expr> {
        let span = syntax.span;
        self.grow(1, span)?;
        self.nested(span, |this| match &*syntax.kind {
            Syntax::Literal(value) => Ok(literal(value.clone(), span)),
            Syntax::Splice(index) => this.splice(*index, hint, span),
            Syntax::Name(name) => this.name(name, hint),
            Syntax::Variant(ty, variant, arguments) => this.qualified_variant(ty, variant, arguments, span),
            Syntax::Next(name) => this.variable(name).map(|id| this.read(id, Time::Next, span)),
            Syntax::Unary(operator, operand) => this.unary(*operator, operand, span),
            Syntax::Binary(operator, left, right) => this.binary(*operator, [left, right], span),
            Syntax::Member(value, set) => this.member(value, set, span),
            Syntax::If(condition, then, otherwise) => this.conditional(condition, [then, otherwise], hint, span),
            Syntax::Array(elements) => this.array(elements, hint, span),
            Syntax::Repeat(element, index) => this.repeat(element, index, hint, span),
            Syntax::Index(array, index) => this.expr(array, None).and_then(|array| this.index(array, index, span)),
            Syntax::Call(name, arguments) => this.call(name, arguments, hint, span),
            Syntax::Quantified(quantifier, name, ty, body) => this.quantified(*quantifier, name, ty, body, span),
            kind => this.derived(kind, hint, span),
        })
    }

    /// The expressions that the IR has no form of its own for.
    fn derived(&mut self, kind: &Syntax, hint: Option<&Type>, span: Span) -> Checked<Expr> {
        match kind {
            Syntax::Sum(name, ty, body) => self.sum(name, ty, body, span),
            Syntax::Comprehension(name, ty, element) => self.comprehension(name, ty, element, hint, span),
            Syntax::Record(name, fields) => self.record(name, fields, span),
            Syntax::Field(whole, field) => self.field(whole, field, span),
            Syntax::Method(receiver, name, arguments) => self.method(receiver, name, arguments, span),
            Syntax::Cast(operand, ty) => self.cast(operand, ty, span),
            Syntax::Shift(direction, value, places) => self.shift(*direction, [value, places], span),
            Syntax::Let(name, value, body) => {
                let value = self.expr(value, None)?;
                self.binding(name, value, |this| this.expr(body, hint))
            }
            Syntax::Match(subject, arms) => self.match_expr(subject, arms, hint, span),
            Syntax::Arrow(first, later) => self.arrow(first, later, hint, span),
            _ => unreachable!("`expr` has checked any other"),
        }
    }

    /// The type that a loop ranges over, and a constant for each of its values. A range may be empty here.
    pub(super) fn each_value(&mut self, syntax: &syntax::Type) -> Checked<(Type, Vec<Expr>)> {
        if let syntax::TypeKind::Range(syntax::Range { low, high, is_inclusive }) = &*syntax.kind
            && i128::from(self.constant(low)?) >= i128::from(self.constant(high)?) + i128::from(*is_inclusive)
            && self.splices.is_some()
        {
            return Ok((Type::Int, Vec::new()));
        }
        let ty = self.ty(syntax)?;
        let Some((min, max)) = ty.bounds() else {
            let error = self.diagnostics.error(syntax.span, format!("the values of `{ty}` cannot be gone through"));
            return Err(error.help("give a range, an enumeration or `bool`").into());
        };
        self.grow(ty.count().min(limits::MODULE_SIZE + 1), syntax.span)?;
        let values = (min..=max).map(|it| ordinal(&ty, it, syntax.span)).collect();
        Ok((ty, values))
    }

    fn sum(&mut self, name: &Name, ty: &syntax::Type, body: &syntax::Expr, span: Span) -> Checked<Expr> {
        let addends = self.each_value(ty)?.1.into_iter().map(|it| self.binding(name, it, |this| this.expr(body, None)));
        let addends = [Ok(integer(0, span))].into_iter().chain(addends).collect::<Checked<_>>()?;
        self.chain(Binary::Add, addends, span)
    }

    fn comprehension(
        &mut self,
        name: &Name,
        ty: &syntax::Type,
        element: &syntax::Expr,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let (index, values) = self.each_value(ty)?;
        if values.is_empty() {
            return Err(self.diagnostics.error(ty.span, "an array needs an element").into());
        }
        let elements = values
            .into_iter()
            .map(|it| self.binding(name, it, |this| Ok(this.elements(&[element], hint)?.0.remove(0))));
        let mut elements = elements.collect::<Checked<_>>()?;
        let ty = self.unify(&mut elements)?;
        self.assemble(index, elements, ty, hint, span)
    }

    /// Checks values that must have one type, and returns that too.
    pub(super) fn alike(&mut self, values: &[&syntax::Expr], hint: Option<&Type>) -> Checked<(Vec<Expr>, Type)> {
        let lead = values.iter().position(|value| !self.wants_hint(value)).unwrap_or(0);
        let first = self.expr(values[lead], hint)?;
        let others = values[..lead].iter().chain(&values[lead + 1..]);
        let mut checked: Vec<_> = others.map(|it| self.expr(it, hint.or(Some(&first.ty)))).collect::<Checked<_>>()?;
        checked.insert(lead, first);
        self.unify(&mut checked).map(|ty| (checked, ty))
    }

    fn wants_hint(&self, syntax: &syntax::Expr) -> bool {
        match &*syntax.kind {
            Syntax::Name(name) | Syntax::Call(name, _) => self.variants.contains_key(&name.text),
            kind => {
                matches!(kind, Syntax::Array(_) | Syntax::Repeat(..) | Syntax::Splice(_) | Syntax::Comprehension(..))
            }
        }
    }

    fn splice(&mut self, index: usize, hint: Option<&Type>, span: Span) -> Checked<Expr> {
        let guess = if hint == Some(&Type::Bool) { Value::Bool(true) } else { Value::Int(1) };
        match self.splices.map_or(guess, |values| values[index].clone()) {
            Value::Int(value) if i64::try_from(value).is_err() => {
                Err(self.diagnostics.error(span, format!("{value} does not fit 64 bits with a sign")).into())
            }
            value => Ok(literal(value, span)),
        }
    }

    fn name(&mut self, name: &Name, hint: Option<&Type>) -> Checked<Expr> {
        if let Some((_, value)) = self.bound.iter().rfind(|(bound, _)| *bound == name.text) {
            return self.alias(&value.clone(), name.span);
        }
        if let Some(ty) = self.enumeration_of(name, hint)? {
            return self.variant(&ty, name, &[], name.span);
        }
        match self.resolve(name)? {
            Meaning::Variable(id) => Ok(self.read(id, Time::Current, name.span)),
            Meaning::Const(value) => self.alias(&value, name.span),
            Meaning::Macro(..) | Meaning::Function(_) => Err(self.misused(name, "needs arguments")),
            Meaning::Type(_) => Err(self.misused(name, "is a type, not a value")),
        }
    }

    /// `value`, where a name at `span` stands for it.
    fn alias(&mut self, value: &Expr, span: Span) -> Checked<Expr> {
        match self.call_widths.get(&value.span).cloned() {
            Some(width) => self.call_widths.insert(span, width),
            None => self.call_widths.remove(&span),
        };
        self.copy(value, span)
    }

    /// The enumeration that `name` is a variant of, if it is one.
    fn enumeration_of(&mut self, name: &Name, hint: Option<&Type>) -> Checked<Option<Type>> {
        let Some(types) = self.variants.get(&name.text) else { return Ok(None) };
        match (&types[..], types.iter().find(|ty| hint.is_some_and(|hint| ty.includes(hint) || hint.includes(ty)))) {
            _ if self.names.contains_key(&name.text) => {
                Err(self.misused(name, "is both a variant and a declared name; rename one"))
            }
            (_, Some(ty)) | ([ty], _) => Ok(Some(ty.clone())),
            _ => Err(self.misused(name, "is a variant of several enumerations; say which, as in `Mode::Off`")),
        }
    }

    fn qualified_variant(
        &mut self,
        ty: &Name,
        variant: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Checked<Expr> {
        match self.resolve(ty)? {
            Meaning::Type(it) if it.tag().is_some() => self.variant(&it, variant, arguments, span),
            _ => Err(self.misused(ty, "is not an enumeration")),
        }
    }

    pub(super) fn variable(&mut self, name: &Name) -> Checked<VarId> {
        let is_bound = self.bound.iter().any(|(bound, _)| *bound == name.text);
        match (!is_bound).then(|| self.resolve(name)).transpose()? {
            Some(Meaning::Variable(id)) => Ok(id),
            _ => Err(self.misused(name, "is not a variable, so it has no next value")),
        }
    }

    pub(super) fn read(&self, id: VarId, time: Time, span: Span) -> Expr {
        Expr { kind: ExprKind::Variable(id, time), ty: self.variables[id.0].ty.clone(), span }
    }

    fn member(&mut self, value: &syntax::Expr, set: &syntax::Choice, span: Span) -> Checked<Expr> {
        let compare = |operator, other: &syntax::Expr| syntax::Expr::binary(operator, value.clone(), other.clone());
        let test = match set {
            syntax::Choice::OneOf(members) if !members.is_empty() => {
                balanced(Binary::Or, members.iter().map(|member| compare(Binary::Equal, member)).collect())
            }
            syntax::Choice::Between(syntax::Range { low, high, is_inclusive }) => {
                let below = if *is_inclusive { Binary::LessOrEqual } else { Binary::Less };
                syntax::Expr::binary(Binary::And, compare(Binary::GreaterOrEqual, low), compare(below, high))
            }
            _ => return Err(self.diagnostics.error(span, "this `in` needs a range, or values in braces").into()),
        };
        self.expr(&syntax::Expr { span, ..test }, None)
    }

    fn conditional(
        &mut self,
        condition: &syntax::Expr,
        branches: [&syntax::Expr; 2],
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let (condition, (branches, _)) = (self.typed(condition, &Type::Bool)?, self.alike(&branches, hint)?);
        let [then, otherwise] = <[Expr; 2]>::try_from(branches).expect("there are two branches");
        self.choose(condition, then, otherwise, span)
    }

    /// `if condition { then } else { otherwise }`
    pub(super) fn choose(&mut self, condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Checked<Expr> {
        let mut branches = vec![then, otherwise];
        let mut ty = self.unify(&mut branches)?;
        let [then, otherwise] = <[Expr; 2]>::try_from(branches).expect("there are two branches").map(Box::new);
        if let ExprKind::Constant(Value::Bool(holds)) = condition.kind {
            ty = if holds { then.ty.clone() } else { otherwise.ty.clone() };
        }
        Ok(Expr { kind: ExprKind::If(Box::new(condition), then, otherwise), ty, span })
    }

    fn array(&mut self, elements: &[syntax::Expr], hint: Option<&Type>, span: Span) -> Checked<Expr> {
        let (elements, ty) = self.elements(&elements.iter().collect::<Vec<_>>(), hint)?;
        self.assemble(Type::Range { min: 0, max: elements.len() as i64 - 1 }, elements, ty, hint, span)
    }

    fn repeat(
        &mut self,
        element: &syntax::Expr,
        index: &syntax::Type,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let ((element, ty), index) = (self.elements(&[element], hint)?, self.index_type(index)?);
        let length = index.count().min(limits::ARRAY_CELLS);
        let elements = (0..length).map(|_| self.copy(&element[0], span)).collect::<Checked<_>>()?;
        self.assemble(index, elements, ty, hint, span)
    }

    fn elements(&mut self, elements: &[&syntax::Expr], hint: Option<&Type>) -> Checked<(Vec<Expr>, Type)> {
        match hint {
            Some(Type::Array { element, .. }) if **element == Type::Real => {
                Ok((elements.iter().map(|it| self.typed(it, element)).collect::<Checked<_>>()?, Type::Real))
            }
            Some(Type::Array { element, .. }) => self.alike(elements, Some(element)),
            _ => self.alike(elements, None),
        }
    }

    /// An array of `elements`. One that has only a length takes the indices that its context expects.
    fn assemble(
        &mut self,
        index: Type,
        elements: Vec<Expr>,
        ty: Type,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Expr> {
        let index = match (hint, &index) {
            (Some(Type::Array { index: expected, .. }), Type::Range { min: 0, .. })
                if expected.count() == index.count() || self.splices.is_none() =>
            {
                (**expected).clone()
            }
            _ => index,
        };
        Ok(Expr { kind: ExprKind::Array(elements), ty: self.array_type(index, ty, span)?, span })
    }

    pub(super) fn index(&mut self, array: Expr, index: &syntax::Expr, span: Span) -> Checked<Expr> {
        let Type::Array { index: indices, element } = array.ty.clone() else {
            return Err(self.diagnostics.error(array.span, format!("expected an array, found `{}`", array.ty)).into());
        };
        Ok(Expr { kind: ExprKind::Index(Box::new(array), Box::new(self.typed(index, &indices)?)), ty: *element, span })
    }

    /// The element of a copy of `array` at an index that fits it.
    pub(super) fn element(&mut self, array: &Expr, at: Expr, span: Span) -> Checked<Expr> {
        let Type::Array { element, .. } = &array.ty else { unreachable!("only an array has an index") };
        Ok(Expr {
            kind: ExprKind::Index(Box::new(self.copy(array, span)?), Box::new(at)),
            ty: (**element).clone(),
            span,
        })
    }

    fn call(&mut self, name: &Name, arguments: &[syntax::Expr], hint: Option<&Type>, span: Span) -> Checked<Expr> {
        let carries_data =
            self.variants.get(&name.text).is_some_and(|all| all.iter().any(|ty| matches!(ty, Type::Record(_))));
        if carries_data && let Some(ty) = self.enumeration_of(name, hint)? {
            return self.variant(&ty, name, arguments, span);
        }
        // A variable called `max` does not hide the function.
        let is_built_in = matches!(&*name.text, "min" | "max" | "abs" | "int" | "real" | "pre");
        let declared = (!is_built_in || self.names.contains_key(&name.text)).then(|| self.resolve(name)).transpose()?;
        match declared {
            Some(Meaning::Function(id)) => {
                let function = self.functions[id.0].clone();
                let arguments = self.arguments(name, arguments, function.parameters.iter().collect(), span)?;
                Ok(Expr { kind: ExprKind::Apply(id, arguments), ty: function.result, span })
            }
            Some(Meaning::Macro(parameters, body, ty, width)) => {
                let arguments = self.arguments(name, arguments, parameters.iter().map(|(_, ty)| ty).collect(), span)?;
                let bound = parameters.iter().map(|(name, _)| name.text.clone()).zip(arguments).collect();
                let expansion = self.in_scope(bound, |this| this.expr(body, hint))?;
                if ty.is_integer() || ty != expansion.ty {
                    self.call_widths.insert(span, width);
                }
                Ok(Expr { span, ..expansion })
            }
            _ if &*name.text == "pre" && arguments.len() == 1 => self.pre(&arguments[0], hint, span),
            _ if is_built_in => self.built_in(name, arguments, span),
            _ => Err(self.misused(name, "is not a function")),
        }
    }

    pub(super) fn arguments(
        &mut self,
        name: &Name,
        values: &[syntax::Expr],
        types: Vec<&Type>,
        span: Span,
    ) -> Checked<Vec<Expr>> {
        if values.len() != types.len() {
            let callee = format!("`{}`", name.text);
            return Err(self.diagnostics.wrong_argument_count(span, &callee, types.len(), values.len()).into());
        }
        values.iter().zip(types).map(|(value, ty)| self.typed(value, ty)).collect()
    }

    fn built_in(&mut self, name: &Name, arguments: &[syntax::Expr], span: Span) -> Checked<Expr> {
        match (&*name.text, arguments) {
            ("min", [a, b]) => self.binary(Binary::Min, [a, b], span),
            ("max", [a, b]) => self.binary(Binary::Max, [a, b], span),
            ("abs", [a]) => self.unary(Unary::Abs, a, span),
            ("real", [a]) => self.unary(Unary::ToReal, a, span),
            ("int", [a]) => {
                let [one, zero] = [1, 0].map(|value| syntax::Expr::new(Syntax::Literal(Value::Int(value)), span));
                self.conditional(a, [&one, &zero], None, span)
            }
            (name, _) => {
                let takes = if matches!(name, "min" | "max") { 2 } else { 1 };
                Err(self.diagnostics.wrong_argument_count(span, &format!("`{name}`"), takes, arguments.len()).into())
            }
        }
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        name: &Name,
        ty: &syntax::Type,
        body: &syntax::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let binder = Binder { ty: self.ty(ty)?, id: self.binders };
        if matches!(binder.ty, Type::Array { .. } | Type::Record(_)) {
            let error = self.diagnostics.error(ty.span, "a quantifier cannot range over arrays or records");
            return Err(error.help("quantify over each element or field").into());
        }
        self.binders += 1;
        let variable = Expr { kind: ExprKind::Bound(binder.id), ty: binder.ty.clone(), span: name.span };
        let body = self.binding(name, variable, |this| this.typed(body, &Type::Bool))?;
        Ok(Expr { kind: ExprKind::Quantified(quantifier, binder, Box::new(body)), ty: Type::Bool, span })
    }

    /// `expr` once more, at `span`. Copies are what can make a short text large or deep.
    pub(super) fn copy(&mut self, expr: &Expr, span: Span) -> Checked<Expr> {
        let (mut level, mut depth) = (vec![expr], self.depth);
        while !level.is_empty() {
            self.grow(level.len(), span)?;
            crate::module::within_nesting(depth, span, self.diagnostics)?;
            (level, depth) = (level.into_iter().flat_map(Expr::operands).collect(), depth + 1);
        }
        Ok(Expr { span, ..expr.clone() })
    }

    pub(super) fn grow(&mut self, nodes: usize, span: Span) -> Checked<()> {
        let was_within = self.size <= limits::MODULE_SIZE;
        self.size += nodes;
        match self.size {
            ..=limits::MODULE_SIZE => Ok(()),
            _ if !was_within => Err(Reported),
            _ => Err(self
                .diagnostics
                .error(span, format!("the module grows to more than {} operations here", limits::MODULE_SIZE))
                .help("each call of a definition with parameters counts; look for one that multiplies its text")
                .into()),
        }
    }

    pub(super) fn misused(&mut self, name: &Name, complaint: &str) -> Reported {
        self.diagnostics.error(name.span, format!("`{}` {complaint}", name.text)).into()
    }
}

pub(super) fn literal(value: Value, span: Span) -> Expr {
    let ty = match value {
        Value::Int(value) => return integer(value, span),
        Value::Real(_) => Type::Real,
        _ => Type::Bool,
    };
    Expr { kind: ExprKind::Constant(value), ty, span }
}
