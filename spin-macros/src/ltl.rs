//! `ltl!`

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use spin_lang::{Diagnostics, Macros, Severity, Sources};
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprCall, ExprClosure, Ident, Pat, UnOp};

use crate::hygiene::split_crate;
use crate::text::Rebuilt;

/// The functions of `spin_dsl::ltl` that join formulas, with their numbers of operands.
const CONNECTIVES: [(&str, usize); 13] = [
    ("always", 1),
    ("eventually", 1),
    ("next", 1),
    ("implies", 2),
    ("iff", 2),
    ("until", 2),
    ("weak_until", 2),
    ("release", 2),
    ("leads_to", 2),
    ("invariance", 1),
    ("response", 2),
    ("precedence", 3),
    ("objective", 3),
];

const QUANTIFIERS: [&str; 2] = ["all", "any"];

/// The words of Promela's formulas that a parenthesis can follow.
const OPERATORS: &str = "X U V W next always eventually until stronguntil weakuntil release implies equivalent \
                         len empty nempty full nfull enabled pc_value get_priority eval";

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let (private, body) = split_crate(input);
    let formula = if is_closure(body.clone()) { rust(&private, body) } else { promela(&private, body) };
    formula.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error #private::refused::<#private::connectives::Ltl>() })
    })
}

fn is_closure(body: TokenStream) -> bool {
    body.into_iter().next().is_some_and(|first| match first {
        TokenTree::Group(fragment) => fragment.delimiter() == Delimiter::None && is_closure(fragment.stream()),
        _ => matches!(&*first.to_string(), "|" | "move"),
    })
}

fn promela(private: &TokenStream, body: TokenStream) -> syn::Result<TokenStream> {
    let is_checkable = !may_call_macro(body.clone());
    let rebuilt = Rebuilt::new(body);
    let Rebuilt { text, file, first_line, is_faithful, .. } = &rebuilt;
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let root = sources.add(file, text, *first_line);
    // Only the model can tell whether a word such as `full` is Promela's or its own.
    if is_checkable
        && *is_faithful
        && spin_lang::parse_formula_over_names(&mut sources, root, &mut Diagnostics::default()).is_none()
    {
        spin_lang::parse_formula(&mut sources, root, &Macros::default(), &mut diagnostics);
    }
    match diagnostics.iter().filter(|it| it.severity == Severity::Error).find_map(|it| rebuilt.error(it)) {
        Some(error) => Err(error),
        None => Ok(quote!(#private::formula(#private::Text { file: #file, first_line: #first_line, text: #text }))),
    }
}

/// Whether there is a `name(..)` that only a `#define` of the model could make sense of.
fn may_call_macro(tokens: TokenStream) -> bool {
    let mut after_name = false;
    tokens.into_iter().any(|token| {
        let is_name = match &token {
            TokenTree::Ident(word) => !OPERATORS.split(' ').any(|it| word == it),
            // Another macro may have passed the name on as a path or an expression.
            TokenTree::Group(fragment) => fragment.delimiter() == Delimiter::None,
            _ => false,
        };
        let after_name = std::mem::replace(&mut after_name, is_name);
        matches!(token, TokenTree::Group(group)
            if after_name && group.delimiter() == Delimiter::Parenthesis || may_call_macro(group.stream()))
    })
}

fn rust(private: &TokenStream, body: TokenStream) -> syn::Result<TokenStream> {
    let closure: ExprClosure = syn::parse2(body)?;
    let (state, ty) = match closure.inputs.iter().collect::<Vec<_>>()[..] {
        [Pat::Type(typed)] => (&*typed.pat, typed.ty.to_token_stream()),
        [state] => (state, quote!(_)),
        _ => return Err(syn::Error::new_spanned(&closure, "a formula takes one parameter, the state: `|s| ..`")),
    };
    let formula = Lowering { private, state }.formula(&closure.body)?;
    Ok(quote_spanned! {Span::mixed_site()=>
        #private::Subject::formula(#private::Subject::UNKNOWN, |subject| {
            #[allow(unused_imports)]
            use #private::KnownSubject as _;
            let subject = subject.taking(|_: #ty| ()).or_state();
            #formula
        })
    })
}

struct Lowering<'a> {
    private: &'a TokenStream,
    state: &'a Pat,
}

