//! Branches, loops and jumps.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprForLoop, ExprIf, ExprMatch, Local, Macro, parse_quote};

use super::emit;
use super::graph::{Citation, Code, Edge, Exit, Marks, Needs, Node, NodeId, Passage, Role, Statement, Var, VarId};
use super::lower::Lowerer;
use super::scan::Jump;
use super::scopes::ScopeKind;
use super::syntax::{self, cite};

/// A loop or labelled block that is being lowered.
pub(super) struct Target {
    label: Option<Ident>,
    /// The scopes outside it.
    depth: usize,
    /// Where `continue` leads. A block has no such node.
    head: Option<NodeId>,
    into: Option<VarId>,
    breaks: Vec<NodeId>,
}

impl Lowerer<'_> {
    /// Lowers `expr`, and puts its value in `into`.
    pub(super) fn expression(&mut self, expr: &Expr, into: Option<VarId>) {
        if !self.is_lowered_whole(expr) {
            return self.simple(expr, into);
        }
        let span = expr.span();
        match syntax::bare(expr) {
            Expr::Binary(syn::ExprBinary { left, op: BinOp::And(_), right, .. }) => {
                self.conditional(&parse_quote!(if (#left) { #right } else { false }), into);
            }
            Expr::Binary(syn::ExprBinary { left, right, .. }) => {
                self.conditional(&parse_quote!(if (#left) { true } else { #right }), into);
            }
            Expr::If(it) => self.conditional(it, into),
            Expr::Match(it) => self.matching(it, into),
            Expr::Block(it) if it.label.is_none() => self.block(&it.block, into),
            Expr::Block(it) => self.target(it.label.as_ref(), None, into, |this| this.block(&it.block, into)),
            Expr::Loop(it) => self.repeat(it.label.as_ref(), into, span, |this| this.branch(&it.body, None)),
            Expr::While(it) => {
                self.repeat(it.label.as_ref(), None, span, |this| {
                    let (keyword, condition) = (it.while_token, &it.cond);
                    let citation = cite(&quote!(#keyword #condition));
                    let done = this.when(keyword.span, condition, citation, &mut |this| this.branch(&it.body, None));
                    let (end, target) = (std::mem::replace(&mut this.at, done), this.targets.len() - 1);
                    this.leave(target, true);
                    this.at = end;
                });
                self.unit(into, span);
            }
            Expr::ForLoop(it) => {
                self.scoped(span, ScopeKind::Temporary, |this| this.each(it));
                self.unit(into, span);
            }
            Expr::Break(it) => self.jump(it.label.as_ref(), Some(it.expr.as_deref()), span),
            Expr::Continue(it) => self.jump(it.label.as_ref(), None, span),
            Expr::Return(it) => {
                if let Some(value) = &it.expr {
                    self.expression(value, self.graph.result);
                }
                self.flush_marks(span);
                self.finish();
            }
            Expr::Macro(it) => self.keyword(&it.mac, into).unwrap_or_else(|error| self.errors.push(error)),
            _ => unreachable!("nothing else is lowered whole"),
        }
    }

    fn keyword(&mut self, mac: &Macro, into: Option<VarId>) -> syn::Result<()> {
        self.graph.keywords.extend(mac.path.get_ident().cloned());
        match &*syntax::name(mac) {
            "select" => return self.select(mac, into),
            "atomic" => {
                let (block, outer) = (syntax::block_of(mac)?, self.atomic);
                self.scoped(mac.span(), if outer { ScopeKind::Plain } else { ScopeKind::Atomic }, |this| {
                    this.atomic = true;
                    this.block(&block, into);
                    this.atomic = outer;
                });
                return Ok(());
            }
            "wait" => {
                let mut needs = Needs::default();
                let code =
                    self.code(&Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: mac.clone() }), &mut needs).0;
                self.run(cite(mac), Statement { code: quote!(#code;), ..Statement::default() }, needs);
            }
            "label" => self.marks.labels.push(mac.parse_body::<Ident>()?.to_string()),
            name => {
                mac.parse_body::<syn::parse::Nothing>()?;
                if name == "end" {
                    self.marks.end = true;
                } else {
                    self.marks.progress = true;
                }
            }
        }
        self.unit(into, mac.span());
        Ok(())
    }

    /// Moves the cursor to a node that all of `ends` lead to.
    pub(super) fn join(&mut self, ends: Vec<NodeId>) {
        self.at = (!ends.is_empty()).then(|| self.node());
        if let Some(join) = self.at {
            ends.into_iter().for_each(|end| self.link(end, join));
        }
    }

    fn link(&mut self, from: NodeId, to: NodeId) {
        self.graph.nodes[from] = Node::Pass(Passage::Jump, to);
    }

    /// The `guard` of a pattern that `binds` some variables, as its edge will run it.
    pub(super) fn guard(&mut self, guard: Option<&Expr>, binds: &[VarId], needs: &mut Needs) -> Option<Expr> {
        self.open_scope(Span::call_site(), ScopeKind::Plain);
        self.bind(binds);
        let guard = guard.map(|guard| self.code(guard, needs).0);
        self.forget_scope();
        needs.uses.retain(|var| !binds.contains(var));
        guard
    }

    /// Adds an edge that branches. Returns where each exit leads, and what it binds.
    fn fork(&mut self, edge: Edge) -> Vec<(Option<NodeId>, Vec<VarId>)> {
        let branches = edge.exits.iter().map(|exit| (self.at.and(Some(exit.next)), exit.binds.clone())).collect();
        self.add_location(edge);
        self.marks = Marks::default();
        branches
    }

    /// The code that parks the temporaries of `scrutinee`, if it can have any.
    fn keep_scrutinee(&mut self, scrutinee: &Expr) -> Option<TokenStream> {
        let is_place = matches!(syntax::root(scrutinee), Expr::Path(_) | Expr::Lit(_)) && !self.facts(scrutinee).calls;
        if is_place { None } else { self.keep_temporaries(true) }
    }

    /// Lowers a block that drops its own temporaries, as that of an `if` or a loop does.
    fn branch(&mut self, block: &syn::Block, into: Option<VarId>) {
        self.scoped(block.brace_token.span.close(), ScopeKind::Temporary, |this| this.block(block, into));
    }

    /// Lowers `body` at `at`, with `binds` in scope. Returns where it ends.
    pub(super) fn arm(
        &mut self,
        at: Option<NodeId>,
        binds: &[VarId],
        end: Span,
        body: impl FnOnce(&mut Self),
    ) -> Option<NodeId> {
        self.at = at;
        self.scoped(end, ScopeKind::Plain, |this| {
            this.bind(binds);
            body(this);
            this.flush_marks(end);
        });
        self.at.take()
    }

    /// Lowers `then` where `condition` holds, and leaves the cursor after it. Returns the node where it does not hold.
    fn when(
        &mut self,
        keyword: Span,
        condition: &Expr,
        citation: Citation,
        then: &mut dyn FnMut(&mut Self),
    ) -> Option<NodeId> {
        let (mut condition, mut needs, span) = (condition.clone(), Needs::default(), condition.span());
        let has_let = !syntax::lets(&condition).is_empty();
        if has_let
            && self.facts(&condition).must_cut
            && let Expr::Binary(chain) = &condition
        {
            return self.when_both(keyword, chain, then);
        }
        // The temporaries of a plain condition are dropped before either branch.
        let depth = self.scopes.len();
        self.open_scope(span, if has_let { ScopeKind::Plain } else { ScopeKind::Temporary });
        self.simplify(&mut condition);
        let keep = syntax::lets(&condition).iter().find_map(|it| self.keep_scrutinee(&it.expr));
        let (code, tainted) = self.code(&condition, &mut needs);
        let patterns: Vec<_> = syntax::lets(&condition).into_iter().map(|it| &*it.pat).collect();
        let mut binds: Vec<_> = patterns.iter().flat_map(|it| self.variables(it, Role::Probed, tainted)).collect();
        let vars = &self.graph.vars;
        binds = binds
            .iter()
            .copied()
            .filter(|&it| !binds.iter().any(|&later| later > it && vars[later].ident == vars[it].ident))
            .collect();
        let patterns = if has_let { cite(&quote!(#(#patterns),*)).text } else { "true".to_owned() };
        let condition = quote!(#code);
        let exits = vec![self.exit(binds.clone()), self.exit(Vec::new())];
        let branches = self.fork(Edge::new(citation, needs, Code::If { keyword, condition, patterns, keep }, exits));
        let (holds, fails) = (self.leave_from(branches[0].0, depth), self.leave_from(branches[1].0, depth));
        self.forget_scope();
        self.at = self.arm(holds, &binds, span, then);
        fails
    }

    /// [`Self::when`] for a chain of `let`s that cannot be one edge.
    fn when_both(&mut self, keyword: Span, chain: &syn::ExprBinary, then: &mut dyn FnMut(&mut Self)) -> Option<NodeId> {
        let (depth, mut inner) = (self.scopes.len(), None);
        let outer = self.when(keyword, &chain.left, cite(&chain.left), &mut |this| {
            let failure = this.when(keyword, &chain.right, cite(&chain.right), then);
            inner = this.leave_from(failure, depth);
        });
        let end = self.at.take();
        self.join(outer.into_iter().chain(inner).collect());
        std::mem::replace(&mut self.at, end)
    }

    /// Ends all but `depth` scopes at `node`, and gives where that leads. The cursor stays.
    fn leave_from(&mut self, node: Option<NodeId>, depth: usize) -> Option<NodeId> {
        let cursor = std::mem::replace(&mut self.at, node);
        self.unwind(depth);
        std::mem::replace(&mut self.at, cursor)
    }

    fn conditional(&mut self, it: &ExprIf, into: Option<VarId>) {
        let (keyword, condition) = (it.if_token, &it.cond);
        let citation = cite(&quote!(#keyword #condition));
        let failure = self.when(keyword.span, condition, citation, &mut |this| this.branch(&it.then_branch, into));
        let then = std::mem::replace(&mut self.at, failure);
        match &it.else_branch {
            Some((_, otherwise)) => self.body(otherwise, into),
            None => self.unit(into, it.span()),
        }
        self.join(then.into_iter().chain(self.at).collect());
    }

    /// Lowers the body of an arm. Its statements are steps as those of any other block are.
    pub(super) fn body(&mut self, body: &Expr, into: Option<VarId>) {
        self.scoped(body.span(), ScopeKind::Arm, |this| match body {
            Expr::Block(it) if it.label.is_none() => this.block(&it.block, into),
            Expr::Tuple(it) if it.elems.is_empty() => this.unit(into, body.span()),
            _ => this.expression(body, into),
        });
    }

    fn matching(&mut self, it: &ExprMatch, into: Option<VarId>) {
        let (keyword, mut scrutinee, mut needs) = (it.match_token, (*it.expr).clone(), Needs::default());
        let citation = cite(&quote!(#keyword #scrutinee));
        self.scoped(it.span(), ScopeKind::Plain, |this| {
            this.simplify(&mut scrutinee);
            let keep = this.keep_scrutinee(&scrutinee);
            let (code, tainted) = this.code(&scrutinee, &mut needs);
            let case = |arm: &syn::Arm| {
                let (pattern, guard) = syntax::without_guard(&arm.pat);
                let binds = this.variables(pattern, Role::Probed, tainted);
                let guard = this.guard(guard, &binds, &mut needs).into_iter();
                (quote!(#pattern #(if #guard)*), this.exit(binds))
            };
            let (arms, exits) = it.arms.iter().map(case).unzip();
            let code = Code::Match { scrutinee: quote!(#code), arms, keep };
            let ends = this.fork(Edge::new(citation, needs, code, exits)).into_iter().zip(&it.arms).filter_map(
                |((at, binds), arm)| this.arm(at, &binds, arm.body.span(), |this| this.body(&arm.body, into)),
            );
            let ends = ends.collect();
            this.join(ends);
        });
    }

    /// `let pattern = value else { otherwise }`, as the `statement` that has all but its code.
    pub(super) fn let_else(&mut self, local: &Local, otherwise: &Expr, mut statement: Statement) {
        let (keyword, pattern, depth) = (local.let_token, &local.pat, self.scopes.len());
        let (mut value, mut needs) = ((*local.init.as_ref().expect("it has an `else`").expr).clone(), Needs::default());
        let citation = cite(&quote!(#keyword #pattern));
        let citation =
            Citation { text: syntax::shorten(&format!("{} = {}", citation.text, cite(&value).text)), ..citation };
        self.open_scope(local.span(), ScopeKind::Temporary);
        self.simplify(&mut value);
        let (value, label) = (self.code(&value, &mut needs).0, emit::exit_label(1));
        statement.code = quote!(let #pattern = #value else { break #label };);
        let exits = vec![self.exit(statement.declares.clone()), self.exit(Vec::new())];
        let branches = self.fork(Edge::new(citation, needs, Code::Run(vec![statement]), exits));
        let (matched, fails) = (self.leave_from(branches[0].0, depth), self.leave_from(branches[1].0, depth));
        self.forget_scope();
        // Rust requires the block to diverge. If it does so by a call, this is never reached.
        self.at = self.arm(fails, &[], otherwise.span(), |this| this.body(otherwise, None));
        self.simple(
            &syn::parse_quote_spanned!(otherwise.span()=> ::core::panic!("the `else` of this `let` must diverge")),
            None,
        );
        self.at = matched;
    }

    /// Whether the cursor is in a loop that `var` was declared outside.
    pub(super) fn is_in_loop_since(&self, var: &Var) -> bool {
        self.targets.iter().any(|target| target.head.is_some() && target.depth > var.depth)
    }

    fn target(
        &mut self,
        label: Option<&syn::Label>,
        head: Option<NodeId>,
        into: Option<VarId>,
        body: impl FnOnce(&mut Self),
    ) {
        let label = label.map(|label| label.name.ident.clone());
        self.targets.push(Target { label, depth: self.scopes.len(), head, into, breaks: Vec::new() });
        body(self);
        if let Some((end, head)) = self.at.zip(head) {
            self.link(end, head);
            self.at = None;
        }
        let Target { breaks, .. } = self.targets.pop().expect("targets are balanced");
        self.join(breaks.into_iter().chain(self.at).collect());
    }

    fn repeat(&mut self, label: Option<&syn::Label>, into: Option<VarId>, span: Span, body: impl FnOnce(&mut Self)) {
        // The first location of a loop is passed in each round, and a `progress!()` before the loop only once.
        if self.marks.progress {
            self.skip(span);
        }
        let Some(head) = self.at else { return };
        self.graph.first_loop.get_or_insert(self.graph.locations.len());
        let first = self.node();
        self.link(head, first);
        self.at = Some(first);
        self.target(label, Some(head), into, |this| this.scoped(span, ScopeKind::Temporary, body));

        // A loop with no step in it would be followed for ever.
        let silent = |&node: &NodeId| if let Node::Pass(_, next) = self.graph.nodes[node] { Some(next) } else { None };
        if std::iter::successors(Some(first), silent).any(|node| node == head) {
            let after = self.at.replace(head);
            self.open_run = None;
            self.skip(span);
            self.link(self.at.expect("a step leads somewhere"), first);
            (self.at, self.open_run) = (after, None);
        }
    }

    /// The index of what a `break` or a `continue` refers to.
    fn target_of(&mut self, label: Option<&syn::Lifetime>, is_break: bool, span: Span) -> Option<usize> {
        let meant =
            |target: &Target| label.map_or(target.head.is_some(), |label| target.label.as_ref() == Some(&label.ident));
        let index = self.targets.iter().rposition(meant).filter(|&it| is_break || self.targets[it].head.is_some());
        self.errors.extend(index.is_none().then(|| Error::new(span, "there is no such loop around this")));
        index
    }

    /// `break`, with a value or none, or else `continue`.
    fn jump(&mut self, label: Option<&syn::Lifetime>, breaks: Option<Option<&Expr>>, span: Span) {
        let Some(index) = self.target_of(label, breaks.is_some(), span) else { return };
        match breaks {
            Some(Some(value)) => self.expression(value, self.targets[index].into),
            Some(None) => self.unit(self.targets[index].into, span),
            None => {}
        }
        self.flush_marks(span);
        self.leave(index, breaks.is_some());
    }

    /// The exit for a `jump` out of the middle of an edge.
    pub(super) fn escape(&mut self, Jump { label, is_break, span, .. }: &Jump) -> Option<Exit> {
        let index = self.target_of(label.as_ref(), *is_break, *span)?;
        Some(self.aside(self.targets[index].into.filter(|_| *is_break), |this| this.leave(index, *is_break)))
    }

    /// Goes from the cursor to the end or the head of the target with this `index`.
    fn leave(&mut self, index: usize, is_break: bool) {
        let Target { depth, head, .. } = self.targets[index];
        if self.end_depth.is_some_and(|outside| index < outside) {
            self.pass(Passage::LeaveEnd);
        }
        self.unwind(depth);
        match (self.at.take(), head.filter(|_| !is_break)) {
            (Some(at), Some(head)) => self.link(at, head),
            (at, _) => self.targets[index].breaks.extend(at),
        }
    }

    fn each(&mut self, it: &ExprForLoop) {
        let ExprForLoop { for_token, pat, in_token, expr, .. } = it;
        let citation = cite(&quote!(#for_token #pat #in_token #expr));
        let (mut items, mut needs) = ((**expr).clone(), Needs::default());
        if self.cannot_collect(it) {
            let message = "a `for` loop with a `select!` or a mark in it takes all its items on entry, which is too early \
                for these: use `while let`, or add `.collect::<Vec<_>>()` if you mean a snapshot";
            self.errors.push(Error::new_spanned(expr, message));
        }
        self.simplify(&mut items);
        if self.at.is_none() {
            return;
        }
        let keep = self.facts(&items).calls.then(|| self.keep_temporaries(true)).flatten();
        let (mut items, tainted) = self.code(&items, &mut needs);
        self.use_sites().add_to_loop(&mut items);
        let (each, bindings) = (self.graph.loops.len(), self.variables(pat, Role::Probed, tainted));
        let iterator = self.temporary(expr.span());
        self.graph.loops.push((bindings.clone(), iterator));
        self.scoped(it.span(), ScopeKind::Loop { each }, |this| {
            let (head, body, done) = (this.node(), this.node(), this.node());
            for (needs, entry) in [(needs, Some(Box::new(((**pat).clone(), items, keep)))), (Needs::default(), None)] {
                let exits = vec![Exit { binds: bindings.clone(), next: body }, Exit { binds: Vec::new(), next: done }];
                this.add_location(Edge::new(citation.clone(), needs, Code::Each { each, entry }, exits));
                this.at = Some(head);
            }
            this.marks = Marks::default();
            this.target(it.label.as_ref(), Some(head), None, |this| {
                this.targets.last_mut().expect("this is in the loop").breaks.push(done);
                this.at = this.arm(Some(body), &bindings, it.body.span(), |this| this.branch(&it.body, None));
            });
        });
    }
}

/// `condition` with its type spelt out, so that the compiler blames it and not the code around it.
pub(crate) fn boolean(condition: &Expr) -> TokenStream {
    quote_spanned!(condition.span()=> ::core::convert::identity::<::core::primitive::bool>(#condition))
}
