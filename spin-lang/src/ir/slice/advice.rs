//! The [`Slice`] that users get, and the report that it prints as.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{Position, count};

/// What a model could do without, and still get the same verdicts. It prints as a short report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// The variables, or their fields, on which nothing that is checked depends.
    pub variables: Vec<Datum>,
    /// The statements that only change such values, print, or assert what is not checked.
    pub statements: Vec<IdleStatement>,
    /// The other variables whose values all fit a narrower type.
    pub narrowings: Vec<Narrowing>,
}

/// A variable, or one field of all the records in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datum {
    /// The proctype whose local it is.
    pub proctype: Option<Arc<str>>,
    /// Such as `n` or `table[].owner`.
    pub name: String,
    /// Where the variable is declared.
    pub position: Position,
    /// What it takes in a state, for each process if it is a local.
    pub bytes: usize,
}

/// A statement that could be `skip`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdleStatement {
    /// The proctype that it is in.
    pub proctype: Arc<str>,
    /// Where it is written.
    pub position: Position,
    /// Its text.
    pub text: Arc<str>,
    /// Whether it has an index, a divisor or the like that may be a run-time error, which `skip` would hide.
    pub may_fault: bool,
}

/// A type that is wider than its values need.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Narrowing {
    /// What has the type.
    pub datum: Datum,
    /// The type as it is declared.
    pub declared: String,
    /// `bit`, `byte` or `short`.
    pub narrower: &'static str,
    /// A range that its values never leave. They may not fill it.
    pub range: RangeInclusive<i32>,
    /// How many of the datum's bytes that saves.
    pub saving: usize,
}

impl Datum {
    fn amount(&self, bytes: usize) -> String {
        format!("{}{}", count(bytes, "byte"), if self.proctype.is_some() { " a process" } else { "" })
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(proctype) = &self.proctype {
            write!(f, "{proctype}:")?;
        }
        f.write_str(&self.name)
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.variables.iter().map(|it| (&it.position, format!("{it} ({})", it.amount(it.bytes))));
        section(f, "irrelevant variables", variables.collect())?;

        let statements = self.statements.iter().map(|IdleStatement { proctype, position, text, may_fault }| {
            (position, format!("{proctype}: {text}{}", if *may_fault { " (but it may fault)" } else { "" }))
        });
        section(f, "\nirrelevant statements", statements.collect())?;

        let narrowings = self.narrowings.iter().map(|Narrowing { datum, declared, narrower, range, saving }| {
            let (low, high) = (range.start(), range.end());
            let saving = if *saving == 0 { "no bytes".to_owned() } else { datum.amount(*saving) };
            let advice = format!("{datum} stays within {low}..{high}: `{narrower}` for `{declared}` saves {saving}");
            (&datum.position, advice)
        });
        section(f, "\ntypes that could be narrower", narrowings.collect())
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, rows: Vec<(&Position, String)>) -> fmt::Result {
    write!(f, "{title}:{}", if rows.is_empty() { " none" } else { "" })?;
    let width = rows.iter().map(|(position, _)| position.to_string().chars().count()).max().unwrap_or(0);
    rows.iter().try_for_each(|(position, text)| write!(f, "\n  {:width$}  {text}", position.to_string()))
}
