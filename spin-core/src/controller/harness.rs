//! A controller with what is assumed and required of it, and the [`Problem`] that it becomes.

use std::any::Any;
use std::fmt::Debug;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use spin_engine::{panic, watchdog};
use spin_lang::Position;
use spin_lang::ltl::{Formula, Prefix};
use spin_monitor::{Cycle, Observe, watch};

use super::code::{Admit, Step, Typed, stepping};
use super::column::{self, Column, Read, Role, Table};
use super::front_end::{Cache, Front, Overflow};
use super::snapshot::{Cell, Snapshot};
use crate::front::rust::value::Value;
use crate::machine::error::ConfigError;
use crate::machine::fault::Fault;
use crate::machine::state::{Predicate, State};
use crate::property::observer::Observer;
use crate::property::problem::{Kind, Problem, Requirement, answers_to};
use crate::property::reader::Proposition;
use crate::trace::Trace;

/// The most inputs that a controller can be given.
pub const MAX_INPUTS: usize = 1 << 24;

/// The bytes in the [`Cache`] of a machine.
const CACHE: usize = 16 << 20;

/// A type that a controller can take or return. Every type with these standard traits is one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the input or the output of a controller",
    note = "derive `Clone` and `Debug` for it"
)]
pub trait Port: Clone + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Debug + Send + Sync + 'static> Port for T {}

/// A proposition of a formula, and its text.
pub type Condition<C> = (Arc<str>, Arc<dyn Fn(&C) -> bool + Send + Sync>);

/// An observer that a controller can run: one of `spin_dsl::monitor`, or an [`Observer`] of cycles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no observer of `{C}`",
    note = "each operand that is a closure must say what it takes: `|c: &{C}| ..`"
)]
pub trait CycleObserver<C> {
    #[doc(hidden)]
    fn into_reading(self) -> Reading<C>;
}

/// Makes a column afresh for each check, given what counts the bytes in its tables.
#[doc(hidden)]
pub struct Reading<C>(Arc<Bind<(Table, Read<C>)>>);

type Bind<T> = dyn Fn(&Arc<AtomicUsize>) -> Result<T, String> + Send + Sync;

impl<C, W: Observe<C> + Send + Sync + 'static> CycleObserver<C> for W {
    fn into_reading(self) -> Reading<C> {
        let observer = Arc::new(self);
        Reading(Arc::new(move |memory| {
            let (values, table) = column::table(observer.initial(), memory);
            Ok((table, column::answers(observer.clone(), values)))
        }))
    }
}

impl<S: 'static, I: 'static, O: 'static> CycleObserver<Cycle<S, I, O>> for Observer<Cycle<S, I, O>> {
    fn into_reading(self) -> Reading<Cycle<S, I, O>> {
        Reading(Arc::new(move |memory| {
            let (table, read) = self.of_single_values(memory.clone())?.into_reading().0(memory)?;
            Ok((Table { is_shown: false, ..table }, read))
        }))
    }
}

/// A controller and its properties. `spin_dsl::Controller` describes each method.
#[derive(Clone)]
pub struct Harness<S, I, O> {
    initial: S,
    inputs: Arc<[I]>,
    /// See [`Front::rewind`].
    rewind: Option<u32>,
    step: Step<S, I, O>,
    position: Position,
    overflow: Overflow,
    assumptions: Vec<Named<Assumption<S, I, O>>>,
    properties: Vec<Named<Claim<Cycle<S, I, O>>>>,
}

#[derive(Clone)]
struct Named<T> {
    name: String,
    position: Position,
    item: T,
}

type Assumption<S, I, O> = Arc<Bind<(Table, Read<Cycle<S, I, O>>, Admit<S, I>)>>;

#[derive(Clone)]
enum Claim<C> {
    /// A requirement or a goal.
    Safety(Role, Arc<Bind<(Table, Read<C>)>>),
    Formula(Formula<Condition<C>>),
}

/// A column that is yet to be made.
type Planned<C> = (Named<Role>, Reading<C>);

/// A [`Harness`] of any types.
pub trait AnyHarness: Send + Sync {
    /// The problem of checking the properties that `only` names, or all. It knows the others by name, and cannot check them.
    ///
    /// # Errors
    /// If the controller was put together wrongly.
    fn problem(&self, only: Option<&[String]>) -> Result<Problem, ConfigError>;
}

