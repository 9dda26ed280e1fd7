//! Variables that are renamed to the elements of an array.

use spin_dsl::prelude::*;

use super::assert_mentions;
use crate::support::refusal;

fn copy(from: &str) -> Module {
    module! { input a: bool; define b = a; }.rename("a", from)
}

#[test]
fn an_input_reads_an_element() {
    let grid = module! { output r: [[bool; {Up, Down}]; 1..=2] = [[false, false], [false, true]]; };
    for (element, value) in [("r[1][Down]", false), ("r[2][Up]", false), ("r[ 2 ][Down]", true)] {
        let mut model = Model::from_modules([copy(element), grid.clone()]);
        model.invariant("copied", move |s| s.bool("b") == value);
        model.observe("seen", module! { input a, b: bool; define ok = a == b; }.rename("a", element));
        model.check().assert_holds();
    }
}

#[test]
fn an_element_of_a_free_input_is_shared_in_either_order_and_in_the_next_state() {
    let whole = module! { input r: [bool; 2]; };
    let follower = module! { input a: bool; output b: bool = a; transition { true => { next(b) = next(a) } } };
    let follower = follower.rename("a", "r[1]");
    for modules in [[whole.clone(), follower.clone()], [follower, whole]] {
        let mut model = Model::from_modules(modules);
        model.ltl("follows", ltl!([](b == r[1])));
        let report = model.check();
        assert_eq!((report.verdict(), report.states()), (Verdict::Holds, 4), "{report}");
    }
}

fn source(value: bool, name: &str) -> Module {
    module! { output v: bool = #value; }.rename("v", name)
}

#[test]
fn an_array_is_read_from_its_elements() {
    let reader = module! { input r: [bool; 2]; define b = r == [false, true]; };
    let mut model = Model::from_modules([reader, source(false, "r[0]"), source(true, "r[1]")]);
    model.ltl("both", ltl!([] b));
    model.check().assert_holds();
}

#[test]
fn what_cannot_be_connected_is_refused() {
    let declaring = |text: &str| Module::parse(text).unwrap();
    for (whole, part, expected) in [
        ("output r: [bool; 2];", copy("r[2]"), "within the array"),
        ("output r: [bool; 2];", copy("r[i]"), "within the array"),
        ("output r: bool;", copy("r[0]"), "cannot be connected with `r`"),
        ("output r: [0..=3; 2];", copy("r[0]"), "`r[0]` is `bool` here, but `0..=3` elsewhere"),
        ("local r: [bool; 2];", copy("r[0]"), "cannot read a `local`"),
        ("output r: [bool; 2];", source(true, "r[0]"), "one module writes all of an array"),
        ("input r: [bool; 2];", source(true, "r[0]"), "only if modules write all of them"),
    ] {
        assert_mentions(&refusal(&Model::from_modules([declaring(whole), part])), expected);
    }
}
