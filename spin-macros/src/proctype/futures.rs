//! Guesses from syntax at which locals are futures. Most cannot be stored, so the statements that use one are not cut.
//!
//! A wrong guess costs states, or fails to compile.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Local, Pat, Stmt, parse_quote};

use super::syntax;

/// The functions and methods of `spin-dsl` whose futures can be stored.
const STORABLE: &[&str] = &["acquire", "acquire_many", "acquire_owned", "lock", "notified", "sleep", "sleep_until"];

/// Functions and methods whose futures cannot be stored.
const FLEETING: &[&str] =
    &["cancelled", "changed", "closed", "join_next", "read", "recv", "reserve", "send", "tick", "write"];

/// Functions and methods that take a future.
const WRAPPERS: &[&str] = &["pin", "run_until_cancelled", "timeout", "timeout_at"];

fn callee(expr: &Expr) -> Option<String> {
    match syntax::bare(expr) {
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Call(syn::ExprCall { func, .. }) => match syntax::bare(func) {
            Expr::Path(function) => Some(function.path.segments.last()?.ident.to_string()),
            _ => None,
        },
        _ => None,
    }
}

fn calls(expr: &Expr, names: &[&str]) -> bool {
    callee(expr).is_some_and(|name| names.contains(&&*name))
}

/// Whether the arguments of `expr` must be evaluated where they stand, since one is a future.
pub(super) fn takes_future(expr: &Expr) -> bool {
    let arguments = match syntax::bare(expr) {
        Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. }) => args.len(),
        _ => 0,
    };
    calls(expr, WRAPPERS) && arguments == if calls(expr, &["timeout", "timeout_at"]) { 2 } else { 1 }
}

/// Whether `expr` seems to give a future that cannot be stored.
pub(super) fn is_fleeting(expr: &Expr) -> bool {
    matches!(syntax::bare(expr), Expr::Async(_)) || calls(expr, FLEETING) || takes_future(expr)
}

