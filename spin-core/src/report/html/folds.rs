//! The stretches of a trace that the page's charts show as one. They are those that the text folds.

use serde_json::{Value, json};

use crate::machine::waveform::{Waveform, describe_quiet};
use crate::report::fold::{Fold, Row};

/// The folds among all the `rows` of a trace.
pub(super) fn of_rows(rows: &[Row<'_>], cycle: Option<usize>) -> Vec<Value> {
    let (mut folds, mut at) = (Vec::new(), 0);
    while let Some(&(step, ..)) = rows.get(at) {
        let found = Fold::find(rows, at..rows.len(), cycle);
        at += found.as_ref().map_or(1, |found| found.rows);
        folds.extend(found.map(|found| fold(step + 1, rows[at - 1].0 + 1, &found.label)));
    }
    folds
}

/// The quiet stretches of a controller.
pub(super) fn of_waveform(waveform: &Waveform) -> Vec<Value> {
    let rows = waveform.scalars();
    waveform.quiet_stretches(&rows).map(|it| fold(it.start, it.end - 1, &describe_quiet(&rows, &it))).collect()
}

fn fold(first: usize, last: usize, label: &str) -> Value {
    json!({ "first": first, "last": last, "label": label })
}
