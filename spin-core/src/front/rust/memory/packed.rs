//! A [`History`] as it is interned.
//!
//! Most states have one of their own, so it is kept as a short string of numbers, which is also quick to hash.

use std::hash::{Hash, Hasher};
use std::panic::Location as Origin;

use super::history::{Access, History, Store, Thread};
use super::marks::Marks;
use super::view::{Events, SeqCstPast, View};
use super::{Key, owner};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Packed {
    bytes: Vec<u8>,
    origins: Vec<&'static Origin<'static>>,
}

impl Packed {
    pub(super) fn new(history: &History) -> Self {
        let mut packed = Self { bytes: Vec::with_capacity(256), origins: Vec::new() };
        history.pack(&mut packed);
        packed
    }

    pub(super) fn unpack(&self) -> History {
        Pack::unpack(&mut Reader { bytes: self.bytes.iter(), origins: self.origins.iter() })
    }
}

impl Clone for Packed {
    fn clone(&self) -> Self {
        if owner::is_renaming() && !self.bytes.is_empty() {
            let mut history = self.unpack();
            history.rename();
            return Self::new(&history);
        }
        Self { bytes: self.bytes.clone(), origins: self.origins.clone() }
    }
}

impl Hash for Packed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
        self.origins.iter().for_each(|origin| origin.line().hash(state));
    }
}

struct Reader<'p> {
    bytes: std::slice::Iter<'p, u8>,
    origins: std::slice::Iter<'p, &'static Origin<'static>>,
}

const WHOLE: &str = "what is unpacked has been packed";

trait Pack {
    fn pack(&self, out: &mut Packed);

    fn unpack(from: &mut Reader<'_>) -> Self;
}

impl Pack for u8 {
    #[inline]
    fn pack(&self, out: &mut Packed) {
        out.bytes.push(*self);
    }

    #[inline]
    fn unpack(from: &mut Reader<'_>) -> Self {
        *from.bytes.next().expect(WHOLE)
    }
}

impl Pack for bool {
    #[inline]
    fn pack(&self, out: &mut Packed) {
        u8::from(*self).pack(out);
    }

    #[inline]
    fn unpack(from: &mut Reader<'_>) -> Self {
        u8::unpack(from) != 0
    }
}

/// Seven bits to a byte, with the eighth set in all but the last.
macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Pack for $ty {
            #[inline]
            fn pack(&self, out: &mut Packed) {
                let mut rest = *self;
                while rest >= 0x80 {
                    (rest as u8 | 0x80).pack(out);
                    rest >>= 7;
                }
                (rest as u8).pack(out);
            }

            #[inline]
            fn unpack(from: &mut Reader<'_>) -> Self {
                let mut byte = u8::unpack(from);
                let (mut number, mut shift) = (Self::from(byte & 0x7f), 0);
                while byte >= 0x80 {
                    (byte, shift) = (u8::unpack(from), shift + 7);
                    number |= Self::from(byte & 0x7f) << shift;
                }
                number
            }
        }
    )*};
}

numbers!(u32 u64 u128 usize);

impl Pack for &'static Origin<'static> {
    fn pack(&self, out: &mut Packed) {
        out.origins.push(self);
    }

    fn unpack(from: &mut Reader<'_>) -> Self {
        from.origins.next().expect(WHOLE)
    }
}

impl<T: Pack> Pack for Option<T> {
    #[inline]
    fn pack(&self, out: &mut Packed) {
        self.is_some().pack(out);
        if let Some(value) = self {
            value.pack(out);
        }
    }

    #[inline]
    fn unpack(from: &mut Reader<'_>) -> Self {
        bool::unpack(from).then(|| T::unpack(from))
    }
}

impl<T: Pack> Pack for Box<T> {
    fn pack(&self, out: &mut Packed) {
        T::pack(self, out);
    }

    fn unpack(from: &mut Reader<'_>) -> Self {
        Self::new(T::unpack(from))
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, out: &mut Packed) {
        self.len().pack(out);
        self.iter().for_each(|it| it.pack(out));
    }

    fn unpack(from: &mut Reader<'_>) -> Self {
        (0..usize::unpack(from)).map(|_| T::unpack(from)).collect()
    }
}

impl<T: Pack> Pack for (Key, T) {
    fn pack(&self, out: &mut Packed) {
        self.0.pack(out);
        self.1.pack(out);
    }

    fn unpack(from: &mut Reader<'_>) -> Self {
        (Key::unpack(from), T::unpack(from))
    }
}

macro_rules! structs {
    ($($ty:ident { $($field:tt),* })*) => {$(
        impl Pack for $ty {
            #[inline]
            fn pack(&self, out: &mut Packed) {
                $(self.$field.pack(out);)*
            }

            #[inline]
            fn unpack(from: &mut Reader<'_>) -> Self {
                Self { $($field: Pack::unpack(from)),* }
            }
        }
    )*};
}

structs! {
    Key { kind, number, part }
    Marks { 0 }
    Events { by_access, by_fence }
    SeqCstPast { all, fences, left, accesses }
    View { seen, done, seq_cst }
    Thread { pid, view, acquirable, fenced, preceding, last }
    Store { value, is_update, released, accesses, before_write, before_reads }
    Access { pid, is_write, origin }
    History { threads, atomics, cells, objects }
}
