//! Channels of Rust values. Each is a Promela channel with one field, so the scheduler does the rendezvous.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;

use spin_lang::ir::ChannelQuery;

use super::blocking::{Performing, awaitable};
use super::context::in_step;
use super::context::{Rendezvous, record, with};
use super::faults::Conduit;
use super::memory::happens_before::{self, Edges};
use super::memory::{Key, Kind};
use super::operation::operation;
use super::provenance;
use super::shared::handle;
use super::value::Values;
use super::{Blocking, Value, context};
use crate::machine::dependencies;
use crate::machine::dependencies::Footprint;
use crate::machine::effect::{Effect, Transfer};
use crate::machine::frame::{Frame, Outcome};
use crate::machine::state::State;

/// A handle to a first-in, first-out channel. It comes from `Model::chan`.
///
/// Any number of processes may send and receive, and a handle may itself be sent. A channel of capacity 0 is a
/// rendezvous: a send and a receive happen together, as one step. A property reads `state[handle]`, a slice.
pub struct Chan<T> {
    pub(super) design: u32,
    pub(super) index: u32,
    pub(super) ty: PhantomData<fn() -> T>,
}

handle!(Chan);

impl<T: Value> Chan<T> {
    /// Sends `message` once there is room, or on a rendezvous channel, once a receiver takes it.
    ///
    /// # Panics
    /// When awaited, if the channel is closed, or is closed during the wait.
    pub fn send(self, message: T) -> Send<T> {
        Send { channel: self, message }
    }

    /// Takes the oldest message, once there is one.
    pub fn recv(self) -> Receive<T> {
        Receive { channel: self }
    }

    /// Takes the oldest message, or gives `None` once the channel is closed and empty.
    pub fn recv_or_closed(self) -> ReceiveOrClosed<T> {
        ReceiveOrClosed(self.recv())
    }

    /// Allows no more sends. The messages in the channel can still be received.
    #[track_caller]
    pub fn close(self) {
        let closed = self.closed();
        operation(|| {
            context::frame(|frame| closed.write(frame, 1));
            in_step(|frame, world| happens_before::order(world, frame, self.memory_key(), Edges::Release));
            record(|| Effect::Noted(format!("closes {self:?}")));
        });
    }

    /// Whether [`Self::close`] has been called.
    #[track_caller]
    pub fn is_closed(self) -> bool {
        let closed = self.closed();
        operation(|| {
            in_step(|frame, world| {
                happens_before::order(world, frame, self.memory_key(), Edges::Acquire);
                closed.read(frame) != 0
            })
        })
    }

    /// Sends `message` if there is room.
    ///
    /// # Errors
    /// Gives the message back if the channel is full or closed.
    ///
    /// # Panics
    /// On a rendezvous channel, where the answer depends on other processes. Use `select!` with an `else` arm.
    #[track_caller]
    pub fn try_send(self, message: T) -> Result<(), T> {
        self.assert_buffered("try_send");
        operation(|| if self.is_closed() { Err(message) } else { self.put(message) })
    }

    /// Takes the oldest message, if there is one.
    ///
    /// # Panics
    /// On a rendezvous channel, where the answer depends on other processes. Use `select!` with an `else` arm.
    #[track_caller]
    pub fn try_recv(self) -> Option<T> {
        self.assert_buffered("try_recv");
        operation(|| self.recv().attempt())
    }

    /// The number of messages in the channel.
    #[track_caller]
    pub fn len(self) -> usize {
        operation(|| {
            self.use_whole();
            self.query(ChannelQuery::Len)
        })
    }

    /// Whether the channel holds no message, as a rendezvous channel never does.
    #[track_caller]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether a buffered channel has no room.
    #[track_caller]
    pub fn is_full(self) -> bool {
        operation(|| {
            self.use_whole();
            self.query(ChannelQuery::Full) != 0
        })
    }

    #[track_caller]
    fn query(self, query: ChannelQuery) -> usize {
        self.operate(|frame, _| provenance::read(frame.query(query, self.number()))) as usize
    }

    /// Makes the step conflict with every other use of the channel.
    #[track_caller]
    fn use_whole(self) {
        self.operate(|frame, _| frame.log.add_resources(Footprint::writing(dependencies::channel(self.number()))));
    }

    /// Makes the step conflict only with uses of the same `end`, unless the channel is a rendezvous.
    fn use_end(self, end: Footprint) {
        let has_buffer = self.operate(|frame, _| {
            frame.log.add_resources(end);
            frame.machine.globals.channels[self.index as usize].ty.capacity > 0
        });
        if !has_buffer {
            self.use_whole();
        }
    }

    fn memory_key(self) -> Key {
        Key::new(Kind::Chan, self.index)
    }

    fn number(self) -> i32 {
        self.index as i32 + 1
    }

    #[inline]
    #[track_caller]
    fn operate<R>(self, code: impl FnOnce(&mut Frame, &Values<T>) -> R) -> R {
        context::operate(self.design, |world| {
            context::frame(|frame| code(frame, world.values(world.channels[self.index as usize].1)))
        })
    }

    #[track_caller]
    fn assert_buffered(self, method: &str) {
        let capacity = |frame: &mut Frame| frame.machine.globals.channels[self.index as usize].ty.capacity;
        let capacity = context::operate(self.design, |_| context::frame(capacity));
        assert!(capacity > 0, "`{method}` needs a buffer, and `{self:?}` has none: use `select!` with an `else` arm");
    }

    #[track_caller]
    fn closed(self) -> super::world::Cell {
        context::operate(self.design, |world| world.closed[self.index as usize])
    }

    #[track_caller]
    fn conduit(self) -> Conduit {
        context::operate(self.design, |world| world.conduits[self.index as usize])
    }