#[expect(missing_docs)]
impl<S: Value, I: Port, O: Port> Harness<S, I, O> {
    #[track_caller]
    pub fn new(
        initial: S,
        inputs: impl IntoIterator<Item = I>,
        step: impl Fn(&mut S, I) -> O + Send + Sync + 'static,
    ) -> Self {
        // This function is generic, so it is compiled in the user's crate, and `Add::add` checks if that crate does.
        let increment = || std::ops::Add::add(std::hint::black_box(u8::MAX), 1);
        let overflow = if panic::catch(increment).is_ok() { Overflow::Wraps } else { Overflow::Panics };
        let (inputs, step) = (inputs.into_iter().take(MAX_INPUTS + 1).collect(), stepping(step));
        let (assumptions, properties) = Default::default();
        Self { initial, inputs, rewind: None, step, position: caller(), overflow, assumptions, properties }
    }

    pub fn allow_wrapping(&mut self) {
        if self.overflow == Overflow::Wraps {
            self.overflow = Overflow::MayWrap;
        }
    }

    pub fn follow(&mut self, first: impl Iterator<Item = I>, repeated: impl Iterator<Item = I>) {
        let mut inputs = Vec::from_iter(first.take(MAX_INPUTS + 1));
        self.rewind = Some(inputs.len() as u32);
        inputs.extend(repeated.take(MAX_INPUTS + 1));
        self.inputs = inputs.into();
    }

    #[track_caller]
    pub fn assume<M: Value>(
        &mut self,
        name: String,
        initial: M,
        allows: impl Fn(&mut M, &S, &I) -> bool + Send + Sync + 'static,
    ) {
        let allows = Arc::new(allows);
        let bind = move |memory: &Arc<AtomicUsize>| {
            let ((values, table), allows, again) =
                (column::table(initial.clone(), memory), allows.clone(), allows.clone());
            // An input is judged before `step` can panic on it, and the memory is read beside the other columns.
            let remembers =
                move |memory: &mut M, it: &Cycle<S, I, O>| size_of::<M>() == 0 || again(memory, &it.before, &it.input);
            let read = column::answers(Arc::new(watch(initial.clone(), remembers)), values.clone());
            let admit: Admit<S, I> = Box::new(move |source, state, all, inputs, admitted| {
                let memory = values.get(source.code).into_owned();
                admitted
                    .extend(inputs.iter().filter(|&&input| allows(&mut memory.clone(), state, &all[input as usize])));
            });
            Ok((table, read, admit))
        };
        self.assumptions.push(Named { name, position: caller(), item: Arc::new(bind) });
    }

    #[track_caller]
    pub fn require(&mut self, name: String, observer: impl CycleObserver<Cycle<S, I, O>>) {
        self.claim(name, Claim::Safety(Role::Requirement, observer.into_reading().0));
    }

    #[track_caller]
    pub fn reach(&mut self, name: String, condition: impl Fn(&Cycle<S, I, O>) -> bool + Send + Sync + 'static) {
        self.claim(name, Claim::Safety(Role::Goal, condition.into_reading().0));
    }

    #[track_caller]
    pub fn ltl(&mut self, name: String, formula: Formula<Condition<Cycle<S, I, O>>>) {
        self.claim(name, Claim::Formula(formula));
    }

    #[track_caller]
    pub fn inputs(trace: &Trace) -> Vec<I> {
        let (code, inputs) = Self::retrace(trace);
        inputs.into_iter().map(|(_, input)| code.inputs[input as usize].clone()).collect()
    }

    #[track_caller]
    pub fn cycles(trace: &Trace) -> Vec<Cycle<S, I, O>> {
        let ((code, inputs), completed) = (Self::retrace(trace), trace.len() - usize::from(trace.failure().is_some()));
        inputs.into_iter().take(completed).map(|(state, input)| code.cycle(state, input)).collect()
    }

