//! The terminal, or whatever stands in for it.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin_dsl::__private::escape_control;
use spin_dsl::Error;

/// The status that a shell gives a process which Ctrl-C has killed.
const KILLED: i32 = 130;

/// Prints a result. Its colours are kept only if they are wanted.
pub(crate) fn print(result: impl Display) -> Result<(), Error> {
    stream(|out| writeln!(out, "{result}"))
}

pub(crate) fn warn(warning: impl Display) {
    anstream::eprintln!("warning: {}", escape_control(&warning.to_string()));
}

/// Lets `write` print until it is done or the reader has gone away, which is no error.
pub(crate) fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Usage(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// The first Ctrl-C asks for a partial result, and the second does not wait for it.
pub(crate) fn interrupt_flag() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let set = flag.clone();
    let handler = move || {
        if set.swap(true, Relaxed) {
            std::process::exit(KILLED);
        }
    };
    // Without a handler Ctrl-C still ends the run, only with no report.
    drop(ctrlc::set_handler(handler));
    flag
}
