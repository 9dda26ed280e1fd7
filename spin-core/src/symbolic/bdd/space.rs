//! The variables of the diagrams, and terms as diagrams over them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use easy_smt::SExpr;
use oxidd::bcdd::BCDDManagerRef;
use oxidd::util::{OptBool, OutOfMemory};
use oxidd::{BooleanFunction, BooleanFunctionQuant, FunctionSubst, Manager, ManagerRef, Subst, VarNo};

use super::bits::{Bdd, Word};
use crate::report::Reason;
use crate::symbolic::blackboard::Blackboard;
use crate::symbolic::terms::Terms;

/// The nodes at which garbage is first collected.
const FIRST_COLLECTION: usize = 1 << 18;

pub(super) type Result<T> = std::result::Result<T, Reason>;

impl From<OutOfMemory> for Reason {
    fn from(_: OutOfMemory) -> Self {
        Self::MemoryLimit
    }
}

/// An unknown with finitely many values. It is stored as its distance from the least.
pub(super) struct Scalar {
    pub(super) symbol: SExpr,
    /// The same in the next state, if it is part of a state and can change.
    pub(super) next: Option<SExpr>,
    pub(super) bounds: (i64, i64),
    /// If it lies in an array, the length of that and its position there.
    pub(super) element: Option<(usize, usize)>,
}

impl Scalar {
    pub(super) fn symbols(&self) -> impl Iterator<Item = SExpr> + use<> {
        std::iter::once(self.symbol).chain(self.next)
    }

    pub(super) fn width(&self) -> usize {
        (u64::BITS - self.bounds.1.abs_diff(self.bounds.0).leading_zeros()) as usize
    }
}

/// Some variables of the diagrams.
pub(super) type Support = BTreeSet<VarNo>;

/// A value for every variable.
pub(super) type Point = Vec<bool>;

pub(super) struct Space<'a> {
    pub(super) terms: &'a Terms,
    board: &'a Blackboard,
    pub(super) zero: Bdd,
    pub(super) one: Bdd,
    variables: Vec<Bdd>,
    /// For each symbol, its least value and its variables, lowest bit first.
    symbols: HashMap<SExpr, (i64, Vec<VarNo>)>,
    to_current: Subst<Bdd>,
    to_next: Subst<Bdd>,
    conditions: RefCell<HashMap<SExpr, Bdd>>,
    words: RefCell<HashMap<SExpr, Word>>,
    supports: RefCell<HashMap<SExpr, Rc<Support>>>,
    /// The most nodes so far, and those at which garbage is next collected.
    nodes: RefCell<(usize, usize)>,
    // The manager's own threads end when this is dropped, provided that it is the last to refer to it.
    manager: BCDDManagerRef,
}

impl<'a> Space<'a> {
    /// `order` has each bit of `scalars`. There is room for so many `nodes`.
    pub(super) fn new(
        terms: &'a Terms,
        board: &'a Blackboard,
        scalars: &[Scalar],
        order: &[(usize, usize)],
        nodes: usize,
    ) -> Result<Self> {
        let places =
            scalars.iter().flat_map(|it| it.symbols().map(|symbol| (symbol, (it.bounds.0, vec![0; it.width()]))));
        let (mut symbols, mut count, mut pairs) = (HashMap::<_, _>::from_iter(places), 0, Vec::new());
        for &(index, bit) in order {
            pairs.extend(scalars[index].next.map(|_| count));
            for symbol in scalars[index].symbols() {
                symbols.entry(symbol).and_modify(|(_, variables)| variables[bit] = count);
                count += 1;
            }
        }
        // The cache is cleared at the start, which a small model should not have to wait for.
        let manager = oxidd::bcdd::new_manager(nodes, (1 << (12 + count / 4).min(20)).min(nodes / 4), 1);
        let (zero, one, variables) = manager.with_manager_exclusive(|manager| {
            let variables = manager.add_vars(count).map(|it| Bdd::var(manager, it));
            (Bdd::f(manager), Bdd::t(manager), variables.collect::<std::result::Result<Vec<_>, _>>())
        });
        let variables = variables?;
        let rename = |from: VarNo, to: VarNo| {
            let replacements = pairs.iter().map(|it| variables[(it + to) as usize].clone()).collect();
            Subst::new(pairs.iter().map(|it| it + from).collect(), replacements)
        };
        let (to_current, to_next, (conditions, words, supports)) = (rename(1, 0), rename(0, 1), Default::default());
        let nodes = RefCell::new((0, FIRST_COLLECTION.min(nodes / 2)));
        Ok(Self {
            terms,
            board,
            zero,
            one,
            variables,
            symbols,
            to_current,
            to_next,
            conditions,
            words,
            supports,
            nodes,
            manager,
        })
    }

