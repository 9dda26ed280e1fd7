//! Keeps the direct uses of `Shared` parameters apart from the other operations of their edge.
//!
//! From its first `&mut` until it is published, such a parameter joins all operations into one. So that span is made as
//! short as syntax allows: the arguments of a call on the parameter go first, and publishing follows at once.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::syntax;

/// Makes known what has been written through `views`.
pub(super) fn publish(views: &[Ident], private: &TokenStream) -> TokenStream {
    quote!(#(#private::SharedParameter::publish(&#views);)*)
}

/// Goes between two statements of one edge, so that their direct uses are two operations.
pub(super) fn separate(views: &[Ident], private: &TokenStream) -> TokenStream {
    let publish = publish(views, private);
    quote!(#publish #private::next_statement();)
}

/// Goes before code that `may_write` through a borrow, which could come from a guard.
pub(super) fn separate_write(may_write: bool, private: &TokenStream) -> Option<TokenStream> {
    may_write.then(|| quote!(#private::may_write();))
}

/// Goes at the start of a closure that is part of its statement.
pub(super) fn separate_calls(views: &[Ident], private: &TokenStream) -> TokenStream {
    let publish = publish(views, private);
    quote!(#publish #private::next_call();)
}

/// `expr`, and then the publishing of `view`.
pub(super) fn then_publish(expr: &Expr, view: &Ident, private: &TokenStream) -> Expr {
    Expr::Verbatim(quote_spanned!(expr.span()=> #private::first(#expr, #private::SharedParameter::publish(&#view))))
}

/// The arguments and indices in the chain of methods or the assignment `expr`, in the order of their evaluation.
pub(super) fn arguments(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::MethodCall(it) => arguments(&mut it.receiver).into_iter().chain(&mut it.args).collect(),
        Expr::Index(it) => arguments(&mut it.expr).into_iter().chain([&mut *it.index]).collect(),
        Expr::Assign(syn::ExprAssign { left, right, .. }) | Expr::Binary(syn::ExprBinary { left, right, .. }) => {
            [&mut **right].into_iter().chain(arguments(left)).collect()
        }
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. }) => arguments(inner),
        _ => Vec::new(),
    }
}

/// Evaluates the [`arguments`] of `expr` that are `early` before the rest of it.
pub(super) fn hoist(expr: &mut Expr, early: &[bool]) {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for (argument, _) in arguments(expr).into_iter().zip(early).filter(|(_, is_early)| **is_early) {
        let name = format_ident!("__argument{}", names.len(), span = argument.span().resolved_at(Span::mixed_site()));
        values.push(std::mem::replace(argument, syn::parse_quote!(#name)));
        names.push(name);
    }
    *expr = Expr::Verbatim(quote!(::core::convert::identity(match (#(#values,)*) { (#(#names,)*) => #expr })));
}

/// The name that the chain of methods or the assignment `expr` starts from.
pub(super) fn subject(expr: &Expr) -> Option<&Ident> {
    let start = match expr {
        Expr::MethodCall(it) => &it.receiver,
        Expr::Assign(it) => &it.left,
        Expr::Binary(it) if syntax::is_assignment(it.op) => &it.left,
        _ => return None,
    };
    if let Expr::Path(path) = syntax::root(start) { path.path.get_ident() } else { None }
}
