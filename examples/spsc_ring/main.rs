//! A ring buffer for one producer and one consumer, in which the consumer gives a slot back with no `Release`.
//!
//! It seems to need none, since the consumer has written nothing. But its *read* of the slot must happen before the
//! producer writes there again, a lap later. The repair is to store `head` with `Release`.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::AtomicUsize;
use spin_dsl::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use spin_dsl::sync::{Arc, RaceCell};

const SLOTS: usize = 2;
const ITEMS: u8 = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Ring {
    /// How many items have been popped, and how many pushed.
    head: AtomicUsize,
    tail: AtomicUsize,
    slots: [RaceCell<u8>; SLOTS],
}

impl Ring {
    fn push(&self, item: u8) -> bool {
        let tail = self.tail.load(Relaxed);
        if tail - self.head.load(Acquire) == SLOTS {
            return false;
        }
        self.slots[tail % SLOTS].set(item);
        self.tail.store(tail + 1, Release);
        true
    }

    fn pop(&self, freeing: Ordering) -> Option<u8> {
        let head = self.head.load(Relaxed);
        if head == self.tail.load(Acquire) {
            return None;
        }
        let item = self.slots[head % SLOTS].get();
        self.head.store(head + 1, freeing);
        Some(item)
    }
}

#[proctype]
fn producer(ring: Arc<Ring>) {
    for item in 1..=ITEMS {
        while !ring.push(item) {}
    }
}

#[proctype]
fn consumer(freeing: Ordering) {
    let ring = Arc::new(Ring::default());
    spawn!(producer(ring.clone()));
    let mut next = 1;
    while next <= ITEMS {
        if let Some(item) = ring.pop(freeing) {
            assert_eq!(item, next);
            next += 1;
        }
    }
}

fn system(freeing: Ordering) -> Model {
    let mut model = Model::new();
    model.spawn(consumer(freeing));
    model
}

fn main() {
    println!("{}\n{}", system(Relaxed).check(), system(Release).check());
}

#[test]
fn with_no_release_the_next_lap_races_with_a_read() {
    let race = system(Relaxed).check().assert_violated("assertions").fault().unwrap().to_string();
    assert!(race.contains("the read by consumer[0]") && race.contains("before the write by producer[1]"), "{race}");
}

#[test]
fn with_it_every_item_arrives_in_order() {
    system(Release).check().assert_holds();
}
