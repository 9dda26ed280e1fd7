//! What an expression does, as far as syntax tells, and the expression as a step will run it.

mod macros;

use std::cell::Cell;
use std::mem;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, Pat, Stmt};

use super::borrows::Effects;
use super::graph::{Role, Spawner, Var, VarId, Vars};
use super::syntax;
use super::{borrows, emit, futures, taint, views};
use crate::hygiene::ours;

#[derive(Default)]
pub(super) struct Facts {
    /// The variables that it mentions.
    pub(super) uses: Vars,
    /// Whether it has something that needs a location of its own: a `select!` or a mark.
    pub(super) must_cut: bool,
    /// Whether it has a `select!` with `biased`, `else` or `stuck`, which may not do without a location.
    pub(super) is_ranked: bool,
    /// Whether it has a mark. A `select!` can do without a location, at a cost.
    pub(super) has_marks: bool,
    /// Whether it has a `loop` or a `while` that may run on for ever while others move, and so is finite only if cut.
    pub(super) loops: bool,
    /// Whether it waits or jumps out.
    pub(super) takes_steps: bool,
    /// Whether it has a compound statement or an `atomic!` that involves handles.
    pub(super) splits: bool,
    /// Whether it chooses, or may give another value after another process has moved.
    pub(super) volatile: bool,
    /// Whether it has a `wait!`, or chooses among what may be nothing.
    pub(super) may_block: bool,
    pub(super) awaits: bool,
    /// Whether it calls anything but a constructor.
    pub(super) calls: bool,
    /// Whether it has a `return` or a `?`.
    pub(super) returns: bool,
    /// Whether it has a macro that is not std's, which may await or return.
    pub(super) has_foreign_macro: bool,
    /// Whether it may leave a loop that is around it.
    pub(super) may_leave: bool,
    /// Whether its value may be or hold a handle.
    pub(super) tainted: bool,
    pub(super) jumps: Vec<Jump>,
    pub(super) sites: Vec<(Ident, bool)>,
    pub(super) polls: Vec<(Ident, bool)>,
    pub(super) spawners: Vec<Spawner>,
    /// The keywords that it uses with no path.
    pub(super) keywords: Vec<Ident>,
    pub(super) errors: Vec<Error>,
}

/// A `break` or a `continue` that leads out of the expression.
pub(super) struct Jump {
    /// The number of the label that it breaks to instead.
    pub(super) name: usize,
    pub(super) label: Option<syn::Lifetime>,
    pub(super) is_break: bool,
    pub(super) span: Span,
}

/// What a scan needs to know of the function around the expression.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub(super) private: &'a TokenStream,
    pub(super) vars: &'a [Var],
    pub(super) visible: &'a [VarId],
    /// How many names have been made up.
    pub(super) names: &'a Cell<usize>,
    pub(super) atomic: bool,
    /// Whether the rewritten expression is wanted, and not just the facts.
    pub(super) is_emitted: bool,
    /// Whether its closures are called by later statements.
    pub(super) is_lazy: bool,
}

/// Rewrites `expr` for use in an edge, and tells what it does.
pub(super) fn scan(surroundings: Surroundings<'_>, expr: &mut Expr) -> Facts {
    let mut scanner = Scanner::new(surroundings);
    scanner.is_crowded = surroundings.is_emitted && scanner.is_crowded(expr);
    scanner.statement(expr);
    scanner.facts.may_leave |= scanner.facts.returns || scanner.facts.has_foreign_macro;
    scanner.facts
}

struct Scanner<'a> {
    surroundings: Surroundings<'a>,
    facts: Facts,
    /// The names bound within the expression.
    inner: Vec<String>,
    /// The loops and labelled blocks within it, with their labels.
    targets: Vec<Option<Ident>>,
    within: Within,
    /// The `Shared` parameters that the outermost compound statement or closure around this point mentions.
    views: Option<Vec<Ident>>,
    /// Whether the expression may have other operations than its direct uses of `Shared` parameters.
    is_crowded: bool,
    /// How many mentions it has seen of something that may be a handle.
    doubtful: usize,
    /// How many waits it has seen, and mentions of something that is a handle.
    certain: usize,
}