    /// The code that has made `trace`, and the state and the input of each of its cycles that has one.
    #[track_caller]
    fn retrace(trace: &Trace) -> (&Typed<S, I, O>, Vec<(Cell, u32)>) {
        let front = Front::of(trace.last());
        let code = front.and_then(|front| (&*front.code as &dyn Any).downcast_ref());
        let (front, code) = front.zip(code).expect("the trace is not of a controller with these types");
        let states = Vec::from_iter(trace.script.states_from(0).map(|state| front.snapshot(&state.bytes)));
        let inputs = front.inputs_along(&states, trace.failure().is_some());
        let cycles =
            Vec::from_iter(states.iter().zip(inputs).map_while(|(state, input)| Some((state.cells[0], input?))));
        let expected = trace.len() - usize::from(trace.fault() == Some(&Fault::NoInput));
        assert!(cycles.len() == expected, "`step` is not deterministic: the trace can no longer be followed");
        (code, cycles)
    }

    #[track_caller]
    fn claim(&mut self, name: String, item: Claim<Cycle<S, I, O>>) {
        self.properties.push(Named { name, position: caller(), item });
    }

    /// The front end that has the outputs as its last column, and forgets no outcome.
    pub(super) fn front_with_outputs(&self) -> Result<Arc<Front>, ConfigError>
    where
        O: PartialEq,
    {
        let reading = Reading(Arc::new(|memory| {
            let (texts, table) = column::table(column::Text::default(), memory);
            Ok((Table { is_shown: false, ..table }, column::outputs(texts)))
        }));
        let named = Named { name: "output".to_owned(), position: self.position.clone(), item: Role::Output };
        let mut harness = self.clone();
        harness.allow_wrapping();
        harness.front(vec![(named, reading)], &Arc::default(), usize::MAX)
    }

    /// A front end whose columns are the state, the assumptions and the `planned` ones.
    fn front(
        &self,
        planned: Vec<Planned<Cycle<S, I, O>>>,
        memory: &Arc<AtomicUsize>,
        cache: usize,
    ) -> Result<Arc<Front>, ConfigError> {
        let refuse = |message: String| Err(ConfigError::Design(message));
        match self.inputs.len() {
            0 => return refuse("the controller has no inputs, so it could run no cycle".to_owned()),
            1..=MAX_INPUTS => {}
            _ => {
                return refuse(format!(
                    "the controller has more than {MAX_INPUTS} inputs: narrow a range, or list its values"
                ));
            }
        }
        // Interning the initial values may refuse them.
        let made = watchdog::catch_refusal(|| panic::catch(|| self.columns(planned, memory)));
        let (code, columns) = made.and_then(|caught| caught).map_err(ConfigError::Design)??;
        let (inputs, (cycles, panics)) = ((0..self.inputs.len() as u32).collect(), Default::default());
        let (cache, memory, &Self { rewind, overflow, .. }) = (Cache::with_room(cache).into(), memory.clone(), self);
        Ok(Arc::new(Front { code: Box::new(code), columns, inputs, rewind, overflow, cycles, panics, cache, memory }))
    }

    fn columns(
        &self,
        planned: Vec<Planned<Cycle<S, I, O>>>,
        memory: &Arc<AtomicUsize>,
    ) -> Result<(Typed<S, I, O>, Vec<Column>), ConfigError> {
        let (states, table) = column::table(self.initial.clone(), memory);
        let mut columns =
            vec![Column { name: "step".into(), position: self.position.clone(), role: Role::State, table }];
        let (mut reads, mut admits) = (vec![column::states(states.clone())], Vec::new());
        let misfit = |name: &str, cause| ConfigError::Observer { name: name.to_owned(), cause };
        for Named { name, position, item } in &self.assumptions {
            let (table, read, admit) = item(memory).map_err(|cause| misfit(name, cause))?;
            columns.push(Column {
                name: name.as_str().into(),
                position: position.clone(),
                role: Role::Assumption,
                table,
            });
            reads.push(read);
            admits.push(admit);
        }
        for (Named { name, position, item: role }, reading) in planned {
            let (table, read) = reading.0(memory).map_err(|cause| misfit(&name, cause))?;
            columns.push(Column { name: name.into(), position, role, table });
            reads.push(read);
        }
        Ok((Typed { states, inputs: self.inputs.clone(), step: self.step.clone(), reads, admits }, columns))
    }

