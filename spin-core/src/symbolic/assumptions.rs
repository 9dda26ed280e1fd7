//! What proofs owe to the assumptions: which of them each one needs, and whether they leave any run to speak of.

use easy_smt::SExpr;
use spin_lang::module::Type;

use super::encode::argument_types;
use super::outcome::Outcome;
use super::plan::{Claim, Query};
use super::prover::{Attempt, Prover};
use super::session::Answer;

/// How far runs are followed to see if the assumptions end them all.
pub(super) const MAX_PROBE: usize = 20;

/// How long a run can keep the assumptions and axioms.
#[derive(Clone, Copy)]
pub(super) enum Lifetime {
    /// For as many steps as the check looks at, or the solver cannot tell beyond state 0.
    Long,
    /// No run has more than so many steps.
    AtMost(usize),
    /// No initial state keeps them.
    NoStart,
    /// Even without them there is no initial state.
    NoSystem,
    /// The solver cannot tell if any state keeps them.
    Unknown,
}

impl Prover<'_> {
    /// Some assumptions from which `claim` can be proved, though not if any one of them is left out.
    ///
    /// An unsatisfiable core would be cheaper, but speaks of one induction step: it overlooks what lemmas and range
    /// checks need, and keeps what a longer step could do without. So each trial is a whole proof.
    pub(super) fn needed_assumptions(&mut self, claim: Claim, proof: &Attempt<'_>) -> Option<Vec<usize>> {
        let (mut kept, needed) = (proof.assumptions.to_vec(), &[Claim::NoFault, claim]);
        for assumption in proof.assumptions.iter().rev() {
            let assumptions: Vec<_> = kept.iter().copied().filter(|it| it != assumption).collect();
            let outcomes = self.decide(&Attempt { assumptions: &assumptions, needed, is_aside: true, ..*proof });
            let mut relevant = proof.claims.iter().zip(&outcomes).filter(|(claim, _)| needed.contains(claim));
            if relevant.all(|(_, outcome)| Outcome::is_proved(outcome)) {
                kept = assumptions;
            }
        }
        self.session.end().is_none().then_some(kept)
    }

    /// Only the assumptions can end a run that does not fault, since a design that stops repeats its last state.
    pub(super) fn lifetime(&mut self, given: &[SExpr]) -> Lifetime {
        // A generous `max_depth` is no reason to unroll a system that was proved at once.
        let (all, max) = (&self.unrolling.plan.assumptions[..], self.max_depth.min(MAX_PROBE));
        // Every proof rests on this answer. But a solver that cannot build a function soon will not do so later.
        self.session.set_hurry(self.unrolling.plan.has_quantifiers());
        let start = self.reaches(given, all, 0, false);
        self.session.set_hurry(true);
        match start {
            Answer::Unsat if self.has_no_start(given) => Lifetime::NoSystem,
            Answer::Unsat => Lifetime::NoStart,
            Answer::Unknown(_) if self.starts_with_simple_functions(given) => Lifetime::Long,
            Answer::Unknown(_) => Lifetime::Unknown,
            // A run that comes to rest is much cheaper to find than a long one.
            Answer::Sat if all.is_empty() || self.reaches(given, all, 2, true) == Answer::Sat => Lifetime::Long,
            Answer::Sat if self.reaches(given, all, max, false) != Answer::Unsat => Lifetime::Long,
            Answer::Sat => Lifetime::AtMost(
                (1..max).take_while(|&it| self.reaches(given, all, it, false) != Answer::Unsat).count(),
            ),
        }
    }

    /// Whether some initial state keeps the assumptions, where each function into the numbers is a constant plus the sum
    /// of its arguments, minus that sum, or neither. Solvers seldom find even these for an axiom such as monotonicity.
    fn starts_with_simple_functions(&mut self, given: &[SExpr]) -> bool {
        let (Self { session, unrolling, .. }, mut conditions) = (&mut *self, given.to_vec());
        let (encoder, terms, all) = (&unrolling.encoder, session.terms, &unrolling.plan.assumptions[..]);
        for (function, symbols) in encoder.system.functions.iter().zip(&encoder.functions) {
            let (result, parameters) = (function.result.cell(), encoder.parameters(function));
            let arguments: Vec<_> = parameters.iter().map(|&(argument, _)| argument).collect();
            let addends = arguments.iter().zip(argument_types(function)).filter_map(|(&argument, ty)| match result {
                Type::Real if ty.is_integer() => Some(terms.call("to_real", [argument])),
                Type::Real => (*ty == Type::Real).then_some(argument),
                _ => (result.is_integer() && ty.is_integer()).then_some(argument),
            });
            let Some(sum) = addends.reduce(|sum, addend| terms.plus(sum, addend)) else { continue };
            for &symbol in symbols {
                let offset = session.declare(terms.fresh("offset"), encoder.sort(result));
                let [rises, falls] = ["rises", "falls"].map(|it| session.declare(terms.fresh(it), terms.bool_sort()));
                let value = terms.ite(rises, terms.plus(offset, sum), terms.ite(falls, terms.sub(offset, sum), offset));
                let differs = terms.not(terms.eq(terms.apply(symbol, &arguments), value));
                let somewhere = terms.exists(&parameters, terms.all([terms.within(value, result), differs]));
                conditions.push(terms.not(somewhere));
            }
        }
        conditions.len() > given.len() && self.reaches(&conditions, all, 0, false) == Answer::Sat
    }

    /// Whether the design makes no initial state, not even one that faults.
    fn has_no_start(&mut self, given: &[SExpr]) -> bool {
        let faults = [given, &self.unrolling.refutation(&Query::from_start(Claim::NoFault, &[], 0), &[])].concat();
        self.reaches(given, &[], 0, false) == Answer::Unsat && self.session.check(&faults) == Answer::Unsat
    }

    fn reaches(&mut self, given: &[SExpr], assumptions: &[usize], depth: usize, and_rests: bool) -> Answer {
        self.unrolling.extend_to(depth, &mut self.session);
        let mut conditions =
            [given, &self.unrolling.refutation(&Query::from_start(Claim::NoRun, assumptions, depth), &[])].concat();
        conditions.extend(and_rests.then(|| self.unrolling.rests(depth)));
        self.session.check(&conditions)
    }
}
