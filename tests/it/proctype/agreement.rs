//! Models written both in Promela and as proctypes have the same verdicts.

use spin_dsl::prelude::*;

/// Asserts that `property` holds, or is violated, in both models.
#[track_caller]
fn agree(promela: &str, rust: &Model, property: &str, fairness: Fairness, holds: bool) {
    let expected = if holds { Verdict::Holds } else { Verdict::Violated };
    for (language, model) in [("Promela", &Model::from_promela(promela).unwrap()), ("Rust", rust)] {
        let report = model.checker().only([property]).fairness(fairness).run();
        assert_eq!(report.verdict(), expected, "in {language}: {report}");
    }
}

#[test]
fn peterson_excludes_only_if_the_flag_comes_first_and_serves_only_if_fair() {
    #[proctype]
    fn user(me: usize, flags: Shared<[bool; 2]>, turn: Shared<usize>, flag_first: bool) {
        loop {
            if flag_first {
                flags[me] = true;
                *turn = 1 - me;
            } else {
                *turn = 1 - me;
                flags[me] = true;
            }
            wait!(!flags[1 - me] || *turn == me);
            label!(critical);
            flags[me] = false;
        }
    }
    for flag_first in [true, false] {
        let promela = format!(
            "bool flags[2]; bit turn;
            active [2] proctype user() {{
                do
                :: if
                   :: {flag_first} -> flags[_pid] = true; turn = 1 - _pid
                   :: else -> turn = 1 - _pid; flags[_pid] = true
                   fi;
                   !flags[1 - _pid] || turn == _pid;
                   critical: flags[_pid] = false
                od
            }}
            ltl exclusion {{ [] !(user[0]@critical && user[1]@critical) }}
            ltl served {{ [] <> user[0]@critical }}"
        );
        let mut rust = Model::new();
        let (flags, turn) = (rust.shared("flags", [false; 2]), rust.shared("turn", 0));
        let [a, b] = [0, 1].map(|me| rust.spawn(user(me, flags, turn, flag_first)));
        rust.ltl("exclusion", ltl!(|s| always(!(s.at(a, "critical") && s.at(b, "critical")))));
        rust.ltl("served", ltl!(|s| always(eventually(s.at(a, "critical")))));

        agree(&promela, &rust, "exclusion", Fairness::None, flag_first);
        if flag_first {
            agree(&promela, &rust, "served", Fairness::None, false);
            agree(&promela, &rust, "served", Fairness::Weak, true);
        }
    }
}

#[test]
fn a_test_and_set_lock_serves_everybody_only_under_strong_fairness() {
    #[proctype]
    fn user(locked: Shared<bool>) {
        loop {
            atomic! {
                wait!(!*locked);
                *locked = true;
            }
            label!(critical);
            *locked = false;
        }
    }
    let promela = "bool locked;
        active [2] proctype user() { do :: atomic { !locked -> locked = true }; critical: locked = false od }
        ltl served { [] <> user[0]@critical }";
    let mut rust = Model::new();
    let locked = rust.shared("locked", false);
    let [first, _] = [(); 2].map(|()| rust.spawn(user(locked)));
    rust.ltl("served", ltl!(|s| always(eventually(s.at(first, "critical")))));

    agree(promela, &rust, "served", Fairness::Weak, false);
    agree(promela, &rust, "served", Fairness::Strong, true);
}

#[test]
fn a_link_makes_progress_only_if_it_cannot_lose_for_ever() {
    #[proctype]
    async fn sender(wire: Chan<()>) {
        loop {
            wire.send(()).await;
        }
    }
    #[proctype]
    async fn link(wire: Chan<()>, bounded: bool) {
        let mut lost = 0;
        loop {
            wire.recv().await;
            select! {
                if !bounded => {}
                if lost < 2 => lost += 1,
                if true => {
                    progress!();
                    lost = 0;
                }
            }
        }
    }
    for bounded in [true, false] {
        let promela = format!(
            "chan wire = [1] of {{ bit }};
            active proctype sender() {{ do :: wire!0 od }}
            active proctype link() {{
                byte lost;
                do :: wire?_ -> if :: !{bounded} :: lost < 2 -> lost++ :: true -> progress: lost = 0 fi od
            }}"
        );
        let mut rust = Model::new();
        let wire = rust.chan("wire", 1);
        rust.spawn(sender(wire));
        rust.spawn(link(wire, bounded));
        agree(&promela, &rust, "progress", Fairness::None, bounded);
    }
}

#[test]
fn peers_that_both_send_first_need_a_buffer() {
    #[proctype]
    async fn peer(output: Chan<u8>, input: Chan<u8>) {
        output.send(1).await;
        loop {
            end!();
            input.recv().await;
        }
    }
    for capacity in [0, 1] {
        let promela = format!(
            "chan links[2] = [{capacity}] of {{ byte }};
            active [2] proctype peer() {{ links[_pid]!1; end: do :: links[1 - _pid]?_ od }}"
        );
        let mut rust = Model::new();
        let (there, back) = (rust.chan("there", capacity), rust.chan("back", capacity));
        rust.spawn(peer(there, back));
        rust.spawn(peer(back, there));
        agree(&promela, &rust, "end-states", Fairness::None, capacity > 0);
    }
}

#[test]
fn spawned_workers_lose_an_update_unless_it_is_atomic() {
    #[proctype]
    fn worker(n: Shared<u8>, careful: bool) {
        if careful {
            atomic! {
                let seen = *n;
                *n = seen + 1;
            }
        } else {
            let seen = *n;
            *n = seen + 1;
        }
    }
    #[proctype]
    fn parent(n: Shared<u8>, careful: bool) {
        for _ in 0..2 {
            spawn!(worker(n, careful));
        }
        select! { stuck => assert_eq!(*n, 2) }
    }
    for careful in [true, false] {
        let promela = format!(
            "byte n;
            proctype worker() {{
                byte seen;
                if :: {careful} -> atomic {{ seen = n; n = seen + 1 }} :: else -> seen = n; n = seen + 1 fi
            }}
            init {{ run worker(); run worker(); timeout -> assert(n == 2) }}"
        );
        let mut rust = Model::new();
        let n = rust.shared("n", 0);
        rust.spawn(parent(n, careful));
        agree(&promela, &rust, "assertions", Fairness::None, careful);
    }
}
