//! A read gives the variable's value, or fails.

use spin_dsl::Value;
use spin_dsl::prelude::*;

use super::assert_refused;

#[proctype]
fn put<T: Value>(n: Shared<T>, value: T) {
    *n = value.clone();
}

/// What `int` gives once `n` is `value`, or why it fails.
fn read<T: Value + Default>(value: T) -> Result<i32, String> {
    let mut model = Model::new();
    let n = model.shared("n", T::default());
    let writer = model.spawn(put(n, value));
    model.reachable("read", move |s| s.finished(writer) && s.int("n") != i32::MIN);
    let report = model.check();
    let trace = report.property("read").trace().unwrap();
    trace.fault().map_or_else(|| Ok(trace.last().int("n")), |fault| Err(fault.to_string()))
}

#[test]
fn an_integer_of_any_type_is_its_value() {
    assert_eq!(
        [read(1000usize), read(-1i8), read(60_000u16), read(-5i64), read(true)],
        [1000, -1, 60_000, -5, 1].map(Ok)
    );
}

#[test]
fn anything_else_fails() {
    assert!(read(u32::MAX).unwrap_err().contains("`n` is 4294967295, which is no `i32`"));
    assert!(read(Some(3u8)).unwrap_err().contains("`n` is Some(3), which is no `i32`"));
}

#[test]
fn a_name_that_two_variables_have_fails() {
    let mut model = Model::new();
    let (_, second) = (model.shared("n", 0u8), model.shared("n", 0u8));
    model.spawn(put(second, 1));
    model.invariant("zero", |s| s.int("n") == 0);
    assert!(model.check().assert_violated("zero").summary().contains("several variables named `n`"));
}

#[test]
fn a_variable_that_promela_never_reads_has_its_value_in_a_trace() {
    let model = promela! { byte note; active proctype p() { note = 7; assert(false) } };
    assert_eq!(model.check().assert_violated("assertions").last().int("note"), 7);
}

fn writer() -> (Model, Shared<u8>, Pid) {
    let mut model = Model::new();
    let n = model.shared("n", 0u8);
    let pid = model.spawn(put(n, 1));
    (model, n, pid)
}

#[test]
fn a_handle_or_pid_of_another_model_is_refused() {
    let (_, foreign, stranger) = writer();
    let uses: [&dyn Fn(&mut Model); 3] = [
        &|model| model.invariant("p", move |s| !s.finished(stranger)),
        &|model| model.invariant("p", move |s| s[foreign] < 2),
        &|model| _ = model.spawn(put(foreign, 2)),
    ];
    for misuse in uses {
        let (mut model, ..) = writer();
        misuse(&mut model);
        assert_refused(&model, &["belongs to another model"]);
    }
}

#[test]
fn a_clone_has_the_handles_from_before_it_and_no_later_ones() {
    let (mut original, n, _) = writer();
    let mut clone = original.clone();
    let (later, own) = (original.shared("later", 1u8), clone.shared("own", 0u8));
    clone.invariant("old and own", move |s| s[n] + s[own] < 2);
    clone.check().assert_holds();
    clone.invariant("later", move |s| s[later] == 0);
    assert_refused(&clone, &["belongs to another model"]);
}
