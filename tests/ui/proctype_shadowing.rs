use spin_dsl::prelude::*;

macro_rules! wait {
    ($condition:expr) => {
        assert!($condition)
    };
}

#[proctype]
fn expects(n: Shared<u8>) {
    wait!(*n == 1);
}

fn main() {}