    /// `formula` as one of states that hold the answers of the latest cycle, and the columns that give those.
    fn over_columns(
        &self,
        Named { name, position, .. }: &Named<Claim<Cycle<S, I, O>>>,
        formula: &Formula<Condition<Cycle<S, I, O>>>,
    ) -> (Formula<Proposition>, Vec<Planned<Cycle<S, I, O>>>) {
        let (mut planned, mut known) = (Vec::new(), Vec::<(_, Proposition)>::new());
        let formula = formula.map(|(text, condition)| {
            if let Some((_, proposition)) = known.iter().find(|(it, _)| Arc::ptr_eq(it, condition)) {
                return proposition.clone();
            }
            let (column, own) = (1 + self.assumptions.len() + planned.len(), condition.clone());
            let named = Named { name: name.clone(), position: position.clone(), item: Role::Proposition };
            planned.push((named, (move |cycle: &Cycle<S, I, O>| own(cycle)).into_reading()));
            let test = move |state: &State| answer(state, Cell::read(&state.bytes, column)).map_err(Fault::Panic);
            known.push((condition.clone(), Proposition::fallible(text, test)));
            known[known.len() - 1].1.clone()
        });
        // The initial state follows no cycle.
        (Formula::prefix(Prefix::Next, formula), planned)
    }
}

impl<S: Value, I: Port, O: Port> AnyHarness for Harness<S, I, O> {
    fn problem(&self, only: Option<&[String]>) -> Result<Problem, ConfigError> {
        let names = self.assumptions.iter().map(|it| &it.name).chain(self.properties.iter().map(|it| &it.name));
        if let Some((_, name)) =
            names.clone().enumerate().find(|&(at, name)| names.clone().take(at).any(|it| it == name))
        {
            return Err(ConfigError::Duplicate(name.clone()));
        }
        let is_selected = |name: &str| only.is_none_or(|only| only.iter().any(|it| answers_to(name, it)));
        let (memory, mut shared, mut stated) = (Arc::default(), Vec::new(), Vec::new());
        for property @ Named { name, position, item } in &self.properties {
            stated.push(match item {
                _ if !is_selected(name) => {
                    (Requirement::Invariant(Arc::new(|_| unreachable!("it is not selected"))), None)
                }
                &Claim::Safety(role, ref bind) => {
                    let column = 1 + self.assumptions.len() + shared.len();
                    shared.push((
                        Named { name: name.clone(), position: position.clone(), item: role },
                        Reading(bind.clone()),
                    ));
                    match role {
                        Role::Goal => (Requirement::Reachable(decision(column, false)), None),
                        _ => (Requirement::Invariant(decision(column, true)), None),
                    }
                }
                Claim::Formula(formula) => {
                    let (formula, planned) = self.over_columns(property, formula);
                    (Requirement::Ltl(formula), Some(self.front(planned, &memory, CACHE)?.machine()))
                }
            });
        }
        let mut problem = self.front(shared, &memory, CACHE)?.problem();
        for (Named { name, .. }, (requirement, machine)) in self.properties.iter().zip(stated) {
            problem.add(name, requirement)?;
            problem.properties.last_mut().expect("it was just added").machine = machine.map(Arc::new);
        }
        Ok(problem)
    }
}

impl Front {
    /// Its machine, with the one built-in property that means anything for a controller.
    pub(super) fn problem(self: &Arc<Self>) -> Problem {
        let mut problem = Problem::new(self.machine());
        problem.properties.retain(|it| matches!(it.kind, Kind::Assertions));
        problem
    }
}

/// The answer of `column` in a state in which it is decided, and `otherwise` in any other.
fn decision(column: usize, otherwise: bool) -> Predicate {
    Arc::new(move |state| match Snapshot::decision(&state.bytes, column) {
        Some(cell) => answer(state, cell).unwrap_or_else(|message| panic::rethrow(message)),
        None => otherwise,
    })
}

fn answer(state: &State, cell: Cell) -> Result<bool, String> {
    Front::of(state).expect("a property reads the states of its own controller").answer(cell)
}

#[track_caller]
fn caller() -> Position {
    let caller = Location::caller();
    Position { file: caller.file().into(), line: caller.line() }
}
