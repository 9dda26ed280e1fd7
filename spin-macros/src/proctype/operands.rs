//! Takes a `select!`, a mark or a loop that waits out of the middle of an expression, since it needs locations of its own.
//!
//! The operands that Rust would evaluate earlier are taken out before it, so the order of evaluation stays Rust's.

use syn::spanned::Spanned;
use syn::{BinOp, Expr, parse_quote};

use super::futures;
use super::graph::{Node, Role, Vars};
use super::lower::Lowerer;
use super::scan::Facts;
use super::scopes::ScopeKind;
use super::syntax::{self, Arguments};

/// How an operand is used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Value,
    /// It is used where it lies, as the receiver of a method is.
    Place,
}

impl Lowerer<'_> {
    /// Whether [`Self::expression`] lowers `expr` itself, rather than only its operands.
    pub(super) fn is_lowered_whole(&self, expr: &Expr) -> bool {
        let is_worth_cutting = |facts: &Facts| facts.must_cut || facts.takes_steps || facts.splits && !self.atomic;
        match syntax::bare(expr) {
            _ if self.uncut => false,
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => true,
            Expr::Macro(it) => match syntax::keyword(&it.mac, self.private) {
                Some("atomic") => is_worth_cutting(&self.facts(expr)),
                Some("choose" | "spawn") | None => false,
                Some(_) => true,
            },
            Expr::Binary(it) => matches!(it.op, BinOp::And(_) | BinOp::Or(_)) && self.needs_locations(&it.right),
            bare if syntax::is_compound(bare) => {
                let facts = self.facts(bare);
                facts.must_cut || is_worth_cutting(&facts) && !self.resists_cut(bare, facts.loops)
            }
            _ => false,
        }
    }

    fn needs_locations(&self, expr: &Expr) -> bool {
        let facts = self.facts(expr);
        (facts.must_cut || facts.loops) && !self.uncut
    }

    /// Leaves in `expr` only what can be part of one edge.
    pub(super) fn simplify(&mut self, expr: &mut Expr) {
        if !self.needs_locations(expr) {
            return;
        }
        if self.is_lowered_whole(expr) {
            return self.spill(expr, Role::Owned);
        }
        if let Expr::Macro(it) = expr {
            let ours = matches!(syntax::keyword(&it.mac, self.private), Some("choose" | "spawn"));
            let Some(mut arguments) = Arguments::of(&it.mac).filter(|_| ours || syntax::is_transparent(&it.mac)) else {
                return;
            };
            let operands = arguments.exprs.iter_mut().map(|argument| match argument {
                Expr::Assign(named) => (&mut *named.right, Use::Value),
                _ => (argument, Use::Value),
            });
            self.simplify_in_order(operands.collect());
            it.mac.tokens = arguments.tokens();
        } else {
            self.simplify_in_order(operands(expr));
        }
    }

    fn simplify_in_order(&mut self, mut operands: Vec<(&mut Expr, Use)>) {
        let last = operands.iter().rposition(|(operand, _)| self.needs_locations(operand));
        operands.truncate(last.map_or(0, |last| last + 1));
        let mut rest = &mut operands[..];
        while let [(operand, usage), later @ ..] = rest {
            self.simplify(operand);
            if !later.is_empty() {
                let uses = later.iter().flat_map(|(operand, _)| self.facts(operand).uses);
                let contested: Vars = uses.filter(|&var| self.graph.vars[var].mutable).collect();
                self.settle(operand, *usage, &|it| it.calls || it.volatile || !it.uses.is_disjoint(&contested));
            }
            rest = later;
        }
    }

    /// Evaluates now whatever in `operand` `cannot_wait`.
    fn settle(&mut self, operand: &mut Expr, usage: Use, cannot_wait: &dyn Fn(Facts) -> bool) {
        let is_place = matches!(syntax::bare(operand), Expr::Path(_) | Expr::Field(_) | Expr::Index(_))
            || matches!(syntax::bare(operand), Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)));
        if matches!(operand, Expr::Closure(_)) || !cannot_wait(self.facts(operand)) {
            return;
        }
        if is_place && usage == Use::Place {
            operands(operand).into_iter().for_each(|(operand, usage)| self.settle(operand, usage, cannot_wait));
        } else {
            let probed = usage == Use::Place || matches!(operand, Expr::Reference(_));
            let (locations, awaits) = (self.graph.locations.len(), self.facts(operand).awaits);
            self.spill(operand, if probed { Role::Probed } else { Role::Owned });
            // A `choose!` here may block, but is part of the wait that it is evaluated for.
            for &node in &self.graph.locations[locations..] {
                if let Node::Location(location) = &mut self.graph.nodes[node] {
                    location.waits &= awaits;
                }
            }
        }
    }

    fn spill(&mut self, expr: &mut Expr, role: Role) {
        let var = self.temporary(expr.span());
        self.graph.vars[var].role = role;
        self.graph.vars[var].name = Some("(value)".to_owned());
        self.scoped(expr.span(), ScopeKind::Operand, |this| {
            // Since edition 2024 an `if let` drops its own temporaries.
            let kind = if matches!(syntax::bare(expr), Expr::If(_)) { ScopeKind::Tail } else { ScopeKind::Plain };
            this.scoped(expr.span(), kind, |this| this.expression(syntax::bare(expr), Some(var)));
        });
        let ident = &self.graph.vars[var].ident;
        *expr = parse_quote!(#ident);
    }

    /// Evaluates the operands of an arm of `select!` that choose or read shared state, in steps before it.
    /// Otherwise a sender would only ever choose what its receiver accepts.
    pub(super) fn prepare_operand(&mut self, operation: &mut Expr) {
        self.simplify(operation);
        if matches!(operation, Expr::Call(_) | Expr::MethodCall(_) | Expr::Struct(_))
            && !futures::takes_future(operation)
        {
            let operands = operands(operation).into_iter().filter(|(operand, _)| !futures::is_fleeting(operand));
            operands.for_each(|(operand, usage)| self.settle(operand, usage, &|it| it.volatile));
        }
    }
}

