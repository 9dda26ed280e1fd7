//! Expressions, and the paths that lead to variables.

use std::sync::Arc;

use super::names::Symbol;
use super::{Lowerer, Owner};
use crate::Span;
use crate::ast::{self, ExprKind};
use crate::ir::{
    Capture, Captured, Cell, ChannelType, Expr, Index, Initialiser, Kind, LabelId, ProcessQuery, ProctypeId, Scalar,
    Scope, Storage, Type, Variable,
};

/// A variable, or a part of one.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) ty: Type,
    scope: Scope,
    storage: Storage,
    indices: Vec<Index>,
    /// The type of the channel that it holds, where the text settles that.
    pub(super) channel: Option<Arc<ChannelType>>,
}

impl Access {
    fn of(scope: Scope, variable: &Variable) -> Self {
        let Variable { ty, storage, channel, .. } = variable.clone();
        Self { ty, scope, storage, indices: Vec::new(), channel }
    }

    fn scalar(scope: Scope, storage: Storage, scalar: Scalar) -> Self {
        Self { ty: Type::Scalar(scalar), scope, storage, indices: Vec::new(), channel: None }
    }

    fn byte(scope: Scope, offset: u32) -> Self {
        Self::scalar(scope, Storage::At(offset), Scalar::BYTE)
    }

    fn part(&self, offset: u32, ty: &Type) -> Self {
        let storage = match self.storage {
            Storage::At(start) => Storage::At(start + offset),
            constant @ Storage::Constant(_) => constant,
        };
        Self { ty: ty.clone(), storage, ..self.clone() }
    }

    /// Each scalar in it: an [`Expr::Load`], or an [`Expr::Constant`] for what is not in the state.
    pub(super) fn leaves(&self) -> Vec<(Scalar, Expr)> {
        let value = |offset, scalar| match self.storage {
            Storage::Constant(value) => Expr::Constant(value),
            Storage::At(start) => {
                Expr::Load(Cell { scope: self.scope, offset: start + offset, indices: self.indices.clone(), scalar })
            }
        };
        self.ty.leaves().into_iter().map(|leaf| (leaf.scalar, value(leaf.offset, leaf.scalar))).collect()
    }

    /// What spelling out its leaves takes from [`limits::EXPANSION`](crate::limits::EXPANSION).
    fn cost(&self) -> usize {
        let indices: usize = self.indices.iter().map(|index| index.value.size()).sum();
        self.ty.cost(0).saturating_mul(1 + indices)
    }

    fn captured(&self) -> Captured {
        match &self.ty {
            Type::Scalar(scalar) => Captured::Scalar(*scalar, self.leaves().remove(0).1),
            Type::Array(element, length) => {
                Captured::Array((0..*length).map(|i| self.part(i * element.size(), element).captured()).collect())
            }
            Type::Record(record) => Captured::Record(
                (record.fields.iter())
                    .map(|(name, it)| Capture { name: name.clone(), value: self.part(it.offset, &it.ty).captured() })
                    .collect(),
            ),
        }
    }
}

