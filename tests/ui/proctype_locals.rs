use spin_dsl::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Unhashed(u8);

#[proctype]
fn lacks_hash(n: Shared<u8>) {
    let seen = Unhashed(*n);
    *n = seen.0;
}

#[proctype]
fn mutable_borrow(list: Shared<Vec<u8>>) {
    let first = &mut list[0];
    *first += 1;
}

fn main() {}
