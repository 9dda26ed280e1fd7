//! Formulas and fairness.

use crate::run;

#[test]
fn fairness_options_decide_a_formula() {
    for (options, status) in [
        ("", 1),
        ("--fair", 1),
        ("--fair=strong", 0),
        ("--fair=strong --fair=weak", 1),
        ("--fair-process walker", 1),
        ("--fair-process walker[1]=strong", 0),
        ("--fair-option pass", 0),
        ("--fair-option pass=weak", 1),
        ("--fair-option pass=very", 2),
        ("--fair-process nobody", 2),
        ("--check none", 1),
    ] {
        assert_eq!(run(&format!("verify {options} starving.pml --ltl <>through")).status, status, "{options}");
    }
}

#[test]
fn json_has_the_cycle_and_vacuity() {
    let json = run("verify starving.pml --check none --ltl <>through --ltl [](open>1->through) --json").json();
    let [lasso, idle] = [0, 1].map(|index| &json["properties"][index]);
    assert_eq!((&lasso["name"], &lasso["trace"]["cycle_start"]), (&"<>through".into(), &0.into()));
    assert_eq!((&lasso["vacuous"], &idle["vacuous"]), (&false.into(), &true.into()));
}

#[test]
fn a_bad_formula_is_bad_input() {
    let unknown = run("verify starving.pml --ltl <>thruogh");
    assert_eq!(unknown.status, 2);
    assert!(unknown.stderr.contains("`through`"), "{}", unknown.stderr);
    assert_eq!(run("ltl [](p").status, 2);
}

#[test]
fn an_automaton_is_that_of_the_formula_as_given() {
    assert!(run("ltl <>p").stdout.contains("((p)) -> goto accept_all"));
    assert!(run("ltl [](p&&!(q)) --format hoa").stdout.contains(r#"AP: 2 "p" "q""#));
    assert!(run("ltl []p --format dot").stdout.starts_with("digraph"));
}
