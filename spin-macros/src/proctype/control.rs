//! Branches, loops and jumps.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprForLoop, ExprIf, ExprMatch, Local, Macro, Pat, parse_quote};

use super::emit;
use super::graph::{Arm, Citation, Code, Edge, Exit, Marks, Needs, Node, NodeId, Passage, Role, VarId};
use super::lower::{Lowerer, ScopeKind};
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

/// An arm of a `match`, without its body.
pub(super) struct Case<'s> {
    pub(super) pattern: &'s Pat,
    pub(super) guard: Option<&'s Expr>,
}

impl Lowerer<'_> {
    /// Lowers `expr`, and puts its value in `into`.
    pub(super) fn expression(&mut self, expr: &Expr, into: Option<VarId>) {
        if !self.is_lowered_whole(expr) {
            return self.simple(expr, into);
        }
        let span = expr.span();
        match syntax::bare(expr) {
            Expr::Await(it) => self.scoped(span, |this| {
                let into = into.unwrap_or_else(|| this.temporary(span));
                this.wait_for(it, cite(it), into, false);
            }),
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
            Expr::Loop(it) => self.repeat(it.label.as_ref(), into, span, |this| this.block(&it.body, None)),
            Expr::While(it) => {
                self.repeat(it.label.as_ref(), None, span, |this| {
                    let (keyword, condition) = (it.while_token, &it.cond);
                    let done = this
                        .when(condition, cite(&quote!(#keyword #condition)), &mut |this| this.block(&it.body, None));
                    this.targets.last_mut().expect("this is in the loop").breaks.extend(done);
                });
                self.unit(into, span);
            }
            Expr::ForLoop(it) => {
                self.scoped(span, |this| this.each(it));
                self.unit(into, span);
            }
            Expr::Break(it) => self.jump(it.label.as_ref(), Some(it.expr.as_deref()), span),
            Expr::Continue(it) => self.jump(it.label.as_ref(), None, span),
            Expr::Return(it) => {
                it.expr.iter().for_each(|value| self.expression(value, self.graph.result));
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
                self.scoped(mac.span(), |this| {
                    if !outer {
                        this.scopes.last_mut().expect("one is open").kind = ScopeKind::Atomic;
                    }
                    this.atomic = true;
                    this.block(&block, into);
                    this.atomic = outer;
                });
                return Ok(());
            }
            "wait" => {
                let mut needs = Needs { may_block: true, ..Needs::default() };
                let (condition, blocked) = (boolean(&self.code(&mac.parse_body()?, &mut needs).0), emit::blocked());
                self.run(cite(mac), quote!(if !#condition { #blocked }), Vec::new(), needs);
            }
            "label" => self.marks.labels.push(mac.parse_body::<Ident>()?.to_string()),
            name => {
                mac.parse_body::<syn::parse::Nothing>()?;
                *(if name == "end" { &mut self.marks.end } else { &mut self.marks.progress }) = true;
            }
        }
        self.unit(into, mac.span());
        Ok(())
    }

    /// Moves the cursor to a node that all of `ends` lead to.
    pub(super) fn join(&mut self, ends: Vec<NodeId>) {
        self.at = (!ends.is_empty()).then(|| self.node());
        ends.into_iter().zip(self.at.into_iter().cycle()).for_each(|(end, join)| self.link(end, join));
    }

    fn link(&mut self, from: NodeId, to: NodeId) {
        self.graph.nodes[from] = Node::Pass(Passage::Jump, to);
    }

    /// The code and exits of an edge that matches a value, which is `tainted` or not, against `cases`.
    pub(super) fn cases(
        &mut self,
        cases: &[Case<'_>],
        tainted: bool,
        needs: &mut Needs,
    ) -> (Vec<TokenStream>, Vec<Exit>) {
        let lower = |&Case { pattern, guard }: &Case<'_>| {
            let binds = self.variables(pattern, Role::Probed, tainted);
            self.open_scope(pattern.span());
            self.bind(&binds);
            let guard = guard.map(|guard| self.code(guard, needs).0).into_iter();
            self.forget_scope();
            needs.uses.retain(|var| !binds.contains(var));
            (quote!(#pattern #(if #guard)*), self.exit(binds))
        };
        cases.iter().map(lower).unzip()
    }

    /// Adds a step that matches `scrutinee`. Returns where each case leads, and what it binds.
    fn branch(
        &mut self,
        citation: Citation,
        scrutinee: &Expr,
        cases: &[Case<'_>],
        is_condition: bool,
    ) -> Vec<(Option<NodeId>, Vec<VarId>)> {
        let (mut scrutinee, mut needs) = (scrutinee.clone(), Needs::default());
        if cases.iter().all(|case| case.guard.is_none()) {
            self.simplify_last(&mut scrutinee);
        }
        self.simplify(&mut scrutinee);
        let (code, tainted) = self.code(&scrutinee, &mut needs);
        let owner = tainted.then(|| self.temporary(scrutinee.span()));
        let (arms, exits) = self.cases(cases, tainted, &mut needs);
        let branches = exits.iter().map(|exit| (self.at.and(Some(exit.next)), exit.binds.clone())).collect();
        let scrutinee = if is_condition { boolean(&code) } else { quote!(#code) };
        let code = Code::Match { scrutinee, arms, owner, blocks_otherwise: false };
        self.place(vec![Edge { arm: Arm::Statement, citation, needs, code, exits }]);
        self.marks = Marks::default();
        branches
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
        self.scoped(end, |this| {
            this.bind(binds);
            body(this);
            this.flush_marks(end);
        });
        self.at.take()
    }

    /// Lowers `then` where `condition` holds, and leaves the cursor after it. Returns the nodes where it does not hold.
    fn when(&mut self, condition: &Expr, citation: Citation, then: &mut dyn FnMut(&mut Self)) -> Vec<NodeId> {
        let (wild, truth): (Pat, Pat) = (parse_quote!(_), parse_quote!(true));
        let (pattern, scrutinee) = match syntax::bare(condition) {
            Expr::Binary(it) if has_let(condition) => {
                let (depth, mut inner) = (self.scopes.len(), Vec::new());
                let mut failures = self.when(&it.left, cite(&it.left), &mut |this| {
                    let failures = this.when(&it.right, cite(&it.right), then);
                    inner = this.leave_from(failures, depth);
                });
                failures.extend(inner);
                return failures;
            }
            Expr::Let(it) => (&*it.pat, &*it.expr),
            condition => (&truth, condition),
        };
        let (depth, is_let) = (self.scopes.len(), has_let(condition));
        self.open_scope(condition.span());
        let cases = [Case { pattern, guard: None }, Case { pattern: &wild, guard: None }];
        let [(mut holds, binds), (fails, _)] =
            <[_; 2]>::try_from(self.branch(citation, scrutinee, &cases, !is_let)).expect("two cases");
        let failures = self.leave_from(fails, depth);
        // The temporaries of a plain condition are dropped before the body, and those of `if let` after it.
        if !is_let {
            holds = self.leave_from(holds, depth).pop();
            self.forget_scope();
            self.open_scope(condition.span());
        }
        self.at = self.arm(holds, &binds, condition.span(), then);
        self.close_scope();
        failures
    }

    /// Ends all but `depth` scopes at each of `nodes`, and gives where that leads. The cursor stays.
    fn leave_from(&mut self, nodes: impl IntoIterator<Item = NodeId>, depth: usize) -> Vec<NodeId> {
        let cursor = self.at;
        let leave = |node| {
            self.at = Some(node);
            self.unwind(depth);
            self.at
        };
        let left = nodes.into_iter().filter_map(leave).collect();
        self.at = cursor;
        left
    }

    fn conditional(&mut self, it: &ExprIf, into: Option<VarId>) {
        let (keyword, condition) = (it.if_token, &it.cond);
        let failures =
            self.when(condition, cite(&quote!(#keyword #condition)), &mut |this| this.block(&it.then_branch, into));
        let then = self.at.take();
        self.join(failures);
        match &it.else_branch {
            Some((_, otherwise)) => self.body(otherwise, into),
            None => self.unit(into, it.span()),
        }
        self.join(then.into_iter().chain(self.at).collect());
    }

    /// Lowers the body of an arm. Its statements are steps as those of any other block are.
    pub(super) fn body(&mut self, body: &Expr, into: Option<VarId>) {
        match body {
            Expr::Block(it) if it.label.is_none() => self.block(&it.block, into),
            Expr::Tuple(it) if it.elems.is_empty() => self.unit(into, body.span()),
            _ => self.expression(body, into),
        }
    }

    fn matching(&mut self, it: &ExprMatch, into: Option<VarId>) {
        let (keyword, scrutinee) = (it.match_token, &it.expr);
        let cases =
            it.arms.iter().map(|arm| Case { pattern: &arm.pat, guard: arm.guard.as_ref().map(|(_, it)| &**it) });
        self.scoped(it.span(), |this| {
            let branches =
                this.branch(cite(&quote!(#keyword #scrutinee)), scrutinee, &cases.collect::<Vec<_>>(), false);
            let ends = branches.into_iter().zip(&it.arms).filter_map(|((at, binds), arm)| {
                this.arm(at, &binds, arm.body.span(), |this| this.body(&arm.body, into))
            });
            let ends = ends.collect();
            this.join(ends);
        });
    }

    /// `let pattern = value else { otherwise }`. Returns what it binds.
    pub(super) fn let_else(&mut self, local: &Local, otherwise: &Expr, value: &Expr) -> Vec<VarId> {
        let (keyword, written, wild) = (local.let_token, &local.pat, parse_quote!(_));
        let pattern = if let Pat::Type(typed) = written { &*typed.pat } else { written };
        let citation = cite(&quote!(#keyword #written));
        let citation =
            Citation { text: syntax::shorten(&format!("{} = {}", citation.text, cite(value).text)), ..citation };
        let cases = [Case { pattern, guard: None }, Case { pattern: &wild, guard: None }];
        let depth = self.scopes.len();
        self.open_scope(local.span());
        let [(matched, binds), (fails, _)] =
            <[_; 2]>::try_from(self.branch(citation, value, &cases, false)).expect("two cases");
        let (matched, fails) = (self.leave_from(matched, depth).pop(), self.leave_from(fails, depth).pop());
        self.forget_scope();
        // Rust requires the block to diverge. If it does so by a call, this is never reached.
        self.at = self.arm(fails, &[], otherwise.span(), |this| this.body(otherwise, None));
        self.simple(
            &syn::parse_quote_spanned!(otherwise.span()=> ::core::panic!("the `else` of this `let` must diverge")),
            None,
        );
        self.at = matched;
        binds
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
        // The first place of a loop is passed in each round, and a `progress!()` before the loop only once.
        if self.marks.progress {
            self.skip(span);
        }
        let Some(head) = self.at else { return };
        let first = self.node();
        self.link(head, first);
        self.at = Some(first);
        self.target(label, Some(head), into, body);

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

    /// `break`, with a value or none, or else `continue`.
    fn jump(&mut self, label: Option<&syn::Lifetime>, breaks: Option<Option<&Expr>>, span: Span) {
        let meant =
            |target: &Target| label.map_or(target.head.is_some(), |label| target.label.as_ref() == Some(&label.ident));
        let index =
            self.targets.iter().rposition(meant).filter(|&it| breaks.is_some() || self.targets[it].head.is_some());
        let Some(index) = index else { return self.errors.push(Error::new(span, "there is no such loop around this")) };
        let Target { depth, head, into, .. } = self.targets[index];
        match breaks {
            Some(Some(value)) => self.expression(value, into),
            Some(None) => self.unit(into, span),
            None => {}
        }
        self.flush_marks(span);
        if self.end_depth.is_some_and(|outside| index < outside) {
            self.pass(Passage::LeaveEnd);
        }
        self.unwind(depth);
        match (self.at.take(), head.filter(|_| breaks.is_none())) {
            (Some(at), Some(head)) => self.link(at, head),
            (at, _) => self.targets[index].breaks.extend(at),
        }
    }

    fn each(&mut self, it: &ExprForLoop) {
        let ExprForLoop { for_token, pat, in_token, expr, .. } = it;
        let (citation, mut items, mut needs) =
            (cite(&quote!(#for_token #pat #in_token #expr)), (**expr).clone(), Needs::default());
        self.simplify(&mut items);
        if self.at.is_none() {
            return;
        }
        for closure in syntax::lazy_closures(&items) {
            if self.facts(closure).uses.iter().any(|&var| matches!(self.graph.vars[var].role, Role::Shared(_))) {
                let message = "a `for` loop takes all its items on entry, so this would read a shared variable too \
                    early: test it in the loop's body, or add `.collect::<Vec<_>>()` if you mean a snapshot";
                self.errors.push(Error::new_spanned(closure, message));
            }
        }
        let (mut items, tainted) = self.code(&items, &mut needs);
        self.use_sites().add_to_loop(&mut items);
        let (each, bindings) = (self.graph.loops, self.variables(pat, Role::Probed, tainted));
        self.graph.loops += 1;
        let owner = self.temporary(expr.span());
        self.scopes.last_mut().expect("one is open").kind = ScopeKind::Loop { each, bindings: bindings.clone(), owner };

        let (head, body, done) = (self.node(), self.node(), self.node());
        let entry = Some(Box::new(((**pat).clone(), items)));
        for (needs, entry) in [(needs, entry), (Needs::default(), None)] {
            let exits = vec![Exit { binds: bindings.clone(), next: body }, Exit { binds: Vec::new(), next: done }];
            self.place(vec![Edge {
                arm: Arm::Statement,
                citation: citation.clone(),
                needs,
                code: Code::Each { each, entry },
                exits,
            }]);
            self.at = Some(head);
        }
        self.marks = Marks::default();
        self.target(it.label.as_ref(), Some(head), None, |this| {
            this.targets.last_mut().expect("this is in the loop").breaks.push(done);
            this.at = this.arm(Some(body), &bindings, it.body.span(), |this| this.block(&it.body, None));
        });
    }
}

/// `condition` with its type spelt out, so that the compiler blames it and not the code around it.
pub(super) fn boolean(condition: &Expr) -> TokenStream {
    quote_spanned!(condition.span()=> ::core::convert::identity::<::core::primitive::bool>(#condition))
}

fn has_let(condition: &Expr) -> bool {
    match syntax::bare(condition) {
        Expr::Let(_) => true,
        Expr::Binary(it) => matches!(it.op, BinOp::And(_)) && (has_let(&it.left) || has_let(&it.right)),
        _ => false,
    }
}
