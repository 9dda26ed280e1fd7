//! A lease that guards a store, with and without fencing tokens.
//!
//! A client checks that its lease is still good and then writes. But it can pause between the two for longer than the
//! lease lasts, and its write then lands on top of its successor's. No check in the client can close that gap. The store
//! can, by refusing a token older than one that it has seen.

use spin_dsl::prelude::*;

const LEASE_TICKS: u32 = 3;

/// Numbers the leases in the order in which they were granted.
type Token = u8;

/// Grants the lease to one client at a time, and takes it back when it has run out.
#[proctype]
async fn lock_service(grants: Chan<Token>, holder: Shared<Token>, lease: Timer) {
    let mut token = 0;
    loop {
        token += 1;
        *holder = token;
        end!();
        grants.send(token).await;
        lease.set(LEASE_TICKS);
        lease.expired().await;
    }
}

#[proctype]
async fn client(grants: Chan<Token>, holder: Shared<Token>, writes: Chan<Token>) {
    let token = grants.recv().await;
    if *holder == token {
        writes.send(token).await;
    }
}

#[proctype]
async fn store(writes: Chan<Token>, accepted: Shared<Vec<Token>>, fencing: bool) {
    loop {
        end!();
        let token = writes.recv().await;
        let is_stale = accepted.last().is_some_and(|&newest| token < newest);
        if !(fencing && is_stale) {
            accepted.push(token);
        }
    }
}

fn leased_store(fencing: bool) -> Model {
    let mut model = Model::new();
    let (grants, writes) = (model.chan("grants", 0), model.chan("writes", 1));
    let (holder, accepted) = (model.shared("holder", 0), model.shared("accepted", Vec::new()));
    let lease = model.timer("lease");
    model.spawn(lock_service(grants, holder, lease));
    model.spawn(store(writes, accepted, fencing));
    for _ in 0..2 {
        model.spawn(client(grants, holder, writes).crashes());
    }
    model.invariant("no stale write", move |s| s[accepted].is_sorted());
    model.reachable("both write", move |s| s[accepted] == [1, 2]);
    model
}

fn main() {
    println!("Without fencing:\n{}", leased_store(false).check());
    println!("With fencing:\n{}", leased_store(true).check());
}

#[test]
fn a_paused_client_overwrites_its_successor() {
    let trace = leased_store(false).check().assert_violated("no stale write").to_string();
    assert!(trace.contains("lease = due") && trace.contains("accepted = [2, 1]"), "{trace}");
}

#[test]
fn fencing_tokens_keep_stale_writes_out() {
    leased_store(true).check().assert_holds();
}