/// What runs the code at some point.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Edge,
    Closure,
    AsyncBlock,
}

impl<'a> Scanner<'a> {
    fn new(surroundings: Surroundings<'a>) -> Self {
        let (facts, inner, targets) = Default::default();
        let within = Within::Edge;
        Self { surroundings, facts, inner, targets, within, views: None, is_crowded: false, doubtful: 0, certain: 0 }
    }

    /// A scanner that has looked at `expr` by itself.
    fn preview(&self, expr: &Expr) -> Self {
        let mut scanner = Self::new(Surroundings { is_emitted: false, ..self.surroundings });
        scanner.visit_expr_mut(&mut expr.clone());
        scanner
    }

    fn is_crowded(&self, expr: &Expr) -> bool {
        let mentions_view = !self.views_in(expr).is_empty();
        mentions_view && {
            let Self { facts, .. } = self.preview(expr);
            facts.awaits || facts.may_block || facts.calls && !self.surroundings.atomic
        }
    }

    fn visible(&self, name: &str) -> Option<VarId> {
        let Surroundings { vars, visible, .. } = self.surroundings;
        visible.iter().copied().rfind(|&id| vars[id].ident == name).filter(|_| !self.inner.iter().any(|it| it == name))
    }

    fn view(&self, name: &str) -> Option<VarId> {
        self.visible(name).filter(|&var| matches!(self.surroundings.vars[var].role, Role::Shared(_)))
    }

    fn views_in(&self, syntax: &impl ToTokens) -> Vec<Ident> {
        let views: Vars = syntax::mentioned(syntax.to_token_stream()).iter().filter_map(|it| self.view(it)).collect();
        views.into_iter().map(|var| self.surroundings.vars[var].ident.clone()).collect()
    }

    fn number(&self) -> usize {
        let Surroundings { names, is_emitted, .. } = self.surroundings;
        names.replace(names.get() + usize::from(is_emitted))
    }

    fn mention(&mut self, name: &str) -> Option<Role> {
        let (vars, id) = (self.surroundings.vars, self.visible(name)?);
        self.facts.uses.insert(id);
        let Var { role, tainted, ty, .. } = &vars[id];
        // What comes out of a `Shared<u8>` or a `Chan<u8>` is no handle.
        let content = ty.as_ref().and_then(|ty| taint::argument_of("Shared", ty).or(taint::argument_of("Chan", ty)));
        self.facts.tainted |= content.map_or(*tainted, taint::may_hold_handle);
        self.doubtful += usize::from(*tainted);
        self.certain += usize::from(content.is_some());
        Some(*role)
    }

    fn mention_path(&mut self, expr: &Expr) -> Option<Role> {
        let Expr::Path(path) = syntax::bare(expr) else { return None };
        self.mention(&path.path.get_ident()?.to_string())
    }

