//! Ranks as real processes on loopback. The counts of `grid.pml` follow from its shape.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::{Folder, Run, cargo_spin};

const COUNT: &str = "grid.pml --check none --no-reduce --json";

/// Far more states than any test waits for.
const ENDLESS: &str = "grid.pml -D N=1000 --no-reduce --keep-going --threads 1 --json";

/// A folder of models, with a list of free addresses.
struct Hosts {
    folder: Folder,
    addresses: Vec<String>,
}

/// A process that does not outlive its test.
struct Rank(Option<Child>);

impl Hosts {
    fn new(ranks: usize) -> Self {
        let listeners: Vec<_> = (0..ranks).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let addresses: Vec<_> = listeners.iter().map(|it| it.local_addr().unwrap().to_string()).collect();
        let folder = Folder::new();
        std::fs::write(folder.path("hosts"), format!("# one to a line\n\n{}\n", addresses.join(" # rank\n"))).unwrap();
        Self { folder, addresses }
    }

    fn start(&self, rank: usize, arguments: &str) -> Rank {
        let mut command = cargo_spin(&format!("verify {arguments} --hosts hosts --rank {rank}"));
        command.current_dir(self.folder.path("")).stdout(Stdio::piped()).stderr(Stdio::piped());
        Rank(Some(command.spawn().unwrap()))
    }

    fn run_each(&self, arguments: &[&str]) -> Vec<Run> {
        let ranks: Vec<_> = arguments.iter().enumerate().map(|(rank, arguments)| self.start(rank, arguments)).collect();
        ranks.into_iter().map(Rank::finish).collect()
    }
}

