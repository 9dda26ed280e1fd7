//! Helpers, and processes that start others.

use spin_dsl::prelude::*;

use super::{outcomes, results};

#[proctype]
async fn add(total: Shared<u8>, mut amount: u8) -> u8 {
    amount *= 2;
    if *total > 100 {
        return 0;
    }
    *total += amount;
    amount
}

#[test]
fn a_helper_has_arguments_and_a_result_wherever_it_is_called() {
    #[proctype]
    async fn both(total: Shared<u8>) -> (u8, u8) {
        (add(total, 1).await, add(total, 2).await)
    }
    #[proctype]
    async fn run(total: Shared<u8>) {
        let kept = 50;
        let (a, b) = both(total).await;
        add(total, a + b + kept).await;
        assert_eq!(add(total, kept).await, 0);
    }
    assert_eq!(results(run), [118]);
}

#[test]
fn a_helper_called_in_atomic_stays_atomic() {
    #[proctype]
    fn increment(n: Shared<u8>) {
        let seen = atomic! { wait!(*n < 9); *n };
        *n = seen + 1;
    }
    #[proctype]
    async fn run(n: Shared<u8>, protected: bool) {
        if protected {
            atomic! { increment(n).await; }
        } else {
            increment(n).await;
        }
    }
    let twice =
        |protected| outcomes(0, |model, n| _ = (model.spawn(run(n, protected)), model.spawn(run(n, protected))));
    assert_eq!((twice(true), twice(false)), (vec![2], vec![1, 2]));
}

#[test]
fn a_recursive_helper_is_refused() {
    #[proctype]
    async fn down(n: u8) {
        if n > 0 {
            down(n - 1).await;
        }
    }
    let mut model = Model::new();
    model.spawn(down(3));
    assert!(model.checker().try_run().unwrap_err().to_string().contains("`down` awaits itself"));
}

#[test]
fn a_process_can_spawn_its_own_kind() {
    #[proctype]
    fn tree(leaves: Shared<u8>, depth: u8) {
        if depth == 0 {
            *leaves += 1;
            return;
        }
        spawn!(tree(leaves, depth - 1));
        spawn!(tree(leaves, depth - 1));
    }
    assert_eq!(outcomes(0, |model, leaves| _ = model.spawn(tree(leaves, 2))), [4]);
}

#[test]
fn spawning_for_ever_is_finite_if_the_children_finish() {
    #[proctype]
    async fn child(done: Chan<()>) {
        done.send(()).await;
    }
    #[proctype]
    async fn parent(done: Chan<()>) {
        loop {
            assert_eq!(spawn!(child(done)).pid().index(), 1);
            done.recv().await;
        }
    }
    let mut model = Model::new();
    let done = model.chan("done", 0);
    model.spawn(parent(done));
    model.check().assert_holds();
}
