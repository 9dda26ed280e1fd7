//! Finds what a function has from outside, so that the run time can refuse state that the checker cannot see.
//!
//! The macro knows no types, so it only lists the statics, the fields of arguments and the clocks that the body names.
//! It reads tokens, since those within other macros count too. What it lists must compile outside the body, so it leaves
//! out any name that the body may bind itself.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::quote;

/// The `Inspection` that is shown these things.
pub(super) fn inspection() -> Ident {
    Ident::new("__inspection", Span::mixed_site())
}

/// One place at which a body starts an expression, or something else, with a name.
struct Mention {
    path: Vec<Ident>,
    fields: Vec<TokenTree>,
    usage: Usage,
}

#[derive(PartialEq)]
enum Usage {
    Method(String),
    /// A call of the path itself, with no arguments if this is true.
    Call(bool),
    /// It is surely a value, and is borrowed or looped over.
    Value,
    /// It is declared or imported, as a `static` that can change if this is true.
    Item(bool),
    /// Anything else, which may be a pattern that binds it.
    Unknown,
}

pub(super) struct Mentions {
    list: Vec<Mention>,
    has_glob: bool,
}

impl Mentions {
    pub(super) fn of(body: TokenStream) -> Self {
        let mut mentions = Self { list: Vec::new(), has_glob: false };
        mentions.scan(body, false, false);
        mentions
    }

