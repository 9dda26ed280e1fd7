//! How locks, channels and processes order memory.
//!
//! Each passes views on: a release adds the process's view to what is kept under a [`Key`], and an acquire adds that to the
//! process's. A [`Handle`] does so for its object, as the [`Synchronisation`] of that says, so most primitives have no
//! code for it. All here must be called within an operation, so that it is skipped when that is answered from the log.

use super::history::{History, Thread};
use super::view::View;
use super::{Key, Kind, entry, in_step, with_world};
use crate::front::rust::{Handle, Object, Owner, World, task};
use crate::machine::frame::Frame;

/// Which uses of an [`Object`] order memory. Cloning a handle never does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Synchronisation {
    /// A look acquires, and a change acquires and releases, as in tokio's `mpsc`.
    Always,
    /// A change acquires and releases, and a look does nothing, as with a failed `try_lock` of std's.
    OnChange,
    /// A change acquires, and giving up a claim releases, as with std's `RwLock`.
    OnClaim,
    /// Each drop of a handle releases, and the last acquires, as with an `Arc`.
    OnDrop,
    /// None, as with std's `Condvar`, unless the primitive names an [`Outlet`].
    Never,
}

/// One of the views that are kept for an object, for a primitive that says itself which uses order which.
#[derive(Clone, Copy)]
pub enum Outlet {
    /// The one that its [`Synchronisation`] uses.
    Main,
    /// That of the message at this position. An object with no messages may give the numbers any meaning.
    Nth(usize),
}

impl Outlet {
    pub(in crate::front::rust) fn of(self, object: Key) -> Key {
        match self {
            Self::Main => object,
            Self::Nth(position) => object.message(position),
        }
    }
}

/// Whether something acquires, and whether it then releases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::front::rust) enum Edges {
    Neither,
    Acquire,
    Release,
    Both,
}

impl Synchronisation {
    pub(in crate::front::rust) fn of_look(self) -> Edges {
        if self == Self::Always { Edges::Acquire } else { Edges::Neither }
    }

    pub(in crate::front::rust) fn of_change(self) -> Edges {
        match self {
            Self::Always | Self::OnChange => Edges::Both,
            Self::OnClaim => Edges::Acquire,
            Self::OnDrop | Self::Never => Edges::Neither,
        }
    }

    pub(in crate::front::rust) fn of_giving_up(self) -> Edges {
        if self == Self::OnClaim { Edges::Release } else { self.of_change() }
    }

    pub(in crate::front::rust) fn of_drop(self, is_last: bool) -> Edges {
        match self {
            Self::OnDrop if is_last => Edges::Acquire,
            Self::OnDrop => Edges::Release,
            _ => Edges::Neither,
        }
    }
}

impl<O: Object> Handle<O> {
    /// Has all that the process has done happen before each later [`Self::order_acquire`] of this `outlet`.
    pub fn order_release(&self, outlet: Outlet) {
        in_step(|frame, world| order(world, frame, outlet.of(self.memory_key()), Edges::Release));
    }

    /// See [`Self::order_release`].
    pub fn order_acquire(&self, outlet: Outlet) {
        in_step(|frame, world| order(world, frame, outlet.of(self.memory_key()), Edges::Acquire));
    }
}

/// These give each message of a queue a view of its own, so that a receiver learns nothing from later sends.
impl<O: Object> Handle<O> {
    /// Goes with the change that puts a message at this `position`.
    pub fn order_send(&self, position: usize) {
        in_step(|frame, world| send(world, frame, self.memory_key(), position));
    }

    /// Goes with the change that leaves only the first `count` positions.
    pub fn order_truncation(&self, count: usize) {
        let kept = |position| (position < count).then_some(position);
        in_step(|frame, world| if_started(world, frame, |history, _| history.move_messages(self.memory_key(), kept)));
    }

    /// Like [`Self::update`], for a `change` that may take the first message. If it fails, it orders nothing.
    pub fn dequeue<R, E>(&self, change: impl FnOnce(&mut O) -> Result<R, E>) -> Result<R, E> {
        let (key, result) = (self.memory_key(), self.change_with(Edges::Neither, change));
        if result.is_ok() {
            in_step(|frame, world| {
                receive(world, frame, key, None);
                order(world, frame, key, Edges::Release);
            });
        }
        result
    }
}

/// Goes with an `unpark` of `thread`.
pub fn order_unpark(thread: &Owner) {
    in_step(|frame, world| order(world, frame, Key::new(Kind::Token, thread.pid().into()), Edges::Release));
}

/// Goes where the moving process takes its token for `park`.
pub fn order_waking() {
    in_step(|frame, world| take(world, frame, Key::new(Kind::Token, frame.pid as u32)));
}

