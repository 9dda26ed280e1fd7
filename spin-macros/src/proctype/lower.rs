//! Cuts a function's body into steps. This file has the entry point and the scopes and locations that
//! [`statement`](super::statement) and [`control`](super::control) share.
//!
//! The lowering walks forward with a cursor, the open node at which control now stands. After a jump there is none, and
//! what follows is skipped.

use std::cell::Cell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Pat, Stmt, Type, parse_quote};

use super::control::Target;
use super::graph::{
    Arm, Citation, Code, Edge, Exit, Graph, Location, Marks, Needs, Node, NodeId, Passage, Role, Statement, Var, VarId,
};
use super::outside::UseSites;
use super::scan::{Facts, Surroundings};
use super::scopes::{Scope, ScopeKind};
use super::signature::{Parameter, Passing};
use super::{scan, syntax, taint, views};

pub(super) fn function(
    body: &Block,
    parameters: &[Parameter],
    output: Option<&Type>,
    private: &TokenStream,
) -> syn::Result<Graph> {
    let mut lowerer = Lowerer {
        private,
        graph: Graph::default(),
        at: None,
        open_run: None,
        scopes: Vec::new(),
        visible: Vec::new(),
        targets: Vec::new(),
        marks: Marks::default(),
        end_depth: None,
        atomic: false,
        uncut: false,
        inspections: Vec::new(),
        names: Cell::new(0),
        errors: Vec::new(),
    };
    lowerer.function(body, parameters, output);
    let mut errors = lowerer.errors.into_iter();
    let Some(mut combined) = errors.next() else { return Ok(lowerer.graph) };
    combined.extend(errors);
    Err(combined)
}

pub(super) struct Lowerer<'a> {
    pub(super) private: &'a TokenStream,
    pub(super) graph: Graph,
    /// The cursor.
    pub(super) at: Option<NodeId>,
    /// In an `atomic!` or while `uncut`, the location whose statements the next may join, and where it leads.
    pub(super) open_run: Option<(NodeId, NodeId)>,
    pub(super) scopes: Vec<Scope>,
    pub(super) visible: Vec<VarId>,
    pub(super) targets: Vec<Target>,
    /// The marks for the locations of the next statement.
    pub(super) marks: Marks,
    /// In a statement that `end!()` marks, how many `targets` are outside the innermost such.
    pub(super) end_depth: Option<usize>,
    pub(super) atomic: bool,
    /// Whether the statements being lowered must be one edge.
    pub(super) uncut: bool,
    /// The code that inspects the statics which the open blocks name. It joins the items of its block, where the name
    /// means the same.
    pub(super) inspections: Vec<syn::Item>,
    /// How many names the scans have made up.
    names: Cell<usize>,
    pub(super) errors: Vec<Error>,
}

