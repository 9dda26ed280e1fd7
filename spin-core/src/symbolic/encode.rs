//! Types and expressions as SMT-LIB.
//!
//! Every value is a list of scalars: an array has a finite index, so it is laid out flat and no theory of arrays is
//! needed. Ranges and enumerations are integers. An expression also yields the condition under which it faults.

use std::collections::HashMap;
use std::sync::Arc;

use easy_smt::SExpr;
use spin_lang::module::{Binary, Binder, Expr, ExprKind, Function, Quantifier, Stage, System, Time, Type, Unary};

use super::exact;
use super::session::Session;
use super::terms::{Partial, Terms};

/// Nested quantifiers over finite types are spelled out as long as that makes no more than this many instances.
pub(super) const MAX_INSTANCES: usize = 1024;

/// A factor or divisor with no more values than this is split into cases.
const MAX_CASES: usize = 64;

/// One state, and the step that led to it, with scalars of type `T`.
#[derive(Clone)]
pub(super) struct Frame<T> {
    /// For each variable, its scalars.
    pub(super) values: Vec<Vec<T>>,
    /// For each component, the position of the command that it fired. One past the last means none.
    pub(super) fired: Vec<T>,
}

impl<T> Frame<T> {
    /// Records what `stage` came to.
    pub(super) fn set(&mut self, stage: Stage, mut outcome: Vec<T>) {
        match stage {
            Stage::Fire(component) => self.fired[component.0] = outcome.remove(0),
            Stage::Settle(variable) => self.values[variable.0] = outcome,
        }
    }
}

/// The type of each scalar that `function` takes.
pub(super) fn argument_types(function: &Function) -> impl Iterator<Item = &Type> {
    function.parameters.iter().flat_map(cells)
}

/// The type of each scalar in a value of `ty`.
pub(super) fn cells(ty: &Type) -> impl Iterator<Item = &Type> {
    std::iter::repeat_n(ty.cell(), ty.cells())
}

/// A system, and the symbols that stand for its sorts and functions.
pub(super) struct Encoder<'a> {
    pub(super) system: &'a System,
    pub(super) terms: &'a Terms,
    /// A sort that is not here is taken to be the integers.
    pub(super) sorts: HashMap<Arc<str>, SExpr>,
    /// For each function, a symbol for each scalar of its result.
    pub(super) functions: Vec<Vec<SExpr>>,
}

/// What the variables of an expression stand for.
#[derive(Clone)]
pub(super) struct Scope<'a, T> {
    current: &'a Frame<T>,
    next: &'a Frame<T>,
    bound: Vec<(usize, T)>,
    /// How many instances the enclosing quantifiers make.
    pub(super) instances: usize,
}

impl<'a, T: Clone> Scope<'a, T> {
    pub(super) fn new(current: &'a Frame<T>, next: &'a Frame<T>) -> Self {
        Self { current, next, bound: Vec::new(), instances: 1 }
    }

    pub(super) fn at(&self, time: Time) -> &'a Frame<T> {
        if time == Time::Current { self.current } else { self.next }
    }

    pub(super) fn bound(&self, id: usize) -> T {
        self.bound.iter().rfind(|(known, _)| *known == id).expect("a quantifier binds it").1.clone()
    }

    /// The scope of one of the `count` instances of a quantifier's body.
    pub(super) fn bind(&self, binder: &Binder, value: T, count: usize) -> Self {
        let bound = [&self.bound[..], &[(binder.id, value)]].concat();
        Self { bound, instances: self.instances.saturating_mul(count), ..*self }
    }
}

/// The value of an expression, which means nothing where it faults.
pub(super) struct Encoded {
    pub(super) value: Vec<SExpr>,
    pub(super) faults: SExpr,
}