/// Has `future` be a fiber if it is a call of a proctype. Gives the name of its site, which has this `number`.
pub(super) fn poll(future: &mut Expr, private: &TokenStream, number: usize) -> Ident {
    let site = Ident::new(&format!("__site{number}"), future.span().resolved_at(Span::mixed_site()));
    *future = Expr::Verbatim(quote_spanned!(future.span()=> #private::Polls(#future).__polled(#site)));
    site
}

/// The future that `expr` pins.
fn pinned(expr: &Expr) -> Option<Expr> {
    match syntax::bare(expr) {
        Expr::Macro(it) if syntax::name(&it.mac) == "pin" => it.mac.parse_body().ok(),
        Expr::Call(call) if calls(expr, &["pin"]) => call.args.first().cloned(),
        _ => None,
    }
}

fn named(local: &Local) -> Option<(&Ident, &Expr)> {
    let Pat::Ident(name) = syntax::untyped(&local.pat) else { return None };
    Some((&name.ident, &local.init.as_ref()?.expr))
}

/// Whether `future` can be stored, as far as the `earlier` statements of its block tell.
fn is_storable(future: &Expr, earlier: &[Stmt]) -> bool {
    match (syntax::bare(future), pinned(future)) {
        (_, Some(inner)) => is_storable(&inner, earlier),
        (Expr::Macro(it), _) => syntax::name(&it.mac) == "spawn",
        // A local that no `let` of this block has made from a call is in the state already.
        (Expr::Path(path), _) => {
            earlier.iter().enumerate().rev().find_map(|(index, statement)| {
                let Stmt::Local(local) = statement else { return None };
                named(local)
                    .filter(|(name, _)| path.path.is_ident(*name))
                    .map(|it| is_storable(it.1, &earlier[..index]))
            }) != Some(false)
        }
        (future, _) => calls(future, STORABLE),
    }
}

/// `statements`, with `Box::pin` for tokio's `pin!(name);`, and for a `pin!` of what can be stored.
pub(super) fn with_boxes(statements: &[Stmt], private: &TokenStream) -> Vec<Stmt> {
    let mut all = Vec::new();
    for mut statement in statements.iter().cloned() {
        match &mut statement {
            Stmt::Macro(it) if syntax::name(&it.mac) == "pin" && it.semi_token.is_some() => {
                if let Ok(name) = it.mac.parse_body::<Ident>() {
                    statement = syn::parse_quote_spanned!(name.span()=> let mut #name = Box::pin(#name););
                }
            }
            Stmt::Local(Local { init: Some(init), .. }) => box_pins(&mut init.expr, &all, private),
            _ => {}
        }
        all.push(statement);
    }
    all
}

fn box_pins(value: &mut Expr, earlier: &[Stmt], private: &TokenStream) {
    match (pinned(value), &mut *value) {
        (Some(future), Expr::Macro(it)) if is_storable(&future, earlier) => {
            // The import of the macro stays in use.
            let path = &it.mac.path;
            *value = parse_quote!(#private::pin(#future, || _ = #path!(())));
        }
        (_, Expr::Tuple(it)) => it.elems.iter_mut().for_each(|part| box_pins(part, earlier, private)),
        _ => {}
    }
}

/// `body`, in which a `JoinSet` is given the handles of processes. Only `spawn!` can start one.
pub(super) fn with_spawns(body: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = Vec::new();
    for token in body {
        let TokenTree::Group(group) = token else {
            tokens.push(token);
            continue;
        };
        let (mut inner, span) = (with_spawns(group.stream()), group.span());
        let is_call = matches!(&tokens[..], [.., TokenTree::Punct(dot), TokenTree::Ident(it)] if dot.as_char() == '.' && it == "spawn");
        if is_call && matches!(syn::parse2(inner.clone()), Ok(Expr::Async(_) | Expr::Call(_) | Expr::MethodCall(_))) {
            inner = quote_spanned!(span=> spawn!(#inner));
        }
        tokens.push(syntax::regroup(&group, inner));
    }
    tokens.into_iter().collect()
}

/// `tokens` as the user wrote them, before [`with_spawns`]. Only a `spawn!` that it adds has the span of its parentheses.
pub(super) fn without_spawns(tokens: TokenStream) -> TokenStream {
    let restore = |token| {
        let TokenTree::Group(group) = token else { return token };
        let inner = match &Vec::from_iter(group.stream())[..] {
            [TokenTree::Ident(name), TokenTree::Punct(_), TokenTree::Group(argument)]
                if name == "spawn" && name.span().start() == argument.span().start() =>
            {
                argument.stream()
            }
            _ => group.stream(),
        };
        syntax::regroup(&group, without_spawns(inner))
    };
    tokens.into_iter().map(restore).collect()
}

/// If the statement at `index` seems to bind a future that cannot be stored, whether it surely does.
pub(super) fn holds_future(statements: &[Stmt], index: usize) -> Option<bool> {
    let (Stmt::Local(local), later) = (&statements[index], &statements[index + 1..]) else { return None };
    let (name, value) = named(local)?;
    let is_pinned = |it: &Stmt| {
        let future = if let Stmt::Local(local) = it { named(local).and_then(|it| pinned(it.1)) } else { None };
        matches!(future, Some(Expr::Path(path)) if path.path.is_ident(name))
    };
    if matches!(syntax::bare(value), Expr::Async(_)) {
        Some(true)
    } else if is_storable(value, &statements[..index]) || callee(value).is_none() && pinned(value).is_none() {
        None
    } else if takes_future(value) || pinned(value).is_some() || later.iter().any(is_pinned) {
        Some(true)
    } else {
        is_polled(name, quote!(#(#later)*), "").then_some(false)
    }
}

/// Whether `tokens` await `name`, or pass it to a macro or a function that polls it. They are the arguments of `callee`.
fn is_polled(name: &Ident, tokens: TokenStream, callee: &str) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let text = |index: usize| match tokens.get(index) {
        Some(TokenTree::Group(_)) => "()".to_owned(),
        token => token.map(ToString::to_string).unwrap_or_default(),
    };
    tokens.iter().enumerate().any(|(index, token)| {
        let (before, after) = (text(index.wrapping_sub(1)), text(index + 1));
        match token {
            TokenTree::Group(group) if before == "!" => {
                is_polled(name, group.stream(), &(text(index.wrapping_sub(2)) + "!"))
            }
            TokenTree::Group(group) => is_polled(name, group.stream(), &before),
            TokenTree::Ident(it) if it == name && before != "." => match callee {
                _ if after == "." => text(index + 2) == "await",
                "select!" => ["=", "mut"].contains(&&*before) && [",", "="].contains(&&*after),
                "join!" | "try_join!" | "pin!" => ["", ","].contains(&&*after),
                _ => WRAPPERS.contains(&callee) && after.is_empty(),
            },
            _ => false,
        }
    })
}
