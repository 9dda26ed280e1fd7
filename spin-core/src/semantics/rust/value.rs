//! How a Rust value stands in a state: small integers as themselves, and anything else as an index into a table.
//!
//! Which index a value gets depends on the timing of threads, so nothing may be ordered by it.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};
use spin_lang::ir::Width;

use super::{context, resource};

/// A type that can be part of a model's state. Every type with these standard traits is one.
///
/// Two values that are equal must behave alike, since the checker keeps only one of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a model's state",
    label = "this is kept from one step to the next",
    note = "derive `Clone, Debug, PartialEq, Eq, Hash` for it, or keep an owned copy of what it borrows",
    note = "to use it within one step, put the statements that need it in `atomic! {{ .. }}`"
)]
pub trait Value: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> Value for T {}

/// Up to this many values, comparing with each is faster than hashing, and takes no lock.
const FEW: usize = 8;
const SHARDS: usize = 16;

/// The values of one type that a search has met. It only grows, so references into it last.
pub(crate) struct Values<T: 'static> {
    primitive: Option<Primitive<T>>,
    list: boxcar::Vec<T>,
    shards: [Mutex<HashTable<u32>>; SHARDS],
    hasher: DefaultHashBuilder,
    /// [`Self::intern`], for callers that do not know that `T` is a [`Value`].
    intern: fn(&Self, T) -> usize,
    /// An estimate of the bytes in all the tables of a model.
    memory: Arc<AtomicUsize>,
}

/// How a type that fits a cell is stored in it.
struct Primitive<T: 'static> {
    encode: fn(&T) -> i32,
    decode: fn(i32) -> T,
    /// All its values by code, if it has few.
    all: &'static [T],
}

impl<T: Value> Values<T> {
    pub(crate) fn new(memory: Arc<AtomicUsize>) -> Self {
        let (list, shards, hasher) = Default::default();
        Self { primitive: primitive(), list, shards, hasher, intern: Self::intern, memory }
    }

    fn intern(&self, value: T) -> usize {
        let count = self.list.count();
        if count <= FEW
            && let Some(index) = (0..count).find(|&index| self.list.get(index) == Some(&value))
        {
            return index;
        }
        let hash = self.hasher.hash_one(&value);
        // A panic in the user's `Eq` or `Hash` leaves the table whole.
        let mut shard = self.shards[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = shard.find(hash, |&index| self.list[index as usize] == value) {
            return index as usize;
        }
        if std::mem::needs_drop::<T>() && context::has_world() {
            resource::assert_unshared(&value);
        }
        self.memory.fetch_add(weight(&value), Relaxed);
        let index = self.list.push(value);
        let narrow = u32::try_from(index).expect("a model has fewer values of one type than states");
        shard.insert_unique(hash, narrow, |&index| self.hasher.hash_one(&self.list[index as usize]));
        index
    }
}

impl<T: 'static> Values<T> {
    /// A type of one or two bytes has no more values than that many bytes can number.
    pub(crate) const WIDTH: Width = match size_of::<T>() {
        0 | 1 => Width::Byte,
        2 => Width::Short,
        _ => Width::Int,
    };

    /// What stands for `value` in a cell of [`Self::WIDTH`].
    #[inline]
    pub(crate) fn encode(&self, value: T) -> i32 {
        let code = match &self.primitive {
            Some(primitive) => (primitive.encode)(&value),
            None => (self.intern)(self, value) as i32,
        };
        if Self::WIDTH == Width::Short { i32::from(code as i16) } else { code }
    }

    #[inline]
    fn interned(&self, code: i32) -> &T {
        &self.list[if Self::WIDTH == Width::Short { usize::from(code as u16) } else { code as u32 as usize }]
    }

    #[inline]
    pub(crate) fn get(&self, code: i32) -> Cow<'_, T>
    where
        T: Clone,
    {
        match &self.primitive {
            Some(primitive) => Cow::Owned((primitive.decode)(code)),
            None => Cow::Borrowed(self.interned(code)),
        }
    }

    /// Like [`Self::get`], but a number is put in the table so that there is something to refer to.
    #[inline]
    pub(super) fn reference(&self, code: i32) -> &T {
        match &self.primitive {
            None => self.interned(code),
            Some(Primitive { all: [], decode, .. }) => self.keep(decode(code)),
            Some(Primitive { all, .. }) => &all[code as usize],
        }
    }

