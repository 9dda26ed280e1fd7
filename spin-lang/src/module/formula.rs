//! Formulas over the names of a [`System`]. They are written in Promela's syntax, as for any other model, but their
//! propositions are typed and mean what they would in a module.

use super::syntax::{Expr as Syntax, ExprKind, Name, Shift};
use super::{Binary, Expr, System, Unary, Value, check};
use crate::diagnostic::Reported;
use crate::ltl::Formula;
use crate::{BinaryOp, Diagnostics, Text, UnaryOp, ast};

impl System {
    /// Checks a formula over the [visible](Self::visible) variables. Its text joins the sources.
    pub fn formula(&mut self, formula: Text<'_>, diagnostics: &mut Diagnostics) -> Option<Formula<Expr>> {
        let file = self.sources.add(formula.file, formula.text, formula.first_line);
        let formula = crate::parse_formula_over_names(&mut self.sources, file, diagnostics)?;
        // Every proposition is checked, so that the mistakes of all are reported.
        let checked = formula.map(|proposition| {
            let syntax = translate(proposition, diagnostics)?;
            check::condition(&syntax, self, diagnostics)
        });
        checked.try_map(Result::clone).ok()
    }
}

fn translate(expr: &ast::Expr, diagnostics: &mut Diagnostics) -> Result<Syntax, Reported> {
    let mut inner = |expr| translate(expr, diagnostics);
    let kind = match &*expr.kind {
        // Promela wraps a number of 32 bits into an `int`, but here nothing wraps.
        &ast::ExprKind::Constant(value) => ExprKind::Literal(Value::Int(value.cast_unsigned().into())),
        // An array of records is an array for each field, so `ps[i].x` is `ps.x[i]`.
        ast::ExprKind::Path(ast::Path { segments, span }) => {
            let text = segments.iter().map(|segment| &*segment.name.text).collect::<Vec<_>>().join(".");
            let mut indices = segments.iter().filter_map(|segment| segment.index.as_ref());
            let named = match text.parse() {
                Ok(truth) => ExprKind::Literal(Value::Bool(truth)),
                Err(_) => ExprKind::Name(Name { text: text.into(), span: *span }),
            };
            indices.try_fold(named, |array, index| {
                Ok::<_, Reported>(ExprKind::Index(Syntax::new(array, *span), inner(index)?))
            })?
        }
        ast::ExprKind::Unary(UnaryOp::Not, operand) => ExprKind::Unary(Unary::Not, inner(operand)?),
        ast::ExprKind::Unary(UnaryOp::Negate, operand) => ExprKind::Unary(Unary::Negate, inner(operand)?),
        ast::ExprKind::Conditional(a, b, c) => ExprKind::If(inner(a)?, inner(b)?, inner(c)?),
        ast::ExprKind::Binary(operator, a, b) => match binary(*operator) {
            Ok(operator) => ExprKind::Binary(operator, inner(a)?, inner(b)?),
            Err(direction) => ExprKind::Shift(direction, inner(a)?, inner(b)?),
        },
        _ => return Err(foreign(expr, diagnostics)),
    };
    Ok(Syntax::new(kind, expr.span))
}

fn foreign(expr: &ast::Expr, diagnostics: &mut Diagnostics) -> Reported {
    let error = diagnostics.error(expr.span, "only the variables and channels of a Promela model give this a meaning");
    error.help("give the condition a name, with `define` in a module or with `Model::expose`").into()
}

/// The module's operator for Promela's. A shift is no [`Binary`] in a module, so it comes back as `Err`.
fn binary(operator: BinaryOp) -> Result<Binary, Shift> {
    Ok(match operator {
        BinaryOp::Add => Binary::Add,
        BinaryOp::Sub => Binary::Subtract,
        BinaryOp::Mul => Binary::Multiply,
        BinaryOp::Div => Binary::Divide,
        BinaryOp::Rem => Binary::Remainder,
        BinaryOp::Eq => Binary::Equal,
        BinaryOp::Ne => Binary::NotEqual,
        BinaryOp::Lt => Binary::Less,
        BinaryOp::Le => Binary::LessOrEqual,
        BinaryOp::Gt => Binary::Greater,
        BinaryOp::Ge => Binary::GreaterOrEqual,
        BinaryOp::And => Binary::And,
        BinaryOp::Or => Binary::Or,
        BinaryOp::BitAnd => Binary::BitAnd,
        BinaryOp::BitOr => Binary::BitOr,
        BinaryOp::BitXor => Binary::BitXor,
        BinaryOp::Shl => return Err(Shift::Left),
        BinaryOp::Shr => return Err(Shift::Right),
    })
}
