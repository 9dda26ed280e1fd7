//! Transfers between bank accounts, each behind a lock.
//!
//! Locking the source and then the target deadlocks as soon as the transfers form a cycle. Locking in the order of the
//! accounts' numbers does not.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

const ACCOUNTS: usize = 3;
const OPENING_BALANCE: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    SourceFirst,
    LowestFirst,
}

#[proctype]
async fn transfer(accounts: Vec<Mutex<u32>>, from: usize, to: usize, order: Order) {
    let (mut source, mut target);
    if order == Order::SourceFirst || from < to {
        source = accounts[from].lock().await;
        target = accounts[to].lock().await;
    } else {
        target = accounts[to].lock().await;
        source = accounts[from].lock().await;
    }
    let amount = choose!([4, 12]);
    if *source >= amount {
        *source -= amount;
        *target += amount;
    }
}

fn bank(order: Order) -> Model {
    let mut model = Model::new();
    let accounts: Vec<_> = (0..ACCOUNTS).map(|n| model.mutex(format!("account{n}"), OPENING_BALANCE)).collect();
    for from in 0..ACCOUNTS {
        model.spawn(transfer(accounts.clone(), from, (from + 1) % ACCOUNTS, order));
    }
    model.at_end("no money is lost", move |s| {
        accounts.iter().map(|&account| s[account]).sum::<u32>() == OPENING_BALANCE * ACCOUNTS as u32
    });
    model
}

fn main() {
    println!("The source first:\n{}\n", bank(Order::SourceFirst).check());
    println!("The lowest first:\n{}", bank(Order::LowestFirst).check());
}

#[test]
fn a_cycle_of_transfers_deadlocks() {
    let text = bank(Order::SourceFirst).check().assert_violated("end-states").to_string();
    for account in 0..ACCOUNTS {
        assert!(text.contains(&format!("the lock `account{account}`, which transfer[{account}] holds")), "{text}");
    }
}

#[test]
fn one_order_for_all_does_not() {
    bank(Order::LowestFirst).check().assert_holds();
}
