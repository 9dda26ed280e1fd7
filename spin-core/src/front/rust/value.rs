//! How a Rust value stands in a state: small integers as themselves, and anything else as an index into a table.
//!
//! Which index a value gets depends on the timing of threads, so nothing may be ordered by it.

use std::any::{Any, type_name};
use std::borrow::Cow;
use std::fmt::{self, Debug, Write};
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};
use spin_engine::hash::{MIX, digest};
use spin_engine::watchdog;
use spin_lang::ir::Width;

use super::provenance::{self, Recent};
use super::{context, outside, resource};

/// A type that can be part of a model's state. Every type with these standard traits is one.
///
/// The checker keeps only one of two values that are equal. So a model is refused if such values show differently under
/// `Debug`, unless what differs is [`Abstract`](super::Abstract).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a model's state",
    label = "this is kept from one step to the next",
    note = "derive `Clone, Debug, PartialEq, Eq, Hash` for it. In it, use `spin_dsl::state::{{F32, F64, Map, Set}}` for floats, `HashMap` and `HashSet`",
    note = "a borrow, a closure or a foreign type can instead live in a function with no `#[proctype]`, where all of Rust works"
)]
pub trait Value: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> Value for T {}

/// Up to this many values, comparing with each is faster than hashing, and takes no lock.
const FEW: usize = 8;
const SHARDS: usize = 16;

/// After this many lookups of one type, a table of [`Recent`] ones is worth its memory.
const WARM_UP: usize = 4_096;

/// This many values of each type are searched for std's locks and the like, and watched for changes.
const WATCHED: usize = 16;

/// The values of one type that a search has met. It only grows, so references into it last.
pub(crate) struct Values<T: 'static> {
    primitive: Option<Primitive<T>>,
    list: boxcar::Vec<T>,
    /// Unless the type's `Eq` is known to see all of a value, the [`fingerprint`] of each, or 0 until that is needed.
    fingerprints: Option<boxcar::Vec<AtomicU64>>,
    shards: [Mutex<HashTable<u32>>; SHARDS],
    hasher: DefaultHashBuilder,
    /// How many values have been looked up, as far as [`WARM_UP`].
    lookups: AtomicUsize,
    recent: Recent,
    /// [`Self::intern`], for callers that do not know that `T` is a [`Value`].
    intern: fn(&Self, T) -> usize,
    /// The bytes in all the tables of a model. What the values own besides is measured.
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
        let (list, shards, hasher, lookups, recent) = Default::default();
        let fingerprints = (!outside::is_transparent(type_name::<T>())).then(Default::default);
        Self {
            primitive: primitive(),
            list,
            fingerprints,
            shards,
            hasher,
            lookups,
            recent,
            intern: |this, value| this.intern(Cow::Owned(value)),
            memory,
        }
    }

    /// Like [`Self::encode`]. It clones `value` only if that is new.
    #[inline]
    pub(crate) fn encode_ref(&self, value: &T) -> i32 {
        Self::narrow(match &self.primitive {
            Some(primitive) => (primitive.encode)(value),
            None => self.intern(Cow::Borrowed(value)) as i32,
        })
    }

    fn intern(&self, value: Cow<'_, T>) -> usize {
        if self.lookups.load(Relaxed) < WARM_UP {
            self.lookups.fetch_add(1, Relaxed);
            provenance::add(0);
            return self.find(value);
        }
        self.recent.index(value, |index, value| self.list.get(index) == Some(&**value), |value| self.find(value))
    }

    fn find(&self, value: Cow<'_, T>) -> usize {
        let count = self.list.count();
        if count <= FEW
            && let Some(index) = (0..count).find(|&index| self.list.get(index) == Some(&*value))
        {
            return self.confirm(index, &value);
        }
        let hash = self.hasher.hash_one(&*value);
        // A panic in the user's `Eq` or `Hash` leaves the table whole.
        let mut shard = self.shards[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = shard.find(hash, |&index| self.list[index as usize] == *value) {
            drop(shard);
            return self.confirm(index as usize, &value);
        }
        let (is_clone, value) = (matches!(value, Cow::Borrowed(_)), value.into_owned());
        if std::mem::needs_drop::<T>() && context::has_world() {
            resource::assert_unshared(&value);
        }
        self.memory.fetch_add(2 * size_of::<T>() + 32, Relaxed);
        if std::mem::needs_drop::<T>() {
            watchdog::count_interned();
        }
        // Which of several equal values comes first is a race, and their clones have less history, as of a capacity.
        // One that is being renamed is a clone already, and must not be renamed twice.
        let has_history = std::mem::needs_drop::<T>() && !is_clone && !super::owner::is_renaming();
        let index = self.list.push(if has_history { context::quietly(|| value.clone()) } else { value });
        let narrow = u32::try_from(index).expect("a model has fewer values of one type than states");
        shard.insert_unique(hash, narrow, |&index| self.hasher.hash_one(&self.list[index as usize]));
        if let Some(fingerprints) = &self.fingerprints {
            fingerprints.push(AtomicU64::new(0));
            if index < WATCHED || index.is_power_of_two() {
                self.inspect(index);
            }
        }
        index
    }

    #[cold]
    fn inspect(&self, index: usize) {
        if let Some(objection) = outside::recognise(type_name::<T>(), &outside::glance(&self.list[index]).0) {
            watchdog::refuse(format!("a `{}` in the state {objection}", type_name::<T>()));
        }
        self.fingerprint(index);
    }

    /// The fingerprint that the value at `index` had when that was first asked for.
    fn fingerprint(&self, index: usize) -> u64 {
        // Another thread may have added the value, and not yet its cell here.
        let cell = self.fingerprints.as_ref().and_then(|all| all.get(index));
        cell.map(|cell| cell.load(Relaxed)).filter(|&known| known != 0).unwrap_or_else(|| {
            let fingerprint = fingerprint(&self.list[index]);
            if let Some(cell) = cell {
                cell.store(fingerprint, Relaxed);
            }
            fingerprint
        })
    }

    /// Gives `index`, provided that `value` is not just equal to what is there, but shows alike.
    #[inline]
    fn confirm(&self, index: usize, value: &T) -> usize {
        if self.fingerprints.is_some() && self.fingerprint(index) != fingerprint(value) {
            self.refuse_unequal(index, value);
        }
        index
    }

    #[cold]
    fn refuse_unequal(&self, index: usize, value: &T) -> ! {
        let (ty, kept) = (type_name::<T>(), &self.list[index]);
        watchdog::refuse(match fingerprint(kept) == self.fingerprint(index) {
            true => format!(
                "`{}` and `{}` are equal but differ, and the checker would take one for the other: derive `PartialEq` and \
                 `Hash` for all of `{ty}`, with no `HashMap` or `HashSet` in it, or put what does not matter in \
                 `spin_dsl::Abstract`",
                outside::glance(kept).0,
                outside::glance(value).0,
            ),
            false => format!("a `{ty}` in the state has changed behind the checker's back: use `model.shared`"),
        })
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
        Self::narrow(match &self.primitive {
            Some(primitive) => (primitive.encode)(&value),
            None => (self.intern)(self, value) as i32,
        })
    }

    #[inline]
    fn narrow(code: i32) -> i32 {
        if Self::WIDTH == Width::Short { i32::from(code as i16) } else { code }
    }

    /// Whether [`Self::encode`] compares the texts of equal values.
    pub(crate) fn compares_texts(&self) -> bool {
        self.fingerprints.is_some()
    }

    /// The code of a value in the table that is equal to `value`. Unlike [`Self::encode`], it takes `Eq` at its word.
    pub(crate) fn known_code(&self, value: &T) -> Option<i32>
    where
        T: Value,
    {
        let hash = self.primitive.is_none().then(|| self.hasher.hash_one(value))?;
        let shard = self.shards[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        Some(Self::narrow(*shard.find(hash, |&index| self.list[index as usize] == *value)? as i32))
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
    pub(crate) fn interned_type(&self) -> Option<&'static str> {
        (self.primitive.is_none() && size_of::<T>() > 0).then(std::any::type_name::<T>)
    }

    /// How many values are in the table.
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
            std::mem::take(&mut self.list).into_iter().for_each(|value| _ = spin_engine::panic::catch(|| drop(value)));
        }
    }
}