    /// Shows an inspection how the parameter `name` is used, which is at hand as `value`.
    pub(super) fn of_parameter(&self, name: &Ident, value: &Ident) -> TokenStream {
        let (mut calls, mut known) = (TokenStream::new(), BTreeSet::new());
        for mention in self.list.iter().filter(|it| matches!(&it.path[..], [only] if only == name)) {
            let may_bind = mention.usage == Usage::Unknown && mention.fields.is_empty();
            if may_bind || matches!(mention.usage, Usage::Method(_) | Usage::Value) {
                calls.extend(mention.call(&quote!((*#value)), &mut known));
            }
            if may_bind || matches!(mention.usage, Usage::Item(_)) {
                break;
            }
        }
        calls
    }

    /// Shows an inspection the statics, clocks and the like, none of which is among the `parameters`.
    pub(super) fn of_items(&self, parameters: &[Ident], private: &TokenStream) -> TokenStream {
        let may_bind = |it: &&Mention| it.path.len() == 1 && it.fields.is_empty() && !it.is_value();
        let bound: BTreeSet<_> = self.list.iter().filter(may_bind).map(|it| &it.path[0]).chain(parameters).collect();
        let is_item =
            |name: &Ident| self.list.iter().any(|it| matches!(it.usage, Usage::Item(_)) && it.path[0] == *name);
        let (inspection, mut calls, mut known) = (inspection(), TokenStream::new(), BTreeSet::new());
        for mention @ Mention { path, usage, .. } in &self.list {
            let (words, line) = (Vec::from_iter(path.iter().map(Ident::to_string)), mention.line());
            let (name, written) = (words.join("::"), quote!(#(#path)::*));
            let spelt = |kind: TokenStream| quote!(#inspection.spelling(#name, #line, #private::Outside::#kind););
            calls.extend(match (&Vec::from_iter(words.iter().map(String::as_str))[..], usage) {
                (_, Usage::Item(true)) | (["thread_local"] | ["std", "thread_local"], _) => spelt(quote!(Static)),
                ([.., "Instant" | "SystemTime" | "Utc" | "Local", "now"], Usage::Call(true)) => {
                    match self.has_glob || is_item(&path[0]) {
                        true => spelt(quote!(Clock)),
                        false => quote!(#inspection.clock(#name, #line, #written);),
                    }
                }
                (["rand", "rng" | "thread_rng"], Usage::Call(_)) => spelt(quote!(Random)),
                (["rand", function], _) if function.starts_with("random") => spelt(quote!(Random)),
                (["fastrand", function], Usage::Call(_)) if !is_capitalised(function) => spelt(quote!(Random)),
                ([.., "thread" | "tokio", "spawn"] | ["tokio", "task", "spawn"], Usage::Call(_)) => {
                    spelt(quote!(Thread))
                }
                ([modules @ .., last], _)
                    if mention.is_value()
                        && is_constant_case(last)
                        && !modules.iter().any(|it| is_capitalised(it))
                        && !(self.has_glob || is_item(&path[0]) || path.len() == 1 && bound.contains(&path[0])) =>
                {
                    let value = Ident::new("__value", Span::mixed_site());
                    let Some(call) = mention.call(&quote!((*#value)), &mut known) else { continue };
                    quote! {
                        let #value = &#written;
                        #inspection.value(#name, #line, #value, (&#private::Probe::of(#value)).shown(#value));
                        #call
                    }
                }
                _ => continue,
            });
        }
        calls
    }

    /// `is_call` says that the tokens are the arguments of a call, and `is_use` that they are part of a `use`.
    fn scan(&mut self, tokens: TokenStream, is_call: bool, mut is_use: bool) {
        let (tokens, mut at) = (Vec::from_iter(tokens), 0);
        while let Some(token) = tokens.get(at) {
            let (before, rest) = tokens.split_at(at);
            at += 1;
            match token {
                TokenTree::Group(group) => {
                    let is_function = matches!(before.last(), Some(TokenTree::Ident(it)) if is_function_name(it));
                    self.scan(group.stream(), is_function && group.delimiter() == Delimiter::Parenthesis, is_use);
                }
                TokenTree::Punct(punct) => {
                    self.has_glob |= is_use && punct.as_char() == '*';
                    is_use &= punct.as_char() != ';';
                }
                TokenTree::Ident(ident) if is_use => {
                    self.list.push(Mention {
                        path: vec![ident.clone()],
                        fields: Vec::new(),
                        usage: Usage::Item(false),
                    });
                }
                TokenTree::Ident(ident) if ident == "use" => is_use = true,
                TokenTree::Ident(_) if !continues_name(before) => self.list.push(Mention::at(before, rest, is_call)),
                TokenTree::Ident(_) | TokenTree::Literal(_) => {}
            }
        }
    }
}

impl Mention {
    /// The mention that `rest` starts with.
    fn at(before: &[TokenTree], mut rest: &[TokenTree], is_argument: bool) -> Self {
        let (mut path, mut fields) = (Vec::new(), Vec::new());
        while let [TokenTree::Ident(segment), after @ ..] = rest {
            path.push(segment.clone());
            rest = after;
            let [first, second, after @ ..] = rest else { break };
            if !is(first, ":") || !is(second, ":") || !matches!(after, [TokenTree::Ident(_), ..]) {
                break;
            }
            rest = after;
        }
        let usage = loop {
            match rest {
                [dot, TokenTree::Ident(method), next, ..] if is(dot, ".") && (is(next, "(") || is(next, ":")) => {
                    break Usage::Method(method.to_string());
                }
                [dot, field, after @ ..] if is(dot, ".") && is_field(field) => {
                    (_, rest) = (fields.push(field.clone()), after)
                }
                [next, ..] if is(next, "[") => break Usage::Method("index".to_owned()),
                [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis && fields.is_empty() => {
                    break Usage::Call(group.stream().is_empty());
                }
                _ => break Usage::of_plain(before, rest, is_argument),
            }
        };
        Self { path, fields, usage }
    }

    fn is_value(&self) -> bool {
        matches!(self.usage, Usage::Method(_) | Usage::Value)
    }

    fn line(&self) -> u32 {
        self.path[0].span().start().line as u32
    }

    /// Shows an inspection this use of `root`, unless one like it is `known`.
    fn call(&self, root: &TokenStream, known: &mut BTreeSet<(String, String)>) -> Option<TokenStream> {
        let Self { path, fields, usage } = self;
        let name: String = quote!(#(#path)::* #(.#fields)*).to_string().split_whitespace().collect();
        let method = if let Usage::Method(method) = usage { method.as_str() } else { "" };
        let (inspection, line) = (inspection(), self.line());
        let call = quote!(#inspection.call(#name, #line, #method, || &raw const #root #(.#fields)*););
        known.insert((name, method.to_owned())).then_some(call)
    }
}

impl Usage {
    /// That of a name or a field that is neither called nor indexed, given the tokens around it.
    fn of_plain(before: &[TokenTree], after: &[TokenTree], is_argument: bool) -> Self {
        let ends = after.first().is_none_or(|next| [",", ";", "{"].iter().any(|end| is(next, end)));
        let is_mutable = |word: &str| word.starts_with("Atomic") || ["Mutex", "RwLock", "OnceLock"].contains(&word);
        match before {
            [.., last] if is(last, "static") || is(last, "ref") => Self::Item(
                after.iter().take_while(|it| !is(it, "=")).any(|it| is_mutable(&it.to_string())) && is(last, "static"),
            ),
            [.., last] if ["const", "enum", "fn", "mod", "struct", "type"].iter().any(|it| is(last, it)) => {
                Self::Item(false)
            }
            [.., last] if ends && is(last, "in") => Self::Value,
            [.., first, borrow] if ends && is(borrow, "&") && (is(first, "in") || is(first, "=")) => Self::Value,
            [.., comma, borrow] if ends && is_argument && is(borrow, "&") && is(comma, ",") => Self::Value,
            [borrow] if ends && is_argument && is(borrow, "&") => Self::Value,
            _ => Self::Unknown,
        }
    }
}

/// Whether `token` is that word or mark, or is a group that opens with it.
fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(ident) => ident == text,
        TokenTree::Punct(punct) => text.starts_with(punct.as_char()),
        TokenTree::Group(group) => match group.delimiter() {
            Delimiter::Parenthesis => text == "(",
            Delimiter::Bracket => text == "[",
            Delimiter::Brace => text == "{",
            Delimiter::None => false,
        },
        TokenTree::Literal(_) => false,
    }
}

/// Whether a name after these tokens is a field, a method, a lifetime or a later part of a path.
fn continues_name(before: &[TokenTree]) -> bool {
    let is_joint = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
    match before {
        [.., first, second] if is(first, ".") && is(second, ".") => false,
        [.., first, second] if is(first, ":") && is_joint(first) && is(second, ":") => true,
        [.., last] => is(last, ".") || is(last, "'"),
        [] => false,
    }
}

fn is_field(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident != "await") || token.to_string().parse::<u32>().is_ok()
}

fn is_function_name(name: &Ident) -> bool {
    let name = name.to_string();
    !is_capitalised(&name) && !["as", "fn", "for", "let", "mut"].contains(&&*name)
}

fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn is_constant_case(name: &str) -> bool {
    is_capitalised(name) && !name.contains(char::is_lowercase)
}
