//! How modules fit together, and when they do not.

use spin_dsl::prelude::*;

use super::{assert_mentions, counter};
use crate::support::refusal;

fn refused(texts: [&str; 2]) -> String {
    refusal(&Model::from_modules(texts.map(|text| Module::parse(text).unwrap())))
}

#[test]
fn what_does_not_fit_is_refused_by_name() {
    let copy = |from, to| {
        format!("input {from}: bool; output {to}: bool; transition {{ true => {{ next({to}) = next({from}) }} }}")
    };
    for (texts, message) in [
        (["output x: bool;", "output x: bool;"], "two modules write `x`"),
        (["output x: bool;", "define x = true;"], "two modules write `x`"),
        (["output x: bool;", "input x: 0..=1;"], "`x` is `0..=1` here, but `bool` elsewhere"),
        (["output x: 0..=5;", "input x: 0..=4;"], "`x` is `0..=4` here, but `0..=5` elsewhere"),
        (["input x: 0..=4;", "input x: 0..=5;"], "all that read it must give it the same type"),
        (["parameter p: 0..=4;", "parameter p: 0..=5;"], "a parameter has the same type"),
        (["function f(int) -> int;", "function f(int) -> bool;"], "the function `f` has other types"),
        (["input a: bool; define b = !a;", "input b: bool; define a = b;"], "`b` depends on itself, through `a`"),
        ([&copy("a", "b"), &copy("b", "a")], "`next(b)` depends on itself, through `next(a)`"),
    ] {
        assert_mentions(&refused(texts), message);
    }
    assert_mentions(&refusal(&Model::from_modules([counter().rename("tock", "t")])), "did you mean `tick`?");
    assert_mentions(&refusal(&Model::from_modules([counter().rename("tick", "n")])), "`n` is taken");

    let mut mixed = Model::from_modules([counter()]);
    _ = mixed.shared("flag", false);
    assert_mentions(&refusal(&mixed), "cannot be given Rust variables");
}

#[test]
fn one_module_serves_twice() {
    let carry = module! { input tick: bool; input n: int; define carry = tick && n == 5; };
    let tens = counter().rename("n", "tens").rename("tick", "carry");
    let mut model = Model::from_modules([tens, carry, counter()]);
    model.reachable("two and three", |s| (s.int("tens"), s.int("n")) == (2, 3));
    let report = model.check();
    assert_eq!((report.witness("two and three").len(), report.states()), (2 * 6 + 3, 6 * 6 * 2));
}

#[test]
fn modules_read_each_others_next_values_in_any_order() {
    let first = module! {
        input b: int;
        output a, c: 0..=9 = 0;
        transition { a < 3 => { next(c) = next(b) + 1; next(a) = a + 1 } else => {} }
    };
    let second = module! { input a: int; output b: 0..=9 = 0; transition { next(a) > a => { next(b) = next(a) + 1 } else => {} } };
    for modules in [[first.clone(), second.clone()], [second, first]] {
        let mut model = Model::from_modules(modules);
        model.ltl("in one step", ltl!(X [] (b == a + 1 && c == a + 2)));
        model.check().assert_holds();
    }
}

#[test]
fn locals_and_definitions_of_one_name_stay_apart() {
    let ring = |size: u8| module! { local n: 0..#size = 0; define last = n == #size - 1; transition { true => { next(n) = (n + 1) % #size } } };
    let mut model = Model::from_modules([ring(2).named("small"), ring(3)]);
    model.reachable("both", |s| s.bool("small.last") && s.bool("module2.last"));
    model.ltl("in step", ltl!([] (small.last -> X (small.n == 0))));
    let report = model.check();
    report.assert_holds();
    assert_eq!(report.witness("both").len(), 5);
}

#[test]
fn one_module_that_blocks_stops_them_all() {
    let brake = module! { input n: int; transition { n < 4 => {} } };
    assert_eq!(Model::from_modules([counter(), brake]).check().assert_violated("end-states").len(), 4);
}
