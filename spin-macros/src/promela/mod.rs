//! `promela!` and `include_promela!`.
//!
//! Both check the model and expand to its text together with a native function for each command. The tables are not
//! emitted: at run time the same text is lowered again, which takes less time than compiling them would.

mod native;

use std::io;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use spin_lang::{Disk, Files, Preprocessor, Severity, Text};
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token};

use crate::hygiene::split_crate;
use crate::text::Rebuilt;

pub(crate) fn inline(input: TokenStream) -> TokenStream {
    let (private, body) = split_crate(input);
    let rebuilt = Rebuilt::new(body);
    let mut files = Recorded { root: std::env::current_dir().unwrap_or_default(), read: Vec::new() };
    let text = Text { file: &rebuilt.file, first_line: rebuilt.first_line, text: &rebuilt.text };
    let (program, diagnostics) = spin_lang::compile(text, &Preprocessor::default(), &mut files);

    let commands = if !diagnostics.has_errors() {
        native::commands(&program, &private, Some(&rebuilt))
    } else if rebuilt.is_faithful {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        let elsewhere = || syn::Error::new(proc_macro2::Span::call_site(), rendered(&diagnostics, &program));
        let errors = errors.map(|error| rebuilt.error(error)).collect::<Option<_>>();
        return stub(&private, errors.unwrap_or_else(|| vec![elsewhere()]));
    } else {
        // Without line ends the errors may be false. Any true one is reported when the model is built.
        Vec::new()
    };
    embed(&private, text, &[], &files, &commands)
}

pub(crate) fn include(input: TokenStream) -> TokenStream {
    let (private, arguments) = split_crate(input);
    try_include(&private, arguments).unwrap_or_else(|error| stub(&private, vec![error]))
}

fn try_include(private: &TokenStream, arguments: TokenStream) -> syn::Result<TokenStream> {
    let (literal, definitions) = include_arguments.parse2(arguments)?;
    let path = literal.value();
    let mut files =
        Recorded { root: std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into(), read: Vec::new() };
    let bytes = files.read(Path::new(&path)).map_err(|error| {
        syn::Error::new(literal.span(), format!("cannot read `{}`: {error}", files.root.join(&path).display()))
    })?;
    let text = Text { file: &path, first_line: 1, text: &spin_lang::decode(&bytes) };
    let preprocessor = Preprocessor { definitions, include_dirs: Vec::new() };
    let (program, diagnostics) = spin_lang::compile(text, &preprocessor, &mut files);
    if diagnostics.has_errors() {
        return Err(syn::Error::new(literal.span(), rendered(&diagnostics, &program)));
    }
    Ok(embed(private, text, &preprocessor.definitions, &files, &native::commands(&program, private, None)))
}

/// `"file.pml", N = 4, DEBUG`
fn include_arguments(input: ParseStream<'_>) -> syn::Result<(LitStr, Vec<(String, String)>)> {
    let (path, mut definitions) = (input.parse()?, Vec::new());
    while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
        let name = <Ident as syn::ext::IdentExt>::parse_any(input)?;
        let mut value = TokenStream::new();
        if input.parse::<Option<Token![=]>>()?.is_some() {
            while !input.is_empty() && !input.peek(Token![,]) {
                input.parse::<TokenTree>()?.to_tokens(&mut value);
            }
        } else {
            value = quote!(1);
        }
        definitions.push((name.to_string(), Rebuilt::new(value).text.replace('\n', " ")));
    }
    Ok((path, definitions))
}

fn rendered(diagnostics: &spin_lang::Diagnostics, program: &spin_lang::ir::Program) -> String {
    format!("this model has mistakes\n{}", diagnostics.render(&program.sources, false))
}

/// The errors, in an expression that still has the type of a model.
fn stub(private: &TokenStream, errors: Vec<syn::Error>) -> TokenStream {
    let errors = errors.iter().map(syn::Error::to_compile_error);
    quote!({ #(#errors)* #private::refused::<#private::Model>() })
}

fn embed(
    private: &TokenStream,
    Text { file, first_line, text }: Text<'_>,
    definitions: &[(String, String)],
    files: &Recorded,
    commands: &[TokenStream],
) -> TokenStream {
    let definitions = definitions.iter().map(|(name, value)| quote!((#name, #value)));
    // `include_bytes!` is also what makes Cargo rebuild when a file changes.
    let files = files.read.iter().map(|path| {
        let (name, absolute) = (path.to_string_lossy(), files.root.join(path).to_string_lossy().into_owned());
        quote!((#name, ::core::include_bytes!(#absolute)))
    });
    quote! {
        #private::Embedded::into_model(#private::Embedded {
            text: #private::Text { file: #file, first_line: #first_line, text: #text },
            definitions: &[#(#definitions),*],
            files: &[#(#files),*],
            commands: &[#(#commands),*],
        })
    }
}

/// The disk, with a list of what was read from it.
struct Recorded {
    root: PathBuf,
    read: Vec<PathBuf>,
}

impl Files for Recorded {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = Disk.read(&self.root.join(path))?;
        if !self.read.iter().any(|known| known == path) {
            self.read.push(path.to_owned());
        }
        Ok(bytes)
    }
}
