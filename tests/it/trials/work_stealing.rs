//! The work-stealing deque of Chase and Lev. Its owner pushes and pops at the bottom, and thieves take from the top.

use spin_dsl::prelude::*;

const TASKS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Deque {
    top: Shared<isize>,
    bottom: Shared<isize>,
    slots: Shared<[usize; TASKS]>,
}

fn compare_and_swap(cell: Shared<isize>, old: isize, new: isize) -> bool {
    cell.update(|value| {
        let same = *value == old;
        *value = if same { new } else { *value };
        same
    })
}

#[proctype]
async fn push(deque: Deque, task: usize) {
    let bottom = deque.bottom.get();
    deque.slots.update(|slots| slots[bottom as usize] = task);
    deque.bottom.set(bottom + 1);
}

#[proctype]
async fn pop(deque: Deque, races_for_last: bool) -> Option<usize> {
    let bottom = deque.bottom.get() - 1;
    deque.bottom.set(bottom);
    let top = deque.top.get();
    if bottom < top {
        deque.bottom.set(top);
        return None;
    }
    let task = deque.slots.get()[bottom as usize];
    if bottom > top || !races_for_last {
        return Some(task);
    }
    let won = compare_and_swap(deque.top, top, top + 1);
    deque.bottom.set(top + 1);
    won.then_some(task)
}

#[proctype]
async fn owner(deque: Deque, runs: Shared<[u8; TASKS]>, races_for_last: bool) {
    for task in 0..TASKS {
        push(deque, task).await;
    }
    while let Some(task) = pop(deque, races_for_last).await {
        runs[task] += 1;
    }
}

#[proctype]
fn thief(deque: Deque, runs: Shared<[u8; TASKS]>) {
    let top = deque.top.get();
    if top < deque.bottom.get() {
        let task = deque.slots.get()[top as usize];
        if compare_and_swap(deque.top, top, top + 1) {
            runs[task] += 1;
        }
    }
}

fn model(races_for_last: bool) -> Model {
    let mut model = Model::new();
    let (top, bottom) = (model.shared("top", 0), model.shared("bottom", 0));
    let deque = Deque { top, bottom, slots: model.shared("slots", [0; TASKS]) };
    let runs = model.shared("runs", [0; TASKS]);
    model.spawn(owner(deque, runs, races_for_last));
    model.spawn(thief(deque, runs));
    model.spawn(thief(deque, runs));
    model.invariant("no task runs twice", move |s| s[runs].iter().all(|&count| count <= 1));
    model.at_end("every task runs", move |s| !s[runs].contains(&0));
    model
}

#[test]
fn an_owner_that_just_takes_the_last_task_shares_it_with_a_thief() {
    model(false).check().assert_violated("no task runs twice");
}

#[test]
fn racing_for_the_last_task_repairs_it() {
    model(true).check().assert_holds();
}
