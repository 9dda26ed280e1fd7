use spin_dsl::prelude::*;

#[proctype]
async fn blocks(queue: Chan<u8>) {
    spawn!(async { 1 });
    let _ = unsafe { 1 };
    #[cfg(test)]
    queue.send(1).await;
}

#[proctype]
async fn hidden_waits(queue: Chan<u8>) {
    (0..2).for_each(|n| queue.send(n).await);
}

#[proctype]
fn reads_ahead(flags: Shared<[bool; 2]>) {
    for n in (0..2).filter(|&n| flags[n]) {
        label!(clearing);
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
fn borrows<'a>(name: &'a str) -> &'a str {
    name
}

struct Door;

trait Run {
    fn run(&self) {}
}

impl Run for Door {
    #[proctype]
    fn run(&self) {}
}

fn main() {}
