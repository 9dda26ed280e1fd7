//! `promela!` and `include_promela!` in the company of other Rust code. Their output must pass strict lints.

#![deny(warnings, unused_qualifications, unused_results, trivial_casts, trivial_numeric_casts, clippy::pedantic)]
#![forbid(unsafe_code)]

use spin_dsl::prelude::*;
use spin_dsl::{Fault, Reason};

/// The value of `name` once the model is stuck.
#[track_caller]
fn final_value(model: &Model, name: &str) -> i32 {
    model.check().assert_violated("end-states").last().int(name)
}

#[test]
fn doc_comments_are_comments() {
    let model = promela! {
        //! The whole model.
        /// A counter; n = 9
        byte n;
        /** A process. */
        init {
            /// One step.
            n++
            /*! And another. */
            n++
            false
        }
    };
    assert_eq!(final_value(&model, "n"), 2);
}

#[test]
fn a_trace_cites_the_rust_file_and_line() {
    let above = line!();
    let model = promela! {
        init {
            // Rust drops this line, and the next.

            assert(1 + 1 == 3)
        }
    };
    let report = model.check();
    let line = &report.assert_violated("assertions").steps()[0].lines[0];
    assert_eq!((&*line.position.file, line.position.line, &*line.text), (file!(), above + 5, "assert(1 + 1 == 3)"));
}

#[test]
fn spaces_between_operators_matter_as_in_a_file() {
    let model = promela! {
        chan queue = [2] of { byte };
        byte sorted, negated;
        init { queue!5; queue!!3; queue?sorted; queue! !7; queue?_; queue?negated; false }
    };
    assert_eq!((final_value(&model, "sorted"), final_value(&model, "negated")), (3, 0));
}

#[test]
fn another_macro_can_fill_in_a_model() {
    macro_rules! counter {
        ($name:ident, $top:literal, $stride:expr, $($finally:tt)*) => {
            promela! {
                byte $name
                init {
                    do
                    :: $name < $top -> $name = $name + $stride
                    :: else -> break
                    od
                    $($finally)*;
                    false
                }
            }
        };
    }
    assert_eq!(final_value(&counter!(n, 10, 1 + 2, n++), "n"), 13);
    assert_eq!(final_value(&counter!(m, 4, 2, m = m << 1), "m"), 8);
}

#[test]
fn an_expression_from_another_macro_keeps_its_precedence() {
    macro_rules! doubled {
        ($value:expr) => {
            promela! { byte n; init { n = 2 * $value; false } }
        };
    }
    assert_eq!(final_value(&doubled!(1 + 2), "n"), 6);
}

#[test]
fn an_include_is_relative_to_the_rust_file() {
    let model = promela! {
        #include "fixtures/top.h"
        byte n = TOP;
        init { false }
    };
    assert_eq!(final_value(&model, "n"), 4);
}

#[test]
fn a_file_takes_definitions() {
    let count = |model: Model| final_value(&model, "step_count");
    assert_eq!(count(include_promela!("it/fixtures/counter.pml")), 4);
    assert_eq!(count(include_promela!("it/fixtures/counter.pml", TOP = 7)), 7);
    assert_eq!(count(include_promela!("it/fixtures/counter.pml", TOP = (3 + 4), DOUBLE,)), 8);
}

#[test]
fn rust_reads_variables_and_gives_values() {
    const BONUS: i32 = 1000;
    let model = promela! {
        byte a[3] = { 3, 1, 2 };
        bool ready = true;
        int total;
        init {
            short debt = -10;
            rust { a.len() == 3 } -> total = rust { i32::from(a.iter().sum::<u8>()) + i32::from(debt) + BONUS };
            rust { a.is_sorted() }
        }
    };
    assert_eq!(final_value(&model, "total"), 996);
}

#[test]
fn a_panic_in_rust_is_a_violation_that_ends_its_path() {
    fn withdraw(amount: u8) {
        assert!(amount < 2, "overdrawn by {amount}");
    }
    let report = promela! { byte n; init { do :: n++; rust { withdraw(n) } od } }.check();
    let trace = report.assert_violated("assertions");
    assert_eq!(trace.len(), 4);
    assert!(matches!(trace.fault(), Some(Fault::Panic(message)) if message.contains("overdrawn by 2")), "{trace}");
    assert_eq!(report.property("end-states").reason(), Some(&Reason::RunTimeError));
}

#[test]
fn a_rust_value_that_does_not_fit_is_a_violation() {
    let report = promela! { int n; init { n = rust { u32::MAX } } }.check();
    assert!(report.assert_violated("assertions").summary().contains("4294967295 does not fit"));
}

#[test]
fn rust_cannot_be_loaded_at_run_time() {
    let error = Model::from_promela("init { rust { true } }").unwrap_err();
    assert!(error.to_string().contains("cannot be loaded at run time"), "{error}");
}

#[expect(dead_code, non_camel_case_types, reason = "the names are there only to be in the way")]
mod shadowed {
    struct Option;
    struct Result;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct i32;
    struct u8;
    struct usize;
    struct bool;
    mod core {}
    mod std {}

    #[test]
    fn the_users_names_do_not_reach_generated_code() {
        let model = spin_dsl::promela! {
            chan link = [1] of { byte };
            byte frame, value, self, a[2];
            init {
                link!2; link?frame; a[frame - 1] = 3;
                value = rust { frame + a[1] };
                self = (value > 4 && len(link) == 0 -> value : 0);
                false
            }
        };
        assert_eq!(super::final_value(&model, "self"), 5);
    }
}
