//! How the counterexamples of proctypes read.

use spin_dsl::prelude::*;
use spin_dsl::sync::Mutex;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Request {
    Withdraw(u8),
}

#[proctype]
async fn balance_of(account: Mutex<u8>) -> u8 {
    *account.lock().await
}

#[proctype]
async fn teller(requests: Chan<Request>, account: Mutex<u8>) {
    let Request::Withdraw(amount) = requests.recv().await;
    if balance_of(account).await >= amount {
        let mut balance = account.lock().await;
        assert!(*balance >= amount, "overdrawn");
        *balance -= amount;
    }
}

#[proctype]
async fn customer(requests: Chan<Request>) {
    for _ in 0..2 {
        requests.send(Request::Withdraw(choose!([1, 3]))).await;
    }
}

#[test]
fn a_trace_quotes_the_source_and_shows_values() {
    let mut model = Model::new();
    let (requests, account) = (model.chan("requests", 0), model.mutex("account", 5));
    model.spawn(customer(requests));
    model.spawn(teller(requests, account));
    model.spawn(teller(requests, account));
    let text = model.check().assert_violated("assertions").to_string();
    insta::assert_snapshot!(text.replace(file!(), "traces.rs"));
}

#[test]
fn a_trace_of_large_values_shows_what_changes_and_fits_the_screen() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Node {
        term: u8,
        log: Vec<String>,
    }
    #[proctype]
    fn run(node: Shared<Node>) {
        let a = 1;
        let b = a + 1;
        let c = b - 1;
        node.term += choose!([c]);
        node.log.push("a, b".to_owned());
    }
    let mut model = Model::new();
    let node = model.shared("node", Node { term: 1, log: vec!["an entry".to_owned(); 30] });
    model.spawn(run(node));
    model.at_end("never ends", |_| false);
    let text = model.check().to_string();
    for part in ["(3 private steps)", "picks 1, node.term: 1 → 2", "node.log: gains \"a, b\""] {
        assert!(text.contains(part), "{text}");
    }
    assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
}

#[test]
fn a_keyword_cites_no_place_but_its_statement() {
    #[proctype]
    fn climb(height: Shared<u8>) {
        wait!(*height == 1);
        let step = choose!(1..=*height);
        *height += atomic! { *height + step };
    }
    let mut model = Model::new();
    let height = model.shared("height", 1);
    model.spawn(climb(height));
    model.invariant("low", move |s| s[height] == 1);
    let trace = model.check().assert_violated("low").to_string();
    assert!(trace.contains("wait!(*height == 1)") && !trace.contains(&format!("at {}", file!())), "{trace}");
}

#[test]
fn a_spawn_into_a_join_set_is_quoted_as_it_is_written() {
    #[proctype]
    fn worker(_id: u8) {}
    #[proctype]
    async fn boss() {
        let mut set = spin_dsl::task::JoinSet::new();
        set.spawn(worker(1));
        set.spawn(spawn!(worker(2)));
        assert!(set.join_all().await.is_empty());
    }
    let mut model = Model::new();
    model.spawn(boss());
    let text = format!("{:#}", model.check().assert_violated("assertions"));
    assert!(text.contains("set.spawn(worker(1))") && text.contains("set.spawn(spawn!(worker(2)))"), "{text}");
}
