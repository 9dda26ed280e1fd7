//! Cuts a function's body into steps. This file has the entry point and the scopes and places that
//! [`statement`](super::statement) and [`control`](super::control) share.
//!
//! The lowering walks forward with a cursor, the open node at which control now stands. After a jump there is none, and
//! what follows is skipped.

use std::cell::Cell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ItemFn, Pat, PatType, ReturnType, Stmt, parse_quote};

use super::control::Target;
use super::graph::{
    Arm, Citation, Code, Edge, Exit, Graph, Marks, Needs, Node, NodeId, Passage, Place, Role, Var, VarId,
};
use super::outside::UseSites;
use super::scan::{Facts, Surroundings};
use super::{scan, syntax, taint};

pub(super) fn function(function: &ItemFn, parameters: &[PatType], private: &TokenStream) -> syn::Result<Graph> {
    let (graph, scopes, visible, targets, marks, spawners, inner_items, errors) = Default::default();
    let mut lowerer = Lowerer {
        private,
        graph,
        at: None,
        open_run: None,
        scopes,
        visible,
        targets,
        marks,
        end_depth: None,
        atomic: false,
        spawners,
        inner_items,
        errors,
    };
    lowerer.function(function, parameters);
    match lowerer.errors.into_iter().reduce(|mut all, error| (all.combine(error), all).1) {
        Some(errors) => Err(errors),
        None => Ok(lowerer.graph),
    }
}

pub(super) struct Lowerer<'a> {
    pub(super) private: &'a TokenStream,
    pub(super) graph: Graph,
    pub(super) at: Option<NodeId>,
    /// In an `atomic!`, the place whose statements the next may join, and where it leads.
    pub(super) open_run: Option<(NodeId, NodeId)>,
    pub(super) scopes: Vec<Scope>,
    visible: Vec<VarId>,
    pub(super) targets: Vec<Target>,
    /// The marks for the places of the next statement.
    pub(super) marks: Marks,
    /// In a statement that `end!()` marks, how many `targets` are outside the innermost such.
    pub(super) end_depth: Option<usize>,
    pub(super) atomic: bool,
    spawners: Cell<usize>,
    /// The constants and functions of blocks, and how often each block has the name.
    pub(super) inner_items: Vec<(Ident, usize)>,
    pub(super) errors: Vec<Error>,
}

pub(super) struct Scope {
    vars: Vec<VarId>,
    /// How many variables were visible outside it.
    visible: usize,
    atomic: bool,
    /// The line on which it ends.
    line: u32,
    pub(super) kind: ScopeKind,
}

pub(super) enum ScopeKind {
    Plain,
    /// The outermost `atomic!`.
    Atomic,
    /// A `for` loop that takes steps.
    Loop {
        each: usize,
        bindings: Vec<VarId>,
        owner: VarId,
    },
}

