//! Looking for outside state changes nothing about code that has none.

use spin_dsl::prelude::*;

use crate::support::model;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, packed)]
struct Header {
    #[cfg(any())]
    absent: usize,
    kind: u8,
    length: u32,
}

struct Local;

impl Local {
    fn now<T: Default>() -> T {
        T::default()
    }
}

trait Shown {
    fn shown(&self) -> bool {
        true
    }
}

impl<T> Shown for T {}

macro_rules! discard {
    ($($token:tt)*) => {
        ()
    };
}

macro_rules! declare_limit {
    () => {
        const LIMIT: u32 = 3;
    };
}

#[proctype]
fn unusual(header: Header, copy: Shared<Header>) {
    *copy = Header {
        #[cfg(any())]
        absent: header.absent.min(ABSENT.len()),
        kind: Local::now(),
        length: header.length.min(9),
    };
    discard!(header.other = 1, DATABASE.query("x"));
    let limit = {
        declare_limit!();
        LIMIT.min([0; u8::BITS.pow(1) as usize].len() as u32)
    };
    assert!(header.shown() && matches!(Some(limit), Some(1..=3)));
    assert!(u32::min(copy.length, limit) > 3,);
}

#[test]
fn names_mean_what_they_do_where_they_stand() {
    let model = model(|model| {
        let copy = model.shared("copy", Header::default());
        model.spawn(unusual(Header::default(), copy));
    });
    let trace = model.check().assert_violated("assertions").to_string();
    assert!(trace.contains("assertion failed: u32::min(copy.length, limit) > 3"), "{trace}");
}
