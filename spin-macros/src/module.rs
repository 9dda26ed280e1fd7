//! `module!`
//!
//! It checks the module, and expands to its text together with the Rust values that are spliced into it. Names bind at
//! run time, so the text is checked again there, now that those values are known.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use spin_lang::Text;
use spin_lang::module::{Compiled, compile};

use crate::hygiene::split_crate;
use crate::text::Rebuilt;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let (private, body) = split_crate(input);
    let rebuilt = Rebuilt::new(body);
    let Rebuilt { text, file, first_line, .. } = &rebuilt;
    let Compiled { module, splices } = compile(Text { file, first_line: *first_line, text }, None);
    let errors = module.mistakes.iter().filter_map(|it| rebuilt.error(it)).map(syn::Error::into_compile_error);
    let values = splices.into_iter().filter_map(|span| rebuilt.rust_block(span)).map(|token| {
        let value = if let TokenTree::Group(group) = &token { group.stream() } else { token.to_token_stream() };
        let function = quote_spanned!(token.span()=> Splice::splice);
        quote!(#private::#function(#value))
    });
    quote!({
        #(#errors)*
        #private::build_module(#private::Text { file: #file, first_line: #first_line, text: #text }, &[#(#values),*])
    })
}
