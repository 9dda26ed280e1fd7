//! What each reduction achieves, and the traps that it must not fall into.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use spin_dsl::prelude::*;
use spin_dsl::{Obstacle, Technique};

use crate::support::load;

/// Asserts that `property` is violated, although partial-order reduction was on.
#[track_caller]
pub(super) fn is_found(property: &str, text: &str) {
    let report = load(text).checker().only([property]).run();
    report.assert_violated(property);
    assert!(report.property(property).reductions().used(Technique::PartialOrder), "{report}");
}

/// Makes the plain graph too large for the search that looks for a shorter trace.
const CROWD: &str = "active [12] proctype idle() { byte n; n++; n++; n++; assert(n == 3) }";

#[test]
fn a_pipeline_needs_no_hints() {
    let model = load(
        "chan link[7] = [2] of { byte };
        proctype stage(chan in, out) { byte n; end: do :: in?n -> out!n + 1 od }
        init {
            byte i, n;
            atomic { for (i : 0 .. 5) { run stage(link[i], link[i + 1]) } };
            link[0]!0; link[0]!10; link[6]?n; assert(n == 6); link[6]?n; assert(n == 16)
        }",
    );
    let report = model.check();
    report.assert_holds();
    // Every step is independent of all that the others do, so there is one run, and its steps are merged.
    assert!(report.states() <= 3, "{report}");
    assert!(model.checker().reduce(false).run().states() > 50);
}

#[test]
fn elements_that_the_pid_chooses_are_independent() {
    let model = load("byte cell[8]; active [8] proctype p() { cell[_pid]++; cell[_pid]++; assert(cell[_pid] == 2) }");
    let report = model.check();
    report.assert_holds();
    assert!(report.states() <= 3, "{report}");
}

#[test]
fn a_local_loop_does_not_hide_the_others() {
    is_found(
        "assertions",
        "active proctype spin() { bit b; do :: b = !b :: b -> skip od } active proctype p() { bit b; if :: b = 1 :: skip fi; if :: skip :: skip :: skip fi; assert(!b) }",
    );
    is_found(
        "live",
        "bit g; active proctype spin() { do :: skip od } active proctype p() { g = 1 } ltl live { [] !g }",
    );
}

#[test]
fn a_send_races_with_whatever_looks_at_the_channel() {
    let sender = "chan c = [1] of { bit }; active proctype sender() { c!1 }";
    is_found("assertions", &format!("{sender} active proctype p() {{ if :: c?_ :: else -> assert(false) fi }}"));
    is_found("assertions", &format!("{sender} active proctype p() {{ skip; assert(len(c) == 1) }}"));
    is_found("assertions", &format!("{sender} active proctype p() {{ if :: c?_ -> assert(false) :: skip fi }}"));
}

#[test]
fn getting_ready_for_a_rendezvous_races_with_an_else() {
    is_found(
        "assertions",
        "chan c = [0] of { bit };
        active proctype receiver() { skip; end: c?_ }
        active proctype sender() { if :: skip :: skip fi; if :: c!1 :: else -> assert(false) fi }",
    );
}

#[test]
fn a_blocked_option_waits_for_its_sender() {
    is_found(
        "assertions",
        "chan c = [1] of { bit };
        active proctype sender() { if :: c!0 :: c!1 fi }
        active proctype p() { if :: c?_ -> assert(false) :: skip fi }",
    );
}

#[test]
fn a_send_decides_whether_an_atomic_run_lapses() {
    is_found(
        "assertions",
        "chan c = [1] of { bit }; bit inside;
        active proctype sender() { c!1 }
        active proctype p() { atomic { inside = 1; c?_; inside = 0 } }
        active proctype watcher() { assert(!inside) }",
    );
}

#[test]
fn a_turn_that_comes_back_is_part_of_the_step() {
    is_found(
        "assertions",
        "chan there = [0] of { bit }, back = [0] of { bit }; bit done;
        active proctype p() { there!0; atomic { back?_; done = 1 } }
        active proctype echo() { atomic { there?_; back!0 } }
        active proctype watcher() { if :: assert(done) :: assert(done == 1) fi }",
    );
}

#[test]
fn a_process_answers_for_those_that_it_will_start() {
    is_found(
        "assertions",
        "bit g; proctype child() { g = 1 }
        active proctype watcher() { assert(!g); end: false }
        active proctype parent() { run child() }",
    );
}

#[test]
fn a_run_races_with_an_exit() {
    for pid in [1, 2] {
        let clerk = format!("proctype clerk() {{ assert(_pid != {pid}) }}");
        is_found(
            "assertions",
            &format!("active proctype boss() {{ run clerk() }} active proctype idler() {{ skip }} {clerk}"),
        );
    }
}

#[test]
fn the_priority_of_a_process_is_never_dead() {
    let model =
        load("byte n; active proctype a() priority 3 { _priority = 2; n = 1 } active proctype b() { assert(n == 1) }");
    model.check().assert_holds();
}

