//! Time passes by the common divisor of the timers' settings, wherever that changes no verdict.

use spin_dsl::prelude::*;
use spin_dsl::{Blocking, Obstacle, Technique, Trail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Op {
    Set(Timer, u32),
    Cancel(Timer),
    Wait(Timer),
    Either(Timer, Timer),
    /// Each of these notes that the timer is not due, in its own way.
    Else(Timer),
    Attempt(Timer),
    Lapse(Timer),
    Note(u8),
}

#[proctype]
async fn script(ops: Vec<Op>, notes: Shared<Vec<u8>>, is_waiting: Shared<bool>) {
    for op in ops {
        match op {
            Op::Set(timer, ticks) => timer.set(ticks),
            Op::Cancel(timer) => timer.cancel(),
            Op::Wait(timer) => timer.expired().await,
            Op::Either(first, second) => select! {
                () = first.expired() => notes.push(1),
                () = second.expired() => notes.push(2),
            },
            Op::Else(timer) => select! {
                () = timer.expired() => {}
                else => notes.push(0),
            },
            Op::Attempt(timer) => {
                if timer.expired().attempt().is_none() {
                    notes.push(0);
                }
            }
            Op::Lapse(timer) => atomic! {
                *is_waiting = true;
                timer.expired().await;
                *is_waiting = false;
            },
            Op::Note(note) => notes.push(note),
        }
    }
}

#[proctype]
fn spy(notes: Shared<Vec<u8>>, is_waiting: Shared<bool>) {
    loop {
        end!();
        atomic! {
            wait!(std::mem::take(&mut *is_waiting));
            notes.push(0);
        }
    }
}

fn scripted(scripts: impl FnOnce([Timer; 3]) -> Vec<Vec<Op>>) -> (Model, Shared<Vec<u8>>) {
    let mut model = Model::new();
    let (notes, is_waiting) = (model.shared("notes", Vec::new()), model.shared("is_waiting", false));
    for ops in scripts(["a", "b", "c"].map(|name| model.timer(name))) {
        model.spawn(script(ops, notes, is_waiting));
    }
    model.spawn(spy(notes, is_waiting));
    (model, notes)
}

fn in_units_of(unit: u32) -> Model {
    let (mut model, notes) = scripted(|[a, b, c]| {
        let first =
            vec![Op::Set(a, 10 * unit), Op::Wait(a), Op::Note(1), Op::Set(b, 20 * unit), Op::Wait(b), Op::Note(2)];
        vec![first, [Op::Set(c, unit), Op::Wait(c)].repeat(3)]
    });
    model.reachable("rests", move |s| s[notes] == [1, 2]);
    model
}

#[test]
fn timers_cost_the_same_in_any_unit() {
    let [coarse, fine, finest] = [1, 500, 100_000_000].map(|unit| in_units_of(unit).checker().audit().run());
    fine.assert_holds();
    assert_eq!([fine.states(), finest.states()], [coarse.states(); 2]);
    assert!(fine.reductions().used(Technique::TimeLeaps));
}

#[test]
fn ticks_in_a_row_are_one_line_and_their_trail_replays() {
    for (other, reduce) in [(5_000, true), (500, true), (7, true), (5_000, false)] {
        let (mut model, notes) = scripted(|[a, b, _]| {
            vec![vec![Op::Set(b, other), Op::Wait(b), Op::Set(a, 5_000), Op::Wait(a), Op::Note(1)]]
        });
        model.invariant("never", move |s| s[notes].is_empty());
        let report = model.checker().reduce(reduce).run();
        let text = report.assert_violated("never").to_string();
        assert!(text.contains("(5,000 ticks pass)") && text.lines().count() < 40, "{text}");
        let saved = report.property("never").trail().unwrap().to_json();
        assert_eq!(model.replay(&Trail::from_json(&saved).unwrap()).unwrap().to_string(), text);
    }
}

/// `b` is set after `a` and before that is due, and is found not to be due when `a` is. That takes a tick in between.
#[test]
fn time_does_not_leap_if_a_step_can_tell_that_a_timer_is_not_yet_due() {
    for test in [Op::Else, Op::Attempt, Op::Lapse] {
        let (mut model, notes) = scripted(|[a, b, _]| {
            let wait = if let Op::Lapse(_) = test(a) { Op::Note(1) } else { Op::Wait(a) };
            vec![vec![Op::Set(a, 4), Op::Set(b, 4), test(a), wait, test(b)]]
        });
        model.reachable("neither is due", move |s| s[notes].iter().filter(|&&note| note == 0).count() == 2);
        let report = model.checker().only(["neither is due"]).run();
        report.assert_holds();
        assert_eq!(report.reductions().obstacle(Technique::TimeLeaps), Some(Obstacle::TimerRace));
    }
}

#[test]
fn nor_if_a_property_reads_what_is_left() {
    let mut timer = None;
    let (mut model, _) = scripted(|[a, ..]| vec![vec![Op::Set(*timer.insert(a), 10), Op::Wait(a)]]);
    let timer = timer.unwrap();
    model.reachable("is set", move |s| s.is_set(timer));
    assert!(model.check().reductions().used(Technique::TimeLeaps));
    model.invariant("never 3", move |s| s[timer] != Some(3));
    model.check().assert_violated("never 3");
}

/// A kick after each tick is fair to the clock, and the dog is never due. With leaps it would be, again and again.
#[test]
fn nor_under_fairness_if_two_processes_use_one_timer() {
    #[proctype]
    fn kick(dog: Timer) {
        loop {
            dog.set(2);
        }
    }
    #[proctype]
    async fn bark(dog: Timer, has_barked: Shared<bool>) {
        dog.expired().await;
        *has_barked = true;
    }
    let mut model = Model::new();
    let (dog, has_barked) = (model.timer("dog"), model.shared("has_barked", false));
    model.spawn(kick(dog));
    model.spawn(bark(dog, has_barked));
    model.ltl("barks", ltl!(|s| eventually(s[has_barked])));
    model.checker().fairness(Fairness::Strong).run().assert_violated("barks");
}

#[test]
fn fair_liveness_costs_the_same_in_any_unit() {
    #[proctype]
    async fn blink(timer: Timer, period: u32, is_on: Shared<bool>) {
        loop {
            timer.set(period);
            timer.expired().await;
            *is_on = !*is_on;
        }
    }
    let states = |unit: u32| {
        let mut model = Model::new();
        let lamps = [1, 3].map(|period| {
            let (timer, is_on) = (model.timer(format!("timer{period}")), model.shared(format!("lamp{period}"), false));
            model.spawn(blink(timer, period * unit, is_on));
            is_on
        });
        model.ltl("blinks", ltl!(|s| always(eventually(s[lamps[1]]))));
        model.checker().only(["blinks"]).run().assert_violated("blinks");
        let report = model.checker().only(["blinks"]).fairness(Fairness::Weak).audit().run();
        report.assert_holds();
        report.states()
    };
    assert_eq!(states(500), states(1));
}

#[test]
fn random_scripts_end_in_the_same_ways() {
    let mut leaps = 0;
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (unit, kinds) = (rng.u32(2..4), if seed % 3 == 0 { 12 } else { 9 });
        let (model, notes) = scripted(|timers| {
            let mut op = || {
                let [a, b] = [(); 2].map(|()| timers[rng.usize(..3)]);
                match rng.u8(..kinds) {
                    0..4 => Op::Set(a, unit * rng.u32(1..3)),
                    4 => Op::Cancel(a),
                    5 => Op::Wait(a),
                    6 | 7 => Op::Either(a, b),
                    8 => Op::Note(rng.u8(3..5)),
                    kind => [Op::Else, Op::Attempt, Op::Lapse][usize::from(kind) - 9](a),
                }
            };
            vec![Vec::from_iter((0..5).map(|_| op())), Vec::from_iter((0..3).map(|_| op()))]
        });
        let [reduced, plain] = [true, false].map(|reduce| {
            let (mut model, endings) = (model.clone(), std::sync::Arc::new(std::sync::Mutex::new(Vec::new())));
            let sink = endings.clone();
            model.at_end("collect", move |s| {
                sink.lock().unwrap().push(s[notes].clone());
                true
            });
            let report = model.checker().only(["collect"]).reduce(reduce).run();
            leaps += usize::from(report.reductions().used(Technique::TimeLeaps));
            std::collections::BTreeSet::from_iter(endings.lock().unwrap().clone())
        });
        assert_eq!(reduced, plain, "seed {seed}");
    }
    assert!(leaps > 75, "{leaps}");
}

#[test]
fn a_simulation_that_has_followed_leaps_has_a_trail() {
    let model = in_units_of(500);
    let trail = model.check().property("rests").trail().unwrap();
    let mut simulation = model.simulate(0);
    simulation.follow(&trail).unwrap();
    let own = simulation.trail().unwrap();
    assert_eq!(own.len(), trail.len());
    model.simulate(0).follow(&own).unwrap();
}
