//! A pass over the whole syntax tree, for what lowering must know before it gets there in the text.

use std::collections::HashSet;
use std::sync::Arc;

use crate::Span;
use crate::ast::{self, Domain, ExprKind, Initialiser, Item, StatementKind};
use crate::ltl::{Formula, Layer};

#[derive(Default)]
pub(super) struct Prescan {
    /// The names of the variables that something assigns, in any scope.
    pub(super) assigned: HashSet<Arc<str>>,
    /// The labels in each proctype.
    pub(super) labels: Vec<Vec<Arc<str>>>,
    /// The proctypes and labels that remote references name.
    pub(super) watched: HashSet<(Arc<str>, Arc<str>)>,
    pub(super) mentions_last: bool,
    /// Whether there is an `xr` or `xs`.
    pub(super) reserves: bool,
    /// The first use of priorities.
    pub(super) priority: Option<Span>,
    /// The first use of `enabled`.
    pub(super) enabled: Option<Span>,
    current_labels: Vec<Arc<str>>,
}

impl Prescan {
    pub(super) fn of(model: &ast::Model) -> Self {
        let mut prescan = Self::default();
        model.items.iter().for_each(|item| prescan.item(item));
        prescan
    }

    pub(super) fn of_formula(formula: &Formula<ast::Expr>) -> Self {
        let mut prescan = Self::default();
        prescan.formula(formula);
        prescan
    }

    fn formula(&mut self, formula: &Formula<ast::Expr>) {
        formula.fold(|layer| {
            if let Layer::Proposition(proposition) = layer {
                self.expr(proposition);
            }
        });
    }

    fn item(&mut self, item: &Item) {
        self.current_labels.clear();
        match item {
            Item::Variables(variables) | Item::Typedef { fields: variables, .. } => self.variables(variables),
            Item::Mtype { .. } => {}
            Item::Proctype(proctype) => {
                self.priority(proctype.priority.as_ref());
                self.exprs(&proctype.provided);
                self.sequence(&proctype.body.statements);
                self.labels.push(std::mem::take(&mut self.current_labels));
            }
            Item::Never { body, .. } | Item::Trace { body, .. } => self.sequence(&body.statements),
            Item::Ltl { formula, .. } => self.formula(formula),
        }
    }

    fn variables(&mut self, variables: &[ast::Variable]) {
        for variable in variables {
            match &variable.initialiser {
                Some(Initialiser::Value(value)) => self.expr(value),
                Some(Initialiser::List(values)) => self.exprs(values),
                Some(Initialiser::Channel { .. }) | None => {}
            }
        }
    }

    fn sequence(&mut self, statements: &[ast::Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &ast::Statement) {
        self.current_labels.extend(statement.labels.iter().map(|label| label.text.clone()));
        match &statement.kind {
            StatementKind::Declare(variables) => self.variables(variables),
            StatementKind::Condition(value) | StatementKind::Assert(value) => self.expr(value),
            StatementKind::Assign(target, value) => {
                self.assign(target);
                self.expr(value);
            }
            StatementKind::Send { channel, fields, .. } => {
                self.path(channel);
                self.exprs(fields);
            }
            StatementKind::Receive { receive, .. } => self.receive(receive),
            StatementKind::Print { arguments, .. } => self.exprs(arguments),
            StatementKind::SetPriority { pid, priority } => {
                self.expr(pid);
                self.priority(Some(priority));
            }
            StatementKind::If(options) | StatementKind::Do(options) => {
                options.iter().for_each(|option| self.sequence(option));
            }
            StatementKind::For { variable, domain, body } => {
                self.assign(variable);
                match domain {
                    Domain::Range(low, high) => self.exprs([low, high]),
                    Domain::In(path) => self.path(path),
                }
                self.sequence(&body.statements);
            }
            StatementKind::Select { variable, low, high } => {
                self.assign(variable);
                self.exprs([low, high]);
            }
            StatementKind::Atomic(block)
            | StatementKind::DStep(block)
            | StatementKind::Block(block)
            | StatementKind::Inline(block) => self.sequence(&block.statements),
            StatementKind::Unless { main, escape } => {
                self.statement(main);
                self.statement(escape);
            }
            StatementKind::Exclusive(_, channels) => {
                self.reserves = true;
                channels.iter().for_each(|channel| self.path(channel));
            }
            StatementKind::Else | StatementKind::Goto(_) | StatementKind::Break | StatementKind::Empty => {}
        }
    }

    fn receive(&mut self, receive: &ast::Receive) {
        self.path(&receive.channel);
        for field in &receive.fields {
            match field {
                ast::Pattern::Path(path) => self.assign(path),
                ast::Pattern::Value(value) => self.expr(value),
            }
        }
    }

    fn priority(&mut self, priority: Option<&ast::Expr>) {
        self.priority = self.priority.or(priority.map(|priority| priority.span));
        self.exprs(priority);
    }

    fn assign(&mut self, path: &ast::Path) {
        self.assigned.insert(path.segments[0].name.text.clone());
        self.path(path);
    }

    fn path(&mut self, path: &ast::Path) {
        match &*path.segments[0].name.text {
            "_last" => self.mentions_last = true,
            "_priority" => self.priority = self.priority.or(Some(path.span)),
            _ => {}
        }
        self.exprs(path.segments.iter().flat_map(|segment| &segment.index));
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a ast::Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &ast::Expr) {
        match &*expr.kind {
            ExprKind::Constant(_) | ExprKind::Timeout | ExprKind::NonProgress | ExprKind::Rust(_) => {}
            ExprKind::Path(path) | ExprKind::Channel(_, path) => self.path(path),
            ExprKind::Unary(_, operand) | ExprKind::PcValue(operand) => self.expr(operand),
            ExprKind::Binary(_, left, right) => self.exprs([left, right]),
            ExprKind::Conditional(condition, then, otherwise) => self.exprs([condition, then, otherwise]),
            ExprKind::Poll(receive) => self.receive(receive),
            ExprKind::Run { arguments, priority, .. } => {
                self.exprs(arguments);
                self.priority(priority.as_ref());
            }
            ExprKind::Enabled(pid) => {
                self.enabled = self.enabled.or(Some(expr.span));
                self.expr(pid);
            }
            ExprKind::GetPriority(pid) => self.priority(Some(pid)),
            ExprKind::RemoteLabel { proctype, pid, label } => {
                self.watched.insert((proctype.text.clone(), label.text.clone()));
                self.exprs(pid);
            }
            ExprKind::RemoteVariable { pid, variable, .. } => {
                self.exprs(pid);
                self.path(variable);
            }
        }
    }
}