/// Runs `look`, which is only for a trace and so must not acquire.
pub(in crate::front::rust) fn unordered<R>(look: impl FnOnce() -> R) -> R {
    let (cell, code) = in_step(|frame, world| (world.weak_memory.cell(), world.weak_memory.cell().read(frame)));
    let result = look();
    in_step(|frame, _| {
        if code != 0 {
            cell.write(frame, code);
        }
    });
    result
}

/// Changes the history, unless no atomic or cell has been used.
#[inline]
fn if_started(world: &World, frame: &mut Frame, change: impl FnOnce(&mut History, usize)) {
    if world.weak_memory.has_started(frame) {
        super::change(world, frame, |history, thread, _| {
            history.threads[thread].go_to(None);
            change(history, thread);
        });
    }
}

impl History {
    fn acquire(&mut self, thread: usize, key: Key) {
        self.threads[thread].view.join(entry(&mut self.objects, key, View::default));
    }

    fn release(&mut self, thread: usize, key: Key) {
        entry(&mut self.objects, key, View::default).join(&self.threads[thread].view);
    }

    /// Moves the view of each message of a `channel` to its `new` position, or drops it.
    fn move_messages(&mut self, channel: Key, new: impl Fn(usize) -> Option<usize>) {
        self.objects.retain_mut(|(key, _)| {
            key.position_in(channel).is_none_or(|old| new(old).map(|new| *key = channel.message(new)).is_some())
        });
        self.objects.sort_by_key(|(key, _)| *key);
    }
}

#[inline]
pub(in crate::front::rust) fn order(world: &World, frame: &mut Frame, key: Key, edges: Edges) {
    if edges != Edges::Neither {
        if_started(world, frame, |history, thread| {
            if edges != Edges::Release {
                history.acquire(thread, key);
            }
            if edges != Edges::Acquire {
                history.release(thread, key);
            }
        });
    }
}

/// The object is gone, and another may get its `key`.
#[inline]
pub(in crate::front::rust) fn forget(world: &World, frame: &mut Frame, key: Key) {
    if_started(world, frame, |history, _| history.forget(key));
}

/// Acquires what is kept under `key`, which nobody else can.
fn take(world: &World, frame: &mut Frame, key: Key) {
    if_started(world, frame, |history, thread| {
        history.acquire(thread, key);
        history.forget(key);
    });
}

/// A message has entered a `channel` at this `position`.
#[inline]
pub(in crate::front::rust) fn send(world: &World, frame: &mut Frame, channel: Key, position: usize) {
    if_started(world, frame, |history, thread| {
        history.move_messages(channel, |old| Some(old + usize::from(old >= position)));
        history.release(thread, channel.message(position));
    });
}

/// The first message has left a `channel`, but for a copy that may be at some position now.
#[inline]
pub(in crate::front::rust) fn receive(world: &World, frame: &mut Frame, channel: Key, copy_at: Option<usize>) {
    if_started(world, frame, |history, thread| {
        history.acquire(thread, channel.message(0));
        history.move_messages(channel, |old| match old {
            0 => copy_at,
            _ => Some(old - usize::from(copy_at.is_none_or(|copy_at| old <= copy_at))),
        });
    });
}

/// The moving process has started the process `pid`, which may have had nothing to do.
pub(in crate::front::rust) fn spawn(world: &World, frame: &mut Frame, pid: usize) {
    if !world.weak_memory.has_started(frame) {
        return;
    }
    let is_finished = frame.process(pid as i32).is_some_and(|it| it.location.is_finished());
    if_started(world, frame, |history, parent| {
        if is_finished {
            return history.release(parent, Key::new(Kind::End, pid as u32));
        }
        let child = Thread { pid: pid as u8, view: history.threads[parent].view.clone(), ..Thread::default() };
        history.threads.insert(history.threads.partition_point(|it| it.pid < child.pid), child);
    });
}

/// The moving process ends with this step.
pub(in crate::front::rust) fn finish(world: &World, frame: &mut Frame, is_spawned: bool) {
    if !world.weak_memory.has_started(frame) {
        return;
    }
    let (pid, flags) = (frame.pid, frame.locals()..frame.locals() + task::FLAGS + 1);
    let is_joinable = is_spawned && task::has_handle(frame.modify(flags));
    if_started(world, frame, |history, thread| {
        if is_joinable {
            history.release(thread, Key::new(Kind::End, pid as u32));
        }
        history.threads.remove(thread);
    });
}

/// The moving process joins the process `pid`.
pub(in crate::front::rust) fn join(pid: usize) {
    in_step(|frame, world| take(world, frame, Key::new(Kind::End, pid as u32)));
}

/// The handle of the process `pid` is gone, so nobody can join it any more.
pub(in crate::front::rust) fn detach(frame: &mut Frame, pid: usize) {
    with_world(|world| forget(world, frame, Key::new(Kind::End, pid as u32)));
}