    /// An error if the race is over. It is called between operations, and so is the place to collect garbage.
    pub(super) fn poll(&self) -> Result<()> {
        let (peak, due) = &mut *self.nodes.borrow_mut();
        self.manager.with_manager_shared(|manager| {
            let nodes = manager.approx_num_inner_nodes();
            *peak = nodes.max(*peak);
            if nodes > *due {
                manager.gc();
                *due = (2 * manager.num_inner_nodes()).max(*due);
            }
        });
        self.board.end().map_or(Ok(()), Err)
    }

    pub(super) fn peak_nodes(&self) -> usize {
        self.nodes.borrow().0.max(self.manager.with_manager_shared(|manager| manager.num_inner_nodes())).max(1)
    }

    pub(super) fn variable_count(&self) -> u32 {
        self.variables.len() as u32
    }

    /// The variables that `term` may depend on.
    pub(super) fn support(&self, term: SExpr) -> Rc<Support> {
        if let Some(known) = self.supports.borrow().get(&term) {
            return known.clone();
        }
        let mut support =
            Support::from_iter(self.symbols.get(&term).into_iter().flat_map(|(_, it)| it.iter().copied()));
        self.terms.get_list(term).into_iter().flatten().for_each(|&it| support.extend(&*self.support(it)));
        self.supports.borrow_mut().entry(term).or_insert(Rc::new(support)).clone()
    }

    /// The conjunction of `variables`, which is how a quantifier is given them.
    pub(super) fn cube(&self, variables: &Support) -> Result<Bdd> {
        Ok(variables.iter().rev().try_fold(self.one.clone(), |cube, &it| self.variables[it as usize].and(&cube))?)
    }

    /// The set in which `variables` are as at `point`.
    pub(super) fn only(&self, point: &Point, variables: &Support) -> Result<Bdd> {
        Ok(variables.iter().rev().try_fold(self.one.clone(), |rest, &it| {
            let (yes, no) = if point[it as usize] { (&rest, &self.zero) } else { (&self.zero, &rest) };
            self.variables[it as usize].ite(yes, no)
        })?)
    }

    /// A member of `set`, with the least values where it has a choice.
    pub(super) fn pick(&self, set: &Bdd) -> Option<Point> {
        Some(set.pick_cube(|_, _, _| false)?.into_iter().map(|it| it == OptBool::True).collect())
    }

    /// The value at `point` of a symbol or a numeral.
    pub(super) fn value(&self, term: SExpr, point: &Point) -> i128 {
        let Some((least, variables)) = self.symbols.get(&term) else { return self.terms.get_i128(term).unwrap_or(0) };
        variables.iter().rev().fold(0, |sum, &it| 2 * sum + i128::from(point[it as usize])) + i128::from(*least)
    }

    pub(super) fn as_current(&self, set: &Bdd) -> Result<Bdd> {
        Ok(set.substitute(&self.to_current)?)
    }

    pub(super) fn as_next(&self, set: &Bdd) -> Result<Bdd> {
        Ok(set.substitute(&self.to_next)?)
    }

