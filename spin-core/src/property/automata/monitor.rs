//! Deterministic monitors for safety formulas (Kupferman and Vardi, 2001).
//!
//! Once every state of a formula's automaton accepts some word, a prefix is bad exactly if no run reads it.
//! So the subset construction finds the shortest bad prefix. The formula is a safety property if every word
//! without a bad prefix satisfies it, that is, if the monitor survives no word that the negation accepts.

use std::collections::HashMap;

use spin_lang::ltl::Formula;

use super::bdd::{Bdd, Bdds, Unions};
use super::components::{Acceptance, Components, prune};
use super::graph::{ALL_MARKS, Graph, Transition, join};
use super::limits::{Budget, Result, TooLarge};
use super::simulation::reduce;
use super::tableau::translate;
use super::term::Terms;

/// The minimal deterministic automaton that stops at the shortest bad prefix of a safety formula:
/// the first point at which no continuation can satisfy it.
///
/// ```
/// use spin_core::automata::Monitor;
/// use spin_lang::ltl::{Formula, Prefix};
///
/// let monitor = Monitor::new(&Formula::prefix(Prefix::Always, Formula::Proposition(0)))?.unwrap();
/// let state = monitor.step(monitor.initial(), 0b1).unwrap();
/// assert_eq!(monitor.step(state, 0b0), None);
/// # Ok::<(), spin_core::automata::TooLarge>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Monitor {
    /// For each state, the root of a decision diagram over the letter.
    roots: Vec<Outcome>,
    tests: Vec<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Violation,
    State(u32),
    Test(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Test {
    proposition: u8,
    /// If the proposition is false, and if it is true.
    outcomes: [Outcome; 2],
}

impl Monitor {
    /// The monitor of `formula`, or `None` if it is not a safety property or the monitor would be too large.
    /// Less effort goes into a formula whose syntax does not show that it is a safety property.
    ///
    /// # Errors
    ///
    /// If the formula has too many propositions or nests too deep, so that it has no automaton either.
    pub fn new(formula: &Formula<usize>) -> Result<Option<Self>> {
        match Self::build(formula) {
            Err(TooLarge::Automaton | TooLarge::AcceptanceSets) => Ok(None),
            outcome => outcome,
        }
    }

    /// The state before any letter is read.
    pub fn initial(&self) -> u32 {
        0
    }

    /// The number of states, which is at least 1.
    pub fn states(&self) -> u32 {
        self.roots.len() as u32
    }

    /// The state after reading `valuation`, or `None` if the letters so far are a bad prefix.
    /// For an unsatisfiable formula that is the first letter. It tests each proposition at most once.
    #[inline]
    pub fn step(&self, state: u32, valuation: u64) -> Option<u32> {
        let mut outcome = self.roots[state as usize];
        loop {
            match outcome {
                Outcome::Violation => return None,
                Outcome::State(next) => return Some(next),
                Outcome::Test(index) => {
                    let test = &self.tests[index as usize];
                    outcome = test.outcomes[(valuation >> test.proposition & 1) as usize];
                }
            }
        }
    }

    /// What [`Self::step`] does from `state`, built from a `leaf` for each result and a `test` of a proposition, which is
    /// given the results for false and for true. `None` if that takes more tests than are left in `budget`.
    #[cfg(feature = "smt")]
    pub(crate) fn spell<T>(
        &self,
        state: u32,
        budget: &mut usize,
        leaf: &impl Fn(Option<u32>) -> T,
        test: &impl Fn(usize, T, T) -> T,
    ) -> Option<T> {
        let (mut pending, mut results) = (vec![(self.roots[state as usize], false)], Vec::new());
        while let Some((outcome, is_ready)) = pending.pop() {
            match outcome {
                Outcome::Violation => results.push(leaf(None)),
                Outcome::State(next) => results.push(leaf(Some(next))),
                Outcome::Test(index) if is_ready => {
                    let (if_false, if_true) = (results.pop()?, results.pop()?);
                    results.push(test(self.tests[index as usize].proposition.into(), if_false, if_true));
                }
                Outcome::Test(index) => {
                    *budget = budget.checked_sub(1)?;
                    pending.push((outcome, true));
                    pending.extend(self.tests[index as usize].outcomes.map(|it| (it, false)));
                }
            }
        }
        results.pop()
    }

    /// Whether nothing that is read from `state` on can be a violation.
    pub fn is_satisfied(&self, state: u32) -> bool {
        self.roots[state as usize] == Outcome::State(state)
    }

    fn build(formula: &Formula<usize>) -> Result<Option<Self>> {
        let (mut terms, root) = Terms::lower(formula, Unions::Whole, Budget::OPTIONAL)?;
        let known_safe = terms.is_syntactically_safe(root);
        let budget = if known_safe { Budget::OPTIONAL } else { Budget::SPECULATIVE };

        terms.bdds.budget = budget;
        let mut closure = prune(&translate(&mut terms, root)?, Acceptance::OnTransitions, ALL_MARKS)?;
        closure.states.iter_mut().flatten().for_each(|transition| transition.marks = ALL_MARKS);
        let closure = reduce(&closure, Acceptance::OnTransitions, &mut terms.bdds)?;

        terms.bdds.budget = budget;
        let graph = determinize(&closure, &mut terms.bdds)?.merge_bisimilar(&mut terms.bdds)?;
        if !known_safe && survives_any(&graph, &translate(&mut terms, !root)?, &mut terms.bdds)? {
            return Ok(None);
        }

        terms.bdds.budget = budget;
        let mut compiler = Compiler { bdds: &mut terms.bdds, tests: Vec::new(), known: HashMap::new() };
        let roots = graph.states.into_iter().map(|state| compiler.decide(state)).collect::<Result<_>>()?;
        Ok(Some(Self { roots, tests: compiler.tests }))
    }
}

/// The subset construction, which ignores marks. The empty set is left out.
fn determinize(graph: &Graph, bdds: &mut Bdds) -> Result<Graph> {
    let (deterministic, _) = Graph::explore(vec![0], |subset: &Vec<usize>| {
        let unmarked = subset.iter().flat_map(|&state| &graph.states[state]).map(|&old| Transition { marks: 0, ..old });
        let mut transitions = join(unmarked, bdds)?;
        transitions.sort();

        // Each transition splits the classes of letters into those that take it and those that do not.
        let mut classes = vec![Transition { target: Vec::new(), marks: ALL_MARKS, guard: Bdd::TRUE }];
        for Transition { target, guard, .. } in transitions {
            let mut taking = Vec::new();
            for class in &mut classes {
                let shared = bdds.and(class.guard, guard)?;
                if shared != Bdd::FALSE {
                    bdds.budget.spend(Budget::ENTRY + class.target.len())?;
                    class.guard = bdds.and(class.guard, !guard)?;
                    taking.push(Transition {
                        target: [&class.target[..], &[target]].concat(),
                        guard: shared,
                        ..*class
                    });
                }
            }
            classes.retain(|class| class.guard != Bdd::FALSE);
            classes.append(&mut taking);
        }
        classes.retain(|class| !class.target.is_empty());
        Ok(classes)
    })?;
    Ok(deterministic)
}

/// Whether `monitor` reads to the end some word that `automaton` accepts.
fn survives_any(monitor: &Graph, automaton: &Graph, bdds: &mut Bdds) -> Result<bool> {
    let (product, _) = Graph::explore((0, 0), |&(left, right): &(usize, usize)| {
        let mut transitions = Vec::new();
        for a in &monitor.states[left] {
            for b in &automaton.states[right] {
                bdds.budget.spend(4)?;
                let guard = bdds.and(a.guard, b.guard)?;
                transitions.push(Transition { target: (a.target, b.target), marks: b.marks, guard });
            }
        }
        Ok(transitions)
    })?;
    Ok(Components::new(&product).accepting(&product).contains(&true))
}

/// Turns transitions with disjoint guards into one decision diagram.
struct Compiler<'a> {
    bdds: &'a mut Bdds,
    tests: Vec<Test>,
    known: HashMap<Vec<Transition>, Outcome>,
}

impl Compiler<'_> {
    fn decide(&mut self, mut transitions: Vec<Transition>) -> Result<Outcome> {
        transitions.retain(|transition| transition.guard != Bdd::FALSE);
        if let [Transition { target, guard: Bdd::TRUE, .. }] = transitions[..] {
            return Ok(Outcome::State(target as u32));
        }
        let Some(level) = transitions.iter().map(|transition| self.bdds.level(transition.guard)).min() else {
            return Ok(Outcome::Violation);
        };
        if let Some(&known) = self.known.get(&transitions) {
            return Ok(known);
        }
        self.bdds.budget.spend(Budget::ENTRY + 4 * transitions.len())?;
        let [low, high] = [0, 1].map(|value| {
            let cofactor =
                |&old: &Transition| Transition { guard: self.bdds.cofactors(old.guard, level)[value], ..old };
            transitions.iter().map(cofactor).collect()
        });
        let outcomes = [self.decide(low)?, self.decide(high)?];
        let outcome = Outcome::Test(self.tests.len() as u32);
        self.tests.push(Test { proposition: self.bdds.order()[level] as u8, outcomes });
        self.known.insert(transitions, outcome);
        Ok(outcome)
    }
}
