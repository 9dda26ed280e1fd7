//! Tokio's time and cancellation.

use std::time::Duration;

use spin_dsl::prelude::*;
use spin_dsl::sync::{mpsc, watch};
use spin_dsl::time::timeout;

macro_rules! verdict {
    ($process:expr) => {{
        let mut model = Model::new();
        model.spawn($process);
        model.check().verdict()
    }};
}

async fn forward(from: &mut mpsc::Receiver<u8>, to: &mpsc::Sender<u8>, reserve_first: bool) {
    if reserve_first {
        let permit = to.reserve().await.unwrap();
        permit.send(from.recv().await.unwrap());
    } else {
        to.send(from.recv().await.unwrap()).await.unwrap();
    }
}

#[proctype]
async fn relay(reserve_first: bool) {
    let ((input, mut from), (to, _output)) = (mpsc::channel(1), mpsc::channel(1));
    input.send(7).await.unwrap();
    to.send(0).await.unwrap();
    assert!(timeout(Duration::from_secs(30), forward(&mut from, &to, reserve_first)).await.is_err());
    assert_eq!(from.try_recv(), Ok(7), "the item was lost");
}

#[test]
fn a_time_out_cancels_half_way() {
    assert_eq!(verdict!(relay(false)), Verdict::Violated);
    assert_eq!(verdict!(relay(true)), Verdict::Holds);
}

#[proctype]
async fn follow(expects_all: bool) {
    let (level, mut seen) = watch::channel(0);
    spawn!(async move {
        level.send(1).unwrap();
        level.send(2).unwrap();
    });
    let mut sum = 0;
    while seen.changed().await.is_ok() {
        sum += *seen.borrow_and_update();
    }
    assert!(sum == 3 || sum == 2 && !expects_all);
}

#[test]
fn a_watch_may_skip_a_value_but_not_the_last() {
    assert_eq!(verdict!(follow(true)), Verdict::Violated);
    assert_eq!(verdict!(follow(false)), Verdict::Holds);
}
