//! The names by which modules and formulas see a model, and the states by which monitors see live values.

use std::any::Any;
use std::fmt::Debug;

use spin_core::{Exposable, Inputs, Monitor, Names};

use crate::{Error, Model, Module, Shared, State};

/// Names. A module's inputs and an [`ltl!`](crate::ltl!) in Promela's syntax can use a Promela global, a variable of a
/// module, a [`Shared`] `bool` or integer, and what is exposed here.
impl Model {
    /// Gives a name to what `view` finds in each state: a `bool`, an integer, or an array of them. A formula can use it
    /// only if it is added later.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// #[proctype]
    /// fn push(stack: Shared<Vec<char>>) {
    ///     stack.push('a');
    /// }
    ///
    /// let mut model = Model::new();
    /// let stack = model.shared("stack", Vec::new());
    /// model.spawn(push(stack));
    /// model.expose("depth", move |s| s[stack].len());
    /// model.observe("shallow", module! { input depth: nat; define ok = depth < 2; });
    /// model.ltl("fills", ltl!(<> (depth == 1)));
    /// model.check().assert_holds();
    /// ```
    pub fn expose<T: Exposable>(
        &mut self,
        name: impl Into<String>,
        view: impl Fn(&State) -> T + Send + Sync + 'static,
    ) {
        self.exposed.expose(&name.into(), view);
    }

    /// Like [`Self::expose`], for a value that is one of `variants`. Modules and formulas call each as `Debug` shows it.
    /// Any other value is a violation of the property that reads it.
    pub fn expose_enum<T: PartialEq + Debug + Send + Sync + 'static>(
        &mut self,
        name: impl Into<String>,
        variants: impl IntoIterator<Item = T>,
        view: impl Fn(&State) -> T + Send + Sync + 'static,
    ) {
        self.exposed.expose_enum(&name.into(), variants.into_iter().collect(), view);
    }

    /// The model's first initial state, for live code to fill in with [`State::set`] and show to a [`Monitor`].
    ///
    /// Such a state remembers each distinct value that it has held, unless that is a single byte. For a long run, prefer
    /// an observer [`over`](crate::Observer::over) a type of your own.
    ///
    /// # Errors
    /// If the model was put together wrongly, or has no initial state.
    pub fn live_state(&self) -> Result<State, Error> {
        self.problem()?.first_state().ok_or_else(|| Error::usage("the model has no initial state"))
    }

    /// Exposes `variable`, a [`Shared`], if it holds a `bool` or an integer.
    pub(crate) fn expose_if_primitive(&mut self, name: &str, variable: &dyn Any) {
        macro_rules! try_each {
            ($($ty:ty)*) => {$(
                if let Some(&variable) = variable.downcast_ref::<Shared<$ty>>() {
                    self.expose(name, move |state| state[variable]);
                }
            )*};
        }
        try_each!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
    }

    pub(crate) fn names(&self) -> Names {
        let mut names = self.exposed.clone();
        names.add_promela(&self.program);
        if let Some(system) = &self.system {
            names.add_modules(system);
        }
        names
    }
}

impl Module {
    /// A fresh run of this observer, for ordinary code to step. If it cannot be run, or an input is missing or outside its
    /// type, the step fails with that [`cause`](crate::Failure::cause).
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// use spin_dsl::Inputs;
    ///
    /// let mut monitor = module! { input n: int; define ok = n != 4; }.monitor();
    /// let failure = (0..9).find_map(|n| monitor.step(&Inputs::new().with("n", 2 * n)).err());
    /// assert_eq!(failure.unwrap().step, 2);
    /// ```
    pub fn monitor(&self) -> Monitor<Inputs> {
        Monitor::of_module(self.0.clone())
    }
}
