//! Where one step ends and the next begins.

use spin_dsl::prelude::*;
use spin_dsl::{Definition, Process};

use super::{outcomes, panic_in, results};

/// The steps that one process takes alone, when it has no choice.
fn steps<D: Definition<Output = ()>>(process: fn(Shared<u8>) -> Process<D>) -> usize {
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(process(n));
    model.at_end("never ends", |_| false);
    model.check().assert_violated("never ends").len()
}

fn twice<D: Definition<Output = ()>>(process: fn(Shared<u8>) -> Process<D>) -> Vec<u8> {
    outcomes(0, |model, n| _ = (model.spawn(process(n)), model.spawn(process(n))))
}

#[test]
fn conditions_are_steps_and_jumps_are_not() {
    #[proctype]
    fn run(n: Shared<u8>) {
        loop {
            if *n == 2 {
                break;
            }
            *n += 1;
        }
    }
    assert_eq!(steps(run), 5);
}

#[test]
fn a_compound_statement_with_no_handle_is_one_step() {
    #[proctype]
    fn run(n: Shared<u8>) {
        let mut sum = 0;
        for i in 0..5 {
            sum += i;
        }
        *n = sum;
    }
    assert_eq!(steps(run), 3);
}

#[test]
fn a_block_inside_an_expression_is_not_silently_atomic() {
    #[proctype]
    fn run(n: Shared<u8>) {
        let _ = Some({
            let seen = *n;
            *n = seen + 1;
        });
    }
    assert_eq!(twice(run), [1, 2]);
}

#[test]
fn atomic_is_one_step_each_time_round() {
    #[proctype]
    fn run(n: Shared<u8>) {
        for _ in 0..2 {
            atomic! {
                let seen = *n;
                if seen > 100 {
                    return;
                }
                *n = seen + 1;
            }
        }
    }
    assert_eq!((twice(run), steps(run)), (vec![4], 5));

    #[proctype]
    fn forever(n: Shared<u8>) {
        loop {
            atomic! {
                end!();
                wait!(*n < 3);
                *n += 1;
            }
        }
    }
    assert_eq!(steps(forever), 3);
}

#[test]
fn a_blocked_atomic_keeps_what_it_has_done() {
    #[proctype]
    fn ask(n: Shared<u8>) {
        atomic! {
            *n = 1;
            wait!(*n == 2);
            *n = 3;
        }
    }
    #[proctype]
    fn answer(n: Shared<u8>) {
        wait!(*n == 1);
        *n = 2;
    }
    assert_eq!(outcomes(0, |model, n| _ = (model.spawn(ask(n)), model.spawn(answer(n)))), [3]);
}

