//! What people are told about malformed models.

use insta::assert_snapshot;
use spin_lang::{Diagnostics, Sources, Span};

use crate::support::{check_error, parse};

#[test]
fn a_missing_closer_is_reported_at_its_opener() {
    let model =
        "init {\n  do\n  :: if\n     :: a\n  od\n}\nproctype P() {\n  do\n  :: b\n}\nproctype Q() {\n  c\ninit { d }";
    assert_snapshot!(parse(model).render());
}

#[test]
fn independent_mistakes_are_reported_together() {
    let model = "byte len;\ninit {\n  x += 1;\n  (a && c!1) -> y = 0x10\n  c?m && a;\n  lock(m)\n  if (x) { y }\n}\n";
    assert_snapshot!(parse(model).render());
}

#[test]
fn embedded_c_is_refused_by_name() {
    let model = "c_decl { int *p; }\nc_state \"int n\" \"Global\"\ninit {\n  c_code [p] { if (p) { *p = '}'; } };\n  c_expr { !p } -> skip\n}";
    assert_snapshot!(parse(model).render());
}

#[test]
fn a_missing_include_says_where_it_was_sought() {
    assert_snapshot!(parse("#include \"lock.h\"\ninit { lock(m) }").render());
}

#[test]
fn a_long_line_is_cut_between_characters() {
    let padding = "é".repeat(50_000);
    assert_snapshot!(parse(&format!("init {{ /*{padding}*/ ¤ /*{padding}*/ }}")).render());
}

#[test]
fn one_mistake_makes_one_error() {
    check_error("init { do :: if :: a od; b od }", "`if` has no matching `fi`");
    check_error("init { if :: a od; b }", "`od` has no matching `do`");
    check_error("init { if :: atomic { a :: b fi }", "`{` has no matching `}`");
    check_error("init { a } b; c }\nbyte x", "expected a declaration");
    check_error("init { a :: b :: c fi }", "`::` has no matching");
    check_error("init { if a -> b :: c fi; d }", "expected `::`");
    check_error("init { if :: :: a fi }", "option is empty");
    check_error("init { a = (1 + ; b }", "expected an expression");
    check_error("init { a = 1 b = 2; c }", "expected `;` or `->`");
    check_error("init { byte do; a }", "the keyword `do`");
    check_error("init { printf(\"a);\n b;\n }", "string is not closed");
    check_error("proctype P(byte) { byte a; a++ }\ninit { run P() }", "expected a name");
    check_error("byte a[2][2]; init { skip }", "one dimension");
    check_error("init { x = 4294967296 }", "does not fit");
    check_error("init { rust { { }", "never closed");
}

#[test]
fn inlines_are_checked_at_their_calls() {
    check_error("inline f() { g() } inline g() { f() } init { f() }", "calls itself");
    check_error("inline f(a) { a } init { f() }", "takes 1 argument, but this call has 0");
    check_error("inline f() { return 1 } init { f() }", "no variable to return");
    check_error("inline f() { return 1 } init { a = 1 + f() }", "inside an expression");
    check_error("inline f(byte a) { a }\ninit { f(1) }", "no types");
    check_error("inline f() { a } inline f() { b }", "defined twice");
}

#[test]
fn a_mistake_in_an_inline_is_reported_once_for_all_calls() {
    check_error("inline f(a) { a = } init { f(x); f(y) }", "expected an expression");
}

#[test]
fn repeats_do_not_use_up_the_limit_on_errors() {
    let parsed = parse(&format!("inline f() {{ a = ; b = }} init {{ {} c = }}", "f();".repeat(200)));
    assert_eq!(parsed.messages().len(), 3);
}

#[test]
fn only_so_many_are_shown_and_errors_come_first() {
    let rendered = parse(&format!("{}#error last", "#warning w\n".repeat(30))).render();
    assert_eq!(rendered.matches("warning: ").count(), 19);
    assert!(rendered.contains("error: #error last") && rendered.contains("11 more not shown"));
}

#[test]
fn lines_are_numbered_from_the_texts_first_line() {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let file = sources.add("main.rs", "a\n  b", 40);
    diagnostics.error(Span { file, start: 4, end: 5 }, "wrong");
    assert!(diagnostics.render(&sources, false).contains("main.rs:41:3"));
    assert!(diagnostics.render(&sources, true).contains('\x1b'));
}
