//! Recognises state that lies outside the model: std's atomics, locks, cells and channels, clocks and hash order.
//!
//! The checker cannot undo or interleave what a step does to those, so it would search one run in many and call that a
//! proof. It knows a value by the name of its type and by its `Debug` text. What neither gives away may still be
//! caught by the [audit](crate::machine::determinism).

use std::any::type_name;
use std::fmt::{self, Debug, Write};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::assembly::Assembly;
use super::debug_text::{Bracketed, groups};
use super::{Body, Probe, World, context};

/// How much of a `Debug` text is looked at. It may be huge, or for a ring of `Arc`s, endless.
const GLANCE: usize = 4096;

const USE_SHARED: &str = "use `model.shared`";
const USE_LOCK: &str = "use `model.mutex` or the rest of `spin_dsl::sync`";
const USE_CHANNEL: &str = "use `model.chan` or `model.mpsc`";
const USE_ORDER: &str = "the order of a `HashMap` or `HashSet` differs from run to run: use a `BTreeMap` or `BTreeSet`, and \
                         `choose!` where any order may come";
const READS_CLOCK: &str = "reads a clock: use `model.timer`, or keep the time in `model.shared`";

/// Each kind of state that the checker cannot see: its name, the prefixes of the paths of its types, the prefixes of its
/// `Debug` texts, and what to use instead.
const KINDS: [(&str, &[&str], &[&str], &str); 6] = [
    (
        "an atomic",
        &["core::sync::atomic::Atomic", "crossbeam_utils::atomic", "arc_swap::"],
        &["AtomicCell {"],
        "use `model.shared`, or `spin_dsl::sync::atomic`",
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
        &[
            "Sender { .. }",
            "SyncSender { .. }",
            "Receiver { .. }",
            "Sender { chan: Tx",
            "UnboundedSender { chan: Tx",
            "Receiver { chan: Rx",
            "UnboundedReceiver { chan: Rx",
        ],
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
const LOOKUPS: [&str; 10] =
    ["contains", "contains_key", "entry", "get", "get_key_value", "get_mut", "insert", "is_empty", "len", "remove"];

/// The paths of the types whose `Eq` sees all that their `Debug` shows. That of a `Path` ignores a `/` at its end.
const TRANSPARENT: [&str; 14] = [
    "alloc::boxed::",
    "alloc::collections::",
    "alloc::string::",
    "alloc::sync::",
    "alloc::vec::",
    "core::cmp::",
    "core::num::",
    "core::ops::range::",
    "core::option::",
    "core::result::",
    "core::time::",
    "spin_core::",
    "spin_dsl::",
    "spin_monitor::",
];

fn starts_with_any(path: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| path.starts_with(prefix))
}

fn is_table(path: &str) -> bool {
    path.starts_with("std::collections::hash::")
}

/// The last word of `path`, if that is of a type of the user's.
fn own_name(path: &str) -> Option<&str> {
    path.rsplit("::")
        .next()
        .filter(|_| !starts_with_any(path, &["core::", "alloc::", "std::", "spin_core::", "spin_dsl::"]))
}

/// The paths in the name of a type.
fn paths(ty: &str) -> impl Iterator<Item = &str> + Clone {
    ty.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it)).filter(|word| word.contains("::"))
}

/// Whether a type is known to have a `Debug` that hides nothing and an `Eq` that sees all.
pub(super) fn is_transparent(ty: &str) -> bool {
    !ty.contains("dyn ") && paths(ty).all(|path| starts_with_any(path, &TRANSPARENT))
}

/// Why a value of the type `ty` that shows as `text` cannot be checked, if it cannot.
pub(super) fn recognise(ty: &str, text: &str) -> Option<String> {
    // After its `data`, a lock of std's shows whether it is poisoned, and any other shows nothing.
    let is_lookalike = |group: &Bracketed<'_>| match group.entries[..] {
        [first, second, ..] => first.starts_with("data: ") && !second.starts_with("poison"),
        _ => false,
    };
    let groups = Vec::from_iter(groups(text).into_iter().filter(|group| !is_lookalike(group)));
    let (kind, .., advice) = KINDS.iter().find(|(_, prefixes, marks, _)| {
        paths(ty).any(|path| starts_with_any(path, prefixes)) || groups.iter().any(|it| starts_with_any(it.text, marks))
    })?;
    Some(format!("holds {kind}, whose changes the checker cannot see: {advice}"))
}

