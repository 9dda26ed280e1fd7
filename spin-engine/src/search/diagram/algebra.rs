//! Sets of vectors, guards and relations as multi-valued decision diagrams, and the operations on them.
//!
//! A vector has a symbol at each level from 1 up. The tag of a node is its level, and edges lead downwards.
//!
//! - A *set* has a node at every level of each path.
//! - A *guard* is a condition on vectors. It skips the levels that do not matter, and an edge for [`ANY`] stands for the
//!   symbols that have none of their own. So a set is a guard too.
//! - A *relation* has a [`Change`] on each edge, and every path is one way to change a vector. It keeps what it skips.

use std::ops::{AddAssign, Range};

use hashbrown::HashMap;

use super::cache::{Operation, OperationCache};
use crate::forest::{EMPTY, Edge, FULL, Forest, Node, Symbol};
use crate::memory::{Account, OutOfMemory};
use crate::partition::MAX_VALUES;

pub(super) type Level = u32;

pub(super) const ANY: Symbol = MAX_VALUES as Symbol;

/// The symbol that is read above the one that is written. With [`ANY`] there is no test, or the symbol is kept.
pub(super) type Change = Symbol;

pub(super) const SKIP: Change = change(ANY, ANY);

pub(super) const fn change(read: Symbol, written: Symbol) -> Change {
    read << 16 | written
}

/// What `change` makes of a `symbol` that it applies to.
#[inline(always)]
pub(super) fn changed(symbol: Symbol, change: Change) -> Symbol {
    if change & ANY == ANY { symbol } else { change & ANY }
}

/// Garbage is not collected until nodes take this many bytes.
const UNCOLLECTED: usize = 256 << 20;

pub(super) struct Diagrams<'a> {
    pub(super) forest: Forest<'a>,
    pub(super) cache: OperationCache<'a>,
    /// The edges so far of the nodes that are being made.
    pub(super) edges: Vec<Edge>,
    /// How many steps the operations have taken. It stands in for the clock, and is the same on every run.
    pub(super) work: usize,
    /// The bytes of nodes that were left by the latest collection.
    live: usize,
    account: &'a Account,
}

impl<'a> Diagrams<'a> {
    pub(super) fn new(account: &'a Account) -> Result<Self, OutOfMemory> {
        let (forest, cache) = (Forest::new(account)?, OperationCache::new(account)?);
        Ok(Self { forest, cache, edges: Vec::new(), work: 0, live: 0, account })
    }

    #[inline(always)]
    pub(super) fn level(&self, node: Node) -> Level {
        self.forest.tag(node)
    }

    /// Makes a node of the edges from `first` on.
    #[inline]
    pub(super) fn finish(&mut self, level: Level, first: usize) -> Result<Node, OutOfMemory> {
        self.work += 1 + (self.edges.len() - first) / 8;
        let node = self.forest.intern(level, &self.edges[first..]);
        self.edges.truncate(first);
        node
    }

    fn node(&mut self, level: Level, edge: Edge) -> Result<Node, OutOfMemory> {
        self.forest.intern(level, &[edge])
    }

    /// Lets the cache keep up with the nodes, and tells whether their garbage should be collected.
    pub(super) fn is_crowded(&mut self) -> Result<bool, OutOfMemory> {
        self.account.settle()?;
        if self.cache.is_too_small(self.forest.len()) && self.account.has_room(128 * self.cache.len()) {
            self.cache.grow()?;
        }
        let bytes = self.forest.bytes();
        Ok(bytes > self.live + self.live / 4 && !self.account.has_room(bytes) || bytes > UNCOLLECTED.max(2 * self.live))
    }

    pub(super) fn collect_garbage(&mut self, roots: Vec<Node>) -> Result<(), OutOfMemory> {
        self.work += self.forest.len() / 2;
        self.cache.retain(&self.forest.collect_garbage(roots)?);
        self.live = self.forest.bytes();
        Ok(())
    }

    #[inline]
    pub(super) fn union(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        self.apply::<{ Operation::Union as u32 }>(a, b)
    }

    pub(super) fn intersection(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        self.apply::<{ Operation::Intersection as u32 }>(a, b)
    }

    pub(super) fn difference(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        self.apply::<{ Operation::Difference as u32 }>(a, b)
    }

    /// Combines two guards (Bryant, 1986).
    #[inline(always)]
    fn apply<const OPERATION: u32>(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        const UNION: u32 = Operation::Union as u32;
        const DIFFERENCE: u32 = Operation::Difference as u32;
        match (OPERATION, a.min(b), a.max(b)) {
            (DIFFERENCE, ..) if a == EMPTY || b == FULL || a == b => Ok(EMPTY),
            (DIFFERENCE, ..) if b == EMPTY => Ok(a),
            (DIFFERENCE, ..) => self.apply_to_edges::<OPERATION>(a, b),
            (UNION, EMPTY, result) | (UNION, result @ FULL, _) | (_, result @ EMPTY, _) | (_, FULL, result) => {
                Ok(result)
            }
            _ if a == b => Ok(a),
            (_, a, b) => self.apply_to_edges::<OPERATION>(a, b),
        }
    }

