//! The copy of a protected value that a guard carries, so that it can hand out references.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use spin_core::rust::Dirt;
use spin_core::rust::resource::{self, Cloning};

/// A value that its lock still owns. Cloning or dropping it does nothing to the resources in it.
pub(super) struct Lent<T>(Option<T>, Dirt);

impl<T> Lent<T> {
    pub(super) fn new(copy: T) -> Self {
        Self(Some(copy), Dirt::Clean)
    }

    /// The value, to be written. Here and below, `publish` copies it to its lock, and returns whether that changed.
    #[track_caller]
    pub(super) fn get_mut(&mut self, publish: impl FnOnce(&T) -> bool) -> &mut T {
        let value = self.0.as_mut().expect("the value is there until it is dropped");
        self.1.mark(|| publish(value));
        value
    }

    /// Goes in the `Clone` of a guard that can be written through.
    pub(super) fn clone_and(&self, publish: impl FnOnce(&T) -> bool) -> Self
    where
        T: Clone,
    {
        if resource::cloning() == Cloning::ToPublish {
            self.1.publish(|| publish(self));
        }
        self.clone()
    }

    /// Goes in the `Drop` of such a guard.
    pub(super) fn finish(&self, publish: impl FnOnce(&T) -> bool) {
        self.1.finish(|| publish(self));
    }
}

impl<T: Clone> Clone for Lent<T> {
    fn clone(&self) -> Self {
        resource::sighted(self);
        Self(resource::quietly(|| self.0.clone()), Dirt::Clean)
    }
}

impl<T: Eq> Eq for Lent<T> {}

impl<T: PartialEq> PartialEq for Lent<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Lent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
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
