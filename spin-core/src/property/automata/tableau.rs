//! Expands a term into an automaton, after Couvreur (1999) and Gastin and Oddoux (2001).
//!
//! A state is a set of terms that must hold. A *move* says which letters it reads, what must hold next, and which
//! `U` terms it puts off: its *promises*. A run is accepting unless it makes some promise at every step from some
//! point on.
//!
//! A move gives way to one that asks for a subset of its terms and of its promises. That loses no word: a word
//! that satisfies a state has a move which promises only what it cannot yet fulfil, and a better move does too.
//! States are never simplified by implication, which could drop a promise: `[] X <> p` implies `<> p`.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::bdd::Bdd;
use super::components::Components;
use super::graph::{ALL_MARKS, Graph, Transition, join, prefer};
use super::limits::{Budget, MAX_MARKS, Result, TooLarge};
use super::term::{Term, TermId, Terms};

/// `[] (<> p1 && ... && <> pn)` takes 2^n deterministic moves. Past this `n`, a move fulfils only one of them.
const MAX_SIMULTANEOUS_GOALS: usize = 5;

type Move = Transition<TermSet, TermSet>;

/// The automaton that accepts the words satisfying `root`.
pub(super) fn translate(terms: &mut Terms, root: TermId) -> Result<Graph> {
    let mut tableau = Tableau { terms, expansions: HashMap::new() };
    let (graph, _) = Graph::explore(tableau.closure(root), |state| tableau.successors(state))?;
    assign_marks(&graph)
}

struct Tableau<'a> {
    terms: &'a mut Terms,
    expansions: HashMap<TermId, Rc<[Move]>>,
}

impl Tableau<'_> {
    fn successors(&mut self, state: &TermSet) -> Result<Vec<Move>> {
        // The moves of `a V b` already include a move of `b`.
        let included: TermSet = state.0.iter().flat_map(|&term| self.included_by(term)).collect();
        self.terms.bdds.budget.spend(Budget::ENTRY * (1 + state.0.len()))?;
        self.conjunction(state.0.iter().copied().filter(|term| included.0.binary_search(term).is_err()))
    }

    /// The conjuncts of `term`, with all that they include. So `[] <> p` and `[] <> p && <> p` are one state.
    fn closure(&self, term: TermId) -> TermSet {
        let mut found: IndexSet<TermId> = self.terms.conjuncts(term).into_iter().collect();
        let mut visited = 0;
        while let Some(&term) = found.get_index(visited) {
            found.extend(self.included_by(term));
            visited += 1;
        }
        found.into_iter().collect()
    }

    fn included_by(&self, term: TermId) -> Vec<TermId> {
        match self.terms[term] {
            Term::Release(_, b) => self.terms.conjuncts(b),
            _ => Vec::new(),
        }
    }

    fn expand(&mut self, term: TermId) -> Result<Rc<[Move]>> {
        if let Some(known) = self.expansions.get(&term) {
            return Ok(Rc::clone(known));
        }
        let moves: Rc<[Move]> = match self.terms[term].clone() {
            Term::Now(guard) => vec![read(guard)],
            Term::Next(a) => vec![self.defer(a)],
            Term::And(operands) => self.conjunction(operands)?,
            Term::Or(operands) => {
                let mut moves = Vec::new();
                for operand in operands {
                    moves.extend_from_slice(&self.expand(operand)?);
                }
                self.simplify(moves)?
            }
            Term::Until(a, b) => {
                let promise = Move { marks: TermSet(vec![term]), ..self.defer(term) };
                let (a, b) = (self.expand(a)?, self.expand(b)?);
                let later = self.product(&a, &[promise])?;
                self.simplify([&b, &later[..]].concat())?
            }
            Term::Release(TermId::FALSE, b) => self.always(term, b)?,
            Term::Release(a, b) => {
                let mut choices = self.expand(a)?.to_vec();
                choices.push(self.defer(term));
                let b = self.expand(b)?;
                self.product(&b, &choices)?
            }
        }
        .into();
        self.expansions.insert(term, Rc::clone(&moves));
        Ok(moves)
    }

    /// The moves of `term`, which is `[] body`.
    fn always(&mut self, term: TermId, body: TermId) -> Result<Vec<Move>> {
        let mut conjuncts = self.terms.conjuncts(body);
        let goals: Vec<_> = conjuncts.iter().filter_map(|&term| Some((term, self.goal(term)?))).collect();
        let mut again = vec![self.defer(term)];
        if goals.len() > MAX_SIMULTANEOUS_GOALS {
            // Each goal is met infinitely often, so a run can afford to notice them in turn.
            self.terms.bdds.budget.spend(goals.len().saturating_pow(2))?;
            let all_but = |met| goals.iter().map(|&(goal, _)| goal).filter(|&goal| Some(goal) != met).collect();
            let mut turns = vec![Move { marks: all_but(None), ..read(Bdd::TRUE) }];
            turns.extend(goals.iter().map(|&(goal, guard)| Move { marks: all_but(Some(goal)), ..read(guard) }));
            again = self.product(&again, &turns)?;
            conjuncts.retain(|&term| self.goal(term).is_none());
        }
        let now = self.conjunction(conjuncts)?;
        self.product(&now, &again)
    }

    /// The letters that `term` waits for, if it is `<>` of a condition on one letter.
    fn goal(&self, term: TermId) -> Option<Bdd> {
        let Term::Until(TermId::TRUE, goal) = self.terms[term] else { return None };
        let Term::Now(letters) = self.terms[goal] else { return None };
        Some(letters)
    }

    /// The move that reads any letter and leaves `term` to hold next.
    fn defer(&self, term: TermId) -> Move {
        Move { target: self.closure(term), ..read(Bdd::TRUE) }
    }

    fn conjunction(&mut self, terms: impl IntoIterator<Item = TermId>) -> Result<Vec<Move>> {
        let mut moves = vec![read(Bdd::TRUE)];
        for term in terms {
            let factor = self.expand(term)?;
            moves = self.product(&moves, &factor)?;
        }
        Ok(moves)
    }

    fn product(&mut self, left: &[Move], right: &[Move]) -> Result<Vec<Move>> {
        let bdds = &mut self.terms.bdds;
        let mut moves = Vec::new();
        for a in left {
            for b in right {
                bdds.budget.spend(1)?;
                let guard = bdds.and(a.guard, b.guard)?;
                if guard != Bdd::FALSE {
                    let (target, marks) = (a.target.union(&b.target), a.marks.union(&b.marks));
                    bdds.budget.spend(Budget::ENTRY + 2 * (target.0.len() + marks.0.len()))?;
                    moves.push(Move { target, marks, guard });
                }
            }
        }
        self.simplify(moves)
    }

    fn simplify(&mut self, moves: Vec<Move>) -> Result<Vec<Move>> {
        let bdds = &mut self.terms.bdds;
        let mut moves = join(moves, bdds)?;
        // Comparing two moves takes time in proportion to their sets, which `prefer` cannot know.
        let terms: usize = moves.iter().map(|each| each.target.0.len()).sum();
        bdds.budget.spend(moves.len().saturating_mul(terms) / 4)?;
        prefer(&mut moves, bdds, |a, b| a.marks.is_subset(&b.marks) && a.target.is_subset(&b.target))?;
        Ok(moves)
    }
}