/// The names of the user's types that hold a hash table, as far as the `text` of a value of the type `ty` gives that away.
fn holders_of_tables(ty: &str, text: &str) -> Vec<String> {
    let groups = groups(text);
    let tables = Vec::from_iter(groups.iter().filter(|group| group.is_unsorted_table()));
    let holders = groups.iter().filter(|group| tables.iter().any(|table| group.text.contains(table.text)));
    // An enum shows the name of its variant only.
    let whole = paths(ty).next().and_then(own_name).filter(|_| !tables.is_empty());
    holders.map(|group| group.name).chain(whole).map(str::to_owned).collect()
}

/// One place at which a step calls a method of something, passes it on or loops over it. The macro makes each a `static`.
pub struct UseSite {
    text: &'static str,
    file: &'static str,
    line: u32,
    /// The name of the method that is called, or empty for any other use.
    method: &'static str,
    /// Whether the value may well be older than the step. A table that a step makes has a new order when it is audited.
    is_outside: bool,
    /// The address of the name of a type that is harmless here. For a type of the user's it is inverted, since another
    /// model may know that type to hold a table.
    passed: AtomicUsize,
}

impl UseSite {
    /// For the use of `text` at a `line` of a `file`.
    pub const fn new(
        text: &'static str,
        file: &'static str,
        line: u32,
        method: &'static str,
        is_outside: bool,
    ) -> Self {
        Self { text, file, line, method, is_outside, passed: AtomicUsize::new(0) }
    }

    /// Gives the `result` of a call, whose sites have been passed.
    #[inline(always)]
    pub fn after<T>((): (), result: T) -> T {
        result
    }

    /// Tells the compiler the type of a place. It is never called, so the place is neither borrowed nor evaluated.
    pub fn infer<T: ?Sized>(_: PhantomData<T>, _: *const T) -> ! {
        unreachable!("it stands in `if false`")
    }

    /// A place of the type `T` is used here.
    #[inline]
    pub fn place<T: ?Sized>(&self, _: PhantomData<T>) {
        // For a number the compiler drops all of this.
        if type_name::<T>().len() > "usize".len() || std::mem::needs_drop::<T>() {
            self.pass(type_name::<T>(), Self::objection_to_value);
        }
    }

    /// The part of `value` that `_part` points to is used here.
    #[inline]
    pub fn value<T, P: ?Sized>(&self, value: T, _part: impl FnOnce(&T) -> *const P) -> T {
        self.place::<P>(PhantomData);
        value
    }

    /// `function` is named here.
    #[inline]
    pub fn function<F>(&self, function: F) -> F {
        self.pass(type_name::<F>(), Self::objection_to_function);
        function
    }

    #[inline]
    fn pass(&self, ty: &'static str, objection: fn(&Self, &str) -> Option<String>) {
        let (passed, address) = (self.passed.load(Relaxed), ty.as_ptr().addr());
        let knows_holders = || context::try_world(|world| world.holders_of_tables.first().map(drop)).is_some();
        if passed != address && (passed != !address || knows_holders()) {
            self.judge(ty, objection);
        }
    }

    #[cold]
    fn judge(&self, ty: &'static str, objection: fn(&Self, &str) -> Option<String>) {
        if let Some(objection) = objection(self, ty) {
            spin_engine::watchdog::refuse(format!("`{}` at {}:{} {objection}", self.text, self.file, self.line));
        }
        let (address, is_users) = (ty.as_ptr().addr(), paths(ty).any(|path| own_name(path).is_some()));
        self.passed.store(if is_users { !address } else { address }, Relaxed);
    }

