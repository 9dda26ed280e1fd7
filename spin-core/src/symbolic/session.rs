//! The dialogue with a solver.
//!
//! Declarations and assertions only ever accumulate, and a query says what it is about by the literals that it assumes.
//! So the script so far is all the state there is, and a solver that had to be killed can be replaced.

use std::collections::{HashMap, HashSet};
use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io::{ErrorKind, Write as _};
use std::process::Command;
use std::time::{Duration, Instant};

use easy_smt::SExpr;
use spin_engine::search::Limits;
use spin_engine::statistics::Statistics;

use super::blackboard::{Blackboard, POLL};
use super::plan::Claim;
use super::process::Process;
use super::reply::Reply;
use super::terms::Terms;
use crate::machine::error::ConfigError;
use crate::machine::escape::printable;
use crate::options::Options;
use crate::options::engine::SolverKind;
use crate::report::Reason;

/// How long a query may take that is not worth a long wait. See [`Session::set_hurry`].
const SHORT_PATIENCE: Duration = Duration::from_secs(3);

/// How much of a senseless reply is quoted.
const MAX_QUOTED: usize = 300;

/// z3 otherwise spends minutes looking for a model of an axiom such as "`f` rises", which it has no way to write down.
const Z3_MODEL_ATTEMPTS: &str = "smt.mbqi.max_iterations=20";

const HEADER: &str =
    "(set-option :produce-models true)\n(set-option :produce-unsat-assumptions true)\n(set-logic ALL)\n";

/// z3's rewriting of the clauses would leave quantifiers in the invariant.
const HORN_HEADER: &str = "(set-logic HORN)\n(set-option :fp.engine spacer)\n(set-option :fp.xform.slice false)\n\
    (set-option :fp.xform.inline_linear false)\n(set-option :fp.xform.inline_eager false)\n";

const INSTALL: &str = "Install z3 with `apt install z3`, `brew install z3` or `pip install z3-solver`, or cvc5 with \
    `apt install cvc5` and choose it with `.solver(Solver::cvc5())`";

/// Whether what a query assumes can be true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Sat,
    Unsat,
    Unknown(Reason),
}

impl Answer {
    /// Whether it is `Sat`, or why that is not known.
    pub(super) fn known(self) -> Result<bool, Reason> {
        if let Self::Unknown(reason) = self { Err(reason) } else { Ok(self == Self::Sat) }
    }
}

/// What a solver is told to expect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logic {
    QuantifierFree,
    Quantified,
    Horn,
}

/// One solver's script.
pub(super) struct Session<'a> {
    pub(super) terms: &'a Terms,
    pub(super) options: &'a Options,
    limits: &'a Limits<'a>,
    /// The race that it takes part in. A query is abandoned when that ends, or when `subject` is decided there.
    pub(super) board: Option<&'a Blackboard>,
    pub(super) subject: Option<Claim>,
    command: Command,
    process: Option<Process>,
    script: String,
    /// How much of the script the process has been sent.
    sent: usize,
    literals: HashMap<SExpr, SExpr>,
    log: Option<File>,
    /// The limit of the whole check, or the failure of the solver, after which nothing more is asked.
    end: Option<Reason>,
    /// How long a query may take.
    patience: Duration,
    pub(super) statistics: Statistics,
}

