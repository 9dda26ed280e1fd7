//! Recognises state that lies outside the model: std's atomics, locks, cells and channels, clocks and hash order.
//!
//! The checker cannot undo or interleave what a step does to those, so it would search one run in many and call that a
//! proof. It knows a value by the name of its type and by its `Debug` text. What neither gives away may still be
//! caught by the [audit](crate::machine::determinism).

use std::any::type_name;
use std::fmt::{self, Debug, Write};
use std::sync::Arc;

use super::assembly::Assembly;
use super::{Body, Probe, World, context};

/// How much of a `Debug` text is looked at. It may be huge, or for a ring of `Arc`s, endless.
const GLANCE: usize = 4096;

const USE_SHARED: &str = "use `model.shared`";
const USE_LOCK: &str = "use `model.mutex` or the rest of `spin_dsl::sync`";
const USE_CHANNEL: &str = "use `model.chan` or `model.mpsc`";
const USE_TIMER: &str = "use `model.timer`, or keep the time in `model.shared`";
const USE_CHOOSE: &str = "use `choose!`";

/// What cannot be seen, by how the path of its type starts and by how its `Debug` text does, with what to do instead.
const KINDS: [(&str, &[&str], &[&str], &str); 6] = [
    (
        "an atomic",
        &["core::sync::atomic::Atomic", "crossbeam_utils::atomic", "arc_swap::"],
        &["AtomicCell {"],
        USE_SHARED,
    ),
    ("a thread-local", &["std::thread::local::"], &["LocalKey { .. }"], USE_SHARED),
    (
        "a cell that is set once",
        &["std::sync::once"],
        &["OnceLock("],
        "use `model.shared`, or for a constant `LazyLock`",
    ),
    (
        "a lock that is not the model's",
        &[
            "std::sync::poison::",
            "std::sync::mutex::",
            "std::sync::rwlock::",
            "std::sync::barrier::",
            "lock_api::",
            "dashmap::",
        ],
        &["Mutex { data: ", "RwLock { data: ", "Condvar { .. }", "Barrier { .. }"],
        USE_LOCK,
    ),
    (
        "a channel that is not the model's",
        &["std::sync::mpsc::", "std::sync::mpmc::", "crossbeam_channel::", "flume::"],
        &["Sender { .. }", "Receiver { .. }", "Sender { chan: Tx", "Receiver { chan: Rx"],
        USE_CHANNEL,
    ),
    (
        "a primitive of tokio's",
        &["tokio::sync::"],
        &["Semaphore { ll_sem: ", "Notify { state: "],
        "use `spin_dsl::sync`",
    ),
];

/// The methods of a hash table that do not depend on its order.
const LOOKUPS: [&str; 7] = ["contains", "contains_key", "get", "get_key_value", "index", "is_empty", "len"];

/// The paths in the name of a type.
fn paths(ty: &str) -> impl Iterator<Item = &str> {
    ty.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it)).filter(|word| word.contains("::"))
}

/// Whether a type is made of std's and ours alone, and so has a `Debug` that hides nothing and an `Eq` that sees all.
pub(super) fn is_transparent(ty: &str) -> bool {
    let is_known =
        |path: &str| ["core::", "alloc::", "std::", "spin_core::", "spin_dsl::"].iter().any(|it| path.starts_with(it));
    !ty.contains("dyn ") && paths(ty).all(is_known)
}

/// Why a value of the type `ty` that shows as `text` cannot be checked, if it cannot.
pub(super) fn recognise(ty: &str, text: &str) -> Option<String> {
    let (kind, .., advice) = KINDS.iter().find(|(_, prefixes, marks, _)| {
        paths(ty).any(|path| prefixes.iter().any(|prefix| path.starts_with(prefix)))
            || marks.iter().any(|mark| text.contains(mark))
    })?;
    Some(format!("holds {kind}, whose changes the checker cannot see: {advice}"))
}

/// Why `method` cannot be called on a value of the type `ty`, if it cannot. No method stands for any other use.
fn recognise_use(ty: &str, method: &str) -> Option<String> {
    let is_table = |path: &&str| path.starts_with("std::collections::hash::") && !ty.contains("BuildHasher");
    let is_pointer =
        |path: &&str| ["alloc::sync::", "alloc::boxed::", "std::sync::lazy"].iter().any(|it| path.starts_with(it));
    let mut contents = paths(ty).skip_while(is_pointer).peekable();
    contents.next_if(|path| is_table(path) && LOOKUPS.contains(&method));
    if contents.any(|path| is_table(&path)) {
        let fact = "is used for more than lookups, and the order of a `HashMap` or `HashSet` differs from run to run";
        return Some(format!("{fact}: use a `BTreeMap` or `BTreeSet`, and `choose!` where any order may come"));
    }
    (method == "elapsed" && paths(ty).any(|path| path.contains("::time::")))
        .then(|| format!("reads a clock: {USE_TIMER}"))
}

/// The start of the `Debug` text of `value`, with no handle shown by name, and whether that is all of it.
pub(super) fn glance(value: &dyn Debug) -> (String, bool) {
    struct Limited(String);
    impl Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            (self.0.len() < GLANCE).then(|| self.0.push_str(text)).ok_or(fmt::Error)
        }
    }
    let mut text = Limited(String::new());
    let is_whole = context::anonymously(|| write!(text, "{value:?}")).is_ok();
    (text.0, is_whole)
}

