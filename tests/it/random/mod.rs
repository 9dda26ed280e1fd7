//! Random programs: nothing panics on them, the way of searching changes nothing, and SPIN agrees.

pub(crate) mod generate;
mod observers;
mod spin;

use fastrand::Rng;
use spin_dsl::Checker;
use spin_dsl::prelude::*;

use crate::support::load;

/// A process that multiplies the states by about a thousand, which makes a search wide enough to start threads.
const BALLAST: &str = "active proctype Ballast() { byte x, y; select (x : 0 .. 31); select (y : 0 .. 31); end: 0 }";

const MAX_STATES: usize = 5000;

#[test]
fn threads_and_search_order_change_nothing() {
    let mut widened = 0;
    for seed in 0..200 {
        let text = generate::program(seed);
        let states = explore(&load(&text).checker().max_states(MAX_STATES)).states();
        if states <= MAX_STATES {
            compare_searches(&text);
        }
        if widened < 3 && (40..60).contains(&states) && !text.contains("priority") {
            widened += usize::from(compare_searches(&(text + BALLAST)) > 30_000);
        }
    }
    assert_eq!(widened, 3);
}

#[test]
fn stores_change_nothing() {
    let mut compared = 0;
    for seed in 0..120 {
        let text = generate::program(seed);
        let model = load(&text);
        let checker = model.checker().keep_going(true);
        if explore(&checker.clone().max_states(MAX_STATES)).states() <= MAX_STATES {
            let search = if seed % 3 == 0 { Search::DepthFirst } else { Search::BreadthFirst };
            crate::stores::compare(&checker.search(search), &text);
            compared += 1;
        }
    }
    assert!(compared > 80, "only {compared} programs were small enough");
}

/// An audited search caches every step from the start, and a plain one of this size none.
#[test]
fn the_transition_cache_changes_nothing() {
    for (seed, fairness) in (0..150).zip([Fairness::None, Fairness::Weak, Fairness::Strong].into_iter().cycle()) {
        let text = format!("{} ltl settles {{ <> [] (a < 2) }}", generate::program(seed));
        let model = load(&text);
        let checker = model.checker().reduce(false).keep_going(true).fairness(fairness).max_states(500);
        let [cached, fresh] = [checker.clone().audit().run(), checker.run()].map(|report| {
            let verdicts = Vec::from_iter(report.properties().iter().map(|it| it.verdict()));
            (verdicts, report.states(), report.statistics().transitions, format!("{:?}", report.unreached()))
        });
        assert_eq!(cached, fresh, "{text}");
    }
}

/// Gives the number of states.
fn compare_searches(text: &str) -> usize {
    let model = load(text);
    let checker = model.checker().keep_going(true).reduce(!text.ends_with(BALLAST));
    let searches = [checker.clone().threads(1), checker.clone().threads(4), checker.search(Search::DepthFirst)];
    let [alone, together, deep] = searches.map(|checker| {
        let (whole, report) = (explore(&checker), checker.run());
        let (verdicts, traces): (Vec<_>, Vec<_>) =
            report.properties().iter().map(|it| (it.verdict(), it.trace().map(ToString::to_string))).unzip();
        ((whole.states(), whole.statistics().transitions, verdicts), traces)
    });
    assert_eq!(together, alone, "{text}");
    assert_eq!(deep.0, alone.0, "{text}");
    alone.0.0
}

/// Visits the whole plain state graph, which a check stops doing once every property is violated.
fn explore(checker: &Checker<'_>) -> Report {
    checker.clone().only(None::<&str>).reduce(false).run()
}

#[test]
fn hiding_the_globals_changes_no_verdict() {
    let mut smaller = 0;
    for seed in 0..200 {
        let plain = generate::program(seed);
        let hidden = ["byte a", "bit f", "short s", "unsigned u", "Pair r"]
            .iter()
            .fold(plain.clone(), |text, global| text.replacen(global, &format!("hidden {global}"), 1));
        let [plain, hidden] = [plain, hidden]
            .map(|text| load(&text).checker().reduce(false).keep_going(true).max_states(MAX_STATES).run());
        if plain.reason().is_none() {
            let verdicts = |report: &Report| Vec::from_iter(report.properties().iter().map(|it| it.verdict()));
            assert_eq!(verdicts(&hidden), verdicts(&plain), "seed {seed}");
            smaller += usize::from(hidden.states() < plain.states());
        }
    }
    assert!(smaller > 5, "hiding saved states in only {smaller} programs");
}

#[test]
fn a_damaged_program_is_refused_or_checked() {
    let (mut refused, mut checked) = (0, 0);
    for seed in 0..1500 {
        let text = mutate(&generate::program(seed), &mut Rng::with_seed(seed));
        let attempt = || Model::from_promela(&text).map(|model| model.checker().max_states(200).run().to_string());
        match std::panic::catch_unwind(attempt).unwrap_or_else(|_| panic!("seed {seed}\n{text}")) {
            Ok(_) => checked += 1,
            Err(error) => {
                assert!(error.to_string().contains("<model>:"), "seed {seed}\n{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 100 && checked > 100, "{refused} refused, {checked} checked");
}

/// Deletes, repeats, swaps or replaces a few words.
fn mutate(text: &str, rng: &mut Rng) -> String {
    let mut words: Vec<_> = text.split_inclusive([' ', '\n', '(', '[', ',', '!', '?']).collect();
    for _ in 0..rng.usize(1..=2) {
        let (here, there) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match rng.usize(..5) {
            0 => _ = words.remove(here),
            1 => words.insert(here, words[there]),
            2 => words.swap(here, there),
            3 => words[here] = words[there],
            _ => words.insert(here, rng.choice(["-", "hidden ", "2147483647 + ", "1 / ", "\n#", "é", "/*"]).unwrap()),
        }
    }
    words.concat()
}
