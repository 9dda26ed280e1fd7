//! A `select!` that is cut: one location, with an edge for each arm. They all run the same code.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, Macro};

use super::futures;
use super::graph::{Arm, Code, Edge, Marks, Needs, Role, VarId, Vars};
use super::lower::Lowerer;
use super::scopes::ScopeKind;
use super::syntax::{self, cite};
use crate::select::{self, Select};

/// What an arm does with the locals.
pub(super) struct ArmUses {
    pub(super) all: Vars,
    /// Those that its operand seems to take by value.
    pub(super) moved: Vars,
}

impl Lowerer<'_> {
    pub(super) fn select(&mut self, mac: &Macro, into: Option<VarId>) -> syn::Result<()> {
        let mut select = Select::new(mac.tokens.clone(), mac.path.span())?;
        self.scoped(mac.span(), ScopeKind::Temporary, |this| {
            select.arms.iter_mut().flat_map(|arm| &mut arm.operand).for_each(|operand| this.prepare_operand(operand));
            // What an arm's pattern does not bind lives until the arm ends.
            let leaves_parts =
                select.arms.iter().any(|arm| arm.operand.is_some() && syntax::leaves_parts(&arm.pattern));
            let keep = leaves_parts.then(|| this.keep_temporaries(true)).flatten();
            let mut needs = Needs { is_async: true, may_block: true, ..Needs::default() };
            let (binds, uses): (Vec<_>, _) = select.arms.iter_mut().map(|arm| this.arm_head(arm, &mut needs)).unzip();
            if let Some((site, _)) = needs.sites.first() {
                let message =
                    "an arm cannot wait while it is built: await this before the `select!`, or in an `async` block";
                this.errors.push(Error::new(site.span(), message));
            }
            let exits: Vec<_> = binds.into_iter().map(|binds| this.exit(binds)).collect();
            let starts: Vec<_> = exits.iter().map(|it| (this.at.and(Some(it.next)), it.binds.clone())).collect();
            let bodies: Vec<_> = select.arms.iter().map(|arm| arm.body.clone()).collect();
            let (arm, citation) = (Arm::of(select.arms[0].kind), cite(&select.arms[0].head));
            this.marks.biased = select.is_biased;
            let code = Code::Select { select, span: mac.path.span(), uses, keep };
            this.add_location(Edge { arm, citation, needs, code, exits });
            this.marks = Marks::default();
            let ends = starts.into_iter().zip(&bodies);
            let ends =
                ends.filter_map(|((at, binds), body)| this.arm(at, &binds, body.span(), |it| it.body(body, into)));
            let ends = ends.collect();
            this.join(ends);
        });
        Ok(())
    }

    /// Rewrites all of `arm` but its body. Gives what it binds, and what it uses.
    fn arm_head(&mut self, arm: &mut select::Arm, needs: &mut Needs) -> (Vec<VarId>, ArmUses) {
        let (others, mut moved, mut tainted) = (std::mem::take(&mut needs.uses), Vars::new(), false);
        if let Some(condition) = &mut arm.condition {
            *condition = self.code(condition, needs).0;
        }
        if let Some(operand) = &mut arm.operand {
            by_value(operand, &mut |local| moved.extend(self.local_named(local)));
            (*operand, tainted) = self.code(operand, needs);
            needs.polls.push((futures::poll(operand, self.private, self.number()), self.atomic));
        }
        let binds = self.variables(&arm.pattern, Role::Probed, tainted);
        arm.guard = self.guard(arm.guard.as_ref(), &binds, needs);
        let all = needs.uses.clone();
        needs.uses.extend(others);
        (binds, ArmUses { all, moved })
    }
}

/// Has `operand`, which is that of the arm with this `index`, take a copy of each local that is `shared`.
pub(super) fn share(operand: &mut Expr, index: usize, shared: &[&syn::Ident]) {
    by_value(operand, &mut |local| {
        if matches!(local, Expr::Path(it) if shared.iter().any(|name| it.path.is_ident(*name))) {
            let site = select::site(index).to_string();
            let site = syn::Ident::new(&site, local.span().resolved_at(proc_macro2::Span::mixed_site()));
            let method = syn::Ident::new("share", local.span());
            *local = Expr::Verbatim(quote!(#site.#method(&#local)));
        }
    });
}

/// Visits the names that `expr` is, or passes on as they are.
fn by_value(expr: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    if let Expr::Verbatim(tokens) = expr
        && let Ok(parsed) = syn::parse2(tokens.clone())
    {
        *expr = parsed;
    }
    let is_polled = matches!(expr, Expr::MethodCall(it) if it.method == "__polled");
    let parts: Vec<&mut Expr> = match expr {
        Expr::Path(_) => return visit(expr),
        Expr::MethodCall(syn::ExprMethodCall { receiver, .. }) if is_polled => vec![receiver],
        Expr::Call(syn::ExprCall { args: parts, .. })
        | Expr::MethodCall(syn::ExprMethodCall { args: parts, .. })
        | Expr::Tuple(syn::ExprTuple { elems: parts, .. })
        | Expr::Array(syn::ExprArray { elems: parts, .. }) => parts.iter_mut().collect(),
        Expr::Struct(it) => {
            syntax::spell_out_fields(it);
            it.fields.iter_mut().map(|field| &mut field.expr).collect()
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => vec![expr],
        _ => Vec::new(),
    };
    parts.into_iter().for_each(|part| by_value(part, visit));
}
