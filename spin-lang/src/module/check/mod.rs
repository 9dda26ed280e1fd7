//! From syntax to the typed IR.
//!
//! A name may be used before it is declared, so each declaration is checked when it is first needed.
//!
//! A macro checks a module before the values that Rust splices into it are known. It takes each for 1, or for `true`,
//! and keeps quiet about whatever depends on a size. The module is checked again, with the values, when it is built.

mod bits;
mod command;
mod delay;
mod expr;
mod flatten;
mod operator;
mod pattern;
mod record;
mod statement;
mod types;

use std::collections::HashMap;
use std::sync::Arc;

use self::delay::Moment;
use super::syntax::{self, Item, Name};
use super::{
    Assignment, Choice, Expr, ExprKind, Function, FunctionId, Module, Role, System, Time, Type, Value, VarId, Variable,
};
use crate::diagnostic::Reported;
use crate::{Diagnostics, Span};

type Checked<T> = Result<T, Reported>;

/// Fills in `module`. `splices` is `None` if there are some, and their values are not known yet.
pub(super) fn module(items: &[Item], splices: Option<&[Value]>, module: &mut Module, diagnostics: &mut Diagnostics) {
    let mut checker = Checker::new(splices, diagnostics);
    items.iter().for_each(|item| checker.declare(item));
    // Enumerations come first, since an expression may name a variant before anything else needs its type.
    items.iter().for_each(|item| checker.gather_variants(item));
    for item in items {
        // Each mistake is among the diagnostics, and the other items may have their own.
        _ = checker.item(item, module);
    }
    module.variables.clone_from(&checker.variables);
    module.functions = std::mem::take(&mut checker.functions);
    module.delays = std::mem::take(&mut checker.delays);
    match &mut module.transition {
        Some(transition) => transition.commands.iter_mut().for_each(|it| it.assignments.extend(module.delays.clone())),
        None => module.keep_delays_running(),
    }
    if checker.has_records && !checker.diagnostics.has_errors() {
        checker.size = 0;
        _ = flatten::flatten(&mut checker, module);
    }
}

/// Checks a condition on the states of `system`. It can name whatever an observer could.
pub(super) fn condition(syntax: &syntax::Expr, system: &System, diagnostics: &mut Diagnostics) -> Checked<Expr> {
    let mut checker = Checker::new(Some(&[]), diagnostics);
    (checker.variables, checker.functions) = (system.variables.clone(), system.functions.clone());
    for (id, Variable { name, ty, span, .. }) in system.visible() {
        checker.names.insert(name.clone(), (*span, Entry::Known(Meaning::Variable(id))));
        let mut ty = ty;
        while let Type::Array { index, element } = ty {
            checker.add_variants(index);
            ty = element;
        }
        checker.add_variants(ty);
    }
    let condition = checker.typed(syntax, &Type::Bool)?;
    // Here a value with data is known only by its leaves, so `==` would compare just the variants.
    let carries_data = |mut expr: &Expr| {
        while let ExprKind::Index(whole, _) = &expr.kind {
            expr = whole;
        }
        let (&ExprKind::Variable(id, _), Type::Enum(tag)) = (&expr.kind, expr.ty.cell()) else { return false };
        let prefix = format!("{}.", system[id].name);
        let mut fields = system.variables.iter().filter_map(|it| it.name.strip_prefix(&prefix)?.split('.').next());
        fields.any(|field| tag.variants.iter().any(|variant| **variant == *field))
    };
    let compares_data =
        |expr: &Expr| matches!(&expr.kind, ExprKind::Binary(_, a, b) if carries_data(a) && carries_data(b));
    if let Some(comparison) = condition.find(&compares_data) {
        let error = diagnostics.error(comparison.span, "a formula cannot compare what two variants carry");
        return Err(error.help("compare them in a module, as in `define same = a == b;`").into());
    }
    Ok(condition)
}

struct Checker<'a> {
    names: HashMap<Arc<str>, (Span, Entry<'a>)>,
    /// The enumerations that have a variant of each name.
    variants: HashMap<Arc<str>, Vec<Type>>,
    /// What the variables of quantifiers and sets and the parameters of definitions stand for, innermost last.
    bound: Vec<(Arc<str>, Expr)>,
    variables: Vec<Variable>,
    functions: Vec<Function>,
    splices: Option<&'a [Value]>,
    /// The definitions that are declared with a type.
    annotated: Vec<VarId>,
    /// The width of each operand in the body of a `define f(..)`, by the declared types of its parameters.
    operand_widths: HashMap<Span, Type>,
    /// The width of each call of a `define f(..)`, which its expansion does not show, or `None` if it has no fixed one.
    /// A `pre`, and a name that stands for such a call, have an entry too.
    call_widths: HashMap<Span, Option<Type>>,
    /// The local that is assigned whatever a command evaluates only for its faults.
    fault_sink: Option<VarId>,
    delays: Vec<Assignment>,
    moment: Moment,
    has_records: bool,
    binders: usize,
    /// How deep the checker has recursed, and how many nodes it has made.
    depth: usize,
    size: usize,
    diagnostics: &'a mut Diagnostics,
}

