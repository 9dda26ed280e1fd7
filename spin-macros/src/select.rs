//! `select!`: its syntax, and the code that waits for one of its arms. `#[proctype]` can also cut it into edges.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, Pat, Token, parse_quote};

use crate::hygiene::{ours, split_crate};

/// The most arms that the checker can tell apart.
const MAX_ARMS: usize = 64;

#[derive(Clone)]
pub(crate) struct Select {
    pub(crate) is_biased: bool,
    /// An `else` comes last.
    pub(crate) arms: Vec<Arm>,
}

#[derive(Clone)]
pub(crate) struct Arm {
    pub(crate) kind: Kind,
    /// All that stands before its `=>`.
    pub(crate) head: TokenStream,
    pub(crate) pattern: Pat,
    pub(crate) operand: Option<Expr>,
    /// What follows its `if` is a `guard` if it uses the bindings, and otherwise a `condition`.
    pub(crate) condition: Option<Expr>,
    pub(crate) guard: Option<Expr>,
    pub(crate) body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Operation,
    Condition,
    Stuck,
    Else,
}

impl Parse for Arm {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (start, mut pattern, mut operand) = (input.cursor(), parse_quote!(_), None);
        let word = input.peek2(Token![=>]).then(|| input.fork().parse::<Ident>().ok()).flatten();
        let kind = if input.parse::<Option<Token![else]>>()?.is_some() {
            Kind::Else
        } else if input.peek(Token![if]) {
            Kind::Condition
        } else if let Some(word) = word.as_ref().filter(|word| *word == "timeout") {
            let message = "`timeout` is not a time-out here. Write `stuck` for \"nothing in the system can move\". \
                A real time-out can fire while others still move: model it with the arm `() = sleep(..)`, or a timer";
            return Err(Error::new(word.span(), message));
        } else if word.is_some_and(|word| word == "stuck") {
            input.parse::<Ident>()?;
            Kind::Stuck
        } else {
            pattern = Pat::parse_multi_with_leading_vert(input)?;
            input.parse::<Token![=]>()?;
            operand = Some(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
            Kind::Operation
        };
        if let Some(Expr::Await(it)) = &operand {
            return Err(Error::new_spanned(it.await_token, "this operation is already awaited: drop this `.await`"));
        }
        let test = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        let (condition, guard) = match test {
            Some(test) if crate::proctype::mentions_bindings(&test, &pattern) => (None, Some(test)),
            test => (test, None),
        };
        let trees = std::iter::successors(start.token_tree(), |(_, rest)| {
            rest.token_tree().filter(|_| *rest != input.cursor())
        });
        let head = trees.map(|(tree, _)| tree).collect();
        input.parse::<Token![=>]>()?;
        let body = Expr::parse_with_earlier_boundary_rule(input)?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { kind, head, pattern, operand, condition, guard, body })
    }
}

