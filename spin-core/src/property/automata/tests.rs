//! Checks the automata against the plain semantics, and that semantics against its definition.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use spin_lang::ltl::Infix::{And, Iff, Implies, Or, Release, Until, WeakUntil};
use spin_lang::ltl::Prefix::{Always, Eventually, Next, Not};
use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

use super::*;

type Ltl = Formula<usize>;

fn p(index: usize) -> Ltl {
    Ltl::Proposition(index)
}

fn always(a: Ltl) -> Ltl {
    Ltl::prefix(Always, a)
}

fn eventually(a: Ltl) -> Ltl {
    Ltl::prefix(Eventually, a)
}

fn next(steps: usize, a: Ltl) -> Ltl {
    (0..steps).fold(a, |a, _| Ltl::prefix(Next, a))
}

fn implies(a: Ltl, b: Ltl) -> Ltl {
    Ltl::infix(Implies, a, b)
}

fn all(count: usize, conjunct: impl Fn(usize) -> Ltl) -> Ltl {
    (0..count).map(conjunct).fold(Ltl::Constant(true), |a, b| Ltl::infix(And, a, b))
}

fn monitor(formula: &Ltl) -> Option<Monitor> {
    Monitor::new(formula).unwrap()
}

#[derive(Clone, Debug)]
struct Lasso {
    letters: Vec<u64>,
    cycle_start: usize,
}

impl Lasso {
    fn after(&self, position: usize) -> usize {
        if position + 1 < self.letters.len() { position + 1 } else { self.cycle_start }
    }

    /// The first `count` positions of the word that starts at `from`.
    fn positions(&self, from: usize, count: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |&position| Some(self.after(position))).take(count)
    }

    fn satisfies(&self, formula: &Ltl) -> bool {
        holds_on_lasso(formula, &self.letters, self.cycle_start)
    }

    /// The textbook definition, in exponential time.
    fn satisfies_at(&self, formula: &Ltl, at: usize) -> bool {
        let holds = |formula, at| self.satisfies_at(formula, at);
        let mut future = self.positions(at, self.letters.len());
        match formula {
            Ltl::Constant(value) => *value,
            Ltl::Proposition(index) => self.letters[at] >> index & 1 == 1,
            Ltl::Prefix(Not, a) => !holds(a, at),
            Ltl::Prefix(Next, a) => holds(a, self.after(at)),
            Ltl::Prefix(Always, a) => future.all(|i| holds(a, i)),
            Ltl::Prefix(Eventually, a) => future.any(|i| holds(a, i)),
            Ltl::Infix(And, a, b) => holds(a, at) && holds(b, at),
            Ltl::Infix(Or, a, b) => holds(a, at) || holds(b, at),
            Ltl::Infix(Implies, a, b) => !holds(a, at) || holds(b, at),
            Ltl::Infix(Iff, a, b) => holds(a, at) == holds(b, at),
            Ltl::Infix(Until, a, b) => future.find(|&i| holds(b, i) || !holds(a, i)).is_some_and(|i| holds(b, i)),
            Ltl::Infix(WeakUntil, a, b) => future.find(|&i| holds(b, i) || !holds(a, i)).is_none_or(|i| holds(b, i)),
            Ltl::Infix(Release, a, b) => future.find(|&i| holds(a, i) || !holds(b, i)).is_none_or(|i| holds(b, i)),
        }
    }

    /// Searches the product for a fair cycle, by the fixpoint of Emerson and Lei.
    fn is_accepted_by(&self, automaton: &Automaton) -> bool {
        let length = self.letters.len();
        let mut steps = Vec::new();
        for state in 0..automaton.states() {
            for (position, &letter) in self.letters.iter().enumerate() {
                for edge in automaton.edges(state).iter().filter(|edge| edge.guard.admits(letter)) {
                    let marks = if automaton.in_accepting_component(state) { edge.marks } else { 0 };
                    let node = |state, position| state as usize * length + position;
                    steps.push((node(state, position), node(edge.target, self.after(position)), marks));
                }
            }
        }
        loop {
            let mut ahead = vec![0; automaton.states() as usize * length];
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for &(from, to, marks) in steps.iter().rev() {
                    let seen = ahead[from] | marks | ahead[to];
                    changed |= std::mem::replace(&mut ahead[from], seen) != seen;
                }
            }
            let before = steps.len();
            steps.retain(|&(_, to, _)| ahead[to] == automaton.all_marks());
            if steps.len() == before {
                return ahead[0] == automaton.all_marks();
            }
        }
    }
}

