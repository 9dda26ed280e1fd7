//! Where the parts of an [`Observer`](super::Observer) keep what they remember.
//!
//! In a search that is a few bytes of each state, with large values interned. A monitor may run for years and never
//! goes back, so it keeps the values themselves, and no table grows.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use crate::front::rust::value::{Value, Values};

/// Hands out a [`Slot`] to each part of an observer, as it is built.
#[derive(Default)]
pub(super) struct Layout {
    /// What counts the bytes in the tables of a search. A monitor has none.
    pub(super) interned: Option<Arc<AtomicUsize>>,
    /// The first memory, in a search.
    pub(super) image: Vec<u8>,
    /// The first memory, in a monitor.
    pub(super) values: Vec<Box<dyn Any + Send>>,
    /// Shows those slots of an image that the user would recognise.
    pub(super) shown: Vec<Show>,
    /// The first type whose values stand in the image as indices.
    pub(super) interned_type: Option<&'static str>,
    /// Whether some part may look at the value before the latest.
    pub(super) reads_before: bool,
    /// Why the observer cannot be run.
    pub(super) refusal: Option<String>,
}

pub(super) type Show = Box<dyn Fn(&[u8]) -> String + Send + Sync>;

/// All that an observer remembers.
pub(super) enum Memory<'a> {
    Coded(&'a mut [u8]),
    Live(&'a mut [Box<dyn Any + Send>]),
}

/// The place of one value in a [`Memory`].
#[derive(Clone)]
pub(super) enum Slot<S: 'static> {
    /// A type with no size has one value, which needs no place.
    Constant(S),
    Coded(usize, Arc<Values<S>>),
    Live(usize),
}

impl Layout {
    pub(super) fn slot<S: Value>(&mut self, initial: S) -> Slot<S> {
        match &self.interned {
            _ if size_of::<S>() == 0 => Slot::Constant(initial),
            Some(interned) => {
                let (offset, values) = (self.image.len(), Values::new(interned.clone()));
                self.image.resize(offset + Values::<S>::WIDTH as usize, 0);
                Values::<S>::WIDTH.store(&mut self.image, offset, values.encode(initial));
                self.interned_type = self.interned_type.or(values.interned_type());
                Slot::Coded(offset, Arc::new(values))
            }
            None => {
                self.values.push(Box::new(initial));
                Slot::Live(self.values.len() - 1)
            }
        }
    }

    /// Makes traces show the value in `slot`.
    pub(super) fn show<S: Value>(&mut self, slot: &Slot<S>) {
        if let Slot::Coded(offset, values) = slot.clone() {
            self.shown.push(Box::new(move |bytes| format!("{:?}", values.get(Values::<S>::WIDTH.load(bytes, offset)))));
        }
    }
}

impl<S: Value> Slot<S> {
    #[inline]
    pub(super) fn update(&self, memory: &mut Memory<'_>, change: impl FnOnce(&mut S) -> bool) -> bool {
        match (self, memory) {
            (Self::Constant(value), _) => change(&mut value.clone()),
            (Self::Coded(offset, values), Memory::Coded(bytes)) => {
                let old = values.get(Values::<S>::WIDTH.load(bytes, *offset));
                let mut new = S::clone(&old);
                let answer = change(&mut new);
                // Only `encode` notices a change that the type's `Eq` ignores.
                if values.compares_texts() || new != *old {
                    Values::<S>::WIDTH.store(bytes, *offset, values.encode(new));
                }
                answer
            }
            (Self::Live(index), Memory::Live(values)) => {
                change(values[*index].downcast_mut().expect("a slot keeps its type"))
            }
            _ => unreachable!("a slot is used with the memory of its own layout"),
        }
    }
}
