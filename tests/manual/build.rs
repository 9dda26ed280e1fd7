//! Makes doctests of the Rust snippets of every page, so that a new page cannot be overlooked.
//!
//! Two rules let a page read well without rustdoc's hidden lines:
//! - A snippet that starts with `use` begins a program, and any other continues the program before it.
//! - A `#[test]` function is called. Rustdoc would drop it unchecked.

mod pages;

use std::path::Path;
use std::{env, fs, io};

struct Program<'a> {
    line: usize,
    /// What follows the opening backticks, such as `rust,should_panic`.
    info: &'a str,
    code: Vec<&'a str>,
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={}/docs", pages::ROOT);
    let mut doctests = String::new();
    for (path, text) in pages::all()? {
        println!("cargo::rerun-if-changed={}", path.display());
        let page = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace(['-', '.'], "_");
        for Program { line, info, code } in programs(&text) {
            let doctest = format!("```{info}\n{}\n```", calling_tests(&code));
            doctests += &format!("#[doc = {doctest:?}] mod {page}_line_{line} {{}}\n");
        }
    }
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("doctests.rs"), doctests)
}

fn programs(page: &str) -> Vec<Program<'_>> {
    let mut programs = Vec::<Program<'_>>::new();
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        let Some(info) = text.trim_start().strip_prefix("```") else { continue };
        let code: Vec<_> = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != "```").collect();
        let begins = code.first().is_some_and(|first| first.trim_start().starts_with("use "));
        match programs.last_mut() {
            _ if !info.starts_with("rust") => {}
            Some(program) if !begins => program.code.extend(code),
            _ => programs.push(Program { line, info, code }),
        }
    }
    programs
}

fn calling_tests(code: &[&str]) -> String {
    let code = code.join("\n");
    let names = code.split("#[test]\nfn ").skip(1).filter_map(|rest| rest.split_once('('));
    let calls: String = names.map(|(name, _)| format!("\n{name}();")).collect();
    code.replace("#[test]\nfn ", "fn ") + &calls
}
