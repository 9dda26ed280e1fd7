//! Methods, borrowed parameters, and state that lacks `Hash`.

use spin_dsl::Value;
use spin_dsl::prelude::*;
use spin_dsl::state::{F64, Map, Set};
use spin_dsl::sync::{Mutex, mpsc};

use super::{outcomes, results};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Register<T: Value> {
    cell: Shared<T>,
}

impl<T: Value + std::ops::Add<Output = T>> Register<T> {
    #[proctype]
    fn add(&self, amount: T) {
        let seen = self.cell.get();
        self.cell.set(seen + amount);
    }

    #[proctype]
    async fn add_to(cell: Shared<T>, amount: T) {
        Self { cell }.add(amount).await;
    }
}

#[test]
fn a_generic_method_is_interleaved_whether_it_is_spawned_or_awaited() {
    let seen = outcomes(0u8, |model, cell| {
        _ = (model.spawn(Register { cell }.add(1)), model.spawn(Register::add_to(cell, 2)))
    });
    assert_eq!(seen, [1, 2, 3]);
}

macro_rules! counter {
    ($name:ident) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        struct $name(u8);

        #[proctype]
        impl $name {
            #[proctype]
            fn count(&mut self, list: &mut Vec<String>, words: &[&'static str], prefix: &str) -> Option<u8> {
                for word in words {
                    self.0 += 1;
                    list.push(format!("{prefix}{word} {self:?}"));
                }
                Some(self.0.checked_sub(3)? + 1)
            }
        }
    };
}
counter!(Counter);

#[test]
fn what_a_helper_does_to_a_borrow_stays_also_if_it_returns_early() {
    #[proctype]
    async fn run(out: Shared<(Vec<String>, Vec<Option<u8>>)>) {
        let (mut counter, mut list) = (Counter(1), Vec::new());
        let first = counter.count(&mut list, &["a"], "-").await;
        let second = counter.count(&mut list, &["b"], "+").await;
        *out = (list, vec![first, second]);
    }
    assert_eq!(results(run), [(vec!["-a Counter(2)".to_owned(), "+b Counter(3)".to_owned()], vec![None, Some(1)])]);
}

#[test]
fn tables_that_were_filled_in_other_orders_are_one_state() {
    #[proctype]
    fn insert(table: Shared<(Map<u8, F64>, Set<u8>)>, key: u8) {
        atomic! {
            *table.0.entry(key % 2).or_default() += 0.5;
            table.1.insert(key);
        }
    }
    let mut model = Model::new();
    let table = model.shared("table", Default::default());
    (0..4).for_each(|key| _ = model.spawn(insert(table, key)));
    model.at_end("all are in", move |s| s[table].0 == Map::from([(0, F64(1.0)), (1, F64(1.0))]));
    let report = model.checker().reduce(false).run();
    assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 1 << 4));
}

#[test]
fn partial_moves_mutable_borrows_closures_and_async_blocks_span_statements() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Job {
        name: String,
        reply: mpsc::Sender<u8>,
    }
    #[proctype]
    async fn run(out: Shared<u8>, table: Mutex<Map<u8, u8>>) {
        let (reply, answers) = mpsc::channel(1);
        let job = Job { name: "ab".to_owned(), reply };
        let name = job.name;
        job.reply.send(1).await.unwrap();
        let mut guard = table.lock().await;
        let entry = guard.entry(0).or_default();
        *entry += answers.recv().await.unwrap();
        drop(guard);
        let longer = |n: u8| n + name.len() as u8;
        let stored = async { table.lock().await[&0] };
        *out = longer(stored.await);
    }
    let seen = outcomes(0, |model, out| {
        let table = model.mutex("table", Map::new());
        model.spawn(run(out, table));
    });
    assert_eq!(seen, [3]);
}

#[test]
fn a_hash_table_iterates_in_every_order() {
    #[proctype]
    fn run(out: Shared<Vec<u8>>) {
        let table = Map::from([(1, 1), (2, 2), (3, 3)]);
        for (&key, _) in &table {
            out.push(key);
        }
    }
    assert_eq!(results(run), [[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]]);
}

#[test]
fn equal_tables_may_differ_in_order() {
    fn leader() -> Option<u8> {
        Set::from([1, 2]).into_iter().next()
    }
    #[proctype]
    fn run(out: Shared<bool>) {
        *out = leader() == leader();
    }
    assert_eq!(results(run), [false, true]);
}

#[test]
fn an_order_must_not_decide_a_wait() {
    #[proctype]
    fn run(_: Shared<()>, asks_first: bool) {
        let table = Set::from([1, 2]);
        wait!(if asks_first { table.iter().next() == Some(&1) } else { table.iter().any(|&it| it == 1) });
    }
    outcomes((), |model, out| _ = model.spawn(run(out, false)));
    let mut model = Model::new();
    let out = model.shared("out", ());
    model.spawn(run(out, true));
    assert!(super::panic_in(&model).contains("the order of a hash table"));
}

#[test]
fn retaining_keeps_what_it_should() {
    #[proctype]
    fn run(out: Shared<(usize, bool, usize, bool)>) {
        let (mut map, mut set) = (Map::from([(1, 0), (2, 5), (3, 0)]), Set::from([1, 2]));
        map.retain(|_, value| *value > 0);
        set.retain(|&key| key > 1);
        *out = (map.len(), map.contains_key(&2), set.len(), set.contains(&2));
    }
    assert_eq!(results(run), [(1, true, 1, true)]);
}

#[test]
fn borrows_from_patterns_branches_and_splits_span_statements() {
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Lists {
        a: Vec<u8>,
        b: Vec<u8>,
    }
    impl Lists {
        #[proctype]
        async fn fill(&mut self, out: Shared<usize>) {
            let Self { a, b } = self;
            a.push(1);
            *out += 1;
            b.push(2);
        }
    }
    #[proctype]
    async fn run(out: Shared<usize>) {
        let mut lists = Lists::default();
        lists.fill(out).await;
        let list = if *out == 1 { &mut lists.a } else { &mut lists.b };
        *out += 10;
        list.push(3);
        let text = "to be".to_owned();
        for word in text.split(' ') {
            *out += 100 * word.len();
        }
        let Lists { a, .. } = lists;
        *out += 1_000 * a.len();
        *out += 10_000 * lists.b.len();
    }
    assert_eq!(results(run), [12_411]);
}

#[test]
fn a_failed_assertion_quotes_the_users_text() {
    #[proctype]
    async fn run(lock: Mutex<u8>) {
        assert!(*lock.lock().await > { 0 });
    }
    let mut model = Model::new();
    let lock = model.mutex("lock", 0);
    model.spawn(run(lock));
    assert!(super::panic_in(&model).ends_with("assertion failed: *lock.lock().await > { 0 }"));
}

#[test]
#[should_panic = "a hash table of 8 entries"]
fn too_many_orders_are_refused() {
    #[proctype]
    fn run(out: Shared<u8>) {
        *out = Set::from_iter(0..8).iter().sum();
    }
    results(run);
}

#[test]
fn a_borrow_within_another_value_spans_statements() {
    #[proctype]
    fn run(out: Shared<u8>) {
        let list = vec![*out, 4];
        let last = Some(&list[1]);
        *out += 1;
        *out += last.iter().copied().sum::<u8>();
    }
    assert_eq!(results(run), [5]);
}
