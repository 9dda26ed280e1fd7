//! Atomics as a first user meets them.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::Ordering::{self, *};
use spin_dsl::sync::atomic::{AtomicBool, AtomicUsize};
use spin_dsl::sync::{Arc, RaceCell};

fn store_then_load(mine: &AtomicUsize, other: &AtomicUsize, store: Ordering, load: Ordering) -> usize {
    mine.store(1, store);
    other.load(load)
}

#[proctype]
async fn store_buffering(store: Ordering, load: Ordering) {
    let flags = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let theirs = flags.clone();
    let other = spawn!(async move { store_then_load(&theirs[1], &theirs[0], store, load) });
    let mine = store_then_load(&flags[0], &flags[1], store, load);
    assert_ne!((mine, other.await.unwrap()), (0, 0));
}

#[test]
fn only_seq_cst_rules_out_store_buffering() {
    assert_eq!(verdict!(store_buffering(Release, Acquire)), Verdict::Violated);
    assert_eq!(verdict!(store_buffering(SeqCst, SeqCst)), Verdict::Holds);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct SpinLock {
    held: AtomicBool,
    data: RaceCell<u8>,
}

impl SpinLock {
    #[proctype]
    async fn toggle_for_ever(this: Arc<Self>, acquire: Ordering, release: Ordering) {
        loop {
            while this.held.compare_exchange_weak(false, true, acquire, Relaxed).is_err() {}
            this.data.set(1 - this.data.get());
            this.held.store(false, release);
        }
    }
}

#[proctype]
fn contend(acquire: Ordering, release: Ordering) {
    let lock = Arc::new(SpinLock { held: AtomicBool::new(false), data: RaceCell::new(0) });
    spawn!(SpinLock::toggle_for_ever(lock.clone(), acquire, release));
    spawn!(SpinLock::toggle_for_ever(lock, acquire, release));
}

/// The loops never end, so a process that lags could read any of ever more old stores. Proving that needs a bound.
#[test]
fn a_relaxed_lock_has_a_data_race() {
    assert_eq!(verdict!(contend(Relaxed, Release)), Verdict::Violated);
    assert_eq!(verdict!(contend(Acquire, Relaxed)), Verdict::Violated);
    let mut model = Model::new();
    model.spawn(contend(Acquire, Release));
    model.bound_stale_stores(2);
    model.check().assert_holds();
}
