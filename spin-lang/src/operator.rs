//! C's operators on 32-bit integers. The constant folder, the evaluator and native code all compute with these.

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `!`
    Not,
    /// `-`
    Negate,
    /// `~`
    Complement,
}

impl UnaryOp {
    /// The operator's value.
    #[inline(always)]
    pub fn apply(self, a: i32) -> i32 {
        match self {
            Self::Not => (a == 0) as i32,
            Self::Negate => a.wrapping_neg(),
            Self::Complement => !a,
        }
    }
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "these are named as in `std::ops` and `std::cmp`")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// `&&`, whose right operand is evaluated only if the left is true.
    And,
    /// `||`, whose right operand is evaluated only if the left is false.
    Or,
}

impl BinaryOp {
    /// The operator's value, or `None` for a division by zero or a shift by less than 0 or more than 31.
    /// Overflow wraps.
    #[inline(always)]
    pub fn apply(self, a: i32, b: i32) -> Option<i32> {
        Some(match self {
            Self::Div | Self::Rem if b == 0 => return None,
            Self::Shl | Self::Shr if b as u32 >= 32 => return None,
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.wrapping_div(b),
            Self::Rem => a.wrapping_rem(b),
            Self::Shl => a << b,
            Self::Shr => a >> b,
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Eq => (a == b) as i32,
            Self::Ne => (a != b) as i32,
            Self::Lt => (a < b) as i32,
            Self::Le => (a <= b) as i32,
            Self::Gt => (a > b) as i32,
            Self::Ge => (a >= b) as i32,
            Self::And => (a != 0 && b != 0) as i32,
            Self::Or => (a != 0 || b != 0) as i32,
        })
    }
}
