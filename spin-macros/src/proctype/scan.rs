//! What an expression does, as far as syntax tells, and the expression as a step will run it.

use std::cell::Cell;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, Macro, Pat, Stmt};

use super::graph::{Role, Var, VarId, Vars};
use super::syntax::{self, Arguments};
use super::{emit, taint};

#[derive(Default)]
pub(super) struct Facts {
    /// The variables that it mentions.
    pub(super) uses: Vars,
    /// Whether it has something that only the lowering can do: waiting, marking a place, or jumping out.
    pub(super) takes_steps: bool,
    /// Whether it has a compound statement or an `atomic!` that involves handles.
    pub(super) splits: bool,
    /// Whether it has a compound statement that may involve handles, but borrows mutably and so cannot be split.
    pub(super) doubts: bool,
    /// Whether it chooses, or may give another value after another process has moved.
    pub(super) volatile: bool,
    /// Whether it chooses among what may be nothing.
    pub(super) may_block: bool,
    /// Whether its value may be or hold a handle.
    pub(super) tainted: bool,
    pub(super) spawners: Vec<Ident>,
    /// The keywords that it uses with no path.
    pub(super) keywords: Vec<Ident>,
    pub(super) errors: Vec<Error>,
}

/// What a scan needs to know of the function around the expression.
pub(super) struct Surroundings<'a> {
    pub(super) private: &'a TokenStream,
    pub(super) vars: &'a [Var],
    pub(super) visible: &'a [VarId],
    pub(super) spawners: &'a Cell<usize>,
}

/// Rewrites `expr` for use in a step, and tells what it does.
pub(super) fn scan(surroundings: Surroundings<'_>, expr: &mut Expr) -> Facts {
    let (facts, inner, targets) = Default::default();
    let mut scanner = Scanner { surroundings, facts, inner, targets, closures: 0, doubtful: 0, certain: 0 };
    scanner.visit_expr_mut(expr);
    scanner.facts
}

struct Scanner<'a> {
    surroundings: Surroundings<'a>,
    facts: Facts,
    /// The names bound within the expression.
    inner: Vec<String>,
    /// The loops and labelled blocks within it, with their labels.
    targets: Vec<Option<Ident>>,
    closures: usize,
    /// How many times it has mentioned something that may be a handle, and something that is one.
    doubtful: usize,
    certain: usize,
}

