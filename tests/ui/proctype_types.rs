use spin_dsl::prelude::*;

#[proctype]
fn wrong_value(n: Shared<u8>) {
    *n = "one";
}

#[proctype]
fn wrong_conditions(n: Shared<u8>) {
    wait!(*n + 1);
    if *n {
        *n = 0;
    }
}

#[proctype]
async fn wrong_message(numbers: Chan<u8>) {
    numbers.send(true).await;
}

#[proctype]
async fn wrong_local(numbers: Chan<u8>) {
    let number = numbers.recv().await;
    numbers.send(number.len()).await;
}

#[proctype]
async fn no_future() {
    1u8.await;
}

fn main() {}
