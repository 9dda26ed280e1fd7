//! The first tests of a new crate, which `install` builds outside the checkout.

#![cfg(test)]
#![deny(warnings)]

use spin_dsl::prelude::*;

#[test]
fn promela_loses_an_update() {
    let mut model = promela! { byte n; active [2] proctype increment() { byte seen; seen = n; n = seen + 1 } };
    model.ltl("both count", ltl!(<> (n == 2)));
    assert_eq!(model.check().assert_violated("both count").last().int("n"), 1);
}

#[proctype]
fn increment(n: Shared<u8>) {
    atomic! {
        let seen = *n;
        *n = seen + 1;
    }
}

#[test]
fn an_atomic_proctype_loses_none() {
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(increment(n));
    model.spawn(increment(n));
    model.at_end("both count", move |s| s[n] == 2);
    model.check().assert_holds();
}
