//! How locks, channels and processes order memory.
//!
//! Each passes views on: a release adds the process's view to what is kept under a [`Key`], and an acquire adds that to the
//! process's. [`Handle`](super::super::Handle) does so for every object, as its [`Synchronisation`] says. These hooks must
//! be called within an operation, so that they are not run again when it is answered from the log.

use super::history::{History, Thread};
use super::view::View;
use super::{Key, entry};
use crate::front::rust::{World, task};
use crate::machine::frame::Frame;

/// Which uses of an [`Object`](super::super::Object) order memory. Cloning a handle never does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Synchronisation {
    /// A look acquires, and a change acquires and releases, as in tokio's primitives.
    Always,
    /// A look does nothing, as a failed `try_lock` of std's does not.
    OnChange,
    /// Each drop of a handle releases, and the last acquires, as with an `Arc`.
    OnDrop,
    /// None, as with std's `Condvar`.
    Never,
}

/// Changes the history, unless no atomic or cell has been used.
#[inline]
fn if_started(world: &World, frame: &mut Frame, change: impl FnOnce(&mut History, usize)) {
    if world.weak_memory.cell().read(frame) != 0 {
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
    fn move_messages(&mut self, channel: u32, new: impl Fn(usize) -> Option<usize>) {
        self.objects.retain_mut(|(key, _)| {
            key.position_in(channel).is_none_or(|old| new(old).map(|new| *key = Key::message(channel, new)).is_some())
        });
        self.objects.sort_by_key(|(key, _)| *key);
    }
}

#[inline]
pub(in crate::front::rust) fn acquire(world: &World, frame: &mut Frame, key: Key) {
    if_started(world, frame, |history, thread| history.acquire(thread, key));
}

#[inline]
pub(in crate::front::rust) fn release(world: &World, frame: &mut Frame, key: Key) {
    if_started(world, frame, |history, thread| history.release(thread, key));
}

/// An object has been updated, which is no more than a look unless it `has_changed`.
#[inline]
pub(in crate::front::rust) fn update(
    world: &World,
    frame: &mut Frame,
    key: Key,
    synchronisation: Synchronisation,
    has_changed: impl FnOnce() -> bool,
) {
    if matches!(synchronisation, Synchronisation::Always | Synchronisation::OnChange) {
        if_started(world, frame, |history, thread| {
            let has_changed = has_changed();
            if has_changed || synchronisation == Synchronisation::Always {
                history.acquire(thread, key);
            }
            if has_changed {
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

/// A message has entered a `Chan` at this `position`.
#[inline]
pub(in crate::front::rust) fn send(world: &World, frame: &mut Frame, channel: u32, position: usize) {
    if_started(world, frame, |history, thread| {
        history.move_messages(channel, |old| Some(old + usize::from(old >= position)));
        history.release(thread, Key::message(channel, position));
    });
}

/// The first message has left a `Chan`, but for a copy that may be at some position now.
#[inline]
pub(in crate::front::rust) fn receive(world: &World, frame: &mut Frame, channel: u32, copy_at: Option<usize>) {
    if_started(world, frame, |history, thread| {
        history.acquire(thread, Key::message(channel, 0));
        history.move_messages(channel, |old| match old {
            0 => copy_at,
            _ => Some(old - usize::from(copy_at.is_none_or(|copy_at| old <= copy_at))),
        });
    });
}

/// The moving process has started the process `pid`, which may have had nothing to do.
pub(in crate::front::rust) fn spawn(world: &World, frame: &mut Frame, pid: usize) {
    if world.weak_memory.cell().read(frame) == 0 {
        return;
    }
    let is_finished = frame.process(pid as i32).is_some_and(|it| it.location.is_finished());
    if_started(world, frame, |history, parent| {
        if is_finished {
            return history.release(parent, Key::end(pid));
        }
        let child = Thread { pid: pid as u8, view: history.threads[parent].view.clone(), ..Thread::default() };
        history.threads.insert(history.threads.partition_point(|it| it.pid < child.pid), child);
    });
}

/// The moving process ends with this step.
pub(in crate::front::rust) fn finish(world: &World, frame: &mut Frame, is_spawned: bool) {
    if world.weak_memory.cell().read(frame) == 0 {
        return;
    }
    let (pid, flags) = (frame.pid, frame.locals()..frame.locals() + task::FLAGS + 1);
    let is_joinable = is_spawned && task::has_handle(frame.modify(flags));
    if_started(world, frame, |history, thread| {
        if is_joinable {
            history.release(thread, Key::end(pid));
        }
        history.threads.remove(thread);
    });
}

/// The moving process looks whether the process `pid` has ended. Until then that has released nothing.
pub(in crate::front::rust) fn join(frame: &mut Frame, pid: usize) {
    super::with_world(|world| acquire(world, frame, Key::end(pid)));
}

/// Nobody can do that any more.
pub(in crate::front::rust) fn detach(frame: &mut Frame, pid: usize) {
    super::with_world(|world| forget(world, frame, Key::end(pid)));
}
