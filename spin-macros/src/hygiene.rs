//! The names and paths by which generated code stays apart from the user's.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;

/// A local of the generated code, which the user's code cannot see or shadow.
pub(crate) fn ours(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Splits the input of a function-like macro into the path of the facade's hidden module, and the user's tokens.
pub(crate) fn split_crate(input: TokenStream) -> (TokenStream, TokenStream) {
    let mut tokens = input.into_iter();
    let facade = tokens.next();
    (quote!(#facade::__private), tokens.collect())
}

/// `path`, which still resolves as it did, but whose errors the compiler reports at `span`.
pub(crate) fn located_at(path: TokenStream, span: Span) -> TokenStream {
    let locate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    path.into_iter().map(locate).collect()
}