    /// Where `term` is true.
    pub(super) fn condition(&self, term: SExpr) -> Result<Bdd> {
        if let Some(known) = self.conditions.borrow().get(&term) {
            return Ok(known.clone());
        }
        self.poll()?;
        let result = match self.terms.split(term) {
            None if term == self.terms.truth(true) => self.one.clone(),
            None if term == self.terms.truth(false) => self.zero.clone(),
            None => self.variables[self.symbols[&term].1[0] as usize].clone(),
            Some(("not", &[a])) => self.condition(a)?.not()?,
            Some((head @ ("and" | "or"), operands)) => {
                let (unit, end) = if head == "and" { (&self.one, &self.zero) } else { (&self.zero, &self.one) };
                let mut result = unit.clone();
                // The later operands are the more likely to settle it: faults are there, and most never happen.
                for &operand in operands.iter().rev() {
                    let operand = self.condition(operand)?;
                    result = if head == "and" { result.and(&operand)? } else { result.or(&operand)? };
                    if result == *end {
                        break;
                    }
                }
                result
            }
            Some(("ite", &[a, b, c])) => self.condition(a)?.ite(&self.condition(b)?, &self.condition(c)?)?,
            Some(("=", &[a, b])) if self.is_condition(a) => self.condition(a)?.equiv(&self.condition(b)?)?,
            Some(("=", &[a, b])) => self.word(a)?.equals(&self.word(b)?)?,
            Some(("<", &[a, b]) | (">", &[b, a])) => self.word(a)?.is_less(&self.word(b)?)?,
            Some((">=", &[a, b]) | ("<=", &[b, a])) => self.word(a)?.is_less(&self.word(b)?)?.not()?,
            Some(("exists", &[binders, body])) => self.condition(body)?.exists(&self.cube(&self.support(binders))?)?,
            Some((head, _)) => unreachable!("the encoding of a finite system has no condition `{head}`"),
        };
        self.conditions.borrow_mut().insert(term, result.clone());
        Ok(result)
    }

    fn is_condition(&self, term: SExpr) -> bool {
        match self.terms.split(term) {
            Some(("ite", &[_, then, _])) => self.is_condition(then),
            Some((head, _)) => ["not", "and", "or", "=", "<", "<=", ">", ">=", "exists"].contains(&head),
            None => self.terms.is_truth_valued(term),
        }
    }

    fn word(&self, term: SExpr) -> Result<Word> {
        if let Some(known) = self.words.borrow().get(&term) {
            return Ok(known.clone());
        }
        self.poll()?;
        let result = match (self.terms.split(term), self.symbols.get(&term)) {
            (_, Some((least, variables))) => {
                let bits = variables.iter().map(|&it| self.variables[it as usize].clone()).collect();
                Word::unsigned(bits, &self.zero).plus(&Word::constant((*least).into(), &self.zero)?)?
            }
            (None, _) => Word::constant(self.terms.get_i128(term).ok_or(Reason::MemoryLimit)?, &self.zero)?,
            (Some(("ite", &[a, b, c])), _) => Word::choose(&self.condition(a)?, &self.word(b)?, &self.word(c)?)?,
            (Some(("-", &[a])), _) => self.word(a)?.negated_where(&self.one)?,
            (Some(("int-abs", &[a])), _) => self.word(a)?.magnitude()?,
            (Some((head, &[a, b])), _) => {
                let (a, b) = (self.word(a)?, self.word(b)?);
                match head {
                    "+" => a.plus(&b),
                    "-" => a.minus(&b),
                    "*" => a.times(&b),
                    "int-quotient" => a.divided(&b).map(|(quotient, _)| quotient),
                    "int-remainder" => a.divided(&b).map(|(_, remainder)| remainder),
                    "mod" => Ok(a.modulo_power(&b, &self.zero)),
                    "bit-and" => a.zip(&b, Bdd::and),
                    "bit-or" => a.zip(&b, Bdd::or),
                    "bit-xor" => a.zip(&b, Bdd::xor),
                    "int-min" => Word::choose(&a.is_less(&b)?, &a, &b),
                    "int-max" => Word::choose(&a.is_less(&b)?, &b, &a),
                    _ => unreachable!("the encoding of a finite system has no operator `{head}`"),
                }?
            }
            (Some((head, _)), _) => unreachable!("the encoding of a finite system has no operator `{head}`"),
        };
        self.words.borrow_mut().insert(term, result.clone());
        Ok(result)
    }
}
