//! Small questions about Rust syntax, and the macros that `#[proctype]` can see into.

use proc_macro2::{Delimiter, Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{BinOp, Block, Expr, Macro, Pat, PatIdent, Token};

use super::graph::Citation;
use crate::text::Rebuilt;

/// Macros whose arguments are expressions that are evaluated once, in order.
const TRANSPARENT: &[&str] = &[
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "format",
    "format_args",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
    "panic",
    "unreachable",
    "todo",
    "unimplemented",
    "vec",
    "dbg",
];

/// The macros that belong to the language of `#[proctype]`.
const KEYWORDS: &[&str] = &["atomic", "choose", "end", "label", "progress", "select", "spawn", "wait"];

/// Traces cut a statement to this many characters.
const MAX_TEXT: usize = 72;

pub(super) fn name(mac: &Macro) -> String {
    mac.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The modules on the path to a macro.
fn modules(mac: &Macro) -> Vec<String> {
    let segments = &mac.path.segments;
    segments.iter().take(segments.len() - 1).map(|segment| segment.ident.to_string()).collect()
}

/// The keyword that `mac` is, if it has no path or one through the crate whose hidden module is `private`.
pub(super) fn keyword(mac: &Macro, private: &TokenStream) -> Option<&'static str> {
    let name = name(mac);
    let keyword = KEYWORDS.iter().find(|&&keyword| keyword == name)?;
    let (mut modules, mut facade) = (modules(mac), super::taint::identifiers(private.clone()));
    if modules.is_empty() {
        return Some(keyword);
    }
    modules.pop_if(|last| last == "prelude");
    facade.pop();
    (modules == facade || modules.last().is_some_and(|last| last == "spin_dsl")).then_some(keyword)
}

/// Whether `mac` is the standard library's macro with one of these `names`.
pub(super) fn is_standard(mac: &Macro, names: &[&str]) -> bool {
    names.contains(&&*name(mac)) && modules(mac).first().is_none_or(|first| matches!(&**first, "std" | "core"))
}

/// Whether `mac` awaits its arguments together.
pub(super) fn is_join(mac: &Macro) -> bool {
    matches!(&*name(mac), "join" | "try_join")
}

pub(crate) fn mentions_bindings(expr: &Expr, pattern: &Pat) -> bool {
    let names = mentioned(expr.to_token_stream());
    bindings(pattern).iter().any(|binding| names.contains(&binding.ident.to_string()))
}

pub(super) fn is_transparent(mac: &Macro) -> bool {
    TRANSPARENT.contains(&&*name(mac))
}

/// The arguments of a macro, if they are a list of expressions or have the form of `vec![x; n]`.
pub(super) struct Arguments {
    pub(super) exprs: Vec<Expr>,
    repeat: bool,
}

impl Arguments {
    pub(super) fn of(mac: &Macro) -> Option<Self> {
        let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(mac.tokens.clone());
        let list = list.map(|list| Self { exprs: list.into_iter().collect(), repeat: false });
        let repeat = |input: ParseStream<'_>| {
            let (value, _, count): (_, Token![;], _) = (input.parse()?, input.parse()?, input.parse()?);
            Ok(Self { exprs: vec![value, count], repeat: true })
        };
        list.or_else(|_| repeat.parse2(mac.tokens.clone())).ok()
    }

    pub(super) fn tokens(&self) -> TokenStream {
        let exprs = &self.exprs;
        if self.repeat { quote!(#(#exprs);*) } else { quote!(#(#exprs),*) }
    }
}

/// The body of `atomic!`.
pub(super) fn block_of(mac: &Macro) -> syn::Result<Block> {
    let brace_token = syn::token::Brace(*mac.delimiter.span());
    Ok(Block { brace_token, stmts: mac.parse_body_with(Block::parse_within)? })
}

/// `expr` without the parentheses around it.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

pub(super) fn is_compound(expr: &Expr) -> bool {
    matches!(expr, Expr::If(_) | Expr::Match(_) | Expr::Block(_) | Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_))
}

/// Whether `expr` is one of the standard macros that always panic.
pub(super) fn diverges(expr: &Expr) -> bool {
    matches!(expr, Expr::Macro(it) if is_standard(&it.mac, &["panic", "unreachable", "todo", "unimplemented"]))
}

/// Whether an iterable is plainly not empty, as `[a, b]` and `0..3` are.
pub(super) fn has_items(iterable: &Expr) -> bool {
    let number = |end: &Option<Box<Expr>>| match end.as_deref()? {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => number.base10_parse::<u128>().ok(),
        _ => None,
    };
    match bare(iterable) {
        Expr::Array(array) => !array.elems.is_empty(),
        Expr::Range(range) => number(&range.start).zip(number(&range.end)).is_some_and(|(start, end)| start < end),
        _ => false,
    }
}

/// The closures in an iterator's expression that may not have run by the time that it has a value.
pub(super) fn lazy_closures(chain: &Expr) -> Box<dyn Iterator<Item = &Expr> + '_> {
    match bare(chain) {
        Expr::MethodCall(call) if call.method != "collect" => {
            Box::new(lazy_closures(&call.receiver).chain(call.args.iter().flat_map(lazy_closures)))
        }
        Expr::Call(call) => Box::new(call.args.iter().flat_map(lazy_closures)),
        closure @ Expr::Closure(_) => Box::new([closure].into_iter()),
        _ => Box::new([].into_iter()),
    }
}

