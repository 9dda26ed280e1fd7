//! Synchronous modules: one language for systems and for their observers. [`module!`](crate::module!) describes it.

mod generator;
pub mod observer;

use std::sync::Arc;

use spin_core::{AnyObserver, Machine};
pub use spin_core::{FunctionTable, Signal, Test, TestSuite, Vector, Waveform};
use spin_lang::Text;
use spin_lang::module::{self as ir, System};
pub use spin_lang::module::{Enumeration, Rational, Role, Type, Value};

pub use self::generator::TestGenerator;
use crate::{Diagnostics, Error, Model};

/// A state machine that steps together with others. It is a part of a system for [`Model::from_modules`], or an
/// observer for [`Model::observe`] and its kin.
///
/// A mistake that the compiler cannot see, such as an empty range between spliced values, is reported by the check.
#[derive(Clone, Debug)]
#[must_use = "a module does nothing until it is given to a model"]
pub struct Module(pub(crate) Arc<ir::Module>);

impl Module {
    /// The module that `text` spells out, as the body of a [`module!`](crate::module!) with no splices would.
    ///
    /// # Errors
    /// If it has mistakes.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let Self(module) = Self::build(Text { file: "<module>", first_line: 1, text }, &[]);
        if module.mistakes.has_errors() {
            let (list, sources) = (Box::new(module.mistakes.clone()), module.sources.clone());
            return Err(Error::Model(Diagnostics { list, sources }));
        }
        Ok(Self(module))
    }

    pub(crate) fn build(text: Text<'_>, values: &[Value]) -> Self {
        Self(Arc::new(ir::compile(text, Some(values)).module))
    }

    /// The same module, with a variable or function called `new` instead of `old`. That is how one is used twice.
    ///
    /// An input that is renamed to an element, such as `requests[2]`, reads that element. If outputs are renamed to all
    /// the elements of an array, an input can read them as one.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let delay = module! { input a: bool; output b: bool = false; transition { true => { next(b) = a } } };
    /// let mut model = Model::from_modules([delay.clone(), delay.rename("b", "c").rename("a", "b")]);
    /// model.reachable("it arrives", |s| s.bool("c"));
    /// assert_eq!(model.check().witness("it arrives").len(), 2);
    /// ```
    pub fn rename(mut self, old: &str, new: &str) -> Self {
        Arc::make_mut(&mut self.0).rename(old, new);
        self
    }

    /// The same module as an instance called `prefix`: each output, local and definition `x` becomes `prefix.x`. Inputs and
    /// parameters keep their names, for [`Self::rename`] to connect.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let delay = module! { input a: bool; output b: bool = false; transition { true => { next(b) = a } } };
    /// let mut model = Model::from_modules([delay.clone().instance("near"), delay.instance("far").rename("a", "near.b")]);
    /// model.ltl("two steps late", ltl!([] (a -> X X far.b)));
    /// model.check().assert_holds();
    /// ```
    pub fn instance(mut self, prefix: &str) -> Self {
        Arc::make_mut(&mut self.0).instantiate(prefix);
        self
    }

    /// The same module, as one of those that take turns: in each step, one of them fires one command. They may share an
    /// output, and [fairness](crate::Checker::fairness) applies to each as to a process.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let up = module! { output n: 0..=3 = 0; transition { n < 3 => { next(n) = n + 1 } } };
    /// let down = module! { output n: 0..=3; transition { n > 0 => { next(n) = n - 1 } } };
    /// assert_eq!(Model::from_modules([up.interleaved(), down.interleaved()]).check().states(), 4);
    /// ```
    pub fn interleaved(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_interleaved = true;
        self
    }

    /// The same module, with the name that messages, goals and its private variables go by. The default is `module1`
    /// for the first of a model, and so on.
    pub fn named(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.0).name = Some(name.into());
        self
    }
}

impl From<Module> for AnyObserver {
    fn from(Module(module): Module) -> Self {
        Self::Module(module)
    }
}

impl Model {
    /// The system in which `modules` all step at once. An input is the variable of that name which another of them
    /// writes. If none does, it is free in every state.
    ///
    /// The check refuses two writers of one variable, types that do not match, and a cycle through `next` or `define`.
    pub fn from_modules(modules: impl IntoIterator<Item = Module>) -> Self {
        let modules: Vec<_> = modules.into_iter().map(|Module(module)| Arc::unwrap_or_clone(module)).collect();
        let (system, list) = System::compose(&modules);
        let mut model = Self::new();
        if list.has_errors() {
            model.properties.mistakes = Some(Diagnostics { list: Box::new(list), sources: system.sources.clone() });
        }
        model.system = (!modules.is_empty()).then(|| Arc::new(system));
        model
    }

    /// The system, if the model is made of modules and they fit together.
    pub(crate) fn system(&self) -> Result<&Arc<System>, Error> {
        match (&self.system, &self.properties.mistakes) {
            (_, Some(mistakes)) => Err(Error::Model(mistakes.clone())),
            (None, _) => Err(Error::usage("the model is not made of modules")),
            _ if !self.design.is_empty() => {
                Err(Error::usage("a model made of modules cannot be given Rust variables or processes"))
            }
            (Some(system), _) => Ok(system),
        }
    }

    pub(crate) fn machine_of_modules(&self) -> Result<Machine, Error> {
        Machine::from_modules(self.system()?.clone()).map_err(Error::usage)
    }
}

/// A [`Module`](crate::Module). A mistake in it, a type error included, is a compile error.
///
/// ```
/// # use spin_dsl::prelude::*;
/// const TOP: u8 = 5;
/// let counter = module! {
///     input tick: bool;
///     output n: 0..=#TOP = 0;
///     transition {
///         tick && n < #TOP => { next(n) = n + 1 }
///         tick && n == #TOP => { next(n) = 0 }
///         else => {}
///     }
/// };
/// let mut model = Model::from_modules([counter]);
/// model.ltl("starts again", ltl!([] (tick && n == 5 -> X (n == 0))));
/// model.check().assert_holds();
/// ```
///
/// | Declaration | Meaning |
/// |---|---|
/// | `input x: T;` | Written by another module, or else free in every state |
/// | `output x: T = e;`, `local x: T in set;` | Written here. With no initial value, it starts anywhere in `T`. |
/// | `define x = e;`, `define f(a: T) = e;` | A name for an expression over the current state |
/// | `const N = e;`, `type T = 0..N;`, `enum Mode { Up, At(T) }`, `struct P { x: T }` | Names for constants and types |
/// | `parameter p: T;`, `function f(T) -> T;`, `sort S;`, `axiom e;` | Uninterpreted, and shared by name |
/// | `transition { guard => { next(x) = e; next(y) in set } else => {} }` | Any command whose guard holds can fire |
///
/// A type is `bool`, a range, `u8` and the like, an enumeration such as `{Up, Down}`, an array `[T; N]`, `int`, `nat`
/// or `real`. A set is a range, `{a, b}`, `{ v | predicate }` or `any`. `#NAME` and `#(expression)` splice in a Rust
/// integer or `bool`. `docs/modules.md` has the rest.
#[macro_export]
macro_rules! module {
    ($($module:tt)*) => {
        $crate::__private::module! { $crate $($module)* }
    };
}
