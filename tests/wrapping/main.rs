//! Where arithmetic wraps, no check claims that a controller cannot overflow.

use spin_dsl::Reason;
use spin_dsl::prelude::*;

#[test]
fn assertions_are_incomplete_unless_wrapping_is_allowed() {
    let mut meter = Controller::new(0_u8, [0, 128], |total: &mut u8, pulse| *total += pulse);
    meter.always("even", |c| c.after % 2 == 0);
    let report = meter.check();
    assert_eq!(report.property("assertions").reason(), Some(&Reason::OverflowUnchecked));
    assert_eq!(report.property("even").verdict(), Verdict::Holds);

    meter.allow_wrapping();
    meter.check().assert_holds();
}