impl Rank {
    fn finish(mut self) -> Run {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

/// The report of rank 0, provided that the others agree with it and leave the reporting to it.
fn together(ranks: usize, arguments: &str) -> Value {
    let runs = Hosts::new(ranks).run_each(&vec![arguments; ranks]);
    let report = runs[0].json();
    for (rank, run) in runs.iter().enumerate().skip(1) {
        assert_eq!((run.status, &*run.stdout), (runs[0].status, ""));
        assert!(
            run.stderr.contains(&format!("rank {rank}: {}", report["verdict"].as_str().unwrap())),
            "{}",
            run.stderr
        );
    }
    assert_eq!(report["ranks"], ranks);
    report
}

#[track_caller]
fn assert_says(run: &Run, status: i32, message: &str) {
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(run.status == status && said.contains(message) && !said.contains("panicked"), "{}: {said}", run.status);
    assert!(!said.contains("holds"), "{said}");
}

#[test]
fn any_number_of_ranks_counts_every_state_once() {
    for ranks in 1..=3 {
        let report = together(ranks, COUNT);
        let counts = ["states", "transitions", "depth"].map(|name| report[name].as_u64().unwrap());
        assert_eq!((&report["verdict"], counts), (&"holds".into(), [8 * 8 * 8 * 8, 4 * 7 * 8 * 8 * 8, 4 * 7]));
        assert_eq!(report["sent_bytes"] == 0, ranks == 1);
    }
}

#[test]
fn ranks_may_have_different_numbers_of_threads() {
    let arguments = [1, 3].map(|threads| format!("{COUNT} -D N=3 -D K=8 --threads {threads}"));
    let runs = Hosts::new(2).run_each(&[&arguments[0], &arguments[1]]);
    assert_eq!((runs[0].status, runs[0].json()["states"].as_u64()), (0, Some(4_u64.pow(8))));
}

#[test]
fn reports_are_those_of_one_machine() {
    for (arguments, verdict) in [
        ("grid.pml", "holds"),
        ("grid.pml -D WRONG", "violated"),
        ("grid.pml -D WRONG --no-reduce --keep-going --store tree", "violated"),
        ("grid.pml -D WRONG -D N=4 --no-reduce --store automaton", "violated"),
        ("grid.pml -D WRONG --no-reduce --max-depth 9", "incomplete"),
        ("grid.pml --no-reduce --max-states 1000", "incomplete"),
        ("grid.pml --ltl [](count[0]+count[3]<9) --ltl [](count[1]>N->count[2]==0)", "violated"),
    ] {
        let arguments = format!("{arguments} --json");
        let alone = crate::run(&format!("verify {arguments}")).json();
        assert_eq!(alone["verdict"], verdict, "{arguments}");
        for ranks in 1..=3 {
            let report = together(ranks, &arguments);
            for key in ["verdict", "reason", "states", "transitions", "depth", "unreached", "properties"] {
                assert_eq!(report[key], alone[key], "{key} of `{arguments}` on {ranks} ranks");
            }
        }
    }
}

#[test]
fn only_rank_0_saves_a_trail_and_it_replays() {
    let hosts = Hosts::new(2);
    let runs = hosts.run_each(&["grid.pml -D WRONG", "grid.pml -D WRONG --trail other.json"]);
    assert_eq!((runs[0].status, runs[1].status), (1, 1));
    assert_eq!(hosts.folder.written(), ["grid.pml.trail.json", "hosts"]);
    let replayed = hosts.folder.run("replay grid.pml -D WRONG --json").json();
    // Seven steps of two counters, two of the third, and the assertion.
    assert_eq!(replayed["trace"]["steps"].as_array().unwrap().len(), 7 + 2 + 1);
}

#[test]
fn three_ranks_finish_what_does_not_fit_one() {
    // 12^4 states of over 500 bytes are 10 MiB, and half of so small a limit is set aside for the process.
    let arguments = format!("{COUNT} -D N=11 -D PAD=500 --store exact --max-memory 16MiB --threads 1");
    let alone = crate::run(&format!("verify {arguments}"));
    assert_says(&alone, 3, "memory limit");
    let report = together(3, &arguments);
    assert_eq!((&report["verdict"], report["states"].as_u64()), (&"holds".into(), Some(12_u64.pow(4))));
}

#[test]
fn the_limit_of_one_rank_stops_them_all() {
    for (limit, message) in [("--max-memory 1MiB", "memory limit"), ("--max-time 50ms", "time limit")] {
        let runs = Hosts::new(3).run_each(&[ENDLESS, ENDLESS, &format!("{ENDLESS} {limit}")]);
        runs.iter().for_each(|run| assert_says(run, 3, message));
        assert_says(&runs[0], 3, "it was rank 2 that stopped the search");
    }
}

#[test]
fn ranks_that_differ_all_refuse() {
    for (odd, message) in [
        ("grid.pml -D N=6", "differ in their model or properties"),
        ("grid.pml --ltl [](count[0]<9)", "differ in their model or properties"),
        ("grid.pml --no-reduce", "differ in their options"),
        ("grid.pml --check assertions", "differ in their options"),
    ] {
        Hosts::new(3).run_each(&["grid.pml", odd, "grid.pml"]).iter().for_each(|run| assert_says(run, 2, message));
    }
}

#[test]
fn a_model_may_lie_at_another_path_but_not_have_another_text() {
    let hosts = Hosts::new(2);
    let text = std::fs::read_to_string(hosts.folder.path("grid.pml")).unwrap();
    for (text, status) in [(text.clone(), 0), (text.replace("< N", "<= N"), 2)] {
        std::fs::write(hosts.folder.path("copy.pml"), text).unwrap();
        assert!(hosts.run_each(&["grid.pml", "copy.pml"]).iter().all(|run| run.status == status));
    }
}

#[test]
fn a_rank_that_never_shows_up_leaves_the_check_incomplete() {
    for rank in 0..2 {
        let hosts = Hosts::new(2);
        let run = hosts.start(rank, "grid.pml --rank-timeout 1s").finish();
        assert_says(&run, 3, &format!("rank {} ({}) did not show up within 1s", 1 - rank, hosts.addresses[1 - rank]));
    }
}

#[test]
fn a_caller_that_is_no_rank_is_ignored() {
    use std::io::Write;
    let hosts = Hosts::new(2);
    let first = hosts.start(0, COUNT);
    let call = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        std::net::TcpStream::connect(&hosts.addresses[0]).ok()
    };
    (0..6000).find_map(call).unwrap().write_all(&[b'x'; 100]).unwrap();
    assert_eq!((hosts.start(1, COUNT).finish().status, first.finish().status), (0, 0));
}

#[test]
fn what_cannot_be_distributed_is_refused_with_no_wait() {
    let hosts = Hosts::new(2);
    let refused = |arguments, message| assert_says(&hosts.start(0, arguments).finish(), 2, message);
    refused("grid.pml --ltl <>(count[0]==N)", "a search for cycles cannot be distributed");
    refused("grid.pml --check progress", "is needed for `progress`");
    refused("grid.pml --search dfs", "a depth-first search cannot be distributed");
    refused("grid.pml --store bitstate", "the lossy `bitstate` store cannot be distributed");
    refused("grid.pml --swarm=4", "a swarm cannot be distributed");
}

#[test]
fn bad_hosts_are_named() {
    let hosts = Hosts::new(1);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    for (text, rank, message) in [
        (String::new(), 0, "but 0 hosts are listed"),
        ("127.0.0.1".to_owned(), 0, "`127.0.0.1` is no address"),
        ("127.0.0.1:0".to_owned(), 0, "`127.0.0.1:0` is no address"),
        (format!("0.0.0.0:{}", address.port()), 0, "is no address"),
        (format!("{address}\n{address}"), 0, "is listed twice"),
        (format!("{address}"), 1, "there is no rank 1"),
        (format!("{address}"), 0, "cannot listen"),
    ] {
        std::fs::write(hosts.folder.path("hosts"), text).unwrap();
        assert_says(&hosts.start(rank, "grid.pml").finish(), 2, message);
    }
    assert_says(&crate::run("verify grid.pml --hosts nowhere --rank 0"), 2, "cannot read the hosts in `nowhere`");
    assert_says(&crate::run("verify grid.pml --rank 0"), 2, "--hosts");
}

#[cfg(target_os = "linux")]
mod signals {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    use super::*;

