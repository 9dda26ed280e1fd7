//! Choices made in the middle of a command. The command is run again and again, and this counts through the
//! combinations like an odometer.

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Choices {
    /// The index taken at each choice so far, and how many there are to take.
    made: Vec<(usize, usize)>,
    /// How many of them this run has reached.
    reached: usize,
    faulty: bool,
    /// Which of those that it has reached are among faults.
    fault_choices: Vec<usize>,
}

/// What one run has done to its [`Choices`].
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Opened {
    /// How many there are to take at each new choice.
    counts: Vec<usize>,
    reached: usize,
    faulty: bool,
    fault_choices: Vec<usize>,
}

impl Choices {
    /// What the run has done that began at this `depth`.
    pub(crate) fn opened(&self, depth: usize) -> Opened {
        let counts = self.made[depth..].iter().map(|&(_, count)| count).collect();
        Opened { counts, reached: self.reached, faulty: self.faulty, fault_choices: self.fault_choices.clone() }
    }

    /// Does again what a run has `opened`.
    #[inline]
    pub(crate) fn reopen(&mut self, opened: &Opened) {
        self.made.extend(opened.counts.iter().map(|&count| (0, count)));
        (self.reached, self.faulty) = (opened.reached, opened.faulty);
        self.fault_choices.clone_from(&opened.fault_choices);
    }

    /// The index to take, if an earlier run has been at this choice.
    pub(crate) fn replay(&mut self) -> Option<usize> {
        let &(index, _) = self.made.get(self.reached)?;
        self.reached += 1;
        Some(index)
    }

    /// Takes the first of `count` at a new choice.
    pub(crate) fn open(&mut self, count: usize) {
        self.made.push((0, count));
        self.reached += 1;
    }

    pub(crate) fn choose(&mut self, count: usize) -> usize {
        self.replay().unwrap_or_else(|| {
            self.open(count);
            0
        })
    }

    /// One of this many `faults`, numbered from 1, or 0 for none.
    pub(crate) fn choose_fault(&mut self, faults: usize) -> usize {
        self.fault_choices.push(self.reached);
        let fault = self.choose(faults + 1);
        self.faulty |= fault > 0;
        fault
    }

    /// Whether a fault has struck in this run.
    #[inline]
    pub(crate) fn is_faulty(&self) -> bool {
        self.faulty
    }

    /// How many choices came before each of this run's choices among faults.
    #[inline]
    pub(crate) fn fault_choices(&self) -> &[usize] {
        &self.fault_choices
    }

    /// How many choices the next run will replay. It differs from the run before in the last of them.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.made.len()
    }

    /// The indices that this run takes at its first choices. It takes 0 at any others.
    pub(crate) fn replayed(&self) -> impl Iterator<Item = usize> {
        self.made.iter().map(|&(index, _)| index)
    }

    /// Those indices as one word, if they fit. No other list of them has the same (Elias's gamma code).
    #[inline]
    pub(crate) fn code(&self) -> Option<u64> {
        self.replayed().map(|index| index as u64 + 1).try_fold(1u64, |code, number| {
            let bits = 2 * number.ilog2() + 1;
            (bits <= code.leading_zeros()).then(|| code << bits | number)
        })
    }

    /// Sets up the next run, if any combination is left.
    #[inline]
    pub(crate) fn advance(&mut self) -> bool {
        (self.reached, self.faulty) = (0, false);
        self.fault_choices.clear();
        while let Some((index, count)) = self.made.pop() {
            if index + 1 < count {
                self.made.push((index + 1, count));
                return true;
            }
        }
        false
    }
}
