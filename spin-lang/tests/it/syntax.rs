//! What the parser makes of well-formed Promela.

use spin_lang::ast::{Statement, StatementKind};

use crate::outline::Outline;
use crate::support::{check, check_body, parse};

#[track_caller]
fn check_items(model: &str, expected: &str) {
    assert_eq!(parse(model).items().outline(), expected);
}

/// The text of each simple statement in the last process, inlines included.
fn texts(model: &str) -> Vec<String> {
    fn leaves(statement: &Statement) -> Vec<String> {
        match &statement.kind {
            StatementKind::Inline(body) => body.statements.iter().flat_map(leaves).collect(),
            _ => vec![statement.text.to_string()],
        }
    }
    parse(model).statements().iter().flat_map(leaves).collect()
}

#[test]
fn operators_bind_as_in_c() {
    check_body("a || b && c | d ^ e & f == g", "Or(a And(b BitOr(c BitXor(d BitAnd(e Eq(f g))))))");
    check_body("a < b << c + d * -e", "Lt(a Shl(b Add(c Mul(d Negate(e)))))");
    check_body("a - b - c; !!a == ~b", "Sub(Sub(a b) c) Eq(Not(Not(a)) Complement(b))");
}

#[test]
fn logical_chains_are_balanced_and_keep_their_order() {
    check_body("a && b && c && d || e || f", "Or(Or(And(And(a b) And(c d)) e) f)");
}

#[test]
fn numbers_are_decimal_and_characters_are_numbers() {
    check_body(r"010; 4294967295; 'a'; '\n'; '\0'; '\''; true; false; skip", "10 -1 97 10 48 39 1 0 1");
}

#[test]
fn a_line_end_after_an_operand_ends_the_statement() {
    check_body("x = 3\n- 1", "set(x 3) Negate(1)");
    check_body("c\n!x", "c Not(x)");
    check_body("c!a\n(b)\nc?a\n(b)", "send(c a) b receive(c a) b");
    check_body("a\nb = 1", "a set(b 1)");
}

#[test]
fn a_line_end_in_a_comment_or_a_macro_call_counts_as_it_does_in_spin() {
    check_body("x = 3 /*\n*/ - 1", "set(x 3) Negate(1)");
    check_body("x = 3 \\\n - 1", "set(x 3) Negate(1)");
    check("#define F(a) a\ninit { x = F(3\n- 2) - 1 }", "set(x Sub(3 2)) Negate(1)");
}

#[test]
fn a_statement_goes_on_after_an_operator_or_inside_parentheses() {
    check_body("x = 3 -\n1; y = (3\n- 1); a\n&& b", "set(x Sub(3 1)) set(y Sub(3 1)) And(a b)");
}

#[test]
fn separators_may_be_doubled_or_implied() {
    check_body("a;; -> b; atomic { c; } if :: else d fi;", "a b atomic{c} if((Else d))");
}

#[test]
fn the_end_of_a_comment_inside_a_comment_is_ignored() {
    check_body("a /* b /* c */ */; d */* e */ f", "a Mul(d f)");
}

#[test]
fn sends_take_every_form() {
    check_body("c!a, b; c[1]!a(b, 2); c!!1 + 2", "send(c a b) send(c[1] a b 2) send(sorted c Add(1 2))");
}

#[test]
fn receives_take_every_form() {
    check_body("c?a(b(_)); c?(1), -2", "receive(c a b _) receive(c =1 =Negate(2))");
    check_body("c??<eval(a, b), x.y>->c?<z>", "receive(keep random c =a =b x.y) receive(keep c z)");
    check_body("c?[a] && !d??[1, _]", "And(poll(c a) Not(poll(random d =1 _)))");
}

#[test]
fn a_colon_is_a_label_a_conditional_or_a_remote_reference() {
    check_body("P: x = (a -> b : c)", "P:set(x cond(a b c))");
    check("proctype P() { skip } init { P:v; (a -> P[1]:v : c) }", "remote(P v) cond(a remote(P 1 v) c)");
    check_body("P[0]:v[1] > 0 && P@L && P[i]@M", "And(And(Gt(remote(P 0 v[1]) 0) at(P L)) at(P i M))");
}

#[test]
fn a_label_may_have_nothing_after_it() {
    check_body("if :: a; L: fi; M: N:", "if((a L:Empty)) M:N:Empty");
}

#[test]
fn unless_groups_to_the_left_and_takes_the_labels() {
    check_body("L: a unless { b }\nunless c; d", "L:unless(unless(a {b}) c) d");
}

