//! Modules as observers: their choices, their faults, and their life as monitors.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Inputs};

use super::{refusal, wheel};

#[test]
fn one_that_cannot_fire_keeps_its_values_and_blocks_nothing() {
    let mut model = wheel(3);
    let laps = module! {
        input n: nat;
        local laps: 0..=2 = 0;
        define ok = laps < 2 || n < 2;
        transition { next(n) < n => { next(laps) in laps + 1..=min(laps + 1, 2) } }
    };
    model.observe("short", laps);
    let report = model.check();
    assert_eq!(
        report.assert_violated("short").summary(),
        "after 10 steps the observer objects (it remembers laps = 2)"
    );
    assert_eq!(report.property("end-states").verdict(), Verdict::Holds);
}

#[test]
fn a_definition_is_read_at_both_ends_of_a_step() {
    let mut model = wheel(5);
    let slowly = module! {
        input n: int;
        local sum: -100000..=100000 = -70000;
        define total = sum + n;
        output ok: bool = true;
        transition { true => { next(sum) = total; next(ok) = next(total) - total == next(n) && total < -69985 } }
    };
    model.observe("adds up", slowly);
    assert_eq!(model.check().assert_violated("adds up").len(), 6);
}

#[test]
fn every_choice_must_satisfy_a_requirement_and_some_choice_an_assumption_or_a_purpose() {
    let avoids_some = || module! { input n: int; local chosen: 2..=3; define ok = n != chosen; };
    let mut model = wheel(5);
    model.observe("avoids all", avoids_some());
    model.purpose("meets some", module! { input n: int; parameter p: 2..=4; axiom p != 2; define ok = n == p; });
    let report = model.check();
    assert_eq!([report.assert_violated("avoids all").len(), report.witness("meets some").len()], [2, 3]);

    let mut model = wheel(5);
    model.assume("avoids some", avoids_some());
    assert_eq!(model.check().warnings(), ["no run keeps the assumptions for more than 2 steps"]);
}

#[test]
fn a_value_that_leaves_its_range_is_a_violation() {
    let steps =
        || module! { local steps: 0..=3 = 0; define ok = true; transition { true => { next(steps) = steps + 1 } } };
    let (mut observed, mut assuming) = (wheel(1), wheel(1));
    observed.observe("counts", steps());
    assuming.assume("counts", steps());
    for model in [observed, assuming] {
        let report = model.check();
        let trace = report.assert_violated("counts");
        assert!(trace.len() == 4 && matches!(trace.fault(), Some(Fault::OutOfRange { .. })), "{report}");
    }
}

#[test]
fn a_parameter_is_the_systems_and_an_axiom_can_be_assumed() {
    let mut model = Model::from_modules([module! { parameter p: 0..=3; define n = 2 * p; }]);
    model.observe("twice", module! { parameter p: 0..=3; input n: int; define ok = n == p + p; });
    model.observe("small", module! { input n: int; define ok = n < 4; });
    let report = model.check();
    assert_eq!([report.property("twice").verdict(), report.verdict()], [Verdict::Holds, Verdict::Violated]);
    model.assume("low", module! { parameter p: 0..=3; axiom p < 2; });
    model.check().assert_holds();
}

#[test]
fn observers_of_modules_share_a_parameter_that_the_system_lacks() {
    let mut model = Model::from_modules([module! { input n: 0..=3; }]);
    model.assume("at most", module! { parameter top: 0..=3; input n: int; define ok = n <= top; });
    model.observe("no more", module! { parameter top: 0..=3; input n: int; define alarm = n > top; });
    model.observe("less", module! { parameter top: 0..=3; input n: int; define ok = n < top || top != 2; });
    for engine in [Engine::Explicit, Engine::Induction] {
        let report = model.checker().engine(engine).run();
        assert_eq!(report.property("no more").verdict(), Verdict::Holds);
        assert_eq!(report.assert_violated("less").len(), 0);
    }
}

