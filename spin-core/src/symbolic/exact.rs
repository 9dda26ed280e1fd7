//! Evaluates expressions with exact numbers, to check what a solver says. It shares no arithmetic with the encoding.
//!
//! Every scalar is a fraction: a `bool` or a variant is its ordinal, and an element of a sort is its serial number.

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use spin_lang::module::{Binary, Binder, Expr, ExprKind, FunctionId, Quantifier, Rational, Type, Unary, Value};

use super::encode::Scope;
use super::model::Table;
use crate::machine::fault::Fault;
use crate::report::Reason;

pub(super) type Number = BigRational;

/// Nested quantifiers over finite types are evaluated in full as long as that takes no more instances than this.
const MAX_INSTANCES: usize = 1 << 16;

/// Why an evaluation has no result.
pub(super) enum Stop {
    Fault(Fault),
    /// It turns on all the values of a type that has too many, and those that were tried did not settle it.
    Undecided,
    /// The solver could not give the value of a function.
    Failed(Reason),
}

/// What a run knows besides its states.
pub(super) trait World {
    fn apply(&mut self, function: FunctionId, arguments: Vec<Number>) -> Result<Vec<Number>, Reason>;

    /// Some values of a scalar type that has too many to try.
    fn samples(&self, ty: &Type) -> Vec<Number>;

    /// For each function, the results that it has been asked for.
    fn tables(&self) -> Vec<Table>;
}

/// The world of a system that has no functions.
pub(super) struct Closed;

impl World for Closed {
    fn apply(&mut self, _: FunctionId, _: Vec<Number>) -> Result<Vec<Number>, Reason> {
        Err(Reason::Unconfirmed)
    }

    fn samples(&self, ty: &Type) -> Vec<Number> {
        least(ty)
    }

    fn tables(&self) -> Vec<Table> {
        Vec::new()
    }
}

pub(super) fn number(value: impl Into<i128>) -> Number {
    Number::from_integer(value.into().into())
}

/// The values of a scalar type, if there are no more than `most`.
pub(super) fn values(ty: &Type, most: usize) -> Option<Vec<Number>> {
    let (min, max) = ty.bounds().filter(|_| ty.count() <= most)?;
    Some((min..=max).map(number).collect())
}

/// Some value of `ty`: the least, if it is finite.
pub(super) fn least(ty: &Type) -> Vec<Number> {
    vec![number(ty.cell().bounds().map_or(0, |(min, _)| min)); ty.cells()]
}

/// Whether `value` is one of a scalar type.
pub(super) fn is_within(value: &Number, ty: &Type) -> bool {
    match (ty, ty.bounds()) {
        (Type::Real, _) => true,
        (Type::Nat, _) => value.is_integer() && !value.is_negative(),
        (_, bounds) => {
            value.is_integer() && bounds.is_none_or(|(min, max)| (number(min)..=number(max)).contains(value))
        }
    }
}

/// The scalar that a literal of type `ty` stands for.
pub(super) fn literal(value: &Value, ty: &Type) -> Number {
    match value {
        Value::Int(value) => number(*value),
        Value::Real(value) => number(value.numerator()) / number(value.denominator()),
        _ => number(ty.ordinal(value).expect("any other literal is a bool or a variant")),
    }
}

/// `scalars` in the user's terms.
pub(super) fn show(scalars: &[Number], ty: &Type) -> Value {
    let scalar = &scalars[0];
    let fits = || match ty {
        Type::Array { element, .. } => {
            Some(Value::Array(scalars.chunks(element.cells()).map(|it| show(it, element)).collect()))
        }
        Type::Record(_) => None,
        Type::Sort(name) => Some(Value::Opaque(format!("{name}#{scalar}").into())),
        Type::Real => Rational::new(scalar.numer().to_i128()?, scalar.denom().to_i128()?).map(Value::Real),
        Type::Bool | Type::Enum(_) => Some(ty.value(scalar.to_i64()?)),
        Type::Range { .. } | Type::Int | Type::Nat => scalar.to_i128().map(Value::Int),
    };
    fits().unwrap_or_else(|| Value::Opaque(scalar.to_string().into()))
}

pub(super) fn holds(expr: &Expr, scope: &Scope<'_, Number>, world: &mut dyn World) -> Result<bool, Stop> {
    Ok(!evaluate(expr, scope, world)?[0].is_zero())
}

pub(super) fn evaluate(expr: &Expr, scope: &Scope<'_, Number>, world: &mut dyn World) -> Result<Vec<Number>, Stop> {
    let truth = match &expr.kind {
        ExprKind::Binary(Binary::And, a, b) => holds(a, scope, world)? && holds(b, scope, world)?,
        ExprKind::Binary(Binary::Or, a, b) => holds(a, scope, world)? || holds(b, scope, world)?,
        ExprKind::Binary(Binary::Implies, a, b) => !holds(a, scope, world)? || holds(b, scope, world)?,
        ExprKind::Quantified(quantifier, binder, body) => quantified(*quantifier, binder, body, scope, world)?,
        ExprKind::If(condition, a, b) => {
            return evaluate(if holds(condition, scope, world)? { a } else { b }, scope, world);
        }
        _ => {
            let operands = expr.operands().into_iter().map(|operand| evaluate(operand, scope, world));
            return strict(expr, operands.collect::<Result<_, _>>()?, scope, world);
        }
    };
    Ok(vec![number(truth)])
}

