//! The operations on an atomic: which stores each may use, the choice among those, and what a trace says of it.

use std::fmt::{self, Debug};
use std::ops::Index;
use std::panic::Location as Origin;
use std::sync::atomic::Ordering;

use super::history::{History, OutOfMarks, Store};
use super::rc11::Event;
use super::{MemoryBound, Synchronisation, in_step, index_of};
use crate::front::rust::context::with;
use crate::front::rust::log::Entry;
use crate::front::rust::operation::{self, Phase, operation_at};
use crate::front::rust::{Handle, Object, Value, World};
use crate::machine::effect::Effect;
use crate::machine::fault::Fault;
use crate::machine::frame::{self, Frame};
use crate::machine::state::State;

const IN_GUARD: &str = "an atomic is used in a condition that a process waits for, or within another operation. A load \
    may read an old store, so it cannot tell that a process is blocked: spin in a loop, or bind its result with `let`";

/// A type that has an atomic.
pub trait Word: Value + Copy {
    /// The value as a number.
    fn to_bits(self) -> u64;

    /// Undoes [`Self::to_bits`].
    fn from_bits(bits: u64) -> Self;
}

impl Word for bool {
    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

macro_rules! words {
    ($($ty:ty)*) => {$(
        impl Word for $ty {
            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// The value of the last store in an atomic's modification order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Newest<T>(pub T);

impl<T: Word> Object for Newest<T> {
    type Claim = ();
    type Remains = ();
    const KIND: &'static str = "atomic";
    const SYNCHRONISATION: Synchronisation = Synchronisation::Never;
    const IS_SHAREABLE: bool = false;

    fn release(&mut self, (): &()) {}
}

impl<T: Debug> Debug for Newest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An atomic. Its orderings are not checked here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AtomicLocation<T>(pub Handle<Newest<T>, ()>);

/// How a compare-and-exchange may fail.
#[derive(Clone, Copy)]
pub struct Failure<T> {
    /// It fails if it reads anything else.
    pub unless: T,
    /// The ordering of the load that a failure amounts to.
    pub ordering: Ordering,
    /// Whether it may fail anyway.
    pub is_weak: bool,
    /// Whether such a spurious failure counts towards [`MemoryBound::SpuriousFailures`].
    pub is_counted: bool,
}

/// What an operation is to do.
#[derive(Clone, Copy)]
enum Request<'f, T> {
    Load,
    Store(T),
    Update(&'f dyn Fn(T) -> T, Option<Failure<T>>),
}

/// What an operation has done. The type is the same for all atomics, so that these can be found in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reply {
    Stored,
    Read(u64),
    Updated(u64),
    FailedSpuriously(u64),
}

impl<T: Word> AtomicLocation<T> {
    /// Reads any store that the memory model allows.
    #[track_caller]
    pub fn load(&self, ordering: Ordering) -> T {
        self.read(Request::Load, ordering).unwrap_or_else(|value| value)
    }

    /// Adds a store, anywhere in the modification order that the memory model allows.
    #[track_caller]
    pub fn store(&self, value: T, ordering: Ordering) {
        operate(|| _ = self.perform(Request::Store(value), ordering));
    }

    /// Reads a store, and puts what `change` makes of its value just after it. Gives that value, as an error in case of
    /// a `failure`.
    #[track_caller]
    pub fn update(&self, ordering: Ordering, failure: Option<Failure<T>>, change: &dyn Fn(T) -> T) -> Result<T, T> {
        self.read(Request::Update(change, failure), ordering)
    }

    #[track_caller]
    fn read(&self, request: Request<'_, T>, ordering: Ordering) -> Result<T, T> {
        match operate(|| self.perform(request, ordering)) {
            Reply::Updated(bits) => Ok(T::from_bits(bits)),
            Reply::Read(bits) | Reply::FailedSpuriously(bits) => Err(T::from_bits(bits)),
            Reply::Stored => operation::differs(),
        }
    }

    fn perform(&self, request: Request<'_, T>, ordering: Ordering) -> Reply {
        let (key, old) = (self.0.memory_key(), self.0.read(|it| it.0).to_bits());
        let (reply, newest) = in_step(|frame, world| {
            super::change(world, frame, |history, thread, frame| {
                let atomic =
                    index_of(&mut history.atomics, key, || vec![Store { value: Some(old), ..Store::default() }]);
                history.threads[thread].go_to(Some(key));
                let options = options(world, frame, history, (thread, atomic), request, ordering);
                let (event, reply) =
                    options[if options.len() > 1 { frame.choosing().choose(options.len()) } else { 0 }];
                if with(|it| it.is_recording && it.phase == Phase::Live)
                    && let Some(text) = self.describe(request, event, &history.atomics[atomic].1)
                    && let Some(events) = &mut frame.events
                {
                    events.push(frame::Event::Cause(Effect::Noted(text)));
                }
                if let Err(OutOfMarks) = history.add(thread, atomic, event) {
                    frame.fail(Fault::TooManyUnseenAccesses);
                }
                (reply, history.atomics[atomic].1.last().and_then(|it| it.value))
            })
        });
        if let Some(newest) = newest.filter(|&it| it != old) {
            self.0.publish(|it| it.0 = T::from_bits(newest));
        }
        reply
    }

    /// What a trace says of an `event`, besides that the newest value changes.
    fn describe(&self, request: Request<'_, T>, event: Event, stores: &[Store]) -> Option<String> {
        let show = |bits: Option<u64>| bits.map(|it| format!("{:?}", T::from_bits(it))).unwrap_or_default();
        let (name, read, written) = (&self.0, show(stores[event.at].value), show(event.writes));
        let later = Vec::from_iter(stores[event.at + 1..].iter().map(|it| show(it.value))).join(", then ");
        let is_spurious =
            matches!(request, Request::Update(_, Some(it)) if Some(it.unless.to_bits()) == stores[event.at].value);
        let mut text = match (event.reads, later.is_empty()) {
            (false, true) if event.writes != stores[event.at].value => return None,
            (false, true) => return Some(format!("stores {written} in {name:?} again")),
            (false, false) => {
                return Some(format!("stores {written} in {name:?}, ordered before the store of {later}"));
            }
            (true, true) => format!("reads {read} from {name:?}"),
            (true, false) => format!("reads {read} from {name:?}, an old store (overwritten by {later})"),
        };
        match event.writes {
            None if is_spurious => text += ", and fails spuriously",
            Some(_) if !later.is_empty() => text += &format!(", and stores {written} just after it"),
            _ => {}
        }
        Some(text)
    }
}

/// The events that a `request` may be, starting with what it would be under sequential consistency.
fn options<T: Word>(
    world: &World,
    frame: &mut Frame,
    history: &History,
    (thread, atomic): (usize, usize),
    request: Request<'_, T>,
    ordering: Ordering,
) -> Vec<(Event, Reply)> {
    let (memory, stores, mut options) = (&world.weak_memory, &history.atomics[atomic].1, Vec::new());
    let visible = |ordering| (history.oldest_visible(thread, atomic, ordering)..stores.len()).rev();
    let has_gap = |&at: &usize| stores.get(at + 1).is_none_or(|next| !next.is_update);
    let (mut is_cut, mut is_newest_a_failure) = (false, false);
    let mut known = |at: usize| {
        is_cut |= stores[at].value.is_none();
        stores[at].value.map(|bits| (at, bits))
    };
    let load = |at, ordering| Event { ordering, at, reads: true, writes: None };
    match request {
        Request::Load => {
            options.extend(visible(ordering).filter_map(known).map(|(at, it)| (load(at, ordering), Reply::Read(it))));
        }
        Request::Store(value) => {
            let store = |(at, _)| (Event { ordering, at, reads: false, writes: Some(value.to_bits()) }, Reply::Stored);
            options.extend(visible(ordering).filter(has_gap).filter_map(known).map(store));
        }
        Request::Update(change, failure) => {
            let fits = |bits| failure.is_none_or(|it| it.unless.to_bits() == bits);
            for (at, bits) in visible(ordering).filter(has_gap).filter_map(&mut known).filter(|it| fits(it.1)) {
                let writes = Some(change(T::from_bits(bits)).to_bits());
                options.push((Event { writes, ..load(at, ordering) }, Reply::Updated(bits)));
            }
            if let Some(Failure { ordering, is_weak, is_counted, .. }) = failure {
                for (at, bits) in visible(ordering).filter_map(known) {
                    is_newest_a_failure |= at + 1 == stores.len() && !fits(bits);
                    let reply = match fits(bits) {
                        true if !is_weak => continue,
                        true if is_counted
                            && spurious_failures(world) >= memory.most(MemoryBound::SpuriousFailures) =>
                        {
                            memory.meet(frame, MemoryBound::SpuriousFailures);
                            continue;
                        }
                        true if is_counted => Reply::FailedSpuriously(bits),
                        _ => Reply::Read(bits),
                    };
                    options.push((load(at, ordering), reply));
                }
            }
        }
    }
    if is_cut {
        memory.meet(frame, MemoryBound::StaleStores);
    }
    if is_newest_a_failure {
        options.sort_by_key(|(event, _)| event.at + 1 != stores.len());
    }
    options
}

/// How many spurious failures the running statement has had so far.
fn spurious_failures(world: &World) -> usize {
    let replies = world.type_index::<Reply>();
    let logged = |entry: &Entry| match *entry {
        Entry::Value(ty, code) if ty == replies => Some(*world.values(ty).reference(code)),
        _ => None,
    };
    // Within `atomic!`, the results of this very step count too.
    with(|it| {
        let all = it.log.entries.iter().filter_map(logged).chain(it.deferred.iter().filter_map(|it| it.get().copied()));
        all.filter(|reply| matches!(reply, Reply::FailedSpuriously(_))).count()
    })
}

/// A fence.
#[track_caller]
pub fn fence(ordering: Ordering) {
    operate(|| {
        in_step(|frame, world| {
            if super::change(world, frame, |history, thread, _| history.fence(thread, ordering)) {
                world.weak_memory.meet(frame, MemoryBound::StaleStores);
            }
        });
    });
}

#[track_caller]
fn operate<R: Value>(code: impl FnOnce() -> R) -> R {
    if crate::front::rust::resource::is_in_step() && with(|it| it.joined > 0 || it.unlogged > 0) {
        operation::refuse(Some(Origin::caller()), IN_GUARD);
    }
    operation_at(Origin::caller(), code)
}

impl<T: Word> Debug for AtomicLocation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Word> Index<&AtomicLocation<T>> for State {
    type Output = T;

    fn index(&self, atomic: &AtomicLocation<T>) -> &T {
        &atomic.0.in_state(self).0
    }
}