#[test]
fn what_the_explicit_engine_cannot_run_is_refused() {
    let with_parameter = || module! { parameter p: 0..=3; define ok = p < 9; };
    let cases = [
        (module! { input n: int; define fine = n > 0; }, "called `ok` or `alarm`"),
        (module! { function f(int) -> int; input n: int; define ok = f(n) > 0; }, "only a solver"),
        (module! { local any_number: int; define ok = any_number > 0; }, "only a solver"),
        (with_parameter(), "shares the parameter `p` with `first`"),
    ];
    for (observer, message) in cases {
        let mut model = wheel(1);
        model.assume("first", with_parameter());
        model.observe("second", observer);
        let error = refusal(model.checker());
        assert!(error.starts_with("`second` cannot observe this model") && error.contains(message), "{error}");
    }
}

#[test]
fn a_monitor_fails_at_the_depth_of_the_counterexample() {
    let repeats_none = module! {
        input n: 0..=255;
        local chosen: 0..=3;
        local times: 0..=2 = if n == chosen { 1 } else { 0 };
        define alarm = times == 2;
        transition { next(n) == chosen => { next(times) = times + 1 } }
    };
    let mut model = wheel(3);
    model.observe("repeats none", repeats_none.clone());
    assert_eq!(model.check().assert_violated("repeats none").len(), 4);

    for (values, step) in [([0, 1, 2, 3, 0], 4), ([9, 2, 9, 2, 2], 3)] {
        let mut monitor = repeats_none.monitor();
        values.into_iter().for_each(|n| _ = monitor.step(&Inputs::new().with("n", n)));
        assert_eq!(monitor.failure().map(|failure| (failure.step, failure.cause.clone())), Some((step, None)));
    }
}

#[test]
fn a_monitor_says_what_is_wrong_with_its_inputs() {
    let observer = module! {
        input mode: {Off, On};
        input levels: [0..=3; 2];
        define ok = mode == On || levels[1] == 0;
    };
    let good = Inputs::new().with("mode", "On").with("levels", [0, 3]).with("spare", true);
    let step = |inputs: &Inputs| observer.monitor().step(inputs).map_err(|failure| failure.cause);
    assert_eq!([step(&good), step(&good.clone().with("mode", "Off"))], [Ok(()), Err(None)]);
    let cases = [
        (Inputs::new(), "`mode` was given no value"),
        (good.clone().with("mode", "Standby"), "`mode` would be Standby, which is outside `{Off, On}`"),
        (good.clone().with("mode", 1), "`mode` would be 1, which is outside `{Off, On}`"),
        (good.clone().with("levels", [0, 4]), "`levels` would be [0, 4], which is outside `[0..=3; 2]`"),
        (good.clone().with("levels", [0]), "`levels` would be [0], which is outside `[0..=3; 2]`"),
    ];
    for (inputs, cause) in cases {
        assert_eq!(step(&inputs), Err(Some(cause.to_owned())));
    }
}

#[test]
fn the_table_of_a_counterexample_has_the_observers_variables() {
    let mut model = Model::from_modules([module! { output n: 0..=9 = 0; transition { n < 9 => { next(n) = n + 1 } } }]);
    let sums = module! { input n: int; local sum: nat = 0; define ok = sum < 6; transition { true => { next(sum) = sum + next(n) } } };
    model.observe("sums", sums);
    let report = model.check();
    let waveform = report.assert_violated("sums").waveform().unwrap();
    let row = |name| Vec::from_iter(waveform.signal(name).unwrap().values.iter().map(ToString::to_string)).join(" ");
    assert_eq!([row("n"), row("sums.sum"), row("sums.ok")], ["0 1 2 3", "0 1 3 6", "true true true false"]);
}

#[test]
fn every_value_of_an_input_is_seen_though_the_system_never_reads_it() {
    let watchers: [fn(&mut Model); 4] = [
        |model| model.observe("never 77", module! { input v: int; define ok = v != 77; }),
        |model| model.observe("never 77", Observer::new((), |(), _, after| after.int("v") != 77)),
        |model| model.invariant("never 77", |s| s.int("v") != 77),
        |model| {
            model.expose("twice", |s| 2 * s.int("v"));
            model.ltl("never 77", ltl!([](twice != 154)));
        },
    ];
    for watch in watchers {
        let mut model = Model::from_modules([module! { input v: 0..=100; }]);
        watch(&mut model);
        assert_eq!(model.check().assert_violated("never 77").len(), 0);
    }
}
