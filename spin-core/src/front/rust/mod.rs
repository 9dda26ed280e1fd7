//! Models whose processes are Rust functions, and whose variables hold Rust values.
//!
//! `#[proctype]` cuts a function into closures, one for each step, and emits a [`Definition`] that hands them to a
//! [`Body`]. A [`Design`] lists the variables, channels and processes of a model, and assembles them into the same kind
//! of [`Machine`](crate::machine::Machine) that Promela becomes. `docs/rust-models-internals.md` tells the whole story.

mod abstraction;
mod arm;
mod assembly;
mod blocking;
mod body;
mod call;
mod census;
mod chan;
mod combinator;
mod context;
mod crash;
mod debug_text;
mod design;
mod each;
mod edge;
mod end;
pub(crate) mod events;
mod faults;
mod fiber;
mod front_end;
mod group;
mod guard;
mod heap;
mod interning;
mod invocation;
mod keywords;
mod lineage;
mod loan;
mod local;
mod log;
pub mod memory;
mod network;
mod object;
mod operation;
mod outline;
mod outside;
mod owner;
mod process;
mod provenance;
pub mod resource;
mod route;
mod select;
mod shared;
mod spawn;
mod step;
mod symmetry;
mod task;
mod timer;
mod transaction;
pub(crate) mod value;
mod world;

pub use spin_engine::hash::digest;

pub use self::abstraction::Abstract;
pub use self::arm::{ActiveOperand, ArmKind, ArmSite, Operand, Passive, PassiveOperand, Slot};
pub use self::blocking::{Await, AwaitFuture, Blocking, Budget, Performing, keep_waiting, may_be_dropped, may_suspend};
pub use self::body::{Arm, Body, Citation};
pub use self::call::Call;
pub use self::chan::{Chan, Receive, ReceiveOrClosed, Send};
pub use self::combinator::{Combinator, Order, Pollable};
pub use self::context::record;
pub use self::design::Design;
pub use self::each::Each;
pub use self::events::Events;
pub use self::faults::{Faults, Link};
pub use self::fiber::{Polls, PollsOther, is_probing, must_yield};
pub use self::group::Group;
pub use self::guard::Dirt;
pub use self::invocation::{invoke, respond};
pub use self::keywords::{
    Atomic, EditionProbe, Test, arbitrary, choose, choose_among, first, next_call, next_statement, or_unwind, picked,
    print, unseen_statements,
};
pub use self::loan::Loan;
pub use self::local::{Borrowed, Local, Owned, Probe, ProbeBorrowed, ProbeOwned};
pub use self::log::Retry;
pub use self::network::{Delivery, Network, Node, Peer, PeerNetwork, PeerSet, hash_of_key};
pub use self::object::{Handle, Object, change_tokens};
pub use self::operation::{may_write, operation, operation_at, refuse_here};
pub use self::outside::{Inspection, ProbeOpaque, ProbeShown, UseSite};
pub use self::owner::{Owner, Owners, is_renaming};
pub use self::process::{Arguments, Definition, Pid, Process, Stored, Termination};
pub use self::select::ArmKinds;
pub use self::shared::{Shared, SharedParameter};
pub use self::step::{Flow, Step};
pub(crate) use self::symmetry::{Copies, Permutation, Permuter};
pub use self::task::{Aborted, JoinHandle};
pub use self::timer::{Expired, Timer};
pub use self::value::Value;
pub(crate) use self::world::World;
use self::world::refuse_foreign_handle;
