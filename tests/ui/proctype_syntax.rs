use spin_dsl::prelude::*;

#[proctype]
fn question_mark(queue: Chan<u8>) -> Option<bool> {
    queue.try_recv()?;
    Some(matches!(queue.try_recv()?, 1))
}

#[proctype]
async fn blocks(queue: Chan<u8>) {
    let _ = async { 1 };
    let _ = unsafe { 1 };
    #[cfg(test)]
    queue.send(1).await;
}

#[proctype]
async fn hidden_waits(queue: Chan<u8>) {
    (0..2).for_each(|n| queue.send(n).await);
    assert!(matches!(queue.recv().await, 1));
    match queue.len() {
        n if queue.recv().await == 1 => {}
        _ => {}
    }
}

#[proctype]
fn reads_ahead(flags: Shared<[bool; 2]>) {
    for n in (0..2).filter(|&n| flags[n]) {
        flags[n] = false;
    }
}

#[proctype]
async fn times_out(queue: Chan<u8>) {
    select! {
        _ = queue.recv() => {}
        timeout => {}
    }
}

#[proctype]
fn borrows<'a>(name: &'a str) {}

struct Door;

impl Door {
    #[proctype]
    fn run(&self) {}
}

const LIMIT: u8 = 1;

#[proctype]
fn hides_a_constant(n: Shared<u8>) {
    if *n < LIMIT {
        const LIMIT: u8 = 2;
        *n = LIMIT;
    }
}

fn main() {}
