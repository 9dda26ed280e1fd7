//! The ready-made observers as modules.

use spin_dsl::module::observer as modules;
use spin_dsl::observer as closures;
use spin_dsl::prelude::*;

use super::parsed;

fn is(name: &'static str) -> impl Fn(&State) -> bool + Send + Sync {
    move |state| state.bool(name)
}

#[test]
fn each_says_what_its_namesake_does_on_every_run() {
    macro_rules! pairs {
        ($($name:ident($($count:literal,)? [$($operand:literal),*]))*) => {
            [$((stringify!($name), modules::$name($($count,)? $($operand),*), closures::$name($($count,)? $(is($operand)),*))),*]
        };
    }
    let pairs = pairs! {
        previous(["p"]) once(["p"]) historically(["p"]) since(["p", "q"]) rose(["p"]) fell(["p"]) implies(["p", "q"])
        within(0, ["p", "q"]) within(3, ["p", "q"]) within_ticks(2, ["t", "p", "q"]) within_ticks(2, ["p", "p", "q"])
        lasts(2, ["p", "q"]) lasts_ticks(2, ["t", "p", "q"]) precedes(["p", "q"]) stable(["p"]) stable_until(["p", "q"])
    };
    for (name, module, closure) in pairs {
        let mut model = Model::from_modules([module! { input p, q, t: bool; }, module.instance("it")]);
        model.observe(name, closure.clone() & Observer::from(is("it.ok")) | !closure & !Observer::from(is("it.ok")));
        model.check().assert_holds();
    }
}

#[test]
fn a_solver_takes_them() {
    let mut model = parsed(
        "output n: int = 0; define left = n % 4 == 1; define ok = n % 4 == 0; transition { true => { next(n) = n + 1 } }",
    );
    model.observe("in time", modules::within(3, "left", "ok"));
    model.observe("too soon", modules::within(2, "left", "ok"));
    let report = model.check();
    assert_eq!((report.property("in time").verdict(), report.assert_violated("too soon").len()), (Verdict::Holds, 3));
}
