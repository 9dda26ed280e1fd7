//! Before edition 2024, temporaries live longer.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

#[proctype]
async fn get_or_insert(cache: Mutex<Option<u8>>) {
    if let Some(hit) = *cache.lock().await {
        assert_eq!(hit, 1);
    } else {
        *cache.lock().await = Some(1);
    }
}

/// Before edition 2024 the guard lives through the `else`: Rust's best-known deadlock.
#[test]
fn if_let_else() {
    let mut model = Model::new();
    let cache = model.mutex("cache", None);
    model.spawn(get_or_insert(cache));
    model.check().assert_violated("end-states");
}

#[test]
fn truth_in_plain_rust() {
    let cache = std::sync::Mutex::new(None::<u8>);
    if let Some(hit) = *cache.lock().unwrap() {
        assert_eq!(hit, 1);
    } else {
        assert!(cache.try_lock().is_err())
    };
    let n = std::sync::Mutex::new(0u8);
    assert_eq!({ *n.lock().unwrap() } + { n.try_lock().is_err() as u8 }, 1);
}
