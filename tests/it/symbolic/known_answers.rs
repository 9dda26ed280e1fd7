//! Problems with known answers, written anew after those of Kind 2's benchmarks and NuSMV's examples.

use spin_dsl::prelude::*;

fn safe(system: Module) -> Model {
    let mut model = Model::from_modules([system]);
    model.observe("p", module! { input good: bool; define ok = good; });
    model
}

/// After `durationThm_1`.
#[test]
fn two_delays_add_up() {
    let mut model = safe(module! {
        parameter k: int; parameter m: int;
        axiom k >= 1 && m >= 1;
        input p, q, r: bool;
        local age_p, age_q: int = 0;
        define env = (age_p >= k => q) && (age_q >= m => r);
        define good = age_p >= k + m => r;
        transition { true => { next(age_p) = if p { age_p + 1 } else { 0 }; next(age_q) = if q { age_q + 1 } else { 0 } } }
    });
    model.assume("env", module! { input env: bool; define ok = env; });
    model.check().assert_holds();
}

/// After `relatedCounters`.
fn related_counters(first: u16, second: u16) -> Model {
    safe(module! {
        input a, b, c: bool;
        output x, y: int = 0;
        define good = x == #first => y == #second;
        transition { true => {
            next(x) = if b || c { 0 } else { x + int(a && x < #first) };
            next(y) = if c { 0 } else { y + int(a && y < #second) }
        } }
    })
}

#[test]
fn the_counter_with_the_lower_limit_is_full_first() {
    related_counters(1000, 600).check().assert_holds();
    assert_eq!(related_counters(50, 60).check().assert_violated("p").len(), 50);
}

/// After `triplexVoter`.
#[test]
fn a_triplex_voter_stays_bounded() {
    let mut model = safe(module! {
        input u: [real; 3];
        output q: [real; 3] = [0.0; 3];
        define mid(a: real, b: real, c: real) = max(min(a, b), min(max(a, b), c));
        define sat(x: real, l: real) = max(-l, min(l, x));
        define out = mid(u[0] - q[0], u[1] - q[1], u[2] - q[2]);
        define centre = sat(mid(q[0], q[1], q[2]), 0.25);
        define good = abs(out / 3.0) <= 1.2;
        transition { true => {
            next(q[0]) = q[0] + (sat(u[0] - q[0] - out, 0.5) - centre) * 0.05;
            next(q[1]) = q[1] + (sat(u[1] - q[1] - out, 0.5) - centre) * 0.05;
            next(q[2]) = q[2] + (sat(u[2] - q[2] - out, 0.5) - centre) * 0.05
        } }
    });
    model.assume("sensors", module! { input u: [real; 3]; define ok = forall i: 0..3 => abs(u[i]) < 1.2; });
    model.checker().engine(Engine::Invariants).run().assert_holds();
}

#[test]
fn two_converters_and_a_switch() {
    let model = safe(module! {
        input a, b: 0..=4095;
        input enable: bool;
        output trip, was_enabled: bool = false;
        define good = trip => was_enabled;
        transition { true => { next(trip) = enable && (a > 3000 || b > 3000); next(was_enabled) = enable } }
    });
    model.check().assert_holds();
}

/// After NuSMV's `syncarb`.
fn arbiter(cells: usize) -> Module {
    module! {
        type Cell = 0..#cells;
        input req: [bool; Cell];
        local token: [bool; Cell] = [for i: Cell => i == 0];
        local waiting: [bool; Cell] = [false; Cell];
        define overridden = exists i: Cell => waiting[i] && token[i];
        define ack = [for i: Cell => req[i] && (waiting[i] && token[i] || !overridden && forall j: Cell => j < i => !req[j])];
        define good = (sum i: Cell => int(ack[i])) <= 1;
        transition { true => { for i: Cell {
            next(token[(i + 1) % #cells]) = token[i];
            next(waiting[i]) = req[i] && (waiting[i] || token[i])
        } } }
    }
}

#[test]
fn an_arbiter_of_16_cells_is_exclusive_and_fair() {
    let mut model = safe(arbiter(16));
    model.ltl("served", ltl!([] <> (!req[15] || ack[15])));
    model.check().assert_holds();
}

#[test]
fn a_shift_register_of_40_bits_keeps_its_parity_and_can_fill() {
    let mut model = safe(module! {
        input d: bool;
        output r: [bool; 40] = [false; 40];
        output odd: bool = false;
        define good = odd == ((sum i: 0..40 => int(r[i])) % 2 == 1);
        transition { true => { next(r) = [for i: 0..40 => if i == 0 { d } else { r[i - 1] }]; next(odd) = odd ^ d ^ r[39] } }
    });
    model.observe("never full", module! { input r: [bool; 40]; define ok = r != [true; 40]; });
    let report = model.check();
    assert_eq!((report.property("p").verdict(), report.assert_violated("never full").len()), (Verdict::Holds, 40));
}
