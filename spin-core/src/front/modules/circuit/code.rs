//! Expressions as closures.
//!
//! The code for an array gives the index of its first cell, in a state or in cells that belong to that expression. A
//! fault is recorded, the operation yields something harmless, and the runner looks once, afterwards.

use std::collections::HashMap;

use spin_lang::module::{Binary, Binder, Expr, ExprKind, Quantifier, Time, Type, Unary};

use super::{Circuit, MAX_CHOICES, Registers, wide};
use crate::machine::fault::Fault;

pub(crate) type Code = Box<dyn Fn(&mut Registers) -> i64 + Send + Sync>;

type Compiled = Result<Code, String>;

pub(super) struct Compiler<'a> {
    circuit: &'a Circuit,
    /// Where the state lies that is read at [`Time::Current`].
    current: usize,
    /// The cell of each quantifier's variable.
    bound: HashMap<usize, usize>,
    /// How many cells are in use.
    pub(super) size: usize,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(circuit: &'a Circuit) -> Self {
        Self { circuit, current: 0, bound: HashMap::new(), size: 2 * circuit.width() }
    }

    /// Compiles what speaks of one state so that it reads the one being made.
    pub(super) fn of_next_state<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        self.current = self.circuit.width();
        let compiled = compile(self);
        self.current = 0;
        compiled
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Compiled {
        let is_array = matches!(expr.ty, Type::Array { .. });
        if let Some(cell) = self.cell(expr) {
            return Ok(if is_array { Box::new(move |_| cell as i64) } else { Box::new(move |r| r.cells[cell]) });
        }
        if let Some(value) = constant(expr) {
            return Ok(Box::new(move |_| value));
        }
        if wide::is_needed(expr) {
            return self.narrowed(expr, |_| Fault::Overflow);
        }
        Ok(match &expr.kind {
            ExprKind::Unary(Unary::Wrap, operand) => {
                let (operand, ty) = (self.expr(operand)?, expr.ty.clone());
                Box::new(move |r| ty.wrap(operand(r).into()) as i64)
            }
            ExprKind::Unary(operator, operand) if expr.ty != Type::Real => unary(*operator, self.expr(operand)?),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            ExprKind::If(condition, then, otherwise) => {
                let (condition, then, otherwise) = (self.expr(condition)?, self.expr(then)?, self.expr(otherwise)?);
                Box::new(move |r| if condition(r) != 0 { then(r) } else { otherwise(r) })
            }
            ExprKind::Array(elements) => self.array(elements)?,
            ExprKind::Index(array, index) => {
                let (first, offset) = (self.expr(array)?, self.offset(&array.ty, index)?);
                match is_array {
                    true => Box::new(move |r| first(r) + offset(r)),
                    false => Box::new(move |r| {
                        let cell = first(r) + offset(r);
                        r.cells[cell as usize]
                    }),
                }
            }
            ExprKind::Update(array, index, value) => {
                let (copy, offset) = (self.allocate(array.ty.cells()), self.offset(&array.ty, index)?);
                let (array, value) = (self.writer(array)?, self.writer(value)?);
                Box::new(move |r| {
                    array(r, copy);
                    let element = copy + offset(r) as usize;
                    value(r, element);
                    copy as i64
                })
            }
            ExprKind::Quantified(quantifier, binder, body) => self.quantified(*quantifier, binder, body)?,
            _ => return Err(self.refusal(expr, "is a real, which only a solver can handle")),
        })
    }

    /// The first cell of `expr`, if it is simply stored somewhere.
    fn cell(&self, expr: &Expr) -> Option<usize> {
        match expr.kind {
            ExprKind::Variable(id, Time::Current) => Some(self.current + self.circuit.cells(id).start),
            ExprKind::Variable(id, Time::Next) => Some(self.circuit.width() + self.circuit.cells(id).start),
            ExprKind::Bound(id) => Some(self.bound[&id]),
            _ => None,
        }
    }

    fn binary(&mut self, operator: Binary, left: &Expr, right: &Expr) -> Compiled {
        // PERF: most of a guard compares a variable with a constant, which then takes one call and not three.
        if let (Some(cell), Some(value), Binary::Equal) = (self.cell(left), constant(right), operator) {
            return Ok(Box::new(move |r| (r.cells[cell] == value) as i64));
        }
        let (a, b) = (self.expr(left)?, self.expr(right)?);
        macro_rules! total {
            (|$x:ident, $y:ident| $value:expr) => {
                Box::new(move |r| {
                    let ($x, $y) = (a(r), b(r));
                    $value as i64
                })
            };
        }
        macro_rules! checked {
            ($apply:path) => {
                Box::new(move |r| {
                    let (x, y) = (a(r), b(r));
                    // Only a division can fail on a zero.
                    $apply(x, y).unwrap_or_else(|| r.fail(if y == 0 { Fault::DivisionByZero } else { Fault::Overflow }))
                })
            };
        }
        Ok(match operator {
            Binary::And => Box::new(move |r| if a(r) != 0 { b(r) } else { 0 }),
            Binary::Or => Box::new(move |r| if a(r) != 0 { 1 } else { b(r) }),
            Binary::Implies => Box::new(move |r| if a(r) != 0 { b(r) } else { 1 }),
            Binary::Equal | Binary::NotEqual if matches!(left.ty, Type::Array { .. }) => {
                let (cells, equal) = (left.ty.cells(), operator == Binary::Equal);
                Box::new(move |r| {
                    let (x, y) = (a(r) as usize, b(r) as usize);
                    ((r.cells[x..x + cells] == r.cells[y..y + cells]) == equal) as i64
                })
            }
            Binary::Equal => total!(|x, y| x == y),
            Binary::NotEqual => total!(|x, y| x != y),
            Binary::Less => total!(|x, y| x < y),
            Binary::LessOrEqual => total!(|x, y| x <= y),
            Binary::Greater => total!(|x, y| x > y),
            Binary::GreaterOrEqual => total!(|x, y| x >= y),
            Binary::Min => total!(|x, y| x.min(y)),
            Binary::Max => total!(|x, y| x.max(y)),
            Binary::BitAnd => total!(|x, y| x & y),
            Binary::BitOr => total!(|x, y| x | y),
            Binary::BitXor => total!(|x, y| x ^ y),
            Binary::Add => checked!(i64::checked_add),
            Binary::Subtract => checked!(i64::checked_sub),
            Binary::Multiply => checked!(i64::checked_mul),
            Binary::Divide => checked!(i64::checked_div),
            Binary::Remainder => checked!(remainder),
        })
    }

    fn array(&mut self, elements: &[Expr]) -> Compiled {
        let stride = elements[0].ty.cells();
        let first = self.allocate(elements.len() * stride);
        let writers: Vec<_> = elements.iter().map(|element| self.writer(element)).collect::<Result<_, _>>()?;
        Ok(Box::new(move |r| {
            writers.iter().enumerate().for_each(|(index, write)| write(r, first + index * stride));
            first as i64
        }))
    }

    /// Code that puts the value of `expr` at the cell that it is given.
    fn writer(&mut self, expr: &Expr) -> Result<impl Fn(&mut Registers, usize) + Send + Sync + use<>, String> {
        let (code, array) = (self.expr(expr)?, matches!(expr.ty, Type::Array { .. }).then(|| expr.ty.cells()));
        Ok(move |r: &mut Registers, at: usize| match (code(r), array) {
            (first, Some(cells)) => r.cells.copy_within(first as usize..first as usize + cells, at),
            (value, None) => r.cells[at] = value,
        })
    }

    /// Code for how far the element at `index` lies from the start of an `array`.
    fn offset(&mut self, array: &Type, index: &Expr) -> Compiled {
        let Type::Array { index: indices, element } = array else { unreachable!("only an array has an index") };
        let (min, max) = indices.bounds().expect("the indices of an array can be listed");
        let outside = move |index| Fault::Subscript { index, min, max };
        let (index, stride) = (self.narrowed(index, outside)?, element.cells() as i64);
        Ok(Box::new(move |r| match index(r) {
            index if min <= index && index <= max => (index - min) * stride,
            index => r.fail(outside(index.into())),
        }))
    }

    fn quantified(&mut self, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Compiled {
        let Some((min, max)) = binder.ty.bounds().filter(|_| binder.ty.count() <= MAX_CHOICES) else {
            return Err(
                self.refusal(body, &format!("is quantified over `{}`, which only a solver can handle", binder.ty))
            );
        };
        let cell = self.allocate(1);
        self.bound.insert(binder.id, cell);
        let (body, decisive) = (self.expr(body)?, i64::from(quantifier == Quantifier::Exists));
        Ok(Box::new(move |r| {
            let is_decided = (min..=max).any(|value| {
                r.cells[cell] = value;
                body(r) == decisive
            });
            if is_decided { decisive } else { 1 - decisive }
        }))
    }

    fn allocate(&mut self, cells: usize) -> usize {
        self.size += cells;
        self.size - cells
    }

    fn refusal(&self, expr: &Expr, complaint: &str) -> String {
        let sources = &self.circuit.system.sources;
        format!("`{}` at {} {complaint}", sources.slice(expr.span), sources.position(expr.span))
    }
}

fn constant(expr: &Expr) -> Option<i64> {
    let ExprKind::Constant(value) = &expr.kind else { return None };
    expr.ty.ordinal(value)
}

fn unary(operator: Unary, a: Code) -> Code {
    match operator {
        Unary::Not => Box::new(move |r| (a(r) == 0) as i64),
        Unary::Negate => Box::new(move |r| a(r).checked_neg().unwrap_or_else(|| r.fail(Fault::Overflow))),
        Unary::Abs => Box::new(move |r| a(r).checked_abs().unwrap_or_else(|| r.fail(Fault::Overflow))),
        Unary::ToReal | Unary::Wrap => unreachable!("reals are refused, and wrapping needs a type"),
    }
}

/// Unlike `checked_rem`, it knows that the least `i64` is a multiple of -1.
fn remainder(x: i64, y: i64) -> Option<i64> {
    (y != 0).then(|| x.wrapping_rem(y))
}
