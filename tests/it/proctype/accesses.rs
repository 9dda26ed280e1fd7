//! Two accesses through handles are two steps, wherever they are written.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Counter {
    n: Shared<u8>,
}

#[proctype]
fn get_then_set(c: Counter) {
    c.n.set(c.n.get() + 1);
}

fn bump(n: Shared<u8>) {
    let seen = n.get();
    n.set(seen + 1);
}

#[proctype]
fn calls_function(n: Shared<u8>) {
    bump(n);
}

macro_rules! bump {
    ($n:ident) => {
        let seen = *$n;
        *$n = seen + 1;
    };
}

#[proctype]
fn calls_macro(n: Shared<u8>) {
    bump!(n);
}

macro_rules! lost_update {
    ($test:ident, |$n:ident| $process:expr) => {
        #[test]
        fn $test() {
            let mut model = Model::new();
            let $n = model.shared("n", 0u8);
            model.spawn($process);
            model.spawn($process);
            model.at_end("both count", move |s| s[$n] == 2);
            model.check().assert_violated("both count");
        }
    };
}

lost_update!(get_and_set_in_one_statement, |n| get_then_set(Counter { n }));

lost_update!(readme_body_in_a_plain_function, |n| calls_function(n));

lost_update!(readme_body_in_a_macro, |n| calls_macro(n));

#[proctype]
fn try_increment(n: Mutex<u8>) {
    *n.try_lock().expect("nobody else has it") += 1;
}

/// With real threads one `try_lock` can meet the other's guard.
#[test]
fn others_can_meet_a_guard_that_lives_in_one_statement() {
    let mut model = Model::new();
    let n = model.mutex("n", 0);
    model.spawn(try_increment(n));
    model.spawn(try_increment(n));
    model.check().assert_violated("assertions");
}

/// A type of the user's whose name is on the macro's list of std's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Range {
    next: Shared<u8>,
}

#[proctype]
async fn take(ids: Range, sizes: Chan<u8>) {
    ids.next.set(ids.next.get() + sizes.recv().await);
}

#[proctype]
async fn sizes(out: Chan<u8>) {
    out.send(1).await;
    out.send(1).await;
}

#[test]
fn a_type_with_the_name_of_one_of_std_may_hold_a_handle() {
    let mut model = Model::new();
    let (next, c) = (model.shared("next", 0), model.chan("sizes", 2));
    model.spawn(take(Range { next }, c));
    model.spawn(take(Range { next }, c));
    model.spawn(sizes(c));
    model.at_end("both count", move |s| s[next] == 2);
    model.check().assert_violated("both count");
}

#[proctype]
fn grab(free: Shared<Vec<u8>>, busy: Shared<bool>, want: Shared<bool>) {
    atomic! {
        if *want {
            *busy = true;
            let _slot = choose!(free.clone());
            *busy = false;
        }
    }
}

#[proctype]
fn watch(free: Shared<Vec<u8>>, busy: Shared<bool>) {
    assert!(!*busy);
    free.push(1);
}

/// Without the `if`, the same statements are a violation.
#[test]
fn an_empty_choice_in_a_branch_of_atomic_gives_up_the_turn() {
    let mut model = Model::new();
    let (free, busy, want) = (model.shared("free", vec![]), model.shared("busy", false), model.shared("want", true));
    model.spawn(grab(free, busy, want));
    model.spawn(watch(free, busy));
    model.check().assert_violated("assertions");
}

#[proctype]
fn calls_closure(n: Shared<u8>) {
    let mut bump = || {
        let seen = *n;
        *n = seen + 1;
    };
    bump();
}

#[proctype]
fn passes_closure(n: Shared<u8>) {
    Some(1).into_iter().for_each(|step| {
        let seen = *n;
        *n = seen + step;
    });
}

lost_update!(two_statements_of_a_stored_closure, |n| calls_closure(n));

lost_update!(two_statements_of_a_closure_that_is_an_argument, |n| passes_closure(n));
