//! The items that a proctype becomes: a function that packs its arguments, and a type that stands for its body.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, Generics, Ident, ItemFn, Lifetime, parse_quote};

use super::signature::{Parameter, Passing, Signature};
use super::{emit, syntax};
use crate::hygiene::ours;

/// `build` is the body of `Definition::build`.
pub(super) fn emit(
    function: &ItemFn,
    signature: &Signature,
    private: &TokenStream,
    build: &TokenStream,
) -> TokenStream {
    let (ItemFn { attrs, vis, sig: syn::Signature { ident, inputs, .. }, .. }, owner) = (function, signature.owner);
    let Signature { parameters, output, .. } = signature;
    let names: Vec<_> = parameters.iter().enumerate().map(|(index, it)| it.name(index)).collect();
    let packed = parameters.iter().zip(&names).map(|(parameter, name)| match parameter {
        Parameter { passing: Passing::Value, .. } => (parameter.ty.to_token_stream(), quote!(#name)),
        Parameter { ty, .. } => (quote_spanned!(ty.span()=> #private::Loan<#ty>), quote!(#private::Loan::of(&*#name))),
    });
    let (types, values): (Vec<_>, Vec<_>) = packed.unzip();
    let (arguments, values) = (syntax::nested(&types), syntax::nested(&values));
    let output = output.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
    let generics = bounded(signature, &arguments, private);
    let (declared, applied, bounds) = generics.split_for_impl();

    // An item within a function sees neither `Self` nor the generics of the `impl`, so it declares those again.
    let self_type = owner.map_or(quote!(()), |owner| owner.self_ty.to_token_stream());
    let outside = |tokens: &dyn ToTokens| syntax::replace_name(tokens.to_token_stream(), "Self", &self_type);
    let outer = owner.map(|owner| owner.generics.clone()).unwrap_or_default();
    let all = outer.params.iter().chain(&generics.params).map(|parameter| outside(parameter));
    let all_bounds = outer.where_clause.iter().chain(&generics.where_clause).flat_map(|it| &it.predicates);
    let all_bounds = all_bounds.map(|bound| outside(bound));
    let (bare, own): (Vec<_>, Vec<_>) = generics.params.iter().map(bare).unzip();
    let type_parameters = generics.type_params().map(|parameter| &parameter.ident);
    let (inner_output, inner_arguments) = (outside(&output), outside(&arguments));
    let associated = quote_spanned!(inputs.span()=> type Arguments = #inner_arguments;);

    let (name, body, inspect) = (ident.to_string(), emit::body(), inspect(parameters, &names, private));
    let probes = quote!(#[allow(unused_imports)] use #private::{ProbeOpaque as _, ProbeShown as _};);
    let (mut build, mut sibling) =
        (quote!(#probes #[allow(dead_code)] const __PROCTYPE_NAME: &::core::primitive::str = #name; #build), None);
    if owner.is_some() {
        let (name, turbofish) = (format_ident!("__build_{ident}"), applied.as_turbofish());
        let conditions = attrs.iter().filter(|it| ["cfg", "allow"].iter().any(|name| it.path().is_ident(name)));
        sibling = Some(quote!(#(#conditions)* fn #name #declared(#body: &mut #private::Body<'_>) #bounds { #build }));
        build = quote!(<#self_type>::#name #turbofish(#body));
    }

    let call = Lifetime::new("'__call", Span::call_site());
    let inputs = parameters.iter().zip(&names).map(|(parameter, name)| input(parameter, name, &call));
    let lent = parameters.iter().zip(&names).filter(|(it, _)| it.passing == Passing::MutableReference);
    let lent: Vec<_> = lent.map(|(_, name)| name).collect();
    // The definition must not depend on how long its arguments are borrowed.
    let captured = outer.params.iter().map(|parameter| self::bare(parameter).1).chain(own.iter().copied());
    let definition = quote!(impl #private::Definition<Output = #output, Arguments = #arguments> + use<#(#captured),*>);
    let process = quote!(#private::Process::<__Proctype<#(#own,)* (#self_type,)>>::new(#values));
    let mut visible = generics.clone();
    let (returned, value) = if lent.is_empty() {
        (quote!(#private::Process<#definition>), process)
    } else {
        visible.params.insert(0, parse_quote!(#call));
        let lenders = syntax::nested(&lent);
        let types = parameters.iter().filter(|it| it.passing == Passing::MutableReference);
        let types = syntax::nested(&Vec::from_iter(types.map(|Parameter { ty, .. }| quote!(&#call mut #ty))));
        (quote!(#private::Call<#definition, #types>), quote!(#private::Call::new(#process, #lenders)))
    };
    quote! {
        #(#attrs)*
        #vis fn #ident #visible(#(#inputs),*) -> #returned #bounds {
            #probes
            struct __Proctype<#(#bare,)* __Owner>(::core::marker::PhantomData<fn() -> (#(#type_parameters,)* __Owner,)>);
            impl<#(#all),*> #private::Definition for __Proctype<#(#own,)* (#self_type,)> where #(#all_bounds),* {
                type Output = #inner_output;
                #associated
                const NAME: &'static ::core::primitive::str = #name;
                fn build(#body: &mut #private::Body<'_>) {
                    #build
                }
                #inspect
            }
            #value
        }
        #sibling
    }
}

/// The function's generics, with the bounds that a definition needs. A lifetime is of no use to a copy.
fn bounded(signature: &Signature, arguments: &TokenStream, private: &TokenStream) -> Generics {
    let mut generics = signature.generics.clone();
    generics.params = generics.params.into_iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).collect();
    let outer = signature.owner.into_iter().flat_map(|owner| owner.generics.type_params());
    let mut unbounded: Vec<_> = outer.map(|parameter| parameter.ident.clone()).collect();
    let is_generic = !unbounded.is_empty() || generics.type_params().next().is_some();
    // Clippy wants the bounds of a parameter in one place.
    for parameter in generics.type_params_mut() {
        match parameter.bounds.is_empty() {
            true => unbounded.push(parameter.ident.clone()),
            false => parameter.bounds.push(parse_quote!('static)),
        }
    }
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(unbounded.iter().map(|name| -> syn::WherePredicate { parse_quote!(#name: 'static) }));
    if is_generic {
        predicates.push(parse_quote!(#arguments: #private::Arguments));
    }
    generics
}

/// A generic parameter as a struct declares it, and as it is passed on.
fn bare(parameter: &GenericParam) -> (TokenStream, &Ident) {
    match parameter {
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => (quote!(const #ident: #ty), ident),
        GenericParam::Type(syn::TypeParam { ident, .. }) => (quote!(#ident), ident),
        GenericParam::Lifetime(_) => unreachable!("lifetimes are left out"),
    }
}

fn input(Parameter { ty, passing, .. }: &Parameter, name: &Ident, call: &Lifetime) -> TokenStream {
    let reference = match passing {
        Passing::Value => quote!(),
        Passing::Reference => quote!(&),
        Passing::MutableReference => quote!(&#call mut),
    };
    match name == "self" && matches!(ty, syn::Type::Path(it) if it.path.is_ident("Self")) {
        true => quote!(#reference #name),
        false => quote!(#name: #reference #ty),
    }
}

/// `Definition::inspect`
fn inspect(parameters: &[Parameter], names: &[Ident], private: &TokenStream) -> TokenStream {
    let hidden: Vec<_> = (0..names.len()).map(|index| format_ident!("__{index}", span = Span::mixed_site())).collect();
    let (pattern, inspection) = (syntax::nested(&hidden), ours("__inspection"));
    let arguments = names.iter().zip(&hidden).zip(parameters).map(|((name, value), parameter)| {
        let (text, line) = (name.to_string(), parameter.pattern.span().start().line as u32);
        let lent = (parameter.passing != Passing::Value).then(|| quote!(let #value = #value.copy();));
        quote!(#lent #inspection.argument(#text, #line, #value, (&#private::Probe::of(#value)).__spin_shown(#value));)
    });
    quote!(fn inspect(#pattern: &Self::Arguments, #inspection: &mut #private::Inspection) { #(#arguments)* })
}
