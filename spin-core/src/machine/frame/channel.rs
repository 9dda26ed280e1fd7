//! Sending and receiving.
//!
//! A send is [`Frame::start_send`], a [`Frame::put`] for each field, and [`Frame::send`]. A receive is [`Frame::queue`]
//! and [`Frame::find`], a [`Frame::field`] for each value to store, and [`Frame::finish_receive`].

use spin_lang::ir::{ChannelEnd, ChannelQuery, ChannelType};

use super::{Event, Frame, Outcome};
use crate::machine::fault::Fault;
use crate::machine::{Channel, Machine};

/// A live channel.
#[derive(Clone, Copy)]
pub struct Queue {
    pub(crate) number: i32,
    /// The proctype that declares it, if one does, and its index in that segment.
    declaration: (Option<u32>, u32),
    /// The offset of its buffer in the frame.
    pub(crate) at: usize,
    /// How many messages can be looked at: those in the buffer, or the one on offer.
    len: usize,
    capacity: usize,
    /// The number of fields in the receive or poll that looks at it, if taking a message with so many is a fault.
    miscount: Option<u32>,
}

/// A message that a receive or poll can see.
#[derive(Clone, Copy)]
pub struct Message {
    queue: Queue,
    index: usize,
}

impl Queue {
    #[inline(always)]
    fn ty(self, machine: &Machine) -> &ChannelType {
        let (proctype, index) = self.declaration;
        let segment = proctype.map_or(&machine.globals, |proctype| &machine.proctypes[proctype as usize].locals);
        &segment.channels[index as usize].ty
    }
}

impl Frame {
    #[inline(always)]
    pub(crate) fn locate(&mut self, number: i32) -> Option<Queue> {
        let index = (number as usize).wrapping_sub(1);
        match self.machine.globals.channels.get(index) {
            Some(channel) => Some(self.open(number, channel, (None, index as u32), 0)),
            None => self.locate_local(number),
        }
    }

    fn locate_local(&mut self, number: i32) -> Option<Queue> {
        let machine = &*self.machine;
        let mut index = (number as usize).wrapping_sub(1) - machine.globals.channels.len();
        for process in machine.processes(self.state()) {
            let channels = &machine.proctype(process).locals.channels;
            if let Some(channel) = channels.get(index) {
                let declaration = (Some(process.location.proctype as u32), index as u32);
                return Some(self.open(number, channel, declaration, process.locals));
            }
            index -= channels.len();
        }
        self.fail(Fault::NoChannel);
        None
    }

    #[inline(always)]
    fn open(&self, number: i32, channel: &Channel, declaration: (Option<u32>, u32), segment: usize) -> Queue {
        let (at, capacity) = (self.bases[0] + segment + channel.offset, channel.ty.capacity as usize);
        let len = if capacity == 0 { 0 } else { self.get(at, channel.ty.length) as usize };
        Queue { number, declaration, at, len, capacity, miscount: None }
    }

    /// `len`, `empty` and the rest.
    #[inline]
    pub fn query(&mut self, query: ChannelQuery, channel: i32) -> i32 {
        let Some(queue @ Queue { len, capacity, .. }) = self.locate(channel) else { return 0 };
        // Only a receiver can make `nempty` false, and only a sender `nfull`.
        let ends: &[_] = match query {
            ChannelQuery::NotEmpty => &[ChannelEnd::Receive],
            ChannelQuery::NotFull => &[ChannelEnd::Send],
            _ => &[ChannelEnd::Receive, ChannelEnd::Send],
        };
        self.use_ends(queue, ends);
        let full = capacity > 0 && len == capacity;
        match query {
            ChannelQuery::Len => len as i32,
            ChannelQuery::Empty => i32::from(len == 0),
            ChannelQuery::NotEmpty => i32::from(len != 0),
            ChannelQuery::Full => i32::from(full),
            ChannelQuery::NotFull => i32::from(!full),
        }
    }

    /// Begins a message for `channel`, unless that is full.
    #[inline]
    pub fn start_send(&mut self, channel: i32) -> Option<Queue> {
        self.outgoing.0 = channel;
        self.outgoing.1.clear();
        let queue = self.locate(channel)?;
        self.use_ends(queue, &[ChannelEnd::Send]);
        (queue.len < queue.capacity || queue.capacity == 0).then_some(queue)
    }

    /// Adds a field to the message.
    #[inline]
    pub fn put(&mut self, value: i32) {
        self.outgoing.1.push(value);
    }

    /// Sends the message, or offers it.
    pub fn send(&mut self, queue: Queue, sorted: bool) -> Outcome {
        let (ty, fields) = (queue.ty(&self.machine), &mut self.outgoing.1);
        if ty.fields.len() != fields.len() {
            let fault = Fault::FieldCount { expected: ty.fields.len(), found: fields.len() };
            self.fail(fault);
            return Outcome::Blocked;
        }
        let start = |index| queue.at + ty.message(index);
        let mut index = queue.len;
        if sorted {
            // As in SPIN, values are compared before they are cut to their fields.
            let stored =
                |index| ty.fields.iter().map(move |(offset, scalar)| (start(index) + *offset as usize, scalar));
            let is_larger = |&index: &usize| {
                stored(index).map(|(at, scalar)| scalar.width.load(&self.bytes, at)).gt(fields.iter().copied())
            };
            index = (0..queue.len).find(is_larger).unwrap_or(queue.len);
        }
        if index < queue.len {
            self.bytes.copy_within(start(index)..start(queue.len), start(index + 1));
        }

        let mut truncated = false;
        for (value, &(offset, scalar)) in fields.iter_mut().zip(&ty.fields) {
            truncated |= scalar.wrap(*value) != *value;
            *value = scalar.wrap(*value);
            if queue.capacity > 0 {
                scalar.width.store(&mut self.bytes, start(index) + offset as usize, *value);
            }
        }
        if queue.capacity > 0 {
            let offset = |index| start(index) - self.bases[0];
            self.log.read(offset(0), if sorted { offset(queue.len) - offset(0) } else { 0 });
            self.log.write(offset(index), offset(queue.len + 1) - offset(index));
            self.log.write(queue.at - self.bases[0], ty.length as usize);
            ty.length.store(&mut self.bytes, queue.at, queue.len as i32 + 1);
        }
        if let Some(events) = &mut self.events {
            events.push(Event::Sent { channel: queue.number, fields: fields.clone() });
        }
        if truncated {
            self.report().truncated = true;
        }
        if queue.capacity == 0 { Outcome::Offered } else { Outcome::Done }
    }