impl<'a> Session<'a> {
    /// Starts the solver. `suffix` tells this session's log from another's.
    pub(super) fn start(
        terms: &'a Terms,
        options: &'a Options,
        limits: &'a Limits<'a>,
        logic: Logic,
        suffix: &str,
    ) -> Result<Self, ConfigError> {
        let solver = &options.solver;
        let mut command = Command::new(&solver.program);
        // The solver's own limit lies beyond ours. It is there to end a solver whose parent has been killed.
        let backstop = solver.timeout.as_millis().saturating_add(1000).min(i32::MAX as u128);
        match solver.kind {
            SolverKind::Z3 => {
                command.arg(format!("-t:{backstop}")).args((logic == Logic::Quantified).then_some(Z3_MODEL_ATTEMPTS))
            }
            SolverKind::Cvc5 => command.arg(format!("--tlimit-per={backstop}")),
            SolverKind::Other => &mut command,
        };
        let process = Process::start(command.args(&solver.arguments)).map_err(|cause| {
            let program = solver.program.display();
            ConfigError::Design(match cause.kind() {
                ErrorKind::NotFound => {
                    format!("this check needs an SMT solver, but `{program}` was not found. {INSTALL}")
                }
                _ => format!("cannot run the solver `{program}`: {cause}"),
            })
        })?;
        let log = options.query_log.as_ref().map(|path| {
            let path = if suffix.is_empty() { path.clone() } else { path.with_extension(format!("{suffix}.smt2")) };
            File::create(&path)
                .map_err(|cause| ConfigError::Design(format!("cannot write `{}`: {cause}", path.display())))
        });
        Ok(Self {
            terms,
            options,
            limits,
            board: None,
            subject: None,
            command,
            process: Some(process),
            script: [if logic == Logic::Horn { HORN_HEADER } else { HEADER }, Terms::PRELUDE].concat(),
            sent: 0,
            literals: HashMap::new(),
            log: log.transpose()?,
            end: None,
            patience: solver.timeout,
            statistics: Statistics::default(),
        })
    }

    /// Another solver in the same race and on the same subject, whose queries may take `time`.
    pub(super) fn sibling(&self, logic: Logic, time: Duration) -> Result<Self, Reason> {
        if let Some(reason) = &self.end {
            return Err(reason.clone());
        }
        let session = Self::start(self.terms, self.options, self.limits, logic, "horn");
        let session = session.map_err(|cause| Reason::SolverFailed(cause.to_string()))?;
        Ok(Self { board: self.board, subject: self.subject, patience: time, ..session })
    }

    /// Adds the command `(keyword operands..)` to the script.
    pub(super) fn add(&mut self, keyword: &str, operands: impl IntoIterator<Item = SExpr>) {
        let command = self.terms.call(keyword, operands);
        writeln!(self.script, "{}", self.terms.display(command)).expect("writing to a string cannot fail");
    }

    pub(super) fn assert(&mut self, term: SExpr) {
        if term != self.terms.truth(true) {
            self.add("assert", [term]);
        }
    }

    pub(super) fn declare(&mut self, symbol: SExpr, sort: SExpr) -> SExpr {
        self.add("declare-const", [symbol, sort]);
        symbol
    }

    /// A literal that implies `condition`, and so says nothing unless it is assumed.
    fn literal(&mut self, condition: SExpr) -> SExpr {
        if let Some(&literal) = self.literals.get(&condition) {
            return literal;
        }
        let literal = self.declare(self.terms.fresh("condition"), self.terms.bool_sort());
        self.assert(self.terms.imp(literal, condition));
        self.literals.insert(condition, literal);
        literal
    }

    /// Whether all of `conditions` can be true at once. The solver is told each only once, and keeps what it learns.
    pub(super) fn check(&mut self, conditions: &[SExpr]) -> Answer {
        let terms = self.terms;
        if conditions.contains(&terms.truth(false)) {
            return Answer::Unsat;
        }
        let conditions = conditions.iter().filter(|&&it| it != terms.truth(true));
        let literals: Vec<_> = conditions.map(|&it| self.literal(it)).collect();
        let query = match literals.is_empty() {
            true => terms.call("check-sat", []),
            false => terms.call("check-sat-assuming", [terms.list(literals)]),
        };
        match self.ask(query) {
            Ok(reply) => match reply.atom() {
                Some("sat") => Answer::Sat,
                Some("unsat") => Answer::Unsat,
                Some("unknown") => Answer::Unknown(Reason::SolverUnknown),
                _ => Answer::Unknown(self.reject(&reply)),
            },
            Err(reason) => Answer::Unknown(reason),
        }
    }

    /// Says whether the coming queries are on the side, and not worth a long wait.
    pub(super) fn set_hurry(&mut self, hurry: bool) {
        let timeout = self.options.solver.timeout;
        self.patience = if hurry { timeout.min(SHORT_PATIENCE) } else { timeout };
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.limits.elapsed()
    }

    pub(super) fn end(&self) -> Option<&Reason> {
        self.end.as_ref()
    }

