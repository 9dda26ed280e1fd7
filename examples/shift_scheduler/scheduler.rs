//! The scheduler as it would ship. It shares nothing with the model.

/// The speed above which each gear shifts up, and that at or below which the next one shifts back down.
const THRESHOLDS: [(u8, u8); 3] = [(20, 15), (40, 35), (60, 55)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bug {
    /// When a shift is called off, it believes that it is in the gear that it had asked for.
    KeepsAbandonedGear,
}

#[derive(Debug)]
pub(crate) struct Scheduler {
    gear: u8,
    plan: Plan,
    bug: Option<Bug>,
}

#[derive(Clone, Copy, Debug)]
enum Plan {
    Stay,
    Consider { target: u8, ticks: u8 },
    Request { target: u8 },
}

impl Scheduler {
    pub(crate) fn new(bug: Option<Bug>) -> Self {
        Self { gear: 1, plan: Plan::Stay, bug }
    }

    pub(crate) fn gear(&self) -> u8 {
        self.gear
    }

    /// The gear that it is asking the gearbox for.
    pub(crate) fn request(&self) -> Option<u8> {
        if let Plan::Request { target } = self.plan { Some(target) } else { None }
    }

    pub(crate) fn tick(&mut self, engaged: u8, speed: u8) {
        let wanted = self.wanted(speed);
        self.plan = match self.plan {
            Plan::Stay => wanted.map_or(Plan::Stay, |target| Plan::Consider { target, ticks: 0 }),
            Plan::Consider { target, .. } if wanted != Some(target) => Plan::Stay,
            Plan::Consider { target, ticks: 3.. } => Plan::Request { target },
            Plan::Consider { target, ticks } => Plan::Consider { target, ticks: ticks + 1 },
            Plan::Request { target } if engaged != target && wanted == Some(target) => self.plan,
            Plan::Request { target } => {
                if engaged == target || self.bug == Some(Bug::KeepsAbandonedGear) {
                    self.gear = target;
                }
                Plan::Stay
            }
        };
    }

    fn wanted(&self, speed: u8) -> Option<u8> {
        let above = THRESHOLDS.get(usize::from(self.gear) - 1);
        let below = usize::from(self.gear).checked_sub(2).map(|index| THRESHOLDS[index]);
        match (above, below) {
            (Some(&(up, _)), _) if speed > up => Some(self.gear + 1),
            (_, Some((_, down))) if speed <= down => Some(self.gear - 1),
            _ => None,
        }
    }
}
