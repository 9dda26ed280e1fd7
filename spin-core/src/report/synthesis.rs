//! The result of a search for parameters.

use std::fmt;

use spin_lang::module::Value;

use super::{Reason, Report, Verdict};

/// The values of a model's parameters for which its properties were proved.
#[derive(Clone, Debug, Default)]
#[must_use = "a synthesis says nothing until it is looked at: call `assert_found` or `verdict`"]
pub struct Synthesis {
    pub(crate) solutions: Vec<Solution>,
    pub(crate) is_exhaustive: bool,
    pub(crate) reason: Option<Reason>,
}

/// A value for each parameter.
#[derive(Clone, Debug)]
pub struct Solution {
    pub(crate) values: Vec<(String, Value)>,
    pub(crate) report: Report,
}

impl Synthesis {
    /// `Holds` if there is a solution, `Violated` if it is proved that there is none, and otherwise `Incomplete`.
    pub fn verdict(&self) -> Verdict {
        match (self.solutions.is_empty(), self.is_exhaustive) {
            (false, _) => Verdict::Holds,
            (true, true) => Verdict::Violated,
            (true, false) => Verdict::Incomplete,
        }
    }

    /// The solutions, in the order in which they were found.
    pub fn solutions(&self) -> &[Solution] {
        &self.solutions
    }

    /// Whether it is proved that there are no others.
    pub fn is_exhaustive(&self) -> bool {
        self.is_exhaustive
    }

    /// Why some values were neither proved nor refuted, if any were.
    pub fn reason(&self) -> Option<&Reason> {
        self.reason.as_ref()
    }

    /// The first solution.
    ///
    /// # Panics
    /// If none was found.
    #[track_caller]
    pub fn assert_found(&self) -> &Solution {
        let Some(solution) = self.solutions.first() else { panic!("{self}") };
        solution
    }
}

impl Solution {
    /// Each parameter, with its value.
    pub fn values(&self) -> &[(String, Value)] {
        &self.values
    }

    /// The value of the parameter of that name.
    ///
    /// # Panics
    /// If there is none.
    #[track_caller]
    pub fn value(&self, name: &str) -> &Value {
        let Some((_, value)) = self.values.iter().find(|(known, _)| known == name) else {
            panic!("there is no parameter `{name}` in {self}");
        };
        value
    }

    /// The check that proved the properties for these values.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl fmt::Display for Synthesis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.solutions.iter().try_for_each(|solution| writeln!(f, "the properties hold with {solution}"))?;
        let other = if self.solutions.is_empty() { "" } else { "other " };
        match &self.reason {
            _ if self.is_exhaustive => write!(f, "no {other}values of the parameters will do"),
            Some(reason) => write!(f, "whether {other}values will do is unknown, because {reason}"),
            None => write!(f, "no {other}values were sought"),
        }
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        f.write_str(&values.join(", "))
    }
}
