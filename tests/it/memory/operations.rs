//! Each operation gives what std's does, and a misuse gets a clear error.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::Ordering::{self, *};
use spin_dsl::sync::atomic::{self, AtomicBool, AtomicU8};
use spin_dsl::sync::{Arc, RaceCell, mpsc};

use super::lag;

/// Runs the same calls on one of our atomics and on one of std's.
macro_rules! alike {
    ($ty:ident, $initial:expr, $($method:ident($($argument:expr),*)),*) => {{
        let (ours, std) = (atomic::$ty::new($initial), std::sync::atomic::$ty::new($initial));
        $(assert_eq!(ours.$method($($argument),*), std.$method($($argument),*), stringify!($method));)*
        assert_eq!(ours.into_inner(), std.into_inner());
    }};
}

macro_rules! integers {
    ($($ty:ident $int:ty),*) => {[$(
        || alike!($ty, <$int>::MAX, fetch_add(3, SeqCst), fetch_sub(5, AcqRel), fetch_min(9, Relaxed),
            fetch_nand(12, Release), fetch_max(2, Acquire), fetch_xor(6, Relaxed), fetch_or(17, Relaxed),
            fetch_and(29, Relaxed), swap(4, Relaxed), compare_exchange(3, 8, SeqCst, Acquire),
            compare_exchange(4, 8, Relaxed, SeqCst), fetch_update(SeqCst, SeqCst, |it| Some(it + 1)),
            fetch_update(SeqCst, SeqCst, |_| None), store(<$int>::MIN, Release))
    ),*]};
}

fn booleans() {
    alike! {
        AtomicBool, true, fetch_nand(true, SeqCst), fetch_or(true, Relaxed), fetch_xor(true, Relaxed), fetch_not(Relaxed),
        fetch_and(false, Relaxed), compare_exchange(false, true, Relaxed, Relaxed), load(SeqCst)
    }
}

#[proctype]
fn call(comparison: fn()) {
    comparison();
}

#[test]
fn results_are_those_of_std() {
    let integers: [fn(); 10] = integers! {
        AtomicU8 u8, AtomicI8 i8, AtomicU16 u16, AtomicI16 i16, AtomicU32 u32, AtomicI32 i32, AtomicU64 u64,
        AtomicI64 i64, AtomicUsize usize, AtomicIsize isize
    };
    integers.into_iter().for_each(|comparison| model!(call(comparison)).check().assert_holds());
    model!(call(booleans)).check().assert_holds();
}

#[proctype]
fn misorder(operation: u8, ordering: Ordering) {
    let flag = AtomicBool::new(false);
    match operation {
        0 => _ = flag.load(ordering),
        1 => flag.store(true, ordering),
        2 => _ = flag.compare_exchange(false, true, SeqCst, ordering),
        3 => atomic::fence(ordering),
        _ => atomic::compiler_fence(ordering),
    }
}

#[test]
fn an_ordering_that_std_rejects_is_a_violation() {
    let rejected: [&[_]; 5] = [&[Release, AcqRel], &[Acquire, AcqRel], &[Release, AcqRel], &[Relaxed], &[Relaxed]];
    for (operation, rejected) in (0..).zip(rejected) {
        for ordering in [Relaxed, Acquire, Release, AcqRel, SeqCst] {
            let report = model!(misorder(operation, ordering)).check();
            assert_eq!(report.to_string().contains("there is no such thing"), rejected.contains(&ordering), "{report}");
        }
    }
}

#[proctype]
fn exchange_once(is_weak: bool) {
    let flag = AtomicBool::new(false);
    let exchange = if is_weak { AtomicBool::compare_exchange_weak } else { AtomicBool::compare_exchange };
    assert!(exchange(&flag, false, true, SeqCst, SeqCst).is_ok());
}

#[test]
fn only_a_weak_exchange_fails_spuriously() {
    assert_eq!(verdict!(exchange_once(false)), Verdict::Holds);
    let report = model!(exchange_once(true)).check();
    assert!(report.assert_violated("assertions").to_string().contains("fails spuriously"), "{report}");
}

#[proctype]
fn add(n: AtomicU8) {
    n.update(Relaxed, Relaxed, |it| it + 1);
}

#[test]
fn no_update_is_lost() {
    let mut model = Model::new();
    let n = model.atomic("n", 0);
    model.spawn_symmetric(3, add(n.clone()));
    model.at_end("all", move |s| s[&n] == 3);
    model.check().assert_holds();
}

#[proctype]
fn alias() {
    let flags = vec![AtomicBool::new(false); 2];
    flags[0].store(true, Relaxed);
}

#[test]
fn a_clone_that_std_would_not_compile_is_no_alias() {
    let report = model!(alias()).check();
    assert!(report.assert_violated("assertions").to_string().contains("put it in a `sync::Arc`"), "{report}");
}

#[proctype]
async fn await_flag(flag: AtomicBool) {
    wait!(flag.load(Acquire));
}

#[test]
fn waiting_for_an_atomic_is_refused() {
    let mut model = Model::new();
    let flag = model.atomic("flag", true);
    model.spawn(await_flag(flag));
    let error = model.checker().try_run().unwrap_err().to_string();
    assert!(error.contains("spin in a loop"), "{error}");
}

#[proctype]
async fn keep_a_sender() {
    let (tx, mut rx) = mpsc::channel::<()>(1);
    let cell = Arc::new(RaceCell::new(Some(tx)));
    let copy = cell.get();
    cell.set(None);
    assert_eq!(rx.try_recv(), Err(mpsc::TryRecvError::Empty));
    cell.set(copy);
    drop(cell);
    assert_eq!(rx.recv().await, None);
}

#[test]
fn a_cell_owns_the_channel_ends_in_it() {
    model!(keep_a_sender()).check().assert_holds();
}

#[proctype]
async fn allocate_for_ever() {
    loop {
        let (ours, cell) = (Arc::new(AtomicU8::new(0)), RaceCell::new(0));
        assert_eq!((ours.load(Relaxed), cell.get()), (0, 0));
        let theirs = ours.clone();
        let child = spawn!(async move { theirs.store(1, Release) });
        cell.set(ours.load(Acquire));
        child.await.unwrap();
    }
}

#[test]
fn a_new_atomic_has_nothing_of_the_one_whose_number_it_takes() {
    let mut model = model!(allocate_for_ever());
    model.spawn(lag());
    model.check().assert_holds();
}