impl Lowerer<'_> {
    fn function(&mut self, body: &Block, parameters: &[Parameter], output: Option<&Type>) {
        let (entry, first, end) = (self.node(), self.node(), body.brace_token.span.close());
        self.graph.nodes[entry] = Node::Pass(Passage::Jump, first);
        self.at = Some(first);
        self.graph.braces = Some(body.brace_token.span.join());
        self.graph.creates_objects = taint::may_create_object(quote!(#body));
        self.graph.aborts = taint::identifiers(quote!(#body)).iter().any(|it| it.contains("abort") || it == "JoinSet");
        if let Some(ty) = output {
            let result = self.hidden(ty.span(), Role::Result);
            self.graph.vars[result].ty = Some(ty.clone());
            self.graph.result = Some(result);
        }

        self.open_scope(end, ScopeKind::Plain);
        let unpacking: Vec<_> = parameters.iter().enumerate().filter_map(|it| self.parameter(it)).collect();
        unpacking.iter().for_each(|statement| self.statement(statement, None, false));
        self.scoped(end, ScopeKind::Temporary, |this| this.block(body, this.graph.result));
        self.finish();
    }

    /// Declares a parameter. Unless it is just a name, gives the statement that binds its pattern.
    fn parameter(&mut self, (index, Parameter { pattern, ty, passing }): (usize, &Parameter)) -> Option<Stmt> {
        let role = match passing {
            Passing::Value if taint::argument_of("Shared", ty).is_some() => Role::Shared(index),
            Passing::Value => Role::Parameter(index),
            Passing::Reference => Role::Borrowed(index),
            Passing::MutableReference => Role::Lent(index),
        };
        let named = match pattern {
            Pat::Ident(name) if *passing == Passing::Value || name.mutability.is_none() => {
                self.variables(pattern, role, taint::may_hold_handle(ty)).pop()
            }
            _ => None,
        };
        let role = if let Role::Shared(index) = role { Role::Parameter(index) } else { role };
        let var = named.unwrap_or_else(|| self.hidden(pattern.span(), role));
        self.graph.vars[var].ty = Some(ty.clone());
        self.graph.vars[var].is_pointer = taint::is_pointer(ty);
        self.graph.vars[var].mutable &= named.is_some();
        self.bind(&[var]);
        let ident = &self.graph.vars[var].ident;
        (named.is_none() && !matches!(pattern, Pat::Wild(_))).then(|| parse_quote!(let #pattern = #ident;))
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
            self.graph.nodes[at] = Node::Pass(passage, next);
            self.at = Some(next);
        }
    }

    /// Puts a location at the cursor, which is then nowhere.
    pub(super) fn add_location(&mut self, edge: Edge) {
        if let Some(at) = self.at.take() {
            let (atomic, waits, marks) = (self.atomic, edge.needs.may_block, self.marks.clone());
            self.graph.nodes[at] = Node::Location(Box::new(Location { atomic, waits, marks, edge }));
            self.graph.locations.push(at);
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
            Var { name: Some(ident.to_string()), ident, role, mutable, ty: None, tainted, is_pointer: false, depth: 0 }
        }));
        (first..self.graph.vars.len()).collect()
    }

    pub(super) fn hidden(&mut self, span: Span, role: Role) -> VarId {
        let ident = Ident::new(&format!("__value{}", self.graph.vars.len()), span.resolved_at(Span::mixed_site()));
        self.graph.vars.push(Var {
            ident,
            role,
            mutable: true,
            ty: None,
            name: None,
            tainted: true,
            is_pointer: false,
            depth: 0,
        });
        self.graph.vars.len() - 1
    }

    fn scan(&self, expr: &Expr, is_emitted: bool, is_lazy: bool) -> (Expr, Facts) {
        let Self { private, graph, visible, names, atomic, .. } = self;
        let (mut expr, vars) = (expr.clone(), &graph.vars[..]);
        let surroundings = Surroundings { private, vars, visible, names, atomic: *atomic, is_emitted, is_lazy };
        let facts = scan::scan(surroundings, &mut expr);
        (expr, facts)
    }

    /// A number for a name that is made up.
    pub(super) fn number(&self) -> usize {
        self.names.replace(self.names.get() + 1)
    }

    pub(super) fn facts(&self, expr: &Expr) -> Facts {
        self.scan(expr, false, false).1
    }

    /// `expr` as an edge that has these `needs` will run it, and whether its value may hold a handle.
    pub(super) fn code(&mut self, expr: &Expr, needs: &mut Needs) -> (Expr, bool) {
        let (code, facts) = self.scan(expr, true, self.uncut && matches!(expr, Expr::Closure(_)));
        if facts.has_marks && facts.errors.is_empty() {
            let message = "a mark cannot stand here: put it before the statement";
            self.errors.push(Error::new_spanned(expr, message));
        }
        // A handle may have been put into any collection that is mentioned beside it.
        for &var in facts.uses.iter().filter(|_| facts.tainted) {
            let var = &mut self.graph.vars[var];
            var.tainted |= var.mutable && var.ty.as_ref().is_none_or(taint::may_hold_handle);
        }
        needs.uses.extend(facts.uses);
        needs.may_block |= facts.may_block || facts.awaits;
        needs.may_await |= facts.awaits || facts.has_foreign_macro;
        needs.is_async |= needs.may_await || facts.returns;
        needs.spawners.extend(facts.spawners);
        needs.sites.extend(facts.sites);
        needs.polls.extend(facts.polls);
        for jump in &facts.jumps {
            needs.jumps.extend(self.escape(jump).map(|exit| (jump.name, exit)));
        }
        if facts.returns || facts.has_foreign_macro {
            needs.returns = Some(self.aside(self.graph.result, Self::finish));
        }
        self.graph.keywords.extend(facts.keywords);
        self.errors.extend(facts.errors);
        (self.use_sites().add_to(code), facts.tainted)
    }

    pub(super) fn use_sites(&mut self) -> UseSites<'_> {
        UseSites::new(self.private, self.visible.iter().map(|&var| &self.graph.vars[var]), &mut self.inspections)
    }

    /// An exit that binds `value` and then goes the `way` that is lowered from it. The cursor stays.
    pub(super) fn aside(&mut self, value: Option<VarId>, way: impl FnOnce(&mut Self)) -> Exit {
        let (cursor, exit) = (self.at, self.exit(value.into_iter().collect()));
        self.at = cursor.and(Some(exit.next));
        way(self);
        self.at = cursor;
        exit
    }

    /// Adds an edge that runs `statement`. In an `atomic!` or while `uncut`, it joins the edge before it if it can.
    pub(super) fn run(&mut self, citation: Citation, mut statement: Statement, mut needs: Needs) {
        let joinable = self.open_run.filter(|&(_, next)| self.at == Some(next) && self.marks == Marks::default());
        if let Some((location, _)) = joinable
            && (self.uncut || !needs.may_block)
            && let Node::Location(location) = &mut self.graph.nodes[location]
            && let Location { edge, waits, .. } = &mut **location
            && let Edge { code: Code::Run(statements), needs: earlier, exits, citation: cited, arm } = edge
        {
            if !self.atomic {
                let vars = &self.graph.vars;
                let is_view = |&&var: &&VarId| {
                    let meant = self.visible.iter().rfind(|&&it| vars[it].ident == vars[var].ident);
                    matches!(vars[var].role, Role::Shared(_)) && meant == Some(&var)
                };
                let views: Vec<_> = earlier.uses.iter().filter(is_view).map(|&var| vars[var].ident.clone()).collect();
                let (private, separation, code) = (self.private, views::separate(&views, self.private), statement.code);
                statement.code = quote!(#separation #private::may_write(); #code);
            }
            *waits |= needs.may_block;
            *arm = if needs.may_await { Arm::Await } else { *arm };
            earlier.join(needs, &exits[0].binds);
            exits[0].binds.extend(&statement.declares);
            statements.push(statement);
            cited.text = syntax::shorten(&format!("{}; {}", cited.text, citation.text));
            return;
        }
        let Some(at) = self.at else { return };
        let exit = self.exit(statement.declares.clone());
        let (next, is_open) = (exit.next, self.uncut || self.atomic && needs.sites.is_empty());
        needs.settle_assignments();
        self.add_location(Edge::new(citation, needs, Code::Run(vec![statement]), vec![exit]));
        (self.at, self.open_run) = (Some(next), is_open.then_some((at, next)));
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
        self.run(citation, Statement::default(), Needs::default());
    }

    /// The local that `expr` is the name of.
    pub(super) fn local_named(&self, expr: &Expr) -> Option<VarId> {
        let Expr::Path(path) = syntax::bare(expr) else { return None };
        let var = *self.visible.iter().rfind(|&&var| path.path.is_ident(&self.graph.vars[var].ident))?;
        (!matches!(self.graph.vars[var].role, Role::Shared(_))).then_some(var)
    }
}
