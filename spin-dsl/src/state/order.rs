//! The methods of [`Map`] and [`Set`] that show an order. Each hides the table's own, and has the checker try every order.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::vec::IntoIter;

use spin_core::rust::{choose_once, refuse_here, resource};

use super::{FixedState, Map, Set};

/// The orders of this many entries are 5,040.
const MAX_ENTRIES: usize = 7;

/// What tells a table from others. Within a statement it keeps its order until it changes, as a real one does.
fn subject(table: &impl Hash) -> u64 {
    FixedState::default().hash_one(table)
}

/// `entries` in any order, or in their own if no process is running.
#[track_caller]
fn shuffled<E>(subject: u64, entries: impl IntoIterator<Item = E>) -> IntoIter<E> {
    let mut entries = Vec::from_iter(entries);
    if resource::is_in_step() {
        if entries.len() > MAX_ENTRIES {
            refuse_here(&format!(
                "this iterates over a hash table of {} entries, whose orders are too many to try: use a `BTreeMap` or a \
                 `BTreeSet`",
                entries.len()
            ));
        }
        for count in (2..=entries.len()).rev() {
            let first = entries.len() - count;
            entries.swap(first, first + choose_once(subject ^ count as u64, count));
        }
    }
    entries.into_iter()
}

/// Defines each method as the table's own, in any order.
macro_rules! in_any_order {
    ($($name:ident [$($receiver:tt)*] $this:ident $(($other:ident: $ty:ty))? -> $item:ty;)*) => {$(
        #[doc = concat!("As the standard `", stringify!($name), "`, in any order.")]
        #[track_caller]
        pub fn $name<'a>($($receiver)* $this $(, $other: $ty)?) -> IntoIter<$item> {
            shuffled(subject(&$this), $this.0.$name($($other)?))
        }
    )*};
}

impl<K: Eq + Hash, V: Hash> Map<K, V> {
    in_any_order! {
        iter [&'a] self -> (&'a K, &'a V);
        iter_mut [&'a mut] self -> (&'a K, &'a mut V);
        keys [&'a] self -> &'a K;
        values [&'a] self -> &'a V;
        values_mut [&'a mut] self -> &'a mut V;
        drain [&'a mut] self -> (K, V);
        into_keys [] self -> K;
        into_values [] self -> V;
    }

    /// As the standard `retain`, in any order.
    #[track_caller]
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.0 = self.drain().filter_map(|(key, mut value)| keep(&key, &mut value).then_some((key, value))).collect();
    }
}

impl<K: Eq + Hash> Set<K> {
    in_any_order! {
        iter [&'a] self -> &'a K;
        drain [&'a mut] self -> K;
        union [&'a] self (other: &'a HashSet<K, FixedState>) -> &'a K;
        intersection [&'a] self (other: &'a HashSet<K, FixedState>) -> &'a K;
        difference [&'a] self (other: &'a HashSet<K, FixedState>) -> &'a K;
        symmetric_difference [&'a] self (other: &'a HashSet<K, FixedState>) -> &'a K;
    }

    /// As the standard `retain`, in any order.
    #[track_caller]
    pub fn retain(&mut self, keep: impl FnMut(&K) -> bool) {
        self.0 = self.drain().filter(keep).collect();
    }
}

macro_rules! iterable {
    ($([$($generics:tt)*] $table:ty => $item:ty, [$($how:tt)*];)*) => {$(
        impl<$($generics)*> IntoIterator for $table {
            type Item = $item;
            type IntoIter = IntoIter<$item>;

            #[track_caller]
            fn into_iter(self) -> Self::IntoIter {
                shuffled(subject(&self), $($how)* self.0)
            }
        }
    )*};
}

iterable! {
    [K: Hash, V: Hash] Map<K, V> => (K, V), [];
    ['a, K: Hash, V: Hash] &'a Map<K, V> => (&'a K, &'a V), [&];
    ['a, K: Hash, V: Hash] &'a mut Map<K, V> => (&'a K, &'a mut V), [&mut];
    [K: Hash] Set<K> => K, [];
    ['a, K: Hash] &'a Set<K> => &'a K, [&];
}