/// Stands in for an expression that was refused.
const REFUSED: Expr = Expr::Constant(1);

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Expr {
        match &*expr.kind {
            ExprKind::Constant(value) => Expr::Constant(*value),
            ExprKind::Path(path) => self.typed_path(path).1,
            ExprKind::Unary(op, operand) => Expr::unary(*op, self.expr(operand)),
            ExprKind::Binary(op, left, right) => Expr::binary(*op, self.expr(left), self.expr(right)),
            ExprKind::Conditional(condition, then, otherwise) => {
                Expr::conditional(self.expr(condition), self.expr(then), self.expr(otherwise))
            }
            ExprKind::Channel(query, path) => Expr::Channel(*query, Box::new(self.channel_operand(path).0)),
            ExprKind::Poll(receive) => self.poll(receive),
            ExprKind::Run { proctype, arguments, priority } => {
                self.run(proctype, arguments, priority.as_ref(), expr.span).unwrap_or(REFUSED)
            }
            ExprKind::Timeout => Expr::Timeout,
            ExprKind::NonProgress => Expr::NonProgress,
            ExprKind::Enabled(pid) => Expr::Process(ProcessQuery::Enabled, Box::new(self.expr(pid))),
            ExprKind::PcValue(pid) => Expr::Process(ProcessQuery::ControlLocation, Box::new(self.expr(pid))),
            ExprKind::GetPriority(pid) => Expr::Process(ProcessQuery::Priority, Box::new(self.expr(pid))),
            ExprKind::RemoteLabel { proctype, pid, label } => {
                self.remote_label(proctype, pid.as_ref(), label).unwrap_or(REFUSED)
            }
            ExprKind::RemoteVariable { proctype, pid, variable } => {
                self.remote_variable(proctype, pid.as_ref(), variable).unwrap_or(REFUSED)
            }
            ExprKind::Rust(_) if self.owner == Owner::TraceBlock => {
                self.diagnostics.error(expr.span, "a `trace` block cannot use `rust { .. }`");
                REFUSED
            }
            ExprKind::Rust(names) => self.rust(names, expr.span),
        }
    }

    /// An expression that may not start a process.
    pub(super) fn pure_expr(&mut self, expr: &ast::Expr) -> Expr {
        let outer = std::mem::replace(&mut self.may_run, false);
        let lowered = self.expr(expr);
        self.may_run = outer;
        lowered
    }

    /// An expression that is to be stored in a `target`.
    pub(super) fn value_for(&mut self, expr: &ast::Expr, target: Scalar) -> Expr {
        let ExprKind::Path(path) = &*expr.kind else { return self.expr(expr) };
        let (scalar, value) = self.typed_path(path);
        let is_name = matches!(self.names.get(&path.segments[0].name.text), Some(Symbol::Mtype { .. }));
        match self.mtype_mismatch(scalar, target) {
            Some(message) if is_name && self.mtype_name(target.kind).is_some_and(|set| set != "mtype") => {
                self.diagnostics.error(expr.span, message).help("use a name from the variable's own set");
            }
            _ => self.check_mtypes(scalar, target, expr.span),
        }
        value
    }

    /// SPIN's verifier lets a value pass from one mtype set to another, as its number.
    pub(super) fn check_mtypes(&mut self, value: Scalar, target: Scalar, span: Span) {
        if let Some(message) = self.mtype_mismatch(value, target) {
            self.diagnostics.warning(span, message).help("the number is kept, and so comes to mean another name");
        }
    }

    fn mtype_mismatch(&self, value: Scalar, target: Scalar) -> Option<String> {
        if value.kind == target.kind {
            return None;
        }
        Some(format!("expected `{}`, found `{}`", self.mtype_name(target.kind)?, self.mtype_name(value.kind)?))
    }

    fn mtype_name(&self, kind: Kind) -> Option<String> {
        let Kind::Mtype(set) = kind else { return None };
        let (name, _) = self.program.mtypes.get_index(set.into())?;
        Some(if name.is_empty() { "mtype".to_owned() } else { format!("mtype:{name}") })
    }

    /// The values of a message or an argument list, in which a record stands for its leaves.
    pub(super) fn flatten(&mut self, exprs: &[ast::Expr]) -> Vec<(Scalar, Expr, Span)> {
        let mut values = Vec::new();
        for expr in exprs {
            let leaves = match &*expr.kind {
                ExprKind::Path(path) => self.path_leaves(path),
                _ => vec![(Scalar::INT, self.expr(expr))],
            };
            values.extend(leaves.into_iter().map(|(scalar, value)| (scalar, value, expr.span)));
        }
        values
    }

    /// The scalars of a number or a record.
    pub(super) fn path_leaves(&mut self, path: &ast::Path) -> Vec<(Scalar, Expr)> {
        if let Some(value) = self.predefined(path) {
            return vec![(Scalar::BYTE, value)];
        }
        let access = self.access(path).map(|access| self.first_element(access, path.span));
        let access = access.filter(|it| matches!(it.ty, Type::Scalar(_)) || self.afford(it.cost(), path.span));
        access.map_or_else(|| vec![(Scalar::INT, REFUSED)], |access| access.leaves())
    }

    /// The single number at `path`.
    pub(super) fn typed_path(&mut self, path: &ast::Path) -> (Scalar, Expr) {
        if let Some(value) = self.predefined(path) {
            return (Scalar::BYTE, value);
        }
        self.access(path).and_then(|access| self.number(access, path.span)).unwrap_or((Scalar::INT, REFUSED))
    }

    fn number(&mut self, access: Access, span: Span) -> Option<(Scalar, Expr)> {
        let access = self.first_element(access, span);
        if let Type::Record(_) = access.ty {
            self.diagnostics.error(span, "expected a number, found a record").help("name one of its fields");
            return None;
        }
        access.leaves().pop()
    }

    fn predefined(&self, path: &ast::Path) -> Option<Expr> {
        let [ast::Segment { name, index: None }] = &path.segments[..] else { return None };
        match (&*name.text, self.owner) {
            ("_pid", Owner::Proctype(_)) => Some(Expr::Pid),
            ("_nr_pr", _) => Some(Expr::ProcessCount),
            _ => None,
        }
    }

    pub(super) fn access(&mut self, path: &ast::Path) -> Option<Access> {
        let name = &path.segments[0].name;
        let complaint = match (&*name.text, self.program.last, self.owner) {
            ("_last", Some(offset), _) => return self.follow_path(Access::byte(Scope::Global, offset), path),
            ("_priority", _, Owner::Proctype(_)) => return self.follow_path(Access::byte(Scope::Local, 0), path),
            ("_last", None, _) => "is not recorded, because the model itself never mentions it",
            ("_pid" | "_priority", _, Owner::Globals | Owner::Claim | Owner::TraceBlock) => "needs a process",
            ("_", ..) => "can be written, but not read",
            _ => {
                let root = match self.lookup(name) {
                    Symbol::Mtype { set, value } => {
                        let scalar = Scalar { kind: Kind::Mtype(set), ..Scalar::BYTE };
                        Access::scalar(Scope::Global, Storage::Constant(value), scalar)
                    }
                    symbol => self.variable(symbol).map(|(scope, variable)| Access::of(scope, variable))?,
                };
                return self.follow_path(root, path);
            }
        };
        self.refuse_name(name, complaint, None);
        None
    }

    /// Applies the indices and fields of `path` to the variable that it starts with.
    fn follow_path(&mut self, mut access: Access, path: &ast::Path) -> Option<Access> {
        for (position, ast::Segment { name, index }) in path.segments.iter().enumerate() {
            if position > 0 {
                access = self.first_element(access, path.segments[position - 1].name.span);
                access = self.field(&access, name, &path.segments[0].name)?;
            }
            let Some(index) = index else { continue };
            let value = self.pure_expr(index);
            access = match (&access.ty, value.constant()) {
                (Type::Array(element, length), Some(index)) if (index as u32) < *length => {
                    access.part(index as u32 * element.size(), element)
                }
                (Type::Array(element, length), _) => {
                    let mut part = access.part(0, element);
                    part.indices.push(Index { value, length: *length, stride: element.size() });
                    part
                }
                _ => {
                    self.refuse_name(name, "is not an array", None);
                    return None;
                }
            };
        }
        Some(access)
    }

    fn field(&mut self, access: &Access, name: &ast::Name, root: &ast::Name) -> Option<Access> {
        let Type::Record(record) = &access.ty else {
            self.refuse_name(name, "is not a field: what comes before it is not a record", None);
            return None;
        };
        let Some(field) = record.fields.get(&name.text) else {
            let nearest = self.nearest(name, record.fields.keys());
            self.refuse_name(name, &format!("is not a field of `{}`", record.name), nearest);
            return None;
        };
        let channel = match &field.default {
            Some(Initialiser::Channel(channel)) if self.is_fixed_global(root) => Some(channel.clone()),
            _ => None,
        };
        Some(Access { channel, ..access.part(field.offset, &field.ty) })
    }

    fn is_fixed_global(&self, name: &ast::Name) -> bool {
        matches!(self.names.get(&name.text), Some(Symbol::Global(_))) && !self.prescan.assigned.contains(&name.text)
    }

    /// SPIN reads an array with no index as its first element.
    pub(super) fn first_element(&mut self, access: Access, span: Span) -> Access {
        let Type::Array(element, length) = &access.ty else { return access };
        if *length > 1 {
            self.diagnostics.warning(span, "an array with no index means its first element").help("add `[0]`");
        }
        access.part(0, element)
    }

    fn run(
        &mut self,
        name: &ast::Name,
        arguments: &[ast::Expr],
        priority: Option<&ast::Expr>,
        span: Span,
    ) -> Option<Expr> {
        if !self.may_run {
            self.diagnostics
                .error(span, "`run` cannot be used here")
                .help("make it a statement of a process, or assign its result, outside any `d_step`");
        }
        let id = self.lookup_proctype(name)?;
        let values = self.flatten(arguments);
        let proctype = self.program.proctype(id);
        let declared = proctype.span;
        let parameters = &proctype.locals.variables[..proctype.parameters];
        let types: Vec<_> = parameters.iter().map(|parameter| parameter.ty.clone()).collect();
        let parameters = self.scalars(&types, span)?;
        if values.len() != parameters.len() {
            let (expected, found) = (crate::count(parameters.len(), "value"), values.len());
            self.diagnostics
                .error(span, format!("`{}` takes {expected}, but this `run` passes {found}", name.text))
                .related(declared, "declared here");
        }
        for ((scalar, _, span), parameter) in values.iter().zip(&parameters) {
            self.check_mtypes(*scalar, *parameter, *span);
        }
        let arguments = values.into_iter().map(|(_, value, _)| value).collect();
        Some(Expr::Run { proctype: id, arguments, priority: priority.map(|value| Box::new(self.expr(value))) })
    }

    fn remote_pid(&mut self, proctype: ProctypeId, pid: Option<&ast::Expr>) -> Box<Expr> {
        Box::new(pid.map_or(Expr::FirstPid(proctype), |pid| self.expr(pid)))
    }

    fn remote_label(&mut self, name: &ast::Name, pid: Option<&ast::Expr>, label: &ast::Name) -> Option<Expr> {
        let proctype = self.lookup_proctype(name)?;
        let Some(index) = self.program.labels.get_index_of(&(proctype, label.text.clone())) else {
            let own = self.program.labels.iter().filter(|(owner, _)| *owner == proctype);
            let nearest = self.nearest(label, own.map(|(_, label)| label));
            self.refuse_name(label, &format!("is not a label in `{}`", name.text), nearest);
            return None;
        };
        let id = LabelId(index as u32);
        if self.program.proctype(proctype).jump_labels.contains(&id) {
            self.diagnostics
                .error(label.span, format!("no process is ever at `{}`, since a jump takes no step", label.text))
                .help("put `skip` after the label, or move this formula into the model");
        } else if let locations @ [_, ..] = &self.program.proctype(proctype).automaton.locations[..]
            && !locations.iter().any(|location| location.labels.contains(&id))
        {
            self.diagnostics
                .warning(label.span, format!("no process is ever at `{}`, so this is always false", label.text))
                .help("a process waits at an `if` or `do`, not at an option's first statement: move the label");
        }
        Some(Expr::RemoteLabel { pid: self.remote_pid(proctype, pid), label: id })
    }

    fn remote_variable(&mut self, name: &ast::Name, pid: Option<&ast::Expr>, path: &ast::Path) -> Option<Expr> {
        let proctype = self.lookup_proctype(name)?;
        let locals = &self.program.proctype(proctype).locals.variables;
        let root = &path.segments[0].name;
        let Some(variable) = locals.iter().find(|local| local.name == root.text) else {
            let nearest = self.nearest(root, locals.iter().map(|local| &local.name));
            self.refuse_name(root, &format!("is not a variable declared so far in `{}`", name.text), nearest);
            return None;
        };
        let access = self.follow_path(Access::of(Scope::Local, variable), path)?;
        let (_, Expr::Load(cell)) = self.number(access, path.span)? else { unreachable!("only globals are constant") };
        Some(Expr::RemoteLoad { proctype, pid: self.remote_pid(proctype, pid), cell })
    }

    fn rust(&mut self, names: &[ast::Name], span: Span) -> Expr {
        let mut captures: Vec<Capture> = Vec::new();
        for name in names {
            let known = self.names.get(&name.text).is_some() || matches!(&*name.text, "_pid" | "_nr_pr");
            if !known || captures.iter().any(|capture| capture.name == name.text) {
                continue;
            }
            let path = ast::Path { segments: vec![ast::Segment { name: name.clone(), index: None }], span };
            let value = if name.text.starts_with('_') && self.names.get(&name.text).is_none() {
                let (scalar, value) = self.typed_path(&path);
                Some(Captured::Scalar(scalar, value))
            } else {
                self.access(&path).filter(|access| self.afford(access.cost(), span)).map(|access| access.captured())
            };
            captures.extend(value.map(|value| Capture { name: name.text.clone(), value }));
        }
        self.program.rust_blocks.push(span);
        Expr::Rust { span, captures }
    }
}
