//! Blocks, `let`, and the statements that have no control flow of their own.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Local, Pat, Stmt};

use super::borrows::Extent;
use super::graph::{Marks, Needs, Node, Passage, Role, Statement, Var, VarId};
use super::lower::Lowerer;
use super::scopes::ScopeKind;
use super::syntax::{self, cite};
use super::taint;
use super::{emit, futures};
use crate::hygiene::ours;

impl Lowerer<'_> {
    /// Lowers `block`, and puts its value in `into`.
    pub(super) fn block(&mut self, block: &Block, into: Option<VarId>) {
        let (end, first_location) = (block.brace_token.span.close(), self.graph.locations.len());
        // Joined to what is outside the block, its locals would hide those that they shadow for too long.
        self.open_run = None;
        let items =
            block.stmts.iter().filter_map(|it| if let Stmt::Item(item) = it { Some(item.clone()) } else { None });
        let (mut items, inspected): (Vec<_>, _) = (items.collect(), self.inspections.len());
        self.scoped(end, ScopeKind::Plain, |this| {
            let has_value = matches!(
                block.stmts.last(),
                Some(Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
            );
            let statements = futures::with_boxes(&block.stmts, this.private);
            let mut rest = &statements[..];
            while !rest.is_empty() {
                let count = match this.extent(&statements, statements.len() - rest.len()) {
                    Extent::Free => 1,
                    Extent::Joined(count) => {
                        this.uncut = true;
                        count
                    }
                    Extent::Block => {
                        this.uncut = true;
                        this.statement(&Stmt::Expr(syntax::block(rest), None), into, true);
                        (this.uncut, this.open_run) = (false, None);
                        return;
                    }
                };
                for (index, statement) in rest[..count].iter().enumerate() {
                    let is_tail = has_value && index + 1 == rest.len();
                    this.statement(statement, into.filter(|_| is_tail), is_tail);
                }
                this.open_run = this.open_run.filter(|_| this.atomic);
                this.uncut = false;
                rest = &rest[count..];
            }
            this.flush_marks(end);
            this.unit(into.filter(|_| !has_value), end);
        });
        // An item is visible in all its block, even before it or after a jump, and nowhere else.
        self.open_run = self.open_run.filter(|_| items.is_empty());
        items.extend(self.inspections.drain(inspected..));
        if !items.is_empty() {
            self.graph.items.push((items, first_location..self.graph.locations.len()));
        }
    }

    /// Puts `()` in `into`.
    pub(super) fn unit(&mut self, into: Option<VarId>, span: Span) {
        if into.is_some() {
            self.simple(&syn::parse_quote_spanned!(span=> ()), into);
        }
    }

    pub(super) fn statement(&mut self, statement: &Stmt, into: Option<VarId>, is_tail: bool) {
        let (locations, outer_end) = (self.graph.locations.len(), self.end_depth);
        let is_end = std::mem::take(&mut self.marks.end);
        if is_end {
            self.pass(Passage::EnterEnd);
            self.end_depth = Some(self.targets.len());
        }
        let attributes = syntax::leading_attributes(statement);
        if let Some(cfg) = attributes.iter().find(|it| it.path().is_ident("cfg") && !matches!(statement, Stmt::Item(_)))
        {
            self.errors.push(Error::new_spanned(cfg, "`#[cfg]` on a statement is not supported: use `if cfg!(..)`"));
        }
        let (span, kind) = (statement.span(), if is_tail { ScopeKind::Tail } else { ScopeKind::Temporary });
        match statement {
            Stmt::Item(_) => {}
            _ if self.at.is_none() => self.graph.disconnected.push(cite(statement)),
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(expr, _) => self.scoped(span, kind, |this| this.expression(expr, into)),
            Stmt::Macro(it) => {
                let expr = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: it.mac.clone() });
                self.scoped(span, kind, |this| this.expression(&expr, into));
            }
        }
        if is_end {
            let open_run = self.open_run.filter(|&(_, next)| self.at == Some(next));
            self.pass(Passage::LeaveEnd);
            // What joins a step cannot wait, so it may as well come before the mark's end.
            self.open_run = open_run.map(|(location, _)| location).zip(self.at);
            self.end_depth = outer_end;
        }
        // A statement that takes no step, such as another mark, leaves the marks to the next.
        if self.graph.locations.len() > locations {
            self.marks = Marks::default();
        } else {
            self.marks.end |= is_end;
        }
    }

    fn local(&mut self, local: &Local) {
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some((*typed.ty).clone())),
            pattern => (pattern, None),
        };
        let is_name = matches!(pattern, Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, .. }));
        let Some(init) = &local.init else {
            // Tainted, so that the statements which assign it are steps that liveness can see.
            let vars = self.variables(pattern, Role::Owned, true);
            vars.iter().filter(|_| is_name).for_each(|&var| self.graph.vars[var].ty = ty.clone());
            self.open_run = None;
            return self.bind(&vars);
        };

        let (citation, mut value) = (cite(local), (*init.expr).clone());
        let tainted = ty.as_ref().map_or_else(|| self.facts(&value).tainted, taint::may_hold_handle);
        let direct = is_name && init.diverge.is_none() && self.is_lowered_whole(&value);
        let role = if direct || syntax::has_open_type(&value) { Role::Owned } else { Role::Probed };
        let extends = (!direct && (!is_name || value.to_token_stream().to_string().contains('&')))
            .then(|| self.temporary(local.span()));
        let vars = self.variables(pattern, role, tainted);
        let values = if let Expr::Tuple(it) = &value { it.elems.iter().collect() } else { vec![&value] };
        for (&var, value) in vars.iter().zip(&values).filter(|_| vars.len() == values.len()) {
            self.graph.vars[var].is_pointer = ty.as_ref().is_some_and(taint::is_pointer) || self.gives_pointer(value);
        }
        match (&vars[..], &init.diverge) {
            (&[var], _) if direct => {
                self.graph.vars[var].ty = ty;
                self.scoped(local.span(), ScopeKind::Temporary, |this| {
                    this.expression(syntax::bare(&value), Some(var))
                });
            }
            (_, Some((_, otherwise))) if !self.uncut => {
                self.let_else(local, otherwise, Statement { declares: vars.clone(), extends, ..Statement::default() });
            }
            (_, diverge) => self.scoped(local.span(), ScopeKind::Temporary, |this| {
                this.simplify(&mut value);
                let mut needs = Needs::default();
                let ((value, _), pattern) = (this.code(&value, &mut needs), &local.pat);
                let otherwise = diverge.iter().map(|(_, otherwise)| this.code(otherwise, &mut needs).0);
                let code = quote!(let #pattern = #value #(else #otherwise)*;);
                this.run(citation, Statement { code, declares: vars.clone(), extends }, needs);
            }),
        }
        self.bind(&vars);
    }

    /// Whether `value` seems to be an `Arc` or a `Box`.
    fn gives_pointer(&self, value: &Expr) -> bool {
        match syntax::bare(value) {
            Expr::MethodCall(call) => call.method == "clone" && self.gives_pointer(&call.receiver),
            Expr::Call(call) => {
                taint::identifiers(call.func.to_token_stream()).iter().any(|it| taint::POINTERS.contains(&&**it))
            }
            value => self.local_named(value).is_some_and(|var| self.graph.vars[var].is_pointer),
        }
    }

    /// Lowers an expression that has no control flow of its own to lower.
    pub(super) fn simple(&mut self, expr: &Expr, into: Option<VarId>) {
        let (citation, mut expr, mut needs) = (cite(expr), expr.clone(), Needs::default());
        self.scoped(expr.span(), ScopeKind::Plain, |this| {
            this.simplify(&mut expr);
            let (facts, diverges, private) = (this.facts(&expr), syntax::diverges(&expr), this.private);
            let into = into.filter(|_| !diverges);
            // A macro of the user's may be several statements, and so must stand alone.
            let is_opaque = matches!(&expr, Expr::Macro(_)) && facts.has_foreign_macro && into.is_none();
            let keep = (facts.calls && !diverges && !is_opaque).then(|| this.keep_temporaries(false)).flatten();
            let mut code = this
                .assignment(&expr, &mut needs)
                .unwrap_or_else(|| this.code(&expr, &mut needs).0.into_token_stream());
            if (facts.may_leave || facts.takes_steps) && !is_opaque {
                code = this.in_position(code, expr.span());
            }
            let ty = into.and_then(|var| this.graph.vars[var].ty.as_ref()).map_or(quote!(_), |ty| quote!(#ty));
            if let Some(keep) = &keep {
                let (keeps, value) = (ours("_keeps"), ours("value"));
                code = quote!(match (#keep, ::core::convert::identity::<#ty>(#code)) { (#keeps, #value) => #value });
            }
            let code = match into.map(|var| &this.graph.vars[var]) {
                Some(Var { ident, .. }) => quote!(let #ident: #ty = #code;),
                None if is_opaque && !this.atomic => quote!(#private::unseen_statements(); #code;),
                None => quote!(#code;),
            };
            this.run(citation, Statement { code, declares: into.into_iter().collect(), extends: None }, needs);
            if keep.is_some() {
                this.open_run = None;
            }
            if diverges && !this.uncut {
                this.diverge();
            }
        });
    }

    /// The statement just added never ends, so nothing is live after it.
    fn diverge(&mut self) {
        if self.at.take().is_some()
            && let Some(&location) = self.graph.locations.last()
            && let Node::Location(location) = &mut self.graph.nodes[location]
        {
            location.edge.exits.clear();
        }
    }

    /// `x = value` needs no earlier `x`, which may have been moved.
    fn assignment(&mut self, expr: &Expr, needs: &mut Needs) -> Option<TokenStream> {
        let Expr::Assign(syn::ExprAssign { left, right, .. }) = expr else { return None };
        let var = self.local_named(left).filter(|&var| !matches!(self.graph.vars[var].role, Role::Lent(_)))?;
        let (value, tainted) = self.code(right, needs);
        self.graph.vars[var].tainted |= tainted;
        if needs.uses.contains(&var) {
            return Some(quote!(#left = #value));
        }
        needs.assigned.insert(var);
        let (step, tag) = (emit::step(), self.graph.tag(var));
        Some(quote!(#step.overwrite(#left = #value, #tag)))
    }
}