    fn objection_to_value(&self, ty: &str) -> Option<String> {
        let is_pointer = |path: &&str| starts_with_any(path, &["alloc::sync::", "alloc::boxed::", "std::sync::lazy"]);
        let (is_lookup, mut contents) = (LOOKUPS.contains(&self.method), paths(ty).skip_while(is_pointer).peekable());
        // What a method takes out of a collection has sites of its own.
        let mut used = contents.clone().take(if self.method.is_empty() { usize::MAX } else { 1 }).filter_map(own_name);
        let holds_table = |world: &World| used.find(|name| world.holders_of_tables.iter().any(|it| it == name));
        if !is_lookup && self.method != "clone" && context::try_world(holds_table).is_some() {
            return Some(format!(
                "holds a hash table that the code which it is given to may go through, and {USE_ORDER}"
            ));
        }
        contents.next_if(|path| is_table(path) && is_lookup);
        let is_outside = self.is_outside || ty.starts_with('&') && !ty.starts_with("&mut ");
        if is_outside && contents.any(is_table) && !ty.contains("BuildHasher") {
            return Some(format!("is used for more than lookups, and {USE_ORDER}"));
        }
        let is_timed = self.method == "elapsed" && paths(ty).any(is_clock);
        recognise(ty, "").or(is_timed.then(|| READS_CLOCK.to_owned()))
    }

    fn objection_to_function(&self, name: &str) -> Option<String> {
        let objection = if is_clock(name) && ["now", "now_utc", "elapsed"].contains(&self.method) {
            READS_CLOCK
        } else if starts_with_any(name, &["rand::random", "rand::rngs::thread::", "fastrand::global_rng::"]) {
            "is random: use `choose!`"
        } else if self.method == "spawn" && starts_with_any(name, &["std::thread::", "tokio::"]) {
            "starts a thread or task that the checker cannot see: use `spawn!`"
        } else {
            return None;
        };
        Some(objection.to_owned())
    }
}

fn is_clock(path: &str) -> bool {
    starts_with_any(path, &["std::time::", "tokio::time::", "chrono::", "time::"])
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

/// Examines what a proctype has from outside: its arguments, and the statics that its body uses.
#[derive(Default)]
pub struct Inspection {
    /// What cannot be checked, and why not.
    objection: Option<String>,
    /// The `Debug` text of each thing that has one.
    texts: Vec<(&'static str, String)>,
    /// An argument that may hold something which neither its type nor its text shows.
    opaque: Option<&'static str>,
    holders_of_tables: Vec<String>,
}

impl Inspection {
    /// An argument of a process that starts with the system, and its `Debug` if it has one.
    pub fn argument<T>(&mut self, name: &'static str, line: u32, value: &T, shown: Option<&dyn Debug>) {
        let is_whole = self.value(name, line, value, shown);
        if std::mem::needs_drop::<T>() {
            let ty = type_name::<T>();
            let is_plain =
                paths(ty).all(|it| own_name(it).is_none()) && !ty.contains("dyn ") && !ty.contains("alloc::sync::");
            self.opaque = self.opaque.or((!is_whole && !is_plain).then_some(name));
        }
    }

    /// A static or a constant. Returns whether its text shows all of it.
    pub fn value<T>(&mut self, name: &'static str, line: u32, _: &T, shown: Option<&dyn Debug>) -> bool {
        let (text, is_whole) = shown.map(glance).unwrap_or_default();
        let objection = recognise(type_name::<T>(), &text).map(|it| format!("`{name}` at line {line} {it}"));
        self.objection = self.objection.take().or(objection);
        self.holders_of_tables.extend(holders_of_tables(type_name::<T>(), &text));
        let shows_all = is_whole && !text.contains(".. }") && !text.contains("..)");
        // A `LazyLock` changes as it is first used, and nobody can tell.
        if !text.contains("<uninit>") {
            self.texts.push((name, text));
        }
        shows_all
    }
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
        let holders = found.holders_of_tables.into_iter();
        self.world.holders_of_tables.extend(holders.filter(|name| !["", "LazyLock"].contains(&name.as_str())));
        self.world.opaque = self.world.opaque.or(found.opaque.map(|argument| (proctype, argument)));
        if !found.texts.is_empty() {
            self.world.watched.push(Watched { proctype, inspect, texts: found.texts });
        }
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
    pub(super) fn outside_change(&self) -> Option<String> {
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
    fn __spin_shown<'v>(&self, value: &'v T) -> Option<&'v dyn Debug>;
}

impl<T: Debug> ProbeShown<T> for Probe<T> {
    fn __spin_shown<'v>(&self, value: &'v T) -> Option<&'v dyn Debug> {
        Some(value)
    }
}

/// See [`ProbeShown`].
pub trait ProbeOpaque<T> {
    /// It has none.
    fn __spin_shown<'v>(&self, _: &'v T) -> Option<&'v dyn Debug> {
        None
    }
}

impl<T> ProbeOpaque<T> for &Probe<T> {}
