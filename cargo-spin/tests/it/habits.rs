//! SPIN's own flags.

use crate::{Folder, Run, run};

#[test]
fn a_bare_model_is_simulated_and_each_flag_shows_more() {
    let marks =
        ["calling ", "final state:", "printf(", "  heard = 4\n\n", "     n = 4\ncalling", "sends 4", "receives 4"];
    let cases = [
        ("", "11....."),
        ("-b -B", "......."),
        ("-p", "111...."),
        ("-g", "11.1..."),
        ("-l", "11..1.."),
        ("-s", "11...1."),
        ("-r -s", "11...11"),
    ];
    for (flags, expected) in cases {
        let Run { status, stdout, .. } = run(&format!("spin {flags} echo.pml"));
        let shown: String = marks.iter().map(|mark| if stdout.contains(mark) { '1' } else { '.' }).collect();
        assert_eq!((status, &*shown), (0, expected), "{flags}\n{stdout}");
    }
    assert_eq!(run("-c echo.pml").stdout, run("simulate echo.pml --chart").stdout);
    assert!(run("-i starving.pml").stdout.contains("[1]  gate[0]"));
}

#[test]
fn seeds_limits_and_definitions_carry_over() {
    assert!(run("-n7 -u2 -DTOP=9 counter.pml").stdout.contains("after 2 steps, though the run could go on (seed 7)"));
    assert!(run("-DTOP=10001 counter.pml").stdout.contains("n = 10001"));
    assert_eq!(run("-E-Iinclude includes.pml").status, 0);
}

#[test]
fn a_formula_becomes_a_never_claim() {
    let claim = run("-f []<>p");
    assert!(claim.stdout.starts_with("never") && claim.stdout == run("ltl []<>p").stdout);
}

/// The counts of errors are those of `spin FLAGS claims.pml`.
#[test]
fn a_search_checks_what_spin_would() {
    let cases = [
        ("-run", 0),
        ("-search -safety -bfs -w10", 0),
        ("-run -ltl grows", 1),
        ("-run -a -f -ltl grows", 1),
        ("-run -noclaim", 1),
        ("-run -noclaim -E", 0),
        ("-DBAD=3 -run", 1),
        ("-DBAD=3 -run -A", 0),
        ("-DBAD=3 -run -A -E -noclaim", 0),
        ("-run -l", 0),
        ("-DLOOP -run -l", 1),
        ("-DLOOP -run -noclaim -a", 1),
        ("-DLOOP -run -noclaim -safety", 0),
    ];
    for (flags, errors) in cases {
        let Run { status, stdout, .. } = run(&format!("{flags} claims.pml"));
        assert!(status == errors && stdout.contains(&format!(", errors: {errors}\n")), "{flags}\n{stdout}");
    }
    assert!(run("-run claims.pml").stdout.contains("not checked, as in SPIN: end-states, grows;"));
    assert!(run("-run -noreduce counter.pml").stdout.contains("\n        4 states, stored\n"));
}

/// The counts of errors are those of `spin` with the same arguments.
#[test]
fn a_search_finds_the_errors_that_spin_does() {
    let cases = [
        ("-run accepting.pml", 1),
        ("-run -a accepting.pml", 1),
        ("-run -safety accepting.pml", 0),
        ("-run late_never.pml", 1),
        ("-run -ltl small late_never.pml", 0),
        ("-run -DMODE=2 mode.pml", 1),
        ("-DMODE=2 -run mode.pml", 0),
    ];
    for (arguments, errors) in cases {
        let Run { status, stdout, .. } = run(arguments);
        assert!(status == errors && stdout.contains(&format!(", errors: {errors}\n")), "{arguments}\n{stdout}");
    }
    assert!(run("-run -DMODE=2 mode.pml").stderr.contains("put it before `-run`"));
}

#[test]
fn a_search_that_is_cut_short_says_so_and_fails() {
    let Run { status, stdout, .. } = run("-run -m2 counter.pml");
    assert!(status == 3 && stdout.contains("max search depth too small\nWarning: Search not completed"), "{stdout}");
    assert!(stdout.contains(", errors: unknown\n"), "{stdout}");
}

#[test]
fn a_depth_limit_that_only_lifts_spins_own_costs_no_reduction() {
    for flags in ["-m1000000", "-m2 -m99999999999999999999"] {
        let Run { status, stdout, .. } = run(&format!("-run {flags} counter.pml"));
        assert!(status == 0 && !stdout.contains("depth limit"), "{stdout}");
    }
}

#[test]
fn stores_carry_over_and_a_lossy_one_proves_nothing() {
    for (flag, status) in [("-collapse", 0), ("-DMA=20", 0), ("-bitstate", 3), ("-hc", 3), ("-swarm", 3)] {
        let run = run(&format!("-run {flag} -DMEMLIM=64 counter.pml"));
        assert_eq!((run.status, run.stdout.contains("Search not completed")), (status, status == 3), "{flag}");
    }
    assert!(run("-run -collapse counter.pml").stdout.contains("tree store"));

    let folder = Folder::new();
    assert_eq!(
        ["-run -bitstate", "-t"].map(|flags| folder.run(&format!("-DBAD=2 {flags} counter.pml")).status),
        [1, 1]
    );
}

#[test]
fn the_trail_of_a_search_is_replayed() {
    let folder = Folder::new();
    folder.run("-DBAD=2 -run counter.pml");
    for flags in ["-t", "-k counter.pml.trail.json"] {
        let Run { status, stdout, .. } = folder.run(&format!("{flags} -p -g -DBAD=2 counter.pml"));
        assert!(status == 1 && stdout.contains("  n = 2\n\nassertions: violated"), "{stdout}");
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let cases = [
        ("-a counter.pml", "`-a` is not supported"),
        ("-m counter.pml", "`-m` is not supported"),
        ("-ux counter.pml", "`-ux` is not supported"),
        ("-run -bcs counter.pml", "`-bcs` is not supported after `-run`"),
        ("-run -m counter.pml", "`-m` is not supported"),
        ("-l -run counter.pml", "`-l` before `-run`"),
        ("-t -u5 counter.pml", "`-u5` is not supported with `-t`"),
        ("-run -a -l counter.pml", "`-l` rules out `-a`"),
        ("-run -noclaim -ltl grows claims.pml", "`-noclaim` rules out `-ltl`"),
        ("-run counter.pml -E", "SPIN ignores `-E` after the model's name"),
        ("-run -ltl absent claims.pml", "absent"),
        ("-run counter.pml -ltl", "`-ltl` needs a value"),
        ("-f p counter.pml", "`-f FORMULA`"),
        ("-p", "no model"),
        ("counter.pml echo.pml", "only one model"),
        ("absent.pml", "cannot read `absent.pml`"),
    ];
    for (arguments, message) in cases {
        let Run { status, stdout, stderr } = run(arguments);
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{arguments}: {stderr}");
    }
}
