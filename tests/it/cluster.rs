//! Checks that are shared by several ranks, from the library. `cargo-spin` has the tests of ranks that fail.
//!
//! Each check builds its own machine, so ranks that are threads share nothing but their sockets.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use spin_dsl::prelude::*;
use spin_dsl::{BadHosts, Checker, Cluster, Error, Obstacle, Reason, Technique, observer};

fn free_addresses(ranks: usize) -> Vec<String> {
    let listeners: Vec<_> = (0..ranks).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    listeners.iter().map(|it| it.local_addr().unwrap().to_string()).collect()
}

fn on_ranks<'m>(ranks: usize, checker: impl Fn(usize) -> Checker<'m> + Sync) -> Vec<Result<Report, Error>> {
    let hosts = free_addresses(ranks);
    let run = |rank| checker(rank).cluster(Cluster::new(&hosts, rank).unwrap()).try_run();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..ranks).map(|rank| scope.spawn(move || run(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// All that a report says, but for its cost.
fn substance(report: &Report) -> (String, [u64; 3]) {
    let (text, statistics) = (format!("{report:#}"), report.statistics());
    let counts = [statistics.states as u64, statistics.transitions, statistics.depth as u64];
    (text.rsplit_once('\n').unwrap_or_default().0.to_owned(), counts)
}

/// The report of one machine, which every rank of a cluster must also give. A fact that is noted in just one state is
/// then one that all ranks but one have had to be told.
#[track_caller]
fn agreed(checker: Checker<'_>) -> Report {
    let alone = checker.clone().run();
    for report in on_ranks(3, |_| checker.clone()) {
        assert_eq!(substance(&report.unwrap()), substance(&alone));
    }
    alone
}

fn refusal(model: &Model) -> String {
    // The second rank is never started, so a refusal comes before any wait.
    let cluster = Cluster::new(free_addresses(2), 0).unwrap();
    model.checker().cluster(cluster).try_run().unwrap_err().to_string()
}

fn counter() -> Model {
    promela! { byte n; active proctype count() { do :: d_step { n < 20 -> n++ } :: n == 20 -> break od } }
}

fn race() -> Model {
    promela! {
        byte n, done;
        active [3] proctype add() { byte seen; seen = n; n = seen + 1; done++ }
        active proctype judge() { done == 3 -> assert(n == 3) }
    }
}

#[proctype]
fn bump(mut n: Shared<u8>, by: u8) {
    let seen = *n;
    *n = seen + by;
}

fn bumps(by: u8) -> Model {
    let mut model = Model::new();
    let n = model.shared("n", 0_u8);
    (0..3).for_each(|_| _ = model.spawn(bump(n, by)));
    model.at_end("all are counted", move |s| s[n] == 3 * by);
    model
}

#[test]
fn a_macro_model_runs_on_real_processes() {
    const NAME: &str = "cluster::a_macro_model_runs_on_real_processes";
    let check = |hosts: &str, rank| {
        let report = race().checker().reduce(false).cluster(Cluster::new(hosts.split(' '), rank).unwrap()).run();
        // Three steps of each adder, and two of the judge.
        assert_eq!((report.assert_violated("assertions").len(), report.statistics().ranks), (11, 3));
    };
    if let Ok(hosts) = std::env::var("TEST_HOSTS") {
        return check(&hosts, std::env::var("TEST_RANK").unwrap().parse().unwrap());
    }
    let hosts = free_addresses(3).join(" ");
    let others = ["1", "2"].map(|rank| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", NAME]).envs([("TEST_HOSTS", &*hosts), ("TEST_RANK", rank)]);
        command.stdout(Stdio::null()).spawn().unwrap()
    });
    check(&hosts, 0);
    assert!(others.map(|mut rank| rank.wait().unwrap().success()) == [true; 2]);
}

#[test]
fn counterexamples_and_witnesses_are_those_of_one_machine() {
    let mut model = race();
    _ = agreed(model.checker()).assert_violated("assertions");
    model.invariant("below three", |s| s.int("n") < 3);
    model.reachable("two", |s| s.int("n") == 2);
    model.observe("never falls", Observer::new((), |(), before, after| after.int("n") >= before.int("n")));
    model.ltl("ordered", ltl!([] (done == 2 -> n >= 2)));
    let report = agreed(model.checker().keep_going(true));
    // Two adders take two steps each and the third two more; for two, the third need not start.
    assert_eq!((report.assert_violated("below three").len(), report.witness("two").len()), (6, 4));
    ["never falls", "ordered"].iter().for_each(|name| _ = report.assert_violated(name));
}

#[test]
fn a_depth_first_probe_finds_what_it_finds_on_one_machine() {
    // A state of 32 KiB counts as 512, so the probe comes after some 4,000 states, far above the violation.
    let model = promela! {
        int ballast[8190], node = 1;
        active proctype descend() {
            do :: d_step { node = 2 * node; assert(node < 1 << 28) } :: node = 2 * node + 1 od
        }
    };
    let report = agreed(model.checker().reduce(false).only(["assertions"]).store(Store::Exact));
    assert!(report.notes().iter().any(|note| note.contains("looked depth-first")), "{report}");
}

/// Picks one of 8192 names, which no later step changes. So the ranks start again, with the name as their key.
#[test]
fn steps_stay_on_their_rank_where_part_of_the_state_seldom_changes() {
    let model = promela! {
        short name = 1; byte age, ballast[250];
        active proctype live() {
            do :: d_step { name < 8192 -> name = 2 * name } :: d_step { name < 8192 -> name = 2 * name + 1 }
               :: d_step { name >= 8192 && age < 20 -> age++; assert(name + age < 16403) }
            od
        }
    };
    let checker = model.checker().reduce(false).only(["assertions"]).store(Store::Exact);
    let alone = checker.clone().run();
    assert_eq!(alone.assert_violated("assertions").len(), 13 + 20);
    for report in on_ranks(3, |_| checker.clone()).into_iter().map(Result::unwrap) {
        assert_eq!(substance(&report), substance(&alone));
        // Otherwise two steps in three would cross, each with 32 bytes of masks.
        assert!(report.statistics().sent < 10 * report.states() as u64, "{:?}", report.statistics());
    }
}

/// The name is the key here too, but then all forget it, which would leave one rank with four fifths of the states.
#[test]
fn a_key_that_stops_dealing_evenly_is_given_up() {
    let model = promela! {
        short name = 1; int node; byte ballast[120];
        active proctype live() {
            do :: d_step { name < 8192 -> name = 2 * name } :: d_step { name < 8192 -> name = 2 * name + 1 }
               :: name >= 8192 -> break
            od;
            d_step { name = 0; node = 1 }
            end: do :: d_step { node < 32768 -> node = 2 * node } :: d_step { node < 32768 -> node = 2 * node + 1 } od
        }
    };
    let checker = model.checker().reduce(false).store(Store::Exact).threads(1).max_memory(16 << 20);
    assert_eq!(checker.clone().run().verdict(), Verdict::Incomplete);
    for report in on_ranks(3, |_| checker.clone()).into_iter().map(Result::unwrap) {
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 16383 + 8192 + 65535));
    }
}

