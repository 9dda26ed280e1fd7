//! Macros inside `macro_rules!` mean what they would with each `$name` replaced by its text.

mod elsewhere;

use spin_dsl::prelude::*;

#[test]
fn a_wrapper_means_the_same_from_another_file() {
    assert_eq!(x(&elsewhere::sized!(3, byte)), 7);
    assert_eq!(x(&elsewhere::sized!(200, int)), 401);
}

/// The value of `x` once the model is stuck.
#[track_caller]
fn x(model: &Model) -> i32 {
    let report = model.check();
    assert_eq!(report.property("assertions").verdict(), Verdict::Holds, "{report}");
    report.assert_violated("end-states").last().int("x")
}

#[rustfmt::skip]
macro_rules! with_body {
    ($($body:tt)*) => { promela! {
        int x, y;
        init {
            $($body)*
            false
        }
    } };
}

#[test]
#[rustfmt::skip]
fn a_line_end_in_a_fragment_ends_a_statement() {
    assert_eq!(x(&with_body! {
        x = 3
        -1 < y
    }), 3);
    assert_eq!(x(&with_body! { x = 3 -1 }), 2);
}

#[test]
#[rustfmt::skip]
fn a_line_end_beside_a_fragment_ends_a_statement() {
    macro_rules! lines {
        ($target:ident $first:tt $sign:tt $second:tt) => { promela! {
            int x, y;
            init {
                y = 1
                $target = $first
                $sign $second < y
                $target = $target $sign $second
                false
            }
        } };
    }
    assert_eq!(x(&lines!(x 5 - 2)), 3);
    assert_eq!(x(&lines!(
        x
        (5 + 1)
        -
        2
    )), 4);
}

#[test]
#[rustfmt::skip]
fn repetitions_keep_their_lines() {
    macro_rules! repeated {
        ([$($first:tt)*] $($name:ident = $value:tt),*; $($term:literal)*) => { promela! {
            int x, y;
            init {
                y = 0 $($first)*
                $(
                    $name = $value
                )*
                x = x + $($term)-*
                -1 < y
                false
            }
        } };
    }
    assert_eq!(x(&repeated!([] y = 2, x = y; 20 10)), 12);
    assert_eq!(x(&repeated!([+ 7] x = y; 1)), 8);
}

#[test]
#[rustfmt::skip]
fn wrappers_nest() {
    macro_rules! outer {
        ($name:ident, $value:expr) => { with_body! {
            y = 2
            $name = y * $value
            -1 < y
        } };
    }
    assert_eq!(x(&outer!(x, 1 + 2)), 6);
}

#[test]
#[rustfmt::skip]
fn an_expression_is_one_operand() {
    macro_rules! less {
        ($value:expr) => { promela! {
            #define VALUE $value
            int x;
            init { x = 10-$value; x = x - VALUE; false }
        } };
    }
    assert_eq!(x(&less!(-1)), 12);
    assert_eq!(x(&less!(3
        - 1)), 6);

    macro_rules! doubled {
        ($top:expr) => { include_promela!("it/fixtures/counter.pml", TOP = 2 * $top) };
    }
    assert_eq!(doubled!(1 + 2).check().assert_violated("end-states").last().int("step_count"), 6);
}

#[test]
#[rustfmt::skip]
fn a_block_keeps_its_lines() {
    macro_rules! atomically {
        ($body:tt) => { promela! { int x, y; init { atomic $body; atomic $body; false } } };
    }
    assert_eq!(x(&atomically!({
        x = x + 3
        -1 < y
    })), 6);
}

#[test]
#[rustfmt::skip]
fn a_directive_keeps_its_own_line() {
    macro_rules! after {
        ($($directives:tt)*) => { promela! { int x; $($directives)* init { x = N; false } } };
    }
    assert_eq!(x(&after! {
        #define N 3
    }), 3);
}

#[test]
#[rustfmt::skip]
fn a_model_can_start_with_a_fragment_and_take_statements() {
    macro_rules! steps {
        ($ty:ty, $limit:expr; $($step:stmt),*; $last:block) => { promela! {
            $ty x, y
            #define LIMIT $limit
            init {
                $(
                    $step
                )*
                atomic $last
                assert(x < LIMIT)
                false
            }
        } };
    }
    assert_eq!(x(&steps!(short, 4 * 100; x = 300, -1 < y; { y = 2; x = x + y })), 302);
}

#[test]
fn rust_reads_a_variable_through_a_fragment() {
    macro_rules! sum {
        ($term:expr) => {
            promela! { int x, y = 2; init { x = rust { y + $term }; false } }
        };
    }
    assert_eq!(x(&sum!(y * 10)), 22);
}

#[test]
fn formulas_and_modules_take_fragments() {
    macro_rules! counter {
        ($name:ident, $top:expr) => {
            module! {
                output $name: 0..=#$top = 0;
                transition { $name < #$top => { next($name) = $name + 1 } else => {} }
            }
        };
    }
    macro_rules! formula {
        (always $condition:expr) => { ltl!([] $condition) };
        ($closure:expr) => { ltl!($closure) };
    }
    let mut model = Model::from_modules([counter!(n, [1, 3].len().pow(2))]);
    model.ltl("within", formula!(always n == 0 || n <= 4));
    model.ltl("arrives", formula!(|s| eventually(s.int("n") == 4)));
    model.check().assert_holds();
}
