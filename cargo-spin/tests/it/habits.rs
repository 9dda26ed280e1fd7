//! SPIN's own flags.

use std::fs;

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

/// The groupings and the verdicts are those of `spin` with the same flags.
#[test]
fn a_formula_is_grouped_as_spin_groups_it() {
    let cases = [
        ("p->q&&<>r", "(p->q)&&<>r"),
        ("p||q&&r", "(p||q)&&r"),
        ("p<->q||r&&[]s", "((p<->q)||r)&&[]s"),
        ("p&&q||r-><>s", "p&&q||r-><>s"),
        ("[](p||q&&<>r)", "[]((p||q)&&<>r)"),
        ("[](p||q&&(r)U(s))", "[]((p||q)&&(r)U(s))"),
        ("[](p||q&&r)", "[](p||q&&r)"),
        ("(p||q&&r)->s||<>p", "((p||q&&r)->s)||<>p"),
    ];
    for (formula, meaning) in cases {
        let claim = run(&format!("-f {formula}"));
        assert_eq!((claim.status, &*claim.stderr), (0, ""), "{formula}");
        assert_eq!(claim.stdout, run(&format!("ltl {meaning}")).stdout, "{formula}");
    }

    let folder = Folder::new();
    fs::write(folder.path("bits.pml"), "bit p = 1, q, r; init { skip }").unwrap();
    for (formula, errors) in [("p || q && r", 0), ("(p || q && r)", 1), ("q -> p && r", 0)] {
        fs::write(folder.path("bits.ltl"), formula).unwrap();
        assert_eq!(folder.run("-F bits.ltl -run bits.pml").status, errors, "{formula}");
    }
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
        ("-run lossy.pml", 0),
        ("-m -run -E lossy.pml", 1),
        ("-run leftover.pml", 0),
        ("-run -q leftover.pml", 1),
        ("-run -q -E leftover.pml", 0),
        ("-run reserved.pml", 1),
        ("-run -DXUSAFE reserved.pml", 0),
        ("-N two.never -run claims.pml", 1),
        ("-N two.never -DTOP=1 -run counter.pml", 0),
        ("-N two.never -run -ltl small claims.pml", 0),
        ("-F two.ltl -run claims.pml", 1),
        ("-F two.ltl -DTOP=1 -run counter.pml", 0),
        ("-F two.ltl -run -noclaim counter.pml", 0),
        ("-F two.ltl -run -ltl small claims.pml", 0),
        ("-DBAD=2 -UBAD -run counter.pml", 0),
        ("-E-DBAD=2 -run counter.pml", 1),
        ("-DLOOP -a -run -O2 -DNP -DNOREDUCE -l -m100000 claims.pml", 1),
        ("-DLOOP -run -np claims.pml", 1),
        ("-run -Ngrows claims.pml", 1),
    ];
    for (arguments, errors) in cases {
        let Run { status, stdout, .. } = run(arguments);
        assert!(status == errors && stdout.contains(&format!(", errors: {errors}\n")), "{arguments}\n{stdout}");
    }
    assert!(run("-run -DMODE=2 mode.pml").stderr.contains("put it before `-run`"));
}

/// The verdicts and the count are those of `spin -m` and `pan -q`.
#[test]
fn every_engine_loses_messages_and_finds_those_left_over() {
    let cases = [
        ("lossy.pml -D__SPIN_LOSE_MESSAGES --check assertions -DBAD=1", 0),
        ("lossy.pml -D__SPIN_LOSE_MESSAGES --check assertions -DBAD=2", 1),
        ("lossy.pml -D__SPIN_LOSE_MESSAGES --check assertions -DBAD=3", 1),
        ("lossy.pml -D__SPIN_LOSE_MESSAGES --check end-states", 1),
        ("leftover.pml -D__SPIN_END_EMPTY", 1),
        ("leftover.pml -D__SPIN_END_EMPTY -DDRAIN", 0),
        ("leftover.pml -D__SPIN_END_EMPTY -DLOCAL", 0),
        ("leftover.pml -D__SPIN_END_EMPTY -DLOCAL -DSTAY", 1),
    ];
    for (arguments, expected) in cases {
        for engine in ["explicit", "explicit --no-reduce", "explicit --search dfs", "diagram"] {
            let Run { status, stdout, .. } = run(&format!("verify {arguments} --no-trail --engine {engine}"));
            assert_eq!(status, expected, "{arguments} with {engine}\n{stdout}");
        }
    }
    assert!(run("-m -run -noreduce -A -E lossy.pml").stdout.contains(" 23 states, stored"));
}

