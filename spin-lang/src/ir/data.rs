//! Types, and how their values lie in a state.

use std::sync::Arc;

use indexmap::IndexMap;

/// How a number is stored: little-endian and unaligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// One byte, unsigned.
    Byte = 1,
    /// Two bytes, signed.
    Short = 2,
    /// Four bytes, signed.
    Int = 4,
}

impl Width {
    /// The number stored at `at`.
    #[inline(always)]
    pub fn load(self, bytes: &[u8], at: usize) -> i32 {
        match self {
            Self::Byte => bytes[at] as i32,
            Self::Short => i16::from_le_bytes(bytes[at..at + 2].try_into().expect("two bytes")) as i32,
            Self::Int => i32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")),
        }
    }

    /// Stores the low bytes of `value` at `at`.
    #[inline(always)]
    pub fn store(self, bytes: &mut [u8], at: usize, value: i32) {
        match self {
            Self::Byte => bytes[at] = value as u8,
            Self::Short => bytes[at..at + 2].copy_from_slice(&(value as i16).to_le_bytes()),
            Self::Int => bytes[at..at + 4].copy_from_slice(&value.to_le_bytes()),
        }
    }
}

/// What a number stands for, which decides how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Itself.
    Number,
    /// `true` or `false`.
    Bool,
    /// A name in the mtype set with this index.
    Mtype(u16),
    /// A channel.
    Channel,
}

/// The type of a single number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// How it is stored.
    pub width: Width,
    /// The bits that a store keeps. All are set for the signed types.
    pub mask: i32,
    /// What it stands for.
    pub kind: Kind,
}

impl Scalar {
    /// `byte`
    pub(crate) const BYTE: Self = Self::unsigned(8);
    /// `short`
    pub(crate) const SHORT: Self = Self { width: Width::Short, mask: -1, kind: Kind::Number };
    /// `int`
    pub const INT: Self = Self { width: Width::Int, mask: -1, kind: Kind::Number };

    /// An unsigned number of 1 to 31 bits.
    pub(crate) const fn unsigned(bits: u32) -> Self {
        let width = match bits {
            0..=8 => Width::Byte,
            9..=15 => Width::Short,
            _ => Width::Int,
        };
        Self { width, mask: ((1u32 << bits) - 1) as i32, kind: Kind::Number }
    }

    /// What is left of `value` once it is stored.
    #[inline(always)]
    pub fn wrap(self, value: i32) -> i32 {
        match self.width {
            Width::Short => (value & self.mask) as i16 as i32,
            Width::Byte | Width::Int => value & self.mask,
        }
    }
}

/// The type of a variable.
#[derive(Clone, Debug)]
pub enum Type {
    /// A number.
    Scalar(Scalar),
    /// This many elements, side by side.
    Array(Box<Type>, u32),
    /// A `typedef`.
    Record(Arc<Record>),
}

/// A `typedef`.
#[derive(Debug)]
pub struct Record {
    /// Its name.
    pub name: Arc<str>,
    /// Its fields, in order.
    pub fields: IndexMap<Arc<str>, Field>,
    pub(crate) size: u32,
    pub(crate) depth: usize,
    /// The number of leaves, and the length of the longest path to one.
    pub(crate) spread: (usize, usize),
}

/// A field of a [`Record`].
#[derive(Debug)]
pub struct Field {
    /// Its type.
    pub ty: Type,
    pub(crate) offset: u32,
    pub(crate) default: Option<Initialiser>,
}

/// What a declaration gives its variable.
#[derive(Clone, Debug)]
pub(crate) enum Initialiser {
    /// A value for each element, of which the last fills the rest.
    Values(Vec<super::Expr>),
    /// A new channel for each element.
    Channel(Arc<ChannelType>),
}

/// One scalar within a variable.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// How it is reached from the variable, such as `[2].owner`.
    pub path: String,
    /// Its offset from the start of the variable.
    pub offset: u32,
    /// Its type.
    pub scalar: Scalar,
}

