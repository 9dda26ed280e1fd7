//! Building a [`Model`] in Rust.

use crate::{Chan, Definition, Model, Pid, Process, Shared, Value};

impl Model {
    /// A model with nothing in it yet, to be filled with [`proctype`](crate::proctype) processes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable that processes can share.
    pub fn shared<T: Value>(&mut self, name: impl Into<String>, initial: T) -> Shared<T> {
        self.shared_any(name, [initial])
    }

    /// Adds a shared variable that starts as any of `values`. Each is checked.
    pub fn shared_any<T: Value>(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = T>) -> Shared<T> {
        self.design.shared(name.into(), values.into_iter().collect())
    }

    /// Adds a channel that holds up to `capacity` messages. With 0 it is a rendezvous.
    pub fn chan<T: Value>(&mut self, name: impl Into<String>, capacity: usize) -> Chan<T> {
        self.design.chan(name.into(), capacity)
    }

    /// Adds a process, which starts with the system. A model can have up to 255.
    ///
    /// Its arguments are constants, so they need only be `Clone + Send + Sync`.
    pub fn spawn(&mut self, process: Process<impl Definition<Output = ()>>) -> Pid {
        self.design.spawn(process)
    }
}
