//! A pool that opens connections on demand, up to a limit. Opening one can fail.

use spin_dsl::prelude::*;
use spin_dsl::sync::{Condvar, Mutex};

const LIMIT: usize = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Pool {
    idle: Vec<Connection>,
    /// Connections that are idle, lent or being opened.
    open: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Connection;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum OnFailure {
    KeepQuiet,
    WakeAnother,
}

#[proctype]
async fn acquire(pool: Mutex<Pool>, freed: Condvar, on_failure: OnFailure) -> Option<Connection> {
    let mut state = pool.lock().await;
    while state.idle.is_empty() && state.open == LIMIT {
        state = freed.wait(state).await;
    }
    if let Some(connection) = state.idle.pop() {
        return Some(connection);
    }
    state.open += 1;
    drop(state);

    let connected = choose!([true, false]);
    if connected {
        return Some(Connection);
    }
    pool.lock().await.open -= 1;
    if on_failure == OnFailure::WakeAnother {
        freed.notify_one();
    }
    None
}

#[proctype]
async fn client(pool: Mutex<Pool>, freed: Condvar, busy: Shared<usize>, on_failure: OnFailure) {
    let Some(connection) = acquire(pool, freed.clone(), on_failure).await else { return };
    *busy += 1;
    *busy -= 1;
    pool.lock().await.idle.push(connection);
    freed.notify_one();
}

fn model(on_failure: OnFailure) -> Model {
    let mut model = Model::new();
    let (pool, freed) = (model.mutex("pool", Pool::default()), model.condvar("freed"));
    let busy = model.shared("busy", 0);
    for _ in 0..3 {
        model.spawn(client(pool, freed.clone(), busy, on_failure));
    }
    model.invariant("within the limit", move |s| s[busy] <= LIMIT);
    model.reachable("fully used", move |s| s[busy] == LIMIT);
    model.at_end("none leaks", move |s| s[pool].idle.len() == s[pool].open);
    model
}

#[test]
fn a_failed_connect_that_wakes_nobody_strands_a_waiter() {
    model(OnFailure::KeepQuiet).check().assert_violated("end-states");
}

#[test]
fn waking_a_waiter_repairs_it() {
    model(OnFailure::WakeAnother).check().assert_holds();
}
