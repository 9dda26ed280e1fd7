//! A run of modules or of a controller as values over time, and its text: a table with a column for each state.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::Arc;

use spin_lang::count;
use spin_lang::module::{Role, System, Type, Value};

use super::values::{no_variable, with_commas};

/// How many states a long waveform shows before those that it leaves out.
pub(crate) const WAVEFORM_HEAD: usize = 128;

/// What a controller's field shows in a state that lacks it.
pub(crate) const ABSENT: &str = "-";

/// A table is cut into blocks of about this many characters.
const WIDTH: usize = 100;

/// A table of more blocks is shown as its start and its end.
const MAX_BLOCKS: usize = 8;

/// A quiet stretch of fewer cycles is shown as it is.
const MIN_FOLD: usize = 4;

/// The value of every variable of a system of modules, or every field of a controller, in every state of a run.
///
/// It prints as a table with a column for each state, in which `*` marks a value that has changed. The middle of a long
/// one is left out, and a controller's quiet stretches are folded, except with `{:#}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waveform {
    /// The variables: parameters and inputs first, and those of observers last.
    pub signals: Vec<Signal>,
    /// The values that the run needs of each uninterpreted function.
    pub functions: Vec<FunctionTable>,
    /// The number of states, which is one more than that of steps.
    pub states: usize,
    /// Whether it is a controller's. Each column after the first then has a cycle, with the state that this has left.
    pub(crate) has_cycles: bool,
}

/// One variable over a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signal {
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub ty: Type,
    /// Where its value comes from. An input here is one that no module writes.
    pub role: Role,
    /// Whether it belongs to an observer.
    pub is_observer: bool,
    /// Its value in each state.
    pub values: Vec<Value>,
}

/// Some of the values of an uninterpreted function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionTable {
    /// Its name.
    pub name: Arc<str>,
    /// Arguments, and the result for them.
    pub entries: Vec<(Vec<Value>, Value)>,
}

impl Waveform {
    /// `states` has the value of each variable of `system` in each state.
    pub(crate) fn new(system: &System, states: &[Vec<Value>], functions: Vec<FunctionTable>) -> Self {
        let signals = system.variables.iter().enumerate().map(|(index, variable)| Signal {
            name: variable.name.clone(),
            ty: variable.ty.clone(),
            role: variable.role,
            is_observer: variable.owner.is_some_and(|owner| system[owner].is_observer),
            values: states.iter().map(|state| state[index].clone()).collect(),
        });
        let mut signals: Vec<_> = signals.collect();
        signals.sort_by_key(|it| (it.is_observer, it.role != Role::Parameter, it.role != Role::Input));
        Self { signals, functions, states: states.len(), has_cycles: false }
    }

    /// The variable of that name.
    pub fn signal(&self, name: &str) -> Option<&Signal> {
        self.signals.iter().find(|signal| &*signal.name == name)
    }

    /// The value in one state of a variable, or of an element such as `seen[2]`.
    ///
    /// # Panics
    /// If there is no such variable or state.
    #[track_caller]
    pub fn get(&self, name: &str, state: usize) -> &Value {
        self.locate(name, state).0
    }

    #[track_caller]
    pub(crate) fn locate(&self, name: &str, state: usize) -> (&Value, &Type) {
        let element = || {
            let (array, at) = name.strip_suffix(']')?.rsplit_once('[')?;
            let (Value::Array(elements), Type::Array { index, element }) = self.locate(array, state) else {
                return None;
            };
            Some((&elements[index.values().position(|it| it.to_string() == at)?], &**element))
        };
        match self.signal(name).map(|signal| (&signal.values[state], &signal.ty)).or_else(element) {
            Some(found) => found,
            None => no_variable(name, self.signals.iter().map(|signal| &*signal.name)),
        }
    }

    /// The name and values of each variable. An array has a row for each element, so that it is plain which has changed.
    pub(crate) fn scalars(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for Signal { name, ty, values, .. } in &self.signals {
            add_scalars(&mut rows, name.to_string(), ty, values.iter().collect());
        }
        rows
    }