/// What a chain of methods, fields, indices and dereferences starts from.
pub(super) fn root(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::MethodCall(syn::ExprMethodCall { receiver: inner, .. })
        | Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr: inner, .. }) => root(inner),
        other => other,
    }
}

pub(super) fn is_assignment(op: BinOp) -> bool {
    let spelling = op.to_token_stream().to_string();
    spelling.ends_with('=') && !matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_))
}

/// The `let`s in a condition.
pub(super) fn lets(condition: &Expr) -> Vec<&syn::ExprLet> {
    match bare(condition) {
        Expr::Let(it) => vec![it],
        Expr::Binary(it) if matches!(it.op, BinOp::And(_)) => [lets(&it.left), lets(&it.right)].concat(),
        _ => Vec::new(),
    }
}

/// `statements` as an expression.
pub(super) fn block(statements: &[syn::Stmt]) -> Expr {
    let span = statements.first().map_or_else(proc_macro2::Span::call_site, syn::spanned::Spanned::span);
    let block = Block { brace_token: syn::token::Brace(span), stmts: statements.to_vec() };
    syn::Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
}

/// Turns each shorthand field `x` into `x: x`, so that its value can be replaced.
pub(super) fn spell_out_fields(literal: &mut syn::ExprStruct) {
    for field in &mut literal.fields {
        field.colon_token.get_or_insert_default();
    }
}

pub(super) fn untyped(pattern: &Pat) -> &Pat {
    if let Pat::Type(typed) = pattern { &typed.pat } else { pattern }
}

/// Whether `pattern` has a `_` or a `..`, and so may leave part of a value where it is.
pub(super) fn leaves_parts(pattern: &Pat) -> bool {
    let tokens = pattern.to_token_stream();
    tokens.to_string().contains("..") || super::taint::identifiers(tokens).iter().any(|it| it == "_")
}

/// `(a, (b, ()))`
pub(super) fn nested(items: &[impl ToTokens]) -> TokenStream {
    items.iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// Every name in `tokens`, and in their format strings.
pub(super) fn mentioned(tokens: TokenStream) -> Vec<String> {
    let each = |token| match token {
        TokenTree::Ident(ident) => vec![ident.to_string()],
        TokenTree::Group(group) => mentioned(group.stream()),
        TokenTree::Literal(literal) => captures(&literal.to_string()),
        TokenTree::Punct(_) => Vec::new(),
    };
    tokens.into_iter().flat_map(each).collect()
}

pub(super) fn regroup(group: &Group, tokens: TokenStream) -> TokenTree {
    let mut new = Group::new(group.delimiter(), tokens);
    new.set_span(group.span());
    new.into()
}

pub(super) fn replace_name(tokens: TokenStream, name: &str, with: &TokenStream) -> TokenStream {
    let each = |token| match token {
        TokenTree::Ident(ident) if ident == name => with.clone(),
        TokenTree::Group(group) => regroup(&group, replace_name(group.stream(), name, with)).into(),
        other => other.into(),
    };
    tokens.into_iter().map(each).collect()
}

/// Gives `self` a name that a `let` can bind, except in the functions that `tokens` declare.
pub(super) fn rename_self(tokens: TokenStream) -> TokenStream {
    fn rename(tokens: TokenStream, in_macro: bool) -> TokenStream {
        let (mut tokens, mut in_item) = (Vec::from_iter(tokens), false);
        for at in 0..tokens.len() {
            let is = |at: usize, mark| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == mark);
            tokens[at] = match &tokens[at] {
                TokenTree::Group(group) if in_item => {
                    in_item = group.delimiter() != Delimiter::Brace;
                    continue;
                }
                TokenTree::Group(group) => regroup(group, rename(group.stream(), is(at.wrapping_sub(1), '!'))),
                TokenTree::Ident(word) if word == "self" && !(is(at + 1, ':') && is(at + 2, ':')) => {
                    Ident::new("self_", word.span()).into()
                }
                TokenTree::Literal(literal)
                    if in_macro && captures(&literal.to_string()).contains(&"self".to_owned()) =>
                {
                    let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { continue };
                    let mut renamed =
                        Literal::string(&text.value().replace("{self:", "{self_:").replace("{self}", "{self_}"));
                    renamed.set_span(literal.span());
                    renamed.into()
                }
                token => {
                    in_item |= matches!((token, tokens.get(at + 1)), (TokenTree::Ident(it), Some(TokenTree::Ident(_))) if it == "fn")
                        || matches!(token, TokenTree::Ident(it) if it == "use") && is_braced_import(&tokens[at..]);
                    continue;
                }
            };
        }
        tokens.into_iter().collect()
    }
    fn is_braced_import(tokens: &[TokenTree]) -> bool {
        let import = tokens.iter().take_while(|it| !matches!(it, TokenTree::Punct(it) if it.as_char() == ';'));
        matches!(import.last(), Some(TokenTree::Group(_)))
    }
    rename(tokens, false)
}

