//! How formulas group. In an outline, each proposition stands in angle brackets.

use spin_lang::parse_formula;

use crate::outline::Outline;
use crate::support::{check_error, parse};

#[track_caller]
fn check(formula: &str, expected: &str, warnings: usize) {
    let parsed = parse(&format!("ltl {{ {formula} }}"));
    assert_eq!(parsed.items().outline(), format!("ltl({expected})"));
    assert_eq!(parsed.messages().len(), warnings);
}

#[test]
fn a_temporal_prefix_takes_a_comparison_but_not_a_conjunction() {
    check("[] x < 3", "Always(<Lt(x 3)>)", 0);
    check("[] p && q", "And(Always(<p>) <q>)", 0);
    check("![]<>p U q", "Until(Not(Always(Eventually(<p>))) <q>)", 0);
}

#[test]
fn until_binds_between_conjunction_and_comparison() {
    check("a -> b || c && d U e == 1", "Implies(<a> Or(<b> And(<c> Until(<d> <Eq(e 1)>))))", 0);
}

#[test]
fn chains_group_to_the_left_with_a_warning() {
    check("a -> b <-> c", "Iff(Implies(<a> <b>) <c>)", 1);
    check("a U b W c V d", "Release(WeakUntil(Until(<a> <b>) <c>) <d>)", 2);
    check("(a U b) U c -> d", "Implies(Until(Until(<a> <b>) <c>) <d>)", 0);
}

#[test]
fn a_proposition_is_as_large_as_it_can_be() {
    check(
        "[] !((a + 1) * 2 > b || P@L && c?[m])",
        "Always(<Not(Or(Gt(Mul(Add(a 1) 2) b) And(at(P L) poll(c m))))>)",
        0,
    );
    check("<> p && i < n && a[i]", "And(Eventually(<p>) <And(Lt(i n) a[i])>)", 0);
}

#[test]
fn connectives_have_names() {
    check("always (a implies next eventually b)", "Always(Implies(<a> Next(Eventually(<b>))))", 0);
    check("a until b equivalent X (c release P:v)", "Iff(Until(<a> <b>) Next(Release(<c> <remote(P v)>)))", 0);
}

#[test]
fn a_connectives_name_is_a_variable_where_no_operand_follows() {
    check("[] (next[0] < X)", "Always(<Lt(next[0] X)>)", 0);
}

#[test]
fn a_formula_has_no_value() {
    check_error("ltl { ([] p) + 1 }", "`+` needs values");
}

#[test]
fn a_lone_formula_uses_the_models_macros() {
    let mut parsed = parse("#define small(x) (x < 3)");
    let mut outline = |text| {
        let file = parsed.sources.add("formula", text, 1);
        parse_formula(&mut parsed.sources, file, &parsed.macros, &mut parsed.diagnostics).outline()
    };
    assert_eq!(outline("<> small(n)"), "Eventually(<Lt(n 3)>)");
    assert_eq!(outline("p q"), "");
    assert_eq!(parsed.messages(), ["expected an operator, found `q`"]);
}
