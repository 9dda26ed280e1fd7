//! A report as the page's script reads it. `page/data.js` has the types.

use serde_json::{Value, json};
use spin_lang::Position;

use crate::{PropertyReport, Report, Statistics, Unreached};

pub(super) fn report(report: &Report) -> Value {
    // The text of a `-D` option has no lines that anything cites.
    let texts = || report.sources.texts().filter(|text| text.file != "<command line>");
    let excerpts = texts().map(|text| json!({ "file": text.file, "line": text.first_line, "text": text.text }));
    let gap = report.gap.iter().map(|reason| format!("incomplete: {reason}"));
    json!({
        "title": texts().next().map_or("model", |text| text.file),
        "verdict": report.verdict().to_string(),
        "statistics": statistics(report.statistics()),
        "notes": Value::from_iter(gap.chain(report.notes())),
        "properties": Value::from_iter(report.properties().iter().map(property)),
        "excerpts": Value::from_iter(excerpts),
        "unreached": report.unreached().map(|statements| Value::from_iter(statements.iter().map(unreached))),
    })
}

fn statistics(&Statistics { states, transitions, depth, state_size, memory, queries, time, .. }: &Statistics) -> Value {
    if queries > 0 {
        return json!([["calls to the solver", queries], ["depth", depth], ["time", format!("{time:.2?}")]]);
    }
    json!([
        ["states", states],
        ["transitions", transitions],
        ["depth", depth],
        ["bytes a state", state_size],
        ["memory", format!("{:.1} MiB", memory as f64 / f64::from(1 << 20))],
        ["time", format!("{time:.2?}")],
    ])
}

fn property(property: &PropertyReport) -> Value {
    json!({
        "name": property.name(),
        "verdict": property.verdict().to_string(),
        "sentence": property.sentence(),
        "trace": property.trace().or(property.counterexample_to_induction()).map(super::trace::trace),
    })
}

fn unreached(unreached: &Unreached) -> Value {
    let mut value = statement(&unreached.position, if unreached.is_end() { "(the end)" } else { &unreached.text });
    value["proctype"] = json!(*unreached.proctype);
    value
}

pub(super) fn statement(position: &Position, text: &str) -> Value {
    json!({ "file": *position.file, "line": position.line, "text": text })
}
