//! State that the checker cannot see.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use spin_dsl::Reason;
use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{Receiver, Sender};

use super::assert_refused;
use crate::support::{alone, model};

#[track_caller]
fn assert_differs(model: &Model, statement: &str) {
    let report = model.check();
    assert!(matches!(report.reason(), Some(Reason::StepDiffers { text, .. }) if text.contains(statement)), "{report}");
    assert!(report.properties().iter().all(|property| property.verdict() != Verdict::Holds), "{report}");
}

#[proctype]
fn hold<T>(_thing: T) {}

#[test]
fn std_primitives_are_refused_as_arguments() {
    assert_refused(&alone(hold(Arc::new(AtomicUsize::new(0)))), &["`hold`", "`_thing`", "an atomic", "model.shared"]);
    assert_refused(&alone(hold(Arc::new(Mutex::new(100)))), &["a lock", "model.mutex"]);
    assert_refused(&alone(hold(vec![Arc::new(std::sync::RwLock::new(1))])), &["a lock"]);
    assert_refused(&alone(hold(std::sync::mpsc::channel::<u8>().0)), &["a channel", "model.chan"]);
    assert_refused(&alone(hold(Arc::new(std::sync::OnceLock::<u8>::new()))), &["set once"]);
}

#[derive(Clone, Default)]
struct Service {
    hits: Arc<AtomicUsize>,
}

#[proctype]
fn serve(service: Service) {
    service.hits.fetch_add(1, SeqCst);
}

#[derive(Clone, Debug, Default)]
struct Bank {
    balance: Arc<Mutex<i32>>,
}

#[proctype]
fn use_bank(bank: Bank) {
    withdraw(&bank);
}

fn withdraw(bank: &Bank) {
    *bank.balance.lock().unwrap() -= 1;
}

#[test]
fn a_field_is_recognised_by_its_use_or_its_text() {
    assert_refused(&alone(serve(Service::default())), &["`service.hits`", "an atomic"]);
    assert_refused(&alone(use_bank(Bank::default())), &["`bank`", "a lock"]);
}

#[derive(Clone, Debug, Default)]
struct Counter(Arc<AtomicUsize>);

impl Counter {
    fn bump(&self) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Counter {}

impl std::hash::Hash for Counter {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[proctype]
fn bump(counter: Counter) {
    counter.bump();
}

#[proctype]
fn bump_shared(counter: Shared<Counter>) {
    counter.bump();
}

#[test]
fn a_value_that_changes_behind_the_checker_is_noticed() {
    let report = alone(bump(Counter::default())).check();
    assert_eq!(report.reason(), Some(&Reason::OutsideState("in `bump`, `counter`".to_owned())));

    let mut model = Model::new();
    let counter = model.shared("counter", Counter::default());
    model.spawn(bump_shared(counter));
    assert!(matches!(model.check().reason(), Some(Reason::OutsideState(what)) if what.contains("Counter")));
}

static READY: AtomicBool = AtomicBool::new(false);

thread_local!(static NEXT: Cell<u8> = const { Cell::new(0) });

fn set(flag: &AtomicBool) {
    flag.store(true, SeqCst);
}

#[proctype]
fn read_static() {
    assert!(READY.load(SeqCst));
}

#[proctype]
fn lend_static() {
    set(&READY);
}

#[proctype]
fn read_thread_local() {
    NEXT.set(1);
}

#[proctype]
async fn call_reader() {
    read_static().await;
}

#[proctype]
fn read_clock() {
    let _start = Instant::now();
}

#[proctype]
fn wait_out(start: Instant) {
    assert!(start.elapsed().as_secs() < 3600);
}

#[proctype]
fn start_thread() {
    std::thread::spawn(|| ());
}

#[test]
fn statics_clocks_and_threads_are_refused_in_a_body() {
    assert_refused(&alone(read_static()), &["`READY` at line", "an atomic"]);
    assert_refused(&alone(lend_static()), &["`READY`"]);
    assert_refused(&alone(call_reader()), &["`read_static`", "`READY`"]);
    assert_refused(&alone(read_thread_local()), &["`NEXT`", "a thread-local"]);
    assert_refused(&alone(read_clock()), &["`Instant::now`", "model.timer"]);
    assert_refused(&alone(wait_out(Instant::now())), &["`start`", "a clock"]);
    assert_refused(&alone(start_thread()), &["`std::thread::spawn`", "spawn!"]);
}

mod flags {
    pub(super) static UP: super::AtomicBool = super::AtomicBool::new(false);
    pub(super) static NODES: super::LazyLock<super::HashSet<u8>> = super::LazyLock::new(|| [1, 2, 3].into());

