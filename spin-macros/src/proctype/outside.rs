//! Shows the run time what a step uses, so that it can refuse state that the checker cannot see.
//!
//! The macro knows no types. So each call gets a `UseSite` for its receiver and for the places among its arguments, right
//! where it stands. The compiler then resolves names, shadowing and `cfg` for them as it does for the call.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprPath, Item, Macro, Pat, Stmt, Token};

use super::graph::{Citation, Role, Var};
use super::{emit, syntax, taint};
use crate::hygiene::{located_at, ours};
use crate::text::Rebuilt;

/// Functions with these in their path may read a clock, be random or start a thread. Their types tell whether they do.
const SUSPECTS: [&str; 9] = ["elapsed", "fastrand", "now", "now_utc", "rand", "random", "rng", "spawn", "thread_rng"];

/// Adds the sites to the code of one step.
pub(super) struct UseSites<'a> {
    private: &'a TokenStream,
    locals: BTreeSet<String>,
    parameters: BTreeSet<String>,
    /// What its block starts with in `build`. The statics are inspected there too, so that their values can be watched.
    items: &'a mut Vec<Item>,
    /// Whether a name here may mean something else there, or nothing.
    is_nested: bool,
    /// Whether this is the argument of a macro that may match or print its tokens, and so is changed as little as can be.
    in_macro: bool,
    count: usize,
}

