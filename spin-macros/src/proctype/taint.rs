//! Guesses from syntax about where handles may be. In doubt they say yes, which only splits a statement into more steps.
//! A wrong no is caught when the step runs.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, Type};

const STANDARD: &[&str] = &[
    "bool",
    "char",
    "str",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "usize",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "isize",
    "f32",
    "f64",
    "static",
    "std",
    "core",
    "cmp",
    "mem",
    "iter",
    "collections",
    "String",
    "Vec",
    "VecDeque",
    "Box",
    "BTreeMap",
    "BTreeSet",
    "Option",
    "Result",
    "Some",
    "Ok",
    "Err",
    "Range",
    "RangeInclusive",
    "drop",
];

/// Every name in `tokens`.
pub(super) fn identifiers(tokens: TokenStream) -> Vec<String> {
    let each = |token| match token {
        TokenTree::Ident(ident) => vec![ident.to_string()],
        TokenTree::Group(group) => identifiers(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(each).collect()
}

/// Whether a value of this type may be or hold a handle.
pub(super) fn may_hold_handle(ty: &impl ToTokens) -> bool {
    identifiers(ty.to_token_stream()).iter().any(|name| !STANDARD.contains(&&**name))
}

/// Whether calling this function may create a handle.
pub(super) fn may_create_handle(function: &syn::Path) -> bool {
    let is_constructor = |segment: &syn::PathSegment| segment.ident.to_string().starts_with(char::is_uppercase);
    !STANDARD.contains(&&*function.segments[0].ident.to_string())
        && !function.segments.last().is_some_and(is_constructor)
}

/// `T`, if the type is spelt `name<T>`.
pub(super) fn argument_of<'t>(name: &str, ty: &'t Type) -> Option<&'t Type> {
    let segment = match ty {
        Type::Path(path) => path.path.segments.last().filter(|segment| segment.ident == name)?,
        Type::Group(group) => return argument_of(name, &group.elem),
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    if let GenericArgument::Type(argument) = arguments.args.first()? { Some(argument) } else { None }
}

/// Whether the header of a compound statement borrows mutably. Such a borrow cannot be kept from step to step.
pub(super) fn borrows_mutably(header: &impl ToTokens) -> bool {
    let tokens = header.to_token_stream();
    let text = tokens.to_string().replace(' ', "");
    text.contains("&mut") || text.contains("refmut") || identifiers(tokens).iter().any(|name| name.ends_with("_mut"))
}
