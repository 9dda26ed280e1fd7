//! Generated code is clean under strict lints, and means the same whatever the user has named things.

#![deny(warnings, clippy::all, clippy::pedantic, rust_2018_idioms, unused_qualifications, unused_results)]
#![forbid(unsafe_code)]

use super::outcomes;

#[expect(dead_code, non_camel_case_types, unused_macros, reason = "these are here only to be in the way")]
#[expect(clippy::used_underscore_binding, reason = "our own names start so")]
mod hostile {
    use spin_dsl::sync::Mutex;
    use spin_dsl::{Chan, Shared, proctype};

    struct Option;
    struct Result;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Box;
    struct Vec;
    struct bool;
    struct str;
    trait Iterator {}
    trait IntoIterator {}
    mod core {}
    mod std {}
    fn drop() {}
    macro_rules! file {
        () => {};
    }

    #[proctype]
    fn double(number: u8) -> u8 {
        number * 2
    }

    #[proctype]
    pub(super) async fn run(out: Shared<u8>, queue: Chan<u8>, lock: Mutex<u8>, (argument3, _): (u8, u8)) {
        let (__step, __body, __taken, __site, __slot0, __each0, __value9) = (1, 1, 1, 1, 1, 1, 1);
        let (chosen, _parks, spawner0) = (choose!([1, 2]), 1, 1);
        for number in 0..2 {
            queue.send(double(number).await + chosen).await;
        }
        while !queue.is_empty() {
            let mut total = lock.lock().await;
            select! {
                n = queue.recv(), if n > 0 => *total += n,
                else => unreachable!(),
            }
        }
        let 1.. = *lock.lock().await else { return };
        atomic! {
            wait!(*out == 0);
            *out = __step + __body + __taken + __site + __slot0 + __each0 + __value9 + _parks + spawner0 + argument3;
        }
        match *lock.lock().await {
            0 => println!("nothing"),
            total => *out += total,
        }
    }
}

#[test]
fn a_user_may_shadow_the_prelude_and_our_names() {
    let seen = outcomes(0, |model, out| {
        let (queue, lock) = (model.chan("queue", 2), model.mutex("lock", 0));
        let _ = model.spawn(hostile::run(out, queue, lock, (1, 0)));
    });
    assert_eq!(seen, [10 + 1 + 3, 10 + 2 + 4]);
}
