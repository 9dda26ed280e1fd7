//! The statements that no run reaches.

use spin_dsl::prelude::*;

/// The proctype, line and text of each.
fn unreached(report: &Report) -> Vec<(&str, u32, &str)> {
    report.unreached().unwrap().iter().map(|it| (&*it.proctype, it.position.line, &*it.text)).collect()
}

fn texts(report: &Report) -> Vec<&str> {
    unreached(report).into_iter().map(|(.., text)| text).collect()
}

#[test]
fn one_scenario_leaves_what_spin_says_unreached() {
    let expected = [
        (22, "!at_bottom"),
        (23, "mode = Starting"),
        (27, "mode = Idle"),
        (28, "mode = Holding"),
        (29, "mode = Holding"),
        (31, "mode = Failed"),
        (35, "mode = Idle"),
        (37, "mode = Holding"),
        (40, "sensor?LockoutOver"),
        (41, "mode = Holding"),
        (46, "}"),
    ];
    let loaded = Model::load("models/lectures/hangar_one_scenario.pml").unwrap();
    for model in [loaded, include_promela!("models/lectures/hangar_one_scenario.pml")] {
        for (search, reduce) in
            [(Search::BreadthFirst, true), (Search::BreadthFirst, false), (Search::DepthFirst, true)]
        {
            let report = model.checker().search(search).reduce(reduce).run();
            assert_eq!(unreached(&report), expected.map(|(line, text)| ("controller", line, text)));
            let shown = "unreached in controller:\n  models/lectures/hangar_one_scenario.pml:22  !at_bottom\n";
            assert!(report.to_string().contains(shown), "{report}");
        }
    }
}

#[test]
fn statements_within_a_step_count_and_so_do_those_that_nothing_leads_to() {
    let model = Model::from_promela(
        "byte n; chan c = [0] of { bit };
         proctype idle() { n = 9 }
         active proctype p() {
           byte i;
           i = 1; i++; i++;
           atomic { n = 1; if :: n == 1 -> n = 2 :: else -> n = 3 fi };
           d_step { n = 4; n = 5; if :: n == 5 -> n = 6 :: true ->
             n = 7 fi };
           goto end;
           n = 8;
         end: c!1;
           n = 10
         }",
    );
    assert_eq!(texts(&model.unwrap().check()), ["n = 9", "}", "n = 3", "n = 7", "n = 8", "n = 10", "}"]);
}

#[test]
fn each_expansion_of_an_inline_counts() {
    let model = promela! {
        byte n;
        inline bump() { n++ }
        active proctype p() { bump(); if :: n == 0 -> bump() :: else fi }
    };
    assert_eq!(texts(&model.check()), ["n++"]);
}

#[test]
fn a_search_that_is_cut_short_does_not_know() {
    let model = promela! { byte n; active proctype p() { n++; n++; n++; n = 1 / (n - 3); n++ } };
    assert_eq!(model.checker().max_depth(1).run().unreached(), None);
    assert_eq!(model.check().unreached(), None);
}

#[test]
fn a_loop_that_is_written_never_to_end_passes() {
    let report = promela! { bit n; active proctype p() { do :: n = 1 - n od } }.check();
    assert_eq!(texts(&report), ["}"]);
    report.assert_all_reached();
}

#[test]
#[should_panic(expected = "a statement is never reached")]
fn a_loop_that_only_fails_to_end_does_not() {
    promela! { bit n; active proctype p() { do :: n = 1 - n :: n > 1 -> break od } }.check().assert_all_reached();
}

#[test]
#[should_panic(expected = "no search saw every state")]
fn nothing_is_asserted_of_a_partial_search() {
    promela! { byte n; active proctype p() { do :: n++ od } }
        .checker()
        .reduce(false)
        .max_states(9)
        .run()
        .assert_all_reached();
}

#[proctype]
fn worker(id: u8, total: Shared<u8>) {
    if *total + id > 100 {
        *total = 0;
    }
    match *total % 2 + 2 * id {
        0 | 1 => *total += 1,
        2 | 3 => *total += 2,
        _ => unreachable!(),
    }
    return;
    *total = 7;
}

#[test]
fn a_rust_statement_is_reached_if_any_process_reaches_it() {
    let mut model = Model::new();
    let total = model.shared("total", 0);
    model.spawn(worker(0, total));
    assert_eq!(texts(&model.check()), ["*total = 0", "*total += 2", "*total = 7"]);

    model.spawn(worker(1, total));
    let report = model.check();
    let line = include_str!("coverage.rs").lines().position(|it| it.trim() == "*total = 0;").unwrap() as u32 + 1;
    assert_eq!(unreached(&report), [("worker", line, "*total = 0"), ("worker", line + 8, "*total = 7")]);
}

#[test]
fn a_reduction_that_rust_code_disproves_leaves_no_statement_unreached() {
    // No sample sees the one write to the flag, so the first search runs `early` first. It ends in deadlocks at one depth.
    #[proctype]
    fn late(mut own: Shared<u16>, mut flag: Shared<bool>) {
        *own = choose!(0..20);
        *own = *own * 20 + choose!(0..20);
        *own = *own * 20 + choose!(0..20);
        if *own == 4321 {
            *flag = true;
        } else {
            *own += 1;
        }
        wait!(*own == 9999);
    }
    #[proctype]
    fn early(flag: Shared<bool>, mut saw: Shared<u8>) {
        if *flag {
            *saw = 1;
        } else {
            *saw = 2;
        }
    }
    let mut model = Model::new();
    let (own, flag, saw) = (model.shared("own", 0_u16), model.shared("flag", false), model.shared("saw", 0_u8));
    model.spawn(early(flag, saw));
    model.spawn(late(own, flag));
    let report = model.checker().only(["end-states"]).run();
    report.assert_violated("end-states");
    // The search that replaces it may stop at a deadlock, and then rightly lists nothing.
    assert!(report.unreached().into_iter().flatten().all(|it| &*it.text != "*saw = 1"), "{report:#}");
    let whole = model.checker().keep_going(true).run();
    assert!(whole.unreached().expect("every state is seen").iter().all(|it| &*it.text != "*saw = 1"), "{whole:#}");
}
