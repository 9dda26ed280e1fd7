//! A proctype computes what the same Rust would.

use std::collections::{BTreeMap, VecDeque};

use spin_dsl::prelude::*;

use super::{outcomes, results};

#[test]
fn patterns_shadowing_and_nested_blocks() {
    #[proctype]
    fn run(out: Shared<Vec<i32>>) {
        let (a, [b, _], mut c) = (1, [2, 0], 3);
        let a = a + 10;
        {
            let a = a * 2;
            out.push(a);
            c += a;
        }
        out.extend([a, b, c]);
        let found = Some(c);
        if let Some(found) = found {
            out.push(found + 1);
        }
        out.push(found.unwrap_or_default());
    }
    assert_eq!(results(run), [[22, 11, 2, 25, 26, 25]]);
}

#[test]
fn a_local_can_be_moved_and_given_a_new_value() {
    #[proctype]
    fn run(out: Shared<Vec<String>>) {
        let mut word = String::from("a");
        for _ in 0..2 {
            out.push(word);
            word = format!("after {}", out.len());
        }
        let later;
        if choose!([true, false]) {
            later = word;
        } else {
            later = String::new();
        }
        out.push(later);
    }
    assert_eq!(results(run), [["a", "after 1", ""], ["a", "after 1", "after 2"]]);
}

#[test]
fn only_some_arms_move_the_scrutinee() {
    #[proctype]
    fn run(out: Shared<String>) {
        let message = choose!([Ok("yes".to_owned()), Err(1), Err(2)]);
        match message {
            Ok(text) => *out = text,
            Err(code) if code > 1 => *out = format!("code {code}"),
            _ => *out = format!("{message:?}"),
        }
    }
    assert_eq!(results(run), ["Err(1)", "code 2", "yes"]);
}

#[test]
fn labelled_jumps_and_loop_values() {
    #[proctype]
    fn run(out: Shared<Vec<u8>>) {
        let mut i = 0;
        let last = 'outer: loop {
            i += 1;
            for j in 1..=3 {
                if j > i {
                    continue 'outer;
                }
                if i == 3 && j == 2 {
                    break 'outer i * 10 + j;
                }
                out.push(i * 10 + j);
            }
        };
        let kind = 'kind: {
            if out.len() > 3 {
                break 'kind 1;
            }
            0
        };
        out.extend([last, kind]);
        if last > 0 {
            return;
        }
        out.clear();
    }
    assert_eq!(results(run), [[11, 21, 22, 31, 32, 1]]);
}

#[test]
fn let_else_while_let_and_let_chains() {
    #[proctype]
    fn run(out: Shared<Vec<u8>>) {
        let mut queue = VecDeque::from([Some(1), None, Some(4), Some(5)]);
        while let Some(item) = queue.pop_front() {
            let Some(n) = item else { continue };
            if n > 1
                && let Some(&first) = out.first()
                && n % 2 == 0
            {
                out.push(first + n);
            } else {
                out.push(n);
            }
        }
    }
    assert_eq!(results(run), [[1, 5, 5]]);
}

#[test]
fn loops_over_borrowed_items_and_iterator_chains() {
    #[proctype]
    fn run(out: Shared<Vec<String>>) {
        use std::cmp::max;
        const BASE: usize = 100;
        fn double(n: usize) -> usize {
            n * 2
        }
        let ages = BTreeMap::from([("x".to_owned(), 1), ("y".to_owned(), 2)]);
        for (index, (name, age)) in ages.iter().enumerate() {
            out.push(format!("{index} {name} {age:>index$}"));
        }
        let oldest = ages.get("y").unwrap();
        let sum: usize = ages.values().map(|age| double(*age) + max(BASE, *oldest)).sum();
        for word in ["sum"] {
            out.push(format!("{word} {sum}"));
        }
    }
    assert_eq!(results(run), [["0 x 1", "1 y 2", "sum 206"]]);
}

#[test]
fn code_with_no_handle_may_borrow_mutably() {
    #[proctype]
    fn run(out: Shared<Vec<u8>>) {
        let mut values = vec![choose!(1..=2); 2];
        for value in &mut values {
            *value += 1;
        }
        atomic! {
            let first = &mut values[0];
            *first *= 10;
            out.append(&mut values);
            for value in out.iter_mut() {
                *value += 1;
            }
        }
    }
    assert_eq!(results(run), [[21, 3], [31, 4]]);
}

#[test]
fn awaits_inside_expressions_keep_their_order() {
    #[proctype]
    async fn run(out: Shared<i32>, numbers: Chan<i32>) {
        for n in [9, 2, 3, 4, 5] {
            numbers.send(n).await;
        }
        *out = numbers.recv().await - numbers.recv().await;
        assert!(*out == 7 || numbers.recv().await == 0, "{out} is wrong");
        let pair = vec![numbers.recv().await, choose!([0, 1]) * numbers.recv().await];
        *out += pair.iter().sum::<i32>() * if numbers.recv().await > 4 { 10 } else { 1 };
    }
    let run = |model: &mut Model, out| {
        let numbers = model.chan("numbers", 5);
        model.spawn(run(out, numbers));
    };
    assert_eq!(outcomes(0, run), [37, 77]);
}

#[test]
fn generics_and_parameters_of_any_kind() {
    #[derive(Clone)]
    struct Wiring {
        inputs: Vec<Chan<u8>>,
        weight: f32,
    }

    #[proctype]
    async fn run<T, const N: usize>(
        out: Shared<Vec<T>>,
        wiring: Wiring,
        (mut left, _): (u8, u8),
        make: impl Fn(u8) -> T + Clone + Send + Sync,
    ) where
        T: spin_dsl::Value,
    {
        for input in &wiring.inputs {
            left += 1;
            input.send(left * N as u8).await;
        }
        for input in wiring.inputs.clone() {
            out.push(make((f32::from(input.recv().await) * wiring.weight) as u8));
        }
    }
    let run = |model: &mut Model, out| {
        let inputs = vec![model.chan("a", 1), model.chan("b", 1)];
        model.spawn(run::<_, 4, _>(out, Wiring { inputs, weight: 0.5 }, (1, 0), u16::from));
    };
    assert_eq!(outcomes(Vec::new(), run), [[4, 6]]);
}

#[test]
fn choosing_in_a_closure_or_among_nothing() {
    #[proctype]
    fn pairs(out: Shared<Vec<u8>>) {
        *out = (1..=2).map(|most| choose!(0..most)).collect();
    }
    assert_eq!(results(pairs), [[0, 0], [0, 1]]);

    #[proctype]
    fn nothing(out: Shared<Vec<u8>>) {
        end!();
        *out = [choose!(0..=1)].iter().map(|&most| choose!(1..=most)).collect();
        end!();
        out.push(choose!(0..0));
    }
    assert_eq!(results(nothing), [[1]]);
}

#[test]
fn numbers_of_every_width_survive_a_step() {
    #[proctype]
    fn run(out: Shared<bool>) {
        let mut all = (i8::MIN, u16::MAX, (200u8, 201u8));
        let (a, b, c, d, e, f) = (-3i8, 65_000u16, -300i16, u32::MAX, i32::MIN, u64::MAX);
        all.0 += 1;
        *out =
            (a, b, c, d, e, f) == (-3, 65_000, -300, u32::MAX, i32::MIN, u64::MAX) && all == (-127, 65_535, (200, 201));
    }
    assert_eq!(results(run), [true]);
}