#[test]
fn loops_and_choices() {
    check_body("do :: x++ :: break od; goto L", "do((set(x Add(x 1))) (Break)) goto(L)");
    check_body("for (i : a..b) { c } for (in in in) { d }", "for(i a b {c}) for_in(in in {d})");
    check_body("select (a[0] : 1..3); d_step { x-- }", "select(a[0] 1 3) d_step{set(x Sub(x 1))}");
}

#[test]
fn built_in_operations() {
    check_body(r#"printf("%d\t\"\n", x); printm(m); assert x"#, r#"print("%d\t\"\n" x) print("%e" m) assert(x)"#);
    check_body("p = run P(1, 2) priority 3; xr a, b", "set(p run(P (1 2) 3)) exclusive(a b)");
    check_body("set_priority(1, get_priority(2))", "set_priority(1 get_priority(2))");
    check_body("nfull(c); enabled(1); pc_value(2); np_", "NotFull(c) enabled(1) pc_value(2) NonProgress");
}

#[test]
fn words_reserved_elsewhere_are_names() {
    check_body("type = match + self; U = X; rust = always", "set(type Add(match self)) set(U X) set(rust always)");
}

#[test]
fn declarations() {
    check_items("hidden byte a[2] = {1, 2}, b", "var(hidden Byte a 2 list(1 2)) var(hidden Byte b)");
    check_items("show unsigned u : 3 = 5, v : 1", "var(Unsigned(3) u =(5)) var(Unsigned(1) v)");
    check_items("local chan c = [1] of { mtype:t, T }, d", "var(Chan c of(1 Mtype(t) T)) var(Chan d)");
    check_items("mtype { a, b }; mtype:t = { c } mtype:t x", "mtype((a b)) mtype(t (c)) var(Mtype(t) x)");
    check_items("typedef T { bit a\n pid b; } T\nt", "typedef(T var(Bit a) var(Pid b)) var(T t)");
}

#[test]
fn processes_and_claims() {
    check_items(
        "active [2] D_proctype P(int a, b; chan c) priority 3 provided (g) { a }",
        "D_proctype(2 P var(Int a) var(Int b) var(Chan c) 3 g {a})",
    );
    check_items("init priority 2 { }", "proctype(1 init 2 {Empty})");
    check_items("never rust { a } notrace { c!1 }", "never(rust {a}) notrace({send(c 1)})");
}

#[test]
fn inline_arguments_are_pasted_without_parentheses() {
    check("inline f(a, b) { a = b * 2 } init { f(x[1], 1 + y) }", "inline{set(x[1] Add(1 Mul(y 2)))}");
}

#[test]
fn an_argument_stays_on_its_parameters_line() {
    check("inline f(a) { x = a\n a } init { f(\n-3\n- 1) }", "inline{set(x Sub(Negate(3) 1)) Sub(Negate(3) 1)}");
}

#[test]
fn an_inline_may_call_one_defined_after_it() {
    check("inline f(a) { g(a + 1) } inline g(b) { b } init { f(b) }", "inline{inline{Add(b 1)}}");
}

#[test]
fn return_assigns_to_the_callers_variable() {
    check("inline f() { return 1; return 2 } init { v[i] = f() }", "inline{set(v[i] 1) set(v[i] 2)}");
}

#[test]
fn a_rust_block_ends_at_its_own_brace_and_is_not_preprocessed() {
    let block = r##"rust { f::<'a>(N, '}', "}\"", r#"}"#, 1u8) /* /* } */ } */ + { r#if } // }
        #[x] }"##;
    let parsed = parse(&format!("#define N 1\n#define ID(e) (e)\ninit {{ ID({block}) }}"));
    let [Statement { kind: StatementKind::Condition(expr), .. }] = parsed.statements() else { panic!() };
    assert_eq!(expr.outline(), "rust(f N if x)");
    assert_eq!(parsed.sources.slice(expr.span), block);
}

#[test]
fn a_statement_is_shown_as_written_on_one_line() {
    let model = "#define MAX(a, b) (a > b -> a : b)\ninit { L: x =  /* c */\n MAX(y,\n\t2) +1 }";
    assert_eq!(texts(model), ["x = MAX(y, 2) +1"]);
}

#[test]
fn part_of_an_expansion_is_shown_expanded() {
    assert_eq!(texts("#define SWAP(a, b) t = a; a = b\ninit { SWAP(x[1],y) }"), ["t = x[1]", "x[1] = y"]);
}

#[test]
fn a_statement_in_an_inline_shows_its_arguments() {
    let model = "#define N 3\ninline f(a) { c!a,N; y = N; return a }\ninit { r = f(x + 1) }";
    assert_eq!(texts(model), ["c!x + 1,3", "y = N", "r = x + 1"]);
}
