//! The copy of a protected value that a guard carries, so that it can hand out references.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use spin_core::rust::resource;

/// A value that its lock still owns. Cloning or dropping it does nothing to the resources in it.
#[derive(PartialEq, Eq)]
pub(super) struct Lent<T>(Option<T>);

impl<T> Lent<T> {
    pub(super) fn new(copy: T) -> Self {
        Self(Some(copy))
    }
}

impl<T: Clone> Clone for Lent<T> {
    fn clone(&self) -> Self {
        resource::sighted(self);
        Self(resource::quietly(|| self.0.clone()))
    }
}

impl<T: Hash> Hash for Lent<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        resource::sighted(self);
        self.0.hash(state);
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        resource::quietly(|| self.0 = None);
    }
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is there until it is dropped")
    }
}

impl<T> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        resource::mark_unpublished();
        self.0.as_mut().expect("the value is there until it is dropped")
    }
}

/// Makes a guard stand for its field `value`.
macro_rules! guard {
    ($guard:ident) => {
        impl<T: Value> $guard<T> {
            /// A clone of the value, as with std's guard. The guard's own `Clone` is for the checker.
            #[expect(clippy::should_implement_trait, reason = "it hides the trait's method on purpose")]
            pub fn clone(&self) -> T {
                T::clone(self)
            }
        }

        impl<T: Value> std::ops::Deref for $guard<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.value
            }
        }
    };
}
pub(super) use guard;
