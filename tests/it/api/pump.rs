//! The production code of an infusion pump. It knows nothing of the checker. `bug` plants a fault, and 0 is none.

pub(crate) const PRIME_MS: u32 = 5_000;
pub(crate) const LOCKOUT_MS: u32 = 10_000;
pub(crate) const OCCLUSION_MS: u32 = 500;
pub(crate) const FLOW: u16 = 800;
pub(crate) const HIGH: u16 = 3_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(test, derive(spin_dsl::Domain))]
pub(crate) struct Sensors {
    pub(crate) start: bool,
    pub(crate) stop: bool,
    pub(crate) door: bool,
    #[cfg_attr(test, domain(0..=4095))]
    pub(crate) pressure: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Outputs {
    pub(crate) motor: bool,
    pub(crate) alarm: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    #[default]
    Idle,
    Priming,
    Infusing,
    Lockout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pump {
    pub(crate) mode: Mode,
    pub(crate) timer_ms: u32,
    pub(crate) high_ms: u32,
    pub(crate) door_closed: bool,
    pub(crate) door_count: u8,
    pub(crate) bug: u8,
}

impl Pump {
    pub(crate) fn step(&mut self, input: Sensors, dt_ms: u32) -> Outputs {
        self.door_count = if input.door == self.door_closed { 0 } else { self.door_count + 1 };
        if self.door_count == 3 {
            (self.door_closed, self.door_count) = (input.door, 0);
        }
        match self.mode {
            Mode::Idle if input.start && !input.stop && self.door_closed => self.enter(Mode::Priming),
            Mode::Idle => {}
            Mode::Priming | Mode::Infusing => self.pump(input, dt_ms),
            Mode::Lockout => {
                self.timer_ms += dt_ms;
                let limit = if self.bug == 2 { LOCKOUT_MS - 100 } else { LOCKOUT_MS };
                if self.timer_ms >= limit || self.bug == 1 && input.stop {
                    self.enter(Mode::Idle);
                }
            }
        }
        Outputs { motor: self.runs(), alarm: self.mode == Mode::Lockout }
    }

    pub(crate) fn runs(&self) -> bool {
        matches!(self.mode, Mode::Priming | Mode::Infusing)
    }

    fn pump(&mut self, input: Sensors, dt_ms: u32) {
        let high = input.pressure >= HIGH + u16::from(self.bug == 3) && !(self.bug == 5 && input.pressure == 4095);
        self.high_ms = if high { self.high_ms + dt_ms } else { 0 };
        if self.mode == Mode::Priming {
            self.timer_ms = if self.bug == 4 && input.start { 0 } else { self.timer_ms + dt_ms };
        }
        if self.high_ms >= OCCLUSION_MS || self.timer_ms >= PRIME_MS {
            self.enter(Mode::Lockout);
        } else if input.stop || !self.door_closed {
            self.enter(Mode::Idle);
        } else if self.mode == Mode::Priming && input.pressure >= FLOW {
            (self.mode, self.timer_ms) = (Mode::Infusing, 0);
        }
    }

    fn enter(&mut self, mode: Mode) {
        (self.mode, self.timer_ms, self.high_ms) = (mode, 0, 0);
    }
}
