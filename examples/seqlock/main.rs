//! A seqlock whose reader has `Acquire` on both loads of the sequence number, and still gets a torn value.
//!
//! An acquire keeps later loads from moving up, but not earlier ones from moving down. So the reader can see a word of the
//! next write, and then the old sequence number. The repair is an acquire *fence* before the second load, which pairs with
//! the writer's release fence.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use spin_dsl::sync::atomic::{AtomicU8, fence};

const WRITES: u8 = 2;

#[derive(Clone)]
struct SeqLock {
    /// It is odd during a write.
    sequence: AtomicU8,
    words: [AtomicU8; 2],
}

impl SeqLock {
    fn write(&self, value: [u8; 2]) {
        let sequence = self.sequence.load(Relaxed);
        self.sequence.store(sequence + 1, Relaxed);
        fence(Release);
        self.words[0].store(value[0], Relaxed);
        self.words[1].store(value[1], Relaxed);
        self.sequence.store(sequence + 2, Release);
    }

    fn try_read(&self, has_fence: bool) -> Option<[u8; 2]> {
        let before = self.sequence.load(Acquire);
        let value = [self.words[0].load(Relaxed), self.words[1].load(Relaxed)];
        if has_fence {
            fence(Acquire);
        }
        (before.is_multiple_of(2) && self.sequence.load(Acquire) == before).then_some(value)
    }
}

#[proctype]
fn writer(lock: SeqLock) {
    for value in 1..=WRITES {
        lock.write([value, value]);
    }
}

#[proctype]
fn reader(lock: SeqLock, has_fence: bool) {
    loop {
        if let Some(value) = lock.try_read(has_fence) {
            assert_eq!(value[0], value[1], "the value is torn");
        }
    }
}

fn system(has_fence: bool) -> Model {
    let mut model = Model::new();
    let words = ["low", "high"].map(|name| model.atomic(name, 0));
    let lock = SeqLock { sequence: model.atomic("sequence", 0), words };
    model.spawn(writer(lock.clone()));
    model.spawn(reader(lock, has_fence));
    model
}

fn main() {
    println!("{}\n{}", system(false).check(), system(true).check());
}

#[test]
fn with_no_fence_an_old_sequence_number_passes_a_torn_value() {
    let trace = system(false).check().assert_violated("assertions").to_string();
    assert!(trace.contains("the value is torn") && trace.contains("an old store"), "{trace}");
}

#[test]
fn with_it_no_value_is_torn() {
    system(true).check().assert_holds();
}
