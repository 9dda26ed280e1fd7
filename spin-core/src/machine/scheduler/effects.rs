//! Puts what one move did into the user's terms.

use std::collections::BTreeSet;

use spin_lang::ir::Storage;

use crate::machine::effect::{Effect, Transfer};
use crate::machine::frame::Event;
use crate::machine::state::State;
use crate::machine::values::WIDE;
use crate::machine::{Segment, Variable};

/// The messages, output and changes of the move from `before` to `after`, which recorded `events`, and
/// has changed the bytes at these `offsets`.
pub(super) fn effects(before: &State, events: &[Event], after: &State, offsets: &[usize]) -> Vec<Effect> {
    let told = events.iter().filter_map(|event| match event {
        Event::Sent { channel, fields } => transfer(after, *channel, fields, false).map(Effect::Sent),
        Event::Received { channel, fields, keep } => transfer(after, *channel, fields, *keep).map(Effect::Received),
        Event::Private | Event::Ticks(_) => None,
        Event::Told(effect) | Event::Cause(effect) => Some(effect.clone()),
    });
    let mut effects: Vec<_> = told.collect();

    let old_count = before.segments().count();
    for (pid, segment, base) in after.segments() {
        match pid {
            Some(pid) if pid + 1 >= old_count => effects.push(Effect::Started(after.process_name(pid))),
            _ => effects.extend(segment.variables_near(offsets, base).filter_map(|variable| {
                let has_changed = after.whole_value(variable, base) != before.whole_value(variable, base);
                let value = has_changed.then(|| after.show_variable(variable, base))?;
                Some(Effect::Changed { pid, name: variable.name.clone(), value })
            })),
        }
    }
    if after.segments().count() < old_count {
        effects.push(Effect::Ended);
    }
    effects
}

impl Segment {
    /// Its variables that may have a byte at one of some `offsets` in a state where it lies at `base`, in their order.
    fn variables_near(&self, offsets: &[usize], base: usize) -> impl Iterator<Item = &Variable> {
        let by_offset = self.by_offset.get_or_init(|| {
            let entry = |(index, it): (usize, &Variable)| {
                if let Storage::At(at) = it.storage { Some((at as usize, index)) } else { None }
            };
            Vec::from_iter(self.variables.iter().enumerate().filter_map(entry).collect::<BTreeSet<_>>())
        });
        let near =
            offsets.iter().filter_map(|at| at.checked_sub(base)).filter(|&at| at < self.image.len()).flat_map(|at| {
                by_offset[..by_offset.partition_point(|it| it.0 <= at)]
                    .iter()
                    .rev()
                    .take_while(move |it| it.0 + WIDE > at)
            });
        BTreeSet::from_iter(near.map(|it| it.1)).into_iter().map(|index| &self.variables[index])
    }
}

fn transfer(after: &State, number: i32, fields: &[i32], is_kept: bool) -> Option<Transfer> {
    let number = number as usize;
    let (channel, at) = after.machine().channels(after.bytes()).nth(number.checked_sub(1)?)?;
    Some(Transfer {
        channel: channel.name.clone(),
        number: Some(number),
        fields: after.show_fields(channel, fields.iter().copied()),
        is_rendezvous: channel.ty.capacity == 0,
        queued: after.messages(channel, at - channel.offset).count(),
        is_kept,
    })
}
