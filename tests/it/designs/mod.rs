//! Time, crashes, tasks and faulty networks. Each primitive's typical misuse is found, and its right use is proved.

mod channels;
mod crashes;
mod leaps;
mod tasks;
mod time;
mod time_locks;

use spin_dsl::prelude::*;

/// The verdict on one property, when every process is treated with this `fairness`.
fn verdict(model: &Model, property: &str, fairness: Fairness) -> Verdict {
    model.checker().audit().only([property]).fairness(fairness).run().verdict()
}

#[test]
fn a_trace_says_which_initial_values_were_chosen() {
    #[proctype]
    fn halve(n: Shared<u8>) {
        *n /= 2;
    }
    let mut model = Model::new();
    let (n, _) = (model.shared_any("n", [2, 6, 4]), model.shared("fixed", 0));
    let pid = model.spawn(halve(n));
    model.at_end("small", move |s| s.finished(pid) && s[n] < 3);
    let trace = model.checker().audit().run().assert_violated("small").to_string();
    assert!(trace.contains("starting with:\n  n = 6\n"), "{trace}");
}

#[test]
fn a_state_past_a_bound_is_no_deadlock_and_no_end() {
    #[proctype]
    fn climb(n: Shared<u8>) {
        *n += 1;
        *n += 1;
        wait!(false);
    }
    let check = |limit| {
        let mut model = Model::new();
        let n = model.shared("n", 0);
        model.spawn(climb(n));
        model.bound("low", move |s| s[n] <= limit);
        model.at_end("never ends", |_| false);
        model.checker().audit().keep_going(true).run()
    };
    assert_eq!(check(1).verdict(), Verdict::Holds);
    assert!(check(1).to_string().contains("holds within"));
    check(2).assert_violated("end-states");
    check(2).assert_violated("never ends");
}
