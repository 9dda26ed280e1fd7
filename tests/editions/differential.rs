//! Each generated program performs the same operations in the same order as a proctype and as plain Rust, and the
//! checker takes a step for each. An operation is known by the variable that it changes.
#![allow(unused, clippy::all, reason = "the programs are random")]

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Waker};

use spin_dsl::Effect;
use spin_dsl::prelude::*;

type Case = (u64, fn(&mut Model, checked::World), fn(plain::World) -> Pin<Box<dyn Future<Output = ()>>>);

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// The plain functions that the programs call.
macro_rules! functions {
    () => {
        pub(super) async fn pass<T>(w: World, mark: usize, value: T) -> T {
            w.mark(mark);
            value
        }

        pub(super) fn eat<T>(w: World, mark: usize, _value: T) -> u8 {
            w.mark(mark)
        }

        pub(super) fn look<T>(_: &T) -> u8 {
            0
        }

        pub(super) fn second<T>(_: T, number: u8) -> u8 {
            number
        }

        pub(super) fn both<T>(_: T, _: u8) {}

        pub(super) fn is_zero<T>(_: T, number: u8) -> bool {
            number == 0
        }

        pub(super) fn ignore<T>(_: &T) {}

        pub(super) fn option<T>(_: &T, is_some: bool) -> Option<u8> {
            is_some.then_some(0)
        }
    };
}

mod checked {
    pub(super) use spin_dsl::prelude::*;
    use spin_dsl::sync::{Lock, Mutex, MutexGuard, mpsc};

    pub(super) type Guard = MutexGuard<u8>;
    pub(super) type End = Option<mpsc::Sender<()>>;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(super) struct World(&'static [(Mutex<u8>, Shared<End>, Shared<u8>)]);

    impl World {
        pub(super) fn new(model: &mut Model) -> Self {
            let resources = (0..super::RESOURCES).map(|index| {
                let (sender, _) = model.mpsc(format!("drop{index}"), 1);
                let lock = model.mutex(format!("lock{index}"), 0);
                (lock, model.shared(format!("end{index}"), Some(sender)), model.shared(format!("mark{index}"), 0))
            });
            Self(resources.collect::<Vec<_>>().leak())
        }

        pub(super) fn lock(self, index: usize) -> Lock<u8> {
            self.0[index].0.lock()
        }

        pub(super) fn try_lock(self, index: usize) -> Guard {
            self.0[index].0.try_lock().unwrap()
        }

        pub(super) fn end(self, index: usize) -> End {
            self.0[index].1.update(Option::take)
        }

        pub(super) fn mark(self, index: usize) -> u8 {
            self.0[index].2.update(|count| *count += 1);
            0
        }
    }

    functions!();
}

mod plain {
    use std::cell::RefCell;

    thread_local!(pub(super) static LOG: RefCell<Vec<String>> = RefCell::default());

    fn log(event: String) {
        LOG.with_borrow_mut(|log| log.push(event));
    }

    /// Logs its event when it is dropped.
    pub(super) struct Guard(String);

    pub(super) type End = Option<Guard>;

    impl Drop for Guard {
        fn drop(&mut self) {
            log(self.0.clone());
        }
    }

    impl std::ops::Deref for Guard {
        type Target = u8;

        fn deref(&self) -> &u8 {
            &0
        }
    }

    #[derive(Clone, Copy)]
    pub(super) struct World;

    impl World {
        pub(super) async fn lock(self, index: usize) -> Guard {
            self.try_lock(index)
        }

        pub(super) fn try_lock(self, index: usize) -> Guard {
            log(format!("lock{index}.holder"));
            Guard(format!("lock{index}.holder"))
        }

        pub(super) fn end(self, index: usize) -> End {
            let event = format!("end{index}");
            LOG.with_borrow(|log| !log.contains(&event)).then(|| {
                log(event);
                Guard(format!("drop{index}"))
            })
        }

        pub(super) fn mark(self, index: usize) -> u8 {
            log(format!("mark{index}"));
            0
        }
    }

    functions!();
}

/// For each step of the one run of a program that changes any variables, their names.
fn operations_in_checker(spawn: fn(&mut Model, checked::World)) -> Vec<String> {
    let mut model = Model::new();
    let world = checked::World::new(&mut model);
    spawn(&mut model, world);
    model.at_end("never ends", |_| false);
    let report = model.checker().threads(1).reduce(false).run();
    let name = |effect: &Effect| match effect {
        Effect::Changed { pid: None, name, .. } => Some(name.clone()),
        _ => None,
    };
    let steps = report.assert_violated("never ends").steps().iter();
    let names = steps.map(|step| step.lines.iter().flat_map(|line| &line.effects).filter_map(name).collect::<Vec<_>>());
    names.filter(|names| !names.is_empty()).map(|names| names.join(" and ")).collect()
}

#[test]
fn operations_come_in_the_order_of_plain_rust() {
    let (mut differences, mut operations) = (Vec::new(), 0);
    for &(seed, spawn, run) in CASES {
        assert!(run(plain::World).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
        let (expected, found) = (plain::LOG.take(), operations_in_checker(spawn));
        operations += expected.len();
        differences
            .extend((found != expected).then(|| format!("seed {seed}:\n  Rust: {expected:?}\n  here: {found:?}")));
    }
    assert!(differences.is_empty(), "in {}/programs.rs:\n{}", env!("OUT_DIR"), differences.join("\n"));
    assert!(operations > 4 * CASES.len(), "the programs do too little");
}
