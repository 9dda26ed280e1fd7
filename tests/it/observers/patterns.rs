//! The ready-made observers against their definitions, on random runs of three bits.

use fastrand::Rng;
use spin_dsl::observer::*;
use spin_dsl::prelude::*;

use super::{answers, first_failure};

type Bits = [bool; 3];

fn bit(index: usize) -> Observer<Bits> {
    Observer::from(move |bits: &Bits| bits[index])
}

fn runs() -> impl Iterator<Item = Vec<Bits>> {
    (0..300).map(Rng::with_seed).map(|mut rng| {
        let odds = [rng.f32(), rng.f32(), rng.f32()];
        (0..12).map(|_| odds.map(|odds| rng.f32() < odds)).collect()
    })
}

/// `definition` is given the run up to and including the state in question.
#[track_caller]
fn says(observer: Observer<Bits>, definition: impl Fn(&[Bits]) -> bool) {
    for run in runs() {
        let expected: Vec<_> = (1..=run.len()).map(|len| definition(&run[..len])).collect();
        assert_eq!(answers(observer.clone(), &run), expected, "{run:?}");
    }
}

/// `is_bad` is asked of each suffix of each prefix.
#[track_caller]
fn rules_out(observer: Observer<Bits>, is_bad: impl Fn(&[Bits]) -> bool) {
    for run in runs() {
        let expected = (0..run.len()).find(|&end| (0..=end).any(|start| is_bad(&run[start..=end])));
        assert_eq!(first_failure(&observer, &run), expected, "{run:?}");
    }
}

fn ticks(stretch: &[Bits]) -> u32 {
    stretch.iter().skip(1).filter(|bits| bits[2]).count() as u32
}

#[test]
fn past_time_operators() {
    says(previous(bit(0)), |run| matches!(run, [.., [true, ..], _]));
    says(rose(bit(0)), |run| matches!(run, [[true, ..]] | [.., [false, ..], [true, ..]]));
    says(fell(bit(0)), |run| matches!(run, [.., [true, ..], [false, ..]]));
    says(once(bit(0)), |run| run.iter().any(|it| it[0]));
    says(historically(bit(0)), |run| run.iter().all(|it| it[0]));
    says(since(bit(0), bit(1)), |run| (0..run.len()).any(|at| run[at][1] && run[at + 1..].iter().all(|it| it[0])));
    says(unchanged(|bits: &Bits| bits[0]), |run| !matches!(run, [.., a, b] if a[0] != b[0]));
}

#[test]
fn an_operand_is_stepped_even_where_its_answer_is_not_needed() {
    let now = |run: &[Bits]| run[run.len() - 1][0];
    let earlier = |run: &[Bits]| run.iter().any(|it| it[1]);
    says(bit(0) & once(bit(1)), |run| now(run) && earlier(run));
    says(bit(0) | !once(bit(1)), |run| now(run) || !earlier(run));
    says(implies(bit(0), previous(once(bit(1)))), |run| !now(run) || earlier(&run[..run.len() - 1]));
}

#[test]
fn bounded_response() {
    let unanswered = |it: &[Bits]| it[0][0] && it.iter().all(|bits| !bits[1]);
    for limit in 0..4 {
        rules_out(within(limit, bit(0), bit(1)), |it| unanswered(it) && it.len() > limit as usize);
        rules_out(within_ticks(limit, bit(2), bit(0), bit(1)), |it| unanswered(it) && ticks(it) >= limit);
    }
}

#[test]
fn bounded_invariance() {
    let lapses = |it: &[Bits]| it[0][0] && !it[it.len() - 1][1];
    for limit in 0..4 {
        rules_out(lasts(limit, bit(0), bit(1)), |it| lapses(it) && it.len() <= limit as usize + 1);
        let is_early = |it: &[Bits]| it.len() == 1 || ticks(&it[..it.len() - 1]) < limit;
        rules_out(lasts_ticks(limit, bit(2), bit(0), bit(1)), |it| lapses(it) && is_early(it));
    }
}

#[test]
fn precedence_and_stability() {
    says(precedes(bit(0), bit(1)), |run| !run[run.len() - 1][1] || run.iter().any(|it| it[0]));
    rules_out(stable(bit(0)), |it| matches!(it, [[true, ..], [false, ..]]));
    rules_out(stable_until(bit(0), bit(1)), |it| matches!(it, [[true, false, _], [false, false, _]]));
}
