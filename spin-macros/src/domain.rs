//! `#[derive(Domain)]`

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Fields, Ident, Path, Token, Type, parse_quote};

pub(crate) fn expand(item: TokenStream) -> TokenStream {
    syn::parse2(item).and_then(derive).unwrap_or_else(Error::into_compile_error)
}

/// A struct, or a variant of an enum.
struct Case<'a> {
    /// Its path within an `impl`: `Self` or `Self::Variant`.
    path: TokenStream,
    /// Its path anywhere else.
    name: String,
    fields: &'a Fields,
}

fn derive(mut item: DeriveInput) -> syn::Result<TokenStream> {
    let (facade, name) = (facade(&item.attrs)?, &item.ident);
    let cases = match &item.data {
        Data::Struct(it) => vec![Case { path: quote!(Self), name: name.to_string(), fields: &it.fields }],
        Data::Enum(it) if it.variants.is_empty() => {
            return Err(Error::new_spanned(name, "an enum with no variants has no values"));
        }
        Data::Enum(it) => {
            if let Some(attribute) = it.variants.iter().flat_map(|it| domain_attributes(&it.attrs)).next() {
                return Err(Error::new_spanned(attribute, "`#[domain(..)]` goes on a field of the variant"));
            }
            let variants = it.variants.iter().map(|it| (&it.ident, &it.fields));
            variants
                .map(|(it, fields)| Case { path: quote!(Self::#it), name: format!("{name}::{it}"), fields })
                .collect()
        }
        Data::Union(it) => {
            return Err(Error::new(it.union_token.span, "a domain can be derived for a struct or an enum"));
        }
    };
    let values = cases.iter().map(|case| case.values(&facade)).collect::<syn::Result<Vec<_>>>()?;
    let (literals, count) = (cases.iter().map(|case| case.literal(&facade)), cases.len());

    let bounds: [syn::TypeParamBound; 4] = [
        parse_quote!(#facade::Domain),
        parse_quote!(#facade::controller::Literal),
        parse_quote!(::core::clone::Clone),
        parse_quote!('static),
    ];
    item.generics.type_params_mut().for_each(|it| it.bounds.extend(bounds.clone()));
    let (parameters, arguments, conditions) = item.generics.split_for_impl();
    Ok(quote_spanned! {Span::mixed_site()=>
        #[automatically_derived]
        impl #parameters #facade::Domain for #name #arguments #conditions {
            fn all() -> impl ::core::iter::Iterator<Item = Self> {
                // A chain as deep as the variants are many would strain the compiler.
                let cases: [::std::boxed::Box<dyn ::core::iter::Iterator<Item = Self>>; #count] = [#(::std::boxed::Box::new(#values)),*];
                ::core::iter::Iterator::flatten(::core::iter::IntoIterator::into_iter(cases))
            }
        }

        #[automatically_derived]
        impl #parameters #facade::controller::Literal for #name #arguments #conditions {
            fn literal(&self) -> ::std::string::String {
                #[allow(unused_imports)]
                use #facade::__private::{DebugLiteral as _, OwnLiteral as _};
                match self { #(#literals)* }
            }
        }
    })
}

impl Case<'_> {
    /// An iterator over its values.
    fn values(&self, facade: &Path) -> syn::Result<TokenStream> {
        let (path, members, locals) = (&self.path, self.fields.members(), self.locals());
        let lists = self
            .fields
            .iter()
            .zip(self.fields.members())
            .map(|(field, member)| field_values(field, &format!("{}.{}", self.name, quote!(#member)), facade));
        let (lists, indices) = (lists.collect::<syn::Result<Vec<_>>>()?, 0..locals.len());
        Ok(quote_spanned! {Span::mixed_site()=> {
            #(let #locals = #lists;)*
            ::core::iter::Iterator::map(#facade::__private::combinations([#(#locals.len()),*]), move |_at| #path {
                #(#members: ::core::clone::Clone::clone(&#locals[_at[#indices]])),*
            })
        }})
    }

    /// An arm that spells out one of its values.
    fn literal(&self, facade: &Path) -> TokenStream {
        let (Self { path, name, fields }, locals) = (self, self.locals());
        let parts = fields.iter().map(|it| it.ident.as_ref().map_or("{}".to_owned(), |name| format!("{name}: {{}}")));
        let parts = Vec::from_iter(parts).join(", ");
        let format = match fields {
            Fields::Named(_) => format!("{name} {{{{ {parts} }}}}"),
            Fields::Unnamed(_) => format!("{name}({parts})"),
            Fields::Unit => name.clone(),
        };
        let members = fields.members();
        quote!(#path { #(#members: #locals),* } => ::std::format!(#format #(, (&#facade::__private::Spelled(#locals)).spell())*),)
    }

    fn locals(&self) -> Vec<Ident> {
        (0..self.fields.len()).map(|index| format_ident!("field{index}", span = Span::mixed_site())).collect()
    }
}

/// A `Vec` of the values of `field`, which is called `name`.
fn field_values(field: &Field, name: &str, facade: &Path) -> syn::Result<TokenStream> {
    let mut entries = Vec::new();
    for attribute in domain_attributes(&field.attrs) {
        let help = || {
            Error::new_spanned(
                attribute,
                "list the values of the field: `#[domain(0..=4095)]`, or `#[domain(0, 50, 100)]`",
            )
        };
        let listed = attribute.meta.require_list().map_err(|_| help())?;
        let listed = listed.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        if listed.is_empty() {
            return Err(help());
        }
        entries.extend(listed);
    }
    if let Some(open) =
        entries.iter().find(|it| matches!(it, Expr::Range(range) if range.start.is_none() || range.end.is_none()))
    {
        return Err(Error::new_spanned(open, "a range of values needs both its ends, as in `0..=4095`"));
    }
    Ok(list(&field.ty, &entries, name, facade))
}

/// A `Vec` of the values of `ty`. If there are `entries`, they list those of the type within its `Option`s and arrays.
fn list(ty: &Type, entries: &[Expr], name: &str, facade: &Path) -> TokenStream {
    let private = quote!(#facade::__private);
    let values = match (ty, option_of(ty)) {
        (Type::Group(it), _) => return list(&it.elem, entries, name, facade),
        (Type::Paren(it), _) => return list(&it.elem, entries, name, facade),
        (Type::Array(it), _) => {
            let elements = list(&it.elem, entries, name, facade);
            quote!(#private::arrays(#elements))
        }
        (_, Some(inner)) => {
            let values = list(inner, entries, name, facade);
            quote!(#private::options(#values))
        }
        _ if entries.is_empty() => quote_spanned!(ty.span()=> <#ty as #facade::Domain>::all()),
        _ => {
            let lists = entries.iter().map(|it| quote_spanned!(it.span()=> #private::Listing::<#ty, _>::list(#it)));
            lists.reduce(|all, next| quote!(::core::iter::Iterator::chain(#all, #next))).unwrap_or_default()
        }
    };
    quote!(#private::values::<#ty>(#name, #values))
}

/// The `T` of an `Option<T>`.
fn option_of(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|it| it.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let syn::GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

/// The path of `spin-dsl`. It is relative, as that of `#[proctype]` is.
fn facade(attributes: &[Attribute]) -> syn::Result<Path> {
    let mut facade = parse_quote!(spin_dsl);
    for attribute in domain_attributes(attributes) {
        let misplaced = "`#[domain(..)]` lists the values of a field; on a type it takes only `crate = path`";
        let parser = |input: syn::parse::ParseStream<'_>| {
            input.parse::<Token![crate]>().map_err(|_| Error::new_spanned(attribute, misplaced))?;
            input.parse::<Token![=]>()?;
            input.parse()
        };
        facade = attribute.parse_args_with(parser)?;
    }
    Ok(facade)
}

fn domain_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|it| it.path().is_ident("domain"))
}
