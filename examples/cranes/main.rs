//! Twenty cranes along a quay, of which no two neighbours may swing at once.
//!
//! Each claims its airspace, looks whether a neighbour has, and backs off if so. That makes over 10^15 states, far too many
//! to visit. But a crane touches only its neighbours, so decision diagrams hold them all in a few thousand nodes.

use spin_dsl::prelude::*;

const CRANES: usize = 20;

#[proctype]
fn crane(claims: Shared<bool>, swings: Shared<bool>, left: Shared<bool>, right: Shared<bool>, looks_first: bool) {
    loop {
        if !looks_first {
            *claims = true;
        }
        if !*left && !*right {
            *claims = true;
            *swings = true;
            *swings = false;
        }
        *claims = false;
    }
}

/// The crane that is `hasty`, if any, looks before it claims.
fn quay(hasty: Option<usize>) -> Model {
    let mut model = Model::new();
    // The first and the last claim are never made: they stand for the ends of the quay.
    let claims = Vec::from_iter((0..=CRANES + 1).map(|n| model.shared(format!("claims{n}"), false)));
    let swings = Vec::from_iter((1..=CRANES).map(|n| model.shared(format!("swings{n}"), false)));
    for (n, (near, &swings)) in (1..).zip(claims.windows(3).zip(&swings)) {
        model.spawn(crane(near[1], swings, near[0], near[2], hasty == Some(n)));
    }
    // One invariant of all the cranes would have to be asked for every combination of them.
    for (n, pair) in (1..).zip(swings.windows(2)) {
        let (left, right) = (pair[0], pair[1]);
        model.invariant(format!("{n} and {} keep apart", n + 1), move |s| !(s[left] && s[right]));
    }
    model
}

fn main() {
    println!("One crane looks first:\n{}\n", quay(Some(12)).check());
    println!("All claim first:\n{}", quay(None).check());
}

#[test]
fn a_crane_that_looks_first_hits_its_neighbour() {
    let report = quay(Some(12)).check();
    let trace = report.assert_violated("12 and 13 keep apart");
    let mut movers = trace.steps().iter().flat_map(|step| &step.lines).map(|line| &line.process);
    assert!(movers.all(|mover| mover == "crane[11]" || mover == "crane[12]"), "{trace}");
}

#[test]
fn cranes_that_claim_first_keep_apart() {
    let report = quay(None).check();
    report.assert_holds();
    assert!(report.states() > 1_000_000_000_000, "{report}");
}
