//! Processes: what calling a `#[proctype]` gives, and how one is started.

use std::fmt;

use spin_lang::ir::LabelId;

use super::crash::Crashes;
use super::local::Storage;
use super::{Body, Inspection, Value, World, context};
use crate::machine::state::State;

/// The body of a `#[proctype]`, as a type. Only the macro implements this.
pub trait Definition: 'static {
    /// What it returns.
    type Output;
    /// Its parameters, as `(A, (B, ()))`.
    #[doc(hidden)]
    type Arguments: Arguments;
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    fn build(body: &mut Body<'_>);

    /// Shows `inspection` the arguments, and what the body does with them.
    #[doc(hidden)]
    fn inspect(arguments: &Self::Arguments, inspection: &mut Inspection);
}

/// A `#[proctype]` and its arguments. Nothing runs until it is given to `Model::spawn` or `spawn!`, or awaited.
#[must_use = "a process does nothing until it is spawned or awaited"]
pub struct Process<D: Definition> {
    pub(super) arguments: D::Arguments,
    pub(super) crashes: Option<Crashes>,
}

impl<D: Definition> Process<D> {
    #[doc(hidden)]
    pub fn new(arguments: D::Arguments) -> Self {
        Self { arguments, crashes: None }
    }
}

impl<D: Definition> Clone for Process<D> {
    fn clone(&self) -> Self {
        Self { arguments: self.arguments.clone(), crashes: self.crashes.clone() }
    }
}

/// What a process that starts with the system can return. As in a `#[test]`, an `Err` is a failure.
#[diagnostic::on_unimplemented(
    message = "a process that starts with the system cannot return a `{Self}`",
    note = "return `()`, or a `Result` of types that derive `Clone, Debug, PartialEq, Eq, Hash`"
)]
pub trait Termination: Value {
    #[doc(hidden)]
    fn is_failure(&self) -> bool;
}

impl Termination for () {
    fn is_failure(&self) -> bool {
        false
    }
}

impl<T: Value, E: Value> Termination for Result<T, E> {
    fn is_failure(&self) -> bool {
        self.is_err()
    }
}

/// Arguments that can be constants of a process which starts with the system.
pub trait Arguments: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    fn declare_constants(self, body: &mut Body<'_>);
}

impl Arguments for () {
    fn declare_constants(self, _: &mut Body<'_>) {}
}

impl<T: Clone + Send + Sync + 'static, Rest: Arguments> Arguments for (T, Rest) {
    fn declare_constants(self, body: &mut Body<'_>) {
        body.add_parameter(Storage::constant(self.0));
        self.1.declare_constants(body);
    }
}

/// Arguments that can be kept in the state, as they must be when they are computed by a step.
#[diagnostic::on_unimplemented(
    message = "the arguments of this process cannot be part of a model's state",
    note = "a process that another one starts needs arguments that are `Eq + Hash + Debug`"
)]
pub trait Stored: Clone {
    #[doc(hidden)]
    fn declare_cells(body: &mut Body<'_>);

    #[doc(hidden)]
    #[expect(private_interfaces, reason = "only this crate calls or implements it")]
    fn encode(self, world: &World, out: &mut dyn FnMut(i32));
}

#[expect(private_interfaces)]
impl Stored for () {
    fn declare_cells(_: &mut Body<'_>) {}

    fn encode(self, _: &World, _: &mut dyn FnMut(i32)) {}
}

#[expect(private_interfaces)]
#[diagnostic::do_not_recommend]
impl<T: Value, Rest: Stored> Stored for (T, Rest) {
    fn declare_cells(body: &mut Body<'_>) {
        let cell = body.allocate::<T>();
        body.add_parameter(Storage::Cell { cell, owned: true });
        Rest::declare_cells(body);
    }

    fn encode(self, world: &World, out: &mut dyn FnMut(i32)) {
        out(world.values_of().encode(self.0));
        self.1.encode(world, out);
    }
}

/// Names a process. They are numbered from 0 as they start.
///
/// A process that `spawn!` starts takes over the pid of a finished one of the same proctype, if there is one whose
/// [`JoinHandle`](super::JoinHandle) is gone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pid {
    index: u8,
    pub(super) design: u32,
}

impl Pid {
    pub(super) fn new(design: u32, index: usize) -> Self {
        Self { index: index as u8, design }
    }

    /// Its number.
    pub fn index(self) -> usize {
        self.index.into()
    }
}

impl std::hash::Hash for Pid {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl fmt::Debug for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| world.processes.get(self.index()).copied());
        write!(f, "{}[{}]", name.unwrap_or("process"), self.index)
    }
}

impl State {
    /// Whether a process has returned or been aborted. One that has [`crashed`](Self::crashed) has not.
    pub fn finished(&self, pid: Pid) -> bool {
        self.location(pid).is_some_and(|location| location.is_finished())
    }

    /// Whether a process is at the statement that `label!(label)` marks.
    ///
    /// # Panics
    /// If the model has no such label.
    #[track_caller]
    pub fn at(&self, pid: Pid, label: &str) -> bool {
        let label = self.label(label);
        self.location(pid).is_some_and(|location| location.labels.contains(&label))
    }

    #[track_caller]
    pub(super) fn label(&self, label: &str) -> LabelId {
        let labels = &self.machine().world().labels;
        let Some(id) = labels.get_index_of(label) else { panic!("the model has no label `{label}`, only {labels:?}") };
        LabelId(id as u32)
    }
}
