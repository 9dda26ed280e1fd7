//! What a counterexample says of old stores and of races.

use spin_dsl::Fault;
use spin_dsl::prelude::*;
use spin_dsl::sync::RaceCell;
use spin_dsl::sync::atomic::AtomicU8;
use spin_dsl::sync::atomic::Ordering::{self, *};

const WRITES_AT: u32 = line!() + 4;

#[proctype]
fn writer(data: AtomicU8, ready: AtomicU8, cell: RaceCell<u8>) {
    cell.set(1);
    data.store(5, Relaxed);
    data.store(6, Relaxed);
    data.store(7, Relaxed);
    ready.store(1, Relaxed);
}

const READS_AT: u32 = line!() + 6;

#[proctype]
fn reader(data: AtomicU8, ready: AtomicU8, cell: Option<RaceCell<u8>>) {
    if ready.load(Relaxed) == 1 {
        match cell {
            Some(cell) => _ = cell.get(),
            None => assert_ne!(data.load(Relaxed), 5),
        }
    }
}

fn model(reads_cell: bool) -> Model {
    let mut model = Model::new();
    let (data, ready, cell) = (model.atomic("data", 0), model.atomic("ready", 0), model.race_cell("cell", 0));
    model.spawn(writer(data.clone(), ready.clone(), cell.clone()));
    model.spawn(reader(data, ready, reads_cell.then_some(cell)));
    model
}

#[test]
fn a_trace_says_which_old_store_a_load_has_read() {
    let trace = model(false).check().assert_violated("assertions").to_string();
    let words = Vec::from_iter(trace.split_whitespace()).join(" ");
    assert!(words.contains("reads 5 from data, an old store (overwritten by 6, then 7)"), "{trace}");
    assert_eq!(words.matches("an old store").count(), 1, "{trace}");
}

#[test]
fn a_race_names_both_accesses() {
    let report = model(true).check();
    let file = file!();
    assert_eq!(
        report.assert_violated("assertions").fault().map(Fault::to_string).unwrap(),
        format!(
            "data race on `cell`: the write by writer[0] at {file}:{WRITES_AT} does not happen before the read by \
             reader[1] at {file}:{READS_AT}"
        )
    );
}

#[proctype]
fn read_then_write(cell: RaceCell<u8>, arrivals: AtomicU8, ordering: Ordering) {
    cell.get();
    if arrivals.fetch_add(1, ordering) == 2 {
        cell.set(1);
    }
}

#[test]
fn symmetry_renames_the_processes_in_the_history() {
    let check = |ordering, reduce| {
        let mut model = Model::new();
        let process = read_then_write(model.race_cell("cell", 0), model.atomic("arrivals", 0), ordering);
        model.spawn_symmetric(3, process);
        model.checker().reduce(reduce).run()
    };
    let (sorted, plain) = (check(AcqRel, true), check(AcqRel, false));
    sorted.assert_holds();
    assert!(3 * sorted.states() < plain.states(), "{sorted}\n{plain}");
    for ordering in [Release, Acquire] {
        let report = check(ordering, true);
        assert!(matches!(report.assert_violated("assertions").fault(), Some(Fault::DataRace { .. })), "{report}");
    }
}

#[test]
fn a_trail_with_an_old_store_replays() {
    let model = model(false);
    let report = model.check();
    let replayed = model.replay(&report.property("assertions").trail().unwrap()).unwrap();
    assert_eq!(replayed.to_string(), report.assert_violated("assertions").to_string());
}
