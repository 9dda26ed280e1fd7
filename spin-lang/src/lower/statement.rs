//! Basic statements: assignments, channel operations, assertions and prints.

use std::sync::Arc;

use super::names::Symbol;
use super::{Lowerer, Owner};
use crate::ast::{self, StatementKind};
use crate::ir::{Cell, ChannelType, Expr, Kind, Pattern, Receive, Scalar, Statement, Type};
use crate::{BinaryOp, Span, count};

impl Lowerer<'_> {
    /// What a basic statement does, or `None` if it does nothing.
    pub(super) fn basic(&mut self, statement: &ast::Statement) -> Option<Statement> {
        self.check_owner(statement);
        Some(match &statement.kind {
            StatementKind::Condition(run) if matches!(*run.kind, ast::ExprKind::Run { .. }) => {
                Statement::Evaluate(self.expr(run))
            }
            StatementKind::Condition(condition) => match self.pure_expr(condition) {
                Expr::Constant(value) if value != 0 => return None,
                condition => Statement::Guard(condition),
            },
            StatementKind::Assign(target, value) if is_discard(target) => Statement::Evaluate(self.expr(value)),
            StatementKind::Assign(target, value) => {
                let cell = self.cell(target);
                let value = self.value_for(value, cell.as_ref().map_or(Scalar::INT, |cell| cell.scalar));
                Statement::Assign(cell?, value)
            }
            StatementKind::Send { channel, sorted, fields } => self.send(channel, *sorted, fields, statement.span),
            StatementKind::Receive { receive, keep } => {
                let (receive, ty) = self.receive(receive);
                self.check_field_count(ty.as_deref(), receive.fields.len(), "receive", statement.span);
                Statement::Receive { receive, keep: *keep }
            }
            StatementKind::Assert(condition) => Statement::Assert(self.expr(condition)),
            StatementKind::Print { format, arguments } => {
                let arguments = arguments.iter().map(|argument| self.printed(argument)).collect();
                Statement::Print { format: format.as_str().into(), arguments }
            }
            StatementKind::SetPriority { pid, priority } => {
                Statement::SetPriority { pid: self.expr(pid), priority: self.expr(priority) }
            }
            _ => return None,
        })
    }

    fn printed(&mut self, argument: &ast::Expr) -> (Kind, Expr) {
        match &*argument.kind {
            ast::ExprKind::Path(path) => {
                let (scalar, value) = self.typed_path(path);
                (scalar.kind, value)
            }
            _ => (Kind::Number, self.expr(argument)),
        }
    }

    fn check_owner(&mut self, statement: &ast::Statement) {
        let communicates = matches!(statement.kind, StatementKind::Send { .. } | StatementKind::Receive { .. });
        let is_skip = matches!(&statement.kind, StatementKind::Condition(it) if is_true(it));
        match self.owner {
            Owner::Claim if communicates || matches!(statement.kind, StatementKind::SetPriority { .. }) => {
                self.diagnostics
                    .error(statement.span, "a claim may only watch the model")
                    .help("test a channel with `c?[..]` or `len(c)`");
            }
            Owner::Claim if matches!(statement.kind, StatementKind::Assign(..)) => {
                self.diagnostics.warning(statement.span, "this assignment in a claim changes the model that it checks");
            }
            Owner::TraceBlock if !communicates && !is_skip && !matches!(statement.kind, StatementKind::Empty) => {
                self.diagnostics.error(statement.span, "a `trace` block can hold only sends and receives");
            }
            _ => {}
        }
    }

    /// The cell that an assignment to `path` changes.
    pub(super) fn cell(&mut self, path: &ast::Path) -> Option<Cell> {
        match self.typed_path(path).1 {
            Expr::Load(cell) if &*path.segments[0].name.text != "_last" => Some(cell),
            _ => {
                let name = &path.segments[0].name;
                let is_constant = matches!(self.names.get(&name.text), Some(Symbol::Mtype { .. }));
                if is_constant || matches!(&*name.text, "_pid" | "_nr_pr" | "_last") {
                    self.unknown(name, "cannot be assigned", None);
                }
                None
            }
        }
    }

    /// The channel at `path`, and its type where the text settles that.
    pub(super) fn channel_operand(&mut self, path: &ast::Path) -> (Expr, Option<Arc<ChannelType>>) {
        let Some(access) = self.access(path) else { return (Expr::Constant(0), None) };
        let access = self.first_element(access, path.span);
        if !matches!(access.ty, Type::Scalar(Scalar { kind: Kind::Channel, .. })) {
            let name = &path.segments[path.segments.len() - 1].name;
            self.unknown(name, "is not a channel", None);
        }
        (access.leaves().swap_remove(0).1, access.channel)
    }

    pub(super) fn send(&mut self, channel: &ast::Path, sorted: bool, fields: &[ast::Expr], span: Span) -> Statement {
        if self.owner == Owner::TraceBlock {
            return self.send_event(channel, fields, span);
        }
        let (channel, ty) = self.channel_operand(channel);
        let values = self.flatten(fields);
        self.check_field_count(ty.as_deref(), values.len(), "send", span);
        for ((scalar, _, span), (_, field)) in values.iter().zip(ty.iter().flat_map(|ty| &ty.fields)) {
            self.check_mtypes(*scalar, *field, *span);
        }
        Statement::Send { channel, sorted, fields: values.into_iter().map(|(_, value, _)| value).collect() }
    }

    /// A send in a `trace` block is a pattern, in which `_` matches anything.
    fn send_event(&mut self, channel: &ast::Path, fields: &[ast::Expr], span: Span) -> Statement {
        let pattern = |field: &ast::Expr| match &*field.kind {
            ast::ExprKind::Path(path) => ast::Pattern::Path(path.clone()),
            _ => ast::Pattern::Value(field.clone()),
        };
        let fields = fields.iter().map(pattern).collect();
        let (receive, ty) = self.receive(&ast::Receive { channel: channel.clone(), random: false, fields });
        self.check_field_count(ty.as_deref(), receive.fields.len(), "send", span);
        Statement::Sent(receive)
    }

    pub(super) fn receive(&mut self, receive: &ast::Receive) -> (Receive, Option<Arc<ChannelType>>) {
        let (channel, ty) = self.channel_operand(&receive.channel);
        let mut fields = Vec::new();
        for field in &receive.fields {
            match field {
                ast::Pattern::Value(value) => fields.push(Pattern::Match(self.pure_expr(value))),
                ast::Pattern::Path(path) if is_discard(path) => fields.push(Pattern::Discard),
                ast::Pattern::Path(path) => {
                    for (scalar, leaf) in self.path_leaves(path) {
                        if let Some((_, field)) = ty.as_ref().and_then(|ty| ty.fields.get(fields.len())) {
                            self.check_mtypes(scalar, *field, path.span);
                        }
                        fields.push(match leaf {
                            Expr::Load(cell) => Pattern::Store(cell),
                            value => Pattern::Match(value),
                        });
                    }
                }
            }
        }
        (Receive { channel, random: receive.random, fields }, ty)
    }

    pub(super) fn poll(&mut self, poll: &ast::Receive) -> Expr {
        let (receive, ty) = self.receive(poll);
        if ty.as_ref().is_some_and(|ty| ty.fields.len() < receive.fields.len()) {
            self.check_field_count(ty.as_deref(), receive.fields.len(), "poll", poll.channel.span);
        }
        Expr::Poll(Box::new(receive))
    }

    fn check_field_count(&mut self, ty: Option<&ChannelType>, found: usize, operation: &str, span: Span) {
        if let Some(expected) = ty.map(|ty| ty.fields.len()).filter(|&expected| expected != found) {
            let fix =
                if found > expected { "add a field to the declaration, or drop one here" } else { "add the rest" };
            self.diagnostics
                .error(
                    span,
                    format!("the channel carries {}, but this {operation} has {found}", count(expected, "field")),
                )
                .help(fix);
        }
    }
}

/// `cell = cell + 1`
pub(super) fn increment(cell: &Cell) -> Statement {
    Statement::Assign(cell.clone(), Expr::binary(BinaryOp::Add, Expr::Load(cell.clone()), Expr::Constant(1)))
}

/// Whether `expr` is `skip`, `true` or `1`.
pub(super) fn is_true(expr: &ast::Expr) -> bool {
    matches!(*expr.kind, ast::ExprKind::Constant(1))
}

fn is_discard(path: &ast::Path) -> bool {
    matches!(&path.segments[..], [ast::Segment { name, index: None }] if &*name.text == "_")
}
