//! A trace as the page's script reads it. Processes and statements are listed once, and cited by index.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};
use spin_lang::Position;

use super::data::statement;
use super::history::Histories;
use crate::machine::effect::{Effect, Transfer};
use crate::machine::step::Line;
use crate::machine::waveform::Waveform;
use crate::report::post::Post;
use crate::trace::{Status, Trace};

pub(super) fn trace(trace: &Trace) -> Value {
    let mut tables = Tables::default();
    let (mut places, mut variables) = (Histories::default(), Histories::default());
    let signals = trace.waveform().map(Waveform::scalars);
    for (index, state) in trace.states_from(0).enumerate() {
        let globals = match &signals {
            Some(signals) => signals.iter().map(|(name, values)| (name.clone(), values[index].to_string())).collect(),
            None => state.global_values(),
        };
        let mut values: Vec<_> = globals.into_iter().map(|(name, value)| ((None, name), value)).collect();
        let mut standing = Vec::new();
        for (pid, process) in signals.is_none().then(|| state.processes()).into_iter().flatten().enumerate() {
            let lane = tables.lane(&state.process_name(pid));
            // A process that has finished is still there, though in front of no statement.
            standing
                .push((lane, state.position(process).map_or(-1, |it| tables.statement(it.clone(), "".into()) as i64)));
            values.extend(state.local_values(process).into_iter().map(|(name, value)| ((Some(lane), name), value)));
        }
        places.push(standing);
        variables.push(values);
    }
    let steps = trace.steps().iter().map(|step| Value::from_iter(step.lines.iter().map(|line| tables.line(line))));
    let steps = Value::from_iter(steps);

    let lanes = tables.lanes.iter().enumerate().map(
        |(lane, name)| json!({ "name": name, "places": places.entries.get(&lane).map_or(&[][..], Vec::as_slice) }),
    );
    let variables =
        variables.entries.iter().map(|((lane, name), values)| json!({ "lane": lane, "name": name, "values": values }));
    json!({
        "summary": trace.summary(),
        "remarks": remarks(trace),
        "cycle": trace.cycle_start(),
        "fails": trace.failure().is_some(),
        "synchronous": signals.is_some(),
        "lanes": Value::from_iter(lanes),
        "statements": Value::from_iter(tables.statements.iter().map(|(position, text)| statement(position, text))),
        "steps": steps,
        "variables": Value::from_iter(variables),
    })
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
    /// The index of the line that sent each message, among all lines.
    post: Post<usize>,
    lines: usize,
}

impl Tables {
    fn lane(&mut self, process: &str) -> usize {
        self.lanes.insert_full(process.to_owned()).0
    }

    fn statement(&mut self, position: Position, text: Arc<str>) -> usize {
        self.statements.insert_full((position, text)).0
    }

    fn line(&mut self, Line { process, position, text, effects, .. }: &Line) -> Value {
        let effects = Value::from_iter(effects.iter().map(|effect| self.effect(effect)));
        self.lines += 1;
        let (lane, statement) = (self.lane(process), self.statement(position.clone(), text.clone()));
        json!({ "lane": lane, "statement": statement, "effects": effects })
    }

    fn effect(&mut self, effect: &Effect) -> Value {
        let mut value = match effect {
            Effect::Sent(transfer) => {
                self.post.send(transfer, self.lines);
                json!({ "kind": "send", "message": transfer.as_send() })
            }
            Effect::Received(transfer @ Transfer { is_rendezvous, .. }) => {
                let (message, sent) = (transfer.as_receive(), self.post.receive(transfer));
                json!({ "kind": "receive", "message": message, "rendezvous": is_rendezvous, "sent": sent })
            }
            Effect::Lost(transfer) => json!({ "kind": "loss", "message": transfer.as_send() }),
            Effect::Started(process) => json!({ "kind": "start", "lane": self.lane(process) }),
            Effect::Changed { .. } => json!({ "kind": "change" }),
            _ => json!({ "kind": "other" }),
        };
        value["text"] = effect.to_string().into();
        value
    }
}
