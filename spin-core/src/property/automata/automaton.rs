//! The Büchi automaton of a formula, in the form that a search reads.

use spin_lang::ltl::Formula;

use super::bdd::{Bdds, Unions};
use super::components::{Acceptance, Components};
use super::degeneralize::degeneralize;
use super::graph::{ALL_MARKS, Graph, Transition, join};
use super::limits::{Budget, MAX_EDGES, Result, TooLarge};
use super::simulation::reduce;
use super::tableau::translate;
use super::term::Terms;

/// A transition-based generalised Büchi automaton.
///
/// A run starts in state 0, and each edge reads the current letter. It is accepting if it sees each of
/// [`all_marks`](Self::all_marks) infinitely often. Every state accepts some word, except that the automaton of an
/// unsatisfiable formula is one state without edges.
///
/// ```
/// use spin_core::automata::Automaton;
/// use spin_lang::ltl::{Formula, Prefix};
///
/// let automaton = Automaton::new(&Formula::prefix(Prefix::Eventually, Formula::Proposition(0)))?;
/// let edge = automaton.edges(0).iter().find(|edge| edge.guard.admits(0b1)).unwrap();
/// assert!(automaton.is_universal(edge.target));
/// # Ok::<(), spin_core::automata::TooLarge>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    states: Vec<State>,
    all_marks: u64,
    /// An order of propositions in which the guards have small diagrams.
    order: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct State {
    edges: Vec<Edge>,
    in_accepting_component: bool,
}

/// A step of an [`Automaton`]. Several edges with the same target may admit the same letter, with different marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// The letters on which it can be taken.
    pub guard: Cube,
    /// The state that it leads to.
    pub target: u32,
    /// The acceptance sets that it belongs to, as bits.
    pub marks: u64,
}

/// A conjunction of propositions and negated propositions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cube {
    /// The propositions that must hold, as bits.
    pub positive: u64,
    /// The propositions that must not.
    pub negative: u64,
}

impl Cube {
    /// The cube that admits every letter.
    pub(super) const TRUE: Self = Self { positive: 0, negative: 0 };

    /// Whether `valuation` satisfies it.
    #[inline]
    pub fn admits(self, valuation: u64) -> bool {
        (self.positive & !valuation) | (self.negative & valuation) == 0
    }

    /// The value that a proposition must have, if it matters.
    pub(super) fn requires(self, proposition: usize) -> Option<bool> {
        let bit = 1 << proposition;
        ((self.positive | self.negative) & bit != 0).then_some(self.positive & bit != 0)
    }
}

impl Automaton {
    /// The automaton that accepts the words satisfying `formula`. To look for violations, pass the negation.
    ///
    /// # Errors
    ///
    /// If the formula or its automaton exceeds a limit.
    pub fn new(formula: &Formula<usize>) -> Result<Self> {
        let (mut terms, root) = Terms::lower(formula, Unions::InPieces, Budget::REQUIRED)?;
        let graph = translate(&mut terms, root)?;
        let bdds = &mut terms.bdds;
        bdds.budget = Budget::OPTIONAL;
        Self::from_graph(&reduce(&graph, Acceptance::OnTransitions, bdds)?, bdds)
    }

    /// The number of states, which is at least 1.
    pub fn states(&self) -> u32 {
        self.states.len() as u32
    }

    /// The edges out of `state`.
    #[inline]
    pub fn edges(&self, state: u32) -> &[Edge] {
        &self.states[state as usize].edges
    }

    /// The marks that an accepting cycle must see. They are the lowest bits, and there is at least one.
    #[inline]
    pub fn all_marks(&self) -> u64 {
        self.all_marks
    }

    /// Whether `state` is a sink that accepts every word, so that a run is accepting as soon as it gets there.
    ///
    /// A prefix can settle a formula before any run reaches such a sink. [`Monitor`](super::Monitor) is exact.
    #[inline]
    pub fn is_universal(&self, state: u32) -> bool {
        self.edges(state) == [Edge { guard: Cube::TRUE, target: state, marks: self.all_marks }]
    }

    /// Whether some accepting cycle passes through `state`.
    #[inline]
    pub(crate) fn in_accepting_component(&self, state: u32) -> bool {
        self.states[state as usize].in_accepting_component
    }

    /// An equivalent automaton with one mark, which the edges out of a state either all have or all lack.
    pub(super) fn degeneralized(&self) -> Result<Self> {
        let mut bdds = Bdds::new(self.order.clone(), Unions::InPieces, Budget::REQUIRED);
        let graph = self.to_graph(&mut bdds)?;
        Self::from_graph(&degeneralize(&graph, &mut bdds)?, &mut bdds)
    }

    fn from_graph(graph: &Graph, bdds: &mut Bdds) -> Result<Self> {
        // The higher bits only repeat the last mark.
        let repeats = |marks: u64| marks.leading_zeros().max(marks.leading_ones()) - 1;
        let all_marks = ALL_MARKS >> graph.states.iter().flatten().map(|each| repeats(each.marks)).min().unwrap_or(63);

        let components = Components::new(graph);
        let accepting = components.accepting(graph);
        bdds.budget = Budget::REQUIRED;
        let mut states = Vec::new();
        let mut room = MAX_EDGES;
        for (state, transitions) in graph.states.iter().enumerate() {
            let mut edges = Vec::new();
            for Transition { target, marks, guard } in join(transitions.iter().copied(), bdds)? {
                let cubes = bdds.cubes(guard)?;
                room = room.checked_sub(cubes.len()).ok_or(TooLarge::Automaton)?;
                edges.extend(cubes.into_iter().map(|guard| Edge {
                    guard,
                    target: target as u32,
                    marks: marks & all_marks,
                }));
            }
            states.push(State { edges, in_accepting_component: accepting[components.of(state)] });
        }
        Ok(Self { states, all_marks, order: bdds.order().to_vec() })
    }

    fn to_graph(&self, bdds: &mut Bdds) -> Result<Graph> {
        let last_mark = 1 << self.all_marks.ilog2();
        let mut states = Vec::new();
        for state in &self.states {
            let transition = |edge: &Edge| Transition {
                target: edge.target as usize,
                marks: if edge.marks & last_mark == 0 { edge.marks } else { edge.marks | !self.all_marks },
                guard: bdds.cube(edge.guard),
            };
            let transitions: Vec<_> = state.edges.iter().map(transition).collect();
            states.push(join(transitions, bdds)?);
        }
        Ok(Graph { states })
    }
}