/// The operands of `expr`, in the order in which Rust evaluates them.
fn operands(expr: &mut Expr) -> Vec<(&mut Expr, Use)> {
    use Use::{Place, Value};
    fn values<'e>(exprs: impl IntoIterator<Item = &'e mut Expr>) -> Vec<(&'e mut Expr, Use)> {
        exprs.into_iter().map(|expr| (expr, Value)).collect()
    }
    match expr {
        Expr::Array(it) => values(&mut it.elems),
        Expr::Tuple(it) => values(&mut it.elems),
        Expr::Call(it) => values(&mut it.args),
        Expr::MethodCall(it) => [(&mut *it.receiver, Place)].into_iter().chain(values(&mut it.args)).collect(),
        Expr::Struct(it) => {
            syntax::spell_out_fields(it);
            values(it.fields.iter_mut().map(|field| &mut field.expr).chain(it.rest.as_deref_mut()))
        }
        Expr::Assign(it) => vec![(&mut it.right, Value), (&mut it.left, Place)],
        Expr::Binary(it) => match syntax::is_assignment(it.op) {
            true => vec![(&mut it.right, Value), (&mut it.left, Place)],
            false => values([&mut *it.left, &mut *it.right]),
        },
        Expr::Index(it) => vec![(&mut it.expr, Place), (&mut it.index, Value)],
        Expr::Range(it) => values(it.start.as_deref_mut().into_iter().chain(it.end.as_deref_mut())),
        Expr::Field(syn::ExprField { base: operand, .. })
        | Expr::Reference(syn::ExprReference { expr: operand, .. })
        | Expr::Unary(syn::ExprUnary { expr: operand, .. })
        | Expr::Paren(syn::ExprParen { expr: operand, .. })
        | Expr::Group(syn::ExprGroup { expr: operand, .. }) => vec![(operand, Place)],
        Expr::Await(syn::ExprAwait { base: operand, .. })
        | Expr::Try(syn::ExprTry { expr: operand, .. })
        | Expr::Let(syn::ExprLet { expr: operand, .. })
        | Expr::Cast(syn::ExprCast { expr: operand, .. })
        | Expr::Repeat(syn::ExprRepeat { expr: operand, .. }) => {
            vec![(operand, Value)]
        }
        _ => Vec::new(),
    }
}
