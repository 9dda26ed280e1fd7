//! `#[proctype]`: from a function to an automaton.
//!
//! The passes: [`lower`] cuts the body into a [`graph`] of edges, asking [`scan`] what each piece of syntax does and
//! [`borrows`] where not to cut; [`liveness`] finds which locals each edge must hand on; [`emit`] writes a closure for
//! each edge, and [`definition`] the items around those. None of them knows a type. They leave those to the compiler,
//! which infers them across the closures since all are in one function.

mod borrows;
mod captures;
mod control;
mod definition;
mod emit;
mod futures;
mod graph;
mod liveness;
mod lower;
mod operands;
mod outside;
mod scan;
mod scopes;
mod select;
mod signature;
mod statement;
mod syntax;
mod taint;
mod views;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, ImplItem, Item, ItemFn, ItemImpl, parse_quote};

pub(crate) use self::control::boolean;
use self::signature::Signature;
pub(crate) use self::syntax::mentions_bindings;
use crate::text::{self, Rebuilt};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expand = || {
        let facade = facade(arguments)?;
        let private = quote!(#facade::__private);
        match syn::parse2(item)? {
            Item::Fn(item) => function(&item, enclosing_impl(&item).as_ref(), &private),
            Item::Impl(block) => Ok(methods(block, &private)),
            other => Err(Error::new_spanned(other, "`#[proctype]` goes on a function, a method or an `impl`")),
        }
    };
    expand().unwrap_or_else(Error::into_compile_error)
}

fn function(function: &ItemFn, owner: Option<&ItemImpl>, private: &TokenStream) -> syn::Result<TokenStream> {
    let signature = Signature::of(&function.sig, owner)?;
    let body = match taint::identifiers(quote!(#function)).iter().any(|it| it == "JoinSet") {
        true => syn::parse2(futures::with_spawns(function.block.to_token_stream()))?,
        false => function.block.clone(),
    };
    // With mistakes in its body the function is still declared, so that its callers have none.
    let build = lower::function(&body, &signature.parameters, signature.output.as_ref(), private)
        .and_then(|graph| emit::build(&graph, Some(text(function)), private))
        .unwrap_or_else(Error::into_compile_error);
    Ok(definition::emit(function, &signature, private, &syntax::rename_self(build)))
}

/// The header of the `impl` that `function` is in. An attribute is shown only its own item, so this reads the file.
fn enclosing_impl(function: &ItemFn) -> Option<ItemImpl> {
    syn::parse_str(&(text::enclosing_header(function.sig.fn_token.span)? + "{}")).ok()
}

/// Expands the methods of `block` that have the attribute. This serves where the file cannot be read.
fn methods(mut block: ItemImpl, private: &TokenStream) -> TokenStream {
    let is_ours = |it: &syn::Attribute| it.path().segments.last().is_some_and(|it| it.ident == "proctype");
    let expand = |item| match item {
        ImplItem::Fn(syn::ImplItemFn { mut attrs, vis, sig, block: body, .. }) if attrs.iter().any(is_ours) => {
            attrs.retain(|it| !is_ours(it));
            let expansion = function(
                &ItemFn { attrs, vis, modifiers: Default::default(), sig, block: Box::new(body) },
                Some(&block),
                private,
            );
            ImplItem::Verbatim(expansion.unwrap_or_else(Error::into_compile_error))
        }
        other => other,
    };
    block.items = block.items.iter().cloned().map(expand).collect();
    block.into_token_stream()
}

/// The line on which `function` starts, and its text for reports. The body keeps its comments where it can.
fn text(ItemFn { vis, sig, block, .. }: &ItemFn) -> (u32, String) {
    let Rebuilt { first_line, text: head, .. } = Rebuilt::new(quote!(#vis #sig));
    let braces = block.brace_token.span.join();
    let body = braces.source_text().unwrap_or_else(|| Rebuilt::new(quote!(#block)).text);
    let space = match (braces.start().line + 1).checked_sub(first_line as usize + head.lines().count()) {
        Some(0) => " ".to_owned(),
        Some(lines) => "\n".repeat(lines) + &" ".repeat(braces.start().column),
        // Another macro has put the two together, and it is the body that steps cite.
        None => return (braces.start().line as u32, body),
    };
    (first_line, head + &space + &body)
}

/// The path of `spin-dsl`, unless `#[proctype(crate = path)]` gives another.
///
/// An attribute has no `$crate`. So the path is relative, and the prelude brings the crate into scope under this name,
/// whatever the user's manifest calls it. Reading that manifest would add a TOML parser to every first build.
fn facade(arguments: TokenStream) -> syn::Result<syn::Path> {
    let mut facade = parse_quote!(spin_dsl);
    let parser = syn::meta::parser(|meta| {
        if !meta.path.is_ident("crate") {
            return Err(meta.error("the only argument of `#[proctype]` is `crate = path`"));
        }
        facade = meta.value()?.parse()?;
        Ok(())
    });
    syn::parse::Parser::parse2(parser, arguments)?;
    Ok(facade)
}