    /// Visits an operand that is used where it lies. A `Shared` parameter here stands for its value.
    fn place(&mut self, expr: &mut Expr) {
        match self.mention_path(expr) {
            Some(role) => self.facts.volatile |= matches!(role, Role::Shared(_)),
            None => self.visit_expr_mut(expr),
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let (inner, targets) = (self.inner.len(), self.targets.len());
        visit(self);
        self.inner.truncate(inner);
        self.targets.truncate(targets);
    }

    fn refuse(&mut self, syntax: &impl ToTokens, message: &str) {
        self.facts.errors.push(Error::new_spanned(syntax, message));
    }

    /// Visits the body of a closure or an `async` block, out of which nothing jumps.
    fn enclosed(&mut self, within: Within, expr: &mut Expr) {
        let views = self.surroundings.is_emitted.then(|| self.views_in(expr));
        let outer = (mem::replace(&mut self.within, within), mem::replace(&mut self.views, views));
        let is_lazy = mem::take(&mut self.surroundings.is_lazy);
        self.scoped(|this| match expr {
            Expr::Closure(closure) if within == Within::Closure => this.closure(closure),
            _ => visit_mut::visit_expr_mut(this, expr),
        });
        // A closure that outlives its statement has direct uses of its own each time that it is called, and so has a future.
        let is_apart = matches!(expr, Expr::Async(_)) || is_lazy && !self.surroundings.atomic;
        if let Some(names @ [_, ..]) = self.views.as_deref().filter(|_| is_apart) {
            let (private, step, value) = (self.surroundings.private, emit::step(), ours("value"));
            let slots = names
                .iter()
                .filter_map(|name| self.view(&name.to_string()))
                .map(|it| emit::slot(it, Span::mixed_site()));
            let views = quote!(#(#[allow(unused_variables)] let mut #names = #step.view(#slots);)*);
            let apart = |body: &dyn ToTokens| quote!({ #private::next_statement(); #views let #value = #body; #value });
            match expr {
                Expr::Closure(it) => *it.body = Expr::Verbatim(apart(&it.body)),
                Expr::Async(it) => it.block.stmts = vec![Stmt::Expr(Expr::Verbatim(apart(&it.block)), None)],
                _ => {}
            }
        }
        (self.within, self.views) = outer;
        self.surroundings.is_lazy = is_lazy;
    }

    /// A closure of one expression belongs to its statement, with or without braces, but each write ends an operation.
    fn closure(&mut self, closure: &mut syn::ExprClosure) {
        closure.inputs.iter_mut().for_each(|input| self.visit_pat_mut(input));
        let (private, views) = (self.surroundings.private, self.separable_views());
        let Some(body) = syntax::sole_expression(&mut closure.body) else {
            return self.visit_expr_mut(&mut closure.body);
        };
        let write = views::separate_write(Effects::of(body).assigns, private);
        self.visit_expr_mut(body);
        if let Some(views) = views.filter(|views| write.is_some() || !views.is_empty()) {
            let (separation, body) = (views::separate_calls(&views, private), &closure.body);
            *closure.body = Expr::Verbatim(quote!({ #separation #write #body }));
        }
    }

    /// The `Shared` parameters to publish before a statement within the expression, unless it is not to be separated.
    fn separable_views(&self) -> Option<Vec<Ident>> {
        let mut views = self.views.clone().filter(|_| !self.surroundings.atomic)?;
        views.retain(|name| self.view(&name.to_string()).is_some());
        Some(views)
    }

    /// What goes before each such statement, which is this `code`.
    fn separation(&self, code: &Expr) -> Option<TokenStream> {
        let (views, private) = (self.separable_views()?, self.surroundings.private);
        let direct = (!views.is_empty()).then(|| views::separate(&views, private));
        let write = views::separate_write(Effects::of(code).may_write(), private);
        (direct.is_some() || write.is_some()).then(|| quote!(#direct #write))
    }

    /// Visits an expression that nothing follows in its statement.
    fn statement(&mut self, expr: &mut Expr) {
        match views::subject(expr).filter(|it| self.is_crowded && self.view(&it.to_string()).is_some()) {
            Some(_) => self.direct_use(expr),
            None => self.visit_expr_mut(expr),
        }
    }

    /// Visits a chain of methods on a `Shared` parameter, or an assignment to one.
    fn direct_use(&mut self, expr: &mut Expr) {
        let kind = |argument: &&mut Expr| {
            let Self { facts, .. } = self.preview(argument);
            let operates = facts.awaits || facts.may_block || facts.calls && !self.surroundings.atomic;
            let is_lazy = matches!(syntax::bare(argument), Expr::Closure(_));
            (operates && !is_lazy, facts.calls && !is_lazy)
        };
        let (operate, early): (Vec<_>, Vec<_>) = views::arguments(expr).iter().map(kind).unzip();
        views::arguments(expr).into_iter().for_each(|argument| self.visit_expr_mut(argument));
        let mut bare = expr.clone();
        views::arguments(&mut bare).into_iter().for_each(|argument| *argument = syn::parse_quote!(()));
        self.plain(&mut bare);
        if operate.contains(&true) && !matches!(expr, Expr::Assign(_)) {
            views::hoist(expr, &early);
        }
    }

    fn jump(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let (label, value, is_break) = match &*expr {
            Expr::Break(it) => (it.label.clone(), it.expr.clone(), true),
            Expr::Continue(it) => (it.label.clone(), None, false),
            _ => unreachable!("not a jump"),
        };
        let stays = self.targets.iter().any(|target| target.as_ref() == label.as_ref().map(|label| &label.ident));
        if !stays && self.within == Within::Edge {
            let (name, span) = (self.number(), expr.span());
            self.facts.takes_steps = true;
            self.facts.may_leave |= is_break || label.is_some();
            self.facts.jumps.push(Jump { name, label, is_break, span });
            let label = emit::jump_label(name);
            *expr = Expr::Verbatim(quote_spanned!(span=> break #label #value));
        }
    }

    /// Goes after the visit of a `future` that is polled by something other than its edge.
    fn poll(&mut self, future: &mut Expr) {
        let site = futures::poll(future, self.surroundings.private, self.number());
        self.facts.polls.push((site, self.surroundings.atomic));
    }

    fn note_wait(&mut self) {
        self.certain += 1;
        self.facts.calls = true;
        if self.within == Within::Edge {
            self.facts.awaits = true;
            self.facts.takes_steps = true;
            self.facts.volatile = true;
        }
    }

    fn wait_for(&mut self, it: &mut syn::ExprAwait) -> TokenStream {
        // A future may borrow what it is called on, so that is not published.
        self.plain(&mut it.base);
        if self.within == Within::AsyncBlock {
            self.poll(&mut it.base);
        }
        let (private, keyword, base) = (self.surroundings.private, it.await_token, &it.base);
        let operation = quote_spanned!(base.span()=> #private::Await(#base));
        self.note_wait();
        match self.within {
            Within::Edge => {
                let site =
                    Ident::new(&format!("__site{}", self.number()), keyword.span.resolved_at(Span::mixed_site()));
                self.facts.sites.push((site.clone(), self.surroundings.atomic));
                quote_spanned!(keyword.span=> #operation.start(#site).#keyword)
            }
            Within::AsyncBlock => quote_spanned!(keyword.span=> #operation.plain().#keyword),
            Within::Closure => {
                self.refuse(&keyword, "a closure cannot wait: use a `for` loop, or an `async` block");
                quote!()
            }
        }
    }

    fn compound(&mut self, expr: &mut Expr) {
        let (label, is_loop) = match &*expr {
            Expr::Loop(syn::ExprLoop { label, .. })
            | Expr::While(syn::ExprWhile { label, .. })
            | Expr::ForLoop(syn::ExprForLoop { label, .. }) => (label, true),
            Expr::Block(it) => (&it.label, false),
            _ => (&None, false),
        };
        let targets = label.iter().map(|label| Some(label.name.ident.clone())).chain(is_loop.then_some(None));
        let targets: Vec<_> = targets.collect();
        let (handles, is_outermost) = (self.doubtful + self.certain, self.views.is_none());
        if is_outermost && self.surroundings.is_emitted {
            self.views = Some(self.views_in(expr));
        }
        let condition = if let Expr::While(it) = &*expr { (*it.cond).clone() } else { syn::parse_quote!(true) };
        let separation = self.separation(&condition);
        let (may_block, loops) = (mem::take(&mut self.facts.may_block), self.facts.loops);
        self.scoped(|this| {
            this.targets.extend(targets);
            match expr {
                Expr::ForLoop(it) => {
                    let is_lazy = syntax::lazy_closures(&it.expr).next().is_some();
                    let outer = mem::replace(&mut this.surroundings.is_lazy, is_lazy);
                    this.visit_expr_mut(&mut it.expr);
                    this.surroundings.is_lazy = outer;
                    this.visit_pat_mut(&mut it.pat);
                    this.visit_block_mut(&mut it.body);
                }
                Expr::If(it) => {
                    this.scoped(|this| {
                        this.visit_expr_mut(&mut it.cond);
                        this.visit_block_mut(&mut it.then_branch);
                    });
                    if let Some((_, otherwise)) = &mut it.else_branch {
                        this.visit_expr_mut(otherwise);
                    }
                }
                _ => visit_mut::visit_expr_mut(this, expr),
            }
        });
        // What comes before a wait has happened even if that blocks, also in an `atomic!`.
        self.facts.takes_steps |= self.facts.may_block;
        self.facts.may_block |= may_block;
        let involves_handles = self.doubtful + self.certain > handles;
        let is_endless =
            matches!(expr, Expr::Loop(_)) && !taint::identifiers(quote!(#expr)).contains(&"break".to_owned());
        if let Expr::Loop(syn::ExprLoop { body, .. }) | Expr::While(syn::ExprWhile { body, .. }) = expr {
            self.facts.loops |= involves_handles && (!self.surroundings.atomic || self.facts.takes_steps) || is_endless;
            if self.within == Within::Edge && self.surroundings.is_emitted {
                let step = emit::step();
                *body = syn::parse_quote!({ #step.count_round(); #body; #separation });
            }
        }
        if is_outermost {
            self.views = None;
        }
        match self.within {
            Within::Edge => self.facts.splits |= involves_handles,
            _ => self.facts.loops = loops,
        }
        self.facts.takes_steps |= self.facts.loops;
    }

    /// Visits `expr`, and adds no publishing after it.
    fn plain(&mut self, expr: &mut Expr) {
        let (doubtful, takes_future) = (self.doubtful, futures::takes_future(expr));
        match expr {
            _ if syntax::is_compound(expr) => self.compound(expr),
            Expr::Path(_) => {
                if let Some(Role::Shared(_)) = self.mention_path(expr) {
                    let private = self.surroundings.private;
                    self.facts.tainted = true;
                    *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #private::SharedParameter::handle(&#expr)));
                }
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr: operand, .. })
            | Expr::Reference(syn::ExprReference { expr: operand, .. })
            | Expr::Field(syn::ExprField { base: operand, .. }) => self.place(operand),
            Expr::Index(index) => {
                self.place(&mut index.expr);
                self.visit_expr_mut(&mut index.index);
            }
            Expr::MethodCall(call) => {
                self.place(&mut call.receiver);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                if takes_future && let Some(future) = call.args.last_mut() {
                    self.poll(future);
                }
                self.facts.volatile |= self.doubtful > doubtful && call.method != "clone";
                self.facts.calls = true;
            }
            Expr::Call(call) => {
                visit_mut::visit_expr_call_mut(self, call);
                if takes_future && let Some(future) = call.args.last_mut() {
                    self.poll(future);
                }
                let function = if let Expr::Path(function) = &*call.func { Some(&function.path) } else { None };
                self.facts.calls |= !function.is_some_and(taint::is_constructor);
                if function.is_none_or(taint::may_create_handle) {
                    self.facts.tainted = true;
                    self.facts.volatile |= self.doubtful > doubtful;
                }
            }
            Expr::Let(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.visit_pat_mut(&mut it.pat);
            }
            Expr::Closure(closure) if closure.asyncness.is_none() => self.enclosed(Within::Closure, expr),
            Expr::Closure(_) | Expr::Async(_) => self.enclosed(Within::AsyncBlock, expr),
            Expr::Macro(it) => match self.expand(&mut it.mac) {
                Ok(Some(tokens)) => *expr = Expr::Verbatim(tokens),
                Ok(None) => {}
                Err(error) => self.facts.errors.push(error),
            },
            // Constants call nothing of ours.
            Expr::Const(_) => {}
            Expr::Repeat(it) => self.visit_expr_mut(&mut it.expr),
            Expr::Await(it) => *expr = Expr::Verbatim(self.wait_for(it)),
            Expr::Break(_) | Expr::Continue(_) => self.jump(expr),
            _ => {
                let is_own = self.within == Within::Edge;
                self.facts.returns |= is_own && matches!(expr, Expr::Return(_) | Expr::Try(_));
                self.facts.takes_steps |= is_own && matches!(expr, Expr::Return(_));
                if let Expr::Unsafe(it) = expr {
                    self.refuse(&it.unsafe_token, "an `unsafe` block is not supported: call a function");
                }
                visit_mut::visit_expr_mut(self, expr);
            }
        }
    }
}

impl VisitMut for Scanner<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let view = views::subject(expr).filter(|it| self.is_crowded && self.view(&it.to_string()).is_some()).cloned();
        let Some(view) = view else { return self.plain(expr) };
        let may_publish = !borrows::may_lend_mutably(expr);
        self.direct_use(expr);
        if may_publish {
            *expr = views::then_publish(expr, &view, self.surroundings.private);
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Local(local) => {
                if let Some(init) = &mut local.init {
                    self.visit_local_init_mut(init);
                }
                self.visit_pat_mut(&mut local.pat);
            }
            Stmt::Macro(it) => {
                *statement = Stmt::Expr(
                    Expr::Macro(syn::ExprMacro { attrs: it.attrs.clone(), mac: it.mac.clone() }),
                    it.semi_token,
                );
                self.visit_stmt_mut(statement);
            }
            Stmt::Expr(expr, semicolon) => {
                let is_braced =
                    matches!(expr, Expr::Macro(it) if matches!(it.mac.delimiter, syn::MacroDelimiter::Brace(_)));
                self.visit_expr_mut(expr);
                if is_braced && semicolon.is_none() {
                    *expr = Expr::Verbatim(quote!({ #expr }));
                }
            }
            Stmt::Item(_) => {}
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        if matches!(field.expr, Expr::Verbatim(_)) {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| {
            for mut statement in mem::take(&mut block.stmts) {
                let private = this.surroundings.private;
                let is_macro = matches!(&statement, Stmt::Macro(it) if it.semi_token.is_some());
                let separation = this.separation(&syntax::block(std::slice::from_ref(&statement)));
                let outer = mem::take(&mut this.facts.has_foreign_macro);
                this.visit_stmt_mut(&mut statement);
                let unseen = (is_macro && this.facts.has_foreign_macro).then(|| quote!(#private::unseen_statements();));
                this.facts.has_foreign_macro |= outer;
                block.stmts.extend(separation.map(|it| Stmt::Expr(Expr::Verbatim(quote!(#it #unseen)), None)));
                block.stmts.push(statement);
            }
        });
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| {
            this.visit_pat_mut(&mut arm.pat);
            let (separation, body) = (this.separation(&arm.body), &mut *arm.body);
            this.visit_expr_mut(body);
            if let Some(separation) = separation {
                *body = Expr::Verbatim(
                    quote!(match () { () if { #separation true } => #body, () => ::core::unreachable!() }),
                );
            }
            arm.comma.get_or_insert_default();
        });
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if let Pat::Guard(guarded) = pattern {
            return syn::visit_mut::visit_pat_guard_mut(self, guarded);
        }
        self.inner.extend(syntax::bindings(pattern).iter().map(|binding| binding.ident.to_string()));
    }
}