/// [`Values`] of any type.
pub(crate) trait AnyValues: Any + Send + Sync {
    fn show(&self, code: i32) -> String;

    /// Drops the value as the process that owns it would, which releases what it holds.
    fn release(&self, code: i32);

    fn interned_type(&self) -> Option<&'static str>;

    /// Whether a code is the value itself, and so the same on every run.
    fn is_primitive(&self) -> bool;

    /// The value as an `i32`, if it is an integer or a `bool` and fits.
    fn int(&self, code: i32) -> Option<i32>;

    /// The name of the type, if one of its first values no longer shows as it did.
    fn changed_type(&self) -> Option<&'static str>;

    /// A hash that is the same on every run.
    fn hash_of_clone(&self, code: i32) -> u64;

    /// The code of a clone of the value.
    fn reclone(&self, code: i32) -> i32;
}

impl<T: Value> AnyValues for Values<T> {
    fn interned_type(&self) -> Option<&'static str> {
        self.interned_type()
    }

    fn show(&self, code: i32) -> String {
        format!("{:?}", self.get(code))
    }

    fn is_primitive(&self) -> bool {
        self.primitive.is_some()
    }

    fn int(&self, code: i32) -> Option<i32> {
        let value: &dyn Any = &*self.get(code);
        macro_rules! any_of {
            ($($ty:ty)*) => { None$(.or_else(|| i32::try_from(*value.downcast_ref::<$ty>()?).ok()))* };
        }
        any_of!(bool u8 i8 u16 i16 u32 i32 u64 i64 usize isize u128 i128)
    }

    fn changed_type(&self) -> Option<&'static str> {
        let watched = self.fingerprints.as_ref().map_or(0, |all| all.count().min(WATCHED));
        (0..watched).any(|index| self.fingerprint(index) != fingerprint(&self.list[index])).then(type_name::<T>)
    }

    fn hash_of_clone(&self, code: i32) -> u64 {
        let clone = self.get(code).into_owned();
        digest(&clone)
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

/// A hash of all that `Debug` shows of `value`. It is never 0.
fn fingerprint(value: &dyn Debug) -> u64 {
    struct Fingerprint(u64);
    impl Write for Fingerprint {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            // A text that is cut into other pieces must hash alike.
            self.0 = text.bytes().fold(self.0, |hash, byte| (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(MIX));
            Ok(())
        }
    }
    let mut hash = Fingerprint(1);
    _ = context::anonymously(|| write!(hash, "{value:?}"));
    hash.0 | 1
}
