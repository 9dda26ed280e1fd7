//! Pictures of the automata that are written in Promela.

use spin_lang::ir::{Automaton, ClaimKind, LabelId, Marks, Program, Turn};

use crate::machine::graph::{ATOMIC, DotBuilder, Graph};

/// The automaton of each proctype of `program`.
pub fn proctype_graphs(program: &Program) -> Vec<Graph> {
    program.proctypes.iter().map(|proctype| draw(program, &proctype.name, &proctype.automaton)).collect()
}

/// The automaton of each `never`, `trace` and `notrace` block of `program`.
pub fn claim_graphs(program: &Program) -> Vec<Graph> {
    let claims = program.claims.iter().filter_map(|claim| match &claim.kind {
        ClaimKind::Never(automaton) => Some((&*claim.name, automaton)),
        ClaimKind::Ltl(_) => None,
    });
    let trace = program.trace.iter().map(|block| ("trace", &block.automaton));
    claims.chain(trace).map(|(name, automaton)| draw(program, name, automaton)).collect()
}

fn draw(program: &Program, name: &str, automaton: &Automaton) -> Graph {
    let mut dot = DotBuilder::new(name);
    dot.start(0);
    for (from, location) in automaton.locations.iter().enumerate() {
        // The edge that removes a process is no statement, so the picture ends in front of it.
        let has_statement = location.edges.iter().any(|edge| edge.target.is_some());
        let line = has_statement.then(|| program.sources.position(location.span).line);
        let marks = if has_statement { location.marks } else { Marks::default() };
        let name = |label: &LabelId| program.labels[label.0 as usize].1.to_string();
        dot.location(from, line, location.labels.iter().map(name), marks);
        for edge in &location.edges {
            let Some(to) = edge.target else { continue };
            let label = [program.command(edge.command).text.to_string()];
            dot.edge((from, to.0 as usize), &label, if edge.turn == Turn::Yield { &[] } else { &[ATOMIC] });
        }
    }
    dot.finish()
}
