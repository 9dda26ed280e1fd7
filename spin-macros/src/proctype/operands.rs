//! Takes what needs steps out of the middle of an expression, into temporaries.
//!
//! An operand that Rust would evaluate earlier is taken out as well if other processes can change its value, or if it
//! shares a mutable local with what is taken out. So the order of evaluation stays Rust's.

use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprAwait, parse_quote};

use super::graph::{Arm, Citation, Code, Edge, Needs, Node, Role, VarId, Vars};
use super::lower::Lowerer;
use super::syntax::{self, Arguments, cite};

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
        match syntax::bare(expr) {
            Expr::Await(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => true,
            Expr::Macro(it) => match syntax::keyword(&it.mac, self.private) {
                Some("atomic") => self.needs_steps(expr),
                Some("choose" | "spawn") | None => false,
                Some(_) => true,
            },
            Expr::Binary(it) => matches!(it.op, BinOp::And(_) | BinOp::Or(_)) && self.needs_steps(&it.right),
            bare => syntax::is_compound(bare) && self.needs_steps(bare),
        }
    }

    /// Like [`Self::simplify`], for an expression that the next step will do nothing with but bind or match.
    /// If it is just an `.await`, no other process can tell when that happens, so it is part of the same step.
    pub(super) fn simplify_last(&mut self, expr: &mut Expr) {
        let value = match expr {
            Expr::Assign(assignment) if self.local_named(&assignment.left).is_some() => &mut *assignment.right,
            _ => &mut *expr,
        };
        if let Expr::Await(it) = syntax::bare(value).clone() {
            let var = self.temporary(it.span());
            self.wait_for(&it, cite(&it), var, true);
            *value = self.path_to(var);
        }
        self.simplify(expr);
    }

    /// Leaves in `expr` only what can run in one step.
    pub(super) fn simplify(&mut self, expr: &mut Expr) {
        if !self.needs_steps(expr) {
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
        let last = operands.iter().rposition(|(operand, _)| self.needs_steps(operand));
        operands.truncate(last.map_or(0, |last| last + 1));
        let mut rest = &mut operands[..];
        while let [(operand, usage), later @ ..] = rest {
            self.simplify(operand);
            if !later.is_empty() {
                let uses = later.iter().flat_map(|(operand, _)| self.facts(operand).uses);
                let contested = uses.filter(|&var| self.graph.vars[var].mutable).collect();
                self.settle(operand, *usage, &contested);
            }
            rest = later;
        }
    }

    /// Evaluates now whatever in `operand` could give another value later, or uses one of the `contested` locals.
    fn settle(&mut self, operand: &mut Expr, usage: Use, contested: &Vars) {
        let is_place = matches!(syntax::bare(operand), Expr::Path(_) | Expr::Field(_) | Expr::Index(_))
            || matches!(syntax::bare(operand), Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)));
        let facts = self.facts(operand);
        if matches!(operand, Expr::Closure(_)) || !facts.volatile && facts.uses.is_disjoint(contested) {
            return;
        }
        if is_place && usage == Use::Place {
            operands(operand).into_iter().for_each(|(operand, usage)| self.settle(operand, usage, contested));
        } else {
            let probed = usage == Use::Place || matches!(operand, Expr::Reference(_));
            let places = self.graph.places.len();
            self.spill(operand, if probed { Role::Probed } else { Role::Owned });
            // A `choose!` here may block, but is part of the wait that it is evaluated for.
            for &node in &self.graph.places[places..] {
                if let Node::Place(place) = &mut self.graph.nodes[node] {
                    place.waits = false;
                }
            }
        }
    }

    fn spill(&mut self, expr: &mut Expr, role: Role) {
        let var = self.temporary(expr.span());
        self.graph.vars[var].role = role;
        // An operation tells the trace itself what it has done.
        let is_operation = matches!(syntax::bare(expr), Expr::Await(it) if matches!(*it.base, Expr::MethodCall(_)));
        self.graph.vars[var].name = (!is_operation).then(|| "(value)".to_owned());
        self.expression(syntax::bare(expr), Some(var));
        *expr = self.path_to(var);
    }

    fn path_to(&self, var: VarId) -> Expr {
        let ident = &self.graph.vars[var].ident;
        parse_quote!(#ident)
    }

    /// Evaluates the operands of a blocking operation that choose or read shared state, in steps before it.
    /// Otherwise a sender would only ever choose what its receiver accepts.
    pub(super) fn prepare_operation(&mut self, operation: &mut Expr) {
        if let Expr::Await(it) = operation {
            self.errors
                .push(Error::new_spanned(it.await_token, "this operation is already awaited: drop this `.await`"));
        }
        self.simplify(operation);
        if matches!(operation, Expr::Call(_) | Expr::MethodCall(_) | Expr::Struct(_)) {
            operands(operation).into_iter().for_each(|(operand, usage)| self.settle(operand, usage, &Vars::new()));
        }
    }

    /// `into = operation.await`
    pub(super) fn wait_for(&mut self, it: &ExprAwait, citation: Citation, into: VarId, glued: bool) {
        let (mut operation, mut needs) = (syntax::bare(&it.base).clone(), Needs::default());
        self.prepare_operation(&mut operation);
        let (code, exit) =
            (Code::Await { operation: self.code(&operation, &mut needs).0, glued }, self.exit(vec![into]));
        let next = self.at.and(Some(exit.next));
        self.place(vec![Edge { arm: Arm::Operation, citation, needs, code, exits: vec![exit] }]);
        self.at = next;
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
            it.fields.iter_mut().for_each(|field| _ = field.colon_token.get_or_insert_default());
            values(it.fields.iter_mut().map(|field| &mut field.expr).chain(it.rest.as_deref_mut()))
        }
        Expr::Assign(it) => vec![(&mut it.right, Value), (&mut it.left, Place)],
        Expr::Binary(it) => match is_assignment(it.op) {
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
        Expr::Cast(syn::ExprCast { expr: operand, .. }) | Expr::Repeat(syn::ExprRepeat { expr: operand, .. }) => {
            vec![(operand, Value)]
        }
        _ => Vec::new(),
    }
}

fn is_assignment(op: BinOp) -> bool {
    let spelling = quote::ToTokens::to_token_stream(&op).to_string();
    spelling.ends_with('=') && !matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_))
}
