//! The `&T` and `&mut T` parameters of a proctype.
//!
//! Nothing else can change or see what is borrowed until the helper returns. So the helper works on a copy, and for a
//! `&mut T` that replaces the original when it returns or is cancelled.

use std::borrow::{Borrow, BorrowMut};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use super::context::{self, with};
use super::local::Storage;
use super::operation::{self, Phase};
use super::{Local, Step, Value};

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
pub struct Loan<T: Lend + ?Sized>(Option<T::Copy>);

impl<T: Lend + ?Sized> Loan<T> {
    #[doc(hidden)]
    pub fn of(value: &T) -> Self {
        Self(Some(context::quietly(|| value.to_copy())))
    }

    #[doc(hidden)]
    pub fn copy(&self) -> &T::Copy {
        self.0.as_ref().expect("the copy is there until it is dropped")
    }
}

impl<T: Lend + ?Sized> Clone for Loan<T> {
    fn clone(&self) -> Self {
        Self(context::quietly(|| self.0.clone()))
    }
}

impl<T: Lend + ?Sized> Drop for Loan<T> {
    fn drop(&mut self) {
        context::quietly(|| self.0 = None);
    }
}

impl<T: Lend<Copy: Eq> + ?Sized> Eq for Loan<T> {}

impl<T: Lend<Copy: Eq> + ?Sized> PartialEq for Loan<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Lend<Copy: Hash> + ?Sized> Hash for Loan<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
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
        let copy = operation::recall::<Loan<T>>(None).0.take().expect("a stored loan has its copy");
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
        Borrowing { step: self, parameter, loan: self.load(parameter) }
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
        self.loan.0.as_mut().expect("the copy is there until it is dropped").borrow_mut()
    }
}

impl<T: Lend + ?Sized> Drop for Borrowing<'_, T> {
    fn drop(&mut self) {
        super::resource::publish_guards(self.loan.copy());
        if with(|it| it.phase == Phase::Live && !it.is_failing()) {
            self.step.store(self.parameter, Loan(self.loan.0.take()));
        }
    }
}
