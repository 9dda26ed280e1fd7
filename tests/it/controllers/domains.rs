//! `#[derive(Domain)]`

use spin_dsl::controller::Literal;
use spin_dsl::prelude::*;

fn literals<T: Domain + Literal>() -> Vec<String> {
    T::all().map(|value| value.literal()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Domain)]
enum Command {
    Halt,
    Turn(#[domain(-1, 1)] i8, bool),
    Seek { r#in: Option<()> },
}

#[test]
fn values_come_in_the_order_of_their_declarations() {
    let turns = ["(-1, false)", "(-1, true)", "(1, false)", "(1, true)"].map(|it| format!("Command::Turn{it}"));
    let seeks = ["None", "Some(())"].map(|it| format!("Command::Seek {{ r#in: {it} }}"));
    assert_eq!(literals::<Command>(), [&["Command::Halt".to_owned()][..], &turns, &seeks].concat());
}

#[test]
fn entries_are_values_ranges_and_iterators() {
    const TOP: u16 = 4095;
    const RATES: [u16; 2] = [50, 60];
    #[derive(Clone, Debug, Domain)]
    struct Reading(#[domain(0, 2..4, (10..=30).step_by(10), RATES, TOP - 1..=TOP, TOP / 2)] u16);
    assert_eq!(Vec::from_iter(Reading::all().map(|it| it.0)), [0, 2, 3, 10, 20, 30, 50, 60, 4094, 4095, 2047]);
}

#[test]
fn entries_reach_into_options_and_arrays() {
    #[derive(Clone, Debug, Domain)]
    struct Bank {
        #[domain(1..=3)]
        cells: [Option<u8>; 2],
        #[domain(0.5, 1.5)]
        gain: Option<[f32; 3]>,
        #[domain(std::cmp::Ordering::Less)]
        foreign: std::cmp::Ordering,
    }
    let all = literals::<Bank>();
    assert_eq!(all.len(), 4 * 4 * (1 + 8));
    assert_eq!(
        all[all.len() - 1],
        "Bank { cells: [Some(3), Some(3)], gain: Some([1.5, 1.5, 1.5]), foreign: Ordering::Less }"
    );
}

#[test]
fn a_type_may_be_generic_or_have_no_fields() {
    #[derive(Clone, Debug, Domain)]
    struct Tick;
    #[derive(Clone, Debug, Domain)]
    struct Voted<T, const N: usize>([T; N]);
    assert_eq!(literals::<Voted<Tick, 2>>(), ["Voted([Tick, Tick])"]);
    assert_eq!(Voted::<Command, 3>::all().count(), 7 * 7 * 7);
}

#[test]
#[should_panic = "the domain of `Sensor.level` is empty"]
fn an_empty_range_is_not_passed_over() {
    const TOP: u8 = 0;
    #[derive(Clone, Debug, Domain)]
    struct Sensor {
        #[domain(0..TOP)]
        level: u8,
    }
    _ = Option::<Sensor>::all().count();
}

#[test]
fn the_users_names_do_not_clash_with_the_expansion() {
    mod hostile {
        #![expect(dead_code, reason = "they only take up the names")]
        pub(super) use ::spin_dsl as checker;
        struct Box;
        struct Iterator;
        struct String;
        mod spin_dsl {}

        #[derive(Clone, checker::Domain)]
        #[domain(crate = checker)]
        pub(super) struct Named {
            cases: bool,
            field0: bool,
        }
    }
    assert_eq!(hostile::Named::all().count(), 4);
}