    /// The stretches of a controller's `rows` that are folded. The column after each is never part of the next.
    pub(crate) fn quiet_stretches(&self, rows: &[Row<'_>]) -> impl Iterator<Item = Range<usize>> {
        let from = move |at| (self.has_cycles && at < self.states).then(|| quiet_stretch(rows, at..self.states));
        std::iter::successors(from(0), move |last| from(last.end + 1)).filter(|stretch| !stretch.is_empty())
    }

    /// Writes the table, and the functions. The run has `skipped` more states in the part that is left out.
    pub(crate) fn write(&self, f: &mut dyn fmt::Write, fails: bool, skipped: usize, is_whole: bool) -> fmt::Result {
        // A step that faults leads to no state, but a cycle that does has had an input.
        let (states, rows) = (self.states - usize::from(fails && !self.has_cycles), self.scalars());
        let unit = if self.has_cycles { "cycle" } else { "step" };
        let number = |column: usize| column + if column < WAVEFORM_HEAD { 0 } else { skipped };
        let cells = |at: usize| {
            let mark = |values: &[&Value]| if at > 0 && values[at] != values[at - 1] { '*' } else { ' ' };
            let values = rows.iter().map(|(_, values)| format!("{}{}", mark(values), values[at]));
            Vec::from_iter(std::iter::once(format!(" {}", number(at))).chain(values))
        };
        let names = Vec::from_iter(std::iter::once(unit).chain(rows.iter().map(|(name, _)| &**name)));
        let margin = widest(&names);

        let (mut blocks, mut used, mut at) = (Vec::<Block>::new(), 0, 0);
        let mut stretches = self.quiet_stretches(&rows).filter(|_| !is_whole).peekable();
        while at < states {
            let quiet = stretches.next_if(|stretch| stretch.start == at).unwrap_or(at..at);
            let width = 1 + widest(&cells(quiet.end));
            match blocks.last_mut() {
                Some(block) if quiet.is_empty() && margin + used + width <= WIDTH => block.columns.end += 1,
                _ => {
                    blocks.push(Block { folded: quiet.clone(), columns: quiet.end..quiet.end + 1 });
                    used = 0;
                }
            }
            (used, at) = (used + width, quiet.end + 1);
        }
        let left_out = 2..if is_whole { 0 } else { (blocks.len() + 2).saturating_sub(MAX_BLOCKS) };
        for (index, Block { folded, columns }) in blocks.iter().enumerate().filter(|(at, _)| !left_out.contains(at)) {
            if !left_out.is_empty() && index == left_out.end {
                let missing = number(columns.start) - blocks[left_out.start].folded.start;
                writeln!(f, "\n... {} left out ...", count(missing, unit))?;
            } else if !folded.is_empty() {
                writeln!(f, "\n{}", describe_quiet(&rows, folded))?;
            }
            f.write_str(if index == 0 { "" } else { "\n" })?;
            let columns = Vec::from_iter(columns.clone().map(cells));
            for (row, name) in names.iter().enumerate() {
                let cells: String = columns.iter().map(|cells| format!(" {:1$}", cells[row], widest(cells))).collect();
                writeln!(f, "{name:margin$}{}", cells.trim_end())?;
            }
        }
        self.functions.iter().filter(|it| !it.entries.is_empty()).try_for_each(|function| write!(f, "\n{function}"))
    }
}

/// The name of a scalar, and its value in each state.
pub(crate) type Row<'a> = (String, Vec<&'a Value>);

/// Columns that are printed side by side, after some that are folded into one line.
struct Block {
    folded: Range<usize>,
    columns: Range<usize>,
}

fn widest(texts: &[impl AsRef<str>]) -> usize {
    texts.iter().map(|text| text.as_ref().chars().count()).max().unwrap_or(0)
}

/// The first of `columns`, for as long as nothing changes but numbers, each at the pace that it had. The last such column
/// is not included, so that it shows where they have got to.
fn quiet_stretch(rows: &[Row<'_>], columns: Range<usize>) -> Range<usize> {
    let is_steady = |&at: &usize| {
        rows.iter().all(|(_, values)| match values[at.saturating_sub(2)..=at] {
            [Value::Int(a), Value::Int(b), Value::Int(c)] => b.wrapping_sub(*a) == c.wrapping_sub(*b),
            [a, b, c] => a == b && b == c,
            _ => false,
        })
    };
    let folded = columns.clone().take_while(is_steady).count().saturating_sub(1);
    columns.start..columns.start + if folded < MIN_FOLD { 0 } else { folded }
}

/// What happens in one of [`Waveform::quiet_stretches`].
pub(crate) fn describe_quiet(rows: &[Row<'_>], Range { start, end }: &Range<usize>) -> String {
    let changing = rows.iter().filter(|(_, values)| values[*start] != values[start - 1]);
    let changes = match &Vec::from_iter(changing.map(|(name, _)| format!("`{name}`")))[..] {
        [] => "nothing changes".to_owned(),
        [only] => format!("only {only} changes"),
        [others @ .., last] => format!("only {} and {last} change", others.join(", ")),
    };
    format!("cycles {} to {}: {changes}", with_commas(*start as u64), with_commas(*end as u64 - 1))
}

fn add_scalars<'a>(rows: &mut Vec<Row<'a>>, name: String, ty: &Type, values: Vec<&'a Value>) {
    let Type::Array { index, element } = ty else { return rows.push((name, values)) };
    for (position, index) in index.values().enumerate() {
        let elements = values.iter().map(|&value| if let Value::Array(all) = value { &all[position] } else { value });
        add_scalars(rows, format!("{name}[{index}]"), element, elements.collect());
    }
}

impl Display for Waveform {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate();
        self.write(f, false, 0, is_whole)
    }
}

impl Display for FunctionTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|(arguments, result)| {
            let arguments: Vec<_> = arguments.iter().map(Value::to_string).collect();
            writeln!(f, "{}({}) = {result}", self.name, arguments.join(", "))
        })
    }
}