impl<'a> Encoder<'a> {
    /// Declares the sorts and functions of `system`.
    pub(super) fn declare(system: &'a System, session: &mut Session<'a>) -> Self {
        let terms = session.terms;
        let mut encoder = Self { system, terms, sorts: HashMap::new(), functions: Vec::new() };
        let signatures = system.functions.iter().flat_map(|it| it.parameters.iter().chain([&it.result]));
        let mut types: Vec<_> = system.variables.iter().map(|it| &it.ty).chain(signatures).collect();
        for expr in super::rules::expressions(system) {
            expr.walk(&mut |expr| {
                if let ExprKind::Quantified(_, binder, _) = &expr.kind {
                    types.push(&binder.ty);
                }
            });
        }
        for ty in types {
            if let Type::Sort(name) = ty.cell()
                && !encoder.sorts.contains_key(name)
            {
                let symbol = terms.fresh(name);
                session.add("declare-sort", [symbol, terms.integer(0)]);
                encoder.sorts.insert(name.clone(), symbol);
            }
        }
        for function in &system.functions {
            let symbols = (0..function.result.cells()).map(|_| encoder.declare_function(function, session)).collect();
            encoder.functions.push(symbols);
        }
        encoder
    }

    /// A result that the solver picks outside the type is replaced with the least one inside. That leaves exactly the
    /// functions into the type, and takes no quantifier.
    fn declare_function(&self, function: &Function, session: &mut Session<'_>) -> SExpr {
        let (terms, result) = (self.terms, function.result.cell());
        let (symbol, parameters) = (terms.fresh(&function.name), self.parameters(function));
        let (arguments, sorts): (Vec<_>, _) = parameters.iter().copied().unzip();
        session.add("declare-fun", [symbol, terms.list(sorts), self.sort(result)]);
        let applied = terms.apply(symbol, &arguments);
        let least = terms.integer(result.bounds().map_or(0, |(min, _)| min));
        let clamped = terms.ite(terms.within(applied, result), applied, least);
        if clamped == applied { symbol } else { self.define_function(function, &parameters, clamped, session) }
    }

    /// A new symbol, with its sort, for each scalar that `function` takes.
    pub(super) fn parameters(&self, function: &Function) -> Vec<(SExpr, SExpr)> {
        argument_types(function).map(|ty| (self.terms.fresh("argument"), self.sort(ty))).collect()
    }

    /// A symbol for one scalar of the result of `function`, which is `body`.
    pub(super) fn define_function(
        &self,
        function: &Function,
        parameters: &[(SExpr, SExpr)],
        body: SExpr,
        session: &mut Session<'_>,
    ) -> SExpr {
        let symbol = self.terms.fresh(&function.name);
        let sort = self.sort(function.result.cell());
        session.add("define-fun", [symbol, self.terms.pairs(parameters.iter().copied()), sort, body]);
        symbol
    }

    pub(super) fn sort(&self, scalar: &Type) -> SExpr {
        match scalar {
            Type::Bool => self.terms.bool_sort(),
            Type::Real => self.terms.real_sort(),
            Type::Sort(name) if self.sorts.contains_key(name) => self.sorts[name],
            _ => self.terms.int_sort(),
        }
    }

    /// The values of a scalar type, if there are no more than `most`.
    pub(super) fn instances(&self, ty: &Type, most: usize) -> Option<Vec<SExpr>> {
        Some(exact::values(ty, most)?.iter().map(|value| self.terms.constant(ty, value)).collect())
    }

    pub(super) fn condition(&self, expr: &Expr, scope: &Scope<'_, SExpr>) -> Partial {
        let Encoded { value, faults } = self.expr(expr, scope);
        Partial { holds: value[0], faults }
    }

    pub(super) fn expr(&self, expr: &Expr, scope: &Scope<'_, SExpr>) -> Encoded {
        let terms = self.terms;
        let condition = match &expr.kind {
            ExprKind::Binary(operator @ (Binary::And | Binary::Or | Binary::Implies), a, b) => {
                let (a, b) = (self.condition(a, scope), self.condition(b, scope));
                match operator {
                    Binary::And => terms.sequence(&[a, b]),
                    Binary::Or => terms.negation(terms.sequence(&[terms.negation(a), terms.negation(b)])),
                    _ => terms.negation(terms.sequence(&[a, terms.negation(b)])),
                }
            }
            ExprKind::Quantified(quantifier, binder, body) => self.quantified(*quantifier, binder, body, scope),
            ExprKind::If(condition, a, b) => {
                let (Partial { holds, faults }, a, b) =
                    (self.condition(condition, scope), self.expr(a, scope), self.expr(b, scope));
                let faults = terms.any([faults, terms.ite(holds, a.faults, b.faults)]);
                return Encoded { value: self.either(holds, &a.value, &b.value), faults };
            }
            _ => {
                let operands = expr.operands().into_iter().map(|operand| self.expr(operand, scope));
                let (values, faults): (Vec<_>, Vec<_>) = operands.map(|it| (it.value, it.faults)).unzip();
                let own = self.strict(expr, &values, scope);
                return Encoded { faults: terms.any(faults.into_iter().chain([own.faults])), ..own };
            }
        };
        Encoded { value: vec![condition.holds], faults: condition.faults }
    }