enum Entry<'a> {
    /// With the id that is reserved for the item, if it is a variable.
    Unchecked(&'a Item, VarId),
    /// With the variable, if it is a definition whose type is known.
    InProgress(Option<VarId>),
    Faulty,
    Known(Meaning<'a>),
}

#[derive(Clone)]
enum Meaning<'a> {
    Variable(VarId),
    Const(Arc<Expr>),
    /// With the type and the width that the body has by the types of the parameters.
    Macro(Vec<(&'a Name, Type)>, &'a syntax::Expr, Type, Option<Type>),
    Function(FunctionId),
    Type(Type),
}

impl<'a> Checker<'a> {
    fn new(splices: Option<&'a [Value]>, diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            names: HashMap::new(),
            variants: HashMap::new(),
            bound: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
            splices,
            annotated: Vec::new(),
            operand_widths: HashMap::new(),
            call_widths: HashMap::new(),
            fault_sink: None,
            delays: Vec::new(),
            moment: Moment::default(),
            has_records: false,
            binders: 0,
            depth: 0,
            size: 0,
            diagnostics,
        }
    }

    fn declare(&mut self, item: &'a Item) {
        let Some(Name { text, span }) = item.name() else { return };
        if let Some(&(first, _)) = self.names.get(text) {
            self.diagnostics.error(*span, format!("`{text}` is declared twice")).related(first, "first declared here");
            return;
        }
        self.names.insert(text.clone(), (*span, Entry::Unchecked(item, VarId(self.variables.len()))));
        let role = match item {
            Item::Variable { role, .. } => *role,
            Item::Define { .. } => Role::Define,
            _ => return,
        };
        self.variables.push(Variable {
            name: text.clone(),
            ty: Type::Bool,
            role,
            value: None,
            owner: None,
            span: *span,
        });
    }

    fn item(&mut self, item: &'a Item, module: &mut Module) -> Checked<()> {
        match (item, item.name().map(|name| self.resolve(name)).transpose()?) {
            (Item::Variable { value: Some(value), .. }, Some(Meaning::Variable(id))) => {
                let value = self.choice(value, id, Time::Current)?;
                value.operands().into_iter().try_for_each(|it| self.within_one_state(it, "an initial value"))?;
                self.variables[id.0].value = Some(value);
            }
            (Item::Axiom(axiom), _) => {
                let axiom = self.typed(axiom, &Type::Bool)?;
                self.within_one_state(&axiom, "an axiom")?;
                if let Some(read) = axiom.find(&|it| self.varies(it)) {
                    let error = self.diagnostics.error(read.span, "an axiom can read only functions and parameters");
                    return Err(error.help("state what holds of variables as an assumption").into());
                }
                module.axioms.push(axiom);
            }
            (Item::Transition { commands, span }, _) => {
                if let Some(first) = &module.transition {
                    let error = self.diagnostics.error(*span, "a module has only one `transition` block");
                    return Err(error.related(first.span, "the first is here").into());
                }
                module.transition = Some(self.transition(commands, *span));
            }
            _ => {}
        }
        Ok(())
    }

    fn varies(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Variable(id, _) if self.variables[id.0].role != Role::Parameter)
    }

    fn within_one_state(&mut self, expr: &Expr, what: &str) -> Checked<()> {
        let next = expr.find(&|it| matches!(it.kind, ExprKind::Variable(_, Time::Next)));
        next.map_or(Ok(()), |next| {
            let error =
                self.diagnostics.error(next.span, format!("{what} speaks of one state, so it cannot use `next`"));
            Err(error.help("only the commands of a `transition` block see both ends of a step").into())
        })
    }

    /// What a declared name means.
    fn resolve(&mut self, name: &Name) -> Checked<Meaning<'a>> {
        let Some((_, entry)) = self.names.get_mut(&name.text) else { return Err(self.undeclared(name)) };
        let (item, id) = match entry {
            Entry::Known(meaning) => return Ok(meaning.clone()),
            Entry::Faulty => return Err(Reported),
            &mut Entry::InProgress(Some(id)) if self.moment.is_delayed => return Ok(Meaning::Variable(id)),
            Entry::InProgress(_) => {
                let error = self.diagnostics.error(name.span, format!("`{}` is defined in terms of itself", name.text));
                if self.moment.is_delayed {
                    error.help(format!("to read it through `pre`, give it a type: `define {}: int = ..`", name.text));
                }
                return Err(error.into());
            }
            &mut Entry::Unchecked(item, id) => (item, id),
        };
        *entry = Entry::InProgress(None);
        let moment = Moment { is_delayed: self.moment.is_delayed, ..Moment::default() };
        let meaning = self.at_moment(moment, |this| this.in_scope(Vec::new(), |this| this.meaning(item, id)));
        self.names.get_mut(&name.text).expect("it was there above").1 =
            meaning.clone().map_or(Entry::Faulty, Entry::Known);
        meaning
    }

    fn meaning(&mut self, item: &'a Item, id: VarId) -> Checked<Meaning<'a>> {
        Ok(match item {
            Item::Variable { ty, .. } => {
                self.variables[id.0].ty = self.ty(ty)?;
                Meaning::Variable(id)
            }
            Item::Define { name, ty, value } => {
                let ty = ty.as_ref().map(|ty| self.ty(ty)).transpose()?;
                if let (Some(ty), Some((_, entry))) = (&ty, self.names.get_mut(&name.text)) {
                    self.variables[id.0].ty = ty.clone();
                    *entry = Entry::InProgress(Some(id));
                    self.annotated.push(id);
                }
                let value = if let Some(ty) = &ty { self.typed(value, ty) } else { self.expr(value, None) }?;
                self.within_one_state(&value, "a definition")?;
                self.variables[id.0].ty = ty.unwrap_or_else(|| self.storable(&value.ty));
                self.variables[id.0].value = Some(Choice::Exactly(value));
                Meaning::Variable(id)
            }
            Item::Macro { parameters, body, .. } => {
                let parameters: Vec<_> =
                    parameters.iter().map(|(name, ty)| Ok((name, self.ty(ty)?))).collect::<Checked<_>>()?;
                // Checking it once here finds its mistakes even if it is never called.
                let stand_ins = parameters.iter().map(|(name, ty)| {
                    (name.text.clone(), Expr { kind: ExprKind::Bound(0), ty: ty.clone(), span: name.span })
                });
                let (stand_ins, trial) = (stand_ins.collect(), Moment { is_trial: true, ..self.moment });
                let result = self.at_moment(trial, |this| this.in_scope(stand_ins, |this| this.expr(body, None)))?;
                let width = self.declared_width(&result);
                Meaning::Macro(parameters, body, result.ty, width)
            }
            Item::Const { value, .. } => {
                let value = self.expr(value, None)?;
                self.require_constant(&value)?;
                Meaning::Const(Arc::new(value))
            }
            Item::Function { name, parameters, result } => {
                let parameters: Vec<_> = parameters.iter().map(|ty| self.ty(ty)).collect::<Checked<_>>()?;
                let result = self.ty(result)?;
                if parameters.iter().chain([&result]).any(flatten::has_record) {
                    return Err(self.misused(name, "cannot take or give a record; declare it for the fields"));
                }
                self.functions.push(Function { name: name.text.clone(), parameters, result, span: name.span });
                Meaning::Function(FunctionId(self.functions.len() - 1))
            }
            Item::Type { ty, .. } => Meaning::Type(self.ty(ty)?),
            Item::Axiom(_) | Item::Transition { .. } => unreachable!("these have no name"),
        })
    }

    /// Runs `check` with only these names bound.
    fn in_scope<T>(&mut self, bound: Vec<(Arc<str>, Expr)>, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = std::mem::replace(&mut self.bound, bound);
        let result = check(self);
        self.bound = outer;
        result
    }

    /// Runs `check` with one more name bound.
    fn binding<T>(&mut self, name: &Name, value: Expr, check: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings(vec![(name.text.clone(), value)], check)
    }

    fn bindings<T>(&mut self, names: Vec<(Arc<str>, Expr)>, check: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.bound.len();
        self.bound.extend(names);
        let result = check(self);
        self.bound.truncate(scope);
        result
    }

    /// Runs `check` one level deeper.
    fn nested<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        self.depth += 1;
        let result = super::within_nesting(self.depth, span, self.diagnostics).and_then(|()| check(self));
        self.depth -= 1;
        result
    }

    fn undeclared(&mut self, Name { text, span }: &Name) -> Reported {
        let known = self.names.keys().chain(self.variants.keys()).chain(self.bound.iter().map(|(name, _)| name));
        let error = self.diagnostics.error(*span, format!("`{text}` is not declared"));
        let advice = match &**text {
            "u64" | "u128" | "i128" | "usize" | "isize" => {
                Some("the widest integers are `u63` and `i64`; `nat` and `int` have no bounds")
            }
            "f32" | "f64" | "float" => Some("use `real`, which does not round"),
            "Option" | "Some" | "None" => Some("declare one, as in `enum Slot { None, Some(u8) }`"),
            "Vec" | "VecDeque" => Some("use an array, and a variable for its length"),
            "fby" => Some("write `a -> pre(b)`"),
            "count" => Some("write `sum i: 0..N => int(a[i])`"),
            _ => None,
        };
        if let Some(advice) = advice {
            return error.help(advice).into();
        }
        match crate::nearest(text, known.map(|name| &**name).chain(["bool", "int", "nat", "real"])) {
            Some(nearest) => error.help(format!("did you mean `{nearest}`?")),
            None if !text.contains(char::is_lowercase) => error.help(format!("a Rust constant is written `#{text}`")),
            None => error,
        }
        .into()
    }

    /// Reports a mistake that depends on the value of some constant, unless that may be a guess.
    fn size_error(&mut self, span: Span, message: String) -> Checked<()> {
        self.splices.map_or(Ok(()), |_| Err(self.diagnostics.error(span, message).into()))
    }
}