    pub(super) fn up() -> &'static super::AtomicBool {
        &UP
    }
}

/// Checks that a proctype with each body is refused for that cause.
macro_rules! assert_bodies_refused {
    ($($cause:literal $body:block)*) => {$({
        #[proctype]
        fn process() $body
        assert_refused(&alone(process()), &[$cause]);
    })*};
}

#[test]
fn a_name_is_recognised_however_it_is_reached() {
    macro_rules! when {
        ($condition:expr => $then:expr) => {
            if $condition {
                $then
            }
        };
    }
    assert_bodies_refused! {
        "an atomic" { use std::sync::atomic::Ordering::*; READY.store(true, Relaxed); }
        "an atomic" { use flags::UP; UP.store(true, SeqCst); }
        "an atomic" { { use flags::*; set(&UP); } }
        "an atomic" { atomic! { for flag in [&READY, &flags::UP] { set(flag); } } }
        "an atomic" { assert!([&READY].iter().all(|flag| flag.load(SeqCst))); }
        "an atomic" { flags::up().store(true, SeqCst); }
        "an atomic" { when!(READY.load(SeqCst) => panic!()); }
        "an atomic" { assert!(matches!(READY.load(SeqCst), false | true)); }
        "BTreeSet" { for node in &*flags::NODES { assert_ne!(*node, 0); } }
        "BTreeSet" { atomic! { for node in &*flags::NODES { assert_ne!(*node, 0); } } }
        "a clock" { let _start = ::std::time::Instant::now(); }
        "a clock" { use std::time::Instant as Time; let _start = Some(()).map(|()| Time::now()); }
        "a clock" { assert!(std::time::UNIX_EPOCH.elapsed().is_ok()); }
        "is random" { let _coin = fastrand::bool(); }
    }
}

#[proctype]
fn serve_first(services: Vec<Service>, by_index: bool) {
    if by_index {
        services[0].hits.store(1, SeqCst);
    } else {
        services.iter().last().unwrap().hits.store(1, SeqCst);
    }
}

#[proctype]
fn serve_by_name(hits: Service) {
    let _other = Service { hits: Default::default() };
    hits.hits.store(1, SeqCst);
}

#[proctype]
fn wait_out_shared(start: Shared<Instant>, through_local: bool) {
    let copy = *start;
    assert!(if through_local { copy.elapsed() } else { start.elapsed() }.as_secs() < 3600);
}

#[test]
fn a_receiver_is_recognised_by_its_type() {
    assert_refused(&alone(serve_by_name(Service::default())), &["`hits.hits`", "outside_state.rs:", "an atomic"]);
    for either in [false, true] {
        assert_refused(&alone(serve_first(vec![Service::default()], either)), &["an atomic"]);
        let timed = model(|model| {
            let start = model.shared("start", Instant::now());
            model.spawn(wait_out_shared(start, either));
        });
        assert_refused(&timed, &["a clock"]);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct TicketMutex {
    data: u8,
}

mod own {
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
    pub(super) struct Mutex {
        pub(super) data: (u8, u8),
        pub(super) held: bool,
    }
}

#[proctype]
fn lookalikes(next: HashMap<u8, u8>, locks: Shared<(TicketMutex, own::Mutex)>) {
    use simulated::Instant;
    let job: (&'static str, AtomicOrNot) = ("Barrier { .. }", None);
    let next = next[&1];
    locks.0.data = next.max(Instant::now().0);
    assert!(job.1.is_none() && !locks.1.held && locks.1.data.0 == 0);
    // A table that a step makes is its own.
    assert_eq!([1, 2, 1].iter().collect::<HashSet<_>>().iter().count(), 2);
}

type AtomicOrNot = Option<bool>;

#[test]
fn what_only_looks_like_outside_state_is_checked() {
    let model = model(|model| {
        let locks = model.shared("locks", Default::default());
        model.spawn(lookalikes([(1, 2)].into(), locks));
    });
    model.check().assert_holds();
}

#[derive(Clone, Debug)]
struct Cluster<Nodes> {
    nodes: Nodes,
    spares: Nodes,
}

impl<Nodes: Clone + IntoIterator<Item = u8>> Cluster<Nodes> {
    fn leader(&self) -> Option<u8> {
        self.nodes.clone().into_iter().next()
    }
}

#[proctype]
fn follow<Nodes: Clone + IntoIterator<Item = u8> + std::fmt::Debug + Send + Sync>(cluster: Cluster<Nodes>) {
    assert!(cluster.leader().is_some());
}

#[proctype]
fn look_into(cluster: Cluster<HashSet<u8>>) {
    assert!(cluster.spares.contains(&1));
}

#[test]
fn a_hash_table_in_a_field_is_recognised_by_its_disorder() {
    let hashed = Cluster { nodes: HashSet::from_iter(0..30), spares: HashSet::from([1]) };
    assert_refused(&alone(follow(hashed.clone())), &["`cluster`", "BTreeSet"]);
    alone(look_into(hashed)).check().assert_holds();
    alone(follow(Cluster { nodes: BTreeSet::from_iter(0..30), spares: BTreeSet::new() })).check().assert_holds();
}

const PRIMES: [u8; 3] = [2, 3, 5];
static SQUARES: LazyLock<HashMap<u8, u8>> = LazyLock::new(|| PRIMES.iter().map(|&n| (n, n * n)).collect());

mod simulated {
    pub(super) struct Instant(pub(super) u8);

    impl Instant {
        pub(super) fn now() -> Self {
            Self(7)
        }
    }
}

#[proctype]
fn look_up(odd: HashSet<u8>, all: BTreeSet<u8>) {
    let n = choose!(PRIMES.iter().copied());
    assert!(SQUARES[&n] == n * n && odd.contains(&n) == (n > 2));
    assert_eq!(all.iter().sum::<u8>(), simulated::Instant::now().0);
    // From here on the name is another's, which has fields.
    let all = (1u8, 2u8);
    assert_eq!(all.0.min(all.1), 1);
}

#[proctype]
fn take_first(nodes: HashSet<u8>) {
    assert_eq!(nodes.iter().next(), Some(&1));
}

#[test]
fn a_hash_table_may_be_looked_up_but_not_gone_through() {
    alone(look_up([3, 5].into(), [3, 4].into())).check().assert_holds();
    assert_refused(&alone(take_first([1, 2].into())), &["`nodes`", "BTreeSet"]);
}

fn next_id() -> u8 {
    NEXT.replace(NEXT.get().wrapping_add(1))
}

#[proctype]
fn take_ids() {
    loop {
        assert!(next_id() < 200, "out of ids");
    }
}

#[test]
fn a_thread_local_in_a_called_function_is_noticed() {
    assert_differs(&alone(take_ids()), "next_id() < 200");
}

fn is_configured() -> bool {
    NEXT.get() == 7
}

#[proctype]
fn unless_configured() {
    assert!(!is_configured());
}

#[test]
fn a_thread_local_that_the_test_has_set_is_noticed() {
    NEXT.set(7);
    assert_differs(&alone(unless_configured()), "is_configured");
    let mut model = alone(hold(()));
    model.invariant("plain", |_| !is_configured());
    assert!(matches!(model.check().reason(), Some(Reason::OutsideState(what)) if what.contains("closure")));
}

fn any_of(nodes: &[u8]) -> u8 {
    *nodes.iter().collect::<HashSet<_>>().into_iter().next().unwrap()
}

#[proctype]
fn elect(round: Shared<u16>, rounds: u16) {
    while *round < rounds {
        *round += 1;
    }
    *round = any_of(&[1, 2]).into();
}

#[test]
fn hash_order_is_noticed_however_deep_it_lies() {
    for rounds in [0; 20].into_iter().chain([3_000]) {
        let mut model = Model::new();
        let round = model.shared("round", 0);
        model.spawn(elect(round, rounds));
        assert_differs(&model, "any_of");
    }
}

#[test]
fn rust_in_promela_is_audited_too() {
    let model = promela! { byte id; active proctype take() { id = rust { next_id() }; assert(id < 200) } };
    assert_differs(&model, "next_id");
}

#[derive(Clone)]
struct App {
    _events: Arc<Sender<u8>>,
}

#[derive(Clone)]
struct Plain {
    _events: Sender<u8>,
}

#[proctype]
async fn consume(events: Receiver<u8>) {
    while events.recv().await.is_some() {}
}

#[test]
fn an_end_that_may_hide_in_an_opaque_argument_is_refused() {
    let with = |spawn: fn(&mut Model, Sender<u8>)| {
        model(|model| {
            let (sender, receiver) = model.mpsc("events", 1);
            model.spawn(hold(sender.clone()));
            spawn(model, sender);
            model.spawn(consume(receiver));
        })
    };
    let hidden = with(|model, sender| _ = model.spawn(hold(App { _events: Arc::new(sender) })));
    assert_refused(&hidden, &["`events`", "`_thing`", "derive `Debug`"]);
    with(|model, sender| _ = model.spawn(hold(Plain { _events: sender }))).check().assert_holds();
}
