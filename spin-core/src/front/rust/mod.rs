//! Models whose processes are Rust functions, and whose variables hold Rust values.
//!
//! `#[proctype]` cuts a function into closures, one for each step, and emits a [`Definition`] that hands them to a
//! [`Body`]. A [`Design`] lists the variables, channels and processes of a model, and assembles them into the same kind
//! of [`Machine`](crate::machine::Machine) that Promela becomes. `docs/rust-models-internals.md` tells the whole story.

pub(crate) mod abstraction;
pub(crate) mod assembly;
pub(crate) mod blocking;
pub(crate) mod body;
pub(crate) mod census;
pub(crate) mod chan;
pub(crate) mod context;
pub(crate) mod crash;
mod debug_text;
pub(crate) mod design;
pub(crate) mod each;
pub(crate) mod end;
mod front_end;
pub(crate) mod group;
pub(crate) mod interning;
pub(crate) mod lineage;
pub(crate) mod local;
pub(crate) mod network;
pub(crate) mod object;
pub(crate) mod outline;
pub(crate) mod outside;
pub(crate) mod owner;
pub(crate) mod process;
pub mod resource;
pub(crate) mod route;
pub(crate) mod shared;
pub(crate) mod step;
pub(crate) mod symmetry;
pub(crate) mod task;
pub(crate) mod timer;
pub(crate) mod value;
pub(crate) mod world;

pub use self::abstraction::Abstract;
pub use self::blocking::{Awaitable, Blocking, Site};
pub use self::body::{Arm, Body, Citation};
pub use self::chan::{Chan, Receive, ReceiveOrClosed, Send};
pub use self::design::Design;
pub use self::each::Each;
pub use self::group::Group;
pub use self::local::{Borrowed, Local, Owned, Probe, ProbeBorrowed, ProbeOwned};
pub use self::network::{Faults, Link};
pub use self::object::{Handle, Object};
pub use self::outside::{Inspection, ProbeOpaque, ProbeShown, UseSite};
pub use self::owner::{Owner, Owners};
pub use self::process::{Arguments, Definition, Pid, Process, Spawner, Stored};
pub use self::shared::{Shared, View};
pub use self::step::{Flow, Step, choose, choose_or_unwind, print};
pub(crate) use self::symmetry::{Copies, Permutation, Permuter};
pub use self::task::{Aborted, JoinHandle};
pub use self::timer::{Expired, Timer};
pub use self::value::Value;
pub(crate) use self::world::{World, refuse_foreign_handle};
