use spin_dsl::prelude::*;

#[proctype]
fn optional_borrow(list: Shared<Vec<u8>>, n: Shared<u8>) {
    let first = <[u8]>::first(&list);
    *n = first.copied().unwrap_or(0);
}

fn main() {}