#[test]
fn dead_locals_do_not_multiply_states() {
    #[proctype]
    fn run(n: Shared<u8>) {
        let roll = choose!(1..=10);
        assert!(roll > 0);
        *n = 1;
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(run(n));
    assert_eq!(model.checker().reduce(false).run().states(), 1 + 10 + 1 + 1);
}

#[test]
fn a_sender_chooses_before_it_knows_what_is_accepted() {
    #[proctype]
    async fn sender(line: Chan<u8>) {
        line.send(choose!([1, 2])).await;
    }
    #[proctype]
    async fn picky(line: Chan<u8>) {
        select! { 1 = line.recv() => {} }
    }
    let mut model = Model::new();
    let line = model.chan("line", 0);
    model.spawn(sender(line));
    model.spawn(picky(line));
    assert_eq!(model.check().assert_violated("end-states").len(), 1);
}

#[test]
fn a_read_before_an_await_happens_before_it() {
    #[proctype]
    async fn reader(out: Shared<u8>, line: Chan<u8>) {
        *out = u8::wrapping_add(*out, line.recv().await);
    }
    #[proctype]
    async fn writer(out: Shared<u8>, line: Chan<u8>) {
        *out = 10;
        line.send(1).await;
    }
    let build = |model: &mut Model, out| {
        let line = model.chan("line", 1);
        model.spawn(reader(out, line));
        model.spawn(writer(out, line));
    };
    assert_eq!(outcomes(0, build), [1, 11]);
}

#[test]
fn select_takes_any_ready_arm_and_else_only_if_there_is_none() {
    #[proctype]
    async fn run(out: Shared<u8>, line: Chan<u8>) {
        line.send(5).await;
        *out = select! {
            n = line.recv(), if n > 5 => 1,
            n @ 5 = line.recv(), if line.len() == 1 => n,
            if *out == 0 => 2,
            else => 3,
            stuck => 4,
        };
        select! {
            else => *out += 10,
            7 = line.recv() => *out = 0,
        }
        select! {
            if false => {}
            stuck => *out += 100,
        }
        assert_eq!(line.len(), usize::from(*out == 112));
    }
    let build = |model: &mut Model, out| {
        let line = model.chan("line", 1);
        model.spawn(run(out, line));
    };
    assert_eq!(outcomes(0, build), [112, 115]);
}

#[test]
fn a_loop_with_no_statement_spins() {
    #[proctype]
    fn spin() {
        loop {}
    }
    let mut model = Model::new();
    model.spawn(spin());
    let report = model.check();
    assert_eq!((report.verdict(), report.states(), report.statistics().transitions), (Verdict::Holds, 1, 1));
}

#[test]
fn handles_in_collections_are_used_step_by_step() {
    #[proctype]
    fn run(cells: Vec<Shared<u8>>) {
        for cell in cells {
            let seen = cell.get();
            cell.set(seen + 1);
        }
    }
    assert_eq!(outcomes(0, |model, n| _ = (model.spawn(run(vec![n])), model.spawn(run(vec![n])))), [1, 2]);
}

#[test]
fn a_loop_that_borrows_mutably_is_interleaved_all_the_same() {
    #[proctype]
    fn run(mut cells: Vec<Shared<u8>>) {
        for cell in &mut cells {
            cell.set(cell.get() + 1);
        }
    }
    assert_eq!(outcomes(0, |model, n| _ = (model.spawn(run(vec![n])), model.spawn(run(vec![n])))), [1, 2]);
}

#[test]
fn one_variable_cannot_be_changed_through_two_handles() {
    #[proctype]
    fn pair(a: Shared<u8>, b: Shared<u8>) {
        *a = *b;
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(pair(n, n));
    assert!(model.checker().try_run().unwrap_err().to_string().contains("both `a` and `b`"));

    #[proctype]
    fn hidden(a: Shared<u8>, others: Vec<Shared<u8>>) {
        atomic! {
            *a = 1;
            assert_eq!(others[0].get(), 1);
        }
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(hidden(n, vec![n]));
    assert!(panic_in(&model).contains("uses `n` through two handles"));
}

#[test]
fn a_panic_in_called_code_names_its_line() {
    fn production(n: u8) -> u8 {
        n.checked_sub(1).expect("nothing left")
    }
    #[proctype]
    fn run(n: Shared<u8>) {
        *n = production(*n);
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(run(n));
    assert_eq!(panic_in(&model), format!("panicked at {}:{}: nothing left", file!(), line!() - 9));
}

#[test]
fn printing_goes_to_the_trace() {
    #[proctype]
    fn run(n: Shared<u8>) {
        println!("n is {n}, and then {}", *n + 1);
        *n = 1;
    }
    assert_eq!(results(run), [1]);
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(run(n));
    model.invariant("zero", move |s| s[n] == 0);
    let printed = spin_dsl::Effect::Printed("n is 0, and then 1\n".to_owned());
    assert_eq!(model.check().assert_violated("zero").steps()[0].lines[0].effects, [printed]);
}

#[test]
fn a_step_that_is_not_deterministic_is_reported() {
    use std::sync::atomic::{AtomicU8, Ordering};
    static CLOCK: AtomicU8 = AtomicU8::new(1);
    fn now() -> u8 {
        CLOCK.fetch_add(1, Ordering::Relaxed)
    }
    #[proctype]
    fn run(n: Shared<u8>) {
        *n = now();
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(run(n));
    model.invariant("zero", move |s| s[n] == 0);
    assert!(matches!(model.check().property("zero").reason(), Some(spin_dsl::Reason::StepDiffers { .. })));
}

#[test]
fn a_limit_names_what_has_the_most_values() {
    #[proctype]
    fn run(log: Shared<Vec<u32>>, flag: Shared<bool>) {
        let mut round = 0;
        loop {
            round += 1;
            log.push(round);
            *flag = !*flag;
        }
    }
    let mut model = Model::new();
    let (log, flag) = (model.shared("log", Vec::new()), model.shared("flag", false));
    model.spawn(run(log, flag));
    // After 30 steps, the first of which declares `round`, it has been 0 to 10 and `log` has had 0 to 10 entries.
    let notes = model.checker().reduce(false).max_states(30).run().notes();
    assert!(notes.iter().any(|note| note.ends_with("`log` (11), `run[0]:round` (11), `flag` (2)")), "{notes:?}");

    // The states are tiny. It is the interned vectors that fill the memory.
    let report = model.checker().reduce(false).max_memory(8 << 20).run();
    assert_eq!(report.reason(), Some(&spin_dsl::Reason::MemoryLimit));
    assert!(report.states() < 50_000);
}

#[test]
fn a_step_may_touch_other_variables_each_time() {
    #[proctype]
    fn copy(choice: Shared<usize>, sources: Vec<Shared<u8>>, out: Shared<u8>) {
        loop {
            atomic! { *out = sources[*choice].get(); }
        }
    }
    #[proctype]
    fn change(choice: Shared<usize>, far: Shared<u8>) {
        *choice = 1;
        *far = 2;
        *far = 3;
    }
    let mut model = Model::new();
    let (choice, out) = (model.shared("choice", 0), model.shared("out", 0));
    let (near, far) = (model.shared("near", 0), model.shared("far", 1));
    model.spawn(copy(choice, vec![near, far], out));
    model.spawn(change(choice, far));
    // At the four places of `change`, `out` can be 0, then up to 1, 2 and 3.
    assert_eq!(model.checker().reduce(false).run().states(), 1 + 2 + 3 + 4);
}

/// It would take minutes if each choice listed the whole range.
#[test]
fn a_choice_from_a_wide_range_gives_each_value() {
    #[proctype]
    fn draw(n: Shared<u32>) {
        *n = choose!(5..=60_000);
    }
    let mut model = Model::new();
    let n = model.shared("n", 0);
    model.spawn(draw(n));
    model.at_end("within", move |s| (5..=60_000).contains(&s[n]));
    model.reachable("first", move |s| s[n] == 5);
    model.reachable("last", move |s| s[n] == 60_000);
    model.check().assert_holds();
}
