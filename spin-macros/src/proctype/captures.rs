//! `spawn!(async move { .. })`: a proctype with no name, whose parameters are what the block captures.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, parse_quote};

use super::graph::{Role, Var};
use super::signature::{Parameter, Passing, binding};
use super::{emit, lower, syntax};

/// The arguments of the process, and the body of its `build`. The block mentions the `captured` locals.
pub(super) fn lower(
    block: &Block,
    captured: &[&Var],
    private: &TokenStream,
) -> syn::Result<(TokenStream, TokenStream)> {
    let (mut block, mut parameters, mut arguments) = (block.clone(), Vec::new(), Vec::new());
    for var @ Var { ident, .. } in captured {
        let mut add = |name: &Ident, ty: Option<&syn::Type>, argument| {
            let pattern = binding(name.clone(), var.mutable.then(|| syn::Token![mut](name.span())));
            parameters.push(Parameter { pattern, ty: ty.cloned().unwrap_or(parse_quote!(_)), passing: Passing::Value });
            arguments.push(argument);
        };
        if matches!(var.role, Role::Shared(_)) {
            add(ident, var.ty.as_ref(), quote!(#private::SharedParameter::handle(&#ident)));
        } else if !var.is_pointer
            && let Some(fields) = capture_fields(&mut block, ident)
        {
            fields.into_iter().for_each(|(name, field)| add(&name, None, field));
        } else {
            add(ident, None, quote!(#ident));
        }
    }
    let mut graph = lower::function(&block, &parameters, Some(&parse_quote!(_)), private)?;
    graph.is_block = true;
    Ok((syntax::nested(&arguments), emit::build(&graph, None, private)?))
}

/// If `block` uses only fields of `local`, it captures only those. Replaces each with a new name, and gives the names
/// with the fields that they stand for.
fn capture_fields(block: &mut Block, local: &Ident) -> Option<Vec<(Ident, TokenStream)>> {
    struct Fields<'a>(&'a Ident, Vec<(Ident, TokenStream)>);
    impl VisitMut for Fields<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match &*expr {
                Expr::Field(field) if matches!(&*field.base, Expr::Path(it) if it.path.is_ident(self.0)) => {
                    let name = format_ident!("{}_{}", self.0, field.member, span = self.0.span());
                    if self.1.iter().all(|(known, _)| *known != name) {
                        self.1.push((name.clone(), quote!(#field)));
                    }
                    *expr = parse_quote!(#name);
                }
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    let (mut rewritten, mut fields) = (block.clone(), Fields(local, Vec::new()));
    fields.visit_block_mut(&mut rewritten);
    let is_used_whole = syntax::mentioned(rewritten.to_token_stream()).contains(&local.to_string());
    if is_used_whole {
        return None;
    }
    *block = rewritten;
    Some(fields.1)
}
