//! The motor's firmware. It knows nothing of the checker.

/// The seconds in which the motor must be at speed.
const SPIN_UP: u8 = 5;

/// The seconds for which it must rest if it is not.
const LOCK_OUT: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    Start,
    Stop,
    AtSpeed,
    /// A second has passed.
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Mode {
    Idle,
    Starting { seconds_left: u8 },
    Running,
    LockedOut { seconds_left: u8 },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Controller {
    mode: Mode,
    latest: Option<Event>,
}

impl Controller {
    pub(crate) fn new() -> Self {
        Self { mode: Mode::Idle, latest: None }
    }

    pub(crate) fn latest(&self) -> Option<Event> {
        self.latest
    }

    pub(crate) fn motor_is_on(&self) -> bool {
        matches!(self.mode, Mode::Starting { .. } | Mode::Running)
    }

    pub(crate) fn shows_error(&self) -> bool {
        matches!(self.mode, Mode::LockedOut { .. })
    }

    pub(crate) fn on(&mut self, event: Event) {
        self.latest = Some(event);
        self.mode = match (self.mode, event) {
            (Mode::Idle, Event::Start) => Mode::Starting { seconds_left: SPIN_UP },
            (Mode::Starting { .. }, Event::AtSpeed) => Mode::Running,
            (Mode::Starting { .. } | Mode::Running, Event::Stop) => Mode::Idle,
            (Mode::Starting { seconds_left: 1 }, Event::Tick) => Mode::LockedOut { seconds_left: LOCK_OUT },
            (Mode::Starting { seconds_left }, Event::Tick) => Mode::Starting { seconds_left: seconds_left - 1 },
            (Mode::LockedOut { seconds_left: 1 }, Event::Tick) => Mode::Idle,
            (Mode::LockedOut { seconds_left }, Event::Tick) => Mode::LockedOut { seconds_left: seconds_left - 1 },
            (mode, _) => mode,
        };
    }

    /// The first release, which is too busy to hear Stop while it starts the motor.
    pub(crate) fn on_unless_busy(&mut self, event: Event) {
        let mode = self.mode;
        self.on(event);
        if let (Mode::Starting { .. }, Event::Stop) = (mode, event) {
            self.mode = mode;
        }
    }

    /// The second release, in which Stop resets everything.
    pub(crate) fn on_with_reset(&mut self, event: Event) {
        self.on(event);
        if event == Event::Stop {
            self.mode = Mode::Idle;
        }
    }
}
