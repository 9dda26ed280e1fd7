//! A test of one byte that a guard implies.

use spin_lang::BinaryOp;

/// The values from `start` to `start + width`, wrapping round. Every comparison with a constant is a test for one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) start: i32,
    pub(crate) width: u32,
}

impl Interval {
    pub(crate) const fn between(start: i32, end: i32) -> Self {
        Self { start, width: end.wrapping_sub(start) as u32 }
    }

    pub(crate) fn all_but(value: i32) -> Self {
        Self::between(value.wrapping_add(1), value.wrapping_sub(1))
    }

    /// The values `x` for which `x op bound` holds, if `op` compares and there are any.
    pub(crate) fn of(op: BinaryOp, bound: i32) -> Option<Self> {
        Some(match op {
            BinaryOp::Eq => Self::between(bound, bound),
            BinaryOp::Ne => Self::all_but(bound),
            BinaryOp::Lt => Self::between(i32::MIN, bound.checked_sub(1)?),
            BinaryOp::Le => Self::between(i32::MIN, bound),
            BinaryOp::Gt => Self::between(bound.checked_add(1)?, i32::MAX),
            BinaryOp::Ge => Self::between(bound, i32::MAX),
            _ => return None,
        })
    }

    #[inline(always)]
    pub(crate) fn contains(self, value: i32) -> bool {
        value.wrapping_sub(self.start) as u32 <= self.width
    }
}

/// A test of one byte that an edge's guard implies. Most blocked edges fail it, and their code is never called.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    pub(crate) offset: u32,
    /// All ones if the offset counts from the process's locals, and 0 if from the globals.
    pub(crate) local: u32,
    pub(crate) values: Interval,
}

impl Screen {
    pub(crate) const OPEN: Self = Self { offset: 0, local: 0, values: Interval::between(i32::MIN, i32::MAX) };

    #[inline(always)]
    pub(crate) fn admits(&self, state: &[u8], locals: usize) -> bool {
        self.values.contains(state[(self.offset + (locals as u32 & self.local)) as usize].into())
    }
}
