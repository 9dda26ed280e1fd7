//! Sets of letters, as reduced ordered binary decision diagrams with complement edges.
//!
//! Diagrams are canonical: two handles from one [`Bdds`] are equal exactly if their sets are.
//! Nothing is ever freed, since the budget bounds how much is made.

use std::ops::Not;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use super::Cube;
use super::limits::{Budget, MAX_EDGES, MAX_PROPOSITIONS, Result, TooLarge};

/// [`Bdds::narrow`] leaves alone guards over more propositions than this.
const MAX_NARROWED_SUPPORT: u32 = 8;

/// With [`Unions::InPieces`], a piece grows to at most this many propositions.
const MAX_PIECE_SUPPORT: u32 = 16;

/// How [`Bdds::unite`] keeps a union.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unions {
    /// As one diagram, which is canonical.
    Whole,
    /// As several small ones. Thirty cubes that share propositions at random can have a huge diagram in any order.
    InPieces,
}

/// A set of letters: the index of a node, and in the lowest bit whether it is complemented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Bdd(u32);

impl Bdd {
    pub(super) const TRUE: Self = Self(0);
    pub(super) const FALSE: Self = Self(1);

    fn is_complemented(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Bdd {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// The levels tested here or below, as bits. The lowest is this node's own.
    support: u64,
    low: Bdd,
    /// Never complemented, which makes the representation unique.
    high: Bdd,
}

/// The store of diagrams. Every pass works on guards, so it also holds the budget.
pub(super) struct Bdds {
    pub(super) budget: Budget,
    unions: Unions,
    /// The proposition tested at each level.
    order: Vec<usize>,
    nodes: IndexSet<Node, DefaultHashBuilder>,
    conjunctions: HashMap<(Bdd, Bdd), Bdd>,
}

impl Bdds {
    pub(super) fn new(order: Vec<usize>, unions: Unions, budget: Budget) -> Self {
        debug_assert_eq!(order.len(), MAX_PROPOSITIONS);
        let terminal = Node { support: 0, low: Bdd::TRUE, high: Bdd::TRUE };
        Self { budget, unions, order, nodes: IndexSet::from_iter([terminal]), conjunctions: HashMap::default() }
    }

    /// The letters in which a proposition holds.
    pub(super) fn proposition(&mut self, index: usize) -> Bdd {
        let level = self.order.iter().position(|&other| other == index).expect("the order has every proposition");
        self.branch(level, Bdd::FALSE, Bdd::TRUE)
    }

    /// The letters that a cube admits.
    pub(super) fn cube(&mut self, cube: Cube) -> Bdd {
        (0..self.order.len()).rev().fold(Bdd::TRUE, |rest, level| match cube.requires(self.order[level]) {
            Some(true) => self.branch(level, Bdd::FALSE, rest),
            Some(false) => self.branch(level, rest, Bdd::FALSE),
            None => rest,
        })
    }

    pub(super) fn and(&mut self, a: Bdd, b: Bdd) -> Result<Bdd> {
        let (a, b) = (a.min(b), a.max(b));
        if a == Bdd::TRUE || a == b {
            return Ok(b);
        }
        if a == Bdd::FALSE || a == !b {
            return Ok(Bdd::FALSE);
        }
        self.budget.spend(2)?;
        if let Some(&known) = self.conjunctions.get(&(a, b)) {
            return Ok(known);
        }
        self.budget.spend(Budget::ENTRY)?;
        let level = self.level(a).min(self.level(b));
        let ([a0, a1], [b0, b1]) = (self.cofactors(a, level), self.cofactors(b, level));
        let (low, high) = (self.and(a0, b0)?, self.and(a1, b1)?);
        let both = self.branch(level, low, high);
        self.conjunctions.insert((a, b), both);
        Ok(both)
    }

    pub(super) fn or(&mut self, a: Bdd, b: Bdd) -> Result<Bdd> {
        Ok(!self.and(!a, !b)?)
    }

    /// Adds `set` to the union of `pieces`.
    pub(super) fn unite(&mut self, pieces: &mut Vec<Bdd>, set: Bdd) -> Result<()> {
        self.budget.spend(pieces.len())?;
        let fits = |piece: Bdd| {
            let (a, b) = (self.node(piece).support, self.node(set).support);
            let width = (a | b).count_ones();
            self.unions == Unions::Whole || width <= MAX_PIECE_SUPPORT.max(a.count_ones()).max(b.count_ones())
        };
        match pieces.iter_mut().find(|piece| fits(**piece)) {
            Some(piece) => *piece = self.or(*piece, set)?,
            None => pieces.push(set),
        }
        Ok(())
    }

    pub(super) fn implies(&mut self, a: Bdd, b: Bdd) -> Result<bool> {
        if self.node(a).support & self.node(b).support == 0 {
            return Ok(a == Bdd::FALSE || b == Bdd::TRUE);
        }
        Ok(self.and(a, !b)? == Bdd::FALSE)
    }

    /// Takes the letters of `needless` out of `guard`, or leaves them in if that could take many cubes to say:
    /// the complement of 30 disjoint pairs of literals has 2^30.
    pub(super) fn narrow(&mut self, guard: Bdd, needless: Bdd) -> Result<Bdd> {
        if (self.node(guard).support | self.node(needless).support).count_ones() <= MAX_NARROWED_SUPPORT {
            return self.and(guard, !needless);
        }
        Ok(if self.implies(guard, needless)? { Bdd::FALSE } else { guard })
    }

    /// An irredundant sum of products for `set`, by the algorithm of Minato and Morreale.
    pub(super) fn cubes(&mut self, set: Bdd) -> Result<Vec<Cube>> {
        let mut cubes = Vec::new();
        self.cover(set, set, Cube::TRUE, &mut cubes)?;
        Ok(cubes)
    }

    /// Covers all of `lower` and nothing outside `upper`, extending `prefix` by each cube. Returns what it covered.
    fn cover(&mut self, lower: Bdd, upper: Bdd, prefix: Cube, cubes: &mut Vec<Cube>) -> Result<Bdd> {
        if lower == Bdd::FALSE {
            return Ok(Bdd::FALSE);
        }
        if upper == Bdd::TRUE {
            cubes.push(prefix);
            return if cubes.len() > MAX_EDGES { Err(TooLarge::Automaton) } else { Ok(Bdd::TRUE) };
        }
        self.budget.spend(8)?;
        let level = self.level(lower).min(self.level(upper));
        let bit = 1 << self.order[level];
        let ([lower0, lower1], [upper0, upper1]) = (self.cofactors(lower, level), self.cofactors(upper, level));

        let (only0, only1) = (self.and(lower0, !upper1)?, self.and(lower1, !upper0)?);
        let covered0 = self.cover(only0, upper0, Cube { negative: prefix.negative | bit, ..prefix }, cubes)?;
        let covered1 = self.cover(only1, upper1, Cube { positive: prefix.positive | bit, ..prefix }, cubes)?;

        let (left0, left1) = (self.and(lower0, !covered0)?, self.and(lower1, !covered1)?);
        let (left, allowed) = (self.or(left0, left1)?, self.and(upper0, upper1)?);
        let shared = self.cover(left, allowed, prefix, cubes)?;

        let (low, high) = (self.or(covered0, shared)?, self.or(covered1, shared)?);
        Ok(self.branch(level, low, high))
    }

    /// The first level that `set` tests; past every level for a constant.
    pub(super) fn level(&self, set: Bdd) -> usize {
        self.node(set).support.trailing_zeros() as usize
    }

    /// The proposition tested at each level.
    pub(super) fn order(&self) -> &[usize] {
        &self.order
    }

    /// What is left of `set` when the proposition at `level` is false, and true. It must test no earlier level.
    pub(super) fn cofactors(&self, set: Bdd, level: usize) -> [Bdd; 2] {
        let Node { low, high, .. } = self.node(set);
        if self.level(set) != level {
            [set, set]
        } else if set.is_complemented() {
            [!low, !high]
        } else {
            [low, high]
        }
    }

    fn node(&self, set: Bdd) -> Node {
        self.nodes[set.0 as usize / 2]
    }

    fn branch(&mut self, level: usize, low: Bdd, high: Bdd) -> Bdd {
        if low == high {
            return low;
        }
        if high.is_complemented() {
            return !self.branch(level, !low, !high);
        }
        let support = 1 << level | self.node(low).support | self.node(high).support;
        Bdd(2 * self.nodes.insert_full(Node { support, low, high }).0 as u32)
    }
}