/// Whether the type of `expr` is probably settled only by how it is used later.
pub(super) fn has_open_type(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::MethodCall(call) if matches!(&*call.method.to_string(), "unwrap" | "expect") => {
            has_open_type(&call.receiver)
        }
        Expr::MethodCall(call) => {
            matches!(&*call.method.to_string(), "into" | "try_into" | "collect" | "sum" | "product" | "parse")
        }
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(it) if it.path.segments.iter().any(|it| it.ident == "default"))
        }
        _ => false,
    }
}

/// The variables that a pattern binds. By convention a name in capitals is a constant or a variant.
pub(super) fn bindings(pattern: &Pat) -> Vec<&PatIdent> {
    struct Bindings<'p>(Vec<&'p PatIdent>);
    impl<'p> Visit<'p> for Bindings<'p> {
        fn visit_pat_ident(&mut self, binding: &'p PatIdent) {
            let is_constant = binding.ident.to_string().starts_with(char::is_uppercase);
            if !is_constant && self.0.iter().all(|known| known.ident != binding.ident) {
                self.0.push(binding);
            }
            syn::visit::visit_pat_ident(self, binding);
        }
    }
    let mut bindings = Bindings(Vec::new());
    bindings.visit_pat(pattern);
    bindings.0
}

/// The names in `{name}`, `{name:?}` and `{:name$}`.
pub(super) fn captures(format: &str) -> Vec<String> {
    let format = format.replace("{{", "");
    let placeholders = format.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut names = Vec::new();
    for placeholder in placeholders {
        let (name, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        names.push(name.trim().to_owned());
        for before in options.split('$').rev().skip(1) {
            let name = before.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
            names.push(name.trim_start_matches('0').to_owned());
        }
    }
    names
}

/// How a trace cites `syntax`.
pub(super) fn cite(syntax: &impl ToTokens) -> Citation {
    let rebuilt = Rebuilt::new(super::futures::without_spawns(syntax.to_token_stream()));
    let text = rebuilt.text.split_whitespace().collect::<Vec<_>>().join(" ");
    Citation { line: rebuilt.first_line, text: shorten(text.trim_end_matches(';')) }
}

pub(super) fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{} ...", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// The attributes in front of a statement or an expression.
pub(super) fn leading_attributes(statement: &impl ToTokens) -> Vec<syn::Attribute> {
    let parser = |input: ParseStream<'_>| {
        let attributes = syn::Attribute::parse_outer(input)?;
        input.parse::<TokenStream>()?;
        Ok(attributes)
    };
    parser.parse2(statement.to_token_stream()).unwrap_or_default()
}

/// The pattern of an arm, and its guard.
pub(super) fn without_guard(pattern: &syn::Pat) -> (&syn::Pat, Option<&syn::Expr>) {
    match pattern {
        syn::Pat::Guard(it) => (&it.pat, Some(&it.guard)),
        _ => (pattern, None),
    }
}

/// The one expression that the `body` of a closure is, in braces or not, unless it has statements.
pub(super) fn sole_expression(body: &mut Expr) -> Option<&mut Expr> {
    match body {
        Expr::Block(it) => match &mut it.block.stmts[..] {
            [syn::Stmt::Expr(expr, None)] if it.label.is_none() => Some(expr),
            _ => None,
        },
        _ => Some(body),
    }
}