/// The move that reads one of `letters` and asks for nothing more.
fn read(letters: Bdd) -> Move {
    Move { target: TermSet::default(), marks: TermSet::default(), guard: letters }
}

/// Gives each promise a mark, carried by the transitions that do not make it.
/// A run ends up in one component, so each component numbers its own promises.
fn assign_marks(graph: &Graph<TermSet>) -> Result<Graph> {
    let components = Components::new(graph);
    let mut promises = vec![IndexSet::new(); components.count()];
    let mut states = Vec::new();
    for (source, transitions) in graph.states.iter().enumerate() {
        let mut marked = Vec::new();
        for &Transition { target, marks: ref promised, guard } in transitions {
            let mut marks = ALL_MARKS;
            if components.of(source) == components.of(target) {
                for &promise in &promised.0 {
                    let (mark, _) = promises[components.of(source)].insert_full(promise);
                    if mark >= MAX_MARKS {
                        return Err(TooLarge::AcceptanceSets);
                    }
                    marks &= !(1 << mark);
                }
            }
            marked.push(Transition { target, marks, guard });
        }
        states.push(marked);
    }
    Ok(Graph { states })
}

/// Terms, sorted and distinct.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct TermSet(Vec<TermId>);

impl TermSet {
    fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    fn is_subset(&self, other: &Self) -> bool {
        let mut rest = other.0.iter();
        self.0.len() <= other.0.len() && self.0.iter().all(|term| rest.find(|&other| other >= term) == Some(term))
    }
}

impl FromIterator<TermId> for TermSet {
    fn from_iter<I: IntoIterator<Item = TermId>>(terms: I) -> Self {
        let mut terms = Vec::from_iter(terms);
        terms.sort();
        terms.dedup();
        Self(terms)
    }
}
