//! Text that is too large, too deep or damaged is refused, on the 2 MiB stack of a test's thread.

use spin_lang::limits::{ERRORS, FILE_SIZE, NESTING};
use spin_lang::{Disk, Files, Preprocessor};

use crate::support::{check_error, parse, parse_files};

/// Ways to nest, as the text before, the opening, the core, the closing and the text after.
const NESTS: &[[&str; 5]] = &[
    ["init {", "(", "a", ")", "}"],
    ["init {", "- ", "a", "", "}"],
    ["init {", "a[", "0", "]", "}"],
    ["init {", "", "a", " - a", "}"],
    ["init {", "(a -> a : ", "a", ")", "}"],
    ["init {", "run P(", "a", ")", "}"],
    ["init {", "c?[eval(", "a", ")]", "}"],
    ["init { c?", "(", "a", ")", "}"],
    ["init {", "atomic {", "a", "}", "}"],
    ["init {", "if :: ", "a", " fi", "}"],
    ["init {", "for (i : 1 .. 2) {", "a", "}", "}"],
    ["init {", "", "a", " unless a", "}"],
    ["ltl {", "[]", "a", "", "}"],
    ["ltl {", "! ", "a", "", "}"],
    ["ltl {", "(", "a", ")", "}"],
    ["ltl {", "", "a", " - a", "}"],
    ["#if ", "(", "1", ")", "\n#endif"],
    ["#define f(a) a\ninit {", "f(", "a", ")", "}"],
];

fn nest([before, open, core, close, after]: [&str; 5], depth: usize) -> String {
    [before, &open.repeat(depth), core, &close.repeat(depth), after].concat()
}

#[test]
fn nesting_below_the_limit_is_accepted() {
    for &shape in NESTS {
        parse(&nest(shape, NESTING - 5)).items();
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for &shape in NESTS {
        check_error(&nest(shape, 5 * NESTING), "nested more than");
    }
}

#[test]
fn chains_within_chains_add_up() {
    let closing = format!("{})", " - a".repeat(NESTING / 2));
    check_error(&nest(["init {", "(", "a", &closing, "}"], 3), "nested more than");
}

#[test]
fn inlines_within_inlines_add_up() {
    for call in ["", "v = "] {
        let inlines: String = (0..2 * NESTING).map(|n| format!("inline f{n}() {{ {call}f{}() }}\n", n + 1)).collect();
        check_error(&format!("{inlines}init {{ f0() }}"), "nested more than");
    }
}

#[test]
fn associative_chains_may_have_any_length() {
    parse(&nest(["init {", "", "a", " + a * a", "}"], 20_000)).items();
    parse(&nest(["ltl {", "", "[] (a", " + a", " == 1) }"], 20_000)).items();
    parse(&nest(["init {", "", "a", " && a || a", "}"], 20_000)).items();
    parse(&nest(["ltl {", "", "a", " && a && <> a && a", "}"], 20_000)).items();
}

#[test]
fn a_macro_that_multiplies_its_text_is_stopped() {
    let macros: String = (0..40).map(|n| format!("#define m{n} {}\n", format!("m{} ", n + 1).repeat(50))).collect();
    check_error(&format!("{macros}m0"), "grows to more than");
}

#[test]
fn a_token_that_doubles_in_length_is_stopped() {
    check_error(&nest(["#define cat(a) a##a\n#define f(a) cat(a)\n", "f(", "a", ")", ""], 60), "grows to more than");
}

#[test]
fn an_inline_that_multiplies_its_argument_is_stopped() {
    let inlines: String = (0..60).map(|n| format!("inline f{n}(a) {{ f{}(a + a) }}\n", n + 1)).collect();
    check_error(&format!("{inlines}init {{ f0(1) }}"), "grows to more than");
}

#[test]
fn a_file_that_includes_itself_is_stopped() {
    check_error("#include \"model.pml\"", "includes are nested");
}

#[test]
fn includes_that_multiply_are_stopped() {
    let files: Vec<_> = (0..40).map(|n| (n.to_string(), format!("#include \"{}\"\n", n + 1).repeat(2))).collect();
    let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).chain([("40", "")]).collect();
    assert!(parse_files(&files, &Preprocessor::default()).render().contains("grows to more than"));
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    check_error(&" ".repeat(FILE_SIZE + 1), "larger than");

    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("too-large.pml");
    std::fs::File::create(&path).unwrap().set_len(FILE_SIZE as u64 + 1).unwrap();
    assert_eq!(Disk.read(&path).unwrap_err().kind(), std::io::ErrorKind::FileTooLarge);
}

#[test]
fn reading_stops_after_so_many_errors() {
    assert_eq!(parse(&format!("init {{ {} }}", "a = ;".repeat(10 * ERRORS))).messages().len(), ERRORS);
}

#[test]
fn no_cut_of_a_model_causes_a_panic() {
    let model = "#define f(a, ...) a ## 1 + \\\n __VA_ARGS__\n#if f(1, 2) > 'a'\n#else\nmtype:t = { é }\r\n#endif\n\
        typedef T { unsigned u : 2 } inline g(x) { return x } chan c = [1] of { T }\nactive proctype P(T t) {\n\
        L: do :: c?<a(1)> -> v = g(f(b, 2)) :: rust { '\"' } od unless { printf(\"é\\n\") } /* é */ }\n\
        ltl p { [] (P@L U !c?[1]) }";
    let cuts: Vec<_> = model.char_indices().map(|(at, _)| at).chain([model.len()]).collect();
    for (index, &start) in cuts.iter().enumerate() {
        for &end in cuts[index..].iter().take(8).chain(cuts.last()) {
            parse(&[&model[..start], &model[end..]].concat()).render();
        }
    }
}