/// Is shown what a proctype has from outside: its arguments, and the statics and functions that its body names.
#[derive(Default)]
pub struct Inspection {
    /// What cannot be checked, and why not.
    objection: Option<String>,
    /// The `Debug` text of each thing that has one.
    texts: Vec<(&'static str, String)>,
    /// An argument that may hold something which neither its type nor its text shows.
    opaque: Option<&'static str>,
}

impl Inspection {
    fn object(&mut self, name: &str, line: u32, objection: Option<String>) {
        self.objection = self.objection.take().or(objection.map(|it| format!("`{name}` at line {line} {it}")));
    }

    /// An argument of a process that starts with the system, and its `Debug` if it has one.
    pub fn argument<T>(&mut self, name: &'static str, line: u32, value: &T, shown: Option<&dyn Debug>) {
        let is_whole = self.value(name, line, value, shown);
        if std::mem::needs_drop::<T>() {
            let ty = type_name::<T>();
            let is_plain = is_transparent(ty) && !ty.contains("alloc::sync::");
            self.opaque = self.opaque.or((!is_whole && !is_plain).then_some(name));
        }
    }

    /// A static or a constant. Returns whether its text shows all of it.
    pub fn value<T>(&mut self, name: &'static str, line: u32, _: &T, shown: Option<&dyn Debug>) -> bool {
        let (text, is_whole) = shown.map(glance).unwrap_or_default();
        self.object(name, line, recognise(type_name::<T>(), &text));
        let shows_all = is_whole && !text.contains(".. }") && !text.contains("..)");
        // A `LazyLock` changes as it is first used, and nobody can tell.
        if !text.contains("<uninit>") {
            self.texts.push((name, text));
        }
        shows_all
    }

    /// A call of `method` on one of those, or on a field of one, whose type is that which `_place` points to.
    pub fn call<T: ?Sized>(&mut self, name: &str, line: u32, method: &str, _place: impl FnOnce() -> *const T) {
        let ty = type_name::<T>();
        self.object(name, line, recognise(ty, "").or_else(|| recognise_use(ty, method)));
    }

    /// A function that is named like those that read a clock.
    pub fn clock<F>(&mut self, name: &str, line: u32, _: F) {
        let is_real = ["std::", "tokio::", "chrono::", "time::"].iter().any(|it| type_name::<F>().starts_with(it));
        self.object(name, line, is_real.then(|| format!("reads a clock: {USE_TIMER}")));
    }

    /// Something that the macro has recognised by its spelling.
    pub fn spelling(&mut self, name: &str, line: u32, kind: Outside) {
        let objection = match kind {
            Outside::Clock => format!("reads a clock: {USE_TIMER}"),
            Outside::Random => format!("is random: {USE_CHOOSE}"),
            Outside::Static => format!("is state whose changes the checker cannot see: {USE_SHARED}"),
            Outside::Thread => "starts a thread or task that the checker cannot see: use `spawn!`".to_owned(),
        };
        self.object(name, line, Some(objection));
    }
}

/// What [`Inspection::spelling`] is told of.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant is described by its message")]
pub enum Outside {
    Clock,
    Random,
    Static,
    Thread,
}

/// Shows an [`Inspection`] the same things each time that it is called.
type Inspect = Arc<dyn Fn(&mut Inspection) + Send + Sync>;

/// Things outside the state that must look the same after a search as before it.
pub(super) struct Watched {
    proctype: &'static str,
    inspect: Inspect,
    texts: Vec<(&'static str, String)>,
}

impl Assembly {
    /// Refuses the model if `inspect` shows something of `proctype` that cannot be checked, and watches the rest.
    pub(super) fn inspect(&mut self, proctype: &'static str, inspect: Inspect) {
        let mut found = Inspection::default();
        inspect(&mut found);
        if let Some(objection) = found.objection {
            self.refuse(format!("in `{proctype}`, {objection}"));
        }
        self.world.opaque = self.world.opaque.or(found.opaque.map(|argument| (proctype, argument)));
        self.world.watched.extend((!found.texts.is_empty()).then_some(Watched {
            proctype,
            inspect,
            texts: found.texts,
        }));
    }
}

impl Body<'_> {
    /// What the body of the function `name` has from outside.
    pub fn inspect(&mut self, name: &'static str, inspect: fn(&mut Inspection)) {
        self.assembly.inspect(name, Arc::new(inspect));
    }
}

impl World {
    /// What has changed since the model was assembled, though no state has it.
    pub(crate) fn outside_change(&self) -> Option<String> {
        let in_proctypes = self.watched.iter().find_map(|Watched { proctype, inspect, texts }| {
            let mut now = Inspection::default();
            inspect(&mut now);
            let (name, _) = texts.iter().find(|&before| !now.texts.contains(before))?;
            Some(format!("in `{proctype}`, `{name}`"))
        });
        let in_state =
            || self.all_values().find_map(|values| values.changed_type()).map(|it| format!("a `{it}` in the state"));
        in_proctypes.or_else(in_state)
    }
}

/// Finds the `Debug` of a value that need not have one. See [`Probe`].
pub trait ProbeShown<T> {
    /// It has one.
    fn shown<'v>(&self, value: &'v T) -> Option<&'v dyn Debug>;
}

impl<T: Debug> ProbeShown<T> for Probe<T> {
    fn shown<'v>(&self, value: &'v T) -> Option<&'v dyn Debug> {
        Some(value)
    }
}

/// See [`ProbeShown`].
pub trait ProbeOpaque<T> {
    /// It has none.
    fn shown<'v>(&self, _: &'v T) -> Option<&'v dyn Debug> {
        None
    }
}

impl<T> ProbeOpaque<T> for &Probe<T> {}
