//! A trace as the page's script reads it. Processes and statements are listed once, and cited by index.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};
use spin_lang::Position;

use super::data::statement;
use super::folds;
use super::series::{Recording, Series};
use crate::machine::effect::{Effect, Transfer};
use crate::machine::waveform::{ABSENT, Waveform};
use crate::report::difference;
use crate::report::effects::Describer;
use crate::report::fold::Row;
use crate::report::post::Post;
use crate::report::timeline::{Operation, Timeline};
use crate::trace::{Status, Trace, numbered};

pub(super) fn trace(trace: &Trace) -> Value {
    let mut tables = Tables::default();
    let (mut places, mut variables) = (Recording::default(), Recording::default());
    let signals = trace.waveform().map(Waveform::scalars);
    // A controller's inputs have no value in the first state, but come first all the same.
    variables.entries.extend(signals.iter().flatten().map(|(name, _)| ((None, name.clone()), Series::new())));
    for (index, state) in trace.states_from(0).enumerate() {
        let globals = match &signals {
            Some(signals) => {
                let values = signals.iter().map(|(name, values)| (name.clone(), values[index].to_string()));
                values.filter(|(_, value)| value != ABSENT).collect()
            }
            None => state.global_values(),
        };
        let mut values: Vec<_> = globals.into_iter().map(|(name, value)| ((None, name), value)).collect();
        let mut standing = Vec::new();
        for (pid, process) in signals.is_none().then(|| state.processes()).into_iter().flatten().enumerate() {
            let lane = tables.lane(&state.process_name(pid));
            // A process that has finished is still there, though in front of no statement.
            let statement = state.position(process).map_or(-1, |it| tables.statement(it.clone(), "".into()) as i64);
            standing.push((lane, statement));
            values.extend(state.local_values(process).into_iter().map(|(name, value)| ((Some(lane), name), value)));
        }
        places.push(standing);
        variables.push(values);
    }
    let rows = Vec::from_iter(numbered(trace.steps()));
    let (mut steps, mut describer) = (vec![Vec::new(); trace.len()], None);
    for row in &rows {
        steps[row.0].push(tables.line(row, describer.get_or_insert_with(|| Describer::new(trace, row))));
    }
    let histories = history_names(&rows).into_iter().map(|name| tables.history(&Timeline::new(trace, name)));
    let histories = Value::from_iter(histories);

    let lanes = tables.lanes.iter().enumerate().map(
        |(lane, name)| json!({ "name": name, "places": places.entries.get(&lane).map_or(&[][..], Vec::as_slice) }),
    );
    let variables = variables.entries.iter().map(|((lane, name), values)| {
        let parts = if trace.is_rust() { changed_parts(name, values) } else { Vec::new() };
        json!({ "lane": lane, "name": name, "values": values, "parts": parts })
    });
    json!({
        "summary": trace.summary(),
        "remarks": remarks(trace),
        "cycle": trace.cycle_start(),
        "fails": trace.failure().is_some(),
        "synchronous": signals.is_some(),
        "lanes": Value::from_iter(lanes),
        "statements": Value::from_iter(tables.statements.iter().map(|(position, text)| statement(position, text))),
        "steps": steps,
        "folds": trace.waveform().map_or_else(|| folds::of_rows(&rows, trace.cycle_start()), folds::of_waveform),
        "histories": histories,
        "variables": Value::from_iter(variables),
    })
}

/// The parts of a large value that change, with the state in which they do.
fn changed_parts(name: &str, values: &Series<String>) -> Vec<(usize, Vec<String>)> {
    let parts = values
        .iter()
        .zip(values.iter().skip(1))
        .map(|((_, old), (state, new))| Some((*state, difference::describe(name, old.as_ref()?, new.as_ref()?)?)));
    parts.flatten().collect()
}

/// The name of each history that `rows` invoke an operation on.
fn history_names<'t>(rows: &[Row<'t>]) -> IndexSet<&'t str> {
    let effects = rows.iter().flat_map(|&(.., line)| &line.effects);
    effects.filter_map(|it| if let Effect::Invoked { history, .. } = it { Some(&**history) } else { None }).collect()
}

/// What there is to say of the last state.
fn remarks(trace: &Trace) -> Vec<String> {
    let stuck = trace.processes.iter().filter(|process| matches!(process.status, Status::Blocked | Status::Crashed));
    let back = trace.cycle_start().filter(|&start| start < trace.len());
    let back = back.map(|start| format!("The run now goes on with step {}, for ever.", start + 1));
    let starved = trace.starvation().map(|[fact, remedy]| format!("{fact}; {remedy}"));
    let functions = trace.waveform().into_iter().flat_map(|it| &it.functions).filter(|it| !it.entries.is_empty());
    let functions = functions.map(|table| Vec::from_iter(table.to_string().lines()).join(", "));
    stuck.map(|process| process.sentence()).chain(back).chain(starved).chain(functions).collect()
}

#[derive(Default)]
struct Tables {
    lanes: IndexSet<String>,
    statements: IndexSet<(Position, Arc<str>)>,
    /// The index of the send of each message, among all sends.
    post: Post<usize>,
    sends: usize,
}

impl Tables {
    fn lane(&mut self, process: &str) -> usize {
        self.lanes.insert_full(process.to_owned()).0
    }

    fn statement(&mut self, position: Position, text: Arc<str>) -> usize {
        self.statements.insert_full((position, text)).0
    }

    fn history(&mut self, Timeline { history, operations, events, culprit }: &Timeline<'_>) -> Value {
        let operations = operations.iter().map(|Operation { process, text, start, end, .. }| {
            json!({ "lane": self.lane(process), "text": text, "start": start, "end": end })
        });
        let (operations, events) = (Value::from_iter(operations), Value::from_iter(events.iter().map(|step| step + 1)));
        json!({ "name": history, "operations": operations, "events": events, "culprit": culprit })
    }

    fn line(&mut self, &row: &Row<'_>, describer: &mut Describer) -> Value {
        let (.., line) = row;
        let effects = describer.describe(&[row]).into_iter().map(|(effect, text)| self.effect(effect, text));
        let effects = Value::from_iter(effects);
        let (lane, statement) = (self.lane(&line.process), self.statement(line.position.clone(), line.text.clone()));
        json!({ "lane": lane, "statement": statement, "effects": effects })
    }

    fn effect(&mut self, effect: &Effect, text: String) -> Value {
        let mut value = match effect {
            Effect::Sent(transfer) => {
                self.post.send(transfer, self.sends);
                self.sends += 1;
                json!({ "kind": "send", "label": transfer.as_send() })
            }
            Effect::Received(transfer @ Transfer { is_rendezvous, .. }) => {
                let (label, sent) = (transfer.as_receive(), self.post.receive(transfer));
                json!({ "kind": "receive", "label": label, "rendezvous": is_rendezvous, "sent": sent })
            }
            Effect::Lost(transfer) => json!({ "kind": "loss", "label": transfer.as_send() }),
            Effect::Invoked { caller: Some(caller), .. } => {
                json!({ "kind": "operation", "label": text, "caller": self.lane(caller) })
            }
            Effect::Invoked { .. } | Effect::Responded { .. } => json!({ "kind": "operation", "label": text }),
            Effect::Started(process) => json!({ "kind": "start", "lane": self.lane(process) }),
            Effect::Changed { .. } => json!({ "kind": "change" }),
            _ => json!({ "kind": "other" }),
        };
        value["text"] = text.into();
        value
    }
}
