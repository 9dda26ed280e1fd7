//! The layout of a controller's states.

use spin_engine::system::WORD;

/// One state of the machine.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Snapshot {
    /// The index of the next input, if the controller follows a script.
    pub(super) position: u32,
    /// The column of the property that the latest cycle has decided, or 0. Such a state is only there for the search to
    /// find, and has no successors. The same cycle also leads to a plain state, from which the run goes on.
    pub(super) decided: u32,
    /// One for each column. The first is the controller's own state.
    pub(super) cells: Vec<Cell>,
}

/// What one column makes of one cycle.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    /// Stands for a state or a memory, or after a panic for its message.
    pub(super) code: i32,
    pub(super) answer: Answer,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Answer {
    #[default]
    Yes,
    No,
    Panicked,
    /// The property is violated already, and is no longer stepped.
    Retired,
}

impl Cell {
    pub(super) const RETIRED: Self = Self { code: 0, answer: Answer::Retired };

    /// The offset of the cell of `column` in a state, which starts with its code.
    pub(super) fn offset(column: usize) -> usize {
        (1 + column) * WORD
    }

    pub(super) fn read(state: &[u8], column: usize) -> Self {
        let [code, answer] = halves(&state[Self::offset(column)..]);
        Self {
            code: code as i32,
            answer: [Answer::Yes, Answer::No, Answer::Panicked, Answer::Retired][answer as usize],
        }
    }
}

impl Snapshot {
    pub(super) fn read(state: &[u8], columns: usize) -> Self {
        let [position, decided] = halves(state);
        Self { position, decided, cells: (0..columns).map(|column| Cell::read(state, column)).collect() }
    }

    /// The cell of `column`, if `state` is one in which that is decided.
    pub(super) fn decision(state: &[u8], column: usize) -> Option<Cell> {
        (halves(state)[1] as usize == column).then(|| Cell::read(state, column))
    }

    pub(super) fn write(&self, state: &mut [u8]) {
        let cells = self.cells.iter().flat_map(|cell| [cell.code as u32, cell.answer as u32]);
        for (bytes, half) in
            state.as_chunks_mut().0.iter_mut().zip([self.position, self.decided].into_iter().chain(cells))
        {
            *bytes = half.to_le_bytes();
        }
    }
}

/// The two numbers in the first word of `bytes`.
fn halves(bytes: &[u8]) -> [u32; 2] {
    let halves = bytes.as_chunks().0;
    [u32::from_le_bytes(halves[0]), u32::from_le_bytes(halves[1])]
}
