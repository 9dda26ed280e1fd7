//! What is refused or left incomplete, where a proof would be false.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use spin_dsl::prelude::*;
use spin_dsl::{Abstract, Checker, Reason};

use super::timer;

#[track_caller]
fn assert_refused(checker: Checker<'_>, cause: &str) {
    let error = checker.try_run().unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn there_must_be_inputs_and_not_endlessly_many() {
    assert_refused(Controller::new((), 0..0, |(), _: u8| ()).checker(), "has no inputs");
    assert_refused(Controller::new((), std::iter::repeat(()), |(), ()| ()).checker(), "more than 16777216 inputs");
}

#[test]
fn names_must_be_known_and_distinct() {
    let mut timer = timer(2);
    timer.always("rule", |_| true);
    assert_refused(timer.checker().only(["rules"]), "no property `rules`; it has `assertions`, `rule`");
    timer.assume("rule", |_, _| true);
    assert_refused(timer.checker(), "already has a property, bound or assumption named `rule`");
}

#[test]
fn an_observer_cannot_ask_for_the_previous_cycle() {
    let mut timer = timer(2);
    timer.observe("steady", spin_dsl::observer::unchanged(|c: &Cycle<u32, bool, bool>| c.output));
    assert_refused(timer.checker(), "`steady` cannot observe this model: it reads the previous value");
}

#[test]
fn a_cluster_is_refused_before_any_rank_is_waited_for() {
    let cluster = spin_dsl::Cluster::new(["127.0.0.1:7000"], 0).unwrap();
    assert_refused(timer(2).checker().cluster(cluster), "a controller cannot be distributed");
}

#[test]
fn its_model_takes_no_properties_of_its_own() {
    let mut model = timer(2).model().clone();
    model.invariant("lost", |_| false);
    assert_refused(model.checker(), "cannot be added to");
}

/// Its `Eq` ignores its value.
#[derive(Clone, Debug, Default, Eq)]
struct Blind(u16);

impl PartialEq for Blind {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Blind {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[test]
fn an_eq_that_ignores_what_one_input_writes_is_refused() {
    let mut latch = Controller::new(Blind(0), 0..4096, |it: &mut Blind, input: u16| it.0 |= u16::from(input == 1234));
    latch.always("clear", |c| c.before.0 == 0);
    assert_refused(latch.checker(), "`Blind(0)` and `Blind(1)` are equal but differ");

    let mut watched = Controller::new((), 0..4096, |(), _: u16| ());
    watched.watch("clear", Blind(0), |it, c| std::mem::replace(&mut it.0, u16::from(c.input == 1234)) == 0);
    assert_refused(watched.checker(), "are equal but differ");

    let declared = Controller::new(Abstract(Blind(0)), 0..4096, |it: &mut Abstract<Blind>, input| it.0.0 = input);
    declared.check().assert_holds();
}

#[test]
fn such_an_eq_is_refused_late_in_a_search_too() {
    let late = Controller::new((0_u8, Blind(0)), 0..4096, |(count, it), input: u16| {
        it.0 = u16::from(*count >= 200 && input % 1000 > 500);
        *count = count.saturating_add(1);
    });
    assert_refused(late.checker(), "are equal but differ");

    let once = Controller::new((0_u8, Blind(0)), 0..1024, |(count, it), input: u16| {
        it.0 |= u16::from(*count == 190 && input == 700);
        *count = 200.min(*count + 1);
    });
    assert_refused(once.checker(), "are equal but differ");
}

/// Checks a controller whose one rare and late cycle does `write` to a state that starts as `initial`.
fn assert_rare_write_is_refused<S: spin_dsl::Value>(initial: S, write: fn(&mut S)) {
    let rare = Controller::new((0_u8, initial), 0..1024, move |(count, it), input: u16| {
        if *count == 190 && input == 700 {
            write(it);
        }
        *count = 200.min(*count + 1);
    });
    assert_refused(rare.checker(), "are equal but differ");
}

#[test]
fn such_an_eq_is_refused_in_any_shape_of_type() {
    #[derive(Clone, Debug, Eq)]
    struct Coarse(u8);
    impl PartialEq for Coarse {
        fn eq(&self, other: &Self) -> bool {
            self.0 / 10 == other.0 / 10
        }
    }
    impl Hash for Coarse {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            hasher.write_u8(self.0 / 10);
        }
    }
    assert_rare_write_is_refused(Coarse(0), |it| it.0 = 9);
    assert_rare_write_is_refused(([0_u32; 4], Blind(0)), |it| it.1.0 = 1);
    assert_rare_write_is_refused((7_u64, Ok::<_, u32>(Blind(0))), |it| it.1 = Ok(Blind(256)));
    assert_rare_write_is_refused(vec![Blind(0)], |it| it[0].0 = 1);
}

#[test]
fn a_byte_that_has_changed_without_showing_is_still_watched() {
    static LEVELS: [u8; 3] = [0, 0, 9];
    #[derive(Clone, Debug, Eq)]
    struct Gauge(&'static u8);
    impl PartialEq for Gauge {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }
    impl Hash for Gauge {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    let gauge = Controller::new(Gauge(&LEVELS[0]), 0..3, |it: &mut Gauge, input: usize| it.0 = &LEVELS[input]);
    assert_refused(gauge.checker(), "`Gauge(0)` and `Gauge(9)` are equal but differ");
}

#[test]
fn a_lock_in_the_state_is_refused() {
    #[derive(Clone, Debug)]
    struct Locked(Arc<Mutex<u8>>);
    impl PartialEq for Locked {
        fn eq(&self, other: &Self) -> bool {
            Arc::ptr_eq(&self.0, &other.0)
        }
    }
    impl Eq for Locked {}
    impl Hash for Locked {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    assert_refused(
        Controller::new(Locked(Arc::default()), [()], |_, ()| ()).checker(),
        "a lock that is not the model's",
    );
}

#[test]
fn a_step_that_keeps_state_of_its_own_proves_nothing() {
    let calls = AtomicU32::new(0);
    let mut flaky = Controller::new((), [()], move |(), ()| calls.fetch_add(1, Relaxed));
    flaky.always("early", |c| c.output < 3);
    let report = flaky.check();
    assert!(matches!(report.property("early").reason(), Some(Reason::StepDiffers { .. })), "{report}");
}

#[test]
fn nor_does_one_that_reads_what_the_test_has_set_on_its_thread() {
    thread_local!(static IS_BROKEN: Cell<bool> = const { Cell::new(false) });
    IS_BROKEN.set(true);
    let mut lamp = Controller::new((), [()], |(), ()| IS_BROKEN.get());
    lamp.ltl("sound", ltl!(|c| always(!c.output)));
    assert!(matches!(lamp.check().property("sound").reason(), Some(Reason::StepDiffers { .. })));
}

#[test]
fn a_step_that_hangs_is_named() {
    let is_over = Arc::new(AtomicBool::new(false));
    let own = is_over.clone();
    let stuck = Controller::new((), 0..100, move |(), input: u8| {
        while input == 50 && !own.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    let report = stuck.checker().max_time(Duration::from_millis(200)).run();
    is_over.store(true, Relaxed);
    let Some(Reason::NeverReturns { culprit, .. }) = report.reason() else { panic!("{report}") };
    assert!(culprit.starts_with(&format!("`step` at {}", file!())), "{culprit}");
}

/// The one state would take days.
#[test]
fn an_interrupt_ends_a_check_within_a_state() {
    let flag = Arc::new(AtomicBool::new(false));
    let own = flag.clone();
    let slow = Controller::new((), std::iter::repeat_n((), 1 << 24), move |(), ()| {
        own.store(true, Relaxed);
        std::thread::sleep(Duration::from_millis(10));
    });
    assert_eq!(slow.checker().interrupt_on(flag).run().reason(), Some(&Reason::Interrupted));
}

#[test]
fn tests_need_the_whole_graph() {
    let endless = Controller::new(0_u64, [()], |count: &mut u64, ()| *count += 1);
    let error = endless.tests().search(|it| it.max_states(100)).try_generate().unwrap_err().to_string();
    assert!(error.contains("its limit of 100 states"), "{error}");
    let error = Controller::new((), 0..2, |(), it: u8| 1 / it).tests().try_generate().unwrap_err().to_string();
    assert!(error.contains("attempt to divide by zero"), "{error}");
}

#[test]
fn its_model_is_refused_with_a_mistaken_formula_too() {
    let mut model = timer(2).model().clone();
    model.ltl("lost", ltl!([] unknown));
    assert_refused(model.checker(), "cannot be added to");
}
