//! `for` and `select`, spelt out as SPIN spells them.

use std::collections::hash_map::Entry;

use super::body::Body;
use super::graph::{Fragment, Kind};
use super::statement::increment;
use crate::ast::{self, Domain};
use crate::ir::{self, Cell, ChannelQuery, Expr, Scalar, Statement, Type};
use crate::limits::Budget;
use crate::{BinaryOp, Span};

/// The most values that a `select` chooses among in one step.
const ONE_STEP_CHOICES: i64 = 33;

/// `counter = low; do :: counter <op> high -> body; counter++ :: else -> break od`
struct Counting {
    counter: Cell,
    name: String,
    low: Expr,
    op: BinaryOp,
    high: Expr,
}

impl Body<'_, '_> {
    pub(super) fn for_loop(
        &mut self,
        variable: &ast::Path,
        domain: &Domain,
        body: &ast::Block,
        span: Span,
    ) -> Option<Fragment> {
        let (low, high) = match domain {
            Domain::Range(low, high) => (self.lowerer.expr(low), self.lowerer.expr(high)),
            Domain::In(path) => match self.lowerer.access(path)?.ty {
                Type::Array(_, length) => (Expr::Constant(0), Expr::Constant(length as i32 - 1)),
                Type::Scalar(Scalar { kind: ir::Kind::Channel, .. }) => {
                    return self.for_in_channel(variable, path, body, span);
                }
                _ => {
                    self.lowerer.diagnostics.error(path.span, "`for .. in` needs an array or a channel");
                    return None;
                }
            },
        };
        let (counter, name) = (self.lowerer.cell(variable)?, self.text(variable.span));
        Some(
            self.counting_loop(Counting { counter, name, low, op: BinaryOp::Le, high }, span, |this| this.braces(body)),
        )
    }

    /// Rotates the channel once, running `body` on each message.
    fn for_in_channel(
        &mut self,
        message: &ast::Path,
        channel: &ast::Path,
        body: &ast::Block,
        span: Span,
    ) -> Option<Fragment> {
        let offset = match self.counters.entry(self.labels.current_block()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.lowerer.allocate(Scalar::INT.width as u32, span)?),
        };
        let counter = Cell { scope: self.lowerer.scope(), offset, indices: Vec::new(), scalar: Scalar::INT };
        let fields = vec![ast::Pattern::Path(message.clone())];
        let (receive, _) = self.lowerer.receive(&ast::Receive { channel: channel.clone(), random: false, fields });
        let high = Expr::Channel(ChannelQuery::Len, Box::new(receive.channel.clone()));
        let value = ast::Expr { kind: Box::new(ast::ExprKind::Path(message.clone())), span: message.span };
        let send = self.lowerer.send(channel, false, &[value], span);

        let (message, channel) = (self.text(message.span), self.text(channel.span));
        let name = format!("index in {channel}");
        Some(self.counting_loop(
            Counting { counter, name, low: Expr::Constant(0), op: BinaryOp::Lt, high },
            span,
            |this| {
                let take =
                    this.step([Statement::Receive { receive, keep: false }], span, format!("{channel}?{message}"));
                let put_back = this.step([send], span, format!("{channel}!{message}"));
                let rotate = this.graph.then(take, put_back);
                let body = this.braces(body);
                this.concatenate(Some(rotate), body)
            },
        ))
    }

    fn counting_loop(
        &mut self,
        counting: Counting,
        span: Span,
        body: impl FnOnce(&mut Self) -> Option<Fragment>,
    ) -> Fragment {
        let Counting { counter, name, low, op, high } = counting;
        let start = self.step([Statement::Assign(counter.clone(), low)], span, format!("for: first {name}"));
        let repetition = self.repetition(span, |this| {
            let in_range = Statement::Guard(Expr::binary(op, Expr::Load(counter.clone()), high));
            let mut round = Fragment::from(this.step([in_range], span, format!("for: {name} is in range")));
            if let Some(body) = body(this) {
                round = this.graph.then(round, body);
            }
            let advance = this.step([increment(&counter)], span, format!("for: next {name}"));
            let otherwise = this.graph.add(Kind::Else, span, "for: done");
            let leave = this.leave_loop(span, "");
            vec![this.graph.then(round, advance), this.graph.then(otherwise, leave)]
        });
        self.graph.then(start, repetition)
    }

    pub(super) fn select(
        &mut self,
        variable: &ast::Path,
        low: &ast::Expr,
        high: &ast::Expr,
        span: Span,
    ) -> Option<Fragment> {
        let (cell, name) = (self.lowerer.cell(variable)?, self.text(variable.span));
        let literal = names_nothing(low) && names_nothing(high);
        let (low, high) = (self.lowerer.expr(low), self.lowerer.expr(high));
        if let (true, Some(low), Some(high)) = (literal, low.constant(), high.constant())
            && (0..ONE_STEP_CHOICES).contains(&(i64::from(high) - i64::from(low)))
            && self.lowerer.afford(
                (high - low) as usize * (Expr::Load(cell.clone()).size() + Budget::cost_of_text(name.len())),
                span,
            )
        {
            let assign = |value| {
                let assignment = Statement::Assign(cell.clone(), Expr::Constant(value));
                self.step([assignment], span, format!("select: {name} = {value}")).into()
            };
            let options: Vec<_> = (low..=high).map(assign).collect();
            return Some(self.graph.choice(&options, span));
        }

        let start = self.step([Statement::Assign(cell.clone(), low)], span, format!("select: first {name}"));
        let repetition = self.repetition(span, |this| {
            let below = Statement::Guard(Expr::binary(BinaryOp::Lt, Expr::Load(cell.clone()), high));
            let below = this.step([below], span, format!("select: {name} can grow"));
            let advance = this.step([increment(&cell)], span, format!("select: next {name}"));
            vec![this.leave_loop(span, "select: done"), this.graph.then(below, advance)]
        });
        Some(self.graph.then(start, repetition))
    }

    fn leave_loop(&mut self, span: Span, text: &str) -> Fragment {
        self.graph.jump(*self.loops.last().expect("this is inside `repetition`"), span, text).into()
    }

    fn text(&mut self, span: Span) -> String {
        let affordable = self.lowerer.afford(Budget::cost_of_text((span.end - span.start) as usize), span);
        if affordable { self.lowerer.program.sources.slice(span).to_owned() } else { String::new() }
    }
}

/// Whether `expr` is made of literals alone. A variable that nothing assigns is folded too, but is no constant to SPIN.
fn names_nothing(expr: &ast::Expr) -> bool {
    match &*expr.kind {
        ast::ExprKind::Constant(_) => true,
        ast::ExprKind::Unary(_, operand) => names_nothing(operand),
        ast::ExprKind::Binary(_, left, right) => names_nothing(left) && names_nothing(right),
        _ => false,
    }
}
