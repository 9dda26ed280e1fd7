//! A report as the page's script reads it. `page/data.js` has the types.

use serde_json::{Value, json};
use spin_engine::statistics::{Statistics, mebibytes};
use spin_lang::Position;

use super::trace::trace;
use crate::report::{PropertyReport, Report, Unreached};
use crate::trace::Trace;

const COMMAND_LINE: &str = "<command line>";

pub(super) fn report(report: &Report) -> Value {
    // The text of a `-D` option has no lines that anything cites, but the verdicts rest on it.
    let definitions = report.sources.texts().filter(|text| text.file == COMMAND_LINE);
    let definitions = definitions.map(|text| format!("checked with `{}`", text.text));
    let texts = || report.sources.texts().filter(|text| text.file != COMMAND_LINE);
    let excerpts = texts().map(|text| json!({ "file": text.file, "line": text.first_line, "text": text.text }));
    let gap = report.gap.iter().map(|reason| format!("incomplete: {reason}"));
    json!({
        "title": texts().next().map_or("model", |text| text.file),
        "verdict": report.verdict().to_string(),
        "statistics": statistics(report),
        "notes": Value::from_iter(gap.chain(definitions).chain(report.notes()).chain(report.reduction_lines())),
        "properties": Value::from_iter(report.properties().iter().map(property)),
        "excerpts": Value::from_iter(excerpts),
        "unreached": report.unreached().map(|statements| Value::from_iter(statements.iter().map(unreached))),
    })
}

fn statistics(report: &Report) -> Value {
    let Statistics { states, transitions, depth, state_size, memory, queries, nodes, time, .. } = *report.statistics();
    if queries > 0 {
        return json!([["calls to the solver", queries], ["depth", depth], ["time", format!("{time:.2?}")]]);
    } else if nodes > 0 {
        let (states, memory, time) = (report.exact_states(), mebibytes(memory as u64), format!("{time:.2?}"));
        return json!([["states", states], ["nodes of decision diagrams", nodes], ["memory", memory], ["time", time]]);
    }
    json!([
        ["states", states],
        ["transitions", transitions],
        ["depth", depth],
        ["bytes a state", state_size],
        ["memory", mebibytes(memory as u64)],
        ["time", format!("{time:.2?}")],
    ])
}

fn property(property: &PropertyReport) -> Value {
    json!({
        "name": property.name(),
        "verdict": property.verdict().to_string(),
        "sentence": property.sentence(),
        "trace": property.trace().map(trace).or_else(|| property.counterexample_to_induction().map(induction_step)),
    })
}

/// It looks like a counterexample, so its summary says that it is none.
fn induction_step(step: &Trace) -> Value {
    let mut value = trace(step);
    value["summary"] =
        format!("counterexample to induction, from a state that may be unreachable: {}", step.summary()).into();
    value
}

fn unreached(unreached: &Unreached) -> Value {
    let mut value = statement(&unreached.position, unreached.citation());
    value["proctype"] = json!(*unreached.proctype);
    value
}

pub(super) fn statement(position: &Position, text: &str) -> Value {
    json!({ "file": *position.file, "line": position.line, "text": text })
}
