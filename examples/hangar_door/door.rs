//! The motor controller of a hangar door. This is the production code, and knows nothing of the checker.

/// How often [`Door::step`] is called.
pub(crate) const CYCLE_MS: u32 = 100;

/// A motor that stays below speed for this long has stalled, and must cool for the longer time.
pub(crate) const SPIN_UP_MS: u32 = 5_000;
pub(crate) const LOCK_OUT_MS: u32 = 10_000;

/// The reading of the tachometer at which the motor is at speed.
pub(crate) const AT_SPEED: u16 = 700;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "checked", derive(spin_dsl::Domain))]
pub(crate) enum Way {
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "checked", derive(spin_dsl::Domain))]
pub(crate) struct Sensors {
    pub(crate) button: Option<Way>,
    pub(crate) stop: bool,
    /// The limit switch that is closed.
    pub(crate) end: Option<Way>,
    #[cfg_attr(feature = "checked", domain(0..=1023))]
    pub(crate) speed: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Relays {
    pub(crate) motor: Option<Way>,
    pub(crate) alarm: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    #[default]
    Idle,
    Starting(Way),
    Running(Way),
    LockedOut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Door {
    pub(crate) mode: Mode,
    timer_ms: u32,
}

impl Door {
    pub(crate) fn step(&mut self, input: Sensors) -> Relays {
        let must_halt = |way| input.stop || input.end == Some(way);
        self.timer_ms += CYCLE_MS;
        match self.mode {
            Mode::Idle => self.enter(input.button.filter(|&way| !must_halt(way)).map_or(Mode::Idle, Mode::Starting)),
            Mode::Starting(way) | Mode::Running(way) if must_halt(way) => self.enter(Mode::Idle),
            Mode::Starting(way) | Mode::Running(way) if input.speed >= AT_SPEED => self.enter(Mode::Running(way)),
            Mode::Starting(_) | Mode::Running(_) if self.timer_ms < SPIN_UP_MS => {}
            Mode::Starting(_) | Mode::Running(_) => self.enter(Mode::LockedOut),
            Mode::LockedOut if self.timer_ms < LOCK_OUT_MS => {}
            Mode::LockedOut => self.enter(Mode::Idle),
        }
        let motor = if let Mode::Starting(way) | Mode::Running(way) = self.mode { Some(way) } else { None };
        Relays { motor, alarm: self.mode == Mode::LockedOut }
    }

    /// The first release, in which Stop resets everything.
    #[cfg(feature = "checked")]
    pub(crate) fn step_first_release(&mut self, input: Sensors) -> Relays {
        if input.stop {
            self.enter(Mode::Idle);
        }
        self.step(input)
    }

    fn enter(&mut self, mode: Mode) {
        (self.mode, self.timer_ms) = (mode, 0);
    }
}