fn formulas() -> impl Strategy<Value = Ltl> {
    let leaf = prop_oneof![12 => (0..3usize).prop_map(p), 1 => any::<bool>().prop_map(Ltl::Constant)];
    leaf.prop_recursive(5, 24, 2, |inner| {
        let prefixes = select::<Prefix>(&[Not, Next, Always, Eventually]);
        let infixes = select::<Infix>(&[And, Or, Implies, Iff, Until, WeakUntil, Release]);
        prop_oneof![
            (prefixes, inner.clone()).prop_map(|(connective, a)| Ltl::prefix(connective, a)),
            (infixes, inner.clone(), inner).prop_map(|(connective, a, b)| Ltl::infix(connective, a, b)),
        ]
    })
}

fn lassos(propositions: u32) -> impl Strategy<Value = Vec<Lasso>> {
    let lasso = (vec(0..1u64 << propositions, 1..8), any::<Index>())
        .prop_map(|(letters, start)| Lasso { cycle_start: start.index(letters.len()), letters });
    vec(lasso, 12)
}

/// Whether some word that starts with `prefix` satisfies the formula of `automaton`.
fn can_continue(automaton: &Automaton, prefix: &[u64]) -> bool {
    let step = |states: Vec<u32>, &letter: &u64| {
        let admits =
            |state, target| automaton.edges(state).iter().any(|e| e.target == target && e.guard.admits(letter));
        (0..automaton.states()).filter(|&target| states.iter().any(|&state| admits(state, target))).collect()
    };
    !prefix.iter().fold(vec![0], step).is_empty()
}

