//! Puts what one move did into the user's terms.

use crate::machine::effect::{Effect, Transfer};
use crate::machine::frame::Event;
use crate::machine::state::State;

/// The messages, output and changes of the move from `before` to `after`, which recorded `events`.
pub(crate) fn effects(before: &State, events: &[Event], after: &State) -> Vec<Effect> {
    let told = events.iter().filter_map(|event| match event {
        Event::Sent { channel, fields } => transfer(after, *channel, fields, false).map(Effect::Sent),
        Event::Received { channel, fields, keep } => transfer(after, *channel, fields, *keep).map(Effect::Received),
        Event::Private | Event::Ticks(_) => None,
        Event::Told(effect) => Some(effect.clone()),
    });
    let mut effects: Vec<_> = told.collect();

    let old_count = before.segments().count();
    for (pid, segment, base) in after.segments() {
        match pid {
            Some(pid) if pid + 1 >= old_count => effects.push(Effect::Started(after.process_name(pid))),
            _ => effects.extend(segment.variables.iter().filter_map(|variable| {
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
