//! Timers.

use spin_dsl::prelude::*;

use super::verdict;

#[proctype]
async fn sleeper(timer: Timer, ticks: u32, woke: Shared<bool>) {
    timer.set(ticks);
    timer.expired().await;
    *woke = true;
}

#[test]
fn a_running_timer_is_no_deadlock_and_one_that_is_off_is() {
    #[proctype]
    async fn nap(timer: Timer, cancel: bool) {
        timer.set(3);
        if cancel {
            timer.cancel();
        }
        timer.expired().await;
    }
    let check = |cancel| {
        let mut model = Model::new();
        let timer = model.timer("nap");
        let pid = model.spawn(nap(timer, cancel));
        model.at_end("wakes", move |s| s.finished(pid) && s[timer].is_none());
        model.checker().audit().keep_going(true).run()
    };
    check(false).assert_holds();
    assert!(check(true).assert_violated("end-states").to_string().contains("the timer `nap`, which is off"));
}

#[test]
fn an_unreduced_trace_has_each_tick() {
    let mut model = Model::new();
    let (timer, woke) = (model.timer("alarm"), model.shared("woke", false));
    model.spawn(sleeper(timer, 2, woke));
    model.reachable("wakes", move |s| s[woke]);
    let report = model.checker().reduce(false).run();
    let lines = report.witness("wakes").steps().iter().flat_map(|step| &step.lines);
    let ticks: Vec<_> = lines
        .filter(|line| line.process == "time")
        .map(|line| line.effects.iter().map(ToString::to_string).collect::<String>())
        .collect();
    assert_eq!(ticks, ["alarm = due in 1", "alarm = due"]);
}

#[test]
fn a_time_out_can_beat_the_answer_but_stuck_cannot_beat_a_timer() {
    #[proctype]
    async fn impatient(timer: Timer, answered: Shared<bool>) {
        timer.set(1);
        select! {
            if *answered => {}
            () = timer.expired() => panic!("too soon"),
        }
    }
    #[proctype]
    fn patient(answered: Shared<bool>) {
        select! {
            if *answered => {}
            stuck => panic!("too soon"),
        }
    }
    let check = |times_out| {
        let mut model = Model::new();
        let (work, limit, answered) = (model.timer("work"), model.timer("limit"), model.shared("answered", false));
        model.spawn(sleeper(work, 2, answered));
        _ = if times_out { model.spawn(impatient(limit, answered)) } else { model.spawn(patient(answered)) };
        model.checker().audit().run()
    };
    check(true).assert_violated("assertions");
    check(false).assert_holds();
}

#[test]
fn a_busy_process_cannot_stop_the_clock_under_weak_fairness() {
    #[proctype]
    async fn busy(own: Timer, uses_timer: bool) {
        loop {
            if uses_timer {
                own.set(0);
                own.expired().await;
            }
        }
    }
    for uses_timer in [false, true] {
        let mut model = Model::new();
        let (alarm, own, woke) = (model.timer("alarm"), model.timer("own"), model.shared("woke", false));
        model.spawn(sleeper(alarm, 2, woke));
        model.spawn(busy(own, uses_timer));
        model.ltl("wakes", ltl!(|s| eventually(s[woke])));
        assert_eq!(verdict(&model, "wakes", Fairness::None), Verdict::Violated);
        assert_eq!(verdict(&model, "wakes", Fairness::Weak), Verdict::Holds);
    }
}

#[test]
fn fairness_does_not_force_a_tick_into_a_timer_that_keeps_being_cancelled() {
    #[proctype]
    async fn hasty(timer: Timer, fired: Shared<bool>) {
        loop {
            timer.set(1);
            select! {
                () = timer.expired() => *fired = true,
                else => timer.cancel(),
            }
        }
    }
    let mut model = Model::new();
    let (timer, fired) = (model.timer("timer"), model.shared("fired", false));
    model.spawn(hasty(timer, fired));
    model.ltl("fires", ltl!(|s| eventually(s[fired])));
    assert_eq!(verdict(&model, "fires", Fairness::Strong), Verdict::Violated);
}

#[test]
fn a_due_timer_holds_the_clock_even_behind_an_earlier_biased_arm() {
    #[proctype]
    async fn waiter(short: Timer, long: Timer) {
        atomic! {
            short.set(1);
            long.set(2);
        }
        select! {
            biased;
            () = long.expired() => panic!("time has run past the short timer"),
            if true => {}
            () = short.expired() => {}
        }
    }
    let mut model = Model::new();
    let (short, long) = (model.timer("short"), model.timer("long"));
    model.spawn(waiter(short, long));
    model.checker().audit().run().assert_holds();
}