fn check_automaton(formula: &Ltl, lassos: &[Lasso]) {
    let automaton = Automaton::new(formula).unwrap();
    let claim = automaton.degeneralized().unwrap();
    assert_eq!(claim.all_marks(), 1);
    assert!((0..claim.states()).all(|state| claim.edges(state).windows(2).all(|e| e[0].marks == e[1].marks)));
    for lasso in lassos {
        assert_eq!(lasso.is_accepted_by(&automaton), lasso.satisfies(formula), "{formula} on {lasso:?}");
        assert_eq!(lasso.is_accepted_by(&claim), lasso.satisfies(formula), "the claim of {formula} on {lasso:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn lasso_semantics_follows_the_definition(formula in formulas(), lassos in lassos(3)) {
        for lasso in lassos {
            prop_assert_eq!(lasso.satisfies(&formula), lasso.satisfies_at(&formula, 0));
        }
    }

    #[test]
    fn automata_accept_the_words_that_satisfy_the_formula(formula in formulas(), lassos in lassos(3)) {
        check_automaton(&formula, &lassos);
        check_automaton(&!formula, &lassos);
    }

    #[test]
    fn many_goals_can_be_met_in_turn(formula in formulas(), lassos in lassos(6)) {
        check_automaton(&Ltl::infix(And, all(6, |i| always(eventually(p(i)))), formula), &lassos);
    }

    #[test]
    fn wide_guards_keep_their_meaning(formula in formulas(), lassos in lassos(24)) {
        let clause = |i: usize| Ltl::infix(Or, all(2, |j| p(8 * i + j)), all(6, |j| p(8 * i + 2 + j)));
        let widened = formula.fold(|layer| match layer {
            Layer::Constant(value) => Ltl::Constant(value),
            Layer::Proposition(&i) => clause(i),
            Layer::Prefix(connective, a) => Ltl::prefix(connective, a),
            Layer::Infix(connective, a, b) => Ltl::infix(connective, a, b),
        });
        check_automaton(&widened, &lassos[..4]);
    }

    #[test]
    fn monitors_stop_at_the_shortest_bad_prefix(formula in formulas(), lassos in lassos(3)) {
        let Some(monitor) = monitor(&formula) else { return Ok(()) };
        let automaton = Automaton::new(&formula).unwrap();
        for lasso in lassos {
            // A longer run would repeat a pair of a state and a position.
            let horizon = lasso.letters.len() * monitor.states() as usize + 1;
            let word: Vec<_> = lasso.positions(0, horizon).map(|position| lasso.letters[position]).collect();
            let mut state = monitor.initial();
            let stop = word.iter().position(|&letter| monitor.step(state, letter).map(|next| state = next).is_none());
            prop_assert_eq!(stop.is_none(), lasso.satisfies(&formula));
            if let Some(stop) = stop {
                prop_assert!(can_continue(&automaton, &word[..stop]) && !can_continue(&automaton, &word[..=stop]));
            }
        }
    }
}

#[test]
fn a_monitor_stops_as_soon_as_a_violation_is_inevitable() {
    let doomed = Ltl::infix(And, always(implies(p(0), next(3, p(1)))), always(implies(p(2), next(3, !p(1)))));
    let monitor = monitor(&doomed).unwrap();
    assert!(monitor.step(monitor.initial(), 0b001).is_some());
    assert_eq!(monitor.step(monitor.initial(), 0b101), None);
}

#[test]
fn safety_is_recognised_by_meaning() {
    assert!(monitor(&Ltl::infix(Or, Ltl::infix(Until, p(0), p(1)), always(p(0)))).is_some());
    assert!(monitor(&Ltl::infix(Until, p(0), p(1))).is_none());
    assert!(monitor(&always(implies(p(0), eventually(p(1))))).is_none());
}

#[test]
fn constants_have_one_state() {
    assert!(Automaton::new(&Ltl::Constant(true)).unwrap().is_universal(0));
    let empty = Automaton::new(&Ltl::infix(And, always(p(0)), eventually(!p(0)))).unwrap();
    assert_eq!((empty.states(), empty.edges(0), empty.in_accepting_component(0)), (1, &[][..], false));
    assert_eq!(empty.never_claim(&[]).unwrap(), "never {\nT0_S0:\n\tfalse;\n}\n");
    assert_eq!(monitor(&Ltl::Constant(false)).unwrap().step(0, 0), None);
}

#[test]
fn long_specifications_stay_small() {
    let states = |formula: Ltl| Automaton::new(&!formula).unwrap().states();
    let responses = all(32, |i| always(implies(p(i), eventually(p(32 + i)))));
    let invariants = all(32, |i| always(implies(p(i), p(32 + i))));
    assert!(monitor(&responses).is_none());
    assert_eq!(monitor(&invariants).unwrap().states(), 1);
    assert_eq!(states(responses.clone()), 33);
    assert_eq!(states(invariants.clone()), 2);
    let exclusions = all(32, |i| always(implies(p(i), !p(32 + i))));
    assert_eq!(states(Ltl::infix(And, responses, exclusions)), 34);
    let tangled = all(30, |i| always(!all(4, |j| p((i * [1, 7, 13, 29][j] + 17 * j) % 64))));
    assert_eq!(states(tangled), 2);
    assert_eq!(states(implies(all(30, |i| always(eventually(p(i)))), always(eventually(p(63))))), 2);
}

#[test]
fn limits_are_errors() {
    assert_eq!(Automaton::new(&p(64)), Err(TooLarge::Propositions));
    assert_eq!(Monitor::new(&p(64)), Err(TooLarge::Propositions));
    assert_eq!(Automaton::new(&next(256, p(0))).unwrap().states(), 258);
    assert_eq!(Automaton::new(&next(257, p(0))), Err(TooLarge::Nesting));

    let recurring = |count| all(count, |i| always(eventually(all(7, |j| if i >> j & 1 == 1 { p(j) } else { !p(j) }))));
    assert_eq!(Automaton::new(&recurring(64)).unwrap().all_marks(), u64::MAX);
    assert_eq!(Automaton::new(&recurring(65)), Err(TooLarge::AcceptanceSets));

    let delays = all(30, |i| always(implies(p(i), next(1, p(32 + i)))));
    assert_eq!(Automaton::new(&delays), Err(TooLarge::Automaton));
    assert_eq!(Monitor::new(&delays), Ok(None));
}

#[test]
fn prints_each_format() {
    let automaton = Automaton::new(&Ltl::infix(Until, p(0), p(1))).unwrap();
    let names = ["busy".to_owned(), r#"c == '"' || c == '\\'"#.to_owned()];

    let claim = automaton.never_claim(&names).unwrap();
    assert!(claim.contains(r#":: ((busy) && !(c == '"' || c == '\\')) -> goto T0_S0"#), "{claim}");
    assert!(claim.ends_with("accept_all:\n\tskip\n}\n"), "{claim}");

    let hoa = automaton.hoa(&names);
    assert!(hoa.contains(r#"AP: 2 "busy" "c == '\"' || c == '\\\\'""#), "{hoa}");
    assert!(hoa.ends_with("State: 0\n[0&!1] 0\n[1] 1\nState: 1\n[t] 1 {0}\n--END--\n"), "{hoa}");

    let dot = automaton.dot("quotes", &names);
    assert!(dot.contains(r#"0 -> 1 [label="(c == '\"' || c == '\\\\')"];"#), "{dot}");
}
