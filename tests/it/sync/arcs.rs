//! What is in an `Arc` cannot be counted, so it is refused.

use std::sync::Arc;

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, mpsc};

use super::{assert_panic, model};

#[test]
fn an_end_or_a_guard_in_an_arc_cannot_be_stored() {
    #[proctype]
    async fn keep(mutex: Mutex<()>, is_guard: bool) {
        if is_guard {
            let guard = Arc::new(mutex.lock().await);
            drop(guard);
        } else {
            let sender = Arc::new(mpsc::channel::<u8>(1).0);
            drop(sender);
        }
    }
    for is_guard in [false, true] {
        let design = model(|model| {
            let mutex = model.mutex("mutex", ());
            model.spawn(keep(mutex, is_guard));
        });
        assert_panic(&design, "in an `Arc`");
    }
}

#[test]
fn an_end_in_an_arc_cannot_be_an_argument_even_beside_one_that_counts() {
    #[proctype]
    async fn produce(shared: Arc<mpsc::Sender<u8>>, own: mpsc::Sender<u8>) {
        let _ = shared.send(1).await;
        drop(own);
    }
    let design = model(|model| {
        let (sender, _) = model.mpsc("jobs", 1);
        model.spawn(produce(Arc::new(sender.clone()), sender));
    });
    assert_panic(&design, "in an `Arc`");
}
