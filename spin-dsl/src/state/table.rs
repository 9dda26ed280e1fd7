//! Hash tables that have a `Hash`, and whose clones depend only on what is in them.
//!
//! The order of a hash table depends on its history. The state keeps only clones, and a clone here is built anew from
//! the sorted entries, so a step always starts from the same order, which [`super::order`] then permutes.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};

/// Hashes alike on every run.
pub type FixedState = BuildHasherDefault<DefaultHasher>;

/// A `HashMap` that can be part of a model's state. It has the same methods.
///
/// A real one iterates in any order, so a step that iterates is tried with each. That is refused for over seven entries. A
/// `BTreeMap` has one order and no such limit.
pub struct Map<K, V>(pub(super) HashMap<K, V, FixedState>);

/// A `HashSet` that can be part of a model's state. See [`Map`].
pub struct Set<K>(pub(super) HashSet<K, FixedState>);

/// `entries` by the hashes of their keys. Only a weak `Hash` makes two of those equal, and then their text decides.
fn sorted<'a, E: Copy, K: Hash + Debug + 'a>(
    entries: impl IntoIterator<Item = E>,
    key: fn(E) -> &'a K,
) -> impl Iterator<Item = E> {
    let mut entries: Vec<_> = entries.into_iter().map(|it| (FixedState::default().hash_one(key(it)), it)).collect();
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

macro_rules! table {
    ($name:ident<$($parameter:ident),*>, $table:ident, $item:ty) => {
        impl<$($parameter),*> $name<$($parameter),*> {
            /// An empty one.
            pub fn new() -> Self {
                Self($table::default())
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
                state.write_u64(self.0.iter().map(|entry| FixedState::default().hash_one(entry)).fold(0, u64::wrapping_add));
            }
        }

        impl<$($parameter),*> Deref for $name<$($parameter),*> {
            type Target = $table<$($parameter,)* FixedState>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<$($parameter),*> DerefMut for $name<$($parameter),*> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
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