#[test]
fn a_counter_that_nothing_depends_on_is_sliced_away() {
    let model =
        load("int laps; bit b; active proctype p() { do :: laps++; b = !b; assert(b < 2); printf(\"%d\", laps) od }");
    let report = model.check();
    report.assert_holds();
    assert!(report.reductions().used(Technique::Slicing));
    assert_eq!(report.notes(), [""; 0]);
}

#[test]
fn an_index_and_a_divisor_are_relevant() {
    is_found("assertions", "byte i, out, v[3]; active proctype p() { do :: i++; out = v[i] od }");
    is_found("assertions", "byte i = 3, out; active proctype p() { do :: i--; out = 6 / i od }");
}

#[test]
fn a_trace_has_true_values_and_no_step_that_does_not_matter() {
    let model = load(&format!(
        "int laps; {CROWD}
        active proctype p() {{ byte i, dead; for (i : 1 .. 10) {{ laps = laps + i; dead = i }}; assert(i == 10) }}"
    ));
    let report = model.check();
    let trace = report.assert_violated("assertions");
    assert!(trace.steps().iter().flat_map(|step| &step.lines).all(|line| line.process == "p[12]"), "{report}");
    assert_eq!(trace.last().int("laps"), 55);
    assert!(report.to_string().contains("dead = 10"), "{report}");
    assert!(report.notes().iter().any(|note| note.contains("may not be the shortest")), "{report}");
}

#[test]
fn a_lasso_closes_with_true_values() {
    let model = load("byte laps; bit g; active proctype p() { do :: laps = (laps + 1) % 5 od } ltl live { <> g }");
    let report = model.checker().only(["live"]).run();
    let trace = report.assert_violated("live");
    assert_eq!((trace.cycle_start(), trace.len()), (Some(0), 5));
    assert_eq!(report.reductions().obstacle(Technique::Slicing), Some(Obstacle::OpenCycle));
}

#[test]
fn the_report_says_why_a_reduction_is_off() {
    let mut model = load(
        "bit g; active proctype p() { g = 1 }
        ltl plain { <> g } ltl counts { X g } never claim { do :: g > 1 -> break :: else od }",
    );
    let obstacle = |report: &Report, name| report.property(name).reductions().obstacle(Technique::PartialOrder);
    let report = model.check();
    let found = ["assertions", "plain", "counts", "claim"].map(|name| obstacle(&report, name));
    assert_eq!(found, [None, None, Some(Obstacle::Next), Some(Obstacle::Claim)]);
    assert!(
        report.to_string().contains("for `counts`: dataflow, slicing; no partial order, because `next` counts steps")
    );
    assert_eq!(obstacle(&model.checker().fairness(Fairness::Weak).run(), "plain"), Some(Obstacle::Fairness));
    assert_eq!(obstacle(&model.checker().max_depth(9).run(), "assertions"), Some(Obstacle::DepthLimit));
    assert_eq!(model.checker().reduce(false).run().reductions().iter().count(), 0);

    model.invariant("closure", |_| true);
    assert_eq!(obstacle(&model.check(), "assertions"), Some(Obstacle::Closure));
}

#[test]
fn it_backs_off_where_everything_conflicts() {
    let model = load("short n; active [2] proctype p() { do :: n = (n + 1 + _pid) % 5000 :: assert(n < 5000) od }");
    assert_eq!(model.check().reductions().obstacle(Technique::PartialOrder), Some(Obstacle::Cost));
}

#[test]
fn many_uses_of_a_huge_array_are_not_analysed() {
    let obstacle = |length: usize| {
        let uses = "v[i] = 1; ".repeat(100);
        let report = load(&format!("byte v[{length}]; active proctype p() {{ byte i; {uses} assert(v[0]) }}")).check();
        report.assert_holds();
        report.reductions().obstacle(Technique::PartialOrder)
    };
    assert_eq!([30, 22_000].map(obstacle), [None, Some(Obstacle::Size)]);
}

#[test]
fn an_interrupt_ends_the_sample() {
    static STEPS: AtomicUsize = AtomicUsize::new(0);
    fn next(count: u32) -> u32 {
        STEPS.fetch_add(1, Relaxed);
        count + 1
    }
    #[proctype]
    fn counter(own: Shared<u32>) {
        loop {
            *own = next(*own);
        }
    }
    let mut model = Model::new();
    let own = model.shared("own", 0u32);
    model.spawn(counter(own));
    let report = model.checker().interrupt_on(Arc::new(AtomicBool::new(true))).run();
    assert_eq!(report.reason(), Some(&spin_dsl::Reason::Interrupted));
    // A whole sample would merge 256 steps from each of many states.
    assert!(STEPS.load(Relaxed) < 2_000, "{STEPS:?}");
}