impl Type {
    /// The number of bytes that a value takes.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.width as u32,
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Record(record) => record.size,
        }
    }

    /// The scalars that a value consists of, in order.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves(String::new(), 0, &mut leaves);
        leaves
    }

    /// What its leaves take from [`EXPANSION`](crate::limits::EXPANSION), under a name of that length.
    pub(crate) fn cost(&self, name: usize) -> usize {
        let (leaves, path) = self.spread();
        leaves.saturating_mul(1 + crate::limits::Budget::cost_of_text(name + path))
    }

    /// The number of leaves, and the length of the longest path to one, indices aside.
    pub(crate) fn spread(&self) -> (usize, usize) {
        match self {
            Self::Scalar(_) => (1, 0),
            Self::Array(element, length) => {
                let (leaves, path) = element.spread();
                (leaves.saturating_mul(*length as usize), path)
            }
            Self::Record(record) => record.spread,
        }
    }

    /// The type of an array's elements and their number. Any other type is its own single element.
    pub(crate) fn elements(&self) -> (&Self, u32) {
        match self {
            Self::Array(element, length) => (element, *length),
            _ => (self, 1),
        }
    }

    fn collect_leaves(&self, path: String, offset: u32, leaves: &mut Vec<Leaf>) {
        match self {
            Self::Scalar(scalar) => leaves.push(Leaf { path, offset, scalar: *scalar }),
            Self::Array(element, length) => {
                for index in 0..*length {
                    element.collect_leaves(format!("{path}[{index}]"), offset + index * element.size(), leaves);
                }
            }
            Self::Record(record) => {
                for (name, field) in &record.fields {
                    field.ty.collect_leaves(format!("{path}.{name}"), offset + field.offset, leaves);
                }
            }
        }
    }
}

/// A declared variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: Arc<str>,
    /// Where it is declared.
    pub span: crate::Span,
    /// Its type.
    pub ty: Type,
    /// Where its value is.
    pub storage: Storage,
    /// Whether it is declared `hidden`.
    pub hidden: bool,
    /// The type of the channels that it is declared with, if it is never assigned others.
    pub(crate) channel: Option<Arc<ChannelType>>,
}

/// Where the value of a [`Variable`] is.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    /// At this offset in its segment.
    At(u32),
    /// Nowhere: it is a global that nothing assigns, so it always has this value.
    Constant(i32),
}

/// A channel that is created with a segment.
#[derive(Clone, Debug)]
pub struct Channel {
    /// The variable that it first belongs to.
    pub name: String,
    /// The offset of its buffer in the segment.
    pub offset: u32,
    /// Its type.
    pub ty: Arc<ChannelType>,
}

/// The shape of a channel. Its buffer is a length and then `capacity` messages, oldest first, with unused ones zero.
/// A rendezvous channel has no buffer.
#[derive(Debug, PartialEq, Eq)]
pub struct ChannelType {
    /// How many messages it holds.
    pub capacity: u32,
    /// The offset of each field in a message, and its type.
    pub fields: Vec<(u32, Scalar)>,
    /// The size of one message.
    pub(crate) message_size: u32,
    /// How the length is stored.
    pub length: Width,
}

impl ChannelType {
    /// The type of a channel that holds `capacity` messages with these fields.
    pub fn new(capacity: u32, scalars: impl IntoIterator<Item = Scalar>) -> Self {
        let (mut fields, mut message_size) = (Vec::new(), 0);
        for scalar in scalars {
            fields.push((message_size, scalar));
            message_size += scalar.width as u32;
        }
        let length = if capacity <= u8::MAX.into() { Width::Byte } else { Width::Int };
        Self { capacity, fields, message_size, length }
    }

    /// The size of the buffer.
    pub fn size(&self) -> u32 {
        match self.capacity {
            0 => 0,
            capacity => capacity.saturating_mul(self.message_size).saturating_add(self.length as u32),
        }
    }

    /// The offset in the buffer of the message with this index.
    #[inline]
    pub fn message(&self, index: usize) -> usize {
        self.length as usize + index * self.message_size as usize
    }
}