    /// An expression that evaluates all its operands, which have these `values`.
    fn strict(&self, expr: &Expr, values: &[Vec<SExpr>], scope: &Scope<'_, SExpr>) -> Encoded {
        let (terms, mut faults) = (self.terms, self.terms.truth(false));
        let value = match &expr.kind {
            ExprKind::Constant(value) => vec![terms.constant(&expr.ty, &exact::literal(value, &expr.ty))],
            ExprKind::Variable(variable, time) => scope.at(*time).values[variable.0].clone(),
            ExprKind::Bound(id) => vec![scope.bound(*id)],
            ExprKind::Unary(Unary::Wrap, operand) => vec![terms.wrap(values[0][0], &operand.ty, &expr.ty)],
            ExprKind::Binary(operator, left, right) if operator.on_bits(0, 0).is_some() => {
                vec![terms.bitwise(*operator, (values[0][0], &left.ty), (values[1][0], &right.ty))]
            }
            ExprKind::Unary(operator, operand) => vec![self.unary(*operator, values[0][0], &operand.ty)],
            ExprKind::Binary(operator, left, right) => {
                if matches!(operator, Binary::Divide | Binary::Remainder) {
                    faults = terms.equal(&values[1], &[terms.constant(&right.ty, &exact::Number::default())]);
                }
                let linear = self.by_cases(*operator, (values[0][0], &left.ty), (values[1][0], &right.ty));
                vec![linear.unwrap_or_else(|| self.binary(*operator, &values[0], &values[1], &right.ty))]
            }
            ExprKind::Array(_) => values.concat(),
            ExprKind::Apply(function, _) => {
                self.functions[function.0].iter().map(|&symbol| terms.apply(symbol, &values.concat())).collect()
            }
            ExprKind::Index(array, _) | ExprKind::Update(array, ..) => {
                let Type::Array { index, element } = &array.ty else { unreachable!("only an array has an index") };
                faults = terms.not(terms.within(values[1][0], index));
                let elements: Vec<_> = values[0].chunks(element.cells()).collect();
                let indices = self.instances(index, usize::MAX).expect("an index is finite");
                match values.get(2) {
                    // Without a name, `a[a[a[i]]]` would grow exponentially.
                    None => terms.naming("|index|", values[1][0], |at| self.select(at, index, &indices, &elements)),
                    Some(new) => (indices.iter().zip(elements))
                        .flat_map(|(&at, old)| self.either(terms.equal(&values[1], &[at]), new, old))
                        .collect(),
                }
            }
            ExprKind::If(..) | ExprKind::Quantified(..) => unreachable!("these are lazy"),
        };
        Encoded { value, faults }
    }

    fn unary(&self, operator: Unary, a: SExpr, ty: &Type) -> SExpr {
        match operator {
            Unary::Not => self.terms.not(a),
            Unary::Negate => self.terms.negate(a),
            Unary::Abs => self.terms.call(if *ty == Type::Real { "real-abs" } else { "int-abs" }, [a]),
            Unary::ToReal => self.terms.conv_to_real(a),
            Unary::Wrap => unreachable!("it needs the type of its result"),
        }
    }

