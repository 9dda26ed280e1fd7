//! The door's firmware. It knows nothing of the checker, and only has to derive the usual traits.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    Move(Direction),
    Stop,
    /// The limit switch at this end has closed.
    Reached(Direction),
    /// It has opened again.
    Left,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Controller {
    motor: Option<Direction>,
    /// The end that the door is known to be at.
    end: Option<Direction>,
}

impl Controller {
    pub(crate) fn closed() -> Self {
        Self { motor: None, end: Some(Direction::Down) }
    }

    pub(crate) fn motor(&self) -> Option<Direction> {
        self.motor
    }

    /// The first release. It takes the door to have left its end as soon as the motor starts.
    pub(crate) fn on_optimistically(&mut self, event: Event) {
        self.on(event);
        if self.motor.is_some() {
            self.end = None;
        }
    }

    pub(crate) fn on(&mut self, event: Event) {
        match event {
            Event::Move(direction) if self.motor.is_none() && self.end != Some(direction) => {
                self.motor = Some(direction)
            }
            Event::Move(_) => {}
            Event::Stop => self.motor = None,
            Event::Reached(end) => (self.motor, self.end) = (None, Some(end)),
            Event::Left => self.end = None,
        }
    }
}
