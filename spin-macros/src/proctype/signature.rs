//! The parameters and generics of a proctype, with `self` as a parameter like any other.

use proc_macro2::Span;
use quote::{ToTokens, format_ident};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Generics, Ident, ItemImpl, Pat, ReturnType, Type, parse_quote};

use super::taint;

pub(super) struct Signature<'a> {
    pub(super) parameters: Vec<Parameter>,
    pub(super) output: Option<Type>,
    /// Each `impl Trait` has become one of these, since the body must be able to spell its type.
    pub(super) generics: Generics,
    /// The `impl` that it is in.
    pub(super) owner: Option<&'a ItemImpl>,
}

pub(super) struct Parameter {
    pub(super) pattern: Pat,
    /// Its type, or what that refers to.
    pub(super) ty: Type,
    pub(super) passing: Passing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    Reference,
    MutableReference,
}

impl<'a> Signature<'a> {
    pub(super) fn of(signature: &syn::Signature, owner: Option<&'a ItemImpl>) -> syn::Result<Self> {
        check_owner(signature, owner)?;
        let mut generics = signature.generics.clone();
        let parameter = |(index, input): (usize, &FnArg)| {
            let (pattern, ty) = match input {
                FnArg::Typed(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
                FnArg::Receiver(receiver) => {
                    let (mutability, span) = (receiver.mutability, receiver.self_token.span);
                    let ty = match &receiver.kind {
                        syn::ReceiverKind::Typed(_, ty) => (**ty).clone(),
                        syn::ReceiverKind::Reference(and, lifetime, mutability) => {
                            syn::parse_quote_spanned!(span=> #and #lifetime #mutability Self)
                        }
                        _ => syn::parse_quote_spanned!(span=> Self),
                    };
                    (binding(receiver.self_token.into(), mutability), ty)
                }
            };
            let (mut ty, passing) = match &ty {
                Type::Reference(it) if it.mutability.is_some() => ((*it.elem).clone(), Passing::MutableReference),
                Type::Reference(it) if it.lifetime.as_ref().is_none_or(|it| it.ident != "static") => {
                    ((*it.elem).clone(), Passing::Reference)
                }
                _ => (ty.clone(), Passing::Value),
            };
            if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = &ty {
                let name = format_ident!("Argument{index}");
                generics.params.push(parse_quote!(#name: #bounds));
                ty = parse_quote!(#name);
            }
            refuse_borrow(&ty, "a proctype can borrow only a whole parameter, as `&T` or `&mut T`")?;
            Ok(Parameter { pattern, ty, passing })
        };
        let parameters = signature.inputs.iter().enumerate().map(parameter).collect::<syn::Result<_>>()?;
        let output = match &signature.output {
            ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(it) if it.elems.is_empty()) => Some((**ty).clone()),
            _ => None,
        };
        output.iter().try_for_each(|ty| refuse_borrow(ty, "a proctype cannot return a borrow"))?;
        Ok(Self { parameters, output, generics, owner })
    }
}

impl Parameter {
    /// What the function's own signature calls the parameter with this `index`.
    pub(super) fn name(&self, index: usize) -> Ident {
        match &self.pattern {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => Ident::new(&format!("argument{index}"), Span::mixed_site()),
        }
    }
}

/// The pattern that is just `ident`, which may be `self`.
pub(super) fn binding(ident: Ident, mutability: Option<syn::Token![mut]>) -> Pat {
    syn::Pat::Ident(syn::PatIdent { attrs: Vec::new(), by_ref: None, mutability, ident, subpat: None })
}

fn check_owner(signature: &syn::Signature, owner: Option<&ItemImpl>) -> syn::Result<()> {
    let is_method = taint::identifiers(signature.to_token_stream()).iter().any(|it| it == "Self");
    let message = match owner {
        None if is_method || signature.receiver().is_some() => {
            "the `impl` of this method cannot be read from its file: put `#[proctype]` on the `impl` as well"
        }
        Some(owner) if owner.trait_.is_some() => {
            "a method of a trait cannot be a proctype: drop the attribute, since a plain method can use handles too"
        }
        Some(owner) if owner.generics.lifetimes().next().is_some() => {
            "a type that borrows cannot be part of a model's state: drop the attribute, since a plain method can use \
             handles too"
        }
        _ => return Ok(()),
    };
    Err(Error::new(signature.ident.span(), message))
}

fn refuse_borrow(ty: &Type, rule: &str) -> syn::Result<()> {
    struct Borrows(bool);
    impl syn::visit::Visit<'_> for Borrows {
        fn visit_type(&mut self, ty: &Type) {
            self.0 |= matches!(ty, Type::Reference(it) if it.lifetime.is_none());
            // The parameters of a function may borrow.
            if !matches!(ty, Type::FnPtr(_) | Type::TraitObject(_)) {
                syn::visit::visit_type(self, ty);
            }
        }

        fn visit_lifetime(&mut self, lifetime: &syn::Lifetime) {
            self.0 |= lifetime.ident != "static";
        }
    }
    let mut borrows = Borrows(false);
    syn::visit::Visit::visit_type(&mut borrows, ty);
    match borrows.0 {
        true => Err(Error::new(ty.span(), format!("{rule}: use an owned value, or a function with no attribute"))),
        false => Ok(()),
    }
}
