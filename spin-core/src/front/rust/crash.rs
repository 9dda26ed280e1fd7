//! Ending a process between two of its steps, and starting it over.

use std::panic::Location;

use spin_lang::ir::{Marks, Scope};

use super::assembly::Assembly;
use super::body::Setting;
use super::route::Node;
use super::step::{Instance, StepCode};
use super::{Arguments, Arm, Definition, Pid, Process, Step, context, resource};
use crate::machine::frame::Frame;
use crate::machine::state::State;

/// How a process may fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Crashes {
    restarts: u8,
    /// Where the user said so.
    caller: &'static Location<'static>,
}

/// These are for a process that is given to `Model::spawn`.
impl<D: Definition> Process<D> {
    /// Lets the process die before any of its steps. Its locals are lost, and the guards and channel ends among them
    /// are dropped. `Shared` values survive.
    ///
    /// It never has to die: a deadlock that a crash would resolve is still a deadlock, and fairness forces no crash.
    #[track_caller]
    pub fn crashes(self) -> Self {
        self.restarts(0)
    }

    /// Like [`Self::crashes`], and after a crash the process may also start over with the same arguments, up to
    /// `times` times. It may as well stay dead.
    #[track_caller]
    pub fn restarts(self, times: u8) -> Self {
        Self { crashes: Some(Crashes { restarts: times, caller: Location::caller() }), ..self }
    }

    /// The arguments of a process that another one starts or awaits.
    #[track_caller]
    pub(super) fn into_arguments(self) -> D::Arguments {
        assert!(self.crashes.is_none(), "`crashes` and `restarts` are only for a process given to `Model::spawn`");
        self.arguments
    }
}

impl State {
    /// Whether a process has crashed, and has not started over.
    pub fn crashed(&self, pid: Pid) -> bool {
        self.location(pid).is_some_and(|location| location.crashed)
    }
}

impl Assembly {
    /// Lets the process `pid`, the only one of its `proctype`, crash and start over.
    pub(super) fn add_crashes(
        &mut self,
        (pid, proctype, instance): (usize, usize, Instance),
        Crashes { restarts, caller }: Crashes,
        arguments: impl Arguments,
    ) {
        let setting = Setting { marks: Marks { end: true, ..Marks::default() }, ..Setting::default() };
        let (location, (node, _)) = (self.add_location(proctype, &setting), self.reserve(1, 0));
        self.locations[location as usize].crashed = true;
        self.world.nodes[node as usize] = Node::Stop(location);
        let add = |this: &mut Self, text, code: Box<StepCode>| {
            let command = this.cite(this.add_command(instance, false, Arm::Statement, code), caller, text);
            this.environment.get_or_insert_default().fault_transitions.push((pid, command));
        };
        let crash = move |step: &Step<'_>| {
            context::frame(|frame| frame.machine.locations[frame.location()].edges.first().map(drop))?;
            step.drop_locals();
            Some(node)
        };
        add(self, "(crashes)", Box::new(crash));
        if restarts == 0 {
            return;
        }

        let used = self.world.allocate::<u8>(Scope::Global, &mut self.globals.image);
        let image = self.proctypes[proctype].locals.image.clone();
        let restart = move |step: &Step<'_>| {
            context::frame(|frame| {
                let count = used.read(frame);
                (frame.location() == location as usize && count < restarts.into()).then(|| {
                    used.write(frame, count + 1);
                    locals(frame).copy_from_slice(&image);
                })
            })?;
            assert_reusable(&arguments);
            step.to(0)
        };
        add(self, "(starts over)", Box::new(restart));
    }
}

/// A channel end shows itself by changing the state when it is cloned.
fn assert_reusable(arguments: &impl Arguments) {
    let before = context::frame(|frame| frame.snapshot());
    let copy = arguments.clone();
    context::frame(|frame| {
        drop(copy);
        assert!(
            frame.snapshot() == before,
            "a process cannot start over with a channel end as an argument, since its crash dropped that: use a `Chan`"
        );
    });
}

impl Step<'_> {
    /// Drops all that the process holds where it stands, and clears its locals.
    pub(super) fn drop_locals(&self) {
        let (machine, location) = context::frame(|frame| (frame.machine.clone(), frame.location()));
        let (location, world) = (&machine.locations[location], self.world);
        location
            .slots
            .iter()
            .chain(&location.callers_slots)
            .for_each(|&slot| world.slots[slot as usize].release(world));
        for (_, each, slots) in world.loops.iter().filter(|(proctype, ..)| *proctype == location.proctype) {
            if context::frame(|frame| each.index.read(frame)) != 0 {
                each.release(world, slots);
            }
        }
        while let Some(tag) = context::frame(|frame| Some(resource::parked(frame, world).last()?.tag)) {
            resource::release_parked(world, tag);
        }
        context::frame(|frame| locals(frame).fill(0));
    }
}

/// The locals of the moving process, all of which must be set.
fn locals(frame: &mut Frame) -> &mut [u8] {
    let size = frame.machine.locations[frame.location()].size - frame.location_width as usize;
    frame.overwrite(frame.locals()..frame.locals() + size)
}
