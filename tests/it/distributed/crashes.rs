//! Limits on crashes, and what a crash does to timers and channel ends.

use spin_dsl::prelude::*;
use spin_dsl::sync::mpsc;

#[proctype]
fn idle(never: Shared<bool>) {
    end!();
    wait!(*never);
}

#[test]
fn no_more_crash_than_the_limit_allows() {
    for most in 0..=3 {
        let mut model = Model::new();
        let never = model.shared("never", false);
        let pids = [(); 3].map(|()| model.spawn(idle(never).restarts(1)));
        let group = model.spawn_symmetric(3, idle(never).crashes());
        model.limit_crashes(most, pids);
        model.limit_crashes_in(3 - most, group);
        let down =
            move |s: &spin_dsl::State| (pids.iter().filter(|&&pid| s.crashed(pid)).count(), s.count_crashed(group));
        model.invariant("limit", move |s| down(s).0 <= most && down(s).1 <= 3 - most);
        model.reachable("all that may", move |s| down(s) == (most, 3 - most));
        model.checker().audit().run().assert_holds();
    }
}

#[test]
fn a_limit_on_a_process_that_cannot_crash_is_refused() {
    let mut model = Model::new();
    let never = model.shared("never", false);
    let pid = model.spawn(idle(never));
    model.limit_crashes(1, [pid]);
    assert!(model.checker().try_run().unwrap_err().to_string().contains("cannot crash"));
}

#[test]
fn a_crash_cancels_the_timers_that_its_process_owns() {
    #[proctype]
    async fn sleeper(timer: Timer) {
        timer.set(2);
        timer.expired().await;
    }
    for owns in [true, false] {
        let mut model = Model::new();
        let timer = model.timer("timer");
        let pid = model.spawn(sleeper(timer).crashes().owning(owns.then_some(timer)));
        model.invariant("off", move |s| !(s.crashed(pid) && s.is_set(timer)));
        assert_eq!(model.checker().audit().run().verdict(), if owns { Verdict::Holds } else { Verdict::Violated });
    }
}

#[test]
fn a_process_that_starts_over_has_its_channel_ends_again() {
    #[proctype]
    async fn relay(input: mpsc::Receiver<u8>, output: mpsc::UnboundedSender<u8>) {
        while let Some(number) = input.recv().await {
            output.send(number).unwrap();
        }
    }
    #[proctype]
    async fn user(input: mpsc::Sender<u8>, output: mpsc::Receiver<u8>, recovered: Shared<bool>) {
        if input.send(1).await.is_err() && input.send(2).await.is_ok() {
            drop(input);
            *recovered = output.recv().await == Some(2);
        }
        end!();
        wait!(false);
    }
    let mut model = Model::new();
    let ((input, inside), (outside, output)) = (model.mpsc("in", 1), model.unbounded_mpsc("out"));
    let recovered = model.shared("recovered", false);
    model.spawn(relay(inside, outside).restarts(1));
    model.spawn(user(input, output, recovered));
    model.reachable("it recovers", move |s| s[recovered]);
    model.checker().only(["assertions", "it recovers"]).audit().run().assert_holds();
}
