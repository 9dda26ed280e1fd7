//! A simulation keeps to assumptions and bounds.

use spin_dsl::Halt;
use spin_dsl::module::observer::stable;
use spin_dsl::prelude::*;

use super::{counter, parsed};

#[test]
fn only_steps_that_keep_the_assumptions_are_offered() {
    let mut model = Model::from_modules([counter()]);
    model.assume("held", stable("tick"));
    let mut run = model.simulate(0);
    run.restart(0);
    assert_eq!((run.state().bool("tick"), run.enabled().len()), (false, 2));
    run.take(1);
    assert_eq!((run.state().bool("tick"), run.enabled().len()), (true, 1));
    run.undo();
    assert_eq!(run.enabled().len(), 2);
    run.take(1);
    run.forget();
    assert_eq!((run.run(8), run.state().int("n")), (None, 8 % 6));
}

#[test]
fn a_run_is_cut_where_every_step_leaves_a_bound() {
    let mut model = parsed("output n: 0..=9 = 0; transition { true => { next(n) = n + 1 } }");
    model.bound("low", |s| s.int("n") <= 3);
    let mut run = model.simulate(0);
    assert_eq!((run.run(20), run.depth()), (Some(Halt::Cut), 3));
    model.assume("never", module! { define ok = false; });
    assert_eq!(model.simulate(0).halt(), Some(Halt::Cut));
}

#[test]
fn a_fault_that_is_assumed_away_does_not_happen() {
    let mut model = parsed("input d: 0..=1; define q = 10 / d;");
    assert!(matches!(model.simulate(0).run(50), Some(Halt::Failed(_))));
    model.assume("a divisor", module! { input d: int; define ok = d != 0; });
    (0..8).for_each(|seed| assert_eq!(model.simulate(seed).run(50), None));
}
