//! Formulas, watched by a monitor if they are safety properties and by a Büchi automaton if not.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use spin_engine::facts::Facts;
use spin_lang::ir::Expr;
use spin_lang::ltl::{Formula, Infix, Layer, Prefix};

use super::automata::{Automaton, Monitor, TooLarge, holds_on_lasso};
use super::ending::Ending;
use super::product::expander::ProductExpander;
use super::reader::{Proposition, Reader};
use super::run::Run;
use super::{Move, NoMove, PropertyAutomaton};
use crate::machine::Machine;
use crate::machine::fault::Fault;
use crate::machine::techniques::Obstacle;
use crate::machine::visibility::Visibility;

/// Accepts the runs that violate a formula.
pub(crate) struct Negation {
    formula: Formula<usize>,
    propositions: Vec<Proposition>,
    translation: Translation,
    /// The propositions that have been true in some state.
    seen: AtomicU64,
}

enum Translation {
    Safety(Monitor),
    Liveness(Automaton),
}

impl Negation {
    /// `formula` over the indices of its distinct propositions.
    fn number(formula: &Formula<Proposition>) -> Result<(Formula<usize>, Vec<Proposition>), TooLarge> {
        let mut propositions = Vec::new();
        let formula = formula.map(|proposition| {
            propositions.iter().position(|known| known == proposition).unwrap_or_else(|| {
                propositions.push(proposition.clone());
                propositions.len() - 1
            })
        });
        if propositions.len() > u64::BITS as usize { Err(TooLarge::Propositions) } else { Ok((formula, propositions)) }
    }

    /// The Büchi automaton, even of a safety property, and the text of each proposition.
    pub(crate) fn automaton(formula: &Formula<Proposition>) -> Result<(Automaton, Vec<String>), TooLarge> {
        let (formula, propositions) = Self::number(formula)?;
        Ok((Automaton::new(&!formula)?, propositions.iter().map(ToString::to_string).collect()))
    }

    pub(crate) fn of(formula: &Formula<Proposition>) -> Result<Self, TooLarge> {
        let (formula, propositions) = Self::number(formula)?;
        let translation = match Monitor::new(&formula)? {
            Some(monitor) => Translation::Safety(monitor),
            None => Translation::Liveness(Automaton::new(&!formula.clone())?),
        };
        Ok(Self { formula, propositions, translation, seen: AtomicU64::new(0) })
    }

    /// Whether the formula is `[] p`, where `p` speaks only of the state. Reading each state from location 0 then
    /// decides it.
    pub(crate) fn is_invariant(&self, machine: &Machine) -> bool {
        let Formula::Prefix(Prefix::Always, operand) = &self.formula else { return false };
        let is_propositional = operand.fold(|layer| match layer {
            Layer::Constant(_) | Layer::Proposition(_) => true,
            Layer::Prefix(connective, operand) => operand && connective == Prefix::Not,
            Layer::Infix(Infix::Until | Infix::WeakUntil | Infix::Release, ..) => false,
            Layer::Infix(_, left, right) => left && right,
        });
        let commands = self.visibility().commands;
        let mut parts = machine.program().into_iter().flat_map(|it| commands.iter().flat_map(|&id| it.parts(id)));
        // These depend on the steps of a state. `enabled` does so through a guard that has a `timeout`.
        is_propositional && !parts.any(|part| matches!(part, Expr::Timeout | Expr::NonProgress | Expr::Process(..)))
    }

    /// Whether it has read a state in which `proposition` is true.
    pub(crate) fn has_seen(&self, proposition: &Proposition) -> bool {
        let index = self.propositions.iter().position(|known| known == proposition);
        index.is_some_and(|index| self.seen.load(Relaxed) >> index & 1 == 1)
    }

    #[inline]
    fn letter(&self, reader: &mut Reader<'_>) -> Result<u64, Fault> {
        let (mut letter, mut failed) = (0, false);
        for (index, proposition) in self.propositions.iter().enumerate() {
            match reader.test(proposition) {
                Ok(value) => letter |= u64::from(value) << index,
                Err(_) => failed = true,
            }
        }
        if failed {
            self.check_faults_are_guarded(reader)?;
        }
        Ok(letter)
    }

