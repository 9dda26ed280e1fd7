//! For each rule of partial-order reduction in Rust, a run that would be lost without it.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;
use spin_dsl::{Blocking, Definition, Process, Technique};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct World {
    x: Shared<u8>,
    out: Shared<u8>,
    a: Timer,
    b: Timer,
    first: Chan<u8>,
    second: Chan<u8>,
    mixing: Chan<u8>,
}

/// A model, with what its processes use.
struct Case(Model, World);

impl Case {
    fn new() -> Self {
        let mut model = Model::new();
        let world = World {
            x: model.shared("x", 0),
            out: model.shared("out", 0),
            a: model.timer("a"),
            b: model.timer("b"),
            first: model.chan("first", 3),
            second: model.chan("second", 3),
            mixing: model.faulty_chan("mixing", 2, Faults::new().reorder()),
        };
        Self(model, world)
    }

    fn with<D: Definition<Output = ()>>(mut self, process: impl FnOnce(World) -> Process<D>) -> Self {
        self.0.spawn(process(self.1));
        self
    }

    #[track_caller]
    fn can_end(self, wanted: fn(&State, World) -> bool) {
        let Self(mut model, world) = self;
        model.at_end("never", move |s| !wanted(s, world));
        assert_found(&model);
    }

    #[track_caller]
    fn can_pass(self, wanted: fn(&State, World) -> bool) {
        let Self(mut model, world) = self;
        model.invariant("never", move |s| !wanted(s, world));
        assert_found(&model);
    }
}

#[track_caller]
fn assert_found(model: &Model) {
    let checker = model.checker().only(["never"]);
    for checker in [checker.clone(), checker.audit()] {
        let report = checker.run();
        report.assert_violated("never");
        assert!(report.reductions().used(Technique::PartialOrder), "{report}");
    }
}

/// Declares proctypes that take the world as `$w`.
macro_rules! processes {
    ($w:ident: $($name:ident $body:tt)*) => {$(
        #[proctype]
        async fn $name($w: World) $body
    )*};
}

processes! { w:
    idle { let _ = w; }
    copy_x { let x = w.x.get(); w.out.set(x); }
    send_first { w.first.send(1).await; }
    set_x { w.x.set(1); }
    pulse { w.x.set(1); w.x.set(0); }
}