#[test]
fn flags_of_tuning_and_output_are_accepted_in_silence() {
    let cases = [
        "-v -w -X -q1 -o4 -n5 -Pcpp counter.pml",
        "-A counter.pml",
        "-M -n1 counter.pml",
        "-F two.ltl",
        "-V counter.pml",
        "-n1 -run -n -v -w -w26 -x -b -T -h3 -RS7 -Q5 -O3 -UNDEBUG counter.pml",
        "-run -DVECTORSZ=4096 -DNFAIR=3 -DREACH -DNCORE=2 -DMEMCNT=30 -p_rotate2 -t_reverse -bcs counter.pml",
    ];
    for arguments in cases {
        let Run { status, stderr, .. } = run(arguments);
        assert_eq!((status, &*stderr), (0, ""), "{arguments}");
    }
}

#[test]
fn what_may_not_mean_what_it_seems_to_is_warned_of() {
    let cases = [
        ("-l -run counter.pml", "`-l` is ignored"),
        ("-run -a -l counter.pml", "`-a` is ignored"),
        ("-run -safety -a counter.pml", "`-DSAFETY` is ignored"),
        ("-run -safety -ltl grows claims.pml", "only with `-a`"),
        ("-a claims.pml -N grows", "`-N` and all else after the model's name is ignored"),
        ("-d counter.pml", "tables of symbols"),
    ];
    for (arguments, warning) in cases {
        let Run { status, stderr, .. } = Folder::new().run(arguments);
        assert!(status != 2 && stderr.contains(warning), "{arguments}: {stderr}");
    }
}

/// SPIN counts as many errors, and writes the same files.
#[test]
fn a_search_can_go_on_after_an_error_and_number_its_trails() {
    let folder = Folder::new();
    let spin = |flags| folder.run(&format!("-DBAD=3 -DSTUCK {flags} counter.pml")).stdout;
    assert!(spin("-run -e").contains(", errors: 2\n"));
    assert_eq!(folder.written(), ["counter.pml1.trail", "counter.pml2.trail"]);
    assert!(spin("-t1").contains("assertions: violated") && spin("-t2").contains("end-states: violated"));
    assert!(spin("-run -c0").contains(", errors: 2\n") && spin("-run -c1").contains(", errors: 1\n"));

    fs::write(folder.path("counter.pml.trail"), "kept").unwrap();
    spin("-run -x");
    assert_eq!(fs::read_to_string(folder.path("counter.pml.trail")).unwrap(), "kept");
}

#[test]
fn a_search_that_is_cut_short_says_so_and_fails() {
    let Run { status, stdout, .. } = run("-run -m2 counter.pml");
    assert!(status == 3 && stdout.contains("max search depth too small\nWarning: Search not completed"), "{stdout}");
    assert!(stdout.contains(", errors: unknown\n"), "{stdout}");
}

#[test]
fn a_depth_limit_that_only_lifts_spins_own_costs_no_reduction() {
    for flags in ["-m10000", "-m1000000", "-m2 -m99999999999999999999"] {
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
        [1, 0]
    );
}

