//! The standard litmus tests. Each has one telling outcome, which RC11 allows or forbids, and all its outcomes
//! must be those of the axioms.

use super::axioms;
use super::program::{Behaviour, check, parse};

/// `outcome` is what each thread reads, and after a `;` perhaps the last values of the first locations.
fn is_allowed(text: &str, outcome: &str) -> bool {
    let (program, (read, last)) = (parse(text), outcome.split_once(';').unwrap_or((outcome, "")));
    let digits = |text: &str| Vec::from_iter(text.bytes().filter(u8::is_ascii_digit).map(|it| it - b'0'));
    let (read, last) = (Vec::from_iter(read.split('|').map(digits)), digits(last));
    let found = check(&program);
    assert_eq!(found, axioms::behaviour(&program));
    let Behaviour::Outcomes(outcomes) = found else { panic!("it has no plain data to race on") };
    assert!(
        outcomes.iter().all(|it| it.0.iter().map(Vec::len).eq(read.iter().map(Vec::len))),
        "no outcome has that shape"
    );
    outcomes.iter().any(|it| it.0 == read && it.1.starts_with(&last))
}

macro_rules! litmus {
    ($($name:ident: $program:literal $verdict:ident $outcome:literal)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(if is_allowed($program, $outcome) { "allows" } else { "forbids" }, stringify!($verdict));
        }
    )*};
}

