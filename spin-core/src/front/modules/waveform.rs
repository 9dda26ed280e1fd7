//! A run of modules as values over time, and its text: a table with a column for each state.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use spin_lang::count;
use spin_lang::module::{Role, System, Type, Value};

/// How many states a long waveform shows before those that it leaves out.
pub(crate) const WAVEFORM_HEAD: usize = 128;

/// A table is cut into blocks of about this many characters.
const WIDTH: usize = 100;

/// A table of more blocks is shown as its start and its end.
const MAX_BLOCKS: usize = 8;

/// The value of every variable of a system of modules in every state of a run.
///
/// It prints as a table with a column for each state, in which `*` marks a value that has changed. The middle of a long
/// one is left out, except with `{:#}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waveform {
    /// The variables: parameters and inputs first, and those of observers last.
    pub signals: Vec<Signal>,
    /// The values that the run needs of each uninterpreted function.
    pub functions: Vec<FunctionTable>,
    /// The number of states, which is one more than that of steps.
    pub states: usize,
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
        Self { signals, functions, states: states.len() }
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
            None => crate::machine::values::no_variable(name, self.signals.iter().map(|signal| &*signal.name)),
        }
    }

    /// The name and values of each variable. An array has a row for each element, so that it is plain which has changed.
    pub(crate) fn scalars(&self) -> Vec<(String, Vec<&Value>)> {
        let mut rows = Vec::new();
        for Signal { name, ty, values, .. } in &self.signals {
            add_scalars(&mut rows, name.to_string(), ty, values.iter().collect());
        }
        rows
    }

    /// Writes the first `states` columns, and the functions. The run has `skipped` more states in the part that is left
    /// out.
    pub(crate) fn write(&self, f: &mut dyn fmt::Write, states: usize, skipped: usize, is_whole: bool) -> fmt::Result {
        let number = |column: usize| column + if column < WAVEFORM_HEAD { 0 } else { skipped };
        let mut rows = vec![("step".to_owned(), (0..states).map(|column| format!(" {}", number(column))).collect())];
        rows.extend(self.scalars().into_iter().map(|(name, values)| {
            let mark = |at: usize| if at > 0 && values[at] != values[at - 1] { '*' } else { ' ' };
            (name, (0..states).map(|at| format!("{}{}", mark(at), values[at])).collect())
        }));
        let widest =
            |cell: &dyn Fn(&Row) -> &String| rows.iter().map(|row| cell(row).chars().count()).max().unwrap_or(0);
        let (margin, widths) =
            (widest(&|row| &row.0), (0..states).map(|at| widest(&|row| &row.1[at])).collect::<Vec<_>>());

        let (mut blocks, mut used) = (Vec::<std::ops::Range<usize>>::new(), 0);
        for (column, width) in widths.iter().enumerate() {
            match blocks.last_mut() {
                Some(block) if margin + used + 1 + width <= WIDTH => (block.end, used) = (column + 1, used + 1 + width),
                _ => (_, used) = (blocks.push(column..column + 1), 1 + width),
            }
        }
        let left_out = 2..if is_whole { 0 } else { (blocks.len() + 2).saturating_sub(MAX_BLOCKS) };
        for (index, block) in blocks.iter().enumerate().filter(|(index, _)| !left_out.contains(index)) {
            if !left_out.is_empty() && index == left_out.end {
                writeln!(
                    f,
                    "\n... {} left out ...",
                    count(number(block.start) - blocks[left_out.start].start, "step")
                )?;
            }
            f.write_str(if index == 0 { "" } else { "\n" })?;
            for (name, cells) in &rows {
                let cells: String = block.clone().map(|at| format!(" {:1$}", cells[at], widths[at])).collect();
                writeln!(f, "{name:margin$}{}", cells.trim_end())?;
            }
        }
        self.functions.iter().filter(|it| !it.entries.is_empty()).try_for_each(|function| write!(f, "\n{function}"))
    }
}

type Row = (String, Vec<String>);

fn add_scalars<'a>(rows: &mut Vec<(String, Vec<&'a Value>)>, name: String, ty: &Type, values: Vec<&'a Value>) {
    let Type::Array { index, element } = ty else { return rows.push((name, values)) };
    for (position, index) in index.values().enumerate() {
        let elements = values.iter().map(|&value| if let Value::Array(all) = value { &all[position] } else { value });
        add_scalars(rows, format!("{name}[{index}]"), element, elements.collect());
    }
}

impl Display for Waveform {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate();
        self.write(f, self.states, 0, is_whole)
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
