//! Values live as long as they do in Rust, and iterators are as lazy.
#![allow(unused, clippy::toplevel_ref_arg, reason = "the values are there to be dropped")]

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

#[proctype]
fn by_ref(n: Shared<u8>) {
    let mut ids = 0..4u8;
    for id in ids.by_ref() {
        *n = id;
        if id == 1 {
            break;
        }
    }
    assert!(ids.is_empty(), "plain Rust leaves 2..4");
}

#[test]
fn a_loop_by_ref_that_breaks_leaves_the_rest_of_its_iterator() {
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(by_ref(n));
    model.check().assert_violated("assertions");
}

#[proctype]
fn drain(stack: Shared<Vec<u8>>, done: Shared<u8>) {
    for job in std::iter::from_fn(|| stack.pop()) {
        *done += job;
    }
}

/// Two workers can take one job each.
#[test]
fn a_loop_over_from_fn_takes_one_item_at_a_time() {
    let mut model = Model::new();
    let (stack, a, b) = (model.shared("stack", vec![1, 1]), model.shared("a", 0), model.shared("b", 0));
    model.spawn(drain(stack, a));
    model.spawn(drain(stack, b));
    model.at_end("one worker does it all", move |s| s[a] == 0 || s[b] == 0);
    model.check().assert_violated("one worker does it all");
}

#[proctype]
async fn relock_in_operand(n: Mutex<u8>) {
    let sum = *n.try_lock().unwrap() + *n.lock().await;
}

/// The first guard lives to the end of the statement, so this deadlocks.
#[test]
fn a_temporary_guard_outlives_a_later_await_of_its_statement() {
    let mut model = Model::new();
    let n = model.mutex("n", 0);
    model.spawn(relock_in_operand(n));
    model.check().assert_violated("end-states");
}

#[proctype]
async fn reassign(a: Mutex<u8>, b: Mutex<u8>, c: Mutex<u8>) {
    let (mut first, second) = (a.lock().await, b.lock().await);
    first = c.lock().await;
    let again = b.lock().await;
}

/// `second` still holds `b`, so this deadlocks.
#[test]
fn assigning_one_guard_of_a_pattern_keeps_the_other() {
    let mut model = Model::new();
    let (a, b, c) = (model.mutex("a", 0), model.mutex("b", 0), model.mutex("c", 0));
    model.spawn(reassign(a, b, c));
    model.check().assert_violated("end-states");
}

#[proctype]
async fn unbound(a: Mutex<u8>) {
    let held = vec![(1u8, a.lock().await)];
    for (id, _) in held {
        a.lock().await;
    }
}

#[test]
fn a_guard_in_the_unbound_part_of_an_item_lasts_through_the_round() {
    let mut model = Model::new();
    let a = model.mutex("a", 0);
    model.spawn(unbound(a));
    model.check().assert_violated("end-states");
}

const LIMIT: u8 = 3;

mod burst {
    pub(super) const LIMIT: u8 = 10;
}

#[proctype]
fn leaking_use(n: Shared<u8>) {
    if *n == 0 {
        use burst::LIMIT;
        *n = LIMIT;
    }
    assert!(*n <= LIMIT);
}

#[test]
fn a_use_ends_with_its_block() {
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(leaking_use(n));
    model.check().assert_violated("assertions");
}

#[proctype]
async fn select_wild(a: Mutex<u8>, n: Shared<u8>) {
    select! {
        _ = a.lock() => { a.lock().await; }
    }
}

/// In tokio the output of the future lives until the end of the arm.
#[test]
fn a_wildcard_arm_keeps_its_guard() {
    let mut model = Model::new();
    let (a, n) = (model.mutex("a", 0), model.shared("n", 0));
    model.spawn(select_wild(a, n));
    model.check().assert_violated("end-states");
}

#[proctype]
async fn let_ref_binding(a: Mutex<(u8, u8)>) {
    let (ref x, _) = *a.lock().await;
    a.lock().await;
    assert_eq!(*x, 0);
}

#[test]
fn a_ref_binding_extends_its_temporary() {
    let mut model = Model::new();
    let a = model.mutex("a", (0, 0));
    model.spawn(let_ref_binding(a));
    model.check().assert_violated("end-states");
}

#[proctype]
async fn let_else_borrow(a: Mutex<Option<u8>>) {
    let Some(x) = &*a.lock().await else { return };
    a.lock().await;
    assert_eq!(*x, 0);
}

#[test]
fn a_borrow_in_let_else_extends_its_temporary() {
    let mut model = Model::new();
    let a = model.mutex("a", Some(0));
    model.spawn(let_else_borrow(a));
    model.check().assert_violated("end-states");
}
