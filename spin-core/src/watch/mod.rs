//! Properties as wrappers of a [`TransitionSystem`](crate::system::TransitionSystem), so that no engine knows of them.

mod bounds;
mod states;

pub(crate) use self::bounds::{Bound, Bounds};
pub(crate) use self::states::{Probe, Probed, Scope};