#[test]
fn the_trail_of_a_search_is_replayed() {
    for search in ["-run -DSAFETY counter.pml", "verify counter.pml"] {
        let folder = Folder::new();
        fs::write(folder.path("counter.pml"), "byte n; init { n++; n++; assert(n != 2) }").unwrap();
        fs::write(folder.path("counter.pml.trail"), "-4:-4:-4").unwrap();
        folder.run(search);
        for (flags, expected) in [("-t", 0), ("-t0 -n3", 0), ("-k ./counter.pml.trail", 0), ("replay", 1)] {
            let Run { status, stdout, .. } = folder.run(&format!("{flags} counter.pml"));
            assert!(status == expected && stdout.contains("assertions: violated"), "{search}; {flags}\n{stdout}");
        }
    }
    let folder = Folder::new();
    folder.run("-run -q leftover.pml");
    assert!(folder.run("-t leftover.pml").stdout.contains("but a channel is not empty"));
}

#[test]
fn a_run_is_shown_from_one_step_to_another() {
    let folder = Folder::new();
    folder.run("-DTOP=9 -DBAD=9 -run counter.pml");
    for flags in ["-t", "-n1"] {
        let shown = folder.run(&format!("{flags} -DTOP=9 -DBAD=9 -g -j2 -u4 counter.pml")).stdout;
        let values: Vec<_> = shown.lines().filter_map(|line| Some(line.split_once("  n = ")?.1)).collect();
        assert_eq!(values, ["3", "4", "4"], "{shown}");
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let cases = [
        ("-J counter.pml", "`-J` is not supported"),
        ("-o6 -run counter.pml", "`-o6` is not supported"),
        ("-Pm4 counter.pml", "`-Pm4` is not supported"),
        ("-E-imacros counter.pml", "`-E-imacros` is not supported"),
        ("-ux counter.pml", "`-ux` is not supported"),
        ("-run -m counter.pml", "`-m` is not supported as a flag of the verifier"),
        ("-run -DNOSTUTTER counter.pml", "`-DNOSTUTTER` is not supported"),
        ("-run -DNP -UNP counter.pml", "`-UNP` is not supported"),
        ("-run -DMEMLIM=lots counter.pml", "`-DMEMLIM` needs a number"),
        ("-N two.never -F two.ltl -run counter.pml", "`-N` rules out `-f` and `-F`"),
        ("-N absent.never -run counter.pml", "absent.never"),
        ("-F absent.ltl", "cannot read `absent.ltl`"),
        ("-run -l -ltl grows claims.pml", "`-l` rules out `-ltl`"),
        ("-run -noclaim -ltl grows claims.pml", "`-noclaim` rules out `-ltl`"),
        ("-run counter.pml -E", "SPIN ignores `-E` after the model's name"),
        ("-run -ltl absent claims.pml", "absent"),
        ("-run -ltl", "`-ltl` needs a value"),
        ("-p", "no model"),
        ("counter.pml echo.pml", "only one model"),
        ("absent.pml", "cannot read `absent.pml`"),
    ];
    for (arguments, message) in cases {
        let Run { status, stdout, stderr } = run(arguments);
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{arguments}: {stderr}");
    }
}

/// The verdicts are those of `spin` with the same flags.
#[test]
fn a_formula_has_spins_other_operators_and_keeps_a_macro_whole() {
    let folder = Folder::new();
    fs::write(folder.path("bits.pml"), "#define p a || b\nbit a = 1, b, q; init { skip }").unwrap();
    let cases = [
        (r"q \/ a", 1),
        (r"a /\ q", 0),
        (r"a \/ b /\ q", 0),
        ("not q", 1),
        ("not a", 0),
        ("p && q", 0),
        ("(p && q)", 1),
        ("!p || q", 0),
        ("[] (p && <> q)", 0),
    ];
    for (formula, errors) in cases {
        fs::write(folder.path("bits.ltl"), formula).unwrap();
        assert_eq!(folder.run("-F bits.ltl -run bits.pml").status, errors, "{formula}");
    }
}