    /// The messages that a receive with this many `fields` can take from `channel`, unless there are none.
    #[inline]
    pub fn queue(&mut self, channel: i32, fields: usize, keep: bool) -> Option<Queue> {
        let mut queue = self.locate(channel)?;
        self.use_ends(queue, &[ChannelEnd::Receive]);
        if queue.capacity == 0 && keep {
            self.fail(Fault::RendezvousPoll);
            return None;
        }
        // While a rendezvous is on offer, it is the only message that anybody can take.
        if self.offer.0 != 0 {
            queue.len = usize::from(self.offer.0 == channel);
        }
        let expected = queue.ty(&self.machine).fields.len();
        queue.miscount = (fields > expected || fields < expected && !keep).then_some(fields as u32);
        (queue.len > 0).then_some(queue)
    }

    /// The messages that a poll with this many `fields` looks at. It may leave some fields out.
    #[inline]
    pub fn polled(&mut self, channel: i32, fields: usize) -> Option<Queue> {
        let queue = self.locate(channel)?;
        self.use_ends(queue, &[ChannelEnd::Receive, ChannelEnd::Send]);
        if queue.capacity == 0 {
            self.fail(Fault::RendezvousPoll);
            return None;
        }
        let expected = queue.ty(&self.machine).fields.len();
        Some(Queue { miscount: (fields > expected).then_some(fields as u32), ..queue })
    }

    /// The oldest message if it `matches`, or if `random`, the oldest that does. As in SPIN, a wrong number of fields is
    /// a fault only once a message matches.
    #[inline(always)]
    pub fn find(
        &mut self,
        queue: Option<Queue>,
        random: bool,
        mut matches: impl FnMut(&mut Self, Message) -> bool,
    ) -> Option<Message> {
        let queue = queue?;
        let candidates = if random { queue.len } else { queue.len.min(1) };
        let message = (0..candidates).map(|index| Message { queue, index }).find(|&message| matches(self, message))?;
        if let Some(found) = queue.miscount {
            self.fail(Fault::FieldCount { expected: queue.ty(&self.machine).fields.len(), found: found as usize });
            return None;
        }
        Some(message)
    }

    /// Whether one field of `message` has this `value`. A field that it lacks matches, so that [`Self::find`] faults.
    #[inline]
    pub fn has_field(&self, message: Message, field: usize, value: i32) -> bool {
        let queue = message.queue;
        queue.miscount.is_some() && field >= queue.ty(&self.machine).fields.len() || self.field(message, field) == value
    }

    /// One field of `message`.
    #[inline]
    pub fn field(&self, message: Message, field: usize) -> i32 {
        let Message { queue, index } = message;
        if queue.capacity == 0 {
            return self.offer.1[field];
        }
        let ty = queue.ty(&self.machine);
        let (offset, scalar) = ty.fields[field];
        self.get(queue.at + ty.message(index) + offset as usize, scalar.width)
    }

    /// Moves a message of a buffered channel from one position to another.
    pub(crate) fn move_message(&mut self, channel: i32, from: usize, to: usize) {
        let Some(queue) = self.locate(channel) else { return };
        let ty = queue.ty(&self.machine);
        let (start, size) = (|index| queue.at + ty.message(index), ty.message(1) - ty.message(0));
        let span = start(from.min(to))..start(from.max(to) + 1);
        self.log.read(span.start - self.bases[0], span.len());
        self.log.write(span.start - self.bases[0], span.len());
        let span = &mut self.bytes[span];
        if from < to { span.rotate_left(size) } else { span.rotate_right(size) }
    }

    /// Ends a receive, and removes `message` unless told to `keep` it.
    pub fn finish_receive(&mut self, message: Message, keep: bool) {
        let Message { queue, index } = message;
        let ty = queue.ty(&self.machine);
        if self.events.is_some() {
            let fields = (0..ty.fields.len()).map(|field| self.field(message, field)).collect();
            self.events.get_or_insert_default().push(Event::Received { channel: queue.number, fields, keep });
        }
        if queue.capacity > 0 && !keep {
            let start = |index| queue.at + ty.message(index);
            let offset = |index| start(index) - self.bases[0];
            self.log.read(offset(index + 1), offset(queue.len) - offset(index + 1));
            self.log.write(offset(index), offset(queue.len) - offset(index));
            self.log.write(queue.at - self.bases[0], ty.length as usize);
            if index + 1 < queue.len {
                self.bytes.copy_within(start(index + 1)..start(queue.len), start(index));
            }
            self.bytes[start(queue.len - 1)..start(queue.len)].fill(0);
            ty.length.store(&mut self.bytes, queue.at, queue.len as i32 - 1);
        }
    }
}
