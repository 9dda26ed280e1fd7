//! An `Eq` that ignores a field.

use spin_dsl::prelude::*;
use spin_dsl::{Abstract, Value};

use super::assert_refused;
use crate::support::model;

/// As for a `BinaryHeap`, only the priority is compared.
#[derive(Clone, Debug)]
struct Job<Note = bool> {
    priority: u8,
    note: Note,
}

impl<Note> PartialEq for Job<Note> {
    fn eq(&self, other: &Self) -> bool {
        self.priority == other.priority
    }
}

impl<Note> Eq for Job<Note> {}

impl<Note> std::hash::Hash for Job<Note> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.priority.hash(state);
    }
}

#[proctype]
async fn pass<T: Value>(jobs: Chan<T>, first: T, second: T) {
    jobs.send(first.clone()).await;
    jobs.send(second.clone()).await;
}

fn passing<T: Value>(wrap: impl Fn(bool) -> T) -> Model {
    model(|model| {
        let jobs = model.chan("jobs", 2);
        model.spawn(pass(jobs, wrap(false), wrap(true)));
    })
}

#[test]
fn messages_that_would_be_swapped_are_refused() {
    let parts = ["note: false", "note: true", "are equal but differ", "Abstract"];
    assert_refused(&passing(|note| Job { priority: 1, note }), &parts);
    assert_refused(&passing(|note| vec![Some(Job { priority: 1, note })]), &parts);
}

#[test]
fn so_are_values_of_std_whose_eq_ignores_something() {
    let path = |has_slash| std::path::PathBuf::from(if has_slash { "dir/" } else { "dir" });
    assert_refused(&passing(path), &["dir/", "are equal but differ"]);
}

#[proctype]
fn mark_at(job: Shared<Job>, priority: u8) {
    while job.priority < 200 {
        job.priority += 1;
        job.note |= job.priority == priority;
    }
}

#[test]
fn a_write_that_would_be_undone_is_refused_however_late_it_comes() {
    let marking = |priority| {
        model(|model| {
            let job = model.shared("job", Job { priority: 0, note: false });
            model.spawn(mark_at(job, priority));
        })
    };
    assert_refused(&marking(190), &["priority: 190, note: true"]);
    marking(201).check().assert_holds();
}

/// Stores an equal job for each of many messages, but for the `trigger`.
#[proctype]
async fn overwrite(job: Shared<Job>, messages: Chan<u16>, trigger: u16) {
    for message in 0..6_000 {
        messages.send(message).await;
        *job = Job { priority: 1, note: messages.try_recv() == Some(trigger) };
    }
}

#[test]
fn a_value_that_is_computed_again_from_another_input_is_compared_again() {
    let overwriting = |trigger| {
        model(|model| {
            let (job, messages) = (model.shared("job", Job { priority: 1, note: false }), model.chan("messages", 1));
            model.spawn(overwrite(job, messages, trigger));
        })
    };
    assert_refused(&overwriting(5_999), &["are equal but differ"]);
    overwriting(6_000).check().assert_holds();
}

#[test]
fn initial_values_that_would_be_merged_are_refused() {
    let mut model = passing(|note| note);
    model.shared_any("job", [false, true].map(|note| Job { priority: 1, note }));
    assert_refused(&model, &["are equal but differ"]);
}

#[test]
fn the_abstraction_can_be_asked_for() {
    passing(|note| Abstract(Job { priority: 1, note })).check().assert_holds();
    passing(|note| Job { priority: 1, note: Abstract(note) }).check().assert_holds();
}

#[test]
fn an_observer_whose_memory_would_not_change_is_refused() {
    let mut model = passing(|note| note);
    let counts = Observer::new(Job { priority: 1, note: 0_u8 }, |job, _, _| {
        job.note += 1;
        job.note < 3
    });
    model.observe("counts", counts);
    assert_refused(&model, &["note: 0", "note: 1", "are equal but differ"]);
}
