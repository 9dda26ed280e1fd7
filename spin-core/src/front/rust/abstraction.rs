//! A way to say that equal values may differ.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::context;

/// A `T` whose `Eq` is taken at its word, so that the checker **can miss violations** that turn on what it ignores.
///
/// Of two equal values the checker keeps whichever it meets first. So a model is refused if equal values show differently
/// under `Debug`, as they do when `Eq` ignores a field. If no step or property depends on that field, put the value, or
/// just the field, in an `Abstract`. A trace then shows the field as it was in the first such value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Abstract<T>(pub T);

impl<T> Deref for Abstract<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Abstract<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Abstract<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if context::is_anonymous() { f.write_str("Abstract(..)") } else { self.0.fmt(f) }
    }
}
