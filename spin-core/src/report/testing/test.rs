//! A run of modules as inputs and expected outputs.

use std::fmt::{self, Display, Formatter};

use spin_lang::module::{Role, Value};

use crate::machine::waveform::Waveform;
use crate::report::Report;
use crate::trace::Trace;

/// A sequence of inputs, with the outputs that the model gives for them. It prints as a table.
///
/// It has a [`Vector`] for each state, so one more than it has steps. The commands of a step read the inputs of the
/// vector before it, and the next vector has the outputs that they write. If the model has choices, the outputs are
/// those of just one of its runs.
#[derive(Clone, Debug)]
pub struct Test {
    trace: Trace,
    goals: Vec<String>,
}

/// The inputs and outputs in one state of a [`Test`].
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    waveform: &'a Waveform,
    index: usize,
}

impl Report {
    /// The [witness](Self::witness) of that name, as a test.
    ///
    /// # Panics
    /// If there is none, or the model is not made of modules.
    #[track_caller]
    pub fn test(&self, name: &str) -> Test {
        let trace = self.witness(name);
        assert!(trace.waveform().is_some(), "only a model made of modules has inputs and outputs to make a test of");
        Test::new(trace.clone(), vec![name.to_owned()])
    }
}

impl Test {
    pub(super) fn new(trace: Trace, goals: Vec<String>) -> Self {
        Self { trace, goals }
    }

    /// The goals that no earlier test of its suite reaches and it does, or the purpose that it is a witness of.
    pub fn goals(&self) -> &[String] {
        &self.goals
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.trace.len()
    }

    /// Whether it has only its first vector.
    pub fn is_empty(&self) -> bool {
        self.trace.is_empty()
    }

    /// The vectors, in order.
    pub fn vectors(&self) -> impl DoubleEndedIterator<Item = Vector<'_>> + ExactSizeIterator + Clone {
        let waveform = self.waveform();
        (0..waveform.states).map(move |index| Vector { waveform, index })
    }

    /// The values that the parameters have throughout.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Value)> {
        Vector { waveform: self.waveform(), index: 0 }.with_roles(&[Role::Parameter])
    }

    /// The run that it comes from.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub(super) fn waveform(&self) -> &Waveform {
        self.trace.waveform().expect("a test is a run of modules")
    }
}

impl<'a> Vector<'a> {
    /// The number of steps before it.
    pub fn index(self) -> usize {
        self.index
    }

    /// The inputs that no module writes.
    pub fn inputs(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.with_roles(&[Role::Input])
    }

    /// The outputs and definitions.
    pub fn outputs(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.with_roles(&[Role::Output, Role::Define])
    }

    /// The value of any variable, or of an element such as `seen[2]`.
    ///
    /// # Panics
    /// If there is none of that name.
    #[track_caller]
    pub fn get(self, name: &str) -> &'a Value {
        self.waveform.get(name, self.index)
    }

    /// An integer, as whichever of Rust's types is wanted.
    ///
    /// # Panics
    /// If there is no such integer, or it does not fit.
    #[track_caller]
    pub fn int<T: TryFrom<i128>>(self, name: &str) -> T {
        let converted = if let &Value::Int(value) = self.get(name) { T::try_from(value).ok() } else { None };
        let Some(value) = converted else { self.mismatch(name, std::any::type_name::<T>()) };
        value
    }

    /// A `bool`.
    ///
    /// # Panics
    /// If there is no such `bool`.
    #[track_caller]
    pub fn bool(self, name: &str) -> bool {
        if let &Value::Bool(value) = self.get(name) { value } else { self.mismatch(name, "bool") }
    }

    /// The name of a variant.
    ///
    /// # Panics
    /// If there is no such variable of an enumeration.
    #[track_caller]
    pub fn variant(self, name: &str) -> &'a str {
        if let Value::Variant(variant) = self.get(name) { variant } else { self.mismatch(name, "variant") }
    }

    #[track_caller]
    fn mismatch(self, name: &str, wanted: &str) -> ! {
        panic!("`{name}` is {}, which is no {wanted}", self.get(name))
    }

    fn with_roles(self, roles: &'static [Role]) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let signals = self.waveform.signals.iter().filter(|it| !it.is_observer && roles.contains(&it.role));
        signals.map(move |signal| (&*signal.name, &signal.values[self.index]))
    }
}

impl fmt::Debug for Vector<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.inputs().chain(self.outputs()).map(|(name, it)| format!("{name} = {it}")).collect();
        write!(f, "step {}: {}", self.index, values.join(", "))
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.waveform().fmt(f)
    }
}