    impl Rank {
        /// A rank starts the thread of that name once it has met all the others.
        fn wait_until_linked(&self) {
            let threads = format!("/proc/{}/task", self.0.as_ref().unwrap().id());
            let is_linked = |_| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                let mut names = std::fs::read_dir(&threads).unwrap().flatten().map(|it| it.path().join("comm"));
                names.any(|name| std::fs::read_to_string(name).is_ok_and(|name| name.trim() == "exchange"))
            };
            assert!((0..6000).any(is_linked));
        }
    }

    /// What the other two of three ranks say when the `victim` gets a `signal` in the middle of a search.
    fn strike(victim: usize, signal: Signal, options: &str) -> Vec<Run> {
        let hosts = Hosts::new(3);
        let mut ranks: Vec<_> = (0..3).map(|rank| hosts.start(rank, &format!("{ENDLESS} {options}"))).collect();
        ranks.iter().for_each(Rank::wait_until_linked);
        std::thread::sleep(std::time::Duration::from_millis(200));
        let victim = ranks.remove(victim);
        kill(Pid::from_raw(victim.0.as_ref().unwrap().id().cast_signed()), signal).unwrap();
        ranks.into_iter().map(Rank::finish).collect()
    }

    #[test]
    fn a_killed_rank_leaves_the_others_incomplete() {
        for victim in [0, 2] {
            for run in strike(victim, Signal::SIGKILL, "") {
                assert_says(&run, 3, &format!("rank {victim} (127.0.0.1:"));
                assert_says(&run, 3, ") was lost");
            }
        }
    }

    #[test]
    fn a_frozen_rank_is_given_up() {
        strike(1, Signal::SIGSTOP, "--rank-timeout 4s").iter().for_each(|run| assert_says(run, 3, ") was lost"));
    }

    #[test]
    fn interrupting_one_rank_interrupts_all() {
        strike(1, Signal::SIGINT, "").iter().for_each(|run| assert_says(run, 3, "interrupted"));
    }
}