    fn apply_to_edges<const OPERATION: u32>(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        self.work += 1;
        if let Some(known) = self.cache.get([a, b, OPERATION]) {
            return Ok(known);
        }
        let (level, first) = (self.level(a).max(self.level(b)), self.edges.len());
        let ((mut left, left_rest), (mut right, right_rest)) = (self.split(a, level), self.split(b, level));
        let rest = self.apply::<OPERATION>(left_rest, right_rest)?;
        while !(left.is_empty() && right.is_empty()) {
            let peek = |it: &Range<usize>| if it.is_empty() { [ANY, EMPTY] } else { self.forest.edge(it.start) };
            let ([left_symbol, left_target], [right_symbol, right_target]) = (peek(&left), peek(&right));
            let (is_left, is_right) = (left_symbol <= right_symbol, right_symbol <= left_symbol);
            left.start += usize::from(is_left);
            right.start += usize::from(is_right);
            let target = self.apply::<OPERATION>(
                if is_left { left_target } else { left_rest },
                if is_right { right_target } else { right_rest },
            )?;
            if target != rest {
                self.edges.push([left_symbol.min(right_symbol), target]);
            }
        }
        let result = if self.edges.len() == first {
            rest
        } else {
            if rest != EMPTY {
                self.edges.push([ANY, rest]);
            }
            self.finish(level, first)?
        };
        Ok(self.cache.insert([a, b, OPERATION], result))
    }

    /// The places of the edges that a `guard` has at a `level`, and where it leads on the other symbols.
    #[inline(always)]
    fn split(&self, guard: Node, level: Level) -> (Range<usize>, Node) {
        if self.level(guard) != level {
            return (0..0, guard);
        }
        let places = self.forest.places(guard);
        match self.forest.edge(places.end - 1) {
            [ANY, rest] => (places.start..places.end - 1, rest),
            _ => (places, EMPTY),
        }
    }

    /// What is left of a `guard` below a `level` that has this `symbol`.
    #[inline]
    pub(super) fn cofactor(&self, guard: Node, level: Level, symbol: Symbol) -> Node {
        let (places, rest) = self.split(guard, level);
        if places.is_empty() { rest } else { self.forest.target(guard, symbol).unwrap_or(rest) }
    }

    /// Whether to look for the result of an operation on `set`, which counts as work. PERF: following a single edge
    /// is quicker than missing the cache, and saves a tenth of the time.
    #[inline(always)]
    pub(super) fn is_worth_caching(&mut self, set: Node) -> bool {
        self.work += 1;
        self.forest.places(set).len() > 1 || self.level(set).is_multiple_of(4)
    }

    /// Whether `guard` admits some vector of `set`. If it does, one is written to those levels of `vector`.
    pub(super) fn find(&mut self, set: Node, guard: Node, vector: &mut [Symbol]) -> bool {
        if set <= FULL || guard == EMPTY {
            return set == FULL && guard == FULL;
        }
        let (key, level) = ([set, guard, Operation::Disjoint as u32], self.level(set));
        let is_cached = self.is_worth_caching(set);
        if is_cached && self.cache.get(key).is_some() {
            return false;
        }
        for place in self.forest.places(set) {
            let [symbol, below] = self.forest.edge(place);
            let guard = self.cofactor(guard, level, symbol);
            if guard != EMPTY && self.find(below, guard, vector) {
                vector[level as usize] = symbol;
                return true;
            }
        }
        if is_cached {
            self.cache.insert(key, EMPTY);
        }
        false
    }

    /// The one path that has these symbols or changes at these levels, which rise.
    pub(super) fn cube(&mut self, tests: impl IntoIterator<Item = (Level, Symbol)>) -> Result<Node, OutOfMemory> {
        tests.into_iter().try_fold(FULL, |below, (level, symbol)| self.node(level, [symbol, below]))
    }

    /// The paths of all these `relations`. They are merged in halves, since one by one would take quadratic time.
    pub(super) fn merge_all(&mut self, relations: &[Node]) -> Result<Node, OutOfMemory> {
        let (left, right) = match relations {
            [] | [_] => return Ok(relations.first().copied().unwrap_or(EMPTY)),
            _ => relations.split_at(relations.len() / 2),
        };
        let (left, right) = (self.merge_all(left)?, self.merge_all(right)?);
        self.merge(left, right)
    }

