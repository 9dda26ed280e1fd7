//! Pictures of automata and of small state spaces, in the language of Graphviz.

use std::fmt::{self, Display, Formatter};

use spin_lang::ir::Marks;

use super::escape::printable;

/// A picture of part of a model. It prints as a [Graphviz](https://graphviz.org) `digraph`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    pub(crate) name: String,
    pub(crate) dot: String,
}

impl Graph {
    /// The name of the proctype or claim, or `states`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.dot)
    }
}

/// A [`Graph`] that is being drawn. Its nodes are numbers.
pub(crate) struct DotBuilder {
    name: String,
    lines: Vec<String>,
}

impl DotBuilder {
    pub(crate) fn new(name: &str) -> Self {
        let lines = vec![
            format!("label={}; labelloc=t;", quote(name)),
            "node [shape=box, style=rounded, fontname=monospace, fontsize=10];".to_owned(),
            "edge [fontname=monospace, fontsize=10];".to_owned(),
            "start [shape=point];".to_owned(),
        ];
        Self { name: name.to_owned(), lines }
    }

    pub(crate) fn start(&mut self, node: usize) {
        self.lines.push(format!("start -> {node};"));
    }

    /// `attributes` are ours, never the model's.
    pub(crate) fn node(&mut self, node: usize, label: &[String], attributes: &[&str]) {
        self.lines.push(format!("{node} {};", describe(label, attributes)));
    }

    pub(crate) fn edge(&mut self, (from, to): (usize, usize), label: &[String], attributes: &[&str]) {
        self.lines.push(format!("{from} -> {to} {};", describe(label, attributes)));
    }

    /// A location of an automaton. `line` is that of the statement which it is in front of, if there is one.
    pub(crate) fn location(
        &mut self,
        node: usize,
        line: Option<u32>,
        labels: impl Iterator<Item = String>,
        marks: Marks,
    ) {
        let position = line.map_or_else(|| "finished".to_owned(), |line| format!("line {line}"));
        let label: Vec<_> = labels.map(|label| label + ":").chain([position]).collect();
        let styles = [(marks.end || line.is_none(), FINAL), (marks.progress, GOOD), (marks.accept, BAD)];
        self.node(node, &label, &Vec::from_iter(styles.into_iter().filter_map(|(is, style)| is.then_some(style))));
    }

    pub(crate) fn finish(self) -> Graph {
        let dot = format!("digraph {} {{\n  {}\n}}\n", quote(&self.name), self.lines.join("\n  "));
        Graph { name: self.name, dot }
    }
}

pub(crate) const FINAL: &str = "peripheries=2";
const GOOD: &str = "color=forestgreen, penwidth=2";
pub(crate) const BAD: &str = "color=red, penwidth=2";

/// How an edge looks if its process keeps the turn after it.
pub(crate) const ATOMIC: &str = "style=dashed";

fn describe(label: &[String], attributes: &[&str]) -> String {
    let lines: Vec<_> = label.iter().map(|line| escape(line)).collect();
    let label = format!("label=\"{}\"", lines.join("\\n"));
    format!("[{}]", [&[&*label], attributes].concat().join(", "))
}

/// A string literal that Graphviz shows as `text`.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// Graphviz expands entities even in a plain label, and a bare `&` cannot start one unless a `;` follows.
fn escape(text: &str) -> String {
    let text = printable(text).replace('\\', "\\\\").replace('"', "\\\"");
    if text.contains(';') { text.replace('&', "&amp;") } else { text }
}