    /// Sends `message` if there is room, with whatever fault the channel allows.
    fn put(self, message: T) -> Result<(), T> {
        if self.query(ChannelQuery::Full) != 0 {
            self.use_whole();
            return Err(message);
        }
        let conduit = self.conduit();
        let ahead = self.query(ChannelQuery::Len);
        let end = dependencies::sending(self.number());
        self.use_end(if conduit.forgets_order() { Footprint::reading(end) } else { Footprint::writing(end) });
        if conduit.loses() {
            record(|| {
                Effect::Lost(Transfer {
                    channel: format!("{self:?}"),
                    number: Some(self.number() as usize),
                    fields: vec![format!("{message:?}")],
                    is_rendezvous: false,
                    queued: ahead,
                    is_kept: false,
                })
            });
            return Ok(());
        }
        self.append(message)?;
        let overtaken = conduit.overtakes(ahead);
        in_step(|frame, world| happens_before::send(world, frame, self.memory_key(), ahead - overtaken));
        if overtaken > 0 {
            context::frame(|frame| frame.move_message(self.number(), ahead, ahead - overtaken));
            record(|| Effect::Noted(format!("{self:?} lets it overtake {overtaken}")));
        }
        Ok(())
    }

    fn append(self, message: T) -> Result<(), T> {
        self.operate(|frame, values| {
            let Some(queue) = frame.start_send(self.number()) else { return Err(message) };
            assert!(
                with(|it| it.rendezvous != Rendezvous::Offered),
                "a step cannot send after it has offered a rendezvous"
            );
            frame.put(values.encode(message));
            if frame.send(queue, false) == Outcome::Offered {
                with(|it| it.rendezvous = Rendezvous::Offered);
            }
            Ok(())
        })
    }
}

impl<T> fmt::Debug for Chan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = context::try_world(|world| Some(world.channels.get(self.index as usize)?.0.clone()));
        f.write_str(&name.unwrap_or_else(|| format!("Chan({})", self.index)))
    }
}

impl<T: Value> Index<Chan<T>> for State {
    type Output = [T];

    fn index(&self, channel: Chan<T>) -> &[T] {
        let world = self.machine().world();
        world.check_owner(channel.design);
        self.note_look(Footprint::writing(dependencies::channel(channel.number())));
        let values = world.values::<T>(world.channels[channel.index as usize].1);
        let messages = self.messages(&self.machine().globals.channels[channel.index as usize], 0);
        world.values_of::<Vec<T>>().keep(messages.flatten().map(|code| values.get(code).into_owned()).collect())
    }
}

/// The operation of [`Chan::send`].
#[must_use = "nothing is sent until this is awaited"]
pub struct Send<T> {
    channel: Chan<T>,
    message: T,
}

impl<T: Value> Blocking for Send<T> {
    type Output = ();

    fn attempt(self) -> Option<()> {
        operation(|| {
            assert!(!self.channel.is_closed(), "`{:?}` is closed, so nothing can be sent on it", self.channel);
            self.channel.put(self.message).ok()
        })
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("`{:?}` to take a message", self.channel))
    }
}

/// The operation of [`Chan::recv`].
#[must_use = "nothing is received until this is awaited"]
pub struct Receive<T> {
    channel: Chan<T>,
}

impl<T: Value> Receive<T> {
    fn take(self) -> Option<T> {
        let channel = self.channel;
        channel.use_end(Footprint::writing(dependencies::receiving(channel.number())));
        let copy_at =
            channel.query(ChannelQuery::Len).checked_sub(1).and_then(|others| channel.conduit().duplicates(others));
        let value = channel.operate(|frame, values| {
            let queue = frame.queue(channel.number(), 1, false);
            let message = frame.find(queue, false, |_, _| true)?;
            if frame.offer.0 != 0
                && with(|it| std::mem::replace(&mut it.rendezvous, Rendezvous::Accepted)) != Rendezvous::None
            {
                return None;
            }
            let value = values.get(provenance::read(frame.field(message, 0))).into_owned();
            frame.finish_receive(message, copy_at.is_some());
            Some(value)
        })?;
        in_step(|frame, world| happens_before::receive(world, frame, channel.memory_key(), copy_at));
        if let Some(position) = copy_at {
            // The copy is a clone like the user's, so that a channel end in it is counted.
            let copy = value.clone();
            context::frame(|frame| {
                drop(copy);
                frame.move_message(channel.number(), 0, position);
            });
            record(|| Effect::Noted(format!("{channel:?} duplicates it")));
        }
        Some(value)
    }
}

impl<T: Value> Blocking for Receive<T> {
    type Output = T;

    fn attempt(self) -> Option<T> {
        operation(|| {
            self.channel.use_whole();
            self.take()
        })
    }

    fn attempt_or_wait(self) -> Option<T> {
        operation(|| self.take())
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("a message on `{:?}`", self.channel))
    }
}

/// The operation of [`Chan::recv_or_closed`].
#[must_use = "nothing is received until this is awaited"]
pub struct ReceiveOrClosed<T>(Receive<T>);

impl<T: Value> Blocking for ReceiveOrClosed<T> {
    type Output = Option<T>;

    fn attempt(self) -> Option<Option<T>> {
        operation(|| {
            self.0.channel.use_whole();
            self.attempt_or_wait()
        })
    }

    fn attempt_or_wait(self) -> Option<Option<T>> {
        let channel = self.0.channel;
        operation(|| if channel.is_closed() && channel.is_empty() { Some(None) } else { self.0.take().map(Some) })
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("a message on `{:?}`, or for it to be closed", self.0.channel))
    }
}

awaitable!([T: Value] Send<T>, [T: Value] Receive<T>, [T: Value] ReceiveOrClosed<T>);