    /// Connectives are lazy, so `i < n -> a[i] == 0` has a value where its right side has none. Any value then serves.
    #[cold]
    fn check_faults_are_guarded(&self, reader: &mut Reader<'_>) -> Result<(), Fault> {
        // The outer error is final, the inner may yet be guarded, and `None` is a value that is not known yet.
        let value = self.formula.try_fold(|layer: Layer<'_, usize, Result<Option<bool>, Fault>>| {
            Ok::<_, Fault>(match layer {
                Layer::Constant(value) => Ok(Some(value)),
                Layer::Proposition(&index) => reader.test(&self.propositions[index]).map(Some),
                Layer::Prefix(Prefix::Not, operand) => operand.map(|value| value.map(|value| !value)),
                Layer::Prefix(_, operand) => Ok(operand?.and(None)),
                Layer::Infix(Infix::And, Ok(Some(false)), _) => Ok(Some(false)),
                Layer::Infix(Infix::Or, Ok(Some(true)), _) | Layer::Infix(Infix::Implies, Ok(Some(false)), _) => {
                    Ok(Some(true))
                }
                Layer::Infix(Infix::And | Infix::Or | Infix::Implies, Ok(Some(_)), right) => right,
                Layer::Infix(Infix::Until | Infix::WeakUntil | Infix::Release, left, right) => {
                    Ok(left.and(right)?.and(None))
                }
                Layer::Infix(_, left, right) => left.and(right).map(|_| None),
            })
        });
        value?.map(drop)
    }
}

impl PropertyAutomaton for Negation {
    fn visibility(&self) -> Visibility {
        let has_next = self.formula.fold(|layer| match layer {
            Layer::Constant(_) | Layer::Proposition(_) => false,
            Layer::Prefix(connective, operand) => operand || connective == Prefix::Next,
            Layer::Infix(_, left, right) => left || right,
        });
        let own = Visibility {
            sees_order: has_next.then_some(Obstacle::Next),
            counts_steps: has_next,
            ..Visibility::default()
        };
        self.propositions.iter().map(Proposition::visibility).fold(own, Visibility::and)
    }

    fn facts(&self, facts: &mut Facts<'_>) {
        facts.word(&self.seen);
    }

    fn marks(&self) -> u64 {
        match &self.translation {
            Translation::Safety(_) => 0,
            Translation::Liveness(automaton) => automaton.all_marks(),
        }
    }

    fn read(&self, location: u32, reader: &mut Reader<'_>, moves: &mut Vec<Move>) -> Result<(), NoMove> {
        // Once the formula is settled, it does not matter that a proposition has no value.
        let is_settled = || matches!(&self.translation, Translation::Safety(monitor) if monitor.is_satisfied(location));
        let letter =
            self.letter(reader).or_else(|fault| if is_settled() { Ok(0) } else { Err(Ending::Undefined(fault)) })?;
        if letter & !self.seen.load(Relaxed) != 0 {
            self.seen.fetch_or(letter, Relaxed);
        }
        let bad_prefix = || Ending::Reached("the formula is false, whatever happens next".to_owned());
        let automaton = match &self.translation {
            Translation::Liveness(automaton) => automaton,
            Translation::Safety(monitor) => {
                moves.push(Move::new(monitor.step(location, letter).ok_or_else(bad_prefix)?, None));
                return Ok(());
            }
        };
        for edge in automaton.edges(location).iter().filter(|edge| edge.guard.admits(letter)) {
            if automaton.is_universal(edge.target) {
                return Err(bad_prefix().into());
            }
            let cyclic = automaton.in_accepting_component(location) && automaton.in_accepting_component(edge.target);
            // A cycle can take parallel edges on different laps, so one move has the marks of them all.
            match moves.iter_mut().find(|known| known.target == edge.target) {
                Some(known) => known.marks = known.marks.map(|marks| marks | edge.marks),
                None => moves.push(Move::new(edge.target, cyclic.then_some(edge.marks))),
            }
        }
        Ok(())
    }

    /// A finite run is bad however it goes on, so it is tried with its last state repeating.
    fn confirms(&self, run: &Run, viewer: &mut ProductExpander<'_>) -> bool {
        let last = run.cycle.is_empty().then(|| run.prefix.end().unwrap_or(&run.initial).to_vec());
        let states = run.prefix.iter().chain(run.cycle.iter()).map(|run_step| run_step.read).chain(last);
        let letters: Result<Vec<_>, _> = states.map(|state| self.letter(viewer.view(&state))).collect();
        letters.is_ok_and(|letters| !holds_on_lasso(&self.formula, &letters, run.prefix.len()))
    }
}