impl<'a> UseSites<'a> {
    pub(super) fn new<'v>(
        private: &'a TokenStream,
        visible: impl Iterator<Item = &'v Var> + Clone,
        items: &'a mut Vec<Item>,
    ) -> Self {
        let name = |var: &Var| var.ident.to_string();
        let parameters = visible
            .clone()
            .filter(|var| matches!(var.role, Role::Parameter(_) | Role::Borrowed(_)))
            .map(name)
            .collect();
        let locals = visible.map(name).collect();
        Self { private, locals, parameters, items, is_nested: false, in_macro: false, count: 0 }
    }

    pub(super) fn add_to(mut self, mut code: Expr) -> Expr {
        self.is_nested = taint::identifiers(code.to_token_stream()).iter().any(|word| word == "cfg");
        self.visit_expr_mut(&mut code);
        code
    }

    /// Adds the sites for looping over `items`.
    pub(super) fn add_to_loop(&mut self, items: &mut Expr) {
        let sites = self.places_in(items);
        self.put_before(items, sites);
    }

    fn put_before(&self, expr: &mut Expr, sites: TokenStream) {
        if !sites.is_empty() {
            let attributes = match expr {
                Expr::Call(syn::ExprCall { attrs, .. }) | Expr::MethodCall(syn::ExprMethodCall { attrs, .. }) => {
                    std::mem::take(attrs)
                }
                _ => Vec::new(),
            };
            let ty = self.site_type(expr);
            *expr = Expr::Verbatim(quote_spanned!(glue(expr)=> #(#attributes)* #ty::after({ #sites }, #expr)));
        }
    }

    /// Errors about a call cite its first token, so the path that goes in front of `expr` lies where that does.
    fn site_type(&self, expr: &Expr) -> TokenStream {
        let private = self.private;
        located_at(quote!(#private::UseSite), expr.span())
    }

    fn site(&mut self, used: &Expr, method: &str, is_outside: bool) -> TokenStream {
        let (private, cited) = (self.private, syntax::cite(used));
        let (name, line) = (cited.text, cited.line);
        self.count += 1;
        quote!({
            static SITE: #private::UseSite = #private::UseSite::new(#name, ::core::file!(), #line, #method, #is_outside);
            &SITE
        })
    }

    /// The sites of the places that `argument` hands over, whole or borrowed.
    fn places_in(&mut self, argument: &Expr) -> TokenStream {
        match syntax::bare(argument) {
            // An attribute may be a `cfg` that takes it away.
            _ if !syntax::leading_attributes(argument).is_empty() => TokenStream::new(),
            Expr::Reference(borrow) => match &*borrow.expr {
                Expr::Path(path) if is_constant(path) => self.place(&borrow.expr, "").unwrap_or_default(),
                borrowed => self.places_in(borrowed),
            },
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                elems.iter().map(|element| self.places_in(element)).collect()
            }
            // It may be a generic function, which has no type by itself.
            Expr::Path(path) if self.in_macro || !is_constant(path) && !self.is_in(&self.locals, path) => {
                TokenStream::new()
            }
            place => self.place(place, "").unwrap_or_default(),
        }
    }

    fn is_in(&self, names: &BTreeSet<String>, path: &ExprPath) -> bool {
        path.path.get_ident().is_some_and(|name| names.contains(&name.to_string()))
    }

    /// The site of a `place` that starts with a variable, a static or a constant. It is never evaluated.
    fn place(&mut self, place: &Expr, method: &str) -> Option<TokenStream> {
        let (private, mut copy) = (self.private, place.clone());
        let root = root(&mut copy);
        let Expr::Path(path) = root.clone() else { return None };
        let is_whole = matches!(syntax::bare(place), Expr::Path(_));
        let is_outside = !is_whole || is_constant(&path) || self.is_in(&self.parameters, &path);
        if is_constant(&path) {
            self.inspect(&path);
            *root = Expr::Verbatim(quote!((*&#path)));
        } else if is_capitalised(path.path.get_ident()?) || self.in_macro && is_whole {
            return None;
        }
        let (site, ty) = (self.site(place, method, is_outside), ours("ty"));
        Some(quote! {
            let #ty = ::core::marker::PhantomData;
            if false { #private::UseSite::infer(#ty, &raw const #copy) }
            #private::UseSite::place(#site, #ty);
        })
    }

    /// Gives a site to a `receiver` that is the result of a call, or a field of one. `written` is how the user has it.
    fn result(&mut self, receiver: &mut Expr, written: &Expr, method: &str) {
        let (mut part, value) = (receiver.clone(), ours("value"));
        let is_call = matches!(root(&mut written.clone()), Expr::Call(_) | Expr::MethodCall(_));
        *root(&mut part) = Expr::Verbatim(quote!((*#value)));
        // The closure would capture an index.
        if is_call && !self.in_macro && !part.to_token_stream().to_string().contains('[') {
            let (site, call) = (self.site(written, method, false), root(receiver));
            let ty = self.site_type(call);
            *call = Expr::Verbatim(quote_spanned!(glue(call)=> #ty::value(#site, #call, |#value| &raw const #part)));
        }
    }

    fn inspect(&mut self, path: &ExprPath) {
        if !self.is_nested && !self.is_in(&self.locals, path) {
            let (private, body, Citation { line, text }) = (self.private, emit::body(), syntax::cite(path));
            self.items.push(Item::Verbatim(quote! {
                #body.inspect(__PROCTYPE_NAME, |inspection| {
                    inspection.value(#text, #line, &#path, (&#private::Probe::of(&#path)).__spin_shown(&#path));
                });
            }));
        }
    }

    fn is_suspect(&self, function: &ExprPath) -> bool {
        let words = || function.path.segments.iter().map(|segment| &segment.ident);
        words().any(|word| SUSPECTS.iter().any(|suspect| word == suspect))
            && words().next_back().is_some_and(|last| !is_capitalised(last))
            && !self.is_in(&self.locals, function)
    }
}

impl VisitMut for UseSites<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let mut sites = TokenStream::new();
        match expr {
            Expr::Verbatim(tokens) => {
                if let Ok(parsed) = syn::parse2(tokens.clone()) {
                    *expr = parsed;
                    return self.visit_expr_mut(expr);
                }
            }
            Expr::Path(function) if !self.in_macro && self.is_suspect(function) => {
                let last = function.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
                let (site, ty) = (self.site(expr, &last, false), self.site_type(expr));
                *expr = Expr::Verbatim(quote_spanned!(glue(expr)=> #ty::function(#site, #expr)));
                return;
            }
            Expr::MethodCall(call) => {
                let (method, written) = (call.method.to_string(), call.receiver.clone());
                sites.extend(self.place(&written, &method));
                sites.extend(call.args.iter().map(|it| self.places_in(it)));
                visit_mut::visit_expr_method_call_mut(self, call);
                self.result(&mut call.receiver, &written, &method);
                return self.put_before(expr, sites);
            }
            // A constructor uses nothing, may be a pattern in a macro, and keeps alive the temporaries that it borrows.
            Expr::Call(call) if !matches!(&*call.func, Expr::Path(it) if is_capitalised(last(it))) => {
                sites.extend(call.args.iter().map(|it| self.places_in(it)));
            }
            Expr::ForLoop(it) => {
                visit_mut::visit_expr_for_loop_mut(self, it);
                return self.add_to_loop(&mut it.expr);
            }
            // These are evaluated by the compiler.
            Expr::Const(_) => return,
            Expr::Repeat(it) => return self.visit_expr_mut(&mut it.expr),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
        self.put_before(expr, sites);
    }

    fn visit_macro_mut(&mut self, mac: &mut Macro) {
        let (outer, count, written) = ((self.is_nested, self.in_macro), self.count, mac.tokens.clone());
        if !syntax::is_transparent(mac) && !syntax::is_standard(mac, &["matches"]) {
            (self.is_nested, self.in_macro) = (true, true);
        }
        let mut arguments = 0;
        // Whatever parses as an expression is taken for one.
        let rewrite = |input: ParseStream<'_>| {
            let mut tokens = TokenStream::new();
            while !input.is_empty() {
                if input.fork().parse::<Expr>().is_ok() {
                    let mut argument = input.parse()?;
                    self.visit_expr_mut(&mut argument);
                    argument.to_tokens(&mut tokens);
                    arguments += 1;
                } else {
                    tokens.extend([input.parse::<TokenTree>()?]);
                }
            }
            Ok(tokens)
        };
        let rewritten = rewrite.parse2(written.clone());
        (self.is_nested, self.in_macro) = outer;
        let Ok(tokens) = rewritten else { return };
        if self.count == count || syntax::name(mac) == "stringify" {
            return;
        }
        mac.tokens = tokens;
        if arguments == 1 && syntax::is_standard(mac, &["assert", "debug_assert"]) {
            let condition = Rebuilt::new(written).text.split_whitespace().collect::<Vec<_>>().join(" ");
            let comma = (!condition.ends_with(',')).then(<Token![,]>::default);
            let message = format!("assertion failed: {}", condition.trim_end_matches(','));
            mac.tokens.extend(quote!(#comma "{}", #message));
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let may_declare = |statement: &Stmt| match statement {
            Stmt::Macro(syn::StmtMacro { mac, .. }) | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => {
                !syntax::is_transparent(mac)
            }
            statement => matches!(statement, Stmt::Item(_)),
        };
        let outer = self.is_nested;
        self.is_nested |= block.stmts.iter().any(may_declare);
        visit_mut::visit_block_mut(self, block);
        self.is_nested = outer;
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if let Pat::Guard(guarded) = pattern {
            return syn::visit_mut::visit_pat_guard_mut(self, guarded);
        }
        self.locals.extend(syntax::bindings(pattern).iter().map(|binding| binding.ident.to_string()));
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}

/// The span of our code around `expr`.
fn glue(expr: &Expr) -> Span {
    expr.span().resolved_at(Span::mixed_site())
}

/// What a place is a part of.
fn root(place: &mut Expr) -> &mut Expr {
    match place {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_) | syn::UnOp::Not(_), .. }) => place,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. }) => root(inner),
        _ => place,
    }
}

fn last(path: &ExprPath) -> &Ident {
    &path.path.segments.last().expect("a path has a segment").ident
}

fn is_capitalised(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// Whether `path` is spelt like a static, or a constant that belongs to no type.
fn is_constant(path: &ExprPath) -> bool {
    let is_free = path.qself.is_none() && path.path.segments.iter().rev().skip(1).all(|it| !is_capitalised(&it.ident));
    is_free && is_capitalised(last(path)) && !last(path).to_string().contains(char::is_lowercase)
}