    /// The values of `terms` in the model of the last query, which must be the last command, and satisfiable.
    pub(super) fn values(&mut self, terms: &[SExpr]) -> Result<Vec<Reply>, Reason> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let query = self.terms.call("get-value", [self.terms.list(terms.to_vec())]);
        let reply = self.ask(query)?;
        let value = |pair: &Reply| if let [_, value] = pair.list()? { Some(value.clone()) } else { None };
        let pairs = reply.list().filter(|pairs| pairs.len() == terms.len());
        pairs.and_then(|pairs| pairs.iter().map(value).collect()).ok_or_else(|| self.reject(&reply))
    }

    /// The whole model of the last query.
    pub(super) fn model(&mut self) -> Result<Reply, Reason> {
        self.ask(self.terms.call("get-model", []))
    }

    /// The positions of some `conditions` that were enough to make the last query unsatisfiable. It is only a hint.
    pub(super) fn core(&mut self, conditions: &[SExpr]) -> Result<Vec<usize>, Reason> {
        let reply = self.ask(self.terms.call("get-unsat-assumptions", []))?;
        let Some(items) = reply.list() else { return Err(self.reject(&reply)) };
        let names: HashSet<_> = items.iter().filter_map(Reply::atom).collect();
        let name = |at: usize| self.terms.get_atom(*self.literals.get(&conditions[at])?);
        Ok((0..conditions.len()).filter(|&at| name(at).is_some_and(|it| names.contains(it))).collect())
    }

    /// Gives up on a solver whose reply does not answer its question.
    pub(super) fn reject(&mut self, reply: &Reply) -> Reason {
        let quoted: String = reply.to_string().chars().take(MAX_QUOTED).collect();
        self.give_up(format_args!("answered `{quoted}`"))
    }

    /// Asks nothing more of a solver that has done `deed`.
    pub(super) fn give_up(&mut self, deed: impl Display) -> Reason {
        self.process = None;
        self.end.insert(self.failure(deed)).clone()
    }

    fn failure(&self, deed: impl Display) -> Reason {
        Reason::SolverFailed(printable(&format!("the solver `{}` {deed}", self.command.get_program().display())))
    }

    fn ask(&mut self, query: SExpr) -> Result<Reply, Reason> {
        if let Some(reason) = self.end.clone().or_else(|| self.cancellation()) {
            return Err(reason);
        }
        let reply = self.exchange(query).inspect_err(|reason| self.end = Some(reason.clone()))?;
        reply.ok_or_else(|| self.cancellation().unwrap_or(Reason::SolverTimeout(self.patience)))
    }

    /// Why the race has no more use for an answer, if it has none.
    pub(super) fn cancellation(&self) -> Option<Reason> {
        let board = self.board?;
        board.end().or(self.subject.filter(|&claim| board.is_decided(claim)).map(|_| Reason::Interrupted))
    }

    /// Sends what is new in the script, and then `query`. There is no reply if that is late or needless.
    fn exchange(&mut self, query: SExpr) -> Result<Option<Reply>, Reason> {
        self.statistics.queries += 1;
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                self.sent = 0;
                self.record("(reset)\n")?;
                Process::start(&mut self.command)
                    .map_err(|cause| self.failure(format_args!("did not start: {cause}")))?
            }
        };
        let text = format!("{}{}\n", &self.script[self.sent..], self.terms.display(query));
        self.sent = self.script.len();
        self.record(&text)?;
        process.send(text);

        let asked = Instant::now();
        while asked.elapsed() < self.patience && self.cancellation().is_none() {
            self.limits.poll(|| self.statistics)?;
            if let Some(reply) = process.receive(POLL).map_err(|deed| self.failure(deed))? {
                self.process = Some(process);
                if self.log.is_some() {
                    self.record(&format!("; {}\n", printable(&reply.to_string())))?;
                }
                return Ok(Some(reply));
            }
        }
        self.record("; no answer in time\n")?;
        Ok(None)
    }

    fn record(&mut self, text: &str) -> Result<(), Reason> {
        let written = self.log.as_mut().map_or(Ok(()), |log| log.write_all(text.as_bytes()));
        written.map_err(|cause| Reason::SolverFailed(format!("the queries could not be saved: {cause}")))
    }
}
