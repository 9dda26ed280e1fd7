//! A cancellation that loses a message.
//!
//! A relay passes messages on, and reports on every tick of a clock. When the tick wins the `select!`, the other arm
//! is dropped wherever it waits. If that is in `send`, the message that it has already received goes with it. The repair
//! is to reserve room first, so that nothing is held across a wait.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc::{Receiver, Sender};
use spin_dsl::time::{Duration, interval};

async fn receive_then_send(input: &Receiver<u8>, output: &Sender<u8>) -> Option<()> {
    let message = input.recv().await?;
    output.send(message).await.ok()
}

async fn reserve_then_receive(input: &Receiver<u8>, output: &Sender<u8>) -> Option<()> {
    let permit = output.reserve().await.ok()?;
    permit.send(input.recv().await?);
    Some(())
}

async fn forward(input: &Receiver<u8>, output: &Sender<u8>, reserves: bool) -> Option<()> {
    if reserves { reserve_then_receive(input, output).await } else { receive_then_send(input, output).await }
}

#[proctype]
async fn relay(input: Receiver<u8>, output: Sender<u8>, reserves: bool) {
    let mut clock = interval(Duration::from_secs(1));
    loop {
        select! {
            forwarded = forward(&input, &output, reserves) => if forwarded.is_none() {
                break;
            },
            _ = clock.tick() => println!("still relaying"),
        }
    }
}

const MESSAGES: u8 = 3;

#[proctype]
async fn producer(output: Sender<u8>) {
    for message in 0..MESSAGES {
        output.send(message).await.unwrap();
    }
}

#[proctype]
async fn consumer(input: Receiver<u8>) {
    for expected in 0..MESSAGES {
        assert_eq!(input.recv().await, Some(expected), "a message is lost");
    }
}

fn system(reserves: bool) -> Model {
    let mut model = Model::new();
    let ((first, input), (output, last)) = (model.mpsc("input", 1), model.mpsc("output", 1));
    model.spawn(producer(first));
    model.spawn(relay(input, output, reserves));
    model.spawn(consumer(last));
    model
}

fn main() {
    println!("{}\n{}", system(false).check(), system(true).check());
}

#[test]
fn a_tick_drops_the_message_that_waits_for_room() {
    let trace = system(false).check().assert_violated("assertions").to_string();
    assert!(trace.contains("a message is lost"), "{trace}");
}

#[test]
fn nothing_is_lost_if_the_room_is_reserved_first() {
    system(true).check().assert_holds();
}
