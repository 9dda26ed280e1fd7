//! Charts in the language of Mermaid's sequence diagrams.

use super::{Arrow, Chart, Row, Shape};

impl Chart {
    /// The chart as a [Mermaid](https://mermaid.js.org) sequence diagram, which GitHub draws in a `mermaid` code block.
    pub fn mermaid(&self) -> String {
        let order = self.order();
        let mut lines = vec!["sequenceDiagram".to_owned()];
        lines.extend(order.iter().map(|(lane, name)| format!("  participant p{lane} as {}", escape(name))));
        let Some(((first, _), (last, _))) = order.first().zip(order.last()) else { return lines.concat() + "\n" };
        let across = |text: &str| format!("Note over p{first},p{last}: {}", escape(text));

        let (prefix, cycle) = self.split_at_cycle();
        lines.extend(prefix.iter().map(|row| format!("  {}", statement(row))));
        if let Some(step) = self.cycle {
            lines.push(format!("  loop for ever, from step {step}"));
            lines.extend(cycle.iter().map(|row| format!("    {}", statement(row))));
            lines.extend(cycle.is_empty().then(|| format!("    {}", across("steps that no other process notices"))));
            lines.push("  end".to_owned());
        }
        lines.extend(self.caption.iter().map(|caption| format!("  {}", across(caption))));
        lines.join("\n") + "\n"
    }
}

fn statement(Row { step, lane, shape, label }: &Row) -> String {
    let head = match shape {
        Shape::Arrow(Arrow::Rendezvous, from) => format!("p{from}->>p{lane}"),
        Shape::Arrow(Arrow::Delivery, from) => format!("p{from}--)p{lane}"),
        Shape::Arrow(Arrow::Start, from) => format!("p{from}-->>p{lane}"),
        Shape::Loss => format!("p{lane}--xp{lane}"),
        _ => format!("Note over p{lane}"),
    };
    format!("{head}: {step}. {}", escape(label))
}

/// Mermaid finds markup, formulas, comments and directives inside a label, so only what is known to be harmless is
/// written as it is. All else becomes an entity.
fn escape(text: &str) -> String {
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || " !?()[],._=+-/'".contains(c);
    text.chars().map(|c| if is_harmless(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
