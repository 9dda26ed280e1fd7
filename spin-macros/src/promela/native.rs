//! Commands as Rust closures. They call the same `Frame` operations, in the same order, as the evaluator's.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use spin_lang::BinaryOp;
use spin_lang::ir::{Capture, Captured, Cell, Expr, Index, Kind, Pattern, Program, Receive, Scalar, Statement, Width};

use crate::hygiene::{located_at, ours};
use crate::text::Rebuilt;

/// A closure for each command of `program`. `tokens` are those that the model was written as, if it was.
pub(super) fn commands(program: &Program, private: &TokenStream, tokens: Option<&Rebuilt>) -> Vec<TokenStream> {
    let emitter = Emitter { program, private, tokens, frame: ours("_frame") };
    program.commands.iter().map(|command| emitter.command(&command.statements)).collect()
}

struct Emitter<'a> {
    program: &'a Program,
    private: &'a TokenStream,
    tokens: Option<&'a Rebuilt>,
    frame: Ident,
}

impl Emitter<'_> {
    fn command(&self, statements: &[Statement]) -> TokenStream {
        let Self { private, frame, .. } = self;
        let code = statements.iter().map(|statement| self.statement(statement));
        match statements {
            [] => quote!(#private::skip),
            [Statement::Send { .. }] => quote!(|#frame| { #(#code)* }),
            _ => quote!(|#frame| { #(#code)* #private::Outcome::Done }),
        }
    }

    /// A variant of one of the IR's plain enums.
    fn variant<T: std::fmt::Debug>(&self, ty: &str, variant: T) -> TokenStream {
        let (private, ty, variant) = (self.private, format_ident!("{ty}"), format_ident!("{}", format!("{variant:?}")));
        quote!(#private::#ty::#variant)
    }

    fn kind(&self, kind: Kind) -> TokenStream {
        let private = self.private;
        match kind {
            Kind::Mtype(set) => quote!(#private::Kind::Mtype(#set)),
            _ => self.variant("Kind", kind),
        }
    }

    fn scalar(&self, Scalar { width, mask, kind }: Scalar) -> TokenStream {
        let (private, width, kind) = (self.private, self.variant("Width", width), self.kind(kind));
        quote!(#private::Scalar { width: #width, mask: #mask, kind: #kind })
    }

    /// Evaluates `operands` in order, and then `body` with their values. An operand may need the frame as well.
    fn with(
        &self,
        operands: impl IntoIterator<Item = TokenStream>,
        body: impl FnOnce(&[Ident]) -> TokenStream,
    ) -> TokenStream {
        let operands: Vec<_> = operands.into_iter().collect();
        let names: Vec<_> = (0..operands.len()).map(|index| ours(&format!("__operand{index}"))).collect();
        let body = body(&names);
        quote!({ #(let #names = #operands;)* #body })
    }

    /// `frame.method(before.., operands.., after..)`
    fn call<const N: usize>(
        &self,
        method: &str,
        before: TokenStream,
        operands: [TokenStream; N],
        after: TokenStream,
    ) -> TokenStream {
        let (frame, method) = (&self.frame, format_ident!("{method}"));
        self.with(operands, |operands| quote!(#frame.#method(#before #(#operands,)* #after)))
    }

    fn statement(&self, statement: &Statement) -> TokenStream {
        let Self { private, frame, .. } = self;
        let (blocked, none) = (quote!(return #private::Outcome::Blocked), TokenStream::new);
        let some = quote!(::core::option::Option::Some);
        let code = match statement {
            Statement::Guard(condition) => {
                let condition = self.test(condition);
                quote!(if !#condition { #blocked })
            }
            Statement::Evaluate(value) => self.expr(value),
            Statement::Assign(cell, value) => self.store(cell, self.expr(value)),
            Statement::Fill { first, count, value } => {
                let (scope, scalar) = (self.variant("Scope", first.scope), self.scalar(first.scalar));
                let (offset, count) = (first.offset as usize, *count as usize);
                self.call("fill", quote!(#scope, #offset, #scalar, #count,), [self.expr(value)], none())
            }
            Statement::Send { channel, sorted, fields } => {
                let (queue, start) = (ours("__queue"), self.call("start_send", none(), [self.expr(channel)], none()));
                let fields = fields.iter().map(|field| self.call("put", none(), [self.expr(field)], none()));
                return quote!(let #some(#queue) = (#start) else { #blocked }; #(#fields;)* #frame.send(#queue, #sorted));
            }
            Statement::Receive { receive, keep } => self.receive(receive, *keep),
            Statement::Sent(receive) => self.receive(receive, false),
            Statement::Assert(condition) => self.call("assert", none(), [self.expr(condition)], none()),
            Statement::Print { format, arguments } => {
                let (format, kinds) = (&**format, arguments.iter().map(|(kind, _)| self.kind(*kind)));
                let values = arguments.iter().map(|(_, value)| self.expr(value));
                self.with(values, |values| quote!(#frame.print(#format, &[#((#kinds, #values)),*])))
            }
            Statement::SetPriority { pid, priority } => {
                self.call("set_priority", none(), [self.expr(pid), self.expr(priority)], none())
            }
            Statement::Reserve { channel, end, offset } => {
                let (end, offset) = (self.variant("ChannelEnd", end), *offset as usize);
                self.call("reserve", quote!(#end, #offset,), [self.expr(channel)], none())
            }
        };
        quote!(#code;)
    }

    fn receive(&self, receive: &Receive, keep: bool) -> TokenStream {
        let (Self { private, frame, .. }, message, count) = (self, ours("__message"), receive.fields.len());
        let found =
            self.find(receive, self.call("queue", quote!(), [self.expr(&receive.channel)], quote!(#count, #keep)));
        let stores = receive.fields.iter().enumerate().filter_map(|(index, field)| match field {
            Pattern::Store(cell) => Some(self.store(cell, quote!(#frame.field(#message, #index)))),
            Pattern::Match(_) | Pattern::Discard => None,
        });
        quote! {
            let ::core::option::Option::Some(#message) = (#found) else { return #private::Outcome::Blocked };
            #(#stores;)*
            #frame.finish_receive(#message, #keep)
        }
    }

    fn find(&self, receive: &Receive, queue: TokenStream) -> TokenStream {
        let (frame, message, random) = (&self.frame, ours("_message"), receive.random);
        let matches = receive.fields.iter().enumerate().filter_map(|(index, field)| match field {
            Pattern::Match(value) => {
                Some(self.with([self.expr(value)], |it| quote!(#frame.has_field(#message, #index, #(#it)*))))
            }
            Pattern::Store(_) | Pattern::Discard => None,
        });
        self.call("find", quote!(), [queue], quote!(#random, |#frame, #message| true #(&& #matches)*))
    }

    fn store(&self, cell: &Cell, value: TokenStream) -> TokenStream {
        let (frame, scope, scalar) = (&self.frame, self.variant("Scope", cell.scope), self.scalar(cell.scalar));
        self.with([value, self.offset(cell)], |operands| {
            let (value, offset) = (&operands[0], &operands[1]);
            quote!(#frame.store(#scope, #offset, #scalar, #value))
        })
    }

    fn offset(&self, cell: &Cell) -> TokenStream {
        let offset = cell.offset as usize;
        let indices = cell.indices.iter().map(|Index { value, length, stride }| {
            let (index, stride) = (self.call("index", quote!(), [self.expr(value)], quote!(#length)), *stride as usize);
            quote!(#index * #stride)
        });
        quote!(#offset #(+ #indices)*)
    }

    /// `expr` as a `bool`.
    fn test(&self, expr: &Expr) -> TokenStream {
        if let Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), operands) = expr {
            let (left, right) = (self.test(&operands[0]), self.test(&operands[1]));
            return if *op == BinaryOp::And { quote!((#left && #right)) } else { quote!((#left || #right)) };
        }
        let value = self.expr(expr);
        quote!((0 != #value))
    }

    /// `expr` as an `i32`.
    fn expr(&self, expr: &Expr) -> TokenStream {
        let (Self { private, frame, .. }, none) = (self, TokenStream::new);
        let number = |condition: TokenStream| quote!(<::core::primitive::i32 as ::core::convert::From<::core::primitive::bool>>::from(#condition));
        match expr {
            Expr::Constant(value) => quote!(#value),
            Expr::Load(cell) => {
                let (scope, width) = (self.variant("Scope", cell.scope), self.variant("Width", cell.scalar.width));
                self.call("load", quote!(#scope,), [self.offset(cell)], width)
            }
            Expr::Unary(op, operand) => {
                let (op, operand) = (self.variant("UnaryOp", op), self.expr(operand));
                quote!(#op.apply(#operand))
            }
            Expr::Binary(BinaryOp::And | BinaryOp::Or, _) => number(self.test(expr)),
            Expr::Binary(op, operands) => {
                let op = self.variant("BinaryOp", op);
                self.call("binary", quote!(#op,), operands.each_ref().map(|operand| self.expr(operand)), none())
            }
            Expr::Conditional(parts) => {
                let (condition, then, otherwise) = (self.test(&parts[0]), self.expr(&parts[1]), self.expr(&parts[2]));
                quote!({ if #condition { #then } else { #otherwise } })
            }
            Expr::Channel(query, channel) => {
                let query = self.variant("ChannelQuery", query);
                self.call("query", quote!(#query,), [self.expr(channel)], none())
            }
            Expr::Poll(poll) => {
                let count = poll.fields.len();
                let found = self.find(poll, self.call("polled", none(), [self.expr(&poll.channel)], quote!(#count)));
                number(quote!((#found).is_some()))
            }
            Expr::OwnChannel(index) => quote!(#frame.own_channel(#index)),
            Expr::Run { proctype, arguments, priority } => {
                let operands = arguments.iter().chain(priority.as_deref()).map(|operand| self.expr(operand));
                self.with(operands, |operands| {
                    let (proctype, (arguments, priority)) = (proctype.0, operands.split_at(arguments.len()));
                    let priority = priority.first().map_or(quote!(None), |priority| quote!(Some(#priority)));
                    quote!(#frame.run(#private::ProctypeId(#proctype), &[#(#arguments),*], ::core::option::Option::#priority))
                })
            }
            Expr::Pid => quote!(#frame.pid()),
            Expr::ProcessCount => quote!(#frame.process_count()),
            Expr::Timeout => number(quote!(#frame.timeout())),
            Expr::NonProgress => number(quote!(#frame.non_progress())),
            Expr::Process(query, pid) => {
                let query = self.variant("ProcessQuery", query);
                self.call("ask", quote!(#query,), [self.expr(pid)], none())
            }
            Expr::FirstPid(proctype) => {
                let proctype = proctype.0;
                quote!(#frame.first_pid(#private::ProctypeId(#proctype)))
            }
            Expr::RemoteLabel { pid, label } => {
                let label = label.0;
                number(self.call("is_at", none(), [self.expr(pid)], quote!(#private::LabelId(#label))))
            }
            Expr::RemoteLoad { proctype, pid, cell } => {
                let (proctype, width) = (proctype.0, self.variant("Width", cell.scalar.width));
                self.call(
                    "remote_load",
                    quote!(#private::ProctypeId(#proctype),),
                    [self.expr(pid), self.offset(cell)],
                    width,
                )
            }
            Expr::Rust { span, captures } => self.rust(*span, captures),
        }
    }

    fn rust(&self, span: spin_lang::Span, captures: &[Capture]) -> TokenStream {
        let written = self.tokens.and_then(|tokens| tokens.rust_block(span));
        let parsed = || self.program.sources.slice(span).parse::<TokenStream>().ok()?.into_iter().last();
        let Some(block) = written.or_else(parsed) else {
            let position = self.program.sources.position(span);
            return syn::Error::new(Span::call_site(), format!("{position}: this is not valid Rust"))
                .to_compile_error();
        };
        let bindings = captures.iter().filter_map(|Capture { name, value }| {
            let (names, value, held) = (uses(&block, &identifier(name)?), self.captured(value), ours("__captured"));
            (!names.is_empty())
                .then(|| quote!(let #held = #value; #(#[allow(non_snake_case, unused_variables)] let #names = #held;)*))
        });
        // rustc blames a value of the wrong type on this path, so it has to lie where the block does.
        let private = located_at(self.private.clone(), block.span());
        let frame = &self.frame;
        let code = quote_spanned!(block.span()=> #private::embedded(#frame, || #block));
        quote!({ #(#bindings)* #code })
    }

    fn captured(&self, captured: &Captured) -> TokenStream {
        match captured {
            Captured::Scalar(Scalar { kind: Kind::Bool, .. }, value) => self.test(value),
            Captured::Scalar(scalar, value) => {
                let value = self.expr(value);
                let ty = match scalar.width {
                    Width::Byte => quote!(u8),
                    Width::Short => quote!(i16),
                    Width::Int => quote!(i32),
                };
                quote!((#value) as ::core::primitive::#ty)
            }
            Captured::Array(elements) => {
                let elements = elements.iter().map(|element| self.captured(element));
                quote!([#(#elements),*])
            }
            Captured::Record(fields) => {
                let fields =
                    fields.iter().filter_map(|field| Some((identifier(&field.name)?, self.captured(&field.value))));
                let (names, values): (Vec<_>, Vec<_>) = fields.unzip();
                let types: Vec<_> = (0..names.len()).map(|index| format_ident!("T{index}")).collect();
                quote!({
                    #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
                    struct Record<#(#types),*> { #(#names: #types),* }
                    Record { #(#names: #values),* }
                })
            }
        }
    }
}

/// `name` as Rust would spell it, if it can.
fn identifier(name: &str) -> Option<Ident> {
    syn::parse_str(name).or_else(|_| syn::parse_str(&format!("r#{name}"))).ok()
}

/// The user's own tokens for `name`, since only those have the hygiene of their code. Another macro may have brought
/// them together from several places, so each needs a binding.
fn uses(token: &TokenTree, name: &Ident) -> Vec<Ident> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().flat_map(|token| uses(&token, name)).collect(),
        TokenTree::Ident(ident) if ident == name => vec![ident.clone()],
        _ => Vec::new(),
    }
}
