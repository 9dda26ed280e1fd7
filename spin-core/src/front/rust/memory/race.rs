//! Accesses to plain data, of which no two may race.

use std::fmt::Debug;
use std::panic::Location as Origin;

use super::history::{Access, OutOfMarks};
use super::{in_step, index_of};
use crate::front::rust::{Handle, Object};
use crate::machine::fault::Fault;
use crate::machine::frame::Frame;

/// Notes that the running operation reads or writes `cell` for the user's code at `origin`. If an earlier access does not
/// happen before it, and one of them writes, the step fails.
pub fn access_plainly<O: Object>(cell: &Handle<O>, is_write: bool, origin: &'static Origin<'static>) {
    in_step(|frame, world| {
        super::change(world, frame, |history, thread, frame| {
            let access = Access { pid: frame.pid as u8, is_write, origin };
            let index = index_of(&mut history.cells, cell.memory_key(), Vec::new);
            if let Some(earlier) = history.racing(thread, index, is_write) {
                frame.fail(race(frame, cell, earlier, access));
            } else if let Err(OutOfMarks) = history.add_plain(thread, index, access) {
                frame.fail(Fault::TooManyUnseenAccesses);
            }
        });
    });
}

#[cold]
fn race(frame: &Frame, cell: &dyn Debug, earlier: Access, later: Access) -> Fault {
    let describe = |Access { pid, is_write, origin }| {
        let process = frame.process(pid.into()).expect("a Rust process is never removed");
        let (name, kind) = (&frame.machine.proctype(process).name, if is_write { "write" } else { "read" });
        format!("the {kind} by {name}[{pid}] at {}:{}", origin.file(), origin.line()).into()
    };
    Fault::DataRace { cell: format!("{cell:?}").into(), earlier: describe(earlier), later: describe(later) }
}
