//! What `choose!`, `wait!`, `atomic!` and `println!` become, and the marks between the statements of an edge.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;

use super::context::{self, with};
use super::log::Entry;
use super::operation::{self, Kind, Nested, Phase};
use super::step::MAX_ITEMS;
use crate::machine::effect::Effect;

/// The condition of a `wait!` or the items of a `choose!` are being evaluated, as one operation that may block.
pub struct Test(#[expect(dead_code, reason = "it is there to be dropped")] Nested);

impl Test {
    #[inline]
    #[track_caller]
    fn new(kind: Kind) -> Self {
        context::check_operation();
        operation::begin(kind, Some(Location::caller()));
        Self(Nested::joined())
    }

    /// Goes before the condition of a `wait!`.
    #[inline]
    #[track_caller]
    pub fn for_wait() -> Self {
        Self::new(Kind::Wait)
    }

    /// Goes before the items of a `choose!`.
    #[inline]
    #[track_caller]
    pub fn for_choice() -> Self {
        Self::new(Kind::Choice)
    }

    /// Blocks the step unless the `condition` holds, and gives that.
    #[inline]
    pub fn passes(self, condition: bool) -> bool {
        if !condition {
            with(|it| it.block());
        }
        condition
    }
}

/// `choose!`: one of `items`, and on later runs of the step each of the others. With none the step is blocked.
#[track_caller]
pub fn choose<I: IntoIterator>(_: Test, items: I) -> Option<I::Item> {
    let item = pick(items);
    if item.is_some() {
        return item;
    }
    with(|it| it.block());
    if with(|it| it.atomic > 0 && !it.views.is_empty() && it.ahead == 0) {
        let message = "this `choose!` has no item and must wait, while a `Shared` parameter is borrowed mutably in the \
            `atomic!`: bind the choice with `let` first";
        operation::refuse(Some(Location::caller()), message);
    }
    None
}

/// [`choose`] among `items` that have been evaluated. If it is known that `has_items`, it is no wait.
#[track_caller]
pub fn choose_among<I: IntoIterator>(items: I, has_items: bool) -> Option<I::Item> {
    context::check_operation();
    if has_items { pick(items) } else { choose(Test::for_choice(), items) }
}

#[track_caller]
fn pick<I: IntoIterator>(items: I) -> Option<I::Item> {
    if with(|it| matches!(it.phase, Phase::Left(_))) {
        operation::begin(Kind::Access, None);
    }
    let mut items = items.into_iter();
    // A range runs none of the user's code, so nothing can tell that its other items are skipped.
    if let (_, Some(count)) = items.size_hint()
        && std::any::type_name::<I>().starts_with("core::ops::range::Range")
    {
        return items.nth(pick_index(count)?);
    }
    // Taking every item each time makes an iterator do the same when the choice is replayed.
    let mut items: Vec<_> = items.take(MAX_ITEMS + 1).collect();
    Some(items.remove(pick_index(items.len())?))
}

#[track_caller]
fn pick_index(count: usize) -> Option<usize> {
    assert!(count <= MAX_ITEMS, "`choose!` can range over at most {MAX_ITEMS} values");
    let choose = || {
        with(|it| it.has_chosen = true);
        (count > 0).then(|| Entry::Choice(context::frame(|frame| frame.choosing().choose(count)) as u32))
    };
    match operation::logged(None, choose)? {
        Entry::Choice(index) if (index as usize) < count => Some(index as usize),
        _ => panic!("a step is not deterministic: `choose!` had more values when it first ran"),
    }
}

/// Any position among `count` entries of a hash table. The process does not get to choose it, so like a fault it must
/// not decide whether a step can go ahead.
pub fn arbitrary(count: usize) -> usize {
    with(|it| it.has_shuffled = true);
    let choose = || {
        with(|it| it.has_chosen = true);
        Some(Entry::Choice(context::frame(|frame| frame.choosing().choose_fault(count - 1)) as u32))
    };
    match operation::logged(None, choose) {
        Some(Entry::Choice(index)) if (index as usize) < count => index as usize,
        _ => operation::differs(),
    }
}

/// The `item` of a `choose!` in a closure, from which the step cannot simply return.
pub fn or_unwind<T>(item: Option<T>) -> T {
    item.unwrap_or_else(|| operation::unwind())
}

/// Tells the trace what a `choose!` has picked, if that can be shown.
#[inline]
pub fn picked(item: Option<&dyn fmt::Debug>) {
    if let Some(item) = item {
        context::record(|| Effect::Noted(format!("picks {item:?}")));
    }
}

/// An `atomic!` within an edge, for as long as this lives.
pub struct Atomic(#[expect(dead_code, reason = "it is there to be dropped")] Nested);

impl Atomic {
    /// Goes before its statements.
    #[track_caller]
    pub fn begin() -> Self {
        context::check_operation();
        operation::begin(Kind::Fence, Some(Location::caller()));
        Self(Nested::new(|it| &mut it.atomic))
    }
}

/// Goes between two statements of one edge.
#[inline]
pub fn next_statement() {
    with(|it| {
        (it.is_direct, it.has_changed_view, it.has_unseen_statements) = (false, false, false);
        it.accesses += 1;
    });
}

/// Goes at the start of a closure that is part of its statement. A write by an earlier call ends the operation.
#[inline]
pub fn next_call() {
    if with(|it| it.has_changed_view && it.views.is_empty()) {
        next_statement();
    }
}

/// Goes before a macro that may stand for several statements. Each direct use in it is an operation of its own.
pub fn unseen_statements() {
    with(|it| it.has_unseen_statements = it.atomic == 0);
}

/// `value`, which has been evaluated before something else.
#[inline]
pub fn first<T>(value: T, (): ()) -> T {
    value
}

/// `print!`, or with a line break as its `end`, `println!`. They print only into traces.
pub fn print(text: fmt::Arguments<'_>, end: &str) {
    // Showing a `Shared` parameter reads it, which must not depend on whether a trace is being made.
    let text = format!("{text}{end}");
    context::record(|| Effect::Printed(text));
}

/// Tells whether a temporary has been dropped, and so which edition some code has.
#[derive(Default)]
pub struct EditionProbe(Cell<bool>);

/// See [`EditionProbe`].
pub struct Temporary<'p>(&'p EditionProbe);

impl EditionProbe {
    /// A value that sets the probe when it is dropped.
    pub fn temporary(&self) -> Temporary<'_> {
        Temporary(self)
    }

    /// Whether such a value has been dropped.
    pub fn get(&self) -> bool {
        self.0.get()
    }
}

impl Temporary<'_> {
    /// The same as [`EditionProbe::get`].
    pub fn get(&self) -> bool {
        self.0.get()
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        self.0.0.set(true);
    }
}