#[test]
fn a_search_that_starts_again_keeps_what_it_has_found() {
    let mut model = promela! {
        short name = 1;
        active proctype live() {
            end: do :: d_step { name < 8192 -> name = 2 * name } :: d_step { name < 8192 -> name = 2 * name + 1 }
                    :: d_step { name >= 8192 -> skip } od
        }
    };
    // The ranks are interrupted once they are back at the first state, having chosen a key from the last level.
    let [is_deep, interrupt] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    model.invariant("small", |s| s.int("name") != 8191);
    model.invariant("watched", {
        let interrupt = interrupt.clone();
        move |s| {
            match s.int("name") {
                1 => interrupt.store(is_deep.load(Relaxed), Relaxed),
                name => _ = is_deep.fetch_or(name >= 8192, Relaxed),
            }
            true
        }
    });
    let checker = model.checker().reduce(false).interrupt_on(interrupt);
    for report in on_ranks(3, |_| checker.clone()).into_iter().map(Result::unwrap) {
        assert_eq!(report.property("watched").reason(), Some(&Reason::Interrupted));
        assert_eq!(report.assert_violated("small").len(), 12);
    }
}

#[test]
fn deadlocks_and_run_time_errors_are_found() {
    let stuck = promela! { byte n; active [2] proctype wait() { n++; n == 5 } };
    assert_eq!(agreed(stuck.checker().reduce(false)).assert_violated("end-states").len(), 2);
    let faulty = promela! { byte n, a[3]; active proctype fill() { do :: a[n] = 1; n++ od } };
    assert_eq!(agreed(faulty.checker()).property("end-states").verdict(), Verdict::Incomplete);
}

