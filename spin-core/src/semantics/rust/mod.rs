//! Models whose processes are Rust functions, and whose variables hold Rust values.
//!
//! `#[proctype]` cuts a function into closures, one for each step, and emits a [`Definition`] that hands them to a
//! [`Body`]. A [`Design`] lists the variables, channels and processes of a model, and assembles them into the same kind
//! of [`Machine`](super::Machine) that Promela becomes. `docs/rust-models-internals.md` tells the whole story.

mod abstraction;
mod assembly;
mod blocking;
mod body;
mod census;
mod chan;
mod context;
mod crash;
mod design;
mod each;
mod end;
mod group;
#[cfg(feature = "cluster")]
mod interning;
mod lineage;
mod local;
mod network;
mod object;
mod outline;
mod outside;
mod owner;
mod process;
pub mod resource;
mod route;
mod shared;
mod shuffle;
mod step;
mod task;
mod timer;
mod value;
mod world;

pub use self::abstraction::Abstract;
pub use self::blocking::{Awaitable, Blocking, Site};
pub use self::body::{Arm, Body, Citation};
pub use self::chan::{Chan, Receive, ReceiveOrClosed, Send};
pub(super) use self::context::Context;
pub use self::design::Design;
pub use self::each::Each;
pub use self::group::Group;
pub use self::local::{Borrowed, Local, Owned, Probe, ProbeBorrowed, ProbeOwned};
pub use self::network::{Faults, Link};
pub use self::object::{Handle, Object};
pub use self::outside::{Inspection, Outside, ProbeOpaque, ProbeShown};
pub use self::owner::{Owner, Owners};
pub use self::process::{Arguments, Definition, Pid, Process, Spawner, Stored};
pub use self::shared::{Shared, View};
pub(super) use self::shuffle::{Copies, Order, Shuffler};
pub use self::step::{Flow, Step, choose, choose_or_unwind, print};
pub(super) use self::task::has_handle;
pub use self::task::{Aborted, JoinHandle};
pub use self::timer::{Expired, Timer};
pub use self::value::Value;
pub(crate) use self::value::Values;
pub(super) use self::world::{TypeIndex, World, refuse_foreign_handle};
