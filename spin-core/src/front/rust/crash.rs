//! Ending a process between two of its steps, and starting it over.

use std::ops::Range;
use std::panic::Location;

use spin_lang::ir::Scope;

use super::assembly::Assembly;
use super::edge::{self, Instance, Purpose};
use super::{Arguments, Definition, Pid, Process, Step, context};
use crate::machine::frame::{Frame, Outcome};
use crate::machine::state::State;

/// What must be known of an [`Instance`] to end it half way.
pub(super) struct Function {
    /// Its parameters and locals.
    pub(super) slots: Range<u32>,
    /// The node at which it releases all that it has parked, and the location at which it does so.
    pub(super) ending: u32,
    pub(super) last_release: Option<u32>,
}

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
        let crash = self.in_world(|frame, world| {
            let Some(first) = frame.machine.locations[frame.location()].edges.first() else { return Outcome::Blocked };
            edge::run(world, frame, &world.edges[world.commands[&first.command] as usize], Purpose::Crash)
        });
        let add = |this: &mut Self, text, code| {
            let command = this.cite(code, caller, text);
            this.environment.get_or_insert_default().fault_transitions.push((pid, command));
        };
        add(self, "(crashes)", crash);
        if restarts == 0 {
            return;
        }

        let used = self.world.allocate::<u8>(Scope::Global, &mut self.globals.image);
        let image = self.proctypes[proctype].locals.image.clone();
        let restart = move |step: &Step<'_>| {
            context::frame(|frame| {
                let count = used.read(frame);
                (frame.machine.locations[frame.location()].crashed && count < restarts.into()).then(|| {
                    used.write(frame, count + 1);
                    locals(frame).copy_from_slice(&image);
                })
            })?;
            assert_reusable(&arguments);
            step.to(0)
        };
        let restart = self.add_start(instance, std::sync::Arc::new(restart));
        add(self, "(starts over)", restart);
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
    /// Parks all that the function holds where it stands, of which the edge has dealt with what it has `loaded`. Gives
    /// the node at which that is released, in Rust's order.
    pub(super) fn abandon(&self, loaded: &[u32]) -> u32 {
        let (world, index) = (self.world, self.edge.instance.index);
        let live = context::frame(|frame| frame.machine.locations[self.edge.location as usize].slots.clone());
        live.iter().filter(|slot| !loaded.contains(slot)).for_each(|&slot| world.slots[slot as usize].park(world));
        let function = &world.functions[index as usize];
        function
            .slots
            .clone()
            .filter(|&slot| world.slots[slot as usize].tag.is_some())
            .for_each(|slot| self.clear(slot));
        for it in world.loops.iter().filter(|it| it.function == index) {
            if context::frame(|frame| it.each.index.read(frame)) != 0 {
                it.each.park(world);
            }
        }
        function.ending
    }

    /// Whether the process has already been abandoned.
    pub(super) fn is_last_release(&self) -> bool {
        self.world.functions[self.edge.instance.index as usize].last_release == Some(self.edge.location)
    }
}

/// The locals of the moving process, all of which must be set.
fn locals(frame: &mut Frame) -> &mut [u8] {
    let size = frame.machine.locations[frame.location()].size - frame.location_width as usize;
    frame.overwrite(frame.locals()..frame.locals() + size)
}
