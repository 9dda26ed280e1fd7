//! Four lock-free structures, each with a test. loom and spin-dsl compile this same text against their own atomics.
//!
//! No operation waits, so every run ends by itself and neither tool needs a bound.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::{AtomicUsize, RaceCell, fence};

/// A structure that some threads use for some rounds.
pub(crate) trait Structure: Sized + 'static {
    const THREADS: usize;

    /// How many of all the `rounds` a thread has.
    fn share(rounds: usize, thread: usize) -> usize {
        (thread..rounds).step_by(Self::THREADS).count()
    }

    fn new(rounds: usize) -> Self;

    /// One round of a thread. It passes a `tally` on to its next.
    fn step(&self, thread: usize, round: usize, tally: usize) -> usize;

    /// Is given the sum of the tallies, once all have been joined.
    fn verify(&self, rounds: usize, tally: usize);
}

structure! {
    /// Treiber's stack of numbered nodes, with a count of changes beside its head. Each thread pops one and pushes it back.
    pub(crate) struct Stack {
        head: AtomicUsize,
        next: Vec<AtomicUsize>,
        uses: Vec<RaceCell<usize>>,
    }
}

const NODES: usize = 2;
const TAG: usize = NODES + 1;

impl Stack {
    fn pop(&self) -> Option<usize> {
        let mut head = self.head.load(Acquire);
        while head % TAG < NODES {
            let next = self.next[head % TAG].load(Relaxed);
            match self.head.compare_exchange(head, (head / TAG + 1) * TAG + next, Acquire, Acquire) {
                Ok(_) => return Some(head % TAG),
                Err(found) => head = found,
            }
        }
        None
    }

    fn push(&self, node: usize) {
        let mut head = self.head.load(Relaxed);
        loop {
            self.next[node].store(head % TAG, Relaxed);
            match self.head.compare_exchange(head, (head / TAG + 1) * TAG + node, Release, Relaxed) {
                Ok(_) => return,
                Err(found) => head = found,
            }
        }
    }
}

impl Structure for Stack {
    const THREADS: usize = 2;

    fn new(_: usize) -> Self {
        let (next, uses) = (1..=NODES).map(|next| (AtomicUsize::new(next), RaceCell::new(0))).unzip();
        Self { head: AtomicUsize::new(0), next, uses }
    }

    fn step(&self, _: usize, _: usize, tally: usize) -> usize {
        let Some(node) = self.pop() else { return tally };
        self.uses[node].set(self.uses[node].get() + 1);
        self.push(node);
        tally + 1
    }

    fn verify(&self, _: usize, tally: usize) {
        assert_eq!(self.uses.iter().map(RaceCell::get).sum::<usize>(), tally);
        assert_eq!(std::iter::from_fn(|| self.pop()).count(), NODES);
    }
}

structure! {
    /// Lamport's ring of two slots. One thread tries to push in each round, and the other to pop.
    pub(crate) struct Ring {
        head: AtomicUsize,
        tail: AtomicUsize,
        slots: [RaceCell<usize>; 2],
    }
}

impl Structure for Ring {
    const THREADS: usize = 2;

    fn new(_: usize) -> Self {
        Self { head: AtomicUsize::new(0), tail: AtomicUsize::new(0), slots: [0; 2].map(RaceCell::new) }
    }

    fn step(&self, thread: usize, _: usize, tally: usize) -> usize {
        if thread == 0 && tally - self.head.load(Acquire) < self.slots.len() {
            self.slots[tally % 2].set(tally + 1);
            self.tail.store(tally + 1, Release);
        } else if thread == 1 && tally < self.tail.load(Acquire) {
            assert_eq!(self.slots[tally % 2].get(), tally + 1);
            self.head.store(tally + 1, Release);
        } else {
            return tally;
        }
        tally + 1
    }

    fn verify(&self, _: usize, tally: usize) {
        assert_eq!(self.head.load(Relaxed) + self.tail.load(Relaxed), tally);
    }
}

