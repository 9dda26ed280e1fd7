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

use super::{assert_refused, model};

fn alone<D: spin_dsl::Definition<Output = ()>>(process: spin_dsl::Process<D>) -> Model {
    model(|model| _ = model.spawn(process))
}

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