impl Lowering<'_> {
    fn formula(&self, expr: &Expr) -> syn::Result<TokenStream> {
        let mut mentions = Mentions::default();
        mentions.visit_pat(self.state);
        mentions.visit_expr(expr);
        let Some(connective) = &mentions.connective else { return Ok(self.proposition(expr, &mentions)) };
        let join = |function, left, right| {
            let (left, right) = (self.formula(left)?, self.formula(right)?);
            Ok(quote!(::core::ops::#function(#left, #right)))
        };
        match expr {
            Expr::Paren(inner) => self.formula(&inner.expr),
            Expr::Group(inner) => self.formula(&inner.expr),
            Expr::Block(inner) if matches!(inner.block.stmts[..], [syn::Stmt::Expr(_, None)]) => {
                self.formula(&syn::parse2(inner.block.stmts[0].to_token_stream())?)
            }
            Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) => {
                self.formula(&not.expr).map(|operand| quote!(::core::ops::Not::not(#operand)))
            }
            Expr::Binary(it) if matches!(it.op, BinOp::And(_)) => join(quote!(BitAnd::bitand), &it.left, &it.right),
            Expr::Binary(it) if matches!(it.op, BinOp::Or(_)) => join(quote!(BitOr::bitor), &it.left, &it.right),
            Expr::Call(call) if called_connective(call).is_some() => self.call(connective, call),
            _ => {
                let help = "formulas are joined by `!`, `&&`, `||` and other connectives";
                Err(syn::Error::new(
                    connective.span(),
                    format!("`{connective}` is a formula, not a value\nhelp: {help}"),
                ))
            }
        }
    }

    fn call(&self, name: &Ident, call: &ExprCall) -> syn::Result<TokenStream> {
        let (private, arguments) = (self.private, call.args.iter().collect::<Vec<_>>());
        let expected = match (CONNECTIVES.iter().find(|(known, _)| name == known), &arguments[..]) {
            (Some(&(_, arity)), _) if arity == arguments.len() => {
                let operands = arguments.iter().map(|it| self.formula(it)).collect::<syn::Result<Vec<_>>>()?;
                return Ok(quote!(#private::connectives::#name(#(#operands),*)));
            }
            (None, [items, Expr::Closure(ExprClosure { inputs, body, .. })]) => {
                let body = self.formula(body)?;
                let items = quote!(::core::iter::IntoIterator::into_iter(#items));
                return Ok(quote!(#private::connectives::#name(::core::iter::Iterator::map(#items, |#inputs| #body))));
            }
            (Some(&(_, arity)), _) => spin_lang::count(arity, "operand"),
            (None, _) => format!("a collection and a closure: `{name}(0..n, |i| ..)`"),
        };
        Err(syn::Error::new_spanned(call, format!("`{name}` takes {expected}")))
    }

    fn proposition(&self, expr: &Expr, mentions: &Mentions) -> TokenStream {
        let state = self.state;
        let captures = mentions.variables.iter().filter(|name| !mentions.bindings.contains(name));
        let text = quote!(::core::stringify!(#expr));
        quote_spanned! {Span::mixed_site()=> {
            #(let #captures = #captures.clone();)*
            subject.proposition(#text, move |#[allow(unused_variables)] #state| #expr)
        }}
    }
}

fn called_connective(call: &ExprCall) -> Option<&Ident> {
    let Expr::Path(function) = &*call.func else { return None };
    let names = || CONNECTIVES.iter().map(|&(name, _)| name).chain(QUANTIFIERS);
    function.path.get_ident().filter(|&name| names().any(|known| name == known))
}

/// What an expression mentions, outside any macro calls.
#[derive(Default)]
struct Mentions {
    /// The first connective that it calls.
    connective: Option<Ident>,
    variables: Vec<Ident>,
    bindings: Vec<Ident>,
}

impl Visit<'_> for Mentions {
    fn visit_expr_call(&mut self, call: &ExprCall) {
        self.connective = self.connective.take().or_else(|| called_connective(call).cloned());
        // A name that is called is most likely a function, which needs no clone.
        if !matches!(*call.func, Expr::Path(_)) {
            self.visit_expr(&call.func);
        }
        call.args.iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        let is_variable = |name: &&Ident| *name != "self" && !name.to_string().starts_with(char::is_uppercase);
        let variable = path.path.get_ident().filter(is_variable).filter(|name| !self.variables.contains(name));
        self.variables.extend(variable.cloned());
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.bindings.push(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }
}
