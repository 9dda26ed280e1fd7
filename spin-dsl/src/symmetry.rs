//! Declaring that some processes of a [`Model`] are alike.

use spin_core::{ConfigError, Problem};
use spin_lang::ir::ProctypeId;

use crate::{Definition, Diagnostics, Error, Group, Model, Process};

/// Symmetry. A search for a safety property stores one state for all that differ only in which of some processes is
/// which. That changes no verdict, and a trace is still a run of the model.
impl Model {
    /// Adds `count` copies of a process, which start with the system. They have no pids for you to tell them apart by,
    /// so a property counts them.
    ///
    /// ```
    /// # use spin_dsl::{prelude::*, sync::Mutex};
    /// #[proctype]
    /// async fn worker(lock: Mutex<bool>) {
    ///     loop {
    ///         let mut guard = lock.lock().await;
    ///         label!(inside);
    ///         *guard = !*guard;
    ///     }
    /// }
    ///
    /// let mut model = Model::new();
    /// let lock = model.mutex("lock", false);
    /// let workers = model.spawn_symmetric(20, worker(lock));
    /// model.invariant("exclusion", move |s| s.count_at(workers, "inside") <= 1);
    /// let report = model.check();
    /// report.assert_holds();
    /// assert!(report.states() < 10);
    /// ```
    pub fn spawn_symmetric(&mut self, count: usize, process: Process<impl Definition<Output = ()>>) -> Group {
        self.design.spawn_symmetric(count, &process)
    }

    /// Declares that the processes of a Promela `proctype` are symmetric. If the model can tell them apart, as with
    /// `_pid`, its check is an error that shows where.
    ///
    /// ```
    /// # use spin_dsl::prelude::*;
    /// let mut model = promela! { byte lit; active [10] proctype lamp() { do :: lit++; lit-- od } };
    /// model.symmetric("lamp");
    /// model.invariant("bounded", |s| s.int("lit") <= 10);
    /// assert_eq!(model.check().states(), 11);
    /// assert_eq!(model.checker().reduce(false).run().states(), 1024);
    /// ```
    pub fn symmetric(&mut self, proctype: impl Into<String>) {
        let proctype = proctype.into();
        if !self.symmetric.contains(&proctype) {
            self.symmetric.push(proctype);
        }
    }

    pub(crate) fn add_symmetry_to(&self, problem: &mut Problem) -> Result<(), Error> {
        if self.symmetric.is_empty() {
            return Ok(());
        }
        if self.program.proctypes.is_empty() {
            return Err(Error::usage("`symmetric` is for Promela: in Rust, use `spawn_symmetric`"));
        }
        let known: Vec<_> = self.program.proctypes.iter().map(|proctype| proctype.name.to_string()).collect();
        let id = |name: &String| {
            let unknown = || ConfigError::Unknown { what: "proctype", name: name.clone(), known: known.clone() };
            let index = known.iter().position(|it| it == name).ok_or_else(|| Error::usage(unknown()))?;
            Ok(ProctypeId(index as u32))
        };
        let proctypes = self.symmetric.iter().map(id).collect::<Result<Vec<_>, Error>>()?;
        let mut list = Box::<spin_lang::Diagnostics>::default();
        let symmetry = self.program.symmetry(&proctypes, &mut list);
        if list.has_errors() {
            return Err(Error::Model(Diagnostics { list, sources: self.program.sources.clone() }));
        }
        problem.set_symmetry(&symmetry);
        Ok(())
    }
}
