//! Choices made in the middle of a command. The command is run again and again, and this counts through the
//! combinations like an odometer.

#[derive(Default)]
pub(super) struct Choices {
    made: Vec<Choice>,
    /// How many of them this run has reached.
    reached: usize,
    empty_handed: bool,
}

struct Choice {
    index: usize,
    count: usize,
    /// Whether every index but the first is a fault.
    has_faults: bool,
}

impl Choices {
    /// The index to take, if an earlier run has been at this choice.
    pub(super) fn replay(&mut self) -> Option<usize> {
        let index = self.made.get(self.reached)?.index;
        self.reached += 1;
        Some(index)
    }

    /// Takes the first of `count` at a new choice.
    pub(super) fn open(&mut self, count: usize) {
        self.made.push(Choice { index: 0, count, has_faults: false });
        self.reached += 1;
    }

    pub(super) fn choose(&mut self, count: usize) -> usize {
        self.replay().unwrap_or_else(|| {
            self.open(count);
            0
        })
    }

    /// One of this many `faults`, numbered from 1, or 0 for none.
    pub(super) fn choose_fault(&mut self, faults: usize) -> usize {
        self.replay().unwrap_or_else(|| {
            self.made.push(Choice { index: 0, count: faults + 1, has_faults: true });
            self.reached += 1;
            0
        })
    }

    /// Whether a fault has struck in this run.
    #[inline]
    pub(super) fn is_faulty(&self) -> bool {
        self.made.iter().any(|choice| choice.has_faults && choice.index > 0)
    }

    /// Notes that this run has met a choice among nothing.
    pub(super) fn come_up_empty(&mut self) {
        self.empty_handed = true;
    }

    pub(super) fn is_empty_handed(&self) -> bool {
        self.empty_handed
    }

    /// Sets up the next run, if any combination is left.
    #[inline]
    pub(super) fn advance(&mut self) -> bool {
        (self.reached, self.empty_handed) = (0, false);
        while let Some(choice) = self.made.pop() {
            if choice.index + 1 < choice.count {
                self.made.push(Choice { index: choice.index + 1, ..choice });
                return true;
            }
        }
        false
    }
}
