//! Single runs, at random and by hand.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use spin_dsl::prelude::*;
use spin_dsl::{Fault, Halt, Simulation, Step};

/// Whole random runs of a lecture's model, which must all stop in this way.
fn runs(name: &str, halt: Halt) -> Vec<Simulation> {
    runs_of(&Model::load(format!("models/lectures/{name}.pml")).unwrap(), halt)
}

fn runs_of(model: &Model, halt: Halt) -> Vec<Simulation> {
    let mut runs = Vec::from_iter((0..20).map(|seed| model.simulate(seed)));
    runs.iter_mut().for_each(|run| assert_eq!(run.run(1000).as_ref(), Some(&halt), "{}", run.trace()));
    runs
}

fn texts(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|step| Vec::from_iter(step.lines.iter().map(|line| &*line.text)).join("; ")).collect()
}

#[test]
fn the_fan_prints_its_states_and_blocks() {
    for run in runs("fan", Halt::Deadlock) {
        assert_eq!(run.output(), "unpowered\nstandby\nspinning\nunpowered\n");
    }
}

#[test]
fn a_greeting_finishes_and_its_channel_never_holds_a_message() {
    for run in runs("greeting", Halt::ValidEnd) {
        assert_eq!(run.output(), "host heard hello\nguest heard goodbye\n");
        assert_eq!(run.to_string(), "  greeted = true, parted = true\n");
        let lines = run.steps().iter().flat_map(|step| &step.lines);
        assert_eq!(Vec::from_iter(lines.flat_map(|line| line.transfers()).map(|it| it.queued)), [0; 4]);
    }
}

#[test]
fn a_composite_call_leaves_the_stale_record_and_needs_a_random_receive() {
    for mut run in runs("composite_call", Halt::ValidEnd) {
        while !run.to_string().contains("outer[0]") {
            run.undo().unwrap();
        }
        assert_eq!(run.state().int("outer[0]:child"), 1);
        assert!(run.to_string().contains("exits = [(99, Abort)]"), "{run}");
    }
    let plain = include_str!("../models/lectures/composite_call.pml").replace("??", "?");
    runs_of(&Model::from_promela(&plain).unwrap(), Halt::Deadlock);
}

#[test]
fn a_class_ends_with_either_reading() {
    let readings =
        BTreeSet::from_iter(runs("class", Halt::ValidEnd).iter().map(|run| run.state().int("meter.reading")));
    assert_eq!(readings, [11, 21].into());
}

#[test]
fn the_greatest_value_wins_the_ring_at_the_node_that_began_with_3() {
    for run in runs("ring_election", Halt::ValidEnd) {
        assert_eq!(["leaders", "winning_value", "winner_id"].map(|name| run.state().int(name)), [1, 5, 3]);
    }
}

#[test]
fn a_blocked_atomic_lets_the_other_run_and_a_blocked_d_step_fails() {
    runs("steps_atomic_blocks", Halt::ValidEnd);
    let model = Model::load("models/lectures/steps_dstep_blocks.pml").unwrap();
    assert!((0..20).any(|seed| model.simulate(seed).run(100) == Some(Halt::Failed(Fault::DStepBlocks))));
}

#[test]
fn one_scenario_is_told_in_full() {
    let mut run = Model::load("models/lectures/hangar_one_scenario.pml").unwrap().simulate(0);
    while run.take_where(|_| true).is_some() {}
    assert_eq!(run.halt(), Some(Halt::ValidEnd));
    assert_snapshot!(run.trace());
}

#[test]
fn a_seed_decides_the_run_on_either_executor() {
    let path = "models/lectures/ring_election.pml";
    let [native, loaded] = [include_promela!("models/lectures/ring_election.pml"), Model::load(path).unwrap()]
        .map(|model| Vec::from_iter(runs_of(&model, Halt::ValidEnd).iter().map(|run| run.trace().to_string())));
    assert_eq!(native, loaded);
    assert_eq!(BTreeSet::from_iter(&native).len(), native.len());
}

#[test]
fn steps_can_be_listed_chosen_and_undone() {
    let model = promela! {
        byte n;
        active proctype p() { if :: n = 1 :: n = 2 :: n > 0 fi }
        active proctype q() { atomic { n = n + 10; assert(n != 12); n++ } }
    };
    let mut run = model.simulate(0);
    assert_eq!(texts(&run.enabled()), ["n = 1", "n = 2", "n = n + 10; assert(n != 12); n++"]);
    run.take(1);
    assert_eq!(texts(&run.enabled()), ["n = n + 10; assert(n != 12)"]);
    run.step("q");
    assert_eq!((run.halt(), run.state().int("n"), run.enabled().len()), (Some(Halt::Failed(Fault::Assertion)), 12, 0));

    assert_eq!([run.undo().is_some(), run.undo().is_some(), run.undo().is_some()], [true, true, false]);
    run.step("q[1]");
    assert_eq!((run.halt(), run.state().int("n"), run.depth()), (None, 11, 1));
}

#[test]
#[should_panic(expected = "`p` has no enabled step")]
fn a_process_that_cannot_move_is_named() {
    promela! { active proctype p() { false } active proctype pp() { skip } }.simulate(0).step("p");
}

#[test]
fn an_endless_run_stops_at_its_limit_and_can_forget() {
    let mut run = promela! { int n; active proctype p() { do :: n++ od } }.simulate(0);
    assert_eq!(run.run(30), None);
    run.forget();
    run.run(2);
    assert_eq!((run.state().int("n"), run.depth(), run.steps().len(), run.trail()), (32, 32, 2, None));
}

#[test]
fn faults_and_endless_blocks_halt_a_run() {
    let halt = |text: &str| Model::from_promela(text).unwrap().simulate(0).run(10).unwrap();
    assert_eq!(halt("byte n; active proctype p() { atomic { do :: n++ od } }"), Halt::EndlessStep);
    assert_eq!(halt("byte n; active proctype p() { n = 1 / n }"), Halt::Failed(Fault::DivisionByZero));
    assert_eq!(halt("active proctype p() { byte n = 1 / _pid; n++ }"), Halt::Failed(Fault::DivisionByZero));
}

#[proctype]
fn dice(total: Shared<u8>) {
    let roll = choose!(1..=3);
    println!("rolled {roll}");
    *total += roll;
}

#[test]
fn a_rust_model_chooses_its_start_and_its_values() {
    let mut model = Model::new();
    let total = model.shared_any("total", [0, 10]);
    model.spawn(dice(total));
    let totals = BTreeSet::from_iter((0..60).map(|seed| model.simulate(seed)).map(|mut run| {
        run.run(10);
        run.state()[total]
    }));
    assert_eq!(totals, [1, 2, 3, 11, 12, 13].into());

    let mut run = model.simulate(0);
    assert_eq!(Vec::from_iter(run.starts().map(|state| state[total])), [0, 10]);
    run.restart(1);
    run.take(2);
    assert_eq!(run.run(10), Some(Halt::ValidEnd));
    assert_eq!((&*run.output(), run.state()[total]), ("rolled 3\n", 13));
}

#[proctype]
fn stuck(flag: Shared<bool>) {
    wait!(*flag);
}

#[test]
fn a_crash_may_follow_a_deadlock_but_need_not() {
    let mut model = Model::new();
    let flag = model.shared("flag", false);
    model.spawn(stuck(flag).crashes());
    let halts = Vec::from_iter((0..20).map(|seed| model.simulate(seed).run(10).unwrap()));
    assert!(halts.contains(&Halt::Deadlock) && halts.contains(&Halt::ValidEnd), "{halts:?}");
}
