//! Blocks, `let`, and the statements that have no control flow of their own.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Local, Pat, Stmt};

use super::graph::{Marks, Needs, Node, Passage, Role, Var, VarId};
use super::lower::Lowerer;
use super::syntax::{self, cite};
use super::{emit, taint};

impl Lowerer<'_> {
    /// Lowers `block`, and puts its value in `into`.
    pub(super) fn block(&mut self, block: &Block, into: Option<VarId>) {
        let end = block.brace_token.span.close();
        // Joined to what is outside the block, its locals would hide those that they shadow for too long.
        self.open_run = None;
        self.scoped(end, |this| {
            // An item is visible in all its block, even before it or after a jump.
            for statement in &block.stmts {
                let same =
                    |item: &syn::Item| item.to_token_stream().to_string() == statement.to_token_stream().to_string();
                if let Stmt::Item(item) = statement
                    && !this.graph.items.iter().any(same)
                {
                    this.graph.items.push(item.clone());
                    if let Some(name) = syntax::value_name(item) {
                        let names = taint::identifiers(block.to_token_stream());
                        this.inner_items.push((name.clone(), names.iter().filter(|it| name == it).count()));
                    }
                }
            }
            let has_value = matches!(
                block.stmts.last(),
                Some(Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
            );
            for (statement, remaining) in block.stmts.iter().zip((0..block.stmts.len()).rev()) {
                this.statement(statement, into.filter(|_| has_value && remaining == 0));
            }
            this.flush_marks(end);
            this.unit(into.filter(|_| !has_value), end);
        });
    }

    /// Puts `()` in `into`.
    pub(super) fn unit(&mut self, into: Option<VarId>, span: Span) {
        if into.is_some() {
            self.simple(&syn::parse_quote_spanned!(span=> ()), into);
        }
    }

    pub(super) fn statement(&mut self, statement: &Stmt, into: Option<VarId>) {
        let (places, outer_end) = (self.graph.places.len(), self.end_depth);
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
        match statement {
            Stmt::Item(_) => {}
            _ if self.at.is_none() => self.graph.disconnected.push(cite(statement)),
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(expr, _) => self.expression(expr, into),
            Stmt::Macro(it) => self.expression(&syn::ExprMacro { attrs: Vec::new(), mac: it.mac.clone() }.into(), into),
        }
        if is_end {
            let open_run = self.open_run.filter(|&(_, next)| self.at == Some(next));
            self.pass(Passage::LeaveEnd);
            // What joins a step cannot wait, so it may as well come before the mark's end.
            self.open_run = open_run.map(|(place, _)| place).zip(self.at);
            self.end_depth = outer_end;
        }
        // A statement that takes no step, such as another mark, leaves the marks to the next.
        if self.graph.places.len() > places {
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

        if let Some((_, otherwise)) = &init.diverge {
            let vars = self.let_else(local, otherwise, &init.expr);
            return self.bind(&vars);
        }

        let (citation, mut value) = (cite(local), (*init.expr).clone());
        let tainted = ty.as_ref().map_or_else(|| self.facts(&value).tainted, taint::may_hold_handle);
        let direct = is_name && self.is_lowered_whole(&value);
        let role = if direct || syntax::has_open_type(&value) { Role::Owned } else { Role::Probed };
        let vars = self.variables(pattern, role, tainted);
        match vars[..] {
            [var] if direct => {
                self.graph.vars[var].ty = ty;
                match syntax::bare(&value) {
                    Expr::Await(it) => self.scoped(local.span(), |this| this.wait_for(it, citation, var, false)),
                    value => self.expression(value, Some(var)),
                }
            }
            _ => {
                let is_extended = syntax::extends_awaited_temporary(&value);
                let mut lower = |this: &mut Self| {
                    this.simplify_last(&mut value);
                    let (mut needs, plain) = (Needs::default(), this.plain(&value));
                    let ((value, _), pattern) = (this.code(&value, &mut needs), &local.pat);
                    this.run(citation.clone(), quote!(#plain let #pattern = #value;), vars.clone(), needs);
                };
                if is_extended { lower(self) } else { self.scoped(local.span(), lower) }
            }
        }
        self.bind(&vars);
    }

    /// For a compound statement that is one step because it seems to use no handle, the check that it does not.
    fn plain(&self, expr: &Expr) -> Option<TokenStream> {
        let (step, line) = (emit::step(), cite(expr).line);
        let is_compound = syntax::is_compound(syntax::bare(expr)) || self.facts(expr).doubts;
        (is_compound && !self.atomic).then(|| quote!(#step.plain(#line);))
    }

    /// Lowers an expression that has no control flow of its own to lower.
    pub(super) fn simple(&mut self, expr: &Expr, into: Option<VarId>) {
        let (citation, mut expr, mut needs) = (cite(expr), expr.clone(), Needs::default());
        self.scoped(expr.span(), |this| {
            this.simplify_last(&mut expr);
            let (plain, diverges) = (this.plain(&expr), syntax::diverges(&expr));
            let into = into.filter(|_| !diverges);
            let code = this
                .assignment(&expr, &mut needs)
                .unwrap_or_else(|| this.code(&expr, &mut needs).0.into_token_stream());
            let statement = match into.map(|var| &this.graph.vars[var]) {
                Some(Var { ident, ty: Some(ty), .. }) => quote!(#plain let #ident: #ty = #code;),
                Some(Var { ident, .. }) => quote!(#plain let #ident = #code;),
                None => quote!(#plain #code;),
            };
            this.run(citation, statement, into.into_iter().collect(), needs);
            if diverges {
                this.diverge();
            }
        });
    }

    /// The statement just added never ends, so nothing is live after it.
    fn diverge(&mut self) {
        if self.at.take().is_some()
            && let Some(&place) = self.graph.places.last()
            && let Node::Place(place) = &mut self.graph.nodes[place]
        {
            place.edges[0].exits.clear();
        }
    }

    /// `x = value` needs no earlier `x`, which may have been moved.
    fn assignment(&mut self, expr: &Expr, needs: &mut Needs) -> Option<TokenStream> {
        let Expr::Assign(syn::ExprAssign { left, right, .. }) = expr else { return None };
        let var = self.local_named(left)?;
        let (value, tainted) = self.code(right, needs);
        self.graph.vars[var].tainted |= tainted;
        if needs.uses.contains(&var) {
            return Some(quote!(#left = #value));
        }
        needs.assigned.insert(var);
        let (step, tag) = (emit::step(), var as u32);
        Some(quote!({ #left = #value; #step.overwrite(#tag) }))
    }
}
