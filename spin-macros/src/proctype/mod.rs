//! `#[proctype]`: from a function to an automaton.
//!
//! The passes: [`lower`] cuts the body into a [`graph`] of steps, asking [`scan`] what each piece of syntax does;
//! [`liveness`] finds which locals each step must hand on; [`emit`] writes a closure for each step. None of them knows a
//! type. They leave those to the compiler, which infers them across the closures since all are in one function.

mod control;
mod emit;
mod graph;
mod liveness;
mod lower;
mod operands;
mod outside;
mod scan;
mod select;
mod statement;
mod syntax;
mod taint;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericParam, Ident, ItemFn, Pat, PatType, ReturnType, Signature, Type, parse_quote};

use crate::text::Rebuilt;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let parts = || Ok::<_, Error>((facade(arguments)?, syn::parse2::<ItemFn>(item.clone())?));
    let (facade, mut function) = match parts() {
        Ok(parts) => parts,
        Err(error) => return error.to_compile_error(),
    };
    let (private, text) = (quote!(#facade::__private), text(&function));
    let parameters = match parameters(&mut function.sig) {
        Ok(parameters) => parameters,
        Err(error) => return error.to_compile_error(),
    };
    // With mistakes in its body the function is still declared, so that its callers have none.
    let build = match lower::function(&function, &parameters, &private) {
        Ok(graph) => emit::build(&graph, text, &private).unwrap_or_else(Error::into_compile_error),
        Err(error) => error.to_compile_error(),
    };
    constructor(&function, &parameters, &private, &build)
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

/// The parameters. Each `impl Trait` becomes a named generic, since the body must be able to spell its type.
fn parameters(signature: &mut Signature) -> syn::Result<Vec<PatType>> {
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a proctype cannot borrow its arguments: pass owned values"));
    }
    let Signature { inputs, generics, .. } = signature;
    let parameter = |(index, input): (usize, &FnArg)| {
        let FnArg::Typed(mut parameter) = input.clone() else {
            return Err(Error::new_spanned(input, "a proctype cannot be a method: pass the value as a parameter"));
        };
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = &*parameter.ty {
            let name = format_ident!("Argument{index}");
            generics.params.push(parse_quote!(#name: #bounds));
            parameter.ty = parse_quote!(#name);
        }
        Ok(parameter)
    };
    inputs.iter().enumerate().map(parameter).collect()
}

fn constructor(function: &ItemFn, parameters: &[PatType], private: &TokenStream, build: &TokenStream) -> TokenStream {
    let ItemFn { attrs, vis, sig: Signature { ident, generics, output, .. }, .. } = function;
    let name_of = |(index, parameter): (usize, &PatType)| match &*parameter.pat {
        Pat::Ident(binding) => binding.ident.clone(),
        _ => Ident::new(&format!("argument{index}"), Span::mixed_site()),
    };
    let names: Vec<_> = parameters.iter().enumerate().map(name_of).collect();
    let types: Vec<_> = parameters.iter().map(|parameter| &parameter.ty).collect();
    let values = names.iter().rfold(quote!(()), |rest, name| quote!((#name, #rest)));
    let hidden: Vec<_> = (0..names.len()).map(|index| format_ident!("__{index}", span = Span::mixed_site())).collect();
    let pattern = hidden.iter().rfold(quote!(()), |rest, name| quote!((#name, #rest)));
    let arguments = types.iter().rfold(quote!(()), |rest, ty| quote!((#ty, #rest)));
    let output = if let ReturnType::Type(_, ty) = output { quote!(#ty) } else { quote!(()) };

    let mut generics = generics.clone();
    let type_parameters: Vec<_> = generics.type_params().map(|parameter| parameter.ident.clone()).collect();
    // Clippy wants the bounds of a parameter in one place.
    let mut unbounded = Vec::new();
    for parameter in generics.type_params_mut() {
        match parameter.bounds.is_empty() {
            true => unbounded.push(parameter.ident.clone()),
            false => parameter.bounds.push(parse_quote!('static)),
        }
    }
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(unbounded.iter().map(|name| -> syn::WherePredicate { parse_quote!(#name: 'static) }));
    if !type_parameters.is_empty() {
        predicates.push(parse_quote!(#arguments: #private::Arguments));
    }
    let bare = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        GenericParam::Lifetime(_) => unreachable!("lifetimes are refused"),
    });
    let (declared, applied, bounds) = generics.split_for_impl();
    let (name, body) = (ident.to_string(), emit::body());
    let inspection = Ident::new("__inspection", Span::mixed_site());
    let inspect_arguments = names.iter().zip(&hidden).zip(parameters).map(|((name, value), parameter)| {
        let (text, line) = (name.to_string(), parameter.span().start().line as u32);
        quote!(#inspection.argument(#text, #line, #value, (&#private::Probe::of(#value)).__spin_shown(#value));)
    });
    let associated = quote_spanned!(function.sig.inputs.span()=> type Arguments = #arguments;);
    quote! {
        #(#attrs)*
        #vis fn #ident #declared(#(#names: #types),*)
            -> #private::Process<impl #private::Definition<Output = #output, Arguments = #arguments>>
        #bounds {
            #[allow(unused_imports)]
            use #private::{ProbeOpaque as _, ProbeShown as _};
            struct __Proctype<#(#bare),*>(::core::marker::PhantomData<fn() -> (#(#type_parameters,)*)>);
            impl #declared #private::Definition for __Proctype #applied #bounds {
                type Output = #output;
                #associated
                const NAME: &'static ::core::primitive::str = #name;
                fn build(#body: &mut #private::Body<'_>) {
                    #build
                }
                fn inspect(#pattern: &Self::Arguments, #inspection: &mut #private::Inspection) {
                    #(#inspect_arguments)*
                }
            }
            #private::Process::<__Proctype #applied>::new(#values)
        }
    }
}