impl Select {
    /// Parses the `tokens` of the `select!` at `span`.
    pub(crate) fn new(tokens: TokenStream, span: Span) -> syn::Result<Self> {
        let parse = |input: ParseStream<'_>| {
            let is_biased = input.peek2(Token![;]) && input.fork().parse::<Ident>().is_ok_and(|word| word == "biased");
            if is_biased {
                input.parse::<Ident>()?;
                input.parse::<Token![;]>()?;
            }
            let arms = std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse()));
            Ok(Self { is_biased, arms: arms.collect::<syn::Result<_>>()? })
        };
        let mut select = parse.parse2(tokens)?;
        if select.arms.is_empty() || select.arms.iter().filter(|arm| arm.kind == Kind::Else).count() > 1 {
            return Err(Error::new(span, "`select!` needs at least one arm, and at most one `else`"));
        }
        if select.arms.len() > MAX_ARMS {
            return Err(Error::new(span, format!("`select!` can have at most {MAX_ARMS} arms")));
        }
        select.arms.sort_by_key(|arm| arm.kind == Kind::Else);
        Ok(select)
    }

    /// An expression that waits, and gives a tuple in which only the winner has `Some` output. The losers are dropped by
    /// then. There is a `step` if each arm has an edge.
    pub(crate) fn wait(&self, private: &TokenStream, step: Option<Ident>, span: Span) -> TokenStream {
        let [kinds, select, arms, holds, part] = ["kinds", "select", "arms", "holds", "_part"].map(ours);
        let indexed = || self.arms.iter().enumerate();
        let sites = indexed().filter(|(_, arm)| arm.operand.is_some()).map(|(index, _)| site(index));
        let arm_kinds = indexed().map(|(index, arm)| match (arm.kind, site(index)) {
            (Kind::Operation, site) => quote!(#site.kind()),
            (kind, _) => {
                let kind = format_ident!("{kind:?}");
                quote!(#private::ArmKind::#kind)
            }
        });
        let conditions = indexed().map(|(index, arm)| {
            let condition = arm.condition.as_ref().map(crate::proctype::boolean).map_or(quote!(true), |condition| {
                quote!(match #select.condition(#index) {
                    ::core::option::Option::Some(#part) => #condition,
                    ::core::option::Option::None => false,
                })
            });
            quote!(let #holds = #condition; #select.enable(#index, #holds);)
        });
        let slots = indexed().map(|(index, arm)| {
            let (Some(operand), site) = (&arm.operand, site(index)) else { return quote!(()) };
            let built = quote!(match #select.operand(#index) {
                ::core::option::Option::Some(#part) => ::core::option::Option::Some(#operand),
                ::core::option::Option::None => ::core::option::Option::None,
            });
            quote_spanned!(operand.span()=> #private::Operand(#built).into_arm(&#site))
        });
        let step = step.map_or(quote!(::core::option::Option::None), |it| quote!(::core::option::Option::Some(#it)));
        let (is_biased, fields) = (self.is_biased, (0..self.arms.len()).map(syn::Index::from));
        let start = quote_spanned!(span=> #kinds.select(#step, #is_biased));
        let outcomes = indexed().map(|it| self.outcome(it));
        quote!({
            #[allow(unused_imports)]
            use #private::{ActiveOperand as _, PassiveOperand as _};
            #(let #sites = #private::ArmSite::NEW;)*
            let #kinds = #private::ArmKinds([#(#arm_kinds),*]);
            let mut #select = #start;
            #(#conditions)*
            let mut #arms = (#(#slots,)*);
            loop {
                let #holds = #select.next(&mut [#(&mut #arms.#fields),*]).await;
                match #holds { #(#outcomes)* _ => ::core::unreachable!() }
            }
        })
    }

    /// What the loop does once the `arm` with this `index` has an output.
    fn outcome(&self, (index, arm): (usize, &Arm)) -> TokenStream {
        let [select, arms, output, fits] = ["select", "arms", "output", "fits"].map(ours);
        let field = syn::Index::from(index);
        let value = arm.operand.as_ref().map_or(quote!(()), |_| quote!(#arms.#field.output()));
        let guard = arm.guard.as_ref().map_or(quote!(true), |guard| {
            let site = Ident::new(&site(index).to_string(), guard.span().resolved_at(Span::mixed_site()));
            let test = crate::proctype::boolean(guard);
            quote_spanned!(guard.span()=> { #site.tests_output(); #test })
        });
        let (pattern, winner) =
            (&arm.pattern, self.tuple(index, output.to_token_stream(), &quote!(::core::option::Option::None)));
        // A match guard that fails moves nothing out of the output.
        quote!(#index => {
            #[allow(unused_mut, clippy::let_unit_value)]
            let (mut #output, mut #fits) = (#value, false);
            #[allow(unused, clippy::all, clippy::pedantic)]
            match #output { #pattern if { #fits |= #guard; false } => ::core::unreachable!(), _ => {} }
            if #select.accepts(#fits) { break #winner; }
        })
    }

    /// The pattern for what [`Self::wait`] gives if the arm with this `index` wins.
    pub(crate) fn pattern(&self, index: usize) -> TokenStream {
        self.tuple(index, self.arms[index].pattern.to_token_stream(), &quote!(_))
    }

    fn tuple(&self, index: usize, own: TokenStream, other: &TokenStream) -> TokenStream {
        let own = quote!(::core::option::Option::Some(#own));
        let parts = (0..self.arms.len()).map(|it| if it == index { &own } else { other });
        quote!((#(#parts,)*))
    }

    /// All of it as plain Rust, which evaluates `wait`.
    pub(crate) fn around(&self, wait: &TokenStream) -> TokenStream {
        let (patterns, bodies) = ((0..self.arms.len()).map(|it| self.pattern(it)), self.arms.iter().map(|it| &it.body));
        quote!(match #wait { #(#patterns => #bodies,)* _ => ::core::unreachable!() })
    }
}

/// `select!` in a function with no `#[proctype]`. The path of `spin-dsl` comes first.
pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let (private, arms) = split_crate(input);
    let span = Span::call_site();
    Select::new(arms, span).map_or_else(Error::into_compile_error, |it| it.around(&it.wait(&private, None, span)))
}

/// What tells the kind of the arm with this `index`.
pub(crate) fn site(index: usize) -> Ident {
    ours(&format!("arm_site{index}"))
}