/// An expression that evaluates all its operands.
fn strict(
    expr: &Expr,
    mut operands: Vec<Vec<Number>>,
    scope: &Scope<'_, Number>,
    world: &mut dyn World,
) -> Result<Vec<Number>, Stop> {
    Ok(match &expr.kind {
        ExprKind::Constant(value) => vec![literal(value, &expr.ty)],
        ExprKind::Variable(variable, time) => scope.at(*time).values[variable.0].clone(),
        ExprKind::Bound(id) => vec![scope.bound(*id)],
        ExprKind::Unary(Unary::Not, _) => vec![number(operands[0][0].is_zero())],
        ExprKind::Unary(Unary::Negate, _) => vec![-&operands[0][0]],
        ExprKind::Unary(Unary::Abs, _) => vec![operands[0][0].abs()],
        ExprKind::Unary(Unary::Wrap, _) => {
            let (min, max) = expr.ty.bounds().expect("it wraps into a range");
            let (distance, size) = (&operands[0][0] - number(min), number(max) - number(min) + number(1));
            vec![&operands[0][0] - (distance / &size).floor() * size]
        }
        ExprKind::Unary(Unary::ToReal, _) | ExprKind::Array(_) => operands.concat(),
        ExprKind::Binary(operator, _, right) => vec![binary(*operator, &operands[0], &operands[1], &right.ty)?],
        ExprKind::Apply(function, _) => world.apply(*function, operands.concat()).map_err(Stop::Failed)?,
        ExprKind::Index(array, _) => operands[0][element_range(&array.ty, &operands[1][0])?].to_vec(),
        ExprKind::Update(array, ..) => {
            let mut elements = std::mem::take(&mut operands[0]);
            elements[element_range(&array.ty, &operands[1][0])?].clone_from_slice(&operands[2]);
            elements
        }
        ExprKind::If(..) | ExprKind::Quantified(..) => unreachable!("these are lazy"),
    })
}

fn binary(operator: Binary, left: &[Number], right: &[Number], ty: &Type) -> Result<Number, Stop> {
    let (a, b) = (&left[0], &right[0]);
    Ok(match operator {
        Binary::Equal => number(left == right),
        Binary::NotEqual => number(left != right),
        Binary::Less => number(a < b),
        Binary::LessOrEqual => number(a <= b),
        Binary::Greater => number(a > b),
        Binary::GreaterOrEqual => number(a >= b),
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide | Binary::Remainder if b.is_zero() => return Err(Stop::Fault(Fault::DivisionByZero)),
        Binary::Divide if *ty == Type::Real => a / b,
        Binary::Divide => (a / b).trunc(),
        Binary::Remainder => a - (a / b).trunc() * b,
        Binary::BitAnd => Number::from_integer(a.numer() & b.numer()),
        Binary::BitOr => Number::from_integer(a.numer() | b.numer()),
        Binary::BitXor => Number::from_integer(a.numer() ^ b.numer()),
        Binary::Min => a.min(b).clone(),
        Binary::Max => a.max(b).clone(),
        Binary::And | Binary::Or | Binary::Implies => unreachable!("these are lazy"),
    })
}

/// Where the element at `at` lies among the scalars of an array.
fn element_range(array: &Type, at: &Number) -> Result<std::ops::Range<usize>, Stop> {
    let Type::Array { index, element } = array else { unreachable!("only an array has an index") };
    let (min, max) = index.bounds().expect("an index is finite");
    let position = (at - number(min)).to_usize().filter(|_| is_within(at, index));
    let index = at.to_i128().unwrap_or(if at.is_negative() { i128::MIN } else { i128::MAX });
    let position = position.ok_or(Stop::Fault(Fault::Subscript { index, min, max }))?;
    let width = element.cells();
    Ok(position * width..(position + 1) * width)
}

fn quantified(
    quantifier: Quantifier,
    binder: &Binder,
    body: &Expr,
    scope: &Scope<'_, Number>,
    world: &mut dyn World,
) -> Result<bool, Stop> {
    let (decisive, most) = (quantifier == Quantifier::Exists, MAX_INSTANCES / scope.instances);
    let all = values(&binder.ty, most);
    let mut is_complete = all.is_some();
    let tried = all.unwrap_or_else(|| world.samples(&binder.ty).into_iter().take(most).collect());
    for value in &tried {
        match holds(body, &scope.bind(binder, value.clone(), tried.len()), world) {
            Ok(truth) if truth == decisive => return Ok(decisive),
            Ok(_) => {}
            Err(Stop::Undecided) => is_complete = false,
            Err(stop) => return Err(stop),
        }
    }
    if is_complete { Ok(!decisive) } else { Err(Stop::Undecided) }
}
