//! Hash tables that have a `Hash`, and whose clones depend only on what is in them.
//!
//! The order of a hash table depends on its history. The state keeps only clones, and a clone here is built anew from
//! the sorted entries, so a step always starts from the same order, which [`super::order`] then permutes.

use std::borrow::Borrow;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};
use std::ops::Index;

use spin_core::rust::{digest, hash_of_key};

/// Hashes alike on every run.
#[derive(Clone, Default)]
pub(super) struct FixedState;

impl BuildHasher for FixedState {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        DefaultHasher::new()
    }

    fn hash_one<T: Hash>(&self, value: T) -> u64 {
        hash_of_key(&value)
    }
}

/// A `HashMap` that can be part of a model's state. It has the same usual methods.
///
/// A real one iterates in any order, so each iteration is tried with every order, also if the table has not changed
/// since the last. That is refused for over seven entries. A `BTreeMap` has one order and no such limit.
pub struct Map<K, V>(pub(super) HashMap<K, V, FixedState>);

/// A `HashSet` that can be part of a model's state. See [`Map`].
pub struct Set<K>(pub(super) HashSet<K, FixedState>);

/// `entries` by the hashes of their keys. Only a weak `Hash` makes two of those equal, and then their text decides.
fn sorted<'a, E: Copy, K: Hash + Debug + 'a>(
    entries: impl IntoIterator<Item = E>,
    key: fn(E) -> &'a K,
) -> impl Iterator<Item = E> {
    let mut entries: Vec<_> = entries.into_iter().map(|it| (FixedState.hash_one(key(it)), it)).collect();
    let text = |entry| format!("{:?}", key(entry));
    entries.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| text(a.1).cmp(&text(b.1))));
    entries.into_iter().map(|(_, entry)| entry)
}

impl<K: Clone + Eq + Hash + Debug, V: Clone> Clone for Map<K, V> {
    fn clone(&self) -> Self {
        sorted(&self.0, |(key, _)| key).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

impl<K: Clone + Eq + Hash + Debug> Clone for Set<K> {
    fn clone(&self) -> Self {
        sorted(&self.0, |key| key).cloned().collect()
    }
}

impl<K: Debug, V: Debug> Debug for Map<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_sorted(f, self.0.iter().map(|(key, value)| format!("{key:?}: {value:?}")))
    }
}

impl<K: Debug> Debug for Set<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_sorted(f, self.0.iter().map(|key| format!("{key:?}")))
    }
}

fn write_sorted(f: &mut fmt::Formatter<'_>, entries: impl Iterator<Item = String>) -> fmt::Result {
    let mut entries: Vec<_> = entries.collect();
    entries.sort();
    write!(f, "{{{}}}", entries.join(", "))
}

/// Defines each method as the table's own. A `Deref` would also give those that show its one order.
macro_rules! forward {
    ($($name:ident $(<$key:ident>)? [$($receiver:tt)*] $this:ident ($($argument:ident: $ty:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("As the standard `", stringify!($name), "`.")]
        pub fn $name $(<$key: Eq + Hash + ?Sized>)? ($($receiver)* $this, $($argument: $ty),*) -> $output
        $(where K: Borrow<$key>)? {
            $this.0.$name($($argument),*)
        }
    )*};
}

impl<K: Eq + Hash, V> Map<K, V> {
    forward! {
        contains_key<Q> [&] self(key: &Q) -> bool;
        get<Q> [&] self(key: &Q) -> Option<&V>;
        get_mut<Q> [&mut] self(key: &Q) -> Option<&mut V>;
        get_key_value<Q> [&] self(key: &Q) -> Option<(&K, &V)>;
        insert [&mut] self(key: K, value: V) -> Option<V>;
        entry [&mut] self(key: K) -> Entry<'_, K, V>;
        remove<Q> [&mut] self(key: &Q) -> Option<V>;
        remove_entry<Q> [&mut] self(key: &Q) -> Option<(K, V)>;
    }
}

impl<K: Eq + Hash + Borrow<Q>, V, Q: Eq + Hash + ?Sized> Index<&Q> for Map<K, V> {
    type Output = V;

    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        &self.0[key]
    }
}

impl<K: Eq + Hash> Set<K> {
    forward! {
        contains<Q> [&] self(key: &Q) -> bool;
        get<Q> [&] self(key: &Q) -> Option<&K>;
        insert [&mut] self(key: K) -> bool;
        replace [&mut] self(key: K) -> Option<K>;
        remove<Q> [&mut] self(key: &Q) -> bool;
        take<Q> [&mut] self(key: &Q) -> Option<K>;
    }

    /// As the standard `is_disjoint`.
    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.0.is_disjoint(&other.0)
    }

    /// As the standard `is_subset`.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    /// As the standard `is_superset`.
    pub fn is_superset(&self, other: &Self) -> bool {
        other.is_subset(self)
    }
}

macro_rules! table {
    ($name:ident<$($parameter:ident),*>, $table:ident, $item:ty) => {
        impl<$($parameter),*> $name<$($parameter),*> {
            /// An empty one.
            pub fn new() -> Self {
                Self($table::default())
            }

            forward! {
                len [&] self() -> usize;
                is_empty [&] self() -> bool;
                clear [&mut] self() -> ();
            }
        }

        impl<$($parameter),*> Default for $name<$($parameter),*> {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<$($parameter: Eq),*> Eq for $name<$($parameter),*> where K: Hash {}

        impl<$($parameter: Eq),*> PartialEq for $name<$($parameter),*> where K: Hash {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$($parameter: Hash),*> Hash for $name<$($parameter),*> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_u64(self.0.iter().map(|entry| digest(&entry)).fold(0, u64::wrapping_add));
            }
        }

        impl<$($parameter),*> Extend<$item> for $name<$($parameter),*> where K: Eq + Hash {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, items: I) {
                self.0.extend(items);
            }
        }

        impl<$($parameter),*> FromIterator<$item> for $name<$($parameter),*> where K: Eq + Hash {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                Self(items.into_iter().collect())
            }
        }

        impl<$($parameter,)* const N: usize> From<[$item; N]> for $name<$($parameter),*> where K: Eq + Hash {
            fn from(items: [$item; N]) -> Self {
                items.into_iter().collect()
            }
        }
    };
}

table!(Map<K, V>, HashMap, (K, V));
table!(Set<K>, HashSet, K);
