//! Ending a process between two of its steps, and starting it over.

use std::ops::Range;
use std::panic::Location;

use spin_lang::ir::Scope;

use super::assembly::Assembly;
use super::edge::{self, Instance, Purpose};
use super::timer::Countdown;
use super::world::Cell;
use super::{Arguments, Definition, Pid, Process, Step, Timer, World, context};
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
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Crashes {
    restarts: u8,
    /// What a crash turns off.
    timers: Vec<Timer>,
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
        let timers = self.crashes.map(|it| it.timers).unwrap_or_default();
        Self { crashes: Some(Crashes { restarts: times, timers, caller: Location::caller() }), ..self }
    }

    /// Has a crash cancel `timers`, which otherwise survive it.
    ///
    /// # Panics
    /// Unless it comes after [`Self::crashes`] or [`Self::restarts`].
    #[track_caller]
    pub fn owning(mut self, timers: impl IntoIterator<Item = Timer>) -> Self {
        self.crashes.as_mut().expect("`owning` comes after `crashes` or `restarts`").timers.extend(timers);
        self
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
        &Crashes { restarts, ref timers, caller }: &Crashes,
        arguments: impl Arguments,
    ) {
        // The record of a crash is among the process's own globals, so symmetry exchanges it with the process.
        let record =
            self.limited.contains(&pid).then(|| self.world.allocate::<bool>(Scope::Global, &mut self.globals.image));
        self.crash_records.extend(record.map(|record| (pid, record)));
        let timers: Vec<_> = timers.iter().map(|timer| timer.0).collect();
        let crash = self.in_world(move |frame, world| {
            let Some(first) = frame.machine.locations[frame.location()].edges.first() else { return Outcome::Blocked };
            let edge = &world.edges[world.commands[&first.command] as usize];
            if record.is_some_and(|record| !may_crash(world, frame, record)) {
                return Outcome::Blocked;
            }
            let outcome = edge::run(world, frame, edge, Purpose::Crash);
            if outcome != Outcome::Blocked {
                if let Some(record) = record {
                    record.commit(frame, 1);
                }
                for cell in timers.iter().map(|timer| timer.cell(world)) {
                    frame.signals.uses_timer = true;
                    cell.commit(frame, world.values(cell.ty).encode(Countdown(None)));
                }
            }
            outcome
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
            // Cloning the arguments counts the channel ends among them again.
            let copy = super::operation::unlogged(|| arguments.clone());
            context::quietly(|| drop(copy));
            step.to(0)
        };
        let restart = self.add_start(instance, std::sync::Arc::new(restart));
        add(self, "(starts over)", restart);
    }

    /// Enforces `limits`, once all processes have been added.
    pub(super) fn limit_crashes(&mut self, limits: &[(usize, Vec<Pid>)]) {
        for (most, pids) in limits {
            let has = |index: usize| pids.iter().any(|pid| pid.index() == index);
            let records: Vec<_> = self.crash_records.iter().filter(|(pid, _)| has(*pid)).map(|it| it.1).collect();
            let is_foreign = pids.iter().any(|pid| !self.world.designs.contains(&pid.design));
            if is_foreign || !pids.iter().all(|pid| self.crash_records.iter().any(|it| it.0 == pid.index())) {
                self.refuse(
                    "`limit_crashes` is given a process that cannot crash in this model: add `crashes()` to it"
                        .to_owned(),
                );
            }
            self.world.crash_limits.push((*most, records));
        }
    }
}

/// Whether the limits allow a crash of the process whose `record` says if it has ever crashed.
fn may_crash(world: &World, frame: &Frame, record: Cell) -> bool {
    let mut limits =
        world.crash_limits.iter().filter(|(_, records)| records.iter().any(|it| it.offset == record.offset));
    let has_crashed = |record: &&Cell| record.committed(frame) != 0;
    has_crashed(&&record) || limits.all(|(most, records)| records.iter().filter(has_crashed).count() < *most)
}

impl Step<'_> {
    /// Parks all that the function holds where it stands, of which the edge has dealt with what it has `loaded`. Gives
    /// the node at which that is released, in Rust's order.
    pub(super) fn abandon(&self, loaded: &[u32]) -> u32 {
        let (world, index) = (self.world, self.edge.instance.index);
        let live = context::frame(|frame| frame.machine.locations[self.edge.location as usize].slots.clone());
        live.iter().filter(|slot| !loaded.contains(slot)).for_each(|&slot| world.slots[slot as usize].park(world));
        let function = &world.functions[index as usize];
        for slot in function.slots.clone().filter(|&slot| world.slots[slot as usize].tag.is_some()) {
            self.clear(slot);
        }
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