#[test]
fn coverage_and_truncation_are_those_of_all_ranks() {
    let model = promela! {
        byte n, small;
        active proctype once() { n++; n++; n++; small = n + 255; if :: n == 3 :: n == 4 -> small = 9 fi }
    };
    let report = agreed(model.checker().reduce(false));
    assert_eq!(Vec::from_iter(report.unreached().unwrap().iter().map(|it| &*it.text)), ["small = 9"]);
    assert!(report.notes().iter().any(|note| note.contains("does not fit")));
}

#[test]
fn an_end_or_a_bound_that_one_rank_meets_counts_for_all() {
    let mut model = counter();
    model.at_end("full", |s| s.int("n") == 20);
    assert!(!agreed(model.checker()).property("full").is_vacuous());
    model.bound("small", |s| s.int("n") < 10);
    let report = agreed(model.checker());
    assert_eq!(report.property("assertions").bounds(), ["small"]);
}

#[test]
fn vacuity_is_judged_on_all_states() {
    let mut model = counter();
    model.ltl("real", ltl!([] (n == 13 -> n > 0)));
    model.ltl("empty", ltl!([] (n == 99 -> n == 0)));
    let report = agreed(model.checker());
    report.assert_holds();
    assert_eq!(["real", "empty"].map(|name| report.property(name).is_vacuous()), [false, true]);
}

#[test]
fn assumptions_that_end_every_run_are_told_of() {
    let mut model = counter();
    model.assume("small", |s: &State| s.int("n") < 12);
    assert_eq!(agreed(model.checker()).warnings(), ["no run keeps the assumptions for more than 11 steps"]);
}

#[test]
fn ready_made_observers_run() {
    for (steps, verdict) in [(7, Verdict::Holds), (6, Verdict::Violated)] {
        let mut model = counter();
        model.observe("prompt", observer::within(steps, |s: &State| s.int("n") == 3, |s: &State| s.int("n") == 10));
        assert_eq!(agreed(model.checker()).verdict(), verdict);
    }
}

#[test]
fn a_rust_model_of_primitives_is_distributed() {
    let model = bumps(1);
    for reduce in [false, true] {
        _ = agreed(model.checker().reduce(reduce)).assert_violated("all are counted");
    }
}

#[test]
fn what_one_rank_sees_rust_code_touch_revises_the_reduction_on_all() {
    // The flag is written in so few states that only the search, and no sample before it, sees the two processes conflict.
    #[proctype]
    fn late(mut own: Shared<u16>, mut flag: Shared<bool>) {
        *own = choose!(0..20);
        *own = *own * 20 + choose!(0..20);
        *own = *own * 20 + choose!(0..20);
        if *own == 4321 {
            *flag = true;
        }
    }
    #[proctype]
    fn early(flag: Shared<bool>) {
        assert!(!*flag);
    }
    let mut model = Model::new();
    let (own, flag) = (model.shared("own", 0_u16), model.shared("flag", false));
    model.spawn(early(flag));
    model.spawn(late(own, flag));
    _ = agreed(model.checker()).assert_violated("assertions");
}

#[test]
fn arguments_that_differ_between_ranks_give_no_proof() {
    let models = [bumps(1), bumps(2)];
    for report in on_ranks(2, |rank| models[rank].checker().only(["assertions"])) {
        let reason = report.unwrap().reason().unwrap().to_string();
        assert!(reason.contains("their models differ"), "{reason}");
    }
}

#[test]
fn a_rank_that_is_busy_for_longer_than_the_time_out_is_not_lost() {
    let (mut model, hosts, pause) = (counter(), free_addresses(2), Once::new());
    model.invariant("slow", move |_| {
        pause.call_once(|| std::thread::sleep(Duration::from_secs(4)));
        true
    });
    let run = |rank| model.checker().cluster(Cluster::new(&hosts, rank).unwrap().timeout(Duration::from_secs(3))).run();
    std::thread::scope(|scope| {
        scope.spawn(|| run(1).assert_holds());
        run(0).assert_holds();
    });
}

