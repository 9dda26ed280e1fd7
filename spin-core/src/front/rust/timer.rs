//! Discrete time. There is no clock in the state, only what each timer has left, so time adds finitely many states.

use std::fmt;
use std::ops::Index;
use std::panic::Location;

use super::assembly::Assembly;
use super::blocking::{Performing, awaitable};
use super::world::Cell;
use super::{Blocking, Shared, context, operation};
use crate::machine::clock;
use crate::machine::dependencies::{Footprint, TIMER_WAIT};
use crate::machine::frame::{Event, Frame, Outcome};
use crate::machine::state::State;

/// A handle to a one-shot timer, which starts off. It comes from `Model::timer`.
///
/// Time may pass between any two steps, unless some process is waiting on a timer that is due. If that can stop time
/// for good, the property `time-locks` is violated. A property reads `state[timer]`: the ticks that are left, or `None`
/// if it is off. [`State::is_set`] costs fewer states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timer(pub(super) Shared<Countdown>, pub(super) u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Countdown(pub(super) Option<u32>);

impl Timer {
    /// Makes the timer due `ticks` from now, whatever it was set to.
    #[track_caller]
    pub fn set(self, ticks: u32) {
        operation(|| {
            self.0.set(Countdown(Some(ticks)));
            context::frame(|frame| {
                self.note_use(frame);
                frame.signals.sets_due_timer |= ticks == 0;
                if let Some(clock) = frame.machine.clock() {
                    clock.note_setting(ticks);
                }
            });
        });
    }

    /// Turns the timer off, even if it is due.
    #[track_caller]
    pub fn cancel(self) {
        operation(|| {
            self.0.set(Countdown(None));
            context::frame(|frame| frame.signals.uses_timer = true);
        });
    }

    /// Waits until the timer is due, and turns it off. So each `set` wakes one process, once.
    pub fn expired(self) -> Expired {
        Expired(self)
    }

    fn note_use(self, frame: &mut Frame) {
        frame.signals.uses_timer = true;
        if let Some(clock) = frame.machine.clock() {
            clock.note_use(self.1 as usize, frame.pid);
        }
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Countdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("off"),
            Some(0) => f.write_str("due"),
            Some(ticks) => write!(f, "due in {ticks}"),
        }
    }
}

impl Index<Timer> for State {
    type Output = Option<u32>;

    fn index(&self, timer: Timer) -> &Option<u32> {
        let left = &self[timer.0].0;
        if left.is_some()
            && let Some(clock) = self.machine().clock()
        {
            clock.note_read();
        }
        left
    }
}

/// The operation of [`Timer::expired`].
#[must_use = "nothing waits for the timer until this is awaited"]
pub struct Expired(Timer);

impl Blocking for Expired {
    type Output = ();

    fn attempt(self) -> Option<()> {
        context::check_operation();
        // Whatever else the step needs now decides whether time can pass.
        context::frame(|frame| {
            frame.log.add_resources(Footprint::EVERYTHING);
            if let Some(clock) = frame.machine.clock() {
                clock.note_race();
            }
        });
        self.attempt_or_wait()
    }

    fn attempt_or_wait(self) -> Option<()> {
        operation(|| {
            let left = self.0.0.get();
            context::frame(|frame| {
                frame.log.add_resources(Footprint::reading(TIMER_WAIT));
                self.0.note_use(frame);
            });
            (left == Countdown(Some(0))).then(|| {
                self.0.cancel();
                context::frame(|frame| frame.signals.met_due_timer = true);
            })
        })
    }

    fn waits_for(&self) -> Option<String> {
        Some(format!("the timer `{:?}`, which is {:?}", self.0, self.0.0.get()))
    }
}

awaitable!([] Expired);

impl State {
    /// Whether a timer is running or due. Unlike `state[timer]`, this lets a search take many ticks at once.
    pub fn is_set(&self, timer: Timer) -> bool {
        self[timer.0].0.is_some()
    }

    /// The names of the timers that are due.
    pub(crate) fn due_timers(&self) -> impl Iterator<Item = &str> {
        let world = self.machine().world();
        let ty = world.type_index::<Countdown>();
        let is_due = move |cell: Cell| *world.values::<Countdown>(ty).reference(cell.look(self)) == Countdown(Some(0));
        world.variables.iter().filter(move |it| it.cell.ty == ty && is_due(it.cell)).map(|it| &*it.name)
    }
}

impl Assembly {
    /// Adds the step that takes a stride of ticks off each of `timers` that is running.
    pub(super) fn add_clock(&mut self, timers: &[Timer], caller: &Location<'_>) {
        timers.iter().for_each(|timer| self.world.variables[timer.0.index as usize].cell.is_timer = true);
        let cells: Vec<_> = timers.iter().map(|timer| timer.0.cell(&self.world)).collect();
        let code = self.in_world(move |frame, world| {
            let left = |cell: &Cell, frame: &Frame| world.values::<Countdown>(cell.ty).reference(cell.read(frame)).0;
            // The stride may be wrong, and the step must still be one that the model has.
            let next_due = cells.iter().filter_map(|cell| left(cell, frame)).filter(|&ticks| ticks > 0).min();
            let Some(passed) = next_due.map(|ticks| ticks.min(frame.signals.stride)) else { return Outcome::Blocked };
            for cell in &cells {
                if let Some(ticks @ 1..) = left(cell, frame) {
                    cell.write(frame, world.values(cell.ty).encode(Countdown(Some(ticks - passed))));
                }
            }
            if let Some(events) = &mut frame.events {
                events.push(Event::Ticks(passed));
            }
            Outcome::Done
        });
        let command = self.cite(code, caller, &clock::passing(1));
        let environment = self.environment.get_or_insert_default();
        environment.tick = Some(command);
        environment.clock = clock::Clock::new(timers.len());
    }
}
