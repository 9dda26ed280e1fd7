//! A solver's process, which never holds up its caller and never outlives its handle.
//!
//! `easy-smt` builds and prints the terms, but the pipes are ours: it blocks on a solver that it gives no way to kill,
//! and passes over output that it cannot parse. Each pipe has a thread, since a stuck solver stops reading too.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::reply::Reply;

/// How much of a solver's standard error is kept to explain its end.
const MAX_LAST_WORDS: u64 = 1000;

/// How long a solver that has closed its output may take to close the rest.
const FAREWELL: Duration = Duration::from_millis(500);

pub(super) struct Process {
    child: Child,
    input: Sender<String>,
    replies: Receiver<io::Result<Reply>>,
    last_words: Receiver<String>,
    /// Whether it has yet to answer, or has never done so.
    busy: bool,
}

impl Process {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), mut stderr) = pipes.expect("all three are piped");
        let (input, texts) = mpsc::channel::<String>();
        let ((reply, replies), (say, last_words)) = (mpsc::sync_channel(0), mpsc::channel());
        let process = Self { child, input, replies, last_words, busy: true };

        let mut stdout = BufReader::new(stdout);
        thread::Builder::new().spawn(move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())))?;
        thread::Builder::new().spawn(move || {
            std::iter::from_fn(|| Reply::read(&mut stdout).transpose()).try_for_each(|it| reply.send(it))
        })?;
        thread::Builder::new().spawn(move || {
            let mut words = Vec::new();
            stderr.by_ref().take(MAX_LAST_WORDS).read_to_end(&mut words)?;
            _ = say.send(String::from_utf8_lossy(&words).trim().to_owned());
            io::copy(&mut stderr, &mut io::sink())
        })?;
        Ok(process)
    }

    /// Sends commands of which the last has a reply. If the solver has ended, [`Self::receive`] will say so.
    pub(super) fn send(&mut self, text: String) {
        self.busy = true;
        _ = self.input.send(text);
    }

    /// The reply, if it comes within `time`.
    ///
    /// # Errors
    /// With what the solver did instead, as the rest of a sentence about it.
    pub(super) fn receive(&mut self, time: Duration) -> Result<Option<Reply>, String> {
        match self.replies.recv_timeout(time) {
            Ok(Ok(reply)) => {
                self.busy = false;
                Ok(Some(reply))
            }
            Ok(Err(cause)) => Err(format!("printed {cause}")),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                let words = self.last_words.recv_timeout(FAREWELL).ok().filter(|words| !words.is_empty());
                let status = self.child.try_wait().ok().flatten().map(|status| format!(" ({status})"));
                let words = words.map(|words| format!(": {words}"));
                Err(format!("ended without an answer{}{}", status.unwrap_or_default(), words.unwrap_or_default()))
            }
        }
    }

    /// Kills what a wrapper script has started. A process group would be simpler, but would be deaf to Ctrl-C.
    fn kill_descendants(&self) {
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
        let mut parents = vec![Pid::from_u32(self.child.id())];
        while let Some(parent) = parents.pop() {
            for process in system.processes().values().filter(|process| process.parent() == Some(parent)) {
                process.kill();
                parents.push(process.pid());
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // An idle solver behind a wrapper ends when its input does. The id of a child that has been reaped is not ours.
        if self.busy && matches!(self.child.try_wait(), Ok(None)) {
            self.kill_descendants();
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
