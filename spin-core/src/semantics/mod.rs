//! What a model means. Everything here lies below [`TransitionSystem`](crate::system::TransitionSystem).
//!
//! A front end supplies a [`Machine`]: automata whose edges carry [`Code`]. The scheduler alone decides which edges
//! may fire, so rendezvous, `atomic`, `timeout`, `unless` and priorities mean the same for every front end.

mod audit;
mod channel;
mod choices;
pub(crate) mod circuit;
mod condition;
mod coverage;
mod edits;
mod effects;
mod evaluator;
mod explain;
mod fairness;
mod fault;
mod frame;
mod machine;
mod memo;
pub(crate) mod modules;
mod process;
mod promela;
mod reader;
mod reduce;
mod reservation;
mod run;
pub mod rust;
mod scene;
mod scheduler;
mod spread;
mod time_lock;
mod touched;
mod trace_block;
mod turns;
mod view;

pub use self::channel::{Message, Queue};
pub(crate) use self::explain::{
    Arrival, Culprit, Entry, Menu, Script, explain, explain_failure, explain_run, explain_states,
};
pub(crate) use self::fairness::{Duties, Steps};
pub use self::fault::Fault;
pub use self::frame::{Code, Frame, Native, Outcome};
pub use self::machine::Machine;
pub use self::reader::{Predicate, Proposition};
pub(crate) use self::reader::{Prospect, Reader};
pub(crate) use self::reduce::{Reduction, Sight};
pub(crate) use self::run::{Hop, Hops, Run};
pub(crate) use self::scheduler::Scheduler;
pub(crate) use self::time_lock::{TimeLockSearch, Timing, describe_time_lock};
pub use self::view::State;
pub(crate) use self::view::no_variable;
