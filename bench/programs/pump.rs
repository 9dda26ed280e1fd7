//! The safety properties of a pump controller, with a cycle of 10 ms and 32,768 inputs. The argument is a number of
//! threads for the checker, or `loop` for a search written by hand.

#[path = "../../tests/it/api/pump.rs"]
mod pump;

use std::collections::HashSet;
use std::hint::black_box;

use pump::{HIGH, LOCKOUT_MS, OCCLUSION_MS, Outputs, Pump, Sensors};
use spin_dsl::prelude::*;

const DT: u32 = 10;

type PumpCycle = Cycle<Pump, Sensors, Outputs>;

fn inputs() -> impl Iterator<Item = Sensors> {
    let with = |[start, stop, door]: [bool; 3]| (0..=4095).map(move |pressure| Sensors { start, stop, door, pressure });
    <[bool; 3]>::all().flat_map(with)
}

fn stop_stops(c: &PumpCycle) -> bool {
    !(c.input.stop && c.output.motor)
}

fn door(c: &PumpCycle) -> bool {
    !c.output.motor || c.after.door_closed
}

fn occlusion(ms: &mut u32, c: &PumpCycle) -> bool {
    *ms = if c.before.runs() && c.output.motor && c.input.pressure >= HIGH { *ms + DT } else { 0 };
    *ms < OCCLUSION_MS
}

fn rests(left: &mut u32, c: &PumpCycle) -> bool {
    *left = if c.output.alarm && c.before.runs() { LOCKOUT_MS } else { left.saturating_sub(DT) };
    !c.output.motor || *left == 0
}

fn with_checker(threads: usize) -> usize {
    let mut pump = Controller::new(Pump::default(), inputs(), |pump, input| pump.step(input, DT));
    pump.always("stop stops", stop_stops);
    pump.always("door", door);
    pump.watch("occlusion", 0, occlusion);
    pump.watch("rests", 0, rests);
    pump.allow_wrapping();
    let report = pump.checker().threads(threads).run();
    report.assert_holds();
    report.states()
}

/// It too hashes a successor only if that differs from the one before.
fn by_hand() -> usize {
    let (inputs, initial) = (Vec::from_iter(inputs()), (black_box(Pump::default()), 0, 0));
    let (mut seen, mut pending) = (HashSet::from([initial]), vec![initial]);
    while let Some(source) = pending.pop() {
        let mut latest = source;
        for &input in &inputs {
            let mut next = source;
            let cycle = Cycle::run(&mut next.0, input, |pump, input| pump.step(input, DT));
            assert!(stop_stops(&cycle) && door(&cycle) && occlusion(&mut next.1, &cycle) && rests(&mut next.2, &cycle));
            if next != latest {
                latest = next;
                if seen.insert(next) {
                    pending.push(next);
                }
            }
        }
    }
    seen.len()
}

fn main() {
    let states = match std::env::args().nth(1).expect("it takes `loop` or a number of threads").parse() {
        Ok(threads) => with_checker(threads),
        Err(_) => by_hand(),
    };
    println!("{{\"states\": {states}}}");
}
