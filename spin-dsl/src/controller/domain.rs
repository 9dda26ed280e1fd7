//! Types whose values can be listed, and what `#[derive(Domain)]` expands to.

use spin_core::controller::MAX_INPUTS;

/// A type with a finite list of values, such as the inputs of a [`Controller`](super::Controller).
///
/// It can be derived for a struct or an enum whose fields are `Clone`. Each field has a domain of its own, or is given
/// values by `#[domain(..)]`: any mix of single values, ranges and other iterators. On an `Option` or an array, those are
/// the values inside it.
///
/// ```
/// # use spin_dsl::prelude::*;
/// #[derive(Clone, Debug, Domain)]
/// enum Key {
///     Stop,
///     Floor(#[domain(1..=3)] u8),
/// }
///
/// #[derive(Clone, Debug, Domain)]
/// struct Panel {
///     key: Option<Key>,
///     doors: [bool; 2],
///     #[domain(0, 790..=810, 4095)]
///     load: u16,
/// }
///
/// assert_eq!(Panel::all().count(), (1 + 4) * 4 * 23);
/// ```
///
/// `#[domain(crate = path)]` on the type says where `spin_dsl` is, if that has another name and its prelude is not in scope.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no finite domain",
    label = "which values can this take?",
    note = "for a number, list them on the field: `#[domain(0..=4095)]`, or `#[domain(0, 50, 100)]`",
    note = "for a type of your own, add `#[derive(Domain)]` to it"
)]
pub trait Domain: Sized {
    /// Every value, with the last field changing fastest.
    ///
    /// # Panics
    /// If a field is given no values, or has more than a controller could be given.
    fn all() -> impl Iterator<Item = Self>;
}

impl Domain for () {
    fn all() -> impl Iterator<Item = Self> {
        std::iter::once(())
    }
}

impl Domain for bool {
    fn all() -> impl Iterator<Item = Self> {
        [false, true].into_iter()
    }
}

impl<T: Domain> Domain for Option<T> {
    fn all() -> impl Iterator<Item = Self> {
        options(T::all())
    }
}

impl<T: Domain + Clone, const N: usize> Domain for [T; N] {
    fn all() -> impl Iterator<Item = Self> {
        arrays(values(std::any::type_name::<T>(), T::all()))
    }
}

macro_rules! tuples {
    ($($index:tt $T:ident),*) => {
        impl<$($T: Domain + Clone),*> Domain for ($($T),*) {
            fn all() -> impl Iterator<Item = Self> {
                let lists = ($(values(std::any::type_name::<$T>(), $T::all())),*);
                combinations([$(lists.$index.len()),*]).map(move |at| ($(lists.$index[at[$index]].clone()),*))
            }
        }
    };
}
tuples!(0 A, 1 B);
tuples!(0 A, 1 B, 2 C);
tuples!(0 A, 1 B, 2 C, 3 D);

/// One entry of a `#[domain(..)]` for a `T`. `Count` only keeps the two implementations apart.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` does not list values of `{T}`",
    note = "an entry is a value, a range or another iterator; for an `Option` or an array, of what is inside it"
)]
pub trait Listing<T, Count> {
    /// The values that it stands for.
    fn list(self) -> impl Iterator<Item = T>;
}

/// An entry that is a value.
pub enum One {}

/// An entry that is an iterator.
pub enum Many {}

#[diagnostic::do_not_recommend]
impl<T> Listing<T, One> for T {
    fn list(self) -> impl Iterator<Item = T> {
        std::iter::once(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, I: IntoIterator<Item = T>> Listing<T, Many> for I {
    fn list(self) -> impl Iterator<Item = T> {
        self.into_iter()
    }
}

/// The values of the field `name`. With none, the cases that have the field would go unchecked in silence.
pub fn values<T>(name: &str, values: impl Iterator<Item = T>) -> Vec<T> {
    let values = Vec::from_iter(values.take(MAX_INPUTS + 1));
    assert!(!values.is_empty(), "the domain of `{name}` is empty");
    assert!(values.len() <= MAX_INPUTS, "the domain of `{name}` has more than {MAX_INPUTS} values");
    values
}

/// `None`, and `Some` of each of `values`.
pub fn options<T>(values: impl IntoIterator<Item = T>) -> impl Iterator<Item = Option<T>> {
    std::iter::once(None).chain(values.into_iter().map(Some))
}

/// Every array of `values`.
pub fn arrays<T: Clone, const N: usize>(values: Vec<T>) -> impl Iterator<Item = [T; N]> {
    combinations([values.len(); N]).map(move |at| at.map(|index| values[index].clone()))
}

/// Each way to pick an index below each of `lengths`, none of which is 0.
pub fn combinations<const N: usize>(lengths: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    std::iter::successors(Some([0; N]), move |previous| {
        let (mut next, turning) = (*previous, (0..N).rfind(|&at| previous[at] + 1 < lengths[at])?);
        next[turning] += 1;
        next[turning + 1..].fill(0);
        Some(next)
    })
}
