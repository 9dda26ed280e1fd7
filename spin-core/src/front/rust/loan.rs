//! The `&T` and `&mut T` parameters of a proctype.
//!
//! No process can change or see what is borrowed until the helper returns. So the helper works on a copy, and for a
//! `&mut T` that replaces the original when it returns or is cancelled.
//!
//! A property does see the value of a lock. So if the original may lie behind a guard, then after each step that uses the
//! copy the caller's edge is run up to the call, is handed the copy, and is dropped, which publishes it.

use std::borrow::{Borrow, BorrowMut};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use super::context::{self, with};
use super::local::Storage;
use super::operation::{self, Outcome, Phase};
use super::{Local, Step, Value, guard};

/// What a proctype can borrow.
#[diagnostic::on_unimplemented(
    message = "a proctype cannot borrow a `{Self}`, since it works on a copy that is part of the model's state",
    note = "derive `Clone, Debug, PartialEq, Eq, Hash` for it, or drop `#[proctype]`: a plain function can borrow anything"
)]
pub trait Lend: 'static {
    /// What stands for it in the state.
    type Copy: Clone + BorrowMut<Self>;

    #[doc(hidden)]
    fn to_copy(&self) -> Self::Copy;

    #[doc(hidden)]
    fn replace(&mut self, copy: Self::Copy);
}

#[diagnostic::do_not_recommend]
impl<T: Clone + 'static> Lend for T {
    type Copy = T;

    fn to_copy(&self) -> T {
        self.clone()
    }

    fn replace(&mut self, copy: T) {
        *self = copy;
    }
}

impl<T: Clone + 'static> Lend for [T] {
    type Copy = Vec<T>;

    fn to_copy(&self) -> Vec<T> {
        self.to_vec()
    }

    fn replace(&mut self, mut copy: Vec<T>) {
        self.swap_with_slice(&mut copy);
    }
}

impl Lend for str {
    type Copy = String;

    fn to_copy(&self) -> String {
        self.to_owned()
    }

    /// Only the case of its letters can have changed.
    fn replace(&mut self, copy: String) {
        for (at, byte) in copy.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_alphabetic()) {
            if byte.is_ascii_uppercase() {
                self[at..=at].make_ascii_uppercase()
            } else {
                self[at..=at].make_ascii_lowercase()
            }
        }
    }
}

/// A copy of a borrowed value. The guards and channel ends in it are still the lender's, so it is cloned and dropped
/// quietly.
pub struct Loan<T: Lend + ?Sized> {
    copy: Option<T::Copy>,
    /// Whether the lender had written through a guard.
    may_be_guarded: bool,
}

impl<T: Lend + ?Sized> Loan<T> {
    #[doc(hidden)]
    pub fn of(value: &T) -> Self {
        let may_be_guarded = context::is_active() && with(|it| it.dirty_guards > 0);
        Self { copy: Some(context::quietly(|| value.to_copy())), may_be_guarded }
    }

    #[doc(hidden)]
    pub fn copy(&self) -> &T::Copy {
        self.copy.as_ref().expect("the copy is there until it is dropped")
    }
}

impl<T: Lend + ?Sized> Clone for Loan<T> {
    fn clone(&self) -> Self {
        Self { copy: context::quietly(|| self.copy.clone()), ..*self }
    }
}

impl<T: Lend + ?Sized> Drop for Loan<T> {
    fn drop(&mut self) {
        context::quietly(|| self.copy = None);
    }
}

impl<T: Lend<Copy: Eq> + ?Sized> Eq for Loan<T> {}

impl<T: Lend<Copy: Eq> + ?Sized> PartialEq for Loan<T> {
    fn eq(&self, other: &Self) -> bool {
        self.copy == other.copy && self.may_be_guarded == other.may_be_guarded
    }
}

impl<T: Lend<Copy: Hash> + ?Sized> Hash for Loan<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.copy.hash(state);
    }
}

impl<T: Lend<Copy: fmt::Debug> + ?Sized> fmt::Debug for Loan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.copy().fmt(f)
    }
}

/// The `&mut` arguments of a call, as `(A, (B, ()))`.
pub trait Lenders {
    /// Gives each the value that the helper has left in its copy, which is next in the log.
    fn take_back(&mut self);
}

impl Lenders for () {
    fn take_back(&mut self) {}
}

impl<T: Lend<Copy: Value> + ?Sized, Rest: Lenders> Lenders for (&mut T, Rest) {
    fn take_back(&mut self) {
        let copy = operation::recall::<Loan<T>>(None).copy.take().expect("a stored loan has its copy");
        context::quietly(|| self.0.replace(copy));
        self.1.take_back();
    }
}

/// A `&mut T` parameter while an edge runs. It is stored however the edge ends.
pub struct Borrowing<'s, T: Lend + ?Sized> {
    step: &'s Step<'s>,
    parameter: Local<Loan<T>>,
    loan: Loan<T>,
}

impl<'w> Step<'w> {
    /// The value of a `&T` parameter.
    pub fn borrow<T: Lend + ?Sized>(&self, parameter: Local<Loan<T>>) -> &'w T {
        let loan: &Loan<T> = match &self.world.slots[parameter.slot as usize].storage {
            Storage::Cell { cell, .. } => {
                self.world.values(cell.ty).reference(context::frame(|frame| cell.read(frame)))
            }
            Storage::Constant { value, .. } => value.downcast_ref().expect("a slot has one type"),
        };
        loan.copy().borrow()
    }

    /// The value of a `&mut T` parameter.
    pub fn borrow_mut<T: Lend + ?Sized>(&'w self, parameter: Local<Loan<T>>) -> Borrowing<'w, T> {
        let loan: Loan<T> = self.load(parameter);
        with(|it| it.dirty_guards += u32::from(loan.may_be_guarded));
        let borrowing = Borrowing { step: self, parameter, loan };
        operation::may_write();
        borrowing
    }
}

impl<T: Lend + ?Sized> Deref for Borrowing<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.loan.copy().borrow()
    }
}

impl<T: Lend + ?Sized> DerefMut for Borrowing<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.loan.copy.as_mut().expect("the copy is there until it is dropped").borrow_mut()
    }
}

impl<T: Lend + ?Sized> Drop for Borrowing<'_, T> {
    fn drop(&mut self) {
        guard::publish_guards(self.loan.copy());
        with(|it| it.dirty_guards -= u32::from(self.loan.may_be_guarded));
        let (phase, is_failing) = with(|it| (it.phase, it.is_failing()));
        if self.loan.may_be_guarded && !is_failing && !matches!(phase, Phase::Replaying | Phase::Left(Outcome::Blocked))
        {
            let code = context::quietly(|| self.step.code(self.parameter, self.loan.clone()));
            with(|it| it.loans.push((self.parameter.slot, code)));
        }
        if phase == Phase::Live && !is_failing {
            self.step.store(self.parameter, Loan { copy: self.loan.copy.take(), ..self.loan });
        }
    }
}
