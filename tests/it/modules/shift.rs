//! The shortest tests of a shift scheduler, whose lengths two solvers agree on. The example has the full tour.

use spin_dsl::prelude::*;

fn scheduler() -> Module {
    module! {
        input gear: 1..=4;
        input v: 0..=100;
        output phase: {In, Wait, Shift} = In;
        output g, h: 1..=4 = 1;
        local ctr: 0..=3 = 0;
        define want(h: int) = h in 1..=4 && if h > g { v > [20, 40, 60][g - 1] } else { v <= [15, 35, 55][h - 1] };
        transition {
            phase == In && (want(g + 1) || want(g - 1)) => { next(phase) = Wait; next(h) in { h | abs(h - g) == 1 && want(h) } }
            phase == Wait && want(h) => { next(phase) = if ctr > 2 { Shift } else { Wait }; next(ctr) = (ctr + 1) % 4 }
            phase == Shift && gear == h => { next(phase) = In; next(g) = h }
            phase == Shift && gear != h && want(h) => {}
            else => { next(phase) = In; next(h) = g; next(ctr) = 0 }
        }
    }
}

fn tester(needs_moving: bool, needs_smooth: bool, needs_tour: bool) -> Module {
    module! {
        input gear, g, h: 1..=4;
        input phase: {In, Wait, Shift};
        local moving: bool = true;
        local smooth: bool = #needs_smooth => gear == 1;
        local seen: [bool; 16] = [false; 16];
        define state = if phase == In { g - 1 } else { 4 * min(g, h) + 2 * int(h < g) + int(phase == Shift) };
        define ok = moving && smooth && if #needs_tour { forall s: 0..16 => seen[s] || s == state } else { state == 3 };
        transition {
            true => {
                next(moving) = #needs_moving => moving && next(gear) != gear;
                next(smooth) = #needs_smooth => smooth && abs(next(gear) - gear) <= 1;
                next(seen[state]) = #needs_tour;
            }
        }
    }
}

fn shortest(tester: Module) -> usize {
    let mut model = Model::from_modules([scheduler()]);
    model.purpose("test", tester);
    model.checker().only(["test"]).run().test("test").len()
}

#[test]
fn the_tour_has_37_steps() {
    assert_eq!(shortest(tester(true, true, true)), 37);
}

#[test]
fn it_has_35_without_either_flag() {
    for (moving, smooth) in [(true, false), (false, true), (false, false)] {
        assert_eq!(shortest(tester(moving, smooth, true)), 35);
    }
}

#[test]
fn top_gear_takes_18_steps_or_20_with_the_tester() {
    assert_eq!([shortest(tester(false, false, false)), shortest(tester(true, true, false))], [18, 20]);
}