#[test]
fn interned_values_are_refused_by_name() {
    let mut model = bumps(1);
    _ = model.shared("log", Vec::<u8>::new());
    assert!(refusal(&model).contains("`log` holds `alloc::vec::Vec<u8>`"));

    let mut model = bumps(1);
    _ = model.chan::<u64>("wide", 1);
    assert!(refusal(&model).contains("the channel `wide` holds `u64`"));

    let mut model = counter();
    model.observe("sums", Observer::new(0_u64, |_, _, _| true));
    assert!(refusal(&model).contains("the observer `sums` remembers a `u64`"));

    #[proctype]
    fn repeat(mut n: Shared<u8>) {
        for step in 0..2_u8 {
            *n += step;
        }
    }
    let mut model = Model::new();
    let n = model.shared("n", 0_u8);
    model.spawn(repeat(n));
    assert!(refusal(&model).contains("a `for` loop that takes steps in `repeat`"));
}

#[test]
fn a_value_that_is_interned_on_the_way_stops_the_search() {
    #[proctype]
    fn lock_for_a_moment(mut n: Shared<u8>) {
        atomic! {
            drop(spin_dsl::sync::RwLock::new(0_u8));
            *n += 1;
        }
    }
    let mut model = Model::new();
    let n = model.shared("n", 0_u8);
    model.spawn(lock_for_a_moment(n));
    for report in on_ranks(2, |_| model.checker()) {
        assert!(report.unwrap().reason().unwrap().to_string().contains("a process has created a lock"));
    }
}

#[test]
fn properties_of_infinite_runs_are_refused_by_name() {
    let mut model = counter();
    model.ltl("safe", ltl!([](n <= 20)));
    model.ltl("finishes", ltl!(<> (n == 20)));
    assert!(refusal(&model).contains("is needed for `finishes`:"));
    agreed(model.checker().only(["safe"])).assert_holds();
}

#[test]
fn an_input_that_one_rank_looks_at_is_unfolded_on_all() {
    let clock = spin_dsl::module! {
        input speed: 0..=100;
        output n: 0..=9 = 0;
        transition { n < 9 => { next(n) = n + 1; } else => {} }
    };
    let mut model = Model::from_modules([clock]);
    model.invariant("slow at five", |s| s.int("n") != 5 || s.int("speed") != 77);
    assert_eq!(agreed(model.checker()).assert_violated("slow at five").len(), 5);
}

fn lamps() -> Model {
    promela! { byte lit; active [6] proctype lamp() { byte on; do :: d_step { on = 1; lit++ }; d_step { on = 0; lit-- } od } }
}

#[test]
fn symmetric_processes_are_sorted_alike_on_all_ranks() {
    let mut model = lamps();
    model.symmetric("lamp");
    model.invariant("bounded", |s| s.int("lit") <= 6);
    assert_eq!(agreed(model.checker()).states(), 7);
    model.invariant("dim", |s| s.int("lit") < 5);
    assert_eq!(agreed(model.checker()).assert_violated("dim").len(), 5);
}

#[test]
fn a_symmetry_that_breaks_on_one_rank_is_dropped_on_all() {
    // Of the sorted states with one lamp lit there is only one, and so it cannot show both of these.
    for pid in [0, 5] {
        let mut model = lamps();
        model.symmetric("lamp");
        model.invariant("not alone", move |s| s.int("lit") != 1 || s.int(&format!("lamp[{pid}]:on")) == 0);
        let report = agreed(model.checker());
        assert_eq!(report.assert_violated("not alone").len(), 1);
        assert_eq!(report.reductions().obstacle(Technique::Symmetry), Some(Obstacle::Identity));
    }
}

#[test]
fn ranks_must_declare_the_same_symmetry() {
    let mut models = [lamps(), lamps()];
    models[1].symmetric("lamp");
    for result in on_ranks(2, |rank| models[rank].checker()) {
        assert!(result.unwrap_err().to_string().contains("differ in their model"));
    }
}

#[test]
fn every_spelling_of_a_wildcard_is_refused() {
    for host in ["0.0.0.0:7400", "[::]:7400", "[::ffff:0.0.0.0]:7400", "0:7400", ":7400"] {
        assert_eq!(Cluster::new([host], 0).unwrap_err(), BadHosts::Address(host.to_owned()));
    }
}
