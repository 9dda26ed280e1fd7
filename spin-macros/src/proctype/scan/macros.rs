//! The macro calls in an expression: our keywords, which are expanded, and the user's, which are looked into.

use std::mem;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, Macro};

use super::{Scanner, Surroundings, Within, scan};
use crate::hygiene::ours;
use crate::proctype::graph::{Role, Spawner, Var};
use crate::proctype::syntax::{self, Arguments};
use crate::proctype::{captures, control, emit, taint, views};
use crate::select::{Kind, Select};

impl Scanner<'_> {
    fn choose(&mut self, mut items: Expr, span: Span) -> TokenStream {
        let (private, chosen) = (self.surroundings.private, ours("chosen"));
        let (has_items, awaits) = (syntax::has_items(&items), self.preview(&items).facts.awaits);
        self.visit_expr_mut(&mut items);
        self.certain += 1;
        self.facts.volatile = true;
        self.facts.may_block |= !has_items && self.within == Within::Edge;
        // A choice among nothing waits until there is something, so finding the items is part of it.
        let choose = match has_items || awaits {
            true => quote_spanned!(span=> #private::choose_among(#items, #has_items)),
            false => quote_spanned!(span=> #private::choose(#private::Test::for_choice(), #items)),
        };
        let blocked = emit::blocked();
        let picked = quote!({ #private::picked((&#private::Probe::of(&#chosen)).__spin_shown(&#chosen)); #chosen });
        match self.within {
            Within::Edge => quote!((match #choose { ::core::option::Option::Some(#chosen) => #picked, _ => #blocked })),
            _ => quote!((match #private::or_unwind(#choose) { #chosen => #picked })),
        }
    }

    fn spawn(&mut self, mut process: Expr, span: Span) -> syn::Result<TokenStream> {
        let name = Ident::new(&format!("spawner{}", self.number()), span.resolved_at(Span::mixed_site()));
        let (step, Surroundings { private, vars, is_emitted, .. }) = (emit::step(), self.surroundings);
        self.certain += 1;
        self.facts.volatile = true;
        self.facts.tainted = true;
        let Expr::Async(block) = syntax::bare(&process) else {
            self.visit_expr_mut(&mut process);
            self.facts.spawners.push(Spawner { name: name.clone(), block: None });
            return Ok(quote_spanned!(span=> #name.spawn(#step, #process)));
        };
        if block.capture.is_none() {
            return Err(Error::new(block.async_token.span, "a new process cannot borrow: write `async move`"));
        }
        // What the expression binds around the block can be captured too.
        let bound = |name: &String| {
            let (ident, role) = (Ident::new(name, block.async_token.span), Role::Owned);
            Var { ident, role, mutable: true, ty: None, name: None, tainted: true, is_pointer: false, depth: 0 }
        };
        let all: Vec<_> = vars.iter().cloned().chain(self.inner.iter().map(bound)).collect();
        let visible: Vec<_> = self.surroundings.visible.iter().copied().chain(vars.len()..all.len()).collect();
        let surroundings = Surroundings { vars: &all, visible: &visible, is_emitted: false, ..self.surroundings };
        let uses = scan(surroundings, &mut syntax::block(&block.block.stmts)).uses;
        self.facts.uses.extend(uses.range(..vars.len()));
        if !is_emitted {
            return Ok(quote!(()));
        }
        let (arguments, build) =
            captures::lower(&block.block, &Vec::from_iter(uses.iter().map(|&it| &all[it])), private)?;
        self.facts.spawners.push(Spawner { name: name.clone(), block: Some(build) });
        Ok(quote_spanned!(span=> #name.start(#step, #arguments)))
    }

    /// A `select!` that is not cut.
    fn select(&mut self, mut select: Select, span: Span) -> TokenStream {
        for arm in &mut select.arms {
            arm.condition.iter_mut().chain(&mut arm.operand).for_each(|part| self.visit_expr_mut(part));
            if let Some(operand) = &mut arm.operand {
                self.poll(operand);
            }
            self.scoped(|this| {
                this.visit_pat_mut(&mut arm.pattern.clone());
                if let Some(guard) = &mut arm.guard {
                    this.visit_expr_mut(guard);
                }
            });
        }
        self.note_wait();
        self.facts.must_cut |= self.within == Within::Edge;
        self.facts.is_ranked |=
            select.is_biased || select.arms.iter().any(|it| matches!(it.kind, Kind::Else | Kind::Stuck));
        let mut whole: syn::ExprMatch = syn::parse2(select.around(&quote!(()))).expect("it is a `match`");
        if self.surroundings.is_emitted {
            *whole.expr = Expr::Verbatim(select.wait(self.surroundings.private, None, span));
        }
        let mut whole = Expr::Match(whole);
        self.compound(&mut whole);
        whole.into_token_stream()
    }

    /// What to put in the place of a macro, if anything.
    pub(super) fn expand(&mut self, mac: &mut Macro) -> syn::Result<Option<TokenStream>> {
        let (private, span) = (self.surroundings.private, mac.path.span());
        let keyword = syntax::keyword(mac, private);
        self.facts.keywords.extend(keyword.and(mac.path.get_ident()).cloned());
        Ok(Some(match keyword {
            Some("choose") => self.choose(mac.parse_body()?, span),
            Some("spawn") => {
                self.facts.calls = true;
                self.spawn(mac.parse_body()?, span)?
            }
            Some("atomic") => {
                let (mut block, outer) = (syntax::block_of(mac)?, mem::replace(&mut self.surroundings.atomic, true));
                self.visit_block_mut(&mut block);
                self.surroundings.atomic = outer;
                self.certain += 1;
                self.facts.splits |= self.within == Within::Edge;
                let (views, guard, value) = (self.views_in(&block), ours("_atomic"), ours("value"));
                let publish = views::publish(if outer { &[] } else { &views }, private);
                quote!({ let #guard = #private::Atomic::begin(); let #value = #block; #publish #value })
            }
            Some("wait") if self.within == Within::Edge => {
                let mut condition: Expr = mac.parse_body()?;
                self.visit_expr_mut(&mut condition);
                self.facts.may_block = true;
                self.facts.takes_steps = true;
                self.certain += 1;
                let (condition, blocked) = (control::boolean(&condition), emit::blocked());
                let test = quote_spanned!(span=> #private::Test::for_wait());
                quote!((if !#test.passes(#condition) { #blocked }))
            }
            Some("select") if self.within != Within::Closure => {
                self.select(Select::new(mac.tokens.clone(), span)?, span)
            }
            Some(_) => {
                if self.within != Within::Edge {
                    self.refuse(
                        &mac.path,
                        "this needs a place of its own, which a closure or an `async` block has only \
                        in `spawn!`: put it in a `#[proctype]`, and await that",
                    );
                }
                (self.facts.must_cut, self.facts.has_marks) = (true, true);
                return Ok(None);
            }
            None if syntax::is_join(mac) || syntax::name(mac) == "pin" && self.within != Within::Closure => {
                self.poll_arguments(mac);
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

    /// Visits a `join!`, a `try_join!` or a `pin!`, whose arguments are futures.
    fn poll_arguments(&mut self, mac: &mut Macro) {
        let mut tokens = mac.tokens.clone().into_iter();
        let is_biased =
            tokens.clone().nth(1).is_some_and(|it| matches!(it, TokenTree::Punct(it) if it.as_char() == ';'));
        let prefix: TokenStream = tokens.by_ref().take(if is_biased { 2 } else { 0 }).collect();
        let Some(mut arguments) = Arguments::of(&Macro { tokens: tokens.collect(), ..mac.clone() }) else {
            return self.foreign(mac);
        };
        for argument in &mut arguments.exprs {
            self.visit_expr_mut(argument);
            self.poll(argument);
        }
        mac.tokens = prefix.into_iter().chain(arguments.tokens()).collect();
        self.facts.calls = true;
        if syntax::is_join(mac) {
            self.note_wait();
        }
    }

    /// Visits a macro that is none of our keywords.
    fn foreign(&mut self, mac: &mut Macro) {
        let Some(mut arguments) = Arguments::of(mac).filter(|_| syntax::is_transparent(mac)) else {
            let doubtful = self.doubtful;
            self.tokens(mac.tokens.clone());
            let (names, is_own) = (taint::identifiers(mac.tokens.clone()), self.within == Within::Edge);
            if names.iter().any(|it| it == "break" || it == "continue") && is_own && self.targets.is_empty() {
                self.refuse(&mac.path, "`#[proctype]` cannot see into this macro: bind what jumps with `let` first");
            }
            let is_inert = syntax::is_standard(mac, &["matches", "cfg", "line", "file", "stringify", "concat"]);
            self.facts.awaits |= is_own && names.iter().any(|it| it == "await");
            self.facts.returns |= is_own && is_inert && mac.tokens.to_string().contains('?');
            self.facts.has_foreign_macro |= is_own && !is_inert;
            self.facts.calls = true;
            self.facts.volatile |= self.doubtful > doubtful;
            return;
        };
        // The message would otherwise quote the condition as it is rewritten.
        if let ([condition], true) = (&arguments.exprs[..], syntax::is_standard(mac, &["assert", "debug_assert"])) {
            let text = syntax::cite(condition).text.replace('{', "{{").replace('}', "}}");
            let message = syn::LitStr::new(&format!("assertion failed: {text}"), mac.path.span());
            arguments.exprs.push(syn::parse_quote!(#message));
        }
        for argument in &mut arguments.exprs {
            match argument {
                Expr::Lit(literal) => self.tokens(literal.to_token_stream()),
                Expr::Assign(named) => self.place(&mut named.right),
                _ if syntax::name(mac) == "vec" => self.visit_expr_mut(argument),
                _ => self.place(argument),
            }
        }
        mac.tokens = arguments.tokens();
    }

    /// Takes every name in `tokens` for a mention.
    pub(super) fn tokens(&mut self, tokens: TokenStream) {
        let mut dots = 0;
        for token in tokens {
            let names = match &token {
                TokenTree::Group(group) => {
                    self.tokens(group.stream());
                    Vec::new()
                }
                _ if dots == 1 => Vec::new(),
                _ => syntax::mentioned(token.clone().into()),
            };
            for name in names {
                self.facts.volatile |= matches!(self.mention(&name), Some(Role::Shared(_)));
            }
            dots = if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.') { dots + 1 } else { 0 };
        }
    }
}