#[proctype]
fn tally(own: Shared<u8>) {
    for _ in 0..3 {
        *own += 1;
    }
}

#[test]
fn rust_processes_that_share_nothing_are_independent() {
    let mut model = Model::new();
    for index in 0..8 {
        let own = model.shared(format!("own{index}"), 0u8);
        model.spawn(tally(own));
    }
    let report = model.check();
    report.assert_holds();
    assert!(report.states() <= 3, "{report}");
}

#[test]
fn a_closure_keeps_in_order_only_what_it_reads() {
    let mut model = Model::new();
    let counters: Vec<_> = (0..8).map(|index| model.shared(format!("own{index}"), 0u8)).collect();
    counters.iter().for_each(|&own| _ = model.spawn(tally(own)));
    let (a, b) = (counters[2], counters[5]);
    // It looks at `b` only late.
    model.reachable("far apart", move |s| s[a] == 3 && s[b] == 0);
    model.ltl("passes two", ltl!(|s| eventually(s[b] == 2)));
    let report = model.check();
    report.assert_holds();
    assert!(report.states() < 100, "{report}");
    assert!(report.witness("far apart").steps().iter().all(|step| step.lines[0].process == "tally[2]"), "{report}");
}

#[test]
fn a_handle_that_arrives_late_is_noticed() {
    #[proctype]
    fn thief(inbox: Chan<Shared<u8>>) {
        let stolen = inbox.recv().await;
        stolen.set(9);
    }
    #[proctype]
    fn owner(own: Shared<u8>, outbox: Chan<Shared<u8>>, handles: Vec<Shared<u8>>) {
        outbox.send(handles[0]).await;
        *own = 1;
        assert_eq!(*own, 1);
    }
    let mut model = Model::new();
    let (own, post) = (model.shared("own", 0u8), model.chan("post", 1));
    model.spawn(owner(own, post, vec![own]));
    model.spawn(thief(post));
    let report = model.check();
    report.assert_violated("assertions");
    assert!(report.reductions().used(Technique::PartialOrder));
}

#[test]
fn getting_ready_for_a_rendezvous_decides_whether_an_atomic_block_lapses() {
    #[proctype]
    fn sender(wire: Chan<u8>, stage: Shared<u8>) {
        atomic! {
            *stage = 1;
            wire.send(0).await;
        }
    }
    #[proctype]
    fn watcher(stage: Shared<u8>, got: Shared<u8>) {
        assert!(*stage == 0 || *got == 1);
    }
    #[proctype]
    fn recorder(wire: Chan<u8>, own: Shared<u8>, got: Shared<u8>) {
        *own = 1;
        atomic! {
            wire.recv().await;
            *got = 1;
        }
    }
    let mut model = Model::new();
    let [own, stage, got] = ["own", "stage", "got"].map(|name| model.shared(name, 0u8));
    let wire = model.chan("wire", 0);
    model.spawn(recorder(wire, own, got));
    model.spawn(sender(wire, stage));
    model.spawn(watcher(stage, got));
    model.check().assert_violated("assertions");
}

/// SPIN's own reduction takes `run` to be independent of a process's end, and misses this. Its search without finds it.
#[test]
fn a_process_may_end_before_the_next_is_run() {
    is_found(
        "assertions",
        "byte g; proctype first() { g = 1 } proctype second() { assert(_pid == 2) } init { run first(); run second() }",
    );
}

/// Likewise, SPIN's lets the receiver get ready first, after which the sender never loses its turn.
#[test]
fn a_rendezvous_within_atomic_may_find_its_receiver_not_ready() {
    is_found(
        "assertions",
        "chan c = [0] of { bit }; bit g;
         active proctype sender() { atomic { g = 1; c!0 } }
         active proctype watcher() { assert(g == 0) }
         active proctype receiver() { bit x; x = 1; atomic { c?x; g = 0 } }",
    );
}

#[test]
fn a_ring_that_elects_a_leader_takes_no_more_states_than_in_spin() {
    let report = load(
        "#define N 7
        mtype = { candidate, elected };
        chan link[N] = [N] of { mtype, byte };
        byte leaders;
        proctype node(chan from, to; byte me) {
            byte id;
            xr from; xs to;
            to!candidate, me;
            do
            :: from?candidate, id ->
                if
                :: id > me -> to!candidate, id
                :: id == me -> leaders++; assert(leaders == 1 && me == N - 1); to!elected, me
                :: else
                fi
            :: from?elected, id ->
                if :: id != me -> to!elected, id :: else fi;
                break
            od
        }
        init {
            byte i;
            atomic { for (i : 0 .. N - 1) { run node(link[i], link[(i + 1) % N], (3 * i) % N) } }
        }",
    )
    .check();
    report.assert_holds();
    // SPIN 6.5.2 stores 90, and 21,350 with `-DNOREDUCE`.
    assert!(report.states() <= 90, "{report}");
}
