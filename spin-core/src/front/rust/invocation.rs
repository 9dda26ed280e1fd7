//! Invocations and responses, which report operations to a history.
//!
//! A response is a [left mover](super::transaction), since an earlier one only leaves a history fewer orders. An invocation
//! is a right mover for the same reason: no run is lost if it comes as late as it can. That is just before anybody notices
//! the operation, by taking one of its messages or by the next step of its process.
//!
//! So an invocation can join an earlier step, together with the sends after it, provided that it is *postponed*: the history
//! does not count it until that moment. A client then has no state in which it idles between two requests.

use std::panic::Location;
use std::sync::Arc;

use spin_lang::ir::Scope;

use super::assembly::Assembly;
use super::context::{self, with};
use super::memory::happens_before::{self, Edges};
use super::memory::{self, Key};
use super::operation::{self, Kind};
use super::world::{Cell, Variable, World};
use super::{Owner, Pid, Shared, Value, transaction};
use crate::machine::effect::Effect;
use crate::machine::frame::Frame;

/// Gives the [`Effect::Invoked`] of a pending call, from its process and its number.
pub(super) type Describe = Arc<dyn Fn(Owner, usize) -> Option<Effect> + Send + Sync>;

/// The part of the [`World`] that is about histories.
#[derive(Default)]
pub(super) struct Histories {
    /// The index of the variable of each.
    pub(super) variables: Vec<(u32, Describe)>,
    /// By pid, the cell for a [`Postponed`] call. There are none if the model postpones nothing.
    postponed: Vec<Cell>,
}

impl Histories {
    pub(super) fn may_postpone(&self) -> bool {
        !self.postponed.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Postponed {
    /// The index of the variable of its history.
    history: u32,
    number: usize,
    /// The variables that list what its process has sent since. Each is empty as code 0.
    requests: Vec<u32>,
}

impl Assembly {
    /// Lets each of the first `processes` postpone a call.
    pub(super) fn allow_postponing(&mut self, processes: usize) {
        self.world.values_of().encode(None::<Postponed>);
        for pid in 0..processes {
            let cell = self.world.allocate::<Option<Postponed>>(Scope::Global, &mut self.globals.image);
            self.world.variables.push(Variable { name: format!("postponed[{pid}]"), cell });
            self.world.histories.postponed.push(cell);
        }
    }
}

/// Runs `code` as an operation, which adds a call to `history` and gives its number among those of the process.
#[track_caller]
pub fn invoke<J: Value>(history: Shared<J>, code: impl FnOnce() -> usize) -> usize {
    let caller = Location::caller();
    context::operate(history.design, |world| {
        let cell = cell_to_postpone_in(world);
        transaction::open();
        with(|it| it.transaction.has_postponed |= cell.is_some());
        operation::perform(if cell.is_some() { Kind::Post } else { Kind::Access }, Some(caller), || {
            let call = Postponed { history: history.index, number: code(), requests: Vec::new() };
            let number = call.number;
            match cell {
                Some(cell) => context::frame(|frame| cell.write(frame, world.values(cell.ty).encode(Some(call)))),
                None => tell(world, context::frame(|frame| frame.pid), &call),
            }
            number
        })
    })
}

/// Where the running statement may postpone a call, if it is joining an earlier step.
///
/// Another fiber of the same process would end the postponement too early. With weak memory, a call releases what its
/// process has written, which must not be early either.
fn cell_to_postpone_in(world: &World) -> Option<Cell> {
    if with(|it| it.tentative.is_none() || it.host.is_some() || it.transaction.has_postponed) {
        return None;
    }
    context::frame(|frame| {
        world.histories.postponed.get(frame.pid).copied().filter(|_| !world.weak_memory.has_started(frame))
    })
}

/// Runs `code` as an operation, which ends a call on `history`. It is given the calls that are postponed.
#[track_caller]
pub fn respond<J: Value>(history: Shared<J>, code: impl FnOnce(&[(Owner, usize)])) {
    let caller = Location::caller();
    context::operate(history.design, |world| {
        transaction::open();
        // An operation with no step of its own can still come later.
        let kind = if with(|it| it.transaction.has_postponed) { Kind::Access } else { Kind::Post };
        operation::perform(kind, Some(caller), || {
            let calls = (0..world.histories.postponed.len()).filter_map(|pid| {
                let call = context::frame(|frame| postponed(world, frame, pid))?;
                (call.history == history.index).then(|| (owner(pid), call.number))
            });
            code(&Vec::from_iter(calls));
        });
    });
}

/// Notes that the variable `requests` lists messages of the call that the running step has postponed.
pub(super) fn add_requests(world: &World, requests: u32) {
    context::frame(|frame| {
        let mut call = postponed(world, frame, frame.pid).expect("the step has postponed a call").clone();
        call.requests.push(requests);
        let cell = world.histories.postponed[frame.pid];
        cell.write(frame, world.values(cell.ty).encode(Some(call)));
    });
}

/// Begins the calls that the step about to run would notice. Returns whether there are any.
///
/// That is the call of its own process. A step that is taken only because no other can be knows that nobody is pausing.
#[inline]
pub(super) fn begin_before_step(world: &World) -> bool {
    let (pid, is_last_resort) = context::frame(|frame| (frame.pid, frame.timeout));
    let pids = if is_last_resort { 0..world.histories.postponed.len() } else { pid..pid + 1 };
    pids.filter(|&pid| begin(world, pid)).count() > 0
}

/// Makes the call count that the process `pid` has postponed. Returns whether there is one.
#[inline]
pub(super) fn begin(world: &World, pid: usize) -> bool {
    let Some(call) = context::frame(|frame| postponed(world, frame, pid)) else { return false };
    context::frame(|frame| {
        let lists = call.requests.iter().map(|&index| world.variables[index as usize].cell);
        lists.chain([world.histories.postponed[pid]]).for_each(|cell| cell.write(frame, 0));
        let mover = std::mem::replace(&mut frame.pid, pid);
        happens_before::order(world, frame, Key::new(memory::Kind::Variable, call.history), Edges::Both);
        frame.pid = mover;
    });
    tell(world, pid, call);
    true
}

#[inline]
fn postponed<'w>(world: &'w World, frame: &Frame, pid: usize) -> Option<&'w Postponed> {
    let cell = world.histories.postponed.get(pid)?;
    world.values::<Option<Postponed>>(cell.ty).reference(cell.read(frame)).as_ref()
}

fn tell(world: &World, pid: usize, call: &Postponed) {
    if context::frame(|frame| frame.is_recording())
        && let Some((_, describe)) = world.histories.variables.iter().find(|(index, _)| *index == call.history)
        && let Some(effect) = describe(owner(pid), call.number)
    {
        context::frame(|frame| frame.record(effect));
    }
}

fn owner(pid: usize) -> Owner {
    Owner::of(Pid::new(0, pid))
}
