//! How far behind the receivers of a [`watch`](super::watch) or [`broadcast`](super::broadcast) channel are.
//!
//! Tokio numbers its messages. Then no two states would be the same, so only the differences are kept here.

use spin_core::rust::{Handle, Object};

/// What a handle holds of such a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum End {
    Sender,
    /// A receiver, with the index of its cursor. A clone shares that until one of the two moves.
    Receiver(usize),
    /// A borrow of the value of a `watch`.
    Borrow,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ends {
    pub(super) senders: usize,
    pub(super) borrows: usize,
    cursors: Vec<Cursor>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Cursor {
    receivers: usize,
    unread: usize,
}

impl Ends {
    pub(super) fn receivers(&self) -> usize {
        self.cursors.iter().map(|cursor| cursor.receivers).sum()
    }

    pub(super) fn unread(&self, receiver: Option<End>) -> usize {
        self.cursors[index(receiver)].unread
    }

    pub(super) fn most_unread(&self) -> usize {
        self.cursors.iter().map(|cursor| cursor.unread).max().unwrap_or(0)
    }

    /// Counts one more `end`.
    pub(super) fn add(&mut self, end: End) -> End {
        match end {
            End::Sender => self.senders += 1,
            End::Borrow => self.borrows += 1,
            End::Receiver(index) => {
                self.cursors.resize(self.cursors.len().max(index + 1), Cursor::default());
                self.cursors[index].receivers += 1;
            }
        }
        end
    }

    pub(super) fn remove(&mut self, end: End) {
        match end {
            End::Sender => self.senders -= 1,
            End::Borrow => self.borrows -= 1,
            End::Receiver(index) if self.cursors[index].receivers > 1 => self.cursors[index].receivers -= 1,
            End::Receiver(index) => self.cursors[index] = Cursor::default(),
        }
        self.cursors.truncate(self.cursors.iter().rposition(|it| it.receivers > 0).map_or(0, |last| last + 1));
    }

    /// A new receiver, which has read everything.
    pub(super) fn subscribe(&mut self) -> End {
        self.add(End::Receiver(self.cursors.iter().position(|it| it.receivers == 0).unwrap_or(self.cursors.len())))
    }

    /// Leaves `receiver` with so many `unread`. Gives what it holds from now on.
    pub(super) fn seek(&mut self, receiver: Option<End>, unread: usize) -> End {
        let mut end = End::Receiver(index(receiver));
        if self.cursors[index(receiver)].receivers > 1 {
            self.remove(end);
            end = self.subscribe();
        }
        self.cursors[index(Some(end))].unread = unread;
        end
    }

    /// Gives each receiver one more to read, up to `most`.
    pub(super) fn announce(&mut self, most: usize) {
        self.cursors.iter_mut().filter(|it| it.receivers > 0).for_each(|it| it.unread = most.min(it.unread + 1));
    }
}

fn index(receiver: Option<End>) -> usize {
    let Some(End::Receiver(index)) = receiver else { unreachable!("only a receiver has a cursor") };
    index
}

/// The sending and the receiving end of a `channel` that the running step creates, and that has none yet.
#[track_caller]
pub(super) fn of_process<O: Object<Claim = End>>(mut channel: O) -> (Handle<O>, Handle<O>) {
    channel.duplicate(&End::Sender);
    channel.duplicate(&End::Receiver(0));
    let mut receiver = Handle::new(channel);
    receiver.claim = Some(End::Receiver(0));
    (receiver.claiming(End::Sender), receiver)
}

impl crate::Model {
    /// The sending and the receiving end of a `channel` of the model. Ends are counted as in [`mpsc`](super::mpsc).
    pub(super) fn ends<O: Object<Claim = End>>(&mut self, name: String, channel: O) -> (Handle<O>, Handle<O>) {
        let channel = self.shared(name, channel);
        (self.design.claim(channel, End::Sender), self.design.claim(channel, End::Receiver(0)))
    }
}
