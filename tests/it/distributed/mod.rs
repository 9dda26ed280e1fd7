//! Networks, limits on crashes, and histories.

mod crashes;
mod histories;
mod networks;
mod peers;
mod requests;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use spin_dsl::State;
use spin_dsl::prelude::*;

/// All that `look` gives where `model` comes to rest. That must not depend on the reductions.
fn endings<T: Ord + Clone + Send + std::fmt::Debug + 'static>(
    model: &Model,
    look: impl Fn(&State) -> T + Clone + Send + Sync + 'static,
) -> Vec<T> {
    let [reduced, plain] = [true, false].map(|reduce| {
        let (mut model, look, all) = (model.clone(), look.clone(), Arc::new(Mutex::new(BTreeSet::new())));
        let seen = all.clone();
        model.at_end("noted", move |s| {
            seen.lock().unwrap().insert(look(s));
            true
        });
        model.checker().only(["assertions", "noted"]).reduce(reduce).audit().run().assert_holds();
        Vec::from_iter(all.lock().unwrap().clone())
    });
    assert_eq!(reduced, plain);
    plain
}