    /// The paths of two relations.
    pub(super) fn merge(&mut self, a: Node, b: Node) -> Result<Node, OutOfMemory> {
        let key @ [a, b, _] = [a.min(b), a.max(b), Operation::Merge as u32];
        if a == EMPTY || a == b {
            return Ok(b);
        }
        self.work += 1;
        if let Some(known) = self.cache.get(key) {
            return Ok(known);
        }
        let (level, first) = (self.level(a).max(self.level(b)), self.edges.len());
        self.push_edges(a, level);
        self.push_edges(b, level);
        self.edges[first..].sort_by_key(|edge| edge[0]);
        let (mut len, end) = (first, self.edges.len());
        for index in first..end {
            let [change, rest] = self.edges[index];
            if len > first && self.edges[len - 1][0] == change {
                self.edges[len - 1][1] = self.merge(self.edges[len - 1][1], rest)?;
            } else {
                (self.edges[len], len) = ([change, rest], len + 1);
            }
        }
        self.edges.truncate(len);
        let merged = self.finish(level, first)?;
        Ok(self.cache.insert(key, merged))
    }

    /// Adds the edges that `relation` has at a `level`, which it may skip.
    fn push_edges(&mut self, relation: Node, level: Level) {
        if self.level(relation) == level {
            self.edges.extend_from_slice(self.forest.edges(relation));
        } else {
            self.edges.push([SKIP, relation]);
        }
    }

    /// The edges of `relation` that apply to a `symbol` at a `level`.
    #[inline(always)]
    pub(super) fn changes(&self, relation: Node, level: Level, symbol: Symbol) -> Changes {
        if self.level(relation) != level {
            return Changes { skipped: relation, tested: 0..0, untested: 0..0 };
        }
        let (Range { start, end }, edges) = (self.forest.places(relation), self.forest.edges(relation));
        let first = edges.partition_point(|edge| edge[0] >> 16 < symbol);
        let tested = edges[first..].iter().take_while(|edge| edge[0] >> 16 == symbol).count();
        let untested = edges.iter().rev().take_while(|edge| edge[0] >> 16 == ANY).count();
        Changes { skipped: EMPTY, tested: start + first..start + first + tested, untested: end - untested..end }
    }

    /// The vectors of `set` that `relation` can change into one of `targets`.
    pub(super) fn sources(&mut self, set: Node, relation: Node, targets: Node) -> Result<Node, OutOfMemory> {
        if relation <= FULL || set == EMPTY || targets == EMPTY {
            return if relation == FULL { self.intersection(set, targets) } else { Ok(EMPTY) };
        }
        self.work += 1;
        if let Some(known) = self.cache.get([set, relation, targets]) {
            return Ok(known);
        }
        let (level, first) = (self.level(set), self.edges.len());
        for place in self.forest.places(set) {
            let ([symbol, below], mut all) = (self.forest.edge(place), EMPTY);
            let mut changes = self.changes(relation, level, symbol);
            while let Some([change, rest]) = changes.next(&self.forest) {
                let some = self.sources(below, rest, self.cofactor(targets, level, changed(symbol, change)))?;
                all = self.union(all, some)?;
            }
            self.edges.extend((all != EMPTY).then_some([symbol, all]));
        }
        let result = self.finish(level, first)?;
        Ok(self.cache.insert([set, relation, targets], result))
    }

    /// `set` with this many levels. Those that come or go have only the symbol 0.
    pub(super) fn resize(&mut self, mut set: Node, height: Level) -> Result<Node, OutOfMemory> {
        while set != EMPTY && self.level(set) != height {
            let level = self.level(set);
            set = if level < height { self.node(level + 1, [0, set])? } else { self.cofactor(set, level, 0) };
        }
        Ok(set)
    }

    /// How many vectors `set` has. `known` has the counts of earlier calls.
    pub(super) fn count<T>(&mut self, set: Node, known: &mut HashMap<Node, T>) -> T
    where
        T: Clone + From<u32> + AddAssign,
    {
        if let Some(count) = if set <= FULL { Some(set.into()) } else { known.get(&set).cloned() } {
            return count;
        }
        self.work += 1;
        let mut count = T::from(0);
        for place in self.forest.places(set) {
            count += self.count(self.forest.edge(place)[1], known);
        }
        known.insert(set, count.clone());
        count
    }
}

/// Some edges of a relation. It borrows nothing, so that nodes can be made on the way.
pub(super) struct Changes {
    /// The relation itself, if it skips the level.
    skipped: Node,
    tested: Range<usize>,
    untested: Range<usize>,
}

impl Changes {
    #[inline(always)]
    pub(super) fn next(&mut self, forest: &Forest<'_>) -> Option<Edge> {
        match std::mem::take(&mut self.skipped) {
            EMPTY => self.tested.next().or_else(|| self.untested.next()).map(|place| forest.edge(place)),
            relation => Some([SKIP, relation]),
        }
    }
}
