//! Times programs side by side, and prints the comparison.

use std::fmt::{self, Display, Formatter};
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};

use crate::program::{Answer, Cost, Program};

/// What all the programs of a row must agree on for their times to be compared.
#[derive(Clone, Copy)]
pub(crate) enum Agreement {
    /// The verdict and the number of states.
    States,
    Verdict,
    Nothing,
}

/// The programs to run: a row for each model and a column for each tool.
pub(crate) struct Table {
    agreement: Agreement,
    per_state: bool,
    columns: Vec<String>,
    rows: Vec<(String, Vec<Program>)>,
}

/// A table that has been measured. It prints as Markdown.
pub(crate) struct Results {
    agreement: Agreement,
    per_state: bool,
    columns: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    name: String,
    answers: Vec<Answer>,
    costs: Vec<Cost>,
}

impl Table {
    pub(crate) fn new(agreement: Agreement, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { agreement, per_state: false, columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Also gives each cost divided by the number of states.
    pub(crate) fn per_state(self) -> Self {
        Self { per_state: true, ..self }
    }

    pub(crate) fn push(&mut self, name: String, programs: Vec<Program>) {
        self.rows.push((name, programs));
    }

    pub(crate) fn programs(&self) -> impl Iterator<Item = &Program> {
        self.rows.iter().flat_map(|(_, programs)| programs)
    }

    pub(crate) fn measure(self, runs: NonZeroUsize) -> Result<Results> {
        let rows = self.rows.iter().map(|(name, programs)| self.measure_row(name, programs, runs));
        Ok(Results {
            rows: rows.collect::<Result<_>>()?,
            agreement: self.agreement,
            per_state: self.per_state,
            columns: self.columns,
        })
    }

    /// The programs take turns, so that a slow spell of the machine falls on all of them.
    fn measure_row(&self, name: &str, programs: &[Program], runs: NonZeroUsize) -> Result<Row> {
        let (mut answers, mut samples) = (Vec::new(), vec![Vec::new(); programs.len()]);
        for _ in 0..runs.get() {
            for ((program, column), samples) in programs.iter().zip(&self.columns).zip(&mut samples) {
                let (answer, cost) = program.measure()?;
                eprintln!("{name}, {column}: {cost}");
                answers.push(answer);
                samples.push(cost);
                let (first, rival) = (answers[0], &self.columns[0]);
                ensure!(self.agreement.holds(first, answer), "{name}: {rival} gives {first:?}, {column} {answer:?}");
            }
        }
        answers.truncate(programs.len());
        let costs = samples.iter().map(|samples| summarise(samples.iter(), median)).collect();
        Ok(Row { name: name.to_owned(), answers, costs })
    }
}

impl Agreement {
    fn holds(self, a: Answer, b: Answer) -> bool {
        match self {
            Self::States => a.holds == b.holds && a.states == b.states,
            Self::Verdict => a.holds == b.holds,
            Self::Nothing => true,
        }
    }
}

impl Display for Results {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { agreement, per_state, columns, rows } = self;
        let show = |cost: Cost, states: f64| {
            let (nanoseconds, bytes) = (cost.seconds * 1e9 / states, cost.mebibytes * f64::from(1 << 20) / states);
            if *per_state { format!("{cost} ({nanoseconds:.0} ns, {bytes:.1} B)") } else { cost.to_string() }
        };
        let mut line = |first: &str, second: &str, cell: &dyn Fn(usize) -> String| {
            writeln!(f, "| {first} | {second} | {} |", Vec::from_iter((0..columns.len()).map(cell)).join(" | "))
        };
        let agreed = if matches!(agreement, Agreement::States) { "States" } else { "Verdict" };
        line("Model", agreed, &|column| columns[column].clone())?;
        line("---", "---:", &|_| "---:".to_owned())?;
        for Row { name, answers, costs } in rows {
            match agreement {
                Agreement::States => line(name, &answers[0].states.to_string(), &|column| {
                    let (Answer { states, sent, .. }, cost) = (answers[column], costs[column]);
                    let traffic =
                        (sent > 0).then(|| format!(", {:.1} bytes sent a state", sent as f64 / states as f64));
                    show(cost, states as f64) + &traffic.unwrap_or_default()
                }),
                _ => line(name, &verdicts(answers), &|column| {
                    format!("{}, {} states", costs[column], answers[column].states)
                }),
            }?;
        }

        let mean = |column: usize| summarise(rows.iter().map(|row| &row.costs[column]), geometric_mean);
        let states = geometric_mean(rows.iter().map(|row| row.answers[0].states as f64).collect());
        line("Geometric mean", "", &|column| show(mean(column), states))?;
        for (base, title) in columns.iter().enumerate().take(columns.len() - 1) {
            line(&format!("Against {title}"), "", &|column| {
                let (old, new) = (mean(base), mean(column));
                let (speed, memory) = (old.seconds / new.seconds, new.mebibytes / old.mebibytes);
                if column > base { format!("{speed:.2}× speed, {memory:.2}× memory") } else { String::new() }
            })?;
        }
        Ok(())
    }
}

impl Display for Cost {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s, {:.0} MiB", self.seconds, self.mebibytes)
    }
}

fn verdicts(answers: &[Answer]) -> String {
    let mut verdicts: Vec<_> = answers.iter().map(|answer| if answer.holds { "holds" } else { "violated" }).collect();
    verdicts.dedup();
    verdicts.join(", ")
}

fn summarise<'a>(costs: impl Iterator<Item = &'a Cost>, average: fn(Vec<f64>) -> f64) -> Cost {
    let (seconds, mebibytes) = costs.map(|cost| (cost.seconds, cost.mebibytes)).unzip();
    Cost { seconds: average(seconds), mebibytes: average(mebibytes) }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub(crate) fn geometric_mean(values: Vec<f64>) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
