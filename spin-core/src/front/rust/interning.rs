//! Whether the states of a Rust model mean the same in another process. They do unless they refer to interned values,
//! since each process numbers those in the order in which it meets them.

use super::World;
use super::heap::Bucket;
use super::log::Log;
use super::resource::Parked;
use crate::machine::{Machine, TypeIndex};

impl Machine {
    /// A part of the states that is declared to hold interned values, in the user's terms.
    pub(crate) fn interned_part(&self) -> Option<String> {
        let world = self.try_world()?;
        let holds =
            |name: String, ty: TypeIndex| Some(format!("{name} holds `{}`", world.any_values(ty).interned_type()?));
        let variables = world.variables.iter().map(|it| (format!("`{}`", it.name), it.cell.ty));
        let channels = world.channels.iter().map(|(name, ty)| (format!("the channel `{name}`"), *ty));
        // Named locals go first, since a temporary is often only a copy of one.
        let named = world.slots.iter().filter_map(|it| Some((format!("the local `{}`", it.name?), it.cell()?.ty)));
        let temporaries = world.slots.iter().filter_map(|it| Some(("a temporary".to_owned(), it.cell()?.ty)));
        let in_loop = |&super::each::Loop { proctype, .. }: &_| {
            format!("a `for` loop that takes steps in `{}` keeps its items as one", self.proctypes[proctype].name)
        };
        (variables.chain(channels).chain(named).chain(temporaries))
            .find_map(|(name, ty)| holds(name, ty))
            .or_else(|| world.loops.first().map(in_loop))
    }

    /// What steps have interned that no part is declared to hold. These tables start with just the empty list.
    pub(crate) fn interned_since(&self) -> Option<String> {
        let world: &World = self.try_world()?;
        if world.values_of::<Bucket>().count() > 1 {
            Some("a process has created a lock, a channel or the like".to_owned())
        } else if world.weak_memory.has_ever_started(world) {
            Some("a process has used an atomic or a fence".to_owned())
        } else if world.values_of::<Log>().count() > 1 {
            Some("a statement has several operations, whose results are kept between its steps".to_owned())
        } else {
            (world.values_of::<Vec<Parked>>().count() > 1).then(|| "a process holds a guard".to_owned())
        }
    }
}
