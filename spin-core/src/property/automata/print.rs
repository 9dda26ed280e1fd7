//! Prints an automaton as a never claim, in the Hanoi Omega-Automata format, or for Graphviz.

use indexmap::IndexMap;

use super::limits::{MAX_MARKS, MAX_PROPOSITIONS, Result};
use super::{Automaton, Cube};
use crate::machine::graph;

impl Automaton {
    /// A never claim that accepts the same words. `names[i]` is the Promela expression for proposition `i`.
    ///
    /// # Errors
    ///
    /// If the claim, which needs a copy of a state for each mark, is too large.
    ///
    /// # Panics
    ///
    /// If a proposition has no name.
    pub fn never_claim(&self, names: &[String]) -> Result<String> {
        let claim = self.degeneralized()?;
        let label = |state| match claim.edges(state).first() {
            _ if claim.is_universal(state) => "accept_all".to_owned(),
            Some(edge) if edge.marks != 0 => format!("accept_S{state}"),
            _ => format!("T0_S{state}"),
        };

        let mut lines = vec!["never {".to_owned()];
        let (universal, others): (Vec<_>, Vec<_>) = (0..claim.states()).partition(|&state| claim.is_universal(state));
        for state in others {
            lines.push(format!("{}:", label(state)));
            if claim.edges(state).is_empty() {
                lines.push("\tfalse;".to_owned());
                continue;
            }
            lines.push("\tif".to_owned());
            for ((target, _), cubes) in claim.bundles(state) {
                let guard = PROMELA.guard(&cubes, |index| format!("({})", names[index]));
                lines.push(format!("\t:: ({guard}) -> goto {}", label(target)));
            }
            lines.push("\tfi;".to_owned());
        }
        // It comes last so that the claim then ends, which SPIN reports without looking for a cycle.
        if !universal.is_empty() {
            lines.push("accept_all:\n\tskip".to_owned());
        }
        Ok(lines.join("\n") + "\n}\n")
    }

    /// The automaton in version 1 of the Hanoi Omega-Automata format. `names` must name every proposition.
    pub fn hoa(&self, names: &[String]) -> String {
        let sets = self.all_marks().count_ones();
        let quoted: Vec<_> = names.iter().map(|name| format!(" {}", quote(name))).collect();
        let conditions: Vec<_> = (0..sets).map(|mark| format!("Inf({mark})")).collect();
        let mut lines = vec![
            "HOA: v1".to_owned(),
            format!("States: {}", self.states()),
            "Start: 0".to_owned(),
            format!("AP: {}{}", names.len(), quoted.concat()),
            format!("acc-name: generalized-Buchi {sets}"),
            format!("Acceptance: {sets} {}", conditions.join("&")),
            "properties: trans-labels explicit-labels trans-acc".to_owned(),
            "--BODY--".to_owned(),
        ];
        for state in 0..self.states() {
            lines.push(format!("State: {state}"));
            for ((target, marks), cubes) in self.bundles(state) {
                lines.push(format!("[{}] {target}{}", HOA.guard(&cubes, |index| index.to_string()), mark_list(marks)));
            }
        }
        lines.join("\n") + "\n--END--\n"
    }

    /// The automaton as a Graphviz graph, with each edge's marks in braces after its guard.
    ///
    /// # Panics
    ///
    /// If a proposition has no name.
    pub fn dot(&self, title: &str, names: &[String]) -> String {
        let operand = |index: usize| {
            let name = &names[index];
            if name.chars().all(|c| c.is_alphanumeric() || c == '_') { name.clone() } else { format!("({name})") }
        };
        let caption =
            format!("{title}: accepts a run that sees each of{} infinitely often", mark_list(self.all_marks()));
        let mut lines = vec![
            format!("digraph {} {{", graph::quote(title)),
            "  rankdir=LR;".to_owned(),
            format!("  label={};", graph::quote(&caption)),
            "  node [shape=circle];".to_owned(),
            "  start [shape=point];".to_owned(),
            "  start -> 0;".to_owned(),
        ];
        for state in 0..self.states() {
            for ((target, marks), cubes) in self.bundles(state) {
                let label = PROMELA.guard(&cubes, operand) + &mark_list(marks);
                lines.push(format!("  {state} -> {target} [label={}];", graph::quote(&label)));
            }
        }
        lines.join("\n") + "\n}\n"
    }

    /// The guards of the edges out of `state`, by target and marks.
    fn bundles(&self, state: u32) -> IndexMap<(u32, u64), Vec<Cube>> {
        let mut bundles = IndexMap::<_, Vec<_>>::new();
        for edge in self.edges(state) {
            bundles.entry((edge.target, edge.marks)).or_default().push(edge.guard);
        }
        bundles
    }
}

/// How a format spells guards. In all of them `!` binds tightest and "or" loosest.
struct Syntax {
    truth: &'static str,
    and: &'static str,
    or: &'static str,
}

const PROMELA: Syntax = Syntax { truth: "true", and: " && ", or: " || " };
const HOA: Syntax = Syntax { truth: "t", and: "&", or: " | " };

impl Syntax {
    fn guard(&self, cubes: &[Cube], operand: impl Fn(usize) -> String) -> String {
        let conjunction = |cube: &Cube| {
            let literal = |index| Some(format!("{}{}", if cube.requires(index)? { "" } else { "!" }, operand(index)));
            let literals: Vec<_> = (0..MAX_PROPOSITIONS).filter_map(literal).collect();
            if literals.is_empty() { self.truth.to_owned() } else { literals.join(self.and) }
        };
        cubes.iter().map(conjunction).collect::<Vec<_>>().join(self.or)
    }
}

/// ` {0 2}`, or nothing if there are no marks.
fn mark_list(marks: u64) -> String {
    let numbers: Vec<_> = (0..MAX_MARKS).filter(|mark| marks >> mark & 1 == 1).map(|mark| mark.to_string()).collect();
    if numbers.is_empty() { String::new() } else { format!(" {{{}}}", numbers.join(" ")) }
}

/// A string literal of HOA.
fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
