//! Sends, receives and polls.

use std::sync::Arc;

use super::names::Symbol;
use super::statement::is_discard;
use super::{Lowerer, Owner};
use crate::ir::{ChannelEnd, ChannelType, Command, Expr, Kind, Pattern, Receive, Scalar, Statement, Type};
use crate::{Span, ast, count};

/// An operation with another number of fields than its channel has.
pub(super) struct Miscount {
    span: Span,
    operation: &'static str,
    expected: usize,
    found: usize,
}

impl Lowerer<'_> {
    /// The channel at `path`, and its type where the text settles that.
    pub(super) fn channel_operand(&mut self, path: &ast::Path) -> (Expr, Option<Arc<ChannelType>>) {
        let Some(access) = self.access(path) else { return (Expr::Constant(0), None) };
        let access = self.first_element(access, path.span);
        if !matches!(access.ty, Type::Scalar(Scalar { kind: Kind::Channel, .. })) {
            let name = &path.segments[path.segments.len() - 1].name;
            self.refuse_name(name, "is not a channel", None);
            return (Expr::Constant(0), None);
        }
        (access.leaves().swap_remove(0).1, access.channel)
    }

    /// `xr` or `xs`. As in SPIN, it takes effect when the process is created, wherever in the body it stands.
    pub(super) fn reserve(&mut self, end: ChannelEnd, path: &ast::Path) {
        if self.program.dialect.ignores_reservations {
            return;
        }
        let (channel, _) = self.channel_operand(path);
        let Owner::Proctype(id) = self.owner else { return };
        // PERF: a parameter that nothing assigns holds the number already, and the transition cache reads it anyway.
        let proctype = self.program.proctype(id);
        let parameter =
            proctype.locals.variables[..proctype.parameters].iter().find(|it| it.name == path.segments[0].name.text);
        let fixed = match &channel {
            Expr::Load(cell) if cell.indices.is_empty() => {
                parameter.filter(|it| !self.prescan.assigned.contains(&it.name)).map(|_| cell.offset)
            }
            _ => None,
        };
        let Some(offset) = fixed.or_else(|| self.allocate(1, path.span)) else { return };
        let text = format!("{} {}", end.keyword(), self.program.sources.slice(path.span)).into();
        let statements = vec![Statement::Reserve { channel, end, offset }];
        let command = self.program.add_command(Command { statements, span: path.span, text });
        let proctype = &mut self.program.proctypes[id.0 as usize];
        proctype.locals.initialisers.push(command);
        proctype.reservations.push((offset, end));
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
                    let is_name = matches!(self.names.get(&path.segments[0].name.text), Some(Symbol::Mtype { .. }));
                    for (scalar, leaf) in self.path_leaves(path) {
                        if let Some((_, field)) = ty.as_ref().and_then(|ty| ty.fields.get(fields.len())) {
                            self.check_mtypes(scalar, *field, path.span);
                        }
                        fields.push(match leaf {
                            // A variable matches anything, even one that has been folded because nothing assigns it.
                            Expr::Constant(_) if !is_name => Pattern::Discard,
                            Expr::Load(_) if self.owner == Owner::TraceBlock => Pattern::Discard,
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

    pub(super) fn check_field_count(
        &mut self,
        ty: Option<&ChannelType>,
        found: usize,
        operation: &'static str,
        span: Span,
    ) {
        if let Some(expected) = ty.map(|ty| ty.fields.len()).filter(|&expected| expected != found) {
            self.miscounts.push(Miscount { span, operation, expected, found });
        }
    }

    /// SPIN refuses only a message that is too long for every channel. It verifies a model with any other miscount,
    /// which is a fault only if it is reached.
    pub(super) fn report_miscounts(&mut self) {
        let widest = self.program.channels().map(|channel| channel.ty.fields.len()).max().unwrap_or(0);
        for Miscount { span, operation, expected, found } in self.miscounts.drain(..) {
            let message = format!("the channel carries {}, but this {operation} has {found}", count(expected, "field"));
            let fix = match found > expected {
                true => "add a field to the declaration, or drop one here",
                false => "add the missing fields",
            };
            if found > widest {
                self.diagnostics.error(span, message).help(fix);
            } else {
                self.diagnostics.warning(span, message).help(format!("{fix}; as it is, running it is an error"));
            }
        }
    }
}