structure! {
    /// A seqlock over two words. One thread writes in each round, and the other tries to read.
    pub(crate) struct SeqLock {
        sequence: AtomicUsize,
        words: [AtomicUsize; 2],
    }
}

impl Structure for SeqLock {
    const THREADS: usize = 2;

    fn new(_: usize) -> Self {
        Self { sequence: AtomicUsize::new(0), words: [0; 2].map(AtomicUsize::new) }
    }

    fn step(&self, thread: usize, round: usize, _: usize) -> usize {
        if thread == 0 {
            self.sequence.store(2 * round + 1, Relaxed);
            fence(Release);
            self.words.iter().for_each(|word| word.store(round + 1, Relaxed));
            self.sequence.store(2 * round + 2, Release);
        } else {
            let before = self.sequence.load(Acquire);
            let words = self.words.each_ref().map(|word| word.load(Relaxed));
            fence(Acquire);
            if before.is_multiple_of(2) && self.sequence.load(Relaxed) == before {
                assert_eq!(words, [before / 2; 2]);
            }
        }
        0
    }

    fn verify(&self, rounds: usize, _: usize) {
        assert_eq!(self.sequence.load(Relaxed), 2 * Self::share(rounds, 0));
    }
}

structure! {
    /// Chase and Lev's deque, with a task for each round of its owner, who takes from one end. Two thieves take from
    /// the other.
    pub(crate) struct Deque {
        top: AtomicUsize,
        bottom: AtomicUsize,
    }
}

impl Deque {
    fn take(&self) -> Option<usize> {
        let bottom = self.bottom.load(Relaxed) - 1;
        self.bottom.store(bottom, Relaxed);
        fence(SeqCst);
        let top = self.top.load(Relaxed);
        if top < bottom {
            return Some(bottom);
        }
        let has_won = top == bottom && self.top.compare_exchange(top, top + 1, SeqCst, Relaxed).is_ok();
        self.bottom.store(bottom + 1, Relaxed);
        has_won.then_some(bottom)
    }

    fn steal(&self) -> Option<usize> {
        let top = self.top.load(Acquire);
        fence(SeqCst);
        (top < self.bottom.load(Acquire) && self.top.compare_exchange(top, top + 1, SeqCst, Relaxed).is_ok())
            .then_some(top)
    }
}

impl Structure for Deque {
    const THREADS: usize = 3;

    fn new(rounds: usize) -> Self {
        Self { top: AtomicUsize::new(1), bottom: AtomicUsize::new(Self::share(rounds, 0) + 1) }
    }

    fn step(&self, thread: usize, _: usize, tally: usize) -> usize {
        tally + if thread == 0 { self.take() } else { self.steal() }.map_or(0, |task| 1 << task)
    }

    fn verify(&self, rounds: usize, tally: usize) {
        assert_eq!(tally, (1..=Self::share(rounds, 0)).map(|task| 1 << task).sum::<usize>(), "each task is taken once");
    }
}

/// Calls `$check` with the structure and the number of rounds that the command line names, and prints its count.
macro_rules! main {
    ($check:ident) => {
        fn main() {
            let arguments = Vec::from_iter(std::env::args().skip(1));
            let rounds = arguments.get(1).and_then(|it| it.parse().ok());
            let states = match (arguments.first().map(String::as_str), rounds) {
                (Some("stack"), Some(rounds)) => $check::<shared::Stack>(rounds),
                (Some("ring"), Some(rounds)) => $check::<shared::Ring>(rounds),
                (Some("seqlock"), Some(rounds)) => $check::<shared::SeqLock>(rounds),
                (Some("deque"), Some(rounds)) => $check::<shared::Deque>(rounds),
                _ => {
                    eprintln!("give stack, ring, seqlock or deque, and a number of rounds");
                    std::process::exit(2)
                }
            };
            println!("{{\"states\": {states}}}");
        }
    };
}
pub(crate) use main;
