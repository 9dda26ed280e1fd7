//! Basic statements: assignments, conditions, assertions and prints.

use super::names::Symbol;
use super::{Lowerer, Owner};
use crate::BinaryOp;
use crate::ast::{self, StatementKind};
use crate::ir::{Cell, Expr, Kind, Scalar, Statement};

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
                // Like a poll, a receive that keeps its message may leave fields out.
                let ty = ty.filter(|ty| !keep || ty.fields.len() < receive.fields.len());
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
                    self.refuse_name(name, "cannot be assigned", None);
                }
                None
            }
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

pub(super) fn is_discard(path: &ast::Path) -> bool {
    matches!(&path.segments[..], [ast::Segment { name, index: None }] if &*name.text == "_")
}