litmus! {
    sb_relaxed: "Wx1 rlx, Ry rlx | Wy1 rlx, Rx rlx" allows "0 | 0"
    sb_release_acquire: "Wx1 rel, Ry acq | Wy1 rel, Rx acq" allows "0 | 0"
    sb_seq_cst: "Wx1 sc, Ry sc | Wy1 sc, Rx sc" forbids "0 | 0"
    sb_one_weak_load: "Wx1 sc, Ry sc | Wy1 sc, Rx acq" allows "0 | 0"
    sb_one_weak_store: "Wx1 sc, Ry sc | Wy1 rel, Rx sc" allows "0 | 0"
    sb_after_a_weak_store: "Wx1 rlx, Wx2 sc, Ry sc | Wy1 sc, Rx sc" forbids "0 | 0"
    sb_seq_cst_fences: "Wx1 rlx, F sc, Ry rlx | Wy1 rlx, F sc, Rx rlx" forbids "0 | 0"
    sb_acq_rel_fences: "Wx1 rlx, F ar, Ry rlx | Wy1 rlx, F ar, Rx rlx" allows "0 | 0"
    sb_fence_and_accesses: "Wx1 rlx, F sc, Ry rlx | Wy1 sc, Rx sc" forbids "0 | 0"
    sb_updates_of_one_location: "Wx1 rlx, Az0 ar, Ry rlx | Wy1 rlx, Az0 ar, Rx rlx" forbids "0 0 | 0 0"

    mp_relaxed: "Wx1 rlx, Wy1 rlx | Ry rlx, Rx rlx" allows "| 1 0"
    mp_release_acquire: "Wx1 rlx, Wy1 rel | Ry acq, Rx rlx" forbids "| 1 0"
    mp_release_only: "Wx1 rlx, Wy1 rel | Ry rlx, Rx rlx" allows "| 1 0"
    mp_acquire_only: "Wx1 rlx, Wy1 rlx | Ry acq, Rx rlx" allows "| 1 0"
    mp_fences: "Wx1 rlx, F rel, Wy1 rlx | Ry rlx, F acq, Rx rlx" forbids "| 1 0"
    mp_fence_and_acquire: "Wx1 rlx, F rel, Wy1 rlx | Ry acq, Rx rlx" forbids "| 1 0"
    mp_fence_too_early: "F rel, Wx1 rlx, Wy1 rlx | Ry acq, Rx rlx" allows "| 1 0"
    mp_fences_exchanged: "Wx1 rlx, F acq, Wy1 rlx | Ry rlx, F rel, Rx rlx" allows "| 1 0"
    mp_failed_exchange_acquires: "Wx1 rlx, Wy1 rel | Cy23 rlx acq, Rx rlx" forbids "| 1 0"
    mp_failed_exchange_is_relaxed: "Wx1 rlx, Wy1 rel | Cy23 acq rlx, Rx rlx" allows "| 1 0"

    // C++20 allows the first, and this is where RC11 departs from it.
    lb_relaxed: "Rx rlx, Wy1 rlx | Ry rlx, Wx1 rlx" forbids "1 | 1"
    lb_fences: "Rx rlx, F ar, Wy1 rlx | Ry rlx, F ar, Wx1 rlx" forbids "1 | 1"

    iriw_release_acquire: "Wx1 rel | Wy1 rel | Rx acq, Ry acq | Ry acq, Rx acq" allows "| | 1 0 | 1 0"
    iriw_seq_cst: "Wx1 sc | Wy1 sc | Rx sc, Ry sc | Ry sc, Rx sc" forbids "| | 1 0 | 1 0"
    iriw_acquire_then_seq_cst: "Wx1 sc | Wy1 sc | Rx acq, Ry sc | Ry acq, Rx sc" allows "| | 1 0 | 1 0"
    iriw_seq_cst_fences: "Wx1 rlx | Wy1 rlx | Rx rlx, F sc, Ry rlx | Ry rlx, F sc, Rx rlx" forbids "| | 1 0 | 1 0"

    wrc_relaxed: "Wx1 rlx | Rx rlx, Wy1 rlx | Ry rlx, Rx rlx" allows "| 1 | 1 0"
    wrc_release_acquire: "Wx1 rlx | Rx rlx, Wy1 rel | Ry acq, Rx rlx" forbids "| 1 | 1 0"
    wrc_fences: "Wx1 rlx | Rx rlx, F rel, Wy1 rlx | Ry rlx, F acq, Rx rlx" forbids "| 1 | 1 0"
    isa2: "Wx1 rlx, Wy1 rel | Ry acq, Wz1 rel | Rz acq, Rx rlx" forbids "| 1 | 1 0"
    isa2_relaxed_in_the_middle: "Wx1 rlx, Wy1 rel | Ry rlx, Wz1 rel | Rz acq, Rx rlx" allows "| 1 | 1 0"

    rwc_seq_cst_fences: "Wx1 rlx | Rx rlx, F sc, Ry rlx | Wy1 rlx, F sc, Rx rlx" forbids "| 1 0 | 0"
    w_rwc: "Wx1 rlx, Wz1 rel | Rz acq, F sc, Ry rlx | Wy1 rlx, F sc, Rx rlx" forbids "| 1 0 | 0"
    w_rwc_seq_cst_accesses: "Wx1 sc, Wz1 rel | Rz acq, Ry sc | Wy1 sc, Rx sc" forbids "| 1 0 | 0"
    // RC11 orders an access before a fence only by way of a store that happens before that.
    rwc_fence_and_accesses: "Wx1 rlx | Rx rlx, F sc, Ry rlx | Wy1 sc, Rx sc" allows "| 1 0 | 0"
    z6_u: "Wx1 sc, Wy1 rel | Ay1 sc, Ry rlx | Wy3 sc, Rx sc" allows "| 1 3 | 0"
    wwmerge: "Rx acq, Ry sc | Wx1 sc, Wx2 sc | Wy1 sc, Rx sc" allows "2 0 | | 0"

    two_plus_two_writes_release: "Wx1 rel, Wy2 rel | Wy1 rel, Wx2 rel" allows "|; 1 1"
    two_plus_two_writes_seq_cst: "Wx1 sc, Wy2 sc | Wy1 sc, Wx2 sc" forbids "|; 1 1"
    two_plus_two_writes_fences: "Wx1 rlx, F sc, Wy2 rlx | Wy1 rlx, F sc, Wx2 rlx" forbids "|; 1 1"
    s_relaxed: "Wx2 rlx, Wy1 rlx | Ry rlx, Wx1 rlx" allows "| 1; 2"
    s_release_acquire: "Wx2 rlx, Wy1 rel | Ry acq, Wx1 rlx" forbids "| 1; 2"
    r_release_acquire: "Wx1 rel, Wy1 rel | Wy2 rel, Rx acq" allows "| 0; 1 2"
    r_fence_and_accesses: "Wx1 rlx, F sc, Wy1 rlx | Wy2 sc, Rx sc" forbids "| 0; 1 2"
    r_seq_cst: "Wx1 sc, Wy1 sc | Wy2 sc, Rx sc" forbids "| 0; 1 2"

    corr: "Wx1 rlx | Rx rlx, Rx rlx" forbids "| 1 0"
    corr_two_readers: "Wx1 rlx | Wx2 rlx | Rx rlx, Rx rlx | Rx rlx, Rx rlx" forbids "| | 1 2 | 2 1"
    corw: "Rx rlx, Wx1 rlx | Wx2 rlx" forbids "2 |; 2"
    cowr: "Wx1 rlx, Rx rlx | Wx2 rlx" forbids "2 |; 1"
    updates_are_atomic: "Ax1 rlx | Ax1 rlx" forbids "0 | 0"
    no_store_splits_an_update: "Ax1 rlx | Wx5 rlx" forbids "0 |; 1"

    release_sequence: "Wx1 rlx, Wy1 rel | Ay1 rlx | Ry acq, Rx rlx" forbids "| 1 | 2 0"
    release_sequence_from_a_fence: "Wx1 rlx, F rel, Wy1 rlx | Ay1 rlx | Ry rlx, F acq, Rx rlx" forbids "| 1 | 2 0"
    release_sequence_ends_at_a_store: "Wx1 rlx, Wy1 rel | Ry rlx, Wy2 rlx | Ry acq, Rx rlx" allows "| 1 | 2 0"
    // Before C++20, a later store of the same thread continued it.
    release_sequence_ends_at_an_own_store: "Wx1 rlx, Wy1 rel, Wy2 rlx | Ry acq, Rx rlx" allows "| 2 0"
}