    /// The name of the type, unless a code says by itself which value it stands for.
    #[cfg(feature = "cluster")]
    pub(crate) fn interned_type(&self) -> Option<&'static str> {
        (self.primitive.is_none() && size_of::<T>() > 0).then(std::any::type_name::<T>)
    }

    /// How many values are in the table.
    #[cfg(feature = "cluster")]
    pub(super) fn count(&self) -> usize {
        self.list.count()
    }

    /// A reference to a value equal to `value`.
    pub(super) fn keep(&self, value: T) -> &T {
        &self.list[(self.intern)(self, value)]
    }
}

impl<T> Drop for Values<T> {
    /// A `Drop` that uses a handle panics here as it did in the step that reported it.
    fn drop(&mut self) {
        if std::mem::needs_drop::<T>() {
            std::mem::take(&mut self.list).into_iter().for_each(|value| _ = crate::panic::catch(|| drop(value)));
        }
    }
}

/// [`Values`] of any type.
pub(super) trait AnyValues: Any + Send + Sync {
    fn show(&self, code: i32) -> String;

    /// Drops the value as the process that owns it would, which releases what it holds.
    fn release(&self, code: i32);

    #[cfg(feature = "cluster")]
    fn interned_type(&self) -> Option<&'static str>;

    /// Whether a code is the value itself, and so the same on every run.
    fn is_primitive(&self) -> bool;

    /// A hash that is the same on every run.
    fn hash_of_clone(&self, code: i32) -> u64;

    /// The code of a clone of the value.
    fn reclone(&self, code: i32) -> i32;
}

impl<T: Value> AnyValues for Values<T> {
    #[cfg(feature = "cluster")]
    fn interned_type(&self) -> Option<&'static str> {
        self.interned_type()
    }

    fn show(&self, code: i32) -> String {
        format!("{:?}", self.get(code))
    }

    fn is_primitive(&self) -> bool {
        self.primitive.is_some()
    }

    fn hash_of_clone(&self, code: i32) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        self.get(code).into_owned().hash(&mut hasher);
        hasher.finish()
    }

    fn reclone(&self, code: i32) -> i32 {
        self.encode(self.get(code).into_owned())
    }

    fn release(&self, code: i32) {
        if std::mem::needs_drop::<T>() {
            drop(context::quietly(|| self.get(code).into_owned()));
        }
    }
}

fn primitive<T: 'static>() -> Option<Primitive<T>> {
    static BYTES: [u8; 256] = {
        let (mut bytes, mut byte) = ([0; 256], 0);
        while byte < 256 {
            bytes[byte] = byte as u8;
            byte += 1;
        }
        bytes
    };
    fn offer<T: 'static, U>(
        found: &mut Option<Primitive<T>>,
        encode: fn(&U) -> i32,
        decode: fn(i32) -> U,
        all: &'static [U],
    ) {
        if let Some(found) = (found as &mut dyn Any).downcast_mut() {
            *found = Some(Primitive { encode, decode, all });
        }
    }
    let mut found = None;
    offer(&mut found, |()| 0, |_| (), &[()]);
    offer(&mut found, |&it| i32::from(it), |code| code != 0, &[false, true]);
    offer(&mut found, |&it| i32::from(it), |code| code as u8, &BYTES);
    offer(&mut found, |&it| i32::from(it as u8), |code| code as i8, &[]);
    offer(&mut found, |&it| i32::from(it), |code| code as u16, &[]);
    offer(&mut found, |&it| i32::from(it), |code| code as i16, &[]);
    offer(&mut found, |&it| it as i32, |code| code as u32, &[]);
    offer(&mut found, |&it| it, |code| code, &[]);
    found
}

/// A generous guess at what keeping `value` costs. Its heap is judged by how much it feeds a hasher.
fn weight<T: Hash>(value: &T) -> usize {
    struct Scale(usize);
    impl Hasher for Scale {
        fn write(&mut self, bytes: &[u8]) {
            self.0 += 2 * bytes.len() + 8;
        }

        /// A collection writes its length first. Even a short one may own a node with room for many.
        fn write_usize(&mut self, _: usize) {
            self.0 += 96;
        }

        fn finish(&self) -> u64 {
            0
        }
    }
    let mut heap = Scale(0);
    if std::mem::needs_drop::<T>() {
        value.hash(&mut heap);
    }
    2 * size_of::<T>() + 24 + heap.0
}
