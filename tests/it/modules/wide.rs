//! Integers of more than 32 bits, and the limits of the explicit engine, which are never violations.

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason};

use super::{assert_mentions, parsed};

#[test]
fn a_counter_reaches_the_top_of_any_range() {
    for top in [i64::from(u32::MAX), i64::MAX] {
        let start = top - 9;
        let mut model = parsed(&format!(
            "output t: 0..={top} = {start}; transition {{ true => {{ next(t) = min(t + 1, {top}) }} }}"
        ));
        let report = model.check();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 10), "{report}");

        model.observe("below", Module::parse(&format!("input t: int; define ok = t < {top};")).unwrap());
        let report = model.check();
        let trace = report.assert_violated("below");
        assert_eq!((trace.len(), trace.last().get("t").to_string()), (9, top.to_string()));
        assert_mentions(&trace.chart().to_string(), &format!("t = {top}"));
    }
}

#[test]
fn a_number_in_a_formula_does_not_wrap() {
    let mut model = parsed("output t: 0..=4294967295 = 4294967295;");
    model.ltl("never the top", ltl!([](t != 4294967295 && t > -1)));
    model.check().assert_violated("never the top");
}

/// The number is -1 modulo the prime, so its square is 1.
#[test]
fn a_product_may_pass_64_bits_on_the_way() {
    let mut model = Model::from_modules([module! {
        output x: 0..4294967291 = 4294967290;
        transition { true => { next(x) = x * x % 4294967291 } }
    }]);
    model.ltl("settles", ltl!(X [] (x == 1)));
    model.observe("square", module! { input x: int; define ok = x * x >= x; });
    model.check().assert_holds();
}

#[test]
fn a_value_far_outside_its_range_is_still_a_violation() {
    let report = parsed("output x: 0..=4294967295 = 4294967295; transition { true => { next(x) = x * x } }").check();
    assert_mentions(&report.assert_violated("assertions").summary(), "`x` would be 18446744065119617025");
}

#[test]
fn an_integer_that_outgrows_the_engine_leaves_the_check_incomplete() {
    const LARGE: &str = "output x: 0..=4294967295 = 4294967295;";
    let step = parsed(&format!("{LARGE} transition {{ x * x * x * x * x > 0 => {{}} }}"));
    let (mut formula, mut observer, mut exposed) = (parsed(LARGE), parsed(LARGE), parsed(LARGE));
    formula.ltl("p", ltl!([](x * x * x * x * x > 0)));
    let doubling = module! { local n: int = 1; define ok = n > 0; transition { true => { next(n) = 2 * n } } };
    observer.observe("p", doubling);
    exposed.expose("hash", |_| u64::MAX);
    exposed.observe("p", module! { input hash: nat; define ok = hash > 0; });
    for model in [step, formula, observer, exposed] {
        let report = model.checker().engine(Engine::Explicit).run();
        let outcome = (report.verdict(), report.reason());
        assert_eq!(outcome, (Verdict::Incomplete, Some(&Reason::Limit(Fault::Overflow))), "{report}");
    }
}
