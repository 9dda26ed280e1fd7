//! The methods of [`Map`] and [`Set`] that show an order. The checker tries every order.

use std::hash::Hash;
use std::ptr;
use std::vec::IntoIter;

use spin_core::rust::{arbitrary, refuse_here, resource};

use super::{Map, Set};

/// The orders of this many entries are 5,040.
const MAX_ENTRIES: usize = 7;

/// `entries` in any order, or in their own if no process is running.
#[track_caller]
fn shuffled<E>(entries: impl IntoIterator<Item = E>) -> IntoIter<E> {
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
            entries.swap(first, first + arbitrary(count));
        }
    }
    entries.into_iter()
}

/// Defines each method as the table's own, in any order.
macro_rules! in_any_order {
    ($($name:ident $(<$life:lifetime>)? [$($receiver:tt)*] $this:ident $(($other:ident: $ty:ty))? -> $item:ty;)*) => {$(
        #[doc = concat!("As the standard `", stringify!($name), "`, in any order.")]
        #[track_caller]
        pub fn $name $(<$life>)?($($receiver)* $this $(, $other: $ty)?) -> IntoIter<$item> {
            shuffled($this.0.$name($(&$other.0)?))
        }
    )*};
}

impl<K, V> Map<K, V> {
    in_any_order! {
        iter [&] self -> (&K, &V);
        iter_mut [&mut] self -> (&K, &mut V);
        keys [&] self -> &K;
        values [&] self -> &V;
        values_mut [&mut] self -> &mut V;
        drain [&mut] self -> (K, V);
        into_keys [] self -> K;
        into_values [] self -> V;
    }

    /// As the standard `retain`, in any order.
    #[track_caller]
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let doomed = self.iter_mut().filter_map(|(key, value)| (!keep(key, value)).then_some(ptr::from_ref(key)));
        let doomed = Vec::from_iter(doomed);
        self.0.retain(|key, _| !doomed.contains(&ptr::from_ref(key)));
    }
}

impl<K: Eq + Hash> Set<K> {
    in_any_order! {
        iter [&] self -> &K;
        drain [&mut] self -> K;
        union<'a> [&'a] self (other: &'a Self) -> &'a K;
        intersection<'a> [&'a] self (other: &'a Self) -> &'a K;
        difference<'a> [&'a] self (other: &'a Self) -> &'a K;
        symmetric_difference<'a> [&'a] self (other: &'a Self) -> &'a K;
    }

    /// As the standard `retain`, in any order.
    #[track_caller]
    pub fn retain(&mut self, mut keep: impl FnMut(&K) -> bool) {
        let doomed = Vec::from_iter(self.iter().filter(|key| !keep(key)).map(ptr::from_ref));
        self.0.retain(|key| !doomed.contains(&ptr::from_ref(key)));
    }
}

macro_rules! iterable {
    ($([$($generics:tt)*] $table:ty => $item:ty, [$($how:tt)*];)*) => {$(
        impl<$($generics)*> IntoIterator for $table {
            type Item = $item;
            type IntoIter = IntoIter<$item>;

            #[track_caller]
            fn into_iter(self) -> Self::IntoIter {
                shuffled($($how)* self.0)
            }
        }
    )*};
}

iterable! {
    [K, V] Map<K, V> => (K, V), [];
    ['a, K, V] &'a Map<K, V> => (&'a K, &'a V), [&];
    ['a, K, V] &'a mut Map<K, V> => (&'a K, &'a mut V), [&mut];
    [K] Set<K> => K, [];
    ['a, K] &'a Set<K> => &'a K, [&];
}
