//! Random regular expressions against a matcher that follows their definition.

use std::collections::BTreeSet;

use fastrand::Rng;
use spin_dsl::observer::Sequence;

use super::{answers, first_failure, n_is, refusal, wheel};

/// The state that meets every condition.
const TOP: u8 = 7;

#[derive(Clone, Debug)]
enum Regex {
    /// One state with these bits set.
    Bits(u8),
    Then(Box<[Regex; 2]>),
    Fuse(Box<[Regex; 2]>),
    Or(Box<[Regex; 2]>),
    Intersect(Box<[Regex; 2]>),
    Repeat(Box<Regex>, usize, Option<usize>),
}

impl Regex {
    fn random(rng: &mut Rng, depth: usize) -> Self {
        let pair = |rng: &mut Rng| Box::new([Self::random(rng, depth - 1), Self::random(rng, depth - 1)]);
        match if depth == 0 { 0 } else { rng.usize(..8) } {
            0 => Self::Bits([0, 1, 2, 4][rng.usize(..4)]),
            1 | 2 => Self::Then(pair(rng)),
            3 => Self::Fuse(pair(rng)),
            4 => Self::Or(pair(rng)),
            5 => Self::Intersect(pair(rng)),
            _ => {
                let (inner, min) = (Self::random(rng, depth - 1), rng.usize(..3));
                Self::Repeat(Box::new(inner), min, rng.bool().then(|| min + rng.usize(..2)))
            }
        }
    }

    fn build(&self) -> Sequence<u8> {
        match self {
            &Self::Bits(bits) => Sequence::of(move |state: &u8| state & bits == bits),
            Self::Then(it) => it[0].build().then(it[1].build()),
            Self::Fuse(it) => it[0].build().fuse(it[1].build()),
            Self::Or(it) => it[0].build().or(it[1].build()),
            Self::Intersect(it) => it[0].build().intersect(it[1].build()),
            &Self::Repeat(ref it, min, Some(max)) => it.build().repeat(min..=max),
            &Self::Repeat(ref it, min, None) => it.build().repeat(min..),
        }
    }

    /// Each `end` for which it matches `run[start..end]`.
    fn ends(&self, run: &[u8], start: usize) -> BTreeSet<usize> {
        let filled = |it: &Self, start| it.ends(run, start).into_iter().filter(move |&end| end > start);
        let after = |it: &Self, starts: &BTreeSet<usize>| starts.iter().flat_map(|&at| it.ends(run, at)).collect();
        match self {
            Self::Bits(bits) => {
                run.get(start).filter(|&it| it & bits == *bits).map(|_| start + 1).into_iter().collect()
            }
            Self::Then(it) => after(&it[1], &it[0].ends(run, start)),
            Self::Fuse(it) => filled(&it[0], start).flat_map(|end| filled(&it[1], end - 1)).collect(),
            Self::Or(it) => &it[0].ends(run, start) | &it[1].ends(run, start),
            Self::Intersect(it) => &it[0].ends(run, start) & &it[1].ends(run, start),
            &Self::Repeat(ref it, min, max) => {
                let mut fresh = (0..min).fold(BTreeSet::from([start]), |starts, _| after(it, &starts));
                let mut all = fresh.clone();
                for _ in min..max.unwrap_or(min + run.len()) {
                    fresh = &after(it, &fresh) - &all;
                    all.extend(&fresh);
                }
                all
            }
        }
    }

    fn ends_with(&self, run: &[u8]) -> bool {
        (0..run.len()).any(|start| self.ends(run, start).contains(&run.len()))
    }

    /// Whether no match starts with `run`, however that goes on.
    fn is_ruled_out_by(&self, run: &[u8]) -> bool {
        self.ends(&[run, &[TOP; 12]].concat(), 0).iter().all(|&end| end == 0)
    }
}

fn random_run(rng: &mut Rng) -> Vec<u8> {
    (0..8).map(|_| rng.u8(..=TOP) | rng.u8(..=TOP)).collect()
}

#[test]
fn a_match_ends_where_the_definition_says() {
    let mut matches = 0;
    for mut rng in (0..600).map(Rng::with_seed) {
        let (regex, run) = (Regex::random(&mut rng, 3), random_run(&mut rng));
        let expected: Vec<_> = (1..=run.len()).map(|len| regex.ends_with(&run[..len])).collect();
        assert_eq!(answers(regex.build().ends(), &run), expected, "{regex:?} on {run:?}");
        assert_eq!(first_failure(&regex.build().never(), &run), expected.iter().position(|&it| it));
        matches += usize::from(expected.contains(&true));
    }
    assert!((150..550).contains(&matches), "{matches}");
}

#[test]
fn a_suffix_implication_fails_once_some_attempt_is_hopeless() {
    let mut failures = 0;
    for mut rng in (0..300).map(Rng::with_seed) {
        let (left, right, run) = (Regex::random(&mut rng, 2), Regex::random(&mut rng, 2), random_run(&mut rng));
        let expected = |is_due: &dyn Fn(usize) -> bool| {
            (0..run.len()).find(|&end| (0..=end).any(|at| is_due(at) && right.is_ruled_out_by(&run[at..=end])))
        };
        let overlapping = expected(&|at| left.ends_with(&run[..=at]));
        let following = expected(&|at| (0..=at).any(|start| left.ends(&run, start).contains(&at)));
        let found = [left.build().implies(right.build()), left.build().implies_next(right.build())];
        assert_eq!(
            found.map(|it| first_failure(&it, &run)),
            [overlapping, following],
            "{left:?}, {right:?} on {run:?}"
        );
        failures += usize::from(overlapping.is_some());
    }
    assert!((50..250).contains(&failures), "{failures}");
}

#[test]
fn a_sequence_is_checked_and_covered() {
    let is = |value| n_is(move |n| n == value);
    let mut model = wheel(4);
    model.observe("too slow", Sequence::of(is(1)).implies(Sequence::any().repeat(..3).then(is(4))));
    model.observe("in time", Sequence::of(is(1)).implies_next(Sequence::any().repeat(..3).then(is(4))));
    model.purpose("wraps", Sequence::of(is(4)).then(!is(4)).then(is(1)).ends());
    let report = model.check();
    assert_eq!(report.assert_violated("too slow").len(), 3);
    assert!(report.property("in time").to_string().ends_with("holds"));
    assert_eq!(report.witness("wraps").len(), 6);
}

#[test]
fn a_sequence_that_cannot_be_built_is_refused() {
    let huge = || Sequence::any().repeat(5000..=5000);
    let cases = [
        (Sequence::any().repeat(usize::MAX..), "more than 10000 positions"),
        (huge().repeat(3..), "more than 10000 positions"),
        (Sequence::any().repeat(2..2), "repeated by an empty range"),
    ];
    for (sequence, message) in cases {
        let mut model = wheel(1);
        model.observe("large", Sequence::any().implies(sequence));
        let error = refusal(model.checker());
        assert!(error.starts_with("`large` cannot observe this model") && error.contains(message), "{error}");
    }
    let failure = Sequence::<u8>::any().repeat(2..2).never().monitor().step(&0).unwrap_err();
    assert!(failure.cause.is_some_and(|cause| cause.contains("empty range")));
}
