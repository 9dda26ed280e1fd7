//! A long counterexample takes little memory, prints its ends, and is all there when it is asked for.

use spin_dsl::Effect;
use spin_dsl::prelude::*;

use super::{assert_peak_below, in_own_process};

fn counter(laps: usize, wrapper: &str) -> Model {
    let body = format!("do\n:: n < {laps} ->\n n++\n:: else -> break\n od;\n skip");
    Model::from_promela(&format!("int n; active proctype p() {{ {wrapper} {{ {body} }}; assert(n == 0) }}")).unwrap()
}

#[test]
fn the_excerpt_is_the_start_and_the_end_of_the_whole() {
    for (laps, wrapper) in [95, 98, 99, 100, 1000].into_iter().flat_map(|laps| [(laps, ""), (laps, "atomic")]) {
        let report = counter(laps, wrapper).check();
        let trace = report.assert_violated("assertions");
        let excerpt: Vec<_> = trace.excerpt().map(|(index, line)| (index, line.effects.clone())).collect();
        let steps = trace.steps().iter().enumerate();
        let mut whole =
            Vec::from_iter(steps.flat_map(|(at, step)| step.lines.iter().map(move |it| (at, it.effects.clone()))));
        let values = whole.iter().flat_map(|(_, effects)| effects).map(Effect::to_string);
        assert!(values.eq((1..=laps).map(|n| format!("n = {n}"))));
        assert_eq!((trace.line_count(), trace.states().len()), (whole.len(), trace.len() + 1));
        whole.drain(50..whole.len().saturating_sub(150).max(50));
        assert_eq!(excerpt, whole);
    }
}

#[test]
fn a_long_run_of_modules_prints_the_same_before_and_after_it_is_spelt_out() {
    let mut model = Model::from_modules([
        module! { output n: 0..=1000 = 0; transition { true => { next(n) = min(n + 1, 1000) } } },
    ]);
    model.invariant("short", |s| s.int("n") < 1000);
    let report = model.check();
    let trace = report.assert_violated("short");
    let abridged = trace.to_string();
    assert!(
        abridged.contains("steps left out") && abridged.contains(" 1000\n") && abridged.contains("*1000"),
        "{abridged}"
    );
    assert_eq!(trace.waveform().unwrap().states, 1001);
    assert_eq!(abridged.lines().take(7).collect::<Vec<_>>(), trace.to_string().lines().take(7).collect::<Vec<_>>());
}

#[test]
fn many_steps_many_lines_and_long_states_fit_a_small_limit() {
    in_own_process(|| {
        let wide =
            "byte a[4096]; int n; init { do :: n < 9000 -> a[n % 4096]++; n++ :: else -> break od; assert(a[0] == 0) }";
        for model in [counter(100_000, ""), counter(500_000, "d_step"), Model::from_promela(wide).unwrap()] {
            let report = model.checker().max_memory(100 << 20).run();
            assert!(report.assert_violated("assertions").to_string().contains("lines left out"));
            assert_peak_below(100);
        }
    });
}
