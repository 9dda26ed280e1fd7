//! A bounded queue whose producers and consumers wait on one condition variable.
//!
//! `notify_one` may wake a process of the wrong kind: a consumer that has emptied the queue wakes another consumer,
//! which goes back to sleep, and the producer that has room now is never told. The repair is a condition variable for
//! each kind.

use std::collections::VecDeque;

use spin_dsl::prelude::*;
use spin_dsl::sync::{Condvar, Mutex};

const CAPACITY: usize = 1;
const CONSUMERS: u8 = 2;

#[derive(Clone)]
struct Queue {
    items: Mutex<VecDeque<u8>>,
    not_empty: Condvar,
    not_full: Condvar,
}

#[proctype]
async fn producer(queue: Queue) {
    for item in 0..CONSUMERS {
        let mut items = queue.items.lock().await;
        while items.len() == CAPACITY {
            items = queue.not_full.wait(items).await;
        }
        items.push_back(item);
        queue.not_empty.notify_one();
    }
}

#[proctype]
async fn consumer(queue: Queue) {
    let mut items = queue.items.lock().await;
    while items.is_empty() {
        items = queue.not_empty.wait(items).await;
    }
    items.pop_front();
    queue.not_full.notify_one();
}

fn system(one_condvar: bool) -> Model {
    let mut model = Model::new();
    let items = model.mutex("items", VecDeque::new());
    let (not_empty, not_full) = if one_condvar {
        let changed = model.condvar("changed");
        (changed.clone(), changed)
    } else {
        (model.condvar("not_empty"), model.condvar("not_full"))
    };
    let queue = Queue { items, not_empty, not_full };
    model.spawn(producer(queue.clone()));
    for _ in 0..CONSUMERS {
        model.spawn(consumer(queue.clone()));
    }
    model.invariant("bounded", move |s| s[items].len() <= CAPACITY);
    model.at_end("drained", move |s| s[items].is_empty());
    model
}

fn main() {
    println!("{}\n{}", system(true).check(), system(false).check());
}

#[test]
fn one_condition_variable_loses_a_wake_up() {
    let stuck = system(true).check().assert_violated("end-states").to_string();
    assert_eq!(stuck.matches("a notification on `changed`").count(), 2, "{stuck}");
}

#[test]
fn one_for_each_kind_of_waiter_does_not() {
    system(false).check().assert_holds();
}