    fn binary(&self, operator: Binary, a: &[SExpr], b: &[SExpr], ty: &Type) -> SExpr {
        let name = match (operator, *ty == Type::Real) {
            (Binary::Equal, _) => return self.terms.equal(a, b),
            (Binary::NotEqual, _) => return self.terms.not(self.terms.equal(a, b)),
            (Binary::Less, _) => "<",
            (Binary::LessOrEqual, _) => "<=",
            (Binary::Greater, _) => ">",
            (Binary::GreaterOrEqual, _) => ">=",
            (Binary::Add, _) => "+",
            (Binary::Subtract, _) => "-",
            (Binary::Multiply, _) => "*",
            (Binary::Divide, true) => "/",
            (Binary::Divide, false) => "int-quotient",
            (Binary::Remainder, _) => "int-remainder",
            (Binary::Min, true) => "real-min",
            (Binary::Min, false) => "int-min",
            (Binary::Max, true) => "real-max",
            (Binary::Max, false) => "int-max",
            (Binary::And | Binary::Or | Binary::Implies, _) => unreachable!("these are lazy"),
            (Binary::BitAnd | Binary::BitOr | Binary::BitXor, _) => {
                unreachable!("these need the widths of their operands")
            }
        };
        self.terms.call(name, [a[0], b[0]])
    }

    /// A product or quotient of two unknowns as one case for each value of one of them, if it has few. That keeps the
    /// query in linear arithmetic, which solvers can decide.
    fn by_cases(&self, operator: Binary, left: (SExpr, &Type), right: (SExpr, &Type)) -> Option<SExpr> {
        let (terms, width) = (self.terms, |ty: &Type| if ty.is_finite() { ty.count() } else { usize::MAX });
        let ((operand, _), (unknown, ty)) = match operator {
            Binary::Multiply if width(left.1) < width(right.1) => (right, left),
            Binary::Multiply | Binary::Divide | Binary::Remainder => (left, right),
            _ => return None,
        };
        let values = self.instances(ty, MAX_CASES).filter(|_| terms.get_i64(unknown).is_none())?;
        let zero = terms.integer(0);
        let cases = |operand| {
            let case =
                |&value: &SExpr| if value == zero { zero } else { self.binary(operator, &[operand], &[value], ty) };
            let cases: Vec<_> = values.iter().map(case).collect();
            terms.naming("|index|", unknown, |it| self.select(it, ty, &values, &cases.chunks(1).collect::<Vec<_>>()))
        };
        Some(terms.naming("|operand|", operand, cases)[0])
    }

    pub(super) fn either(&self, condition: SExpr, then: &[SExpr], otherwise: &[SExpr]) -> Vec<SExpr> {
        then.iter().zip(otherwise).map(|(&a, &b)| self.terms.ite(condition, a, b)).collect()
    }

    /// The element at `index`, by binary search.
    fn select(&self, index: SExpr, ty: &Type, indices: &[SExpr], elements: &[&[SExpr]]) -> Vec<SExpr> {
        let terms = self.terms;
        let half = elements.len() / 2;
        if half == 0 {
            return elements[0].to_vec();
        }
        let is_high = if *ty == Type::Bool { index } else { terms.at_most(indices[half], index) };
        let low = self.select(index, ty, &indices[..half], &elements[..half]);
        let high = self.select(index, ty, &indices[half..], &elements[half..]);
        self.either(is_high, &high, &low)
    }

    fn quantified(&self, quantifier: Quantifier, binder: &Binder, body: &Expr, scope: &Scope<'_, SExpr>) -> Partial {
        let terms = self.terms;
        // `exists` is `!forall !`.
        let dual = |part| if quantifier == Quantifier::Exists { terms.negation(part) } else { part };
        let instance = |value, count| dual(self.condition(body, &scope.bind(binder, value, count)));
        if let Some(values) = self.instances(&binder.ty, MAX_INSTANCES / scope.instances) {
            let instances: Vec<_> = values.iter().map(|&value| instance(value, values.len())).collect();
            return dual(terms.sequence(&instances));
        }
        // With no order to stop in, a fault in any instance counts.
        let variable = terms.unknown("bound", &binder.ty);
        let Partial { holds, faults } = instance(variable, 1);
        let somewhere = |term| {
            terms.exists(&[(variable, self.sort(&binder.ty))], terms.all([terms.within(variable, &binder.ty), term]))
        };
        dual(Partial { holds: terms.not(somewhere(terms.not(holds))), faults: somewhere(faults) })
    }
}
