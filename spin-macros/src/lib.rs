//! The procedural macros of spin-dsl. Users reach them through `spin-dsl`, which documents them.
//!
//! Each function-like macro is called by a `macro_rules!` there, which puts `$crate` first so that the dependency may
//! be renamed.

#![forbid(unsafe_code)]

mod domain;
mod hygiene;
mod ltl;
mod module;
mod proctype;
mod promela;
mod select;
mod text;

use proc_macro::TokenStream;

/// See `spin_dsl::promela!`.
#[proc_macro]
pub fn promela(input: TokenStream) -> TokenStream {
    promela::inline(input.into()).into()
}

/// See `spin_dsl::include_promela!`.
#[proc_macro]
pub fn include_promela(input: TokenStream) -> TokenStream {
    promela::include(input.into()).into()
}

/// See `spin_dsl::ltl!`.
#[proc_macro]
pub fn ltl(input: TokenStream) -> TokenStream {
    ltl::expand(input.into()).into()
}

/// See `spin_dsl::module!`.
#[proc_macro]
pub fn module(input: TokenStream) -> TokenStream {
    module::expand(input.into()).into()
}

/// See `spin_dsl::select!`.
#[proc_macro]
pub fn select(input: TokenStream) -> TokenStream {
    select::expand(input.into()).into()
}

/// See `spin_dsl::Domain`.
#[proc_macro_derive(Domain, attributes(domain))]
pub fn domain(item: TokenStream) -> TokenStream {
    domain::expand(item.into()).into()
}

/// See `spin_dsl::proctype`.
#[proc_macro_attribute]
pub fn proctype(arguments: TokenStream, item: TokenStream) -> TokenStream {
    proctype::expand(arguments.into(), item.into()).into()
}
