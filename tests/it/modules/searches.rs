//! What works on other models works on modules: formulas, fairness, bounds, trails and simulation.

use spin_dsl::module::{Role, Value};
use spin_dsl::prelude::*;

use super::{assert_mentions, counter, parsed};
use crate::support::refusal;

fn verdict(formula: spin_dsl::ltl::Ltl, options: fn(spin_dsl::Checker<'_>) -> spin_dsl::Checker<'_>) -> Verdict {
    let mut model = Model::from_modules([counter()]);
    model.ltl("formula", formula);
    options(model.checker()).run().verdict()
}

#[test]
fn formulas_over_names_and_closures() {
    assert_eq!(verdict(ltl!([] <> tick -> [] <> (n == 5)), |it| it), Verdict::Holds);
    assert_eq!(verdict(ltl!([] <> (n == 5)), |it| it), Verdict::Violated);
    assert_eq!(verdict(ltl!(tick == true), |it| it), Verdict::Violated);
    assert_eq!(
        verdict(ltl!(|s| leads_to(s.bool("tick") && s.int("n") == 5, s.int("n") == 0)), |it| it),
        Verdict::Holds
    );

    let mut model = Model::from_modules([counter()]);
    model.ltl("typo", ltl!([] tock));
    assert_mentions(&refusal(&model), "did you mean `tick`?");
}

#[test]
fn a_labelled_command_can_be_made_fair() {
    let mut model = parsed("output at: {Out, Home} = Out; transition { true => {} go: true => { next(at) = Home } }");
    model.ltl("arrives", ltl!(<> (at == Home)));
    model.at_end("never", |s| s.is("at", "Out"));
    assert_eq!(model.checker().fairness(Fairness::Strong).run().assert_violated("arrives").cycle_start(), Some(0));
    assert_eq!(model.checker().option_fairness("go", Fairness::Weak).run().verdict(), Verdict::Holds);
}

#[test]
fn a_bound_keeps_the_search_from_a_fault() {
    let mut model = parsed("output n: 0..=9 = 0; transition { true => { next(n) = n + 1 } }");
    model.bound("small", |s| s.int("n") < 5);
    let report = model.check();
    report.assert_holds();
    assert_eq!(report.property("assertions").bounds(), ["small"]);
}

#[test]
fn a_trace_is_a_table_with_changes_marked() {
    let mut model = Model::from_modules([module! {
        output light: {Red, Green} = Red;
        input go: bool;
        local log: [0..=1; 2] = [0, 0];
        transition {
            go => { next(light) = Green; next(log[int(light == Green)]) = log[0] + 1 }
            else => {}
        }
    }]);
    model.invariant("red", |s| s.is("light", "Red") || s.bool("go"));
    let report = model.check();
    let table = "after 1 step the condition is false\n\n\
                 step    0     1\n\
                 go      true *false\n\
                 light   Red  *Green\n\
                 log[0]  0    *1\n\
                 log[1]  0     0\n";
    assert_eq!(report.assert_violated("red").to_string(), table);

    let go = report.assert_violated("red").waveform().unwrap().signal("go").unwrap();
    assert_eq!((go.role, &go.values[..]), (Role::Input, &[Value::Bool(true), Value::Bool(false)][..]));
    assert_mentions(&report.assert_violated("assertions").summary(), "`log` would be [1, 2]");
}

#[test]
fn a_long_table_wraps_and_its_middle_is_left_out() {
    let report = parsed("output n: 0..=999 = 0; transition { n < 999 => { next(n) = n + 1 } }").check();
    let trace = report.assert_violated("end-states");
    let (brief, whole) = (trace.to_string(), format!("{trace:#}"));
    assert!(whole.lines().all(|line| line.len() <= 100) && whole.matches('*').count() == 999);
    let left_out = brief.lines().find_map(|line| line.strip_prefix("... ")?.split(' ').next()?.parse::<usize>().ok());
    assert_eq!(left_out.map(|steps| steps + brief.matches('*').count()), Some(999));
    assert!(brief.ends_with("*999\n"));
}

#[test]
fn a_counterexample_replays_even_if_its_search_was_folded() {
    let text = "input v: 0..=99; output n: 0..=2 in 0..=1; transition { v > 70 => { next(n) = n + 1 } else => {} }";
    let mut model = parsed(text);
    model.ltl("rises", ltl!(<> (n == 2)));
    let report = model.checker().keep_going(true).run();
    for name in ["assertions", "rises"] {
        let replayed = model.replay(&report.property(name).trail().unwrap()).unwrap();
        assert_eq!(replayed.waveform(), report.assert_violated(name).waveform());
    }
    let trail = report.property("assertions").trail().unwrap();
    assert!(parsed(&text.replace("0..=2", "0..=3")).replay(&trail).is_err());
}

#[test]
fn a_simulation_offers_every_input_and_follows_the_commands() {
    let mut simulation = Model::from_modules([counter()]).simulate(7);
    assert_eq!((simulation.starts().len(), simulation.enabled().len()), (2, 2));
    assert_eq!(simulation.run(40), None);
    let trace = simulation.trace();
    let ticks = trace.states().take(40).filter(|state| state.bool("tick")).count();
    assert_eq!((trace.len(), trace.last().int("n")), (40, ticks as i32 % 6));
}
