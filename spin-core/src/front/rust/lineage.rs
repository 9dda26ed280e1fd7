//! Which handles belong to a model.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The ids that the handles of one model carry. A model shares with its clone those that it had given out by then.
#[derive(Default)]
pub(super) struct Lineage {
    /// In ascending order.
    ids: Vec<u32>,
    /// Whether another model has the last of them too.
    is_shared: Arc<AtomicBool>,
}

impl Lineage {
    /// The id for a new handle.
    pub(super) fn id(&mut self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.ids.is_empty() || self.is_shared.load(Relaxed) {
            self.ids.push(NEXT.fetch_add(1, Relaxed));
            self.is_shared = Arc::default();
        }
        self.ids[self.ids.len() - 1]
    }

    pub(super) fn ids(&self) -> Vec<u32> {
        self.ids.clone()
    }
}

impl Clone for Lineage {
    fn clone(&self) -> Self {
        self.is_shared.store(true, Relaxed);
        Self { ids: self.ids.clone(), is_shared: self.is_shared.clone() }
    }
}
