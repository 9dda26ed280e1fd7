use spin_dsl::prelude::*;

#[proctype]
fn optional_borrow(list: Shared<Vec<u8>>, n: Shared<u8>) {
    let first = Some(&list[0]);
    *n = first.copied().unwrap_or(0);
}

fn main() {}