#[test]
fn setting_a_timer_depends_on_ticks() {
    processes! { w:
        slow { w.a.set(2); atomic! { w.a.expired().await; w.x.set(1); } }
        quick { w.b.set(1); atomic! { w.b.expired().await; w.out.set(w.x.get()); } }
    }
    Case::new().with(slow).with(quick).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn a_process_can_pause_before_it_waits_on_a_timer() {
    processes! { w: late {
        atomic! { w.a.set(1); w.b.set(2); }
        let mark = 2;
        select! { () = w.a.expired() => {} () = w.b.expired() => w.out.set(mark) }
    } }
    Case::new().with(late).with(idle).can_end(|s, w| s[w.out] == 2);
}

#[test]
fn also_if_another_process_enables_its_arms() {
    processes! { w:
        late {
            atomic! { w.a.set(1); w.b.set(2); w.first.send(0).await; }
            let mark = 2;
            select! {
                () = w.a.expired(), if w.x.get() == 1 => {}
                () = w.b.expired(), if w.x.get() == 1 => w.out.set(mark),
            }
        }
        early {
            atomic! { select! { () = w.a.expired() => {} else => w.x.set(w.first.len() as u8) } }
        }
    }
    Case::new().with(late).with(early).can_end(|s, w| s[w.out] == 2);
}

#[test]
fn a_crash_can_come_within_a_merge() {
    processes! { w: twice { w.first.send(1).await; w.first.send(2).await; } }
    Case::new().with(|w| twice(w).crashes()).with(idle).can_end(|s, w| s[w.first] == [1]);
}

#[test]
fn a_send_depends_on_an_else() {
    processes! { w: poll { select! { _ = w.first.recv() => {} else => w.out.set(1) } } }
    Case::new().with(send_first).with(poll).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn a_send_depends_on_a_turn_that_may_lapse() {
    processes! { w: hold { atomic! { w.x.set(1); w.first.recv().await; w.x.set(0); } } }
    Case::new().with(send_first).with(hold).can_pass(|s, w| s[w.x] == 1);
}

#[test]
fn sends_to_a_queue_depend_on_each_other() {
    processes! { w: send_two { w.first.send(2).await; } }
    Case::new().with(send_first).with(send_two).can_end(|s, w| s[w.first] == [2, 1]);
}

#[test]
fn so_do_sends_that_can_fill_a_channel() {
    #[proctype]
    async fn post(w: World, message: u8) {
        w.mixing.send(message).await;
    }
    let case = (1..=3).fold(Case::new(), |case, message| case.with(|w| post(w, message)));
    case.can_end(|s, w| s[w.mixing] == [2, 3]);
}

#[test]
fn a_receive_depends_on_what_may_yet_be_sent() {
    processes! { w:
        either { select! { _ = w.first.recv() => {} _ = w.second.recv() => w.out.set(2) } }
        begin { w.first.send(1).await; w.x.set(1); }
        follow { wait!(w.x.get() == 1); w.second.send(1).await; }
    }
    Case::new().with(either).with(begin).with(follow).can_end(|s, w| s[w.out] == 2);
}

#[test]
fn the_future_of_a_process_has_its_later_steps_and_its_children() {
    processes! { w:
        later { wait!(w.second.is_empty()); w.x.set(1); }
        parent { spawn!(set_x(w)); }
    }
    Case::new().with(copy_x).with(later).can_end(|s, w| s[w.out] == 1);
    Case::new().with(copy_x).with(parent).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn and_the_steps_that_its_text_does_not_show() {
    async fn forward(w: World) {
        let message = w.second.recv().await;
        w.first.send(message).await;
    }
    processes! { w:
        relay { end!(); forward(w).await; }
        send_second { w.second.send(2).await; }
        twice { w.first.send(2).await; w.first.send(3).await; }
    }
    Case::new().with(send_first).with(send_second).with(relay).can_end(|s, w| s[w.first] == [2, 1]);
    Case::new().with(send_first).with(|w| twice(w).restarts(1)).can_end(|s, w| s[w.first] == [2, 2, 1]);
}

#[test]
fn no_variable_is_taken_for_a_timer() {
    #[proctype]
    async fn racy(n: Shared<u8>, timer: Timer) {
        for pauses in [false, true] {
            let seen = atomic! {
                if pauses {
                    timer.set(1);
                    timer.expired().await;
                }
                *n
            };
            if !pauses {
                *n = seen + 1;
            }
        }
    }
    #[proctype]
    fn increment(n: Shared<u8>) {
        *n += 1;
    }
    for unused in 80..100 {
        let mut model = Model::new();
        let timer = model.timer("timer");
        (0..unused).for_each(|index| _ = model.shared(format!("unused{index}"), 0_u8));
        let n = model.shared("n", 0);
        model.spawn(racy(n, timer));
        model.spawn(increment(n));
        model.at_end("never", move |s| s[n] == 2);
        assert_found(&model);
    }
}

#[test]
fn a_send_can_make_another_process_stop_the_clock() {
    processes! { w: waiter {
        atomic! { w.a.set(1); w.b.set(2); }
        atomic! {
            select! { _ = w.first.recv(), if w.a.expired().attempt().is_some() => {} }
            select! { () = w.b.expired() => w.out.set(1), else => {} }
        }
    } }
    Case::new().with(send_first).with(waiter).can_pass(|s, w| s[w.out] == 1);
}

#[test]
fn no_transaction_starts_with_a_step_that_is_seen() {
    Case::new().with(pulse).with(idle).can_pass(|s, w| s[w.x] == 1);
    Case::new().with(pulse).with(copy_x).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn nor_with_a_send() {
    processes! { w:
        offer { select! { () = w.first.send(1) => w.x.set(1), _ = w.second.recv() => {} } }
        take { w.first.recv().await; w.out.set(w.x.get() + 1); w.second.send(0).await; }
    }
    Case::new().with(offer).with(take).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn nor_with_a_step_that_lets_time_pass() {
    processes! { w: hurried {
        atomic! { w.first.send(0).await; w.a.set(1); w.b.set(2); }
        select! {
            _ = w.first.recv() => select! { () = w.b.expired() => w.out.set(1), else => {} },
            () = w.a.expired() => {}
        }
    } }
    Case::new().with(hurried).with(idle).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn a_transaction_ends_where_its_process_may_be_met() {
    #[proctype]
    async fn host(w: World, meeting: Chan<u8>) {
        w.a.set(1);
        let mark = 1;
        select! { _ = meeting.recv() => w.out.set(mark), () = w.a.expired() => {} if true => {} }
    }
    #[proctype]
    async fn guest(meeting: Chan<u8>) {
        meeting.send(0).await;
    }
    let mut case = Case::new();
    let meeting = case.0.chan("meeting", 0);
    case.with(|w| host(w, meeting)).with(|_| guest(meeting)).can_end(|s, w| s[w.out] == 1);
}

#[test]
fn a_crash_may_come_just_after_a_last_resort() {
    #[proctype]
    async fn holder(w: World, lock: Mutex<u8>) {
        let _guard = lock.lock().await;
        w.x.set(1);
        end!();
        w.first.recv().await;
    }
    #[proctype]
    async fn heir(w: World, lock: Mutex<u8>) {
        end!();
        select! { if w.x.get() == 1 => {} }
        end!();
        *lock.lock().await = 1;
    }
    #[proctype]
    async fn watchdog(w: World, lock: Mutex<u8>) {
        select! { stuck => {} }
        if let Some(guard) = lock.try_lock() {
            w.out.set(u8::from(*guard == 0 && w.x.get() == 1));
        }
    }
    let mut case = Case::new();
    let lock = case.0.mutex("lock", 0);
    let case = case.with(|w| holder(w, lock).crashes()).with(|w| heir(w, lock)).with(|w| watchdog(w, lock));
    case.can_end(|s, w| s[w.out] == 1);
}

#[test]
fn a_turn_of_a_node_costs_no_more_than_in_atomic() {
    #[proctype]
    async fn turn(inbox: Chan<u8>, next: Chan<u8>, seen: Shared<u8>) {
        let hops = inbox.recv().await;
        *seen += 1;
        if hops > 0 {
            next.send(hops - 1).await;
        }
    }
    #[proctype]
    async fn node(inbox: Chan<u8>, next: Chan<u8>, seen: Shared<u8>, is_atomic: bool) {
        next.send(4).await;
        loop {
            end!();
            if is_atomic {
                atomic! { turn(inbox, next, seen).await }
            } else {
                turn(inbox, next, seen).await
            }
        }
    }
    let states = |is_atomic| {
        let mut model = Model::new();
        let inboxes = ["a", "b", "c"].map(|name| model.chan(name, 4));
        let seen = ["x", "y", "z"].map(|name| model.shared(name, 0));
        (0..3).for_each(|it| _ = model.spawn(node(inboxes[it], inboxes[(it + 1) % 3], seen[it], is_atomic)));
        model.invariant("fifteen hops", move |s| seen.iter().map(|&it| s[it]).sum::<u8>() <= 15);
        let report = model.checker().reduce(!is_atomic).audit().run();
        report.assert_holds();
        report.states()
    };
    assert!(states(false) <= states(true), "{} and {}", states(false), states(true));
}

#[proctype]
fn ponders(w: World) {
    let first = choose!(0..2_u8);
    let second = choose!(0..2_u8);
    let third = choose!(0..2_u8);
    w.out.set(first & second & third);
}

#[test]
fn an_observer_sees_every_change_of_what_it_reads_and_the_rest_is_reduced() {
    let Case(mut model, w) = Case::new().with(pulse).with(ponders).with(ponders);
    let rises = move |most| {
        Observer::new(0, move |count: &mut u8, before, after| {
            *count += u8::from(before[w.x] < after[w.x]);
            *count <= most
        })
    };
    model.observe("once", rises(1));
    let (reduced, plain) = (model.check(), model.checker().reduce(false).run());
    reduced.assert_holds();
    assert!(reduced.reductions().used(Technique::PartialOrder) && reduced.states() < plain.states(), "{reduced}");
    model.observe("never", rises(0));
    model.check().assert_violated("never");
}

#[test]
fn an_observer_that_counts_steps_gets_them_all() {
    // The two steps of `pulse` can have all the others between them, and those are at least two for each process.
    let Case(mut model, w) = Case::new().with(pulse).with(ponders).with(ponders);
    let longest = Observer::new(0, move |waited: &mut u8, _, after| {
        *waited = if after[w.x] == 1 { *waited + 1 } else { 0 };
        *waited <= 4
    });
    model.observe("brief", longest);
    let report = model.check();
    report.assert_violated("brief");
    assert_eq!(report.reductions().obstacle(Technique::PartialOrder), Some(spin_dsl::Obstacle::Observer));
}

#[proctype]
async fn takes_a_turn(w: World) {
    let wish = choose!(0..2_u8);
    let ticket = w.first.recv().await;
    if ticket == wish {
        w.x.set(w.x.get() + 1);
    }
}

#[proctype]
async fn deals(w: World) {
    w.first.send(0).await;
    w.first.send(1).await;
    w.first.send(1).await;
}

#[test]
fn sorted_copies_are_reduced_and_keep_their_pids_in_a_trace() {
    // All three get their wish, and add one after another.
    let Case(mut model, w) = Case::new().with(deals);
    let copies = model.spawn_symmetric(3, takes_a_turn(w));
    model.at_end("some other sum", move |s| s[w.x] != 3);
    model.invariant("counted", move |s| s.count_finished(copies) <= 3);
    let report = model.checker().keep_going(true).run();
    assert!([Technique::Symmetry, Technique::PartialOrder].iter().all(|&it| report.reductions().used(it)), "{report}");
    report.assert_violated("some other sum");
    model.replay(&report.property("some other sum").trail().unwrap()).unwrap();
}

#[proctype]
fn climbs_and_falls(w: World) {
    for height in 1..=12 {
        w.x.set(height);
    }
    w.x.set(0);
    let mut rest = 1_u8;
    rest += 1;
    assert!(rest == 2);
}

#[proctype]
fn idles() {
    let mut count = 0_u8;
    while count < 20 {
        count += 1;
    }
}

#[test]
fn an_observers_trace_ends_where_it_objects_though_more_steps_were_merged() {
    // The copies make the plain graph too wide for the search that shortens traces.
    let Case(mut model, w) = Case::new().with(climbs_and_falls);
    model.spawn_symmetric(8, idles());
    model.observe("rises", Observer::new((), move |(), before, after| before[w.x] <= after[w.x]));
    let report = model.checker().only(["rises"]).run();
    let heights = Vec::from_iter(report.assert_violated("rises").states().map(|s| s[w.x]));
    assert!(heights.ends_with(&[12, 0]), "{heights:?}");
    model.replay(&report.property("rises").trail().unwrap()).unwrap();
}

#[proctype]
async fn oversleeps(w: World) {
    w.a.set(6);
    w.a.expired().await;
    assert!(w.x.get() == 1);
}

#[test]
fn a_simulation_follows_a_trail_that_leaps() {
    let Case(model, _) = Case::new().with(oversleeps);
    let mut simulation = model.simulate(0);
    simulation.follow(&model.check().property("assertions").trail().unwrap()).unwrap();
    assert!(matches!(simulation.halt(), Some(spin_dsl::Halt::Failed(_))));
}

#[test]
fn a_module_that_observes_leaves_the_rest_reduced() {
    let Case(mut model, w) = Case::new().with(pulse).with(ponders).with(ponders);
    model.expose("high", move |s| s[w.x] == 1);
    model.observe("steady", module! { input high: bool; define ok = high || !high; });
    let (reduced, plain) = (model.check(), model.checker().reduce(false).run());
    assert!(reduced.reductions().used(Technique::PartialOrder) && reduced.states() < plain.states(), "{reduced}");
    let never_falls = module! {
        input high: bool;
        output ok: bool = true;
        transition { high && !next(high) => { next(ok) = false } }
    };
    model.observe("never", never_falls);
    assert_found(&model);
}

#[test]
fn so_does_an_assumption() {
    let Case(mut model, w) = Case::new().with(pulse).with(copy_x).with(ponders_alone).with(ponders_alone);
    model.assume(
        "late copy",
        Observer::new((), move |(), before, after| before[w.out] == after[w.out] || before[w.x] == 0),
    );
    let (reduced, plain) = (model.check(), model.checker().reduce(false).run());
    assert!(reduced.reductions().used(Technique::PartialOrder) && reduced.states() < plain.states(), "{reduced}");
    Case(model, w).can_end(|s, w| s[w.out] == 1);
}

#[proctype]
fn ponders_alone(w: World) {
    let first = choose!(0..2_u8);
    let second = choose!(0..2_u8);
    assert!(first + second < 3, "{w:?}");
}

#[test]
fn what_an_assumption_rules_out_is_not_reached() {
    processes! { w: beyond {
        w.x.set(1);
        w.first.send(0).await;
        w.first.send(1).await;
    } }
    let Case(mut model, w) = Case::new().with(beyond).with(ponders_alone);
    model.assume("low", move |s: &State| s[w.x] == 0);
    let (reduced, plain) = (model.check(), model.checker().reduce(false).run());
    assert!(reduced.reductions().used(Technique::PartialOrder), "{reduced}");
    assert!(!plain.unreached().unwrap().is_empty());
    assert_eq!(format!("{:?}", reduced.unreached()), format!("{:?}", plain.unreached()));
}

#[test]
fn an_assumption_that_counts_steps_gets_them_all() {
    // Each run has more than three steps, though one reduced step can stand for them all.
    let Case(mut model, _) = Case::new().with(ponders_alone).with(ponders_alone).with(ponders_alone).with(set_x);
    let short = Observer::new(0, |steps: &mut u8, _, _| {
        *steps += 1;
        *steps <= 3
    });
    model.assume("short", short);
    model.at_end("never", |_| false);
    let report = model.check();
    assert_eq!(report.property("never").verdict(), Verdict::Holds);
    assert_eq!(report.reductions().obstacle(Technique::PartialOrder), Some(spin_dsl::Obstacle::Observer));
}

#[test]
fn a_process_that_starts_over_goes_on_at_once() {
    processes! { w: boots { w.x.set(1); end!(); w.first.recv().await; } }
    let states = |restarts| {
        let Case(mut model, w) = Case::new().with(|w| boots(w).restarts(restarts)).with(idle);
        model.invariant("seen", move |s| s[w.x] < 2);
        model.check().states()
    };
    // In one more life it waits, or is dead with either value of `x`. It is never stored at its start.
    assert_eq!(states(4), states(3) + 3);
}
