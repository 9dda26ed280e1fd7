//! What is in an `Arc` cannot be counted, so it is refused.

use std::sync::Arc;

use spin_dsl::prelude::*;
use spin_dsl::sync::{Mutex, mpsc};

use super::assert_panic;
use crate::support::model;

#[test]
fn an_end_or_a_guard_in_an_arc_cannot_be_stored() {
    #[proctype]
    async fn keep(mutex: Mutex<()>, is_guard: bool) {
        if is_guard {
            let held = Arc::new(mutex.lock().await);
            drop(held);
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
fn an_end_in_an_arc_cannot_be_an_argument_even_if_it_is_never_used() {
    #[proctype]
    async fn hold(_shared: Option<Arc<mpsc::Sender<u8>>>, _own: mpsc::Sender<u8>) {}
    let check = |is_shared: bool| {
        let design = model(|model| {
            let (sender, _) = model.mpsc("jobs", 1);
            model.spawn(hold(is_shared.then(|| Arc::new(sender.clone())), sender));
        });
        design.checker().audit().try_run()
    };
    let error = check(true).unwrap_err().to_string();
    assert!(error.contains("arguments of `hold`") && error.contains("in an `Arc`"), "{error}");
    check(false).unwrap().assert_holds();
}

#[test]
fn an_end_in_an_arc_that_cannot_be_looked_into_cannot_be_used() {
    #[derive(Clone)]
    struct Opaque(Arc<mpsc::Sender<u8>>);
    impl std::fmt::Debug for Opaque {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("nothing to see")
        }
    }
    #[proctype]
    async fn produce(shared: Opaque, own: mpsc::Sender<u8>) {
        let _ = shared.0.send(1).await;
        drop(own);
    }
    let design = model(|model| {
        let (sender, _) = model.mpsc("jobs", 1);
        model.spawn(produce(Opaque(Arc::new(sender.clone())), sender));
    });
    assert_panic(&design, "in an `Arc`");
}

#[test]
fn an_argument_may_be_a_ring_or_show_an_end_twice() {
    #[derive(Debug)]
    struct Ring(Link);
    struct Link(std::sync::Weak<Ring>);
    impl std::fmt::Debug for Link {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.upgrade().fmt(f)
        }
    }
    #[derive(Clone)]
    struct Twice(mpsc::Sender<u8>);
    impl std::fmt::Debug for Twice {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{0:?} and {0:?}", self.0)
        }
    }
    #[proctype]
    async fn hold(ring: Arc<Ring>, _end: Twice) {
        assert!(ring.0.0.upgrade().is_some());
    }
    let ring = Arc::new_cyclic(|ring| Ring(Link(ring.clone())));
    let design = model(|model| {
        let (sender, _) = model.mpsc("jobs", 1);
        model.spawn(hold(ring.clone(), Twice(sender)));
    });
    design.checker().audit().run().assert_holds();
}
