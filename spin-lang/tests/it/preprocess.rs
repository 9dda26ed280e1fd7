//! The preprocessor. The expected expansions are those of the C standard and of GCC.

use spin_lang::{Preprocessor, decode};

use crate::outline::Outline;
use crate::support::{check, check_error, parse, parse_files};

#[track_caller]
fn check_condition(condition: &str, holds: bool) {
    let model = format!("#define TWO 2\n#define HAS defined(TWO)\ninit {{\n#if {condition}\n1\n#else\n0\n#endif\n}}");
    check(&model, if holds { "1" } else { "0" });
}

#[test]
fn a_macro_is_expanded_with_the_definitions_in_force_where_it_is_used() {
    check("#define A B\n#define B 1\ninit { A;\n#undef B\nA;\n#define B 2\nA }", "1 B 2");
}

#[test]
fn a_macro_is_not_expanded_within_itself() {
    check("#define a b + 1\n#define b a\n#define id(x) x\ninit { a; id(id(a)) }", "Add(a 1) Add(a 1)");
}

#[test]
fn a_function_like_macro_needs_parentheses() {
    check("#define f(x) x + 1\n#define g f\n#define h (x)\ninit { f; g (2); h }", "f Add(2 1) x");
}

#[test]
fn keywords_can_be_macros() {
    check("#define printf(...) skip\n#define d_step atomic\ninit { d_step { printf(\"a\", 1) } }", "atomic{1}");
}

#[test]
fn pasting_takes_arguments_unexpanded() {
    let macros = "#define N 1\n#define cat(a, b) a ## b\n#define xcat(a, b) cat(a, b)\n";
    check(
        &format!("{macros}init {{ cat(x, N); xcat(x, N); cat(, y); cat(1, 2); a cat(<, =) b }}"),
        "xN x1 y 12 Le(a b)",
    );
}

#[test]
fn stringifying_escapes_quotes() {
    check("#define show(e) printf(#e)\ninit { show( a  + \"b\" ) }", r#"print("a + \"b\"")"#);
}

#[test]
fn variadic_macros_take_the_remaining_arguments() {
    check("#define s(c, ...) c!0, ## __VA_ARGS__\ninit { s(d); s(d, 1, 2) }", "send(d 0) send(d 0 1 2)");
    check("#define s(rest...) c!rest\ninit { s(1, 2) }", "send(c 1 2)");
}

#[test]
fn an_empty_expansion_keeps_the_line_end_before_it() {
    check("#define NOTHING\ninit { a\nNOTHING -b }", "a Negate(b)");
}

#[test]
fn a_conditional_may_stand_among_arguments() {
    check("#define f(a, b) a + b\ninit { f(1,\n#ifdef X\n2\n#else\n3\n#endif\n) }", "Add(1 3)");
}

#[test]
fn conditions_are_c_arithmetic() {
    check_condition("TWO * 3 - 1 == 5 && 0x10 == 020 && 1UL << 40 > 0", true);
    check_condition("defined TWO && defined(TWO) && !defined(THREE) && HAS", true);
    check_condition("UNKNOWN || true", false);
    check_condition("TWO > 1 ? 'a' == 97 : 1 / 0", true);
    check_condition("0 && 1 / 0", false);
}

#[test]
fn only_the_first_true_branch_is_read() {
    check("init {\n#if 0\na\n#elif 1\nb\n#elif 1 / 0\nc\n#else\nd\n#endif\n}", "b");
}

#[test]
fn a_skipped_region_may_hold_anything() {
    check("#if 0\nit's \"junk ` é rust {\n#if (\n#bogus\n#else\n#error no\n#endif\n#endif\ninit { a }", "a");
}

#[test]
fn a_line_may_be_continued_anywhere() {
    check("#def\\\nine A x\\\r\ny +\\ \n+ // c \\\n d\r\ninit { A }", "set(xy Add(xy 1))");
}

#[test]
fn harmless_directives_are_tolerated() {
    let parsed = parse("#\n#pragma x\n#line 4\n# 5 \"a\"\n#warning don't\ninit { __LINE__ }");
    assert_eq!(parsed.statements().outline(), "6");
    assert_eq!(parsed.messages(), ["#warning don't"]);
}

#[test]
fn an_include_is_sought_beside_its_includer_and_then_in_the_directories() {
    let files = [
        ("m/main.pml", "#define B \"b.h\"\ninit {\n#include \"sub/a.h\"\n#include B\n#include <c.h>\n}"),
        ("m/sub/a.h", "#include \"b.h\"\n#include \"b.h\""),
        ("m/sub/b.h", "#pragma once\nbeside"),
        ("lib/b.h", "library"),
        ("lib/c.h", "angled"),
    ];
    let parsed = parse_files(&files, &Preprocessor { include_dirs: vec!["lib".into()], ..Preprocessor::default() });
    assert_eq!(parsed.statements().outline(), "beside library angled");
    assert_eq!(parsed.sources.position(parsed.statements()[1].span).to_string(), "lib/b.h:1");
}

#[test]
fn definitions_come_from_the_command_line() {
    let definitions = vec![("N".into(), "3".into()), ("twice(x)".into(), "x * 2".into())];
    let parsed = parse_files(&[("m", "init { twice(N) }")], &Preprocessor { definitions, ..Preprocessor::default() });
    assert_eq!(parsed.statements().outline(), "Mul(3 2)");
}

#[test]
fn expanded_tokens_are_located_at_the_invocation() {
    let parsed = parse("#define inc(x) x++\ninit { inc(a) }");
    assert_eq!(parsed.sources.slice(parsed.statements()[0].span), "inc(a)");
}

#[test]
fn files_are_read_as_people_save_them() {
    let utf16: Vec<u8> = "\u{feff}init { a }".encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [&utf16[..], b"\xef\xbb\xbfinit { a }", b"/* caf\xe9 */\r\ninit {\r\na\r\n} // end"] {
        check(&decode(bytes), "a");
    }
}

#[test]
fn malformed_directives_are_refused() {
    check_error("#error N is too big\ninit { ( }", "#error N is too big");
    check_error("#ifdef A", "no `#endif`");
    check_error("#endif", "no `#if`");
    check_error("#if 1\n#else\n#else\n#endif", "after the `#else`");
    check_error("#if 1 +\n#endif", "expected a value");
    check_error("#if 1 % 0\n#endif", "divides by zero");
    check_error("#define", "a macro's name");
    check_error("#define f(a, a) a", "different names");
    check_error("#define f(a) a ##", "a token on each side");
    check_error("#define f(a) a\nf(1, 2)", "takes 1 argument, but this call has 2");
    check_error("#define f(a) a\nf(1", "never closed");
    check_error("#defin A", "not a preprocessor directive");
    check_error("init { /* a }", "comment is never closed");
}
