//! Results as JSON. `docs/command-line.md` describes the formats.

use std::path::Path;

use serde_json::{Value, json};
use spin_dsl::slice::{Datum, IdleStatement, Narrowing, Slice};
use spin_dsl::{Engine, Halt, Line, PropertyReport, Reductions, Report, Simulation, Trace, Trail, Unreached};

/// A trace of more than `max_lines` is given as an excerpt.
pub(crate) fn report(report: &Report, trail: Option<&Path>, max_lines: usize) -> Value {
    let (statistics, is_explicit) = (report.statistics(), report.engine() == Engine::Explicit);
    json!({
        "verdict": report.verdict().to_string(),
        "reason": report.reason().map(ToString::to_string),
        "estimated_coverage": report.reason().and_then(spin_dsl::Reason::estimated_coverage),
        "states": statistics.states,
        "exact_states": report.exact_states(),
        "engine": report.engine().name(),
        "nodes": statistics.nodes,
        "transitions": is_explicit.then_some(statistics.transitions),
        "depth": statistics.depth,
        "state_bytes": statistics.state_size,
        "store": is_explicit.then(|| statistics.store.name()),
        "memory_bytes": statistics.memory,
        "ranks": statistics.ranks,
        "sent_bytes": statistics.sent,
        "seconds": statistics.time.as_secs_f64(),
        "reductions": reductions(report.reductions()),
        "notes": report.notes(),
        "unreached": report.unreached().map(|statements| Value::from_iter(statements.iter().map(unreached))),
        "trail": trail.map(Path::to_string_lossy),
        "properties": Value::from_iter(report.properties().iter().map(|it| property(it, max_lines))),
    })
}

pub(crate) fn simulation(simulation: &Simulation, seed: u64) -> Value {
    let halt = simulation.halt().map(|halt| match halt {
        Halt::ValidEnd => "valid-end",
        Halt::Deadlock => "deadlock",
        Halt::Failed(_) => "failure",
        Halt::EndlessStep => "endless-step",
        Halt::StepTooLong => "step-too-long",
        _ => "other",
    });
    json!({ "seed": seed, "halt": halt, "output": simulation.output(), "trace": trace(&simulation.trace(), usize::MAX) })
}

pub(crate) fn replay(trail: &Trail, replayed: &Trace) -> Value {
    json!({ "name": trail.property(), "verdict": trail.verdict().map(|it| it.to_string()), "trace": trace(replayed, usize::MAX) })
}

pub(crate) fn slice(slice: &Slice) -> Value {
    let datum = |Datum { proctype, name, position, bytes, .. }: &Datum| {
        let (proctype, file) = (proctype.as_deref(), &*position.file);
        json!({ "proctype": proctype, "name": name, "file": file, "line": position.line, "bytes": bytes })
    };
    let statement = |IdleStatement { proctype, position, text, may_fault, .. }: &IdleStatement| {
        let (file, line) = (&*position.file, position.line);
        json!({ "proctype": **proctype, "file": file, "line": line, "text": **text, "may_fault": may_fault })
    };
    let narrowing = |it: &Narrowing| {
        json!({
            "variable": datum(&it.datum),
            "declared": it.declared,
            "narrower": it.narrower,
            "min": it.range.start(),
            "max": it.range.end(),
            "saved_bytes": it.saving,
        })
    };
    json!({
        "variables": Value::from_iter(slice.variables.iter().map(datum)),
        "statements": Value::from_iter(slice.statements.iter().map(statement)),
        "narrowings": Value::from_iter(slice.narrowings.iter().map(narrowing)),
    })
}

fn reductions(reductions: &Reductions) -> Value {
    Value::from_iter(reductions.iter().map(|(technique, obstacle)| {
        json!({ "name": technique.to_string(), "on": obstacle.is_none(), "reason": obstacle.map(|it| it.to_string()) })
    }))
}

fn unreached(statement: &Unreached) -> Value {
    let Unreached { proctype, position, text, .. } = statement;
    json!({ "proctype": **proctype, "file": *position.file, "line": position.line, "text": **text })
}

fn property(property: &PropertyReport, max_lines: usize) -> Value {
    json!({
        "name": property.name(),
        "verdict": property.verdict().to_string(),
        "reason": property.reason().map(ToString::to_string),
        "vacuous": property.is_vacuous(),
        "vacuity": property.vacuity(),
        "reductions": reductions(property.reductions()),
        "trace": property.trace().map(|it| trace(it, max_lines)),
    })
}

fn trace(trace: &Trace, max_lines: usize) -> Value {
    let is_whole = trace.line_count() <= max_lines;
    let steps = || trace.steps().iter().map(|step| Value::from_iter(step.lines.iter().map(line)));
    let excerpt = || trace.excerpt().map(|(step, it)| json!({ "step": step, "statement": line(it) }));
    json!({
        "summary": trace.summary(),
        "cycle_start": trace.cycle_start(),
        "statements": trace.line_count(),
        "steps": is_whole.then(|| Value::from_iter(steps())),
        "excerpt": (!is_whole).then(|| Value::from_iter(excerpt())),
        "final_state": trace.final_state().to_string(),
    })
}

fn line(line: &Line) -> Value {
    let Line { process, position, text, effects, .. } = line;
    let effects: Vec<_> = effects.iter().map(ToString::to_string).collect();
    json!({ "process": process, "file": *position.file, "line": position.line, "text": **text, "effects": effects })
}