impl Scanner<'_> {
    fn mention(&mut self, name: &str) -> Option<Role> {
        let Surroundings { vars, visible, .. } = self.surroundings;
        let id =
            *visible.iter().rfind(|&&id| vars[id].ident == name).filter(|_| !self.inner.iter().any(|it| it == name))?;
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

    fn step(&mut self, syntax: &impl ToTokens) {
        if self.closures > 0 {
            self.refuse(syntax, "a closure runs within one step, so it cannot wait or mark a place: use a `for` loop");
        }
        self.facts.takes_steps = true;
    }

    fn jump(&mut self, label: Option<&syn::Lifetime>) {
        let stays = self.targets.iter().any(|target| target.as_ref() == label.map(|label| &label.ident));
        self.facts.takes_steps |= !stays && self.closures == 0;
    }

    fn compound(&mut self, expr: &mut Expr) {
        let (label, is_loop, borrows) = match &*expr {
            Expr::Loop(it) => (&it.label, true, false),
            Expr::While(it) => (&it.label, true, taint::borrows_mutably(&it.cond)),
            Expr::ForLoop(it) => (&it.label, true, taint::borrows_mutably(&it.expr)),
            Expr::Block(it) => (&it.label, false, false),
            Expr::If(it) => (&None, false, matches!(*it.cond, Expr::Let(_)) && taint::borrows_mutably(&it.cond)),
            Expr::Match(it) => (&None, false, taint::borrows_mutably(&it.expr)),
            _ => unreachable!("not a compound expression"),
        };
        let targets = label.iter().map(|label| Some(label.name.ident.clone())).chain(is_loop.then_some(None));
        let targets: Vec<_> = targets.collect();
        let (doubtful, certain, splits) = (self.doubtful, self.certain, self.facts.splits);
        self.scoped(|this| {
            this.targets.extend(targets);
            match expr {
                Expr::ForLoop(it) => {
                    this.visit_expr_mut(&mut it.expr);
                    this.visit_pat_mut(&mut it.pat);
                    this.visit_block_mut(&mut it.body);
                }
                Expr::If(it) => {
                    this.scoped(|this| {
                        this.visit_expr_mut(&mut it.cond);
                        this.visit_block_mut(&mut it.then_branch);
                    });
                    it.else_branch.iter_mut().for_each(|(_, otherwise)| this.visit_expr_mut(otherwise));
                }
                _ => visit_mut::visit_expr_mut(this, expr),
            }
        });
        if self.closures > 0 {
            return;
        }
        let involves_handles = self.certain > certain || self.doubtful > doubtful && !borrows;
        self.facts.splits = splits || involves_handles;
        self.facts.doubts |= self.doubtful > doubtful && !involves_handles;
        if let Expr::Loop(syn::ExprLoop { body, .. }) | Expr::While(syn::ExprWhile { body, .. }) = expr {
            let step = emit::step();
            body.stmts.insert(0, syn::parse_quote!(#step.count_round();));
        }
        // As plain Rust, a loop with no way out would be a step that never ends.
        self.facts.takes_steps |=
            matches!(expr, Expr::Loop(_)) && !taint::identifiers(expr.to_token_stream()).contains(&"break".to_owned());
    }

    /// What to put in the place of a macro, if anything.
    fn expand(&mut self, mac: &mut Macro) -> syn::Result<Option<TokenStream>> {
        let (private, span) = (self.surroundings.private, mac.path.span());
        let keyword = syntax::keyword(mac, private);
        self.facts.keywords.extend(keyword.and(mac.path.get_ident()).cloned());
        let argument = |this: &mut Self| {
            let mut argument: Expr = mac.parse_body()?;
            this.visit_expr_mut(&mut argument);
            (this.certain, this.facts.volatile) = (this.certain + 1, true);
            Ok::<_, Error>(argument)
        };
        Ok(Some(match keyword {
            Some("choose") => {
                let (items, chosen) = (argument(self)?, Ident::new("chosen", Span::mixed_site()));
                self.facts.may_block |= !syntax::has_items(&items);
                let (choose, blocked) = (quote_spanned!(span=> #private::choose(#items)), emit::blocked());
                match self.closures {
                    0 => quote!((match #choose { ::core::option::Option::Some(#chosen) => #chosen, _ => #blocked })),
                    _ => quote_spanned!(span=> #private::choose_or_unwind(#items)),
                }
            }
            Some("spawn") => {
                let (process, step) = (argument(self)?, emit::step());
                let count = self.surroundings.spawners;
                let spawner = Ident::new(
                    &format!("spawner{}", count.replace(count.get() + 1)),
                    span.resolved_at(Span::mixed_site()),
                );
                self.facts.spawners.push(spawner.clone());
                self.facts.tainted = true;
                quote_spanned!(span=> #spawner.spawn(#step, #process))
            }
            Some("atomic") => {
                let mut block = syntax::block_of(mac)?;
                self.visit_block_mut(&mut block);
                self.certain += 1;
                self.facts.splits |= self.closures == 0;
                block.into_token_stream()
            }
            Some(_) => {
                self.step(mac);
                self.tokens(mac.tokens.clone());
                return Ok(None);
            }
            None => {
                self.foreign(mac);
                let (arguments, empty) = (&mac.tokens, mac.tokens.is_empty().then(|| quote!("")));
                let end = if syntax::name(mac).ends_with("ln") { "\n" } else { "" };
                let prints = syntax::is_standard(mac, &["print", "println", "eprint", "eprintln"]);
                return Ok(prints
                    .then(|| quote_spanned!(span=> #private::print(::core::format_args!(#arguments #empty), #end))));
            }
        }))
    }

    fn foreign(&mut self, mac: &mut Macro) {
        let Some(mut arguments) = Arguments::of(mac).filter(|_| syntax::is_transparent(mac)) else {
            let doubtful = self.doubtful;
            if self.tokens(mac.tokens.clone()) {
                let message = "`#[proctype]` cannot see into this macro: bind what waits or jumps with `let` first";
                self.refuse(&mac.path, message);
            }
            self.facts.volatile |= self.doubtful > doubtful;
            return;
        };
        for argument in &mut arguments.exprs {
            match argument {
                Expr::Lit(literal) => drop(self.tokens(literal.to_token_stream())),
                Expr::Assign(named) => self.place(&mut named.right),
                _ if syntax::name(mac) == "vec" => self.visit_expr_mut(argument),
                _ => self.place(argument),
            }
        }
        mac.tokens = arguments.tokens();
    }

    /// Takes every name in `tokens` for a mention. Returns whether they wait or jump.
    fn tokens(&mut self, tokens: TokenStream) -> bool {
        let (mut steps, mut dots, mut after_operand) = (false, 0, false);
        for token in tokens {
            match &token {
                TokenTree::Group(group) => steps |= self.tokens(group.stream()),
                TokenTree::Ident(ident) if matches!(&*ident.to_string(), "await" | "break" | "continue" | "return") => {
                    steps = true
                }
                TokenTree::Punct(punct) if punct.as_char() == '?' => steps |= after_operand && self.closures == 0,
                TokenTree::Ident(ident) if dots != 1 => {
                    self.facts.volatile |= matches!(self.mention(&ident.to_string()), Some(Role::Shared(_)));
                }
                TokenTree::Literal(literal) => {
                    if let syn::Lit::Str(format) = syn::Lit::new(literal.clone()) {
                        for name in syntax::captures(&format.value()) {
                            self.facts.volatile |= matches!(self.mention(&name), Some(Role::Shared(_)));
                        }
                    }
                }
                _ => {}
            }
            after_operand = matches!(token, TokenTree::Ident(_) | TokenTree::Group(_));
            dots = if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.') { dots + 1 } else { 0 };
        }
        steps
    }
}

impl VisitMut for Scanner<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let doubtful = self.doubtful;
        match expr {
            _ if syntax::is_compound(expr) => self.compound(expr),
            Expr::Path(_) => {
                if let Some(Role::Shared(_)) = self.mention_path(expr) {
                    let private = self.surroundings.private;
                    self.facts.tainted = true;
                    *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #private::View::handle(&#expr)));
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
                self.facts.volatile |= self.doubtful > doubtful && call.method != "clone";
            }
            Expr::Call(call) => {
                visit_mut::visit_expr_call_mut(self, call);
                if !matches!(&*call.func, Expr::Path(function) if !taint::may_create_handle(&function.path)) {
                    self.facts.tainted = true;
                    self.facts.volatile |= self.doubtful > doubtful;
                }
            }
            Expr::Let(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.visit_pat_mut(&mut it.pat);
            }
            Expr::Closure(closure) => {
                self.closures += 1;
                self.scoped(|this| visit_mut::visit_expr_closure_mut(this, closure));
                self.closures -= 1;
            }
            Expr::Macro(it) => match self.expand(&mut it.mac) {
                Ok(expansion) => expansion.into_iter().for_each(|tokens| *expr = Expr::Verbatim(tokens)),
                Err(error) => self.facts.errors.push(error),
            },
            _ => {
                match &*expr {
                    Expr::Await(it) => self.step(&it.await_token),
                    Expr::Break(it) => self.jump(it.label.as_ref()),
                    Expr::Continue(it) => self.jump(it.label.as_ref()),
                    Expr::Return(_) => self.facts.takes_steps |= self.closures == 0,
                    Expr::Try(it) if self.closures == 0 => {
                        self.refuse(
                            &it.question_token,
                            "`?` is not supported in a proctype: use `let .. else` or `match`",
                        );
                    }
                    Expr::Async(it) => self.refuse(&it.async_token, "an `async` block is not supported: use `spawn!`"),
                    Expr::Unsafe(it) => {
                        self.refuse(&it.unsafe_token, "an `unsafe` block is not supported: call a function")
                    }
                    _ => {}
                }
                visit_mut::visit_expr_mut(self, expr);
            }
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Local(local) => {
                local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
                self.visit_pat_mut(&mut local.pat);
            }
            Stmt::Macro(it) => {
                *statement =
                    Stmt::Expr(syn::ExprMacro { attrs: it.attrs.clone(), mac: it.mac.clone() }.into(), it.semi_token);
                self.visit_stmt_mut(statement);
            }
            Stmt::Expr(expr, _) => self.visit_expr_mut(expr),
            Stmt::Item(_) => {}
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        if matches!(field.expr, Expr::Verbatim(_)) {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| visit_mut::visit_arm_mut(this, arm));
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        self.inner.extend(syntax::bindings(pattern).iter().map(|binding| binding.ident.to_string()));
    }
}
