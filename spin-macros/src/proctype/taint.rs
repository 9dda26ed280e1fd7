//! Guesses from syntax about where handles may be. They decide only where to cut, so a wrong one costs states.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, Type};

/// Names from the standard library that neither are nor create handles.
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

pub(super) const POINTERS: [&str; 2] = ["Arc", "Box"];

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
    !STANDARD.contains(&&*function.segments[0].ident.to_string()) && !is_constructor(function)
}

/// Whether `function` is by convention a variant or a tuple struct.
pub(super) fn is_constructor(function: &syn::Path) -> bool {
    function.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase))
}

/// Whether `body` seems to create a lock or a channel.
pub(super) fn may_create_object(body: TokenStream) -> bool {
    let creators =
        ["Arc", "Barrier", "CancellationToken", "Condvar", "Mutex", "Notify", "OnceCell", "RwLock", "Semaphore"];
    let names = identifiers(body);
    names.iter().any(|name| ["channel", "unbounded_channel", "async"].contains(&&**name))
        || names.windows(2).any(|pair| creators.contains(&&*pair[0]) && pair[1] == "new")
}

pub(super) fn is_pointer(ty: &Type) -> bool {
    match ty {
        Type::Reference(it) => is_pointer(&it.elem),
        _ => POINTERS.iter().any(|name| argument_of(name, ty).is_some()),
    }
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

/// Whether there is a mutable borrow anywhere in `header`.
pub(super) fn borrows_mutably(header: &impl ToTokens) -> bool {
    let tokens = header.to_token_stream();
    let text = tokens.to_string().replace(' ', "");
    text.contains("&mut") || text.contains("refmut") || identifiers(tokens).iter().any(|name| name.ends_with("_mut"))
}
