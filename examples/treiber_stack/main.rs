//! Treiber's lock-free stack as a pool of nodes, which has the ABA problem. It is written as plain methods.
//!
//! One thread reads that `A` is on top and `B` below it. Another pops both, keeps `B` and pushes `A` back. The first
//! finds `A` on top again, so its exchange succeeds, and puts `B` on the stack while that is in use. The repair is to
//! count the changes in the same word as the top.

use spin_dsl::prelude::*;
use spin_dsl::sync::atomic::AtomicUsize;
use spin_dsl::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use spin_dsl::sync::{Arc, RaceCell};

const NODES: usize = 3;
const NONE: usize = 0xff;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    next: AtomicUsize,
    is_taken: RaceCell<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Pool {
    /// The top node in the low byte, and above that the count.
    head: AtomicUsize,
    nodes: Vec<Node>,
    counts_changes: bool,
}

impl Pool {
    fn new(counts_changes: bool) -> Self {
        let node = |next| Node { next: AtomicUsize::new(next), is_taken: RaceCell::new(false) };
        Self { head: AtomicUsize::new(0), nodes: (1..NODES).chain([NONE]).map(node).collect(), counts_changes }
    }

    /// What comes after `head` if `node` is to be on top.
    fn with_top(&self, head: usize, node: usize) -> usize {
        ((head >> 8) + usize::from(self.counts_changes)) << 8 | node
    }

    fn pop(&self) -> Option<usize> {
        let mut head = self.head.load(Acquire);
        loop {
            let node = self.nodes.get(head & NONE)?;
            let new = self.with_top(head, node.next.load(Relaxed));
            match self.head.compare_exchange(head, new, Acquire, Acquire) {
                Ok(_) => {
                    assert!(!node.is_taken.replace(true), "a node is handed out twice");
                    return Some(head & NONE);
                }
                Err(found) => head = found,
            }
        }
    }

    fn push(&self, node: usize) {
        self.nodes[node].is_taken.set(false);
        let mut head = self.head.load(Relaxed);
        loop {
            self.nodes[node].next.store(head & NONE, Relaxed);
            match self.head.compare_exchange(head, self.with_top(head, node), Release, Relaxed) {
                Ok(_) => return,
                Err(found) => head = found,
            }
        }
    }

    /// Takes two nodes, and puts the first back. Returns how many it keeps.
    fn churn(&self) -> usize {
        let (first, second) = (self.pop(), self.pop());
        if let Some(node) = first {
            self.push(node);
        }
        usize::from(second.is_some())
    }
}

#[proctype]
async fn users(counts_changes: bool) {
    let pool = Arc::new(Pool::new(counts_changes));
    let theirs = pool.clone();
    let other = spawn!(async move { theirs.churn() });
    let mut taken = usize::from(pool.pop().is_some());
    taken += other.await.unwrap();
    while pool.pop().is_some() {
        taken += 1;
    }
    assert_eq!(taken, NODES);
}

fn system(counts_changes: bool) -> Model {
    let mut model = Model::new();
    model.spawn(users(counts_changes));
    model
}

fn main() {
    println!("{}\n{}", system(false).check(), system(true).check());
}

#[test]
fn a_node_that_comes_back_fools_an_exchange() {
    let trace = system(false).check().assert_violated("assertions").to_string();
    assert!(trace.contains("a node is handed out twice"), "{trace}");
}

#[test]
fn a_count_of_changes_prevents_that() {
    system(true).check().assert_holds();
}