impl Lowerer<'_> {
    fn function(&mut self, function: &ItemFn, parameters: &[PatType]) {
        let (entry, first) = (self.node(), self.node());
        self.graph.nodes[entry] = Node::Pass(Passage::Jump, first);
        self.at = Some(first);
        if let ReturnType::Type(_, ty) = &function.sig.output {
            let result = self.hidden(ty.span(), Role::Result);
            self.graph.vars[result].ty = Some((**ty).clone());
            self.graph.result = Some(result);
        }

        self.open_scope(function.block.brace_token.span.close());
        let mut unpacking = Vec::new();
        for (index, PatType { pat, ty, .. }) in parameters.iter().enumerate() {
            let role =
                if taint::argument_of("Shared", ty).is_some() { Role::Shared(index) } else { Role::Parameter(index) };
            let var = match &**pat {
                Pat::Ident(_) => self.variables(pat, role, taint::may_hold_handle(ty)).pop(),
                _ => None,
            };
            let var = var.unwrap_or_else(|| {
                let var = self.hidden(pat.span(), Role::Parameter(index));
                let ident = &self.graph.vars[var].ident;
                unpacking
                    .extend((!matches!(**pat, Pat::Wild(_))).then(|| -> Stmt { parse_quote!(let #pat = #ident;) }));
                self.graph.vars[var].mutable = false;
                var
            });
            self.graph.vars[var].ty = Some((**ty).clone());
            self.bind(&[var]);
        }
        unpacking.iter().for_each(|statement| self.statement(statement, None));
        self.block(&function.block, self.graph.result);
        self.finish();
        self.refuse_leaking_items(&function.block);
    }

    /// Items are moved to the top of the function, where one from an inner block could hide its namesake in the module.
    fn refuse_leaking_items(&mut self, body: &Block) {
        let names = taint::identifiers(body.to_token_stream());
        for (name, within) in &self.inner_items {
            if names.iter().filter(|it| name == it).count() > *within {
                let message = "this name is also used outside the block that declares it: rename it, or move it up";
                self.errors.push(Error::new(name.span(), message));
            }
        }
    }

    /// Returns from the function.
    pub(super) fn finish(&mut self) {
        if self.end_depth.is_some() {
            self.pass(Passage::LeaveEnd);
        }
        self.unwind(0);
        if let Some(at) = self.at.take() {
            self.graph.nodes[at] = Node::Finish;
        }
    }

    pub(super) fn node(&mut self) -> NodeId {
        self.graph.nodes.push(Node::Open);
        self.graph.nodes.len() - 1
    }

    pub(super) fn pass(&mut self, passage: Passage) {
        if let Some(at) = self.at {
            let next = self.node();
            (self.graph.nodes[at], self.at) = (Node::Pass(passage, next), Some(next));
        }
    }

    /// Puts a place at the cursor, which is then nowhere.
    pub(super) fn place(&mut self, edges: Vec<Edge>) {
        if let Some(at) = self.at.take() {
            let (atomic, waits, marks) = (self.atomic, edges.iter().any(Edge::may_block), self.marks.clone());
            self.graph.nodes[at] = Node::Place(Place { atomic, waits, marks, edges });
            self.graph.places.push(at);
            self.marks.progress = false;
        }
    }

    pub(super) fn exit(&mut self, binds: Vec<VarId>) -> Exit {
        Exit { binds, next: self.node() }
    }

    /// The variables that `pattern` binds. They are not yet in scope.
    pub(super) fn variables(&mut self, pattern: &Pat, role: Role, tainted: bool) -> Vec<VarId> {
        let first = self.graph.vars.len();
        self.graph.vars.extend(syntax::bindings(pattern).into_iter().map(|binding| {
            let (ident, mutable) = (binding.ident.clone(), binding.mutability.is_some() && binding.by_ref.is_none());
            Var { name: Some(ident.to_string()), ident, role, mutable, ty: None, tainted }
        }));
        (first..self.graph.vars.len()).collect()
    }

    fn hidden(&mut self, span: Span, role: Role) -> VarId {
        let ident = Ident::new(&format!("__value{}", self.graph.vars.len()), span.resolved_at(Span::mixed_site()));
        self.graph.vars.push(Var { ident, role, mutable: true, ty: None, name: None, tainted: true });
        self.graph.vars.len() - 1
    }

    /// A temporary that lasts until the end of the innermost scope.
    pub(super) fn temporary(&mut self, span: Span) -> VarId {
        let var = self.hidden(span, Role::Owned);
        self.bind(&[var]);
        var
    }

    pub(super) fn bind(&mut self, vars: &[VarId]) {
        self.visible.extend(vars);
        self.scopes.last_mut().expect("the parameters have a scope").vars.extend(vars);
    }

    pub(super) fn open_scope(&mut self, end: Span) {
        let (visible, atomic, line) = (self.visible.len(), self.atomic, end.end().line as u32);
        self.scopes.push(Scope { vars: Vec::new(), visible, atomic, line, kind: ScopeKind::Plain });
    }

    pub(super) fn close_scope(&mut self) {
        self.unwind(self.scopes.len() - 1);
        self.forget_scope();
    }

    /// Makes the innermost scope's names invisible, without ending it at the cursor.
    pub(super) fn forget_scope(&mut self) {
        let scope = self.scopes.pop().expect("scopes are balanced");
        self.visible.truncate(scope.visible);
    }

    pub(super) fn scoped<T>(&mut self, end: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.open_scope(end);
        let result = lower(self);
        self.close_scope();
        result
    }

    /// Ends, at the cursor, all but the outermost `depth` scopes.
    pub(super) fn unwind(&mut self, depth: usize) {
        for index in (depth..self.scopes.len()).rev() {
            let Scope { vars, atomic, line, kind, .. } = &self.scopes[index];
            let vars: Vec<_> = vars.iter().rev().copied().collect();
            let end = (!vars.is_empty()).then_some(Passage::EndScope { vars, atomic: *atomic, line: *line });
            let passages = match kind {
                ScopeKind::Plain => [end, None],
                ScopeKind::Atomic => [end, Some(Passage::LeaveAtomic)],
                &ScopeKind::Loop { each, ref bindings, owner } => {
                    [Some(Passage::LeaveLoop { each, bindings: bindings.clone(), owner }), end]
                }
            };
            passages.into_iter().flatten().for_each(|passage| self.pass(passage));
        }
    }

    fn scan(&self, expr: &Expr) -> (Expr, Facts) {
        let Self { private, graph, visible, spawners, .. } = self;
        let mut expr = expr.clone();
        let facts = scan::scan(Surroundings { private, vars: &graph.vars, visible, spawners }, &mut expr);
        (expr, facts)
    }

    pub(super) fn facts(&self, expr: &Expr) -> Facts {
        self.scan(expr).1
    }

    /// Whether `expr` cannot run as one piece of plain Rust.
    pub(super) fn needs_steps(&self, expr: &Expr) -> bool {
        let facts = self.facts(expr);
        facts.takes_steps || facts.splits && !self.atomic
    }

    /// `expr` as an edge that has these `needs` will run it, and whether its value may hold a handle.
    pub(super) fn code(&mut self, expr: &Expr, needs: &mut Needs) -> (Expr, bool) {
        let (code, facts) = self.scan(expr);
        if facts.takes_steps && facts.errors.is_empty() {
            let message =
                "this is evaluated within one step, so it cannot wait or jump: bind that part with `let` first";
            self.errors.push(Error::new_spanned(expr, message));
        }
        // A handle may have been put into any collection that is mentioned beside it.
        for &var in facts.uses.iter().filter(|_| facts.tainted) {
            let var = &mut self.graph.vars[var];
            var.tainted |= var.mutable && var.ty.as_ref().is_none_or(taint::may_hold_handle);
        }
        needs.uses.extend(facts.uses);
        needs.may_block |= facts.may_block;
        needs.spawners.extend(facts.spawners);
        self.graph.keywords.extend(facts.keywords);
        self.errors.extend(facts.errors);
        (self.use_sites().add_to(code), facts.tainted)
    }

    pub(super) fn use_sites(&mut self) -> UseSites<'_> {
        UseSites::new(self.private, self.visible.iter().map(|&var| &self.graph.vars[var]), &mut self.graph.items)
    }

    /// Adds a step that runs `statement`, which declares `binds`. In an `atomic!` it joins the step before it if it can.
    pub(super) fn run(&mut self, citation: Citation, statement: TokenStream, binds: Vec<VarId>, needs: Needs) {
        let joinable = self.open_run.filter(|&(_, next)| self.at == Some(next) && self.marks == Marks::default());
        if let Some((place, _)) = joinable
            && !needs.may_block
            && let Node::Place(Place { edges, .. }) = &mut self.graph.nodes[place]
            && let [Edge { code: Code::Run(statements), needs: earlier, exits, citation: cited, .. }] = &mut edges[..]
        {
            let is_outer = |var: &VarId| !exits[0].binds.contains(var);
            earlier.uses.extend(needs.uses.into_iter().filter(|var| is_outer(var) && !earlier.assigned.contains(var)));
            earlier
                .assigned
                .extend(needs.assigned.into_iter().filter(|var| is_outer(var) && !earlier.uses.contains(var)));
            earlier.spawners.extend(needs.spawners);
            exits[0].binds.extend(&binds);
            statements.push((statement, binds));
            cited.text = syntax::shorten(&format!("{}; {}", cited.text, citation.text));
            return;
        }
        let Some(at) = self.at else { return };
        let exit = self.exit(binds.clone());
        let next = exit.next;
        let code = Code::Run(vec![(statement, binds)]);
        self.place(vec![Edge { arm: Arm::Statement, citation, needs, code, exits: vec![exit] }]);
        (self.at, self.open_run) = (Some(next), self.atomic.then_some((at, next)));
    }

    /// Gives the marks that no statement has taken a step of their own.
    pub(super) fn flush_marks(&mut self, span: Span) {
        if self.marks != Marks::default() {
            self.skip(span);
            self.marks = Marks::default();
        }
    }

    pub(super) fn skip(&mut self, span: Span) {
        let citation = Citation { line: span.start().line as u32, text: "(nothing)".to_owned() };
        self.run(citation, TokenStream::new(), Vec::new(), Needs::default());
    }

    /// The local that `expr` is the name of.
    pub(super) fn local_named(&self, expr: &Expr) -> Option<VarId> {
        let Expr::Path(path) = expr else { return None };
        let var = *self.visible.iter().rfind(|&&var| path.path.is_ident(&self.graph.vars[var].ident))?;
        (!matches!(self.graph.vars[var].role, Role::Shared(_))).then_some(var)
    }
}
