//! Undoes a part of a command: an operation that was tried, and could not go ahead.

use super::Frame;

/// What a frame was like before that part.
pub(crate) struct Checkpoint {
    state: Vec<u8>,
    len: usize,
    events: usize,
    writes: usize,
    met_due_timer: bool,
}

impl Frame {
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        let (events, met_due_timer) = (self.events.as_ref().map_or(0, Vec::len), self.signals.met_due_timer);
        Checkpoint { state: self.state().to_vec(), len: self.len, events, writes: self.log.writes(), met_due_timer }
    }

    /// What has been read since the `checkpoint` stays in the log, since it has decided that the part is undone.
    pub(crate) fn roll_back(&mut self, checkpoint: &Checkpoint) {
        self.bytes.truncate(self.bases[0]);
        self.bytes.extend_from_slice(&checkpoint.state);
        (self.len, self.signals.met_due_timer) = (checkpoint.len, checkpoint.met_due_timer);
        if let Some(events) = &mut self.events {
            events.truncate(checkpoint.events);
        }
        self.log.forget_writes_after(checkpoint.writes);
    }
}
