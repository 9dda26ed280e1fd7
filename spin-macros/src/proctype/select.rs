//! `select!`: one place with an edge for each arm.

use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Macro, Pat, Token, parse_quote};

use super::control::{Case, boolean};
use super::emit;
use super::graph::{Arm, Citation, Code, Edge, Marks, Needs, VarId};
use super::lower::Lowerer;
use super::scopes::ScopeKind;
use super::syntax::{self, cite};

struct SelectArm {
    kind: Arm,
    citation: Citation,
    pattern: Pat,
    operation: Option<Expr>,
    condition: Option<Expr>,
    body: Expr,
}

impl Parse for SelectArm {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (start, mut pattern, mut operation) = (input.cursor(), parse_quote!(_), None);
        let word = input.peek2(Token![=>]).then(|| input.fork().parse::<Ident>().ok()).flatten();
        let kind = if input.parse::<Option<Token![else]>>()?.is_some() {
            Arm::Else
        } else if input.peek(Token![if]) {
            Arm::Condition
        } else if let Some(word) = word.as_ref().filter(|word| *word == "timeout") {
            let message = "`timeout` is not a time-out here. Write `stuck` for \"nothing in the system can move\". \
                A real time-out can fire while others still move: model it with a timer, or with the arm `if true`";
            return Err(Error::new(word.span(), message));
        } else if word.is_some_and(|word| word == "stuck") {
            input.parse::<Ident>()?;
            Arm::Stuck
        } else {
            pattern = Pat::parse_multi_with_leading_vert(input)?;
            input.parse::<Token![=]>()?;
            operation = Some(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
            Arm::Operation
        };
        let condition = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        let trees = std::iter::successors(start.token_tree(), |(_, rest)| {
            rest.token_tree().filter(|_| *rest != input.cursor())
        });
        let citation = cite(&trees.map(|(tree, _)| tree).collect::<proc_macro2::TokenStream>());
        input.parse::<Token![=>]>()?;
        let body = Expr::parse_with_earlier_boundary_rule(input)?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { kind, citation, pattern, operation, condition, body })
    }
}

impl Lowerer<'_> {
    pub(super) fn select(&mut self, mac: &Macro, into: Option<VarId>) -> syn::Result<()> {
        let mut biased = false;
        let mut arms = mac.parse_body_with(|input: ParseStream<'_>| {
            biased = input.peek2(Token![;]) && input.fork().parse::<Ident>().is_ok_and(|word| word == "biased");
            if biased {
                input.parse::<Ident>()?;
                input.parse::<Token![;]>()?;
            }
            std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect::<syn::Result<Vec<SelectArm>>>()
        })?;
        if arms.is_empty() || arms.iter().filter(|arm| arm.kind == Arm::Else).count() > 1 {
            return Err(Error::new_spanned(&mac.path, "`select!` needs at least one arm, and at most one `else`"));
        }
        // `else` gives way to the edges before it.
        arms.sort_by_key(|arm| arm.kind == Arm::Else);

        self.scoped(mac.span(), ScopeKind::Temporary, |this| {
            arms.iter_mut().flat_map(|arm| &mut arm.operation).for_each(|operation| this.prepare_operation(operation));
            // What an arm's pattern does not bind lives until the arm ends.
            let leaves_parts = arms.iter().any(|arm| arm.operation.is_some() && syntax::leaves_parts(&arm.pattern));
            let keep = leaves_parts.then(|| this.keep_temporaries(true)).flatten();
            let edges: Vec<_> = arms.iter().map(|arm| this.select_edge(arm, keep.clone())).collect();
            let starts: Vec<_> =
                edges.iter().map(|it| (this.at.and(Some(it.exits[0].next)), it.exits[0].binds.clone())).collect();
            this.marks.biased = biased;
            this.place(edges);
            this.marks = Marks::default();
            let ends = starts.into_iter().zip(&arms).filter_map(|((at, binds), arm)| {
                this.arm(at, &binds, arm.body.span(), |this| this.body(&arm.body, into))
            });
            let ends = ends.collect();
            this.join(ends);
        });
        Ok(())
    }

    fn select_edge(&mut self, arm: &SelectArm, keep: Option<proc_macro2::TokenStream>) -> Edge {
        let (step, blocked, mut needs) = (emit::step(), emit::blocked(), Needs::default());
        // A condition that does not need the message is tested first, and so sees the state before the operation.
        let (guard, precondition) = match &arm.condition {
            Some(condition) if mentions_bindings(condition, &arm.pattern) => (Some(condition), None),
            condition => (None, condition.as_ref().map(|condition| boolean(&self.code(condition, &mut needs).0))),
        };
        let precondition = precondition.map(|condition| quote!(if !#condition { #blocked }));
        let (value, tainted) = match &arm.operation {
            Some(operation) => {
                let (code, tainted) = self.code(operation, &mut needs);
                let attempt = quote_spanned!(operation.span()=> #step.attempt(#step.operands(), #code));
                let output = Ident::new("output", proc_macro2::Span::mixed_site());
                (quote!(let ::core::option::Option::Some(#output) = #attempt else { #blocked }; #output), tainted)
            }
            None => (quote!(), false),
        };
        let (arms, exits) = self.cases(&[Case { pattern: &arm.pattern, guard }], tainted, &mut needs);
        let code = Code::Match { scrutinee: quote!({ #precondition #value }), arms, keep, blocks_otherwise: true };
        if !needs.sites.is_empty() {
            let message =
                "whether an arm is ready is tested in one step, which cannot wait: await this before the `select!`";
            self.errors.push(Error::new(needs.sites[0].0.span(), message));
        }
        Edge { arm: arm.kind, citation: arm.citation.clone(), needs, code, exits }
    }
}

fn mentions_bindings(condition: &Expr, pattern: &Pat) -> bool {
    let names = super::taint::identifiers(condition.to_token_stream());
    syntax::bindings(pattern).iter().any(|binding| names.contains(&binding.ident.to_string()))
}
